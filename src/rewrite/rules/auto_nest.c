/* What `auto` does with a nest of maps on a processor: its order, lanes, tiles, prefetches and threads. */
#include "rewrite/access.h"
#include "rewrite/rules/auto.h"

#include <string.h>

enum {
    LARGEST_JAMMED_BODY = 60,
    REGISTERS_OF_A_SHORT_ARRAY = 3,
    LARGEST_INTERLEAVED_BODY = 400,
    COSTLIEST_LIGHT_BODY = 80,
    COSTLIEST_PLAIN_STORE = 12,
    MOST_PREFETCHED_STREAMS = 16,
    VECTORS_AHEAD = 24,
    ROWS_IN_A_SHARE = 16,
    ELEMENTS_IN_A_STRIP = 4096,
    FEWEST_SHARES = 256,
    VECTORS_IN_A_SHARE = 512
};

typedef struct nest {
    rewriter *rw;
    ir_node *loop;
    accesses all;
    int lane_dim;
    bool contiguous; /* along the lanes */
    bool is_swept;   /* inner loops move through fields, at the lanes' own columns */
} nest;

static double slowness_of(const nest *n, int dim)
{
    double total = 0, weight = 0;
    vec_each (each, n->all) {
        int slowness = access_slowness(each, ir_index(n->loop, dim));
        total += slowness < 0 ? 0 : slowness * each->weight;
        weight += slowness < 0 ? 0 : each->weight;
    }
    return weight > 0 ? total / weight : n->loop->loop->dims - 1 - dim;
}

/* The fastest dimension in memory, unless it is too short to fill a vector and another is not. */
static void choose_lane_dim(nest *n)
{
    double best = 0;
    for (int dim = 0; dim < n->loop->loop->dims; dim++) {
        int64_t most = most_iterations(n->loop, dim);
        bool too_short = most >= 0 && most < natural_lanes(n->rw, n->loop);
        for (int outer = 0; too_short && outer < n->loop->loop->dims; outer++)
            too_short = outer == dim || !dims_collapse_well(n->rw, &n->all, n->loop, outer, dim);
        double score = slowness_of(n, dim) + (too_short ? SCAN_MAX_RANK : 0);
        if (dim == 0 || score <= best) {
            best = score;
            n->lane_dim = dim;
        }
    }
    n->contiguous = is_contiguous_dim(&n->all, n->loop, n->lane_dim);
    vec_each (each, n->all)
        n->is_swept = n->is_swept || (each->is_swept && access_slowness(each, ir_index(n->loop, n->lane_dim)) >= 0 &&
                                      (dtype_is_float(each->array->dtype) || each->array->rank > n->loop->loop->dims));
    n->is_swept = n->is_swept && (!n->contiguous || has_long_loop(n->rw, n->loop));
}

/* Whether inner loops look up neighbours that are the same for every index of `dim`. */
static bool shares_lookups(const nest *n, int dim)
{
    vec_each (each, n->all)
        if (each->is_swept && dtype_is_integer(each->array->dtype) && !each->writes &&
            access_slowness(each, ir_index(n->loop, dim)) < 0)
            return true;
    return false;
}

/* Whether what inner loops read in the lanes' columns is the same for every index of `dim`. */
static bool is_reuse_dim(const nest *n, int dim)
{
    vec_each (each, n->all)
        if (dim != n->lane_dim && each->is_swept && access_slowness(each, ir_index(n->loop, n->lane_dim)) >= 0 &&
            access_slowness(each, ir_index(n->loop, dim)) < 0)
            return true;
    return false;
}

static int dim_at(const nest *n, int level)
{
    ir_schedule schedule = schedule_of(n->loop);
    return schedule_fastest_dim(&schedule, schedule.levels[level].axis);
}

