/* Opens a loop's levels as its schedule lists them, and lowers its body inside the last. */
#include "lower/lowering.h"

enum { MOST_AXES = 2 * SCAN_MAX_RANK };

/* What is left of an axis. A collapsed axis also keeps what was left of its two parts when it began. */
typedef struct axis_state {
    ir_node *lo, *hi;
    ir_node *most; /* known at the start of a call; NULL if no such bound is known */
    int levels_left;
    ir_node *part_lo[2], *part_hi[2], *inner_count;
    ir_node *product, *whole; /* its count as a product of all its parts, and as it is cut off */
} axis_state;

typedef struct nest {
    lowering *l;
    const ir_node *node;
    ir_schedule schedule;
    array_place **places;      /* by result; NULL for a scalar state */
    const ir_node **occupants; /* of the yields' places, before the loop */
    int scalar_states;
    bool past_first; /* the level being lowered has one before it */
    rings rings;
    ir_node *tiles[MOST_AXES]; /* each axis's automatic width */
    ir_node *origins[SCAN_MAX_RANK];
    bool is_moved; /* by make_modest */
} nest;

/* The scalar states between iterations, and whether a while loop goes on. */
typedef ir_node **carried;

static carried lower_levels(nest *n, int level, const axis_state *axes, carried states);

modest_range make_modest(lowering *l, ir_node *lo, ir_node *hi, bool backward)
{
    ir_node *zero = ir_int(l->to, 0);
    if (ir_is_modest(lo) && ir_is_modest(hi))
        return (modest_range){zero, lo, hi};
    ir_node *count = ir_modest_count(l->to, ir_extent(l->to, lo, hi));
    return backward ? (modest_range){hi, ir_scaled(l->to, count, -1), zero} : (modest_range){lo, zero, count};
}

/* Within a sunk loop a state lives in memory anyway, so one that is also yielded is read from the level before. */
static ir_node *state_value(const nest *n, int state, ir_node *carried_value)
{
    lowering *l = n->l;
    const ir_nodes *results = &ir_body(n->node)->results;
    for (int i = n->node->loop->states; l->sunk_body && n->past_first && i < n->node->result_count; i++) {
        if (results->at[i] != results->at[state] || n->places[i]->write_only)
            continue;
        ir_node *before = ir_offset(l->to, lowered(l, ir_index(n->node, 0)), n->node->loop->backward ? 1 : -1);
        return ir_read(l->to, n->places[i]->slot->memory, element_offset(l, n->places[i], &before));
    }
    return carried_value;
}

static carried lower_body(nest *n, carried states)
{
    lowering *l = n->l;
    const ir_loop *loop = n->node->loop;
    const ir_region *body = ir_body(n->node);
    ir_node **indices = ir_images(&l->cloner, body->params.at, loop->dims);
    array_place **destinations = NEW_ARRAY(l->memory, array_place *, body->results.count);
    int first_id = l->to->node_count;
    for (int i = 0; i < n->node->result_count; i++) {
        const ir_node *state = i < loop->states ? ir_state(n->node, i) : NULL;
        if (state && !state->rank) {
            ir_set_image(&l->cloner, state, state_value(n, i, *states++));
        } else if (body->results.at[i]->rank) {
            destinations[i] = inner_place(l, n->places[i], indices, state ? 0 : loop->dims);
            destinations[i]->slot = COPY_ARRAY(l->memory, n->places[i]->slot, 1);
            destinations[i]->slot->occupant = state ? state : n->occupants[i];
            if (state)
                l->places[state->id] = destinations[i];
        }
    }
    advance_rings(l, n->node, &n->rings);
    lower_region(l, body, destinations);
    carried next = NEW_ARRAY(l->memory, ir_node *, n->scalar_states + 1), filled = next;
    for (int i = 0; i < body->results.count; i++) {
        if (destinations[i])
            continue;
        if (i < loop->states || i >= n->node->result_count) {
            *filled++ = lowered(l, body->results.at[i]);
            continue;
        }
        if (ir_is_const(streams_to(l, n->places[i]), 0))
            prefetch_ahead(l, n->places[i], body->params.at, loop->dims);
        store_if_changed(l, inner_place(l, n->places[i], indices, loop->dims), lowered(l, body->results.at[i]),
                         first_id);
    }
    return next;
}

