/* Common subexpressions of two loops in one region. If a downward sweep computes exp(-tau[k]) and the upward one
 * exp(-tau[k + 1]), the second is redundant with a shift of 1. */
#ifndef SCAN_IR_REDUNDANCY_H
#define SCAN_IR_REDUNDANCY_H

#include "ir/uses.h"

/* `later`, an operation or a branch, has at its loop's index k the value that `earlier` had at k + shift. */
typedef struct redundancy {
    const ir_node *earlier, *later;
    int64_t shift;
    int cost;
} redundancy;

typedef VEC(redundancy) redundancies;

/* Those of `loop` in the loops before it, without any that only lead to another. For a functional graph. */
redundancies ir_find_redundancies(arena *memory, const ir_use_list *uses, const ir_node *loop);

#endif
