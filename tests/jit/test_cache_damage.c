/* LLVM's linker checks nothing, so no damaged entry may reach it. */
#include "support/folder.h"
#include "support/sums.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DAMAGES = 1000, HEADER_BITS = 256, NUMBER = 7 };

static folder_contents entry;
static file_bytes whole;

static void store_one_entry(void)
{
    folder_create();
    cr_assert(sums_round(NUMBER, NULL));
    entry = folder_list("*");
    cr_assert_eq(entry.files, 1);
    file_read(entry.last_path, &whole);
}

TestSuite(damage, .init = store_one_entry, .fini = folder_remove, .timeout = SUITE_SECONDS);

/* The first rounds flip each bit of the header. After them come flips anywhere, and cuts, by turns. */
static void write_damaged(int round, unsigned *seed)
{
    static file_bytes damaged;
    damaged = whole;
    size_t bit = round < HEADER_BITS ? (size_t)round : (size_t)rand_r(seed) % (8 * whole.size);
    if (round < HEADER_BITS || round % 2)
        damaged.at[bit / 8] ^= 1U << bit % 8;
    else
        damaged.size = round == HEADER_BITS ? 0 : bit / 8;
    file_write(entry.last_path, damaged.at, damaged.size);
}

Test(damage, a_thousand_flipped_or_truncated_entries_are_misses)
{
    unsigned seed = 1;
    for (int round = 0; round < DAMAGES; round++) {
        write_damaged(round, &seed);
        /* Most rounds stop at the miss, since what follows it is the same each time. */
        bool compiles = round % 10 == 9;
        scan_kernel *kernel;
        setenv("SCAN_CACHE_ONLY", compiles ? "0" : "1", 1);
        cr_assert_eq(sums_compile(NUMBER, NULL, &kernel), compiles ? SCAN_OK : SCAN_ERROR_NOT_CACHED, "round %d",
                     round);
        cr_assert(!compiles || sums_run(kernel, NUMBER, SUMS_FEW_COLUMNS, SCAN_ORDER_C), "round %d", round);
        scan_kernel_free(kernel);
        ASSERT_COUNT(DISK_FAULTS, round + 1);
    }
    ASSERT_COUNT(DISK_HITS, 0);
    cr_assert(sums_round(NUMBER, NULL));
    ASSERT_COUNT(DISK_HITS, 1);
}

static void expect_a_miss_and_then_a_hit(int number)
{
    cr_assert(sums_round(number, NULL));
    ASSERT_COUNT(DISK_FAULTS, 1);
    ASSERT_COUNT(DISK_HITS, 0);
    cr_assert(sums_round(number, NULL));
    ASSERT_COUNT(DISK_HITS, 1);
}

Test(damage, an_entry_with_a_byte_too_many)
{
    file_write(entry.last_path, whole.at, whole.size + 1);
    expect_a_miss_and_then_a_hit(NUMBER);
}

Test(damage, a_whole_entry_under_the_name_of_another)
{
    ASSERT_OK(scan_cache_clear(NULL));
    cr_assert(sums_round(NUMBER - 1, NULL));
    file_write(folder_list("*").last_path, whole.at, whole.size);
    expect_a_miss_and_then_a_hit(NUMBER - 1);
}

Test(damage, a_pipe_in_place_of_an_entry_does_not_block)
{
    cr_assert(unlink(entry.last_path) == 0 && mkfifo(entry.last_path, 0600) == 0);
    expect_a_miss_and_then_a_hit(NUMBER);
}

Test(damage, a_folder_in_place_of_an_entry)
{
    cr_assert(unlink(entry.last_path) == 0 && mkdir(entry.last_path, 0700) == 0);
    cr_assert(sums_round(NUMBER, NULL));
    ASSERT_COUNT(COMPILES, 2);
    cr_assert_eq(folder_list("*").files, 1, "the write that failed has left a file");
}
