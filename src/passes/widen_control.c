/* The loops that get lanes, and if-conversion for the branches in them. Where the lanes agree, a branch stays as it is.
 * Where they part, `if c { a } else { b }` runs both sides under masks and selects. */
#include "base/table.h"
#include "ir/uses.h"
#include "passes/widening.h"

enum { COSTLIEST_UNSKIPPED_SIDE = 24, COST_OF_A_MISS = 5, LARGEST_DOUBLED_BODY = 400 };

numbers widen_live_results(const widening *w, const ir_node *node)
{
    numbers live = {0};
    for (int i = 0; i < node->result_count; i++)
        if (w->cloner.live[node->results[i]->id])
            vec_push(w->cloner.scratch, live, i);
    return live;
}

ir_node *widen_like(widening *w, const ir_node *result, const ir_node *value)
{
    return w->varies[result->id] ? widen_vector(w, value) : ir_image(&w->cloner, value);
}

ir_node **widen_side(widening *w, const ir_node *node, int side, const numbers *live)
{
    ir_node **values = NEW_ARRAY(w->cloner.scratch, ir_node *, 2 * live->count + 2);
    ir_clone_nodes(&w->cloner, node->regions[side]);
    for (int i = 0; i < live->count; i++)
        values[i] = widen_like(w, node->results[live->at[i]], node->regions[side]->results.at[live->at[i]]);
    return values;
}

void widen_set_results(widening *w, const ir_node *node, const numbers *live, ir_node *const *values)
{
    for (int i = 0; i < live->count; i++)
        widen_set(w, node->results[live->at[i]], values[i]);
}

/* Whether a side is too costly to run for no lane, or would then touch memory that no mask protects. */
static bool must_be_skipped(const widening *w, const ir_region *side)
{
    int cost = 0;
    for (const ir_node *node = ir_first(side); node && cost <= COSTLIEST_UNSKIPPED_SIDE; node = ir_next(side, node)) {
        bool accesses = node->kind == IR_READ || node->kind == IR_WRITE;
        if (node->kind == IR_LOOP || node->kind == IR_TRANSFER ||
            (accesses && (!w->varies[node->args[ACCESS_OFFSET]->id] || w->varies[node->args[ACCESS_MEMORY]->id])))
            return true;
        if (accesses && widen_is_gather(w, node->args[ACCESS_OFFSET]))
            return true;
        bool may_miss = accesses && node->args[ACCESS_MEMORY]->kind == IR_ARGUMENT;
        cost += !may_miss ? ir_node_cost(node) : node->kind == IR_READ ? COST_OF_A_MISS : 3 * COST_OF_A_MISS;
    }
    return cost > COSTLIEST_UNSKIPPED_SIDE;
}

/* Runs a side for the lanes in `mask`. The others keep the values `before`, or are left undefined if that is NULL. */
static ir_node **widen_masked_side(widening *w, const ir_node *node, int side, const numbers *live, ir_node *chosen,
                                   ir_node **before)
{
    ir_graph *g = w->to;
    ir_node *outer_mask = w->mask, *any = NULL;
    w->mask = ir_binary(g, OP_AND, outer_mask, side ? ir_unary(g, OP_NOT, chosen) : chosen);
    if (must_be_skipped(w, node->regions[side])) {
        any = ir_any(g, w->mask);
        ir_open(g);
    }
    ir_node **values = widen_side(w, node, side, live);
    for (int i = 0; before && i < live->count; i++)
        values[i] = side ? ir_select(g, chosen, before[i], values[i]) : ir_select(g, chosen, values[i], before[i]);
    w->mask = outer_mask;
    if (!any)
        return values;
    ir_region *taken = ir_close_with(g, values, live->count);
    ir_open(g);
    for (int i = 0; i < live->count; i++)
        values[i] = before ? before[i] : widen_splat(w, ir_const(g, values[i]->dtype, (scalar){0}));
    return ir_add_if(g, any, taken, ir_close_with(g, values, live->count));
}

/* The side that may be skipped comes last, so that its selects are skipped with it. At a loop's test, lanes that have
 * already ended take the side that changes nothing. */
static void widen_branch(widening *w, const ir_node *node)
{
    numbers live = widen_live_results(w, node);
    if (!pass_diverges(node, w->varies)) {
        ir_region *sides[2];
        for (int side = 0; side < 2; side++) {
            ir_open(w->to);
            sides[side] = ir_close_with(w->to, widen_side(w, node, side, &live), live.count);
        }
        widen_set_results(w, node, &live, ir_add_if(w->to, ir_image(&w->cloner, node->args[0]), sides[0], sides[1]));
        return;
    }
    ir_node *chosen = widen_vector(w, node->args[0]);
    chosen = ir_is_loop_test(node) ? ir_binary(w->to, OP_AND, w->mask, chosen) : chosen;
    int first = !must_be_skipped(w, node->regions[1]) && !ir_region_has(node->regions[1], IR_CHECK);
    ir_node **values = widen_masked_side(w, node, first, &live, chosen, NULL);
    widen_set_results(w, node, &live, widen_masked_side(w, node, !first, &live, chosen, values));
}

static bool is_masked_access(const ir_node *node, const void *context)
{
    const widening *w = context;
    return (node->kind == IR_READ || node->kind == IR_WRITE) && !w->varies[node->args[ACCESS_MEMORY]->id] &&
           w->varies[node->args[ACCESS_OFFSET]->id] && !w->packed &&
           !(node->args[ACCESS_MEMORY]->kind == IR_BUFFER && node->args[ACCESS_MEMORY]->buffer->padded);
}

