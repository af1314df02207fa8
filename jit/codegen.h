#ifndef SCAN_JIT_CODEGEN_H
#define SCAN_JIT_CODEGEN_H

#include "base/text.h"
#include "ir/layout.h"
#include "ir/node.h"

typedef struct bytes {
    const void *data;
    size_t size;
} bytes;

typedef struct stack_frame {
    const char *function;
    int64_t bytes;
} stack_frame;

/* Lowered code to compile, and what is wanted of it besides machine code. */
typedef struct jit_request {
    arena *memory;
    const char *name; /* the program's */
    const ir_graph *loops;
    const target *machine, *host;
    const char *cache_dir; /* NULL if the disk cache is off */
    bool cache_only;
    text *llvm, *assembly; /* where these listings go; NULL unless they are wanted */
    bool listings_only;
    VEC(stack_frame) frames; /* filled in with the assembly */
} jit_request;

/* The object file for the job's loops, in the job's memory. */
bytes codegen_object(jit_request *job, const char *symbol);

/* Fills in LLVM's names for this processor and its features. */
void codegen_name_host(target *host);

/* Registers LLVM's back ends, once. */
void codegen_initialise(void);

/* Fails with LLVM's message, which it consumes, if `error` is one. */
void fail_on_llvm_error(void *error, const char *doing);

#endif
