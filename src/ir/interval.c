#include "ir/interval.h"

interval interval_of_type(scan_dtype dtype)
{
    return dtype == SCAN_BOOL  ? (interval){0, 1}
           : dtype == SCAN_I32 ? (interval){INT32_MIN, INT32_MAX}
                               : (interval){INT64_MIN, INT64_MAX};
}

/* A result that may have wrapped around can be anything. */
static interval fitted(__int128 least, __int128 most, scan_dtype dtype)
{
    interval any = interval_of_type(dtype);
    return least < any.least || most > any.most ? any : (interval){(int64_t)least, (int64_t)most};
}

interval interval_of_sum(int64_t constant, int count, const int64_t *factors, const interval *terms)
{
    __int128 least = constant, most = constant, size = constant < 0 ? -least : least;
    for (int i = 0; i < count && size <= INT64_MAX; i++) {
        __int128 low = (__int128)factors[i] * (factors[i] < 0 ? terms[i].most : terms[i].least);
        __int128 high = (__int128)factors[i] * (factors[i] < 0 ? terms[i].least : terms[i].most);
        least += low;
        most += high;
        size += -low > high ? -low : high;
    }
    return size <= INT64_MAX ? (interval){(int64_t)least, (int64_t)most} : interval_of_type(SCAN_I64);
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
        result = interval_hull(result, fitted(value, value, dtype));
    }
    return result;
}

static interval of_remainder(scan_dtype dtype, interval a, interval divisor)
{
    if (divisor.least > 0 && interval_is_point(divisor) &&
        interval_is_point(from_corners(OP_FLOOR_DIV, dtype, a, divisor)))
        return from_corners(OP_MOD, dtype, a, divisor);
    return (interval){divisor.least < 0 ? divisor.least + 1 : 0, divisor.most > 0 ? divisor.most - 1 : 0};
}

interval interval_of_op(ir_op op, scan_dtype dtype, const interval *operands)
{
    interval a = operands[0], b = operands[op_table[op].arity - 1];
    interval any = interval_of_type(op_table[op].gives_bool ? SCAN_BOOL : dtype);
    if (op == OP_SELECT && interval_is_point(a))
        return a.least ? operands[1] : b;
    if (dtype_is_float(dtype))
        return any;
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
    case OP_SELECT: return interval_hull(operands[1], b);
    case OP_NEG: return fitted(-(__int128)a.most, -(__int128)a.least, dtype);
    case OP_ABS:
        return a.least == any.least
                   ? any
                   : interval_meet(interval_hull(a, (interval){-a.most, -a.least}), (interval){0, INT64_MAX});
    case OP_FLOOR_DIV: /* a divisor of 0 gives 0 */
        return b.least > 0 ? from_corners(op, dtype, a, b) : b.least == 0 ? interval_hull(a, interval_point(0)) : any;
    case OP_MOD: return of_remainder(dtype, a, b);
    case OP_EQ:
    case OP_NE: return a.most < b.least || b.most < a.least ? interval_point(op == OP_NE) : any;
    default: return any; /* which encloses the result of any operation */
    }
}

interval interval_of_cast(interval value, scan_dtype from, scan_dtype to)
{
    return dtype_is_float(from) || dtype_is_float(to) ? interval_of_type(to) : fitted(value.least, value.most, to);
}
