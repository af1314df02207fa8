#include "support/calls.h"

#include <criterion/redirect.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 3 };

static const char stages[] = "program p(a: f64[n, nz], z: f64[nz], w: f64, t: f64[n, nz])\n"
                             "    -> (t: f64[n, nz], y: f64[nz, n], s, same: f64, levels: f64[nz]) {\n"
                             "  levels = scan k in nz with (h = 0.0) { h = h + exp(z[k]) }\n"
                             "  p = map i in n { scan k in nz with (c = 0.0) { c = c * sqrt(abs(w)) + a[i, k] } }\n"
                             "  s = reduce(add, w) i in n { p[i, 0] }\n"
                             "  t = map i in 1..n { scan k in nz backward with (c = s) {\n"
                             "    c = c * levels[k] + p[i - 1, k] + t[i - 1, k] } }\n"
                             "  y, same = transpose(p), w\n"
                             "}";

static const char column[] = "program p(a, b: f64[nz], w: f64) -> (x: f64[nz], r: f64[nz]) {\n"
                             "  up = scan k in nz with (c = w) { c = c * a[k] + b[k] }\n"
                             "  x = scan k in nz backward with (c = 0.0) { c = 0.5 * c + up[k] }\n"
                             "  r = if w > 0 { a } else { b }\n"
                             "}";

static scan_program *with_axis(scan_program *program, const char *size, scan_order order, const char *const *names,
                               size_t count)
{
    scan_program *mapped;
    cr_assert_eq(scan_program_add_axis(program, size, order, names, count, &mapped), SCAN_OK, "%s", scan_last_error());
    scan_program_free(program);
    return mapped;
}

static scan_array slice(const scan_array *whole, scan_order order, int64_t step)
{
    int axis = order == SCAN_ORDER_C ? 0 : whole->rank - 1, first = order == SCAN_ORDER_C;
    return (scan_array){(char *)whole->data + step * whole->strides[axis] * (int64_t)scan_dtype_size(whole->dtype),
                        whole->dtype, whole->rank - 1, whole->shape + first, whole->strides + first};
}

static void expect_each_step(const char *source, scan_order order, const char *const *names, size_t count)
{
    test_layout layout = {.order = order == SCAN_ORDER_C ? ORDER_C : ORDER_FORTRAN};
    const char *sizes = source == column ? "nz=5 steps=3" : "n=11 nz=5 steps=3";
    test_call got = call_new(with_axis(program_from_text(source), "steps", order, names, count), sizes, layout);
    test_call wanted = call_new(with_axis(program_from_text(source), "steps", order, names, count), sizes, layout);
    for (size_t i = 0; i < got.count; i++) {
        array_fill(&got.args[i], i, -1, 1);
        array_fill(&wanted.args[i], i, -1, 1);
    }
    cr_assert_eq(call_run(&got, SCAN_BACKEND_JIT), SCAN_OK, "%s", got.message);
    test_call plain = {.program = program_from_text(source)};
    scan_kernel *kernel = call_kernel(&plain, SCAN_BACKEND_INTERPRETER);
    for (int64_t step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < got.count; i++)
            plain.args[i] = wanted.args[i].rank > scan_argument_rank(plain.program, i)
                                ? slice(&wanted.args[i], order, step)
                                : wanted.args[i];
        cr_assert_eq(scan_kernel_run(kernel, plain.args, got.count), SCAN_OK, "%s", scan_last_error());
    }
    for (size_t i = 0; i < got.count; i++)
        cr_assert_eq(array_difference(&got.args[i], &wanted.args[i]), -1, "%s", scan_argument_name(got.program, i));
    scan_kernel_free(kernel);
    scan_program_free(plain.program);
    call_free(&got);
    call_free(&wanted);
}

static const char printing[] = "program p(a: f64[n, nz], w: f64) -> (y: f64[n], s: f64) {\n"
                               "  e = exp(w); t = [[e, w], [2 * e, 1]]\n"
                               "  if w > 0 { print \"w\", 3 * w }\n"
                               "  y = map i in n { a[i, 0] * e + transpose(t)[i % 2, 1] }\n"
                               "  s = e + sin(w)\n"
                               "}";

