/* Each of the library's allocations fails in turn. The sanitized build finds what a failure leaks. */
#include "support/folder.h"
#include "support/sums.h"

#include "base/memory.h"
#include "passes/outline.h"

#include <pthread.h>
#include <scanjit/rules.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer defines it */
int __lsan_do_recoverable_leak_check(void) __attribute__((weak));

enum { NUMBER = 3 };

static scan_program *program;
static scan_options *options;
static sums_call *call;

static void prepare(void)
{
    folder_create();
    ASSERT_OK(sums_parse(NUMBER, &program));
    ASSERT_OK(scan_options_new(&options));
    call = sums_call_new(SUMS_FEW_COLUMNS, SCAN_ORDER_C);
}

static void finish(void)
{
    sums_call_free(call);
    scan_options_free(options);
    scan_program_free(program);
    folder_remove();
}

TestSuite(allocation, .init = prepare, .fini = finish, .timeout = SUITE_SECONDS);

/* It frees what it makes. It gives SCAN_ERROR_INTERNAL for a wrong answer, or for a result beside an error. */
typedef scan_status attempt(void);

typedef struct trial {
    attempt *work;
    long allowed;
    bool has_failed, says_why;
    scan_status status;
} trial;

static void *run_trial(void *context)
{
    trial *t = context;
    memory_fail_after(t->allowed);
    t->status = t->work();
    t->has_failed = memory_fail_after(-1) < 0;
    t->says_why = strstr(scan_last_error(), "out of memory") != NULL;
    return NULL;
}

/* Each trial has a new thread, which has no workspace and no old message. The disk cache may get over a failure. */
static void fail_each_allocation_of(attempt *work)
{
    long refusals = 0;
    for (trial t = {work, .has_failed = true}; t.has_failed; t.allowed++) {
        pthread_t thread;
        cr_assert(pthread_create(&thread, NULL, run_trial, &t) == 0 && pthread_join(thread, NULL) == 0);
        cr_assert(t.status == SCAN_OK || (t.has_failed && t.status == SCAN_ERROR_MEMORY && t.says_why),
                  "status %d when allocation %ld failed", t.status, t.allowed);
        refusals += t.status != SCAN_OK;
    }
    cr_assert_gt(refusals, 0);
    cr_assert(!__lsan_do_recoverable_leak_check || __lsan_do_recoverable_leak_check() == 0, "memory has leaked");
}

static scan_status with_result(scan_status status, const void *result)
{
    return (status == SCAN_OK) == (result != NULL) ? status : SCAN_ERROR_INTERNAL;
}

static scan_status run_and_check(scan_kernel *kernel, const sums_call *arrays)
{
    scan_status status = scan_kernel_run_named(kernel, (const char *[]){"x", "y"}, arrays->args, 2);
    return status == SCAN_OK && !sums_take_answer(arrays, NUMBER) ? SCAN_ERROR_INTERNAL : status;
}

static scan_status compile_and_run(const scan_program *source)
{
    scan_kernel *kernel;
    scan_status status = scan_jit_compile(source, options, &kernel);
    if ((status = with_result(status, kernel)) == SCAN_OK)
        status = run_and_check(kernel, call);
    scan_kernel_free(kernel);
    return status;
}

static scan_status parse_and_explain_a_scheme(void)
{
    scan_program *scheme;
    char *explanation = NULL;
    scan_status status = scan_program_parse_file(CASES_DIR "/physics/kessler.scan", &scheme);
    if ((status = with_result(status, scheme)) == SCAN_OK) {
        status = scan_explain(scheme, NULL, &explanation);
        status = with_result(status, explanation);
    }
    scan_text_free(explanation);
    scan_program_free(scheme);
    return status;
}

Test(allocation, in_parsing_and_explaining)
{
    fail_each_allocation_of(parse_and_explain_a_scheme);
}

static scan_status build_and_interpret(void)
{
    scan_builder *b = scan_builder_new("sums");
    scan_value n = scan_size(b, "n"), nz = scan_size(b, "nz");
    scan_value x = scan_input(b, "x", SCAN_F64, SCAN_LIST(n, nz)), y = scan_output(b, "y", SCAN_F64, SCAN_LIST(n, nz));
    scan_value i = scan_map(b, "i", scan_upto(n));
    scan_value k = scan_scan(b, "k", scan_upto(nz), SCAN_FORWARD);
    scan_value sum = scan_state(b, "s", scan_float(b, NUMBER));
    scan_body(b);
    scan_next(sum, scan_add(sum, SCAN_AT(x, i, k)));
    scan_yield(b, scan_end(b));
    scan_bind(y, scan_end(b));
    scan_program *built;
    scan_status status = scan_builder_finish(b, &built);
    if ((status = with_result(status, built)) == SCAN_OK)
        status = compile_and_run(built);
    scan_program_free(built);
    return status;
}

