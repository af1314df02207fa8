/* The outputs as NetCDF variables: their dimensions, coordinates and attributes. */
#include "base/text.h"
#include "cli/netcdf_writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static const nc_type types[] = {
    [SCAN_BOOL] = NC_BYTE, [SCAN_I32] = NC_INT, [SCAN_I64] = NC_INT64, [SCAN_F32] = NC_FLOAT, [SCAN_F64] = NC_DOUBLE,
};

/* One dimension of an output, on its way into the file. */
typedef struct slot {
    const dimension *along;
    int slab_axis;
    int place; /* where the model has it, times two; odd if it lacks it */
} slot;

typedef VEC(slot) slots;

static int axis_in(const file_variable *variable, const file_dimension *source)
{
    for (int axis = 0; variable && axis < variable->rank; axis++)
        if (writer_is_same(variable->dimensions[axis], source))
            return axis;
    return -1;
}

/* Adds the dimensions of length 1 that the program has not seen, unless there is one that runs the same way. */
static void add_single_steps(netcdf_writer *out, slots *list, const argument *from, bool only_time)
{
    for (int axis = 0; from->variable && axis < from->variable->rank; axis++) {
        file_dimension *source = from->variable->dimensions[axis];
        bool is_wanted = from->variable->shape[axis] == 1 && (!only_time || source->axis == AXIS_TIME);
        for (int i = 0; i < from->rank; i++)
            is_wanted = is_wanted && from->in_file[i] != axis;
        vec_each (each, *list)
            is_wanted = is_wanted &&
                        !(each->along->source && (source->axis & (AXIS_Z | AXIS_TIME)) & each->along->source->axis);
        if (is_wanted && list->count < SCAN_MAX_RANK)
            vec_push(out->memory, *list, (slot){dimension_new(out->memory, source->name, 1, source), .slab_axis = -1});
    }
}

/* An output has its declared order, after the dimensions that the program lacks. It takes the order of the model
 * instead if it replaces that, if those dimensions do not all lead there, or if one of its axes is several. */
static slots lay_out(netcdf_writer *out, const argument *output)
{
    const argument *model = output->variable ? output : out->work->model;
    slots list = {0};
    bool follows_model = model == output;
    for (int i = 0; i < output->rank; i++) {
        const dimension *along = output->dimensions[i];
        if (output->variable && output->in_file[i] >= 0)
            along = dimension_new(out->memory, along->name, along->length,
                                  output->variable->dimensions[output->in_file[i]]);
        vec_push(out->memory, list, (slot){along, .slab_axis = i});
        follows_model = follows_model || (i > 0 && output->axes[i] >= 0 && output->axes[i] == output->axes[i - 1]);
    }
    if (!model || writer_is_coordinate(output))
        return list;
    add_single_steps(out, &list, model, false);
    vec_each (each, out->work->arguments)
        if (model != output)
            add_single_steps(out, &list, each, true);
    int horizontal = 0, last_added = -1, first_declared = INT32_MAX;
    while (horizontal < model->variable->rank && !(model->variable->dimensions[horizontal]->axis & AXIS_HORIZONTAL))
        horizontal++;
    vec_each (each, list) {
        bool is_added = each->slab_axis < 0 || output->axes[each->slab_axis] < 0;
        int axis = axis_in(model->variable, each->along->source);
        each->place = axis >= 0 ? 2 * axis : is_added ? -1 : 2 * horizontal - 1;
        last_added = is_added && each->place > last_added ? each->place : last_added;
        first_declared = !is_added && each->place < first_declared ? each->place : first_declared;
    }
    vec_each (each, list)
        if (!follows_model && last_added <= first_declared && each->slab_axis >= 0 &&
            output->axes[each->slab_axis] >= 0)
            each->place = INT32_MAX;
    for (int sorted = 1; sorted < list.count; sorted++) {
        for (int i = sorted; i > 0 && list.at[i - 1].place > list.at[i].place; i--) {
            slot later = list.at[i - 1];
            list.at[i - 1] = list.at[i];
            list.at[i] = later;
        }
    }
    return list;
}

