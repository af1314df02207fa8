/* Evaluating the steps of a descriptor. */
#ifndef SCAN_RUNTIME_STEPS_H
#define SCAN_RUNTIME_STEPS_H

#include "runtime/descriptor.h"

enum { WIDEST_TILE = 4096 };

/* What steps start from. A signature's steps need only the first two. */
typedef struct step_inputs {
    const scan_array *args;
    const int64_t *sizes;
    const call_code *code;
    int threads;
    bool streams;
} step_inputs;

/* A tile gets the greatest width. */
RUNTIME_API void steps_evaluate(const step_table *table, step_range range, const step_inputs *inputs, scalar *frame);

/* The value of a sum, an operation or a cast. */
RUNTIME_API scalar step_compute(const step_table *table, const call_step *step, const scalar *frame);

#endif
