#include "runtime/layout.h"

#include <string.h>

bool array_is_empty(const scan_array *array)
{
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] <= 0)
            return true;
    return false;
}

int64_t array_dense_strides(const scan_array *array, const uint8_t *order, int64_t *strides)
{
    uint64_t count = 1;
    for (int place = array->rank - 1; place >= 0; place--) {
        strides[order[place]] = (int64_t)count;
        count *= (uint64_t)array->shape[order[place]];
    }
    return (int64_t)count;
}

void array_strides(const scan_array *array, int64_t *strides)
{
    uint64_t packed = 1;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        strides[axis] = array->strides ? array->strides[axis] : (int64_t)packed;
        packed *= (uint64_t)array->shape[axis];
    }
}

typedef struct copied_axis {
    int64_t extent, to_bytes, from_bytes;
} copied_axis;

static void copy_rows(char *to, const char *from, const copied_axis *axis, int depth, size_t row_bytes)
{
    const copied_axis own = *axis;
    for (int64_t i = 0; i < own.extent; i++) {
        if (depth > 1)
            copy_rows(to + i * own.to_bytes, from + i * own.from_bytes, axis + 1, depth - 1, row_bytes);
        else
            memcpy(to + i * own.to_bytes, from + i * own.from_bytes, row_bytes);
    }
}

void array_copy(const scan_array *to, const scan_array *from, const uint8_t *order)
{
    if (array_is_empty(from))
        return;
    int64_t to_strides[SCAN_MAX_RANK], from_strides[SCAN_MAX_RANK], size = dtype_bytes(from->dtype);
    copied_axis axes[SCAN_MAX_RANK + 1] = {{1, 0, 0}};
    int depth = 1;
    array_strides(to, to_strides);
    array_strides(from, from_strides);
    for (int place = 0; place < from->rank; place++) {
        int axis = order[place];
        if (from->shape[axis] == 1)
            continue;
        copied_axis own = {from->shape[axis], to_strides[axis] * size, from_strides[axis] * size};
        axes[depth++] = own;
    }
    if (axes[depth - 1].to_bytes == size && axes[depth - 1].from_bytes == size)
        size *= axes[--depth].extent;
    copy_rows((char *)to->data, (const char *)from->data, axes, depth, (size_t)size);
}

int array_differing_axis(const scan_array *array, const int64_t *strides)
{
    int64_t own[SCAN_MAX_RANK];
    array_strides(array, own);
    for (int axis = array->rank - 1; axis >= 0; axis--)
        if (array->shape[axis] > 1 && own[axis] != strides[axis])
            return array_is_empty(array) ? -1 : axis;
    return -1;
}

/* An array with a single row may give any pitch, so it is that of the first array with more. */
static int64_t shared_pitch(const array_layout *layouts, const scan_array *args, int count, int pitch)
{
    const int first = (pitch - 1) / SCAN_MAX_RANK;
    int64_t strides[SCAN_MAX_RANK];
    for (int number = first; number < count; number++) {
        if (layouts[number].pitch != pitch || array_is_empty(&args[number]))
            continue;
        int axis = layouts[number].order[args[number].rank - 2];
        array_strides(&args[number], strides);
        if (args[number].shape[axis] > 1)
            return strides[axis];
    }
    return args[first].shape[layouts[first].order[args[first].rank - 1]];
}

void layout_strides(const array_layout *layouts, const scan_array *args, int count, int number, int64_t *strides)
{
    const array_layout *layout = &layouts[number];
    const scan_array *array = &args[number];
    uint64_t packed = 1;
    array_strides(array, strides);
    for (int place = array->rank - 1; place >= 0; place--) {
        int axis = layout->order[place];
        if (layout->packed >> axis & 1)
            strides[axis] = (int64_t)packed;
        else if (place == array->rank - 2 && layout->pitch)
            strides[axis] = shared_pitch(layouts, args, count, layout->pitch);
        packed = (uint64_t)strides[axis] * (uint64_t)array->shape[axis];
    }
}
