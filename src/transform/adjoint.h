/* Reverse mode. A region is computed again and then transposed, statement by statement from its end. What would be
 * costly to compute again is kept from the forward sweep of the enclosing loop or branch. */
#ifndef SCAN_TRANSFORM_ADJOINT_H
#define SCAN_TRANSFORM_ADJOINT_H

#include "transform/derivative.h"

/* Where a term lies on one axis of a cotangent: at `at` alone if `source` is -1, and otherwise element j of that axis
 * of its value is at `at + sign * j`, modulo any period. */
typedef struct term_axis {
    int source, sign;
    ir_node *at, *period;
    bool covers; /* the value has an element for every index */
} term_axis;

/* A scalar or array that is still to be added to a cotangent. Whatever falls outside the cotangent's range is zero. */
typedef struct term {
    ir_node *value;
    ir_node *fixed[SCAN_MAX_RANK]; /* indices of the axes of `value` that are no axis's source */
    ir_node *guard;                /* NULL, or whether it counts */
    term_axis axes[SCAN_MAX_RANK];
    bool is_checked; /* it is within the range */
} term;

/* The adjoint of a value, or of a row or element of one, as a sum that is not yet worked out. The loop that transposes
 * the value's producer can then gather from the terms, and no array of the sum is needed. */
typedef struct cotangent {
    scan_dtype dtype;
    int rank;
    ir_node *range[2 * SCAN_MAX_RANK];
    ir_node *dense; /* NULL for zeros; a scalar has nothing else */
    VEC(term) terms;
    const char *name;
    const ir_node *part[SCAN_MAX_RANK]; /* for each axis of the value, the index in the old graph that selects it */
    bool is_closed;                     /* what is added to it is dropped */
    bool is_gathered;                   /* it will be added to shifted neighbours, so its own terms can wait too */
} cotangent;

typedef struct tape tape;

typedef struct known_value {
    const ir_node *node;
    ir_node *before;
} known_value;

typedef struct reversal {
    derivation d;
    ir_graph *to;
    arena *memory;
    const ir_use_list *uses;
    ir_facts facts; /* about the indices of the new loops that are open */
    bool in_map, skips_checks;
    bool has_asserted; /* the first forward sweep is done, and it alone has the assertions and prints */

    /* By id. A read has a cotangent of its own in `targets` if that is only for a part of its array. */
    cotangent **cotangents, **targets;
    tape **tapes;
    ir_node **known; /* a value from an earlier sweep, which replaces the one that is computed again */
    VEC(known_value) trail;
} reversal;

/* ---- cotangent.c ---- */

/* Of that part of a value; `part` may be NULL. */
cotangent *cotangent_new(reversal *r, const ir_node *value, const ir_node *const *part);

/* The value's own, in the region that is being transposed. Taking it leaves none. */
cotangent *cotangent_of(reversal *r, const ir_node *value);
cotangent *cotangent_take(reversal *r, const ir_node *value);

static inline bool cotangent_is_zero(const cotangent *c)
{
    return !c->dense && !c->terms.count;
}

/* A term that is a whole array or a scalar, as it stands. */
term term_of(reversal *r, ir_node *value);

void cotangent_add_term(reversal *r, cotangent *to, term added);

/* To the cotangent of a value, if that is active. The second is for a scalar or an array with the value's ranges. */
void cotangent_add(reversal *r, const ir_node *value, const cotangent *added);
void cotangent_add_dense(reversal *r, const ir_node *value, ir_node *added);

/* The row or element at some leading indices. It only refers to the arrays of `whole`. */
cotangent *cotangent_row(reversal *r, const cotangent *whole, ir_node *const *indices, int count);

/* Works the sum out, as a scalar or an array. */
ir_node *cotangent_value(reversal *r, const cotangent *c);

/* Does so in place if it has too many single elements to be read cheaply. */
void cotangent_prepare_reads(reversal *r, cotangent *c);

/* ---- loops that the transformation writes, in crossings.c ---- */

typedef struct open_loop {
    ir_nodes args;
    int facts;
    ir_node *index, **states;
} open_loop;

open_loop loop_open(reversal *r, ir_node *lo, ir_node *hi, ir_nodes initial);

/* `results` are the next states, then the yields, and for a while loop its condition. The kind of any other loop
 * follows from those and from its passes. */
