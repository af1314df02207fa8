/* The ways to run a program: LLVM's code, the interpreter, and emitted source that the machine's C compiler builds. */
#include "driver/kernel.h"
#include "interp/interpret.h"

/* Each thread remembers its latest plans for each kernel, so a repeated call takes no lock and allocates nothing. */
typedef struct remembered_plan {
    uint64_t kernel_serial;
    entry_function *entry;
    call_plan plan;
    scalar words[];
} remembered_plan;

static int plan_part(const scan_kernel *kernel, unsigned turn)
{
    return WORKSPACE_PLANS + (int)(kernel->serial % WORKSPACE_KERNELS * PLANS_A_KERNEL + turn % PLANS_A_KERNEL);
}

const call_plan *jit_remembered_plan(const scan_kernel *kernel, const scan_array *args, int threads,
                                     entry_function **entry)
{
    for (unsigned turn = 0; turn < PLANS_A_KERNEL; turn++) {
        remembered_plan *r = workspace_peek(plan_part(kernel, turn));
        if (r && r->kernel_serial == kernel->serial && plan_reuse(&r->plan, args, threads)) {
            *entry = r->entry;
            return &r->plan;
        }
    }
    return NULL;
}

scan_status jit_launch(const call_plan *plan, entry_function *entry, const scan_array *args, float_environment callers)
{
    return launch_code(plan, entry, args, workspace_get(WORKSPACE_SCRATCH, launch_bytes(plan)), callers);
}

/* The first place that holds no plan of this kernel, or else each in turn. */
static int part_for_new_plan(const scan_kernel *kernel)
{
    static _Thread_local unsigned replaced;
    for (unsigned turn = 0; turn < PLANS_A_KERNEL; turn++) {
        const remembered_plan *r = workspace_peek(plan_part(kernel, turn));
        if (!r || r->kernel_serial != kernel->serial || !r->plan.code)
            return plan_part(kernel, turn);
    }
    return plan_part(kernel, replaced++);
}

/* The copies of a block may have a plan already. */
static scan_status run_machine_code(const checked_call *call, const variant *chosen)
{
    const scan_kernel *kernel = call->kernel;
    entry_function *entry;
    const call_plan *known = jit_remembered_plan(kernel, call->args, call->threads, &entry);
    if (known)
        return jit_launch(known, entry, call->args, call->callers);
    remembered_plan *r =
        workspace_get(part_for_new_plan(kernel), sizeof *r + plan_words(chosen->code) * sizeof(scalar));
    if (!r)
        return workspace_is_full(kernel);
    r->kernel_serial = kernel->serial;
    r->entry = cache_entry_point(chosen->machine_code);
    scan_status status = plan_make(&r->plan, r->words, chosen->code, call->args, &call->facts, call->threads);
    return status ? status : jit_launch(&r->plan, r->entry, call->args, call->callers);
}

static void compile_with_llvm(variant *made, compilation *job)
{
    made->machine_code = pipeline_machine_code(job);
    arena_defer(made->memory, cache_release, made->machine_code);
}

static void interpret_call(arena *memory, void *context)
{
    const checked_call *call = context;
    const scan_program *program = call->kernel->program;
    interpret(memory, program, program->graph, call->args, call->facts.sizes, call->kernel->settings.while_limit);
}

static scan_status run_interpreter(const checked_call *call, const variant *chosen)
{
    (void)chosen;
    return arena_guard(interpret_call, (void *)call);
}

static void build_source(variant *made, compilation *job)
{
    const dialect *language = job->settings->backend == SCAN_BACKEND_C ? &c_dialect : &opencl_dialect;
    emit_request request = pipeline_emit_request(job, language);
    jit_request caches = pipeline_jit_request(job);
    made->source = built_source_acquire(made->memory, &request, &caches);
}

static scan_status run_source(const checked_call *call, const variant *chosen)
{
    floats_leave(call->callers);
    return built_source_call(chosen->source, call->args, (size_t)call->kernel->program->arguments.count, call->threads);
}

const back_end *back_end_of(scan_backend backend)
{
    static const back_end back_ends[] = {
        [SCAN_BACKEND_JIT] = {NULL, compile_with_llvm, run_machine_code},
        [SCAN_BACKEND_INTERPRETER] = {NULL, NULL, run_interpreter},
        [SCAN_BACKEND_C] = {NULL, build_source, run_source},
        [SCAN_BACKEND_OPENCL] = {"opencl", build_source, run_source},
    };
    return &back_ends[backend];
}
