/* The C kernels as contenders: this file gives them their threads. */
#include "../plain/plain.h"
#include "contender.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMN = 1 << ORDER_COLUMN, LEVEL = 1 << ORDER_LEVEL, MAX_WIDTHS = 5 };

/* A width of 0 is a thread's whole share. */
static const struct plain_form {
    const char *entrant, *task;
    unsigned layouts;
    const char *label;
    plain_kernel *f64, *f32;
    int64_t widths[MAX_WIDTHS];
} forms[] = {
    {"plain-c", "tridiag", COLUMN, "whole planes", tridiag_planes_f64, tridiag_planes_f32, {0}},
    {"plain-c", "tridiag", LEVEL, "column by column", tridiag_columns_f64, tridiag_columns_f32, {0}},
    {"tiled-c", "tridiag", COLUMN, "tiles", tridiag_planes_f64, tridiag_planes_f32, {64, 128, 256, 512, 2048}},
    {"tiled-c", "tridiag", LEVEL, "columns in step", tridiag_groups_f64, tridiag_groups_f32, {4, 8, 16}},
    {"plain-c", "advection", COLUMN, "whole rows", advection_rows_f64, advection_rows_f32, {0}},
    {"plain-c", "advection", LEVEL, "column by column", advection_columns_f64, advection_columns_f32, {0}},
    {"tiled-c", "advection", COLUMN, "tiles", advection_rows_f64, advection_rows_f32, {64, 128, 256}},
    {"tiled-c", "advection", LEVEL, "columns in step", advection_groups_f64, advection_groups_f32, {4, 8, 16}},
    {"plain-c", "diffusion", COLUMN, "fused, rolling rows", diffusion_by_level, NULL, {0}},
    {"plain-c", "diffusion", LEVEL, "fused, rolling slabs", diffusion_by_slab, NULL, {0}},
    {"tiled-c", "diffusion", LEVEL, "strips", diffusion_by_slab, NULL, {8, 16, 32, 64, 128}},
    {"plain-c", "nabla", COLUMN, "level by level", nabla_by_level, NULL, {0}},
    {"plain-c", "nabla", LEVEL, "vertex by vertex", nabla_by_vertex, NULL, {0}},
    {"tiled-c", "nabla", COLUMN, "tiles", nabla_by_level, NULL, {256, 1024, 4096}},
    {"plain-c", "remap", COLUMN, "whole planes", remap_planes, NULL, {0}},
    {"plain-c", "remap", LEVEL, "column by column", remap_columns, NULL, {0}},
    {"tiled-c", "remap", COLUMN, "tiles", remap_planes, NULL, {64, 256, 1024}},
    {"plain-c", "longwave", COLUMN, "whole planes", longwave_planes, NULL, {0}},
    {"plain-c", "longwave", LEVEL, "column by column", longwave_columns, NULL, {0}},
    {"tiled-c", "longwave", COLUMN, "tiles", longwave_planes, NULL, {64, 128, 256, 1024}},
    {"plain-c", "kessler", COLUMN | LEVEL, "column by column, libm", kessler_columns, NULL, {0}},
    {"plain-c", "fill_mask", COLUMN, "component by component", fill_mask_planes, NULL, {0}},
    {"plain-c", "fill_mask", LEVEL, "row by row", fill_mask_rows, NULL, {0}},
    {"plain-c", "species", COLUMN, "whole planes, unrolled", species_planes, NULL, {0}},
    {"plain-c", "species", LEVEL, "column by column, unrolled", species_columns, NULL, {0}},
    {"plain-c", "matmul", LEVEL, "dot products", NULL, matmul_rows, {0}},
};

typedef struct plain_state {
    plain_kernel *kernel;
    int64_t width;
    plain_workspace workspaces[];
} plain_state;

static void run_on_this_thread(const bench_problem *problem, plain_state *state)
{
    int thread = omp_get_thread_num();
    scan_array args[MAX_FIELDS];
    plain_job job = {args, state->width, 0, 1, &state->workspaces[thread]};
    if (problem->setup.block) {
#pragma omp for schedule(static)
        for (int64_t block = 0; block < problem->blocks; block++) {
            problem_arguments(problem, block, args);
            state->kernel(&job);
        }
        return;
    }
    job.part = thread;
    job.parts = omp_get_num_threads();
    problem_arguments(problem, 0, args);
    state->kernel(&job);
}

static double time_plain(contender *self, int calls)
{
    double start = omp_get_wtime();
    for (int call = 0; call < calls; call++) {
#pragma omp parallel num_threads(self->problem->setup.threads)
        run_on_this_thread(self->problem, self->state);
    }
    return omp_get_wtime() - start;
}

static void close_plain(contender *self)
{
    plain_state *state = self->state;
    for (int thread = 0; thread < self->problem->setup.threads; thread++)
        free(state->workspaces[thread].memory);
    free(state);
}

static const struct plain_form *find_form(const bench_case *setup, const char *entrant)
{
    for (const struct plain_form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (strcmp(form->entrant, entrant) == 0 && strcmp(form->task, setup->kernel->peer) == 0 &&
            form->layouts & 1U << setup->layout->order)
            return form;
    return NULL;
}

open_result plain_open(contender *self, const char *detail, int variant)
{
    const bench_case *setup = &self->problem->setup;
    const struct plain_form *form = find_form(setup, detail);
    if (!form || variant == MAX_WIDTHS || (variant > 0 && form->widths[variant] == 0))
        return OPEN_NONE;
    plain_state *state = calloc(1, sizeof *state + (size_t)setup->threads * sizeof(plain_workspace));
    if (!state) {
        snprintf(self->message, sizeof self->message, "out of memory");
        return OPEN_FAILED;
    }
    state->kernel = setup->real == SCAN_F32 ? form->f32 : form->f64;
    state->width = form->widths[variant];
    self->state = state;
    self->time = time_plain;
    self->close = close_plain;
    if (state->width)
        snprintf(self->label, sizeof self->label, "%s, %d wide", form->label, (int)state->width);
    else
        snprintf(self->label, sizeof self->label, "%s", form->label);
    return OPEN_READY;
}
