#include "cli/stored.h"

#include <math.h>
#include <string.h>

static double half_precision(uint16_t bits)
{
    int exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(0x400 + fraction, exponent - 25);
    if (exponent == 0x1F)
        magnitude = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

long double stored_number(stored_type type, const unsigned char *bytes)
{
    union {
        unsigned char bytes[8];
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } as = {{0}};
    for (int i = 0; i < type.size; i++)
        as.bytes[i] = bytes[type.swapped ? type.size - 1 - i : i];
    switch (type.kind) {
    case STORED_BOOL: return as.bytes[0] != 0;
    case STORED_SIGNED: return type.size == 1 ? as.i8 : type.size == 2 ? as.i16 : type.size == 4 ? as.i32 : as.i64;
    case STORED_UNSIGNED:
        return type.size == 1 ? as.bytes[0] : type.size == 2 ? as.u16 : type.size == 4 ? as.u32 : as.u64;
    default: return type.size == 2 ? half_precision(as.u16) : type.size == 4 ? as.f32 : as.f64;
    }
}

static bool outside(const long double range[2], long double value)
{
    return value < range[0] || value > range[1];
}

/* Unpacks `value` in place, and gives false if it is missing. */
static bool decode(const encoding *code, long double *value)
{
    for (int i = 0; i < code->missing.count; i++)
        if (*value == code->missing.at[i])
            return false;
    if (outside(code->stored_range, *value))
        return false;
    if (code->packed && code->single_precision)
        *value = (float)*value * (float)code->scale + (float)code->offset;
    else if (code->packed)
        *value = (double)*value * code->scale + code->offset;
    return !outside(code->unpacked_range, *value);
}

static const char *position_text(arena *memory, const field *array, int64_t offset)
{
    int64_t indices[SCAN_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        indices[axis] = offset / array->strides[axis] % array->shape[axis];
    return array->rank ? arena_format(memory, " at %s", shape_text(memory, array->rank, indices)) : "";
}

static const char *type_name(arena *memory, const stored_array *stored)
{
    static const char letters[] = {[STORED_SIGNED] = 'i', [STORED_UNSIGNED] = 'u', [STORED_FLOAT] = 'f'};
    const char *packed = stored->encoding && stored->encoding->packed ? "packed " : "";
    return arena_format(memory, "%s%c%d", packed, letters[stored->type.kind], 8 * stored->type.size);
}

field stored_convert(arena *memory, const stored_array *stored, const parameter *declared)
{
    field array = field_new(memory, declared->dtype, stored->rank, stored->shape, stored->order);
    const char *wanted = scan_dtype_name(declared->dtype);
    bool is_float = dtype_is_float(declared->dtype);
    /* Packing has rounded far more coarsely than either float type does. */
    bool may_round = is_float && stored->encoding && stored->encoding->packed && stored->type.size <= 2;
    int64_t count = field_count(&array);
    for (int64_t at = 0; at < count; at++) {
        long double value = stored_number(stored->type, stored->bytes + at * stored->type.size);
        if (stored->encoding && !decode(stored->encoding, &value)) {
            if (!is_float)
                fail(SCAN_ERROR_ARGUMENT,
                     "%s has a fill or missing value%s, which '%s' cannot hold as %s; declare it f64 to get NaN there",
                     stored->name, position_text(memory, &array, at), declared->name, wanted);
            value = NAN;
        }
        if (!may_round && !dtype_holds(declared->dtype, value))
            fail(SCAN_ERROR_ARGUMENT,
                 "%s is %s, and its value %.*Lg%s would change in '%s', which is %s; declare a type that holds it, "
                 "and cast in the program",
                 stored->name, type_name(memory, stored), stored->type.kind == STORED_FLOAT ? 17 : 20, value,
                 position_text(memory, &array, at), declared->name, wanted);
        field_set(&array, at, value);
    }
    return array;
}
