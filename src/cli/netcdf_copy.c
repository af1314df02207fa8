/* What an output file takes over from the inputs: dimensions, coordinates, attributes, or a whole file. */
#include "cli/netcdf_writer.h"

#include <string.h>

enum { COPY_BYTES = 1 << 24 };

static void check(const netcdf_writer *out, int code)
{
    netcdf_check(code, out->label);
}

void writer_text(const netcdf_writer *out, int variable, const char *name, const char *value)
{
    check(out, nc_put_att_text(out->file, variable, name, strlen(value), value));
}

bool writer_is_same(const file_dimension *a, const file_dimension *b)
{
    return a && b && (a->stands_for ? a->stands_for : a) == (b->stands_for ? b->stands_for : b);
}

static const written_dimension *add_dimension(netcdf_writer *out, written_dimension model)
{
    bool is_record = model.source && model.source->is_record;
    check(out, nc_def_dim(model.group, model.name, is_record ? NC_UNLIMITED : (size_t)model.length, &model.id));
    vec_push(out->memory, out->dimensions, COPY_ARRAY(out->memory, &model, 1));
    return vec_last(out->dimensions);
}

static bool is_free(const written_dimension *each, int64_t length, const written_variable *variable)
{
    for (int axis = 0; variable && axis < variable->rank; axis++)
        if (variable->dimensions[axis] == each)
            return false;
    return each->length == length;
}

static bool has_variable(const netcdf_writer *out, const char *name)
{
    int id;
    return nc_inq_varid(out->file, name, &id) == NC_NOERR;
}

static const argument *output_named(const netcdf_writer *out, const char *name)
{
    vec_each (each, out->work->arguments)
        if (each->declared.role != SCAN_INPUT && strcmp(each->declared.name, name) == 0)
            return each;
    return NULL;
}

bool writer_is_coordinate(const argument *output)
{
    return output->rank == 1 && strcmp(output->dimensions[0]->name, output->declared.name) == 0;
}

/* Only a coordinate may have the name of a dimension. */
static bool is_kept_for_output(const netcdf_writer *out, const char *name)
{
    return output_named(out, name) && !writer_is_coordinate(output_named(out, name));
}

const written_dimension *writer_dimension(netcdf_writer *out, const char *name, int64_t length,
                                          const file_dimension *source, const written_variable *variable)
{
    for (int turn = 0; turn < 2 && source; turn++)
        vec_each (each, out->dimensions)
            if ((turn ? writer_is_same((*each)->source, source) : (*each)->source == source) &&
                is_free(*each, length, variable) && ((*each)->group == out->file || !variable))
                return *each;
    source = source && source->stands_for ? source->stands_for : source;
    name = source ? source->name : name;
    for (int attempt = 1;; attempt++) {
        const char *wanted = attempt == 1 ? name : arena_format(out->memory, "%s_%d", name, attempt);
        const written_dimension *existing = NULL;
        vec_each (each, out->dimensions)
            existing = (*each)->group == out->file && strcmp((*each)->name, wanted) == 0 ? *each : existing;
        /* Without coordinates to tell them apart, one name and length is one dimension. */
        if (existing && is_free(existing, length, variable) && (length == 1 || !has_variable(out, wanted)))
            return existing;
        if (existing || is_kept_for_output(out, wanted))
            continue;
        const written_dimension *made =
            add_dimension(out, (written_dimension){wanted, length, out->file, .source = source});
        file_variable *own = source && source->owner ? netcdf_beside(source->owner, source->name) : NULL;
        if (own && own->rank == 1 && own->dimensions[0] == source && own->shape[0] == length)
            writer_copy(out, own, wanted);
        return made;
    }
}

int writer_define(netcdf_writer *out, written_variable *variable, const char *name, nc_type type)
{
    int ids[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < variable->rank; axis++)
        ids[axis] = variable->dimensions[axis]->id;
    netcdf_check(nc_def_var(variable->group, name, type, variable->rank, ids, &variable->id),
                 arena_format(out->memory, "%s: '%s'", out->label, name));
    check(out, nc_set_var_chunk_cache(variable->group, variable->id, 0, 1, 1));
    return variable->id;
}

void writer_put(netcdf_writer *out, const written_variable *variable, const int64_t *first, const int64_t *count,
                void *values, size_t size)
{
    size_t starts[SCAN_MAX_RANK] = {0}, counts[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < variable->rank; axis++) {
        const written_dimension *along = variable->dimensions[axis];
        starts[axis] = (size_t)(along->reversed ? along->length - first[axis] - count[axis] : first[axis]);
        counts[axis] = (size_t)count[axis];
        if (along->reversed)
            block_reverse(values, size, variable->rank, count, axis);
    }
    size_t total = (size_t)shape_count(variable->rank, count), steps = variable->rank ? counts[0] : 1;
    bool is_record = variable->rank && variable->dimensions[0]->source && variable->dimensions[0]->source->is_record;
    for (size_t at = 0; total > 0 && at < steps; at += counts[0], starts[0] += counts[0]) {
        counts[0] = is_record && steps - at > NETCDF_STEPS_A_CALL ? NETCDF_STEPS_A_CALL : steps - at;
        check(out,
              nc_put_vara(variable->group, variable->id, starts, counts, (char *)values + at * (total / steps) * size));
    }
}