/* Slowest outermost, then the dimensions that reuse what they read, then the lanes. Returns how many of the second. */
static int order_dims(const nest *n)
{
    int dims = n->loop->loop->dims, reusing = 0;
    double keys[SCAN_MAX_RANK];
    for (int dim = 0; dim < dims; dim++) {
        reusing += is_reuse_dim(n, dim);
        keys[dim] =
            dim == n->lane_dim ? -2 * SCAN_MAX_RANK : slowness_of(n, dim) - (is_reuse_dim(n, dim) ? SCAN_MAX_RANK : 0);
    }
    for (int sorted = 1; sorted < schedule_of(n->loop).count; sorted++)
        for (int level = sorted; level > 0 && keys[dim_at(n, level - 1)] < keys[dim_at(n, level)]; level--)
            apply_at(n->rw, n->loop, level - 1, "interchange");
    return reusing;
}

static int last_level(const nest *n)
{
    return schedule_of(n->loop).count - 1;
}

static bool moves_with(const ir_node *value, const ir_node *index)
{
    return value && ir_coefficient(value, index);
}

/* Whether iterations of a level read what their neighbours do, as a stencil's do. */
static bool has_stencil_along(const nest *n, int level)
{
    const ir_node *index = ir_index(n->loop, dim_at(n, level));
    for (int i = 0; i < n->all.count; i++) {
        const access *one = &n->all.at[i];
        for (const access *other = n->all.at; other < one; other++)
            for (int axis = 0; one->array == other->array && axis < one->array->rank; axis++)
                if (one->indices[axis] != other->indices[axis] && moves_with(one->indices[axis], index) &&
                    moves_with(other->indices[axis], index))
                    return true;
    }
    return false;
}

static bool is_collapsed(const nest *n, int level)
{
    return schedule_of(n->loop).levels[level].axis >= SCAN_MAX_RANK;
}

static void collapse_into_lanes(const nest *n)
{
    for (int inner = n->lane_dim; last_level(n) > 0;) {
        int outer = dim_at(n, last_level(n) - 1), before = last_level(n);
        bool crosses_planes = is_collapsed(n, before) && !n->is_swept && has_stencil_along(n, before - 1);
        if (!crosses_planes && dims_collapse_well(n->rw, &n->all, n->loop, outer, inner))
            apply_at(n->rw, n->loop, before - 1, "collapse");
        if (last_level(n) == before)
            return;
        inner = outer;
    }
}

/* A long array stays in memory. */
static int registers_for(const ir_node *state)
{
    int64_t elements = 1;
    for (int axis = 0; axis < state->rank && elements; axis++) {
        const ir_node *lo = ir_lo(state, axis), *hi = ir_hi(state, axis);
        bool is_short =
            ir_is_const(lo, 0) && hi->kind == IR_CONST && hi->value.i > 0 && hi->value.i <= LONGEST_SHORT_LOOP;
        elements *= is_short ? hi->value.i : 0;
    }
    return elements ? (int)elements : 1;
}

static void note_states(ir_node *node, void *most)
{
    int64_t registers = 0;
    for (int i = 0; node->kind == IR_LOOP && i < node->loop->states && registers < INT16_MAX; i++)
        registers += registers_for(ir_state(node, i));
    *(int *)most = registers > *(int *)most ? (int)registers : *(int *)most;
}

/* A scan waits for each level's result, so several vectors share the wait, as far as their states fit the registers. */
static int vectors_to_interleave(const nest *n, int width)
{
    const target *machine = n->rw->request->machine;
    int states = 0, vectors = 2 * CACHE_LINE_BYTES / machine->vector_bytes;
    ir_visit(ir_body(n->loop), note_states, &states);
    if (states == 0 || ir_region_size(ir_body(n->loop)) > LARGEST_INTERLEAVED_BODY)
        return 1;
    while (vectors > 1 && (2 * states * vectors > machine->vector_registers || vectors > 4 || vectors * width > 32))
        vectors /= 2;
    return vectors;
}

static void add_cost(ir_node *node, void *total)
{
    *(int *)total += ir_node_cost(node);
}

static int body_cost(const nest *n)
{
    int cost = 0;
    ir_visit(ir_body(n->loop), add_cost, &cost);
    return cost;
}

