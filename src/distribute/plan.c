/* Runs the passes that make a plan. */
#include "distribute/planner.h"
#include "ir/clone.h"

/* Slicing can show that more must be kept. That only ever grows, so listing the phases again comes to an end. */
split_plan *split_plan_make(arena *memory, const scan_program *program, grid members)
{
    split_plan *plan = NEW(memory, split_plan);
    *plan = (split_plan){.memory = memory, .program = program, .grid = members};
    planner p = {.memory = arena_new(memory), .plan = plan};
    note_dependences(&p, program->graph);
    plan->graph = ir_simplified(memory, isolate_reductions(&p));
    note_dependences(&p, plan->graph);
    note_axes(&p);
    note_reaches(&p);
    note_kept_values(&p);
    arena *scratch = NULL;
    slice_list slices;
    do {
        if (scratch)
            arena_free(scratch);
        scratch = arena_new(p.memory);
        p.has_changed = false;
        slices = list_phases(&p, scratch);
    } while (p.has_changed);
    vec_each (each, slices)
        derive_program(*each, scratch);
    arena_free(p.memory);
    return plan;
}
