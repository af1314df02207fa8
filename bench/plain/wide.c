/* The kernels with wide values: a row that is filled and masked, and a small dense solve at every point. */
#include "plain.h"

enum { SPECIES = 5 };

void fill_mask_rows(const plain_job *job)
{
    const double *a = job->args[0].data, *restrict mask = job->args[1].data;
    double *restrict out = job->args[2].data;
    int width = (int)job->args[1].shape[0];
    plain_range share = plain_share(job, job->args[0].shape[0], 1);
    for (int64_t i = share.begin; i < share.end; i++)
        for (int j = 0; j < width; j++)
            out[i * width + j] = a[i] * (j + 1.5) * mask[j];
}

void fill_mask_planes(const plain_job *job)
{
    const double *restrict a = job->args[0].data, *mask = job->args[1].data;
    double *restrict out = job->args[2].data;
    int64_t n = job->args[0].shape[0];
    plain_range share = plain_share(job, n, 8);
    for (int j = 0; j < job->args[1].shape[0]; j++)
        for (int64_t i = share.begin; i < share.end; i++)
            out[j * n + i] = a[i] * (j + 1.5) * mask[j];
}

/* One point. Entry (r, c) of its matrix is at r * row + c * column, and each vector's entries are `entry` apart. */
static inline __attribute__((always_inline)) void solve(const double *a, int64_t row, int64_t column, const double *b,
                                                        const double *above, double weight, double *q, int64_t entry)
{
    double m[SPECIES][SPECIES], v[SPECIES];
#pragma GCC unroll 5
    for (int r = 0; r < SPECIES; r++) {
        v[r] = b[r * entry] + weight * above[r * entry];
#pragma GCC unroll 5
        for (int c = 0; c < SPECIES; c++)
            m[r][c] = a[r * row + c * column];
    }
#pragma GCC unroll 5
    for (int p = 0; p < SPECIES; p++) {
        m[p][p] = 1 / m[p][p];
#pragma GCC unroll 5
        for (int r = p + 1; r < SPECIES; r++) {
            double factor = m[r][p] * m[p][p];
            v[r] -= factor * v[p];
#pragma GCC unroll 5
            for (int c = p + 1; c < SPECIES; c++)
                m[r][c] -= factor * m[p][c];
        }
    }
#pragma GCC unroll 5
    for (int r = SPECIES - 1; r >= 0; r--) {
#pragma GCC unroll 5
        for (int c = r + 1; c < SPECIES; c++)
            v[r] -= m[r][c] * v[c];
        q[r * entry] = v[r] *= m[r][r];
    }
}

void species_columns(const plain_job *job)
{
    const double *a = job->args[0].data, *b = job->args[1].data;
    double *q = job->args[2].data;
    int64_t nz = job->args[0].shape[1];
    plain_range share = plain_share(job, job->args[0].shape[0], 1);
    for (int64_t i = share.begin; i < share.end; i++)
        for (int64_t k = 0, at = i * nz * SPECIES; k < nz; k++, at += SPECIES)
            solve(a + at * SPECIES, SPECIES, 1, b + at, k ? q + at - SPECIES : b + at, k ? 0.5 : 0, q + at, 1);
}

void species_planes(const plain_job *job)
{
    const double *a = job->args[0].data, *b = job->args[1].data;
    double *q = job->args[2].data;
    int64_t n = job->args[0].shape[0], nz = job->args[0].shape[1];
    plain_range share = plain_share(job, n, 8);
    for (int64_t k = 0; k < nz; k++) {
        const double *above = k ? q + (k - 1) * n : b;
#pragma omp simd
        for (int64_t i = share.begin; i < share.end; i++)
            solve(a + k * n + i, n * nz, n * nz * SPECIES, b + k * n + i, above + i, k ? 0.5 : 0, q + k * n + i,
                  n * nz);
    }
}
