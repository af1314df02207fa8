/* Elementary functions: calls of SLEEF and libm, and recipes, written in place or as functions of the module. */
#include "ir/recipes.h"
#include "jit/emitter.h"

#include <stdio.h>

/* A function can return this many vectors in registers. A split power's operands are followed by its logarithm. */
enum { MOST_PARTS_IN_A_CALL = 4, SPLIT_OPERANDS = 4 };

LLVMValueRef emit_call_by_lane(emitter *e, const char *name, const ir_node *node, LLVMValueRef *x)
{
    if (node->lanes == 1)
        return emit_call(e, name, LLVMTypeOf(x[0]), x, node->count, true);
    LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(x[0])), own[2] = {0};
    for (int lane = 0; lane < node->lanes; lane++) {
        for (int i = 0; i < node->count; i++)
            own[i] = LLVMBuildExtractElement(e->builder, x[i], emit_int(e, lane), "");
        result = LLVMBuildInsertElement(
            e->builder, result, emit_call(e, name, LLVMTypeOf(own[0]), own, node->count, true), emit_int(e, lane), "");
    }
    return result;
}

/* The narrowest of the target's vectors that holds the lanes, or else its widest: 16 << that many bytes. */
static int vector_shape(const emitter *e, const ir_node *node)
{
    int shape = 0;
    while (shape < 2 && e->machine->vector_math[shape + 1] && (16 << shape) < node->lanes * dtype_bytes(node->dtype))
        shape++;
    return shape;
}

/* A value as `count` of the target's vectors, or as one scalar. The last vector repeats the last lane if need be. */
typedef struct parts {
    int count, width;
    LLVMValueRef *at;
} parts;

static parts *new_parts(emitter *e, int count, int width)
{
    return COPY_ARRAY(e->memory, (&(parts){count, width, NEW_ARRAY(e->memory, LLVMValueRef, count)}), 1);
}

static parts *split(emitter *e, const ir_node *node, LLVMValueRef value)
{
    int width = node->lanes > 1 ? (16 << vector_shape(e, node)) / (int)dtype_bytes(node->dtype) : 1;
    parts *all = new_parts(e, (node->lanes + width - 1) / width, width);
    for (int i = 0; i < all->count; i++)
        all->at[i] = width == node->lanes ? value : emit_lanes(e, value, NULL, i * width, width, node->lanes - 1);
    return all;
}

static LLVMValueRef join(emitter *e, parts all, int lanes)
{
    for (; all.count > 1; all.count = (all.count + 1) / 2, all.width *= 2)
        for (int i = 0; i < all.count; i += 2)
            all.at[i / 2] =
                emit_lanes(e, all.at[i], i + 1 < all.count ? all.at[i + 1] : NULL, 0, 2 * all.width, 2 * all.width - 1);
    return all.width == lanes ? all.at[0] : emit_lanes(e, all.at[0], NULL, 0, lanes, lanes - 1);
}

static parts *call_for_each(emitter *e, const char *name, ir_op op, parts *const *x)
{
    parts *result = new_parts(e, x[0]->count, x[0]->width);
    for (int i = 0; i < result->count; i++) {
        LLVMValueRef own[] = {x[0]->at[i], x[op_table[op].arity - 1]->at[i]};
        result->at[i] = emit_call(e, name, LLVMTypeOf(own[0]), own, op_table[op].arity, true);
    }
    return result;
}

/* Its values are parts. LLVM would split wider vectors itself, but packs their masks into bytes to test them. */
typedef struct llvm_writer {
    recipe_writer base;
    emitter *e;
    ir_node like; /* has the type and the lanes of a part */
    int count;
} llvm_writer;

static parts *call_recipe(const llvm_writer *w, ir_op op, recipe_form form, parts *const *x);

static void *write_constant(recipe_writer *writer, scalar value)
{
    const llvm_writer *w = (llvm_writer *)writer;
    parts *result = new_parts(w->e, w->count, w->like.lanes);
    for (int i = 0; i < w->count; i++)
        result->at[i] = i ? result->at[0] : emit_splat(w->e, emit_constant(w->e, w->like.dtype, value), w->like.lanes);
    return result;
}

