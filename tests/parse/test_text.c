/* Encodings, line ends, numbers and files. */
#include "checks.h"

#include <glob.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Test(parse_text, every_kind_of_line_end_counts_as_one)
{
    expect_value("program p(x: f64[n]) -> (y: f64) {\r\n\ta = 2.0 # two\r\n\ty = a\r\n}\r\n", 2);
    expect_value("program p(x: f64[n]) -> (y: f64) {\r\ta = 2.0 # two\r\ty = a\r}", 2);
    expect_refused("\r\n\r\n\r\r\n\n  ?", SCAN_ERROR_SYNTAX, "<text>:6:3:");
}

Test(parse_text, a_byte_order_mark_takes_no_column)
{
    expect_value("\xEF\xBB\xBF" PROGRAM("y = 1.0"), 1);
    expect_refused("\xEF\xBB\xBF?", SCAN_ERROR_SYNTAX, ":1:1:");
}

Test(parse_text, only_comments_go_beyond_ascii)
{
    expect_value(PROGRAM("y = 1.0 # θ in °C, 🌧"), 1);
    expect_refused(PROGRAM("θ = 1.0"), SCAN_ERROR_SYNTAX, ":2:1: unexpected character U+03B8");
}

Test(parse_text, invalid_utf8_is_refused_and_not_echoed)
{
    static const char *const texts[] = {"# é \xB0", "# é \xC0\x80", "# é \xED\xA0\x80", "# é \xF4\x90\x80\x80",
                                        "# é \xE2\x82"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        expect_refused(texts[i], SCAN_ERROR_SYNTAX, ":1:5: the text is not UTF-8");
        cr_expect_null(strchr(scan_last_error(), texts[i][5]));
    }
}

Test(parse_text, the_length_and_not_a_nul_ends_the_text)
{
    static const char text[] = PROGRAM("y = 1.5") "\0 junk";
    scan_program *program;
    cr_assert_eq(scan_program_parse_named("a.scan", text, sizeof text - 1, &program), SCAN_ERROR_SYNTAX);
    cr_expect_not_null(strstr(scan_last_error(), "a.scan:4:1: a NUL byte"), "%s", scan_last_error());

    /* Unterminated copies let a sanitizer see any read past the end. */
    size_t whole = strlen(text) - 1;
    for (size_t length = 1; length <= whole; length++) {
        char *copy = malloc(length);
        cr_assert_not_null(copy);
        memcpy(copy, text, length);
        cr_expect_eq(scan_program_parse_named(NULL, copy, length, &program) == SCAN_OK, length == whole);
        scan_program_free(program);
        free(copy);
    }
}

Test(parse_text, a_statement_continues_where_it_cannot_end)
{
    expect_value(PROGRAM("y = 1.0 +\n 2.0"), 3);
    expect_value(PROGRAM("y = (1.0\n - 2.0)"), -1);
    expect_value(PROGRAM("y = x[1\n + 1]"), 3);
    expect_value(PROGRAM("a,\n y =\n 1.0,\n 2.0"), 2);
    expect_value(PROGRAM("y = if n > 9 { 1.0 }\n else { 2.0 }"), 2);
    expect_value(PROGRAM("y = fold k in n\n with (s = 0.0) { s = s + x[k] }\n then fold k in 1 { s = -s }\n final (s)"),
                 -10);
    expect_value("program p(x: f64[n])\n -> (y: f64)\n{ ;; y = 1.0;; }", 1);
}

Test(parse_text, a_new_line_ends_a_statement_that_is_complete)
{
    expect_value(PROGRAM("y = if true { a = 5.0\n -a } else { 0.0 }"), -5);
    expect_value(PROGRAM("y = if true { a = x\n [a[0], 7.0] } else { [0.0, 0.0] }[1]"), 7);
    expect_value(PROGRAM("y = abs(if true { a = x[2]; b = a\n (b) } else { 0.0 })"), 3);
    expect_refused(PROGRAM("y = 1.0\n + 2.0"), SCAN_ERROR_SYNTAX, ":3:2: expected an expression");
    expect_refused(PROGRAM("a = 1.0 y = a"), SCAN_ERROR_SYNTAX, "expected the end of the statement");
}

Test(parse_text, numbers)
{
    expect_value(PROGRAM("y = 1. + .5 + 2.5e1 + 1E+2 + 25e-2"), 126.75);
    expect_value(PROGRAM("y = f64(reduce(add, 0) k in 1..4 { k })"), 6);
    expect_value(PROGRAM("y = f64(-9223372036854775808 + 9223372036854775807)"), -1);
    expect_value(PROGRAM("y = if isnan(nan) { -inf } else { 0.0 }"), -INFINITY);
    expect_refused(PROGRAM("y = 9223372036854775808"), SCAN_ERROR_SYNTAX, "does not fit in i64");
    expect_refused(PROGRAM("y = -99999999999999999999999"), SCAN_ERROR_SYNTAX, "does not fit in i64");
    expect_refused(PROGRAM("y = 1e999"), SCAN_ERROR_SYNTAX, "too large");
    expect_refused(PROGRAM("y = 1.0d0"), SCAN_ERROR_SYNTAX, "'1.0d0' is not a number");
}

Test(parse_text, a_decimal_comma_locale_changes_nothing)
{
    if (!setlocale(LC_ALL, "de_DE.UTF-8") && !setlocale(LC_ALL, "fr_FR.UTF-8"))
        cr_skip_test("no locale with a decimal comma is installed");
    expect_value(PROGRAM("y = max(1.5,0.25)"), 1.5);
}

Test(parse_text, every_example_outside_the_error_cases_parses)
{
    glob_t found;
    cr_assert_eq(glob(CASES_DIR "/*/*.scan", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (strstr(path, "/errors/") || strstr(path, "/mistakes/") || strstr(path, "vector_payload"))
            continue;
        scan_program *program;
        cr_expect_eq(scan_program_parse_file(path, &program), SCAN_OK, "%s", scan_last_error());
        scan_program_free(program);
    }
    globfree(&found);
}

Test(parse_text, the_programs_in_the_reference_parse)
{
    static char page[1 << 16];
    FILE *file = fopen(CASES_DIR "/../../docs/language.md", "r");
    cr_assert_not_null(file);
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    fclose(file);
    int count = 0;
    for (char *start = page, *end; (start = strstr(start, "```scan\n")); start = end + 1, count++) {
        start = strchr(start, '\n');
        end = strstr(start, "```");
        *end = '\0';
        expect_accepted(start);
    }
    cr_expect_geq(count, 4);
}

Test(parse_text, a_file_that_cannot_be_read_is_named)
{
    scan_program *program;
    cr_expect_eq(scan_program_parse_file(CASES_DIR "/absent.scan", &program), SCAN_ERROR_IO);
    cr_expect_not_null(strstr(scan_last_error(), "absent.scan"));
    cr_expect_eq(scan_program_parse_file(CASES_DIR, &program), SCAN_ERROR_IO);
    cr_expect_null(program);
}

Test(parse_text, null_pointers_are_usage_errors)
{
    scan_program *program;
    cr_expect_eq(scan_program_parse(NULL, &program), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_program_parse(PROGRAM("y = 1.0"), NULL), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_program_parse_named("a", NULL, 0, &program), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_program_parse_file(NULL, &program), SCAN_ERROR_USAGE);
}
