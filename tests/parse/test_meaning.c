/* What the constructs of the text form compute. In every program x is [1, 2, 3, 4]. */
#include "checks.h"

Test(parse_meaning, precedence_and_association)
{
    expect_value(PROGRAM("y = 1 + 2 * 3 - 4 / 8"), 6.5);
    expect_value(PROGRAM("y = 10 - 3 - 2 + 16 / 4 / 2"), 7);
    expect_value(PROGRAM("y = f64(-n // 3 * 10 + -7 % n)"), -19);
    expect_value(PROGRAM("y = -x[1] * -x[2] - -1"), 7);
    expect_value(PROGRAM("y = select(true or true and false, 1, 0)"), 1);
    expect_value(PROGRAM("y = select(not n == 4 and false, 1, 0)"), 0);
    expect_value(PROGRAM("y = select(not not 1 + 1 < 3 == true, 1, 0)"), 1);
}

Test(parse_meaning, and_and_or_stop_early_on_scalars)
{
    expect_value(PROGRAM("j = i64(x[3]); y = select(j < n and x[j] > 0, 1, 2)"), 2);
    expect_value(PROGRAM("j = i64(x[3]) - 4; y = select(j == 0 or 8 // j > 0, 1, 2)"), 1);
}

Test(parse_meaning, and_and_or_broadcast_over_arrays)
{
#define COUNT(test) PROGRAM("y = reduce(add, 0.0) b in (" test ") where b { 1.0 }")
    expect_value(COUNT("x > 1 and x < 4"), 2);
    expect_value(COUNT("x > 1 and n == 4"), 3);
    expect_value(COUNT("n == 4 and x > 1"), 3);
    expect_value(COUNT("n == 5 and x > 1"), 0);
    expect_value(COUNT("n == 4 or x > 1"), 4);
}

Test(parse_meaning, the_right_side_comes_first_and_targets_go_left_to_right)
{
    expect_value(PROGRAM("a, b = 1.0, 2.0; a, b = b, a; y = 10 * a + b"), 21);
    expect_value(PROGRAM("r = x; r[0], r[1] = r[1], r[0]; y = 100 * r[0] + 10 * r[1] + x[0]"), 211);
    expect_value(PROGRAM("r, j = x, 0; j, r[j] = 2, 9.0; y = r[2]"), 9);
    expect_value(PROGRAM("r = [x, x]; r[1] = -x; r[1, 0] = 7.0; y = r[1, 0] + r[1][3] + r[0, 3]"), 7);
    expect_value("fn two() { 1.0, 2.0 }\n" PROGRAM("_, y, _ = two(), 3.0"), 2);
}

Test(parse_meaning, a_statement_if_carries_names_on)
{
    expect_value(PROGRAM("y = 1.0; if n > 9 { y = 2.0 }"), 1);
    expect_value(PROGRAM("y, b = 1.0, 2.0; if n > 9 { y = 3.0 } else { b = 5.0 }; y = y + b"), 6);
    expect_value(PROGRAM("if n == 3 { y = 3.0 } else if n == 4 { y = 4.0 } else { y = 5.0 }"), 4);
    expect_value(PROGRAM("if n > 0 { if n > 9 { y = 1.0 } else { y = 2.0 } } else { y = 3.0 }"), 2);
    expect_value(PROGRAM("r = x; if n > 0 { t = 8.0; r[1] = t } else {}; y = r[1]"), 8);
    expect_value(PROGRAM("y = 1.0; if n > 0 { unused = 2.0 }"), 1);
}

Test(parse_meaning, indices_states_parameters_and_constants_are_shadowed)
{
    expect_value(PROGRAM("k, s = 10.0, 20.0; y = fold k in n with (s = s) { s = s + x[k] } + k + s"), 60);
    expect_value("fn f(x) { x = 2 * x; x }\n" PROGRAM("y = f(x[1]) + x[1]"), 6);
    expect_value("const g = 3.0\n" PROGRAM("y = reduce(add, 0.0) k in n { g = g + 1; g } + g"), 19);
    expect_value("const g = 3.0\n" PROGRAM("if n > 0 { g = 1.0 }; y = g"), 3);
    expect_value(PROGRAM("y = fold k in n with (s = 0.0) { k = n - 1 - k; s = 10 * s + x[k] }"), 4321);
}

