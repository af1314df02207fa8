/* The frame, slots, buffers, and accesses of every shape. A bool is a byte in memory and a bit in a register. */
#include "jit/emitter.h"
#include "passes/passes.h"
#include "runtime/transfer.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

static LLVMTypeRef stored_type(const emitter *e, scan_dtype dtype, int lanes)
{
    if (dtype != SCAN_BOOL)
        return emit_type(e, dtype, lanes);
    return lanes > 1 ? LLVMVectorType(e->i8, (unsigned)lanes) : e->i8;
}

static void mark(const emitter *e, LLVMValueRef instruction, const char *kind, LLVMValueRef operand)
{
    LLVMMetadataRef held = operand ? LLVMValueAsMetadata(operand) : NULL;
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(e->context, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, &held, operand != NULL)));
}

/* The entry's module has the contents, and the others refer to it. */
LLVMValueRef emit_table(emitter *e, const ir_node *node, bool with_contents)
{
    const char *name = arena_format(e->memory, "%s.table%d", e->plan->functions.at[0].name, node->position);
    LLVMTypeRef type = stored_type(e, node->dtype, 1);
    LLVMValueRef table = LLVMGetNamedGlobal(e->module, name);
    if (!table) {
        table = LLVMAddGlobal(e->module, LLVMArrayType2(type, (uint64_t)node->value.i), name);
        LLVMSetGlobalConstant(table, true);
        LLVMSetAlignment(table, CACHE_LINE_BYTES);
    }
    if (with_contents) {
        LLVMValueRef *entries = NEW_ARRAY(e->memory, LLVMValueRef, node->value.i);
        for (int64_t i = 0; i < node->value.i; i++)
            entries[i] = node->dtype == SCAN_BOOL ? LLVMConstInt(type, (uint64_t)node->entries[i].i, false)
                                                  : emit_constant(e, node->dtype, node->entries[i]);
        LLVMSetInitializer(table, LLVMConstArray2(type, entries, (uint64_t)node->value.i));
        LLVMSetVisibility(table, LLVMProtectedVisibility);
    }
    return table;
}

LLVMValueRef emit_invariant(emitter *e, const ir_node *node)
{
    if (node->kind == IR_TABLE)
        return emit_table(e, node, false);
    LLVMBuilderRef b = e->in.inputs;
    bool is_memory = node->kind == IR_ARGUMENT && node->is_memory;
    LLVMValueRef slot =
        LLVMBuildInBoundsGEP2(b, e->i64, e->in.frame, (LLVMValueRef[]){emit_int(e, node->position)}, 1, "");
    LLVMValueRef value =
        LLVMBuildLoad2(b, is_memory ? e->pointer : stored_type(e, node->dtype, 1), slot, node->name ? node->name : "");
    mark(e, value, "invariant.load", NULL);
    return is_memory || node->dtype != SCAN_BOOL ? value : LLVMBuildTrunc(b, value, e->i1, "");
}

static LLVMValueRef slot_of(emitter *e, LLVMBuilderRef b, const ir_node *node)
{
    const value_home *home = &e->plan->homes[node->id];
    LLVMValueRef offset = emit_int(e, home->slot);
    return LLVMBuildInBoundsGEP2(b, e->i8, e->in.records[e->plan->functions.at[home->function].in_parallel], &offset, 1,
                                 "");
}

static LLVMValueRef aligned_for(const ir_node *node, LLVMValueRef access)
{
    int64_t bytes = outline_slot_bytes(node);
    LLVMSetAlignment(access, bytes < CACHE_LINE_BYTES ? (unsigned)bytes : CACHE_LINE_BYTES);
    return access;
}

void emit_export(emitter *e, const ir_node *node)
{
    if (!e->plan->homes[node->id].has_slot || node->kind == IR_BUFFER)
        return;
    LLVMValueRef value = emit_value(e, node);
    if (node->dtype == SCAN_BOOL)
        value = LLVMBuildSExt(e->builder, value, emit_type(e, SCAN_I32, node->lanes), "");
    aligned_for(node, LLVMBuildStore(e->builder, value, slot_of(e, e->builder, node)));
}