Test(allocation, in_building_and_interpreting)
{
    ASSERT_OK(scan_options_set_backend(options, SCAN_BACKEND_INTERPRETER));
    fail_each_allocation_of(build_and_interpret);
}

static scan_status use_the_program(void)
{
    return compile_and_run(program);
}

static scan_status use_the_program_cold(void)
{
    scan_status status = scan_cache_clear(NULL);
    return status == SCAN_OK ? use_the_program() : status;
}

Test(allocation, in_compiling_storing_and_running)
{
    setenv("SCAN_MAX_CACHE_DISK", "1", 1);
    fail_each_allocation_of(use_the_program_cold);
    ASSERT_COUNT(MEMORY_HITS, 0); /* no failure has left code in use */
}

Test(allocation, in_loading_from_the_disk)
{
    ASSERT_OK(use_the_program());
    fail_each_allocation_of(use_the_program);
    cr_assert_gt(scan_cache_count(SCAN_COUNT_DISK_HITS), 0);
    ASSERT_COUNT(MEMORY_HITS, 0);
}

/* The call has another layout, so it compiles. After a failure the kernel must still work. */
static scan_status run_in_another_layout(void)
{
    scan_kernel *kernel;
    scan_status status = scan_jit_compile(program, options, &kernel);
    if (status == SCAN_OK && (status = run_and_check(kernel, call)) != SCAN_OK && run_and_check(kernel, call))
        status = SCAN_ERROR_INTERNAL;
    scan_kernel_free(kernel);
    return status;
}

Test(allocation, in_a_call_that_compiles)
{
    ASSERT_OK(scan_options_set_order(options, SCAN_ORDER_FORTRAN));
    fail_each_allocation_of(run_in_another_layout);
}

/* So short that it times the baseline and one candidate, whatever the machine. */
static scan_status tune_briefly(void)
{
    char *strategy, *table;
    scan_status status = scan_tune(program, options, call->args, 2, 1e-9, NULL, NULL, &strategy, &table);
    status = with_result(with_result(status, strategy), table);
    scan_text_free(strategy);
    scan_text_free(table);
    return status;
}

Test(allocation, in_tuning)
{
    setenv("SCAN_MAX_CACHE_MEMORY", "1M", 1);
    fail_each_allocation_of(tune_briefly);
}

static scan_status ask_for_texts(void)
{
    char *texts[4] = {0};
    scan_status status = scan_emit(program, options, "asm", &texts[0]);
    status = status ? status : scan_list_rules(&texts[1]);
    status = status ? status : scan_cache_info(options, &texts[2]);
    status = status ? status : scan_strategy_compose(SCAN_SEQUENCE, "mapPar", "auto", &texts[3]);
    status = with_result(status, texts[3]);
    for (int i = 0; i < 4; i++)
        scan_text_free(texts[i]);
    return status;
}

Test(allocation, in_emitting_and_listing)
{
    ASSERT_OK(scan_options_set_strategy(options, "mapPar"));
    ASSERT_OK(use_the_program());
    fail_each_allocation_of(ask_for_texts);
}

static scan_status set_options(void)
{
    scan_options *own;
    scan_status status = scan_options_new(&own);
    status = with_result(status, own);
    status = status ? status : scan_options_set_strategy(own, "mapPar");
    status = status ? status : scan_options_set_cache_dir(own, "off");
    status = status ? status : scan_options_set_target(own, "host");
    status = status ? status : scan_options_set_layout(own, call->args, 2);
    scan_options_free(own);
    return status;
}

Test(allocation, in_setting_options)
{
    fail_each_allocation_of(set_options);
}

static bool make_parallel(scan_loop *loop, int count, const char *const *arguments, void *context)
{
    (void)count, (void)arguments, (void)context;
    return scan_loop_apply(loop, "mapPar") || scan_loop_decline(loop, "it cannot be parallel");
}

Test(allocation, inside_a_plug_in_rule)
{
    ASSERT_OK(scan_register_rule("parallel", "", make_parallel, NULL));
    ASSERT_OK(scan_options_set_strategy(options, "parallel"));
    fail_each_allocation_of(use_the_program);
}

Test(allocation, in_compiling_parts_on_threads)
{
    outline_part_weight = 30;
    ASSERT_OK(scan_options_set_threads(options, 3));
    fail_each_allocation_of(use_the_program_cold);
}
