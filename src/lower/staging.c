/* With levels fastest, a lane's column is a row of memory. Staging transposes the lanes' rows into a tile once, so that
 * each level is then one vector, and transposes results back. */
#include "lower/lowering.h"

#include <stdlib.h>

enum { SHORTEST_ROW = 32 };

/* The part of an array that one lane stages: some axes are fixed, and the tile has a range of each of the others. */
typedef struct slab {
    unsigned whole_axes;
    ir_node *lo[SCAN_MAX_RANK], *hi[SCAN_MAX_RANK];
    ir_node *indices[SCAN_MAX_RANK]; /* of the fixed axes; 0 for the others */
    ir_node *in_range;
} slab;

const ir_staging *staging_of(const lowering *l, const array_place *place)
{
    if (!l->lanes || place->slot->by_lane || place->slot->is_partial || place->slot->memory->kind == IR_TABLE ||
        place->slot->memory->dtype == SCAN_BOOL || unit_axis(place) < 0)
        return NULL;
    return staging_for(l->lanes->level->staging, place->slot->memory->name);
}

ir_node *new_tile(lowering *l, const ir_node *array, const ir_staging *how, ir_node *count)
{
    ir_node *tile = ir_buffer_node(l->to, array->dtype, count, array->name);
    tile->buffer->layout = how->layout;
    return tile;
}

/* Sinking would spread a tile's lanes apart, so no tile is made within a sunk loop. */
bool is_staged(const lowering *l, const array_place *place)
{
    return staging_of(l, place) && !l->sunk_body;
}

/* The innermost loop index in a sum of indices and invariants. `*simple` turns false if it has any other term. */
static const ir_node *deepest_index(ir_node *index, bool *simple)
{
    ir_sum sum;
    ir_sum_of(index, &sum);
    const ir_node *deepest = NULL;
    for (int i = 0; i < sum.count; i++) {
        if (ir_is_index(sum.atoms[i]))
            deepest = sum.atoms[i];
        else
            *simple = *simple && ir_is_invariant(sum.atoms[i]);
    }
    return deepest;
}

/* If `index` is a loop's index plus a constant, and that loop's range is fixed, gives the range that it covers. */
static bool covered_range(lowering *l, ir_node *index, ir_node **lo, ir_node **hi)
{
    ir_sum sum;
    ir_sum_of(index, &sum);
    if (sum.count != 1 || sum.coefficients[0] != 1 || !ir_is_index(sum.atoms[0]) || !ir_is_modest(index))
        return false;
    const ir_node *loop = sum.atoms[0]->region->owner;
    int dim = (int)sum.atoms[0]->value.i;
    if (!ir_has_fixed_range(loop, dim) || !ir_has_modest_range(loop, dim))
        return false;
    *lo = ir_offset(l->to, lowered(l, ir_lo(loop, dim)), sum.constant);
    *hi = ir_offset(l->to, lowered(l, ir_hi(loop, dim)), sum.constant);
    return true;
}

/* What the loop in lanes may read of an axis: the array's range, narrowed if every read is of a known part. */
static void find_range(lowering *l, const ir_node *array, int axis, slab *part)
{
    ir_graph *g = l->to;
    ir_node *least = NULL, *most = NULL, *lo, *hi;
    part->lo[axis] = lowered(l, ir_lo(array, axis));
    part->hi[axis] = lowered(l, ir_hi(array, axis));
    vec_each (use, l->uses[array->id]) {
        if (!use->user || use->user->kind != IR_LOAD || !ir_encloses(ir_body(l->lanes->loop), use->region))
            continue;
        if (!covered_range(l, use->user->args[1 + axis], &lo, &hi))
            return;
        least = least ? ir_binary(g, OP_MIN, least, lo) : lo;
        most = most ? ir_binary(g, OP_MAX, most, hi) : hi;
    }
    part->lo[axis] = ir_binary(g, OP_MAX, part->lo[axis], least ? least : part->lo[axis]);
    part->hi[axis] = ir_binary(g, OP_MIN, part->hi[axis], most ? most : part->hi[axis]);
}

