#include "rewrite/tree.h"

#include "rewrite/access.h"

enum {
    STEPS_IN_A_BLOCK = 4160,        /* not a power of two, or the lanes' blocks would fall on the same cache sets */
    STEPS_FOR_A_STATE_ELEMENT = 32, /* which each block must clear, and the carry merge */
    LARGEST_COPIED_STATE = 1 << 16,
    BLOCKS_FOR_A_THREAD = 64, /* in a scan's round */
    ROUNDS_IN_ONE = 4,        /* where nothing is read twice */
    FEWEST_SHARED_BLOCKS = 32,
    THREADS_FOR_TWO_PASSES = 4,   /* where summaries cost as much as the steps, a scan needs these threads to gain, */
    BLOCKS_FOR_TWO_PASSES = 4096, /* or must be waiting for memory */
    THREADS_ASSUMED_WITH_CHECKS = 8,
    VECTORS_IN_A_BLOCK = 4,
    STEPS_IN_A_PIECE = 64,
    UNROLLED_STEPS = 4,
    COSTLIEST_OVERLAPPED_STEP = 30 /* a costlier one gains more from lanes than from overlap */
};

static ir_graph *graph_of(const tree *t)
{
    return t->summaries.base.cloner.to;
}

static int state_count(const replacement *r)
{
    return r->loop->loop->states;
}

/* The index of the iteration that has `before` others before it. */
static ir_node *index_after(replacement *r, ir_node *before)
{
    ir_cloner *c = &r->cloner;
    return r->loop->loop->backward ? ir_minus(c->to, ir_offset(c->to, ir_image(c, ir_hi(r->loop, 0)), -1), before)
                                   : ir_plus(c->to, ir_image(c, ir_lo(r->loop, 0)), before);
}

/* The argument that a yield replaces, if the loop reads it only at its own level and so can overwrite it; or NULL. */
static ir_node *overwritten_argument(const replacement *r, const ir_node *yielded)
{
    int output = output_of(r->rw, yielded, NULL);
    if (output < 0 || yielded->rank != 1 || r->rw->request->program->arguments.at[output].role != SCAN_IN_PLACE)
        return NULL;
    ir_node *old = r->cloner.from->arguments.at[output];
    vec_each (use, r->rw->now->uses[old->id])
        if (ir_encloses(ir_body(r->loop), use->region) &&
            !(use->user && use->user->kind == IR_LOAD && use->user->args[1] == ir_index(r->loop, 0)))
            return NULL;
    return ir_lo(old, 0) == ir_lo(yielded, 0) && ir_hi(old, 0) == ir_hi(yielded, 0) ? old : NULL;
}

/* Makes copies of the body read such arguments from the arrays that are replacing them; or, with none, stop that. */
static void redirect_reads(replacement *r, const ir_nodes *values)
{
    for (int i = state_count(r); i < r->loop->result_count; i++) {
        const ir_node *old = overwritten_argument(r, r->loop->results[i]);
        if (old)
            r->cloner.image[old->id] = values ? values->at[i] : r->cloner.to->arguments.at[old->value.i];
    }
}

ir_nodes initial_values(replacement *r)
{
    ir_cloner *c = &r->cloner;
    ir_nodes values = images_of(r, r->loop->args + 2, state_count(r));
    for (int i = state_count(r); i < r->loop->result_count; i++) {
        const ir_node *yielded = r->loop->results[i], *old = overwritten_argument(r, yielded);
        ir_node blank = {.kind = IR_STACK,
                         .dtype = yielded->dtype,
                         .rank = yielded->rank,
                         .range = images_of(r, yielded->range, 2 * yielded->rank).at,
                         .name = yielded->name};
        vec_push(c->scratch, values, old ? ir_image(c, old) : ir_add(c->to, &blank));
    }
    return values;
}

/* One step of the loop as it was, with its yields stored. */
static ir_nodes run_step(replacement *r, ir_node *index, ir_nodes values)
{
    redirect_reads(r, &values);
    ir_nodes next = copy_iteration(r, r->loop, index, part_of(values, 0, state_count(r)));
    redirect_reads(r, NULL);
    for (int i = state_count(r); i < next.count; i++)
        next.at[i] = updated_at(r, values.at[i], index, next.at[i]);
    return next;
}

