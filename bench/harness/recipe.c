/* Inputs that a program of their own computes. Its argument `first` is the number of the call's first column. The
 * others are the kernel's fields of the same names, or else variables of the kernel's data file. */
#include "inputs.h"

#include "base/text.h"
#include "cli/sizes.h"

#include <stdio.h>
#include <string.h>

typedef struct recipe {
    bench_problem *problem;
    const char *source, *data;
    scan_program *program;
    scan_options *options;
    scan_kernel *kernel;
} recipe;

static const char *library_text(arena *memory, const char *name)
{
    return file_text(memory, arena_format(memory, "%s/recipes/%s", BENCH_SOURCE_DIR, name));
}

/* Wraps the kernel's statements in a program that updates all its input arrays in place. */
static const char *wrap_statements(const bench_problem *problem)
{
    arena *memory = problem->arena;
    text arrays = {.memory = memory}, out = {.memory = memory};
    for (int i = 0; i < problem->count; i++) {
        parameter declared = parameter_of(problem->program, (size_t)i);
        if (declared.role != SCAN_OUTPUT && declared.rank > 0)
            text_printf(&arrays, "%s: %s, ", declared.name, parameter_type(memory, &declared));
    }
    text_printf(&out, "%s", library_text(memory, "weather.scan"));
    if (!is_size(memory, problem->program, "nx"))
        text_printf(&out, "const nx = %lld\nconst ny = %lld\n", (long long)problem->setup.grid.nx,
                    (long long)problem->setup.grid.ny);
    text_printf(&out, "program recipe(first: i64, %s) -> (%s) {\n%s}\n", text_string(&arrays), text_string(&arrays),
                problem->setup.kernel->recipe);
    return text_string(&out);
}

static void run_on_blocks(void *context)
{
    recipe *self = context;
    bench_problem *problem = self->problem;
    fail_unless_ok(scan_program_parse_named("recipe", self->source, strlen(self->source), &self->program));
    size_t count = scan_argument_count(self->program), places[MAX_FIELDS + 1];
    scan_array args[MAX_FIELDS + 1], fields[MAX_FIELDS];
    int64_t first = 0;
    args[0] = scan_array_i64(&first, 0, NULL, NULL);
    problem_arguments(problem, 0, fields);
    for (size_t i = 1; i < count; i++) {
        parameter declared = parameter_of(self->program, i);
        if (scan_argument_find(problem->program, declared.name, &places[i]) == SCAN_OK) {
            args[i] = fields[places[i]];
            continue;
        }
        field *read = NEW(problem->arena, field);
        *read = netcdf_read_whole(problem->arena, self->data, declared.name, &declared);
        args[i] = field_view(read);
        places[i] = MAX_FIELDS;
    }
    fail_unless_ok(scan_options_new(&self->options));
    fail_unless_ok(scan_options_force_strategy(self->options, problem->options->quick ? "id" : "auto"));
    fail_unless_ok(scan_options_set_cache_dir(self->options, "off"));
    fail_unless_ok(scan_options_set_layout(self->options, args, count));
    fail_unless_ok(scan_jit_compile(self->program, self->options, &self->kernel));
    for (int64_t block = 0; block < problem->blocks; block++, first += problem->setup.block) {
        problem_arguments(problem, block, fields);
        for (size_t i = 1; i < count; i++)
            args[i] = places[i] < MAX_FIELDS ? fields[places[i]] : args[i];
        fail_unless_ok(scan_kernel_run(self->kernel, args, count));
    }
}

void recipe_run(bench_problem *problem)
{
    const bench_kernel *kernel = problem->setup.kernel;
    const char *folder = problem->options->data;
    recipe self = {.problem = problem};
    if (kernel->data && folder && *folder) {
        self.data = arena_format(problem->arena, "%s/%s", folder, kernel->data);
        self.source = library_text(problem->arena, kernel->data_recipe);
    } else if (*kernel->recipe) {
        self.source = wrap_statements(problem);
    } else {
        return;
    }
    if (kernel->data)
        snprintf(problem->note, sizeof problem->note, "%s %s",
                 self.data ? "fields tiled from" : "SYNTHETIC fields; --data gives those of", kernel->data);
    scan_status status = error_guard(run_on_blocks, &self);
    scan_kernel_free(self.kernel);
    scan_options_free(self.options);
    scan_program_free(self.program);
    fail_unless_ok(status);
}
