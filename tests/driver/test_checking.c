/* assert, print and checking mode, through the library. */
#include "support/calls.h"

#include <criterion/redirect.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 37, LEVELS = 5 };

#define FIELD(body) "program p(x: f64[n, nz], a: f64) -> (y: f64[n]) {\n" body "\n}"

typedef struct setup {
    scan_backend backend;
    const char *strategy;
    int threads;
    bool checks;
} setup;

/* x is 1 + i + k / 8 but for `planted` at [30, 2] and [33, 1], and a is 0. */
typedef struct data {
    double x[COLUMNS][LEVELS], y[COLUMNS], a;
} data;

static data data_with(double planted)
{
    data made = {0};
    for (int i = 0; i < COLUMNS; i++)
        for (int k = 0; k < LEVELS; k++)
            made.x[i][k] = 1 + i + k / 8.0;
    made.x[30][2] = made.x[33][1] = planted;
    return made;
}

static scan_kernel *kernel_for(scan_program *program, setup how)
{
    scan_options *options;
    scan_kernel *kernel;
    cr_assert_eq(scan_options_new(&options), SCAN_OK);
    scan_options_set_backend(options, how.backend);
    scan_options_force_strategy(options, how.strategy);
    scan_options_set_threads(options, how.threads);
    scan_options_set_check(options, how.checks);
    cr_assert_eq(scan_jit_compile(program, options, &kernel), SCAN_OK, "%s", scan_last_error());
    scan_options_free(options);
    scan_program_free(program);
    return kernel;
}

/* Gives the message, or "". Arguments of other names are zeros. */
static const char *run_on(scan_kernel *kernel, data *d)
{
    static const int64_t shape[] = {COLUMNS, LEVELS};
    static data others[4];
    const scan_program *program = scan_kernel_program(kernel);
    scan_array args[8];
    for (size_t i = 0, other = 0; i < scan_argument_count(program); i++) {
        const char *name = scan_argument_name(program, i);
        data *from = name[1] ? &others[other++] : d;
        args[i] = scan_array_f64(*name == 'x'   ? from->x[0]
                                 : *name == 'y' ? from->y
                                                : &from->a,
                                 scan_argument_rank(program, i), shape, NULL);
    }
    scan_status status = scan_kernel_run(kernel, args, scan_argument_count(program));
    cr_assert(status == SCAN_OK || status == SCAN_ERROR_RUN, "%s", scan_last_error());
    return status ? scan_last_error() : "";
}

static void expect_of(scan_program *program, setup how, double planted, const char *phrase)
{
    scan_kernel *kernel = kernel_for(program, how);
    data d = data_with(planted);
    const char *message = run_on(kernel, &d);
    cr_assert(*phrase ? strstr(message, phrase) != NULL : !*message, "wanted \"%s\", not: %s", phrase, message);
    scan_kernel_free(kernel);
}

static void expect_checked(const char *text, double planted, const char *phrase)
{
    expect_of(program_from_text(text), (setup){SCAN_BACKEND_JIT, .threads = 3, .checks = true}, planted, phrase);
    expect_of(program_from_text(text), (setup){SCAN_BACKEND_INTERPRETER, .checks = true}, planted, phrase);
}

static scan_program *reprinted(scan_program *program)
{
    char *printed = program_emitted(program, "scan", SCAN_ORDER_C, NULL, NULL);
    scan_program_free(program);
    program = program_from_text(printed);
    scan_text_free(printed);
    return program;
}

Test(assertions, hold_wherever_they_are_reached_though_nothing_needs_them)
{
    static const char *const texts[] = {
        FIELD("assert x > 0, \"T\"; y = zeros(n) + a"),
        FIELD("for i in n, k in nz { assert x[i, k] > a, \"T\" }; y = zeros(n)"),
        FIELD("t = map i in n, k in nz { assert x[i, k] > a, \"T\"; 2 * x[i, k] }; y = map i in n { t[i, 0] }"),
        FIELD("y = map i in n { _ = reduce(add, 0.0) v in x[i] { assert v > 0, \"T\"; v }; a }"),
        FIELD("y = map i in n { if i > 20 { assert x[i, 1:i64(a) + 3] > 0, \"T\" }; a }"),
        "fn holds(v) { going = v > 0; assert going, \"T\"; going }\n" FIELD(
            "y = map i in n { f64(while k < 4 and holds(x[i, k]) with (k = i64(a)) { k += 1 }) }"),
    };
    const setup ways[] = {{SCAN_BACKEND_JIT, .threads = 2},
                          {.strategy = "tryAll(project); tryAll(fuse)"},
                          {SCAN_BACKEND_INTERPRETER, .threads = 1}};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        for (int way = 0; way < COUNT_OF(ways); way++)
            expect_of(program_from_text(texts[i]), ways[way], -1, "assertion failed: T, at ");
        expect_of(program_from_text(texts[i]), ways[0], 1, "");
        expect_of(reprinted(program_from_text(texts[i])), ways[2], -1, "assertion failed: T, at ");
    }
}