static ir_node *step_of(nest *n, const ir_level *level)
{
    ir_graph *g = n->l->to;
    if (!level->automatic)
        return ir_int(g, level->step);
    if (!n->tiles[level->axis])
        n->tiles[level->axis] = ir_setting_node(g, SETTING_TILE, n->l->tile_count++);
    return ir_scaled(g, n->tiles[level->axis], level->step);
}

static void begin_axis(nest *n, axis_state *axes, int axis)
{
    ir_graph *g = n->l->to;
    axis_state *own = &axes[axis];
    if (own->lo)
        return;
    ir_node *counts[2];
    own->most = ir_int(g, 1);
    for (int side = 0; side < 2; side++) {
        const ir_level *part = &n->schedule.pairs[axis - SCAN_MAX_RANK][side];
        begin_axis(n, axes, part->axis);
        own->part_lo[side] = axes[part->axis].lo;
        own->part_hi[side] = axes[part->axis].hi;
        counts[side] = ir_ceil_div(g, ir_extent(g, own->part_lo[side], own->part_hi[side]), step_of(n, part));
        own->most = ir_times(g, own->most, ir_ceil_div(g, axes[part->axis].most, step_of(n, part)));
    }
    /* A divisor that is at least the inner count keeps every index in range, and the product is a packed array's
     * stride. */
    const axis_state *inner = &axes[n->schedule.pairs[axis - SCAN_MAX_RANK][1].axis];
    own->inner_count =
        inner->product && counts[1] == inner->hi && inner->hi == inner->whole ? inner->product : counts[1];
    own->product = ir_times(g, counts[0], own->inner_count);
    own->lo = ir_int(g, 0);
    own->hi = own->whole = ir_modest_count(g, ir_times(g, counts[0], counts[1]));
}

/* Leaves one step of an axis, from `first`, to the levels further in. */
static void take_step(nest *n, axis_state *axes, const ir_level *level, ir_node *first, ir_node *end)
{
    lowering *l = n->l;
    ir_graph *g = l->to;
    axis_state *own = &axes[level->axis];
    if (--own->levels_left > 0) {
        ir_node *step = own->most = step_of(n, level);
        own->lo = first;
        own->hi = ir_binary(g, OP_MIN, ir_plus(g, first, step), end);
    } else if (level->axis < SCAN_MAX_RANK) {
        ir_set_image(&l->cloner, ir_index(n->node, level->axis), ir_plus(g, n->origins[level->axis], first));
    } else {
        /* The remainder is spelt out, so that it cancels in the address of a packed array. */
        ir_node *outer = ir_binary(g, OP_FLOOR_DIV, first, own->inner_count);
        ir_node *numbers[] = {outer, ir_minus(g, first, ir_times(g, outer, own->inner_count))};
        for (int side = 0; side < 2; side++) {
            const ir_level *part = &n->schedule.pairs[level->axis - SCAN_MAX_RANK][side];
            take_step(n, axes, part, ir_plus(g, own->part_lo[side], ir_times(g, numbers[side], step_of(n, part))),
                      own->part_hi[side]);
        }
    }
}

static void begin_tile(nest *n, const axis_state *axes)
{
    lowering *l = n->l;
    range_part tile[SCAN_MAX_RANK];
    for (int dim = 0; dim < n->node->loop->dims; dim++) {
        ir_node *index = axes[dim].levels_left ? NULL : lowered(l, ir_index(n->node, dim));
        tile[dim] = index ? (range_part){index, ir_offset(l->to, index, 1), ir_int(l->to, 1)}
                          : (range_part){axes[dim].lo, axes[dim].hi, axes[dim].most};
    }
    make_halos(l, n->node, tile);
}

