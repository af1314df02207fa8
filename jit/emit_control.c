/* Functions, calls, loops, branches and checks. */
#include "ir/uses.h"
#include "jit/emitter.h"
#include "runtime/launch.h"

#include <string.h>

static void emit_region(emitter *e, const ir_region *region);

static LLVMValueRef emit_operation(emitter *e, const ir_node *node)
{
    LLVMValueRef mask = emit_mask_logic(e, node);
    return mask ? mask
                : emit_to_keep(e, node, (ir_has_trait(node, USES_MEMORY) ? emit_access : emit_arithmetic)(e, node));
}

/* What is fetched twice is merged by LLVM. */
LLVMValueRef emit_kept(emitter *e, const ir_node *node)
{
    if (ir_is_invariant(node))
        return node->kind == IR_CONST ? emit_constant(e, node->dtype, node->value) : emit_invariant(e, node);
    if (e->plan->homes[node->id].function == e->in.number)
        return e->values[node->id];
    return outline_recomputes(node) ? emit_operation(e, node) : emit_to_keep(e, node, emit_import(e, node));
}

LLVMValueRef emit_value(emitter *e, const ir_node *node)
{
    return emit_to_use(e, node, emit_kept(e, node));
}

static LLVMValueRef *emit_values(emitter *e, ir_node *const *nodes, int count)
{
    LLVMValueRef *values = NEW_ARRAY(e->memory, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        values[i] = emit_kept(e, nodes[i]);
    return values;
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

void emit_mark_unlikely(const emitter *e, LLVMValueRef branch)
{
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->context, "branch_weights", strlen("branch_weights")),
                                 LLVMValueAsMetadata(LLVMConstInt(e->i32, 1, false)),
                                 LLVMValueAsMetadata(LLVMConstInt(e->i32, 1U << 20, false))};
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, "prof", 4),
                    LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, weights, 3)));
}

/* A branch that reports a lane's fault, that has a check for unusual calls, or that gathers what its other side reads
 * as whole vectors. */
static bool is_last_resort(const ir_node *node)
{
    const ir_node *last = node->regions[0]->nodes.count ? vec_last(node->regions[0]->nodes) : NULL;
    if (last && last->kind == IR_READ)
        return last->args[ACCESS_OFFSET]->lanes > 1 && ir_region_has(node->regions[1], IR_READ);
    if (last && last->kind == IR_IF && is_last_resort(last) && !node->result_count && ir_is_invariant(node->args[0]))
        return !ir_region_has(node->regions[0], IR_WRITE) && !node->regions[1]->nodes.count;
    return last && last->kind == IR_CHECK &&
           (last->args[CHECK_VALUE]->lanes > 1 ||
            (ir_is_invariant(node->args[0]) && node->regions[0]->nodes.count == 1));
}

static void emit_branch(emitter *e, const ir_node *node)
{
    LLVMBasicBlockRef sides[] = {emit_block(e, "then"), emit_block(e, "else")}, after = emit_block(e, "");
    LLVMValueRef branch = LLVMBuildCondBr(e->builder, emit_value(e, node->args[0]), sides[0], sides[1]);
    LLVMValueRef *results[2];
    if (is_last_resort(node))
        emit_mark_unlikely(e, branch);
    for (int side = 0; side < 2; side++) {
        continue_in(e, sides[side]);
        emit_region(e, node->regions[side]);
        results[side] = emit_values(e, node->regions[side]->results.at, node->result_count);
        sides[side] = LLVMGetInsertBlock(e->builder);
        LLVMBuildBr(e->builder, after);
    }
    continue_in(e, after);
    for (int i = 0; i < node->result_count; i++)
        e->values[node->results[i]->id] = merge(e, results[0][i], sides[0], results[1][i], sides[1]);
}

/* Leaves the builder where the function has failed, and returns the block where it goes on otherwise. */
static LLVMBasicBlockRef begin_failure(emitter *e, LLVMValueRef failed)
{
    LLVMBasicBlockRef failure = emit_block(e, "fault"), after = emit_block(e, "");
    emit_mark_unlikely(e, LLVMBuildCondBr(e->builder, failed, failure, after));
    LLVMPositionBuilderAtEnd(e->builder, failure);
    return after;
}

