/* The command's arrays. Like everything here, they live in an arena and report errors with fail(). */
#ifndef SCAN_CLI_FIELD_H
#define SCAN_CLI_FIELD_H

#include "base/arena.h"

#include <scanjit/scanjit.h>

/* Where in an open NetCDF file a field came from. */
typedef struct netcdf_origin {
    int group, variable;
    int dimensions[SCAN_MAX_RANK]; /* of each of the field's axes */
} netcdf_origin;

/* Its elements fill one block without gaps, in some order of the axes. */
typedef struct field {
    void *data;
    scan_dtype dtype;
    int rank;
    int64_t shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
    int open_axes;               /* how many of the last extents an empty JSON list has left unsaid */
    const netcdf_origin *origin; /* or NULL */
} field;

/* What a program declares for one argument. */
typedef struct parameter {
    const char *name;
    scan_role role;
    scan_dtype dtype;
    int rank;
    const char *extents[SCAN_MAX_RANK];
} parameter;

parameter parameter_of(const scan_program *program, size_t argument);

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

/* The field itself if it is in that order already, or else a copy. */
field field_in_order(arena *memory, const field *array, scan_order order);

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
