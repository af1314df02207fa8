#include "inputs.h"

#include "cli/npy.h"
#include "cli/sizes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An input's values: an array from a file, or else a range to draw from. */
typedef struct origin {
    field array;
    double low, high;
} origin;

typedef struct plan {
    bench_problem *problem;
    sizes known;
    origin origins[MAX_FIELDS];
} plan;

/* A whole number, written in the scan language over nx, ny and nz. */
static int64_t evaluate(const bench_problem *problem, const setting *entry)
{
    grid_size grid = problem->setup.grid;
    int64_t value = 0;
    const char *source =
        arena_format(problem->arena, "program value(nx, ny, nz: i64) -> (v: i64) { v = %s }", entry->value);
    const scan_array args[] = {scan_array_i64(&grid.nx, 0, NULL, NULL), scan_array_i64(&grid.ny, 0, NULL, NULL),
                               scan_array_i64(&grid.nz, 0, NULL, NULL), scan_array_i64(&value, 0, NULL, NULL)};
    scan_program *program = NULL;
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    bool good = scan_program_parse(source, &program) == SCAN_OK && scan_options_new(&options) == SCAN_OK &&
                scan_options_set_backend(options, SCAN_BACKEND_INTERPRETER) == SCAN_OK &&
                scan_options_force_strategy(options, "id") == SCAN_OK &&
                scan_jit_compile(program, options, &kernel) == SCAN_OK &&
                scan_kernel_run(kernel, args, COUNT_OF(args)) == SCAN_OK;
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
    if (!good)
        fail(SCAN_ERROR_ARGUMENT,
             "cannot read %s=%s; a size takes a whole number, and an input takes V, LOW:HIGH, "
             "FILE.npy or FILE.nc[:VARIABLE]",
             entry->name, entry->value);
    return value;
}

static int64_t *grid_extent(grid_size *grid, const char *name)
{
    return strcmp(name, "nx") == 0   ? &grid->nx
           : strcmp(name, "ny") == 0 ? &grid->ny
           : strcmp(name, "nz") == 0 ? &grid->nz
                                     : NULL;
}

static int64_t *size_of(sizes *known, const char *name)
{
    for (int i = 0; i < known->names.count; i++)
        if (strcmp(known->names.at[i], name) == 0)
            return &known->values.at[i];
    return NULL;
}

/* A size keeps the first value that it is given. */
static void give_size(plan *p, const char *name, int64_t value)
{
    if (is_size(p->problem->arena, p->problem->program, name))
        sizes_give(&p->known, name, arena_format(p->problem->arena, "%lld", (long long)value));
}

static void set_size(plan *p, const setting *entry)
{
    bench_problem *problem = p->problem;
    int64_t *extent = grid_extent(&problem->setup.grid, entry->name), *earlier = size_of(&p->known, entry->name);
    if (!extent && !is_size(problem->arena, problem->program, entry->name))
        fail(SCAN_ERROR_ARGUMENT, "'%s' is not a size, and %s", entry->name, scan_last_error());
    int64_t value = evaluate(problem, entry);
    if (extent)
        *extent = value;
    if (earlier)
        *earlier = value;
    else
        give_size(p, entry->name, value);
}

static bool read_range(const char *word, origin *from)
{
    char *end;
    from->low = from->high = strtod(word, &end);
    if (end != word && *end == ':')
        from->high = strtod(word = end + 1, &end);
    return end != word && !*end && isfinite(from->high - from->low) && from->low <= from->high;
}

static void set_input(plan *p, const setting *entry, const parameter *declared, origin *from)
{
    arena *memory = p->problem->arena;
    const char *value = entry->value, *colon = strrchr(value, ':'), *suffix = strrchr(value, '.');
    *from = (origin){0};
    if (read_range(value, from))
        return;
    if (suffix && strcmp(suffix, ".npy") == 0)
        from->array = npy_read(memory, value, declared);
    else if (suffix && strcmp(suffix, ".nc") == 0)
        from->array = netcdf_read_whole(memory, value, declared->name, declared);
    else if (colon && strstr(value, ".nc:"))
        from->array =
            netcdf_read_whole(memory, arena_substring(memory, value, (size_t)(colon - value)), colon + 1, declared);
    else
        from->low = from->high = (double)evaluate(p->problem, entry);
}

