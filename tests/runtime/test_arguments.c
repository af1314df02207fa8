/* What a call refuses before it starts, and what it must accept. */
#include "support/calls.h"

static test_call solver_call(const char *sizes)
{
    return call_new(program_from_case("core/tridiag.scan"), sizes, test_layouts[0]);
}

static void expect_refused_with(const char *name, scan_array wrong, const char *phrase)
{
    test_call call = solver_call("n=3 nz=4");
    scan_array *argument = call_argument(&call, name);
    wrong.data = wrong.data ? wrong.data : argument->data;
    *argument = wrong;
    expect_call_refused(&call, phrase);
    call_free(&call);
}

Test(arguments, wrong_shapes_are_named)
{
    expect_refused_with("c", (scan_array){NULL, SCAN_F64, 2, (int64_t[]){3, 2}, NULL},
                        "axis 1 of 'c' has 2 elements, but must have 4: it is 'nz', as 'a' gives it");
    expect_refused_with("x", (scan_array){NULL, SCAN_F64, 2, (int64_t[]){2, 4}, NULL}, "axis 0 of 'x' has 2 elements");
    expect_refused_with("b", (scan_array){NULL, SCAN_F64, 1, (int64_t[]){12}, NULL}, "'b' must have rank 2");
    expect_refused_with("a", (scan_array){NULL, SCAN_F64, 2, (int64_t[]){-3, 4}, NULL}, "cannot have -3 elements");
    expect_refused_with("a", (scan_array){NULL, SCAN_F64, 2, NULL, NULL}, "'a' has no shape");
    expect_refused_with("d", (scan_array){NULL, SCAN_F64, 2, (int64_t[]){3, 4}, (int64_t[]){INT64_MAX, 1}},
                        "strides of 'd' span more than any memory");
}

Test(arguments, wrong_element_types_are_named)
{
    expect_refused_with("d", (scan_array){NULL, SCAN_F32, 2, (int64_t[]){3, 4}, NULL}, "'d' must be f64, but is f32");
    expect_refused_with("x", (scan_array){NULL, SCAN_I64, 2, (int64_t[]){3, 4}, NULL}, "'x' must be f64, but is i64");
}

Test(arguments, null_and_misaligned_data_are_named)
{
    test_call call = solver_call("n=3 nz=4");
    call.args[1].data = (char *)call.args[1].data - 1;
    expect_call_refused(&call, "'b' is not aligned");
    call.args[1].data = NULL;
    expect_call_refused(&call, "'b' has a null data pointer");
    call_free(&call);
}

Test(arguments, a_short_column_names_its_loop)
{
    test_call call = call_new(program_from_text("program p(x: f64[n, nz]) -> (y: f64[n, nz]) {\n"
                                                "  y = map i in n { scan k in nz {\n"
                                                "    prologue { yield 0.0 } body { yield 1.0 } epilogue { yield 2.0 }\n"
                                                "  } }\n"
                                                "}"),
                              "n=3 nz=1", test_layouts[0]);
    expect_call_refused(&call, ":2:20: loop 'k' has 1 level, but its prologues and epilogues need 2");
    call_free(&call);
}

Test(arguments, a_wrong_count_is_refused)
{
    test_call call = solver_call("n=3 nz=4");
    call.count = 4;
    expect_call_refused(&call, "'x' is missing");
    call.count = 6;
    expect_call_refused(&call, "takes 5 arguments, but was given 6");
    call_free(&call);
}

