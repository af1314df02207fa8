/* Functions, loops, branches and checks. Each parallel loop becomes a function of its own for the launcher to call. */
#include "ir/uses.h"
#include "jit/emitter.h"
#include "runtime/abi.h"

#include <string.h>

static void emit_region(emitter *e, const ir_region *region);

LLVMValueRef emit_value(emitter *e, const ir_node *node)
{
    if (!ir_is_invariant(node))
        return e->values[node->id];
    LLVMValueRef *known = &e->in.invariants[node->position];
    if (!*known)
        *known = node->kind == IR_CONST ? emit_constant(e, node->dtype, node->value) : emit_invariant(e, node);
    return *known;
}

LLVMBasicBlockRef emit_block(emitter *e, const char *name)
{
    return LLVMAppendBasicBlockInContext(e->context, e->in.function, name);
}

static void continue_in(emitter *e, LLVMBasicBlockRef block)
{
    LLVMMoveBasicBlockAfter(block, LLVMGetLastBasicBlock(e->in.function));
    LLVMPositionBuilderAtEnd(e->builder, block);
}

static LLVMValueRef merge(emitter *e, LLVMValueRef a, LLVMBasicBlockRef from_a, LLVMValueRef b,
                          LLVMBasicBlockRef from_b)
{
    LLVMValueRef phi = LLVMBuildPhi(e->builder, LLVMTypeOf(a), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){a, b}, (LLVMBasicBlockRef[]){from_a, from_b}, b ? 2 : 1);
    return phi;
}

static void mark_unlikely(const emitter *e, LLVMValueRef branch)
{
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->context, "branch_weights", strlen("branch_weights")),
                                 LLVMValueAsMetadata(LLVMConstInt(e->i32, 1, false)),
                                 LLVMValueAsMetadata(LLVMConstInt(e->i32, 1U << 20, false))};
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, "prof", 4),
                    LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, weights, 3)));
}

/* A branch that reports a lane's fault, or that gathers what its other side reads as whole vectors. */
static bool is_last_resort(const ir_node *node)
{
    const ir_node *last = node->regions[0]->nodes.count ? vec_last(node->regions[0]->nodes) : NULL;
    if (last && last->kind == IR_READ)
        return last->args[ACCESS_OFFSET]->lanes > 1 && ir_region_has(node->regions[1], IR_READ);
    return last && last->kind == IR_CHECK && last->args[CHECK_VALUE]->lanes > 1;
}

static void emit_branch(emitter *e, const ir_node *node)
{
    LLVMBasicBlockRef sides[] = {emit_block(e, "then"), emit_block(e, "else")}, after = emit_block(e, "");
    LLVMValueRef branch = LLVMBuildCondBr(e->builder, emit_value(e, node->args[0]), sides[0], sides[1]);
    if (is_last_resort(node))
        mark_unlikely(e, branch);
    for (int side = 0; side < 2; side++) {
        continue_in(e, sides[side]);
        emit_region(e, node->regions[side]);
        sides[side] = LLVMGetInsertBlock(e->builder);
        LLVMBuildBr(e->builder, after);
    }
    continue_in(e, after);
    for (int i = 0; i < node->result_count; i++)
        e->values[node->results[i]->id] = merge(e, emit_value(e, node->regions[0]->results.at[i]), sides[0],
                                                emit_value(e, node->regions[1]->results.at[i]), sides[1]);
}

/* Leaves the builder where the function has failed, and returns the block where it goes on otherwise. */
static LLVMBasicBlockRef begin_failure(emitter *e, LLVMValueRef failed)
{
    LLVMBasicBlockRef failure = emit_block(e, "fault"), after = emit_block(e, "");
    mark_unlikely(e, LLVMBuildCondBr(e->builder, failed, failure, after));
    LLVMPositionBuilderAtEnd(e->builder, failure);
    return after;
}

static void end_failure(emitter *e, LLVMBasicBlockRef after)
{
    LLVMBuildRet(e->builder, LLVMConstInt(e->i32, 1, false));
    LLVMPositionBuilderAtEnd(e->builder, after);
}

