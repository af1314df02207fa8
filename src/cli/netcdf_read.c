#include "base/text.h"
#include "cli/netcdf_files.h"
#include "cli/netcdf_variable.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int open_file(arena *memory, netcdf_inputs *inputs, const char *path)
{
    vec_each (input, *inputs)
        if (strcmp(input->path, path) == 0)
            return input->id;
    /* Resolved first, since the library takes some names for web addresses. */
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        fail(SCAN_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    int id;
    netcdf_check(nc_open(resolved, NC_NOWRITE, &id), arena_format(memory, "cannot read %s", path));
    vec_push(memory, *inputs, (netcdf_input){arena_string(memory, path), id});
    netcdf_check_length(id, path);
    return id;
}

void netcdf_close(netcdf_inputs *inputs)
{
    vec_each (input, *inputs)
        nc_close(input->id);
    inputs->count = 0;
}

static bool find_variable(arena *memory, int file, const char *path, int *group, int *id)
{
    const char *slash = strrchr(path, '/');
    *group = file;
    if (slash && slash != path &&
        nc_inq_grp_full_ncid(file, arena_substring(memory, path, (size_t)(slash - path)), group) != NC_NOERR)
        return false;
    return nc_inq_varid(*group, slash ? slash + 1 : path, id) == NC_NOERR;
}

bool netcdf_has(arena *memory, netcdf_inputs *inputs, const char *path, const char *variable)
{
    int group, id;
    return find_variable(memory, open_file(memory, inputs, path), variable, &group, &id);
}

static _Noreturn void no_such_variable(arena *memory, int file, const char *path, const char *variable)
{
    suggestion nearest = {.wanted = variable};
    char name[NC_MAX_NAME + 1];
    for (int id = 0; nc_inq_varname(file, id, name) == NC_NOERR; id++)
        suggestion_offer(&nearest, arena_string(memory, name));
    fail(SCAN_ERROR_ARGUMENT, "%s has no variable '%s'%s", path, variable, suggestion_phrase(&nearest));
}

static _Noreturn void wrong_rank(arena *memory, const netcdf_variable *variable, const parameter *declared)
{
    text dimensions = {.memory = memory};
    for (int axis = 0; axis < variable->rank; axis++)
        text_printf(&dimensions, "%s%s = %" PRId64, axis ? ", " : "",
                    netcdf_dimension_name(memory, variable->group, variable->dimensions[axis]), variable->shape[axis]);
    fail(SCAN_ERROR_ARGUMENT, "%s has rank %d (%s), but '%s' is %s", variable->label, variable->rank,
         text_string(&dimensions), declared->name, parameter_type(memory, declared));
}

/* Sets source[axis] to the variable's axis that each declared one takes. */
static void match_axes(arena *memory, const netcdf_variable *variable, const parameter *declared, int *source)
{
    bool used[SCAN_MAX_RANK] = {false};
    for (int axis = 0; axis < declared->rank; axis++) {
        source[axis] = -1;
        for (int own = 0; own < variable->rank && source[axis] < 0; own++) {
            const char *name = netcdf_dimension_name(memory, variable->group, variable->dimensions[own]);
            if (!used[own] && strcmp(name, declared->extents[axis]) == 0) {
                source[axis] = own;
                used[own] = true;
            }
        }
    }
    int surplus = variable->rank - declared->rank;
    for (int own = 0; own < variable->rank && surplus > 0; own++) {
        if (!used[own] && variable->shape[own] == 1) {
            used[own] = true;
            surplus--;
        }
    }
    if (surplus != 0)
        wrong_rank(memory, variable, declared);
    for (int axis = 0, own = 0; axis < declared->rank; axis++)
        for (; source[axis] < 0 && own < variable->rank; own++)
            if (!used[own])
                source[axis] = own;
}

static field read_values(arena *memory, const netcdf_variable *variable, const parameter *declared)
{
    arena *scratch = arena_new(memory);
    stored_array stored = {
        .name = variable->label,
        .type = netcdf_stored_type(scratch, variable),
        .rank = variable->rank,
        .order = SCAN_ORDER_C,
        .encoding = netcdf_encoding(scratch, variable),
    };
    memcpy(stored.shape, variable->shape, sizeof stored.shape);
    int64_t count = shape_count(stored.rank, stored.shape);
    unsigned char *bytes = arena_alloc(scratch, (size_t)count, (size_t)stored.type.size);
    if (count > 0)
        netcdf_check(nc_get_var(variable->group, variable->id, bytes), variable->label);
    stored.bytes = bytes;
    field array = stored_convert(memory, &stored, declared);
    arena_free(scratch);
    return array;
}

field netcdf_read(arena *memory, netcdf_inputs *inputs, const char *path, const char *variable,
                  const parameter *declared)
{
    int file = open_file(memory, inputs, path);
    netcdf_origin *origin = NEW(memory, netcdf_origin);
    if (!find_variable(memory, file, variable, &origin->group, &origin->variable))
        no_such_variable(memory, file, path, variable);
    netcdf_variable found =
        netcdf_describe(origin->group, origin->variable, arena_format(memory, "%s:%s", path, variable));
    int source[SCAN_MAX_RANK];
    match_axes(memory, &found, declared, source);

    field in_file = read_values(memory, &found, declared);
    field array = {.data = in_file.data, .dtype = in_file.dtype, .rank = declared->rank, .origin = origin};
    for (int axis = 0; axis < declared->rank; axis++) {
        array.shape[axis] = in_file.shape[source[axis]];
        array.strides[axis] = in_file.strides[source[axis]];
        origin->dimensions[axis] = found.dimensions[source[axis]];
    }
    return array;
}
