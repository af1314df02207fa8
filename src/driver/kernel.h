/* A kernel: a program, its settings, and its code for each layout class that it has met. */
#ifndef SCAN_DRIVER_KERNEL_H
#define SCAN_DRIVER_KERNEL_H

#include "driver/pipeline.h"
#include "emit/load.h"

/* The code that calls of about these sizes run. */
typedef struct shape_entry {
    _Atomic(struct shape_entry *) newer;
    const int64_t *sizes;
    const struct variant *code;
} shape_entry;

/* Once it is in its kernel's list it changes only as the lists grow, so calls read it without a lock. */
typedef struct variant {
    _Atomic(struct variant *) newer;
    arena *memory;               /* which releases its code too */
    const array_layout *layouts; /* that it was asked for; the code may serve more */
    const char *steps;           /* of its strategy; NULL if sizes cannot change them */
    bool is_for_shapes;          /* so it is reached only through another's entries */
    _Atomic(shape_entry *) shapes;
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

    /* Fills in a variant from a job that has been through the pipeline. It is NULL if it needs no code. */
    void (*compile)(variant *made, compilation *job);

    scan_status (*run)(const checked_call *call, const variant *chosen);
} back_end;

struct scan_kernel {
    arena *memory;
    scan_program *program;
    settings settings;
    const back_end *back_end;
    uint64_t serial;          /* no other kernel in this process has had it */
    bool compiles_for_blocks; /* instead of copying them, since all its calls have such gaps */
    struct watch *watch;      /* NULL unless it is being debugged */
    _Atomic(variant *) oldest;
    _Atomic int compiling; /* the process in which a thread is adding a variant; or 0 */
};

/* ---- kernel.c ---- */

/* Makes a kernel with these settings, which it copies. If they have no layouts, its first call compiles it. */
scan_kernel *kernel_new(const scan_program *program, const settings *chosen);

/* ---- variants.c ---- */

enum { WIDEST_BLOCK = 1024 }; /* in columns, of those that a model cuts its grid into */

variant *variant_add(arena *memory, scan_kernel *kernel, const settings *chosen, const array_layout *layouts,
                     bool is_for_shapes);

/* As arena_guard, for a body that one thread runs while the others wait, such as one that adds to a kernel's lists.
 * `compiling` holds that thread's process, or 0. */
scan_status compile_guard(_Atomic int *compiling, void (*body)(arena *memory, void *context), void *context);

/* Chooses a call's variant, which is compiled now if need be, and runs it. */
scan_status variant_run(const checked_call *call);

/* ---- shape_variants.c ---- */

/* `general` or one that suits the call's sizes better. `args` are the call's arguments, or their copies. */
const variant *variant_for_shapes(variant *general, const checked_call *call, const scan_array *args);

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
    WORKSPACE_ALL_ARGUMENTS,
    WORKSPACE_FACTS,
    WORKSPACE_ORIGINAL,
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
