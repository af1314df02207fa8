/* Every operation and cast against the interpreter, on all pairs of special values; and the elementary functions at
 * their edges and on each target. */
#include "base/error.h"
#include "driver/options.h"
#include "ir/ops.h"
#include "support/calls.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* Signed zeros, ties, poles, the ends of each type, and where exp, gamma and the reduction of angles change method. */
static const double special_floats[] = {0.0,
                                        -0.0,
                                        1,
                                        -1,
                                        0.5,
                                        -0.5,
                                        1.5,
                                        2.5,
                                        -2.5,
                                        -3,
                                        0.49999999999999994,
                                        M_PI,
                                        M_PI_2,
                                        1e-20,
                                        20.5,
                                        88.8,
                                        -104,
                                        171.7,
                                        710,
                                        -710.4,
                                        -89.4,
                                        -745.2,
                                        1e15,
                                        -1e22,
                                        0x1p23,
                                        0x1p52,
                                        0x1p31,
                                        -0x1p31,
                                        0x1p63,
                                        -0x1p63,
                                        FLT_MAX,
                                        FLT_MIN,
                                        FLT_TRUE_MIN,
                                        DBL_TRUE_MIN,
                                        DBL_MIN,
                                        DBL_MAX,
                                        -DBL_MAX,
                                        INFINITY,
                                        -INFINITY,
                                        NAN};
static const int64_t special_integers[] = {
    1, -1, 2, -2, 7, -7, (1 << 24) + 1, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN + 1, INT64_MIN};

/* `a` takes each value in turn and `b` each for a whole round of them, so that every pair occurs. */
static void set_special_values(const char *name, const scan_array *array)
{
    int kinds = dtype_is_float(array->dtype) ? COUNT_OF(special_floats) : COUNT_OF(special_integers);
    for (int64_t at = 0; name[1] == '\0' && at < array_count(array); at++) {
        int64_t which = (name[0] == 'a' ? at : name[0] == 'b' ? at / kinds : at + at / kinds) % kinds;
        scalar value = dtype_is_float(array->dtype)
                           ? scalar_cast((scalar){.f64 = special_floats[which]}, SCAN_F64, array->dtype)
                           : scalar_cast((scalar){special_integers[which]}, SCAN_I64, array->dtype);
        if (name[0] == 'b' && dtype_is_integer(array->dtype) && value.i == 0)
            value.i = 3; /* a divisor */
        scalar_store(array_element(array, at), 0, array->dtype, value);
    }
}

static scan_value applied(scan_op op, const scan_value *x)
{
    if (op == SCAN_OP_SELECT)
        return scan_apply(op, SCAN_LIST(scan_apply(SCAN_OP_LT, 2, x), x[1], x[2]));
    return scan_apply(op, op_table[op].arity, x);
}

/* One map, with an output for each operation that takes `dtype` and for each cast. */
static scan_program *every_operation(scan_dtype dtype)
{
    scan_builder *b = scan_builder_new("every_operation");
    scan_value n = scan_size(b, "n"), x[3], outputs[OP_PUBLIC_COUNT + SCAN_F64 + 1];
    for (int i = 0; i < 3; i++)
        x[i] = scan_input(b, (char[]){(char)('a' + i), '\0'}, dtype, SCAN_LIST(n));
    char name[32];
    int count = 0;
    for (int op = 0; op < OP_PUBLIC_COUNT; op++) {
        snprintf(name, sizeof name, "result of %s", scan_op_name((scan_op)op));
        if (op_accepts_dtype((ir_op)op, dtype))
            outputs[count++] = scan_output(b, name, op_table[op].gives_bool ? SCAN_BOOL : dtype, SCAN_LIST(n));
    }
    for (int to = SCAN_BOOL; to <= SCAN_F64; to++)
        outputs[count++] = scan_output(b, scan_dtype_name((scan_dtype)to), (scan_dtype)to, SCAN_LIST(n));
    scan_value index = scan_map(b, "i", scan_upto(n));
    for (int i = 0; i < 3; i++)
        x[i] = SCAN_AT(x[i], index);
    for (int op = 0; op < OP_PUBLIC_COUNT; op++)
        if (op_accepts_dtype((ir_op)op, dtype))
            scan_yield(b, applied((scan_op)op, x));
    for (int to = SCAN_BOOL; to <= SCAN_F64; to++)
        scan_yield(b, scan_cast(x[0], (scan_dtype)to));
    scan_value first = scan_end(b);
    for (int i = 0; i < count; i++)
        scan_bind(outputs[i], scan_result(first, i));
    return program_from_builder(b);
}

