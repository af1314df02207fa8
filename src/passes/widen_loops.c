/* Loops within lanes. One on which the lanes agree stays as it is, and any other runs until its last lane has ended. */
#include "ir/uses.h"
#include "passes/widening.h"

/* The bounds, the live states' initial values, and room for as many more and a mask. */
static ir_node **loop_operands(widening *w, const ir_node *node, const numbers *live)
{
    ir_node **args = NEW_ARRAY(w->cloner.scratch, ir_node *, 3 + 2 * live->count);
    args[0] = ir_image(&w->cloner, ir_lo(node, 0));
    args[1] = ir_image(&w->cloner, ir_hi(node, 0));
    for (int i = 0; i < live->count; i++)
        args[2 + i] = widen_like(w, node->results[live->at[i]], ir_initial(node, live->at[i]));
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
    numbers live = widen_live_results(w, node);
    ir_node **args = loop_operands(w, node, &live);
    widen_set(w, ir_index(node, 0), open_body(w, node, &live, args));
    ir_node **next = widen_side(w, node, 0, &live);
    ir_loop how = ir_loop_image(&w->cloner, node);
    how.states = live.count;
    if (how.kind == LOOP_WHILE)
        next[live.count] = ir_image(&w->cloner, vec_last(ir_body(node)->results));
    widen_set_results(w, node, &live, ir_close_loop(w->to, how, args, next));
}

