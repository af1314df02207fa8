#include "ir/recipes.h"

#include "ir/graph.h"

#include <math.h>

typedef union term {
    scalar value;
    ir_node *node;
} term;

typedef struct expansion {
    ir_graph *graph; /* NULL if the terms are values */
    scan_dtype dtype;
    int lanes;
} expansion;

static term constant(const expansion *e, double value)
{
    scalar rounded = scalar_cast((scalar){.f64 = value}, SCAN_F64, e->dtype);
    return e->graph ? (term){.node = ir_splat(e->graph, ir_const(e->graph, e->dtype, rounded), e->lanes)}
                    : (term){rounded};
}

static term apply(const expansion *e, ir_op op, const term *x)
{
    if (e->graph)
        return (term){.node = ir_apply(e->graph, op, (ir_node *[]){x[0].node, x[1].node, x[2].node})};
    return (term){op_evaluate(op, e->dtype, (scalar[]){x[0].value, x[1].value, x[2].value})};
}

/* C leaves the order of operands open, and nodes are numbered as they are made. So nest at most one call in another. */
#define APPLY(op, ...) apply(e, op, (term[OP_MOST_OPERANDS]){__VA_ARGS__})

/* SLEEF's sinh, cosh and log1p give infinity above a limit, where the true values are still finite. There the argument
 * is scaled down first. `shift` is `power` * log(2) to within 2^-53 or 2^-24, and a multiple of the ulp of what it
 * meets, so it costs about half an ulp. */
static const struct {
    double hyperbolic_limit, log1p_limit, shift;
    int power;
} scaling[] = {[SCAN_F32] = {0x1.62e42ep+6, 0x1.2ced32p+126, 0x1.62e43p+3, 16},
               [SCAN_F64] = {0x1.62e42fefa39efp+9, 1e307, 0x1.52417db067f38p+6, 122}};

static term hyperbolic(const expansion *e, ir_op sleef, term x)
{
    term size = APPLY(OP_ABS, x);
    term is_large = APPLY(OP_GT, size, constant(e, scaling[e->dtype].hyperbolic_limit));
    term smaller = APPLY(OP_SUB, x, APPLY(OP_COPYSIGN, constant(e, scaling[e->dtype].shift), x));
    term y = APPLY(sleef, APPLY(OP_SELECT, is_large, smaller, x));
    return APPLY(OP_SELECT, is_large, APPLY(OP_MUL, y, constant(e, ldexp(1, scaling[e->dtype].power))), y);
}

static term sinh_recipe(const expansion *e, const term *x)
{
    return hyperbolic(e, OP_SLEEF_SINH, x[0]);
}

static term cosh_recipe(const expansion *e, const term *x)
{
    return hyperbolic(e, OP_SLEEF_COSH, x[0]);
}

static term log1p_recipe(const expansion *e, const term *x)
{
    term is_large = APPLY(OP_GT, x[0], constant(e, scaling[e->dtype].log1p_limit));
    term smaller = APPLY(OP_MUL, x[0], constant(e, ldexp(1, -scaling[e->dtype].power)));
    term y = APPLY(OP_SLEEF_LOG1P, APPLY(OP_SELECT, is_large, smaller, x[0]));
    return APPLY(OP_SELECT, is_large, APPLY(OP_ADD, y, constant(e, scaling[e->dtype].shift)), y);
}

static term (*const recipes[OP_COUNT])(const expansion *e, const term *x) = {
    [OP_SINH] = sinh_recipe, [OP_COSH] = cosh_recipe, [OP_LOG1P] = log1p_recipe};

bool op_has_recipe(ir_op op)
{
    return recipes[op];
}

scalar recipe_evaluate(ir_op op, scan_dtype dtype, const scalar *operands)
{
    term x[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < op_table[op].arity; i++)
        x[i].value = operands[i];
    return recipes[op](&(expansion){NULL, dtype, 1}, x).value;
}

ir_node *recipe_expand(ir_graph *graph, ir_op op, ir_node *const *operands)
{
    term x[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < op_table[op].arity; i++)
        x[i].node = operands[i];
    return recipes[op](&(expansion){graph, operands[0]->dtype, operands[0]->lanes}, x).node;
}
