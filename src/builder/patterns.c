/* The patterns over arrays and the field view's scan operators, written with the builder's loops. */
#include "builder/builder.h"

enum { MOST_OPERANDS = 256 };

const char *begin_pattern(scan_builder *b, const char *call)
{
    const char *outer = b->pattern;
    b->calls += !outer;
    b->pattern = outer ? outer : call;
    return outer;
}

scan_value end_pattern(scan_builder *b, const char *outer, scan_value result)
{
    b->pattern = outer;
    return result;
}

static scan_builder *builder_of(int count, const scan_value *values)
{
    for (int i = 0; values && i < count; i++)
        if (values[i])
            return values[i]->builder;
    return NULL;
}

scan_value scan_map_arrays(const char *name, int count, const scan_value *arrays, scan_function *function,
                           void *context)
{
    scan_builder *b = builder_of(count, arrays);
    if (!b || !function || count > MOST_OPERANDS)
        return refuse(b, NULL, __func__, "it needs a function and at most 256 arrays");
    const char *outer = begin_pattern(b, __func__);
    scan_range range = scan_axis(arrays[0], 0);
    for (int i = 1; i < count; i++)
        range = scan_zip(range, scan_axis(arrays[i], 0));
    scan_value index = scan_map(b, name, range), elements[MOST_OPERANDS];
    for (int i = 0; i < count; i++)
        elements[i] = SCAN_AT(arrays[i], index);
    b->pattern = NULL;
    scan_value element = b->status ? NULL : function(b, elements, context);
    b->pattern = __func__;
    scan_yield(b, element);
    return end_pattern(b, outer, scan_end(b));
}

scan_value scan_reduce_array(const char *name, scan_op op, scan_value initial, scan_value array)
{
    scan_builder *b = builder_of(SCAN_LIST(initial, array));
    if (!b)
        return NULL;
    const char *outer = begin_pattern(b, __func__);
    scan_value index = scan_reduce(b, name, scan_axis(array, 0), initial);
    scan_combine(b, op, SCAN_AT(array, index));
    return end_pattern(b, outer, scan_end(b));
}

typedef struct application {
    scan_builder *b;
    const scan_operator *op;
    int count, rank;
    const scan_value *fields;
    scan_value at[SCAN_MAX_RANK];     /* the index on each axis */
    scan_value column[SCAN_MAX_RANK]; /* the same without the scan's axis */
    scan_value states[MOST_OPERANDS];
} application;

static const char missing_initial[] =
    "a state has no initial value, so the first prologue must set it without reading it";

static void run_missing_initial(scan_builder *b, step *self)
{
    self->refusal = missing_initial;
    self->result = self->numbers[0].i ? value_of(b, ir_int(b->graph, 0), true) : NULL;
}

static bool has_initial(const scan_operator *op, int state)
{
    return op->initial && op->initial[state];
}

static scan_range narrowed(scan_range range, scan_value field, int axis)
{
    scan_range own = scan_axis(field, axis);
    if (!range.lo)
        return own;
    return scan_between(scan_apply(SCAN_OP_MAX, SCAN_LIST(range.lo, own.lo)),
                        scan_apply(SCAN_OP_MIN, SCAN_LIST(range.hi, own.hi)));
}

static scan_range covered_range(const application *a, int axis)
{
    scan_range range = {0};
    for (int i = 0; i < a->count; i++)
        if (scan_rank(a->fields[i]) > 0)
            range = narrowed(range, a->fields[i], axis);
    for (int i = 0; axis != a->op->axis && i < a->op->state_count; i++)
        if (has_initial(a->op, i) && scan_rank(a->op->initial[i]) > 0)
            range = narrowed(range, a->op->initial[i], axis - (axis > a->op->axis));
    return range;
}

static void add_operator_pass(application *a, void (*begin)(scan_builder *), scan_pass *body, bool is_first)
{
    scan_builder *b = a->b;
    scan_value in[MOST_OPERANDS], next[MOST_OPERANDS];
    begin(b);
    for (int i = 0; i < a->count; i++)
        in[i] = scan_rank(a->fields[i]) ? scan_index(a->fields[i], a->rank, a->at) : a->fields[i];
    for (int i = 0; i < a->op->state_count; i++)
        next[i] = is_first && !has_initial(a->op, i) ? record(b, (step){.run = run_missing_initial}) : a->states[i];
    if (!body)
        refuse(b, NULL, NULL, "a pass of the operator is NULL");
    const char *call = b->pattern;
    b->pattern = NULL;
    if (body && !b->status)
        body(b, next, in, a->op->context);
    b->pattern = call;
    for (int i = 0; i < a->op->state_count; i++)
        scan_next(a->states[i], next[i]);
}

