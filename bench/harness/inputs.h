/* A case's inputs. The functions report errors with fail(). */
#ifndef BENCH_INPUTS_H
#define BENCH_INPUTS_H

#include "cli/field.h"
#include "problem.h"

/* Parses the program, settles its sizes, allocates its arguments, and fills them from the settings and the recipe. */
void inputs_make(bench_problem *problem);

/* Rebinds the inputs by the kernel's recipe, or from its real data. */
void recipe_run(bench_problem *problem);

bool netcdf_file_has(arena *memory, const char *path, const char *name);
field netcdf_read_whole(arena *memory, const char *path, const char *name, const parameter *declared);

#endif