Test(assertions, pass_through_derivatives)
{
    static const char text[] =
        FIELD("y = map i in n { fold k in nz with (s = a) { assert x[i, k] > 0, \"T\"; s += x[i, k] ** 2 } }");
    for (int is_adjoint = 0; is_adjoint < 2; is_adjoint++) {
        for (int fails = 0; fails < 2; fails++) {
            scan_program *program = program_from_text(text), *derived;
            cr_assert_eq(
                (is_adjoint ? scan_program_adjoint : scan_program_tangent)(program, (const char *[]){"x"}, 1, &derived),
                SCAN_OK);
            expect_of(derived, (setup){0}, fails ? -1 : 1, fails ? "T, at i = 30, k = 2" : "");
            scan_program_free(program);
        }
    }
}

Test(assertions, come_from_the_builder_with_their_caller)
{
    for (int is_one_line = 0; is_one_line < 2; is_one_line++) {
        scan_builder *b = scan_builder_new("p");
        scan_value x = scan_input(b, "x", SCAN_F64, SCAN_LIST(scan_size(b, "n"), scan_size(b, "nz")));
        scan_bind(scan_output(b, "y", SCAN_F64, SCAN_LIST(scan_size(b, "n"))),
                  scan_index(x, SCAN_LIST(NULL, scan_int(b, 0))));
        scan_print(b, "nothing", 0, NULL);
        scan_assert(b, scan_apply(SCAN_OP_GT, SCAN_LIST(x, scan_int(b, 0))), is_one_line ? "T" : "T\n");
        if (is_one_line) {
            expect_of(program_from_builder(b), (setup){0}, -1, "assertion failed: T, at element = 30, element = 2");
            continue;
        }
        cr_assert_eq(scan_builder_finish(b, &(scan_program *){0}), SCAN_ERROR_USAGE);
        EXPECT_PHRASE(scan_last_error(), "test_checking.c");
        EXPECT_PHRASE(scan_last_error(), "U+000A");
    }
}

Test(assertions, leave_the_names_free)
{
    expect_y(program_from_text("fn assert(v) { v + 1 }\nfn twice(v) { assert(v), assert(v) }\n"
                               "program p(x: f64) -> (y: f64[1]) { assert, print = twice(x)\nprint += assert\n"
                               "assert (print > 0) or false, \"T\"\ny = [print] }"),
             "", NUMBERS(4));
}

Test(checking, names_the_first_operation_in_the_programs_order)
{
    expect_checked("fn f(v) { max(0, sqrt(v)) }\n" FIELD("y = map i in n { reduce(add, a) k in nz { f(x[i, k]) } }"),
                   -0.5,
                   "1:18: sqrt(-0.5) gives NaN, at i = 30, k = 2\n  fn f(v) { max(0, sqrt(v)) }\n                   ^\n"
                   "  in the call of 'f' at line 3\n  in the kernel 'p'");
    expect_checked(FIELD("y = map i in n { 1 / (a - 1 / x[i, 1]) }"), 0, "1.0 / 0.0 gives infinity, at i = 33");
    expect_checked(FIELD("y = map i in n { exp(log(x[i, 1])) + a }"), 0, "log(0.0) gives -infinity");
    expect_checked(FIELD("y = map i in n { f64(min(f32(x[i, 1]), 0.1)) + a }"), 1e300, "f32(1e+300) gives infinity");
    expect_checked(FIELD("y = map i in n { min(1, reduce(add, 1e308 + a) v in x[i] { v }) }"), 1e308,
                   "1e+308 + 1e+308");
    expect_checked(FIELD("t = map i in n, k in nz { log(x[i, k]) }; y = map i in n { t[i, 0] + a }"), -1,
                   "i = 30, k = 2");
}

