/* The kernels whose inputs are random numbers. */
#include "inputs.h"

#include <stdio.h>

enum { SPECTRAL_POINTS = 16, FILLED_COMPONENTS = 512, SPECIES = 5 };

/* The columns that one call sees. */
static grid_size call_grid(const bench_problem *problem)
{
    const bench_case *setup = &problem->setup;
    return setup->block ? (grid_size){setup->block, 1, setup->grid.nz} : setup->grid;
}

bool inputs_tridiag(bench_problem *problem)
{
    grid_size grid = call_grid(problem);
    scan_dtype real = problem->setup.real;
    int64_t n = grid.nx * grid.ny;
    bench_field *a = ADD_FIELD(problem, "a", SCAN_INPUT, real, n, grid.nz);
    bench_field *b = ADD_FIELD(problem, "b", SCAN_INPUT, real, n, grid.nz);
    bench_field *c = ADD_FIELD(problem, "c", SCAN_INPUT, real, n, grid.nz);
    bench_field *d = ADD_FIELD(problem, "d", SCAN_INPUT, real, n, grid.nz);
    ADD_FIELD(problem, "x", SCAN_OUTPUT, real, n, grid.nz);
    if (!problem_allocate(problem))
        return false;
    field_randomize(a, -1, 0);
    field_randomize(b, 3, 4);
    field_randomize(c, -1, 0);
    field_randomize(d, 0, 1);
    return true;
}

/* The arrays only serve to check what was compiled. */
bool inputs_compile(bench_problem *problem)
{
    problem->setup.grid = (grid_size){64, 32, 80};
    return inputs_tridiag(problem);
}

bool inputs_advection(bench_problem *problem)
{
    static const char *const names[] = {"utens_stage", "u_stage", "u_pos", "utens"};
    grid_size grid = call_grid(problem);
    scan_dtype real = problem->setup.real;
    for (int i = 0; i < COUNT_OF(names); i++)
        ADD_FIELD(problem, names[i], i == 0 ? SCAN_IN_PLACE : SCAN_INPUT, real, grid.nx, grid.ny, grid.nz);
    bench_field *wcon = ADD_FIELD(problem, "wcon", SCAN_INPUT, real, grid.nx + 1, grid.ny, grid.nz);
    bench_field *dtr = problem_add(problem, "dtr", SCAN_INPUT, real, 0, NULL);
    if (!problem_allocate(problem))
        return false;
    for (int i = 0; i < COUNT_OF(names); i++)
        field_randomize(&problem->fields[i], 0, 1);
    field_randomize(wcon, -0.1, 0.1);
    field_randomize(dtr, 0.15, 0.15);
    return true;
}

bool inputs_diffusion(bench_problem *problem)
{
    grid_size grid = problem->setup.grid;
    bench_field *f = ADD_FIELD(problem, "f", SCAN_INPUT, SCAN_F64, grid.nx, grid.ny, grid.nz);
    bench_field *coeff = ADD_FIELD(problem, "coeff", SCAN_INPUT, SCAN_F64, grid.nx, grid.ny, grid.nz);
    ADD_FIELD(problem, "out", SCAN_OUTPUT, SCAN_F64, grid.nx, grid.ny, grid.nz);
    if (!problem_allocate(problem))
        return false;
    field_randomize(f, 0, 1);
    field_randomize(coeff, 0, 0.1);
    return true;
}

/* Turns each column of thicknesses into interfaces that rise from 0 to 1. */
static void accumulate_interfaces(bench_field *field)
{
    int64_t top = field->shape[1] - 1;
#pragma omp parallel for
    for (int64_t i = 0; i < field->shape[0]; i++) {
        *field_at(field, i, 0) = 0;
        for (int64_t k = 1; k <= top; k++)
            *field_at(field, i, k) += *field_at(field, i, k - 1);
        for (int64_t k = 1; k <= top; k++)
            *field_at(field, i, k) /= *field_at(field, i, top);
    }
}

bool inputs_remap(bench_problem *problem)
{
    grid_size grid = problem->setup.grid;
    int64_t n = grid.nx * grid.ny;
    bench_field *x = ADD_FIELD(problem, "x", SCAN_INPUT, SCAN_F64, n, grid.nz + 1);
    bench_field *q = ADD_FIELD(problem, "q", SCAN_INPUT, SCAN_F64, n, grid.nz);
    bench_field *y = ADD_FIELD(problem, "y", SCAN_INPUT, SCAN_F64, n, grid.nz + 1);
    ADD_FIELD(problem, "out", SCAN_OUTPUT, SCAN_F64, n, grid.nz);
    if (!problem_allocate(problem))
        return false;
    field_randomize(x, 0.7, 1.3);
    field_randomize(q, 0, 1);
    field_randomize(y, 0.95, 1.05);
    accumulate_interfaces(x);
    accumulate_interfaces(y);
    return true;
}

