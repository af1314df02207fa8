/* Work that is done once instead of many times: hoist, share, and the reads of a conjunction. */
#include "rewrite/outcomes.h"

#include <string.h>

static const subject mesh = {
    "program mesh(p: f64[n, nz], next: i32[n, slots], w: f64[n]) -> (y: f64[n, nz]) {\n"
    "  y = map i in n, k in nz {\n"
    "    reduce(add, 0.0) s in slots where next[i, s] >= 0 { exp(w[next[i, s]]) * p[next[i, s], k] }\n"
    "  }\n"
    "}\n",
    NULL, "n=37 nz=19 slots=3"};

/* Whether `phrase` is found only before the last loop over `index` starts. */
static bool only_before(const char *strategy, const char *phrase, const char *index)
{
    scan_program *program = subject_parse(mesh);
    scan_options *options = options_forcing(strategy);
    char *code;
    EXPECT_OK(scan_emit(program, options, "lanes", &code));
    const char *loop = strstr(code, index);
    cr_assert_not_null(loop, "%s", code);
    cr_assert_not_null(strstr(code, phrase), "%s", code);
    bool before = !strstr(loop, phrase);
    scan_text_free(code);
    scan_options_free(options);
    scan_program_free(program);
    return before;
}

Test(hoist, lookups_checks_and_costly_values_leave_the_loop)
{
    static const char *const strategies[] = {"hoist @ loop(k)", "(vectorize(4); hoist) @ loop(k)",
                                             "interchange @ loop(i); hoist @ loop(k); vectorize(4) @ loop(i)", "auto"};
    for (size_t i = 0; i < sizeof strategies / sizeof *strategies; i++) {
        cr_expect(only_before(strategies[i], "exp(", "for k"), "%s", strategies[i]);
        cr_expect(only_before(strategies[i], "check(", "for k"), "%s", strategies[i]);
        for (int layout = 0; layout < 2; layout++)
            EXPECT_SAME(.text = mesh.text, .sizes = mesh.sizes, .strategy = strategies[i],
                        .layout = test_layouts[layout]);
    }
    cr_expect_not(only_before("id", "exp(", "for k"));
}

Test(hoist, a_bad_table_is_an_error_only_if_the_loop_runs)
{
    EXPECT_SAME(.text = mesh.text, .sizes = "n=1 nz=3 slots=1", .strategy = "hoist @ loop(k)", .low = 5, .high = 6,
                .expected = SCAN_ERROR_RUN);
    EXPECT_SAME(.text = mesh.text, .sizes = "n=1 nz=0 slots=1", .strategy = "hoist @ loop(k)", .low = 5, .high = 6);
}

Test(hoist, a_read_stays_under_a_guard_that_varies)
{
    EXPECT_SAME(.text = "program guarded(p: f64[n, nz], at: i32[n]) -> (y: f64[n, nz]) {\n"
                        "  y = map i in n, k in nz { if p[i, k] < 0 { p[1000000 * at[i], 0] } else { 1.0 } }\n"
                        "}\n",
                .sizes = "n=9 nz=5", .strategy = "hoist @ loop(k)", .low = 1, .high = 4);
}

Test(hoist, is_refused_where_it_cannot_act)
{
    expect_declined(kinds, "hoist @ loop(while1)", "a while loop may end");
    expect_declined(mesh, "(hoist; hoist) @ loop(k)", "it already hoists");
}

static const subject both_ways = {"program both_ways(tau: f64[n, nz]) -> (down, up: f64[n, nz]) {\n"
                                  "  down, up = map i in n {\n"
                                  "    d, last = scan k in nz with (ray = 1.0) {\n"
                                  "      prologue { ray = 1.0 }\n"
                                  "      body { ray = ray * exp(-tau[i, k - 1]) }\n"
                                  "    } final (ray)\n"
                                  "    d, scan l in nz backward with (ray = last) {\n"
                                  "      prologue { ray = ray * exp(-tau[i, l]) }\n"
                                  "      body { ray = ray * exp(-tau[i, l]) + sin(tau[i, l]) }\n"
                                  "    }\n"
                                  "  }\n"
                                  "}\n",
                                  NULL, "n=21 nz=6"};

