#include "driver/kernel.h"

#include "base/log.h"
#include "driver/watch.h"

typedef struct kernel_request {
    const scan_program *program;
    const settings *chosen;
    scan_kernel *kernel;
} kernel_request;

static void make_kernel(arena *memory, void *context)
{
    static _Atomic uint64_t serials;
    kernel_request *request = context;
    const settings *chosen = request->chosen;
    arena *kept = arena_new(memory);
    scan_kernel *kernel = NEW(kept, scan_kernel);
    *kernel = (scan_kernel){
        .memory = kept, .settings = *chosen, .serial = ++serials, .back_end = back_end_of(chosen->backend)};
    kernel->settings.strategy = arena_string(kept, chosen->strategy);
    kernel->settings.strategy_origin = arena_string(kept, chosen->strategy_origin);
    kernel->settings.cache_dir = arena_string(kept, chosen->cache_dir);
    kernel->settings.layouts = NULL;
    kernel->settings.sizes = chosen->sizes ? COPY_ARRAY(kept, chosen->sizes, request->program->sizes.count) : NULL;
    kernel->program = program_share(request->program);
    arena_detach(kept);
    request->kernel = kernel;
    if (!kernel->back_end->compile)
        return;
    if (!chosen->machine->runs_here && !kernel->back_end->target)
        fail(SCAN_ERROR_USAGE, "this processor cannot run code for the target '%s'", chosen->machine->name);
    if (chosen->layouts)
        variant_add(memory, kernel, chosen, chosen->layouts, false);
}

scan_kernel *kernel_new(const scan_program *program, const settings *chosen)
{
    kernel_request request = {program, chosen, NULL};
    scan_status status = arena_guard(make_kernel, &request);
    if (status != SCAN_OK)
        scan_kernel_free(request.kernel);
    fail_unless_ok(status);
    return request.kernel;
}

typedef struct compile_call {
    const scan_program *program;
    const scan_options *options;
    scan_kernel **out;
} compile_call;

static void compile(arena *memory, void *context)
{
    compile_call *call = context;
    settings chosen = settings_for(memory, call->options, call->program);
    bool checks = variable_switch("SCAN_CHECK", call->options && call->options->check);
    /* A piece of a split kernel has no text to save. */
    const char *folder = call->program->written ? variable_or("SCAN_FAILURE_DIR", NULL) : NULL;
    *call->out = checks || folder ? watched_kernel_new(call->program, &chosen, checks, folder)
                                  : kernel_new(call->program, &chosen);
}

scan_status scan_jit_compile(const scan_program *program, const scan_options *options, scan_kernel **out)
{
    if (out)
        *out = NULL;
    if (!program || !out)
        return error_set(SCAN_ERROR_USAGE, "scan_jit_compile needs a program and a place for the kernel");
    return arena_guard(compile, &(compile_call){program, options, out});
}

void scan_kernel_free(scan_kernel *kernel)
{
    if (!kernel)
        return;
    for (variant *each = kernel->oldest, *newer; each; each = newer) {
        newer = each->newer;
        arena_free(each->memory);
    }
    scan_program_free(kernel->program);
    arena_free(kernel->memory);
    workspace_shrink();
}

const scan_program *scan_kernel_program(const scan_kernel *kernel)
{
    return kernel ? kernel->program : NULL;
}
