#ifndef SCAN_LOWER_LOWER_H
#define SCAN_LOWER_LOWER_H

#include "ir/layout.h"
#include "ir/program.h"

typedef struct named_array {
    const char *name;
    const ir_node *array;
} named_array;
typedef VEC(named_array) named_arrays;

/* Turns a rewritten graph into scalar loops over memory, as its schedules say; `layouts` has one for each argument.
 * The lowered body's one result is a rough count of the call's operations for each time that it starts the threads.
 * Adds to `in_outputs`, under `parent`, the arrays inside loops that are made straight in an output. */
ir_graph *lower(arena *parent, const scan_program *program, const ir_graph *graph, const array_layout *layouts,
                const target *machine, named_arrays *in_outputs);

#endif
