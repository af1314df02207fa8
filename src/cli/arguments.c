/* From a command line's values, files and sizes to the arguments of a call. */
#include "base/text.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/npy.h"
#include "cli/sizes.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static bool is_netcdf(const char *path)
{
    return !is_folder(path) && !ends_with(path, ".json");
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat one, other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool file_has(job *work, const char *path, const char *name)
{
    if (is_folder(path))
        return access(arena_format(work->memory, "%s/%s.npy", path, name), F_OK) == 0;
    return ends_with(path, ".json") ? json_file_has(work->memory, path, name) : netcdf_has(&work->netcdf, path, name);
}

/* With --join, a variable that is taken by name from one of the input files goes on through the others. */
static file_variable *open_series(job *work, const char *path, const char *name)
{
    VEC(const char *) paths = {0};
    bool is_among = false;
    vec_each (input, work->asked.inputs) {
        if (!work->asked.joins || !is_netcdf(*input) || !netcdf_has(&work->netcdf, *input, name))
            continue;
        vec_push(work->memory, paths, *input);
        is_among = is_among || is_same_file(path, *input);
    }
    if (paths.count && !is_among)
        warn_user("'%s' comes from %s alone, since that is not among the files to join", name, path);
    file_variable *whole = is_among && paths.count > 1 ? netcdf_open(&work->netcdf, paths.at, paths.count, name) : NULL;
    return whole && whole->joined >= 0 ? whole : netcdf_open(&work->netcdf, &path, 1, name);
}

/* `name` is NULL if the command line names only the file. */
static void read_file(job *work, argument *each, const char *path, const char *name)
{
    const parameter *declared = &each->declared;
    const char *member = name ? name : declared->name;
    if (is_folder(path) && !file_has(work, path, member))
        fail(SCAN_ERROR_IO, "the folder %s has no %s.npy. " READABLE_FORMATS, path, member);
    if (is_folder(path))
        path = arena_format(work->memory, "%s/%s.npy", path, member);
    if (ends_with(path, ".npy") || ends_with(path, ".npz"))
        each->value = npy_read(work->memory, path, declared);
    else if (ends_with(path, ".json"))
        each->value = json_read_file(work->memory, path, name, declared);
    else
        each->variable = open_series(work, path, member);
    if (!each->variable && each->value.rank != declared->rank)
        fail(SCAN_ERROR_ARGUMENT, "%s has rank %d, with the shape %s, but '%s' is %s%s", path, each->value.rank,
             shape_text(work->memory, each->value.rank, each->value.shape), declared->name,
             parameter_type(work->memory, declared),
             each->value.rank > declared->rank ? "; --add-axis maps the program over a first axis" : "");
}

static void read_value(job *work, argument *each, const char *value)
{
    static const char *const endings[] = {".npy", ".npz", ".nc", ".nc4", ".cdf", ".json"};
    bool is_file = !json_is_literal(value) && access(value, F_OK) == 0;
    for (int i = 0; i < COUNT_OF(endings); i++)
        is_file = is_file || ends_with(value, endings[i]);
    /* The last colon, since models put the time of day in their files' names. */
    const char *colon = strrchr(value, ':');
    const char *path = colon ? arena_substring(work->memory, value, (size_t)(colon - value)) : NULL;
    if (is_file)
        read_file(work, each, value, NULL);
    else if (path && (!strchr("[{", *value) || access(path, F_OK) == 0))
        read_file(work, each, path, colon + 1);
    else
        each->value = json_read(work->memory, value, &each->declared);
}

static void read_assignment(job *work, const assignment *given, sizes *known)
{
    size_t number;
    scan_status found = scan_argument_find(work->program, given->name, &number);
    if (found != SCAN_OK && is_size(work->memory, work->program, given->name)) {
        sizes_give(known, given->name, given->value);
        return;
    }
    fail_unless_ok(found);
    read_value(work, &work->arguments.at[number], given->value);
}

/* An input that has no value yet comes from the first file that has it, or from all of them, joined. */
static void read_from_inputs(job *work, argument *each)
{
    const char *name = each->declared.name;
    text others = {.memory = work->memory};
    VEC(const char *) paths = {0};
    bool all_are_netcdf = true;
    vec_each (path, work->asked.inputs) {
        /* One argument looks into every file, so that none that is unreadable goes unnoticed. */
        bool is_wanted = !argument_is_given(each) && each->declared.role != SCAN_OUTPUT;
        if ((!is_wanted && each != work->arguments.at) || !file_has(work, *path, name) || !is_wanted)
            continue;
        text_printf(&others, "%s%s", paths.count > 1 ? ", " : "", paths.count ? *path : "");
        all_are_netcdf = all_are_netcdf && is_netcdf(*path);
        vec_push(work->memory, paths, *path);
    }
    if (paths.count && work->asked.joins && all_are_netcdf)
        each->variable = netcdf_open(&work->netcdf, paths.at, paths.count, name);
    else if (paths.count)
        read_file(work, each, paths.at[0], name);
    /* Each file of a series has its own copy of the coordinates, which are compared when fields are joined. */
    bool is_joined = each->variable && work->asked.joins && (each->variable->joined >= 0 || each->variable->rank <= 1);
    if (paths.count > 1 && !is_joined)
        warn_user("'%s' comes from %s, and not from %s%s", name, paths.at[0], text_string(&others),
                  !all_are_netcdf     ? ""
                  : work->asked.joins ? ", since it has no record dimension"
                                      : "; --join puts them one after another");
}

static void take_default(job *work, argument *each)
{
    const void *fallback = scan_argument_default(work->program, (size_t)(each - work->arguments.at));
    if (!fallback || argument_is_given(each))
        return;
    each->value = field_new(work->memory, each->declared.dtype, 0, (int64_t[]){0}, SCAN_ORDER_C);
    memcpy(each->value.data, fallback, scan_dtype_size(each->declared.dtype));
}

static bool is_count(const parameter *declared)
{
    return declared->rank == 0 && (declared->dtype == SCAN_I32 || declared->dtype == SCAN_I64);
}

static void require_inputs(const job *work, absent_inputs absent)
{
    text names = {.memory = work->memory};
    const char *first = NULL;
    vec_each (each, work->arguments) {
        const parameter *declared = &each->declared;
        /* An integer scalar may be a count or a bound, so no made-up value would do. */
        if (argument_is_given(each) || declared->role == SCAN_OUTPUT ||
            (absent == ABSENT_INPUTS_ARE_MADE_UP && !is_count(declared)))
            continue;
        text_printf(&names, "%s'%s' (%s)", first ? ", " : "", declared->name, parameter_type(work->memory, declared));
        first = first ? first : declared->name;
    }
    const char *file = work->asked.inputs.count ? work->asked.inputs.at[0] : NULL;
    if (first && file)
        fail(SCAN_ERROR_ARGUMENT,
             "missing %s: no input file has a variable of that name; choose one with %s=%s:VARIABLE%s",
             text_string(&names), first, file, is_folder(file) ? ". " READABLE_FORMATS : "");
    if (first)
        fail(SCAN_ERROR_ARGUMENT, "missing %s; give each input as in %s=VALUE", text_string(&names), first);
    vec_each (chosen, work->asked.selections)
        if (!chosen->is_used)
            fail(SCAN_ERROR_ARGUMENT,
                 "--select %s fits no input: none from a NetCDF file has those indices of a dimension '%s'",
                 chosen->text, chosen->name);
}

field argument_outline(const argument *each, bool with_mapped)
{
    field outline = {.dtype = each->declared.dtype};
    for (int i = with_mapped ? 0 : argument_mapped_count(each); i < each->rank; i++) {
        if (!outline.rank || each->axes[i] < 0 || each->axes[i] != each->axes[i - 1])
            outline.shape[outline.rank++] = 1;
        outline.shape[outline.rank - 1] *= each->dimensions[i]->length;
    }
    return outline;
}

static void settle_sizes(job *work, sizes *known)
{
    vec_each (each, work->arguments) {
        field outline = each->variable ? argument_outline(each, false) : each->value;
        int64_t first_value = 0;
        if (each->variable && is_count(&each->declared)) {
            outline.data = &first_value;
            int64_t ones[SCAN_MAX_RANK];
            for (int own = 0; own < SCAN_MAX_RANK; own++)
                ones[own] = each->variable->shape[own] > 0;
            netcdf_read(each->variable, (int64_t[SCAN_MAX_RANK]){0}, ones, &each->declared, &first_value);
        }
        if (argument_is_given(each))
            sizes_learn(known, &each->declared, &outline);
    }
    vec_each (each, work->arguments) {
        field *array = &each->value;
        if (array->open_axes == 0)
            continue;
        int64_t shape[SCAN_MAX_RANK];
        sizes_assume_least(known, &each->declared, array);
        sizes_shape(known, work->program, (size_t)(each - work->arguments.at), shape);
        memcpy(shape, array->shape, (size_t)(array->rank - array->open_axes) * sizeof *shape);
        *array = field_new(work->memory, array->dtype, array->rank, shape, SCAN_ORDER_C);
    }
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

/* An axis of an argument that is not from a NetCDF file has the dimensions that its extent has in the others. */
static void add_dimensions(job *work, argument *each, const sizes *known)
{
    const parameter *declared = &each->declared;
    field outline = each->value;
    if (!outline.data)
        sizes_shape(known, work->program, (size_t)(each - work->arguments.at), outline.shape);
    shape_count(declared->rank, outline.shape);
    for (int axis = 0; axis < declared->rank; axis++) {
        dimension *const *shared = NULL;
        int count = arguments_find_extent(work, declared, axis, &shared);
        if (!count && !extent_is_constant(declared->extents[axis]))
            count =
                arguments_find_extent(work, &(parameter){.rank = 1, .extents = {declared->extents[axis]}}, 0, &shared);
        int64_t length = 1;
        for (int i = 0; i < count; i++)
            length *= shared[i]->length;
        for (int i = 0; i < count && length == outline.shape[axis]; i++)
            argument_add_dimension(each, shared[i], axis, -1);
        if (!count || length != outline.shape[axis])
            argument_add_dimension(each,
                                   dimension_new(work->memory, name_for_extent(work->memory, declared->extents[axis]),
                                                 outline.shape[axis], NULL),
                                   axis, -1);
    }
}

/* The first slab is as large as any, and laid out like the rest. */
static void describe_calls(job *work)
{
    sizes known = {.memory = work->memory};
    vec_each (each, work->arguments) {
        parameter called = parameter_of(work->program, each->number);
        sizes_learn(&known, &called, &each->slab);
    }
    fail_unless_ok(scan_options_set_layout(work->options, work->views, (size_t)work->arguments.count));
    for (int i = 0; i < known.names.count && work->asked.command != COMMAND_EMIT; i++)
        if (known.values.at[i] > 0)
            fail_unless_ok(scan_options_set_size(work->options, known.names.at[i], known.values.at[i]));
}

void arguments_bind(job *work, absent_inputs absent)
{
    work->unmapped = work->program;
    work->netcdf = (netcdf_inputs){work->memory, .asked = &work->asked};
    for (size_t i = 0; i < scan_argument_count(work->program); i++)
        vec_push(work->memory, work->arguments, (argument){.declared = parameter_of(work->program, i)});
    sizes known = {.memory = work->memory};
    vec_each (given, work->asked.assignments)
        read_assignment(work, given, &known);
    vec_each (each, work->arguments) {
        read_from_inputs(work, each);
        take_default(work, each);
    }
    require_inputs(work, absent);
    axes_match(work);
    settle_sizes(work, &known);
    vec_each (each, work->arguments)
        if (!each->variable)
            add_dimensions(work, each, &known);
    slabs_plan(work);
    slabs_load(work);
    describe_calls(work);
}
