/* A mesh of triangles on an nx x ny patch, numbered row by row. Inner vertices have six edges; the rim has fewer. */
#include "inputs.h"

#include <stdio.h>
#include <string.h>

enum { SLOTS = 6 };

static int32_t *entry(const bench_field *table, int64_t row, int64_t slot)
{
    return (int32_t *)table->data + row * table->strides[0] + slot * table->strides[1];
}

static void add_edge(bench_field *e2v, bench_field *v2e, int64_t edge, const int64_t ends[2])
{
    for (int end = 0; end < 2; end++) {
        int64_t slot = 0;
        while (*entry(v2e, ends[end], slot) >= 0)
            slot++;
        *entry(v2e, ends[end], slot) = (int32_t)edge;
        *entry(e2v, edge, end) = (int32_t)ends[end];
    }
}

static void connect(bench_field *e2v, bench_field *v2e, grid_size grid)
{
    static const int steps[][2] = {{1, 0}, {0, 1}, {1, 1}};
    memset(v2e->data, 0xff, v2e->bytes);
    int64_t edges = 0;
    for (int64_t vertex = 0; vertex < grid.nx * grid.ny; vertex++)
        for (int step = 0; step < COUNT_OF(steps); step++) {
            int64_t i = vertex % grid.nx + steps[step][0], j = vertex / grid.nx + steps[step][1];
            if (i < grid.nx && j < grid.ny)
                add_edge(e2v, v2e, edges++, (int64_t[]){vertex, j * grid.nx + i});
        }
}

bool inputs_nabla(bench_problem *problem)
{
    grid_size grid = problem->setup.grid;
    int64_t vertices = grid.nx * grid.ny, edges = 3 * vertices - 2 * (grid.nx + grid.ny) + 1;
    if (edges > INT32_MAX)
        return problem_fail(problem, "%lld edges are too many for an i32 table", (long long)edges);
    bench_field *p = ADD_FIELD(problem, "p", SCAN_INPUT, SCAN_F64, vertices, grid.nz);
    bench_field *normal = ADD_FIELD(problem, "normal", SCAN_INPUT, SCAN_F64, edges, 2);
    bench_field *volume = ADD_FIELD(problem, "volume", SCAN_INPUT, SCAN_F64, vertices);
    bench_field *e2v = ADD_FIELD(problem, "e2v", SCAN_INPUT, SCAN_I32, edges, 2);
    bench_field *v2e = ADD_FIELD(problem, "v2e", SCAN_INPUT, SCAN_I32, vertices, SLOTS);
    ADD_FIELD(problem, "dx", SCAN_OUTPUT, SCAN_F64, vertices, grid.nz);
    ADD_FIELD(problem, "dy", SCAN_OUTPUT, SCAN_F64, vertices, grid.nz);
    if (!problem_allocate(problem))
        return false;
    field_randomize(p, 0, 1);
    field_randomize(normal, -1, 1);
    field_randomize(volume, 0.5, 1.5);
    connect(e2v, v2e, grid);
    snprintf(problem->note, sizeof problem->note, "generated mesh of %lld edges", (long long)edges);
    return true;
}
