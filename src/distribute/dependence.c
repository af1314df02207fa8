/* Which split sizes and which loops' states each node depends on. */
#include "base/text.h"
#include "distribute/planner.h"

#include <string.h>

/* The name of a size or a scalar input; NULL for any other node. */
static const char *size_name(const planner *p, const ir_node *node)
{
    const scan_program *program = p->plan->program;
    if (node->kind == IR_SIZE)
        return program->sizes.at[node->value.i].name;
    return node->kind == IR_ARGUMENT && !node->is_memory ? program->arguments.at[node->value.i].name : NULL;
}

static void require_sizes(const planner *p)
{
    for (int split = 0; split < p->plan->grid.count; split++) {
        suggestion nearest = {.wanted = p->plan->grid.names[split]};
        bool found = false;
        vec_each (each, p->graph->top->nodes) {
            const char *name = size_name(p, *each);
            found = found || (name && strcmp(name, nearest.wanted) == 0);
            if (name)
                suggestion_offer(&nearest, name);
        }
        if (!found)
            fail(SCAN_ERROR_USAGE, "'%s' has no size '%s' to split%s", p->plan->program->name, nearest.wanted,
                 suggestion_phrase(&nearest));
    }
}

static uint64_t note_region(planner *p, const ir_region *region);

/* Returns the states that anything within the statement depends on, besides its own. */
static uint64_t note_statement(planner *p, const ir_node *node)
{
    uint64_t own = node->kind == IR_LOOP ? state_bit(node) : 0, within = note_of(p, node)->states;
    for (int i = 0; node->kind == IR_LOOP && i < node->loop->states; i++)
        note_of(p, ir_state(node, i))->states = own;
    for (int side = 0; side < ir_region_count(node); side++)
        within |= note_region(p, node->regions[side]);
    within &= own >> 63 ? UINT64_MAX : ~own; /* the deepest loops share a bit */
    for (int i = 0; i < node->result_count; i++) {
        note *result = note_of(p, node->results[i]);
        result->states = node->kind == IR_LOOP ? within : note_of(p, node)->states;
        for (int side = 0; node->kind == IR_IF && side < 2; side++) {
            result->states |= note_of(p, node->regions[side]->results.at[i])->states;
            result->sizes |= note_of(p, node->regions[side]->results.at[i])->sizes;
        }
    }
    return within;
}

static uint64_t note_region(planner *p, const ir_region *region)
{
    uint64_t states = 0;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        note *own = note_of(p, node);
        for (int i = 0; i < node->count; i++) {
            own->states |= note_of(p, node->args[i])->states;
            own->sizes |= ir_is_pure(node) ? note_of(p, node->args[i])->sizes : 0;
        }
        const char *name = size_name(p, node);
        for (int split = 0; name && split < p->plan->grid.count; split++)
            own->sizes |= (unsigned)(strcmp(name, p->plan->grid.names[split]) == 0) << split;
        if (ir_region_count(node))
            own->states = note_statement(p, node);
        states |= own->states;
    }
    vec_each (result, region->results)
        states |= note_of(p, *result)->states;
    return states;
}

void note_dependences(planner *p, ir_graph *graph)
{
    p->graph = graph;
    p->noted = graph->node_count;
    p->notes = NEW_ARRAY(p->memory, note, p->noted);
    for (int id = 0; id < p->noted; id++)
        for (int split = 0; split < MOST_SPLITS; split++)
            p->notes[id].axes.of[split] = -1;
    require_sizes(p);
    note_region(p, graph->top);
    note_region(p, graph->body);
}
