/* Built applications and the Fortran module depend on these layouts and numbers, so they never change. */
#include <criterion/criterion.h>
#include <scanjit/scanjit.h>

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
    cr_assert_eq(SCAN_BACKWARD, 1);
    cr_assert_eq(SCAN_IN_PLACE, 3);
    cr_assert_eq(SCAN_BACKEND_INTERPRETER, 1);
    cr_assert_eq(SCAN_BACKEND_OPENCL, 3);
    cr_assert_eq(SCAN_ORDER_FORTRAN, 1);
    cr_assert_eq(SCAN_COUNT_EVICTIONS, 5);
}
