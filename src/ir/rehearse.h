/* Checks that the sizes alone decide, but that are beyond the prover, such as those on `i * m + j` or `i % 7`. Each
 * call searches the loops' indices for a failure before it writes anything. The search has a budget, so these checks
 * also stay in the code. */
#ifndef SCAN_IR_REHEARSE_H
#define SCAN_IR_REHEARSE_H

#include "ir/node.h"

/* The arithmetic, loops and guards that lead to one check, in evaluation order. The check is the last step. */
typedef struct rehearsal {
    const struct rehearsal_step *at;
    int count;
} rehearsal;

/* False if the check, or whether it is reached, depends on an array or a state. */
bool rehearsal_prepare(arena *memory, const ir_node *check, rehearsal *out);

/* Gives the check if it fails with these values of its graph's top region, and then its operands; otherwise NULL.
 * Does not allocate. */
const ir_node *rehearsal_find_failure(const rehearsal *steps, const scalar *frame, int64_t *operands);

#endif
