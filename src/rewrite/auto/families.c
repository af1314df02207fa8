/* The families of schedules for a nest of maps on a processor: which nests each suits, and the rules that make it. */
#include "rewrite/auto/auto.h"

#include <string.h>

enum {
    LARGEST_JAMMED_BODY = 60,
    REGISTERS_OF_A_SHORT_ARRAY = 3,
    MOST_PREFETCHED_STREAMS = 16,
    VECTORS_AHEAD = 24,
    LEVELS_IN_A_STEP = 32,
    POINTS_IN_A_TILE = 256,
    ROWS_IN_A_SHARE = 16,
    ELEMENTS_IN_A_STRIP = 4096,
    FEWEST_SHARES = 256,
    VECTORS_IN_A_SHARE = 512
};

int last_level(const nest *n)
{
    return schedule_of(n->loop).count - 1;
}

static int dim_at(const nest *n, int level)
{
    ir_schedule schedule = schedule_of(n->loop);
    return schedule_fastest_dim(&schedule, schedule.levels[level].axis);
}

static bool is_collapsed(const nest *n, int level)
{
    return schedule_of(n->loop).levels[level].axis >= SCAN_MAX_RANK;
}

static int lane_level(const nest *n)
{
    int level = last_level(n);
    while (level > 0 && dim_at(n, level) != n->lane_dim)
        level--;
    return level;
}

void add_lanes(const nest *n, int level, const candidate *c)
{
    apply_counted(n->rw, n->loop, level, "vectorize", c->width);
    if (c->vectors > 1)
        apply_counted(n->rw, n->loop, level, "interleave", c->vectors);
}

