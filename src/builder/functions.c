/* Powers, and the functions that are made of other operations and of loops. */
#include "base/text.h"
#include "builder/builder.h"
#include "builder/calls.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* C leaves the order of operands open, and nodes are numbered as they are made. So nest at most one call in another. */
#define APPLY(op, ...) apply_op(b, op, (value *[OP_MOST_OPERANDS]){__VA_ARGS__})

static value *whole(scan_builder *b, int64_t number)
{
    return value_of(b, ir_int(b->graph, number), true);
}

static value *real(scan_builder *b, double number)
{
    return value_of(b, ir_float(b->graph, SCAN_F64, number), true);
}

/* ---- Powers ---- */

static bool is_whole_constant(const value *exponent, int64_t *out)
{
    if (exponent->rank || exponent->node->kind != IR_CONST || exponent->type.dtype == SCAN_BOOL)
        return false;
    *out = scalar_cast(exponent->node->value, exponent->type.dtype, SCAN_I64).i;
    double number = scalar_cast(exponent->node->value, exponent->type.dtype, SCAN_F64).f64;
    return number == trunc(number) && fabs(number) < 0x1p62;
}

/* Squares for each binary digit of the exponent after the first, and multiplies by the base where it is 1. */
static value *multiplied_out(scan_builder *b, value *base, int64_t exponent)
{
    if (exponent == 0)
        return APPLY(OP_SELECT, value_of(b, ir_bool(b->graph, true), false), whole(b, 1), base);
    value *product = base;
    for (int digit = 62 - __builtin_clzll((uint64_t)exponent); digit >= 0; digit--) {
        product = APPLY(OP_MUL, product, product);
        if (exponent >> digit & 1)
            product = APPLY(OP_MUL, product, base);
    }
    return product;
}

static bool overflows(const value *base, int64_t exponent)
{
    if (base->rank || base->node->kind != IR_CONST || base->type.dtype != SCAN_I64)
        return false;
    int64_t product = 1;
    for (int i = 0; i < exponent && i < 64; i++)
        if (__builtin_mul_overflow(product, base->node->value.i, &product))
            return true;
    return false;
}

static void run_power(scan_builder *b, step *self)
{
    value *base = operand(b, self, 0), *exponent = operand(b, self, 1);
    int64_t count = 0;
    bool multiplies = is_whole_constant(exponent, &count), is_float = dtype_is_float(exponent->type.dtype);
    if (base->type.dtype == SCAN_BOOL || exponent->type.dtype == SCAN_BOOL)
        type_error("'**' takes numbers, not bool");
    if (base->type.untyped && (!multiplies || count < 0 || is_float || overflows(base, count)))
        base = convert(b, base, (element_type){SCAN_F64, true});
    if (!dtype_is_float(base->type.dtype) && (!multiplies || count < 0))
        type_error("a power of an %s needs a whole constant exponent that is not negative; cast it, as in f64(x)",
                   describe_type(base->type));
    if (is_float && base->type.untyped && !exponent->type.untyped)
        base = convert(b, base, exponent->type);
    b->function = "**";
    if (multiplies) {
        value *product = multiplied_out(b, base, count < 0 ? -count : count);
        self->result = count < 0 ? APPLY(OP_DIV, whole(b, 1), product) : product;
        return;
    }
    if (!is_float)
        exponent =
            cast_value(b, exponent, (element_type){base->type.dtype, exponent->type.untyped || base->type.untyped});
    self->result = APPLY(OP_POW, base, exponent);
}

scan_value scan_power(scan_value base, scan_value exponent)
{
    return RECORD(NULL, run_power, OPERANDS(base, exponent));
}

/* ---- Functions on elements. Their operands have one type. ---- */

static value *minimum(scan_builder *b, value *const *x)
{
    return APPLY(OP_MIN, x[0], x[1]);
}

static value *maximum(scan_builder *b, value *const *x)
{
    return APPLY(OP_MAX, x[0], x[1]);
}

static value *chain(scan_builder *b, value *const *x)
{
    return APPLY(OP_CHAIN, x[0], x[1]);
}

static value *with_derivative(scan_builder *b, value *const *x)
{
    return APPLY(OP_WITH_DERIVATIVE, x[0], x[1]);
}

