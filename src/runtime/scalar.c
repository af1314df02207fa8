#include "runtime/scalar.h"

#include <string.h>

const char *dtype_name(scan_dtype dtype)
{
    static const char *const names[] = {"bool", "i32", "i64", "f32", "f64"};
    return (unsigned)dtype <= SCAN_F64 ? names[dtype] : NULL;
}

scalar scalar_load(const void *elements, int64_t index, scan_dtype dtype)
{
    scalar value = {0};
    switch (dtype) {
    case SCAN_BOOL: value.i = ((const uint8_t *)elements)[index] != 0; break;
    case SCAN_I32: value.i = ((const int32_t *)elements)[index]; break;
    case SCAN_F32: memcpy(&value, (const float *)elements + index, sizeof(float)); break;
    case SCAN_I64:
    case SCAN_F64: memcpy(&value, (const int64_t *)elements + index, sizeof value); break;
    }
    return value;
}

static uint64_t floor_quotient(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return (uint64_t)a * (uint64_t)b;
    return (uint64_t)(a / b - (a % b != 0 && (a < 0) != (b < 0)));
}

bool integer_apply(scalar_op op, scan_dtype dtype, int64_t a, int64_t b, int64_t *result)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b, bits;
    switch (op) {
    case OP_ADD: bits = x + y; break;
    case OP_SUB: bits = x - y; break;
    case OP_MUL: bits = x * y; break;
    case OP_XOR: bits = x ^ y; break;
    case OP_FLOOR_DIV: bits = floor_quotient(a, b); break;
    case OP_MOD: bits = b == 0 ? 0 : x - floor_quotient(a, b) * y; break;
    case OP_NEG: bits = 0 - x; break;
    case OP_EQ: bits = a == b; break;
    case OP_NE: bits = a != b; break;
    case OP_LT: bits = a < b; break;
    case OP_LE: bits = a <= b; break;
    case OP_GT: bits = a > b; break;
    case OP_GE: bits = a >= b; break;
    case OP_AND: bits = a && b; break;
    case OP_OR: bits = a || b; break;
    case OP_NOT: bits = !a; break;
    case OP_ABS: bits = a < 0 ? 0 - x : x; break;
    case OP_MIN: bits = b < a ? y : x; break;
    case OP_MAX: bits = a < b ? y : x; break;
    default: return false;
    }
    *result = dtype == SCAN_I32 ? (int32_t)bits : (int64_t)bits;
    return true;
}
