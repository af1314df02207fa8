/* Which threads a call runs on, what it allocates, and forks. threaded_driver.c has many threads at work at once. */
#include "support/children.h"
#include "support/folder.h"
#include "support/sums.h"

#include "base/memory.h"

#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NUMBER = 5, THREADS = 4, WATCHED_BYTES = 64 << 10 };

static scan_options *options;
static scan_kernel *kernel;

static void compile_for_threads(void)
{
    folder_create();
    ASSERT_OK(scan_options_new(&options));
    ASSERT_OK(scan_options_set_threads(options, THREADS));
    ASSERT_OK(sums_compile(NUMBER, options, &kernel));
}

static void finish(void)
{
    scan_kernel_free(kernel);
    scan_options_free(options);
    folder_remove();
}

TestSuite(threads, .init = compile_for_threads, .fini = finish, .timeout = SUITE_SECONDS);

static const sums_call *watched;
static pid_t caller;
static atomic_bool another_has_written;

/* Opens one piece of the output. The pause gives any other thread of the call the time to reach its own piece. */
static void note_writer(int number, siginfo_t *fault, void *context)
{
    (void)number, (void)context;
    char *output = watched->args[1].data;
    size_t start = (size_t)((char *)fault->si_addr - output) / WATCHED_BYTES * WATCHED_BYTES;
    if (start >= watched->bytes)
        _exit(2);
    if (gettid() != caller)
        another_has_written = true;
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    size_t rest = watched->bytes - start;
    mprotect(output + start, rest < WATCHED_BYTES ? rest : WATCHED_BYTES, PROT_READ | PROT_WRITE);
}

typedef enum writers { WRONG_ANSWER, CALLER_ALONE, SEVERAL_THREADS } writers;

/* Finds out by protecting the output, so that the first write to each piece faults. */
static writers writers_of_a_call(scan_kernel *tested, int64_t columns)
{
    sums_call *call = sums_call_new(columns, SCAN_ORDER_C);
    struct sigaction before;
    watched = call;
    caller = gettid();
    another_has_written = false;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_writer, .sa_flags = SA_SIGINFO}, &before);
    mprotect(call->args[1].data, call->bytes, PROT_READ);
    scan_status status = scan_kernel_run(tested, call->args, 2);
    sigaction(SIGSEGV, &before, NULL);
    mprotect(call->args[1].data, call->bytes, PROT_READ | PROT_WRITE);
    bool is_right = status == SCAN_OK && sums_take_answer(call, NUMBER);
    sums_call_free(call);
    return !is_right ? WRONG_ANSWER : another_has_written ? SEVERAL_THREADS : CALLER_ALONE;
}

static long allocations_after_the_first_call(int64_t columns)
{
    sums_call *call = sums_call_new(columns, SCAN_ORDER_C);
    bool is_right = scan_kernel_run(kernel, call->args, 2) == SCAN_OK;
    memory_fail_after(LONG_MAX);
    for (int round = 0; round < 10; round++)
        is_right = is_right && scan_kernel_run(kernel, call->args, 2) == SCAN_OK && sums_take_answer(call, NUMBER);
    long allocations = LONG_MAX - memory_fail_after(-1);
    sums_call_free(call);
    return is_right ? allocations : -1;
}

/* A thread that starts late finds its share done, so one call proves nothing. */
static void expect_several_threads(void)
{
    writers seen = CALLER_ALONE;
    for (int round = 0; round < 100 && seen == CALLER_ALONE; round++)
        seen = writers_of_a_call(kernel, SUMS_MANY_COLUMNS);
    cr_assert_eq(seen, SEVERAL_THREADS);
}

Test(threads, a_large_call_uses_several)
{
    expect_several_threads();
    cr_assert_eq(allocations_after_the_first_call(SUMS_MANY_COLUMNS), 0);
}

Test(threads, the_option_keeps_a_large_call_on_one)
{
    scan_kernel *single;
    ASSERT_OK(scan_options_set_threads(options, 1));
    ASSERT_OK(sums_compile(NUMBER, options, &single));
    cr_assert_eq(writers_of_a_call(single, SUMS_MANY_COLUMNS), CALLER_ALONE);
    scan_kernel_free(single);
}

