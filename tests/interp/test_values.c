/* The interpreter is every other test's reference, so here it meets answers that are known without it. */
#include "support/calls.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

static scan_program *on_vector(const char *result_type, const char *body)
{
    char text[512];
    snprintf(text, sizeof text, "program p(x: f64[n]) -> (y: %s) {\n%s\n}", result_type, body);
    return program_from_text(text);
}

/* x is [1, 2, 3, 4], and -1 is an element that is not written. */
#define EXPECT_VECTOR(body, ...) expect_y(on_vector("f64[n]", body), "n=4", NUMBERS(__VA_ARGS__))
#define EXPECT_SCALAR(type, body, value) expect_y(on_vector(type, body), "n=4", NUMBERS(value))

Test(values, views_renumber_as_documented)
{
    EXPECT_VECTOR("y = concat(x[2:], x[:2])", 3, 4, 1, 2);
    EXPECT_VECTOR("y = join(reverse(split(x, 2)))", 3, 4, 1, 2);
    EXPECT_VECTOR("y = join(transpose(split(x, 2)))", 1, 3, 2, 4);
    EXPECT_VECTOR("y = map w in slide(x, 3) { reduce(add, 0) e in w { e } }", 6, 9, -1, -1);
    EXPECT_VECTOR("y = x[::3]", 1, 4, -1, -1);
    EXPECT_VECTOR("y = x[3:1]", -1, -1, -1, -1);
    EXPECT_VECTOR("t = map i in -1..n + 1 { f64(i) }; y = map i in 1..n { t[i - 2] + t[i + 1] }", -1, 1, 3, 5);
}

Test(values, loops_run_in_the_written_order)
{
    EXPECT_VECTOR("y = fold k in n with (r = x) { r[k] = r[k] + r[n - 1 - k] }", 5, 5, 8, 9);
    EXPECT_VECTOR("y = scan k in n with (s = 0, t = 0) { s, t = t, x[k]; yield s }", 0, 1, 2, 3);
    EXPECT_VECTOR("y = scan k in n backward with (s = 0) {\n"
                  "  prologue { s = 9 } body { s = s + x[k] } epilogue { s = -s } }",
                  -14, 14, 12, 9);
    EXPECT_VECTOR("y = map i in n { while s < 10 with (s = x[i]) { s = 2 * s } }", 16, 16, 12, 16);
    EXPECT_SCALAR("f64", "y = reduce(add, 0) i in n, j in i where j != 1 { x[i] * x[j] }", 21);
}

Test(values, an_array_keeps_its_value_after_a_copy_of_it_is_updated)
{
    EXPECT_VECTOR("r = x + 0; old = r; r[0] = 9; y = old + r", 10, 4, 6, 8);
    EXPECT_VECTOR("t = x + 0; y = fold k in n with (r = t) { r[k] = t[n - 1 - k] }", 4, 3, 2, 1);
    EXPECT_VECTOR("_, y = fold k in n with (r = x, s = x) { old = r; if k > 0 { r[k] = 0 }; s = old }", 1, 0, 0, 4);
    EXPECT_VECTOR("t = x + 0; y = map i in n { r = t; r[i] = 0; reduce(add, 0) v in r { v } }", 9, 8, 7, 6);
    EXPECT_VECTOR("a, b = fold k in 2 with (a = x, b = x) { a[k] = 0; b = a }; y = a + b", 0, 0, 6, 8);
}

Test(values, outputs_get_the_old_contents_of_arguments_that_are_updated_in_place)
{
    expect_y(program_from_text("program p(x, y: f64[n]) -> (x, y: f64[n]) { f = if false { y } else { x }\n"
                               "x, y = -f, f }"),
             "n=3", NUMBERS(1, 2, 3));
}

/* Copying the array for each of these updates would take hours. */
Test(values, an_update_does_not_copy_its_array, .timeout = 60)
{
    scan_program *program =
        on_vector("f64", "r = fold k in n with (r = x) { if k > 0 { r[k] = r[k - 1] + 1 } }\n"
                         "s = scatter(r, add) i in n, j in 2 where j == 1 { n - 1 - i, 1 }; y = s[n - 1]");
    expect_y(program, "n=1000000", NUMBERS(1000001));
}

Test(values, integers_round_down_wrap_and_saturate)
{
    EXPECT_VECTOR("y = f64((i64(x) - 3) // 2)", -1, -1, 0, 0);
    EXPECT_VECTOR("y = f64(i64(x) % -3)", -2, -1, 0, -2);
    EXPECT_SCALAR("i32", "y = i32(x[0]) + 2147483647", INT32_MIN);
    EXPECT_VECTOR("y = f64(i32([nan, inf, -1e30, -0.7] * x))", 0, INT32_MAX, INT32_MIN, -2);
}

Test(values, floats_follow_the_written_rules)
{
    EXPECT_VECTOR("y = round(x - 0.5)", 0, 2, 2, 4);
    EXPECT_VECTOR("y = [min(x[0], nan), min(nan, x[0]), max(x[0], nan), max(nan, x[0])]", 1, NAN, 1, NAN);
    EXPECT_SCALAR("f32", "y = f32(x[0]) + 1e-8 - 1", 0);
    EXPECT_SCALAR("f64", "y = (x[0] / 10) * 10 - 1", 0);
    EXPECT_SCALAR("f64", "y = fma(x[0] / 10, 10, -1)", 0x1p-54);
}

static double power_of(double x)
{
    return pow(x, 2.5);
}

static double angle_of(double x)
{
    return atan2(x, -2);
}

static void expect_close_to(const char *expression, double (*reference)(double), bool single)
{
    char body[128];
    snprintf(body, sizeof body, "v = %s(x); y = f64(%s)", single ? "f32" : "f64", expression);
    test_call call = call_new(on_vector("f64[n]", body), "n=50", test_layouts[0]);
    array_fill(&call.args[0], 1, 0.01, 0.99);
    cr_assert_eq(call_run(&call, SCAN_BACKEND_INTERPRETER), SCAN_OK);
    for (int i = 0; i < 50; i++) {
        double x = array_get(&call.args[0], i), expected = reference(single ? (float)x : x);
        cr_assert_leq(fabs(array_get(&call.args[1], i) / expected - 1), 4 * (single ? FLT_EPSILON : DBL_EPSILON),
                      "%s at %.17g", body, x);
    }
    call_free(&call);
}

Test(values, functions_are_close_to_libm)
{
    static const struct {
        const char *expression;
        double (*reference)(double);
    } functions[] = {{"sqrt(v)", sqrt},         {"cbrt(v)", cbrt},   {"exp(v)", exp},      {"expm1(v)", expm1},
                     {"log(v)", log},           {"log1p(v)", log1p}, {"log10(v)", log10},  {"sin(v)", sin},
                     {"cos(v)", cos},           {"tan(v)", tan},     {"asin(v)", asin},    {"acos(v)", acos},
                     {"atan(v)", atan},         {"sinh(v)", sinh},   {"cosh(v)", cosh},    {"tanh(v)", tanh},
                     {"erf(v)", erf},           {"erfc(v)", erfc},   {"gamma(v)", tgamma}, {"pow(v, 2.5)", power_of},
                     {"atan2(v, -2)", angle_of}};
    for (int i = 0; i < COUNT_OF(functions); i++)
        for (int single = 0; single < 2; single++)
            expect_close_to(functions[i].expression, functions[i].reference, single);
}