LLVMValueRef emit_import(emitter *e, const ir_node *node)
{
    bool precedes_call = e->plan->homes[node->id].function < e->in.number, is_bool = node->dtype == SCAN_BOOL;
    LLVMBuilderRef b = precedes_call ? e->in.inputs : e->builder;
    if (node->kind == IR_BUFFER)
        return slot_of(e, b, node);
    LLVMTypeRef type = emit_type(e, is_bool ? SCAN_I32 : node->dtype, node->lanes);
    LLVMValueRef value = aligned_for(node, LLVMBuildLoad2(b, type, slot_of(e, b, node), ""));
    if (precedes_call)
        mark(e, value, "invariant.load", NULL);
    return is_bool ? LLVMBuildICmp(b, LLVMIntSLT, value, LLVMConstNull(type), "") : value;
}

static LLVMValueRef buffer(emitter *e, const ir_node *node)
{
    const char *name = node->name ? node->name : "";
    if (e->plan->homes[node->id].has_slot)
        return emit_import(e, node);
    if (node->buffer->home == HOME_STACK) {
        LLVMValueRef memory = LLVMBuildAlloca(
            e->entry_builder, LLVMArrayType2(stored_type(e, node->dtype, 1), (uint64_t)node->args[0]->value.i), name);
        LLVMSetAlignment(memory, CACHE_LINE_BYTES);
        return memory;
    }
    LLVMValueRef offset = emit_value(e, node->buffer->offset);
    return LLVMBuildGEP2(e->in.inputs, e->i8, node->buffer->home == HOME_THREAD ? e->in.scratch : e->in.shared, &offset,
                         1, name);
}

/* Not marked as in bounds: an idle lane's address may be anywhere. A scalar offset is frozen, so that arrays share it.
 * LLVM would otherwise give each array a pointer of its own to advance, and run out of registers. */
static LLVMValueRef address(emitter *e, const ir_node *memory, const ir_node *offset)
{
    LLVMTypeRef type = stored_type(e, memory->dtype, 1);
    LLVMValueRef index = emit_value(e, offset), base = emit_value(e, memory);
    if (offset->lanes > 1)
        return LLVMBuildGEP2(e->builder, type, base, &index, 1, "");
    LLVMValueRef constant = emit_int(e, 0);
    if (LLVMIsAInstruction(index) && LLVMGetInstructionOpcode(index) == LLVMAdd &&
        LLVMIsAConstant(LLVMGetOperand(index, 1))) {
        constant = LLVMGetOperand(index, 1);
        index = LLVMGetOperand(index, 0);
    }
    index = LLVMIsAConstant(index) ? index : LLVMBuildFreeze(e->builder, index, "");
    return LLVMBuildGEP2(e->builder, type, LLVMBuildGEP2(e->builder, type, base, &index, 1, ""), &constant, 1, "");
}

static LLVMValueRef mask_of(emitter *e, const ir_node *mask, int lanes)
{
    return mask->lanes > 1 ? emit_value(e, mask) : LLVMConstAllOnes(emit_type(e, SCAN_BOOL, lanes));
}

/* A masked load, store, gather or scatter. `value` is what to store, or NULL.
 * LLVM would fill a gather up to a power of two with undefined offsets, which can then share the destination's
 * register, and that is an illegal instruction. So it is filled here, with idle copies of the last lane. */
