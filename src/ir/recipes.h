/* Elementary functions that are defined in terms of exactly rounded operations. Each recipe is written once. It gives
 * the interpreter and the constant folder a value, and has a back end write the same operations as code. */
#ifndef SCAN_IR_RECIPES_H
#define SCAN_IR_RECIPES_H

#include "ir/node.h"

/* A value that is known, if `code` is NULL, or else whatever the back end has made for it. */
typedef struct recipe_term {
    scalar value;
    void *code;
} recipe_term;

/* A recipe is short for the usual arguments, and turns to its general form if there is a rare one. The general form
 * gives the same bits for the usual arguments, so no lane depends on its neighbours. */
typedef enum recipe_form { FORM_USUAL, FORM_GENERAL } recipe_form;

/* A back end's state follows this in one struct. Values are of one type and one count of lanes, or else bools. */
typedef struct recipe_writer recipe_writer;
struct recipe_writer {
    void *(*constant)(recipe_writer *w, scalar value);
    void *(*apply)(recipe_writer *w, ir_op op, void *const *operands);
    /* `usual`, or the general form of `op` if any lane is rare. */
    void *(*unless_rare)(recipe_writer *w, void *is_rare, void *usual, ir_op op, void *const *operands);
    /* The steps between these run only if the condition holds in some lane. They give new `values`, and the first call
     * has the old ones. What it returns is passed to the second, which replaces the values by the outcome. */
    void *(*begin_if)(recipe_writer *w, void *condition, void *const *values, int count);
    void (*end_if)(recipe_writer *w, void *begun, void **values, int count);
    /* If they are set, a power's usual form starts from these two parts of its base's logarithm. */
    void *logarithm[2];
};

bool op_has_recipe(ir_op op, math_family family);

/* A simple power is a product, a quotient or a root, and has no rare argument. An ordinary one is OP_ORDINARY_POW,
 * which has the bits of OP_POW in less code. */
typedef enum exponent_class { EXPONENT_SIMPLE, EXPONENT_ORDINARY, EXPONENT_ANY } exponent_class;

exponent_class exponent_class_of(double y);

static inline exponent_class ir_exponent_class(const ir_node *y)
{
    return y->kind == IR_CONST ? exponent_class_of(scalar_cast(y->value, y->dtype, SCAN_F64).f64) : EXPONENT_ANY;
}

scalar recipe_evaluate(ir_op op, scan_dtype dtype, math_family family, const scalar *operands);

/* With no writer, every operand must be known, and so is the result. With one, the result is code. */
recipe_term recipe_apply(recipe_writer *writer, ir_op op, scan_dtype dtype, math_family family, recipe_form form,
                         const recipe_term *operands);

/* Writes the first half of a power, and leaves it in the writer's `logarithm`. */
void recipe_write_logarithm(recipe_writer *writer, ir_op op, scan_dtype dtype, void *base);

/* A node that stands for a step of a recipe, in the type and lanes of `like`. It is in no graph, and lasts as long as
 * `like` and `args`. */
static inline ir_node recipe_step(ir_node *like, ir_op op, ir_node **args)
{
    args[0] = args[1] = args[2] = like;
    return (ir_node){.kind = IR_OP,
                     .op = (int)op,
                     .dtype = op_table[op].gives_bool ? SCAN_BOOL : like->dtype,
                     .lanes = like->lanes,
                     .count = op_table[op].arity,
                     .args = args};
}

#endif
