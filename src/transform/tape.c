/* What the forward sweep of a loop keeps for its transpose: the states, and the values of the body that are costly or
 * that come from arrays which are updated in place. Whatever the transpose does not read is dropped later.
 *
 * A loop over levels yields them. A loop whose count depends on data, or that steps whole arrays through time, has a
 * tape of a fixed size instead. That holds the latest 16 trips, and snapshots of the states at the latest multiples of
 * 16, 256 and 4,096. On the way back, each earlier run of trips is replayed from its snapshot. So 16 trips need no
 * replay, 256 need one, and 65,536 need three; this is multi-level checkpointing. */
#include "transform/adjoint.h"

enum { RADIX = 16, LEVELS = 3, SNAPSHOTS = LEVELS * (RADIX - 1) + 2 };

typedef enum tape_kind {
    TAPE_YIELDED,
    TAPE_INDEXED, /* its bounds vary, but within a short range, so each index has a slot */
    TAPE_REPLAYED
} tape_kind;

struct tape {
    const ir_node *loop;
    tape_kind kind;
    int states;      /* none, if the transpose carries them itself */
    ir_nodes items;  /* those states, and then the kept values */
    ir_nodes arrays; /* one for each item; and if it is replayed, one of snapshots for each state */
    ir_node *trips;
    bool counts; /* the trips are not known beforehand */
};

static const ir_node *condition_of(const ir_node *loop)
{
    return ir_is_loop(loop, LOOP_WHILE) ? vec_last(ir_body(loop)->results) : NULL;
}

ir_node *assume_going_on(reversal *r, const ir_node *loop)
{
    const ir_node *condition = condition_of(loop);
    if (!condition)
        return NULL;
    ir_node *before = ir_image(&r->d.cloner, condition);
    set_known(r, condition, r->d.cloner.image[condition->id] = ir_bool(r->to, true));
    return before;
}

void restore_condition(reversal *r, const ir_node *loop, ir_node *image)
{
    if (condition_of(loop))
        r->d.cloner.image[condition_of(loop)->id] = image;
}

/* Whether an array state is made anew in each iteration, rather than changed in places. */
static bool is_replaced(const ir_node *next)
{
    const ir_node *owner = ir_statement((ir_node *)next);
    if (owner->kind == IR_IF)
        return is_replaced(owner->regions[0]->results.at[next->value.i]) ||
               is_replaced(owner->regions[1]->results.at[next->value.i]);
    if (owner->kind == IR_LOOP && !ir_is_yielded(next))
        return is_replaced(ir_initial(owner, (int)next->value.i)) ||
               is_replaced(ir_body(owner)->results.at[next->value.i]);
    return next->kind != IR_UPDATE && next->kind != IR_PARAM;
}

static bool is_short(const ir_node *loop)
{
    return loop->loop->kind != LOOP_WHILE && ir_has_modest_range(loop, 0) &&
           ir_hi(loop, 0)->values.most - ir_lo(loop, 0)->values.least <= RADIX;
}

static tape_kind kind_for(const ir_node *loop)
{
    if (!ir_is_fixed_loop(loop))
        return is_short(loop) ? TAPE_INDEXED : TAPE_REPLAYED;
    for (int i = 0; !loop->loop->yields && !is_short(loop) && i < loop->loop->states; i++)
        if (ir_state(loop, i)->rank && is_replaced(ir_body(loop)->results.at[i]))
            return TAPE_REPLAYED;
    return TAPE_YIELDED;
}

static tape *plan_tape(reversal *r, const ir_node *node)
{
    tape *t = r->tapes[node->id] = NEW(r->memory, tape);
    t->loop = node;
    bool turns = !has_independent_adjoints(r, node);
    t->states = turns ? node->loop->states : 0;
    t->kind = turns ? kind_for(node) : TAPE_YIELDED;
    t->counts = t->kind == TAPE_REPLAYED && !ir_is_fixed_loop(node);
    for (int i = 0; i < t->states; i++)
        vec_push(r->memory, t->items, ir_state(node, i));
    /* Outside a map, what a map or a reduction kept would be a field. */
    if (turns || (r->in_map && (node->loop->dims > 1 || ir_is_fixed_loop(node))))
        find_kept(r, ir_body(node), true, &t->items);
    return t;
}

