/* The arrays for a user's own program, from its declared arguments and --set. */
#include "inputs.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct size_list {
    const char *names[MAX_WORDS + 4];
    int64_t values[MAX_WORDS + 4];
    size_t count;
} size_list;

static const setting *find_setting(const bench_options *options, const char *name)
{
    for (int i = options->setting_count - 1; i >= 0; i--)
        if (strcmp(options->settings[i].name, name) == 0)
            return &options->settings[i];
    return NULL;
}

static bool is_name_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool mentions(const char *text, const char *name)
{
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
        if ((at == text || !is_name_letter(at[-1])) && !is_name_letter(at[strlen(name)]))
            return true;
    return false;
}

static bool is_size(const scan_program *program, const char *name)
{
    for (size_t i = 0; i < scan_argument_count(program); i++)
        for (int axis = 0; axis < scan_argument_rank(program, i); axis++)
            if (mentions(scan_argument_extent(program, i, axis), name))
                return true;
    return false;
}

static void add_size(size_list *sizes, const char *name, int64_t value)
{
    sizes->names[sizes->count] = name;
    sizes->values[sizes->count++] = value;
}

/* The sizes from --set, and from the grid for those called n, nx, ny or nz. */
static bool gather_sizes(bench_problem *problem, const scan_program *program, size_list *sizes)
{
    const bench_options *options = problem->options;
    for (const setting *entry = options->settings; entry < options->settings + options->setting_count; entry++) {
        size_t argument;
        if (!is_size(program, entry->name)) {
            if (scan_argument_find(program, entry->name, &argument) != SCAN_OK)
                return problem_fail(problem, "--set: %s", scan_last_error());
        } else if (entry->low != entry->high || entry->low != floor(entry->low) || fabs(entry->low) > 0x1p53) {
            return problem_fail(problem, "--set: the size %s needs one whole number", entry->name);
        } else if (entry == find_setting(options, entry->name)) {
            add_size(sizes, entry->name, (int64_t)entry->low);
        }
    }
    grid_size grid = problem->setup.grid;
    const size_list defaults = {{"n", "nx", "ny", "nz"}, {grid.nx * grid.ny, grid.nx, grid.ny, grid.nz}, 4};
    for (size_t i = 0; i < defaults.count; i++)
        if (is_size(program, defaults.names[i]) && !find_setting(options, defaults.names[i]))
            add_size(sizes, defaults.names[i], defaults.values[i]);
    return true;
}

/* Without a setting, floats are near 1, bools are mixed, and integers are 0, the likeliest valid index. */
static void fill(bench_field *field, const bench_options *options, const size_list *sizes)
{
    setting range = {0};
    if (field->dtype == SCAN_F32 || field->dtype == SCAN_F64)
        range = (setting){.low = 0.5, .high = 1.5};
    else if (field->dtype == SCAN_BOOL)
        range.high = 2;
    for (size_t i = 0; i < sizes->count; i++)
        if (strcmp(sizes->names[i], field->name) == 0)
            range.low = range.high = (double)sizes->values[i];
    const setting *chosen = find_setting(options, field->name);
    range = chosen ? *chosen : range;
    field_randomize(field, range.low, range.high);
}

static void describe(bench_problem *problem, const size_list *sizes)
{
    snprintf(problem->note, sizeof problem->note, "%s", problem->options->file);
    for (size_t i = 0; i < sizes->count; i++) {
        size_t used = strlen(problem->note);
        snprintf(problem->note + used, sizeof problem->note - used, " %s=%lld", sizes->names[i],
                 (long long)sizes->values[i]);
    }
}

static bool make_fields(bench_problem *problem, const scan_program *program)
{
    size_list sizes = {0};
    if (scan_argument_count(program) > MAX_FIELDS)
        return problem_fail(problem, "the benchmark takes at most %d arguments", MAX_FIELDS);
    if (!gather_sizes(problem, program, &sizes))
        return false;
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        int64_t shape[SCAN_MAX_RANK];
        if (scan_argument_shape_for(program, sizes.names, sizes.values, sizes.count, i, shape) != SCAN_OK)
            return problem_fail(problem, "%s; give sizes with --set NAME=VALUE", scan_last_error());
        problem_add(problem, scan_argument_name(program, i), scan_argument_role(program, i),
                    scan_argument_dtype(program, i), scan_argument_rank(program, i), shape);
    }
    if (!problem_allocate(problem))
        return false;
    for (int i = 0; i < problem->count; i++)
        fill(&problem->fields[i], problem->options, &sizes);
    describe(problem, &sizes);
    return true;
}

bool inputs_user(bench_problem *problem)
{
    scan_program *program;
    if (scan_program_parse_file(problem->options->file, &program) != SCAN_OK)
        return problem_fail(problem, "%s", scan_last_error());
    bool good = make_fields(problem, program);
    scan_program_free(program);
    return good;
}
