/* Emitted source refuses what the library refuses, in the same words. */
#include "emitted.h"

#include <stdio.h>
#include <stdlib.h>

static void spoil(test_call *call, int way)
{
    static const int64_t short_rows[] = {3, 2}, negative[] = {-3, 4}, huge[] = {INT64_MAX, 1}, folded[] = {2, 1};
    static const int64_t no_levels[] = {3, 0};
    scan_array *args = call->args;
    switch (way) {
    case 0: call->count--; break;
    case 1: call->count++; break;
    case 2: args[1].dtype = SCAN_F32; break;
    case 3: args[1].rank = 1; break;
    case 4: args[2].shape = NULL; break;
    case 5: args[2].data = NULL; break;
    case 6: args[3].data = (char *)args[3].data - 1; break;
    case 7: args[2].shape = short_rows; break;
    case 8: args[0].shape = negative; break;
    case 9: args[3].strides = huge; break;
    case 10: args[4].strides = folded; break;
    case 11: args[4].data = args[0].data; break;
    default:
        for (size_t i = 0; i < call->count; i++)
            args[i].shape = no_levels;
    }
}

Test(emitted_checks, bad_arguments_get_the_librarys_messages)
{
    scan_program *solver = program_from_case("core/tridiag.scan");
    test_call valid = call_new(solver, "n=3 nz=4", test_layouts[0]);
    emitted code = emitted_new(AS_C, &valid, "id", NULL);
    for (int way = 0; way <= 12; way++) {
        test_call call = call_new(solver, "n=3 nz=4", test_layouts[0]);
        test_call reference = call_new(solver, "n=3 nz=4", test_layouts[0]);
        spoil(&call, way);
        spoil(&reference, way);
        cr_assert_eq(expect_as_interpreted(&code, &call, &reference), SCAN_ERROR_ARGUMENT, "way %d is accepted", way);
        call_drop(&call);
        call_drop(&reference);
    }
    test_call other = call_new(solver, "n=3 nz=4", (test_layout){.order = ORDER_FORTRAN});
    cr_assert_eq(emitted_run(&code, &other), SCAN_ERROR_ARGUMENT);
    EXPECT_PHRASE(code.message, "axis 1 of 'a' has stride 3, but this code was emitted for a layout that gives it 1");
    emitted_free(&code);
    call_drop(&other);
    call_free(&valid);
}

/* `way` picks a read. Some are for the prover, and the others for the search over the indices. */
static const char reads[] = "program p(x: f64[n], h: i64, way: i64) -> (y: f64[m]) {\n"
                            "  y = map i in m {\n"
                            "    if way == 0 { x[i + h] }\n"
                            "    else if way == 1 { if i > 0 { x[3 * i - 4] } else { 0.0 } }\n"
                            "    else if way == 2 { reduce(add, 0.0) k in i + h { x[k] } }\n"
                            "    else if way == 3 { if i % 2 == 1 { x[i * h] } else { x[i % 3 + 1] } }\n"
                            "    else if way == 4 { x[abs(i - 3) + i // h] }\n"
                            "    else if way == 5 { x[i64(2.5 * sqrt(f64(i)))] + f64(n // (i * i - 4 * h)) }\n"
                            "    else if way == 6 { x[i32(i) * i32(h)] }\n"
                            "    else { reduce(add, 0.0) j in h { x[i * h + j] } }\n"
                            "  }\n"
                            "}\n";

static bool is_refused_alike(emitted *code, scan_program *program, int way, int n, int m, int h)
{
    char sizes[64];
    snprintf(sizes, sizeof sizes, "way=%d n=%d m=%d h=%d", way, n, m, h);
    test_call call = call_new(program, sizes, test_layouts[0]), reference = call_new(program, sizes, test_layouts[0]);
    scan_status status = expect_as_interpreted(code, &call, &reference);
    call_drop(&call);
    call_drop(&reference);
    return status == SCAN_ERROR_ARGUMENT;
}

Test(emitted_checks, reads_that_the_sizes_decide_are_refused_at_the_start)
{
    enum { WAYS = 8, TRIALS = 7 * 6 * 3 };
    test_call first = call_new(program_from_text(reads), "n=4 m=4", test_layouts[0]);
    emitted code = emitted_new(AS_C, &first, "id", NULL);
    for (int way = 0; way < WAYS; way++) {
        int refused = 0;
        for (int trial = 0; trial < TRIALS; trial++)
            refused += is_refused_alike(&code, first.program, way, 1 + trial % 7, 1 + trial / 7 % 6, 1 + trial / 42);
        cr_assert(refused > 0 && refused < TRIALS, "way %d is refused %d times", way, refused);
    }
    cr_assert(is_refused_alike(&code, first.program, WAYS, 99999, 100, 1000));
    EXPECT_PHRASE(code.message, "at i = 99, j = 999");
    emitted_free(&code);
    call_free(&first);
}

static const char lookup[] =
    "program p(x: f64[n, nz], at: i32[n]) -> (y: f64[n, nz]) {\n"
    "  y = map i in n { scan k in nz with (s = 0.0) { s = s + x[i, k] + x[i, k * i64(at[i])] } }\n"
    "}\n";

static void expect_first_fault(runner how, const char *strategy, const char *sizes)
{
    test_call calls[2] = {call_new(program_from_text(lookup), sizes, test_layouts[0])};
    calls[1] = call_new(calls[0].program, sizes, test_layouts[0]);
    for (int side = 0; side < 2; side++)
        for (int64_t i = 0; i < array_count(&calls[side].args[1]); i++)
            array_set(&calls[side].args[1], i, i >= 150 && i % 75 == 0 ? 77 : 1);
    calls[0].threads = 3;
    emitted code = emitted_new(how, &calls[0], strategy, NULL);
    cr_assert_eq(expect_as_interpreted(&code, &calls[0], &calls[1]), SCAN_ERROR_RUN);
    EXPECT_PHRASE(code.message, "index 77 on axis 1 of 'x' is outside its range 0..40, at i = 150, k = 1");
    emitted_free(&code);
    call_drop(&calls[1]);
    call_free(&calls[0]);
}

Test(emitted_checks, the_first_fault_comes_back_from_threads_and_lanes)
{
    expect_first_fault(AS_C, "mapPar; vectorize(8); interleave(2)", "n=9000 nz=40");
}

Test(emitted_checks, the_first_fault_comes_back_from_staged_opencl)
{
    expect_first_fault(AS_OPENCL, "auto", "n=500 nz=40");
}

Test(emitted_checks, the_first_fault_comes_back_from_cuda)
{
    expect_first_fault(AS_CUDA, "auto", "n=500 nz=40");
    expect_first_fault(AS_CUDA, "mapGlobal(32)", "n=500 nz=40");
}

Test(emitted_checks, scratch_has_its_limit)
{
    setenv("SCAN_MAX_SCRATCH", "1000", 1);
    test_call call = call_new(program_from_case("core/tridiag.scan"), "n=2 nz=100", test_layouts[0]);
    emitted code = emitted_new(AS_C, &call, "id", NULL);
    cr_assert_eq(emitted_run(&code, &call), SCAN_ERROR_LIMIT);
    EXPECT_PHRASE(code.message, "limit of 1000 bytes of scratch memory; set SCAN_MAX_SCRATCH");
    emitted_free(&code);
    call_free(&call);
}