/* A check in lanes is reached only when it fails in the lanes where WHEN holds. The first of them is reported. */
static void emit_check(emitter *e, const ir_node *node)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef value = emit_value(e, node->args[CHECK_VALUE]), failed = emit_value(e, node->args[CHECK_WHEN]),
                 bits = NULL, lane = NULL;
    if (node->args[CHECK_VALUE]->lanes > 1)
        failed = LLVMBuildIsNotNull(b, bits = emit_lane_bits(e, failed), "");
    else
        failed =
            LLVMBuildAnd(b, failed,
                         LLVMBuildOr(b, LLVMBuildICmp(b, LLVMIntSLT, value, emit_value(e, node->args[CHECK_LO]), ""),
                                     LLVMBuildICmp(b, LLVMIntSGE, value, emit_value(e, node->args[CHECK_HI]), ""), ""),
                         "");
    LLVMBasicBlockRef after = begin_failure(e, failed);
    if (bits)
        lane = emit_intrinsic(e, "llvm.cttz", &e->i64, 1, (LLVMValueRef[]){bits, LLVMConstInt(e->i1, 1, false)}, 2);
    for (int i = -1, field = 0; i < node->count; i += i + 1 == CHECK_WHEN ? 2 : 1, field++) {
        LLVMValueRef part = i < 0 ? emit_int(e, node->site->number) : emit_value(e, node->args[i]);
        LLVMValueRef offset = emit_int(e, (int64_t)(offsetof(launch, fault) + (size_t)field * sizeof(int64_t)));
        LLVMBuildStore(b, i >= 0 && lane ? LLVMBuildExtractElement(b, part, lane, "") : part,
                       LLVMBuildGEP2(b, e->i8, e->in.launch, &offset, 1, ""));
    }
    end_failure(e, after);
}

/* The steps from lo to the last index. Valid if lo < hi. */
static LLVMValueRef steps_to_last(emitter *e, LLVMValueRef lo, LLVMValueRef hi, LLVMValueRef step)
{
    return LLVMBuildUDiv(e->builder, LLVMBuildSub(e->builder, LLVMBuildSub(e->builder, hi, lo, ""), emit_int(e, 1), ""),
                         step, "");
}

/* Each form avoids stepping past the bound, which may be next to the end of the integers. */
static LLVMValueRef goes_on(emitter *e, const ir_node *node, LLVMValueRef index, LLVMValueRef next, LLVMValueRef lo,
                            LLVMValueRef hi)
{
    if (node->loop->kind == LOOP_WHILE)
        return emit_value(e, vec_last(ir_body(node)->results));
    if (node->loop->backward)
        return LLVMBuildICmp(e->builder, LLVMIntSGT, index, lo, "");
    if (ir_is_const(node->loop->run.step, 1) || ir_is_modest(ir_hi(node, 0)))
        return LLVMBuildICmp(e->builder, LLVMIntSLT, next, hi, "");
    return LLVMBuildICmp(e->builder, LLVMIntUGT, LLVMBuildSub(e->builder, hi, index, ""),
                         emit_value(e, node->loop->run.step), "");
}

static void emit_iterations(emitter *e, const ir_node *node, LLVMValueRef lo, LLVMValueRef hi)
{
    LLVMBuilderRef b = e->builder;
    const ir_region *body = ir_body(node);
    LLVMValueRef step = emit_value(e, node->loop->run.step), first = lo;
    if (node->loop->backward)
        first = ir_is_const(node->loop->run.step, 1)
                    ? LLVMBuildSub(b, hi, step, "")
                    : LLVMBuildAdd(b, lo, LLVMBuildMul(b, steps_to_last(e, lo, hi, step), step, ""), "");
    const char *name = ir_index(node, 0)->name ? ir_index(node, 0)->name : "loop";
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b), head = emit_block(e, name), after = emit_block(e, "");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, lo, hi, ""), head, after);
    continue_in(e, head);
    LLVMValueRef index = e->values[ir_index(node, 0)->id] = merge(e, first, before, NULL, NULL);
    for (int i = 0; i < node->loop->states; i++)
        e->values[ir_state(node, i)->id] = merge(e, emit_value(e, ir_initial(node, i)), before, NULL, NULL);
    emit_region(e, body);
    LLVMValueRef next = (node->loop->backward ? LLVMBuildSub : LLVMBuildAdd)(b, index, step, "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(b);
    LLVMBuildCondBr(b, goes_on(e, node, index, next, lo, hi), head, after);
    LLVMAddIncoming(index, &next, &last, 1);
    continue_in(e, after);
    for (int i = 0; i < node->loop->states; i++) {
        LLVMValueRef carried = emit_value(e, body->results.at[i]);
        LLVMAddIncoming(e->values[ir_state(node, i)->id], &carried, &last, 1);
        e->values[node->results[i]->id] = merge(e, emit_value(e, ir_initial(node, i)), before, carried, last);
    }
}