static carried lower_iteration(nest *n, int level, const axis_state *axes, ir_node *index, ir_node *end, carried states)
{
    axis_state *inner = COPY_ARRAY(n->l->memory, axes, SCAN_MAX_RANK + n->schedule.pair_count);
    take_step(n, inner, &n->schedule.levels[level], index, end);
    if (level == 0 && n->l->halos[n->node->id].count)
        begin_tile(n, inner);
    return lower_levels(n, level + 1, inner, states);
}

/* One iteration in two versions: where `condition` holds its axis ends at ends[0], and elsewhere at ends[1]. A NULL end
 * means that the iteration does not exist. */
static carried lower_versions(nest *n, int level, const axis_state *axes, ir_node *index, ir_node *condition,
                              ir_node *const *ends, carried states)
{
    lowering *l = n->l;
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(l->to);
        facts_assume(&l->facts, condition, side == 0);
        carried next = ends[side] ? lower_iteration(n, level, axes, index, ends[side], states) : states;
        l->facts.list.count--;
        sides[side] = ir_close_with(l->to, next, n->scalar_states);
    }
    return ir_add_if(l->to, condition, sides[0], sides[1]);
}

/* One iteration with code of its own, which runs if `exists`. */
static carried lower_peeled(nest *n, int level, const axis_state *axes, ir_node *index, ir_node *exists, carried states)
{
    ir_node *end = axes[n->schedule.levels[level].axis].hi;
    if (ir_is_const(exists, 0))
        return states;
    if (facts_prove(&n->l->facts, exists, true))
        return lower_iteration(n, level, axes, index, end, states);
    return lower_versions(n, level, axes, index, exists, (ir_node *[]){end, NULL}, states);
}

/* Where a tile's loop is unrolled in full, whole tiles get a version with constant bounds, and so with no loop. */
static carried lower_step(nest *n, int level, const axis_state *axes, ir_node *index, carried states)
{
    ir_graph *g = n->l->to;
    const ir_level *own = &n->schedule.levels[level], *inner = own + 1,
                   *after_last = n->schedule.levels + n->schedule.count;
    ir_node *end = axes[own->axis].hi;
    while (inner < after_last && inner->axis != own->axis)
        inner++;
    if (inner == after_last || own->automatic || inner->unroll * inner->step < own->step)
        return lower_iteration(n, level, axes, index, end, states);
    ir_node *whole = ir_offset(g, index, own->step);
    return lower_versions(n, level, axes, index, ir_binary(g, OP_LE, whole, end), (ir_node *[]){whole, end}, states);
}

static carried lower_counted(nest *n, int level, const axis_state *axes, ir_node *lo, ir_node *hi, carried states)
{
    lowering *l = n->l;
    const ir_level *own = &n->schedule.levels[level];
    const ir_loop *source = n->node->loop;
    ir_loop how = {.kind = source->kind,
                   .states = n->scalar_states,
                   .backward = source->backward,
                   .run.step = step_of(n, own),
                   .requests.lanes = level_lanes(own) > 1 && !l->lanes ? level_lanes(own) : 0,
                   .requests.unroll = own->unroll,
                   .requests.hoists = own->hoists,
                   .requests.packs = own->packs,
                   .requests.scalar = own->scalar,
                   .run.most = axes[own->axis].most,
                   .run.parallel = own->mode == MODE_PARALLEL && !l->concurrent,
                   .device.spread = own->spread,
                   .device.staging = level_lanes(own) == 1 ? own->staging : NULL,
                   .requests.tile = own->sunk && !l->sunk_body ? axes[own->axis].most : NULL};
    ir_node **args = NEW_ARRAY(l->memory, ir_node *, 2 + how.states), *index = ir_open_loop(l->to, lo, hi);
    ir_region *body = l->to->current;
    args[0] = lo;
    args[1] = hi;
    for (int i = 0; i < how.states; i++)
        ir_add_state(l->to, args[2 + i] = states[i], NULL);
    index->name = source->names[schedule_fastest_dim(&n->schedule, own->axis)];
    body->stops_hoisting = how.run.parallel;

    int known = l->facts.list.count;
    bool was_concurrent = l->concurrent;
    lane_loop lanes = {n->node, own, schedule_dims(&n->schedule, own->axis),
                       schedule_fastest_dim(&n->schedule, own->axis), body};
    facts_assume_within(&l->facts, index, lo, hi);
    if (n->is_moved && n->schedule.count == 1) /* the branches to prologues and epilogues test the loop's own index */
        facts_assume_within(&l->facts, ir_plus(l->to, n->origins[0], index),
                            ir_offset(l->to, lowered(l, ir_lo(n->node, 0)), own->peeled[source->backward]),
                            ir_offset(l->to, lowered(l, ir_hi(n->node, 0)), -own->peeled[!source->backward]));
    l->concurrent = l->concurrent || how.run.parallel || how.requests.lanes || how.requests.tile;
    l->lanes = how.requests.lanes ? &lanes : l->lanes;
    l->sunk_body = how.requests.tile ? body : l->sunk_body;
    l->sunk_width = how.requests.tile ? how.requests.tile : l->sunk_width;
    counted_loop outer = l->innermost;
    l->innermost = (counted_loop){n->schedule.count == 1 && !n->is_moved ? n->node : NULL, body, lo, hi};
    carried next = lower_step(n, level, axes, index, COPY_ARRAY(l->memory, body->params.at + 1, how.states));
    l->innermost = outer;
    l->lanes = how.requests.lanes ? NULL : l->lanes;
    l->sunk_body = how.requests.tile ? NULL : l->sunk_body;
    l->concurrent = was_concurrent;
    l->facts.list.count = known;

    return ir_close_loop(l->to, how, args, next);
}

