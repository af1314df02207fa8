/* Elementary functions: calls of SLEEF and libm, and recipes, written in place or as functions of the module. */
#include "ir/recipes.h"
#include "jit/emitter.h"

#include <stdio.h>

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

static int call_width(const emitter *e, const ir_node *node)
{
    return node->lanes > 1 ? (16 << vector_shape(e, node)) / (int)dtype_bytes(node->dtype) : 1;
}

static LLVMValueRef call_in_parts(emitter *e, const char *name, const ir_node *node, LLVMValueRef *x)
{
    LLVMValueRef parts[MOST_LANES + 1] = {0}, own[2] = {0};
    int width = call_width(e, node), count = 0;
    for (int first = 0; first < node->lanes; first += width) {
        for (int i = 0; i < node->count; i++)
            own[i] = width == node->lanes ? x[i] : emit_lanes(e, x[i], NULL, first, width, node->lanes - 1);
        parts[count++] = emit_call(e, name, LLVMTypeOf(own[0]), own, node->count, true);
    }
    for (; count > 1; count = (count + 1) / 2, width *= 2)
        for (int i = 0; i < count; i += 2)
            parts[i / 2] = emit_lanes(e, parts[i], i + 1 < count ? parts[i + 1] : NULL, 0, 2 * width, 2 * width - 1);
    return width == node->lanes ? parts[0] : emit_lanes(e, parts[0], NULL, 0, node->lanes, node->lanes - 1);
}

static LLVMValueRef call_sleef(emitter *e, const ir_node *node, LLVMValueRef *x)
{
    char name[64];
    sleef_symbol(name, sizeof name, e->machine->math, (ir_op)node->op, node->dtype, call_width(e, node),
                 node->lanes > 1 ? e->machine->vector_math[vector_shape(e, node)] : NULL);
    return call_in_parts(e, name, node, x);
}

typedef struct llvm_writer {
    recipe_writer base;
    emitter *e;
    ir_node like; /* has the type and the lanes */
} llvm_writer;

static LLVMValueRef call_recipe(emitter *e, const ir_node *node, recipe_form form, LLVMValueRef *x);

static void *write_constant(recipe_writer *writer, scalar value)
{
    const llvm_writer *w = (llvm_writer *)writer;
    return emit_splat(w->e, emit_constant(w->e, w->like.dtype, value), w->like.lanes);
}

static void *write_operation(recipe_writer *writer, ir_op op, void *const *operands)
{
    llvm_writer *w = (llvm_writer *)writer;
    ir_node node = recipe_step(&w->like, op, (ir_node *[OP_MOST_OPERANDS]){0});
    return emit_operation_on(w->e, &node, (LLVMValueRef[]){operands[0], operands[1], operands[2]});
}

static void *write_unless_rare(recipe_writer *writer, void *is_rare, void *usual, ir_op op, void *const *operands)
{
    llvm_writer *w = (llvm_writer *)writer;
    emitter *e = w->e;
    ir_node node = recipe_step(&w->like, op, (ir_node *[OP_MOST_OPERANDS]){0});
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder), rare = emit_block(e, "rare"), after = emit_block(e, "");
    LLVMValueRef any = node.lanes > 1 ? LLVMBuildIsNotNull(e->builder, emit_lane_bits(e, is_rare), "") : is_rare;
    emit_mark_unlikely(e, LLVMBuildCondBr(e->builder, any, rare, after));
    LLVMPositionBuilderAtEnd(e->builder, rare);
    LLVMValueRef general = call_recipe(e, &node, FORM_GENERAL, (LLVMValueRef[]){operands[0], operands[1]});
    LLVMBuildBr(e->builder, after);
    LLVMPositionBuilderAtEnd(e->builder, after);
    LLVMValueRef result = LLVMBuildPhi(e->builder, LLVMTypeOf(general), "");
    LLVMAddIncoming(result, (LLVMValueRef[]){usual, general}, (LLVMBasicBlockRef[]){before, rare}, 2);
    return result;
}

static LLVMValueRef write_recipe(emitter *e, const ir_node *node, int lanes, recipe_form form, const recipe_term *x)
{
    llvm_writer w = {{write_constant, write_operation, write_unless_rare}, e, {.dtype = node->dtype, .lanes = lanes}};
    return recipe_apply(&w.base, (ir_op)node->op, node->dtype, e->machine->math, form, x).code;
}

static void define_recipe(emitter *e, const char *name, const ir_node *node, recipe_form form)
{
    LLVMTypeRef type = emit_type(e, node->dtype, call_width(e, node));
    LLVMBasicBlockRef callers_block = LLVMGetInsertBlock(e->builder);
    LLVMValueRef caller = e->in.function;
    e->in.function = emit_declare(e, name, type, (LLVMTypeRef[]){type, type}, node->count, true);
    LLVMSetLinkage(e->in.function, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(e->builder, emit_block(e, "start"));
    recipe_term x[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < node->count; i++)
        x[i].code = LLVMGetParam(e->in.function, (unsigned)i);
    LLVMBuildRet(e->builder, write_recipe(e, node, call_width(e, node), form, x));
    e->in.function = caller;
    LLVMPositionBuilderAtEnd(e->builder, callers_block);
}

static LLVMValueRef call_recipe(emitter *e, const ir_node *node, recipe_form form, LLVMValueRef *x)
{
    char name[64];
    snprintf(name, sizeof name, "scanjit.%s%s.%sx%d", op_table[node->op].spelling,
             form == FORM_GENERAL ? ".general" : "", dtype_name(node->dtype), call_width(e, node));
    if (!LLVMGetNamedFunction(e->module, name))
        define_recipe(e, name, node, form);
    return call_in_parts(e, name, node, x);
}

LLVMValueRef emit_function(emitter *e, const ir_node *node, LLVMValueRef *x)
{
    if (!op_has_recipe((ir_op)node->op, e->machine->math))
        return call_sleef(e, node, x);
    if (!e->plan->in_place[node->id])
        return call_recipe(e, node, FORM_USUAL, x);
    recipe_term terms[OP_MOST_OPERANDS] = {{.code = x[0]}, {.code = x[1]}};
    const ir_node *last = node->args[node->count - 1];
    last = last->kind == IR_SPLAT ? last->args[0] : last;
    if (node->count > 1 && last->kind == IR_CONST)
        terms[1] = (recipe_term){.value = last->value};
    return write_recipe(e, node, node->lanes, FORM_USUAL, terms);
}
