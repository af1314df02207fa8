/* The stand-in's part of cuSPARSE: Thomas's algorithm on interleaved systems. Like the real one, it overwrites `du`. */
#ifndef SCAN_TESTS_CUSPARSE_H
#define SCAN_TESTS_CUSPARSE_H

#include "cuda_runtime.h"

typedef void *cusparseHandle_t;
enum cusparseStatus_t { CUSPARSE_STATUS_SUCCESS };

#define cusparseCreate(handle) (*(handle) = NULL, CUSPARSE_STATUS_SUCCESS)
#define cusparseSetStream(handle, stream) CUSPARSE_STATUS_SUCCESS
#define cusparseGetErrorString(status) ""
#define cusparseDgtsvInterleavedBatch_bufferSizeExt(handle, algorithm, m, dl, d, du, x, count, bytes) \
    (*(bytes) = 0, CUSPARSE_STATUS_SUCCESS)

static cusparseStatus_t cusparseDgtsvInterleavedBatch(cusparseHandle_t, int, int m, double *dl, double *d, double *du,
                                                      double *x, int count, void *)
{
    emulator::finish_copies();
    for (int at = 0; at < m * count; at++) {
        const double pivot = at < count ? d[at] : d[at] - dl[at] * du[at - count];
        x[at] = (at < count ? x[at] : x[at] - dl[at] * x[at - count]) / pivot;
        du[at] /= pivot;
    }
    for (int at = (m - 1) * count; at-- > 0;)
        x[at] -= du[at] * x[at + count];
    return CUSPARSE_STATUS_SUCCESS;
}

#endif
