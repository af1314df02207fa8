/* The stencil is the same along i and j, so one routine serves both layouts: it moves along the slower horizontal
 * axis and keeps three rows of the Laplacian. */
#include "plain.h"

typedef struct sheet {
    const double *f, *coeff;
    double *out;
    int64_t near, far; /* the strides of the faster and the slower horizontal axis */
} sheet;

static inline double limited(double flux, double slope)
{
    return flux * slope > 0 ? 0 : flux;
}

static inline void laplacian(const double *restrict f, int64_t near, int64_t far, int64_t length, double *restrict lap)
{
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        lap[i] = 4 * f[i] - (f[i + near] + f[i - near] + f[i + far] + f[i - far]);
}

/* Writes `rows` rows of `length` elements, from element `first` on. */
static void diffuse(const plain_job *job, sheet s, int64_t first, int64_t length, int64_t rows)
{
    int64_t near = s.near, far = s.far, padded = length + 2 * near, pitch = (padded + 7) / 8 * 8;
    double *before = plain_scratch(job, 3 * pitch * (int64_t)sizeof(double));
    double *here = before + pitch, *after = here + pitch;
    laplacian(s.f + first - far - near, near, far, padded, before);
    laplacian(s.f + first - near, near, far, padded, here);
    for (int64_t row = 0; row < rows; row++, first += far) {
        const double *restrict f = s.f + first, *restrict coeff = s.coeff + first;
        double *restrict out = s.out + first;
        laplacian(f + far - near, near, far, padded, after);
#pragma omp simd
        for (int64_t i = 0; i < length; i++) {
            double lap = here[i + near];
            double along =
                limited(here[i + 2 * near] - lap, f[i + near] - f[i]) - limited(lap - here[i], f[i] - f[i - near]);
            double across =
                limited(after[i + near] - lap, f[i + far] - f[i]) - limited(lap - before[i + near], f[i] - f[i - far]);
            out[i] = f[i] - coeff[i] * (along + across);
        }
        double *oldest = before;
        before = here;
        here = after;
        after = oldest;
    }
}

void diffusion_by_level(const plain_job *job)
{
    const scan_array *args = job->args;
    int64_t nx = args[0].shape[0], ny = args[0].shape[1];
    sheet s = {args[0].data, args[1].data, args[2].data, 1, nx};
    plain_range share = plain_share(job, args[0].shape[2], 1);
    for (int64_t k = share.begin; k < share.end; k++)
        diffuse(job, s, (k * ny + 2) * nx + 2, nx - 4, ny - 4);
}

void diffusion_by_slab(const plain_job *job)
{
    const scan_array *args = job->args;
    int64_t ny = args[0].shape[1], nz = args[0].shape[2], width = job->width ? job->width : ny;
    sheet s = {args[0].data, args[1].data, args[2].data, nz, ny * nz};
    plain_range share = plain_share(job, args[0].shape[0] - 4, 1);
    for (int64_t j = 2; j < ny - 2; j += width)
        diffuse(job, s, ((share.begin + 2) * ny + j) * nz, plain_min(width, ny - 2 - j) * nz, share.end - share.begin);
}