static void end_failure(emitter *e, LLVMBasicBlockRef after)
{
    LLVMBuildRet(e->builder, LLVMConstInt(e->i32, 1, false));
    LLVMPositionBuilderAtEnd(e->builder, after);
}

/* Checking mode keeps such a check out of lanes and threads. */
static void emit_showing(emitter *e, const ir_node *node)
{
    if (!e->in.shown)
        e->in.shown =
            LLVMBuildAlloca(e->entry_builder, LLVMArrayType2(e->i64, CHECK_MOST_INDICES + CHECK_MOST_SHOWN), "shown");
    for (int i = CHECK_INDICES; i < node->count; i++) {
        LLVMValueRef value = emit_value(e, node->args[i]), slot = emit_int(e, i - CHECK_INDICES);
        LLVMBuildStore(e->builder,
                       node->args[i]->dtype == SCAN_BOOL ? LLVMBuildZExt(e->builder, value, e->i8, "") : value,
                       LLVMBuildGEP2(e->builder, e->i64, e->in.shown, &slot, 1, ""));
    }
    emit_call(e, "scan_show_site", LLVMVoidTypeInContext(e->context),
              (LLVMValueRef[]){emit_int(e, node->site->number), e->in.shown}, 2, false);
}

/* A check in lanes is reached only when it fails in the lanes where WHEN holds. The first of them is reported. */
static void emit_check(emitter *e, const ir_node *node)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef value = emit_value(e, node->args[CHECK_VALUE]), failed = emit_value(e, node->args[CHECK_WHEN]),
                 bits = NULL, lane = NULL;
    if (node->args[CHECK_VALUE]->lanes > 1) {
        failed = LLVMBuildIsNotNull(b, bits = emit_lane_bits(e, failed), "");
    } else {
        LLVMValueRef outside = LLVMBuildICmp(b, LLVMIntSGE, value, emit_value(e, node->args[CHECK_HI]), "");
        if (node->args[CHECK_VALUE]->values.least < node->args[CHECK_LO]->values.most)
            outside = LLVMBuildOr(b, LLVMBuildICmp(b, LLVMIntSLT, value, emit_value(e, node->args[CHECK_LO]), ""),
                                  outside, "");
        failed = LLVMBuildAnd(b, failed, outside, "");
    }
    LLVMBasicBlockRef after = begin_failure(e, failed);
    if (node->site->kind >= FAULT_NOT_FINITE)
        emit_showing(e, node);
    if (node->site->kind == FAULT_PRINT) {
        LLVMBuildBr(b, after);
        continue_in(e, after);
        return;
    }
    if (bits)
        lane = emit_intrinsic(e, "llvm.cttz", &e->i64, 1, (LLVMValueRef[]){bits, LLVMConstInt(e->i1, 1, false)}, 2);
    for (int i = -1, field = 0; i < node->count - node->site->shown_count; i += i + 1 == CHECK_WHEN ? 2 : 1, field++) {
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
    LLVMValueRef *initial = emit_values(e, node->args + node->count - node->loop->states, node->loop->states);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b), head = emit_block(e, name), after = emit_block(e, "");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, lo, hi, ""), head, after);
    continue_in(e, head);
    LLVMValueRef index = e->values[ir_index(node, 0)->id] = merge(e, first, before, NULL, NULL);
    for (int i = 0; i < node->loop->states; i++)
        e->values[ir_state(node, i)->id] = merge(e, initial[i], before, NULL, NULL);
    vec_each (param, body->params)
        emit_export(e, *param);
    emit_region(e, body);
    LLVMValueRef *carried = emit_values(e, body->results.at, node->loop->states);
    LLVMValueRef next = (node->loop->backward ? LLVMBuildSub : LLVMBuildAdd)(b, index, step, "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(b);
    LLVMBuildCondBr(b, goes_on(e, node, index, next, lo, hi), head, after);
    LLVMAddIncoming(index, &next, &last, 1);
    continue_in(e, after);
    for (int i = 0; i < node->loop->states; i++) {
        LLVMAddIncoming(e->values[ir_state(node, i)->id], &carried[i], &last, 1);
        e->values[node->results[i]->id] = merge(e, initial[i], before, carried[i], last);
    }
}

/* The entry and a parallel loop have the launcher's types. A part has its caller's first five pointers, and then the
 * parallel loop's record. */
