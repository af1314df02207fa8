#include "plain.h"

/* The mean of q from `from` to `to`. `cursor` is the old layer that holds `from`, and moves to the one with `to`. */
static inline double layer_mean(const double *x, const double *q, int64_t stride, int64_t nz, double from, double to,
                                int64_t *cursor)
{
    double mass = 0, thickness = to - from;
    int64_t k = *cursor;
    for (; k < nz - 1 && x[(k + 1) * stride] < to; k++) {
        mass += (x[(k + 1) * stride] - from) * q[k * stride];
        from = x[(k + 1) * stride];
    }
    *cursor = k;
    return (mass + (to - from) * q[k * stride]) / thickness;
}

void remap_columns(const plain_job *job)
{
    const scan_array *args = job->args;
    const double *x = args[0].data, *q = args[1].data, *y = args[2].data;
    double *restrict out = args[3].data;
    int64_t nz = args[1].shape[1], m = args[3].shape[1];
    plain_range share = plain_share(job, args[0].shape[0], 1);
    for (int64_t i = share.begin; i < share.end; i++) {
        const double *edges = y + i * (m + 1);
        int64_t cursor = 0;
        for (int64_t j = 0; j < m; j++)
            out[i * m + j] = layer_mean(x + i * (nz + 1), q + i * nz, 1, nz, edges[j], edges[j + 1], &cursor);
    }
}

void remap_planes(const plain_job *job)
{
    const scan_array *args = job->args;
    const double *x = args[0].data, *q = args[1].data, *y = args[2].data;
    double *restrict out = args[3].data;
    int64_t n = args[0].shape[0], nz = args[1].shape[1], m = args[3].shape[1];
    plain_range share = plain_share(job, n, 8);
    int64_t *cursors = plain_scratch(job, share.width * (int64_t)sizeof *cursors);
    for (int64_t first = share.begin; first < share.end; first += share.width) {
        int64_t end = plain_min(first + share.width, share.end);
        for (int64_t i = first; i < end; i++)
            cursors[i - first] = 0;
        for (int64_t j = 0; j < m; j++)
            for (int64_t i = first; i < end; i++)
                out[j * n + i] = layer_mean(x + i, q + i, n, nz, y[j * n + i], y[(j + 1) * n + i], &cursors[i - first]);
    }
}
