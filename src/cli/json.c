#include "cli/json.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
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

/* Spells a number as JSON does. json-c keeps a decimal's text, but turns an integer into 64 bits, which drops the sign
 * of -0 and clamps long ones. So those get a ".0". */
static void append_number(text *out, const char *word, size_t length)
{
    size_t sign = *word == '-' || *word == '+', first = sign;
    text_append(out, "-", *word == '-');
    if (length == sign + 3 && (strncmp(word + sign, "inf", 3) == 0 || strncmp(word + sign, "nan", 3) == 0)) {
        out->length -= *word == '-' && word[sign] == 'n';
        text_printf(out, "%s", word[sign] == 'n' ? "NaN" : "Infinity");
        return;
    }
    while (word[first] == '0' && isdigit((unsigned char)word[first + 1]))
        first++;
    size_t digits = strspn(word + first, "0123456789"), rest = first + digits;
    bool has_bare_point = digits && word[rest] == '.' && !isdigit((unsigned char)word[rest + 1]);
    text_append(out, "0", !digits && word[rest] == '.' && isdigit((unsigned char)word[rest + 1]));
    text_append(out, word + first, digits);
    if (has_bare_point || (rest == length && (digits > 17 || (*word == '-' && word[first] == '0'))))
        text_printf(out, ".0");
    text_append(out, word + rest + has_bare_point, length - rest - has_bare_point);
}

static const char *with_numbers_as_json(arena *memory, const char *source)
{
    text out = {.memory = memory};
    while (*source) {
        size_t length = 0;
        while (source[length] && (isalnum((unsigned char)source[length]) || strchr("+-.", source[length])))
            length++;
        if (length) {
            append_number(&out, source, length);
        } else {
            length = *source == '"' ? 1 + strcspn(source + 1, "\"") : 0;
            text_append(&out, source, length += source[length] != '\0');
        }
        source += length;
    }
    return text_string(&out);
}

bool json_is_literal(const char *source)
{
    char *end;
    (void)strtod(source, &end);
    return !*end || *source == '[' || strcmp(source, "true") == 0 || strcmp(source, "false") == 0;
}

/* The text around `at`, on one line. */
static const char *excerpt(arena *memory, const char *source, size_t at)
{
    char *piece = arena_format(memory, "%.24s", source + (at > 12 ? at - 12 : 0));
    for (char *line_end; (line_end = strpbrk(piece, "\r\n"));)
        *line_end = ' ';
    return piece;
}

static void release(void *root)
{
    json_object_put(root);
}

/* The arena owns the result. `what` stands for the text in the message. */
static json_object *parse(arena *memory, const char *source, const char *what)
{
    source = with_numbers_as_json(memory, source);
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
             "%s is not JSON (%s near '%s'); give a value such as 1.5e-3, true or [[1, NaN]], "
             "or FILE.npy or FILE.nc:VARIABLE",
             what, json_tokener_error_desc(error), excerpt(memory, source, stop));
    arena_defer(memory, release, root);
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

static field read_root(reader *in)
{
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
    return in->array;
}

field json_read(arena *memory, const char *source, const parameter *declared)
{
    const char *what = arena_format(memory, "the value of '%s'", declared->name);
    return read_root(&(reader){memory, declared, .root = parse(memory, source, what)});
}

static json_object *parse_file(arena *memory, const char *path)
{
    int file = file_close_with(memory, open(path, O_RDONLY | O_CLOEXEC));
    if (file < 0)
        fail(SCAN_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    const char *source = file_read_all(memory, file).data;
    return parse(memory, source + (strncmp(source, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0), path);
}

bool json_file_has(arena *memory, const char *path, const char *member)
{
    arena *scratch = arena_new(memory);
    bool has = json_object_object_get_ex(parse_file(scratch, path), member, NULL);
    arena_free(scratch);
    return has;
}

field json_read_file(arena *memory, const char *path, const char *member, const parameter *declared)
{
    arena *scratch = arena_new(memory);
    json_object *root = parse_file(scratch, path), *found = root;
    suggestion nearest = {.wanted = member ? member : declared->name};
    if ((member || json_object_is_type(root, json_type_object)) &&
        !json_object_object_get_ex(root, nearest.wanted, &found)) {
        for (struct lh_entry *each =
                 json_object_is_type(root, json_type_object) ? lh_table_head(json_object_get_object(root)) : NULL;
             each; each = lh_entry_next(each)) {
            suggestion_offer(&nearest, lh_entry_k(each));
            found = !member && json_object_object_length(root) == 1 ? lh_entry_v(each) : NULL;
        }
        if (!found)
            fail(SCAN_ERROR_ARGUMENT, "%s has no member '%s'%s", path, nearest.wanted, suggestion_phrase(&nearest));
    }
    field array = read_root(&(reader){memory, declared, .root = found});
    arena_free(scratch);
    return array;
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