/* The copy happens outside the guards of the read, and of a peeled level, so it needs its own. */
static ir_node *is_in_range(lowering *l, const ir_node *array, int axis, ir_node *index)
{
    ir_graph *g = l->to;
    ir_node *first = lowered(l, ir_lo(array, axis)), *end = lowered(l, ir_hi(array, axis)), *lo, *hi;
    const ir_node *own = deepest_index(index, &(bool){true}), *lane_index = ir_index(l->lanes->loop, 0);
    bool is_lanes = own && own->region == lane_index->region && (l->lanes->dims >> own->value.i & 1);
    if (is_lanes && covered_range(l, index, &lo, &hi) &&
        ir_is_const(ir_binary(g, OP_AND, ir_binary(g, OP_LE, first, lo), ir_binary(g, OP_LE, hi, end)), 1))
        return ir_bool(g, true);
    return ir_binary(g, OP_AND, ir_binary(g, OP_LE, first, lowered(l, index)),
                     ir_binary(g, OP_LT, lowered(l, index), end));
}

static bool is_by_lane(const lowering *l, const ir_node *index)
{
    for (int dim = 0; dim < l->lanes->loop->loop->dims; dim++)
        if ((l->lanes->dims >> dim & 1) && ir_coefficient(index, ir_index(l->lanes->loop, dim)))
            return true;
    return false;
}

static bool is_short_axis(const ir_node *array, int axis)
{
    return ir_is_const(ir_lo(array, axis), 0) && ir_hi(array, axis)->kind == IR_CONST &&
           ir_hi(array, axis)->value.i < SHORTEST_ROW;
}

/* Short rows make poor copies, so their tile also takes in the next longer axis, if a loop inside the lanes indexes it.
 * Gives that loop's depth and the short axes, or 0. */
static int depth_beyond_short_rows(const lowering *l, const ir_node *load, int unit, unsigned *short_axes)
{
    const array_place *place = l->places[load->args[0]->id];
    int64_t stride = 1;
    unsigned taken = 0;
    while (unit >= 0 && is_short_axis(load->args[0], unit) && !is_by_lane(l, load->args[1 + unit]) &&
           stride < SHORTEST_ROW) {
        taken |= 1U << unit;
        stride *= ir_hi(load->args[0], unit)->value.i;
        for (unit = place->rank - 1; unit >= 0 && ((taken >> unit & 1) || !ir_is_const(place->strides[unit], stride));)
            unit--;
    }
    const ir_node *inner_index = taken && unit >= 0 ? deepest_index(load->args[1 + unit], &(bool){true}) : NULL;
    if (!inner_index || inner_index->region->depth <= ir_body(l->lanes->loop)->depth || stride >= SHORTEST_ROW)
        return 0;
    *short_axes = taken;
    return inner_index->region->depth;
}

/* False unless a loop inside the lanes runs along the unit axis, and the lanes differ in another. */
static bool find_slab(lowering *l, const ir_node *load, int unit, slab *part)
{
    const ir_region *lane_body = ir_body(l->lanes->loop);
    bool simple = true, lanes_differ = false;
    const ir_node *inner_index = deepest_index(load->args[1 + unit], &simple);
    /* A level that is computed in an inner loop can be any, so the tile is made outside all of them. */
    bool is_computed =
        !simple && enclosing_loop(load) != l->lanes->loop && load->args[1 + unit]->region->depth > lane_body->depth;
    unsigned whole = 1U << unit;
    int depth = is_computed ? lane_body->depth + 1 : depth_beyond_short_rows(l, load, unit, &whole);
    depth = depth || !inner_index ? depth : inner_index->region->depth;
    if (depth <= lane_body->depth)
        return false;
    simple = simple || is_computed;
    part->in_range = ir_bool(l->to, true);
    for (int axis = 0; axis < load->args[0]->rank; axis++) {
        ir_node *index = load->args[1 + axis];
        const ir_node *deepest = deepest_index(index, axis == unit ? &(bool){true} : &simple);
        bool is_whole = (whole >> axis & 1) || (deepest && deepest->region->depth >= depth),
             by_lane = is_by_lane(l, index);
        simple = simple && !(is_whole && by_lane);
        lanes_differ = lanes_differ || by_lane;
        part->whole_axes |= (unsigned)is_whole << axis;
        part->indices[axis] = is_whole ? ir_int(l->to, 0) : lowered(l, index);
    }
    return simple && lanes_differ;
}