ir_node **loop_close(reversal *r, const open_loop *open, ir_loop head, ir_nodes results);

/* Refuses the program unless an array of such values can have that many more axes. */
void require_room(reversal *r, const ir_node *value, int axes);

/* ---- crossings.c: how cotangents get out of a loop or branch ---- */

/* A use, within a statement, of an active value from outside it. `load` is NULL if it is used whole. */
typedef struct outer_use {
    const ir_node *value, *load;
    bool is_dropped; /* another copy of the loop takes care of it */
} outer_use;

typedef VEC(outer_use) outer_uses;

outer_uses find_outer_uses(reversal *r, const ir_node *statement);

/* One dimension of a loop, or a branch. */
typedef struct boundary {
    const ir_node *statement;
    outer_uses uses;
    unsigned outer_dims;  /* those of the statement that are open already */
    const ir_node *index; /* in the old graph, if the new loop has the same one and can yield */
    enum { SHARE_BY_STATE, SHARE_SMALL_BY_SUM, SHARE_BY_SUM } sharing;
    bool has_inner_dim;
} boundary;

typedef struct crossing crossing;

/* Whether the use is of a part that no other value of the index reaches; and whether all its parts are few elements. */
bool use_follows_index(reversal *r, const boundary *b, const outer_use *use);
bool use_is_small(reversal *r, const boundary *b, const outer_use *use);

/* Gives each use a cotangent for the inside of the boundary, until crossing_end. */
crossing *crossing_begin(reversal *r, boundary b);

/* A loop that has the given states and yields first, and then those of the crossing. Closing it ends the crossing, and
 * gives the caller's last states followed by its arrays. */
open_loop crossing_open_loop(reversal *r, crossing *x, ir_node *lo, ir_node *hi, ir_nodes initial);
ir_node **crossing_close_loop(reversal *r, crossing *x, const open_loop *open, ir_loop head, ir_nodes results);

/* The same for the sides of a branch. */
void crossing_open_side(reversal *r, crossing *x);
ir_region *crossing_close_side(reversal *r, crossing *x, ir_nodes results);
ir_node **crossing_close_branch(reversal *r, crossing *x, ir_node *condition, ir_region *const *sides);

/* ---- adjoint.c ---- */

void set_known(reversal *r, const ir_node *node, ir_node *value);

/* Undoes set_known until the trail has this length. */
void forget_known(reversal *r, int length);

/* The scalars within a region, or within its active branches, that are worth keeping. */
void find_kept(reversal *r, const ir_region *region, bool costly_too, ir_nodes *kept);

/* Copies a region's nodes from `first` to before `end`, so that each kept one has a value afterwards. */
void record_nodes(reversal *r, const ir_region *region, int first, int end);
ir_node *kept_value(const reversal *r, const ir_node *node);

/* `seeds` has the cotangent of each result, or NULL. Afterwards each result has its image too. */
void reverse_region(reversal *r, const ir_region *region, cotangent *const *seeds);

/* The images of a region's results, from `first` on. */
ir_nodes result_images(reversal *r, const ir_region *region, int first, int end);

/* ---- adjoint_loops.c ---- */

/* Whether each active state is only added to. The iterations' adjoints are then independent of each other. */
bool has_independent_adjoints(reversal *r, const ir_node *loop);

/* With `computes`, the transposed loop also gives the loop's own results, and needs no tape. */
void reverse_loop(reversal *r, const ir_node *node, bool computes);

/* ---- tape.c ---- */

/* The forward sweep of a loop, which keeps what its transpose needs. */
void record_loop(reversal *r, const ir_node *node);

/* The range of the transposed loop, and the states that it needs for the tape. It counts the trips if `counts`. */
typedef struct playback {
    ir_node *lo, *hi;
    ir_nodes states;
    bool counts;
} playback;

playback tape_playback(reversal *r, const ir_node *node);

/* At the start of an iteration of the transposed loop: sets the images of the old loop's parameters and what is known
 * of its body, and advances the tape's states. `at` has an index for each dimension. */
void tape_restore(reversal *r, const ir_node *node, ir_node *const *at, ir_node **states);

/* Within a step of a while loop its condition holds. Gives the image to put back afterwards. */
ir_node *assume_going_on(reversal *r, const ir_node *loop);
void restore_condition(reversal *r, const ir_node *loop, ir_node *image);

#endif
