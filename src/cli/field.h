/* The command's arrays. Like everything here, they live in an arena and report errors with fail(). */
#ifndef SCAN_CLI_FIELD_H
#define SCAN_CLI_FIELD_H

#include "base/arena.h"

#include <scanjit/scanjit.h>

/* Prints a line on standard error. */
void warn_user(const char *format, ...) PRINTF_LIKE(1, 2);

/* Unless it is a view, its elements fill one block without gaps, in some order of the axes. */
typedef struct field {
    void *data;
    scan_dtype dtype;
    int rank;
    int64_t shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
    int open_axes; /* how many of the last extents an empty JSON list has left unsaid */
} field;

/* What a program declares for one argument. */
typedef struct parameter {
    const char *name;
    scan_role role;
    scan_dtype dtype;
    int rank;
    const char *extents[SCAN_MAX_RANK];
    bool may_round; /* values that it cannot hold exactly */
} parameter;

parameter parameter_of(const scan_program *program, size_t argument);

bool extent_is_constant(const char *extent);

/* The axis of `declared` with the extent that `other` has on `axis`, for the first or the second time alike. -1 if
 * there is none, or if the extent is a constant. */
int parameter_axis_like(const parameter *declared, const parameter *other, int axis);

/* Such as "f64[n, nz + 1]". */
const char *parameter_type(arena *memory, const parameter *declared);

/* Such as "[3, 4]". */
const char *shape_text(arena *memory, int rank, const int64_t *shape);

/* Fails if the product, in bytes of any element type, would overflow. */
int64_t shape_count(int rank, const int64_t *shape);

/* A field of zeros. */
field field_new(arena *memory, scan_dtype dtype, int rank, const int64_t *shape, scan_order order);
void field_set_strides(field *array, scan_order order);

/* Gives the axes the order in memory that they have in `model`, which has the same rank. Moves no data. */
void field_set_strides_like(field *array, const field *model);

/* Memory that each slab uses again. All zeros is an empty one. */
typedef struct buffer {
    void *data;
    size_t bytes;
} buffer;

/* It holds zeros when it is new. */
void *buffer_of(arena *memory, buffer *kept, size_t bytes);
void field_use_buffer(arena *memory, field *array, buffer *kept);

/* Whether it is packed in that order. */
bool field_is_in_order(const field *array, scan_order order);

/* Between views of one shape and type. */
void field_copy(const field *to, const field *from);

/* A copy in that order. */
field field_packed(arena *memory, const field *array, scan_order order, buffer *kept);

/* Reverses one axis of a block in C order, with elements of any size. */
void block_reverse(void *values, size_t size, int rank, const int64_t *shape, int axis);

/* It points into `array`. */
scan_array field_view(const field *array);
int64_t field_count(const field *array);

/* By place in memory. A long double holds every value of every element type. */
long double field_get(const field *array, int64_t offset);
void field_set(const field *array, int64_t offset, long double value);

bool dtype_is_float(scan_dtype dtype);

/* Whether `value` is one of that type's. */
bool dtype_holds(scan_dtype dtype, long double value);

#endif