ir_node *find_row(lowering *l, const ir_node *load, const ir_region *region, ir_node **offset)
{
    const ir_node *array = load->args[0];
    int unit = unit_axis(l->places[array->id]);
    for (int axis = 0; axis < array->rank; axis++)
        if (axis != unit && !ir_encloses(load->args[1 + axis]->region, region))
            return NULL;
    slab part = {0};
    if (!find_slab(l, load, unit, &part) || part.whole_axes != 1U << unit)
        return NULL;
    for (int axis = 0; axis < array->rank; axis++)
        if (axis != unit)
            part.in_range = ir_binary(l->to, OP_AND, part.in_range, is_in_range(l, array, axis, load->args[1 + axis]));
    *offset = element_offset(l, l->places[array->id], part.indices);
    return part.in_range;
}

void add_transfer(lowering *l, bool outward, const array_place *row, ir_node *when, const array_place *tile,
                  ir_node *first, ir_node *count, ir_node *ahead)
{
    ir_graph *g = l->to;
    ir_node *args[TRANSFER_OPERANDS] = {[TRANSFER_MEMORY] = row->slot->memory,
                                        [TRANSFER_OFFSET] = ir_plus(g, row->offset, first),
                                        [TRANSFER_WHEN] = when,
                                        [TRANSFER_TILE] = tile->slot->memory,
                                        [TRANSFER_TILE_OFFSET] = ir_plus(g, tile->offset, first),
                                        [TRANSFER_COUNT] = count,
                                        [TRANSFER_STREAM] = outward ? streams_to(l, row) : ir_bool(g, false),
                                        [TRANSFER_AHEAD_MEMORY] = ir_int(g, 0),
                                        [TRANSFER_AHEAD] = ahead,
                                        [TRANSFER_LANE_STRIDE] = ir_int(g, 0)};
    ir_add(g, &(ir_node){.kind = IR_TRANSFER, .outward = outward, .count = TRANSFER_OPERANDS, .args = args});
}

/* A layout is applied only when there are vectors, so the finished tile can still be given one. */
void transfer_out(lowering *l, const array_place *tile, const array_place *row, ir_node *first, ir_node *count)
{
    tile->slot->memory->buffer->layout = staging_of(l, row)->layout;
    add_transfer(l, true, row, ir_bool(l->to, true), tile, first, count, ir_int(l->to, 0));
}

ir_node *rows_ahead(lowering *l, const ir_node *load, const array_place *place)
{
    const ir_node *index = ir_index(l->lanes->loop, l->lanes->fastest_dim);
    ir_node *stride = ir_int(l->to, 0);
    for (int axis = 0; axis < place->rank; axis++)
        stride =
            ir_plus(l->to, stride, ir_scaled(l->to, place->strides[axis], ir_coefficient(load->args[1 + axis], index)));
    return ir_scaled(l->to, stride, (int64_t)abs(l->lanes->level->prefetch) * level_lanes(l->lanes->level));
}

