/* One member's side of a split kernel. A call agrees on the arguments, binds the plan to their shapes unless it has
 * already, and runs the phases. Only binding allocates, and the members agree that it has worked before any of them
 * sends a message. After that a member that fails stops computing but goes on communicating, so nobody waits in vain.
 */
#ifndef SCAN_DISTRIBUTE_MEMBER_H
#define SCAN_DISTRIBUTE_MEMBER_H

#include "distribute/plan.h"
#include "group/group.h"
#include "ir/graph.h"

#include <sys/param.h>

/* Beyond any size. The first and the last part reach that far, and so hold whatever lies outside 0..size. */
#define FAR_INDEX IR_SIZES.most

/* Some of a field's elements, in its global numbering. No `hi` is below its `lo`. */
typedef struct box {
    int rank;
    int64_t lo[SCAN_MAX_RANK], hi[SCAN_MAX_RANK];
} box;

/* The memory that holds a box. */
typedef struct block {
    char *data; /* the element at the box's low corner */
    scan_dtype dtype;
    box box;
    int64_t strides[SCAN_MAX_RANK];
} block;

/* A window for one tile: a part of the field's own memory, or a copy if `memory.data` is set. */
typedef struct view {
    block memory;
    bool is_remote;
} view;

/* A piece runs on the interior of a member's box straight from the fields, and on its edges from copies with halos. */
typedef struct tile {
    int64_t ends[MOST_SPLITS][2];
    view *views;
} tile;

typedef VEC(tile) tile_list;

typedef struct transfer {
    const field *field;
    box source;
    block destination; /* in a view; unused in a message that is sent */
} transfer;

/* It starts with a word that says whether the sender's data is void, after a failure. */
typedef struct message {
    int peer;
    VEC(transfer) transfers;
    size_t bytes;
    char *buffer;
} message;

enum { MESSAGE_HEADER_BYTES = sizeof(int64_t) };

typedef VEC(message) message_list;

typedef struct bound_piece {
    tile_list tiles; /* in the order in which they run */
    message_list sends, receives;
    message local; /* what this member copies into its own views */
    scan_array *args;
    scalar *values;
    block *windows;
    int64_t (*shapes)[SCAN_MAX_RANK];

    int batch_dim, batch_count;
    char *outgoing, *incoming; /* the states of a sweep */
} bound_piece;

typedef struct member {
    const split_plan *plan;
    const group_link *link; /* during a call */

    /* Each member has a row of `shape_words`: its order, and then every argument's shape. */
    int shape_words;
    int64_t *own_shapes, *all_shapes, *whole_shapes;
    int64_t *cuts[MOST_SPLITS]; /* where each part starts */
    scalar *scalars;            /* by argument */
    scan_array *whole_args;
    scan_array *with_defaults; /* room for the arguments of a call that leaves parameters out */
    call_facts facts;
    scalar *frame;       /* of the plan's graph */
    bool is_ready;       /* all of this is right for `own_shapes` and `scalars` */
    bool has_new_shapes; /* in this call, in any member */

    arena *binding;
    uint64_t binding_key;
    block *blocks; /* by field */
    bound_piece *pieces;

    int64_t *iterations;  /* by repeated loop */
    int64_t phases_begun; /* orders the members' errors */
    ballot outcome;
    bool is_void;        /* this member or one that it has heard from has failed */
    scan_status verdict; /* an error that ends the call at once: it is known to all, or is the transport's */
} member;

void member_init(member *m, arena *memory, const split_plan *plan, int members);
scan_status member_run(member *m, const group_link *link, const scan_array *args, size_t count);

static inline int64_t member_value(const member *m, const ir_node *invariant)
{
    return m->frame[invariant->position].i;
}

static inline scan_order member_order(const member *m)
{
    return (scan_order)m->own_shapes[0];
}

/* Members may have different layouts, so messages have the first one's. */
static inline scan_order message_order(const member *m)
{
    return (scan_order)m->all_shapes[0];
}

static inline int member_part(const member *m, int split)
{
    return grid_part(&m->plan->grid, m->link->rank, split);
}

/* ---- block.c, which allocates nothing ---- */

/* In floats, which cannot wrap around. */
double box_extent(const box *elements, int axis);
double box_count(const box *elements);
void box_clip(box *elements, int axis, int64_t lo, int64_t hi);
bool box_holds(const box *outer, const box *inner);

block block_packed(void *data, scan_dtype dtype, const box *elements, scan_order order);
block block_part(const block *whole, const box *elements);

/* Rounded up, so that blocks which follow each other in a message stay aligned. */
size_t block_bytes(const block *packed);

/* As an argument, with its extents in `shape`. */
scan_array block_array(const block *elements, int64_t *shape);

/* The boxes have one shape, wherever they are. */
void block_copy(const block *to, const block *from);

/* ---- shapes.c ---- */

/* Finds the cuts and the whole shapes from all members' shapes, and checks this one's against them. */
void find_cuts(member *m);

/* The whole program's checks at the start of a call. Fills in `frame`. */
void check_whole_call(member *m);

box whole_box(const member *m, const field *of);
box held_box(const member *m, const field *of, int rank);

/* ---- tiles.c ---- */

/* The tiles of any member, without their views. */
tile_list cut_tiles(const member *m, arena *memory, const phase *of, int rank);
box window_box(const member *m, const window *seen, const tile *within);

/* ---- bind.c ---- */

/* Keeps the binding if nothing that it depends on has changed. */
void bind_member(member *m);

/* ---- exchange.c ---- */

void send_halos(member *m, const bound_piece *bound);
void receive_halos(member *m, const bound_piece *bound);
void finish_sending(member *m);

/* The part of a sweep's states that belongs to one batch; `ends` are those of the batch's dimension. */
void receive_states(member *m, const phase *sweep, int from, const int64_t *ends);

/* Packs them at `buffer`, and returns the place after them. */
char *send_states(member *m, const phase *sweep, int to, const int64_t *ends, char *buffer);

/* From the first or the last part along the sweep's split to all the others. */
void share_states(member *m, const phase *sweep, bool from_last);

/* Leaves the parts' states, combined in order, in the first part. */
void combine_states(member *m, const phase *reduction);

/* ---- execute.c ---- */

scan_status execute_plan(member *m);

#endif
