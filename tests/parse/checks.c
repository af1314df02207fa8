#include "checks.h"

#include <string.h>

static scan_program *parsed(const char *text)
{
    scan_program *program;
    cr_assert_eq(scan_program_parse(text, &program), SCAN_OK, "%s\nin %.300s", scan_last_error(), text);
    return program;
}

void expect_accepted(const char *text)
{
    scan_program_free(parsed(text));
}

void expect_value(const char *text, double expected)
{
    expect_program_value(parsed(text), expected);
}

void expect_program_value(scan_program *program, double expected)
{
    const char *text = scan_program_source(program, 0)->text;
    scan_options *options;
    scan_kernel *kernel;
    cr_assert_eq(scan_options_new(&options), SCAN_OK);
    cr_assert_eq(scan_options_set_backend(options, SCAN_BACKEND_INTERPRETER), SCAN_OK);
    cr_assert_eq(scan_jit_compile(program, options, &kernel), SCAN_OK, "%s", scan_last_error());
    double x[] = {1, 2, 3, 4}, y = -999;
    scan_array args[] = {scan_array_f64(x, 1, (int64_t[]){4}, NULL), scan_array_f64(&y, 0, NULL, NULL)};
    cr_expect_eq(scan_kernel_run(kernel, args, 2), SCAN_OK, "%s\nin %.300s", scan_last_error(), text);
    cr_expect_eq(y, expected, "y is %.17g and not %.17g in %.300s", y, expected, text);
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
}

void expect_refused(const char *text, scan_status status, const char *phrase)
{
    scan_program *program;
    scan_status got = scan_program_parse(text, &program);
    cr_expect(got == status && !program && strstr(scan_last_error(), phrase),
              "wanted status %d and \"%s\", but got %d: %s\nfor %.300s", status, phrase, got,
              got ? scan_last_error() : "", text);
    scan_program_free(program);
}
