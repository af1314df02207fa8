#include "cases.h"

#include "inputs.h"

#include <stdlib.h>

static const bench_kernel kernels[] = {
    {"tridiag", "tridiag", "tridiag", inputs_tridiag, KERNEL_SOLVER, 1e-13, NULL},
    {"tridiag_two_sweeps", "tridiag_two_sweeps", "tridiag", inputs_tridiag, 0, 1e-13, NULL},
    {"vertical_advection", "vertical_advection", "advection", inputs_advection, KERNEL_SOLVER, 1e-13, NULL},
    {"horizontal_diffusion", "horizontal_diffusion", "diffusion", inputs_diffusion, 0, 1e-13, NULL},
    {"fvm_nabla", "fvm_nabla", "nabla", inputs_nabla, 0, 1e-13, NULL},
    {"remap", "remap", "remap", inputs_remap, 0, 1e-13, NULL},
    {"longwave", "longwave", "longwave", inputs_longwave, 0, 1e-11, NULL},
    {"kessler", "kessler", "kessler", inputs_kessler, KERNEL_EVOLVES, 1e-10, "fastMath; auto"},
    {"fill_mask", "fill_mask", "fill_mask", inputs_fill_mask, 0, 1e-13, NULL},
    {"species_solve", "species_solve", "species", inputs_species, 0, 1e-13, NULL},
    {"matmul", "matmul", "matmul", inputs_matmul, KERNEL_C_ORDER, 1e-4, "fastMath; auto"},
    {"compile", "tridiag", "tridiag", inputs_compile, KERNEL_COMPILE, 1e-13, NULL},
};

static const bench_kernel user_kernel = {"file", NULL, NULL, inputs_user, KERNEL_USER | KERNEL_EVOLVES, 1e-9, NULL};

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

const char *layout_name(bench_layout layout)
{
    return layout == LAYOUT_COLUMN ? "column" : "level";
}

bool case_filters_are_valid(const bench_options *options)
{
    word_list kernel_names = {0}, scenario_names = {0};
    word_list layout_names = {{layout_name(LAYOUT_COLUMN), layout_name(LAYOUT_LEVEL)}, 2};
    for (int i = 0; i < COUNT_OF(kernels); i++)
        kernel_names.words[kernel_names.count++] = kernels[i].name;
    for (int i = 0; i < COUNT_OF(scenarios); i++)
        scenario_names.words[scenario_names.count++] = scenarios[i].name;
    return filter_is_valid(&options->kernels, "kernel", &kernel_names) &&
           filter_is_valid(&options->layouts, "layout", &layout_names) &&
           filter_is_valid(&options->scenarios, "scenario", &scenario_names);
}

/* Writes one kernel's cases in one scenario to `out`, and gives their number. */
static int add_cases(const bench_options *options, const bench_kernel *kernel, const struct scenario *scenario,
                     bench_case *out)
{
    if (!filter_allows(&options->kernels, kernel->name) || !filter_allows(&options->scenarios, scenario->name) ||
        (scenario->adjust && !(kernel->traits & KERNEL_SOLVER)))
        return 0;
    int count = 0;
    bench_layout first = kernel->traits & KERNEL_C_ORDER ? LAYOUT_LEVEL : LAYOUT_COLUMN;
    for (int size = 0; size < options->size_count; size++)
        for (int layout = first; layout <= LAYOUT_LEVEL; layout++) {
            if (!filter_allows(&options->layouts, layout_name(layout)))
                continue;
            out[count] = (bench_case){.kernel = kernel,
                                      .scenario = scenario->name,
                                      .layout = layout,
                                      .grid = options->sizes[size],
                                      .real = SCAN_F64,
                                      .threads = options->threads};
            if (scenario->adjust)
                scenario->adjust(&out[count]);
            count++;
        }
    return count;
}

bench_case *cases_select(const bench_options *options, int *count)
{
    size_t most = (size_t)options->size_count * COUNT_OF(scenarios) * COUNT_OF(kernels) * 2;
    bench_case *cases = calloc(most, sizeof *cases);
    *count = 0;
    if (!cases)
        return NULL;
    if (options->file) {
        *count = add_cases(options, &user_kernel, &scenarios[0], cases);
        return cases;
    }
    for (int scenario = 0; scenario < COUNT_OF(scenarios); scenario++)
        for (int kernel = 0; kernel < COUNT_OF(kernels); kernel++)
            *count += add_cases(options, &kernels[kernel], &scenarios[scenario], cases + *count);
    return cases;
}
