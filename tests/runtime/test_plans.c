/* Remembered plans, and sizes of scratch that overflow. */
#include "driver/kernel.h"
#include "runtime/probe.h"
#include "support/calls.h"

#include <stdio.h>

static const char shifted[] = "program p(x: f64[n], h: i64, dt: f64) -> (y: f64[m]) {\n"
                              "  y = map i in m { x[i + h] * (dt + 1.0) }\n"
                              "}\n";

static bool has_plan(const scan_kernel *kernel, const test_call *call)
{
    entry_function *entry;
    return jit_remembered_plan(kernel, call->args, launch_threads(kernel->settings.threads), &entry) != NULL;
}

Test(plans, a_new_scalar_keeps_the_plan_unless_a_check_reads_it)
{
    test_call call = call_new(program_from_text(shifted), "n=5 m=3 h=2", test_layouts[0]);
    scan_kernel *kernel = call_kernel(&call, SCAN_BACKEND_JIT);
    for (int dt = 0; dt < 3; dt++) {
        array_set(call_argument(&call, "dt"), 0, dt);
        cr_assert_eq(has_plan(kernel, &call), dt > 0);
        cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_OK);
        cr_assert_eq(array_get(call_argument(&call, "y"), 2), 5.0 * (dt + 1));
    }
    array_set(call_argument(&call, "h"), 0, 3);
    cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_ERROR_ARGUMENT);
    scan_kernel_free(kernel);
    call_free(&call);
}

Test(plans, shapes_that_alternate_each_keep_theirs)
{
    static const char *const sizes[] = {"n=5 m=3 h=2", "n=5 m=2 h=2", "n=9 m=3 h=2"};
    test_call calls[COUNT_OF(sizes)];
    for (int i = 0; i < COUNT_OF(sizes); i++)
        calls[i] = call_new(program_from_text(shifted), sizes[i], test_layouts[0]);
    scan_kernel *kernel = call_kernel(&calls[0], SCAN_BACKEND_JIT);
    for (int turn = 0; turn < 3 * COUNT_OF(sizes); turn++) {
        test_call *call = &calls[turn % COUNT_OF(sizes)];
        cr_assert_eq(has_plan(kernel, call), turn >= COUNT_OF(sizes));
        cr_assert_eq(scan_kernel_run(kernel, call->args, call->count), SCAN_OK);
    }
    scan_kernel_free(kernel);
    for (int i = 0; i < COUNT_OF(sizes); i++)
        call_free(&calls[i]);
}

/* `far` is -2^64 + 2^32 before it wraps around, so arithmetic without wrapping takes the array to be empty. Its true
 * size is 2^64 elements, which wraps around to none. */
Test(plans, scratch_whose_size_wraps_is_refused)
{
    static const char text[] = "program p(u: f64, v: f64, at: i64[2]) -> (y: f64) {\n"
                               "  far = i64(u) * i64(v)\n"
                               "  w = scan i in far with (s = 0.0) { s = s + 1.0; yield map j in far { s + f64(j) } }\n"
                               "  y = w[at[0], at[1]]\n"
                               "}\n";
    static const double factors[][2] = {{0x1p32, 1 - 0x1p32}, {0x1p32, 1}, {0x1p31, 1}, {0x1p30, 1}};
    test_call call = call_new(program_from_text(text), "", test_layouts[0]);
    scan_kernel *kernel = call_kernel(&call, SCAN_BACKEND_JIT);
    for (int i = 0; i < COUNT_OF(factors); i++) {
        array_set(call_argument(&call, "u"), 0, factors[i][0]);
        array_set(call_argument(&call, "v"), 0, factors[i][1]);
        cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_ERROR_LIMIT, "factors %d", i);
    }
    array_set(call_argument(&call, "u"), 0, 3);
    cr_assert_eq(scan_kernel_run(kernel, call.args, call.count), SCAN_OK, "%s", scan_last_error());
    cr_assert_eq(array_get(call_argument(&call, "y"), 0), 4);
    scan_kernel_free(kernel);
    call_free(&call);
}

Test(plans, the_next_block_is_prefetched_only_after_a_call_on_the_one_before)
{
    enum { BLOCKS = 8, COLUMNS = 16, LEVELS = 9 };
    static double x[BLOCKS][LEVELS][COLUMNS], y[BLOCKS][LEVELS][COLUMNS];
    static const int64_t shape[] = {COLUMNS, LEVELS}, strides[] = {1, COLUMNS};
    static const struct {
        int block;
        bool prefetches;
    } calls[] = {{0, false}, {1, true}, {2, true}, {2, false}, {5, false}, {6, true}, {7, true}, {6, false}};
    test_call call = call_new(program_from_text("program sums(x: f64[n, nz]) -> (y: f64[n, nz]) {\n"
                                                "  y = map i in n { scan k in nz with (s = 0.0) { s = s + x[i, k] } }\n"
                                                "}\n"),
                              "n=1 nz=1", test_layouts[0]);
    scan_kernel *kernel = call_kernel(&call, SCAN_BACKEND_JIT);
    for (int i = 0; i < COUNT_OF(calls); i++) {
        int block = calls[i].block;
        x[block][0][COLUMNS - 1] = i + 1;
        scan_array args[] = {{x[block], SCAN_F64, 2, shape, strides}, {y[block], SCAN_F64, 2, shape, strides}};
        call_probe probe = {0};
        active_probe = &probe;
        cr_assert_eq(scan_kernel_run(kernel, args, COUNT_OF(args)), SCAN_OK);
        active_probe = NULL;
        cr_expect_eq(probe.took[PATH_NEXT_BLOCK], calls[i].prefetches, "call %d", i);
        cr_expect_eq(y[block][LEVELS - 1][COLUMNS - 1], i + 1);
    }
    scan_kernel_free(kernel);
    call_free(&call);
}

Test(plans, a_range_whose_bound_wraps_needs_no_scratch)
{
    static const char *const ranges[] = {"max(far, 0)..max(far, 0) + 2", "-far - 5..-9"};
    for (int i = 0; i < COUNT_OF(ranges); i++) {
        char source[256];
        snprintf(
            source, sizeof source,
            "program p(x: f64) -> (y: i64) { far = i64(x * 1e30)\n"
            "  y = fold v in (scan j in %s backward with (s = 0) { s = 3 * s + j }) with (t = 7) { t = 5 * t + v } }",
            ranges[i]);
        expect_y(program_from_text(source), "", NUMBERS(7));
    }
}
