/* What emit prints in the language's own text. The random tests check that it means the same. */
#include "support/calls.h"

static char *printed(scan_program *program)
{
    char *source = program_emitted(program, "scan", SCAN_ORDER_C, NULL, NULL);
    scan_program_free(program);
    return source;
}

Test(scan_text, plain_programs_come_back_as_they_were_written)
{
    static const char *const sources[] = {
        "program p(a, b: f32[n, nz], dt: f32) -> (y: f32[n, nz], last: f32[n]) {\n"
        "  y, last = map i in n {\n"
        "    scan k in nz backward with (s = f32(0.1)) {\n"
        "      prologue { s = -a[i, k] }\n"
        "      body { s = (s + a[i, k + 1]) / (0.3 * dt - (b[i, k] - 1.0)) }\n"
        "      epilogue { s = if s > 0.0 and b[i, k] < 2.0 { s * sinh(dt) } else { f32(1e-30) } }\n"
        "    } final (s)\n"
        "  }\n"
        "}\n",
        "program p(x: f64[n], key: i32[n], w: i64[m]) -> (w: i64[m], most, root: f64) {\n"
        "  most = reduce(max, -inf) i in n, j in 1..3 where x[i] != 0.0 { x[j] * f64(i) }\n"
        "  root = while abs(r * r - most) > 1e-09 with (r = 1.0) { r = 0.5 * (r + most / r) }\n"
        "  w = scatter(w, add) i in n { i64(key[i]), i + 1 }\n"
        "}\n",
        "program p(x: f64[n], its, ite, m: i64) -> (y: f64[m + 1], total: f64) {\n"
        "  y = map i in m + 1 { 0.5 }\n"
        "  total = reduce(add, 0.0) i in its - 1..ite { x[i] }\n"
        "}\n",
        "program p(break: f64, a: f64[n]) -> (y: f64) {\n"
        "  for i in n {\n"
        "    assert (if a[i] > 0.0 { (break) } else { a[i + 1] }) > 0.0, \"bad\"\n"
        "  }\n"
        "  y = 1.0\n"
        "}\n",
    };
    for (int i = 0; i < COUNT_OF(sources); i++) {
        char *source = printed(program_from_text(sources[i]));
        cr_assert_str_eq(source, sources[i]);
        scan_text_free(source);
    }
}

Test(scan_text, the_arguments_keep_their_names_order_and_attributes)
{
    const char *source = "param rate: f32 = 0.1\n"
                         "program p(s: (t, q: f32[n], at: (k: i64)), lev: f32[lev] with (units = \"a \\\" \\\\\"))\n"
                         "    -> (y: f32, s: (t, u: f32[n]), lev: f32[lev]) {\n"
                         "  y, s, lev = rate * lev[s.at.k - 1], (t = s.q, u = s.t), -lev }";
    char *again = printed(program_from_text(source));
    test_call calls[] = {call_new(program_from_text(source), "n=2 lev=1", (test_layout){0}),
                         call_new(program_from_text(again), "n=2 lev_2=1", (test_layout){0})};
    for (int i = 0; i < 2; i++)
        cr_assert_eq(call_run(&calls[i], SCAN_BACKEND_INTERPRETER), SCAN_OK, "%s", calls[i].message);
    for (size_t i = 0; i < calls[0].count; i++) {
        cr_assert_str_eq(scan_argument_name(calls[0].program, i), scan_argument_name(calls[1].program, i), "%s", again);
        cr_assert_eq(array_difference(&calls[0].args[i], &calls[1].args[i]), -1, "%s", again);
    }
    cr_assert_str_eq(scan_argument_attribute(calls[1].program, 3, "units"), "a \" \\");
    call_free(&calls[0]);
    call_free(&calls[1]);
    scan_text_free(again);
}

Test(scan_text, a_view_keeps_its_check)
{
    char *source = printed(program_from_text("program p(a: f64[n], k: i64) -> (y: f64) { y = a[1:3][k] }"));
    test_call call = call_new(program_from_text(source), "n=9 k=2", (test_layout){0});
    cr_assert_neq(call_run(&call, SCAN_BACKEND_INTERPRETER), SCAN_OK, "%s", source);
    array_set(call_argument(&call, "k"), 0, 1);
    cr_assert_eq(call_run(&call, SCAN_BACKEND_INTERPRETER), SCAN_OK, "%s", call.message);
    call_free(&call);
    scan_text_free(source);
}

Test(scan_text, a_bound_keeps_its_limit)
{
    char *source = printed(program_from_text("program p(a: f64[n], k: i64) -> (y: i64) { y = len(a[k - n:k]) }"));
    test_call call = call_new(program_from_text(source), "n=3 k=3", (test_layout){0});
    cr_assert_eq(call_run(&call, SCAN_BACKEND_INTERPRETER), SCAN_OK, "%s", call.message);
    array_set(call_argument(&call, "k"), 0, -0x1p63);
    cr_assert_eq(call_run(&call, SCAN_BACKEND_INTERPRETER), SCAN_ERROR_ARGUMENT, "%s", source);
    call_free(&call);
    scan_text_free(source);
}

/* Only with the unused `for` does the second read of s[1] become the value that was stored. */
Test(scan_text, a_read_is_not_repeated_after_an_update)
{
    char *source = printed(program_from_text("program p(a: i64[n]) -> (y: f64[n]) {\n"
                                             "  t = zeros(n); for k in 1..n { t[k] = t[k - 1] + 1.0; t[k - 1] = 2.0 }\n"
                                             "  y = scan k in n with (s = [0, 0]) {\n"
                                             "    s[1] = (if a[k] > 0 { s[1] } else { -3 }) + 1\n"
                                             "    yield f64(s[1] % 7)\n"
                                             "  }\n"
                                             "}"));
    expect_y(program_from_text(source), "n=3", NUMBERS(1, 2, 3));
    scan_text_free(source);
}

Test(scan_text, names_from_the_builder_stay_names)
{
    scan_builder *b = scan_builder_new("map");
    scan_value n = scan_size(b, "2 n"), x = scan_input(b, "x) -> () {", SCAN_F64, SCAN_LIST(n));
    scan_value y = scan_output(b, "y", SCAN_F64, SCAN_LIST(n)), i = scan_map(b, "in", scan_upto(n));
    scan_yield(b, scan_add(scan_named(SCAN_AT(x, i), "y"), scan_float(b, 0.5)));
    scan_bind(y, scan_end(b));
    char *source = printed(program_from_builder(b));
    expect_y(program_from_text(source), "v2_n=2", NUMBERS(1.5, 2.5));
    scan_text_free(source);
}