/* The top layer is not met on the way down, so the prologue keeps its own. */
Test(share, takes_only_the_levels_that_the_earlier_loop_has_computed)
{
    cr_expect_eq(count_in_code(both_ways, "id", "loops", "exp("), 3);
    cr_expect_eq(count_in_code(both_ways, "share @ loop(l)", "loops", "exp("), 2);
    expect_phrase(explained(both_ways, "auto", "rules that fired"), "share @ loop(l)");
    for (int layout = 0; layout < 2; layout++) {
        EXPECT_SAME(.text = both_ways.text, .sizes = both_ways.sizes, .layout = test_layouts[layout]);
        EXPECT_SAME(.text = both_ways.text, .sizes = "n=3 nz=1", .layout = test_layouts[layout]);
    }
}

Test(share, is_refused_without_a_common_value)
{
    expect_declined(both_ways, "share @ loop(k)", "no loop before it computes");
    expect_declined(tridiag, "share", "no loop before it computes");
}

Test(conjunction, its_reads_and_checks_serve_the_branch_that_it_guards)
{
    static const subject search = {
        "program search(x: f64[n, nz]) -> (y: f64[n]) {\n"
        "  y = map i in n {\n"
        "    while k < nz and x[i, k] < 2 with (k = 0, s = 0.0) { k, s = k + 1, s + x[i, k] } final (s)\n"
        "  }\n"
        "}\n",
        NULL, "n=21 nz=6"};
    cr_expect_eq(count_in_code(search, "id", "loops", "read(x"), 1);
    EXPECT_SAME(.text = search.text, .sizes = search.sizes);
}

static const subject cursor = {"program cursor(x: f64[n, nz], y: f64[n, m]) -> (at: f64[n, m]) {\n"
                               "  at = map i in n {\n"
                               "    scan j in m with (k = -1) {\n"
                               "      k = while k + 1 < nz and x[i, k + 1] < y[i, j] with (k = k) { k = k + 1 }\n"
                               "      yield if k >= 0 { x[i, k] } else { nan }\n"
                               "    }\n"
                               "  }\n"
                               "}\n",
                               NULL, "n=21 nz=6 m=9"};

/* The cursor starts below the column and may end at its top, where the carried reads must not reach outside. */
Test(carry, reads_only_where_the_cursor_starts_and_moves)
{
    cr_expect_eq(count_in_code(cursor, "id", "loops", "read(x"), 2);
    cr_expect_eq(count_in_code(cursor, "carry @ loop(j)", "loops", "read(x"), 3);
    for (int layout = 0; layout < 2; layout++) {
        EXPECT_SAME(.text = cursor.text, .sizes = cursor.sizes, .layout = test_layouts[layout]);
        EXPECT_SAME(.text = cursor.text, .sizes = "n=9 nz=0 m=2", .layout = test_layouts[layout]);
        EXPECT_SAME(.text = cursor.text, .sizes = "n=9 nz=1 m=5", .strategy = "carry @ loop(while1)",
                    .layout = test_layouts[layout]);
    }
}

Test(carry, is_chosen_unless_the_lanes_can_be_aligned)
{
    const subject hops = {
        "program hops(x: f64[n, nz]) -> (y: f64[n, nz]) { y = map i in n { scan j in nz with (k = 0) {\n"
        "  k = while k + 2 < nz and x[i, k] < x[i, j] with (k = k) { k = k + 2 }\n"
        "  yield x[i, k] } } }\n",
        NULL, "n=21 nz=6"};
    expect_phrase(explained(hops, "auto", "rules that fired"), "carry @ loop(j)");
    cr_expect_null(strstr(explained(cursor, "auto", "rules that fired"), "carry"));
}

Test(carry, is_refused_without_a_cursor)
{
    expect_declined(tridiag, "carry", "reads at no i64 state");
    expect_declined(cursor, "(carry; carry) @ loop(j)", "already carries");
}
