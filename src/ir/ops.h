/* Element types and the operations on them: the one definition of what each computes. */
#ifndef SCAN_IR_OPS_H
#define SCAN_IR_OPS_H

#include <scanjit/types.h>

typedef enum ir_op {
#define OP(id, ...) OP_##id,
#define MATH1 OP
#define MATH2 OP
#include "ir/ops.def"
    OP_COUNT
} ir_op;

enum { OP_PUBLIC_COUNT = SCAN_OP_ISFINITE + 1, OP_MOST_OPERANDS = 3 };

typedef enum op_accepts { ACCEPTS_ANY, ACCEPTS_NUMBER, ACCEPTS_FLOAT, ACCEPTS_INTEGER, ACCEPTS_BOOL } op_accepts;

typedef struct op_info {
    const char *spelling;
    int arity;
    op_accepts accepts; /* of all operands, but for select's condition */
    bool gives_bool;
    int cost;
    const char *sleef_name, *sleef_accuracy; /* NULL unless SLEEF computes it */
} op_info;

extern const op_info op_table[OP_COUNT];

/* A bool is 0 or 1 and an i32 is sign-extended, both in `i`. The bytes that an f32 does not use are zero. */
typedef union scalar {
    int64_t i;
    double f64;
    float f32;
} scalar;

static inline bool dtype_is_float(scan_dtype dtype)
{
    return dtype == SCAN_F32 || dtype == SCAN_F64;
}

static inline bool dtype_is_integer(scan_dtype dtype)
{
    return dtype == SCAN_I32 || dtype == SCAN_I64;
}

bool op_accepts_dtype(ir_op op, scan_dtype dtype);

/* Every operation is total: an integer divided by zero gives 0, and a check ahead of it reports the fault.
 * `dtype` is that of the last operand. */
scalar op_evaluate(ir_op op, scan_dtype dtype, const scalar *operands);
scalar scalar_cast(scalar value, scan_dtype from, scan_dtype to);
scalar scalar_load(const void *elements, int64_t index, scan_dtype dtype);
void scalar_store(void *elements, int64_t index, scan_dtype dtype, scalar value);

/* SLEEF has two families that each give the same bits at every width: one for processors with fused multiply-add,
 * and one for those without. Says whether this process uses the first. */
bool math_uses_fma(void);

/* SLEEF's name for an operation on `lanes` lanes; `suffix` is the instruction set, or NULL for a scalar. */
void sleef_symbol(char *out, size_t room, ir_op op, scan_dtype dtype, int lanes, const char *suffix);

#endif
