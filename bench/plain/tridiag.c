#include "plain.h"
#include "real.h"

/* Solves `width` columns from element `first` on, a level at a time. */
SPECIALISED void solve_tile(const scan_array *args, int64_t first, int64_t width, int64_t column_stride,
                            int64_t level_stride, real *restrict cp, real *restrict dp)
{
    const real *restrict a = (const real *)args[0].data + first, *restrict b = (const real *)args[1].data + first;
    const real *restrict c = (const real *)args[2].data + first, *restrict d = (const real *)args[3].data + first;
    real *restrict x = (real *)args[4].data + first;
    int64_t nz = args[0].shape[1];
#pragma omp simd
    for (int64_t i = 0; i < width; i++) {
        cp[i] = c[i * column_stride] / b[i * column_stride];
        dp[i] = d[i * column_stride] / b[i * column_stride];
    }
    for (int64_t k = 1; k < nz; k++) {
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            int64_t at = i * column_stride + k * level_stride, here = k * width + i;
            real m = b[at] - a[at] * cp[here - width];
            cp[here] = c[at] / m;
            dp[here] = (d[at] - a[at] * dp[here - width]) / m;
        }
    }
    real *above = dp + (nz - 1) * width;
    for (int64_t i = 0; i < width; i++)
        x[i * column_stride + (nz - 1) * level_stride] = above[i];
    for (int64_t k = nz - 2; k >= 0; k--) {
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            above[i] = dp[k * width + i] - cp[k * width + i] * above[i];
            x[i * column_stride + k * level_stride] = above[i];
        }
    }
}

void TYPED(tridiag_planes)(const plain_job *job)
{
    int64_t n = job->args[0].shape[0], nz = job->args[0].shape[1];
    plain_range share = plain_share(job, n, 16);
    int64_t size = share.width * nz + 16;
    real *cp = plain_scratch(job, 2 * size * REAL_BYTES);
    for (int64_t i = share.begin; i < share.end; i += share.width)
        solve_tile(job->args, i, plain_min(share.width, share.end - i), 1, n, cp, cp + size);
}

static void solve_column(const scan_array *args, int64_t column, real *restrict cp, real *restrict dp)
{
    int64_t nz = args[0].shape[1], first = column * nz;
    const real *restrict a = (const real *)args[0].data + first, *restrict b = (const real *)args[1].data + first;
    const real *restrict c = (const real *)args[2].data + first, *restrict d = (const real *)args[3].data + first;
    real *restrict x = (real *)args[4].data + first;
    real last_c = cp[0] = c[0] / b[0], last_d = dp[0] = d[0] / b[0];
    for (int64_t k = 1; k < nz; k++) {
        real m = b[k] - a[k] * last_c;
        last_c = cp[k] = c[k] / m;
        last_d = dp[k] = (d[k] - a[k] * last_d) / m;
    }
    real above = x[nz - 1] = last_d;
    for (int64_t k = nz - 2; k >= 0; k--)
        above = x[k] = dp[k] - cp[k] * above;
}

void TYPED(tridiag_columns)(const plain_job *job)
{
    int64_t nz = job->args[0].shape[1];
    plain_range share = plain_share(job, job->args[0].shape[0], 1);
    real *cp = plain_scratch(job, 2 * nz * REAL_BYTES);
    for (int64_t i = share.begin; i < share.end; i++)
        solve_column(job->args, i, cp, cp + nz);
}

/* Several columns in step hide the divider's latency. */
void TYPED(tridiag_groups)(const plain_job *job)
{
    int64_t nz = job->args[0].shape[1], width = job->width;
    plain_range share = plain_share(job, job->args[0].shape[0], width);
    real *cp = plain_scratch(job, 2 * width * nz * REAL_BYTES), *dp = cp + width * nz;
    int64_t i = share.begin;
    for (; i + width <= share.end; i += width)
        switch (width) {
        case 4: solve_tile(job->args, i * nz, 4, nz, 1, cp, dp); break;
        case 8: solve_tile(job->args, i * nz, 8, nz, 1, cp, dp); break;
        default: solve_tile(job->args, i * nz, width, nz, 1, cp, dp); break;
        }
    for (; i < share.end; i++)
        solve_column(job->args, i, cp, dp);
}
