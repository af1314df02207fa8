/* The derivative of each operation. docs/derivatives.md lists the choices at kinks and singular points. */
#include "transform/derivative.h"

#include <math.h>

/* An operation's operands and result in the new graph. */
typedef struct point {
    ir_graph *graph;
    ir_node *x, *y, *z;
} point;

/* C leaves the order of operands open, and nodes are numbered as they are made. So nest at most one call in another. */
#define UNARY(op, a) ir_unary(p->graph, OP_##op, a)
#define BINARY(op, a, b) ir_binary(p->graph, OP_##op, a, b)

static ir_node *number(const point *p, double value)
{
    return ir_float(p->graph, p->z->dtype, value);
}

static double value_of(const ir_node *node)
{
    return node->kind == IR_CONST ? scalar_cast(node->value, node->dtype, SCAN_F64).f64 : NAN;
}

static ir_node *negated(const point *p, ir_node *a)
{
    return ir_is_op(a, OP_NEG) ? a->args[0] : UNARY(NEG, a);
}

static ir_node *reciprocal(const point *p, ir_node *a)
{
    return BINARY(DIV, number(p, 1), a);
}

static ir_node *chain(const point *p, ir_node *slope, ir_node *perturbation)
{
    if (value_of(slope) == 1)
        return perturbation;
    if (ir_is_op(perturbation, OP_NEG))
        return negated(p, chain(p, slope, perturbation->args[0]));
    return isfinite(value_of(slope)) ? BINARY(MUL, slope, perturbation) : BINARY(CHAIN, slope, perturbation);
}

static ir_node *unless_zero(const point *p, ir_node *tested, ir_node *slope)
{
    ir_node *zero = number(p, 0);
    return ir_select(p->graph, BINARY(EQ, tested, zero), zero, slope);
}

static ir_node *with_sign_of(const point *p, ir_node *a, ir_node *perturbation)
{
    ir_node *is_negative = BINARY(LT, a, number(p, 0));
    return ir_select(p->graph, is_negative, negated(p, perturbation), perturbation);
}

/* (1 - a) (1 + a), which keeps its digits where 1 - a * a would not. */
static ir_node *one_less_square(const point *p, ir_node *a)
{
    ir_node *below = BINARY(SUB, number(p, 1), a);
    return BINARY(MUL, below, BINARY(ADD, number(p, 1), a));
}

static ir_node *one_plus_square(const point *p, ir_node *a)
{
    ir_node *square = BINARY(MUL, a, a);
    return BINARY(ADD, square, number(p, 1));
}

static ir_node *scaled(const point *p, double factor, ir_node *a)
{
    return BINARY(MUL, number(p, factor), a);
}

/* Ten steps of psi(x) = psi(x + 1) - 1 / x, then Stirling's series; reflected below 1/2. */
static ir_node *digamma(const point *p)
{
    static const double series[] = {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12};
    ir_node *reflects = BINARY(LT, p->x, number(p, 0.5));
    ir_node *x = ir_select(p->graph, reflects, BINARY(SUB, number(p, 1), p->x), p->x), *sum = NULL, *tail = NULL;
    for (int step = 0; step < 10; step++) {
        sum = linear_sum(p->graph, sum, reciprocal(p, x));
        x = BINARY(ADD, x, number(p, 1));
    }
    ir_node *inverse = reciprocal(p, x), *square = BINARY(MUL, inverse, inverse);
    for (int i = 0; i < COUNT_OF(series); i++)
        tail = BINARY(MUL, square, linear_sum(p->graph, tail, number(p, series[i])));
    sum = BINARY(ADD, sum, BINARY(ADD, tail, scaled(p, 0.5, inverse)));
    ir_node *psi = BINARY(SUB, UNARY(LOG, x), sum);
    ir_node *tangent = UNARY(TAN, scaled(p, M_PI, BINARY(SUB, p->x, UNARY(ROUND, p->x))));
    return ir_select(p->graph, reflects, BINARY(SUB, psi, BINARY(DIV, number(p, M_PI), tangent)), psi);
}

/* A whole exponent gives a polynomial, whose higher derivatives hold at 0 too. Any other needs no second power. */
static ir_node *slope_of_power(const point *p)
{
    double exponent = value_of(p->y);
    if (exponent == 0 || exponent == 1)
        return p->y;
    if (exponent == 2)
        return scaled(p, 2, p->x);
    if (exponent == trunc(exponent) && exponent > 0)
        return scaled(p, exponent, BINARY(POW, p->x, number(p, exponent - 1)));
    ir_node *slope = unless_zero(p, p->x, BINARY(MUL, p->y, BINARY(DIV, p->z, p->x)));
    if (p->y->kind == IR_CONST)
        return slope;
    /* At a base of 0 these two exponents have a slope, or a slope's slope, that is neither 0 nor infinite. */
    ir_node *at_zero = ir_select(p->graph, BINARY(EQ, p->y, number(p, 2)), BINARY(ADD, p->x, p->x), slope);
    at_zero = ir_select(p->graph, BINARY(EQ, p->y, number(p, 1)), p->y, at_zero);
    return ir_select(p->graph, BINARY(EQ, p->x, number(p, 0)), at_zero, slope);
}

