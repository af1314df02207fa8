/* If-conversion, for loops and branches in lanes. Where the lanes agree, control flow stays as it is. Where they part,
 * `if c { a } else { b }` runs both sides under masks and selects, and a loop runs until its last lane has ended. */
#include "base/table.h"
#include "ir/uses.h"
#include "passes/widening.h"

enum { COSTLIEST_UNSKIPPED_SIDE = 24, LARGEST_DOUBLED_BODY = 400 };

/* The live results of a loop or branch, by their numbers. */
typedef VEC(int) numbers;

static numbers live_results(const widening *w, const ir_node *node)
{
    numbers live = {0};
    for (int i = 0; i < node->result_count; i++)
        if (w->cloner.live[node->results[i]->id])
            vec_push(w->cloner.scratch, live, i);
    return live;
}

/* `value` in the form that `result` has. */
static ir_node *shaped_for(widening *w, const ir_node *result, const ir_node *value)
{
    return w->varies[result->id] ? widen_vector(w, value) : ir_image(&w->cloner, value);
}

static ir_node **widen_side(widening *w, const ir_node *node, int side, const numbers *live)
{
    ir_node **values = NEW_ARRAY(w->cloner.scratch, ir_node *, 2 * live->count + 2);
    ir_clone_nodes(&w->cloner, node->regions[side]);
    for (int i = 0; i < live->count; i++)
        values[i] = shaped_for(w, node->results[live->at[i]], node->regions[side]->results.at[live->at[i]]);
    return values;
}

static void set_results(widening *w, const ir_node *node, const numbers *live, ir_node *const *values)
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
        cost += node->kind == IR_READ && widen_is_gather(w, node->args[ACCESS_OFFSET]) ? COSTLIEST_UNSKIPPED_SIDE + 1
                                                                                       : ir_node_cost(node);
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
    numbers live = live_results(w, node);
    if (!pass_diverges(node, w->varies)) {
        ir_region *sides[2];
        for (int side = 0; side < 2; side++) {
            ir_open(w->to);
            sides[side] = ir_close_with(w->to, widen_side(w, node, side, &live), live.count);
        }
        set_results(w, node, &live, ir_add_if(w->to, ir_image(&w->cloner, node->args[0]), sides[0], sides[1]));
        return;
    }
    ir_node *chosen = widen_vector(w, node->args[0]);
    chosen = ir_is_loop_test(node) ? ir_binary(w->to, OP_AND, w->mask, chosen) : chosen;
    int first = !must_be_skipped(w, node->regions[1]) && !ir_region_has(node->regions[1], IR_CHECK);
    ir_node **values = widen_masked_side(w, node, first, &live, chosen, NULL);
    set_results(w, node, &live, widen_masked_side(w, node, !first, &live, chosen, values));
}

/* The bounds, the live states' initial values, and room for as many more and a mask. */
static ir_node **loop_operands(widening *w, const ir_node *node, const numbers *live)
{
    ir_node **args = NEW_ARRAY(w->cloner.scratch, ir_node *, 3 + 2 * live->count);
    args[0] = ir_image(&w->cloner, ir_lo(node, 0));
    args[1] = ir_image(&w->cloner, ir_hi(node, 0));
    for (int i = 0; i < live->count; i++)
        args[2 + i] = shaped_for(w, node->results[live->at[i]], ir_initial(node, live->at[i]));
    return args;
}

/* Opens the body and gives its index. */
static ir_node *open_body(widening *w, const ir_node *node, const numbers *live, ir_node *const *args)
{
    ir_node *index = ir_open_loop(w->to, args[0], args[1]);
    for (int i = 0; i < live->count; i++)
        widen_set(w, ir_state(node, live->at[i]), ir_add_state(w->to, args[2 + i], NULL));
    return index;
}

static void widen_uniform_loop(widening *w, const ir_node *node)
{
    numbers live = live_results(w, node);
    ir_node **args = loop_operands(w, node, &live);
    widen_set(w, ir_index(node, 0), open_body(w, node, &live, args));
    ir_node **next = widen_side(w, node, 0, &live);
    ir_loop how = ir_loop_image(&w->cloner, node);
    how.states = live.count;
    if (how.kind == LOOP_WHILE)
        next[live.count] = ir_image(&w->cloner, vec_last(ir_body(node)->results));
    set_results(w, node, &live, ir_close_loop(w->to, how, args, next));
}

static ir_node *bound_of(widening *w, const ir_node *bound)
{
    return w->varies[bound->id] ? widen_vector(w, bound) : ir_image(&w->cloner, bound);
}

