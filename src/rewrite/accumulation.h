/* A reduce or scatter as the builder writes it: further generators and a `where` around one step on the accumulator. */
#ifndef SCAN_REWRITE_ACCUMULATION_H
#define SCAN_REWRITE_ACCUMULATION_H

#include "rewrite/construct.h"

typedef struct accumulation {
    ir_nodes links;  /* the loop, and then the loops and branches on the way to the step */
    ir_node *step;   /* a reduction's IR_OPERAND, or a scatter's IR_UPDATE */
    bool *combining; /* by id: the nodes that need the accumulator or the operand */
    bool *varying;   /* the nodes that need an index other than through the operand */
} accumulation;

/* False if the loop has no such form, as after it has merged with another. */
bool find_accumulation(arena *memory, const ir_graph *graph, const ir_node *loop, accumulation *found);

/* What takes the step's place. All that it does not combine has been copied. */
typedef ir_nodes accumulation_step(replacement *r, const accumulation *of, ir_nodes states);

/* Copies one iteration with other states, which pass through the same generators and guards. */
ir_nodes copy_accumulation(replacement *r, const accumulation *of, ir_node *index, ir_nodes states,
                           accumulation_step *step);

/* Copies the step's combining nodes onto `accumulator`, and gives the next one. A reduction's operand is `operand`. */
ir_node *copy_step(replacement *r, const accumulation *of, ir_node *accumulator, ir_node *operand);

/* The same away from any iteration, for a reduction whose step does not vary. Messages give `index`. */
ir_node *copy_operator(replacement *r, const accumulation *of, ir_node *index, ir_node *left, ir_node *right);

static inline ir_node *accumulation_result(const accumulation *of)
{
    return of->step->region->results.at[0];
}

#endif