static void add_function_attribute(const emitter *e, const char *name, const char *value)
{
    LLVMAddAttributeAtIndex(
        e->in.function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(e->context, name, (unsigned)strlen(name), value, (unsigned)strlen(value)));
}

static void add_enum_attribute(const emitter *e, LLVMAttributeIndex at, const char *name, uint64_t value)
{
    LLVMAddAttributeAtIndex(
        e->in.function, at,
        LLVMCreateEnumAttribute(e->context, LLVMGetEnumAttributeKindForName(name, strlen(name)), value));
}

static void begin_function(emitter *e, const char *name, bool is_stage)
{
    enum { FRAME_PARAMETER = 2, ASYNCHRONOUS_TABLES = 2 };
    LLVMTypeRef types[] = {e->pointer, e->pointer, e->pointer, e->pointer, e->pointer, e->i64, e->i64};
    LLVMValueRef function = LLVMAddFunction(e->module, name, LLVMFunctionType(e->i32, types, is_stage ? 7 : 3, false));
    e->in = (emitted_function){function,
                               LLVMGetParam(function, 0),
                               LLVMGetParam(function, 1),
                               LLVMGetParam(function, 2),
                               is_stage ? LLVMGetParam(function, 3) : NULL,
                               .invariants = NEW_ARRAY(e->memory, LLVMValueRef, e->graph->top->nodes.count)};
    LLVMSetVisibility(function, LLVMProtectedVisibility);
    add_enum_attribute(e, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, "nounwind", 0);
    add_enum_attribute(e, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, "uwtable", ASYNCHRONOUS_TABLES);
    add_enum_attribute(e, FRAME_PARAMETER, "dereferenceable", sizeof(scalar) * (uint64_t)e->graph->top->nodes.count);
    add_function_attribute(e, "no-builtins", "");
    add_function_attribute(e, "probe-stack", "inline-asm");
    e->in.entry = emit_block(e, "entry");
    LLVMPositionBuilderAtEnd(e->entry_builder, e->in.entry);
    LLVMPositionBuilderAtEnd(e->builder, emit_block(e, "start"));
}

static void end_function(emitter *e)
{
    LLVMBuildRet(e->builder, LLVMConstInt(e->i32, 0, false));
    LLVMBuildBr(e->entry_builder, LLVMGetNextBasicBlock(e->in.entry));
}

typedef struct closure {
    emitter *e;
    int depth; /* of the parallel loop */
    ir_nodes captured;
    VEC(LLVMValueRef) outside;
    VEC(LLVMTypeRef) types;
} closure;

/* A captured value has no LLVM value until the stage has loaded it, so it is captured once. */
static void capture(closure *c, ir_node *value)
{
    emitter *e = c->e;
    if (ir_is_invariant(value) || value->region->depth > c->depth || !e->values[value->id])
        return;
    vec_push(e->memory, c->captured, value);
    vec_push(e->memory, c->outside, e->values[value->id]);
    vec_push(e->memory, c->types, LLVMTypeOf(e->values[value->id]));
    e->values[value->id] = NULL;
}

static void capture_operands(ir_node *node, void *context)
{
    for (int i = 0; i < node->count; i++)
        capture(context, node->args[i]);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (result, node->regions[side]->results)
            capture(context, *result);
}