static void put_declared_attributes(const netcdf_writer *out, const argument *about, int variable)
{
    static const char *const names[] = {"units", "long_name", "standard_name", "positive"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *value =
            scan_argument_attribute(out->work->unmapped, (size_t)(about - out->work->arguments.at), names[i]);
        if (value)
            writer_text(out, variable, names[i], value);
    }
}

static bool is_monotonic(const field *values)
{
    int64_t rises = 0, falls = 0;
    for (int64_t i = 1; i < values->shape[0]; i++) {
        rises += field_get(values, i) > field_get(values, i - 1);
        falls += field_get(values, i) < field_get(values, i - 1);
    }
    return rises + 1 == values->shape[0] || falls + 1 == values->shape[0];
}

/* The input that lists the levels of a dimension. It is named like its extent or like levels; or it alone among the
 * inputs has that dimension, and an output has others too. */
static const argument *levels_of(const netcdf_writer *out, const dimension *along)
{
    const argument *only = NULL;
    int inputs = 0, widest = 0;
    vec_each (each, out->work->arguments) {
        for (int i = 0; i < each->rank; i++) {
            if (each->dimensions[i] != along)
                continue;
            const parameter *declared = &each->declared;
            inputs += declared->role != SCAN_OUTPUT;
            for (int other = 0; declared->role != SCAN_INPUT && other < each->rank; other++)
                widest += each->dimensions[other]->source != NULL && other != i;
            if (declared->role != SCAN_INPUT || each->rank != 1 || declared->rank != 1 ||
                declared->dtype == SCAN_BOOL || (!each->variable && !is_monotonic(&each->value)))
                continue;
            if (strcmp(declared->name, declared->extents[0]) == 0 || axis_of_dimension(declared->name) == AXIS_Z)
                return each;
            only = each;
        }
    }
    return inputs == 1 && widest > 0 ? only : NULL;
}

static const written_dimension *define_axis(netcdf_writer *out, const dimension *along, const written_variable *output)
{
    const argument *levels = levels_of(out, along);
    int id;
    if (!levels || levels->variable || (along->source && netcdf_beside(along->source->owner, along->source->name)))
        return writer_dimension(out, along->name, along->length, along->source, output);
    const written_dimension **known = &out->levels[levels - out->work->arguments.at];
    bool is_taken = false;
    for (int axis = 0; axis < output->rank; axis++)
        is_taken = is_taken || output->dimensions[axis] == *known;
    if (*known && !is_taken)
        return *known;
    const written_dimension *made = *known =
        writer_dimension(out, levels->declared.name, along->length, along->source, output);
    if (nc_inq_varid(out->file, made->name, &id) == NC_NOERR)
        return made;
    written_variable coordinate = {out->file, .rank = 1, .dimensions = {made}};
    put_declared_attributes(out, levels, writer_define(out, &coordinate, made->name, types[levels->declared.dtype]));
    if (axis_of_dimension(levels->declared.name) == AXIS_Z || axis_of_size(levels->declared.extents[0]) == AXIS_Z)
        writer_text(out, coordinate.id, "axis", "Z");
    size_t size = scan_dtype_size(levels->declared.dtype);
    writer_put(out, &coordinate, (int64_t[]){0}, &along->length,
               arena_copy(out->memory, levels->value.data, (size_t)along->length, size), size);
    return made;
}

/* How many of the variable's dimensions the output has; -1 if it lacks one that is longer than 1. */
static int shared_dimensions(const file_variable *variable, const written_variable *output)
{
    int shared = 0;
    for (int axis = 0; axis < variable->rank; axis++) {
        bool has = false;
        for (int i = 0; i < output->rank; i++)
            has = has || (writer_is_same(output->dimensions[i]->source, variable->dimensions[axis]) &&
                          output->dimensions[i]->length == variable->shape[axis]);
        if (!has && variable->shape[axis] != 1 &&
            !(variable->parts.at[0]->stored.type == NC_CHAR && axis + 1 == variable->rank))
            return -1;
        shared += has;
    }
    return shared;
}