enum { LAUNCH, FRAME, SHARED_SCRATCH, OWN_SCRATCH, ENTRY_RECORD, LOOP_RECORD, FIRST_ITERATION = LOOP_RECORD };

static LLVMValueRef declare_function(emitter *e, int function)
{
    const char *name = e->plan->functions.at[function].name;
    function_role role = e->plan->functions.at[function].role;
    LLVMTypeRef p = e->pointer, types[] = {p, p, p, p, p, role == ROLE_PART ? p : e->i64, e->i64};
    unsigned count = (unsigned[]){[ROLE_ENTRY] = 3, [ROLE_PARALLEL_LOOP] = 7, [ROLE_PART] = 6}[role];
    LLVMValueRef known = LLVMGetNamedFunction(e->module, name);
    return known ? known : LLVMAddFunction(e->module, name, LLVMFunctionType(e->i32, types, count, false));
}

static void call_and_check(emitter *e, LLVMTypeRef type, LLVMValueRef callee, LLVMValueRef *args)
{
    LLVMValueRef status = LLVMBuildCall2(e->builder, type, callee, args, LLVMCountParamTypes(type), "");
    end_failure(e, begin_failure(e, LLVMBuildIsNotNull(e->builder, status, "")));
}

static void launch_parallel_loop(emitter *e, const ir_node *node)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef lo = emit_value(e, ir_lo(node, 0)), hi = emit_value(e, ir_hi(node, 0));
    LLVMValueRef count =
        LLVMBuildAdd(b, steps_to_last(e, lo, hi, emit_value(e, node->loop->run.step)), emit_int(e, 1), "");
    LLVMValueRef args[] = {e->in.launch, declare_function(e, e->plan->homes[node->id].callee), e->in.records[0],
                           LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntSLT, lo, hi, ""), count, emit_int(e, 0), "")};
    LLVMTypeRef type = LLVMFunctionType(e->i32, (LLVMTypeRef[]){e->pointer, e->pointer, e->pointer, e->i64}, 4, false);
    call_and_check(e, type, LLVMBuildLoad2(b, e->pointer, e->in.launch, "run_loop"), args);
}

static void emit_node(emitter *e, const ir_node *node)
{
    LLVMMetadataRef outer = emit_line_of(e, node);
    if (node->kind == IR_IF)
        emit_branch(e, node);
    else if (node->kind == IR_LOOP && node->loop->run.parallel)
        launch_parallel_loop(e, node);
    else if (node->kind == IR_LOOP)
        emit_iterations(e, node, emit_value(e, ir_lo(node, 0)), emit_value(e, ir_hi(node, 0)));
    else if (node->kind == IR_CHECK)
        emit_check(e, node);
    else
        e->values[node->id] = emit_operation(e, node);
    for (int i = -1; i < node->result_count; i++)
        emit_export(e, i < 0 ? node : node->results[i]);
    LLVMSetCurrentDebugLocation2(e->builder, outer);
}

static void emit_region(emitter *e, const ir_region *region)
{
    const emitted_function *in = &e->in;
    for (int at = 0; at < region->nodes.count;) {
        int function = e->plan->homes[region->nodes.at[at]->id].function;
        if (function == in->number) {
            emit_node(e, region->nodes.at[at++]);
            continue;
        }
        LLVMValueRef part = declare_function(e, function);
        call_and_check(
            e, LLVMGlobalGetValueType(part), part,
            (LLVMValueRef[]){in->launch, in->frame, in->shared, in->scratch, in->records[0], in->records[1]});
        at = e->plan->functions.at[function].end;
    }
}

/* LLVM may then move loads from it out of loops and branches. */
static LLVMValueRef readable_parameter(const emitter *e, unsigned number, int64_t bytes, uint64_t alignment)
{
    if (bytes) {
        emit_attribute(e->in.function, 1 + (int)number, "dereferenceable", (uint64_t)bytes);
        emit_attribute(e->in.function, 1 + (int)number, "align", alignment);
    }
    return LLVMGetParam(e->in.function, number);
}