static ir_node *slope_of(const point *p, ir_op op, int operand)
{
    ir_node *x = p->x, *z = p->z, *own = operand ? p->y : x, *other = operand ? x : p->y;
    switch (op) {
    case OP_MUL:
    case OP_FMA:
    case OP_CHAIN: return other;
    case OP_SQRT: return unless_zero(p, x, BINARY(DIV, number(p, 0.5), z));
    case OP_CBRT: return unless_zero(p, x, BINARY(DIV, z, scaled(p, 3, x)));
    case OP_EXP: return z;
    case OP_EXP2: return scaled(p, M_LN2, z);
    case OP_EXPM1: return UNARY(EXP, x);
    case OP_LOG: return reciprocal(p, x);
    case OP_LOG2: return BINARY(DIV, number(p, M_LOG2E), x);
    case OP_LOG10: return BINARY(DIV, number(p, M_LOG10E), x);
    case OP_LOG1P: return reciprocal(p, BINARY(ADD, x, number(p, 1)));
    case OP_POW: return operand ? unless_zero(p, x, BINARY(MUL, z, UNARY(LOG, x))) : slope_of_power(p);
    case OP_HYPOT: return unless_zero(p, z, BINARY(DIV, own, z));
    case OP_SIN: return UNARY(COS, x);
    case OP_COS: return negated(p, UNARY(SIN, x));
    case OP_TAN: return one_plus_square(p, z);
    case OP_ASIN: return reciprocal(p, UNARY(SQRT, one_less_square(p, x)));
    case OP_ACOS: return negated(p, slope_of(p, OP_ASIN, 0));
    case OP_ATAN: return reciprocal(p, one_plus_square(p, x));
    case OP_ATAN2: {
        ir_node *radius = BINARY(HYPOT, x, p->y), *slope = BINARY(DIV, BINARY(DIV, other, radius), radius);
        return unless_zero(p, radius, operand ? negated(p, slope) : slope);
    }
    case OP_SINH: return UNARY(COSH, x);
    case OP_COSH: return UNARY(SINH, x);
    case OP_TANH: return one_less_square(p, z);
    case OP_ERF: return scaled(p, M_2_SQRTPI, UNARY(EXP, negated(p, BINARY(MUL, x, x))));
    case OP_ERFC: return negated(p, slope_of(p, OP_ERF, 0));
    case OP_GAMMA: return BINARY(MUL, z, digamma(p));
    case OP_FMOD: return operand ? UNARY(ROUND, BINARY(DIV, BINARY(SUB, z, x), p->y)) : number(p, 1);
    default:
        refuse_at(p->graph->origin, arena_format(p->graph->memory, "'%s' has no derivative", op_table[op].spelling));
    }
}

ir_node *picks_first(const derivation *d, const ir_node *node)
{
    ir_graph *graph = d->cloner.to;
    if (ir_is_op(node, OP_SELECT))
        return ir_image(&d->cloner, node->args[0]);
    if (!ir_is_op(node, OP_MIN) && !ir_is_op(node, OP_MAX))
        return NULL;
    ir_node *first = ir_image(&d->cloner, node->args[0]), *second = ir_image(&d->cloner, node->args[1]);
    return ir_unary(graph, OP_NOT, ir_binary(graph, node->op == OP_MIN ? OP_LT : OP_GT, second, first));
}

ir_node *times_slope(const derivation *d, const ir_node *node, int operand, ir_node *perturbation)
{
    const ir_cloner *c = &d->cloner;
    if (node->kind == IR_CAST)
        return ir_cast(c->to, perturbation, perturbation->dtype == node->dtype ? node->args[0]->dtype : node->dtype);
    const point *p =
        &(point){c->to, ir_image(c, node->args[0]), ir_image(c, node->args[node->count > 1]), ir_image(c, node)};
    ir_node *first = picks_first(d, node), *zero = number(p, 0);
    if (first)
        return operand == node->count - 2 ? ir_select(p->graph, first, perturbation, zero)
                                          : ir_select(p->graph, first, zero, perturbation);
    if (node->op == OP_ADD || (node->op >= OP_WITH_DERIVATIVE && node->op <= OP_PERTURBATION) || operand == 2)
        return perturbation;
    if (node->op == OP_SUB || node->op == OP_NEG)
        return operand == node->count - 1 ? negated(p, perturbation) : perturbation;
    if (node->op == OP_ABS)
        return with_sign_of(p, p->x, perturbation);
    if (node->op == OP_COPYSIGN)
        return with_sign_of(p, BINARY(COPYSIGN, number(p, 1), p->y), with_sign_of(p, p->x, perturbation));
    if (node->op == OP_DIV) {
        ir_node *quotient = chain(p, reciprocal(p, p->y), perturbation);
        return operand ? negated(p, chain(p, p->z, quotient)) : quotient;
    }
    ir_node *product = chain(p, slope_of(p, (ir_op)node->op, operand), perturbation);
    if (node->op != OP_CHAIN || operand)
        return product;
    /* Where a slope is masked, so is its own perturbation, however wild. */
    ir_node *is_masked = BINARY(EQ, p->y, zero);
    return ir_select(p->graph, BINARY(AND, is_masked, UNARY(NOT, UNARY(ISFINITE, perturbation))), zero, product);
}

ir_node *linear_sum(ir_graph *graph, ir_node *a, ir_node *b)
{
    if (!a || !b)
        return a ? a : b;
    if (ir_is_op(a, OP_NEG) && !ir_is_op(b, OP_NEG))
        return ir_binary(graph, OP_SUB, b, a->args[0]);
    return ir_is_op(b, OP_NEG) ? ir_binary(graph, OP_SUB, a, b->args[0]) : ir_binary(graph, OP_ADD, a, b);
}
