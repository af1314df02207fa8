#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "results.h"

/* Fails if the contender filter names one that does not exist. */
void contender_filter_check(arena *memory, const bench_options *options);

/* Checks and times every contender of one case. `progress` heads the progress lines. The caller frees the rows. */
void measure_case(const bench_case *setup, const bench_options *options, const char *progress, case_result *result);

#endif