static value *scale_derivative(scan_builder *b, value *const *x)
{
    value *zero = whole(b, 0), *factor = APPLY(OP_WITH_DERIVATIVE, x[1], zero);
    bool stops = !factor->rank && ir_is_const(factor->node, 0);
    return APPLY(OP_WITH_DERIVATIVE, x[0], stops ? zero : APPLY(OP_CHAIN, x[0], factor));
}

static value *skipping_nan(scan_builder *b, value *const *x, value *chosen)
{
    return dtype_is_float(chosen->type.dtype) ? APPLY(OP_SELECT, APPLY(OP_ISNAN, x[0]), x[1], chosen) : chosen;
}

static value *minimum_number(scan_builder *b, value *const *x)
{
    return skipping_nan(b, x, minimum(b, x));
}

static value *maximum_number(scan_builder *b, value *const *x)
{
    return skipping_nan(b, x, maximum(b, x));
}

static value *clamp(scan_builder *b, value *const *x)
{
    return APPLY(OP_MIN, APPLY(OP_MAX, x[0], x[1]), x[2]);
}

static value *signum(scan_builder *b, value *const *x)
{
    value *zero = whole(b, 0), *one = whole(b, 1), *minus_one = whole(b, -1), *size = APPLY(OP_ABS, x[0]);
    value *below = APPLY(OP_SELECT, APPLY(OP_LT, x[0], zero), minus_one, size);
    return APPLY(OP_SELECT, APPLY(OP_GT, x[0], zero), one, below);
}

static value *with_sign(scan_builder *b, value *const *x)
{
    if (dtype_is_float(x[0]->type.dtype))
        return APPLY(OP_COPYSIGN, x[0], x[1]);
    value *size = APPLY(OP_ABS, x[0]), *negated = APPLY(OP_NEG, size);
    return APPLY(OP_SELECT, APPLY(OP_LT, x[1], whole(b, 0)), negated, size);
}

static value *nearest_whole(scan_builder *b, value *const *x)
{
    value *inward = APPLY(OP_TRUNC, x[0]), *outward = APPLY(OP_ADD, inward, APPLY(OP_COPYSIGN, whole(b, 1), x[0]));
    value *fraction = APPLY(OP_ABS, APPLY(OP_SUB, x[0], inward));
    return APPLY(OP_SELECT, APPLY(OP_GE, fraction, real(b, 0.5)), outward, inward);
}

static value *nearest_integer(scan_builder *b, value *const *x)
{
    return cast_value(b, nearest_whole(b, x), (element_type){SCAN_I64, true});
}

/* ---- Functions over the first axis. Each is given one run of scalars. ---- */

typedef struct function function;
typedef scan_value along_axis(scan_builder *b, const function *f, scan_value column);

struct function {
    const char *name;
    int least, most; /* operands */
    value *(*on_elements)(scan_builder *b, value *const *operands);
    along_axis *along;
    scan_op op;
};

static scan_value apply_to_elements(const function *f, int count, const scan_value *operands);

/* Refuses an operand in the function's name, by trying `op` on it. */
static void run_trial(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0),
          *element = value_of(b, ir_const(b->graph, array->type.dtype, (scalar){0}), false);
    b->function = self->name;
    APPLY((ir_op)self->numbers[0].i, element, element);
}

static scan_value total(scan_builder *b, const function *f, scan_value column)
{
    scan_value start = f->op == SCAN_OP_ADD ? scan_int(b, 0) : scan_bool(b, f->op == SCAN_OP_AND), left = NULL,
               right = NULL;
    scan_value index = scan_reduce(b, NULL, scan_axis(column, 0), start), element = SCAN_AT(column, index);
    if (f->op == SCAN_OP_ADD) {
        scan_combine(b, f->op, element);
    } else {
        scan_combine_by(b, element, &left, &right);
        scan_yield(b, scan_apply(f->op, SCAN_LIST(left, right)));
    }
    return scan_end(b);
}