void write_remainder(replacement *r, ir_nodes values, ir_node *taken)
{
    ir_cloner *c = &r->cloner;
    ir_node *lo = ir_image(c, ir_lo(r->loop, 0)), *hi = ir_image(c, ir_hi(r->loop, 0));
    const ir_loop *old = r->loop->loop;
    ir_loop head = {.kind = old->yields ? LOOP_FOLD : old->kind,
                    .backward = old->backward,
                    .names = {old->names[0]},
                    .marks.identity = old->marks.identity};
    new_loop rest = old->backward ? open_loop_like(r, head, lo, ir_minus(c->to, hi, taken), values)
                                  : open_loop_like(r, head, ir_plus(c->to, lo, taken), hi, values);
    for (int i = 0; i < state_count(r); i++)
        rest.states.at[i]->name = ir_state(r->loop, i)->name;
    values = close_loop(r, &rest, run_step(r, rest.index, rest.states), MODE_SEQUENTIAL, 0);
    for (int i = 0; i < values.count; i++)
        ir_set_image(c, r->loop->results[i], values.at[i]);
}

/* The summary of `count` steps, the first with `before` others before it, and each `stride` after the last. */
static ir_nodes summarise_steps(tree *t, ir_nodes states, ir_node *before, ir_node *count, int stride)
{
    ir_graph *g = graph_of(t);
    replacement *r = &t->summaries.base;
    new_loop steps = open_loop(r, LOOP_FOLD, "sum", ir_int(g, 0), count, empty_summary(&t->summaries, states));
    ir_node *index = index_after(r, ir_plus(g, before, ir_scaled(g, steps.index, stride)));
    return close_loop(r, &steps, extended_summary(&t->summaries, steps.states, index), MODE_SEQUENTIAL, 0);
}

static ir_nodes rows_at(replacement *r, ir_nodes arrays, ir_node *index)
{
    ir_nodes rows = {0};
    vec_each (each, arrays)
        vec_push(r->cloner.scratch, rows, row_at(r, *each, index));
    return rows;
}

/* Steps that commute are dealt out to the lanes in turn, so that each vector is contiguous. */
static bool deals_steps(const tree *t)
{
    return t->summaries.steps.commutes && t->lanes > 1 && t->length->kind == IR_CONST &&
           t->length->value.i % t->lanes == 0;
}

static ir_nodes summarise_dealt_steps(tree *t, ir_nodes states, ir_node *before)
{
    ir_graph *g = graph_of(t);
    replacement *r = &t->summaries.base;
    ir_node *zero = ir_int(g, 0), *width = ir_int(g, t->lanes);
    new_loop lanes = open_loop(r, LOOP_MAP, "lane", zero, width, (ir_nodes){0});
    ir_node *first = r->loop->loop->backward ? ir_minus(g, ir_offset(g, before, t->lanes - 1), lanes.index)
                                             : ir_plus(g, before, lanes.index);
    ir_nodes parts = summarise_steps(t, states, first, ir_int(g, t->length->value.i / t->lanes), t->lanes);
    parts = close_loop(r, &lanes, parts, MODE_SEQUENTIAL, t->lanes);
    new_loop merge = open_loop(r, LOOP_FOLD, "merge", zero, width, empty_summary(&t->summaries, states));
    ir_nodes merged = applied_summary(&t->summaries, rows_at(r, parts, merge.index), merge.states, NULL);
    return close_loop(r, &merge, merged, MODE_SEQUENTIAL, 0);
}

/* A loop over a round's blocks, of which the last round may lack some. */
typedef struct block_loop {
    new_loop loop;
    ir_node *number, *exists, *before;
} block_loop;

static block_loop open_blocks(tree *t, loop_kind kind, const char *role, ir_node *round, ir_nodes initial)
{
    ir_graph *g = graph_of(t);
    new_loop loop = open_loop(&t->summaries.base, kind, role, ir_int(g, 0), t->blocks_in_round, initial);
    ir_node *number = ir_plus(g, ir_times(g, round, t->blocks_in_round), loop.index);
    block_loop open = {loop, number, ir_binary(g, OP_LT, number, t->blocks), ir_times(g, number, t->length)};
    begin_branch(&t->summaries.base);
    return open;
}

