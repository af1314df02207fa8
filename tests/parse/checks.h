/* Assertions on programs in text form. */
#ifndef SCAN_TESTS_PARSE_CHECKS_H
#define SCAN_TESTS_PARSE_CHECKS_H

#include <criterion/criterion.h>
#include <scanjit/scanjit.h>

/* A program around `body`, which starts on line 2. */
#define PROGRAM(body) "program p(x: f64[n]) -> (y: f64) {\n" body "\n}\n"

/* The interpreter gives `expected` for y when x is [1, 2, 3, 4]. */
void expect_value(const char *text, double expected);
void expect_program_value(scan_program *program, double expected); /* frees the program */
void expect_accepted(const char *text);

/* Parsing fails with `status`, and the message holds `phrase`. */
void expect_refused(const char *text, scan_status status, const char *phrase);

#endif