/* Moves the lanes, or their tiles, outside the dimensions that read the same columns again. Returns their level. */
static int move_outside_reuse(const nest *n, int level)
{
    for (int moved = 0; moved < n->reusing; moved++)
        apply_at(n->rw, n->loop, --level, "interchange");
    return level;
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

static bool has_divergent_loop(const nest *n, const ir_node *loop)
{
    vec_each (child, *children_of(n->rw, loop))
        if (is_divergent(n, *child))
            return true;
    return false;
}

/* The reads of fields in one iteration's short inner loops, once those are unrolled. */
static int64_t count_streams(const rewriter *rw, const ir_node *loop)
{
    int64_t streams = 0;
    vec_each (child, *children_of(rw, loop)) {
        int64_t copies = is_short(*child) ? count_streams(rw, *child) : 0;
        for (int dim = 0; copies && dim < (*child)->loop->dims; dim++)
            copies *= most_iterations(*child, dim);
        streams += copies < INT16_MAX ? copies : INT16_MAX;
    }
    vec_each (each, ir_body(loop)->nodes)
        streams += (*each)->kind == IR_LOAD && (*each)->args[0]->rank > 1 && (*each)->args[0]->kind == IR_ARGUMENT &&
                   is_short(loop);
    return streams;
}

/* Prefetches for very many streams get in each other's way, and the processor's own do better. */
static void prefetch_levels(const nest *n, const ir_node *loop)
{
    vec_each (child, *children_of(n->rw, loop)) {
        if (has_long_loop(n->rw, *child) && (is_short(*child) || !has_divergent_loop(n, *child)))
            prefetch_levels(n, *child);
        else if (!is_short(*child) && count_streams(n->rw, *child) <= MOST_PREFETCHED_STREAMS)
            apply_at(n->rw, *child, schedule_of(*child).count - 1, "prefetch(auto)");
    }
}

/* ---- scalar: no lanes, or those of the maps within ---- */

static bool always(const nest *n)
{
    (void)n;
    return true;
}

static int apply_scalar(const nest *n, const candidate *c)
{
    (void)c;
    return schedule_is_only_split(n->loop) ? n->loop->loop->dims : 1;
}

/* ---- lanes: each vector of iterations runs the whole body, with its states in registers ---- */

/* A strip of columns shares a cache line with the next, unless the rows are aligned. */
static int strips_ahead(const nest *n, const candidate *c)
{
    int bytes = c->vectors * n->rw->request->machine->vector_bytes;
    return bytes >= CACHE_LINE_BYTES ? 2 : 2 * CACHE_LINE_BYTES / bytes;
}

/* A stencil across whole planes would lose each from the cache before its last use, so it takes a strip at a time. */
static int apply_lanes(const nest *n, const candidate *c)
{
    int lanes = lane_level(n), outside = lanes;
    if (n->reusing) {
        apply_at(n->rw, n->loop, lanes, "split(auto)");
        outside = move_outside_reuse(n, lanes++) + n->is_swept;
    } else if (n->collapsing && n->contiguous && !n->is_swept && lanes > 0 &&
               has_stencil_along(n, dim_at(n, lanes - 1))) {
        apply_counted(n->rw, n->loop, lanes, "split", ELEMENTS_IN_A_STRIP);
        apply_at(n->rw, n->loop, lanes++ - 1, "interchange");
    }
    add_lanes(n, lanes, c);
    if (n->is_swept) {
        if (n->contiguous && c->cost.lane_extent <= WIDEST_NARROW_BLOCK)
            prefetch_levels(n, n->loop);
        if (n->contiguous && (c->cost.lane_extent > WIDEST_NARROW_BLOCK || has_divergent_loop(n, n->loop)))
            apply_counted(n->rw, n->loop, lanes, "prefetch", strips_ahead(n, c));
    } else if (n->contiguous) {
        if (shares_lookups(n, n->lane_dim))
            apply_at(n->rw, n->loop, lanes, "hoist");
        apply_counted(n->rw, n->loop, lanes, "prefetch", (VECTORS_AHEAD + c->vectors - 1) / c->vectors);
        if (c->streams)
            apply_at(n->rw, n->loop, 0, "stream(auto)");
    }
    return outside;
}

/* ---- sunk: a tile of columns runs inside the scans, so that each level of it is a long run in memory ---- */

static bool can_sink(const nest *n)
{
    return n->contiguous && (schedule_is_only_split(n->loop) || lane_level(n) == last_level(n));
}

/* Whether a tile's pieces can end at a node that passes the test. */
static bool reaches(const nest *n, const ir_region *region, bool (*test)(const nest *n, const ir_node *node))
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        bool is_cut = !n->varies[node->id] && !ir_is_loop(node, LOOP_WHILE) &&
                      !(node->kind == IR_LOOP && is_unrolled(n->rw, node));
        if (test(n, node))
            return true;
        for (int side = 0; is_cut && side < ir_region_count(node); side++)
            if (reaches(n, node->regions[side], test))
                return true;
    }
    return false;
}

static bool is_sweep(const nest *n, const ir_node *node)
{
    return node->kind == IR_LOOP && !is_divergent(n, node) && !ir_is_loop(node, LOOP_WHILE) &&
           !is_unrolled(n->rw, node);
}

static bool suits_sunk(const nest *n)
{
    return n->is_swept && can_sink(n) && reaches(n, ir_body(n->loop), is_sweep);
}

/* A search's gathers would wait for every store that bypasses the caches, and very many streams leave those stores no
 * buffers to combine in. */
static bool hinders_streaming(const nest *n, const ir_node *loop)
{
    vec_each (child, *children_of(n->rw, loop))
        if (hinders_streaming(n, *child) || count_streams(n->rw, *child) > MOST_PREFETCHED_STREAMS)
            return true;
    return has_divergent_loop(n, loop);
}

