/* A plan as text, for people. */
#include "distribute/plan.h"
#include "ir/print.h"

#include <inttypes.h>

static void describe_end(text *out, const reach *read, int end)
{
    if (!read->base[end]) {
        text_printf(out, read->anchored && read->offset[end] ? "%+" PRId64 : "%" PRId64, read->offset[end]);
        return;
    }
    ir_print_value(out, read->base[end]);
    if (read->offset[end])
        text_printf(out, " %c %" PRId64, read->offset[end] < 0 ? '-' : '+', imaxabs(read->offset[end]));
}

static void describe_window(text *out, const split_plan *plan, const window *seen, int indent)
{
    if (!window_reaches_out(seen))
        return;
    text_printf(out, "%*s  fetch %s", indent, "", seen->field->name);
    for (int split = 0; split < plan->grid.count; split++) {
        const reach *read = &seen->along[split];
        if (!reach_is_out(read))
            continue;
        text_printf(out, read->anchored ? ", offsets " : ", indices ");
        describe_end(out, read, 0);
        text_printf(out, " to ");
        describe_end(out, read, 1);
        text_printf(out, " along %s%s", plan->grid.names[split], read->wraps ? " (periodic)" : "");
    }
    text_printf(out, "\n");
}

static void describe_piece(text *out, const split_plan *plan, const phase *own, int indent)
{
    text_printf(out, "%s", own->starts_loop ? "start" : (const char *[]){"compute", "sweep", "reduce"}[own->kind]);
    if (own->kind != PHASE_LOCAL)
        text_printf(out, " %s%s along %s", own->loop->loop->names[0], own->loop->loop->backward ? " backward" : "",
                    plan->grid.names[own->split]);
    if (own->kind == PHASE_COMBINE)
        text_printf(out, ", all parts at once");
    else if (own->batch)
        text_printf(out, ", pipelined over %s", own->batch->loop->names[0]);
    else if (own->states.count)
        text_printf(out, ", one part after another");
    for (int dim = 1; own->batch && dim < own->batch->loop->dims; dim++)
        text_printf(out, " or %s", own->batch->loop->names[dim]);
    vec_each (seen, own->piece->windows)
        if (seen->role != SCAN_INPUT && seen - own->piece->windows.at >= own->states.count)
            text_printf(out, "%s %s", seen - own->piece->windows.at == own->states.count ? ":" : ",",
                        seen->field->name);
    text_printf(out, "\n");
    vec_each (seen, own->piece->windows)
        describe_window(out, plan, seen, indent);
    if (own->shares_states)
        text_printf(out, "%*s  broadcast the last state\n", indent, "");
}

static void describe_phases(text *out, const split_plan *plan, const phase_list *phases, int indent)
{
    vec_each (each, *phases) {
        text_printf(out, "%*s", indent, "");
        if ((*each)->piece) {
            describe_piece(out, plan, *each, indent);
            continue;
        }
        text_printf(out, "repeat %s%s\n", (*each)->loop->loop->names[0],
                    (*each)->active ? ", while any member has work" : "");
        describe_phases(out, plan, &(*each)->body, indent + 2);
    }
}

const char *split_plan_describe(arena *memory, const split_plan *plan)
{
    text out = {.memory = memory};
    text_printf(&out, "%s", plan->program->name);
    for (int split = 0; split < plan->grid.count; split++)
        text_printf(&out, ", %s in %d part%s", plan->grid.names[split], plan->grid.parts[split],
                    plan->grid.parts[split] == 1 ? "" : "s");
    text_printf(&out, "\n");
    describe_phases(&out, plan, &plan->phases, 2);
    return text_string(&out);
}
