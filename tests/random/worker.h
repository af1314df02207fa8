/* Trials run in workers, so that a crash or a hang is one failure with a seed. A worker is this program started again,
 * since a child that has only forked runs kernels on one thread. */
#ifndef SCAN_TESTS_WORKER_H
#define SCAN_TESTS_WORKER_H

#include "trial.h"

/* Trials are numbered across programs and their strategies. */
typedef struct progress {
    long next_trial, end;
    part_list pruned;
    verdict latest;
    trial_notes notes;
    long verdicts[2][VERDICT_COUNT]; /* under `auto`, and under random strategies */
} progress;

/* Starts a worker with this command line, through MESON_EXE_WRAPPER if that is set, and waits for it. `state` becomes
 * what the worker left, with the verdict on its last trial. */
void worker_run(char **argv, progress *state);

/* In a worker, the state that it shares with its parent; elsewhere NULL. */
progress *worker_assignment(void);

#endif
