/* Each column is copied out, takes its own sub-steps, and is copied back. Dry points skip the powers. */
#include "plain.h"

#include <math.h>

enum { THETA, QV, QC, QR, RHO, EXNER, Z, DT, RAIN, STEPS };

/* Rain makes some columns far costlier than others, so threads take small chunks in turn. */
enum { CHUNK = 64 };

static const double latent = 2.5e6, heat_capacity = 1003.0;

typedef struct column {
    double *theta, *qv, *qc, *qr, *rho, *exner, *z, *pc, *speed;
    int64_t nz;
} column;

static inline double smaller(double a, double b)
{
    return b < a ? b : a;
}

static inline double larger(double a, double b)
{
    return a < b ? b : a;
}

static void find_fall_speeds(const column *c)
{
    for (int64_t k = 0; k < c->nz; k++)
        c->speed[k] =
            c->qr[k] > 0 ? 36.34 * pow(c->qr[k] * (0.001 * c->rho[k]), 0.1364) * sqrt(c->rho[0] / c->rho[k]) : 0;
}

static inline void convert(const column *c, int64_t k, double fallen, double tau)
{
    const double f5 = 237.3 * 17.27 * latent / heat_capacity;
    double v = c->qv[k], cloud = c->qc[k], rain = c->qr[k], rho = c->rho[k], pc = c->pc[k];
    double collection = rain > 0 ? 2.2 * tau * pow(rain, 0.875) : 0;
    double accreted = cloud - (cloud - tau * larger(0.001 * (cloud - 0.001), 0)) / (1 + collection);
    cloud = larger(cloud - accreted, 0);
    rain = larger(rain + accreted + fallen, 0);
    double t = c->exner[k] * c->theta[k], qs = pc * exp(17.27 * (t - 273) / (t - 36));
    double excess = (v - qs) / (1 + qs * f5 / ((t - 36) * (t - 36))), evaporated = 0;
    if (rain > 0) {
        double x = 0.001 * rho * rain;
        double rate = (1.6 + 124.9 * pow(x, 0.2046)) * pow(x, 0.525) / (2.55e6 * pc / (3.8 * qs) + 5.4e5);
        evaporated =
            smaller(smaller(tau * rate * larger(qs - v, 0) / (0.001 * rho * qs), larger(-excess - cloud, 0)), rain);
    }
    double condensed = larger(excess, -cloud);
    c->theta[k] += latent / (heat_capacity * c->exner[k]) * (condensed - evaporated);
    c->qv[k] = larger(v - condensed + evaporated, 0);
    c->qc[k] = cloud + condensed;
    c->qr[k] = rain - evaporated;
}

/* Gives the rain that reaches the ground. */
static double take_step(const column *c, double tau)
{
    int64_t top = c->nz - 1;
    double flux = c->rho[0] * c->qr[0] * c->speed[0], ground = flux / 1000;
    for (int64_t k = 0; k < top; k++) {
        double above = c->rho[k + 1] * c->qr[k + 1] * c->speed[k + 1];
        convert(c, k, tau * (above - flux) / (c->rho[k] * (c->z[k + 1] - c->z[k])), tau);
        flux = above;
    }
    convert(c, top, -tau * c->qr[top] * c->speed[top] / (0.5 * (c->z[top] - c->z[top - 1])), tau);
    return ground;
}

static void advance(const column *c, double dt, double *rain, int32_t *steps)
{
    for (int64_t k = 0; k < c->nz; k++)
        c->pc[k] = 3.8 / (1000 * pow(c->exner[k], 1 / 0.2875));
    find_fall_speeds(c);
    double longest = dt, total = 0;
    for (int64_t k = 0; k < c->nz - 1; k++)
        if (c->speed[k] != 0)
            longest = smaller(longest, 0.8 * (c->z[k + 1] - c->z[k]) / c->speed[k]);
    int32_t count = (int32_t)ceil(dt / longest);
    for (int32_t step = 0; step < count; step++) {
        total += take_step(c, dt / count);
        if (step + 1 < count)
            find_fall_speeds(c);
    }
    *rain = total / count;
    *steps = count;
}

void kessler_columns(const plain_job *job)
{
    const scan_array *args = job->args;
    int64_t n = args[0].shape[0], nz = args[0].shape[1], across = args[0].strides[0], up = args[0].strides[1];
    double *s = plain_scratch(job, 9 * nz * (int64_t)sizeof(double));
    column c = {s, s + nz, s + 2 * nz, s + 3 * nz, s + 4 * nz, s + 5 * nz, s + 6 * nz, s + 7 * nz, s + 8 * nz, nz};
    for (int64_t first = (int64_t)job->part * CHUNK; first < n; first += (int64_t)job->parts * CHUNK)
        for (int64_t i = first; i < plain_min(first + CHUNK, n); i++) {
            for (int64_t field = THETA; field <= Z; field++)
                for (int64_t k = 0; k < nz; k++)
                    s[field * nz + k] = ((const double *)args[field].data)[i * across + k * up];
            advance(&c, *(const double *)args[DT].data, (double *)args[RAIN].data + i, (int32_t *)args[STEPS].data + i);
            for (int64_t field = THETA; field <= QR; field++)
                for (int64_t k = 0; k < nz; k++)
                    ((double *)args[field].data)[i * across + k * up] = s[field * nz + k];
        }
}
