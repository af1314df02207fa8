/* Making nodes. Each constructor adds to the graph's current region, folds what it can without changing a bit, and
 * gives an equal node instead if one is in scope. Integer arithmetic, and whatever is known at the start of a call,
 * goes to the outermost region that has its operands; everything else stays under its guards.
 * Types are the caller's duty, and ir_verify checks them. */
#ifndef SCAN_IR_GRAPH_H
#define SCAN_IR_GRAPH_H

#include "ir/node.h"

/* The graph has an arena of its own under `parent`. */
ir_graph *ir_graph_new(arena *parent, bool lowered);
void ir_graph_free(ir_graph *graph);

/* Makes `region` current, and returns the one that was. */
ir_region *ir_enter(ir_graph *graph, ir_region *region);

/* Starts a region within the current one and enters it; ir_close goes back to its parent. Both give that region. */
ir_region *ir_open(ir_graph *graph);
ir_region *ir_close(ir_graph *graph);
ir_region *ir_close_with(ir_graph *graph, ir_node *const *results, int count);
void ir_add_result(ir_graph *graph, ir_region *region, ir_node *value);

/* Adds a node like `model`, copying its lists. The general door, for kinds that have no constructor below. */
ir_node *ir_add(ir_graph *graph, const ir_node *model);

/* Takes nodes that have no value out of a region, at any depth. `removed` is by id. */
void ir_remove_nodes(ir_graph *graph, ir_region *region, const bool *removed);

/* ---- Scalars ---- */

ir_node *ir_const(ir_graph *graph, scan_dtype dtype, scalar value);
ir_node *ir_int(ir_graph *graph, int64_t value);
ir_node *ir_bool(ir_graph *graph, bool value);
ir_node *ir_float(ir_graph *graph, scan_dtype dtype, double value);
ir_node *ir_setting_node(ir_graph *graph, ir_setting setting, int number);
ir_node *ir_apply(ir_graph *graph, ir_op op, ir_node *const *operands);
ir_node *ir_unary(ir_graph *graph, ir_op op, ir_node *a);
ir_node *ir_binary(ir_graph *graph, ir_op op, ir_node *a, ir_node *b);
ir_node *ir_select(ir_graph *graph, ir_node *condition, ir_node *a, ir_node *b);
ir_node *ir_cast(ir_graph *graph, ir_node *value, scan_dtype dtype);

/* A scalar in every lane; a vector stays as it is. */
ir_node *ir_splat(ir_graph *graph, ir_node *value, int lanes);

/* Whether any lane is true; a scalar stays as it is. */
ir_node *ir_any(ir_graph *graph, ir_node *mask);

/* A binary operation in as many lanes as its wider operand has. */
ir_node *ir_combine(ir_graph *graph, ir_op op, ir_node *a, ir_node *b);

/* ---- Index arithmetic, on scalar i64 ---- */

typedef struct ir_sum {
    int64_t constant;
    int count;
    ir_node *atoms[AFFINE_MOST_TERMS]; /* outermost first */
    int64_t coefficients[AFFINE_MOST_TERMS];
} ir_sum;

/* The terms of any scalar i64. */
void ir_sum_of(ir_node *value, ir_sum *sum);
void ir_sum_add(ir_graph *graph, ir_sum *sum, int64_t coefficient, ir_node *value);
ir_node *ir_sum_node(ir_graph *graph, const ir_sum *sum);

ir_node *ir_plus(ir_graph *graph, ir_node *a, ir_node *b);
ir_node *ir_minus(ir_graph *graph, ir_node *a, ir_node *b);
ir_node *ir_offset(ir_graph *graph, ir_node *a, int64_t constant);
ir_node *ir_scaled(ir_graph *graph, ir_node *a, int64_t factor);

/* Whether a - b is a known constant, and neither has wrapped around. */
bool ir_differ_by_constant(ir_node *a, ir_node *b, int64_t *difference);

/* a * b multiplied out, so that equal products cancel and a loop's index stays a term of its own. */
ir_node *ir_times(ir_graph *graph, ir_node *a, ir_node *b);

/* ---- Ranges ---- */

/* The count of lo..hi, for any bounds: 0 unless lo < hi, and at most INT64_MAX. Never subtract bounds instead. */
ir_node *ir_extent(ir_graph *graph, ir_node *lo, ir_node *hi);

/* A count, cut off at 2^55. No loop can finish that many iterations, and the rest is safe to add to and round up. */
ir_node *ir_modest_count(ir_graph *graph, ir_node *count);

