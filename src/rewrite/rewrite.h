/* Running a strategy on a program. */
#ifndef SCAN_REWRITE_REWRITE_H
#define SCAN_REWRITE_REWRITE_H

#include "base/text.h"
#include "ir/layout.h"
#include "ir/program.h"

typedef struct rewrite_request {
    const scan_program *program;
    const char *strategy;
    const char *origin; /* where the strategy came from, for messages */
    const array_layout *layouts;
    const target *machine;
    const int64_t *sizes; /* that `auto` should choose for, with 0 for any that is unknown; may be NULL */
    int threads;          /* likewise */
} rewrite_request;

/* Cycles for one iteration of a nest: of each limit by itself, and of all together once threads share them. */
typedef struct estimate {
    double memory, instructions, latency, spills, cycles;
    double iterations, lane_extent; /* of the whole nest, and of the run in it that the lanes walk */
} estimate;

/* A schedule that `auto` has weighed. */
typedef struct considered {
    const char *loop, *family;
    const char *dim; /* that takes the lanes; NULL if the nest has only one */
    int lanes;
    estimate cost;
    const char *reason; /* for which it won; NULL if it lost */
} considered;

/* The strategy that asks for it. */
const char *considered_strategy(arena *memory, const considered *candidate);

typedef struct rewrite_result {
    ir_graph *graph;
    const struct version *last;
    VEC(const char *) steps;    /* the rules that fired, each as a strategy that does the same */
    VEC(considered) candidates; /* nest by nest, each from the least estimate up */
} rewrite_result;

/* Fails with SCAN_ERROR_STRATEGY if the strategy does not parse or apply. */
rewrite_result rewrite(arena *memory, const rewrite_request *request);

/* The steps as one strategy. */
const char *rewrite_steps(arena *memory, const rewrite_result *rewritten);

/* The loops as a tree, with the names that strategies know them by and how each runs. */
void rewrite_print_loops(text *out, const rewrite_result *rewritten);

#endif
