/* The tree that shares one long loop among threads:
 *
 *   for each round                     as many blocks as the threads' caches hold
 *     in parallel, for each block      summarise its steps
 *     for each block                   carry the state over it
 *     in parallel, for each block      run its steps from its own state, and store what they yield
 *   run the steps after the last whole block
 *
 * The state passes over the blocks one by one, so only their length decides how the steps are grouped. */
#ifndef SCAN_REWRITE_TREE_H
#define SCAN_REWRITE_TREE_H

#include "rewrite/summary.h"

typedef struct tree {
    summariser summaries;
    int64_t asked_length; /* of a block; with 0, the tree picks it, and is passed over in calls where it cannot pay */

    /* In the new graph. */
    ir_node *length, *blocks, *blocks_in_round;
    int lanes;
    bool overlaps; /* the loop that stores one round summarises the next, so that reads and writes go on together */
} tree;

/* Writes the rounds. `values` are the loop's states and then the arrays for its yields, before and after. Gives the
 * count of iterations that the rounds cover to `taken`. */
ir_nodes write_rounds(tree *t, ir_nodes values, ir_node **taken);

/* Writes the iterations after the first `taken`, and gives the loop's results their images. */
void write_remainder(replacement *r, ir_nodes values, ir_node *taken);

/* The loop's initial states, and then the arrays for its yields. */
ir_nodes initial_values(replacement *r);

#endif
