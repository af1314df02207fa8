#include "distribute/block.h"

#include <stdlib.h>
#include <string.h>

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

typedef struct copying {
    int rank;
    size_t element_bytes;
    struct copied_axis {
        int64_t count, to, from; /* the strides are in bytes */
    } axes[SCAN_MAX_RANK];
} copying;

static inline void copy_row(char *to, const char *from, struct copied_axis row, size_t bytes)
{
    for (int64_t i = 0; i < row.count; i++)
        memcpy(to + i * row.to, from + i * row.from, bytes);
}

static void copy_axes(const copying *c, int depth, char *to, const char *from)
{
    struct copied_axis own = c->axes[depth];
    if (depth + 1 < c->rank)
        for (int64_t i = 0; i < own.count; i++)
            copy_axes(c, depth + 1, to + i * own.to, from + i * own.from);
    else if (own.to == (int64_t)c->element_bytes && own.from == own.to)
        memcpy(to, from, (size_t)own.count * c->element_bytes);
    else if (c->element_bytes == sizeof(double))
        copy_row(to, from, own, sizeof(double));
    else if (c->element_bytes == sizeof(float))
        copy_row(to, from, own, sizeof(float));
    else
        copy_row(to, from, own, 1);
}

void block_copy(const block *to, const block *from)
{
    if (box_count(&to->box) == 0)
        return;
    int64_t bytes = (int64_t)to->element_bytes;
    copying c = {.element_bytes = to->element_bytes, .axes = {{.count = 1}}};
    for (int axis = 0; axis < to->box.rank; axis++) {
        int64_t count = to->box.hi[axis] - to->box.lo[axis];
        if (count == 1)
            continue;
        struct copied_axis added = {count, to->strides[axis] * bytes, from->strides[axis] * bytes};
        int at = c.rank++;
        for (; at > 0 && llabs(c.axes[at - 1].to) < llabs(added.to); at--)
            c.axes[at] = c.axes[at - 1];
        c.axes[at] = added;
    }
    copy_axes(&c, 0, to->data, from->data);
}
