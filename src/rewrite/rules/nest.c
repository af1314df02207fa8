/* The rules that reshape a nest of loops. */
#include "rewrite/rules/rules.h"

#include <limits.h>
#include <string.h>

static const int64_t longest_step = INT64_C(1) << 36;

static int next_tag(const ir_schedule *schedule)
{
    int tag = SCAN_MAX_RANK;
    for (int i = 0; i < schedule->count; i++)
        tag = schedule->levels[i].tag >= tag ? schedule->levels[i].tag + 1 : tag;
    return tag;
}

/* The step of the level before this one on its axis bounds an automatic tile too loosely to nest it, so an axis has
 * at most one automatic width, at its outermost level. */
bool split_level(rewriter *rw, site *at, int64_t width)
{
    ir_schedule *schedule = &at->schedule;
    ir_level *outer = site_level(at), inner = *outer;
    if (!require_real_loop(rw, at))
        return false;
    if (at->loop->loop->kind == LOOP_WHILE)
        return decline(rw, "a while loop has no range to split");
    if (width == ARGUMENT_AUTO && (outer->automatic || !ir_has_fixed_range(at->loop, 0)))
        return decline(rw, "%s",
                       outer->automatic ? "its tiles are already sized at the call"
                                        : "its range is not known at the start of a call");
    int64_t factor = (width == ARGUMENT_AUTO ? 1 : width * level_lanes(outer));
    if (schedule->count == SCHEDULE_MOST_LEVELS || outer->step > longest_step / factor)
        source_fail(rw->calling->text, rw->calling->at, SCAN_ERROR_STRATEGY,
                    "the strategy is past its budget: it splits one loop into more than %d levels, or into tiles of "
                    "over 2^36 iterations",
                    SCHEDULE_MOST_LEVELS);
    *outer = (ir_level){.tag = inner.tag,
                        .axis = inner.axis,
                        .step = inner.step * factor,
                        .automatic = inner.automatic || width == ARGUMENT_AUTO,
                        .mode = inner.mode,
                        .spread = inner.spread,
                        .unroll = inner.unroll,
                        .stream = inner.stream};
    inner.tag = next_tag(schedule);
    inner.mode = MODE_UNDECIDED;
    inner.spread = (ir_spread){0};
    inner.unroll = inner.peeled[0] = inner.peeled[1] = 0;
    inner.stream = STREAM_NEVER;
    memmove(outer + 2, outer + 1, (size_t)(schedule->count++ - at->level - 1) * sizeof *outer);
    outer[1] = inner;
    return true;
}

static bool split(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    return split_level(rw, &at, call->numbers[0]) && commit(rw, &at);
}

/* Whether the next level is a loop over other dimensions, with nothing between the two. */
static bool require_pair(rewriter *rw, site *at)
{
    if (!require_real_loop(rw, at) || !require_map(rw, at))
        return false;
    if (at->level + 1 == at->schedule.count)
        return decline(rw, "its body is not just one more map");
    const ir_level *outer = site_level(at);
    if (schedule_dims(&at->schedule, outer[0].axis) & schedule_dims(&at->schedule, outer[1].axis))
        return pass_over(rw, "the loop inside it runs over one of its tiles");
    return !outer[1].sunk || decline(rw, "the loop inside it has moved into the loops of its body");
}

static void swap_with_next(site *at)
{
    ir_level *outer = site_level(at), first = outer[0];
    outer[0] = outer[1];
    outer[1] = first;
}

static bool tile(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (!require_pair(rw, &at) || !split_level(rw, &at, call->numbers[0]))
        return false;
    at.level += 2;
    if (!split_level(rw, &at, call->numbers[1]))
        return false;
    at.level--;
    swap_with_next(&at);
    return commit(rw, &at);
}

static bool collapse(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (!require_pair(rw, &at))
        return false;
    ir_schedule *schedule = &at.schedule;
    ir_level *pair = site_level(&at);
    if (level_lanes(&pair[0]) > 1 || (level_lanes(&pair[1]) > 1 && (pair[0].step > 1 || pair[0].automatic)))
        return decline(rw, "the lanes of a vector would no longer be consecutive iterations");
    if (schedule->pair_count == SCAN_MAX_RANK)
        return decline(rw, "its nest has been collapsed %d times already", SCAN_MAX_RANK);
    memcpy(schedule->pairs[schedule->pair_count], pair, 2 * sizeof *pair);
    pair[0] = (ir_level){.tag = pair[0].tag,
                         .axis = SCAN_MAX_RANK + schedule->pair_count++,
                         .step = 1,
                         .mode = pair[0].mode ? pair[0].mode : pair[1].mode,
                         .spread = pair[0].mode ? pair[0].spread : pair[1].spread,
                         .width = pair[1].width,
                         .interleave = pair[1].interleave,
                         .staging = pair[1].staging,
                         .prefetch = pair[1].prefetch,
                         .hoists = pair[0].hoists || pair[1].hoists,
                         .unroll = pair[0].unroll,
                         .stream = pair[0].stream ? pair[0].stream : pair[1].stream};
    memmove(pair + 1, pair + 2, (size_t)(--schedule->count - at.level - 1) * sizeof *pair);
    return commit(rw, &at);
}

