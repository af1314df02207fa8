/* Interval arithmetic on the IR's scalars. */
#ifndef SCAN_IR_INTERVAL_H
#define SCAN_IR_INTERVAL_H

#include "ir/node.h"

/* Both ends are included. A float is either one value, held as its bits, or the whole range of i64. */
typedef struct interval {
    int64_t least, most;
} interval;

static inline interval interval_point(int64_t value)
{
    return (interval){value, value};
}

static inline interval interval_meet(interval a, interval b)
{
    return (interval){a.least > b.least ? a.least : b.least, a.most < b.most ? a.most : b.most};
}

/* Encloses the values of a pure node, or of a branch's result given a select's operands. Exact on single values. */
interval interval_of(const ir_node *node, const interval *operands);

#endif
