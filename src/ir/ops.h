/* The operations on elements: with runtime/scalar.h, the one definition of what each computes. */
#ifndef SCAN_IR_OPS_H
#define SCAN_IR_OPS_H

#include "runtime/scalar.h"

typedef scalar_op ir_op;

enum { OP_PUBLIC_COUNT = SCAN_OP_HYPOT + 1 };

typedef enum op_accepts { ACCEPTS_ANY, ACCEPTS_NUMBER, ACCEPTS_FLOAT, ACCEPTS_INTEGER, ACCEPTS_BOOL } op_accepts;

typedef struct op_info {
    const char *spelling;
    int arity;
    op_accepts accepts; /* of all operands, but for select's condition */
    bool gives_bool;
    int cost;
    const char *sleef_name, *sleef_accuracy; /* NULL unless SLEEF has it */
} op_info;

extern const op_info op_table[OP_COUNT];

static inline int dtype_fraction_bits(scan_dtype dtype)
{
    return dtype == SCAN_F32 ? 23 : 52;
}

bool op_accepts_dtype(ir_op op, scan_dtype dtype);

/* Every operation is total: an integer divided by zero gives 0, and a check ahead of it reports the fault.
 * `dtype` is that of the last operand. */
scalar op_evaluate(ir_op op, scan_dtype dtype, const scalar *operands);
scalar scalar_cast(scalar value, scan_dtype from, scan_dtype to);
void scalar_store(void *elements, int64_t index, scan_dtype dtype, scalar value);

/* SLEEF has two families of functions, each with the same bits at every width: one for targets with fused multiply-add,
 * and one for those without. With MATH_SLEEF added, it also computes the functions that have recipes of our own,
 * as it did in version 0.1. Until the options are known, the family is MATH_ANY. */
typedef unsigned math_family;
enum { MATH_ANY = 0, MATH_PLAIN = 1, MATH_FUSED = 2, MATH_SLEEF = 4 };

/* Whether this processor can run the fused family. */
bool host_has_fma(void);

/* Sets the family of op_evaluate on this thread, and returns the one to restore; nothing may unwind in between.
 * Anything without MATH_PLAIN means the fused family where that runs. */
math_family math_use(math_family family);

bool op_is_elementary(ir_op op);

/* Whether it gives the same bits on every processor and GPU, since no library has a part in it. */
bool op_is_portable(ir_op op, math_family family);

/* op_evaluate for constant folding. False if the value depends on a family that is unknown, or that cannot run here. */
bool op_fold(ir_op op, scan_dtype dtype, const scalar *operands, math_family family, scalar *result);

/* SLEEF's name for an operation on `lanes` lanes; `suffix` is the instruction set, or NULL for a scalar. */
void sleef_symbol(char *out, size_t room, math_family family, ir_op op, scan_dtype dtype, int lanes,
                  const char *suffix);

#endif