static int apply_sunk(const nest *n, const candidate *c)
{
    int lanes = lane_level(n), outside = lanes;
    ir_schedule schedule = schedule_of(n->loop);
    if (schedule_depth(&schedule, lanes) == 0) {
        apply_at(n->rw, n->loop, lanes, "split(auto)");
        outside = move_outside_reuse(n, lanes++) + 1;
    }
    apply_at(n->rw, n->loop, lanes, c->family->packs ? "pack" : "interchange");
    add_lanes(n, lanes, c);
    prefetch_levels(n, n->loop);
    if (c->streams && !hinders_streaming(n, n->loop))
        apply_at(n->rw, n->loop, 0, "stream(auto)");
    return outside;
}

/* ---- packed: the same, with costly branches run over lists of the iterations that take them ---- */

static bool has_packed_side(const nest *n, const ir_node *node)
{
    return node->kind == IR_IF && (is_packed_side(n, node, 0) || is_packed_side(n, node, 1));
}

static bool suits_packed(const nest *n)
{
    return can_sink(n) && !n->reusing && reaches(n, ir_body(n->loop), has_packed_side);
}

/* Without sweeps a tile is small enough for the nearest cache, and prefetches the next. */
static int apply_packed(const nest *n, const candidate *c)
{
    if (suits_sunk(n))
        return apply_sunk(n, c);
    int tiles = lane_level(n);
    apply_counted(n->rw, n->loop, tiles, "split", POINTS_IN_A_TILE);
    apply_at(n->rw, n->loop, tiles + 1, "pack");
    add_lanes(n, tiles + 1, c);
    if (!n->is_swept)
        apply_counted(n->rw, n->loop, tiles + 1, "prefetch", POINTS_IN_A_TILE / (c->width * c->vectors));
    return tiles + 1;
}

/* ---- searched: a sunk tile whose searches run a column at a time ---- */

static bool suits_searched(const nest *n)
{
    return suits_sunk(n) && reaches(n, ir_body(n->loop), is_search);
}

static void scalarize_searches(const nest *n, const ir_node *loop)
{
    vec_each (child, *children_of(n->rw, loop)) {
        if (is_search(n, *child))
            apply_at(n->rw, *child, 0, "scalarize");
        scalarize_searches(n, *child);
    }
}

static int apply_searched(const nest *n, const candidate *c)
{
    scalarize_searches(n, n->loop);
    return apply_sunk(n, c);
}

/* ---- staged and stepped: the lanes' rows are transposed into tiles, whole or a few levels at a time ---- */

/* Maps over whole planes have lanes of their own, and a tile of planes is too large for the cache. */
static bool suits_staged(const nest *n)
{
    bool has_only_planes = children_of(n->rw, n->loop)->count > 0;
    vec_each (child, *children_of(n->rw, n->loop))
        has_only_planes = has_only_planes && ir_is_loop(*child, LOOP_MAP) && (*child)->loop->dims > 1 &&
                          most_iterations(*child, 0) < 0 && most_iterations(*child, 1) < 0 &&
                          !has_long_loop(n->rw, *child);
    return n->is_swept && !n->contiguous && !has_only_planes;
}

/* Each row must be read once, in order. */
static bool suits_stepped(const nest *n)
{
    vec_each (child, *children_of(n->rw, n->loop))
        if (has_long_loop(n->rw, *child) || is_divergent(n, *child))
            return false;
    for (int i = 0; i < n->all.count; i++)
        for (int j = 0; j < i; j++)
            if (n->all.at[i].array == n->all.at[j].array &&
                memcmp(n->all.at[i].indices, n->all.at[j].indices, sizeof n->all.at[i].indices) != 0)
                return false;
    return suits_staged(n) && has_long_loop(n->rw, n->loop);
}

/* A store that bypasses the caches must be followed by its neighbour, or its line is written twice. */
static int apply_staged(const nest *n, const candidate *c)
{
    int lanes = move_outside_reuse(n, lane_level(n));
    add_lanes(n, lanes, c);
    position at = position_of(n->loop, lanes);
    evaluate_text(n->rw, &at, c->family->staged_levels ? "stage(all, transposed, 1, %d)" : "stage", LEVELS_IN_A_STEP);
    apply_at(n->rw, n->loop, lanes, "prefetch(1)");
    if (!n->reusing)
        apply_at(n->rw, n->loop, 0, "stream(auto)");
    return lanes;
}

