/* The kernels, as their files describe them. docs/benchmarking.md gives the meaning of the `#:` and `#>` lines. */
#ifndef BENCH_KERNELS_H
#define BENCH_KERNELS_H

#include "options.h"

/* Each but the last has a folder. */
typedef enum bench_suite { SUITE_CORE, SUITE_PHYSICS, SUITE_ASIDE, SUITE_FILE } bench_suite;

enum kernel_trait {
    KERNEL_SCENARIOS = 1 << 0, /* runs in every scenario */
    KERNEL_ROW_MAJOR = 1 << 1, /* has no columns, so one layout */
    KERNEL_POINTWISE = 1 << 2, /* its Fortran may take any run of points for one level */
    KERNEL_FAST_MATH = 1 << 3, /* also runs with fastMath when no strategy is named */
    KERNEL_COMPILE = 1 << 4,   /* compiling is timed, not running */
};

typedef struct bench_kernel {
    const char *name, *path, *source;
    const char *peer;               /* what the peers are asked for */
    const char *recipe;             /* statements that rebind inputs, or "" */
    const char *data, *data_recipe; /* a file of real fields and the program that converts them, or NULL */
    VEC(setting) settings;          /* the file's, and then those of --set */
    bench_suite suite;
    unsigned traits;
    double tolerance; /* as a share of an output's largest magnitude */
    double flips;     /* the share of an output's elements that may be further off */
} bench_kernel;

typedef VEC(bench_kernel) kernel_list;

const char *suite_name(bench_suite suite);

/* The program of --file, or else every built-in kernel. Reports errors with fail(), as does file_text. */
kernel_list kernels_find(arena *memory, const bench_options *options);
const char *file_text(arena *memory, const char *path);

#endif
