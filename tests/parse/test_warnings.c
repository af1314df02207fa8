/* What is accepted with a warning, what gets none, and the advice for other languages' spellings. */
#include "checks.h"

#include "support/calls.h"

#include <stdio.h>

#define BAD_SYNTAX(text, phrase) expect_refused(text, SCAN_ERROR_SYNTAX, phrase)
#define BAD_TYPE(text, phrase) expect_refused(text, SCAN_ERROR_TYPE, phrase)
#define SINGLE(body) "program p(x: f32[n], dt: f64) -> (y: f32[n]) {\n_ = dt\n" body "\n}\n"

/* The text gets one warning, with this phrase; or none, if that is NULL. */
static void expect_warning(const char *text, const char *phrase)
{
    scan_parse_options *options;
    scan_program *program;
    cr_assert_eq(scan_parse_options_new(&options), SCAN_OK);
    cr_assert_eq(scan_parse_options_set_program_optional(options, true), SCAN_OK);
    cr_assert_eq(scan_program_parse_with("w.scan", text, strlen(text), options, &program), SCAN_OK, "%s",
                 scan_last_error());
    const char *first = scan_program_warning(program, 0), *more = scan_program_warning(program, phrase != NULL);
    cr_expect(!phrase || (first && strstr(first, phrase)), "wanted \"%s\", but got: %s\nfor %s", phrase,
              first ? first : "none", text);
    cr_expect_null(more, "%s", more);
    scan_program_free(program);
    scan_parse_options_free(options);
}

Test(warnings, show_the_place_the_line_and_the_nearest_name)
{
    expect_warning(PROGRAM("y = fold v in x with (total = 0.0) { Total = total + v }"),
                   "w.scan:2:38: warning: nothing reads 'Total'; did you mean 'total'?\n"
                   "  y = fold v in x with (total = 0.0) { Total = total + v }\n"
                   "                                       ^");
}

Test(warnings, bindings_that_nothing_reads)
{
    expect_warning(PROGRAM("y = x[0]; y = x[1]"), "2:1: warning: nothing reads this value of 'y'");
    expect_warning(PROGRAM("a = x[0]; y = a; a = x[1]"), "2:18: warning: nothing reads this value of 'a'");
    expect_warning(PROGRAM("a, b = x[0], x[1]; y = a"), "nothing reads 'b'");
    expect_warning(PROGRAM("y, s = 1, 0; for v in x { s += v; s *= 2 }"), "'s'");
    expect_warning(PROGRAM("rain = 0; for v in x { if v > 0 { rian = v } }; y = rain"), "did you mean 'rain'?");
    expect_warning(PROGRAM("c = x; y = c[0]; c[0] = 1"), "this value of 'c'");
    expect_warning(PROGRAM("y = fold v in x with (a = 0, b = 0) { a = a + v; b = v } final (a)"), "value of 'b'");
    expect_warning(PROGRAM("y = (scan v in x with (total = 0) { Total = total + v; yield Total })[0]"),
                   "the state 'total' never changes, but the loop binds 'Total'");
    expect_warning("fn f(a, b) {\nc = a\n- b\n}\n" PROGRAM("y = f(x[0], 1) + f(2, x[1])"), "starts a new statement");
    expect_warning("const g = 9.8\n" PROGRAM("if n > 1 { g = 10 }; y = g * x[0]"), "leaves the constant as it is");
    expect_warning("const g = 9.8\n" PROGRAM("for v in x { g += v }; y = g"), "leaves the constant as it is");

    expect_warning(PROGRAM("a, _b, _ = x[0], 1, 2; y = a"), NULL);
    expect_warning(PROGRAM("y = 0; if n > 0 { y = x[0] } else { y = 1 }"), NULL);
    expect_warning(PROGRAM("y, old = 0, x[0]; for v in x { y += old; old = v }"), NULL);
    expect_warning(PROGRAM("y = x[0]; for v in x { if v > 1 { y = v; break }; y = 2 * v }"), NULL);
    expect_warning(PROGRAM("k = 0; while x[k] > 0 { k += 1 }; y = sum(map i in n { 1.0 })"), NULL);
    expect_warning(PROGRAM("y = fold v in x with (a = 0) { a = v } then fold v in x with (b = a) { b += v } final (b)"),
                   NULL);
    expect_warning("const g = 9.8\n" PROGRAM("if n > 1 { g = 10 } else { g = 9 }; y = g * x[0]"), NULL);
}

Test(warnings, arguments_that_do_nothing)
{
    expect_warning(PROGRAM("y = 1"), "1:11: warning: nothing reads the input 'x'");
    expect_warning("fn f(a, b) { a }\n" PROGRAM("y = f(x[0], 1)"), "nothing reads the argument 'b'");
    expect_warning("param rate: f64 = 1\n" PROGRAM("y = x[0]"), "nothing reads the parameter 'rate'");
    expect_warning("program p(t: f64[n]) -> (t: f64[n], y: f64) { y = t[0] }", "'t' is updated in place, but nothing");
    expect_warning("program p(t: f64[n]) -> (t: f64[n]) { t = t }", "nothing changes it");

    expect_warning("program p(_x: f64[n], m: i32) -> (y: f64[n, 2 * m]) { y = zeros(n, 0 * n + 2) }", NULL);
    expect_warning("program p(t, q: f64[n]) -> (t, q: f64[n]) { t, q = map i in 1..n { 0.0, 1.0 } }", NULL);
}