static void copy_values(netcdf_writer *out, file_variable *source, const written_variable *copy)
{
    const netcdf_variable *stored = &source->parts.at[0]->stored;
    arena *scratch = arena_new(out->memory);
    const parameter decoded = {source->name, .dtype = SCAN_F64, .may_round = true};
    size_t size = source->is_uneven ? sizeof(double) : netcdf_element_bytes(stored);
    dimensions along = {0};
    int64_t first[SCAN_MAX_RANK] = {0}, count[SCAN_MAX_RANK] = {0};
    memcpy(count, source->shape, sizeof count);
    for (int axis = 0; axis < source->rank; axis++) {
        vec_push(scratch, along, dimension_new(scratch, NULL, count[axis], NULL));
        along.at[axis]->granule = source->chunk[axis];
        count[axis] = 1;
        dimension_cut(along.at[axis], (double)shape_count(source->rank, count) * (double)size, COPY_BYTES);
        count[axis] = along.at[axis]->count;
    }
    void *values = arena_alloc(scratch, (size_t)shape_count(source->rank, count), size);
    do {
        for (int axis = 0; axis < along.count; axis++) {
            first[axis] = along.at[axis]->first;
            count[axis] = along.at[axis]->count;
        }
        netcdf_read(source, first, count, source->is_uneven ? &decoded : NULL, values);
        writer_put(out, copy, first, count, values, size);
        if (stored->type == NC_STRING)
            nc_free_string((size_t)shape_count(source->rank, count), values);
    } while (dimensions_advance(along));
    arena_free(scratch);
}

/* Old files have fill values of the wrong type, which the library now refuses to write. */
static void copy_plain_attribute(const netcdf_writer *out, const netcdf_variable *from, const char *name, int group,
                                 int variable)
{
    nc_type type;
    double fill;
    check(out, nc_inq_atttype(from->group, from->id, name, &type));
    if (type <= NC_MAX_ATOMIC_TYPE && (type == from->type || from->id == NC_GLOBAL || strcmp(name, "_FillValue") != 0))
        check(out, nc_copy_att(from->group, from->id, name, group, variable));
    else if (netcdf_is_number(from->type) && netcdf_attribute_length(from, name) == 1 &&
             nc_get_att_double(from->group, from->id, name, &fill) == NC_NOERR)
        (void)nc_put_att_double(group, variable, name, from->type, 1,
                                &fill); /* one that is out of range marks nothing */
}

void writer_copy_globals(const netcdf_writer *out, int from, int to)
{
    char name[NC_MAX_NAME + 1];
    for (int i = 0; nc_inq_attname(from, NC_GLOBAL, i, name) == NC_NOERR; i++)
        copy_plain_attribute(out, &(netcdf_variable){.group = from, .id = NC_GLOBAL}, name, to, NC_GLOBAL);
}

/* Those of the CF conventions, Ferret's `edges`, and NCAR's, such as `PS_var`. */
static bool names_variables(arena *memory, const char *attribute)
{
    static const char known[] =
        " ancillary_variables bounds cell_measures climatology coordinates edges formula_terms geometry "
        "grid_mapping interior_ring mesh node_coordinates node_count part_node_count ";
    return strstr(known, arena_format(memory, " %s ", attribute)) || ends_with(attribute, "_var");
}

void writer_copy_attribute(netcdf_writer *out, const file_variable *source, const char *name, int variable)
{
    const netcdf_variable *stored = &source->parts.at[0]->stored;
    const char *value =
        names_variables(out->memory, name) ? netcdf_text_attribute(out->memory, stored->group, stored->id, name) : "";
    bool is_grid = strcmp(name, "grid_mapping") == 0, dangles = is_grid || strcmp(name, "bounds") == 0;
    string_list words = text_split(out->memory, value, is_grid ? " \t,:" : " \t,");
    vec_each (word, words) {
        file_variable *named = netcdf_beside(source, *word);
        if (named)
            writer_copy(out, named, named->name);
        dangles = dangles && !named;
    }
    if (!dangles)
        copy_plain_attribute(out, stored, name, out->file, variable);
}

static written_variable define_copy(netcdf_writer *out, const file_variable *source, int group, const char *name)
{
    const netcdf_variable *stored = &source->parts.at[0]->stored;
    written_variable copy = {group, .rank = source->rank};
    for (int axis = 0; axis < source->rank; axis++)
        copy.dimensions[axis] =
            writer_dimension(out, source->dimensions[axis]->name, source->shape[axis], source->dimensions[axis], NULL);
    if (source->rank == 1 && strcmp(name, source->name) != 0)
        copy.dimensions[0] = vec_last(out->dimensions);
    if (nc_inq_varid(group, name, &copy.id) == NC_NOERR)
        return (written_variable){.id = -1};
    writer_define(out, &copy, name, source->is_uneven ? NC_DOUBLE : stored->type);
    int shuffles = 0, deflates = 0, level = 0;
    size_t chunk[SCAN_MAX_RANK];
    if (nc_inq_var_deflate(stored->group, stored->id, &shuffles, &deflates, &level) != NC_NOERR || !deflates ||
        stored->type == NC_STRING)
        return copy;
    for (int axis = 0; axis < source->rank; axis++)
        chunk[axis] = (size_t)(source->chunk[axis] < source->shape[axis] ? source->chunk[axis]
                                                                         : source->shape[axis] + !source->shape[axis]);
    check(out, nc_def_var_chunking(group, copy.id, NC_CHUNKED, chunk));
    check(out, nc_def_var_deflate(group, copy.id, shuffles, deflates, level));
    return copy;
}

