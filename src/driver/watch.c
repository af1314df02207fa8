#include "driver/watch.h"

#include <string.h>
#include <sys/param.h>

typedef struct watch {
    settings settings; /* of the kernel that was asked for */
    bool checks;
    const char *folder;
    _Atomic(scan_kernel *) stages[STAGE_COUNT]; /* without checking, the last is the program's own kernel */
    _Atomic int first_stage;
    _Atomic bool has_saved;
} watch;

typedef struct stage_request {
    scan_kernel *outer;
    check_stage stage;
    const settings *chosen;
} stage_request;

static void free_program(void *program)
{
    scan_program_free(program);
}

static void free_stages(void *context)
{
    watch *w = context;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        scan_kernel_free(w->stages[stage]);
}

/* A strategy is made for the loops of the program as it is, so the stages have their own. */
static void make_stage(arena *memory, void *context)
{
    const stage_request *request = context;
    watch *w = request->outer->watch;
    settings chosen = *request->chosen;
    if (w->stages[request->stage])
        return;
    scan_program *program = w->checks ? instrument(memory, request->outer->program, request->stage)
                                      : program_share(request->outer->program);
    arena_defer(memory, free_program, program);
    if (w->checks)
        chosen.strategy = request->stage == STAGE_LOCATE ? "id" : "auto";
    if (w->checks && request->stage == STAGE_LOCATE && chosen.backend != SCAN_BACKEND_INTERPRETER) {
        chosen.backend = SCAN_BACKEND_JIT;
        if (chosen.machine->group_size)
            chosen.machine = target_with_math("host", chosen.machine->math & MATH_SLEEF);
    }
    w->stages[request->stage] = kernel_new(program, &chosen);
}

/* Gives the strides of a packed copy, and its bytes in whole words. */
static size_t pack(const scan_array *array, int64_t *strides)
{
    size_t elements = (size_t)array_dense_strides(array, layout_of(array, SCAN_ORDER_C).order, strides);
    return roundup(elements * scan_dtype_size(array->dtype), sizeof(int64_t));
}

typedef struct original {
    scan_array *args;
    int64_t *sizes;
} original;

/* The call's arguments, with copies for those that it updates in place. They are NULL if memory has run out. */
static original keep_original(const checked_call *call)
{
    const scan_program *program = call->kernel->program;
    size_t count = scan_argument_count(program), size_bytes = (size_t)program->sizes.count * sizeof(int64_t);
    size_t bytes = count * (sizeof(scan_array) + sizeof(int64_t[SCAN_MAX_RANK])) + size_bytes, head = bytes;
    int64_t unused[SCAN_MAX_RANK];
    for (size_t i = 0; i < count; i++)
        if (scan_argument_role(program, i) == SCAN_IN_PLACE)
            bytes += pack(&call->args[i], unused);
    scan_array *args = workspace_get(WORKSPACE_ORIGINAL, bytes);
    if (!args)
        return (original){0};
    int64_t *strides = (int64_t *)(args + count);
    char *data = (char *)args + head;
    for (size_t i = 0; i < count; i++, strides += SCAN_MAX_RANK) {
        args[i] = call->args[i];
        if (scan_argument_role(program, i) != SCAN_IN_PLACE)
            continue;
        args[i].data = data;
        args[i].strides = strides;
        data += pack(&call->args[i], strides);
        array_copy(&args[i], &call->args[i]);
    }
    return (original){args, memcpy(strides, call->facts.sizes, size_bytes)};
}

static scan_status run_stage(const checked_call *call, check_stage stage)
{
    watch *w = call->kernel->watch;
    scan_status status = w->stages[stage] ? SCAN_OK
                                          : compile_guard(&call->kernel->compiling, make_stage,
                                                          &(stage_request){call->kernel, stage, &w->settings});
    if (status != SCAN_OK)
        return status;
    scan_kernel *kernel = w->stages[stage];
    program_use_sites(kernel->program);
    return scan_kernel_run(kernel, call->args, scan_argument_count(kernel->program));
}

static scan_status run_watched(const checked_call *call, const variant *none)
{
    (void)none;
    const scan_program *program = call->kernel->program;
    watch *w = call->kernel->watch;
    original before = keep_original(call);
    if (!before.args)
        return workspace_is_full(call->kernel);
    floats_leave(call->callers);
    int stage = w->first_stage;
    scan_status status = run_stage(call, (check_stage)stage);
    while (status == SCAN_ERROR_RUN && stage != STAGE_LOCATE) {
        for (size_t i = 0; i < scan_argument_count(program); i++)
            if (scan_argument_role(program, i) == SCAN_IN_PLACE)
                array_copy(&call->args[i], &before.args[i]);
        status = run_stage(call, (check_stage)++stage);
    }
    if (status == SCAN_OK && stage == STAGE_EXACT) /* its data has NaNs, and most likely will again */
        w->first_stage = STAGE_EXACT;
    if (status == SCAN_ERROR_RUN && w->folder && !atomic_exchange(&w->has_saved, true))
        replay_save(&(failed_call){program, &w->settings, w->checks, before.args, before.sizes}, w->folder);
    return status;
}

typedef struct watch_request {
    scan_kernel *outer;
    const settings *chosen;
    bool checks;
    const char *folder;
} watch_request;

static void start_watch(arena *memory, void *context)
{
    static const back_end watching = {NULL, NULL, run_watched};
    const watch_request *request = context;
    scan_kernel *outer = request->outer;
    watch *w = outer->watch = NEW(outer->memory, watch);
    arena_defer(outer->memory, free_stages, w);
    outer->back_end = &watching;
    w->settings = outer->settings;
    w->settings.backend = request->chosen->backend;
    w->checks = request->checks;
    w->folder = arena_string(outer->memory, request->folder);
    w->first_stage = w->checks && w->settings.backend != SCAN_BACKEND_INTERPRETER ? STAGE_SCREEN : STAGE_LOCATE;
    make_stage(memory, &(stage_request){outer, (check_stage)w->first_stage, request->chosen});
}

scan_kernel *watched_kernel_new(const scan_program *program, const settings *chosen, bool checks, const char *folder)
{
    settings without_code = *chosen;
    without_code.backend = SCAN_BACKEND_INTERPRETER;
    watch_request request = {kernel_new(program, &without_code), chosen, checks, folder};
    scan_status status = arena_guard(start_watch, &request);
    if (status != SCAN_OK)
        scan_kernel_free(request.outer);
    fail_unless_ok(status);
    return request.outer;
}
