/* Lanes across a map. Masks, gathers and tails are lowering's concern. */
#include "rewrite/rules/rules.h"

/* Lanes are consecutive iterations, so at a loop over tiles they go to the loop within a tile. */
static bool add_lanes(rewriter *rw, position where, int64_t width, int64_t interleave)
{
    site at = site_at(rw, where);
    if (!require_map(rw, &at))
        return false;
    for (int later = at.level + 1; later < at.schedule.count; later++)
        at.level = at.schedule.levels[later].axis == site_level(&at)->axis ? later : at.level;
    ir_level *level = site_level(&at);
    if (width ? level->width : level->interleave)
        return decline(rw, "it is already %s", width ? "vectorised" : "interleaved");
    const char *other = level_has_lanes(level) ? NULL : find_related_level(rw, &at, level_has_lanes);
    if (other)
        return pass_over(rw, "loop '%s' already has the lanes", other);
    if (level->step > 1 || level->automatic)
        return decline(rw, "its iterations are whole tiles");
    if (level_lanes(level) * (width + interleave) > LEVEL_MOST_LANES)
        return decline(rw, "at most %d iterations can run together", LEVEL_MOST_LANES);
    level->width += (int)width;
    level->interleave += (int)interleave;
    level->peeled[0] = level->peeled[1] = 0;
    return commit(rw, &at);
}

static bool vectorize(rewriter *rw, position *where, const strategy *call)
{
    return add_lanes(rw, *where, call->numbers[0], 0);
}

static bool interleave(rewriter *rw, position *where, const strategy *call)
{
    return add_lanes(rw, *where, 0, call->numbers[0]);
}

const rule vectorize_rule = {"vectorize", "n", "vectorize(w)", "Run w iterations of a map as the lanes of a vector",
                             .apply = vectorize};
const rule interleave_rule = {"interleave", "n", "interleave(u)", "Run u vectors at once, to hide latency",
                              .apply = interleave};
