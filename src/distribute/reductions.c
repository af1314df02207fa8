/* Reductions whose parts the members can compute at the same time without changing a bit. */
#include "distribute/planner.h"
#include "rewrite/recurrence.h"

#include <math.h>

/* The members' parts are combined in their order, with one of the collectives' operators. */
static bool can_regroup(const planner *p, const ir_node *node, ir_op *op)
{
    if (!(ir_is_loop(node, LOOP_REDUCE) || ir_is_loop(node, LOOP_FOLD)) || node->loop->states != 1 ||
        node->loop->backward || ir_state(node, 0)->rank)
        return false;
    arena *memory = arena_new(p->memory);
    recurrence steps;
    bool is_exact = !find_recurrence(memory, p->graph, node, &steps) && steps.is_exact && !steps.is_declared;
    *op = is_exact ? steps.operators[0] : OP_COUNT;
    arena_free(memory);
    return *op != OP_COUNT;
}

static scalar identity_of(ir_op op, scan_dtype dtype)
{
    if (op == OP_MIN || op == OP_MAX) /* a cast to an integer saturates */
        return scalar_cast((scalar){.f64 = op == OP_MIN ? INFINITY : -INFINITY}, SCAN_F64, dtype);
    return (scalar){op == OP_MUL || op == OP_AND};
}

bool is_isolated_reduction(const planner *p, const ir_node *loop, ir_op *op)
{
    return can_regroup(p, loop, op) && ir_is_const(ir_initial(loop, 0), identity_of(*op, ir_state(loop, 0)->dtype).i);
}

typedef struct isolating {
    ir_cloner cloner;
    const planner *planner;
} isolating;

static bool isolate(ir_cloner *cloner, ir_node *node)
{
    const planner *p = ((isolating *)cloner)->planner;
    ir_op op;
    if (node->kind != IR_LOOP || !(note_of(p, ir_lo(node, 0))->sizes | note_of(p, ir_hi(node, 0))->sizes) ||
        !can_regroup(p, node, &op))
        return false;
    ir_clone_plainly(cloner, node);
    ir_node *part = ir_image(cloner, node->results[0]), **initial = &ir_statement(part)->args[2];
    ir_set_image(cloner, node->results[0], ir_binary(cloner->to, op, *initial, part));
    *initial = ir_const(cloner->to, part->dtype, identity_of(op, part->dtype));
    return true;
}

ir_graph *isolate_reductions(const planner *p)
{
    isolating pass = {.planner = p};
    ir_clone_begin(&pass.cloner, p->memory, p->graph, false);
    pass.cloner.hook = isolate;
    return ir_clone_finish(&pass.cloner);
}
