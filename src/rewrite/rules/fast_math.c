/* fastMath rewrites operations into others that are just as exactly defined, so its answers too are the same for every
 * width and thread count. Only fusion, which decides the products that a sum can see, changes them. docs/strategies.md
 * has the error bounds. */
#include "ir/graph.h"
#include "rewrite/rules/rules.h"
#include "rewrite/terms.h"

#include <math.h>

static bool is_fast(const ir_node *node)
{
    while ((node = enclosing_loop(node)))
        if (node->loop->marks.fast_math)
            return true;
    return false;
}

static ir_node *contract(ir_graph *g, const ir_node *sum)
{
    int side = ir_is_op(sum->args[1], OP_MUL);
    ir_node *product = sum->args[side], *other = sum->args[!side];
    if (!ir_is_op(product, OP_MUL))
        return NULL;
    ir_node *operands[] = {product->args[0], product->args[1], other};
    if (sum->op == OP_SUB)
        operands[side ? 0 : 2] = ir_unary(g, OP_NEG, operands[side ? 0 : 2]);
    return ir_apply(g, OP_FMA, operands);
}

static ir_node *whole_power(ir_graph *g, ir_node *base, int exponent)
{
    if (exponent == 1)
        return base;
    ir_node *factor = whole_power(g, base, exponent % 2 ? exponent - 1 : exponent / 2);
    return ir_binary(g, OP_MUL, factor, exponent % 2 ? base : factor);
}

/* A power with a fractional exponent is NaN for a negative base either way. */
static ir_node *power(ir_graph *g, ir_node *base, ir_node *exponent)
{
    enum { LARGEST_PRODUCT = 16 };
    double value = exponent->kind == IR_CONST ? scalar_cast(exponent->value, exponent->dtype, SCAN_F64).f64 : NAN;
    if (value == 2)
        return ir_binary(g, OP_MUL, base, base);
    if (value == 0.5)
        return ir_unary(g, OP_SQRT, base);
    if (g->math & MATH_SLEEF)
        return !isfinite(value) || value == floor(value)
                   ? NULL
                   : ir_unary(g, OP_EXP, ir_binary(g, OP_MUL, exponent, ir_unary(g, OP_FAST_LOG, base)));
    if (value == 1.5)
        return ir_binary(g, OP_MUL, base, ir_unary(g, OP_SQRT, base));
    if (value != floor(value) || value == 0 || fabs(value) > LARGEST_PRODUCT)
        return ir_binary(g, OP_FAST_POW, base, exponent);
    return whole_power(g, value < 0 ? ir_binary(g, OP_DIV, ir_float(g, base->dtype, 1), base) : base, (int)fabs(value));
}

/* Only a constant's reciprocal is known not to overflow or lose digits. */
static ir_node *by_reciprocal(ir_graph *g, ir_node *dividend, ir_node *divisor)
{
    double size = divisor->kind == IR_CONST ? fabs(scalar_cast(divisor->value, divisor->dtype, SCAN_F64).f64) : 0;
    if (!(size > 1e-30 && size < 1e30))
        return NULL;
    return ir_binary(g, OP_MUL, dividend, ir_binary(g, OP_DIV, ir_float(g, divisor->dtype, 1), divisor));
}

static ir_node *faster_term(ir_graph *g, const ir_node *original, ir_node *term, void *context)
{
    (void)context;
    static const ir_op faster[OP_COUNT] = {
        [OP_LOG] = OP_FAST_LOG, [OP_CBRT] = OP_FAST_CBRT, [OP_SIN] = OP_FAST_SIN,  [OP_COS] = OP_FAST_COS,
        [OP_TAN] = OP_FAST_TAN, [OP_ATAN] = OP_FAST_ATAN, [OP_TANH] = OP_FAST_TANH};
    if (!dtype_is_float(term->dtype) || !is_fast(original))
        return NULL;
    switch (term->op) {
    case OP_ADD:
    case OP_SUB: return g->math & MATH_FUSED ? contract(g, term) : NULL;
    case OP_DIV: return by_reciprocal(g, term->args[0], term->args[1]);
    case OP_EXP: return g->math & MATH_SLEEF ? NULL : ir_unary(g, OP_FAST_EXP, term->args[0]);
    case OP_CBRT:
    case OP_TANH: return g->math & MATH_SLEEF ? ir_unary(g, faster[term->op], term->args[0]) : NULL;
    case OP_POW: return power(g, term->args[0], term->args[1]);
    default: return faster[term->op] ? ir_unary(g, faster[term->op], term->args[0]) : NULL;
    }
}

static void note_fast(ir_node *node, void *any)
{
    *(bool *)any = *(bool *)any || (node->kind == IR_LOOP && node->loop->marks.fast_math);
}

void apply_fast_math(rewriter *rw)
{
    bool any = false;
    ir_visit(rw->now->graph->body, note_fast, &any);
    if (any)
        replace_terms(rw, faster_term, NULL);
}

static bool fast_math(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    ir_node *own = rw->now->by_identity[where->loop];
    ir_nodes loops = own ? (ir_nodes){&own, 1, 1} : rw->now->children[0];
    bool any = loops.count == 0;
    vec_each (loop, loops) {
        if (!(*loop)->loop->marks.fast_math && !is_fast(*loop))
            any = rewriter_edit(rw, *loop)->marks.fast_math = true;
    }
    return any || decline(rw, "it is already on");
}

const rule fast_math_rule = {
    "fastMath",    "",
    "fastMath",    "Contraction, reciprocals and faster elementary functions; changes the last bits",
    REACH_PROGRAM, .apply = fast_math};
