/* The passes over the lowered dialect, in the order they run. Each makes a new graph under `parent`. */
#ifndef SCAN_PASSES_PASSES_H
#define SCAN_PASSES_PASSES_H

#include "ir/clone.h"
#include "ir/layout.h"

/* Moves each loop that has a tile inside the loops of its body. What passes between the pieces goes into arrays as
 * wide as the tile. */
ir_graph *pass_sink(arena *parent, const ir_graph *graph, const target *machine);

/* Shares out the prefetches for the next lanes' staged rows over the work on the present ones, so that memory never
 * idles. */
ir_graph *pass_spread_prefetches(arena *parent, const ir_graph *graph, const target *machine);

/* In a call on the block after that of the last, has the loops that prefetch also fetch the next block. */
ir_graph *pass_prefetch_next_block(arena *parent, const ir_graph *graph, const target *machine);

/* Moves what a loop's iterations have in common in front of it. A loop with lanes inside waits until they are vectors,
 * so that their masks and tests move too. */
ir_graph *pass_hoist(arena *parent, const ir_graph *graph, const target *machine);

/* Turns each loop that has lanes into one over vectors, with masks for its tail and for lanes that part ways. */
ir_graph *pass_widen(arena *parent, const ir_graph *graph, const target *machine);

ir_graph *pass_unroll(arena *parent, const ir_graph *graph, const target *machine);

/* Leaves out what is dead, and moves what a long loop does not change in front of it. */
ir_graph *pass_sweep(arena *parent, const ir_graph *graph, const target *machine);

/* An automatic tile. All its nodes are in the top region. */
typedef struct tile_plan {
    const ir_node *width;
    const ir_node *extent; /* of its loop, in steps of width 1; NULL if that varies */
    const ir_node *bytes;  /* of the scratch that one tile needs */
    bool parallel;
} tile_plan;

/* What a call needs, as nodes of the top region. */
typedef struct storage_plan {
    const ir_node *shared_bytes, *thread_bytes, *work;
    VEC(tile_plan) tiles;
    bool has_parallel_loops, has_checks;
} storage_plan;

/* Gives each buffer its home and offset, in the graph itself. Buffers whose lives do not overlap share memory. */
storage_plan pass_assign_storage(ir_graph *graph, const target *machine);

/* By id, where an operation's recipe is written. A split power has its logarithm in place, and calls the rest. */
typedef enum recipe_place { RECIPE_CALLED, RECIPE_SPLIT, RECIPE_IN_PLACE } recipe_place;

recipe_place *pass_inline_recipes(arena *memory, const ir_graph *graph, const target *machine);

/* In bytes. Only on the stack can an array be lifted into registers, so it is a few times the register file. */
int64_t pass_largest_stack_buffer(const target *machine);

/* For the passes: sets varies[id] for each node within `loop` that can differ between its iterations. `aligned`
 * is NULL, or has by id the level on which they are aligned in an inner loop. */
void pass_find_varying(const ir_node *loop, bool *varies, ir_node *const *aligned);

/* How many times the body of `loop` has run since `outermost` was entered, and how many times it will in all.
 * If its range is not fixed, `total` must come in as a guess of its own trips. */
ir_node *pass_progress(ir_cloner *cloner, const ir_node *loop, const ir_region *outermost, ir_node **total);

/* Whether iterations of the enclosing loop can take different paths through this loop or branch. */
bool pass_diverges(const ir_node *node, const bool *varies);

#endif
