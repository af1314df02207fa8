/* Which strategy wins depends on the clock, so these tests hold for any winner. */
#include "rewrite/outcomes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const subject running_sum = {"program running_sum(a, t: f64[n, nz]) -> (t, y: f64[n, nz]) {\n"
                                    "  t, y = map i in n {\n"
                                    "    scan k in nz with (s = 0.0) { s = s + a[i, k] / 3; yield t[i, k] + s, s }\n"
                                    "  }\n"
                                    "}\n",
                                    NULL, "n=37 nz=5"};

typedef struct tuned {
    scan_status status;
    char *strategy, *table;
    int reports;
    double done;
} tuned;

static void note_progress(double done, void *context)
{
    tuned *result = context;
    cr_expect(done >= result->done && done <= 1, "progress goes from %g to %g", result->done, done);
    result->done = done;
    result->reports++;
}

/* The arguments are read-only, so a write to any of them faults. */
static tuned tune_from(const char *strategy, size_t count, double seconds)
{
    scan_program *program = subject_parse(running_sum);
    scan_options *options = options_forcing(strategy);
    guarded_array *arrays[3];
    scan_array views[3];
    for (int i = 0; i < 3; i++) {
        test_layout layout = {.order = ORDER_FORTRAN, .padding = i, .reversed = i == 2};
        arrays[i] = guarded_new(SCAN_F64, 2, (int64_t[]){37, 5}, layout);
        views[i] = arrays[i]->view;
        array_fill(&views[i], (uint64_t)i, -1, 1);
        guarded_make_read_only(arrays[i]);
    }
    tuned result = {0};
    EXPECT_OK(scan_options_set_threads(options, 1));
    result.status =
        scan_tune(program, options, views, count, seconds, note_progress, &result, &result.strategy, &result.table);
    for (int i = 0; i < 3; i++)
        guarded_free(arrays[i]);
    scan_options_free(options);
    scan_program_free(program);
    return result;
}

static void tuned_free(tuned result)
{
    scan_text_free(result.strategy);
    scan_text_free(result.table);
}

Test(tune, the_result_applies_and_the_arguments_are_untouched)
{
    tuned result = tune_from(NULL, 3, 0.5);
    EXPECT_OK(result.status);
    cr_expect_geq(result.reports, 2);
    cr_expect_eq(result.done, 1);
    expect_phrase(result.table, "100%  auto");
    expect_phrase(result.table, "  (fastest)\n");
    cr_expect_lt(strlen(result.strategy), 100, "%s", result.strategy);
    cr_expect_null(strstr(result.table, "other bits"), "%s", result.table);
    EXPECT_SAME(.text = running_sum.text, .sizes = running_sum.sizes, .strategy = result.strategy,
                .layout.order = ORDER_FORTRAN);
    tuned_free(result);
}

Test(tune, with_no_time_it_gives_the_strategy_that_it_started_from)
{
    tuned result = tune_from("fastMath; vectorize(2)", 3, 1e-9);
    EXPECT_OK(result.status);
    cr_expect_str_eq(result.strategy, "fastMath; vectorize(2)");
    tuned_free(result);
}

Test(tune, with_no_limit_it_ends_and_has_searched_from_auto_too)
{
    tuned result = tune_from("id", 3, INFINITY);
    EXPECT_OK(result.status);
    expect_phrase(result.table, "  id");
    expect_phrase(result.table, "  auto(scalar)");
    expect_phrase(result.table, "  auto(lanes, ");
    /* These change nothing for 37 columns on one thread. */
    cr_expect(!strstr(result.table, "split(64)") && !strstr(result.table, "mapPar"), "%s", result.table);
    cr_expect_null(strstr(result.table, "other bits"), "%s", result.table);
    tuned_free(result);
}

static scan_term *drop_division(scan_loop *loop, scan_term *term, void *context)
{
    (void)loop;
    (void)context;
    return scan_term_is(term, SCAN_OP_DIV) ? scan_term_operand(term, 0) : NULL;
}

static bool cheat(scan_loop *loop, int count, const char *const *arguments, void *context)
{
    (void)count;
    (void)arguments;
    return scan_loop_replace(loop, drop_division, context);
}

static void expect_not_tuned(const char *strategy, size_t count, double seconds, scan_status status)
{
    tuned result = tune_from(strategy, count, seconds);
    cr_expect_eq(result.status, status);
    cr_expect(!result.strategy && !result.table);
}

Test(tune, a_strategy_with_other_bits_is_refused)
{
    EXPECT_OK(scan_register_rule("cheat", NULL, cheat, NULL));
    expect_not_tuned("cheat", 3, 1, SCAN_ERROR_STRATEGY);
    expect_phrase(scan_last_error(), "does not give the bits of 'id'");
}

Test(tune, bad_requests_give_no_text)
{
    expect_not_tuned("fail", 3, 1, SCAN_ERROR_STRATEGY);
    expect_not_tuned("id", 2, 1, SCAN_ERROR_ARGUMENT);
    expect_not_tuned("id", 3, 0, SCAN_ERROR_USAGE);
    expect_not_tuned("id", 3, NAN, SCAN_ERROR_USAGE);
}
