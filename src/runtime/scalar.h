/* Single values, and the operations on integers and bools.
 *
 * Everything in this folder is both compiled into the library and embedded in emitted source. So it is C that a C++
 * compiler also takes, it allocates nothing and never unwinds, and no two of its files have a static name in common. */
#ifndef SCAN_RUNTIME_SCALAR_H
#define SCAN_RUNTIME_SCALAR_H

#include <scanjit/types.h>

/* Emitted source makes this `static`, so that several files link into one program. */
#ifndef RUNTIME_API
#define RUNTIME_API
#endif

typedef enum scalar_op {
#define OP(id, ...) OP_##id,
#define MATH1 OP
#define MATH2 OP
#include "runtime/ops.def"
    OP_COUNT
} scalar_op;

enum { OP_MOST_OPERANDS = 3, AFFINE_MOST_TERMS = 24 };

/* A bool is 0 or 1 and an i32 is sign-extended, both in `i`. The bytes that an f32 does not use are zero. */
typedef union scalar {
    int64_t i;
    double f64;
    float f32;
} scalar;

__extension__ typedef __int128 int128;

static inline bool dtype_is_float(scan_dtype dtype)
{
    return dtype == SCAN_F32 || dtype == SCAN_F64;
}

static inline bool dtype_is_integer(scan_dtype dtype)
{
    return dtype == SCAN_I32 || dtype == SCAN_I64;
}

static inline int64_t dtype_bytes(scan_dtype dtype)
{
    static const unsigned char sizes[] = {1, 4, 8, 4, 8};
    return sizes[dtype];
}

/* NULL if it is no type. */
RUNTIME_API const char *dtype_name(scan_dtype dtype);

RUNTIME_API scalar scalar_load(const void *elements, int64_t index, scan_dtype dtype);

/* Wraps around, and gives 0 for a division by zero. False, with no result, for a select or an operation on floats. */
RUNTIME_API bool integer_apply(scalar_op op, scan_dtype dtype, int64_t a, int64_t b, int64_t *result);

#endif
