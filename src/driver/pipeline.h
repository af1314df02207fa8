/* From a program to loops over vectors and memory, and the handing of those to LLVM or an emitter. */
#ifndef SCAN_DRIVER_PIPELINE_H
#define SCAN_DRIVER_PIPELINE_H

#include "driver/options.h"
#include "emit/emit.h"
#include "jit/cache.h"
#include "lower/lower.h"
#include "passes/passes.h"
#include "rewrite/rewrite.h"

typedef struct compilation {
    arena *memory;
    const scan_program *program;
    const settings *settings;
    const array_layout *layouts;
    const char *wanted_form; /* may be NULL; that form's text goes to `listing` */
    text listing;

    rewrite_result rewritten;
    ir_graph *loops; /* after the last pass */
    storage_plan storage;
    const call_code *code;
    arena *code_memory;      /* has the descriptor alone, so that it can outlive the job */
    named_arrays in_outputs; /* see lower */
} compilation;

/* The first stage alone. */
rewrite_result pipeline_rewrite(arena *memory, const scan_program *program, const settings *chosen,
                                const array_layout *layouts);

void pipeline_run(compilation *job);

/* What LLVM and the emitters need of a job that has been through the pipeline. */
jit_request pipeline_jit_request(const compilation *job);
emit_request pipeline_emit_request(const compilation *job, const dialect *language);

/* The job's machine code, from the caches or from LLVM. Dumps LLVM's listings if they are asked for. */
cached_code *pipeline_machine_code(compilation *job);

/* Runs LLVM only for its listings. Unless it is NULL, `frames` gets a line on the stack frame of each function. */
void pipeline_list_code(compilation *job, text *frames);

#endif
