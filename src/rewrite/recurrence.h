/* How a loop's step depends on its state, which decides whether a block of steps can be summarised before the state
 * that it starts from is known. */
#ifndef SCAN_REWRITE_RECURRENCE_H
#define SCAN_REWRITE_RECURRENCE_H

#include "rewrite/accumulation.h"

enum { RECURRENCE_MOST_STATES = 32 };

/* What a value can be as a function of the state s. Under a condition that does not need s it may be either of two. */
typedef enum step_form {
    FORM_SUM = 1 << 0,      /* s + x */
    FORM_PRODUCT = 1 << 1,  /* s * x */
    FORM_LEAST = 1 << 2,    /* min(s, x), or s and x */
    FORM_GREATEST = 1 << 3, /* max(s, x), or s or x */
    FORM_COPY = 1 << 4,     /* s or x */
    FORM_CLAMP = 1 << 5,    /* any mix of the last three */
    FORM_AFFINE = 1 << 6,   /* a * s + b * t + x, in several states */
    FORM_TOTAL = 1 << 7,    /* anything that cannot fail, whatever s is; enough for a bool */
    FORM_MONOID = FORM_SUM | FORM_PRODUCT | FORM_LEAST | FORM_GREATEST,
    FORM_ANY = 2 * FORM_TOTAL - 1
} step_form;

/* All zeros for a value that needs no state. */
typedef struct dependence {
    uint32_t states;        /* a bit for each that it needs */
    unsigned lost;          /* the forms that it does not have */
    bool is_swapped;        /* a state is the right operand of a min or max, where a NaN or a tie replaces it */
    const ir_node *element; /* the read of an array state that a scalar comes from */
} dependence;

typedef struct recurrence {
    dependence *of;                          /* by id */
    unsigned forms[RECURRENCE_MOST_STATES];  /* one for each state */
    uint32_t reads[RECURRENCE_MOST_STATES];  /* the states whose old values reach each one, in any number of steps */
    ir_op operators[RECURRENCE_MOST_STATES]; /* the one that combines each with all else; OP_COUNT if none does */
    bool checks_state;                       /* whether a check fails depends on the state */
    bool is_exact;                           /* regrouping the steps changes no bit */
    bool commutes;                           /* nor does reordering them */
    bool is_declared; /* nothing is proved, but the program promises that the operator of `declared` is associative */
    accumulation declared;
} recurrence;

/* NULL if the steps can be regrouped; otherwise why not. */
const char *find_recurrence(arena *memory, const ir_graph *graph, const ir_node *loop, recurrence *found);

#endif
