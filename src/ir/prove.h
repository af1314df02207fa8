/* Reasoning about indices: what the enclosing loops and guards say, and Fourier-Motzkin elimination over it. */
#ifndef SCAN_IR_PROVE_H
#define SCAN_IR_PROVE_H

#include "ir/node.h"

/* `a <= b + slack`; or, if `b` is NULL, that the bool `a` has the value `slack`. */
typedef struct ir_fact {
    ir_node *a, *b;
    int64_t slack;
} ir_fact;

/* What holds at the place that a walk has reached. The walk restores `list.count` when it leaves a region. */
typedef struct ir_facts {
    arena *memory;
    VEC(ir_fact) list;
    int unknown_loops; /* enclosing loops that may end early, so that an index within their bounds may not occur */
} ir_facts;

void facts_assume(ir_facts *facts, ir_node *condition, bool value);
void facts_assume_within(ir_facts *facts, ir_node *index, ir_node *lo, ir_node *hi);
void facts_assume_at_most(ir_facts *facts, ir_node *a, ir_node *b, int64_t slack);

/* What holds of the indices within a loop's body. */
void facts_assume_loop(ir_facts *facts, const ir_node *loop);

/* Whether the facts show that `condition` has that value. False means only that they could not. */
bool facts_prove(const ir_facts *facts, ir_node *condition, bool value);
bool facts_prove_within(const ir_facts *facts, ir_node *value, ir_node *lo, ir_node *hi);

/* constant + index_coefficient * (the offending index) + the sum of coefficients[n] * atoms[n] >= 0 */
typedef struct ir_inequality {
    int64_t constant, index_coefficient;
    const int64_t *coefficients;
} ir_inequality;

/* One way for a check to fail: it does exactly if some index meets all the inequalities. The atoms are known at the
 * start of a call. */
typedef struct ir_violation {
    const ir_node *check;
    bool above; /* rather than below the range */
    int atom_count, count;
    ir_node **atoms;
    ir_inequality *inequalities;
} ir_violation;

typedef VEC(ir_violation) ir_violations;

/* Whether a check can leave the code. If it can, adds the ways in which the sizes alone make it fail. */
bool facts_settle_check(const ir_facts *facts, const ir_node *check, arena *memory, ir_violations *violations);

#endif