static int threads_in_this_process(void)
{
    struct stat tasks;
    cr_assert_eq(stat("/proc/self/task", &tasks), 0);
    return (int)tasks.st_nlink;
}

Test(threads, a_small_call_starts_no_thread_and_allocates_nothing)
{
    int before = threads_in_this_process();
    cr_assert_eq(allocations_after_the_first_call(SUMS_FEW_COLUMNS), 0);
    cr_assert_eq(threads_in_this_process(), before);
    cr_assert(sums_run(kernel, NUMBER, SUMS_MANY_COLUMNS, SCAN_ORDER_C));
    cr_assert_gt(threads_in_this_process(), before);
}

Test(threads, a_call_in_a_parallel_region_stays_on_its_thread_and_allocates_nothing)
{
    int alone = 0;
    long allocations = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp critical
    {
        alone += writers_of_a_call(kernel, SUMS_MANY_COLUMNS) == CALLER_ALONE;
        allocations |= allocations_after_the_first_call(SUMS_MANY_COLUMNS);
    }
    cr_assert_eq(alone, 2);
    cr_assert_eq(allocations, 0);
}

static bool run_and_compile(void *context)
{
    (void)context;
    return sums_run(kernel, NUMBER, SUMS_MANY_COLUMNS, SCAN_ORDER_C) && sums_round(-1, NULL);
}

Test(threads, a_forked_child_works_after_its_parent_has_used_threads)
{
    expect_several_threads();
    cr_assert(child_succeeded(child_start(run_and_compile, NULL)));
    expect_several_threads();
}

static atomic_bool is_time_to_stop;

static void *compile_until_stopped(void *is_right)
{
    for (int number = 100; !is_time_to_stop; number++)
        *(bool *)is_right &= sums_round(number, NULL);
    return NULL;
}

Test(threads, a_fork_while_another_thread_compiles)
{
#if defined(__SANITIZE_ADDRESS__)
    finish(); /* a skipped test has no fini */
    cr_skip_test("AddressSanitizer's allocator can stay locked in the child");
#endif
    pthread_t compiler;
    bool is_right = true;
    cr_assert_eq(pthread_create(&compiler, NULL, compile_until_stopped, &is_right), 0);
    for (int round = 0; round < 30; round++)
        cr_expect(child_succeeded(child_start(run_and_compile, NULL)), "round %d", round);
    is_time_to_stop = true;
    pthread_join(compiler, NULL);
    cr_assert(is_right);
}

static bool compile_for_fortran(void *records)
{
    scan_kernel *made = NULL;
    scan_status status = scan_fortran_call(&made, records, "", 1, NULL);
    scan_kernel_free(made);
    return status == SCAN_OK;
}

static void *compile_from_pipe(void *records)
{
    return compile_for_fortran(records) ? records : NULL;
}

Test(threads, a_fork_while_a_fortran_module_compiles)
{
#if defined(__SANITIZE_ADDRESS__)
    finish();
    cr_skip_test("AddressSanitizer's allocator can stay locked in the child");
#endif
    char with_text[] = "Tprogram p(x: f64) -> (y: f64) { y = x }\0", with_file[PATH_MAX + 2] = "";
    snprintf(with_file, PATH_MAX, "F%s", folder_below("pipe.scan"));
    cr_assert_eq(mkfifo(with_file + 1, 0600), 0);
    pthread_t compiler;
    cr_assert_eq(pthread_create(&compiler, NULL, compile_from_pipe, with_file), 0);
    FILE *source = fopen(with_file + 1, "w"); /* waits until the other thread is reading */
    cr_assert_not_null(source);
    cr_expect(child_succeeded(child_start(compile_for_fortran, with_text)));
    fputs(with_text + 1, source);
    fclose(source);
    void *compiled;
    pthread_join(compiler, &compiled);
    cr_assert_not_null(compiled);
}
