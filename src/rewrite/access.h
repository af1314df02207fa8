/* How a loop's indices move through memory, which is what decides a good schedule. */
#ifndef SCAN_REWRITE_ACCESS_H
#define SCAN_REWRITE_ACCESS_H

#include "rewrite/rewriter.h"

/* A read of an array from outside the loop, or the writing of an output. */
typedef struct access {
    const ir_node *array;
    array_layout layout;
    ir_node *indices[SCAN_MAX_RANK]; /* NULL for an axis that a write covers from further in */
    double weight;                   /* more for one in an inner loop */
    bool writes;
    bool is_swept; /* an inner loop moves along an axis of it */
} access;

typedef VEC(access) accesses;

accesses find_accesses(const rewriter *rw, arena *memory, const ir_node *loop);

/* Without a weight, and not swept. */
access access_of_load(const rewriter *rw, const ir_node *load);

/* How many axes are faster in memory than the slowest that `index` moves along; -1 if it moves along none. */
int access_slowness(const access *of, const ir_node *index);

/* The weighted mean of that over the accesses that move with a dimension. */
double dim_slowness(const accesses *all, const ir_node *loop, int dim);

/* Whether the dimension's neighbouring iterations mostly touch neighbouring elements. */
bool is_contiguous_dim(const accesses *all, const ir_node *loop, int dim);

/* Whether the two dimensions, as one, move through every array by a fixed stride. */
bool dims_collapse_well(const rewriter *rw, const accesses *all, const ir_node *loop, int outer, int inner);

/* How many of the loop's widest elements fill a vector. */
int natural_lanes(const rewriter *rw, const ir_node *loop);

/* The output that `array` is bound to, or -1. `axes`, unless NULL, gets the array's axis for each of the output's. */
int output_of(const rewriter *rw, const ir_node *array, int *axes);

#endif
