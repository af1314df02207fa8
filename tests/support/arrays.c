#include "arrays.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Read as a float of either width, at any aligned place, this is a quiet NaN. */
static const unsigned char poison[4] = {0xA5, 0xA5, 0xFF, 0x7F};

const test_layout test_layouts[TEST_LAYOUT_COUNT] = {
    {.order = ORDER_C},
    {.order = ORDER_FORTRAN},
    {.order = ORDER_C, .guard_before = true},
    {.order = ORDER_FORTRAN, .guard_before = true},
    {.order = ORDER_C, .padding = 3},
    {.order = ORDER_FORTRAN, .padding = 5},
    {.order = ORDER_C, .reversed = 0xFF},
    {.order = ORDER_FORTRAN, .reversed = 0xAA, .padding = 1, .guard_before = true},
    {.order = ORDER_ROTATED, .reversed = 0x55},
    {.order = ORDER_ROTATED, .gap = 2, .padding = 1},
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        abort();
    }
}

/* qemu refuses a length of 0. */
static void protect(void *start, size_t bytes, int access)
{
    require(bytes == 0 || mprotect(start, bytes, access) == 0, "mprotect");
}

/* The axis that is `place` steps from the fastest. */
static int axis_at(axis_order order, int rank, int place)
{
    if (order == ORDER_FORTRAN)
        return place;
    return order == ORDER_C ? rank - 1 - place : (2 * rank - 2 - place) % rank;
}

/* Sets the strides. Gives the elements from the lowest to the highest, and in `origin` where element 0 is. */
static int64_t lay_out(guarded_array *array, test_layout layout, int64_t *origin)
{
    int64_t stride = 1 + layout.gap, span = 1;
    *origin = 0;
    for (int place = 0; place < array->view.rank; place++) {
        int axis = axis_at(layout.order, array->view.rank, place);
        if (layout.broadcast >> axis & 1)
            continue;
        int64_t extent = array->shape[axis] > 0 ? array->shape[axis] : 1;
        bool reversed = layout.reversed >> axis & 1;
        array->strides[axis] = reversed ? -stride : stride;
        *origin += reversed ? (extent - 1) * stride : 0;
        span += (extent - 1) * stride;
        stride *= extent + layout.padding;
    }
    if (array->count == 0)
        *origin = span = 0;
    return span;
}

guarded_array *guarded_new(scan_dtype dtype, int rank, const int64_t *shape, test_layout layout)
{
    guarded_array *array = calloc(1, sizeof *array);
    require(array != NULL, "calloc");
    for (int axis = 0; axis < rank; axis++)
        array->shape[axis] = shape[axis];
    array->view = (scan_array){NULL, dtype, rank, array->shape, array->strides};
    array->count = array_count(&array->view);

    int64_t origin;
    size_t page = page_bytes(), size = scan_dtype_size(dtype);
    size_t used = (size_t)lay_out(array, layout, &origin) * size, usable = (used + page - 1) / page * page;
    array->mapped_bytes = usable + 2 * page;
    array->mapping = mmap(NULL, array->mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(array->mapping != MAP_FAILED, "mmap");
    unsigned char *start = array->mapping + page;
    protect(start, usable, PROT_READ | PROT_WRITE);
    for (size_t at = 0; at < usable; at += sizeof poison)
        memcpy(start + at, poison, sizeof poison);
    array->view.data = start + (layout.guard_before ? 0 : usable - used) + (size_t)origin * size;
    return array;
}

void guarded_free(guarded_array *array)
{
    if (array)
        munmap(array->mapping, array->mapped_bytes);
    free(array);
}

void guarded_make_read_only(guarded_array *array)
{
    size_t page = page_bytes();
    protect(array->mapping + page, array->mapped_bytes - 2 * page, PROT_READ);
}

bool guarded_padding_intact(const guarded_array *array)
{
    size_t page = page_bytes(), usable = array->mapped_bytes - 2 * page;
    const unsigned char *start = array->mapping + page;
    bool *is_element = calloc(usable + 1, sizeof(bool));
    require(is_element != NULL, "calloc");
    for (int64_t position = 0; position < array->count; position++) {
        const unsigned char *element = array_element(&array->view, position);
        memset(is_element + (element - start), true, scan_dtype_size(array->view.dtype));
    }
    size_t at = 0;
    while (at < usable && (is_element[at] || start[at] == poison[at % sizeof poison]))
        at++;
    free(is_element);
    return at == usable;
}

int64_t array_count(const scan_array *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

void *array_element(const scan_array *array, int64_t position)
{
    int64_t offset = array->strides ? 0 : position;
    for (int axis = array->rank - 1; axis >= 0 && array->strides; axis--) {
        offset += position % array->shape[axis] * array->strides[axis];
        position /= array->shape[axis];
    }
    return (char *)array->data + offset * (int64_t)scan_dtype_size(array->dtype);
}

double array_get(const scan_array *array, int64_t position)
{
    const void *element = array_element(array, position);
    switch (array->dtype) {
    case SCAN_BOOL: return *(const unsigned char *)element != 0;
    case SCAN_I32: return *(const int32_t *)element;
    case SCAN_I64: return (double)*(const int64_t *)element;
    case SCAN_F32: return *(const float *)element;
    default: return *(const double *)element;
    }
}

void array_set(const scan_array *array, int64_t position, double value)
{
    void *element = array_element(array, position);
    switch (array->dtype) {
    case SCAN_BOOL: *(unsigned char *)element = value != 0; break;
    case SCAN_I32: *(int32_t *)element = (int32_t)floor(value); break;
    case SCAN_I64: *(int64_t *)element = (int64_t)floor(value); break;
    case SCAN_F32: *(float *)element = (float)value; break;
    default: *(double *)element = value; break;
    }
}

/* A number in [0, 1), by SplitMix64's output function. */
static double uniform(uint64_t seed, int64_t position)
{
    uint64_t bits = (seed * 0x100000001B3U + (uint64_t)position + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

void array_fill(const scan_array *array, uint64_t seed, double low, double high)
{
    int64_t count = array_count(array);
    for (int64_t position = 0; position < count; position++) {
        double share = uniform(seed, position);
        array_set(array, position, array->dtype == SCAN_BOOL ? share < 0.5 : low + share * (high - low));
    }
}

int64_t array_difference(const scan_array *a, const scan_array *b)
{
    int64_t count = array_count(a);
    size_t size = scan_dtype_size(a->dtype);
    for (int64_t position = 0; position < count; position++) {
        bool same_bits = memcmp(array_element(a, position), array_element(b, position), size) == 0;
        if (!same_bits && !(isnan(array_get(a, position)) && isnan(array_get(b, position))))
            return position;
    }
    return -1;
}
