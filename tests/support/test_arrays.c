#include "arrays.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>

static const int64_t shape[] = {3, 4, 5};

Test(support, every_layout_holds_the_same_values)
{
    guarded_array *packed = guarded_new(SCAN_F32, 3, shape, (test_layout){0});
    array_fill(&packed->view, 7, -1, 1);
    for (int i = 0; i < TEST_LAYOUT_COUNT; i++) {
        guarded_array *other = guarded_new(SCAN_F32, 3, shape, test_layouts[i]);
        cr_assert(isnan(array_get(&other->view, 17)));
        array_fill(&other->view, 7, -1, 1);
        cr_assert_eq(array_difference(&packed->view, &other->view), -1);
        cr_assert(guarded_padding_intact(other));
        guarded_free(other);
    }
    guarded_free(packed);
}

Test(support, a_write_to_padding_is_seen)
{
    guarded_array *array = guarded_new(SCAN_F64, 3, shape, (test_layout){.padding = 1});
    cr_assert(isnan(((double *)array->view.data)[5]));
    ((double *)array->view.data)[5] = 0;
    cr_assert_not(guarded_padding_intact(array));
    guarded_free(array);
}

Test(support, zeros_differ_by_sign_and_nans_do_not)
{
    double a[] = {NAN, 0.0}, b[] = {-NAN, -0.0};
    int64_t two = 2;
    scan_array left = {a, SCAN_F64, 1, &two, NULL}, right = {b, SCAN_F64, 1, &two, NULL};
    cr_assert_eq(array_difference(&left, &right), 1);
}

Test(support, a_read_past_the_end_faults, .signal = SIGSEGV)
{
    guarded_array *array = guarded_new(SCAN_I32, 3, shape, (test_layout){0});
    signal(SIGSEGV, SIG_DFL); /* a sanitizer's handler would turn the fault into an exit */
    cr_assert_fail("read %d", ((volatile int32_t *)array->view.data)[array->count]);
}
