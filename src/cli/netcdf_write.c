#include "base/text.h"
#include "cli/netcdf_files.h"
#include "cli/netcdf_variable.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct dimension {
    const char *name;
    int64_t length;
    int id;
} dimension;

typedef struct writer {
    arena *memory;
    const char *label;
    int file;
    const scan_program *program;
    const field *arguments;
    VEC(dimension) dimensions;
} writer;

static void check(const writer *out, int code)
{
    netcdf_check(code, out->label);
}

static void put_text(const writer *out, int variable, const char *name, const char *value)
{
    check(out, nc_put_att_text(out->file, variable, name, strlen(value), value));
}

static bool contains(const int *ids, int count, int id)
{
    for (int i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

/* The dimension of that name and length. It is "name_2", and so on, if the name has another length or is `taken`. */
static dimension dimension_for(writer *out, const char *name, int64_t length, bool unlimited, const int *taken,
                               int taken_count)
{
    for (int attempt = 1;; attempt++) {
        dimension wanted = {attempt == 1 ? name : arena_format(out->memory, "%s_%d", name, attempt), length, -1};
        const dimension *existing = NULL;
        vec_each (each, out->dimensions)
            if (strcmp(each->name, wanted.name) == 0)
                existing = each;
        if (existing && existing->length == length && !contains(taken, taken_count, existing->id))
            return *existing;
        if (!existing) {
            check(out, nc_def_dim(out->file, wanted.name, unlimited ? NC_UNLIMITED : (size_t)length, &wanted.id));
            vec_push(out->memory, out->dimensions, wanted);
            return wanted;
        }
    }
}

static dimension dimension_like(writer *out, int group, int source, const int *taken, int taken_count)
{
    size_t length;
    int record = -1;
    check(out, nc_inq_dimlen(group, source, &length));
    check(out, nc_inq_unlimdim(group, &record));
    return dimension_for(out, netcdf_dimension_name(out->memory, group, source), (int64_t)length, source == record,
                         taken, taken_count);
}

static void put_values(const writer *out, int variable, int rank, const int64_t *shape, const void *values)
{
    size_t start[SCAN_MAX_RANK] = {0}, count[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        count[axis] = (size_t)shape[axis];
    if (shape_count(rank, shape) > 0)
        check(out, nc_put_vara(out->file, variable, start, count, values));
}

/* Looks in `group` and then in those around it. */
static bool find_nearby(int group, const char *name, netcdf_variable *found)
{
    int id;
    while (nc_inq_varid(group, name, &id) != NC_NOERR)
        if (nc_inq_grp_parent(group, &group) != NC_NOERR)
            return false;
    *found = netcdf_describe(group, id, name);
    return true;
}

static void copy_attributes(const writer *out, const netcdf_variable *source, int copy)
{
    char name[NC_MAX_NAME + 1];
    for (int i = 0; nc_inq_attname(source->group, source->id, i, name) == NC_NOERR; i++) {
        nc_type type;
        check(out, nc_inq_atttype(source->group, source->id, name, &type));
        /* Old files have fill values of the wrong type, which the library now refuses to write. */
        if (type <= NC_MAX_ATOMIC_TYPE && (type == source->type || strcmp(name, "_FillValue") != 0))
            check(out, nc_copy_att(source->group, source->id, name, out->file, copy));
    }
}

/* Copies a coordinate as it is stored, with its cells' bounds, unless an output or an earlier copy has its name. */
static void copy_coordinate(writer *out, const netcdf_variable *source)
{
    int copy, ids[SCAN_MAX_RANK];
    size_t argument, size;
    bool is_output = scan_argument_find(out->program, source->label, &argument) == SCAN_OK &&
                     scan_argument_role(out->program, argument) != SCAN_INPUT;
    if (is_output || source->type > NC_MAX_ATOMIC_TYPE || nc_inq_varid(out->file, source->label, &copy) == NC_NOERR)
        return;
    for (int axis = 0; axis < source->rank; axis++)
        ids[axis] = dimension_like(out, source->group, source->dimensions[axis], NULL, 0).id;
    check(out, nc_def_var(out->file, source->label, source->type, source->rank, ids, &copy));
    copy_attributes(out, source, copy);

    check(out, nc_inq_type(source->group, source->type, NULL, &size));
    size_t count = (size_t)shape_count(source->rank, source->shape);
    void *values = arena_alloc(out->memory, count, size);
    if (count > 0)
        netcdf_check(nc_get_var(source->group, source->id, values), source->label);
    put_values(out, copy, source->rank, source->shape, values);
    if (source->type == NC_STRING)
        nc_free_string(count, values);

    netcdf_variable bounds;
    if (find_nearby(source->group, netcdf_text_attribute(out->memory, source->group, source->id, "bounds"), &bounds))
        copy_coordinate(out, &bounds);
}

/* "nz" stays, "nz + 1" becomes "nz_plus_1", and "3" becomes "dim_3". */
static const char *name_for_extent(arena *memory, const char *extent)
{
    text name = {.memory = memory};
    text_printf(&name, "%s", isalpha((unsigned char)*extent) ? "" : "dim_");
    for (const unsigned char *at = (const unsigned char *)extent; *at; at++) {
        if (*at == '+' || *at == '-')
            text_printf(&name, "%s", *at == '+' ? "plus" : "minus");
        else
            text_printf(&name, "%c", isalnum(*at) || *at > 127 ? *at : '_');
    }
    return text_string(&name);
}

/* Finds the file's dimension behind an output's axis: its own, or that of an argument with the same named extent. */
static const netcdf_origin *find_source(const writer *out, size_t output, int axis, int *source)
{
    if (out->arguments[output].origin) {
        *source = out->arguments[output].origin->dimensions[axis];
        return out->arguments[output].origin;
    }
    const char *extent = scan_argument_extent(out->program, output, axis);
    if (!extent[strspn(extent, "0123456789")])
        return NULL;
    for (size_t i = 0; i < scan_argument_count(out->program); i++) {
        const field *other = &out->arguments[i];
        for (int other_axis = 0; other->origin && other_axis < other->rank; other_axis++) {
            if (strcmp(scan_argument_extent(out->program, i, other_axis), extent) == 0) {
                *source = other->origin->dimensions[other_axis];
                return other->origin;
            }
        }
    }
    return NULL;
}

/* `ids` has the dimensions of the earlier axes. */
static int define_axis(writer *out, size_t output, int axis, const int *ids)
{
    int source;
    const netcdf_origin *origin = find_source(out, output, axis, &source);
    if (!origin) {
        const char *name = name_for_extent(out->memory, scan_argument_extent(out->program, output, axis));
        return dimension_for(out, name, out->arguments[output].shape[axis], false, ids, axis).id;
    }
    dimension defined = dimension_like(out, origin->group, source, ids, axis);
    netcdf_variable coordinate;
    if (find_nearby(origin->group, defined.name, &coordinate) && coordinate.rank == 1 &&
        coordinate.dimensions[0] == source)
        copy_coordinate(out, &coordinate);
    return defined.id;
}

/* Whether each dimension of `coordinate` is one of `ids`, or has length 1. */
static bool lies_along(writer *out, const netcdf_variable *coordinate, const int *ids, int rank)
{
    for (int axis = 0; axis < coordinate->rank; axis++) {
        const char *name = netcdf_dimension_name(out->memory, coordinate->group, coordinate->dimensions[axis]);
        bool shared = coordinate->shape[axis] == 1;
        vec_each (each, out->dimensions)
            shared |= strcmp(each->name, name) == 0 && each->length == coordinate->shape[axis] &&
                      contains(ids, rank, each->id);
        if (!shared)
            return false;
    }
    return true;
}

/* Copies what the inputs' `coordinates` attributes name, such as a curved grid's latitudes. Gives those names. */
static const char *copy_auxiliary_coordinates(writer *out, const int *ids, int rank)
{
    text names = {.memory = out->memory};
    text_printf(&names, " ");
    for (size_t i = 0; i < scan_argument_count(out->program); i++) {
        const netcdf_origin *origin = out->arguments[i].origin;
        if (!origin)
            continue;
        const char *listed = netcdf_text_attribute(out->memory, origin->group, origin->variable, "coordinates");
        char *rest = arena_string(out->memory, listed);
        for (const char *name; (name = strtok_r(rest, " \t,", &rest));) {
            netcdf_variable coordinate;
            if (strstr(text_string(&names), arena_format(out->memory, " %s ", name)) ||
                !find_nearby(origin->group, name, &coordinate) || !lies_along(out, &coordinate, ids, rank))
                continue;
            copy_coordinate(out, &coordinate);
            text_printf(&names, "%s ", name);
        }
    }
    return names.length > 1 ? arena_substring(out->memory, text_string(&names) + 1, names.length - 2) : "";
}

static void write_output(writer *out, size_t output)
{
    static const nc_type types[] = {
        [SCAN_BOOL] = NC_BYTE, [SCAN_I32] = NC_INT,    [SCAN_I64] = NC_INT64,
        [SCAN_F32] = NC_FLOAT, [SCAN_F64] = NC_DOUBLE,
    };
    const field *array = &out->arguments[output];
    int variable, ids[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        ids[axis] = define_axis(out, output, axis, ids);
    const char *coordinates = copy_auxiliary_coordinates(out, ids, array->rank);

    nc_type type = types[array->dtype];
    check(out, nc_def_var(out->file, scan_argument_name(out->program, output), type, array->rank, ids, &variable));
    if (dtype_is_float(array->dtype))
        check(out, nc_put_att_double(out->file, variable, "_FillValue", type, 1, &(double){NAN}));
    if (array->dtype == SCAN_BOOL)
        put_text(out, variable, "dtype", "bool"); /* xarray's convention */
    if (*coordinates)
        put_text(out, variable, "coordinates", coordinates);

    arena *scratch = arena_new(out->memory);
    put_values(out, variable, array->rank, array->shape, field_in_order(scratch, array, SCAN_ORDER_C).data);
    arena_free(scratch);
}

static void write_contents(void *context)
{
    writer *out = context;
    put_text(out, NC_GLOBAL, "source",
             arena_format(out->memory, "scanjit %s, program %s", scan_version(), scan_program_name(out->program)));
    for (size_t i = 0; i < scan_argument_count(out->program); i++)
        if (scan_argument_role(out->program, i) != SCAN_INPUT)
            write_output(out, i);
}

static void skip_later_exit_handlers(void)
{
    _Exit(EXIT_FAILURE);
}

void netcdf_write(arena *memory, const char *path, const char *name, const scan_program *program,
                  const field *arguments)
{
    writer out = {.memory = memory, .program = program, .arguments = arguments};
    out.label = arena_format(memory, "cannot write %s", name);
    check(&out, nc_create(path, NC_CLOBBER | NC_NETCDF4, &out.file));
    scan_status status = error_guard(write_contents, &out);
    int closed = nc_close(out.file);
    /* HDF5's own handler crashes on a file that it could not close, as on a full disk. */
    if (closed != NC_NOERR)
        atexit(skip_later_exit_handlers);
    fail_unless_ok(status);
    check(&out, closed);
}