static void expect_same_at_every_width(scan_dtype dtype)
{
    static const char *const strategies[] = {"id", "vectorize(2) @ loop(i)", "vectorize(4) @ loop(i)",
                                             "vectorize(8) @ loop(i)", "vectorize(16) @ loop(i)"};
    static const char *const targets[] = {"x86-64", "avx2", "host"};
    char sizes[32];
    snprintf(sizes, sizeof sizes, "n=%d", COUNT_OF(special_floats) * COUNT_OF(special_floats) + 1);
    scan_program *program = every_operation(dtype);
    for (int i = 0; i < COUNT_OF(strategies); i++)
        EXPECT_SAME(.program = program, .sizes = sizes, .strategy = strategies[i], .adjust = set_special_values);
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (target_named(targets[i])->runs_here)
            EXPECT_SAME(.program = program, .sizes = sizes, .target = targets[i], .adjust = set_special_values);
    scan_program_free(program);
}

Test(functions, agree_in_f64)
{
    expect_same_at_every_width(SCAN_F64);
}

Test(functions, agree_in_f32)
{
    expect_same_at_every_width(SCAN_F32);
}

Test(functions, agree_in_i64)
{
    expect_same_at_every_width(SCAN_I64);
}

Test(functions, agree_in_i32)
{
    expect_same_at_every_width(SCAN_I32);
}

typedef struct application {
    ir_op op;
    scan_dtype dtype;
    scalar operands[OP_MOST_OPERANDS];
} application;

static void evaluate(void *context)
{
    const application *call = context;
    op_evaluate(call->op, call->dtype, call->operands);
}

Test(functions, every_row_of_the_table_has_a_meaning)
{
    for (int op = 0; op < OP_COUNT; op++) {
        for (scan_dtype dtype = SCAN_BOOL; dtype <= SCAN_F64; dtype++) {
            scalar one = scalar_cast((scalar){1}, SCAN_I64, dtype);
            application call = {(ir_op)op, dtype, {one, one, one}};
            if (op_accepts_dtype((ir_op)op, dtype))
                cr_expect_eq(error_guard(evaluate, &call), SCAN_OK, "%s", scan_last_error());
        }
    }
}

/* The error of an operation in ulps; infinite if just one of it and the true value overflows. */
static double error_of(ir_op op, long double (*exact)(long double), scan_dtype dtype, scalar x)
{
    long double wanted = exact(scalar_cast(x, dtype, SCAN_F64).f64);
    double found = scalar_cast(op_evaluate(op, dtype, &x), dtype, SCAN_F64).f64;
    if (isinf(dtype == SCAN_F32 ? (float)wanted : (double)wanted))
        return found == copysign(INFINITY, (double)wanted) ? 0 : INFINITY;
    return (double)(fabsl(found - wanted) / ldexpl(1, ilogbl(wanted) - (dtype == SCAN_F32 ? 23 : 52)));
}

/* Over `count` arguments from `start`, `step` ulps apart. Where SLEEF's own value is finite, it is kept. */
static double worst_error(ir_op op, scan_dtype dtype, double start, int64_t step, int count)
{
    ir_op sleef = op == OP_SINH ? OP_SLEEF_SINH : op == OP_COSH ? OP_SLEEF_COSH : OP_SLEEF_LOG1P;
    scalar x = scalar_cast((scalar){.f64 = start}, SCAN_F64, dtype);
    double worst = 0;
    for (int i = 0; i < count; i++, x.i += step) {
        double error = error_of(op, op == OP_SINH ? sinhl : op == OP_COSH ? coshl : log1pl, dtype, x);
        worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
        scalar own = op_evaluate(sleef, dtype, &x);
        bool is_scaled = op == OP_LOG1P && scalar_cast(x, dtype, SCAN_F64).f64 > (dtype == SCAN_F32 ? 1e38 : 1e307);
        if (!is_scaled && op_evaluate(OP_ISFINITE, dtype, &own).i && own.i != op_evaluate(op, dtype, &x).i)
            cr_assert_fail("%s differs from SLEEF's at %a", op_table[op].spelling, scalar_cast(x, dtype, SCAN_F64).f64);
    }
    return worst;
}

