/* Many threads parse, compile, run, explain, tune, register rules and clear the cache at once. They share programs,
 * options, kernels and a cache that is small enough to evict all the time. */
#include "support/sums.h"

#include <pthread.h>
#include <scanjit/rules.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 24, SHARED_NUMBER = 100, TEAM = 3 };

static scan_program *shared_program;
static scan_options *shared_options;
static scan_kernel *shared_kernel;
static pthread_barrier_t gate;
static atomic_int failures;

static void expect(bool holds, const char *what)
{
    if (!holds) {
        failures++;
        fprintf(stderr, "%s went wrong; the last message was: %s\n", what, scan_last_error());
    }
}

/* Threads ask for the same few kernels at about the same time. */
static bool compile_and_evict(int thread, int round)
{
    return sums_round((round + thread / 4) % 10, NULL);
}

/* The first calls in Fortran order race to compile that layout. */
static bool run_the_shared_kernel(int thread, int round)
{
    return sums_run(shared_kernel, SHARED_NUMBER, (thread + round) % 8 ? SUMS_FEW_COLUMNS + round : SUMS_MANY_COLUMNS,
                    round % 2 ? SCAN_ORDER_C : SCAN_ORDER_FORTRAN);
}

static bool compile_the_shared_program(void)
{
    scan_kernel *kernel;
    bool is_right = scan_jit_compile(shared_program, shared_options, &kernel) == SCAN_OK &&
                    sums_run(kernel, SHARED_NUMBER, SUMS_FEW_COLUMNS, SCAN_ORDER_C);
    scan_kernel_free(kernel);
    return is_right;
}

static bool get_own_message(int thread)
{
    char name[32];
    size_t argument;
    snprintf(name, sizeof name, "thread%d", thread);
    return scan_argument_find(shared_program, name, &argument) != SCAN_OK && strstr(scan_last_error(), name);
}

/* One of the rarer calls. */
static scan_status look_inside(int thread, int round, char **text)
{
    char name[32];
    snprintf(name, sizeof name, "mine_%d_%d", thread, round);
    switch ((thread + round) % ROUNDS) {
    case 0: return scan_cache_clear(NULL);
    case 4: return scan_cache_info(NULL, text);
    case 8: return scan_explain(shared_program, shared_options, text);
    case 12: return scan_emit(shared_program, shared_options, "llvm", text);
    case 16: return scan_list_rules(text);
    case 20: {
        sums_call *call = sums_call_new(SUMS_FEW_COLUMNS, SCAN_ORDER_C);
        scan_status status = scan_tune(shared_program, shared_options, call->args, 2, 1e-3, NULL, NULL, text, NULL);
        sums_call_free(call);
        return status;
    }
    default: return scan_register_strategy(name, "", "mapPar");
    }
}

static void *work(void *context)
{
    int thread = *(const int *)context;
    pthread_barrier_wait(&gate);
    /* The library's first compilations, which start LLVM, race too. */
    expect(compile_and_evict(thread, 0), "a first compilation");
    if (thread == 0)
        expect(scan_jit_compile(shared_program, shared_options, &shared_kernel) == SCAN_OK, "the shared kernel");
    pthread_barrier_wait(&gate);
    for (int round = 0; round < ROUNDS; round++) {
        char *text = NULL;
        expect(run_the_shared_kernel(thread, round), "a call of the shared kernel");
        expect(compile_and_evict(thread, round), "a compilation");
        expect(compile_the_shared_program(), "a compilation of the shared program");
        expect(get_own_message(thread), "this thread's message");
        expect(look_inside(thread, round, &text) == SCAN_OK, "a look inside");
        scan_text_free(text);
    }
    return NULL;
}

static void work_on_many_threads(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    pthread_barrier_init(&gate, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void work_in_a_parallel_region(void)
{
#pragma omp parallel for num_threads(TEAM)
    for (int block = 0; block < 4 * TEAM; block++)
        expect(run_the_shared_kernel(block, block) && compile_and_evict(block, block), "a block of a parallel loop");
}

/* Threads that each meet a fault must agree on the first. */
static void fault_on_several_threads(void)
{
    enum { COUNT = 1 << 19 };
    static int32_t divisors[COUNT], quotients[COUNT];
    for (int i = 0; i < COUNT; i++)
        divisors[i] = i % 50000 != 49999;
    int64_t count = COUNT;
    scan_array args[] = {scan_array_i32(divisors, 1, &count, NULL), scan_array_i32(quotients, 1, &count, NULL)};
    scan_program *program;
    scan_kernel *kernel = NULL;
    expect(scan_program_parse("program p(d: i32[n]) -> (q: i32[n]) { q = map i in n { 7 // d[i] } }", &program) ==
                   SCAN_OK &&
               scan_jit_compile(program, shared_options, &kernel) == SCAN_OK &&
               scan_kernel_run(kernel, args, 2) == SCAN_ERROR_RUN && strstr(scan_last_error(), "49999"),
           "a fault");
    scan_kernel_free(kernel);
    scan_program_free(program);
}

int main(void)
{
    char folder[] = "/tmp/scanjit-test-XXXXXX";
    if (!mkdtemp(folder) || sums_parse(SHARED_NUMBER, &shared_program) || scan_options_new(&shared_options) ||
        scan_options_set_threads(shared_options, TEAM))
        return 1;
    setenv("SCAN_CACHE_DIR", folder, 1);
    setenv("SCAN_MAX_CACHE_MEMORY", "64K", 1);
    work_on_many_threads();
    work_in_a_parallel_region();
    fault_on_several_threads();
    expect(scan_cache_count(SCAN_COUNT_EVICTIONS) && scan_cache_count(SCAN_COUNT_MEMORY_HITS), "the cache's use");
    scan_kernel_free(shared_kernel);
    scan_options_free(shared_options);
    scan_program_free(shared_program);
    expect(scan_cache_clear(NULL) == SCAN_OK && rmdir(folder) == 0, "removing the cache");
    printf("%d passed, %d failed\n", !failures, failures != 0);
    return failures != 0;
}
