/* The edge means are recomputed at each end, which costs less than storing them. The tables are trusted. */
#include "plain.h"

enum { SLOTS = 6 };

/* One edge of a vertex, with its sign, the mean's half and the volume folded into the weights. */
typedef struct spoke {
    int32_t neighbour;
    double x, y;
} spoke;

/* An empty slot points at the vertex itself, with no weight. */
static inline spoke find_spoke(const scan_array *args, int64_t vertex, int64_t slot)
{
    const scan_array *normal = &args[1], *e2v = &args[3], *v2e = &args[4];
    int64_t edge = ((const int32_t *)v2e->data)[vertex * v2e->strides[0] + slot * v2e->strides[1]];
    if (edge < 0)
        return (spoke){(int32_t)vertex, 0, 0};
    const int32_t *ends = (const int32_t *)e2v->data + edge * e2v->strides[0];
    const double *direction = (const double *)normal->data + edge * normal->strides[0];
    bool outward = ends[0] == vertex;
    double scale = (outward ? 0.5 : -0.5) / ((const double *)args[2].data)[vertex];
    return (spoke){ends[outward ? e2v->strides[1] : 0], scale * direction[0], scale * direction[normal->strides[1]]};
}

void nabla_by_vertex(const plain_job *job)
{
    const scan_array *args = job->args;
    int64_t nz = args[0].shape[1];
    const double *p = args[0].data;
    double *dx = args[5].data, *dy = args[6].data;
    plain_range share = plain_share(job, args[0].shape[0], 1);
    for (int64_t v = share.begin; v < share.end; v++) {
        spoke spokes[SLOTS];
        for (int slot = 0; slot < SLOTS; slot++)
            spokes[slot] = find_spoke(args, v, slot);
#pragma omp simd
        for (int64_t k = 0; k < nz; k++) {
            double x = 0, y = 0;
#pragma GCC unroll 6
            for (int slot = 0; slot < SLOTS; slot++) {
                double sum = p[v * nz + k] + p[spokes[slot].neighbour * nz + k];
                x += sum * spokes[slot].x;
                y += sum * spokes[slot].y;
            }
            dx[v * nz + k] = x;
            dy[v * nz + k] = y;
        }
    }
}

static void nabla_tile(const scan_array *args, int64_t first, int64_t width, double *restrict weights,
                       int32_t *restrict neighbours)
{
    int64_t nv = args[0].shape[0];
    for (int64_t slot = 0; slot < SLOTS; slot++)
        for (int64_t i = 0; i < width; i++) {
            spoke s = find_spoke(args, first + i, slot);
            neighbours[slot * width + i] = s.neighbour;
            weights[2 * slot * width + i] = s.x;
            weights[(2 * slot + 1) * width + i] = s.y;
        }
    for (int64_t k = 0; k < args[0].shape[1]; k++) {
        const double *restrict p = (const double *)args[0].data + k * nv;
        double *restrict dx = (double *)args[5].data + k * nv, *restrict dy = (double *)args[6].data + k * nv;
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            double x = 0, y = 0;
#pragma GCC unroll 6
            for (int64_t slot = 0; slot < SLOTS; slot++) {
                double sum = p[first + i] + p[neighbours[slot * width + i]];
                x += sum * weights[2 * slot * width + i];
                y += sum * weights[(2 * slot + 1) * width + i];
            }
            dx[first + i] = x;
            dy[first + i] = y;
        }
    }
}

void nabla_by_level(const plain_job *job)
{
    plain_range share = plain_share(job, job->args[0].shape[0], 8);
    int64_t spokes = SLOTS * share.width;
    double *weights = plain_scratch(job, spokes * (int64_t)(2 * sizeof(double) + sizeof(int32_t)));
    for (int64_t v = share.begin; v < share.end; v += share.width)
        nabla_tile(job->args, v, plain_min(share.width, share.end - v), weights, (int32_t *)(weights + 2 * spokes));
}
