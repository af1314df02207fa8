#ifndef SCAN_JIT_CODEGEN_H
#define SCAN_JIT_CODEGEN_H

#include "base/file.h"
#include "base/text.h"
#include "ir/layout.h"
#include "ir/node.h"

/* Lowered code to compile, and what is wanted of it besides machine code. */
typedef struct jit_request {
    arena *memory;
    const char *name; /* the program's */
    const ir_graph *loops;
    const target *machine, *host;
    const char *cache_dir;    /* NULL if the disk cache is off */
    const char *lines_folder; /* the working folder, if the code is to have line tables; otherwise NULL */
    bool cache_only;
    int threads;           /* the most that may compile it */
    text *llvm, *assembly; /* where these listings go; NULL unless they are wanted */
    text *frames;          /* likewise, a line for each function on its stack frame and spills */
    bool listings_only;
} jit_request;

/* The machine code for the job's loops, in the job's memory: object files, each after its size. It does not depend on
 * the number of threads. */
bytes codegen_object(jit_request *job, const char *symbol);

/* Takes the first object file off such code. */
bytes codegen_next_file(bytes *code);

/* Fills in LLVM's names for this processor and its features. */
void codegen_name_host(target *host);

/* Registers LLVM's back ends, once. */
void codegen_initialise(void);

/* Fails with LLVM's message, which it consumes, if `error` is one. */
void fail_on_llvm_error(void *error, const char *doing);

#endif
