#include "cli/netcdf_variable.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Indexed by nc_type. Bytes have no default fill value, since they may need every value for data. */
static const struct number_type {
    stored_type stored;
    long double default_fill;
} number_types[] = {
    [NC_BYTE] = {{STORED_SIGNED, 1, false}, NAN},
    [NC_UBYTE] = {{STORED_UNSIGNED, 1, false}, NAN},
    [NC_SHORT] = {{STORED_SIGNED, 2, false}, NC_FILL_SHORT},
    [NC_USHORT] = {{STORED_UNSIGNED, 2, false}, NC_FILL_USHORT},
    [NC_INT] = {{STORED_SIGNED, 4, false}, NC_FILL_INT},
    [NC_UINT] = {{STORED_UNSIGNED, 4, false}, NC_FILL_UINT},
    [NC_INT64] = {{STORED_SIGNED, 8, false}, NC_FILL_INT64},
    [NC_UINT64] = {{STORED_UNSIGNED, 8, false}, NC_FILL_UINT64},
    [NC_FLOAT] = {{STORED_FLOAT, 4, false}, NC_FILL_FLOAT},
    [NC_DOUBLE] = {{STORED_FLOAT, 8, false}, NC_FILL_DOUBLE},
};

typedef struct attribute {
    nc_type type;
    VEC(long double) numbers;
} attribute;

bool netcdf_is_number(nc_type type)
{
    return type > 0 && type < COUNT_OF(number_types) && number_types[type].stored.size > 0;
}

void netcdf_check(int code, const char *label)
{
    if (code != NC_NOERR)
        fail(SCAN_ERROR_IO, "%s: %s", label, nc_strerror(code));
}

netcdf_variable netcdf_describe(int group, int id, const char *label)
{
    netcdf_variable variable = {.label = label, .group = group, .id = id};
    netcdf_check(nc_inq_var(group, id, NULL, &variable.type, &variable.rank, NULL, NULL), label);
    if (variable.rank > SCAN_MAX_RANK)
        fail(SCAN_ERROR_IO, "%s has more than %d dimensions", label, SCAN_MAX_RANK);
    netcdf_check(nc_inq_vardimid(group, id, variable.dimensions), label);
    for (int axis = 0; axis < variable.rank; axis++) {
        size_t length;
        netcdf_check(nc_inq_dimlen(group, variable.dimensions[axis], &length), label);
        variable.shape[axis] = (int64_t)length;
    }
    return variable;
}

const char *netcdf_dimension_name(arena *memory, int group, int dimension)
{
    char name[NC_MAX_NAME + 1];
    netcdf_check(nc_inq_dimname(group, dimension, name), "a dimension's name");
    return arena_string(memory, name);
}

const char *netcdf_text_attribute(arena *memory, int group, int variable, const char *name)
{
    nc_type type;
    size_t length;
    if (nc_inq_att(group, variable, name, &type, &length) != NC_NOERR)
        return "";
    if (type == NC_CHAR) {
        char *characters = arena_alloc(memory, length + 1, 1);
        netcdf_check(nc_get_att_text(group, variable, name, characters), name);
        return characters;
    }
    char *string = NULL;
    if (type != NC_STRING || length != 1 || nc_get_att_string(group, variable, name, &string) != NC_NOERR)
        return "";
    const char *copy = arena_string(memory, string ? string : "");
    nc_free_string(1, &string);
    return copy;
}

size_t netcdf_attribute_length(const netcdf_variable *variable, const char *name)
{
    size_t length;
    return nc_inq_attlen(variable->group, variable->id, name, &length) == NC_NOERR ? length : 0;
}

size_t netcdf_element_bytes(const netcdf_variable *variable)
{
    size_t size;
    netcdf_check(nc_inq_type(variable->group, variable->type, NULL, &size), variable->label);
    return size;
}

bool netcdf_is_packed(const netcdf_variable *variable)
{
    return netcdf_attribute_length(variable, "scale_factor") || netcdf_attribute_length(variable, "add_offset");
}

bool netcdf_describes_storage(const char *attribute)
{
    static const char *const names[] = {"_FillValue", "_Unsigned",     "actual_range", "add_offset",
                                        "dtype",      "missing_value", "scale_factor", "unpacked_valid_range",
                                        "valid_max",  "valid_min",     "valid_range"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(attribute, names[i]) == 0)
            return true;
    return strncmp(attribute, "_Quantize", strlen("_Quantize")) == 0;
}

/* The NetCDF User's Guide marks unsigned bytes by a valid range up to 255, which as a byte is -1. */
static bool has_unsigned_range(const netcdf_variable *variable)
{
    const char *name = netcdf_attribute_length(variable, "valid_range") == 2 ? "valid_range" : "valid_max";
    size_t length = netcdf_attribute_length(variable, name);
    double range[2] = {0, 0};
    nc_type type;
    if (variable->type != NC_BYTE || length < 1 || length > 2 ||
        nc_inq_atttype(variable->group, variable->id, name, &type) != NC_NOERR ||
        ((type == NC_FLOAT || type == NC_DOUBLE) && netcdf_is_packed(variable)) ||
        nc_get_att_double(variable->group, variable->id, name, range + 2 - length) != NC_NOERR)
        return false;
    return range[0] >= 0 &&
           (range[1] > INT8_MAX ? range[1] <= UINT8_MAX : type == NC_BYTE && length == 2 && range[1] < 0);
}

