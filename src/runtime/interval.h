/* Interval arithmetic on integers and bools: the one analysis of what values they can take. Every node gets its
 * interval from here when it is made, and a call narrows those down with its own sizes. */
#ifndef SCAN_RUNTIME_INTERVAL_H
#define SCAN_RUNTIME_INTERVAL_H

#include "runtime/scalar.h"

/* Both ends are included. */
typedef struct interval {
    int64_t least, most;
} interval;

static inline interval interval_between(int64_t least, int64_t most)
{
    interval made = {least, most};
    return made;
}

static inline interval interval_point(int64_t value)
{
    return interval_between(value, value);
}

static inline bool interval_is_point(interval x)
{
    return x.least == x.most;
}

static inline interval interval_meet(interval a, interval b)
{
    return interval_between(a.least > b.least ? a.least : b.least, a.most < b.most ? a.most : b.most);
}

static inline interval interval_hull(interval a, interval b)
{
    return interval_between(a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most);
}

static inline bool interval_is_within(interval inner, interval outer)
{
    return outer.least <= inner.least && inner.most <= outer.most;
}

/* Every value of the type. A float, and a result that may have wrapped around, gets this. */
RUNTIME_API interval interval_of_type(scan_dtype dtype);

/* Of constant + the sum of factors[n] * terms[n]. It is every i64 unless no partial sum, in any order, can overflow. */
RUNTIME_API interval interval_of_sum(int64_t constant, int count, const int64_t *factors, const interval *terms);

/* `from` is the type of the last operand. */
RUNTIME_API interval interval_of_op(scalar_op op, scan_dtype from, scan_dtype to, const interval *operands);
RUNTIME_API interval interval_of_cast(interval value, scan_dtype from, scan_dtype to);

#endif
