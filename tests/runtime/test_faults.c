/* Faults that depend on data: what the message names, and that threads do not change which one is met. */
#include "support/calls.h"

#include <stdio.h>

enum { COLUMNS = 3000, LEVELS = 200, FIRST_BAD_COLUMN = 1234, BAD_LEVEL = 17 };

/* `level` is 1 but for `bad`, at one level of many columns that are spread over every thread's share. */
static void expect_one_fault(const char *body, double bad, const char *phrase)
{
    char text[512], sizes[64];
    snprintf(text, sizeof text,
             "program p(x: f64[n, nz], level: i64[n, nz]) -> (y: f64[n, nz]) {\n"
             "y = map i in n { scan k in nz with (s = 0.0) { s = sqrt(s) + %s } } }",
             body);
    snprintf(sizes, sizeof sizes, "n=%d nz=%d", COLUMNS, LEVELS);
    for (int layout = 0; layout < 2; layout++) {
        test_call call = call_new(program_from_text(text), sizes, test_layouts[layout]);
        const scan_array *level = call_argument(&call, "level");
        array_fill(level, 0, 1, 1);
        for (int64_t column = FIRST_BAD_COLUMN; column < COLUMNS; column += 97)
            array_set(level, column * LEVELS + BAD_LEVEL, bad);
        cr_assert_eq(call_run(&call, SCAN_BACKEND_INTERPRETER), SCAN_ERROR_RUN, "%s", call.message);
        EXPECT_PHRASE(call.message, phrase);
        char expected[sizeof call.message];
        memcpy(expected, call.message, sizeof expected);
        for (call.threads = 1; call.threads <= 4; call.threads++) {
            cr_assert_eq(call_run(&call, SCAN_BACKEND_JIT), SCAN_ERROR_RUN);
            cr_assert_str_eq(call.message, expected);
        }
        call_free(&call);
    }
}

Test(faults, a_computed_index_names_the_array_the_index_and_the_column)
{
    expect_one_fault("x[i, level[i, k]]", -5,
                     "index -5 on axis 1 of 'x' is outside its range 0..200, at i = 1234, k = 17");
}

Test(faults, a_read_under_a_guard_on_data_is_checked_where_it_is_used)
{
    expect_one_fault("if level[i, k] > 1 { x[i, k + nz] } else { 0.0 }", 2,
                     "index 217 on axis 1 of 'x' is outside its range 0..200, at i = 1234, k = 17");
}

Test(faults, a_division_by_zero_names_the_column)
{
    expect_one_fault("f64(k // level[i, k])", 0, "integer division by zero in '//', at i = 1234, k = 17");
}

Test(faults, faults_at_different_levels_give_one_message_at_any_thread_count)
{
    for (int layout = 0; layout < 2; layout++) {
        test_call call = call_new(program_from_text("program p(x: f64[n, nz], level: i64[n, nz]) -> (y: f64[n, nz]) {\n"
                                                    "y = map i in n { scan k in nz with (s = 0.0) {\n"
                                                    "  s = sqrt(s) + x[i, level[i, k]] } } }"),
                                  "n=3000 nz=200", test_layouts[layout]);
        array_fill(call_argument(&call, "level"), 1, -0.02, LEVELS);
        char first[sizeof call.message];
        for (call.threads = 1; call.threads <= 4; call.threads++) {
            cr_assert_eq(call_run(&call, SCAN_BACKEND_JIT), SCAN_ERROR_RUN);
            if (call.threads == 1)
                memcpy(first, call.message, sizeof first);
            cr_assert_str_eq(call.message, first);
        }
        EXPECT_PHRASE(first, "index -1 on axis 1 of 'x'");
        call_free(&call);
    }
}

Test(faults, an_endless_while_names_the_column)
{
    test_call call = call_new(program_from_text("program p(x: f64[n]) -> (y: f64[n]) {\n"
                                                "y = map i in n { while s == 3.0 with (s = x[i]) { s = s * 1.0 } } }"),
                              "n=5", test_layouts[0]);
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        cr_assert_eq(call_run(&call, backend), SCAN_ERROR_RUN);
        EXPECT_PHRASE(call.message, "has not ended after 1000000 iterations");
        EXPECT_PHRASE(call.message, "at i = 2");
    }
    call_free(&call);
}
