/* What the parts of widening share. Within a loop that has lanes, each value is one of:
 * - uniform: its image is a scalar;
 * - linear: its image is the first lane's value, and each lane has its stride more;
 * - varying: its image is a vector.
 * Code runs only while some lane is active, so uniform reads are safe; cheap branches with none are the exception. */
#ifndef SCAN_PASSES_WIDENING_H
#define SCAN_PASSES_WIDENING_H

#include "ir/clone.h"
#include "passes/passes.h"

typedef struct widening {
    ir_cloner cloner;
    ir_graph *to;
    const target *machine;
    int lanes;         /* 0 outside a loop that has them */
    ir_node *mask;     /* the active lanes */
    ir_node *in_range; /* the mask of a loop's last vector, if only lanes past its end are idle there */
    ir_node *owners;   /* in a map, all the lanes that have an iteration, and so have elements of their own */
    bool packed;
    ir_node *searching; /* within a loop that the lanes leave at different times, the count of its steps */
    bool *varies;
    ir_node **aligned; /* by id of a loop: the level on which its lanes are aligned, or NULL */
    ir_use_list *uses;
    ir_node **strides;        /* by id; NULL unless the value is linear */
    ir_node **masks_at_birth; /* of buffers */
} widening;

ir_node *widen_splat(widening *w, ir_node *scalar);

/* first + each lane's number * stride */
ir_node *widen_ramp(widening *w, ir_node *first, ir_node *stride);
bool widen_is_uniform(const widening *w, const ir_node *value);

/* The value in every lane. */
ir_node *widen_vector(widening *w, const ir_node *value);
void widen_set(widening *w, const ir_node *node, ir_node *image);

/* `value` in the form that `result` has. */
ir_node *widen_like(widening *w, const ir_node *result, const ir_node *value);

/* The least of the lanes in `mask`. */
ir_node *widen_least(widening *w, ir_node *mask, ir_node *vector);

/* The live results of a loop or branch, by their numbers; their values in one of its regions; and their images. */
typedef VEC(int) numbers;

numbers widen_live_results(const widening *w, const ir_node *node);
ir_node **widen_side(widening *w, const ir_node *node, int side, const numbers *live);
void widen_set_results(widening *w, const ir_node *node, const numbers *live, ir_node *const *values);

/* Fills in `varies` and `aligned` for a loop that gets lanes. */
void widen_find_varying(widening *w, const ir_node *lanes);
void widen_inner_loop(widening *w, const ir_node *node);

/* Any node but a loop or branch. */
void widen_simple(widening *w, ir_node *node);

/* Whether an offset has a term that the lanes compute for themselves. A branch with such a read is never run idly. */
bool widen_is_gather(const widening *w, ir_node *offset);

/* A read or write in a small array, if it can be done without a gather or a scatter. */
bool widen_by_selects(widening *w, const ir_node *node);

/* A read, write, prefetch or transfer. */
void widen_access(widening *w, const ir_node *node);
void widen_transfer(widening *w, const ir_node *node);

/* How many lanes before its start a loop should begin, so that the vectors that it streams lie on their boundaries.
 * NULL if it should not move. */
ir_node *widen_stream_skew(widening *w, const ir_node *loop);

typedef struct access {
    ir_node *memory, *offset, *mask;
    bool by_lane; /* contiguous in a buffer that every lane, idle or not, has a part of */
} access;

/* Each lane's element of its own copy of `buffer`. `offset` is of the new graph, and a scalar or a vector. */
access widen_own_element(widening *w, const ir_node *buffer, ir_node *offset);
ir_node *widen_read(widening *w, access from, bool read_only);
void widen_write(widening *w, const ir_node *memory, access to, ir_node *value, ir_node *stream);

#endif