static bool has_loop_to_enter(const rewriter *rw, const ir_node *loop)
{
    vec_each (child, rw->now->children[loop->loop->marks.identity])
        if ((*child)->loop->kind != LOOP_WHILE || !schedule_is_open(*child))
            return true;
    return false;
}

static bool sink(rewriter *rw, site *at)
{
    ir_level *level = site_level(at);
    if (!require_real_loop(rw, at) || !require_map(rw, at))
        return false;
    if (!level->packs && !has_loop_to_enter(rw, at->loop))
        return decline(rw, "there is no loop in its body to change places with");
    const char *other = find_related_level(rw, at, level_is_sunk);
    if (other)
        return decline(rw, "loop '%s' has already moved into the loops of its body", other);
    if (level->staging)
        return decline(rw, "its staged tiles hold whole columns");
    level->sunk = true;
    level->peeled[0] = level->peeled[1] = 0;
    return (level->mode != MODE_PARALLEL || split_level(rw, at, ARGUMENT_AUTO)) && commit(rw, at);
}

static bool interchange(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (at.level + 1 == at.schedule.count)
        return sink(rw, &at);
    if (!require_pair(rw, &at))
        return false;
    swap_with_next(&at);
    where->tag = site_level(&at)->tag;
    return commit(rw, &at);
}

/* A loop with a range of its own in each iteration of the maps around it, or no range at all. */
static bool require_divergent_loop(rewriter *rw, const site *at)
{
    if (!require_real_loop(rw, at))
        return false;
    if (!is_in_map(enclosing_loop(at->loop)) || (at->loop->loop->kind != LOOP_WHILE && ir_has_fixed_range(at->loop, 0)))
        return pass_over(rw, "it is no loop within a map whose length depends on the data");
    const ir_level *level = &at->schedule.levels[at->level];
    return !(level->packs || level->scalar) ||
           decline(rw, "it is already %s", level->packs ? "packed" : "without lanes");
}

static bool pack(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (at.loop->loop->kind != LOOP_MAP) {
        if (!require_divergent_loop(rw, &at))
            return false;
        site_level(&at)->packs = PACK_BY_ESTIMATE;
        return commit(rw, &at);
    }
    if (at.level + 1 < at.schedule.count)
        return pass_over(rw, "it is not the innermost loop of its nest");
    if (site_level(&at)->packs)
        return decline(rw, "it already packs");
    if (!ir_region_has(ir_body(at.loop), IR_IF))
        return decline(rw, "there is no branch in it");
    site_level(&at)->packs = !call->count                 ? PACK_BY_ESTIMATE
                             : call->numbers[0] < INT_MAX ? (int)call->numbers[0]
                                                          : INT_MAX;
    return site_level(&at)->sunk ? commit(rw, &at) : sink(rw, &at);
}

static bool scalarize(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (!require_divergent_loop(rw, &at))
        return false;
    site_level(&at)->scalar = true;
    return commit(rw, &at);
}

const rule pack_rule = {
    "pack",         "N",
    "pack[(cost)]", "Run a map's costly branches, or a loop that columns leave at different times, in full vectors",
    .apply = pack,  .gives_way = true};
const rule scalarize_rule = {"scalarize",        "",
                             "scalarize",        "Run a search for one column at a time, between work in lanes",
                             .apply = scalarize, .gives_way = true};
const rule split_rule = {"split", "a", "split(n|auto)", "Make tiles of n iterations, or of a width chosen at the call",
                         .apply = split};
const rule tile_rule = {"tile", "aa", "tile(n, m)", "Split two nested maps and put both tile loops outside",
                        .apply = tile};
const rule collapse_rule = {"collapse", "", "collapse", "Make one loop of two nested maps", .apply = collapse};
const rule interchange_rule = {"interchange", "", "interchange",
                               "Swap two nested maps, or turn a map of scans into scans of maps", .apply = interchange};
