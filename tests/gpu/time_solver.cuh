/* Times the solver, whose source precedes this, beside cuSPARSE's and a copy. The arguments are the order that the
 * source is for, c or f, and the numbers of columns and levels. Each time is the median of whole calls, with their wait. */
#include "common.cuh"

#include <cusparse.h>
#include <time.h>

namespace check
{
enum { A, B, C, D, X, FIELDS, ROUNDS = 11 };

static int columns, levels;
static size_t points, bytes;
static double *host[FIELDS], *device[FIELDS]; /* on the host, columns are fastest and X is the answer */

static void require(cusparseStatus_t status, const char *what)
{
    if (status != CUSPARSE_STATUS_SUCCESS)
        stop(what, cusparseGetErrorString(status));
}

/* cuSPARSE wants the two unused corners to be 0. */
static void make_systems()
{
    for (int field = 0; field < FIELDS; field++) {
        device[field] = (double *)new_on_device(bytes);
        if (!(host[field] = (double *)malloc(bytes)))
            stop("the systems", "out of memory");
        for (size_t at = 0; at < points; at++)
            host[field][at] = drand48() + (field == B ? 3 : 0);
    }
    memset(host[A], 0, columns * sizeof(double));
    memset(host[C] + points - columns, 0, columns * sizeof(double));
    double *upper = (double *)malloc(bytes), *x = host[X];
    for (size_t at = 0; at < points; at++) {
        const size_t below = at < (size_t)columns ? at : at - columns;
        const double pivot = at == below ? host[B][at] : host[B][at] - host[A][at] * upper[below];
        x[at] = (at == below ? host[D][at] : host[D][at] - host[A][at] * x[below]) / pivot;
        upper[at] = host[C][at] / pivot;
    }
    for (size_t at = points - columns; at-- > 0;)
        x[at] = x[at] - upper[at] * x[at + columns];
    free(upper);
}

static size_t place(size_t at, const int64_t *strides)
{
    return at % columns * strides[0] + at / columns * strides[1];
}

static void upload(const int64_t *strides, double *spare)
{
    for (int field = A; field <= D; field++) {
        for (size_t at = 0; at < points; at++)
            spare[place(at, strides)] = host[field][at];
        copy(device[field], spare, bytes, cudaMemcpyHostToDevice);
    }
}

static void expect_answer(const char *solver, const int64_t *strides, double *spare, double tolerance)
{
    copy(spare, device[X], bytes, cudaMemcpyDeviceToHost);
    for (size_t at = 0; at < points; at++)
        if (!(fabs(spare[place(at, strides)] - host[X][at]) <= tolerance))
            stop(solver, "the answer is wrong");
    REQUIRE(cudaMemsetAsync(device[X], 0, bytes, stream));
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

template <class Reset, class Call> static double milliseconds(Reset reset, Call call)
{
    double samples[ROUNDS];
    for (double &sample : samples) {
        timespec start, end;
        reset();
        REQUIRE(cudaStreamSynchronize(stream));
        clock_gettime(CLOCK_MONOTONIC, &start);
        call();
        REQUIRE(cudaStreamSynchronize(stream));
        clock_gettime(CLOCK_MONOTONIC, &end);
        sample = 1e3 * (double)(end.tv_sec - start.tv_sec) + 1e-6 * (double)(end.tv_nsec - start.tv_nsec);
    }
    qsort(samples, ROUNDS, sizeof *samples, by_value);
    return samples[ROUNDS / 2];
}

static double time_scanjit(const int64_t *strides, double *spare, int most_local_scratch)
{
    const int64_t shape[] = {columns, levels};
    scan_array args[FIELDS];
    for (int field = 0; field < FIELDS; field++)
        args[field] = {device[field], SCAN_F64, 2, shape, strides};
    local_scratch_limit = most_local_scratch;
    const double time = milliseconds([] {}, [&] {
        if (ENTRY(run_with)(args, FIELDS, stream) != SCAN_OK)
            stop("scanjit", ENTRY(last_error)());
    });
    expect_answer("scanjit", strides, spare, 0);
    return time;
}

/* Algorithm 0 is Thomas's. It solves in place and may change the diagonals, so they are put back before each call. */
static double time_cusparse(double *spare)
{
    const int64_t interleaved[] = {1, columns};
    cusparseHandle_t handle;
    size_t buffer_bytes;
    double *a = (double *)new_on_device(bytes), *b = (double *)new_on_device(bytes), *c = (double *)new_on_device(bytes);
    double *const own[] = {a, b, c, device[X]};
    upload(interleaved, spare);
    REQUIRE(cusparseCreate(&handle));
    REQUIRE(cusparseSetStream(handle, stream));
    REQUIRE(cusparseDgtsvInterleavedBatch_bufferSizeExt(handle, 0, levels, a, b, c, device[X], columns, &buffer_bytes));
    void *buffer = new_on_device(buffer_bytes);
    const double time = milliseconds(
        [&] {
            for (int field = A; field <= D; field++)
                copy(own[field], device[field], bytes, cudaMemcpyDeviceToDevice);
        },
        [&] { REQUIRE(cusparseDgtsvInterleavedBatch(handle, 0, levels, a, b, c, device[X], columns, buffer)); });
    expect_answer("cuSPARSE", interleaved, spare, 1e-12);
    return time;
}

/* It reads and writes as many bytes in all as a solver must. */
static double time_copy()
{
    const size_t half = FIELDS * bytes / 2;
    void *from = new_on_device(half), *to = new_on_device(half);
    REQUIRE(cudaMemsetAsync(from, 1, half, stream));
    return milliseconds([] {}, [&] { REQUIRE(cudaMemcpyAsync(to, from, half, cudaMemcpyDeviceToDevice, stream)); });
}

static void time_all(bool columns_fastest)
{
    const int64_t strides[] = {columns_fastest ? 1 : levels, columns_fastest ? columns : 1};
    cudaDeviceProp about;
    REQUIRE(cudaGetDeviceProperties(&about, 0));
    bytes = sizeof(double) * (points = (size_t)columns * levels);
    double *spare = (double *)malloc(bytes);
    open_stream();
    make_systems();
    upload(strides, spare);
    const char *const names[] = {"scanjit", "scanjit, no scratch in local memory", "cuSPARSE, columns fastest", "a copy"};
    const double times[] = {time_scanjit(strides, spare, INT32_MAX), time_scanjit(strides, spare, 0), time_cusparse(spare), time_copy()};
    printf("%d columns of %d levels, %s fastest, on %s\n", columns, levels, columns_fastest ? "columns" : "levels", about.name);
    for (int i = 0; i < 4; i++)
        printf("  %-36s %9.3f ms %8.1f GB/s %6.2f times cuSPARSE's time\n", names[i], times[i], 1e-6 * FIELDS * bytes / times[i], times[i] / times[2]);
}
} // namespace check

int main(int count, char **words)
{
    if (count != 4 || (check::columns = atoi(words[2])) < 1 || (check::levels = atoi(words[3])) < 2)
        check::stop("usage", "solver c|f COLUMNS LEVELS");
    check::time_all(*words[1] == 'f');
}
