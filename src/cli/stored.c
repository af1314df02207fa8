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

static const char *position_text(arena *memory, const stored_array *stored, const field *array, int64_t offset)
{
    int64_t indices[SCAN_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        indices[axis] = stored->first[axis] + offset / array->strides[axis] % array->shape[axis];
    return array->rank ? arena_format(memory, " at %s", shape_text(memory, array->rank, indices)) : "";
}

static const char *type_name(arena *memory, const stored_array *stored)
{
    static const char letters[] = {[STORED_SIGNED] = 'i', [STORED_UNSIGNED] = 'u', [STORED_FLOAT] = 'f'};
    const char *packed = stored->encoding && stored->encoding->packed ? "packed " : "";
    return arena_format(memory, "%s%c%d", packed, letters[stored->type.kind], 8 * stored->type.size);
}

bool stored_is_like(stored_type type, scan_dtype dtype)
{
    return !type.swapped && (size_t)type.size == scan_dtype_size(dtype) &&
           type.kind == (dtype_is_float(dtype) ? STORED_FLOAT : STORED_SIGNED);
}

enum { BLOCK = 1024 };

/* The usual encodings in plain numbers, for loops that the compiler can vectorise. */
typedef struct plain_encoding {
    double markers[2], least, most;
} plain_encoding;

/* Floats that keep their type: marks the gaps where they lie. */
#define DEFINE_MASK(type, counter)                                                   \
    static int64_t mask_##type(type values[], int count, const plain_encoding *code) \
    {                                                                                \
        type one = (type)code->markers[0], other = (type)code->markers[1];           \
        type least = (type)code->least, most = (type)code->most;                     \
        counter gaps = 0;                                                            \
        _Pragma("omp simd reduction(+ : gaps)") for (int i = 0; i < count; i++)      \
        {                                                                            \
            type x = values[i];                                                      \
            int is_kept = (x != one) & (x != other) & (x >= least) & (x <= most);    \
            values[i] = is_kept ? x : NAN;                                           \
            gaps += is_kept ? 0 : 1;                                                 \
        }                                                                            \
        return (int64_t)gaps;                                                        \
    }
DEFINE_MASK(float, int32_t)
DEFINE_MASK(double, double)

#define EACH(statement) _Pragma("omp simd") for (int i = 0; i < count; i++)(statement)

/* Does for a block what the loop in stored_convert_into does. Gives -1 if that loop has to. */
static int64_t convert_block(const stored_array *stored, const field *array, int64_t first, int count, bool may_round)
{
    static const encoding none = {.stored_range = {-INFINITY, INFINITY}, .unpacked_range = {-INFINITY, INFINITY}};
    const encoding *code = stored->encoding ? stored->encoding : &none;
    stored_type type = stored->type;
    const void *from = stored->bytes + first * type.size;
    bool is_f32 = array->dtype == SCAN_F32, is_short = type.kind == STORED_SIGNED && type.size == 2;
    bool is_exact = !code->packed && type.kind == STORED_FLOAT && type.size >= 4 && (!is_f32 || type.size == 4);
    if (!dtype_is_float(array->dtype) || type.swapped || code->missing.count > 2 ||
        (uintptr_t)from % (uintptr_t)type.size || !(is_exact || (is_short && may_round)))
        return -1;
    plain_encoding plain = {{NAN, NAN}, (double)code->stored_range[0], (double)code->stored_range[1]};
    for (int i = 0; i < code->missing.count; i++)
        plain.markers[i] = (double)code->missing.at[i];
    float *singles = (float *)array->data + first;
    double block[BLOCK], *doubles = is_f32 ? block : (double *)array->data + first;
    if (is_exact && (size_t)type.size == scan_dtype_size(array->dtype))
        memmove(is_f32 ? (void *)singles : doubles, from,
                from == singles || from == doubles ? 0 : (size_t)count * (size_t)type.size);
    else if (is_short)
        EACH(doubles[i] = ((const int16_t *)from)[i]); /* NOLINT(bugprone-branch-clone): blind to OpenMP loops */
    else
        EACH(doubles[i] = ((const float *)from)[i]);
    if (is_exact)
        return is_f32 ? mask_float(singles, count, &plain) : mask_double(doubles, count, &plain);
    mask_double(doubles, count, &plain);
    double scale = code->scale, offset = code->offset;
    if (code->single_precision) /* NOLINT(bugprone-branch-clone) */
        EACH(doubles[i] = (float)doubles[i] * (float)scale + (float)offset);
    else
        EACH(doubles[i] = doubles[i] * scale + offset);
    plain = (plain_encoding){{NAN, NAN}, (double)code->unpacked_range[0], (double)code->unpacked_range[1]};
    int64_t gaps = mask_double(doubles, count, &plain);
    if (is_f32)
        EACH(singles[i] = (float)doubles[i]);
    return gaps;
}

int64_t stored_convert_into(arena *memory, const stored_array *stored, const parameter *declared, void *values)
{
    field array = {values, declared->dtype, .rank = stored->rank};
    memcpy(array.shape, stored->shape, sizeof array.shape);
    field_set_strides(&array, stored->order);
    const char *wanted = scan_dtype_name(declared->dtype);
    bool is_float = dtype_is_float(declared->dtype);
    /* Packing has rounded far more coarsely than either float type does. */
    bool may_round = is_float && stored->encoding && stored->encoding->packed && stored->type.size <= 2;
    int64_t count = field_count(&array), at = 0, gaps = 0;
    for (int64_t found; at < count; at += BLOCK, gaps += found)
        if ((found = convert_block(stored, &array, at, count - at < BLOCK ? (int)(count - at) : BLOCK, may_round)) < 0)
            break;
    for (; at < count; at++) {
        long double value = stored_number(stored->type, stored->bytes + at * stored->type.size);
        if (stored->encoding && !decode(stored->encoding, &value)) {
            if (!is_float)
                fail(SCAN_ERROR_ARGUMENT,
                     "%s has a fill or missing value%s, which '%s' cannot hold as %s; declare it f64 to get NaN there",
                     stored->name, position_text(memory, stored, &array, at), declared->name, wanted);
            value = NAN;
        }
        if (!may_round && !declared->may_round && !dtype_holds(declared->dtype, value))
            fail(SCAN_ERROR_ARGUMENT,
                 "%s is %s, and its value %.*Lg%s would change in '%s', which is %s; declare a type that holds it, "
                 "and cast in the program",
                 stored->name, type_name(memory, stored), stored->type.kind == STORED_FLOAT ? 17 : 20, value,
                 position_text(memory, stored, &array, at), declared->name, wanted);
        field_set(&array, at, value);
        gaps += isnan(value) != 0;
    }
    return gaps;
}

field stored_convert(arena *memory, const stored_array *stored, const parameter *declared)
{
    field array = field_new(memory, declared->dtype, stored->rank, stored->shape, stored->order);
    stored_convert_into(memory, stored, declared, array.data);
    return array;
}
