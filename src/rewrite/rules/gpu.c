/* The rules that give loops to a GPU's work-groups and work-items. On a processor the first two mean mapPar and the
 * third mapSeq, so one string serves every target. */
#include "rewrite/rules/rules.h"

enum { LARGEST_GROUP = 1024 };

bool level_is_over_items(const ir_level *level)
{
    return level->spread.kind == SPREAD_ITEMS;
}

bool is_in_group(const site *at)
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
    const char *other = find_related_level(rw, &at, level_is_parallel);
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
    const char *other = find_related_level(rw, &at, level_is_over_items);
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