static ir_nodes summarise_blocks(tree *t, ir_node *round, ir_nodes states)
{
    replacement *r = &t->summaries.base;
    /* As a scan with no state, it gets no lanes from `auto` either. */
    block_loop blocks = open_blocks(t, t->lanes > 1 ? LOOP_MAP : LOOP_SCAN, "block", round, (ir_nodes){0});
    ir_nodes summary = deals_steps(t) ? summarise_dealt_steps(t, states, blocks.before)
                                      : summarise_steps(t, states, blocks.before, t->length, 1);
    ir_region *taken = begin_otherwise(r, summary);
    summary = end_branch(r, blocks.exists, taken, empty_summary(&t->summaries, states));
    return close_loop(r, &blocks.loop, summary, MODE_PARALLEL, deals_steps(t) ? 0 : t->lanes);
}

/* Gives the states after the round, and for a scan then the arrays of those before each block. */
static ir_nodes carry_states(tree *t, ir_node *round, ir_nodes summaries, ir_nodes states)
{
    replacement *r = &t->summaries.base;
    bool is_scan = r->loop->loop->yields;
    block_loop blocks = open_blocks(t, is_scan ? LOOP_SCAN : LOOP_FOLD, "carry", round, states);
    ir_nodes before = blocks.loop.states, summary = rows_at(r, summaries, blocks.loop.index);
    ir_nodes after = applied_summary(&t->summaries, summary, before, index_after(r, blocks.before));
    after = end_guard(r, blocks.exists, after, before);
    return close_loop(r, &blocks.loop, is_scan ? joined_nodes(r, after, before) : after, MODE_SEQUENTIAL, 0);
}

/* Adds the step that is a round further on to `summary`, unless that is empty. */
static ir_nodes summarise_ahead(tree *t, ir_node *before, ir_nodes summary)
{
    ir_graph *g = graph_of(t);
    ir_node *index = index_after(&t->summaries.base, ir_plus(g, before, ir_times(g, t->blocks_in_round, t->length)));
    return summary.count ? extended_summary(&t->summaries, summary, index) : summary;
}

/* Writes a piece's buffers into `arrays` as whole vectors, which can bypass the caches. */
static ir_nodes copy_out(replacement *r, ir_nodes buffers, ir_node *lowest, ir_nodes arrays)
{
    ir_graph *g = r->cloner.to;
    new_loop copy = open_loop(r, LOOP_FOLD, "copy", ir_int(g, 0), ir_int(g, STEPS_IN_A_PIECE), arrays);
    copy.head.marks.disjoint = true;
    copy.stream = STREAM_BY_SIZE;
    arrays = rows_at(r, buffers, copy.index);
    for (int i = 0; i < arrays.count; i++)
        arrays.at[i] = updated_at(r, copy.states.at[i], ir_plus(g, lowest, copy.index), arrays.at[i]);
    return close_loop(r, &copy, arrays, MODE_SEQUENTIAL, natural_lanes(r->rw, r->loop));
}

static ir_nodes store_piece(tree *t, ir_node *before, ir_nodes values)
{
    ir_graph *g = graph_of(t);
    replacement *r = &t->summaries.base;
    int count = state_count(r), own = r->loop->result_count, carried = count + values.count - own;
    bool backward = r->loop->loop->backward;
    before = ir_offset(g, before, backward ? STEPS_IN_A_PIECE - 1 : 0);
    ir_node *lowest = index_after(r, before);
    new_loop steps = open_loop(r, LOOP_SCAN, "step", ir_int(g, 0), ir_int(g, STEPS_IN_A_PIECE),
                               joined_nodes(r, part_of(values, 0, count), part_of(values, own, carried - count)));
    steps.head.backward = backward;
    steps.unroll = t->overlaps ? UNROLLED_STEPS : 0;
    ir_nodes summary = summarise_ahead(t, (backward ? ir_minus : ir_plus)(g, before, steps.index),
                                       part_of(steps.states, count, carried - count));
    ir_nodes next = copy_iteration(r, r->loop, ir_plus(g, lowest, steps.index), part_of(steps.states, 0, count));
    next = joined_nodes(r, joined_nodes(r, part_of(next, 0, count), summary), part_of(next, count, own - count));
    next = close_loop(r, &steps, next, MODE_SEQUENTIAL, 0);
    ir_nodes arrays = copy_out(r, part_of(next, carried, own - count), lowest, part_of(values, count, own - count));
    return joined_nodes(r, joined_nodes(r, part_of(next, 0, count), arrays), part_of(next, count, summary.count));
}

