/* Where arrays are in memory, and copies between such places. */
#include "base/limit.h"
#include "lower/lowering.h"

static array_place *new_place(lowering *l, ir_node *memory, int rank)
{
    array_place *place = NEW(l->memory, array_place);
    *place = (array_place){.slot = NEW(l->memory, slot), .offset = ir_int(l->to, 0), .rank = rank};
    place->slot->memory = memory;
    for (int axis = 0; axis < rank; axis++)
        place->axes[axis] = axis;
    return place;
}

/* The memory is that of the element whose indices are all 0, even if the argument's ranges do not hold it. */
array_place *argument_place(lowering *l, const ir_node *argument, const array_layout *layout)
{
    ir_node *memory = lowered(l, argument), *packed_stride = ir_int(l->to, 1);
    if (!memory->is_memory)
        memory = ir_add(l->to, &(ir_node){.kind = IR_ARGUMENT,
                                          .is_memory = true,
                                          .dtype = memory->dtype,
                                          .value = memory->value,
                                          .name = memory->name});
    array_place *place = new_place(l, memory, argument->rank);
    for (int i = argument->rank - 1; i >= 0; i--) {
        int axis = layout->order[i];
        int stride = i == argument->rank - 2 && layout->pitch ? layout->pitch - 1
                                                              : (int)argument->value.i * SCAN_MAX_RANK + axis;
        place->strides[axis] =
            layout->packed >> axis & 1 ? packed_stride : ir_setting_node(l->to, SETTING_STRIDE, stride);
        ir_node *lo = lowered(l, ir_lo(argument, axis)), *hi = lowered(l, ir_hi(argument, axis));
        packed_stride = ir_times(l->to, place->strides[axis], ir_minus(l->to, hi, lo));
    }
    return place;
}

/* `order` has the axes from the slowest. Without `parts`, it has room for all of the array. */
static array_place *ordered_place(lowering *l, const ir_node *array, const int *order, const range_part *parts)
{
    ir_graph *g = l->to;
    array_place *place = new_place(l, NULL, array->rank);
    ir_node *count = ir_int(g, 1);
    double constant_part = 1; /* constants fold with wrap-around, so the call's own check would miss them */
    for (int i = array->rank - 1; i >= 0; i--) {
        ir_node *lo = parts ? parts[order[i]].lo : lowered(l, ir_lo(array, order[i]));
        ir_node *extent = parts ? parts[order[i]].most : ir_extent(g, lo, lowered(l, ir_hi(array, order[i])));
        constant_part *= extent->kind == IR_CONST ? (double)extent->value.i : 1;
        place->strides[order[i]] = count;
        place->offset = ir_minus(g, place->offset, ir_times(g, lo, count));
        count = ir_times(g, count, extent);
    }
    if (constant_part > 0x1p48)
        limit_exceeded(LIMIT_SCRATCH);
    place->slot->memory = ir_buffer_node(g, array->dtype, count, array->name);
    place->slot->by_lane = l->lanes != NULL;
    place->slot->is_partial = parts != NULL;
    return place;
}

array_place *partial_place(lowering *l, const ir_node *array, const range_part *parts)
{
    int order[SCAN_MAX_RANK] = {0};
    schedule_axis_order(array, order);
    return ordered_place(l, array, order, parts);
}

array_place *tile_for(lowering *l, const ir_node *array, const array_place *destination)
{
    int order[SCAN_MAX_RANK] = {0}, unit = unit_axis(destination);
    for (int axis = 0; axis < array->rank; axis++)
        order[axis == unit ? array->rank - 1 : axis - (axis > unit)] = axis;
    return ordered_place(l, array, order, NULL);
}

array_place *fresh_place(lowering *l, const ir_node *array)
{
    return partial_place(l, array, NULL);
}

array_place *transposed_place(lowering *l, const array_place *base, const int64_t *axes)
{
    array_place *place = COPY_ARRAY(l->memory, base, 1);
    for (int axis = 0; axis < base->rank; axis++) {
        place->strides[axis] = base->strides[axes[axis]];
        place->axes[axis] = base->axes[axes[axis]];
    }
    return place;
}

static ir_node *offset_at(lowering *l, const array_place *place, ir_node *const *indices, int count)
{
    ir_node *offset = place->offset;
    for (int axis = 0; axis < count; axis++)
        offset = ir_plus(l->to, offset, ir_times(l->to, indices[axis], place->strides[axis]));
    return offset;
}

ir_node *element_offset(lowering *l, const array_place *place, ir_node *const *indices)
{
    return offset_at(l, place, indices, place->rank);
}

