/* Activity analysis: the values that lie on a path from an active input to a float output. Only those get derivatives. */
#include "transform/derivative.h"

typedef struct search {
    arena *memory;
    bool *useful;
    ir_nodes *users; /* by id: the useful values that depend on it directly */
    ir_nodes pending;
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
    case OP_WITH_DERIVATIVE: return operand == 1;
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
    if (user)
        vec_push(s->memory, s->users[source->id], user);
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
    }  else if (node->kind == IR_RESULT) {
        for (int side = 0; side < ir_region_count(owner); side++)
            depend(s, node, owner->regions[side]->results.at[which]);
    } else {
        for (int i = 0; i < node->count; i++)
            if (passes_derivative(node, i))
                depend(s, node, node->args[i]);
    }
}

void find_active(derivation *d)
{
    const ir_graph *graph = d->cloner.from;
    search s = {.memory = d->cloner.scratch};
    s.useful = NEW_ARRAY(s.memory, bool, graph->node_count);
    s.users = NEW_ARRAY(s.memory, ir_nodes, graph->node_count);
    vec_each (result, graph->body->results)
        if (dtype_is_float((*result)->dtype))
            depend(&s, NULL, *result);
    while (s.pending.count)
        follow(&s, s.pending.at[--s.pending.count]);

    d->active = NEW_ARRAY(s.memory, bool, graph->node_count);
    for (int i = 0; i < graph->arguments.count; i++)
        if (d->named[i])
            vec_push(s.memory, s.pending, graph->arguments.at[i]);
    while (s.pending.count) {
        const ir_node *node = s.pending.at[--s.pending.count];
        if (d->active[node->id])
            continue;
        d->active[node->id] = true;
        vec_each (user, s.users[node->id])
            vec_push(s.memory, s.pending, *user);
    }
}
