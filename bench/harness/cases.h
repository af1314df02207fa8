/* What there is to measure: kernels, scenarios, and the cases that they combine into. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "options.h"

#include <scanjit/scanjit.h>

typedef struct bench_problem bench_problem;

/* Column fastest is Fortran order over the program's axes, and level fastest is C order. */
typedef enum bench_layout { LAYOUT_COLUMN, LAYOUT_LEVEL } bench_layout;

enum kernel_trait {
    KERNEL_SOLVER = 1 << 0,  /* runs in every scenario */
    KERNEL_C_ORDER = 1 << 1, /* has no columns, so one layout */
    KERNEL_EVOLVES = 1 << 2, /* a call changes the work of the next, so inputs are restored in between */
    KERNEL_COMPILE = 1 << 3, /* compiling is timed, not running */
    KERNEL_USER = 1 << 4,    /* from --file */
};

typedef struct bench_kernel {
    const char *name;
    const char *program; /* the file in kernels/ */
    const char *task;    /* what the peers are asked for */
    bool (*make_inputs)(bench_problem *problem);
    unsigned traits;
    double tolerance;           /* against plain C, as a share of the output's largest magnitude */
    const char *extra_strategy; /* run beside auto when no strategy is named */
} bench_kernel;

typedef struct bench_case {
    const bench_kernel *kernel;
    const char *scenario;
    bench_layout layout;
    grid_size grid;
    scan_dtype real;
    int threads;
    int64_t block;    /* the columns in each call from the host's threads; 0 for one call on everything */
    bool like_malloc; /* every array starts 16 bytes into a page */
    bool in_process;  /* leaves out the peers that run in a process of their own */
} bench_case;

const char *layout_name(bench_layout layout);

/* Whether the kernel, layout and scenario filters name things that exist; it prints what does not. */
bool case_filters_are_valid(const bench_options *options);

/* The cases that pass the filters, in an array to free; NULL when memory runs out. */
bench_case *cases_select(const bench_options *options, int *count);

#endif
