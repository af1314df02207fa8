/* Interval arithmetic must enclose every value, or a failing read would be missed at the start of a call. */
#include "ir/interval.h"
#include "support/calls.h"

static bool encloses_every_value(const ir_node *node, const interval *x)
{
    interval result = interval_of(node, x);
    for (int64_t a = 0; a <= x[0].most - x[0].least; a++) {
        for (int64_t b = 0; b <= x[1].most - x[1].least; b++) {
            scalar operands[] = {{x[0].least + a}, {x[1].least + b}};
            int64_t value = op_evaluate((ir_op)node->op, node->args[0]->dtype, operands).i;
            if (value < result.least || value > result.most)
                return false;
        }
    }
    return true;
}

static void expect_enclosed(scan_dtype dtype, int64_t least, int64_t most)
{
    const interval samples[] = {{least, least + 2}, {-9, -5}, {-2, 3}, {-1, -1}, {0, 0}, {0, 4}, {1, 3}, {5, 5},
                                {most - 2, most},   {6, 9}};
    ir_node operand = {.dtype = dtype}, *operands[] = {&operand, &operand};
    for (int op = 0; op < OP_PUBLIC_COUNT; op++) {
        ir_node node = {.kind = IR_OP, .op = op, .count = op_table[op].arity, .args = operands};
        node.dtype = op_table[op].gives_bool ? SCAN_BOOL : dtype;
        for (int i = 0; op != OP_SELECT && op_accepts_dtype((ir_op)op, dtype) && i < COUNT_OF(samples); i++)
            for (int j = 0; j < COUNT_OF(samples); j++)
                cr_assert(encloses_every_value(&node, (interval[]){samples[i], samples[j]}), "'%s' of samples %d, %d",
                          op_table[op].spelling, i, j);
    }
}

Test(interval, integer_operations_are_enclosed_even_when_they_wrap)
{
    expect_enclosed(SCAN_I32, INT32_MIN, INT32_MAX);
    expect_enclosed(SCAN_I64, INT64_MIN, INT64_MAX);
}