static void *write_operation(recipe_writer *writer, ir_op op, void *const *operands)
{
    llvm_writer *w = (llvm_writer *)writer;
    ir_node node = recipe_step(&w->like, op, (ir_node *[OP_MOST_OPERANDS]){0});
    parts *result = new_parts(w->e, w->count, w->like.lanes);
    for (int i = 0; i < w->count; i++) {
        LLVMValueRef x[OP_MOST_OPERANDS] = {0};
        for (int j = 0; j < node.count; j++)
            x[j] = ((const parts *)operands[j])->at[i];
        result->at[i] = emit_operation_on(w->e, &node, x);
    }
    return result;
}

static LLVMValueRef any_lane(emitter *e, const parts *mask)
{
    LLVMValueRef any = mask->at[0];
    for (int i = 1; i < mask->count; i++)
        any = LLVMBuildOr(e->builder, any, mask->at[i], "");
    return mask->width > 1 ? LLVMBuildIsNotNull(e->builder, emit_lane_bits(e, any), "") : any;
}

typedef struct open_branch {
    LLVMBasicBlockRef before, after;
    LLVMValueRef jump;
    void **values;
} open_branch;

static void *write_begin_if(recipe_writer *writer, void *condition, void *const *values, int count)
{
    emitter *e = ((llvm_writer *)writer)->e;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder), taken = emit_block(e, ""), after = emit_block(e, "");
    open_branch open = {before, after, LLVMBuildCondBr(e->builder, any_lane(e, condition), taken, after),
                        COPY_ARRAY(e->memory, values, count)};
    LLVMPositionBuilderAtEnd(e->builder, taken);
    return COPY_ARRAY(e->memory, &open, 1);
}

static void write_end_if(recipe_writer *writer, void *begun, void **values, int count)
{
    emitter *e = ((llvm_writer *)writer)->e;
    const open_branch *open = begun;
    LLVMBasicBlockRef from[] = {open->before, LLVMGetInsertBlock(e->builder)};
    LLVMBuildBr(e->builder, open->after);
    LLVMPositionBuilderAtEnd(e->builder, open->after);
    for (int i = 0; i < count; i++) {
        const parts *old = open->values[i], *given = values[i];
        parts *merged = values[i] = new_parts(e, given->count, given->width);
        for (int part = 0; part < merged->count; part++) {
            merged->at[part] = LLVMBuildPhi(e->builder, LLVMTypeOf(old->at[part]), "");
            LLVMAddIncoming(merged->at[part], (LLVMValueRef[]){old->at[part], given->at[part]}, from, 2);
        }
    }
}

static void *write_unless_rare(recipe_writer *writer, void *is_rare, void *usual, ir_op op, void *const *operands)
{
    const llvm_writer *w = (llvm_writer *)writer;
    open_branch *open = write_begin_if(writer, is_rare, &usual, 1);
    emit_mark_unlikely(w->e, open->jump);
    void *result = call_recipe(w, op, FORM_GENERAL, (parts *[]){operands[0], operands[1]});
    write_end_if(writer, open, &result, 1);
    return result;
}

