#include "distribute/block.h"

#include "runtime/layout.h"

double box_count(const box *elements)
{
    double count = 1;
    for (int axis = 0; axis < elements->rank; axis++)
        count *= (double)elements->hi[axis] - (double)elements->lo[axis];
    return count;
}

void box_clip(box *elements, int axis, int64_t lo, int64_t hi)
{
    lo = lo > elements->lo[axis] ? lo : elements->lo[axis];
    hi = hi < elements->hi[axis] ? hi : elements->hi[axis];
    elements->lo[axis] = lo;
    elements->hi[axis] = hi > lo ? hi : lo;
}

bool box_holds(const box *outer, const box *inner)
{
    for (int axis = 0; axis < inner->rank; axis++)
        if (inner->lo[axis] < outer->lo[axis] || inner->hi[axis] > outer->hi[axis])
            return box_count(inner) == 0;
    return true;
}

block block_packed(void *data, size_t element_bytes, const box *elements, scan_order order)
{
    block packed = {data, element_bytes, *elements, {0}};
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
    bool is_empty = box_count(elements) == 0;
    for (int axis = 0; !is_empty && axis < elements->rank; axis++)
        part.data += (elements->lo[axis] - whole->box.lo[axis]) * whole->strides[axis] * (int64_t)whole->element_bytes;
    return part;
}

size_t block_bytes(const block *packed)
{
    return ((size_t)box_count(&packed->box) * packed->element_bytes + sizeof(int64_t) - 1) & -sizeof(int64_t);
}

void block_copy(const block *to, const block *from)
{
    int64_t shape[SCAN_MAX_RANK];
    for (int axis = 0; axis < to->box.rank; axis++)
        shape[axis] = to->box.hi[axis] - to->box.lo[axis];
    scan_dtype as_wide = to->element_bytes == 8 ? SCAN_I64 : to->element_bytes == 4 ? SCAN_I32 : SCAN_BOOL;
    array_copy(&(scan_array){to->data, as_wide, to->box.rank, shape, to->strides},
               &(scan_array){from->data, as_wide, to->box.rank, shape, from->strides});
}