static ir_node *with_row(reversal *r, ir_node *array, ir_node *slot, ir_node *row)
{
    return ir_add_like_first(r->to, IR_UPDATE, 3, (ir_node *[]){array, slot, row});
}

static ir_node *by_constant(reversal *r, ir_op op, ir_node *a, int64_t b)
{
    return ir_binary(r->to, op, a, ir_int(r->to, b));
}

/* The slot of the snapshot before a trip that is a multiple of the radix: that of its last digit that is not 0. */
static ir_node *snapshot_slot(reversal *r, ir_node *trip)
{
    ir_node *slot = ir_scaled(r->to, by_constant(r, OP_MIN, trip, 1), SNAPSHOTS - 1);
    for (int level = LEVELS; level > 0; level--) {
        ir_node *digit = by_constant(r, OP_MOD, by_constant(r, OP_FLOOR_DIV, trip, 1 << 4 * level), RADIX);
        ir_node *own = ir_offset(r->to, digit, (int64_t)(level - 1) * (RADIX - 1));
        slot = ir_select(r->to, by_constant(r, OP_NE, digit, 0), own, slot);
    }
    return slot;
}

/* `at` is the trip if the tape is replayed, and otherwise the index. */
static ir_node *slot_for(reversal *r, const tape *t, ir_node *at)
{
    return t->kind == TAPE_REPLAYED ? by_constant(r, OP_MOD, at, RADIX)
                                    : ir_offset(r->to, at, -ir_lo(t->loop, 0)->values.least);
}

static ir_node *trip_at(reversal *r, const tape *t, ir_node *index)
{
    ir_node **range = ir_images(&r->d.cloner, t->loop->args, 2);
    return t->loop->loop->backward ? ir_offset(r->to, ir_minus(r->to, range[1], index), -1)
                                   : ir_minus(r->to, index, range[0]);
}

static ir_node *index_at(reversal *r, const tape *t, ir_node *trip)
{
    return t->loop->loop->backward ? trip_at(r, t, trip)
                                   : ir_plus(r->to, ir_image(&r->d.cloner, ir_lo(t->loop, 0)), trip);
}

/* One iteration, from that node of the body on. `states` has the loop's own and then the tape's arrays. */
static void take_step(reversal *r, const tape *t, ir_node *at, int first, ir_node **states)
{
    const ir_region *body = ir_body(t->loop);
    ir_node **arrays = states + t->states, *slot = slot_for(r, t, at);
    for (int i = 0; i < t->states; i++)
        arrays[i] = with_row(r, arrays[i], slot, states[i]);
    if (t->kind == TAPE_REPLAYED) {
        ir_node **snapshots = arrays + t->items.count, **taken = NEW_ARRAY(r->memory, ir_node *, t->states);
        ir_open(r->to)->stops_hoisting = true;
        ir_node *place = snapshot_slot(r, at);
        for (int i = 0; i < t->states; i++)
            taken[i] = with_row(r, snapshots[i], place, states[i]);
        ir_region *when_due = ir_close_with(r->to, taken, t->states);
        ir_node *is_due = by_constant(r, OP_EQ, slot, 0);
        ir_open(r->to);
        taken = ir_add_if(r->to, is_due, when_due, ir_close_with(r->to, snapshots, t->states));
        for (int i = 0; i < t->states; i++)
            snapshots[i] = taken[i];
    }
    int known = r->trail.count;
    ir_node *condition = assume_going_on(r, t->loop);
    record_nodes(r, body, first, body->nodes.count);
    for (int i = t->states; i < t->items.count; i++)
        arrays[i] = with_row(r, arrays[i], slot, kept_value(r, t->items.at[i]));
    for (int i = 0; i < t->states; i++)
        states[i] = ir_image(&r->d.cloner, body->results.at[i]);
    restore_condition(r, t->loop, condition);
    forget_known(r, known);
}

