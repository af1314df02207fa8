/* The cache stays within its limits, and a process that compiles for days does not grow. */
#include "support/folder.h"
#include "support/sums.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

TestSuite(bounds, .init = folder_create, .fini = folder_remove, .timeout = SUITE_SECONDS);

/* NOLINTNEXTLINE(bugprone-reserved-identifier): a sanitizer defines it when it replaces malloc */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

typedef struct footprint {
    int64_t heap, code, mapped;
} footprint;

/* Generated code is the executable memory that belongs to no file. A sanitizer holds freed memory back, so with one
 * the mappings are not added up. */
static footprint measure_footprint(void)
{
    bool is_sanitized = __sanitizer_get_current_allocated_bytes != NULL;
    footprint now = {.heap = (int64_t)(is_sanitized ? __sanitizer_get_current_allocated_bytes()
                                                    : mallinfo2().uordblks + mallinfo2().hblkhd)};
    FILE *maps = fopen("/proc/self/maps", "r");
    cr_assert_not_null(maps);
    for (char line[4096]; maps && fgets(line, sizeof line, maps);) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        now.code += rest[3] == 'x' && !strpbrk(rest, "/[") ? (int64_t)(end - start) : 0;
        now.mapped += is_sanitized ? 0 : (int64_t)(end - start);
    }
    if (maps)
        fclose(maps);
    return now;
}

/* Of every ten rounds one compiles a new kernel, three load one from the disk, and six find one in memory. */
static void run_rounds(int first, int end)
{
    for (int round = first; round < end; round++) {
        int number = round % 10 == 0 ? 1000 + round : round % 10 < 4 ? round % 100 : -1;
        cr_assert(sums_round(number, NULL), "round %d: %s", round, scan_last_error());
    }
}

Test(bounds, memory_is_flat_over_5000_rounds)
{
    /* LLVM never frees the record by which it tells gdb of an object, which takes 48 bytes of heap. */
    enum { WARM_UP = 500, ROUNDS = 5000, LOADS = 4 * ROUNDS / 10, BYTES_A_LOAD = 48, NOISE_BYTES = 24 << 10 };
    setenv("SCAN_MAX_CACHE_MEMORY", "256K", 1);
    run_rounds(0, WARM_UP);
    footprint before = measure_footprint();
    run_rounds(WARM_UP, WARM_UP + ROUNDS);
    footprint after = measure_footprint();
    cr_log_info("the heap grew by %" PRId64 " bytes, code by %" PRId64 " and all mappings by %" PRId64,
                after.heap - before.heap, after.code - before.code, after.mapped - before.mapped);
    cr_assert_geq(scan_cache_count(SCAN_COUNT_COMPILES), ROUNDS / 10);
    cr_assert_geq(scan_cache_count(SCAN_COUNT_EVICTIONS), LOADS);
    cr_expect_lt(after.heap - before.heap, LOADS * BYTES_A_LOAD + NOISE_BYTES);
    cr_expect(before.code > 0 && after.code <= before.code);
    cr_expect_lt(after.mapped - before.mapped, 2 << 20);
}

Test(bounds, idle_code_keeps_to_its_limit_and_the_latest_used_stays)
{
    setenv("SCAN_CACHE_DIR", "off", 1);
    setenv("SCAN_MAX_CACHE_MEMORY", "128K", 1);
    int64_t code_before = measure_footprint().code;
    for (int number = 1; number <= 50; number++)
        cr_assert(sums_round(number, NULL) && sums_round(0, NULL));
    ASSERT_COUNT(COMPILES, 51);
    cr_assert_leq(measure_footprint().code - code_before, 128 << 10);
    cr_assert(sums_round(50, NULL));
    ASSERT_COUNT(COMPILES, 51);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(COMPILES, 52);
}

Test(bounds, code_in_use_outlasts_eviction_and_clearing)
{
    scan_kernel *older, *kernel, *same;
    ASSERT_OK(sums_compile(-1, NULL, &older));
    ASSERT_OK(sums_compile(0, NULL, &kernel));
    ASSERT_OK(sums_compile(0, NULL, &same));
    scan_kernel_free(same);
    scan_kernel_free(older); /* eviction must pass over the code in use to reach this */
    for (int number = 1; number <= 10; number++)
        cr_assert(sums_round(number, NULL));
    ASSERT_OK(scan_cache_clear(NULL));
    ASSERT_COUNT(EVICTIONS, 11);
    cr_assert(sums_run(kernel, 0, SUMS_MANY_COLUMNS, SCAN_ORDER_C));
    int64_t code_in_use = measure_footprint().code;
    scan_kernel_free(kernel);
    cr_assert_lt(measure_footprint().code, code_in_use);
}

/* With a limit of less than 64 entries, each write enforces it. */
Test(bounds, the_folder_keeps_to_its_limit)
{
    setenv("SCAN_MAX_CACHE_DISK", "16K", 1);
    for (int number = 0; number < 40; number++) {
        cr_assert(sums_round(number, NULL));
        cr_assert_leq(folder_list("*").bytes, 16 << 10);
    }
    cr_assert_gt(folder_list("*").bytes, 8 << 10);
    ASSERT_COUNT(EVICTIONS, 40 + 40 - folder_list("*").files);
}

Test(bounds, the_entry_that_has_gone_unused_longest_leaves_the_folder_first)
{
    cr_assert(sums_round(1, NULL));
    folder_contents used = folder_list("*");
    const char *unused = "0123456789abcdef0123456789abcdef.kernel";
    static const char filling[14 << 10];
    file_write(folder_below(unused), filling, sizeof filling);
    cr_assert_eq(utimensat(AT_FDCWD, used.last_path, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}, 0), 0);
    cr_assert_eq(utimensat(AT_FDCWD, folder_below(unused), (struct timespec[]){{.tv_sec = 2}, {.tv_sec = 2}}, 0), 0);
    setenv("SCAN_MAX_CACHE_DISK", "16K", 1);
    cr_assert(sums_round(1, NULL) && sums_round(2, NULL) && sums_round(1, NULL));
    cr_assert_eq(folder_list(unused).files, 0);
    ASSERT_COUNT(DISK_HITS, 2);
}