/* Without a setting, floats are near 1, bools are mixed, and integers are 0, the likeliest valid index. */
static void choose_origin(plan *p, size_t argument)
{
    bench_problem *problem = p->problem;
    parameter declared = parameter_of(problem->program, argument);
    origin *from = &p->origins[argument];
    const setting *chosen = NULL;
    vec_each (entry, problem->setup.kernel->settings)
        chosen = strcmp(entry->name, declared.name) == 0 ? entry : chosen;
    const char *path = problem->options->input;
    const int64_t *extent = grid_extent(&problem->setup.grid, declared.name);
    const void *preset = scan_argument_default(problem->program, argument);
    if (chosen)
        set_input(p, chosen, &declared, from);
    else if (path && declared.role != SCAN_OUTPUT && netcdf_file_has(problem->arena, path, declared.name))
        from->array = netcdf_read_whole(problem->arena, path, declared.name, &declared);
    else if (preset)
        memcpy((from->array = field_new(problem->arena, declared.dtype, 0, NULL, SCAN_ORDER_C)).data, preset,
               scan_dtype_size(declared.dtype));
    else if (dtype_is_float(declared.dtype))
        *from = (origin){.low = 0.5, .high = 1.5};
    else if (declared.dtype == SCAN_BOOL)
        from->high = 2;
    else if (extent || strcmp(declared.name, "n") == 0)
        from->low = from->high = (double)(extent ? *extent : problem->setup.grid.nx * problem->setup.grid.ny);
    if (!from->array.data && declared.rank == 0 && !dtype_is_float(declared.dtype) && from->low == from->high) {
        from->array = field_new(problem->arena, declared.dtype, 0, NULL, SCAN_ORDER_C);
        field_set(&from->array, 0, dtype_holds(declared.dtype, from->low) ? from->low : 0);
    }
    if (from->array.data && from->array.rank != declared.rank)
        fail(SCAN_ERROR_ARGUMENT, "the file's array has rank %d, but '%s' is %s", from->array.rank, declared.name,
             parameter_type(problem->arena, &declared));
    if (from->array.data)
        sizes_learn(&p->known, &declared, &from->array);
}

static void settle_sizes(plan *p)
{
    bench_problem *problem = p->problem;
    size_t argument;
    vec_each (entry, problem->setup.kernel->settings)
        if (scan_argument_find(problem->program, entry->name, &argument) != SCAN_OK)
            set_size(p, entry);
    for (size_t i = 0; i < scan_argument_count(problem->program); i++)
        choose_origin(p, i);
    grid_size grid = problem->setup.grid;
    give_size(p, "n", grid.nx * grid.ny);
    give_size(p, "nx", grid.nx);
    give_size(p, "ny", grid.ny);
    give_size(p, "nz", grid.nz);
}

static void check_shapes(const plan *p)
{
    const bench_problem *problem = p->problem;
    for (size_t i = 0; i < scan_argument_count(problem->program); i++) {
        const field *array = &p->origins[i].array;
        int64_t shape[SCAN_MAX_RANK];
        if (scan_argument_shape_for(problem->program, p->known.names.at, p->known.values.at,
                                    (size_t)p->known.names.count, i, shape) != SCAN_OK)
            fail(SCAN_ERROR_ARGUMENT, "%s; give sizes with --set NAME=VALUE", scan_last_error());
        if (array->data && memcmp(shape, array->shape, (size_t)array->rank * sizeof *shape) != 0)
            fail(SCAN_ERROR_ARGUMENT, "'%s' has the shape %s, but the other inputs ask for %s",
                 scan_argument_name(problem->program, i), shape_text(problem->arena, array->rank, array->shape),
                 shape_text(problem->arena, array->rank, shape));
    }
}

/* Makes the sizes those of one block. Only the layouts of blocks have a short last one; the scenario rounds up. */
static void cut_into_blocks(plan *p)
{
    bench_problem *problem = p->problem;
    const bench_case *setup = &problem->setup;
    int64_t *n = size_of(&p->known, "n"), *nx = size_of(&p->known, "nx"), *ny = size_of(&p->known, "ny");
    if (setup->layout->block && (!n || *n == 0))
        fail(SCAN_ERROR_ARGUMENT, "blocks need a size called n, above 0, as the first axis of the fields");
    int64_t columns = n ? *n : setup->grid.nx * setup->grid.ny;
    problem->blocks = (columns + setup->block - 1) / setup->block;
    problem->last_columns = setup->layout->block ? columns - (problem->blocks - 1) * setup->block : setup->block;
    if (n) {
        *n = setup->block;
    } else if (nx && ny) {
        *nx = setup->block;
        *ny = 1;
    }
}

