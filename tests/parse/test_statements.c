/* Loops as statements, compound assignment, powers and the functions on arrays. */
#include "checks.h"

#include "support/calls.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define BAD_SYNTAX(text, phrase) expect_refused(text, SCAN_ERROR_SYNTAX, phrase)
#define BAD_TYPE(text, phrase) expect_refused(text, SCAN_ERROR_TYPE, phrase)

Test(statements, a_loop_carries_what_it_rebinds)
{
    expect_value(PROGRAM("y = 0; for k in n { twice = 2 * x[k]; y += twice }"), 20);
    expect_value(PROGRAM("y = 0; for v in x backward { y = 10 * y + v }"), 4321);
    expect_value(PROGRAM("y = 0; for (a, b) in zip(x, reverse(x)) { y += a * b }"), 20);
    expect_value(PROGRAM("y = 0; for i in n, j in i..n backward { y = 2 * y + x[j] }"), 3354);
    expect_value(PROGRAM("y = 7; for k in 3..1 { y = 0 }"), 7);
    expect_value(PROGRAM("k = 5; y = 0; for k in n { k += 1; y += f64(k) }; y += 100 * k"), 510);
    expect_value(PROGRAM("y = 100; while y > x[3] { y /= 2 }"), 3.125);
    expect_value(PROGRAM("y = x[1]; y *= 3 + 1; y -= 1 - 2; x[2] /= 2; y += x[2]"), 10.5);
}

Test(statements, break_leaves_the_innermost_loop_at_once)
{
    expect_value(PROGRAM("y = 0; for k in n { y += 100; if x[k] > 2 { break }; y += x[k] }"), 303);
    expect_value(PROGRAM("y = 0; for k in n backward { if x[k] > 2 { y += 1 } else { y += 10; break }; y += 100 }"),
                 212);
    expect_value(PROGRAM("y = 0; for i in n { for k in n { if k > i { break }; y += 1 }; y += 100 }"), 410);
    expect_value(PROGRAM("y = 0; for k in n { if k > 0 { if k > 1 { break }; y += 1 }; y += 10 }"), 21);
    expect_value(PROGRAM("y = 0; for k in 9223372036854775807 { y += 1; break }"), 1);
    expect_value(
        PROGRAM("y = 0; for k in -9223372036854775808..-9223372036854775806 backward { y += 1; if y > 5 { break } }"),
        2);
    expect_value(PROGRAM("k = 0; while x[k] > 0 { k += 1; if k == n { break } }; y = f64(k)"), 4);
    expect_value(PROGRAM("y = 0; while true { y += 1; if y == 3 { break } }"), 3);
}

Test(statements, a_for_loop_has_no_limit_but_its_bounds)
{
    expect_value(PROGRAM("y = 0; for k in 1000005 { if x[0] < 0 { break }; y += 1 }"), 1000005);
}

Test(statements, the_new_words_are_still_names)
{
    expect_value("fn for(a, b) { a + b }\n" PROGRAM("in_ = 1; y = if n > 0 { for(in_, in_) } else { 0 }"), 2);
    expect_value(PROGRAM("break = 2; y = if n > 0 { break } else { 0 }"), 2);
    expect_value(PROGRAM("for = x; for[0] = 5; y = for[0]"), 5);
    expect_value("program p(x: f64[pi]) -> (y: f64) { y = f64(pi) }", 4);
    expect_value(PROGRAM("y = pi"), M_PI);
}

Test(statements, mistakes_in_loops)
{
    BAD_TYPE(PROGRAM("for k in n { a = x[k] }\ny = a"), "ends with the loop at line 2");
    BAD_TYPE(PROGRAM("for k in n { y = x[k] }"), "bound only inside the loop at line 2");
    BAD_TYPE("program p() -> (y: f64[n]) { for k in n { y[k] = 1 } }", "start it as zeros(n)");
    BAD_TYPE(PROGRAM("y = 0; t = map i in n { for k in n { y += 1 }; y }"), "'y' belongs outside");
    BAD_TYPE(PROGRAM("y = 0; while y < 1 { z = y }"), "its condition cannot change");
    BAD_TYPE(PROGRAM("y = while true { }"), "a while needs state");
    BAD_TYPE(PROGRAM("y = 0; while x[0] { y = 1; break }"), "a condition must be a bool");
    BAD_TYPE(PROGRAM("t = scan k in i64(x[0]) { yield k }"), "a 'for' loop can have any bounds");
    BAD_SYNTAX(PROGRAM("y = 0\nbreak"), "'break' can only leave");
    BAD_SYNTAX(PROGRAM("y = fold k in n with (s = 0) { if k > 0 { break } }"), "'break' can only leave");
    BAD_SYNTAX(PROGRAM("for i in n { y = fold k in n with (s = 0) { break } }"), "'break' can only leave");
    BAD_SYNTAX(PROGRAM("for i in n { y = if i > 0 { if i > 1 { break }; 1 } else { 2 } }"), "gives no value");
    BAD_SYNTAX(PROGRAM("for k in n { break; y = 1 }"), "would never run");
    BAD_SYNTAX(PROGRAM("for i in n, k in n { break }"), "a 'for' of its own");
    BAD_SYNTAX(PROGRAM("for k in n with (s = 0) { }"), "takes no 'with'");
    BAD_SYNTAX(PROGRAM("a, b += 1, 2"), "one variable at a time");
    BAD_SYNTAX(PROGRAM("if x[0] /= 1 { y = 1 }"), "write '!='");
}

