/* Processes that share one cache folder, as the ranks of a model do. */
#include "support/children.h"
#include "support/folder.h"
#include "support/sums.h"

#include "driver/pipeline.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RANKS = 16, KERNELS = 6, KILLS = 50 };

TestSuite(processes, .init = folder_create, .fini = folder_remove, .timeout = SUITE_SECONDS);

/* Ranks wait until the pipe is closed, so that they start together. */
static bool run_rank(void *context)
{
    const int *gate = context;
    char nothing;
    close(gate[1]);
    bool is_right = read(gate[0], &nothing, 1) == 0;
    for (int number = 0; number < KERNELS; number++)
        is_right = is_right && sums_round(number, NULL);
    return is_right && scan_cache_count(SCAN_COUNT_DISK_FAULTS) == 0;
}

Test(processes, sixteen_on_one_cold_cache)
{
    int gate[2];
    pid_t ranks[RANKS];
    setenv("SCAN_CACHE_DIR", folder_below("not/there/yet"), 1);
    cr_assert_eq(pipe(gate), 0);
    for (int i = 0; i < RANKS; i++)
        ranks[i] = child_start(run_rank, gate);
    close(gate[1]);
    for (int i = 0; i < RANKS; i++)
        cr_expect(child_succeeded(ranks[i]), "rank %d", i);

    cr_assert_eq(folder_list("not/there/yet/*").files, KERNELS);
    for (int number = 0; number < KERNELS; number++)
        cr_assert(sums_round(number, NULL));
    ASSERT_COUNT(DISK_HITS, KERNELS);
    ASSERT_COUNT(COMPILES, 0);
}

static bool compile_for_ever(void *context)
{
    (void)context;
    for (int round = 0; sums_round(round % KERNELS, NULL); round++)
        if (scan_cache_count(SCAN_COUNT_DISK_FAULTS))
            break;
    return false;
}

/* A compilation spends little of its time on the disk. This spends all of it there, so kills land inside a write. */
static void store_again_and_again(arena *memory, void *program)
{
    settings chosen = settings_for(memory, NULL, program);
    chosen.strategy = "mapPar";
    compilation job = {.memory = memory, .program = program, .settings = &chosen, .layouts = chosen.layouts};
    pipeline_run(&job);
    jit_request request = pipeline_jit_request(&job);
    cache_key key = cache_key_of(&request);
    bytes object = disk_cache_load(memory, chosen.cache_dir, &key);
    while (object.data) {
        arena *round = arena_new(memory);
        disk_cache_store(round, chosen.cache_dir, &key, object);
        arena_free(round);
    }
}

static bool store_for_ever(void *program)
{
    return arena_guard(store_again_and_again, program) == SCAN_OK;
}

Test(processes, writers_killed_at_random_moments)
{
    scan_program *program;
    unsigned seed = 1;
    ASSERT_OK(sums_parse(0, &program));
    for (int round = 0; round < KILLS; round++) {
        ASSERT_OK(scan_cache_clear(NULL));
        cr_assert(sums_round(0, NULL));
        pid_t writers[] = {child_start(store_for_ever, program), child_start(compile_for_ever, NULL)};
        for (int i = 0; i < 2; i++) {
            usleep((useconds_t)(rand_r(&seed) % 8000));
            cr_expect(child_kill(writers[i]), "writer %d met a fault in round %d", i, round);
        }
        for (int number = 0; number < 3; number++)
            cr_assert(sums_round(number, NULL), "round %d", round);
        ASSERT_COUNT(DISK_FAULTS, 0);
    }
    scan_program_free(program);
}

Test(processes, what_a_killed_writer_left_goes_once_it_is_old)
{
    static const char old[] = "0123456789abcdef0123456789abcdef.kernel.1.0.1",
                      recent[] = "0123456789abcdef0123456789abcdef.kernel.2.0.1";
    file_write(folder_below(old), "half", 4);
    file_write(folder_below(recent), "half", 4);
    cr_assert_eq(utimensat(AT_FDCWD, folder_below(old), (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}, 0), 0);
    setenv("SCAN_MAX_CACHE_DISK", "32K", 1); /* so small that each write looks through the folder */
    cr_assert(sums_round(0, NULL));
    cr_assert_eq(folder_list(old).files, 0);
    cr_assert_eq(folder_list(recent).files, 1);
    ASSERT_COUNT(EVICTIONS, 1); /* the kernel, from memory */
}
