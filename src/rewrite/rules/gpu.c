/* The rules that give loops to a GPU's work-groups and work-items, and what `auto` does with a map there.
 * On a processor the first two mean mapPar and the third mapSeq, so one string serves every target. */
#include "rewrite/auto/auto.h"

enum { LARGEST_GROUP = 1024, STAGED_GROUP = 64 };

static bool is_parallel(const ir_level *level)
{
    return level->mode == MODE_PARALLEL;
}

static bool is_over_items(const ir_level *level)
{
    return level->spread.kind == SPREAD_ITEMS;
}

static bool is_in_group(const site *at)
{
    int levels = at->level;
    for (const ir_node *loop = at->loop; loop; loop = enclosing_loop(loop), levels = SCHEDULE_MOST_LEVELS) {
        ir_schedule schedule = schedule_of(loop);
        for (int i = 0; i < levels && i < schedule.count; i++)
            if (schedule.levels[i].spread.kind == SPREAD_GROUPS)
                return true;
    }
    return false;
}

static bool spread_over_grid(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    int usual = rw->request->machine->group_size;
    if (call->count && call->numbers[0] > LARGEST_GROUP)
        return decline(rw, "a work-group can have at most %d items", LARGEST_GROUP);
    const char *other = find_related_level(rw, &at, is_parallel);
    if (other && require_map(rw, &at))
        return pass_over(rw, "loop '%s' is already parallel", other);
    if (other || !map_par_rule.apply(rw, where, call))
        return false;
    at = site_at(rw, *where);
    site_level(&at)->spread = (ir_spread){call->rule == &map_global_rule ? SPREAD_GRID : SPREAD_GROUPS,
                                          usual && call->count ? (int)call->numbers[0] : usual};
    return commit(rw, &at);
}

static bool map_local(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (!require_map(rw, &at))
        return false;
    if (!is_in_group(&at))
        return pass_over(rw, "no loop around it is over work-groups; apply mapWorkGroup to one first");
    const char *other = find_related_level(rw, &at, is_over_items);
    if (other)
        return decline(rw, "loop '%s' already has the group's work-items", other);
    if (!map_seq_rule.apply(rw, where, call))
        return false;
    at = site_at(rw, *where);
    site_level(&at)->spread.kind = SPREAD_ITEMS;
    return commit(rw, &at);
}

const rule map_global_rule = {"mapGlobal", "N", "mapGlobal[(n)]",
                              "On a GPU, give each iteration to a work-item, in groups of n",
                              .apply = spread_over_grid};
const rule map_work_group_rule = {"mapWorkGroup", "N", "mapWorkGroup[(n)]",
                                  "On a GPU, give each iteration to a group of n work-items",
                                  .apply = spread_over_grid};
const rule map_local_rule = {"mapLocal", "", "mapLocal", "Within mapWorkGroup, share a map among the group's items",
                             .apply = map_local};

static double slowness_at(const accesses *all, const ir_node *loop, int level)
{
    ir_schedule schedule = schedule_of(loop);
    return dim_slowness(all, loop, schedule_fastest_dim(&schedule, schedule.levels[level].axis));
}

/* One level in which neighbouring iterations are neighbours in memory, so that the items' accesses coalesce. */
static void flatten(rewriter *rw, const accesses *all, const ir_node *loop)
{
    for (int sorted = 1; sorted < loop->loop->dims; sorted++)
        for (int level = sorted; level > 0 && slowness_at(all, loop, level - 1) < slowness_at(all, loop, level);
             level--)
            apply_at(rw, loop, level - 1, "interchange");
    for (int dim = 1; dim < loop->loop->dims; dim++)
        apply_at(rw, loop, 0, "collapse");
}

/* Whether it has long loops, and those directly within it are all maps. */
static bool has_only_maps(const rewriter *rw, const ir_node *loop)
{
    bool any = false;
    vec_each (child, rw->now->children[loop->loop->marks.identity]) {
        if (!is_short(*child) && !ir_is_loop(*child, LOOP_MAP))
            return false;
        any = any || !is_short(*child);
    }
    return any;
}

/* A column for each work-item. Where levels are fastest in memory, the group takes the column if its levels are
 * independent, and stages the items' rows if they are not. */
bool schedule_map_on_gpu(rewriter *rw, const ir_node *loop)
{
    site first = site_at(rw, position_of(loop, 0));
    bool takes_items = is_in_group(&first);
    if (find_related_level(rw, &first, takes_items ? is_over_items : is_parallel))
        return takes_items || site_level(&first)->spread.kind != SPREAD_GROUPS;
    arena *memory = arena_new(rw->memory);
    accesses all = find_accesses(rw, memory, loop);
    if (schedule_is_open(loop))
        flatten(rw, &all, loop);
    ir_schedule schedule = schedule_of(loop);
    int dim = schedule_fastest_dim(&schedule, schedule.levels[0].axis);
    bool is_swept = false;
    vec_each (each, all)
        is_swept = is_swept || (each->is_swept && access_slowness(each, ir_index(loop, dim)) > 0);
    bool has_rows = is_swept && !takes_items && !is_contiguous_dim(&all, loop, dim);
    bool by_groups = has_rows && has_only_maps(rw, loop);
    arena_free(memory);
    position at = position_of(loop, 0);
    if (has_rows && !by_groups)
        evaluate_text(rw, &at, "mapGlobal(%d); try(stage)", STAGED_GROUP);
    else
        apply_at(rw, loop, 0, takes_items ? "mapLocal" : by_groups ? "mapWorkGroup" : "mapGlobal");
    return !by_groups;
}
