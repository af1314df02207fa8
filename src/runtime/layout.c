#include "runtime/layout.h"

#include <stdlib.h>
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

static inline void copy_row(char *to, const char *from, copied_axis row, size_t bytes)
{
    for (int64_t i = 0; i < row.extent; i++)
        memcpy(to + i * row.to_bytes, from + i * row.from_bytes, bytes);
}

/* Copies pieces of `bytes` along `count` axes. */
static void copy_axes(char *to, const char *from, const copied_axis *axes, int count, size_t bytes)
{
    if (count > 1)
        for (int64_t i = 0; i < axes->extent; i++)
            copy_axes(to + i * axes->to_bytes, from + i * axes->from_bytes, axes + 1, count - 1, bytes);
    else if (bytes == sizeof(double))
        copy_row(to, from, *axes, sizeof(double));
    else if (bytes == sizeof(float))
        copy_row(to, from, *axes, sizeof(float));
    else
        copy_row(to, from, *axes, bytes);
}

void array_copy(const scan_array *to, const scan_array *from)
{
    if (array_is_empty(from))
        return;
    int64_t to_strides[SCAN_MAX_RANK], from_strides[SCAN_MAX_RANK], size = dtype_bytes(from->dtype);
    copied_axis axes[SCAN_MAX_RANK + 1] = {{1, 0, 0}};
    int count = 1;
    array_strides(to, to_strides);
    array_strides(from, from_strides);
    for (int axis = 0; axis < from->rank; axis++) {
        if (from->shape[axis] == 1)
            continue;
        copied_axis added = {from->shape[axis], to_strides[axis] * size, from_strides[axis] * size};
        int at = count++;
        for (; at > 1 && llabs(axes[at - 1].to_bytes) < llabs(added.to_bytes); at--)
            axes[at] = axes[at - 1];
        axes[at] = added;
    }
    if (axes[count - 1].to_bytes == size && axes[count - 1].from_bytes == size)
        size *= axes[--count].extent;
    copy_axes((char *)to->data, (const char *)from->data, axes, count, (size_t)size);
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