static LLVMValueRef emit_stage(emitter *e, const ir_node *node, const closure *c, LLVMTypeRef record)
{
    LLVMBuilderRef b = e->builder;
    begin_function(e, arena_format(e->memory, "%s.%d", e->symbol, ++e->stages), true);
    for (int i = 0; i < c->captured.count; i++)
        e->values[c->captured.at[i]->id] = LLVMBuildLoad2(
            b, c->types.at[i], LLVMBuildStructGEP2(b, record, LLVMGetParam(e->in.function, 4), (unsigned)i, ""), "");
    LLVMValueRef lo = emit_value(e, ir_lo(node, 0)), step = emit_value(e, node->loop->run.step), ends[2];
    for (unsigned i = 0; i < 2; i++)
        ends[i] = LLVMBuildAdd(b, lo, LLVMBuildMul(b, LLVMGetParam(e->in.function, 5 + i), step, ""), "");
    emit_iterations(e, node, ends[0], ends[1]);
    end_function(e);
    return e->in.function;
}

static void emit_parallel_loop(emitter *e, ir_node *node)
{
    LLVMBuilderRef b = e->builder;
    closure c = {.e = e, .depth = node->region->depth};
    capture_operands(node, &c);
    ir_visit(ir_body(node), capture_operands, &c);
    LLVMTypeRef record = LLVMStructTypeInContext(e->context, c.types.at, (unsigned)c.types.count, false);
    emitted_function caller = e->in;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(b);
    LLVMValueRef stage = emit_stage(e, node, &c, record);
    e->in = caller;
    LLVMPositionBuilderAtEnd(e->entry_builder, caller.entry);
    LLVMPositionBuilderAtEnd(b, here);

    LLVMValueRef filled = LLVMBuildAlloca(e->entry_builder, record, "closure");
    for (int i = 0; i < c.captured.count; i++)
        LLVMBuildStore(b, e->values[c.captured.at[i]->id] = c.outside.at[i],
                       LLVMBuildStructGEP2(b, record, filled, (unsigned)i, ""));
    LLVMValueRef lo = emit_value(e, ir_lo(node, 0)), hi = emit_value(e, ir_hi(node, 0));
    LLVMValueRef count =
        LLVMBuildAdd(b, steps_to_last(e, lo, hi, emit_value(e, node->loop->run.step)), emit_int(e, 1), "");
    LLVMValueRef args[] = {e->in.launch, stage, filled,
                           LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntSLT, lo, hi, ""), count, emit_int(e, 0), "")};
    LLVMTypeRef type = LLVMFunctionType(e->i32, (LLVMTypeRef[]){e->pointer, e->pointer, e->pointer, e->i64}, 4, false);
    LLVMValueRef status =
        LLVMBuildCall2(b, type, LLVMBuildLoad2(b, e->pointer, e->in.launch, "run_stage"), args, 4, "");
    end_failure(e, begin_failure(e, LLVMBuildIsNotNull(b, status, "")));
}

static void emit_region(emitter *e, const ir_region *region)
{
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        if (node->kind == IR_IF)
            emit_branch(e, node);
        else if (node->kind == IR_LOOP && node->loop->run.parallel)
            emit_parallel_loop(e, node);
        else if (node->kind == IR_LOOP)
            emit_iterations(e, node, emit_value(e, ir_lo(node, 0)), emit_value(e, ir_hi(node, 0)));
        else if (node->kind == IR_CHECK)
            emit_check(e, node);
        else
            e->values[node->id] = (ir_has_trait(node, USES_MEMORY) ? emit_access : emit_arithmetic)(e, node);
    }
}

static void note_streams(ir_node *node, void *any)
{
    *(bool *)any =
        *(bool *)any || (node->kind == IR_WRITE && node->lanes > 1 && !ir_is_const(node->args[WRITE_STREAMS], 0));
}

void emit_module(emitter *e)
{
    ir_visit(e->graph->body, note_streams, &e->streams);
    e->i1 = LLVMInt1TypeInContext(e->context);
    e->i8 = LLVMInt8TypeInContext(e->context);
    e->i32 = LLVMInt32TypeInContext(e->context);
    e->i64 = LLVMInt64TypeInContext(e->context);
    e->pointer = LLVMPointerTypeInContext(e->context, 0);
    e->values = NEW_ARRAY(e->memory, LLVMValueRef, e->graph->node_count);
    begin_function(e, e->symbol, false);
    emit_region(e, e->graph->body);
    end_function(e);
}
