/* From a command line's values, files and sizes to the arguments of a call. */
#include "base/text.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/npy.h"
#include "cli/sizes.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static field read_value(job *work, const char *value, const parameter *declared)
{
    if (ends_with(value, ".npy") || ends_with(value, ".npz"))
        return npy_read(work->memory, value, declared);
    if (ends_with(value, ".nc"))
        return netcdf_read(work->memory, &work->netcdf, value, declared->name, declared);
    /* The last colon, since models put the time of day in their files' names. */
    const char *colon = strrchr(value, ':');
    const char *path = colon ? arena_substring(work->memory, value, (size_t)(colon - value)) : NULL;
    if (path && (!strchr("[{", *value) || access(path, F_OK) == 0))
        return netcdf_read(work->memory, &work->netcdf, path, colon + 1, declared);
    return json_read(work->memory, value, declared);
}

static void read_assignment(job *work, const assignment *given, sizes *known)
{
    size_t argument;
    scan_status found = scan_argument_find(work->program, given->name, &argument);
    if (found != SCAN_OK && is_size(work->memory, work->program, given->name)) {
        sizes_give(known, given->name, given->value);
        return;
    }
    fail_unless_ok(found);
    parameter declared = parameter_of(work->program, argument);
    field *array = &work->arguments[argument];
    *array = read_value(work, given->value, &declared);
    if (array->rank != declared.rank)
        fail(SCAN_ERROR_ARGUMENT, "%s has rank %d, with the shape %s, but '%s' is %s", given->value, array->rank,
             shape_text(work->memory, array->rank, array->shape), declared.name,
             parameter_type(work->memory, &declared));
}

/* Each input that has no value yet comes from the first file that has it. */
static void read_input_files(job *work)
{
    vec_each (path, work->asked.inputs) {
        for (size_t i = 0; i < work->argument_count; i++) {
            parameter declared = parameter_of(work->program, i);
            bool present = netcdf_has(work->memory, &work->netcdf, *path, declared.name);
            if (present && !work->arguments[i].data && declared.role != SCAN_OUTPUT)
                work->arguments[i] = netcdf_read(work->memory, &work->netcdf, *path, declared.name, &declared);
        }
    }
}

static void take_defaults(job *work)
{
    for (size_t i = 0; i < work->argument_count; i++) {
        const void *fallback = scan_argument_default(work->program, i);
        field *array = &work->arguments[i];
        if (!fallback || array->data)
            continue;
        *array = field_new(work->memory, scan_argument_dtype(work->program, i), 0, (int64_t[]){0}, SCAN_ORDER_C);
        memcpy(array->data, fallback, scan_dtype_size(array->dtype));
    }
}

static void require_inputs(const job *work, absent_inputs absent)
{
    text names = {.memory = work->memory};
    const char *first = NULL;
    for (size_t i = 0; i < work->argument_count; i++) {
        parameter declared = parameter_of(work->program, i);
        /* An integer scalar may be a count or a bound, so no made-up value would do. */
        bool is_count = declared.rank == 0 && (declared.dtype == SCAN_I32 || declared.dtype == SCAN_I64);
        if (work->arguments[i].data || declared.role == SCAN_OUTPUT ||
            (absent == ABSENT_INPUTS_ARE_MADE_UP && !is_count))
            continue;
        text_printf(&names, "%s'%s' (%s)", first ? ", " : "", declared.name, parameter_type(work->memory, &declared));
        first = first ? first : declared.name;
    }
    if (first && work->asked.inputs.count > 0)
        fail(SCAN_ERROR_ARGUMENT,
             "missing %s: no input file has a variable of that name; choose one with %s=%s:VARIABLE",
             text_string(&names), first, work->asked.inputs.at[0]);
    if (first)
        fail(SCAN_ERROR_ARGUMENT, "missing %s; give each input as in %s=VALUE", text_string(&names), first);
}

static void settle_sizes(job *work, sizes *known)
{
    for (size_t i = 0; i < work->argument_count; i++) {
        parameter declared = parameter_of(work->program, i);
        if (work->arguments[i].data)
            sizes_learn(known, &declared, &work->arguments[i]);
    }
    for (size_t i = 0; i < work->argument_count; i++) {
        field *array = &work->arguments[i];
        if (array->open_axes == 0)
            continue;
        parameter declared = parameter_of(work->program, i);
        int64_t shape[SCAN_MAX_RANK];
        sizes_assume_least(known, &declared, array);
        sizes_shape(known, work->program, i, shape);
        memcpy(shape, array->shape, (size_t)(array->rank - array->open_axes) * sizeof *shape);
        *array = field_new(work->memory, array->dtype, array->rank, shape, SCAN_ORDER_C);
    }
}

/* Values that are safe as divisors, as arguments of log and as indices, and far from subnormal. */
static void make_up(const field *array, size_t argument)
{
    const double golden_ratio = 1.618033988749895;
    int64_t count = field_count(array);
    for (int64_t at = 0; at < count; at++) {
        double share = fmod((double)(at + 1) * golden_ratio * sqrt(2.0 + (double)argument), 1);
        field_set(array, at, dtype_is_float(array->dtype) ? 0.5 + share : array->dtype != SCAN_BOOL || share < 0.5);
    }
}

/* A new array is laid out like the first of its rank, so that one axis is fastest in all of them. */
static field new_argument(const job *work, const sizes *known, size_t argument)
{
    parameter declared = parameter_of(work->program, argument);
    int64_t shape[SCAN_MAX_RANK];
    sizes_shape(known, work->program, argument, shape);
    field array = field_new(work->memory, declared.dtype, declared.rank, shape, work->asked.order);
    for (size_t i = 0; i < work->argument_count && !work->asked.has_order; i++) {
        if (work->arguments[i].data && work->arguments[i].rank == array.rank) {
            field_set_strides_like(&array, &work->arguments[i]);
            break;
        }
    }
    if (declared.role != SCAN_OUTPUT)
        make_up(&array, argument);
    return array;
}

void arguments_bind(job *work, absent_inputs absent)
{
    work->argument_count = scan_argument_count(work->program);
    work->arguments = NEW_ARRAY(work->memory, field, work->argument_count);
    work->views = NEW_ARRAY(work->memory, scan_array, work->argument_count);
    sizes known = {.memory = work->memory};
    vec_each (given, work->asked.assignments)
        read_assignment(work, given, &known);
    read_input_files(work);
    take_defaults(work);
    require_inputs(work, absent);
    settle_sizes(work, &known);

    for (size_t i = 0; i < work->argument_count; i++) {
        field *array = &work->arguments[i];
        if (!array->data)
            *array = new_argument(work, &known, i);
        else if (work->asked.has_order)
            *array = field_in_order(work->memory, array, work->asked.order);
        work->views[i] = field_view(array);
    }
    fail_unless_ok(scan_options_set_layout(work->options, work->views, work->argument_count));
    for (int i = 0; i < known.names.count && work->asked.command != COMMAND_EMIT; i++)
        if (known.values.at[i] > 0)
            fail_unless_ok(scan_options_set_size(work->options, known.names.at[i], known.values.at[i]));
}
