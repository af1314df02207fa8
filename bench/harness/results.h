/* What was measured, and the ways to write it. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "problem.h"

#include <stdio.h>

enum { MAX_ROWS = 2 * MAX_WORDS + 16 };

/* Stands for the strategy that scan_tune finds. */
#define TUNED "tuned"

/* The contender that runs the kernel itself, beside its derivative. */
#define NONLINEAR "nonlinear"

#define FORTRAN "fortran"

typedef enum result_status { RESULT_MEASURED, RESULT_SKIPPED, RESULT_FAILED } result_status;

/* One contender in one case. Times are seconds a call. A figure that does not apply is NaN. */
typedef struct result_row {
    const char *name;
    const char *strategy; /* NULL unless it is scanjit */
    result_status status;
    char label[MESSAGE_SIZE], message[MESSAGE_SIZE];
    double samples[MAX_ROUNDS];
    int sample_count;
    double median;
    double spread;      /* the interquartile range over the median */
    double bandwidth;   /* GB/s */
    double point_time;  /* nanoseconds for each point of the grid */
    double passes;      /* the median over the streaming pass's */
    double relative;    /* the median over that of scanjit's first strategy */
    double extra_bytes; /* the growth of private memory in the first call */
} result_row;

typedef struct case_result {
    bench_case setup;
    result_status status; /* failed if any row failed */
    char note[MESSAGE_SIZE];
    result_row *rows;
    int row_count;
} case_result;

/* A rival's time over one strategy's, across the base cases of a suite in one layout. */
typedef struct headline {
    bench_suite suite;
    const char *strategy;
    const char *rival;  /* "best peer", TUNED or NONLINEAR */
    const char *layout; /* or "overall" */
    int cases;
    double mean, worst; /* the mean is geometric */
    const bench_case *worst_case;
} headline;

typedef struct run_result {
    char command[1024], cpu[128], date[32];
    case_result *cases;
    int count;
    VEC(headline) headlines;
} run_result;

/* The least median of a strategy's or a peer's rows. It is NaN if there are none, or if one of them failed. */
double best_time(const case_result *result, const char *who);

bool case_is_in_headline(const bench_case *setup);

/* Works the headlines out afresh from the cases so far. */
void headlines_update(arena *memory, run_result *run);

/* Such as "tridiag, columns fastest, f64, 512x512x80, 2 threads (base)". */
void case_title(const bench_case *setup, char title[MESSAGE_SIZE]);

void table_write_case(FILE *out, const case_result *result);
void table_write_headlines(FILE *out, const run_result *run);
void json_write(FILE *out, const run_result *run);
void svg_write(FILE *out, const run_result *run);
void svg_write_escaped(FILE *out, const char *text);

/* The chart is for a run that has only the physics suites, and has timed scanjit beside Fortran. */
bool chart_suits(const run_result *run);
void chart_write(FILE *out, const run_result *run);

#endif
