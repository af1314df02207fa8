/* Random well-typed programs, and random strategies for them. */
#ifndef SCAN_TESTS_PROGRAM_H
#define SCAN_TESTS_PROGRAM_H

#include "base/arena.h"
#include "dice.h"

#include <scanjit/scanjit.h>

typedef VEC(const char *) name_list;

/* Its arguments have the sizes n (columns), m and nz (levels). The integer inputs `first` and `past` must lie in
 * 0..nz + 1. Any other input may hold anything; those whose names begin with `far` serve as bounds and indices. */
typedef struct random_program {
    const char *text;
    name_list loops, arrays;
    name_list exact_loops; /* those with no float in their state, which reducePar and scanPar may regroup */
    name_list far_loops;   /* exact ones too, whose bounds may be near the ends of i64 */
    bool is_built;         /* the program is in a builder, and the text only says what it means */
} random_program;

/* The answer is one that the language promises: it depends neither on a NaN's sign nor on equal keys of a scatter.
 * Most programs fault only on columns of fewer than four levels. One for a device more often needs barriers. */
random_program random_program_new(arena *memory, dice *rolls, bool for_device);

/* Shifts, broadcasts and scan operators. `builder` may be NULL. */
random_program random_field_program(arena *memory, dice *rolls, scan_builder *builder);

typedef struct strategy_choice {
    const char *text;
    const char *reference; /* NULL, unless `text` has fastMath: then another strategy that must give the same bits */
} strategy_choice;

/* It always parses, and but for fastMath it uses no rule that may change the answer. */
strategy_choice random_strategy(arena *memory, dice *rolls, const random_program *program, bool for_device);

#endif
