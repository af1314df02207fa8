/* Activity analysis: the values that lie on a path from an active input to a float output. Only those get derivatives.
 */
#include "transform/derivative.h"

typedef struct search {
    arena *memory;
    bool *useful;
    ir_nodes *users;   /* by id: the useful values that depend on it directly */
    ir_nodes *sources; /* the reverse */
    ir_nodes pending, rules, perturbations;
} search;

bool passes_derivative(const ir_node *node, int operand)
{
    if (!dtype_is_float(node->dtype) || !dtype_is_float(node->args[operand]->dtype))
        return false;
    switch (node->kind == IR_OP ? node->op : OP_ADD) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_HELD: return false;
    case OP_COPYSIGN: return operand == 0;
    case OP_WITH_DERIVATIVE:
    case OP_RULE:
    case OP_PERTURBATION: return operand == 1;
    default: return true;
    }
}

bool is_active_statement(const derivation *d, const ir_node *node)
{
    for (int i = 0; i < ir_value_count(node); i++)
        if (d->active[ir_value(node, i)->id])
            return true;
    return false;
}

static void depend(search *s, ir_node *user, ir_node *source)
{
    if (user) {
        vec_push(s->memory, s->users[source->id], user);
        vec_push(s->memory, s->sources[user->id], source);
    }
    if (!s->useful[source->id])
        vec_push(s->memory, s->pending, source);
    s->useful[source->id] = true;
}

static void follow(search *s, ir_node *node)
{
    const ir_node *owner = node->kind == IR_PARAM ? node->region->owner : ir_statement(node);
    int which = (int)node->value.i;
    if (node->kind == IR_PARAM) {
        depend(s, node, ir_initial(owner, which - owner->loop->dims));
        depend(s, node, ir_body(owner)->results.at[which - owner->loop->dims]);
    } else if (owner->kind == IR_LOOP && which < owner->loop->states) {
        depend(s, node, ir_state(owner, which));
    } else if (node->kind == IR_RESULT) {
        for (int side = 0; side < ir_region_count(owner); side++)
            depend(s, node, owner->regions[side]->results.at[which]);
    } else {
        for (int i = 0; i < node->count; i++)
            if (passes_derivative(node, i))
                depend(s, node, node->args[i]);
    }
    if (ir_is_op(node, OP_PERTURBATION))
        vec_push(s->memory, s->perturbations, node);
    if (ir_is_op(node, OP_RULE)) {
        vec_push(s->memory, s->rules, node);
        depend(s, NULL, node->args[0]);
    }
}

/* By id, what depends on the pending values. */
static bool *spread(search *s, int count, bool past_rules)
{
    bool *reached = NEW_ARRAY(s->memory, bool, count);
    while (s->pending.count) {
        const ir_node *node = s->pending.at[--s->pending.count];
        if (reached[node->id] || (!past_rules && ir_is_op(node, OP_RULE)))
            continue;
        reached[node->id] = true;
        vec_each (user, s->users[node->id])
            vec_push(s->memory, s->pending, *user);
    }
    return reached;
}

/* ---- Only a linear rule has a transpose, and the derivative of any other would not be what it says. ---- */

static void refuse_tests(ir_node *node, void *perturbed)
{
    for (int i = 0; ir_is_pure(node) && !dtype_is_float(node->dtype) && i < node->count; i++)
        if (((const bool *)perturbed)[node->args[i]->id])
            refuse_at(node->origin, "a tangent rule must be linear, but this tests a perturbation");
}

static bool is_zero(const ir_node *node)
{
    return node->kind == IR_CONST && scalar_cast(node->value, node->dtype, SCAN_F64).f64 == 0;
}

/* Adds the operands that must be linear for the node to be, or gives false if none would make it so. */
static bool require_linear(search *s, const ir_node *node, const bool *perturbed)
{
    if (node->kind == IR_CONST || node->kind == IR_ARGUMENT)
        return is_zero(node);
    ir_op op = node->kind == IR_OP ? (ir_op)node->op : OP_ADD;
    if (op == OP_MUL || op == OP_CHAIN || op == OP_DIV || op == OP_FMA) {
        int own = op != OP_DIV && (perturbed[node->args[1]->id] || is_zero(node->args[1]));
        vec_push(s->memory, s->pending, node->args[own]);
        if (op == OP_FMA)
            vec_push(s->memory, s->pending, node->args[2]);
        return !perturbed[node->args[!own]->id] && (perturbed[node->args[own]->id] || is_zero(node->args[own]));
    }
    if (op == OP_PERTURBATION)
        return true;
    vec_each (source, s->sources[node->id])
        vec_push(s->memory, s->pending, *source);
    return (op == OP_ADD || op == OP_SUB || op == OP_NEG || op == OP_SELECT) &&
           (node->kind != IR_CAST || dtype_is_float(node->args[0]->dtype));
}

static void check_rules(const derivation *d, search *s)
{
    const ir_graph *graph = d->cloner.from;
    s->pending = s->perturbations;
    bool *perturbed = spread(s, graph->node_count, false), *seen = NEW_ARRAY(s->memory, bool, graph->node_count);
    ir_visit(graph->top, refuse_tests, perturbed);
    ir_visit(graph->body, refuse_tests, perturbed);
    vec_each (rule, s->rules) {
        if (d->active[(*rule)->args[0]->id])
            refuse_at((*rule)->origin, "this rule's function reads an active parameter, of which the rule says "
                                       "nothing; pass the parameter as an argument");
        vec_push(s->memory, s->pending, (*rule)->args[1]);
        while (s->pending.count) {
            const ir_node *node = s->pending.at[--s->pending.count];
            if (!seen[node->id] && !require_linear(s, node, perturbed))
                refuse_at(perturbed[node->id] && node->origin ? node->origin : (*rule)->origin,
                          "a tangent rule must be linear: each of its terms has one perturbation, such as x_tl, as a "
                          "factor");
            seen[node->id] = true;
        }
    }
}

void find_active(derivation *d)
{
    const ir_graph *graph = d->cloner.from;
    search s = {.memory = d->cloner.scratch};
    s.useful = NEW_ARRAY(s.memory, bool, graph->node_count);
    s.users = NEW_ARRAY(s.memory, ir_nodes, graph->node_count);
    s.sources = NEW_ARRAY(s.memory, ir_nodes, graph->node_count);
    vec_each (result, graph->body->results)
        if (dtype_is_float((*result)->dtype))
            depend(&s, NULL, *result);
    while (s.pending.count)
        follow(&s, s.pending.at[--s.pending.count]);

    for (int i = 0; i < graph->arguments.count; i++)
        if (d->named[i])
            vec_push(s.memory, s.pending, graph->arguments.at[i]);
    d->active = spread(&s, graph->node_count, true);
    if (s.rules.count)
        check_rules(d, &s);
}