static ir_node *bound_of(widening *w, const ir_node *bound)
{
    return widen_like(w, bound, bound);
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

/* Where the lanes start an aligned loop, or stand in it. `values` are its live states. */
static ir_node *lane_levels(widening *w, const ir_node *node, const numbers *live, ir_node *const *values)
{
    const ir_node *level = w->aligned[node->id];
    for (int i = 0; i < live->count; i++)
        if (ir_state(node, live->at[i]) == level)
            return values[i];
    return node->loop->backward ? ir_combine(w->to, OP_SUB, widen_vector(w, ir_hi(node, 0)), ir_int(w->to, 1))
                                : widen_vector(w, ir_lo(node, 0));
}

static bool aligns_downward(const widening *w, const ir_node *node)
{
    const ir_node *level = w->aligned[node->id];
    return ir_is_index(level) ? node->loop->backward : ir_unit_step(node, (int)level->value.i - 1) < 0;
}

/* Gives an aligned loop its index for iteration `count`, and returns the lanes that have another iteration after it. */
static ir_node *align_iteration(widening *w, const ir_node *node, ir_node *count, ir_node *first, ir_node *starts)
{
    ir_graph *g = w->to;
    bool downward = aligns_downward(w, node);
    ir_node *level = (downward ? ir_minus : ir_plus)(g, ir_cast(g, first, SCAN_I64), count);
    if (node->loop->kind == LOOP_WHILE) {
        level = widen_splat(w, level);
        starts = ir_cast(g, starts, SCAN_I64);
        widen_set(w, ir_index(node, 0), ir_binary(g, OP_SUB, downward ? starts : level, downward ? level : starts));
        return NULL;
    }
    widen_set(w, ir_index(node, 0), level);
    return downward ? ir_combine(g, OP_GT, level, bound_of(w, ir_lo(node, 0)))
                    : ir_combine(g, OP_LT, ir_offset(g, level, 1), bound_of(w, ir_hi(node, 0)));
}

/* A state's next value in each lane. One that counts needs no select. */
static ir_node *next_by_lane(widening *w, const ir_node *node, int state, ir_node *now, ir_node *next, ir_node *going)
{
    int step = w->varies[ir_state(node, state)->id] ? 0 : ir_unit_step(node, state);
    if (!step)
        return is_kept_by_test(w, node, state) ? next : ir_select(w->to, w->mask, next, now);
    bool always_steps = ir_body(node)->results.at[state] == ir_next_state(node, state);
    return ir_binary(w->to, step > 0 ? OP_ADD : OP_SUB, now,
                     ir_cast(w->to, always_steps ? w->mask : going, now->dtype));
}

/* Adds a while loop that runs as long as some lane is active. `start` has the live states and then the lanes that have
 * not ended, and so has the result. If `first` is not NULL, each of those is active only from its own level on.
 * The lanes may agree on a state, such as a search's level, which then stays a scalar beside the vector of what each
 * lane has ended with. */
static ir_node **step_lanes(widening *w, const ir_node *node, const numbers *live, ir_node *const *start,
                            ir_node *first)
{
    ir_graph *g = w->to;
    ir_cloner *c = &w->cloner;
    ir_node *starts = first ? lane_levels(w, node, live, start) : NULL;
    ir_nodes args = {0};
    numbers agreed = {0};
    vec_push(c->scratch, args, ir_int(g, 0));
    vec_push(c->scratch, args, ir_int(g, INT64_MAX));
    for (int i = 0; i <= live->count; i++)
        vec_push(c->scratch, args, start[i]);
    if (first)
        vec_push(c->scratch, args, ir_binary(g, OP_AND, start[live->count], ir_combine(g, OP_EQ, starts, first)));
    int masks_end = args.count - 2;
    vec_each (each, *live) {
        const ir_node *state = ir_state(node, *each);
        if (w->varies[state->id])
            continue;
        vec_push(c->scratch, agreed, *each);
        vec_push(c->scratch, args, state == w->aligned[node->id] ? first : ir_image(c, ir_initial(node, *each)));
    }
    int states = args.count - 2;
    ir_node *count = open_body(w, node, live, args.at), *outer_mask = w->mask, *was_searching = w->searching;
    for (int i = live->count; i < states; i++)
        ir_add_state(g, args.at[2 + i], NULL);
    ir_node **now = g->current->params.at + 1, **next = NEW_ARRAY(c->scratch, ir_node *, states + 1);
    for (int i = 0; i < agreed.count; i++)
        widen_set(w, ir_state(node, agreed.at[i]), now[masks_end + i]);
    w->mask = now[masks_end - 1];
    w->searching = count;
    ir_node *goes_on = first ? align_iteration(w, node, count, first, starts) : count_iteration(w, node, count);
    ir_node **given = widen_side(w, node, 0, live);
    if (node->loop->kind == LOOP_WHILE)
        goes_on = widen_vector(w, vec_last(ir_body(node)->results));
    ir_node *going = next[live->count] = ir_binary(g, OP_AND, w->mask, widen_splat(w, goes_on));
    for (int i = 0; i < live->count; i++)
        next[i] = next_by_lane(w, node, live->at[i], now[i], given[i], going);
    for (int i = 0; i < agreed.count; i++)
        next[masks_end + i] = ir_image(c, ir_next_state(node, agreed.at[i]));
    if (first) {
        const ir_node *level = w->aligned[node->id];
        ir_node *reached = ir_is_index(level) ? ir_offset(g, ir_image(c, level), node->loop->backward ? -1 : 1)
                                              : ir_image(c, ir_next_state(node, (int)level->value.i - 1));
        ir_node *waiting = ir_binary(g, OP_AND, now[live->count], ir_unary(g, OP_NOT, w->mask));
        next[live->count] = ir_binary(g, OP_OR, going, waiting);
        next[live->count + 1] =
            ir_binary(g, OP_OR, going, ir_binary(g, OP_AND, waiting, ir_combine(g, OP_EQ, starts, reached)));
    }
    next[states] = ir_any(g, next[masks_end - 1]);
    w->mask = outer_mask;
    w->searching = was_searching;
    return ir_close_loop(g, (ir_loop){.kind = LOOP_WHILE, .states = states}, args.at, next);
}

/* Each round begins at the earliest level of the lanes that are left, so the levels that no lane needs are skipped. */
static ir_node **step_aligned_lanes(widening *w, const ir_node *node, const numbers *live, ir_node *const *args)
{
    ir_graph *g = w->to;
    ir_open_loop(g, args[0], args[1]);
    for (int i = 0; i <= live->count; i++)
        ir_add_state(g, args[2 + i], NULL);
    ir_node **now = g->current->params.at + 1, *levels = lane_levels(w, node, live, now);
    ir_node *flip = ir_int(g, -aligns_downward(w, node)), *wide = ir_cast(g, levels, SCAN_I64);
    ir_node *first = widen_least(w, now[live->count], ir_combine(g, OP_XOR, wide, flip));
    first = ir_cast(g, ir_binary(g, OP_XOR, first, flip), levels->dtype);
    ir_node **next = COPY_ARRAY(w->cloner.scratch, step_lanes(w, node, live, now, first), live->count + 2);
    next[live->count + 1] = ir_any(g, next[live->count]);
    return ir_close_loop(g, (ir_loop){.kind = LOOP_WHILE, .states = live->count + 1}, args, next);
}

static void widen_divergent_loop(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    numbers live = widen_live_results(w, node);
    bool is_while = node->loop->kind == LOOP_WHILE;
    ir_node **args = loop_operands(w, node, &live);
    ir_node *starts =
        is_while ? ir_bool(g, true) : ir_combine(g, OP_LT, bound_of(w, ir_lo(node, 0)), bound_of(w, ir_hi(node, 0)));
    args[0] = ir_int(g, 0);
    args[1] = ir_int(g, INT64_MAX);
    args[2 + live.count] = widen_splat(w, ir_binary(g, OP_AND, w->mask, starts));
    ir_node *any = is_while ? starts : ir_any(g, args[2 + live.count]);
    ir_open(g);
    ir_node **results =
        w->aligned[node->id] ? step_aligned_lanes(w, node, &live, args) : step_lanes(w, node, &live, args + 2, NULL);
    widen_set_results(w, node, &live, ir_close_if(g, any, results, args + 2, live.count));
}

void widen_inner_loop(widening *w, const ir_node *node)
{
    (pass_diverges(node, w->varies) ? widen_divergent_loop : widen_uniform_loop)(w, node);
}

/* ---- Which loops to align ---- */

/* The accesses within a loop that are not to neighbouring elements. */
static int count_scattered(const widening *w, const ir_node *lanes, const ir_node *loop)
{
    int count = 0;
    for (const ir_node *node = ir_first(ir_body(loop)); node; node = ir_next(ir_body(loop), node)) {
        if ((node->kind != IR_READ && node->kind != IR_WRITE) || !w->cloner.live[node->id])
            continue;
        ir_sum terms;
        ir_sum_of(node->args[ACCESS_OFFSET], &terms);
        bool is_scattered = false;
        for (int i = 0; i < terms.count; i++)
            is_scattered = is_scattered || (w->varies[terms.atoms[i]->id] &&
                                            (terms.atoms[i] != ir_index(lanes, 0) || terms.coefficients[i] != 1));
        count += is_scattered;
    }
    return count;
}

static void forget_varying(ir_node *node, void *context)
{
    bool *varies = context;
    for (int i = -1; i < node->result_count; i++)
        varies[(i < 0 ? node : node->results[i])->id] = false;
    for (int i = 0; node->kind == IR_LOOP && i < ir_body(node)->params.count; i++)
        varies[ir_body(node)->params.at[i]->id] = false;
}

/* Tries every loop that could be aligned, and then takes back those in which it gains too little. */
void widen_find_varying(widening *w, const ir_node *lanes)
{
    typedef struct attempt {
        const ir_node *loop;
        int scattered;
    } attempt;
    VEC(attempt) attempts = {0};
    pass_find_varying(lanes, w->varies, NULL);
    for (const ir_node *node = ir_first(ir_body(lanes)); node && !w->packed; node = ir_next(ir_body(lanes), node))
        if (node->kind == IR_LOOP && (w->aligned[node->id] = ir_level_to_align(node, w->varies)))
            vec_push(w->cloner.scratch, attempts, ((attempt){node, count_scattered(w, lanes, node)}));
    for (bool changed = attempts.count > 0; changed;) {
        ir_visit(ir_body(lanes), forget_varying, w->varies);
        pass_find_varying(lanes, w->varies, w->aligned);
        changed = false;
        vec_each (each, attempts) {
            const ir_node *loop = each->loop, *level = w->aligned[loop->id];
            if (!level || (w->cloner.live[level->id] && level == ir_level_to_align(loop, w->varies) &&
                           pass_diverges(loop, w->varies) &&
                           ir_is_worth_aligning(loop, each->scattered - count_scattered(w, lanes, loop))))
                continue;
            w->aligned[loop->id] = NULL;
            changed = true;
        }
    }
}
