#include "rewrite/accumulation.h"

#include "rewrite/dependents.h"

static ir_node *step_in(const ir_region *region, loop_kind kind, const ir_node *accumulator)
{
    ir_node *result = region->results.at[0], *operand = NULL;
    if (kind == LOOP_SCATTER)
        return result->kind == IR_UPDATE && result->args[0] == accumulator && result->region == region ? result : NULL;
    vec_each (each, region->nodes)
        operand = !operand && (*each)->kind == IR_OPERAND ? *each : operand;
    return operand;
}

static bool passes_accumulator(const ir_node *link, loop_kind kind, const ir_node *accumulator)
{
    if (link->result_count != 1)
        return false;
    if (link->kind == IR_IF)
        return link->regions[1]->nodes.count == 0 && link->regions[1]->results.at[0] == accumulator;
    return ir_is_loop(link, kind) && link->loop->states == 1 && ir_initial(link, 0) == accumulator;
}

bool find_accumulation(arena *memory, const ir_graph *graph, const ir_node *loop, accumulation *found)
{
    loop_kind kind = loop->loop->kind;
    if ((kind != LOOP_REDUCE && kind != LOOP_SCATTER) || loop->loop->states != 1)
        return false;
    *found = (accumulation){.combining = NEW_ARRAY(memory, bool, graph->node_count),
                            .varying = NEW_ARRAY(memory, bool, graph->node_count)};
    const ir_node *accumulator = ir_initial(loop, 0);
    for (ir_node *link = (ir_node *)loop; !found->step; link = ir_statement(link->regions[0]->results.at[0])) {
        if (!passes_accumulator(link, kind, accumulator) ||
            (link != loop && link->region != vec_last(found->links)->regions[0]))
            return false;
        vec_push(memory, found->links, link);
        if (link->kind == IR_LOOP) {
            accumulator = ir_state(link, 0);
            found->combining[accumulator->id] = found->varying[ir_index(link, 0)->id] = true;
        }
        found->step = step_in(link->regions[0], kind, accumulator);
    }
    found->combining[found->step->id] = true;
    mark_dependents(ir_body(loop), NULL, found->combining);
    mark_dependents(ir_body(loop), found->step, found->varying);
    return true;
}

static ir_nodes copy_link(replacement *r, const accumulation *of, int depth, ir_nodes states, accumulation_step *step)
{
    ir_cloner *c = &r->cloner;
    vec_each (each, of->links.at[depth]->regions[0]->nodes)
        if (!of->combining[(*each)->id])
            ir_clone_node(c, *each);
    if (++depth == of->links.count)
        return step(r, of, states);
    const ir_node *link = of->links.at[depth];
    if (link->kind == IR_IF) {
        begin_branch(r);
        return end_guard(r, ir_image(c, link->args[0]), copy_link(r, of, depth, states, step), states);
    }
    new_loop inner = open_loop_like(r, (ir_loop){.kind = LOOP_FOLD, .names = {link->loop->names[0]}},
                                    ir_image(c, ir_lo(link, 0)), ir_image(c, ir_hi(link, 0)), states);
    c->image[ir_index(link, 0)->id] = inner.index;
    return close_loop(r, &inner, copy_link(r, of, depth, inner.states, step), MODE_SEQUENTIAL, 0);
}

ir_nodes copy_accumulation(replacement *r, const accumulation *of, ir_node *index, ir_nodes states,
                           accumulation_step *step)
{
    r->cloner.image[ir_index(r->loop, 0)->id] = index;
    return copy_link(r, of, 0, states, step);
}

/* Integer arithmetic on the accumulator is hoisted out of the step's own region, so every link's is searched. */
static ir_node *copy_chosen(replacement *r, const accumulation *of, const bool *marks, bool wanted,
                            ir_node *accumulator, ir_node *operand)
{
    ir_cloner *c = &r->cloner;
    c->image[of->step->id] = operand;
    for (int depth = 0; depth < of->links.count; depth++) {
        const ir_node *link = of->links.at[depth], *next = depth + 1 < of->links.count ? of->links.at[depth + 1] : NULL;
        if (link->kind == IR_LOOP)
            c->image[ir_state(link, 0)->id] = accumulator;
        vec_each (each, link->regions[0]->nodes)
            if (marks[(*each)->id] == wanted && *each != next && !(operand && *each == of->step))
                ir_clone_node(c, *each);
    }
    return ir_image(c, accumulation_result(of));
}

ir_node *copy_step(replacement *r, const accumulation *of, ir_node *accumulator, ir_node *operand)
{
    return copy_chosen(r, of, of->combining, true, accumulator, operand);
}

ir_node *copy_operator(replacement *r, const accumulation *of, ir_node *index, ir_node *left, ir_node *right)
{
    vec_each (link, of->links)
        if ((*link)->kind == IR_LOOP)
            r->cloner.image[ir_index(*link, 0)->id] = *link == r->loop ? index : ir_int(r->cloner.to, 0);
    return copy_chosen(r, of, of->varying, false, left, right);
}
