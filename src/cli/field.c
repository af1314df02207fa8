#include "cli/field.h"

#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

void warn_user(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("scanjit: warning: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

bool extent_is_constant(const char *extent)
{
    return !extent[strspn(extent, "0123456789")];
}

int parameter_axis_like(const parameter *declared, const parameter *other, int axis)
{
    const char *extent = other->extents[axis];
    int earlier = 0;
    for (int i = 0; i < axis; i++)
        earlier += strcmp(other->extents[i], extent) == 0;
    for (int i = 0; i < declared->rank && !extent_is_constant(extent); i++)
        if (strcmp(declared->extents[i], extent) == 0 && earlier-- == 0)
            return i;
    return -1;
}

parameter parameter_of(const scan_program *program, size_t argument)
{
    parameter declared = {
        .name = scan_argument_name(program, argument),
        .role = scan_argument_role(program, argument),
        .dtype = scan_argument_dtype(program, argument),
        .rank = scan_argument_rank(program, argument),
    };
    for (int axis = 0; axis < declared.rank; axis++)
        declared.extents[axis] = scan_argument_extent(program, argument, axis);
    return declared;
}

const char *parameter_type(arena *memory, const parameter *declared)
{
    text out = {.memory = memory};
    text_printf(&out, "%s", scan_dtype_name(declared->dtype));
    for (int axis = 0; axis < declared->rank; axis++)
        text_printf(&out, "%s%s%s", axis ? ", " : "[", declared->extents[axis], axis + 1 == declared->rank ? "]" : "");
    return text_string(&out);
}

const char *shape_text(arena *memory, int rank, const int64_t *shape)
{
    text out = {.memory = memory};
    for (int axis = 0; axis < rank; axis++)
        text_printf(&out, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    return arena_format(memory, "[%s]", text_string(&out));
}

int64_t shape_count(int rank, const int64_t *shape)
{
    int64_t count = 1;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(count, shape[axis], &count) || count > INT64_MAX / 16)
            fail(SCAN_ERROR_MEMORY, "an array with an extent of %" PRId64 " is too large to address", shape[axis]);
    }
    return empty ? 0 : count;
}

int64_t field_count(const field *array)
{
    return shape_count(array->rank, array->shape);
}

static void pack(field *array, const int *fastest_first)
{
    int64_t stride = 1;
    for (int place = 0; place < array->rank; place++) {
        int axis = fastest_first[place];
        array->strides[axis] = stride;
        stride *= array->shape[axis] > 0 ? array->shape[axis] : 1;
    }
}

void field_set_strides(field *array, scan_order order)
{
    int axes[SCAN_MAX_RANK];
    for (int place = 0; place < array->rank; place++)
        axes[place] = order == SCAN_ORDER_FORTRAN ? place : array->rank - 1 - place;
    pack(array, axes);
}

void field_set_strides_like(field *array, const field *model)
{
    int axes[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        int faster = 0;
        for (int other = 0; other < array->rank; other++)
            faster += model->strides[other] < model->strides[axis] ||
                      (model->strides[other] == model->strides[axis] && other > axis);
        axes[faster] = axis;
    }
    pack(array, axes);
}

field field_new(arena *memory, scan_dtype dtype, int rank, const int64_t *shape, scan_order order)
{
    field array = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        array.shape[axis] = shape[axis];
    array.data = arena_alloc(memory, (size_t)field_count(&array), scan_dtype_size(dtype));
    field_set_strides(&array, order);
    return array;
}

void *buffer_of(arena *memory, buffer *kept, size_t bytes)
{
    if (!kept->data || bytes > kept->bytes)
        *kept = (buffer){arena_alloc(memory, bytes, 1), bytes};
    return kept->data;
}

void field_use_buffer(arena *memory, field *array, buffer *kept)
{
    array->data = buffer_of(memory, kept, (size_t)field_count(array) * scan_dtype_size(array->dtype));
}

bool field_is_in_order(const field *array, scan_order order)
{
    field ordered = *array;
    field_set_strides(&ordered, order);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] > 1 && ordered.strides[axis] != array->strides[axis])
            return field_count(array) == 0;
    return true;
}

