/* Runs a program through the JIT and the interpreter on guarded arrays, and compares the bits.
 *
 *     EXPECT_SAME(.text = source, .sizes = "n=13 nz=5", .strategy = "mapPar", .layout = test_layouts[1]);
 */
#ifndef SCAN_TESTS_COMPARE_H
#define SCAN_TESTS_COMPARE_H

#include "arrays.h"

typedef struct comparison {
    /* The program is the first of these that is not NULL. */
    const scan_program *program;
    const char *text;
    const char *case_file; /* below tests/cases, such as "core/tridiag.scan" */

    const char *sizes;    /* sizes and integer scalar inputs, such as "n=13 nz=5" */
    const char *strategy; /* NULL is auto */
    const char *target;   /* NULL is the host */
    int threads;          /* 0 asks OpenMP */
    test_layout layout;   /* of the JIT's arrays */
    bool mix_layouts;     /* instead, each argument takes another of test_layouts, starting from the seed */

    /* Every argument, outputs too, is filled from [low, high); if both are 0, from [-4, 4). */
    uint64_t seed;
    double low, high;
    /* If not NULL, it is called on each argument after that, once for each back end. */
    void (*adjust)(const char *name, const scan_array *array);

    /* How the interpreter must end. After an error the JIT must give the same one, and outputs are not compared. */
    scan_status expected;
    bool any_status; /* accept whichever way the interpreter ends */
} comparison;

/* NULL if the outputs agree and no padding was written; else what went wrong, until this thread's next call. */
const char *compare_backends(const comparison *test);

/* For files that include Criterion. Takes the fields of a comparison. */
#define EXPECT_SAME(...)                                                     \
    do {                                                                     \
        const char *problem_ = compare_backends(&(comparison){__VA_ARGS__}); \
        cr_assert(problem_ == NULL, "%s", problem_);                         \
    } while (0)

#endif
