#include "ir/ops.h"

#include "ir/float_ops.h"
#include "ir/recipes.h"

#include <math.h>
#include <scanjit/scanjit.h>
#include <stdio.h>
#include <string.h>

_Static_assert(OP_SELECT - SCAN_OP_SELECT == 0 && OP_HYPOT - SCAN_OP_HYPOT == 0, "ops.def follows scan_op");

const op_info op_table[OP_COUNT] = {
#define OP(id, spelling, arity, accepts, gives_bool, cost) {spelling, arity, accepts, gives_bool, cost, NULL, NULL},
#define MATH1(id, spelling, name, accuracy, cost) {spelling, 1, ACCEPTS_FLOAT, false, cost, #name, #accuracy},
#define MATH2(id, spelling, name, accuracy, cost) {spelling, 2, ACCEPTS_FLOAT, false, cost, #name, #accuracy},
#include "runtime/ops.def"
};

/* In SLEEF 3 only the functions with these prefixes have the same bits at every width. In SLEEF 4 all do. */
#if SLEEF_HAS_PREFIXES
#define FUSED(name, type, accuracy) Sleef_finz_##name##type##1_##accuracy##purecfma
#define PLAIN(name, type, accuracy) Sleef_cinz_##name##type##1_##accuracy##purec
#else
#define FUSED(name, type, accuracy) Sleef_##name##type##1_##accuracy##purecfma
#define PLAIN(name, type, accuracy) Sleef_##name##type##1_##accuracy##purec
#endif

/* sleef.h declares these only when the whole file is compiled for a processor with fused multiply-add. */
#define OP(...)
#define MATH1(id, spelling, name, accuracy, cost)                              \
    double FUSED(name, d, accuracy)(double), PLAIN(name, d, accuracy)(double); \
    float FUSED(name, f, accuracy)(float), PLAIN(name, f, accuracy)(float);
#define MATH2(id, spelling, name, accuracy, cost)                                              \
    double FUSED(name, d, accuracy)(double, double), PLAIN(name, d, accuracy)(double, double); \
    float FUSED(name, f, accuracy)(float, float), PLAIN(name, f, accuracy)(float, float);
#include "runtime/ops.def"

static _Thread_local math_family thread_family;

bool host_has_fma(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return true;
#endif
}

math_family math_use(math_family family)
{
    math_family before = thread_family;
    thread_family = family;
    return before;
}

void sleef_symbol(char *out, size_t room, math_family family, ir_op op, scan_dtype dtype, int lanes, const char *suffix)
{
    const char *prefix = family & MATH_FUSED ? "finz_" : "cinz_",
               *one_lane = family & MATH_FUSED ? "purecfma" : "purec";
    snprintf(out, room, "Sleef_%s%s%c%d_%s%s", SLEEF_HAS_PREFIXES ? prefix : "", op_table[op].sleef_name,
             dtype == SCAN_F32 ? 'f' : 'd', lanes, op_table[op].sleef_accuracy, suffix ? suffix : one_lane);
}

const char *scan_op_name(scan_op op)
{
    return (unsigned)op < OP_PUBLIC_COUNT ? op_table[op].spelling : NULL;
}

const char *scan_dtype_name(scan_dtype dtype)
{
    return dtype_name(dtype);
}

size_t scan_dtype_size(scan_dtype dtype)
{
    return (unsigned)dtype <= SCAN_F64 ? (size_t)dtype_bytes(dtype) : 0;
}

bool op_accepts_dtype(ir_op op, scan_dtype dtype)
{
    switch (op_table[op].accepts) {
    case ACCEPTS_NUMBER: return dtype != SCAN_BOOL;
    case ACCEPTS_FLOAT: return dtype_is_float(dtype);
    case ACCEPTS_INTEGER: return dtype_is_integer(dtype);
    case ACCEPTS_BOOL: return dtype == SCAN_BOOL;
    case ACCEPTS_ANY: break;
    }
    return true;
}

static bool thread_uses_fma(void)
{
    return !(thread_family & MATH_PLAIN) && host_has_fma();
}

