/* One case's arrays. They lie in one shared mapping, so that peers in other processes run on the same pages. */
#ifndef BENCH_PROBLEM_H
#define BENCH_PROBLEM_H

#include "cases.h"

enum { MAX_FIELDS = 128, MESSAGE_SIZE = 512 };

/* A packed array; on blocks, if it has columns, one such array for each block, end to end. */
typedef struct bench_field {
    const char *name;
    bool has_columns; /* as its first axis */
    scan_role role;
    scan_dtype dtype;
    int rank;
    int64_t shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
    int64_t last_shape[SCAN_MAX_RANK]; /* the part of the last block that is in use */
    size_t offset, block_bytes, bytes;
    char *data;
    char *initial;  /* of a field updated in place */
    char *expected; /* of any field that is written */
} bench_field;

typedef struct bench_problem {
    bench_case setup; /* with the grid and element type that the kernel uses */
    const bench_options *options;
    arena *arena;
    const char *source;                /* the kernel's, in this case's element type */
    scan_program *program, *nonlinear; /* the second is NULL unless the first is its derivative */
    bench_field fields[MAX_FIELDS];
    int count;
    int64_t blocks, last_columns;
    int descriptor;
    char *memory;
    size_t bytes;
    bool too_large;
    char note[MESSAGE_SIZE]; /* where the data came from, or why there is none */
} bench_problem;

/* Makes the case's arrays and inputs. On failure the note says why. Either way, call problem_close. */
bool problem_open(bench_problem *problem, const bench_case *setup, const bench_options *options);
void problem_close(bench_problem *problem);

/* For inputs_make: declare the program's arguments in call order, with one call's shapes, then allocate. */
void problem_add(bench_problem *problem, const int64_t *shape);
void problem_allocate(bench_problem *problem);

/* Sets the note and returns false. */
__attribute__((format(printf, 2, 3))) bool problem_fail(bench_problem *problem, const char *format, ...);

/* Fills a field with values from [low, high) that depend only on its name and their place in memory. */
void field_randomize(bench_field *field, double low, double high);

/* The arguments of one block's call. */
void problem_arguments(const bench_problem *problem, int64_t block, scan_array *args);

/* The bytes that a call must read and write at least. */
double problem_traffic(const bench_problem *problem);

/* Gives the fields that are updated in place their first contents. */
void problem_restore(bench_problem *problem);

/* The same, and poisons the other outputs, so that a contender cannot pass with another's answer. */
void problem_reset(bench_problem *problem);

/* Takes the present outputs as the right ones. */
void problem_keep_answer(bench_problem *problem);

/* Whether the outputs are within `tolerance` of the kept ones, as a share of each one's largest magnitude. Integers
 * must be equal, except where a derivative has a tolerance. Unless the tolerance is 0, the kernel's share of flips may
 * be any finite distance off. If the answer is wrong, `message` gets a difference. */
bool problem_check(const bench_problem *problem, double tolerance, char message[MESSAGE_SIZE]);

#endif
