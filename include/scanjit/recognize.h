/* Reading a program as sums of products, to hand them to a library such as BLAS. <scanjit/scanjit.h> includes this
 * file, and its conventions hold here too.
 *
 * The library makes every struct below, and later versions may add fields at the end of each. So lists hold pointers,
 * and a caller never depends on a struct's size. A program that these fields cannot describe in full gets a reason. */
#ifndef SCANJIT_RECOGNIZE_H
#define SCANJIT_RECOGNIZE_H

#include <scanjit/types.h>

SCAN_BEGIN_DECLARATIONS

/* An index that runs from 0 to args[argument].shape[argument_axis], in the arguments of a call. */
typedef struct scan_sum_axis {
    const char *name; /* of the first loop over it */
    size_t argument;
    int argument_axis;
} scan_sum_axis;

/* A whole argument, with an index for each of its axes. A scalar has rank 0. */
typedef struct scan_sum_operand {
    size_t argument; /* in call order */
    scan_dtype dtype;
    int rank;
    const scan_sum_axis *axes[SCAN_MAX_RANK];
} scan_sum_operand;

/* result = initial + addend + the sum over the reduce axis, where the mask is true, of scale * the factors.
 * All but the mask have the result's element type. */
typedef struct scan_sum_output {
    const scan_sum_operand *result;
    double initial;                 /* 0 if there is an addend */
    const scan_sum_operand *addend; /* may be NULL */
    const scan_sum_operand *mask;   /* of bools; NULL if every term counts */
    double scale;
    size_t factor_count;
    const scan_sum_operand *const *factors; /* as written, so a square has its operand twice */
} scan_sum_output;

/* Equal axes are one object, and so are equal operands: compare the pointers to see what outputs share. */
typedef struct scan_sums {
    const char *reason; /* why the program is not a sum of products, and then all else is 0; NULL if it is one */
    const scan_sum_axis *reduce_axis;
    size_t operand_count;
    const scan_sum_operand *const *operands; /* all that is read, once each; that may include an in-place result */
    size_t output_count;
    const scan_sum_output *const *outputs; /* every output of the program, in call order */
} scan_sums;

/* Describes the program, or says in `reason` why it cannot; both are SCAN_OK. It changes neither the program nor any
 * code made from it. The record never changes and outlives the program, and the caller frees it with scan_sums_free. */
SCAN_API scan_status scan_recognize(const scan_program *program, scan_sums **out);
SCAN_API void scan_sums_free(scan_sums *sums);

SCAN_END_DECLARATIONS

#endif
