/* The reference evaluator: the functional dialect, node by node, with no regard for schedules. */
#ifndef SCAN_INTERP_INTERPRET_H
#define SCAN_INTERP_INTERPRET_H

#include "ir/program.h"

/* Runs `graph`, which is the program's own or a rewritten one, on arguments that have passed the checks at the start
 * of a call. It checks every read again, so that a wrong proof is an error here. Unwinds on a fault. */
void interpret(arena *memory, const scan_program *program, const ir_graph *graph, const scan_array *args,
               const int64_t *sizes, int64_t while_limit);

#endif