/* Whether there is little to compute and each row is read once, in order. Memory is then the limit, and with vectors as
 * wide as a line, tiles of a few levels, which stay in the nearest cache, do better than whole rows. */
static bool only_streams_rows(const nest *n)
{
    int cost = body_cost(n);
    for (int i = 0; cost <= COSTLIEST_LIGHT_BODY && i < n->all.count; i++)
        for (int j = 0; j < i; j++)
            if (n->all.at[i].array == n->all.at[j].array &&
                memcmp(n->all.at[i].indices, n->all.at[j].indices, sizeof n->all.at[i].indices) != 0)
                return false;
    vec_each (child, *children_of(n->rw, n->loop))
        if (has_long_loop(n->rw, *child))
            return false;
    return cost <= COSTLIEST_LIGHT_BODY;
}

/* Prefetches for very many streams get in each other's way, and the processor's own do better. */
static void prefetch_levels(rewriter *rw, const ir_node *loop)
{
    vec_each (child, *children_of(rw, loop)) {
        if (has_long_loop(rw, *child) && !has_data_dependent_loop(rw, *child))
            prefetch_levels(rw, *child);
        else if (!is_short(*child) && count_streams(rw, *child) <= MOST_PREFETCHED_STREAMS)
            apply_at(rw, *child, schedule_of(*child).count - 1, "prefetch(auto)");
    }
}

/* Whether a few iterations of another dimension can run side by side, each with its state in registers, and share what
 * the inner loops read. */
static bool can_jam(const nest *n)
{
    vec_each (child, *children_of(n->rw, n->loop)) {
        bool accumulates = ir_is_loop(*child, LOOP_REDUCE) || ir_is_loop(*child, LOOP_FOLD);
        if (!is_short(*child) && (!accumulates || !ir_is_invariant(ir_lo(*child, 0)) ||
                                  !ir_is_invariant(ir_hi(*child, 0)) || has_long_loop(n->rw, *child)))
            return false;
    }
    return ir_region_size(ir_body(n->loop)) <= LARGEST_JAMMED_BODY && has_long_loop(n->rw, n->loop);
}

static void count_state(ir_node *node, void *total)
{
    for (int i = 0; node->kind == IR_LOOP && i < node->loop->states; i++)
        *(int *)total += ir_state(node, i)->rank ? REGISTERS_OF_A_SHORT_ARRAY : 1;
}

/* The last two levels are the dimension that reuses, and the lanes. Returns what arrange_lanes does. */
static int jam(const nest *n, int width)
{
    rewriter *rw = n->rw;
    int outer = last_level(n) - 1, states = 0, lanes = outer + n->contiguous;
    ir_visit(ir_body(n->loop), count_state, &states);
    int vectors = states > 1 ? 1 : 2,
        rows = rw->request->machine->vector_registers * 3 / 4 / vectors / (states > 1 ? states : 1);
    rows = rows > 2 ? rows : 2;
    apply_counted(rw, n->loop, outer, "split", rows);
    apply_at(rw, n->loop, outer + 1, "interchange");
    if (!n->contiguous)
        apply_at(rw, n->loop, outer, "interchange");
    apply_counted(rw, n->loop, outer + 2, "unroll", rows);
    apply_at(rw, n->loop, outer + 2, "interchange");
    apply_counted(rw, n->loop, lanes, "vectorize", width);
    if (vectors > 1)
        apply_counted(rw, n->loop, lanes, "interleave", vectors);
    apply_at(rw, n->loop, lanes, n->contiguous ? "prefetch(8)" : "stage");
    return lanes > 0 ? lanes : 1;
}

/* The last two levels are the dimension that shares the lookups, and the lanes. A tile looks its neighbours up once.
 * Returns what arrange_lanes does. */
