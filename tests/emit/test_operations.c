/* Every operation and cast, in emitted source, on all pairs of special values. */
#include "base/text.h"
#include "emitted.h"
#include "ir/ops.h"
#include "passes/outline.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* As docs/emitting.md gives it. */
enum { MOST_ULPS_ON_A_DEVICE = 18 };

static const double special_floats[] = {
    0.0,          -0.0,         1,       -1,       0.5,       1.5,    -2.5,    0.49999999999999994,
    M_PI,         20.5,         1e15,    0x1p31,   -0x1p31,   0x1p63, -0x1p63, FLT_MAX,
    FLT_TRUE_MIN, DBL_TRUE_MIN, DBL_MAX, INFINITY, -INFINITY, NAN,    89.25,   -710.25};
static const int64_t special_integers[] = {
    1, -1, 2, -2, 7, -7, (1 << 24) + 1, INT32_MAX, INT32_MIN, INT64_MAX - 1, INT64_MIN + 3};
enum { KINDS = COUNT_OF(special_floats), TYPES = 4 };

typedef enum selection { EXACT = 1, ELEMENTARY = 2, ALL = 3 } selection;

static int list_operations(text *out, scan_dtype dtype, selection which)
{
    const char *type = scan_dtype_name(dtype);
    int count = 0;
    for (int op = 0; op < OP_PUBLIC_COUNT; op++) {
        const op_info *about = &op_table[op];
        if (!op_accepts_dtype((ir_op)op, dtype) ||
            !(which & (op_is_portable((ir_op)op, MATH_FUSED) ? EXACT : ELEMENTARY)))
            continue;
        text_printf(out, "%s%s(", count++ ? ", " : "", type);
        if (op == OP_NEG || op == OP_SELECT)
            text_printf(out, op == OP_NEG ? "-a)" : "select(a < b, b, -a))");
        else if (about->spelling[0] < 'a')
            text_printf(out, "a %s b)", about->spelling);
        else
            text_printf(out, "%s(%s))", about->spelling,
                        about->arity == 1   ? "a"
                        : about->arity == 2 ? "a, b"
                                            : "a, b, -a");
    }
    for (int to = SCAN_I32; (which & EXACT) && to <= SCAN_F64; to++, count++)
        text_printf(out, ", %s(%s(a))", type, scan_dtype_name((scan_dtype)to));
    if (which & EXACT) {
        text_printf(out, dtype_is_float(dtype) ? ", a * b - a, a * 0.1" : ", a // 4, a %% 8");
        count += 2;
    }
    return count;
}

typedef struct writing {
    selection which;
    scan_program *program;
} writing;

/* For each element type, the input x has the operands and the output y a row for each operation. */
static void write_program(arena *memory, void *context)
{
    writing *w = context;
    text inputs = {.memory = memory}, outputs = inputs, body = inputs;
    for (scan_dtype dtype = w->which & EXACT ? SCAN_I32 : SCAN_F32; dtype <= SCAN_F64; dtype++) {
        const char *type = scan_dtype_name(dtype), *comma = inputs.length ? ", " : "";
        text_printf(&body, "y%s = transpose(map i in n { a, b = x%s[0, i], x%s[1, i]; [", type, type, type);
        int count = list_operations(&body, dtype, w->which);
        text_printf(&body, "] })\n");
        text_printf(&inputs, "%sx%s: %s[2, n]", comma, type, type);
        text_printf(&outputs, "%sy%s: %s[%d, n]", comma, type, type, count);
    }
    w->program = program_from_text(arena_format(memory, "program p(%s) -> (%s) {\n%s}", text_string(&inputs),
                                                text_string(&outputs), text_string(&body)));
}

static scan_program *every_operation(selection which)
{
    writing w = {which, NULL};
    cr_assert_eq(arena_guard(write_program, &w), SCAN_OK);
    return w.program;
}

static test_call special_call(scan_program *program)
{
    char sizes[32];
    snprintf(sizes, sizeof sizes, "n=%d", KINDS * KINDS);
    test_call call = call_new(program, sizes, test_layouts[0]);
    for (int input = 0; input < TYPES; input++) {
        const scan_array *x = &call.args[input];
        for (int64_t at = 0; at < array_count(x); at++) {
            int64_t kind = (at < (int64_t)KINDS * KINDS ? at : at / KINDS) % KINDS;
            scalar value =
                dtype_is_float(x->dtype)
                    ? scalar_cast((scalar){.f64 = special_floats[kind]}, SCAN_F64, x->dtype)
                    : scalar_cast((scalar){special_integers[kind % COUNT_OF(special_integers)]}, SCAN_I64, x->dtype);
            scalar_store(array_element(x, at), 0, x->dtype, value);
        }
    }
    return call;
}

