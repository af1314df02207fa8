/* Opening files and variables: their coordinates, joined parts and selections. */
#include "base/text.h"
#include "cli/netcdf_variable.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <netcdf_filter.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* Twice the library's own block saves system calls. Larger ones read too far past the ends of a slab's runs. */
enum { CLASSIC_BLOCK_BYTES = 1 << 14, MOST_FILES_KEPT_OPEN = 32 };

static void close_file(void *context)
{
    input_file *file = context;
    if (file->id >= 0)
        nc_close(file->id);
    file->id = -1;
}

static input_file *reopen(netcdf_inputs *inputs, input_file *file)
{
    struct stat about;
    if (file->id >= 0)
        return file;
    if (stat(file->resolved, &about) != 0 || about.st_ino != file->inode || about.st_mtime != file->changed)
        fail(SCAN_ERROR_IO, "%s has changed during the run", file->path);
    if (inputs->passing)
        close_file(inputs->passing);
    int id, code = nc__open(file->resolved, NC_NOWRITE, &(size_t){CLASSIC_BLOCK_BYTES}, &id);
    if (code != NC_NOERR)
        fail(SCAN_ERROR_IO, "cannot read %s: %s%s", file->path, nc_strerror(code),
             code < 0 ? ". " READABLE_FORMATS : "");
    file->id = id;
    inputs->passing = inputs->files.count > MOST_FILES_KEPT_OPEN && inputs->asked->joins ? file : NULL;
    return file;
}

