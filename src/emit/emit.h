/* Lowered code as source in the C family, which builds and runs without this library. */
#ifndef SCAN_EMIT_EMIT_H
#define SCAN_EMIT_EMIT_H

#include "base/text.h"
#include "ir/program.h"
#include "passes/passes.h"

typedef struct dialect dialect;

extern const dialect c_dialect, opencl_dialect, cuda_dialect;

typedef struct emit_request {
    const dialect *language;
    const scan_program *program;
    const target *machine;
    const ir_graph *loops;
    const call_code *code; /* its limits are defaults, which macros override when the source is built */
    const char *strategy;  /* that gave the loops, for a comment */
    int threads;           /* a default too */
} emit_request;

/* One file that defines what the header declares. Fails with SCAN_ERROR_STRATEGY, naming the construct, if the dialect
 * cannot take the loops. */
void emit_source(text *out, const emit_request *request);
void emit_header(text *out, const emit_request *request);

/* The program in the language's own text. */
void emit_scan_text(text *out, const scan_program *program);

/* A module with a subroutine that calls the program through this library. `strategy` is its default. */
void emit_fortran(text *out, const scan_program *program, const char *strategy, bool sleef_math);

/* The program as scan_fortran_parse takes it: its own texts and transformations where it has them, so that messages
 * name the user's lines, and otherwise one text without a name. */
void emit_records(text *records, const scan_program *program);

/* What the names of the entry points start with. */
const char *emit_prefix(arena *memory, const scan_program *program);

/* A main function to append to an OpenCL source; templates/worker.in says what it does. */
void emit_worker(text *out, const scan_program *program);

#endif
