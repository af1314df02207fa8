#include "cli/json.h"

#include "base/text.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    arena *memory;
    const parameter *declared;
    json_object *root;
    field array;
    int64_t indices[SCAN_MAX_RANK], filled;
} reader;

/* json-c keeps a decimal's text, but turns an integer into 64 bits, which drops the sign of -0 and clamps long ones.
 * So those get a ".0". */
static const char *with_integers_protected(arena *memory, const char *source)
{
    text out = {.memory = memory};
    while (*source) {
        size_t length = strspn(source, "+-.0123456789eE");
        bool is_integer = length == strspn(source, "-0123456789");
        text_append(&out, source, length ? length : 1);
        if (is_integer && (length > 18 || (length == 2 && memcmp(source, "-0", 2) == 0)))
            text_printf(&out, ".0");
        source += length ? length : 1;
    }
    return text_string(&out);
}

/* The text around `at`, on one line. */
static const char *excerpt(arena *memory, const char *source, size_t at)
{
    char *piece = arena_format(memory, "%.24s", source + (at > 12 ? at - 12 : 0));
    for (char *line_end; (line_end = strpbrk(piece, "\r\n"));)
        *line_end = ' ';
    return piece;
}

static json_object *parse(arena *memory, const char *source, const char *name)
{
    source = with_integers_protected(memory, source);
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        fail(SCAN_ERROR_MEMORY, "out of memory");
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *root = json_tokener_parse_ex(tokener, source, (int)strlen(source) + 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t stop = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (error != json_tokener_success)
        fail(SCAN_ERROR_ARGUMENT,
             "the value of '%s' is not JSON (%s near '%s'); give a value such as 1.5e-3, true or [[1, NaN]], "
             "or FILE.npy or FILE.nc:VARIABLE",
             name, json_tokener_error_desc(error), excerpt(memory, source, stop));
    return root;
}

static _Noreturn void refuse(const reader *in, int depth, json_object *item, const char *why)
{
    fail(SCAN_ERROR_ARGUMENT, "'%s' is %s, and its value%s%s %s: %.60s", in->declared->name,
         parameter_type(in->memory, in->declared), depth ? " at " : "",
         depth ? shape_text(in->memory, depth, in->indices) : "", why, json_object_to_json_string(item));
}

static long double read_element(const reader *in, json_object *item)
{
    scan_dtype dtype = in->array.dtype;
    if (dtype == SCAN_BOOL && json_object_is_type(item, json_type_boolean))
        return json_object_get_boolean(item);
    if (!json_object_is_type(item, json_type_int) && !json_object_is_type(item, json_type_double))
        refuse(in, in->array.rank, item, dtype == SCAN_BOOL ? "is not true or false" : "is not a number");
    const char *digits = json_object_get_string(item);
    char *end;
    long double value = dtype == SCAN_F32   ? strtof(digits, &end)
                        : dtype == SCAN_F64 ? strtod(digits, &end)
                                            : strtold(digits, &end);
    if (*end)
        refuse(in, in->array.rank, item, "is not a number");
    if (dtype_is_float(dtype) && isinf(value) && !strchr(digits, 'I'))
        refuse(in, in->array.rank, item, "is out of range");
    if (!dtype_holds(dtype, value))
        refuse(in, in->array.rank, item, value == truncl(value) ? "is out of range" : "is not an integer");
    return value;
}

/* With no data yet, it checks the shape alone. */
static void read_axis(reader *in, json_object *item, int axis)
{
    if (axis == in->array.rank) {
        if (in->array.data)
            field_set(&in->array, in->filled++, read_element(in, item));
        return;
    }
    if (!json_object_is_type(item, json_type_array))
        refuse(in, axis, item, "is not a list");
    int64_t length = (int64_t)json_object_array_length(item);
    if (length != in->array.shape[axis])
        refuse(in, axis, item,
               arena_format(in->memory, "has length %" PRId64 " where the first list has %" PRId64, length,
                            in->array.shape[axis]));
    for (int64_t i = 0; i < length; i++) {
        in->indices[axis] = i;
        read_axis(in, json_object_array_get_idx(item, (size_t)i), axis + 1);
    }
}

static void read_root(void *context)
{
    reader *in = context;
    field outline = {.dtype = in->declared->dtype, .rank = in->declared->rank};
    int depth = 0;
    bool empty = false;
    for (json_object *item = in->root; json_object_is_type(item, json_type_array); depth++) {
        empty = json_object_array_length(item) == 0;
        if (depth < outline.rank)
            outline.shape[depth] = (int64_t)json_object_array_length(item);
        item = json_object_array_get_idx(item, 0);
    }
    if (depth > outline.rank || (depth < outline.rank && !empty))
        refuse(in, 0, in->root, arena_format(in->memory, "has rank %d, not %d", depth, outline.rank));
    in->array = outline;
    read_axis(in, in->root, 0);
    in->array = field_new(in->memory, outline.dtype, outline.rank, outline.shape, SCAN_ORDER_C);
    in->array.open_axes = outline.rank - depth;
    read_axis(in, in->root, 0);
}

field json_read(arena *memory, const char *source, const parameter *declared)
{
    reader in = {.memory = memory, .declared = declared, .root = parse(memory, source, declared->name)};
    scan_status status = error_guard(read_root, &in);
    json_object_put(in.root);
    fail_unless_ok(status);
    return in.array;
}

static void write_element(FILE *out, text *scratch, scan_dtype dtype, long double value)
{
    if (dtype == SCAN_BOOL) {
        fputs(value != 0 ? "true" : "false", out);
    } else if (!dtype_is_float(dtype)) {
        fprintf(out, "%" PRId64, (int64_t)value);
    } else if (!isfinite(value)) {
        fputs(isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity", out);
    } else {
        scratch->length = 0;
        text_float(scratch, (double)value);
        fputs(text_string(scratch), out);
    }
}

static void write_axis(FILE *out, text *scratch, const field *array, int64_t offset, int axis)
{
    if (axis == array->rank) {
        write_element(out, scratch, array->dtype, field_get(array, offset));
        return;
    }
    fputc('[', out);
    for (int64_t i = 0; i < array->shape[axis]; i++) {
        fputs(i ? ", " : "", out);
        write_axis(out, scratch, array, offset + i * array->strides[axis], axis + 1);
    }
    fputc(']', out);
}

void json_write(arena *memory, FILE *out, const field *array)
{
    write_axis(out, &(text){.memory = memory}, array, 0, 0);
}
