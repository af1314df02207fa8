/* Built applications and the Fortran module depend on these layouts and numbers, so they never change. */
#include <criterion/criterion.h>
#include <scanjit/rules.h>
#include <scanjit/transport.h>

Test(abi, an_array_keeps_its_layout)
{
    cr_assert_eq(offsetof(scan_array, data), 0);
    cr_assert_eq(offsetof(scan_array, dtype), 8);
    cr_assert_eq(offsetof(scan_array, rank), 12);
    cr_assert_eq(offsetof(scan_array, shape), 16);
    cr_assert_eq(offsetof(scan_array, strides), 24);
    cr_assert_eq(sizeof(scan_array), 32);
}

Test(abi, the_builders_structs_keep_their_layouts)
{
    cr_assert_eq(offsetof(scan_range, hi), 8);
    cr_assert_eq(sizeof(scan_range), 16);
    cr_assert_eq(offsetof(scan_operator, axis), 8);
    cr_assert_eq(offsetof(scan_operator, direction), 12);
    cr_assert_eq(offsetof(scan_operator, state_count), 16);
    cr_assert_eq(offsetof(scan_operator, initial), 24);
    cr_assert_eq(offsetof(scan_operator, prologue_count), 32);
    cr_assert_eq(offsetof(scan_operator, epilogue_count), 36);
    cr_assert_eq(offsetof(scan_operator, prologues), 40);
    cr_assert_eq(offsetof(scan_operator, body), 48);
    cr_assert_eq(offsetof(scan_operator, epilogues), 56);
    cr_assert_eq(offsetof(scan_operator, context), 64);
    cr_assert_eq(sizeof(scan_operator), 72);
}

Test(abi, the_groups_structs_keep_their_layouts)
{
    cr_assert_eq(offsetof(scan_mask, context), 8);
    cr_assert_eq(sizeof(scan_mask), 16);
    cr_assert_eq(offsetof(scan_reduction, count), 8);
    cr_assert_eq(offsetof(scan_reduction, op), 16);
    cr_assert_eq(offsetof(scan_reduction, combine), 24);
    cr_assert_eq(offsetof(scan_reduction, context), 32);
    cr_assert_eq(sizeof(scan_reduction), 40);
}

static void expect_words(const size_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cr_expect_eq(offsets[i], 8 * i, "member %zu is at %zu", i, offsets[i]);
}

#define EXPECT_WORDS(...) expect_words((size_t[]){__VA_ARGS__}, sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t))

/* These may grow at their ends, so their sizes are free. */
Test(abi, open_structs_keep_their_members_in_place)
{
    EXPECT_WORDS(offsetof(scan_transport, struct_bytes), offsetof(scan_transport, open),
                 offsetof(scan_transport, select), offsetof(scan_transport, close), offsetof(scan_transport, gather),
                 offsetof(scan_transport, all_to_all), offsetof(scan_transport, combine),
                 offsetof(scan_transport, send), offsetof(scan_transport, receive), offsetof(scan_transport, flush));
    EXPECT_WORDS(offsetof(scan_sum_axis, name), offsetof(scan_sum_axis, argument),
                 offsetof(scan_sum_axis, argument_axis));
    EXPECT_WORDS(offsetof(scan_sum_operand, argument), offsetof(scan_sum_operand, dtype),
                 offsetof(scan_sum_operand, axes));
    cr_expect_eq(offsetof(scan_sum_operand, rank), 12);
    EXPECT_WORDS(offsetof(scan_sum_output, result), offsetof(scan_sum_output, initial),
                 offsetof(scan_sum_output, addend), offsetof(scan_sum_output, mask), offsetof(scan_sum_output, scale),
                 offsetof(scan_sum_output, factor_count), offsetof(scan_sum_output, factors));
    EXPECT_WORDS(offsetof(scan_sums, reason), offsetof(scan_sums, reduce_axis), offsetof(scan_sums, operand_count),
                 offsetof(scan_sums, operands), offsetof(scan_sums, output_count), offsetof(scan_sums, outputs));
}

Test(abi, enumerations_keep_their_numbers)
{
    static const char *const dtypes[] = {"bool", "i32", "i64", "f32", "f64"};
    for (int i = 0; i < 5; i++)
        cr_assert_str_eq(scan_dtype_name((scan_dtype)i), dtypes[i]);
    cr_assert_eq(SCAN_OK, 0);
    cr_assert_eq(SCAN_ERROR_ARGUMENT, 5);
    cr_assert_eq(SCAN_ERROR_INTERNAL, 11);
    cr_assert_eq(SCAN_OP_SELECT, 16);
    cr_assert_eq(SCAN_OP_ISFINITE, 50);
    cr_assert_eq(SCAN_OP_HYPOT, 53);
    cr_assert_eq(SCAN_BACKWARD, 1);
    cr_assert_eq(SCAN_IN_PLACE, 3);
    cr_assert_eq(SCAN_BACKEND_INTERPRETER, 1);
    cr_assert_eq(SCAN_BACKEND_OPENCL, 3);
    cr_assert_eq(SCAN_ORDER_FORTRAN, 1);
    cr_assert_eq(SCAN_COUNT_EVICTIONS, 5);
    cr_assert_eq(SCAN_NOT, 14);
    cr_assert_eq(SCAN_LOOP_HOST_LANES, 6);
    cr_assert_eq(SCAN_RANKS_EXCLUSIVE, 2);
    cr_assert_eq(SCAN_MAX_RANK, 8);
}
