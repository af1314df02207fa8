/* Cuts a member's box into the interior, whose windows it holds itself, and the edges around that. */
#include "distribute/member.h"

#include <inttypes.h>

static int64_t reach_end(const member *m, const window *seen, int split, int end)
{
    const reach *read = &seen->along[split];
    int64_t base = read->base[end] ? member_value(m, read->base[end]) : 0;
    if (base > -FAR_INDEX && base < FAR_INDEX)
        return base + read->offset[end];
    if (read->wraps)
        fail(SCAN_ERROR_ARGUMENT, "'%s' is read %" PRId64 " elements away, which is too far for a halo",
             seen->field->name, base);
    return base < 0 ? -2 * FAR_INDEX : 2 * FAR_INDEX;
}

box window_box(const member *m, const window *seen, const tile *within)
{
    box whole = whole_box(m, seen->field), part = whole;
    for (int split = 0; split < MOST_SPLITS; split++) {
        int axis = seen->field->axes.of[split];
        if (axis < 0)
            continue;
        const reach *read = &seen->along[split];
        if (read->wraps && whole.hi[axis] > 0) {
            part.lo[axis] = -FAR_INDEX;
            part.hi[axis] = FAR_INDEX;
        }
        box_clip(&part, axis, (read->anchored ? within->ends[split][0] : 0) + reach_end(m, seen, split, 0),
                 (read->anchored ? within->ends[split][1] : 1) + reach_end(m, seen, split, 1));
    }
    return part;
}

/* As much of `held` as the piece has work in. */
static box working_range(const member *m, const phase *of, int split, const int64_t *held)
{
    box range = {1, {held[0]}, {held[1]}};
    if (of->kind != PHASE_LOCAL && split == of->split) {
        const ir_node *lo = ir_lo(of->loop, 0), *hi = ir_hi(of->loop, 0);
        box_clip(&range, 0, ir_is_invariant(lo) ? member_value(m, lo) : held[0],
                 ir_is_invariant(hi) ? member_value(m, hi) : held[1]);
        return range;
    }
    int64_t lo = FAR_INDEX, hi = -FAR_INDEX;
    vec_each (each, of->piece->windows) {
        box whole = whole_box(m, each->field);
        int axis = each->field->axes.of[split];
        if (each->role != SCAN_INPUT && whole.lo[axis] < whole.hi[axis]) {
            lo = MIN(lo, whole.lo[axis]);
            hi = MAX(hi, whole.hi[axis]);
        }
    }
    box_clip(&range, 0, lo, hi);
    return range;
}

/* Writes the ends of up to three segments to `edges`, and returns their count. `inside` gets the number of that one. */
static int cut_segments(const member *m, const phase *of, int split, int rank, int64_t *edges, int *inside)
{
    const int64_t *held = m->cuts[split] + grid_part(&m->plan->grid, rank, split);
    box all = working_range(m, of, split, held), core = all;
    vec_each (each, of->piece->windows) {
        int axis = each->field->axes.of[split];
        if (axis < 0 || !each->along[split].anchored)
            continue;
        box whole = whole_box(m, each->field);
        bool wraps = each->along[split].wraps;
        if (wraps || held[0] > whole.lo[axis])
            box_clip(&core, 0, MAX(held[0], whole.lo[axis]) - reach_end(m, each, split, 0), FAR_INDEX);
        if (wraps || held[1] < whole.hi[axis])
            box_clip(&core, 0, -FAR_INDEX, MIN(held[1], whole.hi[axis]) - reach_end(m, each, split, 1));
    }
    if (box_count(&core) == 0)
        core = all;
    int count = 0;
    edges[0] = all.lo[0];
    *inside = core.lo[0] > all.lo[0];
    const int64_t later[] = {core.lo[0], core.hi[0], all.hi[0]};
    for (int i = 0; i < COUNT_OF(later); i++)
        if (later[i] > edges[count])
            edges[++count] = later[i];
    return count;
}

/* A sweep takes its tiles in its own direction. Any other piece starts inside, while the halos are on their way. */
tile_list cut_tiles(const member *m, arena *memory, const phase *of, int rank)
{
    int64_t edges[MOST_SPLITS][4] = {{0}};
    int counts[MOST_SPLITS], total = 1, inside = 0;
    for (int split = 0; split < MOST_SPLITS; split++) {
        int own_inside = 0;
        counts[split] =
            of->piece->splits >> split & 1 ? cut_segments(m, of, split, rank, edges[split], &own_inside) : 1;
        total *= counts[split];
        inside = inside * counts[split] + own_inside;
    }
    tile_list tiles = {0};
    for (int i = 0; i < total; i++) {
        int number = of->kind == PHASE_LOCAL ? (inside + i) % total : of->loop->loop->backward ? total - 1 - i : i;
        tile each = {0};
        for (int split = MOST_SPLITS - 1; split >= 0; number /= counts[split--])
            for (int end = 0; end < 2; end++)
                each.ends[split][end] = edges[split][number % counts[split] + end];
        vec_push(memory, tiles, each);
    }
    return tiles;
}
