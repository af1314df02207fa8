#include "runtime/interval.h"

interval interval_of_type(scan_dtype dtype)
{
    return dtype == SCAN_BOOL  ? interval_between(0, 1)
           : dtype == SCAN_I32 ? interval_between(INT32_MIN, INT32_MAX)
                               : interval_between(INT64_MIN, INT64_MAX);
}

/* A result that may have wrapped around can be anything. */
static interval fitted(int128 least, int128 most, scan_dtype dtype)
{
    interval any = interval_of_type(dtype);
    return least < any.least || most > any.most ? any : interval_between((int64_t)least, (int64_t)most);
}

interval interval_of_sum(int64_t constant, int count, const int64_t *factors, const interval *terms)
{
    int128 least = constant, most = constant, size = constant < 0 ? -least : least;
    for (int i = 0; i < count && size <= INT64_MAX; i++) {
        int128 low = (int128)factors[i] * (factors[i] < 0 ? terms[i].most : terms[i].least);
        int128 high = (int128)factors[i] * (factors[i] < 0 ? terms[i].least : terms[i].most);
        least += low;
        most += high;
        size += -low > high ? -low : high;
    }
    return size <= INT64_MAX ? interval_between((int64_t)least, (int64_t)most) : interval_of_type(SCAN_I64);
}

/* For an operation whose extremes are at the ends of its operands. */
static interval from_corners(scalar_op op, scan_dtype dtype, interval a, interval b)
{
    interval result = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t x = corner & 1 ? a.most : a.least, y = corner & 2 ? b.most : b.least, wrapped = 0;
        integer_apply(op, SCAN_I64, x, y, &wrapped);
        int128 wide = x, value = op == OP_ADD ? wide + y : op == OP_SUB ? wide - y : op == OP_MUL ? wide * y : wrapped;
        result = interval_hull(result, fitted(value, value, dtype));
    }
    return result;
}

static interval of_remainder(scan_dtype dtype, interval a, interval divisor)
{
    if (divisor.least > 0 && interval_is_point(divisor) &&
        interval_is_point(from_corners(OP_FLOOR_DIV, dtype, a, divisor)))
        return from_corners(OP_MOD, dtype, a, divisor);
    return interval_between(divisor.least < 0 ? divisor.least + 1 : 0, divisor.most > 0 ? divisor.most - 1 : 0);
}

interval interval_of_op(scalar_op op, scan_dtype from, scan_dtype to, const interval *operands)
{
    interval a = operands[0], any = interval_of_type(to);
    if (op == OP_SELECT && interval_is_point(a))
        return operands[a.least ? 1 : 2];
    if (dtype_is_float(from))
        return any;
    interval b = op == OP_NEG || op == OP_NOT || op == OP_ABS ? a : operands[1];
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
    case OP_MAX: return from_corners(op, from, a, b);
    case OP_SELECT: return interval_hull(b, operands[2]);
    case OP_NEG: return fitted(-(int128)a.most, -(int128)a.least, from);
    case OP_ABS:
        return a.least == any.least ? any
                                    : interval_meet(interval_hull(a, interval_between(-a.most, -a.least)),
                                                    interval_between(0, INT64_MAX));
    case OP_FLOOR_DIV: /* a divisor of 0 gives 0 */
        return b.least > 0 ? from_corners(op, from, a, b) : b.least == 0 ? interval_hull(a, interval_point(0)) : any;
    case OP_MOD: return of_remainder(from, a, b);
    case OP_EQ:
    case OP_NE: return a.most < b.least || b.most < a.least ? interval_point(op == OP_NE) : any;
    default: return any; /* which encloses the result of any operation */
    }
}

interval interval_of_cast(interval value, scan_dtype from, scan_dtype to)
{
    return dtype_is_float(from) || dtype_is_float(to) ? interval_of_type(to) : fitted(value.least, value.most, to);
}