static void add_auxiliary(netcdf_writer *out, file_variable *coordinate, const written_variable *output, text *names)
{
    if (!coordinate || shared_dimensions(coordinate, output) < 0 ||
        strstr(text_string(names), arena_format(out->memory, " %s ", coordinate->name)))
        return;
    writer_copy(out, coordinate, coordinate->name);
    text_printf(names, "%s ", coordinate->name);
}

/* Whether the output lies on the variable's horizontal grid, which is its last dimension if it says nothing. */
static bool shares_grid(const file_variable *variable, const written_variable *output)
{
    bool shares = false;
    for (int i = 0; i < output->rank; i++) {
        int axis = axis_in(variable, output->dimensions[i]->source);
        unsigned way = axis < 0 ? AXIS_Z : variable->dimensions[axis]->axis;
        shares = shares || (way & AXIS_HORIZONTAL) || (!way && axis + 1 == variable->rank);
    }
    return shares;
}

/* Takes over what places the inputs on the Earth, such as a curved grid's latitudes and a rotated pole. */
static void put_grid(netcdf_writer *out, const argument *output, const written_variable *written)
{
    static const char *const about_grids[] = {"grid_mapping",  "cell_measures",    "grid_type",
                                              "CDI_grid_type", "CDI_grid_num_LPE", "number_of_grid_in_reference"};
    text names = {.memory = out->memory};
    text_printf(&names, " ");
    vec_each (each, out->work->arguments) {
        const file_variable *source = each->variable;
        if (!source || (output->variable && each != output))
            continue;
        const netcdf_variable *stored = &source->parts.at[0]->stored;
        string_list auxiliaries = netcdf_auxiliaries(source);
        vec_each (name, auxiliaries)
            if (strcmp(*name, output->declared.name) != 0)
                add_auxiliary(out, netcdf_beside(source, *name), written, &names);
        if (each->rank == 1 && source->rank == 1 && levels_of(out, each->dimensions[0]) == each &&
            !netcdf_beside(source, source->dimensions[0]->name))
            add_auxiliary(out, each->variable, written, &names);
        file_variable *dates = netcdf_beside(source, "Times"); /* WRF's, which no attribute names */
        if (dates && shared_dimensions(dates, written) > 0)
            writer_copy(out, dates, dates->name);
        for (int i = 0; i < COUNT_OF(about_grids) && shares_grid(source, written); i++)
            if (netcdf_attribute_length(stored, about_grids[i]) &&
                nc_inq_attid(out->file, written->id, about_grids[i], NULL) != NC_NOERR)
                writer_copy_attribute(out, source, about_grids[i], written->id);
    }
    if (names.length > 1)
        writer_text(out, written->id, "coordinates",
                    arena_substring(out->memory, text_string(&names) + 1, names.length - 2));
}

static void keep_attributes(netcdf_writer *out, const file_variable *source, int variable)
{
    const netcdf_variable *stored = &source->parts.at[0]->stored;
    char name[NC_MAX_NAME + 1];
    for (int i = 0; nc_inq_attname(stored->group, stored->id, i, name) == NC_NOERR; i++)
        if (!netcdf_describes_storage(name) && strcmp(name, "coordinates") != 0)
            writer_copy_attribute(out, source, name, variable);
}

static void define_output(netcdf_writer *out, const argument *output, written_variable *written)
{
    *written = (written_variable){.group = out->file};
    slots list = lay_out(out, output);
    vec_each (each, list) {
        written->dimensions[written->rank] = define_axis(out, each->along, written);
        written->slab_axes[written->rank++] = each->slab_axis;
    }
    nc_type type = types[output->declared.dtype];
    int id = writer_define(out, written, output->declared.name, type);
    if (dtype_is_float(output->declared.dtype))
        netcdf_check(nc_put_att_double(out->file, id, "_FillValue", type, 1, &(double){NAN}), out->label);
    if (output->declared.dtype == SCAN_BOOL)
        writer_text(out, id, "dtype", "bool"); /* xarray's convention */
    if (output->variable)
        keep_attributes(out, output->variable, id);
    put_declared_attributes(out, output, id);
    put_grid(out, output, written);
}