Test(arguments, names_bind_in_any_order)
{
    static const int64_t shape[] = {2};
    test_call call = {.program = program_from_text("program p(first, second: f64[n]) -> (y: f64[n]) {\n"
                                                   "y = first - second }")};
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        double y[] = {-1, -1};
        scan_array args[] = {scan_array_f64(y, 1, shape, NULL), scan_array_f64((double[]){1, 2}, 1, shape, NULL),
                             scan_array_f64((double[]){10, 20}, 1, shape, NULL)};
        static const char *const wrong[][4] = {{"y", "secnod", "first", "did you mean 'second'"},
                                               {"y", "first", "first", "'first' is given twice"}};
        const char *right[] = {"y", "second", "first"};
        scan_kernel *kernel = call_kernel(&call, backend);
        for (int i = 0; i < COUNT_OF(wrong); i++) {
            cr_assert_eq(scan_kernel_run_named(kernel, wrong[i], args, 3), SCAN_ERROR_ARGUMENT);
            EXPECT_PHRASE(scan_last_error(), wrong[i][3]);
        }
        cr_assert_eq(scan_kernel_run_named(kernel, right, args, 2), SCAN_ERROR_ARGUMENT);
        EXPECT_PHRASE(scan_last_error(), "'first' of 'p' is missing");
        cr_assert(y[0] == -1 && y[1] == -1);
        cr_assert_eq(scan_kernel_run_named(kernel, right, args, 3), SCAN_OK);
        cr_assert(y[0] == 9 && y[1] == 18);
        scan_kernel_free(kernel);
    }
    call_free(&call);
}

Test(arguments, a_kernel_checks_each_call_afresh)
{
    test_call call = call_new(program_from_text("program p(x: f64[n], h: i64) -> (y: f64[m]) {\n"
                                                "y = map i in m { x[i + h] } }"),
                              "n=5 m=3 h=2", test_layouts[0]);
    scan_kernel *kernel = call_kernel(&call, SCAN_BACKEND_JIT);
    cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_OK);
    array_set(call_argument(&call, "h"), 0, 3);
    cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_ERROR_ARGUMENT);
    array_set(call_argument(&call, "h"), 0, 0);
    cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_OK);
    call.args[2].data = call.args[0].data;
    cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_ERROR_ARGUMENT);
    scan_kernel_free(kernel);
    call_free(&call);
}

Test(overlap, an_output_may_not_share_an_element_with_an_input)
{
    test_call call = solver_call("n=3 nz=4");
    call_argument(&call, "d")->data = call_argument(&call, "x")->data;
    expect_call_refused(&call, "output 'x' overlaps argument 'd'");
    call_argument(&call, "d")->data = (double *)call_argument(&call, "x")->data - 11;
    expect_call_refused(&call, "output 'x' overlaps argument 'd'");
    call_free(&call);
}

Test(overlap, outputs_may_not_share_an_element)
{
    test_call call =
        call_new(program_from_text("program p(x: f64[n]) -> (y, z: f64[n]) { y, z = x, -x }"), "n=4", test_layouts[0]);
    call.args[2] = call.args[1];
    expect_call_refused(&call, "output 'y' overlaps argument 'z'");
    call_free(&call);
}

Test(overlap, an_output_may_not_overlap_itself)
{
    const int64_t shape[] = {3, 4};
    expect_refused_with("x", (scan_array){NULL, SCAN_F64, 2, shape, (int64_t[]){0, 1}}, "'x' overlaps itself");
    expect_refused_with("x", (scan_array){NULL, SCAN_F64, 2, shape, (int64_t[]){3, 1}}, "'x' overlaps itself");
}

Test(overlap, interleaved_fields_and_overlapping_inputs_are_accepted)
{
    enum { COUNT = 37 };
    const int64_t shape[] = {COUNT}, every_other[] = {2}, repeated[] = {0};
    test_call call = {.program = program_from_text("program p(a, b, c: f64[n]) -> (y: f64[n]) { y = a * b + c }"),
                      .count = 4};
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        double pairs[COUNT][2];
        for (int i = 0; i < COUNT; i++)
            pairs[i][0] = pairs[i][1] = i;
        call.args[0] = call.args[1] = scan_array_f64(&pairs[0][0], 1, shape, every_other);
        call.args[2] = scan_array_f64(&pairs[3][0], 1, shape, repeated);
        call.args[3] = scan_array_f64(&pairs[0][1], 1, shape, every_other);
        cr_assert_eq(call_run(&call, backend), SCAN_OK, "%s", call.message);
        for (int i = 0; i < COUNT; i++)
            cr_assert(pairs[i][0] == i && pairs[i][1] == i * i + 3);
    }
    call_free(&call);
}
