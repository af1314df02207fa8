/* What there is to measure: each kernel in its layouts and scenarios. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "kernels.h"

#include <scanjit/scanjit.h>

/* Columns fastest is Fortran order over the program's axes, and levels fastest is C order. */
typedef enum bench_order { ORDER_COLUMN, ORDER_LEVEL } bench_order;

typedef struct bench_layout {
    const char *name, *phrase;
    bench_order order;
    int64_t block;
    bool in_overall; /* counts in the headline's overall mean */
} bench_layout;

enum { LAYOUT_COUNT = 6 };
extern const bench_layout layouts[LAYOUT_COUNT];

typedef struct bench_case {
    const bench_kernel *kernel;
    const char *scenario;
    const bench_layout *layout;
    grid_size grid;
    scan_dtype real;
    int threads;
    int64_t block;    /* the columns in each call from the host's threads; 0 for one call on everything */
    bool like_malloc; /* every array starts 16 bytes into a page */
    bool in_process;  /* leaves out the peers that run in a process of their own */
} bench_case;

typedef VEC(bench_case) case_list;

/* The cases that pass the filters. A filter that names nothing is an error, reported with fail(). */
case_list cases_select(arena *memory, const bench_options *options);

#endif
