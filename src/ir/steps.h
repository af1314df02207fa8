/* From a graph's top region, and from the checks that it decides, to the steps of a call descriptor. A node's slot is
 * its position in the top region. */
#ifndef SCAN_IR_STEPS_H
#define SCAN_IR_STEPS_H

#include "ir/node.h"

typedef struct step_writer {
    arena *memory;
    const ir_graph *graph;
    VEC(call_step) steps;
    VEC(step_term) terms;
    bool *needed; /* by slot */
} step_writer;

step_writer step_writer_for(arena *memory, const ir_graph *graph);

/* The slot of a node of the top region, which is now needed; -1 for NULL. */
int steps_need(step_writer *w, const ir_node *node);

/* Marks as needed whatever a needed node is computed from. */
void steps_need_operands(step_writer *w);

/* Whether it is a scalar of the top region, rather than an array or memory. */
bool is_frame_value(const ir_node *node);

/* The step of such a node, or of a pure one anywhere, without its terms. */
call_step step_of_node(const ir_node *node);

/* Adds a step with `count` terms. `factors` may be NULL. */
void steps_add(step_writer *w, call_step step, int count, const int *slots, const int64_t *factors);

/* Adds the steps of the values whose slots are `chosen`. */
step_range steps_add_values(step_writer *w, const bool *chosen);

/* Adds the steps that search_for_fault takes for a check. Adds none if the check, or whether it is reached, depends on
 * an array or a state. */
step_range steps_add_search(step_writer *w, const ir_node *check);

step_table steps_table(const step_writer *w);

#endif