Test(add_axis, each_step_is_a_call_of_the_program)
{
    expect_each_step(stages, SCAN_ORDER_C, NULL, 0);
    expect_each_step(stages, SCAN_ORDER_FORTRAN, (const char *[]){"a", "w"}, 2);
    expect_each_step(column, SCAN_ORDER_C, (const char *[]){"w"}, 1);
    expect_each_step(column, SCAN_ORDER_FORTRAN, NULL, 0);
    expect_each_step(printing, SCAN_ORDER_C, (const char *[]){"a", "w"}, 2);
}

/* The lowered code, without the numbers of its nodes and the names of its values. */
static char *skeleton(scan_program *program, scan_order order)
{
    char *code = program_emitted(program, "lanes", order, NULL, "avx2"), *end = code;
    for (const char *at = code; *at; at++) {
        if (*at != '%') {
            *end++ = *at;
            continue;
        }
        while (end > code && !strchr(" ([-\n", end[-1]))
            end--;
        at += strspn(at + 1, "0123456789");
    }
    *end = '\0';
    scan_program_free(program);
    return code;
}

static void expect_same_code(scan_program *mapped, const char *by_hand, scan_order order)
{
    char *got = skeleton(mapped, order), *wanted = skeleton(program_from_text(by_hand), order);
    cr_assert_eq(strlen(got), strlen(wanted), "%s\nis not\n%s", got, wanted);
    scan_text_free(got);
    scan_text_free(wanted);
}

#define TWO_STAGES(type, generators, here, before, result)                                                      \
    "program p(a: f64[" type "], w: f64) -> (y: f64[" type "]) {\n"                                             \
    "  p = map " generators " n { scan k in nz with (c = 0.0) { c = c * w + a[" here "] } }\n"                  \
    "  q = map " generators " 1..n { scan k in nz backward with (c = 0.0) { c = c * w + p[" before ", k] } }\n" \
    "  y = " result " }"

Test(add_axis, the_code_is_that_of_the_program_written_by_hand)
{
    const char *plain = TWO_STAGES("n, nz", "i in", "i, k", "i - 1", "q");
    expect_same_code(with_axis(program_from_text(plain), "nb", SCAN_ORDER_FORTRAN, NULL, 0),
                     TWO_STAGES("n, nz, nb", "b in nb, i in", "i, k, b", "b, i - 1", "transpose(q, 1, 2, 0)"),
                     SCAN_ORDER_FORTRAN);
    scan_program *rows = with_axis(program_from_text(plain), "ny", SCAN_ORDER_C, NULL, 0);
    expect_same_code(with_axis(rows, "nt", SCAN_ORDER_C, NULL, 0),
                     TWO_STAGES("nt, ny, n, nz", "t in nt, j in ny, i in", "t, j, i, k", "t, j, i - 1", "q"),
                     SCAN_ORDER_C);
}

Test(add_axis, what_no_step_changes_is_computed_once)
{
    scan_program *mapped = with_axis(program_from_text(stages), "steps", SCAN_ORDER_C, (const char *[]){"a"}, 1);
    char *printed = program_emitted(mapped, "scan", SCAN_ORDER_C, NULL, NULL);
    EXPECT_PHRASE(printed, "z: f64[nz], w: f64, t: f64[steps, n, nz]");
    cr_assert_lt(strstr(printed, "exp(z[k])"), strstr(printed, " in steps"), "%s", printed);
    scan_text_free(printed);
    scan_program_free(mapped);
}

Test(add_axis, a_fault_names_its_line_and_its_step)
{
    const char *source = "program p(a: f64[n], k: i64) -> (y: f64) {\n  y = a[k] }";
    test_call call = call_new(with_axis(program_from_text(source), "member", SCAN_ORDER_C, (const char *[]){"k"}, 1),
                              "n=3 member=4", (test_layout){0});
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        cr_assert_eq(call_run(&call, backend), SCAN_ERROR_RUN);
        EXPECT_PHRASE(call.message, ":2:7: index 3 of 'a' is outside its range 0..3, at member = 2");
    }
    call_free(&call);
}

