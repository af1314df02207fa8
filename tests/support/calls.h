/* Programs and calls for Criterion tests. Whatever must work is asserted. */
#ifndef SCAN_TESTS_JIT_CALLS_H
#define SCAN_TESTS_JIT_CALLS_H

#include "base/arena.h"
#include "support/compare.h"

#include <criterion/criterion.h>
#include <string.h>

enum { CALL_MOST_ARGUMENTS = 12, BACKEND_COUNT = SCAN_BACKEND_INTERPRETER + 1 };

/* A program, which it owns, with guarded arguments. */
typedef struct test_call {
    scan_program *program;
    size_t count;
    guarded_array *arrays[CALL_MOST_ARGUMENTS];
    scan_array args[CALL_MOST_ARGUMENTS];
    int threads;
    char message[2048]; /* of the latest run */
} test_call;

/* Spells the `count, values` pair for a list of doubles. */
#define NUMBERS(...) COUNT_OF(((double[]){__VA_ARGS__})), ((double[]){__VA_ARGS__})

#define EXPECT_PHRASE(text, phrase) cr_assert(strstr(text, phrase), "\"%s\" is not in: %s", phrase, text)

scan_program *program_from_text(const char *text);
scan_program *program_from_case(const char *file);
scan_program *program_from_builder(scan_builder *builder);

/* NULL stands for the default strategy and target. The caller frees the text with scan_text_free. */
char *program_emitted(const scan_program *program, const char *stage, scan_order order, const char *strategy,
                      const char *target);

/* `sizes` is like "n=4 nz=3", and may give integer scalar inputs. Other inputs hold 1, 2, 3... in C order, and outputs
 * hold -1. */
test_call call_new(scan_program *program, const char *sizes, test_layout layout);
void call_free(test_call *call);
scan_array *call_argument(test_call *call, const char *name);
scan_kernel *call_kernel(const test_call *call, int backend);
scan_status call_run(test_call *call, int backend);

/* Each back end ends with SCAN_ERROR_ARGUMENT and `phrase`, and leaves the outputs as call_new made them. */
void expect_call_refused(test_call *call, const char *phrase);

/* Each back end gives these values of the argument "y", in C order. Frees the program. */
void expect_y(scan_program *program, const char *sizes, int count, const double *expected);

#endif