static LLVMValueRef masked_access(emitter *e, const ir_node *node, LLVMValueRef at, LLVMValueRef value)
{
    static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.gather"},
                                            {"llvm.masked.store", "llvm.masked.scatter"}};
    scan_dtype dtype = node->args[ACCESS_MEMORY]->dtype;
    bool scattered = node->args[ACCESS_OFFSET]->lanes > 1;
    int lanes = node->lanes, filled = scattered ? 2 << (31 - __builtin_clz((unsigned)lanes - 1)) : lanes;
    LLVMValueRef mask = mask_of(e, node->args[ACCESS_MASK], lanes), args[4], *next = args;
    if (filled > lanes) {
        LLVMValueRef offsets = emit_lanes(e, emit_value(e, node->args[ACCESS_OFFSET]), NULL, 0, filled, lanes - 1);
        at = LLVMBuildGEP2(e->builder, stored_type(e, dtype, 1), emit_value(e, node->args[ACCESS_MEMORY]), &offsets, 1,
                           "");
        mask = emit_lanes(e, mask, LLVMConstNull(LLVMTypeOf(mask)), 0, filled, lanes);
        value = value ? emit_lanes(e, value, NULL, 0, filled, lanes - 1) : NULL;
    }
    LLVMTypeRef overloads[] = {stored_type(e, dtype, filled), LLVMTypeOf(at)};
    if (value)
        *next++ = value;
    *next++ = at;
#if LLVM_VERSION_MAJOR < 22
    *next++ = LLVMConstInt(e->i32, scan_dtype_size(dtype), false);
#endif
    *next++ = mask;
    if (!value)
        *next++ = LLVMConstNull(overloads[0]);
    LLVMValueRef call = emit_intrinsic(e, names[value != NULL][scattered], overloads, 2, args, (int)(next - args));
#if LLVM_VERSION_MAJOR >= 22
    LLVMSetInstrParamAlignment(call, value ? 2 : 1, (unsigned)scan_dtype_size(dtype));
#endif
    return filled > lanes && !value ? emit_lanes(e, call, NULL, 0, lanes, lanes - 1) : call;
}

static bool is_plain(const ir_node *node)
{
    return node->args[ACCESS_OFFSET]->lanes == 1 && node->args[ACCESS_MASK]->lanes == 1;
}

/* Each lane's address, with a spare word for the idle ones. They go through the stack, which is quicker than taking the
 * vector apart; those accesses are volatile so that LLVM leaves it so. */
static void spill_addresses(emitter *e, const ir_node *node, LLVMValueRef addresses)
{
    LLVMBuilderRef b = e->builder;
    if (!e->in.addresses) {
        e->in.addresses = LLVMBuildAlloca(e->entry_builder, LLVMArrayType2(e->pointer, MOST_LANES + 1), "addresses");
        LLVMSetAlignment(e->in.addresses, CACHE_LINE_BYTES);
    }
    LLVMValueRef spare = node->kind == IR_READ ? e->in.frame
                                               : LLVMBuildGEP2(b, e->pointer, e->in.addresses,
                                                               (LLVMValueRef[]){emit_int(e, MOST_LANES)}, 1, "");
    spare = LLVMBuildGEP2(b, e->i8, spare, (LLVMValueRef[]){LLVMConstNull(emit_type(e, SCAN_I64, node->lanes))}, 1, "");
    LLVMValueRef store = LLVMBuildStore(
        b, LLVMBuildSelect(b, emit_value(e, node->args[ACCESS_MASK]), addresses, spare, ""), e->in.addresses);
    LLVMSetAlignment(store, CACHE_LINE_BYTES);
    LLVMSetVolatile(store, true);
}

/* Without a mask the offsets are taken apart, and LLVM then shares them among accesses. */
static LLVMValueRef lane_address(emitter *e, const ir_node *node, LLVMValueRef lane)
{
    LLVMBuilderRef b = e->builder;
    if (node->args[ACCESS_MASK]->lanes > 1) {
        LLVMValueRef own =
            LLVMBuildLoad2(b, e->pointer, LLVMBuildGEP2(b, e->pointer, e->in.addresses, &lane, 1, ""), "");
        LLVMSetVolatile(own, true);
        return own;
    }
    const ir_node *memory = node->args[ACCESS_MEMORY], *offset = node->args[ACCESS_OFFSET],
                  *common = ir_common_term(offset);
    if (common && (e->plan->homes[offset->id].function != e->in.number ||
                   e->plan->homes[offset->args[1]->id].function != e->in.number))
        common = NULL; /* the parts of another function's sum are out of reach */
    LLVMValueRef own = LLVMBuildExtractElement(b, emit_value(e, common ? offset->args[0] : offset), lane, "");
    return LLVMBuildGEP2(b, stored_type(e, memory->dtype, 1),
                         common ? address(e, memory, common) : emit_value(e, memory), &own, 1, "");
}