Test(add_axis, a_print_comes_before_a_later_fault_on_scalars, .init = cr_redirect_stderr)
{
    static const char *const sources[] = {
        "program p(w: f64) -> (y: f64) { print \"w\", w; y = 2 * log(2 - w) }",
        "program p(w: f64) -> (y: f64) { if w > 1 { print \"w\", w }; y = 2 * log(2 - w) }",
    };
    scan_options *options;
    cr_assert_eq(scan_options_new(&options), SCAN_OK);
    scan_options_set_check(options, true);
    for (int i = 0; i < COUNT_OF(sources); i++) {
        scan_program *mapped = with_axis(program_from_text(sources[i]), "m", SCAN_ORDER_C, (const char *[]){"w"}, 1);
        test_call call = call_new(mapped, "m=3", (test_layout){0});
        scan_kernel *kernel;
        cr_assert_eq(scan_jit_compile(mapped, options, &kernel), SCAN_OK, "%s", scan_last_error());
        cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_ERROR_RUN);
        EXPECT_PHRASE(scan_last_error(), "at m = 1");
        scan_kernel_free(kernel);
        call_free(&call);
    }
    scan_options_free(options);
    fflush(stderr);
    cr_assert_stderr_eq_str("<text>:1: m = 0: w 1.0\n<text>:1: m = 1: w 2.0\n<text>:1: m = 1: w 2.0\n");
}

Test(add_axis, a_parameter_with_the_axis_becomes_an_input)
{
    const char *source = "param a: f64 = 2; param b: f64 = 3; param c: f64 = 4\n"
                         "program p(x: f64) -> (y: f64) { y = 100 * x + 10 * b + a / c }";
    scan_program *mapped = with_axis(program_from_text(source), "member", SCAN_ORDER_C, (const char *[]){"b"}, 1);
    char *printed = program_emitted(mapped, "scan", SCAN_ORDER_C, NULL, NULL);
    EXPECT_PHRASE(printed,
                  "param a: f64 = 2.0\nparam c: f64 = 4.0\n\nprogram p(x: f64, b: f64[member]) -> (y: f64[member])");
    scan_text_free(printed);
    test_call call = call_new(mapped, "member=2", (test_layout){0});
    scan_kernel *kernel = call_kernel(&call, SCAN_BACKEND_JIT);
    cr_assert_eq(scan_kernel_run(kernel, call.args, 3), SCAN_OK, "%s", scan_last_error());
    cr_assert_eq(array_get(call_argument(&call, "y"), 1), 120.5);
    scan_kernel_free(kernel);
    call_free(&call);
}

Test(add_axis, refusals_name_their_cause)
{
    static const struct {
        const char *size, *name, *phrase;
    } cases[] = {
        {"n", "a", "has a size 'n' already"},
        {"m", "a", "has a scalar 'm' already"},
        {"b", "m", "'m' cannot have another axis, because it decides the range"},
        {"b", "top", "'top' cannot have another axis, because it decides the range"},
        {"b", "deep", "'deep' has 8 axes already"},
        {"b", "aa", "did you mean 'a'?"},
    };
    scan_program *mapped,
        *program = program_from_text(
            "program p(m: i64, top: i32, a: f64[n, m], deep: f64[1, 1, 1, 1, 1, 1, 1, 1]) -> (y: f64[n]) {\n"
            "  y = map i in i64(top) { a[i, 0] } }");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_neq(scan_program_add_axis(program, cases[i].size, SCAN_ORDER_C, &cases[i].name, 1, &mapped), SCAN_OK);
        cr_assert_null(mapped);
        EXPECT_PHRASE(scan_last_error(), cases[i].phrase);
    }
    cr_assert_eq(scan_program_add_axis(NULL, "b", SCAN_ORDER_C, NULL, 0, &mapped), SCAN_ERROR_USAGE);
    scan_program_free(program);
}
