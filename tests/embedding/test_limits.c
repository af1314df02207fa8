/* Past a limit comes a refusal that names its variable. Were one missing, these programs would run into the timeout. */
#include "support/folder.h"

#include "base/limit.h"
#include "base/text.h"

#include <scanjit/rules.h>
#include <stdlib.h>
#include <string.h>

/* It needs scratch for a column. */
static const char two_sweeps[] = "program p(x: f64[n, nz]) -> (y: f64[n]) {\n"
                                 "  y = map i in n {\n"
                                 "    down = scan k in nz with (s = 0.0) { s = s + x[i, k] }\n"
                                 "    fold k in nz backward with (s = 0.0) { s = s * 0.5 + down[k] }\n"
                                 "  }\n"
                                 "}";

static text written;

static void prepare(void)
{
    folder_create();
    written = (text){.memory = arena_new(NULL)};
}

static void finish(void)
{
    arena_free(written.memory);
    folder_remove();
}

TestSuite(limits, .init = prepare, .fini = finish, .timeout = SUITE_SECONDS);

/* Parses, compiles and runs a program with the arguments of two_sweeps. A NULL strategy is the interpreter. */
static scan_status attempt(const char *source, const char *strategy, int64_t levels)
{
    double x = 1, y[2];
    int64_t shape[] = {2, levels};
    scan_array args[] = {scan_array_f64(&x, 2, shape, (int64_t[]){0, 0}), scan_array_f64(y, 1, shape, NULL)};
    scan_options *options;
    scan_program *program;
    scan_kernel *kernel = NULL;
    ASSERT_OK(scan_options_new(&options));
    ASSERT_OK(scan_options_set_strategy(options, strategy));
    ASSERT_OK(scan_options_set_backend(options, strategy ? SCAN_BACKEND_JIT : SCAN_BACKEND_INTERPRETER));
    scan_status status = scan_program_parse(source, &program);
    status = status ? status : scan_jit_compile(program, options, &kernel);
    status = status ? status : scan_kernel_run(kernel, args, 2);
    scan_kernel_free(kernel);
    scan_program_free(program);
    scan_options_free(options);
    return status;
}

static void expect_refusal(scan_status status, scan_status expected, const char *variable)
{
    cr_expect(status == expected && strstr(scan_last_error(), variable), "%s: status %d, %.300s", variable, status,
              scan_last_error());
}

static void repeat(const char *piece, int count)
{
    for (int i = 0; i < count; i++)
        text_append(&written, piece, strlen(piece));
}

static bool take_a_step(scan_loop *loop, int count, const char *const *arguments, void *context)
{
    (void)loop, (void)count, (void)arguments, (void)context;
    return true;
}

Test(limits, each_variable_lowers_and_raises_its_limit)
{
    static const char *const variables[] = {"SCAN_MAX_TEXT", "SCAN_MAX_NESTING", "SCAN_MAX_NODES",
                                            "SCAN_MAX_CODE", "SCAN_MAX_STEPS",   "SCAN_MAX_SCRATCH"};
    /* Each loop adds a few steps to the budget, so the strategy must be a long one. */
    ASSERT_OK(scan_register_rule("step", "", take_a_step, NULL));
    repeat("step; ", 200);
    repeat("auto", 1);
    for (int i = 0; i < COUNT_OF(variables); i++) {
        setenv(variables[i], "1", 1);
        expect_refusal(attempt(two_sweeps, text_string(&written), 1000), SCAN_ERROR_LIMIT, variables[i]);
        setenv(variables[i], "4M", 1);
        ASSERT_OK(attempt(two_sweeps, text_string(&written), 1000));
    }
}

Test(limits, a_variable_that_is_no_size_is_refused_by_name)
{
    static const char *const variables[] = {"SCAN_MAX_TEXT",         "SCAN_MAX_NESTING",   "SCAN_MAX_NODES",
                                            "SCAN_MAX_CODE",         "SCAN_MAX_STEPS",     "SCAN_MAX_SCRATCH",
                                            "SCAN_MAX_CACHE_MEMORY", "SCAN_MAX_CACHE_DISK"};
    static const char *const values[] = {"lots", "-1", "1.5G", "K", "1KB", "99999999999T", "99999999999999999999"};
    for (int i = 0; i < COUNT_OF(variables); i++) {
        for (int j = 0; j < COUNT_OF(values); j++) {
            setenv(variables[i], values[j], 1);
            expect_refusal(attempt(two_sweeps, "id", 10), SCAN_ERROR_USAGE, variables[i]);
        }
        unsetenv(variables[i]);
    }
}

Test(limits, the_defaults_are_the_documented_ones)
{
    static const int64_t defaults[] = {16 << 20, 256, 2000000, 1000000, 10000, INT64_C(16) << 30, 16 << 20, 256 << 20};
    unsetenv("SCAN_MAX_CACHE_MEMORY");
    for (int which = 0; which < COUNT_OF(defaults); which++)
        cr_expect_eq(limit_value((limit)which), defaults[which], "limit %d", which);
}

Test(limits, too_much_text)
{
    repeat("                ", (1 << 20) + 1);
    expect_refusal(attempt(text_string(&written), "id", 10), SCAN_ERROR_LIMIT, "SCAN_MAX_TEXT");
    repeat("id", 1);
    expect_refusal(attempt(two_sweeps, text_string(&written), 10), SCAN_ERROR_LIMIT, "SCAN_MAX_TEXT");
}

Test(limits, a_strategy_that_is_nested_too_deeply)
{
    repeat("try(", 100000);
    repeat("id", 1);
    repeat(")", 100000);
    expect_refusal(attempt(two_sweeps, text_string(&written), 10), SCAN_ERROR_LIMIT, "SCAN_MAX_NESTING");
}

Test(limits, inlining_that_doubles_sixty_times)
{
    text_printf(&written, "fn f0(a) { a + 1 }\n");
    for (int i = 1; i <= 60; i++)
        text_printf(&written, "fn f%d(a) { f%d(f%d(a)) }\n", i, i - 1, i - 1);
    text_printf(&written, "program p(x: f64[n, nz]) -> (y: f64[n]) { y = f60(x[:, 0]) }");
    expect_refusal(attempt(text_string(&written), "id", 10), SCAN_ERROR_LIMIT, "SCAN_MAX_NODES");
}

Test(limits, unrolling_six_nested_loops)
{
    text_printf(&written, "program p(x: f64[n, nz]) -> (y: f64[n]) { y = map i in n { s = 0.0\n");
    repeat("fold k in nz with (s = s) { s = x[i, k] + ", 6);
    repeat("s", 1);
    repeat(" }", 8);
    expect_refusal(attempt(text_string(&written), "unroll(16) @ loop(k)", 1), SCAN_ERROR_LIMIT, "SCAN_MAX_CODE");
}

Test(limits, a_strategy_that_never_ends)
{
    expect_refusal(attempt(two_sweeps, "repeat(id)", 10), SCAN_ERROR_LIMIT, "SCAN_MAX_STEPS");
}

Test(limits, a_column_whose_scratch_would_take_terabytes)
{
    const char *const strategies[] = {"id", "auto", NULL};
    for (int i = 0; i < COUNT_OF(strategies); i++)
        expect_refusal(attempt(two_sweeps, strategies[i], INT64_C(1) << 40), SCAN_ERROR_LIMIT, "SCAN_MAX_SCRATCH");
}
