#include "plain.h"
#include "real.h"

static const real half = (real)0.5, quarter = (real)0.25;

/* The fields at the first column of a tile. `east` is wcon one step along i. */
typedef struct advection_tile {
    real *tendency;
    const real *u, *u_pos, *utens, *wcon, *east;
    real dtr;
    int64_t nz;
} advection_tile;

static advection_tile tile_at(const scan_array *args, int64_t i, int64_t j)
{
    int64_t at = i * args[0].strides[0] + j * args[0].strides[1];
    const real *wcon = (const real *)args[4].data + i * args[4].strides[0] + j * args[4].strides[1];
    return (advection_tile){(real *)args[0].data + at,
                            (const real *)args[1].data + at,
                            (const real *)args[2].data + at,
                            (const real *)args[3].data + at,
                            wcon,
                            wcon + args[4].strides[0],
                            *(const real *)args[5].data,
                            args[0].shape[2]};
}

typedef struct reduced_row {
    real cp, dp;
} reduced_row;

/* Eliminates one point, given the level below's `cp` and `dp`. `at` indexes the fields and `w_at` wcon. */
SPECIALISED reduced_row eliminate(const advection_tile *t, int64_t at, int64_t stride, int64_t w_at, int64_t w_stride,
                                  bool has_below, bool has_above, real cp, real dp)
{
    real a = 0, c = 0, d = t->dtr * t->u_pos[at] + t->utens[at] + t->tendency[at];
    if (has_below) {
        a = -half * quarter * (t->east[w_at] + t->wcon[w_at]);
        d -= a * (t->u[at - stride] - t->u[at]);
    }
    if (has_above) {
        c = half * quarter * (t->east[w_at + w_stride] + t->wcon[w_at + w_stride]);
        d -= c * (t->u[at + stride] - t->u[at]);
    }
    real m = 1 / (t->dtr - a - c - a * cp);
    return (reduced_row){c * m, (d - a * dp) * m};
}

typedef struct tile_strides {
    int64_t column, level, w_level;
} tile_strides;

SPECIALISED void eliminate_level(const advection_tile *t, int64_t k, int64_t width, tile_strides s, bool has_below,
                                 bool has_above, real *restrict cp, real *restrict dp)
{
    INDEPENDENT
    for (int64_t i = 0; i < width; i++) {
        int64_t here = k * width + i;
        reduced_row row =
            eliminate(t, i * s.column + k * s.level, s.level, i * s.column + k * s.w_level, s.w_level, has_below,
                      has_above, has_below ? cp[here - width] : 0, has_below ? dp[here - width] : 0);
        cp[here] = row.cp;
        dp[here] = row.dp;
    }
}

SPECIALISED void solve_tile(advection_tile t, int64_t width, tile_strides s, real *restrict cp, real *restrict dp)
{
    eliminate_level(&t, 0, width, s, false, true, cp, dp);
    for (int64_t k = 1; k < t.nz - 1; k++)
        eliminate_level(&t, k, width, s, true, true, cp, dp);
    eliminate_level(&t, t.nz - 1, width, s, true, false, cp, dp);
    /* The top level's cp is 0, so its own dp can stand for the level above it. */
    real *x = dp + (t.nz - 1) * width;
    for (int64_t k = t.nz - 1; k >= 0; k--) {
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            int64_t at = i * s.column + k * s.level;
            x[i] = dp[k * width + i] - cp[k * width + i] * x[i];
            t.tendency[at] = t.dtr * (x[i] - t.u_pos[at]);
        }
    }
}

void TYPED(advection_rows)(const plain_job *job)
{
    const scan_array *args = job->args;
    int64_t nx = args[0].shape[0], width = job->width ? plain_min(job->width, nx) : nx;
    int64_t size = width * args[0].shape[2] + 16;
    plain_range share = plain_share(job, args[0].shape[1], 1);
    real *cp = plain_scratch(job, 2 * size * REAL_BYTES);
    tile_strides strides = {1, args[0].strides[2], args[4].strides[2]};
    for (int64_t j = share.begin; j < share.end; j++)
        for (int64_t i = 0; i < nx; i += width)
            solve_tile(tile_at(args, i, j), plain_min(width, nx - i), strides, cp, cp + size);
}

static void solve_column(advection_tile t, real *restrict cp, real *restrict dp)
{
    reduced_row row = eliminate(&t, 0, 1, 0, 1, false, true, 0, 0);
    cp[0] = row.cp;
    dp[0] = row.dp;
    for (int64_t k = 1; k < t.nz - 1; k++) {
        row = eliminate(&t, k, 1, k, 1, true, true, row.cp, row.dp);
        cp[k] = row.cp;
        dp[k] = row.dp;
    }
    real x = eliminate(&t, t.nz - 1, 1, t.nz - 1, 1, true, false, row.cp, row.dp).dp;
    t.tendency[t.nz - 1] = t.dtr * (x - t.u_pos[t.nz - 1]);
    for (int64_t k = t.nz - 2; k >= 0; k--) {
        x = dp[k] - cp[k] * x;
        t.tendency[k] = t.dtr * (x - t.u_pos[k]);
    }
}

/* With levels fastest, i and j run as one axis in every field, wcon included. */
void TYPED(advection_columns)(const plain_job *job)
{
    const int64_t *shape = job->args[0].shape;
    plain_range share = plain_share(job, shape[0] * shape[1], 1);
    real *cp = plain_scratch(job, 2 * shape[2] * REAL_BYTES);
    for (int64_t j = share.begin; j < share.end; j++)
        solve_column(tile_at(job->args, 0, j), cp, cp + shape[2]);
}

void TYPED(advection_groups)(const plain_job *job)
{
    const int64_t *shape = job->args[0].shape;
    int64_t width = job->width;
    plain_range share = plain_share(job, shape[0] * shape[1], width);
    real *cp = plain_scratch(job, 2 * width * shape[2] * REAL_BYTES), *dp = cp + width * shape[2];
    tile_strides strides = {shape[2], 1, 1};
    int64_t j = share.begin;
    for (; j + width <= share.end; j += width)
        switch (width) {
        case 4: solve_tile(tile_at(job->args, 0, j), 4, strides, cp, dp); break;
        case 8: solve_tile(tile_at(job->args, 0, j), 8, strides, cp, dp); break;
        default: solve_tile(tile_at(job->args, 0, j), width, strides, cp, dp); break;
        }
    for (; j < share.end; j++)
        solve_column(tile_at(job->args, 0, j), cp, dp);
}