Test(checking, sees_operations_on_scalars_and_constants_where_they_are_used)
{
    expect_checked(FIELD("y = map i in n { if x[i, 2] < 0 { min(1 / a, 2) } else { 0 } }"), -1,
                   "1.0 / 0.0 gives infinity, at i = 30");
    expect_checked(FIELD("y = map i in n { if x[i, 2] < 0 { min(1 / a, 2) } else { 0 } }"), 1, "");
    expect_checked(FIELD("y = map i in n { x[i, 0] * max(a, sqrt(-1)) }"), 1, "sqrt(-1.0) gives NaN");
}

Test(checking, gives_the_index_that_the_text_has)
{
    expect_checked(FIELD("y = zeros(n); for i in n - 1 { y[i + 1] = sqrt(x[i, 2] + a) }"), -1, "at i = 30\n");
    expect_checked(FIELD("y = zeros(n); for i in n backward { if i < 3 { break }; y[0] += sqrt(x[i, 2] + a) }"), -1,
                   "at i = 30\n");
}

Test(checking, passes_over_untaken_sides_and_data)
{
    expect_checked(FIELD("y = map i in n { if x[i, 2] > 0 { log(x[i, 2]) } else { a } }"), -1, "");
    expect_checked(FIELD("y = select(x[:, 2] > 0, 2 * log(x[:, 2]), a)"), -1, "");
    expect_checked(FIELD("y = select(x[:, 2] < 1, 2 * log(x[:, 2]), a)"), -1, "log(-1.0)");
    expect_checked(FIELD("y = map i in n { sum(x[i] - x[i]) + a }"), NAN, "");
    expect_checked(FIELD("y = map i in n { sum(x[i] - x[i]) + a }"), INFINITY, "");
    expect_checked(FIELD("y = map i in n { x[i, 2] + log(f64(abs(i - 30)) + a) }"), NAN, "log(0.0)");
}

Test(checking, updates_in_place_once_however_many_stages_a_call_takes)
{
    scan_kernel *kernel = kernel_for(
        program_from_text("program p(x: f64[n, nz]) -> (x: f64[n, nz]) { x = sqrt(x) - 1 }"), (setup){.checks = true});
    for (int call = 0; call < 2; call++) {
        data d = data_with(NAN);
        cr_assert_str_empty(run_on(kernel, &d));
        cr_assert(d.x[3][0] == 1 && d.x[35][0] == 5);
    }
    data d = data_with(-4);
    EXPECT_PHRASE(run_on(kernel, &d), "sqrt(-4.0)");
    scan_kernel_free(kernel);
}

Test(checking, is_switched_by_the_environment)
{
    static const char text[] = FIELD("y = sqrt(x[:, 2] + a)");
    expect_of(program_from_text(text), (setup){0}, -1, "");
    setenv("SCAN_CHECK", "1", true);
    expect_of(program_from_text(text), (setup){0}, -1, "NaN");
    setenv("SCAN_CHECK", "0", true);
    expect_of(program_from_text(text), (setup){.checks = true}, -1, "");
}

#define PRINTING(statement) FIELD("y = map i in n { fold k in nz with (s = a) { s += x[i, k] ** 2\n" statement " } }")

Test(checking, alone_prints, .init = cr_redirect_stderr)
{
    static const char text[] = PRINTING("if x[i, k] < 0 { print \"50%d\", x[i, k], f32(0.1), i32(-i), k > 1 }");
    expect_of(program_from_text(text), (setup){0}, -1, "");
    expect_checked(text, -1, "");
    scan_program *program = program_from_text(text), *adjoint;
    cr_assert_eq(scan_program_adjoint(program, (const char *[]){"x"}, 1, &adjoint), SCAN_OK);
    expect_of(adjoint, (setup){.checks = true}, -1, "");
    scan_program_free(program);
#define LINES "<text>:3: i = 30, k = 2: 50%d -1.0 0.1 -30 true\n<text>:3: i = 33, k = 1: 50%d -1.0 0.1 -33 false\n"
    fflush(stderr);
    cr_assert_stderr_eq_str(LINES LINES LINES);
}

Test(checking, costs_nothing_when_it_is_off)
{
    scan_program *programs[] = {program_from_text(PRINTING("")),
                                program_from_text(PRINTING("if s > 9 { print \"s\", exp(s), x[i] }"))};
    char *code[2];
    for (int i = 0; i < 2; i++) {
        code[i] = program_emitted(programs[i], "lanes", SCAN_ORDER_FORTRAN, NULL, NULL);
        scan_program_free(programs[i]);
    }
    cr_assert_str_eq(code[0], code[1]);
    scan_text_free(code[0]);
    scan_text_free(code[1]);
}
