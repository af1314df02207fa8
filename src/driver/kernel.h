/* A kernel: a program, its settings, and its code for each layout class that it has met. */
#ifndef SCAN_DRIVER_KERNEL_H
#define SCAN_DRIVER_KERNEL_H

#include "driver/pipeline.h"
#include "emit/load.h"

/* Never changes once it is in its kernel's list, so calls read it without a lock. */
typedef struct variant {
    _Atomic(struct variant *) newer;
    arena *memory;
    const call_code *code;
    cached_code *machine_code; /* from LLVM, or */
    built_source *source;
} variant;

/* A call whose arguments have passed every check. */
typedef struct checked_call {
    scan_kernel *kernel;
    const scan_array *args;
    int threads;
    float_environment callers;
    call_facts facts;
} checked_call;

typedef struct back_end {
    const char *target; /* that it always compiles for; NULL if it runs on this processor */

    /* Fills in a variant from a job that has been through the pipeline. Both are NULL if it needs no code. */
    void (*compile)(variant *made, compilation *job);
    void (*release)(variant *made);

    scan_status (*run)(const checked_call *call, const variant *chosen);
} back_end;

struct scan_kernel {
    arena *memory;
    scan_program *program;
    settings settings;
    const back_end *back_end;
    uint64_t serial;          /* no other kernel in this process has had it */
    bool compiles_for_blocks; /* instead of copying them, since all its calls have such gaps */
    _Atomic(variant *) oldest;
    _Atomic int compiling; /* the process in which a thread is adding a variant; or 0 */
};

/* ---- kernel.c ---- */

/* Makes a kernel with these settings, which it copies. */
scan_kernel *kernel_new(const scan_program *program, const settings *chosen);

/* ---- variants.c ---- */

const variant *variant_add(arena *memory, scan_kernel *kernel, const array_layout *layouts);

/* Chooses a call's variant, which is compiled now if need be, and runs it. */
scan_status variant_run(const checked_call *call);

/* ---- back_ends.c ---- */

const back_end *back_end_of(scan_backend backend);

/* The JIT's plan from an earlier call on this thread, if one serves this call too, and its entry point; or NULL. */
const call_plan *jit_remembered_plan(const scan_kernel *kernel, const scan_array *args, int threads,
                                     entry_function **entry);

scan_status jit_launch(const call_plan *plan, entry_function *entry, const scan_array *args, float_environment callers);

/* ---- workspace.c: this thread's memory, which ends with the thread. ---- */

enum { WORKSPACE_KERNELS = 128, PLANS_A_KERNEL = 4 };

typedef enum workspace_part {
    WORKSPACE_SCRATCH,
    WORKSPACE_BLOCK,
    WORKSPACE_COPIES,
    WORKSPACE_NAMED_ARGUMENTS,
    WORKSPACE_FACTS,
    WORKSPACE_PLANS,
    WORKSPACE_PARTS = WORKSPACE_PLANS + WORKSPACE_KERNELS * PLANS_A_KERNEL
} workspace_part;

/* Part `part`, with at least that many bytes; NULL if there are not enough. It starts a cache line, and keeps its
 * contents unless it has to grow; then that line is zeros. */
void *workspace_get(int part, size_t size);

/* The part as it is; NULL if it has never been asked for. */
void *workspace_peek(int part);

/* Gives back scratch that has grown large. */
void workspace_shrink(void);

/* Reports that a call could not have its part. */
scan_status workspace_is_full(const scan_kernel *kernel);

#endif