/* Peeled levels are taken from the start first, so a short range runs each of its levels once. */
static carried lower_level(nest *n, int level, const axis_state *axes, carried states)
{
    ir_graph *g = n->l->to;
    const ir_level *own = &n->schedule.levels[level];
    ir_node *lo = axes[own->axis].lo, *hi = axes[own->axis].hi;
    bool backward = n->node->loop->backward;
    int first = own->peeled[0], last = own->peeled[1], sure = n->schedule.count == 1 ? n->node->loop->shortest : 0;
    n->past_first = false;
    for (int i = 0; i < first; i++, n->past_first = true) {
        ir_node *exists = i < sure ? ir_bool(g, true) : ir_binary(g, OP_LT, ir_offset(g, lo, i), hi);
        states =
            lower_peeled(n, level, axes, backward ? ir_offset(g, hi, -1 - i) : ir_offset(g, lo, i), exists, states);
    }
    states = lower_counted(n, level, axes, ir_offset(g, lo, backward ? last : first),
                           ir_offset(g, hi, backward ? -first : -last), states);
    for (int i = last - 1; i >= 0; i--) {
        ir_node *exists = first + i < sure ? ir_bool(g, true) : ir_binary(g, OP_LT, ir_offset(g, lo, first + i), hi);
        states =
            lower_peeled(n, level, axes, backward ? ir_offset(g, lo, i) : ir_offset(g, hi, -1 - i), exists, states);
    }
    return states;
}

static carried lower_levels(nest *n, int level, const axis_state *axes, carried states)
{
    lowering *l = n->l;
    if (level == n->schedule.count)
        return lower_body(n, states);
    const ir_level *own = &n->schedule.levels[level];
    axis_state *begun = COPY_ARRAY(l->memory, axes, SCAN_MAX_RANK + n->schedule.pair_count);
    begin_axis(n, begun, own->axis);
    level_stream outer_stream = l->stream;
    int outer_prefetches = l->prefetches.count;
    l->stream = own->stream ? own->stream : l->stream;
    if (own->prefetch && !own->staging)
        begin_prefetching(l, n->node, own, schedule_fastest_dim(&n->schedule, own->axis));
    states = lower_level(n, level, begun, states);
    l->prefetches.count = outer_prefetches;
    l->stream = outer_stream;
    return states;
}

