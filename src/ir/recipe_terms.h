/* The words that recipes.c is written in. Each computes at once what is known, and has the back end write the rest. */
#ifndef SCAN_IR_RECIPE_TERMS_H
#define SCAN_IR_RECIPE_TERMS_H

#include "ir/float_ops.h"
#include "ir/recipes.h"

typedef recipe_term term;

typedef struct expansion {
    recipe_writer *writer;
    scan_dtype dtype;
    bool is_general;
} expansion;

static inline term number(const expansion *e, double value)
{
    return (term){.value = of_float(value, e->dtype)};
}

/* Of a term that is known. */
static inline double value_of(const expansion *e, term x)
{
    return as_double(x.value, e->dtype);
}

static inline void *code_of(const expansion *e, term x)
{
    return x.code ? x.code : e->writer->constant(e->writer, x.value);
}

static __attribute__((noinline)) term write_step(const expansion *e, ir_op op, term a, term b, term c)
{
    void *operands[OP_MOST_OPERANDS] = {code_of(e, a)};
    for (int i = 1; i < op_table[op].arity; i++)
        operands[i] = code_of(e, i == 1 ? b : c);
    return (term){.code = e->writer->apply(e->writer, op, operands)};
}

static term apply(const expansion *e, ir_op op, term a, term b, term c)
{
    bool is_logic = op == OP_AND || op == OP_OR;
    if (!a.code && op == OP_SELECT)
        return a.value.i ? b : c;
    if (!a.code && (is_logic || op == OP_NOT))
        return op == OP_NOT ? (term){.value = {!a.value.i}} : a.value.i == (op == OP_AND) ? b : a;
    if (!b.code && is_logic)
        return b.value.i == (op == OP_AND) ? a : b;
    if (e->writer && (a.code || b.code || c.code))
        return write_step(e, op, a, b, c);
    return (term){.value = evaluate_float(op, e->dtype, (scalar[]){a.value, b.value, c.value})};
}

/* Steps that few vectors need. They must leave the values of the lanes in which the condition is false as they are. */
typedef struct optional_steps {
    bool is_written; /* false if the steps are known not to be needed */
    void *begun;
} optional_steps;

static inline optional_steps begin_optional(const expansion *e, term condition, const term *values, int count)
{
    void *codes[2];
    for (int i = 0; condition.code && i < count; i++)
        codes[i] = code_of(e, values[i]);
    return condition.code ? (optional_steps){true, e->writer->begin_if(e->writer, condition.code, codes, count)}
                          : (optional_steps){condition.value.i, NULL};
}

static inline void end_optional(const expansion *e, optional_steps taken, term *values, int count)
{
    void *codes[2];
    if (!taken.begun)
        return;
    for (int i = 0; i < count; i++)
        codes[i] = code_of(e, values[i]);
    e->writer->end_if(e->writer, taken.begun, codes, count);
    for (int i = 0; i < count; i++)
        values[i] = (term){.code = codes[i]};
}

/* These use the expansion `e` that is in scope. */
#define N(value) number(e, value)
#define UNARY(op, a) apply(e, OP_##op, a, N(0), N(0))
#define BINARY(op, a, b) apply(e, OP_##op, a, b, N(0))
#define SELECT(condition, a, b) apply(e, OP_SELECT, condition, a, b)
#define NEG(a) apply(e, OP_NEG, a, N(0), N(0))
#define ADD(a, b) apply(e, OP_ADD, a, b, N(0))
#define SUB(a, b) apply(e, OP_SUB, a, b, N(0))
#define MUL(a, b) apply(e, OP_MUL, a, b, N(0))
#define FMA(a, b, c) apply(e, OP_FMA, a, b, c)

#endif
