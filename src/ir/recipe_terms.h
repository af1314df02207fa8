/* The words that recipes.c is written in. Each computes at once what is known, and has the back end write the rest. */
#ifndef SCAN_IR_RECIPE_TERMS_H
#define SCAN_IR_RECIPE_TERMS_H

#include "ir/recipes.h"

#include <math.h>

typedef recipe_term term;

typedef struct expansion {
    recipe_writer *writer;
    scan_dtype dtype;
    bool is_general;
} expansion;

static inline term number(const expansion *e, double value)
{
    term rounded = {0};
    if (e->dtype == SCAN_F32)
        rounded.value.f32 = (float)value;
    else
        rounded.value.f64 = value;
    return rounded;
}

/* Of a term that is known. */
static inline double value_of(const expansion *e, term x)
{
    return e->dtype == SCAN_F32 ? (double)x.value.f32 : x.value.f64;
}

static inline void *code_of(const expansion *e, term x)
{
    return x.code ? x.code : e->writer->constant(e->writer, x.value);
}

static term apply(const expansion *e, ir_op op, term a, term b, term c)
{
    if (op == OP_SELECT && !a.code)
        return a.value.i ? b : c;
    if ((op == OP_AND || op == OP_OR) && !(a.code && b.code))
        return a.code ? apply(e, op, b, a, c) : a.value.i == (op == OP_AND) ? b : a;
    if (!a.code && !b.code && !c.code)
        return (term){.value =
                          op_evaluate(op, op == OP_NOT ? SCAN_BOOL : e->dtype, (scalar[]){a.value, b.value, c.value})};
    void *operands[OP_MOST_OPERANDS] = {code_of(e, a)};
    for (int i = 1; i < op_table[op].arity; i++)
        operands[i] = code_of(e, i == 1 ? b : c);
    return (term){.code = e->writer->apply(e->writer, op, operands)};
}

/* A short cut for the interpreter, which spends most of a recipe's time on these. */
static inline term arithmetic(const expansion *e, ir_op op, term a, term b, term c)
{
    if (e->writer)
        return apply(e, op, a, b, c);
    if (op == OP_FMA && e->dtype == SCAN_F32)
        return number(e, fmaf(a.value.f32, b.value.f32, c.value.f32));
    double x = value_of(e, a), y = value_of(e, b);
    return number(e, op == OP_FMA   ? fma(x, y, c.value.f64)
                     : op == OP_ADD ? x + y
                     : op == OP_SUB ? x - y
                     : op == OP_MUL ? x * y
                                    : -x);
}

/* These use the expansion `e` that is in scope. */
#define N(value) number(e, value)
#define UNARY(op, a) apply(e, OP_##op, a, N(0), N(0))
#define BINARY(op, a, b) apply(e, OP_##op, a, b, N(0))
#define SELECT(condition, a, b) apply(e, OP_SELECT, condition, a, b)
#define NEG(a) arithmetic(e, OP_NEG, a, N(0), N(0))
#define ADD(a, b) arithmetic(e, OP_ADD, a, b, N(0))
#define SUB(a, b) arithmetic(e, OP_SUB, a, b, N(0))
#define MUL(a, b) arithmetic(e, OP_MUL, a, b, N(0))
#define FMA(a, b, c) arithmetic(e, OP_FMA, a, b, c)

#endif