void writer_copy(netcdf_writer *out, file_variable *source, const char *name)
{
    const netcdf_variable *stored = &source->parts.at[0]->stored;
    if (output_named(out, name) || stored->type > NC_MAX_ATOMIC_TYPE || has_variable(out, name))
        return;
    /* A coordinate is copied as soon as its dimension is defined, which may be just now. */
    written_variable copy = define_copy(out, source, out->file, name);
    char attribute[NC_MAX_NAME + 1];
    /* The fill value must be set before anything is written. A renamed coordinate's bounds would be another's. */
    for (int turn = 0; turn < 1 + (strcmp(name, source->name) == 0 || output_named(out, source->name)) && copy.id >= 0;
         turn++)
        for (int i = 0; nc_inq_attname(stored->group, stored->id, i, attribute) == NC_NOERR; i++)
            if (names_variables(out->memory, attribute) == turn &&
                !(source->is_uneven && netcdf_describes_storage(attribute)))
                writer_copy_attribute(out, source, attribute, copy.id);
    if (copy.id >= 0)
        copy_values(out, source, &copy);
    if (copy.id >= 0 && source->rank == 1 && strcmp(source->name, source->dimensions[0]->name) == 0 &&
        strstr(netcdf_text_attribute(out->memory, stored->group, stored->id, "units"), " since 0000-") &&
        coordinates_lie_in_year_zero(netcdf_coordinates(source, 0)))
        writer_text(out, copy.id, "calendar", "366_day");
    /* CDO takes hybrid levels from the coefficients of their interfaces, which no attribute names. */
    for (int i = 0; i < 2 && strcmp(name, "hyam") == 0; i++) {
        file_variable *interfaces = netcdf_beside(source, i ? "hybi" : "hyai");
        if (interfaces)
            writer_copy(out, interfaces, interfaces->name);
    }
}

static int *list_ids(const netcdf_writer *out, int (*inquire)(int, int *, int *), int group, int *count)
{
    check(out, inquire(group, count, NULL));
    int *ids = NEW_ARRAY(out->memory, int, *count);
    check(out, inquire(group, count, ids));
    return ids;
}

static int inquire_own_dimensions(int group, int *count, int *ids)
{
    return nc_inq_dimids(group, count, ids, false);
}

static void copy_group(netcdf_writer *out, input_file *file, int from, int to)
{
    int count;
    char name[NC_MAX_NAME + 1];
    list_ids(out, nc_inq_typeids, from, &count);
    if (count > 0)
        fail(SCAN_ERROR_IO, "%s: it is an input, with types of its own that would be lost; write another file",
             out->label);
    writer_copy_globals(out, from, to);
    const int *ids = list_ids(out, inquire_own_dimensions, from, &count);
    for (int i = 0; i < count; i++) {
        const file_dimension *source = netcdf_dimension(out->memory, file, from, ids[i]);
        int id;
        if (to == out->file && is_kept_for_output(out, source->name) &&
            nc_inq_varid(from, source->name, &id) == NC_NOERR && !output_named(out, source->name)->variable)
            fail(SCAN_ERROR_IO,
                 "%s: it is an input, and the output '%s' would replace its coordinate; rename the output", out->label,
                 source->name);
        size_t length;
        check(out, nc_inq_dimlen(from, ids[i], &length));
        add_dimension(out, (written_dimension){source->name, (int64_t)length, to, .source = source,
                                               .reversed = source->reversed});
    }
    ids = list_ids(out, nc_inq_varids, from, &count);
    for (int i = 0; i < count; i++) {
        file_variable *source = netcdf_whole(&out->work->netcdf, file, from, ids[i]);
        if (to == out->file && output_named(out, source->name))
            continue;
        written_variable copy = define_copy(out, source, to, source->name);
        for (int attribute = 0; nc_inq_attname(from, ids[i], attribute, name) == NC_NOERR; attribute++)
            copy_plain_attribute(out, &source->parts.at[0]->stored, name, to, copy.id);
        copy_values(out, source, &copy);
    }
    ids = list_ids(out, nc_inq_grps, from, &count);
    for (int i = 0, inner; i < count; i++) {
        check(out, nc_inq_grpname(ids[i], name));
        check(out, nc_def_grp(to, name, &inner));
        copy_group(out, file, ids[i], inner);
    }
}

void writer_copy_file(netcdf_writer *out, input_file *file)
{
    copy_group(out, file, file->id, out->file);
}