/* ---- jammed: unroll and jam. A few iterations that read the same run side by side, with states in registers ---- */

static bool suits_jammed(const nest *n)
{
    vec_each (child, *children_of(n->rw, n->loop)) {
        bool accumulates = ir_is_loop(*child, LOOP_REDUCE) || ir_is_loop(*child, LOOP_FOLD);
        if (!is_short(*child) && (!accumulates || !ir_has_fixed_range(*child, 0) || has_long_loop(n->rw, *child)))
            return false;
    }
    return n->reusing == 1 && ir_region_size(ir_body(n->loop)) <= LARGEST_JAMMED_BODY &&
           has_long_loop(n->rw, n->loop) && !shares_lookups(n, n->order[n->loop->loop->dims - 2]);
}

static void count_state(ir_node *node, void *total)
{
    for (int i = 0; node->kind == IR_LOOP && i < node->loop->states; i++)
        *(int *)total += ir_state(node, i)->rank ? REGISTERS_OF_A_SHORT_ARRAY : 1;
}

static int apply_jammed(const nest *n, const candidate *c)
{
    rewriter *rw = n->rw;
    int outer = last_level(n) - 1, states = 0, lanes = outer + n->contiguous;
    ir_visit(ir_body(n->loop), count_state, &states);
    int rows = rw->request->machine->vector_registers * 3 / 4 / c->vectors / (states > 1 ? states : 1);
    rows = rows > 2 ? rows : 2;
    apply_counted(rw, n->loop, outer, "split", rows);
    apply_at(rw, n->loop, outer + 1, "interchange");
    if (!n->contiguous)
        apply_at(rw, n->loop, outer, "interchange");
    apply_counted(rw, n->loop, outer + 2, "unroll", rows);
    apply_at(rw, n->loop, outer + 2, "interchange");
    add_lanes(n, lanes, c);
    apply_at(rw, n->loop, lanes, n->contiguous ? "prefetch(8)" : "stage");
    return lanes;
}

/* ---- hoisted: on a mesh, a tile of points looks its neighbours up once for all levels ---- */

static bool suits_hoisted(const nest *n)
{
    return n->reusing == 1 && n->contiguous && shares_lookups(n, n->order[n->loop->loop->dims - 2]);
}

static int apply_hoisted(const nest *n, const candidate *c)
{
    int tiles = last_level(n) - 1;
    apply_at(n->rw, n->loop, tiles + 1, "split(auto)");
    apply_at(n->rw, n->loop, tiles, "interchange");
    apply_at(n->rw, n->loop, tiles + 1, "hoist");
    apply_at(n->rw, n->loop, tiles + 1, "prefetch(1)");
    add_lanes(n, tiles + 2, c);
    apply_at(n->rw, n->loop, 0, "stream(auto)");
    return tiles + 1;
}

const family families[FAMILY_COUNT] = {
    {"scalar", 1, 1, .suits = always, .apply = apply_scalar},
    {"lanes", 1, 4, .suits = always, .apply = apply_lanes},
    {"sunk", 1, 4, .sinks = true, .suits = suits_sunk, .apply = apply_sunk},
    {"packed", 1, 4, .sinks = true, .packs = true, .suits = suits_packed, .apply = apply_packed},
    {"searched", 1, 4, .sinks = true, .scalarizes = true, .suits = suits_searched, .apply = apply_searched},
    {"staged", 1, 4, .stages = true, .suits = suits_staged, .apply = apply_staged},
    {"stepped", 1, 2, .stages = true, .staged_levels = LEVELS_IN_A_STEP, suits_stepped, apply_staged},
    {"hoisted", USUAL_LEVELS, 4, .suits = suits_hoisted, .apply = apply_hoisted},
    {"jammed", 6, 2, .stages = true, .suits = suits_jammed, .apply = apply_jammed},
};

