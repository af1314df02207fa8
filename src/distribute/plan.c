/* Runs the passes that make a plan. */
#include "distribute/planner.h"
#include "ir/clone.h"

/* A piece computes only what some field needs, so a map that does nothing but assert gets a yield, to be kept. */
static bool give_yield(ir_cloner *c, ir_node *node)
{
    if (!ir_is_loop(node, LOOP_MAP) || node->result_count)
        return false;
    ir_node **bounds = ir_images(c, node->args, node->count), *holds = ir_bool(c->to, true);
    ir_open(c->to);
    for (ptrdiff_t dim = 0; dim < node->loop->dims; dim++)
        ir_set_image(c, ir_index(node, (int)dim), ir_add_index(c->to, bounds[2 * dim], bounds[2 * dim + 1]));
    ir_clone_nodes(c, ir_body(node));
    ir_loop head = *node->loop;
    head.yields = 1;
    ir_close_loop(c->to, head, bounds, &holds)[0]->name = "asserted";
    return true;
}

static ir_graph *with_yields(arena *memory, ir_graph *graph)
{
    if (!graph->body->asserts)
        return graph;
    ir_cloner cloner = {.hook = give_yield};
    ir_clone_begin(&cloner, memory, graph, false);
    return ir_clone_finish(&cloner);
}

static void require_assertions(const planner *p, slice_list slices)
{
    for (const ir_node *node = ir_first(p->graph->body); node; node = ir_next(p->graph->body, node)) {
        bool is_lost = node->kind == IR_CHECK && node->asserts;
        vec_each (each, slices)
            is_lost = is_lost && !(*each)->live[node->id];
        if (is_lost)
            refuse_split(p, 0, "no phase would test the assertion \"%s\"; put it in a loop whose result is used",
                         node->site->subject);
    }
}

/* Slicing can show that more must be kept. That only ever grows, so listing the phases again comes to an end. */
split_plan *split_plan_make(arena *memory, const scan_program *program, grid members)
{
    split_plan *plan = NEW(memory, split_plan);
    *plan = (split_plan){.memory = memory, .program = program, .grid = members};
    planner p = {.memory = arena_new(memory), .plan = plan};
    note_dependences(&p, program->graph);
    plan->graph = with_yields(memory, ir_simplified(memory, isolate_reductions(&p)));
    note_dependences(&p, plan->graph);
    note_axes(&p);
    note_reaches(&p);
    note_kept_values(&p);
    arena *scratch = NULL;
    slice_list slices;
    do {
        arena_free(scratch);
        scratch = arena_new(p.memory);
        p.has_changed = false;
        slices = list_phases(&p, scratch);
    } while (p.has_changed);
    require_assertions(&p, slices);
    vec_each (each, slices)
        derive_program(*each, scratch);
    arena_free(p.memory);
    return plan;
}