Test(parse_meaning, constants_types_and_functions)
{
    expect_value("const a = twice(2)\nconst table = map i in a { f64(i * i) }\nfn twice(v) { 2 * v }\n" PROGRAM(
                     "y = reduce(add, 0.0) k in n { table[k] } + table[3]"),
                 23);
    expect_value("type real = f32; type wide = f64\n" PROGRAM("y = wide(real(16777217.0 * x[0]))"), 16777216);
    expect_value("fn abs(v) { 7.0 }\n" PROGRAM("max = abs(-1.0); y = max(max, mul(add(1, 2), 2))"), 7);
    expect_value("fn min(a, b) { a + b }\n" PROGRAM("y = reduce(min, 0.0) v in x { v }"), 10);
}

Test(parse_meaning, views)
{
    expect_value(PROGRAM("y = x[1:][0] + 10 * x[:2][1] + 100 * x[::2][1] + 1000 * x[1:4:2][1]"), 4322);
    expect_value(PROGRAM("t = map i in 1..n { x[i] }; y = t[:][1] + 10 * t[2:][0]"), 32);
    expect_value(PROGRAM("t = split(x, 2); y = t[:, 1][1] + 10 * t[1, 0:1][0] + 100 * transpose(t)[1, 0]"), 234);
    expect_value("const last = 2\n" PROGRAM("y = transpose([split(x, 2)], last, 0, 1)[1, 0, 0]"), 2);
    expect_value(PROGRAM("y = join(slide(concat(reverse(x), x), 2))[3] + f64(len(x))"), 6);
}

Test(parse_meaning, generators)
{
    expect_value(PROGRAM("y = reduce(add, 0.0) (a, b, _) in zip(x, reverse(x), x) { a * b }"), 20);
    expect_value(PROGRAM("y = reduce(add, 0.0) i in n, j in i + 1..n where j != 2 { x[i] * x[j] }"), 26);
    expect_value(PROGRAM("y = reduce(add, 0.0) row in split(x, 2), v in row { v * row[0] }"), 24);
    expect_value(PROGRAM("y = fold v in x backward with (s = 0.0) { prologue { s = -v }; body { s = 10 * s + v } }"),
                 -3679);
}

Test(parse_meaning, a_merge_gives_its_yields_and_then_its_finals)
{
    expect_value(PROGRAM("a, b, c, d = scan k in n with (s = 0.0) { s = s + x[k] }\n"
                         "  then scan k in 2 with (t = 2 * s) { s = s + 1 } final (t - s)\n"
                         "y = a[1] + 10 * b[1] + 1000 * c[0] + 100000 * d"),
                 820123);
    expect_value(
        PROGRAM("a, b = fold k in n with (s = 0.0) { s = s + x[k] } then fold k in 2 with (p = 1.0) { p = p * s }\n"
                "y = a + b"),
        110);
    expect_value(PROGRAM("y = (scan k in n { yield 2 * x[k] })[3]"), 8);
    expect_value(PROGRAM("a = 5.0; y = fold k in 0 with (a = 1.0, b = a) { a = b } final (b)"), 5);
}

Test(parse_meaning, while_and_scatter)
{
    expect_value(PROGRAM("y = while s < 4 with (k = 0, s = 0.0) { s, k = s + x[k], k + 1 } final (10 * s + f64(k))"),
                 63);
    expect_value(PROGRAM("y = scatter(x) i in 2 { 3 - i, -x[i] }[2]"), -2);
    expect_value(PROGRAM("y = scatter([0.0, 0.0], add) i in n where i > 0 { i % 2, x[i] }[1]"), 6);
    expect_value("fn digits(a, b) { 10 * a + b }\n" PROGRAM("y = scatter([9.0], digits) v in x { 0, v }[0]"), 91234);
}

Test(parse_meaning, arguments_keep_their_order_and_roles)
{
    scan_program *program;
    cr_assert_eq(
        scan_program_parse("const count = 9\nconst W = 3\n"
                           "program named(a, b: f32[count + 1, W], count: i32,) -> (c: i64[m], b: f32[count + 1, W]) {"
                           "  b = a; c = map i in m { i64(count) } }",
                           &program),
        SCAN_OK, "%s", scan_last_error());
    cr_expect_str_eq(scan_program_name(program), "named");
    cr_assert_eq(scan_argument_count(program), 4);
    cr_expect_str_eq(scan_argument_name(program, 2), "count");
    cr_expect_str_eq(scan_argument_extent(program, 0, 0), "count + 1");
    cr_expect_str_eq(scan_argument_extent(program, 0, 1), "3");
    cr_expect_eq(scan_argument_role(program, 1), SCAN_IN_PLACE);
    cr_expect_eq(scan_argument_role(program, 3), SCAN_OUTPUT);
    scan_program_free(program);
}