/* A gather, or a scatter of `value`, as an access for each lane. */
static LLVMValueRef access_by_lane(emitter *e, const ir_node *node, LLVMValueRef addresses, LLVMValueRef value)
{
    LLVMBuilderRef b = e->builder;
    scan_dtype dtype = node->args[ACCESS_MEMORY]->dtype;
    if (node->args[ACCESS_MASK]->lanes > 1)
        spill_addresses(e, node, addresses);
    LLVMValueRef gathered = LLVMGetPoison(stored_type(e, dtype, node->lanes));
    for (int lane = 0; lane < node->lanes; lane++) {
        LLVMValueRef number = emit_int(e, lane), own = lane_address(e, node, number);
        if (value)
            LLVMBuildStore(b, LLVMBuildExtractElement(b, value, number, ""), own);
        else
            gathered =
                LLVMBuildInsertElement(b, gathered, LLVMBuildLoad2(b, stored_type(e, dtype, 1), own, ""), number, "");
    }
    return gathered;
}

/* A gather instruction would wait until earlier stores past the caches have arrived. */
static LLVMValueRef read_memory(emitter *e, const ir_node *node)
{
    LLVMValueRef at = address(e, node->args[ACCESS_MEMORY], node->args[ACCESS_OFFSET]), value;
    if (is_plain(node)) {
        value = LLVMBuildLoad2(e->builder, stored_type(e, node->dtype, node->lanes), at, "");
        LLVMSetAlignment(value, (unsigned)scan_dtype_size(node->dtype));
        if (node->read_only)
            mark(e, value, "invariant.load", NULL);
    } else if (node->args[ACCESS_OFFSET]->lanes > 1 && (e->machine->slow_gathers || e->plan->streams)) {
        value = access_by_lane(e, node, at, NULL);
    } else {
        value = masked_access(e, node, at, NULL);
    }
    return node->dtype == SCAN_BOOL ? LLVMBuildICmp(e->builder, LLVMIntNE, value, LLVMConstNull(LLVMTypeOf(value)), "")
                                    : value;
}

/* Stores plainly if `condition` holds and then goes to `done`. Leaves the builder on the other path. */
static LLVMValueRef store_if(emitter *e, LLVMValueRef condition, LLVMValueRef value, LLVMValueRef at, size_t alignment,
                             LLVMBasicBlockRef done)
{
    LLVMBasicBlockRef yes = emit_block(e, "store"), no = emit_block(e, "");
    LLVMBuildCondBr(e->builder, condition, yes, no);
    LLVMPositionBuilderAtEnd(e->builder, yes);
    LLVMValueRef store = LLVMBuildStore(e->builder, value, at);
    LLVMSetAlignment(store, (unsigned)alignment);
    LLVMBuildBr(e->builder, done);
    LLVMPositionBuilderAtEnd(e->builder, no);
    return store;
}

