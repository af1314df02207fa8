#include "ir/layout.h"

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

bool layout_is_block(const array_layout *own, const scan_array *array)
{
    unsigned gaps = ~(unsigned)own->packed & ((1U << array->rank) - 1);
    if (__builtin_popcount(gaps) != 1 || !array->strides || array_is_empty(array))
        return false;
    int axis = __builtin_ctz(gaps);
    return axis != own->order[array->rank - 1] && array->strides[axis] > 0;
}

/* The stride of an axis of one element may be anything, so it counts only if no other array shows an order. */
scan_order layouts_prevailing_order(const scan_array *args, int count, scan_order otherwise)
{
    for (int64_t fewest = 2; fewest > 0; fewest--) {
        for (const scan_array *array = args; array < args + count; array++) {
            int64_t strides[SCAN_MAX_RANK], last = array->rank - 1;
            if (last < 1 || array->shape[0] < fewest || array->shape[last] < fewest)
                continue;
            array_strides(array, strides);
            if (strides[0] && strides[last] && distance(strides[0]) != distance(strides[last]))
                return distance(strides[0]) < distance(strides[last]) ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C;
        }
    }
    return otherwise;
}

/* An array with an axis of one element says too little about a unit stride to be worth a variant of its own. */
static bool has_order_and_unit_stride(const array_layout *layout, const scan_array *array)
{
    int64_t strides[SCAN_MAX_RANK];
    uint64_t slower = UINT64_MAX;
    bool is_telling = array->rank > 0;
    array_strides(array, strides);
    for (int place = 0; place < array->rank; place++) {
        int axis = layout->order[place];
        is_telling = is_telling && array->shape[axis] > 1;
        if (array->shape[axis] > 1 && distance(strides[axis]) > slower)
            return false;
        slower = array->shape[axis] > 1 ? distance(strides[axis]) : slower;
    }
    int fastest = is_telling ? layout->order[array->rank - 1] : 0;
    return !is_telling || strides[fastest] != 1 || (layout->packed >> fastest & 1);
}

bool layouts_suit(const array_layout *layouts, const scan_array *args, int count)
{
    for (int i = 0; i < count; i++) {
        int64_t used[SCAN_MAX_RANK];
        if (!args[i].rank || array_is_empty(&args[i]))
            continue;
        layout_strides(layouts, args, count, i, used);
        if (array_differing_axis(&args[i], used) >= 0 || !has_order_and_unit_stride(&layouts[i], &args[i]))
            return false;
    }
    return true;
}
