/* Boxes of elements, and the memory that holds one. */
#include "distribute/member.h"

double box_extent(const box *elements, int axis)
{
    return (double)((uint64_t)elements->hi[axis] - (uint64_t)elements->lo[axis]);
}

double box_count(const box *elements)
{
    double count = 1;
    for (int axis = 0; axis < elements->rank; axis++)
        count *= box_extent(elements, axis);
    return count;
}

void box_clip(box *elements, int axis, int64_t lo, int64_t hi)
{
    elements->lo[axis] = MAX(elements->lo[axis], lo);
    elements->hi[axis] = MAX(elements->lo[axis], MIN(elements->hi[axis], hi));
}

bool box_holds(const box *outer, const box *inner)
{
    for (int axis = 0; axis < inner->rank; axis++)
        if (inner->lo[axis] < outer->lo[axis] || inner->hi[axis] > outer->hi[axis])
            return box_count(inner) == 0;
    return true;
}

block block_packed(void *data, scan_dtype dtype, const box *elements, scan_order order)
{
    block packed = {data, dtype, *elements, {0}};
    uint64_t stride = 1;
    for (int i = 0; i < elements->rank; i++) {
        int axis = order == SCAN_ORDER_FORTRAN ? i : elements->rank - 1 - i;
        packed.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)elements->hi[axis] - (uint64_t)elements->lo[axis];
    }
    return packed;
}

block block_part(const block *whole, const box *elements)
{
    block part = *whole;
    part.box = *elements;
    int64_t bytes = (int64_t)scan_dtype_size(whole->dtype);
    bool is_empty = box_count(elements) == 0;
    for (int axis = 0; !is_empty && axis < elements->rank; axis++)
        part.data += (elements->lo[axis] - whole->box.lo[axis]) * whole->strides[axis] * bytes;
    return part;
}

size_t block_bytes(const block *packed)
{
    return roundup((size_t)box_count(&packed->box) * scan_dtype_size(packed->dtype), sizeof(int64_t));
}

scan_array block_array(const block *elements, int64_t *shape)
{
    for (int axis = 0; axis < elements->box.rank; axis++)
        shape[axis] = (int64_t)MIN((uint64_t)elements->box.hi[axis] - (uint64_t)elements->box.lo[axis], INT64_MAX);
    return (scan_array){elements->data, elements->dtype, elements->box.rank, shape, elements->strides};
}

void block_copy(const block *to, const block *from)
{
    int64_t shape[SCAN_MAX_RANK];
    scan_array source = block_array(from, shape), destination = block_array(to, shape);
    array_copy(&destination, &source);
}
