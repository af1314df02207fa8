/* What the parts of lowering share. Scalars are cloned, and each array is given a place in memory. */
#ifndef SCAN_LOWER_LOWERING_H
#define SCAN_LOWER_LOWERING_H

#include "base/table.h"
#include "ir/clone.h"
#include "ir/halos.h"
#include "ir/schedule.h"
#include "ir/uses.h"
#include "lower/lower.h"

/* Memory that holds one array after another. */
typedef struct slot {
    ir_node *memory;
    const ir_node *occupant; /* the array that is there now; NULL if none */
    bool by_lane;            /* it was made inside lanes, so each has its own */
    bool is_partial;         /* it holds only a tile's part of its array */
} slot;

/* Element i is at offset + the sum of i[axis] * strides[axis]. */
typedef struct array_place {
    slot *slot;
    ir_node *offset;
    int rank;
    ir_node *strides[SCAN_MAX_RANK];
    int axes[SCAN_MAX_RANK]; /* which axis of the memory each is */
    bool write_only;         /* the call does not read it, before or after */
    bool is_indexed;         /* an index of the program's has chosen it, so it exists only where that is checked */
} array_place;

/* The loop whose lanes the code being lowered runs in. */
typedef struct lane_loop {
    const ir_node *loop;
    const ir_level *level;
    unsigned dims;
    int fastest_dim;
    ir_region *body;
} lane_loop;

typedef struct prefetching {
    const ir_node *index;
    ir_node *distance; /* in that index, with its sign */
    bool backward;
} prefetching;

/* The innermost counted loop, and the functional one that it stands for if that has no other level. */
typedef struct counted_loop {
    const ir_node *loop;
    const ir_region *body;
    ir_node *lo, *hi;
} counted_loop;

/* An array that is made where a map would copy it to; its element k + shift is the map's element k. */
typedef struct copied_part {
    const ir_node *array;
    int64_t shift;
    array_place *place;
} copied_part;

typedef VEC(copied_part) copied_parts;

/* Some of an axis. `most` is known at the start of a call, and is at least hi - lo. */
typedef struct range_part {
    ir_node *lo, *hi, *most;
} range_part;

typedef struct repeat repeat;
typedef struct ring ring;
typedef VEC(ring *) rings;

typedef struct lowering {
    ir_cloner cloner;
    ir_graph *to;
    arena *memory, *lasting; /* the second outlives the graph */
    const scan_program *program;
    const target *machine;
    ir_use_list *uses;
    array_place **places, **requests; /* by id: where an array is, and where it should be made */
    ir_facts facts;
    named_arrays *in_outputs;
    table staged_rows, tables;
    double table_bytes_left;
    copied_parts *copied; /* by id of the map */
    ring **ring_of;       /* by id of a read */

    ir_region **sides; /* by twice the id of a branch, plus the side: what it is being lowered into */

    halos *halos;       /* by id of a stencil */
    range_part **parts; /* by id of a map that is made within a stencil's tile */

    repeat **repeats; /* by id */
    ir_nodes *kept;   /* by id of a loop: its nodes that later loops take from it */

    /* Of the enclosing loops. */
    counted_loop innermost;
    const lane_loop *lanes;
    bool concurrent; /* one of them is parallel, in lanes or sunk */
    const ir_region *sunk_body;
    ir_node *sunk_width;
    level_stream stream;
    VEC(prefetching) prefetches;

    /* What the strategy does elsewhere, which the copies that lowering adds do too. */
    bool uses_threads;
    int widest_lanes, tile_count;
} lowering;

static inline ir_node *lowered(const lowering *l, const ir_node *node)
{
    return ir_image(&l->cloner, node);
}

/* ---- lower.c ---- */

/* Lowers a region into the current one. Array result i ends up at destinations[i], unless that is NULL. */
void lower_region(lowering *l, const ir_region *region, array_place *const *destinations);

/* ---- concat.c ---- */

/* Asks for the arrays that `array` would only copy to be made at their parts of its destination. */
void request_concatenated(lowering *l, const ir_node *array, const array_place *destination);

/* Cuts those parts out of the map's range in `bounds`, and returns how many ranges that leaves there. */
enum { MOST_RANGES_TO_FILL = 4 };
int ranges_left_to_fill(lowering *l, const ir_node *map, const array_place *place, ir_node **bounds);

/* ---- halos.c ---- */

/* For the whole graph before it is lowered, apart from what is in lanes. */
void note_halos(lowering *l, const ir_region *region);

/* At the start of a tile, which has these parts of the stencil's dimensions. */
void make_halos(lowering *l, const ir_node *stencil, const range_part *tile);

/* ---- loops.c ---- */

void lower_loop(lowering *l, const ir_node *node);

/* Schedules and passes add to a loop's bounds, so they need modest ones. The index that a loop had over its own range
 * is `origin` plus the one that it has over lo..hi. */
typedef struct modest_range {
    ir_node *origin, *lo, *hi;
} modest_range;

/* The range itself if it is modest. Otherwise it is moved so that the loop begins at 0. */
modest_range make_modest(lowering *l, ir_node *lo, ir_node *hi, bool backward);