static void run_require_element(scan_builder *b, step *self)
{
    value *array = operand(b, self, 0);
    ir_node *zero = ir_int(b->graph, 0);
    require_within(b, FAULT_EMPTY, arena_format(b->memory, "%s of %s", self->name, describe_array(b, array)), -1, zero,
                   zero, zero, ir_binary(b->graph, OP_GE, array->range[0], array->range[1]));
}

static scan_value first_element(const function *f, scan_value column, scan_range range)
{
    RECORD(NULL, run_require_element, .name = f->name, OPERANDS(column));
    return SCAN_AT(column, range.lo);
}

static scan_value extreme(scan_builder *b, const function *f, scan_value column)
{
    scan_range range = scan_axis(column, 0);
    scan_value left = NULL, right = NULL, first = first_element(f, column, range);
    scan_value index = scan_reduce(b, NULL, range, first), element = SCAN_AT(column, index);
    if (f->on_elements == minimum || f->on_elements == maximum) {
        scan_combine(b, f->op, element);
    } else {
        scan_combine_by(b, element, &left, &right);
        scan_yield(b, apply_to_elements(f, SCAN_LIST(left, right)));
    }
    return scan_end(b);
}

static scan_value place_of_extreme(scan_builder *b, const function *f, scan_value column)
{
    scan_range range = scan_axis(column, 0);
    scan_value first = first_element(f, column, range), index = scan_fold(b, NULL, range, SCAN_FORWARD);
    scan_value at = scan_state(b, NULL, range.lo), best = scan_state(b, NULL, first);
    scan_body(b);
    scan_value element = SCAN_AT(column, index), wins = scan_apply(f->op, SCAN_LIST(element, best));
    scan_next(at, scan_apply(SCAN_OP_SELECT, SCAN_LIST(wins, index, at)));
    scan_next(best, scan_apply(SCAN_OP_SELECT, SCAN_LIST(wins, element, best)));
    return scan_end(b);
}

static const function functions[] = {
    {"min", 1, INT_MAX, minimum, extreme, SCAN_OP_MIN},
    {"max", 1, INT_MAX, maximum, extreme, SCAN_OP_MAX},
    {"fmin", 1, INT_MAX, minimum_number, extreme, SCAN_OP_MIN},
    {"fmax", 1, INT_MAX, maximum_number, extreme, SCAN_OP_MAX},
    {"sum", 1, 1, NULL, total, SCAN_OP_ADD},
    {"any", 1, 1, NULL, total, SCAN_OP_OR},
    {"all", 1, 1, NULL, total, SCAN_OP_AND},
    {"argmin", 1, 1, NULL, place_of_extreme, SCAN_OP_LT},
    {"argmax", 1, 1, NULL, place_of_extreme, SCAN_OP_GT},
    {"clamp", 3, 3, .on_elements = clamp},
    {"sign", 1, 2, .on_elements = with_sign},
    {"anint", 1, 1, .on_elements = nearest_whole},
    {"nint", 1, 1, .on_elements = nearest_integer},
    {"chain", 2, 2, .on_elements = chain},
    {"with_derivative", 2, 2, .on_elements = with_derivative},
    {"scale_derivative", 2, 2, .on_elements = scale_derivative},
    {"zeros", 1, SCAN_MAX_RANK, .on_elements = NULL},
};

int builder_arity(scan_op op)
{
    return op_table[op].arity;
}

const char *builder_function_name(int number)
{
    return number < COUNT_OF(functions) ? functions[number].name : NULL;
}

static void run_on_elements(scan_builder *b, step *self)
{
    const function *f = &functions[self->numbers[0].i];
    const char *what = arena_format(b->memory, "'%s'", b->function = f->name);
    value *x[OP_MOST_OPERANDS] = {operand(b, self, 0)};
    element_type type = x[0]->type;
    for (int i = 1; i < self->count; i++)
        type = common_type(type, (x[i] = operand(b, self, i))->type, what);
    for (int i = 0; i < self->count; i++)
        x[i] = convert(b, x[i], type);
    self->result = (f->on_elements == with_sign && self->count == 1 ? signum : f->on_elements)(b, x);
}

static scan_value apply_to_elements(const function *f, int count, const scan_value *operands)
{
    if (f->on_elements == minimum || f->on_elements == maximum)
        return scan_apply(f->op, count, operands);
    return RECORD(NULL, run_on_elements, .numbers = {{f - functions}}, .count = count, .operands = operands);
}

