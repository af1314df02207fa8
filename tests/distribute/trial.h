/* Runs a program split across a group, and whole in the interpreter, and compares the bits. Every process of the group
 * makes the same trial. */
#ifndef SCAN_TESTS_SPLIT_TRIAL_H
#define SCAN_TESTS_SPLIT_TRIAL_H

#include "support/arrays.h"

#include <scanjit/group.h>

typedef struct split_trial {
    const char *text, *case_file; /* one of them; the file is below tests/cases */
    const char *sizes;            /* sizes and integer scalar inputs, such as "n=13 nz=5" */
    const char *split;            /* as scan_group_compile takes it, but with every count of parts or with one size */
    scan_backend backend;
    const char *strategy;
    test_layout layout;
    bool mix_layouts; /* instead, each member takes another of test_layouts */
    uint64_t seed;    /* of the values and the cuts */
    double low, high; /* of the values; if both are 0, -4 and 4 */
    void (*adjust)(const char *name, const scan_array *whole);
} split_trial;

typedef enum split_verdict {
    SPLIT_SAME,
    SPLIT_FAULTED,    /* both have given the same status for an error */
    SPLIT_OVERLOOKED, /* only the whole run has met a fault, on which no output depends */
    SPLIT_REFUSED,
    SPLIT_WRONG,
    SPLIT_VERDICT_COUNT
} split_verdict;

/* Calls one kernel several times: with even cuts, then twice with the same uneven ones, then with others. */
split_verdict split_trial_run(scan_group *group, const split_trial *test);

/* The library's message, or what went wrong, in this thread's latest trial. */
const char *split_trial_message(void);

#endif
