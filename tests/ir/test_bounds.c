/* A read that the sizes alone put out of range is refused before the call starts, and no other is. */
#include "support/calls.h"

#include <stdio.h>

static scan_program *map_of(const char *body)
{
    char text[512];
    snprintf(text, sizeof text, "program p(x: f64[n], h: i64) -> (y: f64[m]) {\ny = map i in m { %s } }", body);
    return program_from_text(text);
}

static void expect_refused_read(const char *body, const char *sizes, const char *phrase)
{
    test_call call = call_new(map_of(body), sizes, test_layouts[0]);
    expect_call_refused(&call, phrase);
    call_free(&call);
}

Test(bounds, affine_reads_are_refused_at_the_start)
{
    expect_refused_read("x[i + 1]", "n=4 m=4", ":2:18: index 4 of 'x' is outside its range 0..4");
    expect_refused_read("x[i - 1]", "n=4 m=4", "index -1 of 'x'");
    expect_refused_read("x[i + h]", "n=4 m=4 h=1", "index 4 of 'x'");
    expect_refused_read("if i > 0 { x[i - 2] } else { 0.0 }", "n=4 m=4", "index -1 of 'x'");
    expect_refused_read("reduce(add, 0.0) k in i + 2 { x[k] }", "n=4 m=4", "index 4 of 'x'");
    expect_refused_read("x[i:i + 2][0]", "n=4 m=4", "a slice reaches index 4 of 'x'");
}

Test(bounds, an_index_is_reported_against_the_view_as_written)
{
    expect_refused_read("split(x, 2)[0, i]", "n=4 m=3", "index 2 on axis 1 of a view of 'x' is outside its range 0..2");
}

Test(bounds, an_offset_of_any_size_is_refused_only_if_it_is_used)
{
    static const int64_t offsets[] = {INT64_MAX, INT64_MIN};
    for (int i = 0; i < COUNT_OF(offsets); i++) {
        test_call used = call_new(map_of("x[i + h]"), "n=4 m=4", test_layouts[0]);
        test_call unused =
            call_new(map_of("if h >= 0 and h < n { x[i + h] } else { 0.0 }"), "n=4 m=4", test_layouts[0]);
        *(int64_t *)used.args[1].data = *(int64_t *)unused.args[1].data = offsets[i];
        expect_call_refused(&used, "of 'x' is outside its range 0..4");
        for (int backend = 0; backend < BACKEND_COUNT; backend++)
            cr_assert_eq(call_run(&unused, backend), SCAN_OK, "%s", unused.message);
        call_free(&used);
        call_free(&unused);
    }
}

Test(bounds, other_reads_that_the_sizes_decide_are_refused_at_the_start)
{
    expect_refused_read("x[i * i]", "n=4 m=4", "index 4 of 'x' is outside its range 0..4, at i = 2");
    expect_refused_read("x[i32(i) + 1]", "n=4 m=4", "index 4 of 'x'");
    expect_refused_read("x[i64(sqrt(f64(i)))]", "n=4 m=20", "index 4 of 'x' is outside its range 0..4, at i = 16");
    expect_refused_read("while s < x[i + 1] with (s = 0.0) { s = s + 1 }", "n=4 m=4", "index 4 of 'x'");
    expect_refused_read("f64(n // (i * i - 4))", "n=4 m=4", "division by zero");
}

Test(bounds, the_last_of_a_million_reads_is_found)
{
    expect_refused_read("reduce(add, 0.0) j in h { x[i * h + j] }", "n=999999 m=1000 h=1000",
                        "index 999999 of 'x' is outside its range 0..999999, at i = 999, j = 999");
}

/* Adding zero from data hides an index from the start of the call, so that each read is checked as it happens. */
static void expect_decided_exactly(const char *guard, const char *index)
{
    char body[256], sizes[64];
    scan_program *programs[2];
    for (int hidden = 0; hidden < 2; hidden++) {
        snprintf(body, sizeof body, "if %s { x[(%s)%s] } else { 0.0 }", guard, index,
                 hidden ? " + i64(x[0] * 0.0)" : "");
        programs[hidden] = map_of(body);
    }
    int refused = 0, trials = 0;
    for (int n = 1; n <= 7; n++) {
        for (int m = 0; m <= 7; m++) {
            for (int h = 1; h <= 3; h++, trials++) {
                snprintf(sizes, sizeof sizes, "n=%d m=%d h=%d", n, m, h);
                test_call call = call_new(programs[1], sizes, test_layouts[0]);
                scan_status expected = call_run(&call, SCAN_BACKEND_INTERPRETER) ? SCAN_ERROR_ARGUMENT : SCAN_OK;
                call.program = programs[0];
                cr_assert_eq(call_run(&call, SCAN_BACKEND_INTERPRETER), expected, "%s with %s: %s", body, sizes,
                             call.message);
                refused += expected != SCAN_OK;
                call.program = NULL;
                call_free(&call);
            }
        }
    }
    cr_assert_lt(refused, trials);
    scan_program_free(programs[0]);
    scan_program_free(programs[1]);
}

Test(bounds, a_call_is_refused_exactly_when_a_read_would_fail)
{
    static const char *const guards[] = {"true",   "i > 0 and i < m - 1", "i % 2 == 1", "i == 0 or i >= h + 2",
                                         "i != n", "2 * i == m",          "i * i < n",  "i > 0 and n % i == 0"};
    static const char *const indices[] = {"i + 1",     "n - 1 - i",  "3 * i - 2",     "i - h",
                                          "i * h",     "i // 2 + 1", "i // h",        "(i + 1) % (n + 1)",
                                          "i % 3 + 1", "abs(i - 3)", "min(i + 1, n)", "if i < h { i } else { i - 2 }"};
    for (int i = 0; i < COUNT_OF(guards); i++)
        for (int j = 0; j < COUNT_OF(indices); j++)
            expect_decided_exactly(guards[i], indices[j]);
}

Test(bounds, reads_that_never_happen_are_not_refused)
{
    expect_y(map_of("if n > 9 { x[9] } else { x[0] }"), "n=2 m=2", NUMBERS(1, 1));
    expect_y(map_of("if x[0] > 9.0 { x[9] } else { x[1] }"), "n=2 m=2", NUMBERS(2, 2));
    expect_y(map_of("while s > 5.0 with (s = x[i]) { s = x[i + 9] }"), "n=2 m=2", NUMBERS(1, 2));
    expect_y(map_of("reduce(add, 0.0) k in i64(x[0]) - 1 { x[i * i + 9] }"), "n=2 m=2", NUMBERS(0, 0));
    expect_y(map_of("reduce(add, 0.0) k in h { x[i * i + 9] }"), "n=2 m=2 h=0", NUMBERS(0, 0));
}
