/* What the tangent-linear and the adjoint transformation share. Each copies a program's written graph, with its checks,
 * and adds the linear code. The order of every sum is then part of the new program, and no strategy changes it. */
#ifndef SCAN_TRANSFORM_DERIVATIVE_H
#define SCAN_TRANSFORM_DERIVATIVE_H

#include "ir/clone.h"
#include "ir/program.h"
#include "transform/arrays.h"

typedef struct derivation {
    ir_cloner cloner;
    const scan_program *from;
    scan_program *to;
    const char *suffix;
    bool *active; /* by id: it depends on an active input, and a float output depends on it */

    /* By argument of `from`. A companion is the new argument, such as a_tl; NULL if there is none. */
    bool *named;
    ir_node **companions;
    ir_node **outputs, **companion_outputs; /* the values that they are given */
} derivation;

/* ---- tangent.c and adjoint.c: each copies the body, and fills in both kinds of output ---- */

void derive_tangent(derivation *d);
void derive_adjoint(derivation *d);

/* ---- scalarise.c ---- */

const ir_graph *with_small_arrays_as_scalars(arena *memory, const ir_graph *graph);

/* ---- activity.c ---- */

void find_active(derivation *d);

/* Whether a perturbation of that operand reaches a node that has no regions. */
bool passes_derivative(const ir_node *node, int operand);

/* Whether any value that the statement makes is active. */
bool is_active_statement(const derivation *d, const ir_node *node);

/* ---- slopes.c ---- */

/* `perturbation` times the slope of an operation or cast with respect to one operand, at the node's image. Multiplying
 * by a scalar is its own transpose, so this serves both directions. */
ir_node *times_slope(const derivation *d, const ir_node *node, int operand, ir_node *perturbation);

/* If the operation only picks one of its last two operands, whether it picks the first; otherwise NULL. */
ir_node *picks_first(const derivation *d, const ir_node *node);

/* a + b, where either may be NULL for zero. */
ir_node *linear_sum(ir_graph *graph, ir_node *a, ir_node *b);

/* ---- derivative.c ---- */

/* `origin` may be NULL. */
_Noreturn void refuse_at(const source_origin *origin, const char *message);

/* What the program as written binds to an argument, or NULL for an input. */
ir_node *written_output(const derivation *d, int argument);

/* A cloner's hook for the marks of tangent rules, which last for only one derivative. */
bool clone_held(ir_cloner *cloner, ir_node *node);

/* The name of the derivative of `node`, or NULL; and a new node with that name. */
const char *derived_name(const derivation *d, const ir_node *node);
ir_node *with_name(ir_node *node, const char *name);

#endif