/* Whole vectors get a copy of the body without masks, unless the body is large for what that saves. */
static bool wants_unmasked_copy(const widening *w, const ir_region *body)
{
    return ir_region_size(body) <= LARGEST_DOUBLED_BODY / (w->machine->cheap_masks ? 3 : 1) &&
           ir_region_any(body, is_masked_access, w);
}

/* `left` counts the iterations from the first lane on, and `early`, if any, the lanes before the loop's start. */
static void widen_body(widening *w, const ir_node *node, ir_node *early, ir_node *left, bool whole)
{
    ir_graph *g = w->to;
    ir_node *numbers = widen_ramp(w, ir_int(g, 0), ir_int(g, 1));
    w->mask = whole ? ir_bool(g, true) : ir_binary(g, OP_LT, numbers, widen_splat(w, left));
    if (early && !whole)
        w->mask = ir_binary(g, OP_AND, w->mask, ir_binary(g, OP_GE, numbers, widen_splat(w, early)));
    w->in_range = early ? NULL : w->mask;
    w->owners = node->loop->kind == LOOP_MAP ? w->mask : NULL;
    ir_clone_nodes(&w->cloner, ir_body(node));
}

/* Whether an iteration can run twice: it reads nothing that the loop writes, apart from its own buffers. */
static bool is_idempotent(const widening *w, const ir_region *body)
{
    table written = {.memory = w->cloner.scratch};
    for (int reading = 0; reading < 2; reading++) {
        for (const ir_node *node = ir_first(body); node; node = ir_next(body, node)) {
            const void *memory = node->args + ACCESS_MEMORY;
            if (node->kind == IR_WRITE && !w->varies[node->args[ACCESS_MEMORY]->id])
                *table_place(&written, memory, sizeof *node->args) = (void *)node;
            if (node->kind == IR_TRANSFER ||
                (node->kind == IR_READ && table_find(&written, memory, sizeof *node->args)))
                return false;
        }
    }
    return true;
}

/* Where masks are costly, the last vector steps back to be a whole one, if that does no harm. */
static void widen_lane_loop(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    w->lanes = node->loop->requests.lanes;
    w->packed = node->loop->run.packed;
    widen_find_varying(w, node);
    ir_node *lo = ir_image(&w->cloner, ir_lo(node, 0)), *skew = widen_stream_skew(w, node);
    ir_node *bounds[] = {skew ? ir_minus(g, lo, skew) : lo, ir_image(&w->cloner, ir_hi(node, 0))};
    ir_open(g)->stops_hoisting = node->loop->run.parallel;
    ir_node *first = ir_add_index(g, bounds[0], bounds[1]);
    bool has_copy = wants_unmasked_copy(w, ir_body(node));
    if (has_copy && !skew && !w->machine->cheap_masks && !node->loop->run.parallel &&
        !ir_region_has(ir_body(node), IR_LOOP) && is_idempotent(w, ir_body(node)))
        first = ir_binary(g, OP_MIN, first, ir_binary(g, OP_MAX, lo, ir_offset(g, bounds[1], -w->lanes)));
    ir_node *left = ir_minus(g, bounds[1], first);
    ir_node *early = skew ? ir_minus(g, lo, first) : NULL;
    widen_set(w, ir_index(node, 0), first);
    w->strides[ir_index(node, 0)->id] = ir_int(g, 1);
    if (has_copy) {
        ir_region *sides[2];
        for (int side = 0; side < 2; side++) {
            ir_open(g);
            widen_body(w, node, early, left, side == 0);
            sides[side] = ir_close(g);
        }
        ir_node *whole = ir_binary(g, OP_GE, left, ir_int(g, w->lanes));
        ir_add_if(g, skew ? ir_binary(g, OP_AND, whole, ir_binary(g, OP_GE, first, lo)) : whole, sides[0], sides[1]);
    } else {
        widen_body(w, node, early, left, node->loop->run.whole && !skew);
    }
    ir_loop how = *node->loop;
    how.run.step = ir_int(g, w->lanes);
    how.run.most = how.run.most ? ir_offset(g, ir_image(&w->cloner, how.run.most), skew ? w->lanes - 1 : 0) : NULL;
    how.requests.lanes = w->lanes = 0;
    ir_close_loop(g, how, bounds, NULL);
}

static bool widen_node(ir_cloner *c, ir_node *node)
{
    widening *w = (widening *)c;
    if (!w->lanes && !(node->kind == IR_LOOP && node->loop->requests.lanes))
        return false;
    if (!w->lanes)
        widen_lane_loop(w, node);
    else if (node->kind == IR_IF)
        widen_branch(w, node);
    else if (node->kind == IR_LOOP)
        widen_inner_loop(w, node);
    else
        widen_simple(w, node);
    return true;
}

ir_graph *pass_widen(arena *parent, const ir_graph *graph, const target *machine)
{
    widening w = {.cloner.hook = widen_node, .machine = machine};
    ir_clone_begin(&w.cloner, parent, graph, true);
    w.to = w.cloner.to;
    w.varies = NEW_ARRAY(w.cloner.scratch, bool, graph->node_count);
    w.uses = ir_find_uses(w.cloner.scratch, graph);
    w.aligned = NEW_ARRAY(w.cloner.scratch, ir_node *, graph->node_count);
    w.strides = NEW_ARRAY(w.cloner.scratch, ir_node *, graph->node_count);
    w.masks_at_birth = NEW_ARRAY(w.cloner.scratch, ir_node *, graph->node_count);
    return ir_clone_finish(&w.cloner);
}
