#include "ir/layout.h"

#include "runtime/call.h"

array_layout layout_packed(int rank, scan_order order)
{
    array_layout layout = {.packed = (uint8_t)((1U << rank) - 1)};
    for (int i = 0; i < rank; i++)
        layout.order[i] = (uint8_t)(order == SCAN_ORDER_C ? i : rank - 1 - i);
    return layout;
}

static uint64_t distance(int64_t stride)
{
    return stride == 0 ? UINT64_MAX : stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

/* Sorts the axes that have several elements, and leaves the others where they are. Returns whether any moved. */
static bool sort_axes(array_layout *layout, const scan_array *array, const int64_t *strides)
{
    bool moved = false;
    for (int i = 0; i < array->rank; i++) {
        for (int j = i + 1; j < array->rank; j++) {
            uint8_t slower = layout->order[i], faster = layout->order[j];
            if (array->shape[slower] > 1 && array->shape[faster] > 1 &&
                distance(strides[slower]) < distance(strides[faster])) {
                layout->order[i] = faster;
                layout->order[j] = slower;
                moved = true;
            }
        }
    }
    return moved;
}

/* The axes among `candidates` that are packed, in this order. */
static uint8_t packed_axes(const array_layout *layout, const scan_array *array, const int64_t *strides,
                           unsigned candidates)
{
    uint64_t expected = 1;
    for (int i = array->rank - 1; i >= 0; i--) {
        int axis = layout->order[i];
        if (array->shape[axis] > 1 && (uint64_t)strides[axis] != expected)
            candidates &= ~(1U << axis);
        expected = (candidates >> axis & 1 ? expected : (uint64_t)strides[axis]) * (uint64_t)array->shape[axis];
    }
    return (uint8_t)candidates;
}

array_layout layout_of(const scan_array *array, scan_order usual)
{
    int64_t strides[SCAN_MAX_RANK];
    array_strides(array, strides);
    array_layout layout = layout_packed(array->rank, usual);
    if (sort_axes(&layout, array, strides)) {
        array_layout other = layout_packed(array->rank, usual == SCAN_ORDER_C ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C);
        if (!sort_axes(&other, array, strides))
            layout = other;
    }
    layout.packed = packed_axes(&layout, array, strides, layout.packed);
    return layout;
}

bool layout_fits(const array_layout *layout, const scan_array *array)
{
    int64_t strides[SCAN_MAX_RANK];
    array_strides(array, strides);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] == 0)
            return true;
    return packed_axes(layout, array, strides, layout->packed) == layout->packed;
}
