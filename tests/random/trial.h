/* One random program under one strategy, called a few times. The interpreter and the kernel are both judged by the
 * oracle. */
#ifndef SCAN_TESTS_TRIAL_H
#define SCAN_TESTS_TRIAL_H

#include "program.h"

typedef struct trial {
    uint64_t seed;
    int strategy;                        /* 0 is `auto`; each other number is a random one */
    const char *fixed_strategy, *target; /* NULL, or what to use instead of `auto`, and of a random target */
    scan_backend backend;
    bool derivatives; /* it tests the tangent and the adjoint instead */
    const part_list *pruned;
    part_list *entered;
} trial;

typedef enum verdict {
    VERDICT_COMPARED, /* at least one call gave an answer */
    VERDICT_FAULTED,  /* every call faulted, and rightly */
    VERDICT_SKIPPED,  /* every call was too much work for the oracle */
    VERDICT_DECLINED, /* the strategy does not apply */
    VERDICT_BAD_PROGRAM,
    VERDICT_BAD_COMPILE,
    VERDICT_BAD_STATUS,
    VERDICT_BAD_ANSWER,
    VERDICT_CRASHED,
    VERDICT_TIMED_OUT,
    VERDICT_COUNT
} verdict;

enum { FIRST_FAILING_VERDICT = VERDICT_BAD_PROGRAM };

/* What a call may turn out to test. The first three are the library's own report. */
typedef enum feature {
    FEATURE_THREADS,
    FEATURE_TILES,
    FEATURE_STREAMING,
    FEATURE_REQUIRED_FAULT,
    FEATURE_FAULT_ON_THREADS,
    FEATURE_EXPLAINED,
    FEATURE_FAST_MATH,
    FEATURE_FIELD_VIEW,
    FEATURE_BARRIERS,
    FEATURE_ASSERTION,
    FEATURE_NOT_FINITE,
    FEATURE_TAYLOR,
    FEATURE_SYMMETRY,
    FEATURE_SECOND_DERIVATIVE,
    FEATURE_COUNT
} feature;

/* Filled in as the trial goes, so that in shared memory it still tells what a crashed process was doing. */
typedef struct trial_notes {
    char call[4096], problem[4096];
    long calls, skipped_calls, features[FEATURE_COUNT]; /* each trial adds to these */
} trial_notes;

verdict trial_run(const trial *test, trial_notes *notes);

/* The program and strategy of a trial. A program in the field view is also made in `builder`, which may be NULL. */
random_program trial_program(arena *memory, const trial *test, scan_builder *builder);
strategy_choice trial_strategy(arena *memory, const trial *test, const random_program *program);

#endif
