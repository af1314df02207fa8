#include "driver/kernel.h"

#include "base/limit.h"
#include "runtime/plan.h"

#include <string.h>

typedef struct variant_request {
    scan_kernel *kernel;
    const scan_array *args;
    const variant *made;
} variant_request;

/* The order that the arrays which show one are in. */
static scan_order prevailing_order(const scan_kernel *kernel, const scan_array *args)
{
    for (int i = 0; i < kernel->program->arguments.count; i++) {
        array_layout as_c = layout_of(&args[i], SCAN_ORDER_C), as_fortran = layout_of(&args[i], SCAN_ORDER_FORTRAN);
        if (args[i].rank > 1 && memcmp(&as_c, &as_fortran, sizeof as_c) == 0)
            return as_c.order[args[i].rank - 1] == 0 ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C;
    }
    return kernel->settings.order;
}

static const variant *add_variant(arena *memory, scan_kernel *kernel, const array_layout *wanted)
{
    arena *kept = arena_new(memory);
    const array_layout *layouts = COPY_ARRAY(kept, wanted, kernel->program->arguments.count);
    compilation job = {.memory = memory, .program = kernel->program, .settings = &kernel->settings, .layouts = layouts};
    pipeline_run(&job);
    emit_request source =
        pipeline_emit_request(&job, kernel->settings.backend == SCAN_BACKEND_C ? &c_dialect : &opencl_dialect);
    jit_request caches = pipeline_jit_request(&job);
    variant *made = NEW(kept, variant);
    *made = (variant){.older = kernel->newest,
                      .memory = kept,
                      .layouts = layouts,
                      .loops = job.loops,
                      .storage = job.storage,
                      .code = kernel->run_emitted ? NULL : pipeline_machine_code(&job),
                      .source = kernel->run_emitted ? built_source_acquire(kept, &source, &caches) : NULL};
    arena_detach(kept);
    arena_detach(job.loops->memory);
    while (!atomic_compare_exchange_weak(&kernel->newest, &made->older, made))
        continue;
    return made;
}

static void add_variant_for_call(arena *memory, void *context)
{
    variant_request *request = context;
    int count = request->kernel->program->arguments.count;
    array_layout *layouts = NEW_ARRAY(memory, array_layout, count);
    scan_order usual = prevailing_order(request->kernel, request->args);
    for (int i = 0; i < count; i++)
        layouts[i] = layout_of(&request->args[i], usual);
    request->made = add_variant(memory, request->kernel, layouts);
}

/* An array with an axis of fewer than two elements says too little to be worth a variant of its own. */
static bool suits(const array_layout *layout, const scan_array *array)
{
    bool is_telling = true;
    for (int axis = 0; axis < array->rank; axis++)
        is_telling = is_telling && array->shape[axis] > 1;
    if (!layout_fits(layout, array))
        return false;
    array_layout own = layout_of(array, SCAN_ORDER_C);
    return !is_telling || (own.packed == layout->packed && (own.packed == 0 || memcmp(&own, layout, sizeof own) == 0));
}

scan_status kernel_variant_for(scan_kernel *kernel, const scan_array *args, const variant **out)
{
    for (*out = kernel->newest; *out; *out = (*out)->older) {
        int suited = 0;
        while (suited < kernel->program->arguments.count && suits(&(*out)->layouts[suited], &args[suited]))
            suited++;
        if (suited == kernel->program->arguments.count)
            return SCAN_OK;
    }
    variant_request request = {.kernel = kernel, .args = args};
    scan_status status = arena_guard(add_variant_for_call, &request);
    *out = request.made;
    return status;
}

typedef struct emitted_call {
    scan_kernel *kernel;
    const scan_array *args;
    const variant *code;
} emitted_call;

/* Arguments that will be refused must not cost a compilation, so they are checked before the variant is sought. */
static void find_emitted(arena *memory, void *context)
{
    emitted_call *call = context;
    const scan_program *program = call->kernel->program;
    call_facts facts = {NEW_ARRAY(memory, int64_t, program->sizes.count),
                        NEW_ARRAY(memory, scalar, program->graph->top->nodes.count),
                        NEW_ARRAY(memory, byte_span, program->arguments.count)};
    fail_unless_ok(call_check_shapes(program, call->args, &facts));
    fail_unless_ok(call_check_memory(program, call->args, facts.spans));
    fail_unless_ok(kernel_variant_for(call->kernel, call->args, &call->code));
}

static scan_status run_emitted(scan_kernel *kernel, const scan_array *args, int threads)
{
    emitted_call call = {kernel, args, NULL};
    scan_status status = arena_guard(find_emitted, &call);
    return status ? status
                  : built_source_call(call.code->source, args, (size_t)kernel->program->arguments.count, threads);
}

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
        .memory = kept, .settings = *chosen, .serial = ++serials, .most_scratch_bytes = limit_value(LIMIT_SCRATCH)};
    kernel->settings.strategy = arena_string(kept, chosen->strategy);
    kernel->settings.strategy_origin = arena_string(kept, chosen->strategy_origin);
    kernel->settings.cache_dir = arena_string(kept, chosen->cache_dir);
    kernel->settings.layouts = NULL;
    kernel->program = program_share(request->program);
    arena_detach(kept);
    request->kernel = kernel;
    if (chosen->backend == SCAN_BACKEND_INTERPRETER)
        return;
    kernel->run_emitted = chosen->backend == SCAN_BACKEND_JIT ? NULL : run_emitted;
    if (!chosen->machine->runs_here && chosen->backend != SCAN_BACKEND_OPENCL)
        fail(SCAN_ERROR_USAGE, "this processor cannot run code for the target '%s'", chosen->machine->name);
    add_variant(memory, kernel, chosen->layouts);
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
    *call->out = kernel_new(call->program, &chosen);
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
    for (variant *each = kernel->newest, *older; each; each = older) {
        older = each->older;
        if (each->source)
            built_source_release(each->source);
        else
            cache_release(each->code);
        arena_free(each->loops->memory);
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
