/* Which of a loop's accesses run along the work-items' rows, and so can go through a tile. */
#ifndef SCAN_PASSES_DEVICE_ROWS_H
#define SCAN_PASSES_DEVICE_ROWS_H

#include "ir/graph.h"
#include "ir/schedule.h"

/* At level k, the accesses at start + stride * k + 0..span. `start` can be worked out for any item of the group. */
typedef struct row_stream {
    const ir_node *memory;
    const ir_staging *how;
    ir_sum start;
    int stride, span;
    bool is_read, is_written;

    int columns; /* of the tile: what one chunk reaches */
    tile_layout layout;
    ir_node *tile;
} row_stream;

typedef struct row_plan {
    const ir_node *loop;
    VEC(row_stream) streams;
    int levels, slots; /* of a chunk; and chunks in local memory at once */
    bool levels_are_given;
    int end; /* the position in the body from which nothing is staged */
} row_plan;

/* Whether every item of a group runs it alike, one level at a time. */
bool rows_is_uniform_loop(const ir_node *node);

/* For such a loop, in a staged kernel with groups of `items`. It may have no stream. */
row_plan rows_plan(arena *memory, const ir_node *kernel, const ir_node *loop, int items);

/* Makes the tiles smaller or fewer. False if the strategy has said how large they are. */
bool rows_shrink(row_plan *plan, int items);

/* The stream of a statement in the loop's body, and its place in the span; or NULL. */
const row_stream *rows_stream_of(const row_plan *plan, const ir_node *node, int64_t *shift);

#endif