scalar evaluate_in_sleef(ir_op op, scan_dtype dtype, const scalar *x)
{
    switch (op) {
#define CALL(name, type, accuracy, ...) \
    (thread_uses_fma() ? FUSED(name, type, accuracy) : PLAIN(name, type, accuracy))(__VA_ARGS__)
#define OP(...)
#define MATH1(id, spelling, name, accuracy, cost)                            \
    case OP_##id:                                                            \
        return dtype == SCAN_F32 ? of_f32(CALL(name, f, accuracy, x[0].f32)) \
                                 : (scalar){.f64 = CALL(name, d, accuracy, x[0].f64)};
#define MATH2(id, spelling, name, accuracy, cost)                                      \
    case OP_##id:                                                                      \
        return dtype == SCAN_F32 ? of_f32(CALL(name, f, accuracy, x[0].f32, x[1].f32)) \
                                 : (scalar){.f64 = CALL(name, d, accuracy, x[0].f64, x[1].f64)};
#include "runtime/ops.def"
    default: fail(SCAN_ERROR_INTERNAL, "SLEEF has no '%s'", op_table[op].spelling);
    }
}

scalar op_evaluate(ir_op op, scan_dtype dtype, const scalar *operands)
{
    if (op == OP_SELECT)
        return operands[0].i ? operands[1] : operands[2];
    if (op_has_recipe(op, thread_family))
        return recipe_evaluate(op, dtype, thread_family, operands);
    if (dtype_is_float(dtype))
        return evaluate_float(
            op, dtype, (scalar[]){operands[0], operands[op_table[op].arity > 1], operands[op_table[op].arity - 1]});
    scalar result = {0};
    if (!integer_apply(op, dtype, operands[0].i, operands[op_table[op].arity - 1].i, &result.i))
        fail(SCAN_ERROR_INTERNAL, "'%s' has no meaning for integers", op_table[op].spelling);
    return result;
}

static scalar evaluate_in(math_family family, ir_op op, scan_dtype dtype, const scalar *operands)
{
    math_family before = math_use(family);
    scalar result = op_evaluate(op, dtype, operands);
    math_use(before);
    return result;
}

bool op_is_elementary(ir_op op)
{
    return op_table[op].sleef_name || op_has_recipe(op, MATH_ANY);
}

bool op_is_portable(ir_op op, math_family family)
{
    return !op_table[op].sleef_name || (!(family & MATH_SLEEF) && op_has_recipe(op, family));
}

bool op_fold(ir_op op, scan_dtype dtype, const scalar *operands, math_family family, scalar *result)
{
    if (!op_table[op].sleef_name) {
        *result = op_evaluate(op, dtype, operands);
        return true;
    }
    *result = evaluate_in(family, op, dtype, operands);
    if (family == MATH_ANY)
        return result->i == evaluate_in(MATH_SLEEF | MATH_PLAIN, op, dtype, operands).i &&
               result->i == evaluate_in(MATH_SLEEF | MATH_FUSED, op, dtype, operands).i;
    return family & MATH_PLAIN || host_has_fma() || op_is_portable(op, family);
}

static int64_t saturate(double value, int64_t least, int64_t most)
{
    if (isnan(value))
        return 0;
    return value <= (double)least ? least : value >= (double)most ? most : (int64_t)value;
}

scalar scalar_cast(scalar value, scan_dtype from, scan_dtype to)
{
    bool is_float = dtype_is_float(from);
    double real = is_float ? as_double(value, from) : 0;
    switch (to) {
    case SCAN_BOOL: return (scalar){is_float ? real != 0 : value.i != 0};
    case SCAN_I32: return (scalar){is_float ? saturate(real, INT32_MIN, INT32_MAX) : (int32_t)value.i};
    case SCAN_I64: return (scalar){is_float ? saturate(real, INT64_MIN, INT64_MAX) : value.i};
    case SCAN_F32: return of_f32(is_float ? (float)real : (float)value.i);
    case SCAN_F64: break;
    }
    return (scalar){.f64 = is_float ? real : (double)value.i};
}

void scalar_store(void *elements, int64_t index, scan_dtype dtype, scalar value)
{
    switch (dtype) {
    case SCAN_BOOL: ((uint8_t *)elements)[index] = (uint8_t)value.i; break;
    case SCAN_I32: ((int32_t *)elements)[index] = (int32_t)value.i; break;
    case SCAN_I64: ((int64_t *)elements)[index] = value.i; break;
    case SCAN_F32: ((float *)elements)[index] = value.f32; break;
    case SCAN_F64: ((double *)elements)[index] = value.f64;
    }
}
