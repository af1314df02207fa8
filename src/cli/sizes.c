#include "cli/sizes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* An extent that a size can be read from: "name", "name + offset" or "name - offset". */
typedef struct simple_extent {
    const char *name; /* NULL for any other extent */
    int64_t offset;
} simple_extent;

static simple_extent read_extent(arena *memory, const char *extent)
{
    size_t length = strcspn(extent, " +-*/%()");
    if (length == 0 || isdigit((unsigned char)*extent))
        return (simple_extent){0};
    simple_extent found = {arena_substring(memory, extent, length), 0};
    const char *rest = extent + length;
    if (strncmp(rest, " + ", 3) == 0 || strncmp(rest, " - ", 3) == 0) {
        char *end;
        int64_t magnitude = strtoll(rest + 3, &end, 10);
        found.offset = rest[1] == '+' ? magnitude : -magnitude;
        rest = end;
    }
    return *rest ? (simple_extent){0} : found;
}

const char *extent_size_name(arena *memory, const char *extent)
{
    return read_extent(memory, extent).name;
}

bool is_size(arena *memory, const scan_program *program, const char *name)
{
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        for (int axis = 0; axis < scan_argument_rank(program, i); axis++) {
            simple_extent extent = read_extent(memory, scan_argument_extent(program, i, axis));
            if (extent.name && strcmp(extent.name, name) == 0)
                return true;
        }
    }
    return false;
}

/* Gives the entry for `name`, which gets `value` if it is new. */
static int record(sizes *known, const char *name, int64_t value)
{
    for (int i = 0; i < known->names.count; i++)
        if (strcmp(known->names.at[i], name) == 0)
            return i;
    vec_push(known->memory, known->names, name);
    vec_push(known->memory, known->values, value);
    return known->names.count - 1;
}

void sizes_give(sizes *known, const char *name, const char *value)
{
    char *end;
    long double number = strtold(value, &end);
    if (end == value || *end || number < 0 || !dtype_holds(SCAN_I64, number))
        fail(SCAN_ERROR_ARGUMENT, "'%s' is a size, so it takes an integer from 0 up, not '%s'", name, value);
    record(known, name, (int64_t)number);
    known->given_count++;
}

void sizes_learn(sizes *known, const parameter *declared, const field *array)
{
    if (declared->rank == 0 && declared->role != SCAN_OUTPUT && (array->dtype == SCAN_I32 || array->dtype == SCAN_I64))
        record(known, declared->name, (int64_t)field_get(array, 0));
    for (int axis = 0; axis < array->rank - array->open_axes; axis++) {
        simple_extent extent = read_extent(known->memory, declared->extents[axis]);
        int64_t size;
        if (!extent.name || __builtin_sub_overflow(array->shape[axis], extent.offset, &size))
            continue;
        int entry = record(known, extent.name, size);
        if (entry < known->given_count && known->values.at[entry] != size)
            fail(SCAN_ERROR_ARGUMENT, "%s=%" PRId64 " was given, but '%s' is %s and has the shape %s", extent.name,
                 known->values.at[entry], declared->name, parameter_type(known->memory, declared),
                 shape_text(known->memory, array->rank, array->shape));
    }
}

void sizes_assume_least(sizes *known, const parameter *declared, const field *array)
{
    for (int axis = array->rank - array->open_axes; axis < array->rank; axis++) {
        simple_extent extent = read_extent(known->memory, declared->extents[axis]);
        if (extent.name)
            record(known, extent.name, extent.offset < 0 ? -extent.offset : 0);
    }
}

void sizes_shape(const sizes *known, const scan_program *program, size_t argument, int64_t *shape)
{
    fail_unless_ok(scan_argument_shape_for(program, known->names.at, known->values.at, (size_t)known->names.count,
                                           argument, shape));
}