/* Records are the caller's, but for the one that the entry or a parallel loop makes. */
static LLVMValueRef find_record(const emitter *e, const code_function *f, bool of_loop)
{
    int64_t bytes = e->plan->record_bytes[of_loop];
    unsigned alignment = bytes > 8 ? CACHE_LINE_BYTES : 8;
    if (of_loop && !f->in_parallel)
        return LLVMConstNull(e->pointer);
    if (f->role != (of_loop ? ROLE_PARALLEL_LOOP : ROLE_ENTRY))
        return readable_parameter(e, ENTRY_RECORD + of_loop, bytes, alignment);
    LLVMValueRef record = LLVMBuildAlloca(e->entry_builder, LLVMArrayType2(e->i8, (uint64_t)bytes), "record");
    LLVMSetAlignment(record, alignment);
    return record;
}

static void begin_function(emitter *e, int number)
{
    enum { ASYNCHRONOUS_TABLES = 2 };
    const code_function *f = &e->plan->functions.at[number];
    LLVMValueRef function = declare_function(e, number);
    e->in =
        (emitted_function){number,
                           function,
                           LLVMGetParam(function, LAUNCH),
                           .shared = LLVMGetParam(function, SHARED_SCRATCH),
                           .scratch = f->in_parallel ? LLVMGetParam(function, OWN_SCRATCH) : LLVMConstNull(e->pointer),
                           .inputs = f->role == ROLE_PART ? e->builder : e->entry_builder};
    e->in.frame = readable_parameter(e, FRAME, (int64_t)sizeof(scalar) * e->graph->top->nodes.count, sizeof(scalar));
    emit_function_lines(e, f->name);
    LLVMSetVisibility(function, LLVMProtectedVisibility);
    emit_attribute(function, LLVMAttributeFunctionIndex, "nounwind", 0);
    emit_attribute(function, LLVMAttributeFunctionIndex, "uwtable", ASYNCHRONOUS_TABLES);
    if (e->machine->vector_bytes > 16) /* or else spilt vectors straddle cache lines */
        emit_attribute(function, LLVMAttributeFunctionIndex, "alignstack", (uint64_t)e->machine->vector_bytes);
    LLVMAddTargetDependentFunctionAttr(function, "no-builtins", "");
    LLVMAddTargetDependentFunctionAttr(function, "probe-stack", "inline-asm");
    e->in.entry = emit_block(e, "entry");
    LLVMPositionBuilderAtEnd(e->entry_builder, e->in.entry);
    LLVMPositionBuilderAtEnd(e->builder, emit_block(e, "start"));
    for (int of_loop = 0; of_loop < 2; of_loop++)
        e->in.records[of_loop] = find_record(e, f, of_loop);
}

static void emit_share_of_loop(emitter *e, const ir_node *node)
{
    LLVMBuilderRef b = e->builder;
    emit_line_of(e, node);
    LLVMValueRef lo = emit_value(e, ir_lo(node, 0)), step = emit_value(e, node->loop->run.step), ends[2];
    for (unsigned i = 0; i < 2; i++)
        ends[i] = LLVMBuildAdd(b, lo, LLVMBuildMul(b, LLVMGetParam(e->in.function, FIRST_ITERATION + i), step, ""), "");
    emit_iterations(e, node, ends[0], ends[1]);
}

void emit_module(emitter *e, int first, int end)
{
    e->i1 = LLVMInt1TypeInContext(e->context);
    e->i8 = LLVMInt8TypeInContext(e->context);
    e->i32 = LLVMInt32TypeInContext(e->context);
    e->i64 = LLVMInt64TypeInContext(e->context);
    e->pointer = LLVMPointerTypeInContext(e->context, 0);
    vec_each (node, e->graph->top->nodes)
        if ((*node)->kind == IR_TABLE && first == 0)
            emit_table(e, *node, true);
    for (int number = first; number < end; number++) {
        const code_function *f = &e->plan->functions.at[number];
        begin_function(e, number);
        if (f->role == ROLE_ENTRY)
            emit_region(e, f->region);
        else if (f->role == ROLE_PARALLEL_LOOP)
            emit_share_of_loop(e, f->region->owner);
        for (int at = f->first; at < f->end; at++)
            emit_node(e, f->region->nodes.at[at]);
        LLVMBuildRet(e->builder, LLVMConstInt(e->i32, 0, false));
        LLVMBuildBr(e->entry_builder, LLVMGetNextBasicBlock(e->in.entry));
    }
}
