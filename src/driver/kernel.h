/* A kernel: a program, its settings, and its code for each layout class that it has met. */
#ifndef SCAN_DRIVER_KERNEL_H
#define SCAN_DRIVER_KERNEL_H

#include "driver/pipeline.h"
#include "emit/load.h"

/* Never changes once it is in its kernel's list, so calls read it without a lock. */
typedef struct variant {
    struct variant *older;
    arena *memory;
    const array_layout *layouts;
    const ir_graph *loops; /* its top region says what goes into a call's frame */
    storage_plan storage;
    cached_code *code;    /* from LLVM; or NULL, and then */
    built_source *source; /* from emitted source */
} variant;

struct scan_kernel {
    arena *memory;
    scan_program *program;
    settings settings;
    uint64_t serial; /* no other kernel in this process has had it */
    int64_t most_scratch_bytes;
    _Atomic(variant *) newest;
    scan_status (*run_emitted)(scan_kernel *kernel, const scan_array *args, int threads); /* NULL for the JIT */
};

/* Makes a kernel with these settings, which it copies. */
scan_kernel *kernel_new(const scan_program *program, const settings *chosen);

/* The variant for these arguments, compiled now if need be. */
scan_status kernel_variant_for(scan_kernel *kernel, const scan_array *args, const variant **out);

#endif