static int hoist_from_levels(const nest *n, int width)
{
    rewriter *rw = n->rw;
    int tiles = last_level(n) - 1, vectors = vectors_to_interleave(n, width);
    apply_at(rw, n->loop, tiles + 1, "split(auto)");
    apply_at(rw, n->loop, tiles, "interchange");
    apply_at(rw, n->loop, tiles + 1, "hoist");
    apply_at(rw, n->loop, tiles + 1, "prefetch(1)");
    apply_counted(rw, n->loop, tiles + 2, "vectorize", width);
    if (vectors > 1)
        apply_counted(rw, n->loop, tiles + 2, "interleave", vectors);
    apply_at(rw, n->loop, 0, "stream(auto)");
    return tiles + 1;
}

/* A stencil across whole planes would lose each from the cache before its last use, so it takes a strip at a time.
 * Returns whether it does. */
static bool cut_planes_into_strips(const nest *n)
{
    int lanes = last_level(n);
    if (!n->contiguous || n->is_swept || lanes == 0 || !is_collapsed(n, lanes) || !has_stencil_along(n, lanes - 1))
        return false;
    apply_counted(n->rw, n->loop, lanes, "split", ELEMENTS_IN_A_STRIP);
    apply_at(n->rw, n->loop, lanes - 1, "interchange");
    return true;
}

/* A search's gathers would wait for every store that bypasses the caches, and very many streams leave those stores no
 * buffers to combine in. */
static bool hinders_streaming(rewriter *rw, const ir_node *loop)
{
    vec_each (child, *children_of(rw, loop))
        if (hinders_streaming(rw, *child) || count_streams(rw, *child) > MOST_PREFETCHED_STREAMS)
            return true;
    return has_data_dependent_loop(rw, loop);
}

/* Gives the nest its lanes, and returns how many of its outer levels the threads can share. */
static int arrange_lanes(const nest *n, bool is_open)
{
    rewriter *rw = n->rw;
    int reusing = is_open ? order_dims(n) : 0, width = natural_lanes(rw, n->loop);
    if (reusing == 1 && n->contiguous && shares_lookups(n, dim_at(n, last_level(n) - 1)))
        return hoist_from_levels(n, width);
    if (reusing == 1 && can_jam(n))
        return jam(n, width);
    if (is_open && !reusing)
        collapse_into_lanes(n);
    bool has_strips = is_open && !reusing && cut_planes_into_strips(n);
    int lanes = last_level(n);
    while (lanes > 0 && dim_at(n, lanes) != n->lane_dim)
        lanes--;
    ir_schedule schedule = schedule_of(n->loop);
    bool stages = n->is_swept && !n->contiguous;
    bool hoists = n->contiguous && !n->is_swept && shares_lookups(n, n->lane_dim);
    bool sinks = n->is_swept && n->contiguous && lanes == last_level(n) && !has_data_dependent_loop(rw, n->loop);
    bool tiles = (sinks || (reusing && !stages)) && schedule_depth(&schedule, lanes) == 0;
    if (tiles)
        apply_at(rw, n->loop, lanes++, "split(auto)");
    for (int moved = 0; moved < reusing; moved++)
        apply_at(rw, n->loop, lanes - (tiles ? 2 : 1) - moved, "interchange");
    lanes -= tiles ? 0 : reusing;
    if (sinks)
        apply_at(rw, n->loop, lanes, "interchange");
    apply_counted(rw, n->loop, lanes, "vectorize", width);
    bool steps = stages && only_streams_rows(n);
    /* A bare store that bypasses the caches is quickest a line at a time. */
    bool only_stores = n->contiguous && !n->is_swept && body_cost(n) <= COSTLIEST_PLAIN_STORE;
    int in_a_line = CACHE_LINE_BYTES / rw->request->machine->vector_bytes;
    int vectors = sinks ? 1 : steps || only_stores ? in_a_line : vectors_to_interleave(n, width);
    /* Where vectors are narrower than a line, staging more than a line of lanes measures slower. */
    if (stages && in_a_line > 1 && vectors > in_a_line)
        vectors = in_a_line;
    if (vectors > 1)
        apply_counted(rw, n->loop, lanes, "interleave", vectors);
    if (hoists)
        apply_at(rw, n->loop, lanes, "hoist");
    if (stages) {
        apply_at(rw, n->loop, lanes, steps && in_a_line == 1 ? "stage(all, transposed, 1, 32)" : "stage");
        apply_at(rw, n->loop, lanes, "prefetch(1)");
    } else if (n->is_swept) {
        prefetch_levels(rw, n->loop);
    } else if (n->contiguous) {
        apply_counted(rw, n->loop, lanes, "prefetch", VECTORS_AHEAD / vectors);
    }
    /* A store that bypasses the caches must be followed by its neighbour, or its line is written twice. */
    if ((sinks && !hinders_streaming(rw, n->loop)) || (stages && !reusing) || (n->contiguous && !n->is_swept))
        apply_at(rw, n->loop, 0, "stream(auto)");
    int outside = tiles ? lanes - reusing - !n->is_swept : lanes - has_strips;
    return outside > 0 ? outside : 1;
}

