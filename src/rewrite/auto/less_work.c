/* Where `auto` trades memory for work that would be repeated, or that could not have lanes. */
#include "ir/redundancy.h"
#include "rewrite/auto/auto.h"
#include "rewrite/dependents.h"

enum { LEAST_SAVED = 30 }; /* instructions in an iteration */

/* With the levels fastest, a search goes best down one column, and what follows it best in lanes along that column. */
static bool searches_along_rows(rewriter *rw, arena *memory, const ir_node *loop)
{
    const ir_node *map = enclosing_loop(loop);
    bool searches = false;
    if (!map || !ir_is_loop(map, LOOP_MAP) || !ir_is_loop(loop, LOOP_SCAN))
        return false;
    vec_each (child, *children_of(rw, loop))
        searches = searches || ir_is_loop(*child, LOOP_WHILE);
    return searches && !nest_of(rw, memory, map, -1).contiguous;
}

void save_work(rewriter *rw, position where)
{
    evaluate_text(rw, &where, "try(licm); try(meld)");
    if (!position_exists(rw, where))
        return;
    arena *memory = arena_new(rw->memory);
    positions all = positions_within(rw, memory, where, true);
    vec_each (each, all) {
        const ir_node *loop = position_exists(rw, *each) ? site_at(rw, *each).loop : NULL;
        if (!loop || is_short(loop) || ir_region_cost(ir_body(loop)) < LEAST_SAVED)
            continue;
        evaluate_text(rw, each, searches_along_rows(rw, memory, loop) ? "scanToMap(%d)" : "shareNeighbours(%d)",
                      LEAST_SAVED);
    }
    arena_free(memory);
}

/* Whether it is a search that goes a level at a time. Its lanes are aligned, and do not gather. */
static bool searches_by_levels(const ir_node *loop, const void *unused)
{
    (void)unused;
    for (int i = 0; ir_is_loop(loop, LOOP_WHILE) && i < loop->loop->states; i++)
        if (ir_unit_step(loop, i))
            return true;
    return false;
}

void carry_where_gathered(rewriter *rw, position where)
{
    arena *memory = arena_new(rw->memory);
    positions all = positions_within(rw, memory, where, true);
    vec_each (each, all) {
        const ir_node *loop = position_exists(rw, *each) ? site_at(rw, *each).loop : NULL;
        if (loop && !searches_by_levels(loop, NULL) && !ir_region_any(ir_body(loop), searches_by_levels, NULL))
            evaluate_text(rw, each, "carry");
    }
    arena_free(memory);
}

/* The instructions of a region that need nothing which is marked, and that run whatever the data. */
static double invariant_cost(const ir_region *region, const bool *marked)
{
    double cost = 0;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        bool is_same = !marked[node->id];
        if (is_same && node->kind == IR_LOOP)
            cost += typical_trips(NULL, node, 0) * ir_region_cost(ir_body(node));
        else if (ir_is_fixed_loop(node))
            cost += invariant_cost(ir_body(node), marked) >= LEAST_SAVED ? LEAST_SAVED : 0;
        else if (is_same && ir_node_cost(node) > 1 && dtype_is_float(node->dtype))
            cost += ir_node_cost(node);
    }
    return cost;
}

static void hoist_if_it_pays(rewriter *rw, arena *memory, const ir_node *loop, int level, unsigned dims)
{
    bool *marked = NEW_ARRAY(memory, bool, rw->now->graph->node_count);
    vec_each (param, ir_body(loop)->params)
        marked[(*param)->id] = !ir_is_index(*param) || dims >> (*param)->value.i & 1;
    mark_dependents(ir_body(loop), NULL, marked);
    if (invariant_cost(ir_body(loop), marked) >= LEAST_SAVED)
        apply_at(rw, loop, level, "hoist");
}

void hoist_and_share(rewriter *rw, const ir_node *loop)
{
    if (ir_region_cost(ir_body(loop)) < LEAST_SAVED && !children_of(rw, loop)->count)
        return;
    arena *memory = arena_new(rw->memory);
    ir_schedule schedule = schedule_of(loop);
    unsigned outer = 0;
    for (int level = 0; !is_short(loop) && !rw->request->machine->group_size && level < schedule.count; level++) {
        unsigned dims = schedule_dims(&schedule, schedule.levels[level].axis);
        if (dims & ~outer)
            hoist_if_it_pays(rw, memory, loop, level, dims);
        outer |= dims;
    }
    redundancies found = ir_find_redundancies(memory, rw->now->uses, loop);
    int saved = 0;
    vec_each (each, found)
        saved += each->cost;
    arena_free(memory);
    if (saved >= LEAST_SAVED && enclosing_loop(loop))
        apply_at(rw, loop, 0, "share");
}
