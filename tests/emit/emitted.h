/* Emitted source, built and called directly, so that the checks which a call meets are the source's own. */
#ifndef SCAN_TESTS_EMIT_EMITTED_H
#define SCAN_TESTS_EMIT_EMITTED_H

#include "support/calls.h"

/* CUDA runs on the stand-in in cuda/. OpenCL runs through its back end, whose process takes only valid arguments. */
typedef enum runner { AS_C, AS_OPENCL, AS_CUDA } runner;

typedef struct emitted {
    runner how;
    scan_kernel *kernel; /* NULL for CUDA, and then */
    void *library;
    char prefix[80];
    char message[2048]; /* of the latest run */
} emitted;

/* For the layout of the call's arguments. `target` may be NULL. Skips the test if this machine lacks the means. */
emitted emitted_new(runner how, const test_call *call, const char *strategy, const char *target);
void emitted_free(emitted *code);
scan_status emitted_run(emitted *code, const test_call *call);

/* Of CUDA: the function whose name has this ending. */
void *emitted_entry(const emitted *code, const char *ending);

/* Float inputs are filled from [low, high), the same for each call of these sizes. */
test_call random_call(scan_program *program, const char *sizes, test_layout layout, double low, double high);

/* Frees a call's arrays, and leaves its program. */
void call_drop(test_call *call);

/* Runs `code` on the first call and the interpreter on the second, which has the same contents. They end alike, with
 * the same message, and unless that is during the call, with the same bits. Gives the status. */
scan_status expect_as_interpreted(emitted *code, test_call *call, test_call *reference);

/* The same, with success, on random inputs. Frees the program. */
void expect_emitted_same(runner how, scan_program *program, const char *sizes, test_layout layout,
                         const char *strategy);

int count_phrase(const char *text, const char *phrase);

#endif