/* The function takes each operand's parts in turn, and gives a struct of the result's. */
static LLVMValueRef define_recipe(llvm_writer w, const char *name, ir_op op, recipe_form form, int arity)
{
    emitter *e = w.e;
    LLVMTypeRef types[SPLIT_OPERANDS * MOST_PARTS_IN_A_CALL];
    for (int i = 0; i < COUNT_OF(types); i++)
        types[i] = emit_type(e, w.like.dtype, w.like.lanes);
    LLVMTypeRef returned = LLVMStructTypeInContext(e->context, types, (unsigned)w.count, false);
    LLVMBasicBlockRef callers_block = LLVMGetInsertBlock(e->builder);
    LLVMValueRef caller = e->in.function, own = emit_declare(e, name, returned, types, arity * w.count, true);
    LLVMSetLinkage(e->in.function = own, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(e->builder, emit_block(e, "start"));
    recipe_term x[SPLIT_OPERANDS] = {0};
    for (int i = 0; i < arity; i++) {
        parts *operand = x[i].code = new_parts(e, w.count, w.like.lanes);
        for (int part = 0; part < w.count; part++)
            operand->at[part] = LLVMGetParam(own, (unsigned)(i * w.count + part));
    }
    w.base.logarithm[0] = x[2].code;
    w.base.logarithm[1] = x[3].code;
    const parts *result = recipe_apply(&w.base, op, w.like.dtype, e->machine->math, form, x).code;
    LLVMBuildAggregateRet(e->builder, result->at, (unsigned)w.count);
    e->in.function = caller;
    LLVMPositionBuilderAtEnd(e->builder, callers_block);
    return own;
}

/* A recipe is a long chain, so the processor is kept busy only by several vectors at once. The general form is seldom
 * run, and so is kept short. */
static parts *call_recipe(const llvm_writer *w, ir_op op, recipe_form form, parts *const *x)
{
    emitter *e = w->e;
    parts *result = new_parts(e, w->count, w->like.lanes);
    llvm_writer some = *w;
    some.count = form == FORM_USUAL && e->machine->math & MATH_FUSED ? MOST_PARTS_IN_A_CALL : 1;
    while (w->count % some.count)
        some.count--;
    const parts *operands[] = {x[0], x[1], w->base.logarithm[0], w->base.logarithm[1]};
    int arity = form == FORM_USUAL && operands[2] ? SPLIT_OPERANDS : op_table[op].arity;
    const char *kind = form == FORM_GENERAL ? ".general" : arity == SPLIT_OPERANDS ? ".split" : "";
    char name[64];
    snprintf(name, sizeof name, "scanjit.%s%s.%sx%d.%d", op_table[op].spelling, kind, dtype_name(w->like.dtype),
             w->like.lanes, some.count);
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name), args[SPLIT_OPERANDS * MOST_PARTS_IN_A_CALL];
    function = function ? function : define_recipe(some, name, op, form, arity);
    for (int first = 0; first < w->count; first += some.count) {
        for (int i = 0; i < arity * some.count; i++)
            args[i] = operands[i / some.count]->at[first + i % some.count];
        LLVMValueRef made =
            LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, args, LLVMCountParams(function), "");
        for (int i = 0; i < some.count; i++)
            result->at[first + i] = LLVMBuildExtractValue(e->builder, made, (unsigned)i, "");
    }
    return result;
}

static parts *apply_recipe(emitter *e, const ir_node *node, parts *const *x)
{
    llvm_writer w = {{write_constant, write_operation, write_unless_rare, write_begin_if, write_end_if, {0}},
                     e,
                     {.dtype = node->dtype, .lanes = x[0]->width},
                     x[0]->count};
    if (e->plan->recipes[node->id] == RECIPE_SPLIT)
        recipe_write_logarithm(&w.base, (ir_op)node->op, node->dtype, x[0]);
    if (e->plan->recipes[node->id] != RECIPE_IN_PLACE)
        return call_recipe(&w, (ir_op)node->op, FORM_USUAL, x);
    recipe_term terms[OP_MOST_OPERANDS] = {{.code = x[0]}, {.code = x[1]}};
    const ir_node *last = node->args[node->count - 1];
    last = last->kind == IR_SPLAT ? last->args[0] : last;
    if (node->count > 1 && last->kind == IR_CONST)
        terms[1] = (recipe_term){.value = last->value};
    return recipe_apply(&w.base, (ir_op)node->op, node->dtype, e->machine->math, FORM_USUAL, terms).code;
}

LLVMValueRef emit_function(emitter *e, const ir_node *node, LLVMValueRef *x)
{
    parts *operands[] = {split(e, node, x[0]), node->count > 1 ? split(e, node, x[1]) : NULL};
    if (op_has_recipe((ir_op)node->op, e->machine->math))
        return join(e, *apply_recipe(e, node, operands), node->lanes);
    char name[64];
    sleef_symbol(name, sizeof name, e->machine->math, (ir_op)node->op, node->dtype, operands[0]->width,
                 node->lanes > 1 ? e->machine->vector_math[vector_shape(e, node)] : NULL);
    return join(e, *call_for_each(e, name, (ir_op)node->op, operands), node->lanes);
}
