#include "cases.h"

const bench_layout layouts[LAYOUT_COUNT] = {
    {"column", "columns fastest", ORDER_COLUMN, 0, true}, {"level", "levels fastest", ORDER_LEVEL, 0, true},
    {"block8", "blocks of 8", ORDER_COLUMN, 8, false},    {"block16", "blocks of 16", ORDER_COLUMN, 16, false},
    {"block32", "blocks of 32", ORDER_COLUMN, 32, true},  {"block128", "blocks of 128", ORDER_COLUMN, 128, false},
};

static void in_f32(bench_case *c)
{
    c->real = SCAN_F32;
}

static void on_one_thread(bench_case *c)
{
    c->threads = 1;
}

static void in_cache(bench_case *c)
{
    c->grid.nx = 64;
    c->grid.ny = 32;
}

static void with_odd_sizes(bench_case *c)
{
    c->grid = (grid_size){(c->grid.nx - 3) | 1, (c->grid.ny + 3) | 1, (c->grid.nz - 1) | 1};
}

static void with_137_levels(bench_case *c)
{
    c->grid.nz = 137;
}

static void from_malloc(bench_case *c)
{
    c->like_malloc = true;
}

static void in_blocks(bench_case *c)
{
    c->block = 32;
    c->in_process = true;
}

/* The other peers keep copies or field-sized temporaries, which would not fit beside the arrays. */
static void with_ten_times_the_columns(bench_case *c)
{
    c->grid.ny *= 10;
    c->in_process = true;
}

static const struct scenario {
    const char *name;
    void (*adjust)(bench_case *c);
} scenarios[] = {
    {"base", NULL},          {"f32", in_f32},         {"one-thread", on_one_thread},
    {"in-cache", in_cache},  {"odd", with_odd_sizes}, {"137-levels", with_137_levels},
    {"malloc", from_malloc}, {"blocks", in_blocks},   {"10x", with_ten_times_the_columns},
};

static void check_filters(arena *memory, const bench_options *options, const kernel_list *kernels)
{
    word_list kernel_names = {0}, suite_names = {0}, layout_names = {0}, scenario_names = {0};
    vec_each (kernel, *kernels)
        if (kernel_names.count < MAX_WORDS)
            kernel_names.words[kernel_names.count++] = kernel->name;
    for (bench_suite suite = 0; suite < SUITE_FILE; suite++)
        suite_names.words[suite_names.count++] = suite_name(suite);
    for (int i = 0; i < LAYOUT_COUNT; i++)
        layout_names.words[layout_names.count++] = layouts[i].name;
    for (int i = 0; i < COUNT_OF(scenarios); i++)
        scenario_names.words[scenario_names.count++] = scenarios[i].name;
    filter_check(memory, &options->kernels, "kernel", &kernel_names);
    filter_check(memory, &options->suites, "suite", &suite_names);
    filter_check(memory, &options->layouts, "layout", &layout_names);
    filter_check(memory, &options->scenarios, "scenario", &scenario_names);
}

static bool runs_in_scenario(const bench_options *options, const bench_kernel *kernel, const struct scenario *scenario)
{
    if (options->derivative && (scenario->adjust || kernel->traits & (KERNEL_COMPILE | KERNEL_ROW_MAJOR)))
        return false;
    if (kernel->suite == SUITE_ASIDE && options->suites.count == 0)
        return false;
    return filter_allows(&options->suites, suite_name(kernel->suite)) &&
           filter_allows(&options->kernels, kernel->name) && filter_allows(&options->scenarios, scenario->name) &&
           (!scenario->adjust || kernel->traits & KERNEL_SCENARIOS);
}

/* A user's program runs on blocks only on request, since its columns may depend on each other. */
static bool runs_in_layout(const bench_options *options, const bench_kernel *kernel, const bench_layout *layout)
{
    if (layout->block && (kernel->suite == SUITE_CORE || (kernel->suite == SUITE_FILE && options->layouts.count == 0)))
        return false;
    return filter_allows(&options->layouts, layout->name) &&
           (layout->order == ORDER_LEVEL || !(kernel->traits & KERNEL_ROW_MAJOR));
}

/* The grids for physics leave 26 columns for the last block of 32. Their rows are those of recipes/weather.scan. */
static grid_size default_grid(const bench_options *options, const bench_kernel *kernel)
{
    if (kernel->suite == SUITE_PHYSICS || kernel->suite == SUITE_ASIDE)
        return options->quick ? (grid_size){22, 23, 20} : (grid_size){154, 161, 60};
    return options->quick ? (grid_size){32, 24, 20} : (grid_size){512, 512, 80};
}

static void add_cases(arena *memory, const bench_options *options, const bench_kernel *kernel,
                      const struct scenario *scenario, case_list *cases)
{
    for (int size = 0; size == 0 || size < options->size_count; size++)
        for (const bench_layout *layout = layouts; layout < layouts + LAYOUT_COUNT; layout++) {
            if (!runs_in_layout(options, kernel, layout))
                continue;
            bench_case setup = {.kernel = kernel,
                                .scenario = scenario->name,
                                .layout = layout,
                                .grid = options->size_count ? options->sizes[size] : default_grid(options, kernel),
                                .real = SCAN_F64,
                                .threads = options->threads,
                                .block = layout->block,
                                .in_process = options->derivative ? layout->block > 0 : kernel->suite != SUITE_CORE};
            if (scenario->adjust)
                scenario->adjust(&setup);
            vec_push(memory, *cases, setup);
        }
}

case_list cases_select(arena *memory, const bench_options *options)
{
    kernel_list kernels = kernels_find(memory, options);
    check_filters(memory, options, &kernels);
    case_list cases = {0};
    for (const struct scenario *scenario = scenarios; scenario < scenarios + COUNT_OF(scenarios); scenario++)
        vec_each (kernel, kernels)
            if (runs_in_scenario(options, kernel, scenario))
                add_cases(memory, options, kernel, scenario, &cases);
    if (cases.count == 0)
        fail(SCAN_ERROR_ARGUMENT, "no case passes all the filters; --list shows the cases, and --suite aside the rest");
    return cases;
}
