/* Where constants and sizes meet types. */
#include "support/calls.h"

#include <stdio.h>

static scan_status parse_on_i32(const char *body, scan_program **program)
{
    char text[256];
    snprintf(text, sizeof text, "program p(x: i32[n]) -> (y: i32[n]) {\n%s\n}", body);
    return scan_program_parse(text, program);
}

Test(types, a_constant_must_fit_the_integer_type_that_it_meets)
{
    static const char *const bodies[] = {"y = x + 3000000000",
                                         "y = min(x, 1500000000 * 2)",
                                         "y = i32(x < 3000000000)",
                                         "y = x * [1, 3000000000]",
                                         "y = map i in n { 3000000000 }",
                                         "y = x + [1, 3000000000][x[0]]",
                                         "y = x + select(x > 0, 1, 3000000000)",
                                         "y = x + if x[0] > 0 { 1 } else { 3000000000 }",
                                         "y = scan k in n with (s = 3000000000) { s = s + x[k] }",
                                         "y = x + reduce(min, 3000000000) v in x { v }"};
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        scan_program *program = NULL;
        cr_assert_eq(parse_on_i32(bodies[i], &program), SCAN_ERROR_TYPE, "%s", bodies[i]);
        EXPECT_PHRASE(scan_last_error(), "the constant 3000000000 does not fit in i32");
        EXPECT_PHRASE(scan_last_error(), ":2:");
    }
}

Test(types, constants_that_fit_or_are_cast_are_accepted)
{
    static const struct {
        const char *body;
        double value;
    } cases[] = {{"y = x + -2147483648", -2147483647},
                 {"y = x * (6000000000 // 3)", 2000000000},
                 {"y = x * i32(4294967298)", 2},
                 {"y = x * select(i64(x) < 3000000000, 5, 6)", 5}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        scan_program *program = NULL;
        cr_assert_eq(parse_on_i32(cases[i].body, &program), SCAN_OK, "%s", scan_last_error());
        expect_y(program, "n=1", 1, &cases[i].value);
    }
}

Test(types, a_float_for_an_integer_output_suggests_the_cast_that_works)
{
    scan_program *program = NULL;
    cr_assert_eq(parse_on_i32("y = [1.5]", &program), SCAN_ERROR_TYPE);
    EXPECT_PHRASE(scan_last_error(), "output 'y' is i32, but its value is a float literal; cast it with i32(x)");
}

static scan_builder *in_place_with_late_input(scan_dtype dtype, int input_halo, int output_halo)
{
    scan_builder *b = scan_builder_new("late");
    scan_value y = scan_input(b, "y", SCAN_F64, SCAN_LIST(scan_add(scan_size(b, "m"), scan_int(b, input_halo))));
    scan_value m = scan_input(b, "m", dtype, 0, NULL);
    scan_value extent = output_halo ? scan_add(m, scan_int(b, output_halo)) : m;
    scan_bind(scan_output(b, "y", SCAN_F64, SCAN_LIST(extent)), scan_add(y, scan_cast(m, SCAN_F64)));
    return b;
}

Test(types, a_size_and_a_later_input_of_its_name_are_one_extent)
{
    for (int dtype = SCAN_I32; dtype <= SCAN_I64; dtype++) {
        expect_y(program_from_builder(in_place_with_late_input((scan_dtype)dtype, 0, 0)), "m=2", NUMBERS(3, 4));
        expect_y(program_from_builder(in_place_with_late_input((scan_dtype)dtype, 1, 1)), "m=2", NUMBERS(3, 4, 5));
        scan_program *program = NULL;
        cr_assert_eq(scan_builder_finish(in_place_with_late_input((scan_dtype)dtype, 1, 2), &program), SCAN_ERROR_TYPE);
        EXPECT_PHRASE(scan_last_error(), "'y' is updated in place");
    }
}

Test(types, an_i32_extent_is_spelled_as_it_was_written)
{
    scan_program *program = program_from_text("program p(w: i32, x: f64[w, w + 1]) -> (y: f64) { y = 0 }");
    cr_assert_str_eq(scan_argument_extent(program, 1, 0), "w");
    cr_assert_str_eq(scan_argument_extent(program, 1, 1), "w + 1");
    scan_program_free(program);
}