/* The latest line comes first, as with NCO and CDO. */
static void add_history(const netcdf_writer *out)
{
    char now[32];
    struct tm parts;
    strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    const char *before = netcdf_text_attribute(out->memory, out->file, NC_GLOBAL, "history");
    writer_text(out, NC_GLOBAL, "history",
                arena_format(out->memory, "%s: %s%s%s", now, out->work->asked.line, *before ? "\n" : "", before));
    if (nc_inq_attid(out->file, NC_GLOBAL, "source", NULL) != NC_NOERR)
        writer_text(
            out, NC_GLOBAL, "source",
            arena_format(out->memory, "scanjit %s, program %s", scan_version(), scan_program_name(out->work->program)));
}

static input_file *input_named(const job *work, const char *name)
{
    struct stat about;
    vec_each (file, work->netcdf.files)
        if (stat(name, &about) == 0 && (*file)->device == about.st_dev && (*file)->inode == about.st_ino)
            return *file;
    return NULL;
}

static void skip_later_exit_handlers(void)
{
    _Exit(EXIT_FAILURE);
}

static int close_file(netcdf_writer *out)
{
    int code = out->is_open ? nc_close(out->file) : NC_NOERR;
    out->is_open = false;
    /* HDF5's own handler crashes on a file that it could not close, as on a full disk. */
    if (code != NC_NOERR)
        atexit(skip_later_exit_handlers);
    return code;
}

static void abandon(void *out)
{
    close_file(out);
}

netcdf_writer *netcdf_begin(job *work, const char *path, const char *name)
{
    arena *memory = work->memory;
    netcdf_writer *out = NEW(memory, netcdf_writer);
    *out = (netcdf_writer){work, memory, .label = arena_format(memory, "cannot write %s", name)};
    out->outputs = NEW_ARRAY(memory, written_variable, work->arguments.count);
    out->levels = NEW_ARRAY(memory, const written_dimension *, work->arguments.count);
    input_file *replaced = input_named(work, name);
    if (replaced && (work->asked.selections.count || work->asked.joins))
        fail(SCAN_ERROR_IO, "%s: it is an input, and with --select or --join its dimensions would change", out->label);
    netcdf_check(nc_create(path, NC_CLOBBER | NC_NETCDF4, &out->file), out->label);
    out->is_open = true;
    arena_defer(memory, abandon, out);
    if (replaced) {
        writer_copy_file(out, replaced);
    } else if (work->model) {
        const variable_part *part = work->model->variable->parts.at[0];
        writer_copy_globals(out, part->file->id, out->file);
        writer_copy_globals(out, part->stored.group, out->file);
    }
    add_history(out);
    for (int i = 0; i < work->arguments.count; i++)
        if (work->arguments.at[i].declared.role != SCAN_INPUT)
            define_output(out, &work->arguments.at[i], &out->outputs[i]);
    return out;
}

void netcdf_put(netcdf_writer *out, int output, const field *slab)
{
    const written_variable *written = &out->outputs[output];
    field view = {slab->data, slab->dtype, .rank = written->rank};
    int64_t first[SCAN_MAX_RANK] = {0};
    bool is_reversed = false;
    for (int axis = 0; axis < written->rank; axis++) {
        int own = written->slab_axes[axis];
        view.shape[axis] = own < 0 ? 1 : slab->shape[own];
        view.strides[axis] = own < 0 ? 1 : slab->strides[own];
        first[axis] = own < 0 ? 0 : out->work->arguments.at[output].dimensions[own]->first;
        is_reversed = is_reversed || written->dimensions[axis]->reversed;
    }
    if (is_reversed || !field_is_in_order(&view, SCAN_ORDER_C))
        view = field_packed(out->memory, &view, SCAN_ORDER_C, &out->ordered);
    writer_put(out, written, first, view.shape, view.data, scan_dtype_size(view.dtype));
}

void netcdf_finish(netcdf_writer *out)
{
    netcdf_check(close_file(out), out->label);
}