/* Gives the loop's own index for iteration `count`, and returns the lanes that have another iteration after it. */
static ir_node *count_iteration(widening *w, const ir_node *node, ir_node *count)
{
    ir_graph *g = w->to;
    ir_node *lo = bound_of(w, ir_lo(node, 0)), *hi = bound_of(w, ir_hi(node, 0)),
            *step = ir_image(&w->cloner, node->loop->run.step);
    ir_node *distance = ir_times(g, count, step), *last = ir_combine(g, OP_SUB, hi, ir_int(g, 1));
    if (!node->loop->backward) {
        ir_node *index = ir_combine(g, OP_ADD, lo, distance);
        widen_set(w, ir_index(node, 0), index);
        return ir_is_const(step, 1) ? ir_combine(g, OP_LT, index, last)
                                    : ir_combine(g, OP_GT, ir_combine(g, OP_SUB, hi, index), step);
    }
    if (!ir_is_const(step, 1))
        last = ir_combine(g, OP_SUB, last, ir_combine(g, OP_MOD, ir_combine(g, OP_SUB, last, lo), step));
    ir_node *index = ir_combine(g, OP_SUB, last, distance);
    widen_set(w, ir_index(node, 0), index);
    return ir_combine(g, OP_GT, index, lo);
}

static bool is_kept_by_test(const widening *w, const ir_node *loop, int state)
{
    const ir_node *next = ir_body(loop)->results.at[state], *test = next->kind == IR_RESULT ? next->args[0] : NULL;
    return test && test->kind == IR_IF && test->region == ir_body(loop) && ir_is_loop_test(test) &&
           pass_diverges(test, w->varies) && w->varies[ir_state(loop, state)->id] &&
           test->regions[1]->results.at[next->value.i] == ir_state(loop, state);
}

/* Becomes a while loop that also carries the lanes that are still going. Those may agree on a state, such as a search's
 * level, which then stays a scalar beside the vector of what each lane has ended with. */
static void widen_divergent_loop(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    ir_cloner *c = &w->cloner;
    numbers live = live_results(w, node), agreed = {0};
    vec_each (each, live)
        if (!w->varies[ir_state(node, *each)->id])
            vec_push(c->scratch, agreed, *each);
    bool is_while = node->loop->kind == LOOP_WHILE;
    int states = live.count + 1 + agreed.count;
    ir_node **args = loop_operands(w, node, &live), *outer_mask = w->mask;
    ir_node *starts =
        is_while ? ir_bool(g, true) : ir_combine(g, OP_LT, bound_of(w, ir_lo(node, 0)), bound_of(w, ir_hi(node, 0)));
    args[0] = ir_int(g, 0);
    args[1] = ir_int(g, INT64_MAX);
    args[2 + live.count] = widen_splat(w, ir_binary(g, OP_AND, outer_mask, starts));
    ir_node *any = is_while ? starts : ir_any(g, args[2 + live.count]);

    ir_open(g);
    ir_node *count = open_body(w, node, &live, args), *active = w->mask = ir_add_state(g, args[2 + live.count], NULL);
    for (int i = 0; i < agreed.count; i++) {
        args[3 + live.count + i] = ir_image(c, ir_initial(node, agreed.at[i]));
        widen_set(w, ir_state(node, agreed.at[i]), ir_add_state(g, args[3 + live.count + i], NULL));
    }
    ir_node *was_searching = w->searching;
    w->searching = count;
    ir_node *goes_on = count_iteration(w, node, count), **next = widen_side(w, node, 0, &live);
    w->searching = was_searching;
    if (is_while)
        goes_on = widen_vector(w, vec_last(ir_body(node)->results));
    for (int i = 0; i < live.count; i++)
        if (!is_kept_by_test(w, node, live.at[i]))
            next[i] = ir_select(g, active, next[i], g->current->params.at[1 + i]);
    next[live.count] = ir_binary(g, OP_AND, active, widen_splat(w, goes_on));
    for (int i = 0; i < agreed.count; i++)
        next[live.count + 1 + i] = ir_image(c, ir_next_state(node, agreed.at[i]));
    next[states] = ir_any(g, next[live.count]);
    w->mask = outer_mask;
    ir_node **results = ir_close_loop(g, (ir_loop){.kind = LOOP_WHILE, .states = states}, args, next);
    set_results(w, node, &live, ir_close_if(g, any, results, args + 2, live.count));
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
    pass_find_varying(node, w->varies);
    w->lanes = node->loop->requests.lanes;
    w->packed = node->loop->run.packed;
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
        (pass_diverges(node, w->varies) ? widen_divergent_loop : widen_uniform_loop)(w, node);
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
    w.strides = NEW_ARRAY(w.cloner.scratch, ir_node *, graph->node_count);
    w.masks_at_birth = NEW_ARRAY(w.cloner.scratch, ir_node *, graph->node_count);
    return ir_clone_finish(&w.cloner);
}
