/* prefixToScan. */
#include "outcomes.h"

#include <stdio.h>
#include <string.h>

static const subject masked = {NULL, "collective/masked_prefix.scan", "members=37"};

/* A program on a: i64[n], x: f64[n], t: f64[n, m] and keep: bool[n]. It lasts until the next call. */
static subject program_with(const char *outputs, const char *body)
{
    static char text[1024];
    snprintf(text, sizeof text, "program p(a: i64[n], x: f64[n], t: f64[n, m], keep: bool[n]) -> (%s) {\n%s\n}\n",
             outputs, body);
    return (subject){text, NULL, "n=13 m=5"};
}

Test(prefixes, a_masked_reduction_becomes_one_scan)
{
    expect_loops(masked, "prefixToScan", "scan me in 0..members: sequential");
    cr_expect_eq(count_in_code(masked, "prefixToScan", "rewritten", "if "), 0);
    expect_loops(program_with("y: f64[n, m]", "y = map i in n, j in m { reduce(add, 0.0) l in i + 1 { t[l, j] } }"),
                 "prefixToScan", "map j in 0..m: sequential\n  scan i in 0..n: sequential");
}

Test(prefixes, every_form_keeps_the_interpreters_bits)
{
    static const char *const forms[][2] = {
        {"y: f64[n]", "y = map i in n { reduce(add, 0.5) l in n where l < i { x[l] } }"},
        {"y: f64[n]",
         "y = map i in n { x[i] / reduce(add, x[0]) l in 1..n - 2 where keep[l] and i + 2 >= l { x[l] } }"},
        {"y: f64[n]", "y = map i in 3..n { reduce(mul, 1.0) l in n where l <= i - 1 and keep[l] { x[l] } }"},
        {"y: f64[n]", "y = map i in n { fold l in 2..i with (s = 0.0, u = 1.0) { s, u = s * x[l] + u, s } final (u) }"},
        {"y: f64[n]", "y = map i in n { fold l in i..n backward with (s = 0.0) { s = 0.5 * s + x[l] } }"},
        {"y: i64[n]", "y = map i in n - 2 { reduce(add, 3) l in n where l > i { a[l] } }"},
        {"y: f64[n]", "y = map i in n { reduce(add, 0.0) l in i + 1, j in m { t[l, j] } }"},
        {"y: f64[n, m]", "y = map i in n { reduce(add, t[0]) l in i { t[l] } }"},
        {"y: f64[n, m]", "y = map i in n, j in m { reduce(add, x[i]) l in j + 1 { t[i, l] } }"},
        {"y, z: f64[n]", "y, z = map i in n { reduce(add, 0.0) l in i { x[l] }, reduce(max, 0.0) o in i { x[o] } }"},
        {"x: f64[n]", "x = map i in n { reduce(add, 0.0) l in n where l < i { x[l] } }"},
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        subject program = program_with(forms[i][0], forms[i][1]);
        expect_phrase(explained(program, "auto", "rules that fired"), "prefixToScan");
        EXPECT_SAME(.text = program.text, .sizes = program.sizes, .strategy = "prefixToScan", .mix_layouts = true);
        EXPECT_SAME(.text = program.text, .sizes = i % 2 ? "n=3 m=0" : "n=19 m=9");
    }
}

/* In quadratic time this would take an hour. */
Test(prefixes, auto_takes_three_million_members, .timeout = 120)
{
    guarded_array *value = guarded_new(SCAN_I64, 1, (int64_t[]){3000000}, (test_layout){0});
    array_fill(&value->view, 1, -9, 9);
    guarded_array *partial = output_for("program p(value: i64[n]) -> (partial: i64[n]) {\n"
                                        "  partial = map me in n { reduce(add, 0) o in n where o <= me { value[o] } }\n"
                                        "}\n",
                                        NULL, value, (test_layout){0});
    const int64_t *values = value->view.data, *sums = partial->view.data;
    int64_t wrong = 0;
    for (int64_t k = 0, sum = 0; k < value->count; k++)
        wrong += sums[k] != (sum += values[k]);
    cr_expect_eq(wrong, 0);
    expect_steps(masked, "auto", "prefixToScan @ loop(me); scanPar @ loop(me)");
    guarded_free(partial);
    guarded_free(value);
}

Test(prefixes, auto_keeps_the_threads_of_a_map_with_other_long_work)
{
    subject mixed = program_with(
        "y: f64[n]", "y = map i in n { reduce(add, 0.0) l in i { x[l] } + reduce(add, 0.0) o in n { x[o] * x[i] } }");
    cr_expect_null(strstr(explained(mixed, "auto", "rules that fired"), "prefixToScan"));
    expect_steps(mixed, "prefixToScan", "prefixToScan @ loop(i)");
}

Test(prefixes, other_reductions_are_refused)
{
    static const char *const refused[][2] = {
        {"reduce(add, 0.0) l in n { x[l] * x[i] }", "loop 'l' does not cover one index more"},
        {"reduce(add, 0.0) l in n where 2 * l <= i { x[l] }", "does not cover one index more"},
        {"reduce(add, 0.0) l in max(i - 3, 0)..i { x[l] }", "does not cover one index more"},
        {"reduce(add, 0.0) l in i { x[l] * x[i] }", "depend on the map's index"},
        {"reduce(add, x[i]) l in i { x[l] }", "depend on the map's index"},
        {"reduce(add, 0.0) l in n where l <= i and l > i - 3 { x[l] }", "depend on the map's index"},
        {"reduce(add, 0.0) l in n where l <= i or keep[l] { x[l] }", "outside the prefix too"},
        {"fold l in n with (s = 0.0) { if l < i { s = s + x[l] } else { s = -s } }", "outside the prefix too"},
        {"reduce(add, 0.0) l in i..n { x[l] }", "in reverse could change the result"},
        {"x[i]", "no reduce or fold"},
    };
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        char body[200];
        snprintf(body, sizeof body, "y = map i in n { %s }", refused[i][0]);
        expect_declined(program_with("y: f64[n]", body), "prefixToScan", refused[i][1]);
    }
    expect_declined(masked, "mapPar; prefixToScan @ loop(me)", "already decided");
}