static bool is_parallel(const ir_level *level)
{
    return level->mode == MODE_PARALLEL;
}

/* Whether the levels outside the lanes are known to be too few to share out, while the lanes' own may be many. */
static bool has_few_long_rows(const nest *n, int outer_levels)
{
    ir_schedule schedule = schedule_of(n->loop);
    if (schedule_lane_level(&schedule) != outer_levels || schedule_depth(&schedule, outer_levels) > 0)
        return false;
    int64_t rows = 1;
    for (int level = 0; level < outer_levels && rows >= 0 && rows < FEWEST_SHARES; level++) {
        int64_t most = is_collapsed(n, level) ? -1 : most_iterations(n->loop, dim_at(n, level));
        rows = most < 0 ? -1 : rows * most;
    }
    return rows >= 0 && rows < FEWEST_SHARES && most_iterations(n->loop, n->lane_dim) < 0;
}

/* If there is a stencil across planes, the groups go outside it, as strips do. */
static void group_rows(const nest *n, int level)
{
    apply_counted(n->rw, n->loop, level, "split", ROWS_IN_A_SHARE);
    if (!is_collapsed(n, level - 1) && has_stencil_along(n, level - 1))
        apply_at(n->rw, n->loop, level - 1, "interchange");
}

bool schedule_map(rewriter *rw, ir_node *loop, bool in_threads)
{
    arena *memory = arena_new(rw->memory);
    nest n = {rw, loop, find_accesses(rw, memory, loop), 0, false, false};
    site first = site_at(rw, position_of(loop, 0));
    bool is_open = schedule_is_open(loop), lanes_are_free = !find_related_level(rw, &first, level_has_lanes);
    choose_lane_dim(&n);
    bool leaves_lanes = !n.contiguous && has_long_loop(rw, loop) && !has_serial_work(rw, loop) &&
                        inner_maps_take_lanes(rw, memory, loop);
    int shared_levels = is_open ? loop->loop->dims : 1;
    bool is_only_split = !is_open && schedule_is_only_split(loop);
    if (is_only_split)
        order_dims(&n);
    if (lanes_are_free && !leaves_lanes)
        shared_levels = arrange_lanes(&n, is_open);
    else if (is_open)
        order_dims(&n);
    if (!in_threads && !find_related_level(rw, &first, is_parallel)) {
        /* Each collapsed iteration costs a division, which single rows are too short to hide. */
        if (is_open && has_few_long_rows(&n, shared_levels))
            apply_counted(rw, loop, shared_levels++, "split", VECTORS_IN_A_SHARE);
        else if (is_open && shared_levels > 1 && !has_long_loop(rw, loop))
            group_rows(&n, shared_levels - 1);
        for (; shared_levels > 1 && (is_open || (is_only_split && dim_at(&n, 0) != dim_at(&n, 1))); shared_levels--)
            apply_at(rw, loop, 0, "collapse");
        apply_at(rw, loop, 0, "mapPar");
    }
    arena_free(memory);
    return lanes_are_free && !leaves_lanes;
}
