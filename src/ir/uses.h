/* Where each value of a graph is used, and what it costs to compute. */
#ifndef SCAN_IR_USES_H
#define SCAN_IR_USES_H

#include "ir/node.h"

/* An operand of `user`, or a result of `region` if `user` is NULL. */
typedef struct ir_use {
    ir_node *user;
    ir_region *region;
} ir_use;

typedef VEC(ir_use) ir_use_list;

/* The uses of each node, by id. A use of a transposed array counts for the array itself too. */
ir_use_list *ir_find_uses(arena *memory, const ir_graph *graph);

/* Of a buffer with these uses: whether a compiler can keep each of its elements in a register. */
bool ir_has_constant_indices(ir_use_list uses);

/* The node of `region` that is the use or holds it; NULL if the use is elsewhere, or one of the region's results. */
ir_node *ir_use_statement(ir_use use, const ir_region *region);

/* Whether the use comes after `statement` has ended, on some path through the code as it is written. */
bool ir_use_follows(ir_use use, const ir_node *statement);

/* The loop that a node is in, or NULL. */
ir_node *enclosing_loop(const ir_node *node);

/* Whether the loop, which may be NULL, is a map or is in one. */
bool is_in_map(const ir_node *loop);

typedef void ir_visitor(ir_node *node, void *context);

/* Every node within a region, at any depth, each before the nodes within it. */
void ir_visit(const ir_region *region, ir_visitor *visit, void *context);

/* The same nodes for a plain loop. Both give NULL at the end. */
ir_node *ir_first(const ir_region *region);
ir_node *ir_next(const ir_region *region, const ir_node *node);

/* The count of those nodes, and whether any passes a test or is of a kind. */
int ir_region_size(const ir_region *region);
bool ir_region_any(const ir_region *region, bool (*test)(const ir_node *node, const void *context),
                   const void *context);
bool ir_region_has(const ir_region *region, ir_kind kind);

/* Whether `value` is `atom`, or a sum with it as a term; then its coefficient, and otherwise 0. */
int64_t ir_coefficient(const ir_node *value, const ir_node *atom);

/* Whether a value may be more than a function of indices, sizes and scalar inputs. */
bool ir_depends_on_data(const ir_node *value);

/* Whether an index is computed from a float, as a table's is, so that it has no order from one point to the next. */
bool ir_comes_from_float(const ir_node *index);

/* The condition of a select, or of the branch that a result comes from, with its two values in `sides`; or NULL. */
ir_node *ir_choice(const ir_node *node, ir_node **sides);

/* A state's value in the next iteration, if there is one. A while loop's last iteration leaves it as it is. */
ir_node *ir_next_state(const ir_node *loop, int state);

/* 1 or -1 if a loop adds that to the state whenever it goes on, and otherwise 0. */
int ir_unit_step(const ir_node *loop, int state);

/* Lanes that start a loop at different levels can be aligned: each waits until the loop reaches its own start, so that
 * they read at one level. Gives that level, which is the index or a while loop's state; or NULL if they start together,
 * or cannot be aligned. `varies` is by id. */
ir_node *ir_level_to_align(const ir_node *loop, const bool *varies);

/* ---- cost.c ---- */

/* Whether aligning should pay, if it turns this many gathers and scatters into plain accesses. */
bool ir_is_worth_aligning(const ir_node *loop, int accesses);

/* Whether a side of a branch costs at least `least` instructions; or, for PACK_BY_ESTIMATE, enough to pay for gathering
 * its operands and scattering its results. */
enum { PACK_BY_ESTIMATE = -1 };
bool ir_is_worth_packing(const ir_region *side, int least);

/* A side's instructions and its accesses to outer arrays, with a few trips for each loop; and the values that it takes
 * from outside or gives. */
typedef struct side_measure {
    int cost, accesses, passed;
} side_measure;

side_measure ir_measure_side(const ir_region *side);

/* A rough count of vector instructions for one node, without what is within it; and for all of a region, with each
 * loop run once. */
int ir_node_cost(const ir_node *node);
int ir_region_cost(const ir_region *region);

#endif
