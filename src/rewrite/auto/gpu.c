/* What `auto` does with a map on a GPU. */
#include "rewrite/auto/auto.h"

enum { STAGED_GROUP = 64 };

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
    if (find_related_level(rw, &first, takes_items ? level_is_over_items : level_is_parallel))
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