/* Streaming needs a whole vector on the boundary that the processor wants. */
static void write_memory(emitter *e, const ir_node *node)
{
    LLVMBuilderRef b = e->builder;
    const ir_node *mask = node->args[ACCESS_MASK];
    scan_dtype dtype = node->args[ACCESS_MEMORY]->dtype;
    size_t size = scan_dtype_size(dtype);
    LLVMValueRef at = address(e, node->args[ACCESS_MEMORY], node->args[ACCESS_OFFSET]),
                 value = emit_value(e, node->args[WRITE_VALUE]);
    if (dtype == SCAN_BOOL)
        value = LLVMBuildZExt(b, value, stored_type(e, dtype, node->lanes), "");
    bool contiguous = node->args[ACCESS_OFFSET]->lanes == 1;
    int bytes = (int)size * node->lanes, boundary = stream_alignment(e->machine, bytes);
    bool may_stream = contiguous && !ir_is_const(node->args[WRITE_STREAMS], 0) && bytes % boundary == 0;
    bool avoids_mask = contiguous && mask->lanes > 1 && !e->machine->cheap_masks;
    LLVMBasicBlockRef done = may_stream || avoids_mask ? emit_block(e, "stored") : NULL;
    if (may_stream) {
        LLVMValueRef excess = LLVMBuildAnd(b, LLVMBuildPtrToInt(b, at, e->i64, ""), emit_int(e, boundary - 1), "");
        LLVMValueRef streams =
            LLVMBuildAnd(b, emit_value(e, node->args[WRITE_STREAMS]), LLVMBuildIsNull(b, excess, ""), "");
        streams = mask->lanes > 1 ? LLVMBuildAnd(b, streams, emit_vote(e, mask, true), "") : streams;
        mark(e, store_if(e, streams, value, at, (size_t)boundary, done), "nontemporal", LLVMConstInt(e->i32, 1, false));
    }
    if (avoids_mask)
        store_if(e, emit_vote(e, mask, true), value, at, size, done);
    if (is_plain(node))
        LLVMSetAlignment(LLVMBuildStore(b, value, at), (unsigned)size);
    else if (!contiguous && (e->machine->slow_gathers || !e->machine->cheap_masks))
        access_by_lane(e, node, at, value);
    else
        masked_access(e, node, at, value);
    if (done) {
        LLVMBuildBr(b, done);
        LLVMMoveBasicBlockAfter(done, LLVMGetInsertBlock(b));
        LLVMPositionBuilderAtEnd(b, done);
    }
}

/* The first level is too small to wait in, and rows of a round length share its sets. */
static void prefetch(emitter *e, const ir_node *node)
{
    enum { FOR_READING = 0, INTO_SECOND_LEVEL = 2, DATA_CACHE = 1 };
    LLVMValueRef args[] = {address(e, node->args[ACCESS_MEMORY], node->args[ACCESS_OFFSET]),
                           LLVMConstInt(e->i32, FOR_READING, false), LLVMConstInt(e->i32, INTO_SECOND_LEVEL, false),
                           LLVMConstInt(e->i32, DATA_CACHE, false)};
    emit_intrinsic(e, "llvm.prefetch", &e->pointer, 1, args, COUNT_OF(args));
}

static void transfer(emitter *e, const ir_node *node)
{
    ir_node *const *x = node->args;
    bool prefetches = x[TRANSFER_AHEAD_MEMORY]->kind != IR_CONST;
    LLVMValueRef args[] = {
        address(e, x[TRANSFER_TILE], x[TRANSFER_TILE_OFFSET]),
        address(e, x[TRANSFER_MEMORY], x[TRANSFER_OFFSET]),
        emit_value(e, x[TRANSFER_LANE_STRIDE]),
        emit_value(e, x[TRANSFER_COUNT]),
        ir_is_const(x[TRANSFER_WHEN], 0) ? emit_int(e, 0)
                                         : emit_lane_bits(e, mask_of(e, x[TRANSFER_WHEN], node->lanes)),
        emit_int(e, node->lanes),
        prefetches ? address(e, x[TRANSFER_AHEAD_MEMORY], x[TRANSFER_AHEAD]) : LLVMConstNull(e->pointer),
        LLVMBuildZExt(e->builder, emit_value(e, x[TRANSFER_STREAM]), e->i64, "")};
    emit_call(e, transfer_name(node->outward, scan_dtype_size(x[TRANSFER_MEMORY]->dtype)),
              LLVMVoidTypeInContext(e->context), args, COUNT_OF(args), false);
}

LLVMValueRef emit_access(emitter *e, const ir_node *node)
{
    switch (node->kind) {
    case IR_BUFFER: return buffer(e, node);
    case IR_READ: return read_memory(e, node);
    case IR_ADDRESS:
        return LLVMBuildUDiv(e->builder, LLVMBuildPtrToInt(e->builder, emit_value(e, node->args[0]), e->i64, ""),
                             emit_int(e, (int64_t)scan_dtype_size(node->args[0]->dtype)), "");
    case IR_WRITE: write_memory(e, node); return NULL;
    case IR_PREFETCH: prefetch(e, node); return NULL;
    default: transfer(e, node); return NULL;
    }
}
