/* What the parts of sinking share. A loop's body is cut into pieces, each of which runs over the whole tile, or over
 * the packed list of those iterations that reach it. */
#ifndef SCAN_PASSES_SINKING_H
#define SCAN_PASSES_SINKING_H

#include "ir/clone.h"
#include "passes/passes.h"

/* Some of a tile's iterations. An array is dense in the subset in which it was made. */
typedef struct subset {
    struct subset *outer;  /* NULL for the whole tile */
    ir_node *list, *count; /* of the members' positions in the outer one */
    ir_node *position;     /* of the present iteration */
    bool is_filled;        /* its last member is repeated to fill a vector */
} subset;

typedef struct tile_array {
    ir_node *memory;
    const subset *dense_in;
} tile_array;

typedef struct sinking {
    ir_cloner cloner;
    const ir_node *loop; /* the one being sunk, or NULL */
    bool *varies;
    int *piece_of;      /* by id: the piece that makes a varying value; 0 for a carried one */
    int *loaded_in;     /* the piece in which its image is valid */
    int *recomputed;    /* the depth of its expression, if it is only arithmetic on the index */
    bool *crosses;      /* it is used in another piece */
    bool *ends_piece;   /* the piece before it must be finished first */
    tile_array *arrays; /* where such a value is kept, or the widened buffer */
    int piece;
    ir_node *width; /* of the arrays' rows: a whole number of vectors */
    subset *active;
} sinking;

/* What a piece leaves in arrays, for the loop or branch that follows it or that it ends. */
typedef struct handover {
    const ir_node *cut;
    const ir_region *ended; /* the region of the cut whose results it stores; NULL for what the cut starts from */
    ir_node *flags;         /* if the cut is packed: by position, whether the branch is taken or the loop goes on */
} handover;

/* ---- sink.c ---- */

ir_node *sink_new_row(sinking *s, scan_dtype dtype, ir_node *rows, const char *name);

/* The image of a value in the present piece. */
ir_node *sink_fetch(sinking *s, ir_node *value);

/* Copies a region whole into the present piece. */
void sink_copy(sinking *s, const ir_region *region);
void sink_store(sinking *s, const ir_node *value, ir_node *image);
void sink_region(sinking *s, const ir_region *region, handover last);

/* ---- pack.c ---- */

/* Whether that side of a branch, or a loop's body, runs over a packed list; and whether any region of the node does. */
bool packs_region(const sinking *s, const ir_node *node, int side);
bool packs_any(const sinking *s, const ir_node *node);

/* Sets the flags at the end of a piece, and runs the side of a branch that is not packed. */
void pack_hand_over(sinking *s, handover to);

/* Runs the packed regions of a cut, once the piece before it has set the flags. */
void pack_cut(sinking *s, const ir_node *cut, ir_node *flags);

#endif
