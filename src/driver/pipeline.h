/* From a program to loops over vectors and memory: everything before LLVM. */
#ifndef SCAN_DRIVER_PIPELINE_H
#define SCAN_DRIVER_PIPELINE_H

#include "driver/options.h"
#include "lower/lower.h"
#include "passes/passes.h"
#include "rewrite/rewrite.h"

typedef struct stack_frame {
    const char *function;
    int64_t bytes;
} stack_frame;

typedef struct compilation {
    arena *memory;
    const scan_program *program;
    const settings *settings;
    const array_layout *layouts;
    const char *wanted_stage; /* may be NULL; that stage's text goes to `stage_text` */
    text stage_text;

    rewrite_result rewritten;
    ir_graph *loops; /* the last stage */
    storage_plan storage;
    named_arrays in_outputs; /* see lower */
    VEC(stack_frame) frames; /* once "asm" has been made */
} compilation;

void pipeline_run(compilation *job);

/* Whether anyone wants a stage's text, and the handing over of it. */
bool pipeline_wants(const compilation *job, const char *stage);
void pipeline_show(compilation *job, const char *stage, const char *contents);

#endif