/* Maps over the other axes. */
static scan_value along_first_axis(scan_builder *b, const function *f, scan_value array)
{
    RECORD(b, run_trial, .name = f->name, .numbers = {{f->op}}, OPERANDS(array));
    int rank = scan_rank(array);
    if (rank < 2)
        return f->along(b, f, array);
    scan_value indices[SCAN_MAX_RANK] = {NULL};
    for (int axis = 1; axis < rank; axis++)
        indices[axis] = (axis > 1 ? scan_also : scan_map)(b, NULL, scan_axis(array, axis));
    scan_yield(b, f->along(b, f, scan_index(array, rank, indices)));
    return scan_end(b);
}

static ir_node *read_zero(scan_builder *b, value *view, ir_node *const *indices)
{
    (void)view, (void)indices;
    return ir_int(b->graph, 0);
}

static void run_zeros(scan_builder *b, step *self)
{
    value *zeros = self->result = NEW(b->memory, value);
    *zeros = (value){{SCAN_I64, true}, self->count, .home = b->graph->current, .read = read_zero};
    for (int axis = 0; axis < self->count; axis++) {
        axis_range(zeros, axis)[0] = ir_int(b->graph, 0);
        note_loop_bound(b, axis_range(zeros, axis)[1] = index_operand(b, self, axis, "an extent"));
    }
}

static scan_value call_function(scan_builder *b, const function *f, int count, const scan_value *operands)
{
    if (!f->on_elements && !f->along)
        return RECORD(b, run_zeros, .count = count, .operands = operands);
    if (f->along && count == 1)
        return along_first_axis(b, f, operands[0]);
    if (!f->along)
        return apply_to_elements(f, count, operands);
    scan_value result = operands[0];
    for (int i = 1; i < count; i++)
        result = apply_to_elements(f, SCAN_LIST(result, operands[i]));
    return result;
}

static void run_mark(scan_builder *b, step *self)
{
    value *x = self->result = operand(b, self, 0);
    b->function = NULL;
    bool is_float = dtype_is_float(x->type.dtype);
    switch ((rule_mark)self->numbers[0].i) {
    case MARK_HELD: self->result = is_float ? APPLY(OP_HELD, x) : x; break;
    case MARK_PERTURBATION: self->result = APPLY(OP_PERTURBATION, real(b, 0), is_float ? x : real(b, 0)); break;
    case MARK_RULE: self->result = is_float ? APPLY(OP_RULE, x, operand(b, self, 1)) : x; break;
    }
}

scan_value builder_mark(rule_mark mark, scan_value marked, scan_value tangent)
{
    return RECORD(NULL, run_mark, .numbers = {{mark}}, OPERANDS(marked, tangent ? tangent : marked));
}

static const function *function_named(const char *name)
{
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++)
        if (strcmp(f->name, name) == 0)
            return f;
    return NULL;
}

static void run_wrong_call(scan_builder *b, step *self)
{
    const function *f = function_named(self->name);
    if (f)
        type_error("'%s' takes %s argument%s, but is given %d", f->name,
                   f->least == f->most  ? arena_format(b->memory, "%d", f->least)
                   : f->most == INT_MAX ? "at least 1"
                                        : arena_format(b->memory, "from %d to %d", f->least, f->most),
                   f->most == 1 || f->most == INT_MAX ? "" : "s", (int)self->numbers[0].i);
    suggestion nearest = {.wanted = self->name};
    for (int i = 0; i < COUNT_OF(functions); i++)
        suggestion_offer(&nearest, functions[i].name);
    usage_error("there is no function '%s'%s", self->name, suggestion_phrase(&nearest));
}

scan_value scan_call(scan_builder *builder, const char *name, int count, const scan_value *operands)
{
    const function *f = function_named(name ? name : "");
    if (!builder || !f || count < f->least || count > f->most || !operands)
        return RECORD(builder, run_wrong_call, .name = name ? name : "", .numbers = {{operands ? count : 0}});
    const char *outer = begin_pattern(builder, __func__);
    return end_pattern(builder, outer, call_function(builder, f, count, operands));
}
