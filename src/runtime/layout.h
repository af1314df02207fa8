/* Where an array's elements lie, and what code assumes about that. */
#ifndef SCAN_RUNTIME_LAYOUT_H
#define SCAN_RUNTIME_LAYOUT_H

#include "runtime/scalar.h"

enum { CACHE_LINE_BYTES = 64 };

/* One argument's class. An axis is packed if its stride is 1 and it is the fastest, or if it is the next faster axis's
 * stride times its extent. The other strides are read at each call. */
typedef struct array_layout {
    uint8_t order[SCAN_MAX_RANK]; /* the axes, from the slowest to the fastest */
    uint8_t packed;               /* a bit for each axis */

    /* The pitch, or leading dimension, is the stride of the second fastest axis. Arguments that have the same number
     * here, other than 0, have the same pitch. It is 1 + SCAN_MAX_RANK * argument + axis, for the first of them. */
    int pitch;
} array_layout;

RUNTIME_API bool array_is_empty(const scan_array *array);

/* The strides of `array`, in elements. */
RUNTIME_API void array_strides(const scan_array *array, int64_t *strides);

/* The strides that `array` would have without gaps, with its axes in this order. Returns its count of elements. */
RUNTIME_API int64_t array_dense_strides(const scan_array *array, const uint8_t *order, int64_t *strides);

/* Between arrays of one type and shape. */
RUNTIME_API void array_copy(const scan_array *to, const scan_array *from);

/* The first axis on which `array` has several elements and another stride than these; -1 if there is none. */
RUNTIME_API int array_differing_axis(const scan_array *array, const int64_t *strides);

/* The strides that code for `count` arguments with these layouts uses for one of them. */
RUNTIME_API void layout_strides(const array_layout *layouts, const scan_array *args, int count, int number,
                                int64_t *strides);

/* Whether two elements of one array, or one of each of two arrays, share a byte. Both say yes if the strides are so
 * irregular that a search gives up. */
RUNTIME_API bool array_overlaps_itself(const scan_array *array);
RUNTIME_API bool arrays_overlap(const scan_array *a, const scan_array *b);

#endif