static void add_arrays(reversal *r, const tape *t, int count, ir_node *rows, const char *suffix, ir_nodes *list)
{
    for (int i = 0; i < count; i++) {
        const ir_node *item = t->items.at[i];
        ir_node like = {.dtype = item->dtype, .rank = item->rank, .name = item->name};
        like.range = ir_images(&r->d.cloner, item->range, 2 * item->rank);
        require_room(r, &like, 1);
        vec_push(r->memory, *list, unfilled_rows(r->to, rows, &like));
        vec_last(*list)->name = arena_format(r->d.to->memory, "%s_%s", item->name ? item->name : "v", suffix);
    }
}

static void set_parameters(reversal *r, const ir_node *loop, ir_node *index, ir_node *const *states)
{
    r->d.cloner.image[ir_index(loop, 0)->id] = index;
    for (int i = 0; i < loop->loop->states; i++)
        ir_set_image(&r->d.cloner, ir_state(loop, i), states[i]);
}

/* The states are the loop's own, the tape's arrays, and the count of trips. */
static void record_in_arrays(reversal *r, tape *t)
{
    ir_graph *g = r->to;
    const ir_node *node = t->loop, *condition = condition_of(node);
    ir_node **range = ir_images(&r->d.cloner, node->args, node->count), *rows = ir_int(g, RADIX),
            *snapshots = ir_int(g, SNAPSHOTS);
    ir_nodes initial = {range + 2, t->states, t->states};
    if (t->kind == TAPE_INDEXED) {
        int64_t span = ir_hi(node, 0)->values.most - ir_lo(node, 0)->values.least;
        rows = ir_int(g, span > 0 ? span : 1);
    } else if (!t->counts) {
        t->trips = ir_extent(g, range[0], range[1]);
        rows = ir_binary(g, OP_MIN, t->trips, rows);
        snapshots = ir_binary(g, OP_MIN, ir_offset(g, by_constant(r, OP_FLOOR_DIV, t->trips, RADIX), 1), snapshots);
    }
    add_arrays(r, t, t->items.count, rows, "tape", &initial);
    add_arrays(r, t, t->kind == TAPE_REPLAYED ? t->states : 0, snapshots, "saved", &initial);
    vec_push(r->memory, initial, ir_int(g, 0));
    int count = initial.count;
    open_loop open = loop_open(r, range[0], range[1], initial);
    set_parameters(r, node, open.index, open.states);
    ir_node **next = COPY_ARRAY(r->memory, open.states, count), *trip = with_name(next[count - 1], "trips");
    int known = r->trail.count, first = condition && condition->region == ir_body(node) ? condition->position + 1 : 0;
    record_nodes(r, ir_body(node), 0, first);
    if (condition)
        ir_open(g);
    take_step(r, t, t->counts ? trip : t->kind == TAPE_INDEXED ? open.index : trip_at(r, t, open.index), first, next);
    next[count - 1] = ir_offset(g, trip, 1);
    ir_nodes results = {next, count, count};
    if (condition) {
        results.at = ir_close_if(g, ir_image(&r->d.cloner, condition), next, open.states, count);
        vec_push(r->memory, results, ir_image(&r->d.cloner, condition));
    }
    forget_known(r, known);
    ir_node **made = loop_close(r, &open, *node->loop, results);
    for (int i = 0; i < t->states; i++)
        ir_set_image(&r->d.cloner, node->results[i], made[i]);
    t->arrays = (ir_nodes){made + t->states, count - 1 - t->states, count - 1 - t->states};
    t->trips = t->counts ? made[count - 1] : t->trips;
}

