/* Costly values that two loops of one region both compute, such as a layer's transmission on the way down and up. */
#ifndef SCAN_IR_TWINS_H
#define SCAN_IR_TWINS_H

#include "ir/uses.h"

/* `later`, an operation or a branch, has at its loop's index k the value that `earlier` had at k + shift. */
typedef struct twin {
    const ir_node *earlier, *later;
    int64_t shift;
    int cost;
} twin;

typedef VEC(twin) twins;

/* Those of `loop` in the loops before it, without any that only lead to another. For a functional graph. */
twins ir_find_twins(arena *memory, const ir_use_list *uses, const ir_node *loop);

#endif
