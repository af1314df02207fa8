/* The downward sweep keeps each layer's transmission and upward source, so there is one exp for each point. */
#include "plain.h"

#include <math.h>

/* glibc offers its vector exp only under -ffast-math; this asks for it alone. */
#if defined(__GLIBC__) && defined(__x86_64__) && !defined(__clang__)
__attribute__((simd("notinbranch"))) double exp(double x);
#endif

static const double pi = 3.141592653589793, secant = 1.0 / 0.6096748751;

/* Takes `count` rays down through one layer. */
static inline void descend(int64_t count, const double *restrict tau, const double *restrict top,
                           const double *restrict bottom, double *restrict ray, double *restrict transmission,
                           double *restrict source)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        double x = secant * tau[i], t = exp(-x);
        double f = x > 1e-4 ? (1 - t) / x - t : x * (0.5 + x * (-1.0 / 3 + x / 8));
        double slope = f * (top[i] - bottom[i]);
        ray[i] = t * ray[i] + (1 - t) * bottom[i] + slope;
        transmission[i] = t;
        source[i] = (1 - t) * top[i] - slope;
    }
}

static inline void ascend(int64_t count, const double *restrict transmission, const double *restrict source,
                          double *restrict ray)
{
    for (int64_t i = 0; i < count; i++)
        ray[i] = transmission[i] * ray[i] + source[i];
}

static inline void reflect(int64_t count, const double *restrict ground, double emissivity, double *restrict ray)
{
    for (int64_t i = 0; i < count; i++)
        ray[i] = (1 - emissivity) * ray[i] + emissivity * ground[i];
}

static inline void clear(int64_t count, double *values)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = 0;
}

static inline double total(int64_t count, const double *values)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static inline void accumulate(int64_t count, double weight, const double *restrict ray, double *restrict net)
{
    for (int64_t i = 0; i < count; i++)
        net[i] += weight * ray[i];
}

/* Vectors run over the spectral points, which are fastest. */
void longwave_columns(const plain_job *job)
{
    const scan_array *args = job->args;
    int64_t nz = args[0].shape[1], ng = args[0].shape[2];
    double *ray = plain_scratch(job, (2 * nz + 1) * ng * (int64_t)sizeof(double));
    double *transmission = ray + ng, *source = transmission + nz * ng;
    plain_range share = plain_share(job, args[0].shape[0], 1);
    for (int64_t i = share.begin; i < share.end; i++) {
        const double *tau = (const double *)args[0].data + i * nz * ng;
        const double *planck = (const double *)args[1].data + i * (nz + 1) * ng;
        double *net = (double *)args[4].data + i * (nz + 1);
        clear(ng, ray);
        net[0] = 0;
        for (int64_t k = 0; k < nz; k++) {
            descend(ng, tau + k * ng, planck + k * ng, planck + (k + 1) * ng, ray, transmission + k * ng,
                    source + k * ng);
            net[k + 1] = -pi * total(ng, ray);
        }
        reflect(ng, (const double *)args[2].data + i * ng, *(const double *)args[3].data, ray);
        net[nz] += pi * total(ng, ray);
        for (int64_t k = nz - 1; k >= 0; k--) {
            ascend(ng, transmission + k * ng, source + k * ng, ray);
            net[k] += pi * total(ng, ray);
        }
    }
}

static void longwave_tile(const scan_array *args, int64_t first, int64_t width, double *ray)
{
    int64_t n = args[0].shape[0], nz = args[0].shape[1];
    double *transmission = ray + width, *source = transmission + nz * width, *net = source + nz * width;
    clear((nz + 1) * width, net);
    for (int64_t g = 0; g < args[0].shape[2]; g++) {
        const double *tau = (const double *)args[0].data + g * nz * n + first;
        const double *planck = (const double *)args[1].data + g * (nz + 1) * n + first;
        clear(width, ray);
        for (int64_t k = 0; k < nz; k++) {
            descend(width, tau + k * n, planck + k * n, planck + (k + 1) * n, ray, transmission + k * width,
                    source + k * width);
            accumulate(width, -1, ray, net + (k + 1) * width);
        }
        reflect(width, (const double *)args[2].data + g * n + first, *(const double *)args[3].data, ray);
        accumulate(width, 1, ray, net + nz * width);
        for (int64_t k = nz - 1; k >= 0; k--) {
            ascend(width, transmission + k * width, source + k * width, ray);
            accumulate(width, 1, ray, net + k * width);
        }
    }
    for (int64_t k = 0; k <= nz; k++)
        for (int64_t i = 0; i < width; i++)
            ((double *)args[4].data)[k * n + first + i] = pi * net[k * width + i];
}

void longwave_planes(const plain_job *job)
{
    plain_range share = plain_share(job, job->args[0].shape[0], 8);
    double *scratch = plain_scratch(job, (3 * job->args[0].shape[1] + 2) * share.width * (int64_t)sizeof(double));
    for (int64_t i = share.begin; i < share.end; i += share.width)
        longwave_tile(job->args, i, plain_min(share.width, share.end - i), scratch);
}
