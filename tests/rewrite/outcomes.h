/* Assertions on what a strategy does to a program. */
#ifndef SCAN_TESTS_REWRITE_OUTCOMES_H
#define SCAN_TESTS_REWRITE_OUTCOMES_H

#include "support/compare.h"

#include <criterion/criterion.h>
#include <scanjit/rules.h>

#define EXPECT_OK(call) cr_assert_eq(call, SCAN_OK, "%s", scan_last_error())

/* A program: its text, or else its file below tests/cases. The sizes leave a tail in every tile and vector. */
typedef struct subject {
    const char *text, *case_file, *sizes;
} subject;

static const subject matmul = {NULL, "core/matmul.scan", "n=13 m=11 o=5"};
static const subject tridiag = {NULL, "core/tridiag.scan", "n=37 nz=7"};
static const subject two_sweeps = {NULL, "core/tridiag_two_sweeps.scan", "n=37 nz=7"};
static const subject grid = {"program grid(a: f64[n, m]) -> (y: f64[n, m]) {\n"
                             "  y = map i in n, j in m { a[i, j] / 4 + 1 }\n"
                             "}\n",
                             NULL, "n=13 m=11"};

/* One loop of each kind, in this order from the top: i, k, l, r, while1. */
static const subject kinds = {"program kinds(a: f64[n, m]) -> (y: f64[n]) {\n"
                              "  y = map i in n {\n"
                              "    sums = scan k in m with (s = 0.0) { s = s + a[i, k] }\n"
                              "    last = fold l in m backward with (t = 0.0) { t = 0.5 * t + sums[l] }\n"
                              "    top = reduce(max, 0.0) r in m { a[i, r] * last }\n"
                              "    while v < 99 with (v = top + 1) { v = 2 * v }\n"
                              "  }\n"
                              "}\n",
                              NULL, "n=13 m=5"};

/* The caller frees both. The environment does not override the strategy. */
scan_program *subject_parse(subject program);
scan_options *options_forcing(const char *strategy);

/* What explain prints under a heading, less two spaces a line, the places in the program and the last line end. The
 * text is overwritten by the next call of either function. */
const char *section_of(const char *explanation, const char *heading);
const char *explained(subject program, const char *strategy, const char *heading);

/* How often `phrase` occurs in the program's code at a stage of scan_emit. */
int count_in_code(subject program, const char *strategy, const char *stage, const char *phrase);

void expect_phrase(const char *text, const char *phrase);

/* The strategy that explain prints gives the same code. */
void expect_reproduced(const scan_program *program, const char *strategy, scan_order order);

/* The rules that fire are `steps`, with "; " between them; or "id" for none. */
void expect_steps(subject program, const char *strategy, const char *steps);

/* Explain shows these loops, its strategy reproduces them, and the kernel gives the interpreter's bits in C order and
 * in Fortran order. */
void expect_loops(subject program, const char *strategy, const char *loops);

/* The kernel gives the interpreter's bits in C order and in Fortran order. */
void expect_same_bits(subject program, const char *strategy);

/* Compiling fails with `status`, or with SCAN_ERROR_STRATEGY, and the message holds `phrase`. */
void expect_stopped(subject program, const char *strategy, scan_status status, const char *phrase);
void expect_declined(subject program, const char *strategy, const char *phrase);

/* Runs a program whose one output has the type and shape of its one input. The caller frees the result. */
guarded_array *output_for(const char *text, const scan_options *options, const guarded_array *input,
                          test_layout layout);

#endif
