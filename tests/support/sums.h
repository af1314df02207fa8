/* A family of small programs with known answers: number n sums each column, starting from n. Each number has code of
 * its own, so a cache that mixes two up gives a wrong answer. Free of Criterion, for children and plain executables. */
#ifndef SCAN_TESTS_EMBEDDING_SUMS_H
#define SCAN_TESTS_EMBEDDING_SUMS_H

#include <scanjit/scanjit.h>

/* A call on SUMS_MANY_COLUMNS is worth several threads, and one on SUMS_FEW_COLUMNS is not. */
enum { SUMS_LEVELS = 80, SUMS_FEW_COLUMNS = 32, SUMS_MANY_COLUMNS = 4099 };

/* It must not be copied, since `args` points into it. */
typedef struct sums_call {
    int64_t shape[2], strides[2];
    scan_array args[2];
    size_t bytes; /* of each array; both start on a page */
} sums_call;

scan_status sums_parse(int number, scan_program **out);

/* With NULL options the strategy is "mapPar", which compiles fastest. */
scan_status sums_compile(int number, const scan_options *options, scan_kernel **out);

/* Aborts if there is no memory. */
sums_call *sums_call_new(int64_t columns, scan_order order);
void sums_call_free(sums_call *call);

/* Whether the output has the answer of that number. It clears the output for the next call. */
bool sums_take_answer(const sums_call *call, int number);

/* Whether a call on fresh arrays succeeds with the right answer. */
bool sums_run(scan_kernel *kernel, int number, int64_t columns, scan_order order);

/* The same for a whole round: parse, compile, a small call, and free. */
bool sums_round(int number, const scan_options *options);

#endif
