#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "results.h"

/* Whether the contender filter names contenders that exist; it prints what does not. */
bool contender_filter_is_valid(const bench_options *options);

/* Checks and times every contender of one case. `progress` heads the progress lines. The caller frees the rows. */
void measure_case(const bench_case *setup, const bench_options *options, const char *progress, case_result *result);

#endif
