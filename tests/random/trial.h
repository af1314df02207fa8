/* One random program under one strategy, called a few times and compared with the interpreter. */
#ifndef SCAN_TESTS_TRIAL_H
#define SCAN_TESTS_TRIAL_H

#include "program.h"

#include <scanjit/scanjit.h>

typedef struct trial {
    uint64_t seed;
    int strategy;                        /* 0 is `auto`; each other number is a random one */
    const char *fixed_strategy, *target; /* NULL, or what to use instead of `auto`, and of the host */
    scan_backend backend;
    const part_list *pruned;
    part_list *entered;
} trial;

typedef enum verdict {
    VERDICT_COMPARED, /* at least one call gave an answer */
    VERDICT_FAULTED,  /* the interpreter refused every call */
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

/* Filled in as the trial goes, so that in shared memory it still tells what a crashed process was doing. */
typedef struct trial_notes {
    char call[2048], problem[4096];
} trial_notes;

verdict trial_run(const trial *test, trial_notes *notes);

/* The program and strategy of a trial. */
random_program trial_program(arena *memory, const trial *test);
const char *trial_strategy(arena *memory, const trial *test, const random_program *program);

#endif
