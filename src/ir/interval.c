#include "ir/interval.h"

static bool is_point(interval x)
{
    return x.least == x.most;
}

static interval any_value(scan_dtype dtype)
{
    return dtype == SCAN_BOOL  ? (interval){0, 1}
           : dtype == SCAN_I32 ? (interval){INT32_MIN, INT32_MAX}
                               : (interval){INT64_MIN, INT64_MAX};
}

/* A result that may have wrapped around can be anything. */
static interval fitted(__int128 least, __int128 most, scan_dtype dtype)
{
    interval any = any_value(dtype);
    return least < any.least || most > any.most ? any : (interval){(int64_t)least, (int64_t)most};
}

static interval hull(interval a, interval b)
{
    return (interval){a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most};
}

static interval of_sum(const ir_node *node, const interval *x)
{
    interval sum = interval_point(node->value.i);
    uint64_t wrapped = (uint64_t)node->value.i;
    bool exact = true;
    for (int i = 0; i < node->count; i++) {
        __int128 factor = node->coefficients[i];
        sum = fitted(sum.least + factor * (factor < 0 ? x[i].most : x[i].least),
                     sum.most + factor * (factor < 0 ? x[i].least : x[i].most), SCAN_I64);
        wrapped += (uint64_t)node->coefficients[i] * (uint64_t)x[i].least;
        exact = exact && is_point(x[i]);
    }
    return exact ? interval_point((int64_t)wrapped) : sum;
}

/* For an operation whose extremes are at the ends of its operands. */
static interval from_corners(ir_op op, scan_dtype dtype, interval a, interval b)
{
    interval result = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        __int128 x = corner & 1 ? a.most : a.least, y = corner & 2 ? b.most : b.least;
        __int128 value = op == OP_ADD   ? x + y
                         : op == OP_SUB ? x - y
                         : op == OP_MUL ? x * y
                                        : op_evaluate(op, SCAN_I64, (scalar[]){{(int64_t)x}, {(int64_t)y}}).i;
        result = hull(result, fitted(value, value, dtype));
    }
    return result;
}

static interval of_remainder(scan_dtype dtype, interval a, interval divisor)
{
    if (is_point(divisor) && is_point(from_corners(OP_FLOOR_DIV, dtype, a, divisor)))
        return from_corners(OP_MOD, dtype, a, divisor);
    return (interval){0, divisor.most - 1};
}

static interval of_integer_op(ir_op op, scan_dtype dtype, interval a, interval b)
{
    switch (op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_LT:
    case OP_LE:
    case OP_GT:
    case OP_GE:
    case OP_AND:
    case OP_OR:
    case OP_NOT:
    case OP_MIN:
    case OP_MAX: return from_corners(op, dtype, a, b);
    case OP_NEG: return fitted(-(__int128)a.most, -(__int128)a.least, dtype);
    case OP_ABS:
        return interval_meet(hull(a, of_integer_op(OP_NEG, dtype, a, a)),
                             a.least == any_value(dtype).least ? any_value(dtype) : (interval){0, INT64_MAX});
    case OP_FLOOR_DIV: return b.least > 0 ? from_corners(op, dtype, a, b) : any_value(dtype);
    case OP_MOD: return b.least > 0 ? of_remainder(dtype, a, b) : any_value(dtype);
    case OP_EQ:
    case OP_NE: return a.most < b.least || b.most < a.least ? interval_point(op == OP_NE) : any_value(dtype);
    default: return any_value(dtype);
    }
}

interval interval_of(const ir_node *node, const interval *operands)
{
    if (node->kind == IR_AFFINE)
        return of_sum(node, operands);
    if (node->kind == IR_RESULT || ir_is_op(node, OP_SELECT))
        return is_point(operands[0])         ? operands[operands[0].least ? 1 : 2]
               : dtype_is_float(node->dtype) ? any_value(node->dtype)
                                             : hull(operands[1], operands[2]);
    scalar values[OP_MOST_OPERANDS] = {{0}};
    bool exact = true;
    for (int i = 0; i < node->count; i++) {
        values[i].i = operands[i].least;
        exact = exact && is_point(operands[i]);
    }
    scan_dtype from = node->args[node->count - 1]->dtype;
    if (exact)
        return interval_point(node->kind == IR_CAST ? scalar_cast(values[0], from, node->dtype).i
                                                    : op_evaluate((ir_op)node->op, from, values).i);
    if (dtype_is_float(from) || dtype_is_float(node->dtype))
        return any_value(node->dtype);
    if (node->kind == IR_CAST)
        return fitted(operands[0].least, operands[0].most, node->dtype);
    return of_integer_op((ir_op)node->op, node->dtype, operands[0], operands[node->count - 1]);
}