Test(statements, powers)
{
    expect_value(PROGRAM("y = -x[1] ** 2"), -4);
    expect_value(PROGRAM("y = -2 ** 2"), -4);
    expect_value(PROGRAM("y = 2 ** 3 ** 2"), 512);
    expect_value(PROGRAM("y = 3 * x[1] ** -2 * 8"), 6);
    expect_value(PROGRAM("y = 10 ** 20"), 1e20);
    expect_value(PROGRAM("y = 2 ** -1"), 0.5);
    expect_value(PROGRAM("y = f64(n ** 3 // 5)"), 12);
    expect_value(PROGRAM("y = x[3] ** 0.5 + 2 ** n + x[1] ** i32(n) + 2 ** x[1]"), 38);
    expect_value(PROGRAM("y = (nan * x) [0] ** 0"), 1);
    const double base = 1.1 * 3, square = base * base;
    expect_value("const six = 2 * 3.0\n" PROGRAM("y = (1.1 * x[2]) ** six"), (square * base) * (square * base));
    expect_value(PROGRAM("y = (1.1 * x[2]) ** 5"), square * square * base);
    BAD_TYPE(PROGRAM("y = n ** n"), "needs a whole constant exponent");
    BAD_TYPE(PROGRAM("y = f32(x[0]) ** x[1]"), "'**' mixes f32 and f64");
    BAD_TYPE(PROGRAM("y = true ** 2"), "'**' takes numbers");
}

Test(statements, functions_over_the_first_axis)
{
    expect_value(PROGRAM("y = sum([1e16, 1, -1e16, 1]) + sum(x[:0])"), 1);
    expect_value(PROGRAM("y = sum([x, 10 * x])[1] + sum(sum(zeros(2, n) + 1))"), 30);
    expect_value(PROGRAM("y = f64(argmax([1, 5, 5]) + 10 * argmin(map k in 2..6 { abs(k - 4) // 2 }))"), 31);
    expect_value(PROGRAM("y = f64(argmax([x, reverse(x)])[0]) + min(-x) + max(x[0], 7, x[1])"), 4);
    expect_value(PROGRAM("y = fmax([nan, 2, nan]) + fmin(nan, 5, nan) + max([1, nan])"), 8);
    expect_value(PROGRAM("y = reduce(fmax, nan) v in x { v }"), 4);
    expect_value(PROGRAM("y = select(any(x > 3) and all(x > 0) and all(x[:0] > 9) and not any(x[:0] > 0), 1, 0)"), 1);
    test_call call = call_new(program_from_text(PROGRAM("y = max(x)")), "n=0", (test_layout){0});
    expect_call_refused(&call, "there is no max of 'x', since it has no elements");
    call_free(&call);
    BAD_TYPE(PROGRAM("y = sum(x > 0)"), "'sum' takes numbers, not bool");
    BAD_TYPE(PROGRAM("y = any(x)"), "'any' takes bools");
    BAD_TYPE(PROGRAM("y = min(1.0)"), "an array is needed");
    BAD_TYPE(PROGRAM("y = clamp(1, 2)"), "'clamp' takes 3 arguments, but is given 2");
    BAD_TYPE(PROGRAM("y = zeros(x[0])"), "an extent must be an integer");
    BAD_TYPE(PROGRAM("y = argmx(x)"), "did you mean 'argmax'?");
}

Test(statements, functions_on_elements)
{
    expect_value(PROGRAM("y = anint(0.49999999999999994 * x[0]) + anint(2.5 * x[0]) + 10 * anint(-x[0] / 2)"), -7);
    expect_value(PROGRAM("y = x[nint(1.5)] + f64(i32(2) * nint(x[2] / 2))"), 7);
    expect_value(PROGRAM("y = sign(-x[2]) + 10 * sign(x[0] - 1) + 100 * sign(x[2], -0.0) + f64(sign(-n, 0))"), -297);
    expect_value(PROGRAM("y = sum(clamp(x, 2, 3)) + hypot(x[2], x[3]) + exp2(x[0]) + log2(x[3])"), 19);
    BAD_TYPE(PROGRAM("y = anint(n)"), "'anint' takes floats");
}

