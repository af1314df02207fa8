/* Reductions whose parts the members can compute at the same time without changing a bit. Those are the built-in ones
 * on integers and bools, and min and max on floats too: from an infinite start they skip each NaN and keep the first of
 * equal values, which is what the whole run does. */
#include "distribute/planner.h"
#include "ir/clone.h"
#include "ir/uses.h"

#include <math.h>

enum { MOST_STEPS = 256 };

typedef struct matching {
    const planner *planner;
    ir_op op; /* OP_COUNT until one is met */
    int steps_left;
    uint64_t own;
    bool checks_state;
} matching;

static bool is_apart(const matching *m, const ir_node *value, uint64_t states)
{
    return !(note_of(m->planner, value)->states & states);
}

static bool meets(matching *m, ir_op op, scan_dtype dtype)
{
    bool is_exact = op == OP_MIN || op == OP_MAX || op == OP_AND || op == OP_OR ||
                    ((op == OP_ADD || op == OP_MUL) && dtype_is_integer(dtype));
    if (m->op == OP_COUNT)
        m->op = op;
    return is_exact && m->op == op;
}

static bool is_plain_fold(const ir_node *node)
{
    return (ir_is_loop(node, LOOP_REDUCE) || ir_is_loop(node, LOOP_FOLD)) && node->loop->states == 1 &&
           !node->loop->backward && !ir_state(node, 0)->rank;
}

/* Whether `value` is `sum` combined with operands that depend on none of `states`. */
static bool accumulates(matching *m, const ir_node *value, const ir_node *sum, uint64_t states)
{
    if (value == sum || --m->steps_left < 0)
        return value == sum;
    if (value->kind == IR_AFFINE) {
        int carriers = 0;
        for (int i = 0; i < value->count; i++)
            if (!is_apart(m, value->args[i], states))
                carriers += value->coefficients[i] == 1 && accumulates(m, value->args[i], sum, states) ? 1 : 2;
        return carriers == 1 && meets(m, OP_ADD, SCAN_I64);
    }
    if (ir_is_op(value, OP_SELECT))
        return is_apart(m, value->args[0], states) && accumulates(m, value->args[1], sum, states) &&
               accumulates(m, value->args[2], sum, states);
    if (value->kind == IR_OP)
        return value->count == 2 && meets(m, (ir_op)value->op, value->dtype) && is_apart(m, value->args[1], states) &&
               accumulates(m, value->args[0], sum, states);
    if (value->kind != IR_RESULT)
        return false;
    const ir_node *owner = value->args[0];
    if (owner->kind == IR_IF)
        return is_apart(m, owner->args[0], states) &&
               accumulates(m, owner->regions[0]->results.at[value->value.i], sum, states) &&
               accumulates(m, owner->regions[1]->results.at[value->value.i], sum, states);
    return is_plain_fold(owner) && is_apart(m, ir_lo(owner, 0), states) && is_apart(m, ir_hi(owner, 0), states) &&
           accumulates(m, ir_initial(owner, 0), sum, states) &&
           accumulates(m, ir_body(owner)->results.at[0], ir_state(owner, 0), states | state_bit(owner));
}

/* A check that reads any state at or within the reduction would see other values. */
static void note_check(ir_node *node, void *context)
{
    matching *m = context;
    m->checks_state = m->checks_state || (node->kind == IR_CHECK && !is_apart(m, node, ~(m->own - 1)));
}

static bool can_regroup(const planner *p, const ir_node *node, ir_op *op)
{
    if (!is_plain_fold(node))
        return false;
    matching m = {p, OP_COUNT, MOST_STEPS, state_bit(node), false};
    bool matches = accumulates(&m, ir_body(node)->results.at[0], ir_state(node, 0), m.own) && m.op != OP_COUNT;
    if (matches)
        ir_visit(ir_body(node), note_check, &m);
    *op = m.op;
    return matches && !m.checks_state;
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
