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
} rewrite_request;

typedef struct rewrite_result {
    ir_graph *graph;
    const struct version *last;
    VEC(const char *) steps; /* the rules that fired, each as a strategy that does the same */
} rewrite_result;

/* Fails with SCAN_ERROR_STRATEGY if the strategy does not parse or apply. */
rewrite_result rewrite(arena *memory, const rewrite_request *request);

/* The loops as a tree, with the names that strategies know them by and how each runs. */
void rewrite_print_loops(text *out, const rewrite_result *rewritten);

#endif