/* The lowered loops, without the names of values. */
static char *loops_of(scan_program *program, scan_order order)
{
    char *text = program_emitted(program, "loops", order, NULL, NULL), *kept = text;
    for (const char *at = text; *at; at++) {
        while (*at == '%' && kept > text && (isalnum(kept[-1]) || kept[-1] == '_'))
            kept--;
        *kept++ = *at;
    }
    *kept = '\0';
    return text;
}

static void expect_same_loops(scan_program *with_for, scan_program *without)
{
    for (scan_order order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++) {
        char *first = loops_of(with_for, order), *second = loops_of(without, order);
        cr_expect_str_eq(first, second);
        scan_text_free(first);
        scan_text_free(second);
    }
    scan_program_free(with_for);
    scan_program_free(without);
}

Test(statements, the_solver_with_for_lowers_to_the_loops_of_the_one_with_scan)
{
    expect_same_loops(program_from_case("statements/tridiag_for.scan"),
                      program_from_case("../../examples/tridiag.scan"));
}

#define FIELDS(body) program_from_text("program p(x: f64[n, nz]) -> (y: f64[n, nz]) {" body "}")
#define IN_PLACE(body) program_from_text("program p(x: f64[n, nz]) -> (x: f64[n, nz]) {" body "}")

Test(statements, stores_at_the_loops_index_are_maps_and_scans)
{
    expect_same_loops(FIELDS("y = zeros(n, nz); for i in n, k in nz { y[i, k] = 2 * x[i, k] }"),
                      FIELDS("y = map i in n, k in nz { 2 * x[i, k] }"));
    expect_same_loops(IN_PLACE("for i in n { for k in nz { x[i, k] *= 2 } }"),
                      IN_PLACE("x = map i in n, k in nz { x[i, k] * 2 }"));
    expect_same_loops(
        FIELDS("y = map i in n { c, s = zeros(nz), 0.0; for k in nz backward { s += x[i, k]; c[k] = s }; c }"),
        FIELDS("y = map i in n { scan k in nz backward with (s = 0.0) { s += x[i, k] } }"));
    expect_same_loops(
        FIELDS("y, s = zeros(n, nz), 1.0; for i in n { s = 0; for k in nz { s += x[i, k]; y[i, k] = s } }"),
        FIELDS("y = map i in n { scan k in nz with (s = 0.0) { s += x[i, k] } }"));
}

static void expect_in_ir(scan_program *program, const char *phrase, bool is_there)
{
    char *text = program_emitted(program, "ir", SCAN_ORDER_C, NULL, NULL);
    cr_expect_eq(strstr(text, phrase) != NULL, is_there, "\"%s\" in %s", phrase, text);
    scan_text_free(text);
    scan_program_free(program);
}

Test(statements, only_stores_that_sweep_an_array_remake_it)
{
    expect_in_ir(IN_PLACE("for i in n { for k in i64(x[i, 0])..nz { x[i, k] = 1 } }"), "update", false);
    expect_in_ir(IN_PLACE("for k in 1..nz, i in n { x[i, k] += x[i, k - 1] }"), "update", false);
    expect_in_ir(IN_PLACE("for step in 100 { for k in step..step + 2 { x[0, k] = 1 } }"), "update", true);
    expect_in_ir(IN_PLACE("for step in 100 { for i in n { x[i, step % nz] += 1 } }"), "update", true);
}

Test(statements, a_branch_that_a_constant_switches_off_is_gone)
{
    static const char text[] = "const ice = false\nprogram p(x: f64[n]) -> (x: f64[n]) {\n"
                               "  for k in n { if ice { x[k + 1] = exp(x[k]); break }; x[k] *= 2 } }";
    expect_same_loops(program_from_text(text),
                      program_from_text("program p(x: f64[n]) -> (x: f64[n]) { x = map k in n { x[k] * 2 } }"));
}

Test(statements, levels_of_an_argument_that_a_loop_leaves_are_not_copied)
{
#define PARTLY(outputs, rest) \
    "program p(y: f64[n], lo, hi: i64) -> (" outputs ") { for k in lo..hi { y[k] *= 2 }" rest " }"
    expect_in_ir(program_from_text(PARTLY("y: f64[n]", "")), " if ", false);
    expect_y(program_from_text(PARTLY("y: f64[n]", "")), "n=4 lo=1 hi=3", NUMBERS(1, 4, 6, 4));
    expect_y(program_from_text(PARTLY("y: f64[n]", "")), "n=2 lo=5 hi=3", NUMBERS(1, 2));
    expect_in_ir(program_from_text(PARTLY("y: f64[n], z: f64", "; z = sum(y)")), " if ", true);
}