/* Runs a block's steps on `values`: the states, the arrays, and perhaps a summary for the next round. */
static ir_nodes store_steps(tree *t, ir_node *before, ir_nodes values)
{
    ir_graph *g = graph_of(t);
    replacement *r = &t->summaries.base;
    int own = r->loop->result_count;
    bool has_pieces = t->lanes > 1 && t->length->kind == IR_CONST && t->length->value.i % STEPS_IN_A_PIECE == 0;
    for (int i = state_count(r); i < own; i++)
        has_pieces = has_pieces && r->loop->results[i]->rank == 1;
    new_loop steps = open_loop(r, LOOP_FOLD, has_pieces ? "piece" : "step", ir_int(g, 0),
                               has_pieces ? ir_int(g, t->length->value.i / STEPS_IN_A_PIECE) : t->length, values);
    before = ir_plus(g, before, ir_scaled(g, steps.index, has_pieces ? STEPS_IN_A_PIECE : 1));
    redirect_reads(r, &steps.states);
    if (has_pieces)
        return close_loop(r, &steps, store_piece(t, before, steps.states), MODE_SEQUENTIAL, 0);
    ir_nodes summary = summarise_ahead(t, before, part_of(steps.states, own, values.count - own));
    values = run_step(r, index_after(r, before), part_of(steps.states, 0, own));
    return close_loop(r, &steps, joined_nodes(r, values, summary), MODE_SEQUENTIAL, 0);
}

/* Gives the arrays, and then the summary of the next round's block if the rounds overlap. */
static ir_nodes store_block(tree *t, const block_loop *block, ir_nodes states)
{
    ir_graph *g = graph_of(t);
    replacement *r = &t->summaries.base;
    ir_nodes values = joined_nodes(r, states, block->loop.states), ahead = {0};
    ir_nodes nothing = t->overlaps ? empty_summary(&t->summaries, states) : (ir_nodes){0};
    ir_region *taken = NULL;
    if (t->overlaps) {
        begin_branch(r);
        ahead = store_steps(t, block->before, joined_nodes(r, values, nothing));
        taken = begin_otherwise(r, part_of(ahead, states.count, ahead.count - states.count));
    }
    values = store_steps(t, block->before, values);
    values = joined_nodes(r, part_of(values, states.count, values.count - states.count), nothing);
    if (!t->overlaps)
        return values;
    return end_branch(r, ir_binary(g, OP_LT, ir_plus(g, block->number, t->blocks_in_round), t->blocks), taken, values);
}

static ir_nodes store_blocks(tree *t, ir_node *round, ir_nodes starts, ir_nodes arrays)
{
    replacement *r = &t->summaries.base;
    block_loop blocks = open_blocks(t, t->overlaps ? LOOP_SCAN : LOOP_FOLD, "store", round, arrays);
    ir_nodes states = rows_at(r, starts, blocks.loop.index), skipped = blocks.loop.states;
    if (t->overlaps)
        skipped = joined_nodes(r, skipped, empty_summary(&t->summaries, states));
    arrays = end_guard(r, blocks.exists, store_block(t, &blocks, states), skipped);
    blocks.loop.head.marks.disjoint = true;
    return close_loop(r, &blocks.loop, arrays, MODE_PARALLEL, 0);
}

static ir_node *state_elements(tree *t, ir_nodes states)
{
    ir_node *total = ir_int(graph_of(t), 0);
    vec_each (each, states)
        if ((*each)->rank)
            total = ir_plus(graph_of(t), total, element_count(&t->summaries.base, *each));
    return total;
}

static int choose_lanes(tree *t, ir_nodes states)
{
    replacement *r = &t->summaries.base;
    site at = site_at(r->rw, position_of(r->loop, 0));
    if (!ir_is_const(state_elements(t, states), 0) || ir_region_has(ir_body(r->loop), IR_LOOP) ||
        find_related_level(r->rw, &at, level_has_lanes))
        return 1;
    int lanes = natural_lanes(r->rw, r->loop);
    return t->summaries.steps.commutes && !t->asked_length ? lanes * VECTORS_IN_A_BLOCK : lanes;
}

static ir_node *at_least(ir_graph *g, ir_node *value, int64_t least)
{
    return ir_binary(g, OP_GE, value, ir_int(g, least));
}

