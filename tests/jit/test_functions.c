/* Every operation and cast against the interpreter, on all pairs of special values. */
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
