/* Which nodes are needed. A state is needed as a whole: its parameter, its result, and the values that it is given. */
#include "ir/clone.h"

typedef struct marking {
    arena *memory;
    bool *live;
    ir_nodes pending;
} marking;

static void mark(ir_node *node, void *context)
{
    marking *m = context;
    if (node && !m->live[node->id]) {
        m->live[node->id] = true;
        vec_push(m->memory, m->pending, node);
    }
}

/* Marks the writes in a region and what encloses them. Returns whether there are any. Lowered code has only the
 * checks that it needs, so there they count as writes. */
static bool mark_effects(marking *m, const ir_region *region)
{
    bool any = false;
    vec_each (each, region->nodes) {
        bool effect = ir_has_trait(*each, EFFECT);
        for (int side = 0; side < ir_region_count(*each); side++)
            effect = mark_effects(m, (*each)->regions[side]) || effect;
        if (effect)
            mark(*each, m);
        any = any || effect;
    }
    return any;
}

static void visit_checks(const ir_region *region, ir_visitor *visit, void *context)
{
    vec_each (each, region->nodes)
        if ((*each)->kind == IR_CHECK || ir_asserts(*each))
            visit(*each, context);
}

void ir_visit_needs(const ir_node *node, ir_visitor *visit, void *context)
{
    const ir_node *owner = node->kind == IR_RESULT ? node->args[0] : NULL;
    for (int bound = 0; bound < 2 * node->rank; bound++)
        visit(node->range[bound], context);
    for (int i = 0; i < (node->kind == IR_LOOP ? 2 * node->loop->dims : node->count); i++)
        visit(node->args[i], context);
    for (int side = 0; side < ir_region_count(node); side++)
        visit_checks(node->regions[side], visit, context);
    if (ir_is_loop(node, LOOP_WHILE))
        visit(vec_last(ir_body(node)->results), context);
    if (node->kind == IR_PARAM && !ir_is_index(node))
        visit(node->region->owner->results[node->value.i - node->region->owner->loop->dims], context);
    for (int side = 0; owner && side < ir_region_count(owner); side++)
        visit(owner->regions[side]->results.at[node->value.i], context);
    if (owner && owner->kind == IR_LOOP && node->value.i < owner->loop->states)
        visit(ir_initial(owner, (int)node->value.i), context);
}

/* Until `project` has seen it, a functional loop with state keeps all its results. A reduction always has its state. */
static void mark_needs(marking *m, const ir_node *node)
{
    ir_visit_needs(node, mark, m);
    if (node->kind == IR_BUFFER)
        mark(node->buffer->offset, m);
    if (node->kind != IR_LOOP)
        return;
    const ir_loop *loop = node->loop;
    mark(loop->run.step, m);
    mark(loop->run.most, m);
    mark(loop->requests.tile, m);
    bool keeps_all =
        !loop->marks.projected || (ir_asserts(node) && (loop->kind == LOOP_REDUCE || loop->kind == LOOP_SCATTER));
    for (int i = 0; loop->kind != LOOP_MAP && !loop->lowered && keeps_all && i < node->result_count; i++)
        mark(node->results[i], m);
}

bool *ir_liveness(arena *memory, const ir_graph *graph)
{
    marking m = {.memory = memory, .live = NEW_ARRAY(memory, bool, graph->node_count)};
    vec_each (argument, graph->arguments)
        mark(*argument, &m);
    vec_each (result, graph->body->results)
        mark(*result, &m);
    vec_each (node, graph->top->nodes)
        if ((*node)->kind == IR_SIZE)
            mark(*node, &m);
    if (graph->lowered)
        mark_effects(&m, graph->body);
    else
        visit_checks(graph->body, mark, &m);
    while (m.pending.count > 0)
        mark_needs(&m, m.pending.at[--m.pending.count]);
    return m.live;
}

static bool has_dead_result(const ir_node *node, const void *live)
{
    const bool *is_live = live;
    for (int i = 0; i < node->result_count; i++)
        if (!is_live[node->results[i]->id])
            return true;
    return false;
}

static bool has_dead_value(const ir_node *node, const void *live)
{
    return !((const bool *)live)[node->id] || has_dead_result(node, live);
}

bool ir_has_unread_results(const ir_graph *graph)
{
    arena *memory = arena_new(graph->memory);
    bool any =
        ir_region_any(graph->body, graph->lowered ? has_dead_value : has_dead_result, ir_liveness(memory, graph));
    arena_free(memory);
    return any;
}