/* Whether a call gains by the tree. Where that would change a bit, the count of threads has no say. */
static ir_node *pays(tree *t, ir_nodes states, ir_node *threads)
{
    ir_graph *g = graph_of(t);
    ir_node *worthwhile = ir_binary(g, OP_LE, state_elements(t, states), ir_int(g, LARGEST_COPIED_STATE));
    if (!t->summaries.steps.is_exact || (deals_steps(t) && !t->summaries.base.loop->loop->yields))
        return worthwhile;
    worthwhile = ir_binary(g, OP_AND, worthwhile, at_least(g, threads, 2));
    if (t->summaries.base.loop->loop->yields && !deals_steps(t)) {
        ir_node *many = at_least(g, threads, THREADS_FOR_TWO_PASSES);
        worthwhile =
            ir_binary(g, OP_AND, worthwhile, ir_binary(g, OP_OR, many, at_least(g, t->blocks, BLOCKS_FOR_TWO_PASSES)));
    }
    return ir_binary(g, OP_AND, worthwhile, at_least(g, t->blocks, FEWEST_SHARED_BLOCKS));
}

/* Which fault is met first depends on the rounds, so with checks they ignore the threads. */
static void plan_rounds(tree *t, ir_nodes states)
{
    ir_graph *g = graph_of(t);
    replacement *r = &t->summaries.base;
    ir_node *threads = ir_region_has(ir_body(r->loop), IR_CHECK) ? ir_int(g, THREADS_ASSUMED_WITH_CHECKS)
                                                                 : ir_setting_node(g, SETTING_THREADS, 0);
    t->lanes = choose_lanes(t, states);
    t->overlaps =
        r->loop->loop->yields && t->lanes > 1 && ir_region_cost(ir_body(r->loop)) <= COSTLIEST_OVERLAPPED_STEP;
    t->length = t->asked_length ? ir_int(g, t->asked_length)
                                : ir_binary(g, OP_MAX, iterations_for(r, STEPS_IN_A_BLOCK),
                                            ir_scaled(g, state_elements(t, states), STEPS_FOR_A_STATE_ELEMENT));
    t->blocks = ir_binary(g, OP_FLOOR_DIV, iteration_count(r, r->loop), t->length);
    if (!t->asked_length)
        t->blocks = ir_select(g, pays(t, states, threads), t->blocks, ir_int(g, 0));
    named_count(r, t->length, "length");
    named_count(r, t->blocks, "blocks");
    t->blocks_in_round =
        ir_scaled(g, threads, (int64_t)BLOCKS_FOR_A_THREAD * (r->loop->loop->yields ? 1 : ROUNDS_IN_ONE));
    if (ir_is_invariant(t->blocks))
        t->blocks_in_round = ir_binary(g, OP_MAX, ir_binary(g, OP_MIN, t->blocks_in_round, t->blocks), ir_int(g, 1));
    named_count(r, t->blocks_in_round, "blocks_in_round");
}

ir_nodes write_rounds(tree *t, ir_nodes values, ir_node **taken)
{
    ir_graph *g = graph_of(t);
    replacement *r = &t->summaries.base;
    int count = state_count(r);
    plan_rounds(t, part_of(values, 0, count));
    *taken = ir_times(g, t->blocks, t->length);
    redirect_reads(r, &values);
    ir_nodes first = t->overlaps ? summarise_blocks(t, ir_int(g, 0), part_of(values, 0, count)) : (ir_nodes){0};
    new_loop rounds = open_loop(r, LOOP_FOLD, "round", ir_int(g, 0),
                                named_count(r, ir_ceil_div(g, t->blocks, t->blocks_in_round), "rounds"),
                                joined_nodes(r, values, first));
    ir_nodes states = part_of(rounds.states, 0, count), arrays = part_of(rounds.states, count, values.count - count);
    redirect_reads(r, &rounds.states);
    ir_nodes summaries =
        t->overlaps ? part_of(rounds.states, values.count, first.count) : summarise_blocks(t, rounds.index, states);
    ir_nodes carried = carry_states(t, rounds.index, summaries, states);
    if (arrays.count)
        arrays = store_blocks(t, rounds.index, part_of(carried, count, count), arrays);
    ir_nodes results = close_loop(r, &rounds, joined_nodes(r, part_of(carried, 0, count), arrays), MODE_SEQUENTIAL, 0);
    return part_of(results, 0, values.count);
}