static scan_value scan_column(application *a)
{
    const scan_operator *op = a->op;
    a->at[op->axis] = scan_scan(a->b, op->name, covered_range(a, op->axis), op->direction);
    for (int i = 0; i < op->state_count; i++) {
        scan_value initial =
            has_initial(op, i) ? op->initial[i] : record(a->b, (step){.run = run_missing_initial, .numbers = {{true}}});
        if (!has_initial(op, i) && op->prologue_count < 1)
            refuse(a->b, NULL, NULL, missing_initial);
        a->states[i] =
            scan_state(a->b, NULL, scan_rank(initial) > 0 ? scan_index(initial, a->rank - 1, a->column) : initial);
    }
    for (int i = 0; i < op->prologue_count; i++)
        add_operator_pass(a, scan_prologue, op->prologues ? op->prologues[i] : NULL, i == 0);
    add_operator_pass(a, scan_body, op->body, false);
    for (int i = 0; i < op->epilogue_count; i++)
        add_operator_pass(a, scan_epilogue, op->epilogues ? op->epilogues[i] : NULL, false);
    return scan_end(a->b);
}

/* Makes its operands the results of one step. They are fields if any input was. */
static void run_gather(scan_builder *b, step *self)
{
    self->results.count = 0;
    for (int i = 0; i < self->count; i++) {
        vec_push(b->memory, self->results, operand(b, self, i));
        vec_last(self->results)->is_field = self->numbers[0].i != 0;
    }
    self->result = self->results.at[0];
}

static scan_value apply_operator(application *a, bool on_fields)
{
    scan_builder *b = a->b;
    int axis = a->op->axis, order[SCAN_MAX_RANK];
    scan_range ranges[SCAN_MAX_RANK];
    for (int d = 0; d < a->rank - 1; d++)
        ranges[d] = covered_range(a, d + (d >= axis));
    for (int d = 0; d < a->rank - 1; d++)
        a->at[d + (d >= axis)] = a->column[d] = (d ? scan_also : scan_map)(b, NULL, ranges[d]);
    scan_value first = scan_column(a), results[2 * MOST_OPERANDS];
    if (!first || first->results.count > MOST_OPERANDS)
        return refuse(b, NULL, NULL, "an operator can yield at most 256 values");
    int yields = first->results.count, count = yields + a->op->state_count;
    for (int i = 0; i < count; i++)
        results[i] = i < yields ? scan_result(first, i) : scan_final(a->states[i - yields]);
    if (a->rank > 1) {
        for (int i = 0; i < count; i++)
            scan_yield(b, results[i]);
        first = scan_end(b);
        for (int d = 0; d < a->rank; d++)
            order[d] = d == axis ? a->rank - 1 : d - (d > axis);
        for (int i = 0; i < count; i++)
            results[i] = i < yields ? scan_transpose(scan_result(first, i), a->rank, order) : scan_result(first, i);
    }
    return record(b, (step){.run = run_gather, .numbers = {{on_fields}}, .count = count, .operands = results});
}

scan_value scan_apply_operator(const scan_operator *op, int count, const scan_value *fields)
{
    application a = {.b = builder_of(count, fields), .op = op, .count = count, .fields = fields};
    if (!a.b || !op || count > MOST_OPERANDS || op->state_count < 0 || op->state_count > MOST_OPERANDS)
        return refuse(a.b, NULL, __func__, "it needs an operator, with at most 256 fields and states");
    bool on_fields = false;
    for (int i = 0; i < count; i++) {
        int rank = scan_rank(fields[i]);
        if (rank < 0 || (rank && a.rank && rank != a.rank))
            return refuse(a.b, NULL, __func__,
                          "its fields must be scalars or have one rank; scan_broadcast adds an axis");
        a.rank = rank ? rank : a.rank;
        on_fields = on_fields || fields[i]->result->is_field;
    }
    if (op->axis < 0 || op->axis >= a.rank)
        return refuse(a.b, NULL, __func__, "the operator's axis is not one of the fields' axes");
    const char *outer = begin_pattern(a.b, __func__);
    return end_pattern(a.b, outer, apply_operator(&a, on_fields));
}