array_place *inner_place(lowering *l, const array_place *whole, ir_node *const *indices, int count)
{
    array_place *place = COPY_ARRAY(l->memory, whole, 1);
    place->offset = offset_at(l, whole, indices, count);
    place->rank -= count;
    for (int axis = 0; axis < place->rank; axis++) {
        place->strides[axis] = whole->strides[count + axis];
        place->axes[axis] = whole->axes[count + axis];
    }
    return place;
}

int unit_axis(const array_place *place)
{
    for (int axis = place->rank - 1; axis >= 0; axis--)
        if (ir_is_const(place->strides[axis], 1))
            return axis;
    return -1;
}

bool same_place(const array_place *a, const array_place *b)
{
    bool same = a->slot->memory == b->slot->memory && a->offset == b->offset;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->strides[axis] == b->strides[axis];
    return same;
}

ir_node *streams_to(lowering *l, const array_place *place)
{
    if (place->write_only && l->stream == STREAM_BY_SIZE)
        return ir_setting_node(l->to, SETTING_STREAM, 0);
    return ir_bool(l->to, place->write_only && l->stream == STREAM_ALWAYS);
}

void store_element(lowering *l, const array_place *place, ir_node *value)
{
    ir_node *args[] = {place->slot->memory, place->offset, ir_bool(l->to, true), value, streams_to(l, place)};
    ir_add(l->to, &(ir_node){.kind = IR_WRITE, .is_own = !place->is_indexed, .count = COUNT_OF(args), .args = args});
}

typedef struct copying {
    ir_node *lo[SCAN_MAX_RANK], *hi[SCAN_MAX_RANK];
    bool by_transfer;
} copying;

/* Whether the rows that are left follow each other in both places. */
static bool is_one_run(lowering *l, const copying *copy, int depth, const array_place *from, const array_place *to)
{
    ir_node *stride = ir_int(l->to, 1);
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        if (from->strides[axis] != stride || to->strides[axis] != stride)
            return false;
        stride = ir_times(l->to, stride, ir_extent(l->to, copy->lo[depth + axis], copy->hi[depth + axis]));
    }
    return true;
}

static void copy_axes(lowering *l, const copying *copy, int depth, const array_place *from, const array_place *to)
{
    enum { LONGEST_UNROLLED_COPY = 8 };
    if (to->rank == 0) {
        store_element(l, to, ir_read(l->to, from->slot->memory, from->offset));
        return;
    }
    ir_node *lo = copy->lo[depth], *hi = copy->hi[depth], *count = ir_extent(l->to, lo, hi);
    if (copy->by_transfer && is_one_run(l, copy, depth, from, to)) {
        ir_node *first = ir_int(l->to, 0);
        for (int axis = 0; axis < to->rank; axis++)
            first = ir_plus(l->to, first, ir_times(l->to, copy->lo[depth + axis], to->strides[axis]));
        transfer_out(l, from, to, first, ir_times(l->to, count, to->strides[0]));
        return;
    }
    ir_loop how = {.run.parallel = depth == 0 && l->uses_threads && !l->concurrent};
    if (count->kind == IR_CONST && count->value.i <= LONGEST_UNROLLED_COPY && to->rank <= 2)
        how = (ir_loop){.requests.unroll = LONGEST_UNROLLED_COPY};
    else if (to->rank == 1 && !l->lanes && l->widest_lanes > 1 && unit_axis(from) == 0 && unit_axis(to) == 0)
        how.requests.lanes = l->widest_lanes;
    modest_range range = make_modest(l, lo, hi, false);
    ir_node *index = ir_plus(l->to, range.origin, ir_open_loop(l->to, range.lo, range.hi));
    copy_axes(l, copy, depth + 1, inner_place(l, from, &index, 1), inner_place(l, to, &index, 1));
    ir_close_loop(l->to, how, (ir_node *[]){range.lo, range.hi}, NULL);
}

void copy_array(lowering *l, const ir_node *array, const array_place *from, const array_place *to)
{
    if (same_place(from, to))
        return;
    int order[SCAN_MAX_RANK], fastest = unit_axis(to), depth = 0;
    int64_t axes[SCAN_MAX_RANK] = {0};
    schedule_axis_order(array, order);
    for (int i = 0; i < array->rank; i++)
        if (order[i] != fastest)
            axes[depth++] = order[i];
    if (fastest >= 0)
        axes[depth] = fastest;
    copying copy = {.by_transfer = is_staged(l, to) && from->slot->by_lane && ir_is_const(from->strides[fastest], 1)};
    for (int i = 0; i < array->rank; i++) {
        copy.lo[i] = lowered(l, ir_lo(array, (int)axes[i]));
        copy.hi[i] = lowered(l, ir_hi(array, (int)axes[i]));
    }
    copy_axes(l, &copy, 0, transposed_place(l, from, axes), transposed_place(l, to, axes));
}
