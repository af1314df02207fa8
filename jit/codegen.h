#ifndef SCAN_JIT_CODEGEN_H
#define SCAN_JIT_CODEGEN_H

#include "driver/pipeline.h"

typedef struct bytes {
    const void *data;
    size_t size;
} bytes;

/* The object file for the job's loops, in the job's memory. Shows the stages "llvm" and "asm". */
bytes codegen_object(compilation *job, const char *symbol);

/* Registers LLVM's back ends, once. */
void codegen_initialise(void);

/* Fails with LLVM's message, which it consumes, if `error` is one. */
void fail_on_llvm_error(void *error, const char *doing);

#endif
