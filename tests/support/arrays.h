/* Arrays that catch stray accesses, which sanitizers cannot see inside generated code. Each lies against a page that
 * faults, and the gaps between its elements hold poison: a NaN, or a huge integer. Failure to map memory aborts. */
#ifndef SCAN_TESTS_ARRAYS_H
#define SCAN_TESTS_ARRAYS_H

#include <scanjit/scanjit.h>

typedef enum axis_order {
    ORDER_C,
    ORDER_FORTRAN,
    ORDER_ROTATED /* C order with the last axis slowest, as in planes of [k][i][j] */
} axis_order;

/* A layout for arrays of any rank. All zeros is packed C order, ending at the guard page. */
typedef struct test_layout {
    axis_order order;
    int padding;        /* unused elements after each axis's last */
    int gap;            /* unused elements between neighbours on the fastest axis */
    unsigned reversed;  /* bit d gives axis d a negative stride */
    bool guard_before;  /* the lowest element touches the guard page, instead of the highest */
    unsigned broadcast; /* bit d gives axis d a stride of 0, which only an input may have */
} test_layout;

/* Layouts that between them cover every field above but `broadcast`. */
enum { TEST_LAYOUT_COUNT = 10 };
extern const test_layout test_layouts[TEST_LAYOUT_COUNT];

typedef struct guarded_array {
    scan_array view; /* pass this to a kernel */
    int64_t count;   /* of elements */
    int64_t shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
    unsigned char *mapping;
    size_t mapped_bytes;
} guarded_array;

/* Every element starts as poison. */
guarded_array *guarded_new(scan_dtype dtype, int rank, const int64_t *shape, test_layout layout);
void guarded_free(guarded_array *array);

/* From now on a write faults. */
void guarded_make_read_only(guarded_array *array);

/* Whether everything outside the elements is still poison. */
bool guarded_padding_intact(const guarded_array *array);

/* `position` counts elements in C order, whatever the layout. */
void *array_element(const scan_array *array, int64_t position);
int64_t array_count(const scan_array *array);
double array_get(const scan_array *array, int64_t position);
void array_set(const scan_array *array, int64_t position, double value);

/* Values in [low, high) that depend on the seed and the position alone. Bools are true half of the time. */
void array_fill(const scan_array *array, uint64_t seed, double low, double high);

/* The first position at which arrays of one shape and type differ in their bits, or -1. Any NaN equals any other. */
int64_t array_difference(const scan_array *a, const scan_array *b);

#endif
