/* What the small benchmark programs share. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void require(scan_status status)
{
    if (status != SCAN_OK) {
        fprintf(stderr, "%s\n", scan_last_error());
        exit(EXIT_FAILURE);
    }
}

static inline double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the samples. */
static inline double median(double *samples, int count)
{
    qsort(samples, (size_t)count, sizeof *samples, by_value);
    return samples[count / 2];
}

/* The caller frees them. */
static inline scan_options *uncached_options(scan_order order, const char *strategy)
{
    scan_options *options;
    unsetenv("SCAN_CACHE_DIR");
    require(scan_options_new(&options));
    require(scan_options_set_order(options, order));
    require(scan_options_force_strategy(options, strategy));
    require(scan_options_set_cache_dir(options, "off"));
    return options;
}

static inline scan_kernel *compile_uncached(const scan_program *program, scan_order order, const char *strategy)
{
    scan_options *options = uncached_options(order, strategy);
    scan_kernel *kernel;
    require(scan_jit_compile(program, options, &kernel));
    scan_options_free(options);
    return kernel;
}

#endif