/* Returns the scalar states' initial values. */
static carried place_results(nest *n)
{
    lowering *l = n->l;
    const ir_node *node = n->node;
    carried states = NEW_ARRAY(l->memory, ir_node *, node->loop->states);
    n->places = NEW_ARRAY(l->memory, array_place *, node->result_count);
    n->occupants = NEW_ARRAY(l->memory, const ir_node *, node->result_count);
    for (int i = 0; i < node->result_count; i++) {
        ir_node *result = node->results[i];
        if (!result->rank) {
            states[n->scalar_states++] = lowered(l, ir_initial(node, i));
            continue;
        }
        n->places[i] = choose_place(l, result);
        n->occupants[i] = n->places[i]->slot->occupant;
        n->places[i]->slot->occupant = result;
        if (i < node->loop->states)
            copy_array(l, result, l->places[ir_initial(node, i)->id], n->places[i]);
    }
    return states;
}

/* A loop that only counts from one bound to the other is safe anywhere, and lanes gain from its own indices. */
static axis_state whole_axis(nest *n, int dim)
{
    lowering *l = n->l;
    const ir_level *level = &n->schedule.levels[0];
    const range_part *parts = l->parts[n->node->id];
    if (parts) {
        n->origins[dim] = ir_int(l->to, 0);
        return (axis_state){parts[dim].lo, parts[dim].hi, .most = parts[dim].most};
    }
    ir_node *lo = lowered(l, ir_lo(n->node, dim)), *hi = lowered(l, ir_hi(n->node, dim));
    bool is_fixed = ir_is_invariant(lo) && ir_is_invariant(hi);
    bool only_counts = n->node->loop->kind == LOOP_WHILE || (!is_fixed && n->schedule.count == 1 && !level->unroll &&
                                                             !level->peeled[0] && !level->peeled[1]);
    modest_range range =
        only_counts ? (modest_range){ir_int(l->to, 0), lo, hi} : make_modest(l, lo, hi, n->node->loop->backward);
    n->origins[dim] = range.origin;
    n->is_moved = n->is_moved || range.lo != lo || range.hi != hi;
    return (axis_state){range.lo, range.hi, .most = is_fixed ? ir_extent(l->to, range.lo, range.hi) : NULL};
}

void lower_loop(lowering *l, const ir_node *node)
{
    nest *n = NEW(l->memory, nest);
    *n = (nest){.l = l, .node = node, .schedule = schedule_of(node)};
    axis_state *axes = NEW_ARRAY(l->memory, axis_state, MOST_AXES);
    for (int dim = 0; dim < node->loop->dims; dim++)
        axes[dim] = whole_axis(n, dim);
    for (int i = 0; i < n->schedule.count; i++)
        axes[n->schedule.levels[i].axis].levels_left++;
    for (int i = 0; i < 2 * n->schedule.pair_count; i++)
        axes[n->schedule.pairs[i / 2][i % 2].axis].levels_left++;
    int known = l->facts.list.count;
    if (node->loop->shortest)
        facts_assume_at_most(&l->facts, axes[0].lo, axes[0].hi, -node->loop->shortest);
    carried states = place_results(n);
    bool has_work = !node->result_count || ir_asserts(node) || l->kept[node->id].count;
    for (int i = 0; i < node->result_count; i++)
        has_work = has_work || !n->places[i] ||
                   !is_already_at(l, node->results[i], n->places[i], node->region, node->position);
    if (!has_work) {
        l->facts.list.count = known;
        return;
    }
    begin_keeping(l, node);
    n->rings = begin_rings(l, node);
    ir_node *bounds[2 * MOST_RANGES_TO_FILL] = {axes[0].lo, axes[0].hi};
    int ranges = l->copied[node->id].count ? ranges_left_to_fill(l, node, n->places[0], bounds) : 1;
    for (ptrdiff_t i = 0; i < ranges; i++) {
        axes[0].lo = bounds[2 * i];
        axes[0].hi = bounds[2 * i + 1];
        states = lower_levels(n, 0, axes, states);
    }
    l->facts.list.count = known;
    for (int i = 0; i < node->loop->states; i++)
        if (!node->results[i]->rank)
            ir_set_image(&l->cloner, node->results[i], *states++);
}