static void record_in_yields(reversal *r, tape *t)
{
    ir_cloner *c = &r->d.cloner;
    ir_graph *g = r->to;
    const ir_node *node = t->loop;
    const ir_region *body = ir_body(node);
    ir_loop head = *node->loop;
    ir_node **args = ir_images(c, node->args, node->count), **at = open_elements(g, head.dims, args);
    for (int dim = 0; dim < head.dims; dim++)
        ir_set_image(c, ir_index(node, dim), at[dim]);
    for (int i = 0; i < head.states; i++)
        ir_set_image(c, ir_state(node, i), ir_add_state(g, args[2 * head.dims + i], NULL));
    ir_node **values = NEW_ARRAY(r->memory, ir_node *, t->items.count);
    for (int i = 0; i < t->states; i++) { /* before anything updates it */
        require_room(r, t->items.at[i], 1);
        values[i] = copy_part(r->to, ir_image(c, t->items.at[i]), NULL, 0);
    }
    int known = r->trail.count;
    record_nodes(r, body, 0, body->nodes.count);
    ir_nodes results = result_images(r, body, 0, node->result_count);
    for (int i = 0; i < t->items.count; i++)
        vec_push(r->memory, results, i < t->states ? values[i] : kept_value(r, t->items.at[i]));
    forget_known(r, known);
    head.kind = head.kind == LOOP_MAP ? LOOP_MAP : LOOP_SCAN;
    head.yields += t->items.count;
    ir_node **made = ir_close_loop(g, head, args, results.at);
    for (int i = 0; i < node->result_count; i++)
        ir_set_image(c, node->results[i], made[i]);
    t->arrays = (ir_nodes){made + node->result_count, t->items.count, t->items.count};
    for (int i = 0; i < t->items.count; i++)
        t->arrays.at[i]->name =
            arena_format(r->d.to->memory, "%s_tape", t->items.at[i]->name ? t->items.at[i]->name : "v");
}

void record_loop(reversal *r, const ir_node *node)
{
    tape *t = plan_tape(r, node);
    if (!t->items.count)
        ir_clone_node(&r->d.cloner, (ir_node *)node);
    else
        (t->kind == TAPE_YIELDED ? record_in_yields : record_in_arrays)(r, t);
}

playback tape_playback(reversal *r, const ir_node *node)
{
    const tape *t = r->tapes[node->id];
    ir_node **range = ir_images(&r->d.cloner, node->args, 2);
    if (!t || t->kind != TAPE_REPLAYED)
        return (playback){.lo = range[0], .hi = range[1]};
    return (playback){t->counts ? ir_int(r->to, 0) : range[0], t->counts ? t->trips : range[1], t->arrays, t->counts};
}

/* If the trip is the last of a run that later ones have overwritten, replays as much as leads up to it. */
static void replay_if_due(reversal *r, const tape *t, ir_node *trip, ir_node **arrays)
{
    ir_graph *g = r->to;
    ir_node *end = ir_offset(g, trip, 1), *span = end, *is_overwritten = ir_binary(g, OP_LT, end, t->trips);
    ir_node *is_due =
        ir_binary(g, OP_AND, is_overwritten, by_constant(r, OP_EQ, by_constant(r, OP_MOD, end, RADIX), 0));
    ir_open(g)->stops_hoisting = true;
    for (int level = LEVELS; level > 0; level--) {
        ir_node *is_within = by_constant(r, OP_NE, by_constant(r, OP_MOD, end, RADIX << 4 * level), 0);
        span = ir_select(g, is_within, ir_int(g, 1 << 4 * level), span);
    }
    ir_node *first = ir_minus(g, end, span), *place = snapshot_slot(r, first);
    ir_nodes initial = {0};
    for (int i = 0; i < t->states; i++)
        vec_push(r->memory, initial, copy_part(r->to, arrays[t->items.count + i], &place, 1));
    for (int i = 0; i < t->arrays.count; i++)
        vec_push(r->memory, initial, arrays[i]);
    open_loop open = loop_open(r, first, end, initial);
    set_parameters(r, t->loop, index_at(r, t, open.index), open.states);
    bool skipped_checks = r->skips_checks;
    r->skips_checks = true;
    take_step(r, t, open.index, 0, open.states);
    r->skips_checks = skipped_checks;
    ir_node **made =
        loop_close(r, &open, (ir_loop){.names = {"replay"}}, (ir_nodes){open.states, initial.count, initial.count});
    made = ir_close_if(g, is_due, made + t->states, arrays, t->arrays.count);
    for (int i = 0; i < t->arrays.count; i++)
        arrays[i] = made[i];
}