/* Fewer columns make up for the spectral axis, so that an array is as large as the other kernels'. */
bool inputs_longwave(bench_problem *problem)
{
    grid_size *grid = &problem->setup.grid;
    grid->ny = (grid->ny + SPECTRAL_POINTS - 1) / SPECTRAL_POINTS;
    int64_t n = grid->nx * grid->ny;
    bench_field *tau = ADD_FIELD(problem, "tau", SCAN_INPUT, SCAN_F64, n, grid->nz, SPECTRAL_POINTS);
    bench_field *planck = ADD_FIELD(problem, "planck", SCAN_INPUT, SCAN_F64, n, grid->nz + 1, SPECTRAL_POINTS);
    bench_field *ground = ADD_FIELD(problem, "ground", SCAN_INPUT, SCAN_F64, n, SPECTRAL_POINTS);
    bench_field *emissivity = problem_add(problem, "emissivity", SCAN_INPUT, SCAN_F64, 0, NULL);
    ADD_FIELD(problem, "net", SCAN_OUTPUT, SCAN_F64, n, grid->nz + 1);
    if (!problem_allocate(problem))
        return false;
    field_randomize(tau, 0, 0.5);
    field_randomize(planck, 3, 8);
    field_randomize(ground, 7, 9);
    field_randomize(emissivity, 0.98, 0.98);
    snprintf(problem->note, sizeof problem->note, "%d spectral points", SPECTRAL_POINTS);
    return true;
}

/* As many components in all as the other kernels have points. */
bool inputs_fill_mask(bench_problem *problem)
{
    grid_size grid = problem->setup.grid;
    int64_t n = grid.nx * grid.ny * grid.nz / FILLED_COMPONENTS + 1;
    problem->setup.grid = (grid_size){n, 1, FILLED_COMPONENTS};
    bench_field *a = ADD_FIELD(problem, "a", SCAN_INPUT, SCAN_F64, n);
    bench_field *mask = ADD_FIELD(problem, "mask", SCAN_INPUT, SCAN_F64, FILLED_COMPONENTS);
    ADD_FIELD(problem, "bf", SCAN_OUTPUT, SCAN_F64, n, FILLED_COMPONENTS);
    if (!problem_allocate(problem))
        return false;
    field_randomize(a, -1, 1);
    field_randomize(mask, 0, 1);
    return true;
}

/* An eighth of the columns, since each point has a matrix. Its diagonal dominates. */
bool inputs_species(bench_problem *problem)
{
    grid_size *grid = &problem->setup.grid;
    grid->ny = (grid->ny + 7) / 8;
    int64_t n = grid->nx * grid->ny;
    bench_field *a = ADD_FIELD(problem, "a", SCAN_INPUT, SCAN_F64, n, grid->nz, SPECIES, SPECIES);
    bench_field *b = ADD_FIELD(problem, "b", SCAN_INPUT, SCAN_F64, n, grid->nz, SPECIES);
    ADD_FIELD(problem, "q", SCAN_OUTPUT, SCAN_F64, n, grid->nz, SPECIES);
    if (!problem_allocate(problem))
        return false;
    field_randomize(a, 0, 1);
    field_randomize(b, 0, 1);
    for (int64_t point = 0; point < n * grid->nz; point++)
        for (int s = 0; s < SPECIES; s++)
            field_at(a, point % n, point / n)[s * (a->strides[2] + a->strides[3])] += SPECIES;
    return true;
}

/* The side is twice nx: 1024 on the default grid. */
bool inputs_matmul(bench_problem *problem)
{
    int64_t side = 2 * problem->setup.grid.nx;
    problem->setup.grid = (grid_size){side, side, side};
    problem->setup.real = SCAN_F32;
    bench_field *a = ADD_FIELD(problem, "A", SCAN_INPUT, SCAN_F32, side, side);
    bench_field *b = ADD_FIELD(problem, "B", SCAN_INPUT, SCAN_F32, side, side);
    ADD_FIELD(problem, "C", SCAN_OUTPUT, SCAN_F32, side, side);
    if (!problem_allocate(problem))
        return false;
    field_randomize(a, -1, 1);
    field_randomize(b, -1, 1);
    return true;
}
