/* Rules before and after `auto`. */
#include "rewrite/outcomes.h"

#include <criterion/redirect.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *steps_of(subject program, const char *strategy)
{
    return explained(program, strategy, "strategy that reproduces this");
}

static bool split_columns(scan_loop *loop, int count, const char *const *arguments, void *context)
{
    (void)count;
    (void)arguments;
    (void)context;
    return scan_loop_apply(loop, "isMap; split(256)");
}

Test(amendments, a_schedule_before_auto_does_not_lose_fusion)
{
    EXPECT_OK(scan_register_rule("columns", NULL, split_columns, NULL));
    static const char *const strategies[] = {"split(256); auto", "columns; auto", "fastMath; mapPar; auto"};
    for (int i = 0; i < 3; i++) {
        cr_expect_null(strstr(explained(two_sweeps, strategies[i], "temporaries"), "shared scratch"), "%s",
                       strategies[i]);
        EXPECT_SAME(.case_file = two_sweeps.case_file, .sizes = two_sweeps.sizes, .strategy = strategies[i % 2]);
    }
    expect_phrase(steps_of(two_sweeps, "split(256); auto"), "fuseAll(auto); split(256) @ loop(i)");
}

static const subject two_maps = {"program p(a: f64[n]) -> (y: f64[n]) {\n"
                                 "  t = map i in n { a[i] * 2 }\n"
                                 "  y = map j in n { t[j] + 1 }\n"
                                 "}\n",
                                 NULL, "n=13"};

Test(amendments, what_keeps_loops_apart_on_purpose_still_does)
{
    expect_phrase(explained(two_maps, "toMem(t); split(8) @ loop(j); auto", "temporaries"), "t: ");
    /* After fusion there would be no second loop to decide. */
    expect_phrase(steps_of(two_maps, "mapPar @ loop(i); mapSeq @ loop(j); auto"), "mapPar @ loop(i); mapSeq @ loop(j)");
}

Test(amendments, a_rule_after_auto_replaces_its_step)
{
    expect_phrase(steps_of(tridiag, "auto; vectorize(3) @ loop(i)"), "vectorize(3) @ loop(i)");
    expect_phrase(steps_of(tridiag, "auto; prefetch(5); stream"), "prefetch(5) @ loop(i); stream @ loop(i)");
    const char *steps = steps_of(tridiag, "auto; mapSeq @ loop(i)");
    cr_expect(strstr(steps, "mapSeq @ loop(i)") && !strstr(steps, "mapPar"), "%s", steps);
    EXPECT_SAME(.case_file = tridiag.case_file, .sizes = tridiag.sizes, .layout.order = ORDER_FORTRAN,
                .strategy = "auto(sunk); split(8) @ loop(i); vectorize(3); without(prefetch)");
}

Test(amendments, without_leaves_a_step_out)
{
    expect_phrase(steps_of(two_sweeps, "auto"), "stream");
    cr_expect_null(strstr(steps_of(two_sweeps, "auto; without(stream)"), "stream"));
    expect_phrase(explained(two_sweeps, "auto; without(fuseAll)", "temporaries"), "shared scratch");
    const char *steps = steps_of(two_sweeps, "auto; without(peel) @ loop(k:2)");
    cr_expect(!strstr(steps, "peel @ loop(k:2)") && strstr(steps, "peel @ loop(k:4)"), "%s", steps);
    expect_phrase(steps_of(grid, "auto; without(stage)"), "vectorize");
}

Test(amendments, one_that_cannot_apply_is_an_error)
{
    expect_declined(tridiag, "auto; vectorize(4) @ loop(z)", "there is no loop 'z'");
    expect_declined(tridiag, "auto; vectorize(4) @ loop(k)", "it is a scan");
    expect_declined(tridiag, "auto; without(strem)", "there is no rule 'strem'; did you mean 'stream'?");
    expect_declined(tridiag, "mapPar; without(mapPar)", "only steps of an 'auto'");
}

Test(amendments, the_log_names_a_variable_that_matches_no_program, .init = cr_redirect_stderr)
{
    setenv("SCAN_LOG", "1", 1);
    setenv("SCAN_STRATEGY_tridaig", "id", 1);
    steps_of(tridiag, "id");
    fflush(stderr);
    char log[512] = "";
    cr_assert_not_null(fgets(log, sizeof log, cr_get_redirected_stderr()));
    expect_phrase(log, "tridiag: SCAN_STRATEGY_tridaig is set, but does not match");
}