Test(functions, sinh_cosh_and_log1p_overflow_only_where_the_true_value_does)
{
    static const struct {
        ir_op op;
        scan_dtype dtype;
        double start;
        int64_t step;
        int count;
    } spans[] = {
        {OP_SINH, SCAN_F32, -88.5, 1, 140000},
        {OP_COSH, SCAN_F32, -88.5, 1, 140000},
        {OP_SINH, SCAN_F64, 709.5, 100000007, 100000},
        {OP_COSH, SCAN_F64, -709.5, 100000007, 100000},
        {OP_SINH, SCAN_F64, -709.78271289338, 1, 100},
        {OP_COSH, SCAN_F64, 709.78271289338, 1, 100},
        {OP_SINH, SCAN_F64, 710.47586007394, 1, 100},
        {OP_COSH, SCAN_F64, 710.47586007394, 1, 100},
        {OP_LOG1P, SCAN_F32, FLT_MAX, -199, 100000},
        {OP_LOG1P, SCAN_F32, 1.000001e38, -1, 100},
        {OP_LOG1P, SCAN_F64, DBL_MAX, -200000000003, 100000},
        {OP_LOG1P, SCAN_F64, 1.000000000000001e307, -1, 100},
    };
    for (math_family family = MATH_PLAIN; family <= MATH_FUSED; family++) {
        math_use(family | MATH_SLEEF);
        for (int i = 0; i < COUNT_OF(spans); i++) {
            double worst = worst_error(spans[i].op, spans[i].dtype, spans[i].start, spans[i].step, spans[i].count);
            cr_log_info("%s from %g: %.3f ulps", op_table[spans[i].op].spelling, spans[i].start, worst);
            cr_expect_leq(worst, 1.1, "%s from %g is off by %g ulps", op_table[spans[i].op].spelling, spans[i].start,
                          worst);
        }
    }
}

Test(functions, a_target_chooses_sleefs_family_and_whether_fast_math_contracts)
{
    static const char *const stages[] = {"llvm", "c"};
    scan_program *program =
        program_from_text("program p(x: f64[n], s: f64) -> (y: f64[n]) { y = sin(x) * x + cos(s) }");
    for (int i = 0; i < 2 * COUNT_OF(stages); i++) {
        char *plain = program_emitted(program, stages[i / 2], SCAN_ORDER_C, i % 2 ? "fastMath" : NULL, "x86-64");
        char *fused = program_emitted(program, stages[i / 2], SCAN_ORDER_C, "fastMath", "avx2");
        cr_expect(strstr(plain, "Sleef_") && !strstr(plain, "purecfma") && !strstr(plain, "finz"));
        cr_expect(!strstr(plain, "llvm.fma") && !strstr(plain, "scan_fma_"));
        cr_expect(strstr(fused, "purecfma") && !strstr(fused, "cinz"));
        cr_expect(strstr(fused, "llvm.fma") || strstr(fused, "scan_fma_"));
        scan_text_free(plain);
        scan_text_free(fused);
    }
    scan_program_free(program);
}

/* An argument at which the families' exp differ; or any, if they never do. */
static double argument_that_tells_the_families_apart(void)
{
    scalar x = {.f64 = 1}, folded;
    while (x.f64 < 9 && op_fold(OP_EXP, SCAN_F64, &x, MATH_ANY, &folded))
        x.f64 += 0x1p-10;
    return x.f64;
}

Test(functions, a_constant_a_scalar_and_an_element_give_the_bits_of_the_target)
{
    static const char *const targets[] = {"x86-64", "host"};
    char text[256];
    double x = argument_that_tells_the_families_apart(), y[3] = {0};
    snprintf(text, sizeof text, "program p(s: f64, x: f64[1]) -> (y: f64[3]) { y = [exp(%.17e), exp(s), exp(x[0])] }",
             x);
    scan_program *program = program_from_text(text);
    scan_array args[] = {scan_array_f64(&x, 0, NULL, NULL), scan_array_f64(&x, 1, (int64_t[]){1}, NULL),
                         scan_array_f64(y, 1, (int64_t[]){3}, NULL)};
    for (int i = 0; i < 2 * COUNT_OF(targets); i++) {
        scan_options *options = NULL;
        scan_kernel *kernel = NULL;
        scalar wanted;
        if (!target_named(targets[i / 2])->runs_here)
            continue;
        cr_assert(op_fold(OP_EXP, SCAN_F64, &(scalar){.f64 = x}, target_named(targets[i / 2])->math, &wanted));
        cr_assert_eq(scan_options_new(&options), SCAN_OK);
        cr_assert_eq(scan_options_set_target(options, targets[i / 2]), SCAN_OK);
        cr_assert_eq(scan_options_set_backend(options, i % 2 ? SCAN_BACKEND_INTERPRETER : SCAN_BACKEND_JIT), SCAN_OK);
        cr_assert_eq(scan_jit_compile(program, options, &kernel), SCAN_OK);
        cr_assert_eq(scan_kernel_run(kernel, args, 3), SCAN_OK);
        for (int at = 0; at < 3; at++)
            cr_expect_eq(y[at], wanted.f64, "element %d on %s is %a, not %a", at, targets[i / 2], y[at], wanted.f64);
        scan_kernel_free(kernel);
        scan_options_free(options);
    }
    scan_program_free(program);
}