/* ---- What all families share: the order of the loops before, and the threads after ---- */

void order_levels(const nest *n)
{
    int place[SCAN_MAX_RANK];
    for (int i = 0; i < n->loop->loop->dims; i++)
        place[n->order[i]] = i;
    for (int sorted = 1; sorted <= last_level(n); sorted++)
        for (int level = sorted; level > 0 && place[dim_at(n, level - 1)] > place[dim_at(n, level)]; level--)
            apply_at(n->rw, n->loop, level - 1, "interchange");
}

/* Whether the levels outside the lanes are too few to share out, while the lanes' own are many. Where the program
 * fixes their count, any number of threads may come. */
static bool has_few_long_rows(const nest *n, int outer_levels, shapes call)
{
    ir_schedule schedule = schedule_of(n->loop);
    if (schedule_lane_level(&schedule) != outer_levels || schedule_depth(&schedule, outer_levels) > 0)
        return false;
    double rows = 1, fewest = FEWEST_SHARES;
    for (int level = 0; level < outer_levels; level++) {
        rows *= is_collapsed(n, level) ? FEWEST_SHARES : typical_trips(call.sizes, n->loop, dim_at(n, level));
        fewest = most_iterations(n->loop, dim_at(n, level)) < 0 ? call.threads : fewest;
    }
    return rows < fewest && typical_trips(call.sizes, n->loop, n->lane_dim) >= ELEMENTS_IN_A_STRIP;
}

/* Whether the last of these levels is too short to be worth sharing out, beside the first. */
static bool ends_in_short_level(const nest *n, int levels, shapes call)
{
    return levels > 1 && !is_collapsed(n, levels - 1) &&
           typical_trips(call.sizes, n->loop, dim_at(n, levels - 1)) < ROWS_IN_A_SHARE &&
           typical_trips(call.sizes, n->loop, dim_at(n, 0)) >= FEWEST_SHARES;
}

/* Each collapsed iteration costs a division, which single rows are too short to hide, so they go in groups. If there
 * is a stencil across planes, the groups go outside it, as strips do. */
static void add_threads(const nest *n, int levels, bool was_open, bool was_only_split, shapes call)
{
    while (was_open && ends_in_short_level(n, levels, call))
        levels--;
    if (was_open && has_few_long_rows(n, levels, call)) {
        apply_counted(n->rw, n->loop, levels++, "split", VECTORS_IN_A_SHARE);
    } else if (was_open && levels > 1 && !has_long_loop(n->rw, n->loop)) {
        apply_counted(n->rw, n->loop, levels - 1, "split", ROWS_IN_A_SHARE);
        if (!is_collapsed(n, levels - 2) && has_stencil_along(n, dim_at(n, levels - 2)))
            apply_at(n->rw, n->loop, levels - 2, "interchange");
    }
    for (; levels > 1 && (was_open || (was_only_split && dim_at(n, 0) != dim_at(n, 1))); levels--)
        apply_at(n->rw, n->loop, 0, "collapse");
    apply_at(n->rw, n->loop, 0, "mapPar");
}

void schedule_nest(const nest *n, const candidate *chosen, shapes call)
{
    bool was_open = schedule_is_open(n->loop), was_only_split = schedule_is_only_split(n->loop);
    if (was_only_split)
        order_levels(n);
    for (int i = 0; i < n->collapsing && chosen->family != scalar_family; i++)
        apply_at(n->rw, n->loop, last_level(n) - 1, "collapse");
    int levels = chosen->family->apply(n, chosen);
    if (!chosen->leaves_threads)
        add_threads(n, levels > 0 ? levels : 1, was_open, was_only_split, call);
}