Test(warnings, a_module_and_a_function_that_nothing_calls)
{
    expect_warning("const gravity = 9.8\nfn weight(m) { m * gravty }",
                   "unknown name 'gravty'; did you mean 'gravity'?");
    expect_warning("fn f(m) { ln(m) }\n" PROGRAM("y = x[0]"), "unknown function 'ln'; write 'log'");
    expect_warning("param rate: f64 = 1\ntype real = f32\nfn f(m) { real(pi * sum(m)) + g(m) }\nfn g(m) { m }", NULL);
    BAD_SYNTAX("const a = 1", "without a 'program'");
}

Test(warnings, ranges_that_hold_nothing)
{
    expect_warning(PROGRAM("y = 0; for k in n - 1..0 backward { y += x[k] }"), "the range n - 1..0 is empty");
    expect_warning(PROGRAM("y = 0; for k in n..1 { y += x[k] }"), "is empty");
    expect_warning(PROGRAM("y = reduce(add, 0) i in n, k in i - 1..-1 { x[k] }"), "is empty");
    expect_warning(PROGRAM("y = reduce(add, 0) i in n, k in i..i { x[k] }"), "is empty");
    expect_warning(PROGRAM("y = sum(x[3:1])"), "the slice 3:1 is empty");
    expect_warning(PROGRAM("y = sum(x[2:2])"), "the slice 2:2 is empty");
    expect_warning(PROGRAM("y = sum(x[:-1])"), "so write n - 1");

    expect_warning("const tracers = 0\n" PROGRAM("y = 0; for s in tracers { y += x[s] }"), NULL);
    expect_warning("const m = 0\n" PROGRAM("y = 0; if m > 2 { for s in 2..m { y += x[s] } }"), NULL);
    expect_warning(PROGRAM("y = sum(x[1:n - 1]) + reduce(add, 0) k in n..8 { 1 }"), NULL);
}

Test(warnings, a_slice_that_ends_below_its_axis_fails)
{
    test_call call = call_new(program_from_text(PROGRAM("y = sum(x[1:-1])")), "n=4", (test_layout){0});
    expect_call_refused(&call, "index -1 of 'x', outside its range 0..4; nothing counts from the end, so write n - 1");
    call_free(&call);
    expect_value(PROGRAM("y = sum(x[1:n - 9])"), 0);
}

Test(warnings, literals_that_do_not_fit)
{
    expect_warning(SINGLE("y = max(x, 1e-300)"), "1e-300 becomes 0 in f32");
    expect_warning(SINGLE("y = x * f32(-1e20 * 1e20)"), "-1e+40 becomes infinity in f32");
    expect_warning("const c = [1, 1e-50]\n" SINGLE("y = map i in n { x[i] * c[i % 2] }"), "1e-50 becomes 0");
    expect_warning("fn f(a) { a + 1e39 }\n" SINGLE("y = f(f(x))"), "in the call of 'f'");
    expect_warning(PROGRAM("y = 6371000 * 6371000 * 6371000 * x[0]"), "40589641000000 * 6371000 overflows i64");
    expect_warning(PROGRAM("a, b = 0, 1; for k in 100 { a, b = b, a + b }; y = x[0] * a"), "'b' overflows i64 in iter");

    expect_warning(SINGLE("y = min(x, inf) + 1e-40 + 0.0 * f32(1e-300 * dt)"), NULL);
    expect_warning(PROGRAM("a = 1; for k in 62 { a *= 2 }; y = x[0] * a + 1e-300 + 6371000 ** 3"), NULL);
    expect_warning(PROGRAM("a = 1; for k in 99 { a = 2 * a + x[0] }; y = a"), NULL);
}

Test(warnings, f64_that_literals_bring_into_an_f32_program)
{
    expect_warning(SINGLE("y = map v in x { w = if v > 0 { 0.3 } else { 0.7 }; v * sqrt(1 - w) }"),
                   "worked out in f64");
    expect_warning(SINGLE("y = scan v in x with (t = 0.0) { t = t + 0.1; yield v * t }"), "worked out in f64");
    expect_warning(SINGLE("y = x * (1 - select(x > 0, 0.3, 0.7))"), "worked out in f64");

    expect_warning(SINGLE("y = scan v in x with (s = 0.0) { s = s * 0.5 + v }"), NULL);
    expect_warning(SINGLE("y = map v in x { v * exp(1 / 3) * (if v > 0 { 0.3 } else { -0.7 }) * (2 * [0.1, 1])[1] }"),
                   NULL);
    expect_warning(PROGRAM("y = x[0] * (1 - select(x[1] > 0, 0.3, 0.7))"), NULL);
}

