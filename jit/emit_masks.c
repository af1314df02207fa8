/* Vectors of bools. Without mask registers, LLVM packs such a vector into bytes wherever it leaves a basic block, and
 * unpacks it at each use. So a mask is kept as integers of 0 and -1 that are as wide as the data, and each use tests
 * their signs, which costs no instruction. */
#include "ir/uses.h"
#include "jit/emitter.h"

scan_dtype emit_mask_dtype(const ir_graph *graph, const target *machine)
{
    int wide_less_narrow = 0;
    for (const ir_node *node = ir_first(graph->body); node; node = ir_next(graph->body, node))
        if (node->kind == IR_OP && node->lanes > 1 && dtype_is_float(node->dtype))
            wide_less_narrow += node->dtype == SCAN_F64 ? 1 : -1;
    return machine->cheap_masks ? SCAN_BOOL : wide_less_narrow < 0 ? SCAN_I32 : SCAN_I64;
}

static bool is_wide_mask(const emitter *e, const ir_node *node)
{
    return node->dtype == SCAN_BOOL && node->lanes > 1 && e->mask_dtype != SCAN_BOOL;
}

LLVMValueRef emit_to_keep(emitter *e, const ir_node *node, LLVMValueRef value)
{
    return value && is_wide_mask(e, node)
               ? LLVMBuildSExt(e->builder, value, emit_type(e, e->mask_dtype, node->lanes), "")
               : value;
}

LLVMValueRef emit_to_use(emitter *e, const ir_node *node, LLVMValueRef kept)
{
    return is_wide_mask(e, node) ? LLVMBuildICmp(e->builder, LLVMIntSLT, kept, LLVMConstNull(LLVMTypeOf(kept)), "")
                                 : kept;
}

LLVMValueRef emit_mask_logic(emitter *e, const ir_node *node)
{
    if (node->kind != IR_OP || !is_wide_mask(e, node))
        return NULL;
    if (node->op == OP_NOT)
        return LLVMBuildNot(e->builder, emit_kept(e, node->args[0]), "");
    if (node->op != OP_AND && node->op != OP_OR && node->op != OP_SELECT)
        return NULL;
    LLVMValueRef a = emit_kept(e, node->args[node->count - 2]), b = emit_kept(e, node->args[node->count - 1]);
    return node->op == OP_SELECT ? LLVMBuildSelect(e->builder, emit_value(e, node->args[0]), a, b, "")
                                 : (node->op == OP_AND ? LLVMBuildAnd : LLVMBuildOr)(e->builder, a, b, "");
}

LLVMValueRef emit_lane_bits(emitter *e, LLVMValueRef mask)
{
    LLVMTypeRef bits = LLVMIntTypeInContext(e->context, LLVMGetVectorSize(LLVMTypeOf(mask)));
    return LLVMBuildZExtOrBitCast(e->builder, LLVMBuildBitCast(e->builder, mask, bits, ""), e->i64, "");
}

/* Several registers are folded into one first. */
LLVMValueRef emit_vote(emitter *e, const ir_node *mask, bool unanimous)
{
    LLVMValueRef kept = emit_kept(e, mask);
    int lanes = mask->lanes, size = (int)scan_dtype_size(e->mask_dtype);
    for (; is_wide_mask(e, mask) && lanes % 2 == 0 && lanes * size > e->machine->vector_bytes; lanes /= 2) {
        LLVMValueRef low = emit_lanes(e, kept, NULL, 0, lanes / 2, lanes);
        kept = (unanimous ? LLVMBuildAnd : LLVMBuildOr)(e->builder, low,
                                                        emit_lanes(e, kept, NULL, lanes / 2, lanes / 2, lanes), "");
    }
    return LLVMBuildICmp(e->builder, unanimous ? LLVMIntEQ : LLVMIntNE, emit_lane_bits(e, emit_to_use(e, mask, kept)),
                         emit_int(e, unanimous ? (int64_t)(UINT64_MAX >> (64 - lanes)) : 0), "");
}
