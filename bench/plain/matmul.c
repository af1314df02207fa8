#include "plain.h"

/* Rows of A that stay in cache while all of B passes. */
enum { BAND = 32 };

void matmul_rows(const plain_job *job)
{
    const float *a = job->args[0].data, *b = job->args[1].data;
    float *c = job->args[2].data;
    int64_t depth = job->args[0].shape[1], m = job->args[1].shape[0];
    plain_range share = plain_share(job, job->args[0].shape[0], 1);
    for (int64_t first = share.begin; first < share.end; first += BAND)
        for (int64_t j = 0; j < m; j++)
            for (int64_t i = first; i < plain_min(first + BAND, share.end); i++) {
                float sum = 0;
#pragma omp simd reduction(+ : sum)
                for (int64_t k = 0; k < depth; k++)
                    sum += a[i * depth + k] * b[j * depth + k];
                c[i * m + j] = sum;
            }
}
