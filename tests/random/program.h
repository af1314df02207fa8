/* Random well-typed programs, and random strategies for them. */
#ifndef SCAN_TESTS_PROGRAM_H
#define SCAN_TESTS_PROGRAM_H

#include "base/arena.h"
#include "dice.h"

typedef VEC(const char *) name_list;

/* Its arguments have the sizes n (columns), m and nz (levels). The integer inputs `first` and `past` must lie in
 * 0..nz + 1; any other input may hold anything. */
typedef struct random_program {
    const char *text;
    name_list loops, arrays;
    name_list exact_loops; /* those with no float in their state, which reducePar and scanPar may regroup */
} random_program;

/* The answer is one that the language promises: it depends neither on a NaN's sign nor on equal keys of a scatter.
 * Few programs can fault, except on columns of fewer than four levels. */
random_program random_program_new(arena *memory, dice *rolls);

/* It always parses, and uses no rule that may change the answer. */
const char *random_strategy(arena *memory, dice *rolls, const random_program *program);

#endif