static void copy_axis(const scan_array *to, char *to_at, const field *from, const char *from_at, int axis)
{
    int64_t size = (int64_t)scan_dtype_size(to->dtype);
    if (axis == to->rank)
        memcpy(to_at, from_at, (size_t)size);
    for (int64_t i = 0; axis < to->rank && i < to->shape[axis]; i++)
        copy_axis(to, to_at + i * to->strides[axis] * size, from, from_at + i * from->strides[axis] * size, axis + 1);
}

static void copy_files(plan *p)
{
    bench_problem *problem = p->problem;
    scan_array args[MAX_FIELDS];
    for (int64_t block = 0; block < problem->blocks; block++) {
        problem_arguments(problem, block, args);
        for (int i = 0; i < problem->count; i++) {
            const field *array = &p->origins[i].array;
            if (!array->data || (block > 0 && !problem->fields[i].has_columns))
                continue;
            int64_t skipped = block * problem->setup.block * array->strides[0] * (int64_t)scan_dtype_size(array->dtype);
            copy_axis(&args[i], args[i].data, array, (const char *)array->data + skipped, 0);
        }
    }
}

/* With respect to every float input that has columns. */
static void differentiate(bench_problem *problem)
{
    VEC(const char *) active = {0};
    for (size_t i = 0; i < scan_argument_count(problem->program); i++) {
        parameter declared = parameter_of(problem->program, i);
        const char *first = declared.rank ? declared.extents[0] : "";
        if (declared.role != SCAN_OUTPUT && dtype_is_float(declared.dtype) &&
            (problem->options->file ? declared.rank > 0 : *first == 'n'))
            vec_push(problem->arena, active, declared.name);
    }
    if (!active.count)
        fail(SCAN_ERROR_ARGUMENT, "it has no float field to perturb");
    problem->nonlinear = problem->program;
    fail_unless_ok((*problem->options->derivative == 't' ? scan_program_tangent : scan_program_adjoint)(
        problem->nonlinear, active.at, (size_t)active.count, &problem->program));
}

/* The programs are written for f64, and respelled for the f32 scenario. */
static void parse(bench_problem *problem)
{
    char *source = arena_string(problem->arena, problem->setup.kernel->source);
    for (char *type = source; problem->setup.real == SCAN_F32 && (type = strstr(type, "f64"));) {
        type[1] = '3';
        type[2] = '2';
    }
    problem->source = source;
    const char *path = problem->setup.kernel->path;
    fail_unless_ok(problem->setup.real == SCAN_F32
                       ? scan_program_parse_named(path, source, strlen(source), &problem->program)
                       : scan_program_parse_file(path, &problem->program));
    if (problem->options->derivative)
        differentiate(problem);
    if (scan_argument_count(problem->program) > MAX_FIELDS)
        fail(SCAN_ERROR_LIMIT, "the benchmark takes at most %d arguments", MAX_FIELDS);
    problem->setup.real = scan_argument_dtype(problem->program, 0);
}

static void describe_file(bench_problem *problem, const sizes *known)
{
    snprintf(problem->note, sizeof problem->note, "%s", problem->options->file);
    for (int i = 0; i < known->names.count; i++) {
        size_t used = strlen(problem->note);
        snprintf(problem->note + used, sizeof problem->note - used, " %s=%lld", known->names.at[i],
                 (long long)known->values.at[i]);
    }
}

void inputs_make(bench_problem *problem)
{
    plan *p = NEW(problem->arena, plan);
    p->problem = problem;
    p->known.memory = problem->arena;
    parse(problem);
    settle_sizes(p);
    check_shapes(p);
    if (problem->options->file)
        describe_file(problem, &p->known);
    if (problem->setup.block)
        cut_into_blocks(p);
    for (size_t i = 0; i < scan_argument_count(problem->program); i++) {
        int64_t shape[SCAN_MAX_RANK];
        sizes_shape(&p->known, problem->program, i, shape);
        problem_add(problem, shape);
    }
    problem_allocate(problem);
    for (int i = 0; i < problem->count; i++)
        if (problem->fields[i].role != SCAN_OUTPUT)
            field_randomize(&problem->fields[i], p->origins[i].low, p->origins[i].high);
    recipe_run(problem);
    copy_files(p);
}