static void expect_exact(runner how, selection which, const char *strategy)
{
    test_call call = special_call(every_operation(which)), reference = special_call(call.program);
    emitted code = emitted_new(how, &call, strategy, NULL);
    fesetround(FE_UPWARD);
    scan_status status = expect_as_interpreted(&code, &call, &reference);
    cr_assert_eq(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    cr_assert_eq(status, SCAN_OK, "%s", code.message);
    emitted_free(&code);
    call_drop(&reference);
    call_free(&call);
}

Test(emitted_operations, c_has_the_interpreters_bits_in_scalars)
{
    expect_exact(AS_C, ALL, "id");
}

Test(emitted_operations, c_has_the_interpreters_bits_in_vectors)
{
    expect_exact(AS_C, ALL, "tryAll(vectorize(8))");
}

Test(emitted_operations, opencl_is_exact_but_for_the_functions_of_its_library)
{
    expect_exact(AS_OPENCL, EXACT, "auto");
}

static double ulps_apart(double a, double b, scan_dtype dtype)
{
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a - b) ? fabs(a - b) / ldexp(dtype == SCAN_F32 ? FLT_EPSILON : DBL_EPSILON, ilogb(b)) : INFINITY;
}

Test(emitted_operations, elementary_functions_on_opencl_are_within_the_tolerance)
{
    enum { COUNT = 4000 };
    test_call call = random_call(every_operation(ELEMENTARY), "n=4000", test_layouts[0], -4, 4);
    test_call reference = random_call(call.program, "n=4000", test_layouts[0], -4, 4);
    emitted code = emitted_new(AS_OPENCL, &call, "auto", NULL);
    cr_assert_eq(emitted_run(&code, &call), SCAN_OK, "%s", code.message);
    cr_assert_eq(call_run(&reference, SCAN_BACKEND_INTERPRETER), SCAN_OK);
    for (size_t i = 2; i < call.count; i++) {
        double worst = 0;
        for (int64_t at = 0; at < call.arrays[i]->count; at++) {
            double ulps =
                ulps_apart(array_get(&call.args[i], at), array_get(&reference.args[i], at), call.args[i].dtype);
            cr_assert_leq(ulps, MOST_ULPS_ON_A_DEVICE, "function %d is %g ulps off", (int)(at / COUNT), ulps);
            worst = fmax(worst, ulps);
        }
        cr_log_info("%s: at most %g ulps apart", scan_dtype_name(call.args[i].dtype), worst);
    }
    emitted_free(&code);
    call_drop(&reference);
    call_free(&call);
}

/* Arguments up to 800 reach both forms of every recipe, side by side in one vector. */
Test(emitted_operations, recipes_have_the_interpreters_bits_in_every_language)
{
    static const char text[] =
        "fn all(x, y) { [exp(x), exp2(x), expm1(x / 64), tanh(x / 64), log(x), log2(x), log10(x), log1p(x), cbrt(x),\n"
        "                pow(x, y / 40), pow(x, round(y / 100) / 2), pow(x, 0.875), pow(x, -5), pow(x, 1.5),\n"
        "                sinh(x), cosh(x / 64)] }\n"
        "program p(a: f64[n], b: f64[n], s: f64) -> (wide: f64[n, 16], narrow: f32[n, 16], once: f64[16]) {\n"
        "  wide = map i in n { all(a[i], b[i]) }\n"
        "  narrow = map i in n { all(f32(a[i]) / 8, f32(b[i])) }\n"
        "  once = all(abs(s), s)\n"
        "}";
    for (runner how = AS_C; how <= AS_CUDA; how++) {
        test_call call = random_call(program_from_text(text), "n=2001", test_layouts[0], -800, 800);
        test_call reference = random_call(call.program, "n=2001", test_layouts[0], -800, 800);
        emitted code = emitted_new(how, &call, how == AS_C ? "tryAll(vectorize(4))" : "auto", NULL);
        cr_assert_eq(expect_as_interpreted(&code, &call, &reference), SCAN_OK, "%s", code.message);
        emitted_free(&code);
        call_drop(&reference);
        call_free(&call);
    }
}

Test(emitted_c, a_parallel_loop_within_a_long_one_keeps_its_vectors)
{
    outline_part_weight = 14;
    expect_emitted_same(AS_C,
                        program_from_text("program p(x: f64[n, nz]) -> (x: f64[n, nz]) {\n"
                                          "  x = scan i in n with (s = map _ in nz { 1.0 }) { } }\n"),
                        "n=5 nz=7", (test_layout){.order = ORDER_FORTRAN}, "auto");
}