static input_file *open_file(netcdf_inputs *inputs, const char *path)
{
    /* Resolved first, since the library takes some names for web addresses. */
    char resolved[PATH_MAX];
    struct stat about;
    if (!realpath(path, resolved) || stat(resolved, &about) != 0)
        fail(SCAN_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    vec_each (known, inputs->files)
        if ((*known)->device == about.st_dev && (*known)->inode == about.st_ino)
            return reopen(inputs, *known);
    input_file *file = NEW(inputs->memory, input_file);
    *file = (input_file){
        arena_string(inputs->memory, path), arena_string(inputs->memory, resolved), -1, about.st_dev, about.st_ino,
        .changed = about.st_mtime};
    arena_defer(inputs->memory, close_file, file);
    vec_push(inputs->memory, inputs->files, file);
    netcdf_check_length(reopen(inputs, file)->id, path);
    return file;
}

const netcdf_variable *netcdf_open_part(netcdf_inputs *inputs, variable_part *part)
{
    part->stored.group = reopen(inputs, part->file)->id;
    if (part->group_path)
        netcdf_check(nc_inq_grp_full_ncid(part->file->id, part->group_path, &part->stored.group), part->stored.label);
    return &part->stored;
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

/* Looks in the group and then in those around it. */
static bool find_nearby(int *group, const char *name, int *id)
{
    while (nc_inq_varid(*group, name, id) != NC_NOERR)
        if (nc_inq_grp_parent(*group, group) != NC_NOERR)
            return false;
    return true;
}

bool netcdf_has(netcdf_inputs *inputs, const char *path, const char *variable)
{
    int group, id;
    return find_variable(inputs->memory, open_file(inputs, path)->id, variable, &group, &id);
}

/* Which way a coordinate runs, by section 4 of the CF conventions. */
static unsigned axis_of_coordinate(arena *memory, int group, int id)
{
    static const struct {
        const char *attribute, *values;
        unsigned axis;
    } signs[] = {
        {"axis", " X ", AXIS_X},
        {"axis", " Y ", AXIS_Y},
        {"axis", " Z ", AXIS_Z},
        {"axis", " T ", AXIS_TIME},
        {"positive", " up down ", AXIS_Z},
        {"standard_name", " longitude grid_longitude projection_x_coordinate ", AXIS_X},
        {"standard_name", " latitude grid_latitude projection_y_coordinate ", AXIS_Y},
        {"standard_name", " air_pressure depth height altitude model_level_number hybrid_sigma_pressure ", AXIS_Z},
        {"standard_name", " time forecast_period forecast_reference_time ", AXIS_TIME},
        {"standard_name", " realization ", AXIS_MEMBER},
        {"units", " degrees_east degree_east degrees_E degree_E degreesE degreeE ", AXIS_X},
        {"units", " degrees_north degree_north degrees_N degree_N degreesN degreeN ", AXIS_Y},
        {"units", " Pa hPa kPa mb mbar millibar millibars bar dbar decibar level layer sigma_level ", AXIS_Z},
    };
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(signs[i].values,
                       arena_format(memory, " %s ", netcdf_text_attribute(memory, group, id, signs[i].attribute))))
            return signs[i].axis;
    if (*netcdf_text_attribute(memory, group, id, "formula_terms"))
        return AXIS_Z;
    return strcasestr(netcdf_text_attribute(memory, group, id, "units"), " since ") ? AXIS_TIME : 0;
}

file_dimension *netcdf_dimension(arena *memory, input_file *file, int group, int id)
{
    vec_each (known, file->dimensions)
        if ((*known)->id == id)
            return *known;
    file_dimension *made = NEW(memory, file_dimension);
    *made = (file_dimension){file, id, .name = netcdf_dimension_name(memory, group, id)};
    for (int around = group, more = NC_NOERR; more == NC_NOERR; more = nc_inq_grp_parent(around, &around)) {
        int count = 0, records[NC_MAX_DIMS];
        netcdf_check(nc_inq_unlimdims(around, &count, NULL), file->path);
        netcdf_check(count > NC_MAX_DIMS ? NC_EMAXDIMS : nc_inq_unlimdims(around, &count, records), file->path);
        for (int i = 0; i < count; i++)
            made->is_record = made->is_record || records[i] == id;
    }
    int coordinate;
    if (find_nearby(&group, made->name, &coordinate))
        made->described = axis_of_coordinate(memory, group, coordinate);
    made->axis = made->described ? made->described : axis_of_dimension(made->name);
    vec_push(memory, file->dimensions, made);
    return made;
}

/* CAM names none, and has `lon` and `lat` along its columns. */
string_list netcdf_auxiliaries(const file_variable *variable)
{
    arena *memory = variable->inputs->memory;
    const netcdf_variable *stored = &variable->parts.at[0]->stored;
    const char *names = netcdf_text_attribute(memory, stored->group, stored->id, "coordinates");
    int id;
    bool is_implied =
        !*names && strcmp(variable->name, "lon") != 0 && strcmp(variable->name, "lat") != 0 &&
        nc_inq_dimid(stored->group, "lat", &id) != NC_NOERR && nc_inq_dimid(stored->group, "lon", &id) != NC_NOERR &&
        nc_inq_varid(stored->group, "lat", &id) == NC_NOERR && axis_of_coordinate(memory, stored->group, id) == AXIS_Y;
    return text_split(memory, is_implied ? "lon lat" : names, " \t,");
}

/* The dimensions of a curved or unstructured grid have no coordinates of their own. */
static void describe_by_auxiliaries(const file_variable *variable)
{
    arena *memory = variable->inputs->memory;
    const variable_part *part = variable->parts.at[0];
    string_list names = netcdf_auxiliaries(variable);
    vec_each (name, names) {
        int group = part->stored.group, id;
        if (!find_nearby(&group, *name, &id))
            continue;
        netcdf_variable auxiliary = netcdf_describe(group, id, *name);
        unsigned axis = axis_of_coordinate(memory, group, id);
        axis = axis & AXIS_HORIZONTAL ? AXIS_HORIZONTAL : auxiliary.rank == 1 ? axis : 0;
        for (int i = 0; axis && i < auxiliary.rank; i++) {
            file_dimension *along = netcdf_dimension(memory, part->file, group, auxiliary.dimensions[i]);
            if (along->described || axes_conflict(axis, along->axis))
                continue;
            along->described = axis;
            along->axis = along->axis ? along->axis : axis;
        }
    }
}

/* A step that a file of one step lacks is left to the other inputs, as the heights of the ground are. */
static void apply_selection(file_variable *variable, int axis, selection *chosen)
{
    int64_t length = variable->shape[axis], first = chosen->first + (chosen->first < 0 ? length : 0);
    int64_t end = chosen->is_index           ? first + 1
                  : chosen->end == INT64_MAX ? length
                                             : chosen->end + (chosen->end < 0 ? length : 0);
    if (first < 0 || end > length || first >= end) {
        if (length == 1)
            return;
        fail(SCAN_ERROR_ARGUMENT, "--select %s does not lie within '%s' of %s, which has the indices 0 to %" PRId64,
             chosen->text, chosen->name, variable->label, length - 1);
    }
    int64_t count = (end - first - 1) / chosen->step + 1, last = first + (count - 1) * chosen->step;
    variable->first[axis] = variable->dimensions[axis]->selects_backward ? length - 1 - last : first;
    variable->step[axis] = chosen->step;
    variable->shape[axis] = count;
    chosen->is_used = true;
}

static void select_indices(file_variable *variable)
{
    for (int axis = 0; axis < variable->rank; axis++)
        vec_each (chosen, variable->inputs->asked->selections)
            if (strcmp(chosen->name, variable->dimensions[axis]->name) == 0)
                apply_selection(variable, axis, chosen);
}

/* Each chunk is read once, so the library's cache would only cost memory and copies. */
file_variable *netcdf_whole(netcdf_inputs *inputs, input_file *file, int group, int id)
{
    arena *memory = inputs->memory;
    char name[NC_MAX_NAME + 1];
    netcdf_check(nc_inq_varname(group, id, name), file->path);
    file_variable *variable = NEW(memory, file_variable);
    variable_part *part = NEW(memory, variable_part);
    *part = (variable_part){netcdf_describe(group, id, arena_format(memory, "%s:%s", file->path, name)), .file = file};
    *variable =
        (file_variable){arena_string(memory, name), part->stored.label, inputs, part->stored.rank, .joined = -1};
    size_t filters = 0, chunk[SCAN_MAX_RANK], length;
    if (group != file->id && nc_inq_grpname_len(group, &length) == NC_NOERR) {
        char *path = arena_alloc(memory, length + 1, 1);
        netcdf_check(nc_inq_grpname_full(group, NULL, path), variable->label);
        part->group_path = path;
    }
    if (nc_set_var_chunk_cache(group, id, 0, 1, 1) == NC_NOERR &&
        nc_inq_var_filter_ids(group, id, &filters, NULL) == NC_NOERR && filters)
        netcdf_check(nc_inq_var_chunking(group, id, NULL, chunk), variable->label);
    for (int axis = 0; axis < variable->rank; axis++) {
        variable->dimensions[axis] = netcdf_dimension(memory, file, group, part->stored.dimensions[axis]);
        variable->shape[axis] = part->stored.shape[axis];
        variable->step[axis] = 1;
        variable->chunk[axis] = filters ? (int64_t)chunk[axis] : 1;
    }
    vec_push(memory, variable->parts, part);
    return variable;
}

static coordinates values_of(arena *memory, file_variable *variable);

/* As the file has them, whatever has been selected or reversed. */
static coordinates stored_coordinates(arena *memory, const file_variable *variable, int axis)
{
    file_variable first = *variable;
    first.parts.count = 1;
    file_variable *own = netcdf_beside(&first, variable->dimensions[axis]->name);
    if (!own || own->rank != 1 || own->dimensions[0] != variable->dimensions[axis])
        return (coordinates){.units = ""};
    own->dimensions[0] = &(file_dimension){.name = own->name};
    own->shape[0] = own->parts.at[0]->stored.shape[0];
    own->first[0] = 0;
    own->step[0] = 1;
    return values_of(memory, own);
}

/* The bounds of a coordinate have its units. */
static coordinates units_of(const file_variable *variable, int axis)
{
    arena *memory = variable->inputs->memory;
    const netcdf_variable *stored = &variable->parts.at[0]->stored;
    int group = stored->group, id;
    if (!find_nearby(&group, variable->dimensions[axis]->name, &id) ||
        strcmp(netcdf_text_attribute(memory, group, id, "bounds"), variable->name) != 0) {
        group = stored->group;
        id = stored->id;
    }
    return (coordinates){.units = netcdf_text_attribute(memory, group, id, "units"),
                         .calendar = netcdf_text_attribute(memory, group, id, "calendar"),
                         .is_f32 = stored->type == NC_FLOAT};
}

/* Dates are counted as in the first part. */
static void reconcile_units(file_variable *variable, const file_variable *next)
{
    arena *memory = variable->inputs->memory;
    variable_part *first = variable->parts.at[0], *part = next->parts.at[0];
    if (!netcdf_is_number(part->stored.type) && part->stored.type == first->stored.type)
        return;
    coordinates wanted = units_of(variable, variable->joined), found = units_of(next, variable->joined);
    double scale, offset;
    bool converts = calendar_convert(found, wanted, &scale, &offset);
    if (!converts && coordinates_are_dates(wanted))
        fail(
            SCAN_ERROR_ARGUMENT,
            "cannot join %s, in '%s' (%s), to %s, in '%s' (%s); give the files one unit of time and one calendar first",
            next->label, found.units, *found.calendar ? found.calendar : "standard", variable->label, wanted.units,
            *wanted.calendar ? wanted.calendar : "standard");
    if (!converts && *found.units && *wanted.units)
        warn_user("%s is in '%s', but is joined to %s, in '%s'", next->label, found.units, variable->label,
                  wanted.units);
    encoding *code = netcdf_encoding(memory, &part->stored);
    if (scale != 1 || offset != 0) {
        code->packed = true;
        code->single_precision = false;
        code->scale *= scale;
        code->offset = scale * code->offset + offset;
        for (int end = 0; end < 2; end++)
            code->unpacked_range[end] = scale * code->unpacked_range[end] + offset;
    }
    part->encoding = code;
    first->encoding = first->encoding ? first->encoding : netcdf_encoding(memory, &first->stored);
    variable->is_uneven =
        variable->is_uneven || code->packed || first->encoding->packed || part->stored.type != first->stored.type;
}

static void append_part(file_variable *variable, const file_variable *next)
{
    arena *memory = variable->inputs->memory;
    variable_part *part = next->parts.at[0];
    for (int axis = 0; axis < variable->rank; axis++) {
        const char *name = variable->dimensions[axis]->name;
        if (next->rank != variable->rank || strcmp(next->dimensions[axis]->name, name) != 0 ||
            (axis != variable->joined && next->shape[axis] != variable->shape[axis]))
            fail(SCAN_ERROR_ARGUMENT, "cannot join %s to %s: their dimensions differ at '%s'", next->label,
                 variable->label, name);
        if (axis == variable->joined || request_ignores(variable->inputs->asked, name))
            continue;
        arena *scratch = arena_new(memory);
        agreement found =
            coordinates_compare(stored_coordinates(scratch, variable, axis), stored_coordinates(scratch, next, axis));
        arena_free(scratch);
        if (found == COORDINATES_DIFFER)
            fail(SCAN_ERROR_ARGUMENT,
                 "cannot join %s to %s: their coordinates '%s' differ; --ignore-coordinate %s allows that", next->label,
                 variable->label, name, name);
        part->reversed[axis] = found == COORDINATES_ARE_REVERSED;
    }
    reconcile_units(variable, next);
    variable->shape[variable->joined] += next->shape[variable->joined];
    vec_push(memory, variable->parts, part);
}

file_variable *netcdf_beside(const file_variable *variable, const char *name)
{
    file_variable *found = NULL;
    vec_each (part, variable->parts) {
        int group = netcdf_open_part(variable->inputs, *part)->group, id;
        if (!find_nearby(&group, name, &id))
            return NULL;
        file_variable *next = netcdf_whole(variable->inputs, (*part)->file, group, id);
        if (found) {
            append_part(found, next);
            continue;
        }
        found = next;
        for (int axis = 0; axis < found->rank && variable->parts.count > 1; axis++)
            found->joined = found->dimensions[axis] == variable->dimensions[variable->joined] ? axis : found->joined;
        if (found->joined < 0)
            break;
    }
    if (found)
        select_indices(found);
    return found;
}

static file_variable *open_whole(netcdf_inputs *inputs, const char *path, const char *name)
{
    input_file *file = open_file(inputs, path);
    int group, id;
    if (find_variable(inputs->memory, file->id, name, &group, &id))
        return netcdf_whole(inputs, file, group, id);
    suggestion nearest = {.wanted = name};
    char known[NC_MAX_NAME + 1];
    for (id = 0; nc_inq_varname(file->id, id, known) == NC_NOERR; id++)
        suggestion_offer(&nearest, arena_string(inputs->memory, known));
    fail(SCAN_ERROR_ARGUMENT, "%s has no variable '%s'%s", path, name, suggestion_phrase(&nearest));
}

static void check_joined_times(const file_variable *variable)
{
    const char *name = variable->dimensions[variable->joined]->name;
    coordinates times = netcdf_coordinates(variable, variable->joined);
    int64_t rising = 1;
    while (rising < times.count && times.values[rising] > times.values[rising - 1])
        rising++;
    if (rising < times.count)
        warn_user("the files of '%s' are joined in the order given, and '%s' does not rise at index %" PRId64,
                  variable->name, name, rising);
}

/* An earlier argument's dimension of the same name in another file, if that name is selected; or NULL. */
static const file_dimension *selected_before(const netcdf_inputs *inputs, const file_dimension *own)
{
    vec_each (chosen, inputs->asked->selections) {
        if (own->owner || strcmp(chosen->name, own->name) != 0 || request_ignores(inputs->asked, own->name))
            continue;
        vec_each (file, inputs->files)
            vec_each (other, (*file)->dimensions)
                if ((*other)->owner && strcmp((*other)->name, own->name) == 0)
                    return *other;
    }
    return NULL;
}

/* One selection takes the same levels from each file. A single index is checked here, since it leaves no axis to align.
 */
static void select_alike(file_variable *variable)
{
    arena *memory = variable->inputs->memory;
    const file_dimension *models[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < variable->rank; axis++) {
        const file_dimension *model = models[axis] = selected_before(variable->inputs, variable->dimensions[axis]);
        if (!model || axis == variable->joined)
            continue;
        coordinates wanted = stored_coordinates(memory, model->owner, netcdf_axis(model->owner, model)),
                    found = stored_coordinates(memory, variable, axis);
        if (wanted.count == found.count)
            variable->dimensions[axis]->selects_backward =
                model->selects_backward != (coordinates_compare(wanted, found) == COORDINATES_ARE_REVERSED);
    }
    select_indices(variable);
    for (int axis = 0; axis < variable->rank; axis++) {
        const file_dimension *model = models[axis];
        if (!model || variable->shape[axis] != 1 || variable->parts.at[0]->stored.shape[axis] == 1 ||
            model->axis == AXIS_TIME)
            continue;
        coordinates wanted = netcdf_coordinates(model->owner, netcdf_axis(model->owner, model)),
                    found = netcdf_coordinates(variable, axis);
        if (wanted.count == 1 && coordinates_compare(wanted, found) != COORDINATES_AGREE)
            fail(SCAN_ERROR_ARGUMENT,
                 "--select takes '%s' at %s from %s, but at %s from %s; --ignore-coordinate %s allows that",
                 model->name, coordinates_text(memory, wanted), model->owner->label, coordinates_text(memory, found),
                 variable->label, model->name);
    }
}

file_variable *netcdf_open(netcdf_inputs *inputs, const char *const *paths, int count, const char *name)
{
    file_variable *variable = open_whole(inputs, paths[0], name);
    variable_part *first = variable->parts.at[0];
    inputs->passing = inputs->passing == first->file ? NULL : inputs->passing;
    first->encoding = netcdf_encoding(inputs->memory, &first->stored);
    describe_by_auxiliaries(variable);
    for (int turn = 0; turn < 2 && count > 1; turn++)
        for (int axis = 0; axis < variable->rank && variable->joined < 0; axis++)
            if (turn ? variable->dimensions[axis]->axis == AXIS_TIME : variable->dimensions[axis]->is_record)
                variable->joined = axis;
    for (int i = 1; i < count && variable->joined >= 0; i++)
        append_part(variable, open_whole(inputs, paths[i], name));
    select_alike(variable);
    for (int axis = 0; axis < variable->rank; axis++)
        if (!variable->dimensions[axis]->owner || axis == variable->joined)
            variable->dimensions[axis]->owner = variable;
    if (variable->joined >= 0)
        check_joined_times(variable);
    return variable;
}

static coordinates values_of(arena *memory, file_variable *variable)
{
    variable_part *first = variable->parts.at[0];
    if (!netcdf_is_number(first->stored.type))
        return (coordinates){.units = ""};
    if (netcdf_is_packed(&first->stored))
        first->encoding = netcdf_encoding(memory, &first->stored);
    double *values = NEW_ARRAY(memory, double, variable->shape[0]);
    netcdf_read(variable, (int64_t[SCAN_MAX_RANK]){0}, variable->shape,
                &(parameter){variable->name, .dtype = SCAN_F64, .may_round = true}, values);
    coordinates list = units_of(variable, 0);
    list.values = values;
    list.count = variable->shape[0];
    return list;
}

coordinates netcdf_coordinates(const file_variable *variable, int axis)
{
    file_variable *own = netcdf_beside(variable, variable->dimensions[axis]->name);
    bool fits = own && own->rank == 1 && own->dimensions[0] == variable->dimensions[axis];
    return fits ? values_of(variable->inputs->memory, own) : (coordinates){.units = ""};
}
