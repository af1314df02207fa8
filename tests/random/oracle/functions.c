/* Powers, and the functions that the library builds from other operations. Here each is worked out directly. */
#include "evaluator.h"

#include <math.h>
#include <string.h>

static double number_of(value v)
{
    return scalar_cast(v.bits, v.dtype, SCAN_F64).f64;
}

static value like(value form, double number)
{
    form.bits = scalar_cast((scalar){.f64 = number}, SCAN_F64, form.dtype);
    return form;
}

static value binary(evaluator *e, ir_op op, value a, value b)
{
    return apply(e, op, (value[]){a, b});
}

static bool is_less(value a, value b)
{
    return dtype_is_float(a.dtype) ? number_of(a) < number_of(b) : a.bits.i < b.bits.i;
}

/* Of scalars of one type. */
static value on_scalars(evaluator *e, const char *name, int count, value *x)
{
    bool is_float = dtype_is_float(x[0].dtype);
    if (strcmp(name, "clamp") == 0) {
        value raised = is_less(x[0], x[1]) ? x[1] : x[0];
        return is_less(x[2], raised) ? x[2] : raised;
    }
    if (strcmp(name, "sign") == 0 && count == 1)
        return isnan(number_of(x[0])) ? x[0] : like(x[0], (number_of(x[0]) > 0) - (number_of(x[0]) < 0));
    if (strcmp(name, "sign") == 0 && is_float)
        return like(x[0], copysign(number_of(x[0]), number_of(x[1])));
    if (strcmp(name, "sign") == 0)
        return (x[0].bits.i < 0) != (x[1].bits.i < 0) ? apply(e, OP_NEG, x) : x[0];
    if (strstr(name, "nint"))
        return like(name[0] == 'a' ? x[0] : (value){SCAN_I64, .untyped = true}, round(number_of(x[0])));
    bool skips_first = name[0] == 'f' && isnan(number_of(x[0]));
    return skips_first || (strstr(name, "min") ? is_less(x[1], x[0]) : is_less(x[0], x[1])) ? x[1] : x[0];
}

static value on_elements(evaluator *e, const char *name, int count, value *x)
{
    /* A sum has the type and the shape that the operands have together, and their faults. */
    value form = x[0];
    for (int i = 1; i < count; i++)
        form = binary(e, OP_ADD, form, x[i]);
    if (form.untyped && strstr(name, "nint"))
        form.dtype = SCAN_F64;
    for (int i = 0; i < count; i++)
        x[i] = converted(e, x[i], form.dtype, form.untyped);
    bool gives_integer = strcmp(name, "nint") == 0;
    value result = form;
    result.dtype = gives_integer ? SCAN_I64 : form.dtype;
    result.untyped = gives_integer || form.untyped;
    result = fresh(e, result);
    for (int64_t position = 0, end = position_count(e, &form); position < end; position++) {
        value scalars[OP_MOST_OPERANDS] = {0};
        for (int i = 0; i < count; i++) {
            scalars[i] = (value){form.dtype, .untyped = form.untyped};
            if (!x[i].rank || position < position_count(e, &x[i]))
                scalars[i].bits = *cell_at(&x[i], position);
        }
        *cell_at(&result, position) = on_scalars(e, name, count, scalars).bits;
    }
    return result;
}

static value along_column(evaluator *e, const char *name, value column)
{
    bool finds_place = strncmp(name, "arg", 3) == 0, has_start = !strstr(name, "min") && !strstr(name, "max");
    value total = {column.dtype, column.untyped, .bits = {strcmp(name, "all") == 0}};
    int64_t lo = column.axes[0].lo, count = e->is_sketch ? 0 : axis_count(column.axes[0]), place = lo;
    count_steps(e, (double)count);
    if (!count && !has_start)
        return faulty(e, finds_place ? integer(0) : total, "the extreme of no elements");
    for (int64_t i = 0; i < count; i++) {
        value next = view_index(e, column, 0, lo + i);
        if (has_start) {
            total = binary(e, name[0] == 's' ? OP_ADD : name[1] == 'n' ? OP_OR : OP_AND, total, next);
        } else if (!finds_place) {
            total = i ? on_scalars(e, name, 2, (value[]){total, next}) : next;
        } else if (!i || (strstr(name, "min") ? is_less(next, total) : is_less(total, next))) {
            total = next;
            place = lo + i;
        }
    }
    return finds_place ? integer(place) : total;
}

static value along_first_axis(evaluator *e, const char *name, value array)
{
    value result = array;
    memmove(result.axes, result.axes + 1, (size_t)--result.rank * sizeof(axis));
    if (strncmp(name, "arg", 3) == 0)
        result.dtype = SCAN_I64, result.untyped = false;
    value columns = result;
    columns.cells = array.cells;
    result = fresh(e, result);
    for (int64_t position = 0, end = position_count(e, &result); position < end; position++) {
        value column = array;
        column.rank = 1;
        column.cells = columns.rank ? cell_at(&columns, position) : array.cells;
        *cell_at(&result, position) = along_column(e, name, column).bits;
    }
    return result;
}

static bool is_among(const char *name, const char *list)
{
    const char *found = strstr(list, name);
    while (found && (found[-1] != ' ' || found[strlen(name)] != ' '))
        found = strstr(found + 1, name);
    return found;
}

bool function_named(evaluator *e, const char *name, int count, value *operands, value *out)
{
    if (strcmp(name, "zeros") == 0) {
        *out = (value){SCAN_I64, true, count, .cells = NEW(e->memory, scalar)};
        for (int d = 0; d < count; d++)
            out->axes[d].hi = operands[d].bits.i;
    } else if (count == 1 && is_among(name, " sum any all min max fmin fmax argmin argmax ")) {
        *out = along_first_axis(e, name, operands[0]);
    } else if (is_among(name, " min max fmin fmax ")) {
        *out = operands[0];
        for (int i = 1; i < count; i++)
            *out = on_elements(e, name, 2, (value[]){*out, operands[i]});
    } else if (is_among(name, " clamp sign anint nint ")) {
        *out = on_elements(e, name, count, operands);
    } else {
        return false;
    }
    return true;
}

static value multiplied(evaluator *e, value base, int64_t count)
{
    if (count == 1)
        return base;
    value half = multiplied(e, base, count / 2), square = binary(e, OP_MUL, half, half);
    return count % 2 ? binary(e, OP_MUL, square, base) : square;
}

value raised(evaluator *e, value base, const syntax *exponent)
{
    value one = {SCAN_I64, true, .bits = {1}};
    if (exponent->kind != SYNTAX_INTEGER)
        return binary(e, OP_POW, base, evaluate_one(e, exponent));
    if (exponent->integer == 0)
        return apply(e, OP_SELECT, (value[]){{SCAN_BOOL, .bits = {true}}, one, base});
    value product = multiplied(e, base, exponent->integer < 0 ? -exponent->integer : exponent->integer);
    return exponent->integer < 0 ? binary(e, OP_DIV, one, product) : product;
}