static inline void copy_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* The axis `inner` is left to the last. */
static void copy_axis(const field *to, char *to_at, const field *from, const char *from_at, int axis, int inner)
{
    int64_t size = (int64_t)scan_dtype_size(to->dtype);
    axis += axis == inner;
    for (int64_t i = 0; axis < to->rank && i < to->shape[axis]; i++)
        copy_axis(to, to_at + i * to->strides[axis] * size, from, from_at + i * from->strides[axis] * size, axis + 1,
                  inner);
    if (axis < to->rank)
        return;
    int64_t to_step = to->strides[inner] * size, from_step = from->strides[inner] * size,
            count = to->rank ? to->shape[inner] : 1;
    if (size == 8)
        copy_run(to_at, to_step, from_at, from_step, count, 8);
    else if (size == 4)
        copy_run(to_at, to_step, from_at, from_step, count, 4);
    else
        copy_run(to_at, to_step, from_at, from_step, count, 1);
}

void field_copy(const field *to, const field *from)
{
    int inner = 0;
    for (int axis = 1; axis < to->rank; axis++)
        if (to->shape[inner] == 1 || (to->shape[axis] > 1 && to->strides[axis] < to->strides[inner]))
            inner = axis;
    if (field_count(to) > 0)
        copy_axis(to, to->data, from, from->data, 0, inner);
}

field field_packed(arena *memory, const field *array, scan_order order, buffer *kept)
{
    field packed = *array;
    field_set_strides(&packed, order);
    field_use_buffer(memory, &packed, kept);
    field_copy(&packed, array);
    return packed;
}

void block_reverse(void *values, size_t size, int rank, const int64_t *shape, int axis)
{
    size_t row = size * (size_t)shape_count(rank - axis - 1, shape + axis + 1), length = (size_t)shape[axis];
    for (size_t block = 0, count = (size_t)shape_count(axis, shape); block < count; block++) {
        for (size_t i = 0; i < length / 2; i++) {
            char *a = (char *)values + (block * length + i) * row, *b = a + (length - 1 - 2 * i) * row;
#pragma omp simd
            for (size_t at = 0; at < row; at++) {
                char kept = a[at];
                a[at] = b[at];
                b[at] = kept;
            }
        }
    }
}

scan_array field_view(const field *array)
{
    return (scan_array){array->data, array->dtype, array->rank, array->shape, array->strides};
}

long double field_get(const field *array, int64_t offset)
{
    switch (array->dtype) {
    case SCAN_BOOL: return ((const uint8_t *)array->data)[offset] != 0;
    case SCAN_I32: return ((const int32_t *)array->data)[offset];
    case SCAN_I64: return (long double)((const int64_t *)array->data)[offset];
    case SCAN_F32: return ((const float *)array->data)[offset];
    default: return ((const double *)array->data)[offset];
    }
}

void field_set(const field *array, int64_t offset, long double value)
{
    switch (array->dtype) {
    case SCAN_BOOL: ((uint8_t *)array->data)[offset] = value != 0; break;
    case SCAN_I32: ((int32_t *)array->data)[offset] = (int32_t)value; break;
    case SCAN_I64: ((int64_t *)array->data)[offset] = (int64_t)value; break;
    case SCAN_F32: ((float *)array->data)[offset] = (float)value; break;
    default: ((double *)array->data)[offset] = (double)value; break;
    }
}

bool dtype_is_float(scan_dtype dtype)
{
    return dtype == SCAN_F32 || dtype == SCAN_F64;
}

bool dtype_holds(scan_dtype dtype, long double value)
{
    switch (dtype) {
    case SCAN_BOOL: return value == 0 || value == 1;
    case SCAN_I32: return value >= INT32_MIN && value <= INT32_MAX && (int32_t)value == value;
    case SCAN_I64: return value >= -0x1p63L && value < 0x1p63L && (long double)(int64_t)value == value;
    case SCAN_F32: return isnan(value) || (float)value == value;
    default: return isnan(value) || (double)value == value;
    }
}
