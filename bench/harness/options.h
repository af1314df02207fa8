/* The benchmark's command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "base/arena.h"

enum { MAX_WORDS = 64, MAX_ROUNDS = 101 };

typedef struct word_list {
    const char *words[MAX_WORDS];
    int count;
} word_list;

/* nx x ny columns of nz levels. */
typedef struct grid_size {
    int64_t nx, ny, nz;
} grid_size;

/* From --set, or from a kernel's file. */
typedef struct setting {
    const char *name, *value;
} setting;

/* The strings point into argv or the environment. */
typedef struct bench_options {
    word_list suites, kernels, layouts, scenarios, contenders; /* filters: an empty one lets everything through */
    word_list strategies;
    grid_size sizes[MAX_WORDS];
    setting settings[MAX_WORDS];
    int size_count, setting_count, threads, rounds;
    double tune_seconds;
    const char *file, *input, *data, *python, *json, *svg, *inputs_folder;
    const char *derivative; /* "tangent", "adjoint" or NULL */
    bool quick, list, variants, help;
} bench_options;

/* Splits argv's strings in place. On bad usage it prints why and returns false. */
bool options_parse(int argc, char **argv, bench_options *options);
void options_print_help(void);

bool filter_allows(const word_list *filter, const char *name);

/* Fails, giving the choices, unless every word of `filter` is one of `names`. */
void filter_check(arena *memory, const word_list *filter, const char *what, const word_list *names);

#endif