/* If the node is `(i + shift) % n`, with i an index within 0..n and the rest known at the start of a call, gives i. */
ir_node *ir_periodic_index(const ir_node *node);

/* For values that are modest, or that count memory. */
ir_node *ir_ceil_div(ir_graph *graph, ir_node *a, ir_node *b);

/* Encloses the values of a pure node, or of a branch's result given a select's operands. */
interval ir_interval_of(const ir_node *node, const interval *operands);

/* Sets a node's `values` from its operands alone, as making it does. */
void ir_enclose(ir_node *node);

/* Notes what a loop's bounds, or the checks at the start of each call, show about a value. */
void ir_narrow(ir_node *node, interval values);

/* ---- Evaluation ---- */

/* A pure node's value from those of its operands, which `values` lists by id or by position. */
scalar ir_evaluate(const ir_node *node, const scalar *values, bool by_position);

/* Gives each node of the top region its value in `frame`, apart from settings, which the caller has filled in, and
 * arrays. `args` may be NULL if the frame has the scalar arguments already. */
void ir_evaluate_top(const ir_graph *graph, const scan_array *args, const int64_t *sizes, scalar *frame);

/* ---- Arrays ---- */

/* A literal with more parts than this, all known at the start of a call, is made outside every loop. */
enum { SHORTEST_TABLE = 8 };

ir_node *ir_load(ir_graph *graph, ir_node *array, ir_node *const *indices);
ir_node *ir_transpose(ir_graph *graph, ir_node *array, const int64_t *axes);

/* An update or an operand's mark, which has the type and ranges of args[0]. */
ir_node *ir_add_like_first(ir_graph *graph, ir_kind kind, int count, ir_node **args);

/* Whether it is a constant power of two, so that a division by it becomes a product. */
bool ir_has_exact_reciprocal(const ir_node *value);

/* ---- Memory, in the lowered dialect ---- */

ir_node *ir_buffer_node(ir_graph *graph, scan_dtype dtype, ir_node *count, const char *name);

/* Scalar accesses that are neither masked nor streamed. A table at a constant offset gives its entry. */
ir_node *ir_read(ir_graph *graph, ir_node *memory, ir_node *offset);
void ir_write(ir_graph *graph, ir_node *memory, ir_node *offset, ir_node *value);
ir_node *ir_read_lanes(ir_graph *graph, ir_node *memory, ir_node *offset, ir_node *mask, int lanes, bool read_only);

/* ---- Control ---- */

/* `operands` are as ir_check_operand lists them, with the site's indices. Adds nothing if the check cannot fail. */
void ir_check(ir_graph *graph, const ir_site *site, ir_node *const *operands);

/* A check that fails, or prints, wherever `when` holds. It fills in the operands before the indices. */
enum { CHECK_MOST_OPERANDS = CHECK_INDICES + CHECK_MOST_INDICES + CHECK_MOST_SHOWN };
void ir_assert(ir_graph *graph, const ir_site *site, ir_node *when, ir_node **operands);

/* The current region's next parameter: an index that runs over lo..hi, or a state typed like `initial`. */
ir_node *ir_add_index(ir_graph *graph, const ir_node *lo, const ir_node *hi);
ir_node *ir_add_state(ir_graph *graph, const ir_node *initial, const char *name);

/* Adds a loop whose body is closed. `args` are the bounds and the initial states. */
ir_node *ir_add_loop(ir_graph *graph, const ir_loop *loop, ir_node *const *args, ir_region *body);

/* Opens the body of a loop over lo..hi, and gives its index. */
ir_node *ir_open_loop(ir_graph *graph, const ir_node *lo, const ir_node *hi);

/* Closes that body with the results `next`, adds the loop and gives its results. A lowered loop's step defaults to 1.
 */
ir_node **ir_close_loop(ir_graph *graph, ir_loop loop, ir_node *const *args, ir_node *const *next);

/* Adds a branch whose regions are closed, and returns its results. One with nothing in it becomes selects. */
ir_node **ir_add_if(ir_graph *graph, ir_node *condition, ir_region *taken, ir_region *otherwise);

/* Closes the current region as one that runs if `condition` holds. The branch gives `values`, or else `otherwise`. */
ir_node **ir_close_if(ir_graph *graph, ir_node *condition, ir_node *const *values, ir_node *const *otherwise,
                      int count);

#endif
