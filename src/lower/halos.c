/* Overlapped tiling: each iteration of a stencil's outermost loop makes the part that it reads of the maps before it.
 */
#include "lower/lowering.h"

/* A level that is part of a collapsed loop does not say where it is in the dimensions. */
static bool has_tiles(const ir_node *stencil)
{
    ir_schedule schedule = schedule_of(stencil);
    const ir_level *first = &schedule.levels[0];
    return level_lanes(first) == 1 && !first->sunk &&
           (first->axis < SCAN_MAX_RANK || (first->step == 1 && !first->automatic));
}

void note_halos(lowering *l, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        ir_schedule schedule = node->kind == IR_LOOP ? schedule_of(node) : (ir_schedule){0};
        bool has_lanes = false;
        for (int level = 0; level < schedule.count; level++)
            has_lanes = has_lanes || level_lanes(&schedule.levels[level]) > 1 || schedule.levels[level].sunk;
        for (int side = 0; !has_lanes && side < ir_region_count(node); side++)
            note_halos(l, node->regions[side]);
        if (node->kind != IR_LOOP || !node->loop->marks.fuses_tiles || !has_tiles(node))
            continue;
        l->halos[node->id] = ir_find_halos(l->memory, l->program, l->uses, node);
        vec_each (made, l->halos[node->id])
            l->parts[made->map->id] = NEW_ARRAY(l->memory, range_part, made->map->loop->dims);
    }
}

void make_halos(lowering *l, const ir_node *stencil, const range_part *tile)
{
    ir_graph *g = l->to;
    for (int i = l->halos[stencil->id].count - 1; i >= 0; i--) {
        const halo *made = &l->halos[stencil->id].at[i];
        const ir_node *map = made->map;
        range_part *part = l->parts[map->id];
        for (int axis = 0; axis < map->loop->dims; axis++) {
            halo_axis read = made->axes[axis];
            ir_node *lo = lowered(l, ir_lo(map, axis)), *hi = lowered(l, ir_hi(map, axis));
            part[axis] = (range_part){lo, hi, ir_extent(g, lo, hi)};
            if (read.dim >= 0)
                part[axis] = (range_part){
                    ir_binary(g, OP_MAX, lo, ir_offset(g, tile[read.dim].lo, read.least)),
                    ir_binary(g, OP_MIN, hi, ir_offset(g, tile[read.dim].hi, read.most)),
                    ir_binary(g, OP_MIN, part[axis].most, ir_offset(g, tile[read.dim].most, read.most - read.least))};
        }
        for (int result = 0; result < map->result_count; result++)
            l->requests[map->results[result]->id] = partial_place(l, map->results[result], part);
        lower_loop(l, map);
    }
}