/* Passes give a state and its yield as two results of their branch. */
static bool are_equal(const ir_node *a, const ir_node *b)
{
    const ir_node *branch = ir_statement((ir_node *)a);
    bool equal = a != b && branch->kind == IR_IF && ir_statement((ir_node *)b) == branch;
    for (int side = 0; equal && side < 2; side++)
        equal = are_equal(branch->regions[side]->results.at[a->value.i], branch->regions[side]->results.at[b->value.i]);
    return equal || a == b;
}

/* The array that already has a scalar of the body for each iteration, or NULL. */
static ir_node *yielded_array(reversal *r, const ir_node *loop, const ir_node *value)
{
    for (int i = loop->loop->states; !value->rank && i < loop->result_count; i++)
        if (are_equal(ir_body(loop)->results.at[i], value))
            return ir_image(&r->d.cloner, loop->results[i]);
    return NULL;
}

/* A state that is also yielded is what the level before has yielded. */
static ir_node *state_before(reversal *r, const ir_node *loop, int state, ir_node *yielded, ir_node *index)
{
    ir_graph *g = r->to;
    ir_node **args = ir_images(&r->d.cloner, loop->args, loop->count);
    bool backward = loop->loop->backward;
    ir_node *has_one = ir_binary(g, backward ? OP_LT : OP_GE, index, ir_offset(g, args[backward], backward ? -1 : 1));
    ir_node *before = ir_offset(g, index, backward ? 1 : -1);
    ir_open(g);
    ir_node *value = ir_load(g, yielded, &before);
    return ir_close_if(g, has_one, &value, args + 2 + state, 1)[0];
}

void tape_restore(reversal *r, const ir_node *node, ir_node *const *at, ir_node **states)
{
    const tape *t = r->tapes[node->id];
    const ir_region *body = ir_body(node);
    ir_node *index = at[0], *slot = NULL, **arrays = t && t->kind != TAPE_REPLAYED ? t->arrays.at : states;
    if (t && t->kind == TAPE_REPLAYED) {
        ir_node *trip = t->counts ? at[0] : trip_at(r, t, at[0]);
        replay_if_due(r, t, trip, arrays);
        index = t->counts ? index_at(r, t, trip) : index;
        slot = slot_for(r, t, trip);
    } else if (t && t->kind == TAPE_INDEXED) {
        slot = slot_for(r, t, index);
    }
    ir_set_image(&r->d.cloner, ir_index(node, 0), index);
    for (int i = 0; t && i < t->items.count; i++) {
        const ir_node *item = t->items.at[i];
        ir_node *yielded = i < t->states ? yielded_array(r, node, body->results.at[i]) : NULL;
        ir_node *value = yielded ? state_before(r, node, i, yielded, index)
                                 : copy_part(r->to, arrays[i], slot ? &slot : at, node->loop->dims);
        if (i < t->states)
            ir_set_image(&r->d.cloner, item, value);
        else
            set_known(r, item, value);
    }
    for (int i = node->loop->states; t && t->items.count && i < node->result_count; i++) {
        const ir_node *value = body->results.at[i];
        if (!value->rank && value->region == body && value->kind != IR_PARAM && value->kind != IR_LOAD &&
            dtype_is_float(value->dtype))
            set_known(r, value, ir_load(r->to, yielded_array(r, node, value), at));
    }
}