/* ---- places.c ---- */

array_place *argument_place(lowering *l, const ir_node *argument, const array_layout *layout);
array_place *fresh_place(lowering *l, const ir_node *array);
array_place *partial_place(lowering *l, const ir_node *array, const range_part *parts);
/* A fresh place that has the same fastest axis as the staged one to which it will be copied. */
array_place *tile_for(lowering *l, const ir_node *array, const array_place *destination);
array_place *transposed_place(lowering *l, const array_place *base, const int64_t *axes);

/* The part at these leading indices. */
array_place *inner_place(lowering *l, const array_place *whole, ir_node *const *indices, int count);
ir_node *element_offset(lowering *l, const array_place *place, ir_node *const *indices);

/* The axis with stride 1, or -1. */
int unit_axis(const array_place *place);
bool same_place(const array_place *a, const array_place *b);

/* Whether writes to a place bypass the caches. */
ir_node *streams_to(lowering *l, const array_place *place);
void store_element(lowering *l, const array_place *place, ir_node *value);

/* Copies the range of `array`. */
void copy_array(lowering *l, const ir_node *array, const array_place *from, const array_place *to);

/* ---- unchanged.c ---- */

/* Stores a yield, except on the paths on which this iteration, whose nodes begin at `first_id`, read it from that very
 * place. The place's offset must come before the yield's branches. */
void store_if_changed(lowering *l, const array_place *place, ir_node *value, int first_id);

/* If a map makes the array only by copying a row or a slab, the read that does it; otherwise NULL. */
const ir_node *read_copied_by(const ir_node *array);

/* Whether the array is such a copy of what is at `place`. Lowering has reached that position in that region. */
bool is_already_at(lowering *l, const ir_node *array, const array_place *place, const ir_region *region, int position);

/* ---- prefetch.c ---- */

/* Makes the accesses within a level prefetch, until the caller restores the count of `prefetches`. */
void begin_prefetching(lowering *l, const ir_node *loop, const ir_level *level, int dim);

/* For an access at these indices of the functional graph. */
void prefetch_ahead(lowering *l, const array_place *place, ir_node *const *indices, int count);

/* ---- repeats.c ---- */

/* A visitor, for the whole graph before it is lowered. */
void note_redundancies(ir_node *loop, void *context);

/* Before a loop, and after each of its nodes. */
void begin_keeping(lowering *l, const ir_node *loop);
void keep_for_later_loop(lowering *l, const ir_node *node);

/* The reads that a branch should give as results of its own, and what each then is. */
ir_nodes reads_to_carry(lowering *l, const ir_node *branch);
void set_carried(lowering *l, const ir_node *read, ir_node *value);

/* Gives the node the value that it has had before, if it can. */
bool take_repeated(lowering *l, const ir_node *node);

/* ---- reuse.c ---- */

/* Asks for `array`, a result of `region`, to be made at `destination`. */
void request_place(lowering *l, const ir_region *region, ir_node *array, array_place *destination);

/* Decides where `array` is made: in its source's memory if that is dead, else where it was asked for if nothing there
 * is still needed, else in a new buffer. */
array_place *choose_place(lowering *l, ir_node *array);

/* ---- staging.c ---- */

/* The element that `load` reads, from a tile; NULL if that read is not staged. */
ir_node *staged_read(lowering *l, const ir_node *load);

/* How the rows of this place are staged, or NULL; and whether a tile for them can be made here. */
const ir_staging *staging_of(const lowering *l, const array_place *place);
bool is_staged(const lowering *l, const array_place *place);
ir_node *new_tile(lowering *l, const ir_node *array, const ir_staging *how, ir_node *count);

/* If each lane's `load` stays in one row throughout `region`, sets the row's offset and returns whether it exists. */
ir_node *find_row(lowering *l, const ir_node *load, const ir_region *region, ir_node **offset);

/* How far on the rows of the lanes to prefetch for are. */
ir_node *rows_ahead(lowering *l, const ir_node *load, const array_place *place);

/* Each copies `count` elements along the unit axis. */
void add_transfer(lowering *l, bool outward, const array_place *row, ir_node *when, const array_place *tile,
                  ir_node *first, ir_node *count, ir_node *ahead);
void transfer_out(lowering *l, const array_place *tile, const array_place *row, ir_node *first, ir_node *count);

/* ---- tables.c ---- */

static inline bool is_table(const lowering *l, const ir_node *array)
{
    return l->places[array->id] && l->places[array->id]->slot->memory->kind == IR_TABLE;
}

/* Gives a literal, or the arrays of a map, places in read-only data if it can. */
bool lower_as_table(lowering *l, ir_node *node);

/* ---- rings.c ---- */

/* Before a loop, and at the start of each of its iterations. */
rings begin_rings(lowering *l, const ir_node *loop);
void advance_rings(lowering *l, const ir_node *loop, const rings *all);

/* For a read that has a ring. */
ir_node *ring_read(lowering *l, const ir_node *load);

#endif