stored_type netcdf_stored_type(arena *memory, const netcdf_variable *variable)
{
    if (!netcdf_is_number(variable->type))
        fail(SCAN_ERROR_IO, "%s holds text or records, not numbers", variable->label);
    stored_type type = number_types[variable->type].stored;
    const char *is_unsigned = netcdf_text_attribute(memory, variable->group, variable->id, "_Unsigned");
    if (type.kind == STORED_SIGNED && (strcasecmp(is_unsigned, "true") == 0 || has_unsigned_range(variable)))
        type.kind = STORED_UNSIGNED;
    return type;
}

/* Some writers give a number as text. A bound that is none is NaN, and for the rest that is an error. */
static long double read_spelled_number(arena *memory, const netcdf_variable *variable, const char *name)
{
    const char *digits = netcdf_text_attribute(memory, variable->group, variable->id, name);
    char *end;
    double value = strtod(digits, &end);
    if (end > digits && !end[strspn(end, "f ")])
        return value;
    if (strncmp(name, "valid_", strlen("valid_")) != 0)
        fail(SCAN_ERROR_IO, "%s has a %s that is not a number: '%s'", variable->label, name, digits);
    return NAN;
}

static attribute read_attribute(arena *memory, const netcdf_variable *variable, const char *name)
{
    attribute found = {0};
    size_t count;
    if (nc_inq_att(variable->group, variable->id, name, &found.type, &count) != NC_NOERR || count == 0)
        return (attribute){0};
    if (!netcdf_is_number(found.type)) {
        vec_push(memory, found.numbers, read_spelled_number(memory, variable, name));
        return found;
    }
    bool same_type = found.type == variable->type;
    stored_type type = same_type ? netcdf_stored_type(memory, variable) : number_types[found.type].stored;
    unsigned char *bytes = arena_alloc(memory, count, (size_t)type.size);
    netcdf_check(nc_get_att(variable->group, variable->id, name, bytes), variable->label);
    for (size_t i = 0; i < count; i++)
        vec_push(memory, found.numbers, stored_number(type, bytes + i * (size_t)type.size));
    return found;
}

/* A marker of 1e20 means the nearest value that the variable can store, whichever float type it was given in. */
static long double as_stored(const netcdf_variable *variable, long double value)
{
    return variable->type == NC_FLOAT ? (float)value : value;
}

static void read_markers(arena *memory, const netcdf_variable *variable, encoding *code)
{
    attribute fill = read_attribute(memory, variable, "_FillValue");
    attribute missing = read_attribute(memory, variable, "missing_value");
    vec_each (marker, fill.numbers)
        vec_push(memory, code->missing, as_stored(variable, *marker));
    vec_each (marker, missing.numbers)
        vec_push(memory, code->missing, as_stored(variable, *marker));
    if (fill.numbers.count > 0)
        return;
    stored_type type = netcdf_stored_type(memory, variable);
    long double unwritten = number_types[variable->type].default_fill;
    bool wraps = type.kind == STORED_UNSIGNED && unwritten < 0;
    vec_push(memory, code->missing, wraps ? unwritten + ldexpl(1, 8 * type.size) : unwritten);
}

/* The attribute has `count` bounds on the valid values, from `end` on: 0 is from below, and 1 from above. */
static void read_bounds(arena *memory, const netcdf_variable *variable, const char *name, int end, int count,
                        encoding *code)
{
    attribute bounds = read_attribute(memory, variable, name);
    if (!bounds.numbers.count)
        return;
    if (bounds.numbers.count != count || !(bounds.numbers.at[0] <= vec_last(bounds.numbers))) {
        warn_user("%s has a %s that is not %s, so it is ignored", variable->label, name,
                  count == 1 ? "one number" : "two numbers in rising order");
        return;
    }
    /* The conventions ask for the stored type. A float bound on packed integers is in the unpacked units. */
    bool unpacked =
        code->packed && bounds.type != variable->type && (bounds.type == NC_FLOAT || bounds.type == NC_DOUBLE);
    for (int i = 0; i < count; i++)
        (unpacked ? code->unpacked_range : code->stored_range)[end + i] = as_stored(variable, bounds.numbers.at[i]);
}

encoding *netcdf_encoding(arena *memory, const netcdf_variable *variable)
{
    int size = netcdf_stored_type(memory, variable).size;
    attribute scale = read_attribute(memory, variable, "scale_factor");
    attribute offset = read_attribute(memory, variable, "add_offset");
    encoding *code = NEW(memory, encoding);
    *code = (encoding){
        .scale = scale.numbers.count ? (double)scale.numbers.at[0] : 1,
        .offset = offset.numbers.count ? (double)offset.numbers.at[0] : 0,
        .single_precision = (size <= 2 || variable->type == NC_FLOAT) && (!scale.type || scale.type == NC_FLOAT) &&
                            (!offset.type || offset.type == NC_FLOAT),
        .stored_range = {-INFINITY, INFINITY},
        .unpacked_range = {-INFINITY, INFINITY},
    };
    code->packed = code->scale != 1 || code->offset != 0;
    read_markers(memory, variable, code);
    read_bounds(memory, variable, "valid_min", 0, 1, code);
    read_bounds(memory, variable, "valid_max", 1, 1, code);
    read_bounds(memory, variable, "valid_range", 0, 2, code);
    return code;
}
