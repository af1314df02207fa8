/* Each function declares one kernel's fields, allocates them and fills its inputs. */
#ifndef BENCH_INPUTS_H
#define BENCH_INPUTS_H

#include "problem.h"

bool inputs_tridiag(bench_problem *problem);
bool inputs_compile(bench_problem *problem);
bool inputs_advection(bench_problem *problem);
bool inputs_diffusion(bench_problem *problem);
bool inputs_nabla(bench_problem *problem);
bool inputs_remap(bench_problem *problem);
bool inputs_longwave(bench_problem *problem);
bool inputs_kessler(bench_problem *problem);
bool inputs_fill_mask(bench_problem *problem);
bool inputs_species(bench_problem *problem);
bool inputs_matmul(bench_problem *problem);
bool inputs_user(bench_problem *problem);

/* problem_add with the extents as the last arguments. */
#define ADD_FIELD(problem, name, role, dtype, ...) \
    problem_add(problem, name, role, dtype, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

#endif
