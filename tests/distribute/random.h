/* Seeded trials: a program of tests/random split along each of its sizes, and one on a grid that is made of stencils,
 * sweeps, reductions and loops over time. */
#ifndef SCAN_TESTS_SPLIT_RANDOM_H
#define SCAN_TESTS_SPLIT_RANDOM_H

#include "base/arena.h"
#include "random/dice.h"
#include "trial.h"

typedef struct random_tally {
    int of[SPLIT_VERDICT_COUNT];
    bool shows_refusals;
} random_tally;

/* Prints each trial that goes wrong. */
void try_random_splits(scan_group *group, uint64_t seed, scan_backend backend, random_tally *tally);

/* Its sizes are nx and ny, its integer inputs `shift` and `steps`, and it can be split along both. */
const char *random_grid_program(arena *memory, dice *rolls);

#endif
