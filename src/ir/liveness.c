/* Which nodes are needed. A state is needed as a whole: its parameter, its result, and the values that it is given. */
#include "ir/clone.h"

typedef struct marking {
    arena *memory;
    bool *live;
    ir_nodes pending;
} marking;

static void mark(marking *m, ir_node *node)
{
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
        ir_kind kind = (*each)->kind;
        bool effect = kind == IR_WRITE || kind == IR_TRANSFER || kind == IR_PREFETCH || kind == IR_CHECK;
        for (int side = 0; side < ir_region_count(*each); side++)
            effect = mark_effects(m, (*each)->regions[side]) || effect;
        if (effect)
            mark(m, *each);
        any = any || effect;
    }
    return any;
}

static void mark_checks(marking *m, const ir_region *region)
{
    vec_each (each, region->nodes)
        if ((*each)->kind == IR_CHECK)
            mark(m, *each);
}

static void mark_loop(marking *m, const ir_node *node)
{
    const ir_loop *loop = node->loop;
    for (int bound = 0; bound < 2 * loop->dims; bound++)
        mark(m, node->args[bound]);
    mark(m, loop->run.step);
    mark(m, loop->requests.tile);
    mark(m, loop->run.most);
    if (loop->kind == LOOP_WHILE)
        mark(m, vec_last(ir_body(node)->results));
    bool drops_dead_results = loop->kind == LOOP_MAP || loop->lowered || loop->marks.projected;
    for (int i = 0; !drops_dead_results && i < node->result_count; i++)
        mark(m, node->results[i]);
}

static void mark_result(marking *m, const ir_node *result)
{
    const ir_node *owner = result->args[0];
    int which = (int)result->value.i;
    for (int side = 0; side < ir_region_count(owner); side++)
        mark(m, owner->regions[side]->results.at[which]);
    if (owner->kind == IR_LOOP && which < owner->loop->states)
        mark(m, ir_initial(owner, which));
}

static void mark_needs(marking *m, const ir_node *node)
{
    for (int bound = 0; bound < 2 * node->rank; bound++)
        mark(m, node->range[bound]);
    for (int side = 0; side < ir_region_count(node); side++)
        mark_checks(m, node->regions[side]);
    if (node->kind == IR_LOOP) {
        mark_loop(m, node);
        return;
    }
    for (int i = 0; i < node->count; i++)
        mark(m, node->args[i]);
    if (node->kind == IR_RESULT)
        mark_result(m, node);
    else if (node->kind == IR_PARAM && !ir_is_index(node))
        mark(m, node->region->owner->results[node->value.i - node->region->owner->loop->dims]);
    else if (node->kind == IR_BUFFER)
        mark(m, node->buffer->offset);
}

bool *ir_liveness(arena *memory, const ir_graph *graph)
{
    marking m = {.memory = memory, .live = NEW_ARRAY(memory, bool, graph->node_count)};
    vec_each (argument, graph->arguments)
        mark(&m, *argument);
    vec_each (result, graph->body->results)
        mark(&m, *result);
    vec_each (node, graph->top->nodes)
        if ((*node)->kind == IR_SIZE)
            mark(&m, *node);
    if (graph->lowered)
        mark_effects(&m, graph->body);
    else
        mark_checks(&m, graph->body);
    while (m.pending.count > 0)
        mark_needs(&m, m.pending.at[--m.pending.count]);
    return m.live;
}

static bool has_unread_results(const ir_region *region, const bool *live)
{
    vec_each (each, region->nodes) {
        for (int i = 0; i < (*each)->result_count; i++)
            if (!live[(*each)->results[i]->id])
                return true;
        for (int side = 0; side < ir_region_count(*each); side++)
            if (has_unread_results((*each)->regions[side], live))
                return true;
    }
    return false;
}

bool ir_has_unread_results(const ir_graph *graph)
{
    arena *memory = arena_new(graph->memory);
    bool any = has_unread_results(graph->body, ir_liveness(memory, graph));
    arena_free(memory);
    return any;
}
