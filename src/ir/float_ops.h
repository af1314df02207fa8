/* What each operation on floats computes, unless it has a recipe. It is inline so that recipes compile to arithmetic.
 */
#ifndef SCAN_IR_FLOAT_OPS_H
#define SCAN_IR_FLOAT_OPS_H

#include "base/error.h"
#include "ir/ops.h"

#include <math.h>
#include <string.h>

scalar evaluate_in_sleef(ir_op op, scan_dtype dtype, const scalar *x);

static inline scalar of_f32(float value)
{
    scalar result = {0};
    memcpy(&result, &value, sizeof value);
    return result;
}

static inline scalar of_float(double value, scan_dtype dtype)
{
    return dtype == SCAN_F32 ? of_f32((float)value) : (scalar){.f64 = value};
}

static inline double as_double(scalar value, scan_dtype dtype)
{
    return dtype == SCAN_F32 ? (double)value.f32 : value.f64;
}

static inline scalar of_bits(uint64_t bits, scan_dtype dtype)
{
    return (scalar){(int64_t)(dtype == SCAN_F32 ? (uint32_t)bits : bits)};
}

/* `x` has room for every operand. An f32 operation done in f64 and rounded once more is still correctly rounded, except
 * for fma. */
static inline scalar evaluate_float(ir_op op, scan_dtype dtype, const scalar *x)
{
    double a = as_double(x[0], dtype), b = as_double(x[1], dtype);
    int fraction_bits = dtype_fraction_bits(dtype);
    switch (op) {
    case OP_ADD: return of_float(a + b, dtype);
    case OP_SUB: return of_float(a - b, dtype);
    case OP_MUL: return of_float(a * b, dtype);
    case OP_DIV: return of_float(a / b, dtype);
    case OP_NEG: return of_float(-a, dtype);
    case OP_EQ: return (scalar){a == b};
    case OP_NE: return (scalar){a != b};
    case OP_LT: return (scalar){a < b};
    case OP_LE: return (scalar){a <= b};
    case OP_GT: return (scalar){a > b};
    case OP_GE: return (scalar){a >= b};
    case OP_ABS: return of_float(fabs(a), dtype);
    case OP_MIN: return b < a ? x[1] : x[0];
    case OP_MAX: return a < b ? x[1] : x[0];
    case OP_SQRT: return of_float(sqrt(a), dtype);
    case OP_FLOOR: return of_float(floor(a), dtype);
    case OP_CEIL: return of_float(ceil(a), dtype);
    case OP_TRUNC: return of_float(trunc(a), dtype);
    case OP_ROUND: return of_float(roundeven(a), dtype);
    case OP_COPYSIGN: return of_float(copysign(a, isnan(b) ? 1 : b), dtype); /* a NaN's sign is not reproducible */
    case OP_FMOD: return of_float(fmod(a, b), dtype);
    case OP_ISNAN: return (scalar){isnan(a) != 0};
    case OP_ISINF: return (scalar){isinf(a) != 0};
    case OP_ISFINITE: return (scalar){isfinite(a) != 0};
    case OP_CHAIN: return of_float(b != 0 ? a * b : 0, dtype);
    case OP_WITH_DERIVATIVE:
    case OP_RULE:
    case OP_PERTURBATION:
    case OP_HELD: return x[0];
    case OP_BITS_ADD: return of_bits((uint64_t)x[0].i + (uint64_t)x[1].i, dtype);
    case OP_BITS_SUB: return of_bits((uint64_t)x[0].i - (uint64_t)x[1].i, dtype);
    case OP_BITS_AND: return (scalar){x[0].i & x[1].i};
    case OP_BITS_XOR: return (scalar){x[0].i ^ x[1].i};
    case OP_BITS_UP: return of_bits((uint64_t)x[0].i << fraction_bits, dtype);
    case OP_BITS_DOWN: return of_bits((uint64_t)x[0].i >> fraction_bits, dtype);
    case OP_BITS_EQ: return (scalar){x[0].i == x[1].i};
    case OP_BITS_GT: return (scalar){dtype == SCAN_F32 ? (int32_t)x[0].i > (int32_t)x[1].i : x[0].i > x[1].i};
    case OP_FMA:
        return dtype == SCAN_F32 ? of_f32(fmaf(x[0].f32, x[1].f32, x[2].f32)) : (scalar){.f64 = fma(a, b, x[2].f64)};
#define OP(...)
#define MATH1(id, ...) case OP_##id:
#define MATH2 MATH1
#include "runtime/ops.def"
        return evaluate_in_sleef(op, dtype, x);
    case OP_FLOOR_DIV:
    case OP_MOD:
    case OP_AND:
    case OP_OR:
    case OP_NOT:
    case OP_XOR:
    case OP_SELECT:
    case OP_ORDINARY_POW:
    case OP_FAST_EXP:
    case OP_FAST_POW:
    case OP_COUNT: break;
    }
    fail(SCAN_ERROR_INTERNAL, "'%s' has no meaning for floats", op_table[op].spelling);
}

#endif