Test(warnings, the_builder_gives_them_too_and_a_new_axis_keeps_them)
{
    scan_builder *b = scan_builder_new("tiny");
    scan_value x = scan_input(b, "x", SCAN_F32, 0, NULL), y = scan_output(b, "y", SCAN_F32, 0, NULL);
    scan_bind(y, scan_add(x, scan_float(b, 1e-99)));
    scan_program *program = program_from_builder(b), *mapped;
    cr_assert_eq(scan_program_add_axis(program, "m", SCAN_ORDER_C, NULL, 0, &mapped), SCAN_OK);
    scan_program_free(program);
    EXPECT_PHRASE(scan_program_warning(mapped, 0), __FILE__);
    EXPECT_PHRASE(scan_program_warning(mapped, 0), "becomes 0 in f32");
    scan_program_free(mapped);
}

Test(spellings, each_habit_gets_the_right_one)
{
    static const char *const habits[][2] = {
        {"y = select(n > 0 .AND. n < 3, 1, 0)", "'.AND.' is Fortran; write 'and'"},
        {"y = select(n>0.and.n<3, 1, 0)", "write 'and'"},
        {"y = select(n.gt.0, 1, 0)", "write '>'"},
        {"y = select(n.le.n, 1, 0)", "write '<='"},
        {"y = select(.true., 1, 0)", "write 'true'"},
        {"y = select(False, 1, 0)", "write 'false'"},
        {"y = select(n /= 0, 1, 0)", "write '!='"},
        {"y = select(n > 0 || n < 0, 1, 0)", "write 'or'"},
        {"y = select(n > 0 && n < 0, 1, 0)", "write 'and'"},
        {"y = select(0 < x[0] <= 3, 1, 0)", "join two with 'and'"},
        {"y = 1.0D0", "write 1.0e0"},
        {"y = 2d+3", "write 2e+3"},
        {"y = 1.5_wp", "write 1.5,"},
        {"y = 1_000", "nothing between them"},
        {"y = 1 + & ! more\n2", "to continue a line"},
        {"y = 1 +\n& 2", "to continue a line"},
        {"y = 1 + \\\n2", "to continue a line"},
        {"y = 1\n+ 2", "to continue a line"},
        {"y = 1\n- x[0]", "to continue a line"},
        {"do k = 1, n\nend do", "write 'for k in lo..hi"},
        {"do while (n > 0)", "write 'while c"},
        {"y = 1\nendif", "ends with '}'"},
        {"if (n > 0) then\ny = 1", "goes in braces"},
        {"if n > 0:\ny = 1", "goes in braces"},
        {"if n > 0 { y = 1 }\nelif (n < 0) { y = 2 }", "write 'else if'"},
        {"y = if n > 0 { 1 } elseif n < 0 { 2 } else { 3 }", "write 'else if'"},
        {"y = 1 if n > 0 else 2", "write 'if c { a } else { b }'"},
        {"y = 0; for k in n { if k > 1 { exit } }", "write 'break'"},
        {"y = 0; for k in range(n) { y += 1 }", "write 'k in lo..hi'"},
        {"return x[0]", "write the value alone"},
        {"real :: t", "needs no declaration"},
        {"x(1) = 2", "indexed with [ ]"},
        {"r = (t = 1); y = r%t", "written with '.'"},
        {"y = np.exp(1.0)", "need no prefix"},
        {"y = ln(2.0)", "write 'log'"},
        {"y = real(n)", "write 'f64' or 'f32'"},
        {"y = asinh(1.0)", "not built in"},
        {"y = MAX(1, 2)", "did you mean 'max'?"},
        {"y = 1\n// more", "starts with '#'"},
        {"y =\u00A01", "U+00A0; it looks like a space"},
        {"y\u200B = 1", "U+200B; it is invisible"},
        {"y = \u22121", "U+2212; write a plain '-'"},
        {"y = \U0001D465", "U+1D465"},
    };
    for (int i = 0; i < COUNT_OF(habits); i++) {
        char text[256];
        scan_program *program;
        snprintf(text, sizeof text, PROGRAM("%s"), habits[i][0]);
        cr_expect(scan_program_parse(text, &program) != SCAN_OK && strstr(scan_last_error(), habits[i][1]),
                  "wanted \"%s\" for %s, but got: %s", habits[i][1], habits[i][0], scan_last_error());
    }
    BAD_SYNTAX("def f(a):\n", "write 'fn name");
    BAD_TYPE(PROGRAM("y = tail(x)"), "unknown function 'tail'\n");
}

Test(spellings, those_words_are_still_names)
{
    expect_value(PROGRAM("do, end, elif, True, return = 1, 2, 3, 4, 5; y = do + end + elif + True + return"), 15);
    expect_value(PROGRAM("r = (eq = (t = 2)); ne = 3; y = r.eq.t + reduce(add, 0) k in 0..ne { 1 }"), 5);
}