Test(records, fields_pass_through_functions_branches_and_loops)
{
    expect_value("fn warm(r) { r.air.t += 1; r }\n" PROGRAM(
                     "r = (air = (t = x[0]), q = 5); s = warm(r); y = 10 * s.air.t + r.air.t"),
                 21);
    expect_value(PROGRAM("r = if n > 9 { (a = 1, b = 2) } else { (b = x[2], a = x[3]) }; y = 10 * r.a + r.b"), 43);
    expect_value(PROGRAM("r = (a = 0, b = 1); for v in x { r = (b = r.b * v, a = r.a + v) }; y = r.a + 100 * r.b"),
                 2410);
    expect_value(PROGRAM("r = map v in x { (one = v, two = [v, 2 * v]) }; y = r.two[3, 1] + r[1:][0].one"), 10);
    expect_value(PROGRAM("r = (a = x, b = -x); r[1] = (b = 7, a = 8); r[2].a = 20; r.b[0] *= 3\n"
                         "y = 0; for p in r { y += p.a * p.b }"),
                 -23);
    expect_value(PROGRAM("r = scan k in n with (s = (a = 0.0, b = 1.0)) {\n"
                         "prologue { yield (b = 5, a = 6) } body { s.a += x[k] } }; y = r.a[3] + 100 * r.b[0]"),
                 509);
    expect_value("const c = (g = 10, cp = 1000)\n" PROGRAM("y = c.g / c.cp"), 0.01);
}

Test(records, an_argument_is_its_fields)
{
    scan_program *program = program_from_text("type point = (t, q: f32)\ntype air = (at: point[nz], rain: f64)\n"
                                              "program p(state: air[n]) -> (state: (rain: f64[n]), out: point) {\n"
                                              "  state.rain += 1; out.q = 1; out.t = state.at.t[0, 0] }");
    static const char *const names[] = {"state.at.t", "state.at.q", "state.rain", "out.t", "out.q"};
    static const scan_role roles[] = {SCAN_INPUT, SCAN_INPUT, SCAN_IN_PLACE, SCAN_OUTPUT, SCAN_OUTPUT};
    cr_assert_eq(scan_argument_count(program), 5);
    for (size_t i = 0; i < 5; i++) {
        cr_expect_str_eq(scan_argument_name(program, i), names[i]);
        cr_expect_eq(scan_argument_role(program, i), roles[i]);
    }
    cr_expect_str_eq(scan_argument_extent(program, 1, 1), "nz");
    scan_program_free(program);
}

Test(records, a_field_that_stays_as_it_was_is_not_touched)
{
    expect_in_ir(program_from_text("type air = (t, z: f64[n, nz])\n"
                                   "program p(s: air) -> (s: air) { s = map i in n { c = s[i]; c.t += 1; c } }"),
                 "s.z[", false);
}

Test(records, mistakes_name_the_field)
{
    BAD_TYPE(PROGRAM("r = (temp = 1, q = 2); y = r.tmep"), "no field 'tmep'; did you mean 'temp'?");
    BAD_TYPE(PROGRAM("r = (temp = 1, q = 2); r.pressure = 3"), "its fields are temp, q");
    BAD_TYPE(PROGRAM("y = x.t"), "this is no record");
    BAD_TYPE(PROGRAM("r = (a = 1); y = r + 1"), "this is a record");
    BAD_TYPE(PROGRAM("r = (a = 1, a = 2)"), "'a' is already a field");
    BAD_TYPE(PROGRAM("r = if n > 0 { (rain = 1) } else { (rian = 1) }"), "only one has 'rain'; did you mean 'rian'?");
    BAD_TYPE(PROGRAM("r = (a = 1); for k in n { r = (a = 1, b = 2) }"), "only one has 'r.b'");
    BAD_TYPE(PROGRAM("y = (a = 1)"), "the output 'y' mixes a record and a value that is none");
    BAD_TYPE("program p() -> (o: (a, b: f64)) { o.a = 1 }", "needs 'o.b' to be bound first");
    BAD_TYPE("program p() -> (o: (a, b: f64)) { o.a = 1; o.b = o.b }", "'b' is read before it is bound");
    BAD_TYPE("program p() -> (o: (a: f64)) { o = (a = 1, b = 2) }", "only one has 'o.b'");
    BAD_SYNTAX(PROGRAM("if (n = 1) { y = 1 }"), "compare with '=='");
}

Test(records, doubling_meets_a_limit, .timeout = 120)
{
    setenv("SCAN_MAX_NODES", "100000", 1);
    expect_refused("fn f(r) { (a = r, b = r) }\nfn g(r) { f(f(f(f(f(f(f(f(r)))))))) }\n" PROGRAM(
                       "r = g(g(g(g(g(g(1))))));  y = 1; if n > 0 { r = r }"),
                   SCAN_ERROR_LIMIT, "SCAN_MAX_NODES");
}
