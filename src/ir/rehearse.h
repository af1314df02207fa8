/* Checks that the sizes alone decide, but that are beyond the prover, such as those on `i * m + j` or `i % 7`. Each
 * call searches the loops' indices for a failure before it writes anything. The search has a budget, so these checks
 * also stay in the code. */
#ifndef SCAN_IR_REHEARSE_H
#define SCAN_IR_REHEARSE_H

#include "ir/node.h"

enum { REHEARSAL_MOST_BOXES = 4096, REHEARSAL_MOST_HALVINGS = 256 };

typedef enum step_role { STEP_VALUE, STEP_INDEX, STEP_IF_TRUE, STEP_IF_FALSE, STEP_CHECK } step_role;

typedef struct rehearsal_step {
    const ir_node *node;
    step_role role;
    bool is_read; /* by more than the message */
    int count;
    int *operands; /* earlier steps */
} rehearsal_step;

/* The arithmetic, loops and guards that lead to one check, in evaluation order. The check is the last step. */
typedef struct rehearsal {
    const rehearsal_step *at;
    int count;
} rehearsal;

/* False if the check, or whether it is reached, depends on an array or a state. */
bool rehearsal_prepare(arena *memory, const ir_node *check, rehearsal *out);

/* Gives the check if it fails with these values of its graph's top region, and then its operands; otherwise NULL.
 * Does not allocate. */
const ir_node *rehearsal_find_failure(const rehearsal *steps, const scalar *frame, int64_t *operands);

#endif