/* Makes and fills the tile in the current region. The tile's fixed axes have stride 0. */
static array_place *fill_tile(lowering *l, const ir_node *load, slab *part, ir_node *fixed_offset)
{
    ir_graph *g = l->to;
    const ir_node *array = load->args[0];
    array_place row = *l->places[array->id], *tile = NEW(l->memory, array_place);
    *tile = (array_place){.slot = NEW(l->memory, slot), .offset = ir_int(g, 0), .rank = array->rank};
    int unit = unit_axis(&row), order[SCAN_MAX_RANK] = {unit}, count = 1;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        tile->strides[axis] = ir_int(g, 0);
        if (!(part->whole_axes >> axis & 1))
            part->in_range = ir_binary(g, OP_AND, part->in_range, is_in_range(l, array, axis, load->args[1 + axis]));
        else if (axis != unit)
            order[count++] = axis;
    }
    ir_node *size = ir_int(g, 1);
    for (int i = 0; i < count; i++) {
        find_range(l, array, order[i], part);
        tile->strides[order[i]] = size;
        tile->offset = ir_minus(g, tile->offset, ir_times(g, part->lo[order[i]], size));
        size = ir_times(g, size, ir_extent(g, part->lo[order[i]], part->hi[order[i]]));
    }
    tile->slot->memory = new_tile(l, array, staging_of(l, &row), size);
    array_place tile_row = *tile;
    row.offset = fixed_offset;
    /* Rows that follow each other in memory go as one. */
    ir_node *first = part->lo[unit], *length = ir_extent(g, first, part->hi[unit]);
    int joined = 1;
    for (; joined < count && tile->strides[order[joined]] == row.strides[order[joined]]; joined++) {
        int axis = order[joined];
        first = ir_plus(g, first, ir_times(g, part->lo[axis], row.strides[axis]));
        length = ir_times(g, ir_extent(g, part->lo[axis], part->hi[axis]), row.strides[axis]);
    }
    for (int i = count - 1; i >= joined; i--) {
        ir_node *index = ir_open_loop(g, part->lo[order[i]], part->hi[order[i]]);
        row.offset = ir_plus(g, row.offset, ir_times(g, index, row.strides[order[i]]));
        tile_row.offset = ir_plus(g, tile_row.offset, ir_times(g, index, tile->strides[order[i]]));
    }
    add_transfer(l, false, &row, part->in_range, &tile_row, first, length, rows_ahead(l, load, &row));
    for (int i = joined; i < count; i++)
        ir_close_loop(g, (ir_loop){0}, (ir_node *[]){part->lo[order[i]], part->hi[order[i]]}, NULL);
    return tile;
}

static bool only_copies(const ir_node *load)
{
    const ir_node *map = load->region->owner;
    for (int i = 0; map->kind == IR_LOOP && i < map->result_count; i++)
        if (read_copied_by(map->results[i]) == load)
            return true;
    return false;
}

/* The side of a branch, outside the loops of the lanes' body, that has all the reads of the array, apart from copies.
 * Filling the tile there spares the columns that do not take it. NULL if there is none. */
static ir_region *side_with_reads(const lowering *l, const ir_node *load)
{
    const ir_region *body = ir_body(l->lanes->loop), *common = load->region;
    for (const ir_region *region = common; region != body; region = region->parent)
        common = region->owner->kind == IR_LOOP ? region->parent : common;
    vec_each (use, l->uses[load->args[0]->id])
        if (ir_encloses(body, use->region) && !(use->user && use->user->kind == IR_LOAD && only_copies(use->user)))
            while (!ir_encloses(common, use->region))
                common = common->parent;
    return common == body ? NULL : l->sides[2 * common->owner->id + (common != common->owner->regions[0])];
}

ir_node *staged_read(lowering *l, const ir_node *load)
{
    const ir_node *array = load->args[0];
    const array_place *place = l->places[array->id];
    slab part = {0};
    if (l->ring_of[load->id])
        return ring_read(l, load);
    if (!staging_of(l, place) || ir_encloses(ir_body(l->lanes->loop), array->region) ||
        !find_slab(l, load, unit_axis(place), &part))
        return NULL;
    const ir_region *home = side_with_reads(l, load);
    home = home && ir_encloses(l->lanes->body, home) ? home : l->lanes->body;
    const void *key[2 + SCAN_MAX_RANK] = {array, home};
    int depth = home->depth;
    ir_node *indices[SCAN_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++) {
        key[2 + axis] = part.whole_axes >> axis & 1 ? NULL : part.indices[axis];
        indices[axis] = lowered(l, load->args[1 + axis]);
        if (key[2 + axis] && indices[axis]->region->depth > depth)
            depth = indices[axis]->region->depth;
    }
    if (l->sunk_body && depth >= l->sunk_body->depth)
        return NULL;
    array_place **tile = (array_place **)table_place(&l->staged_rows, key, sizeof key);
    if (!*tile) {
        ir_region *here = l->to->current;
        while (l->to->current->depth > depth)
            ir_close(l->to);
        *tile = fill_tile(l, load, &part, element_offset(l, place, part.indices));
        ir_enter(l->to, here);
    }
    return ir_read(l->to, (*tile)->slot->memory, element_offset(l, *tile, indices));
}
