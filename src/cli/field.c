#include "cli/field.h"

#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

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

static void copy_axis(const field *to, char *to_at, const field *from, const char *from_at, int axis, int64_t size)
{
    if (axis == to->rank) {
        memcpy(to_at, from_at, (size_t)size);
        return;
    }
    for (int64_t i = 0; i < to->shape[axis]; i++)
        copy_axis(to, to_at + i * to->strides[axis] * size, from, from_at + i * from->strides[axis] * size, axis + 1,
                  size);
}

field field_in_order(arena *memory, const field *array, scan_order order)
{
    field ordered = *array;
    field_set_strides(&ordered, order);
    if (memcmp(ordered.strides, array->strides, sizeof array->strides) == 0 || field_count(array) == 0)
        return ordered;
    size_t size = scan_dtype_size(array->dtype);
    ordered.data = arena_alloc(memory, (size_t)field_count(array), size);
    copy_axis(&ordered, ordered.data, array, array->data, 0, (int64_t)size);
    return ordered;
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
