/* Writing new loops and branches into a graph that a rule is copying. */
#ifndef SCAN_REWRITE_CONSTRUCT_H
#define SCAN_REWRITE_CONSTRUCT_H

#include "ir/clone.h"
#include "rewrite/rewriter.h"

/* A copy of the graph in which new code stands for one loop. A rule's own state follows it in one struct. */
typedef struct replacement {
    ir_cloner cloner;
    rewriter *rw;
    const ir_node *loop;
    void (*write)(struct replacement *r);
} replacement;

/* Makes the copy the present graph. `write` must give each of the loop's results an image. */
void replace_loop(replacement *r);

ir_nodes nodes_of(const replacement *r, ir_node *const *nodes, int count);
ir_nodes images_of(const replacement *r, ir_node *const *nodes, int count);
ir_nodes joined_nodes(const replacement *r, ir_nodes first, ir_nodes second);

static inline ir_nodes part_of(ir_nodes all, int first, int count)
{
    return (ir_nodes){all.at + first, count, count};
}

/* Copies a loop's body for one index and these states, and gives the next states and the yields. */
ir_nodes copy_iteration(replacement *r, const ir_node *loop, ir_node *index, ir_nodes states);

/* Gives `count`, which is printed as "#k_blocks" for the role "blocks" instead of as its formula. */
ir_node *named_count(const replacement *r, ir_node *count, const char *role);

/* A loop whose body is being written. */
typedef struct new_loop {
    ir_loop head;
    ir_nodes args, states;
    ir_node *index;
    ir_region *body;
    level_stream stream;
    int unroll;
} new_loop;

/* The loop is named after the replaced one: "k_block" for the role "block". */
new_loop open_loop(replacement *r, loop_kind kind, const char *role, ir_node *lo, ir_node *hi, ir_nodes initial);

/* The same with the kind, direction, name and identity in `head`. */
new_loop open_loop_like(replacement *r, ir_loop head, ir_node *lo, ir_node *hi, ir_nodes initial);

/* `results` are the next states and then the yields. `lanes` is 0 for none. */
ir_nodes close_loop(replacement *r, new_loop *open, ir_nodes results, level_mode mode, int lanes);

/* A branch is written as begin_branch, the taken side, begin_otherwise, the other side, end_branch. */
void begin_branch(replacement *r);
ir_region *begin_otherwise(replacement *r, ir_nodes results);
ir_nodes end_branch(replacement *r, ir_node *condition, ir_region *taken, ir_nodes results);

/* Ends the taken side of a branch whose other side only gives `otherwise`. */
ir_nodes end_guard(replacement *r, ir_node *condition, ir_nodes results, ir_nodes otherwise);

/* Each of these gives a scalar for scalars, and otherwise a map. `like` is in the new graph. */
ir_node *filled_like(replacement *r, const ir_node *like, scalar value);
ir_node *row_at(replacement *r, ir_node *array, ir_node *index);
ir_node *elementwise(replacement *r, ir_op op, ir_node *a, ir_node *b);

/* Whether the loops' ranges or the intervals show that an index is within an axis. */
bool is_within_axis(const ir_node *index, const ir_node *array, int axis);

/* A copy of `load` at these indices, which the program may not reach: it gives 0 outside the array. `clamped` is an
 * axis whose index is in range unless the axis is empty, or -1. On the others each index stands for the load's own. */
ir_node *load_or_zero(ir_cloner *cloner, const ir_node *load, ir_node *const *indices, int clamped);

ir_node *updated_at(replacement *r, ir_node *array, ir_node *index, ir_node *part);

/* The name for a loop that a rule makes from a dimension of another, such as k_table. */
const char *name_after_loop(const rewriter *rw, const ir_node *loop, int dim, const char *role);

/* The count of a loop's iterations, or of an array's elements, in the new graph; the second is at most 2^40. */
ir_node *iteration_count(replacement *r, const ir_node *loop);
ir_node *element_count(replacement *r, const ir_node *array);

/* How many of the loop's iterations make about `steps` steps of its innermost loops, as far as the sizes tell. */
ir_node *iterations_for(replacement *r, int64_t steps);

#endif
