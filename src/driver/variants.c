/* Which code suits the layouts of a call's arguments. */
#include "driver/kernel.h"

#include <sys/param.h>
#include <unistd.h>

enum { MOST_COPIED_BYTES = 8 << 20, WAIT_MICROSECONDS = 200 };

variant *variant_add(arena *memory, scan_kernel *kernel, const settings *chosen, const array_layout *layouts,
                     bool is_for_shapes)
{
    compilation job = {.memory = memory, .program = kernel->program, .settings = chosen, .layouts = layouts};
    pipeline_run(&job);
    variant *made = NEW(job.code_memory, variant);
    made->memory = job.code_memory;
    made->code = job.code;
    made->layouts = COPY_ARRAY(made->memory, layouts, kernel->program->arguments.count);
    made->is_for_shapes = is_for_shapes;
    if (job.rewritten.candidates.count && chosen->backend == SCAN_BACKEND_JIT && !kernel->settings.sizes)
        made->steps = arena_string(made->memory, rewrite_steps(memory, &job.rewritten));
    kernel->back_end->compile(made, &job);
    arena_detach(made->memory);
    _Atomic(variant *) *end = &kernel->oldest;
    while (*end)
        end = &(*end)->newer;
    return *end = made;
}

static variant *find_variant(const scan_kernel *kernel, const scan_array *args)
{
    variant *each = kernel->oldest;
    while (each && (each->is_for_shapes || !layouts_suit(each->code->layouts, args, kernel->program->arguments.count)))
        each = each->newer;
    return each;
}

/* A model's short block, such as a(1:26, :) of 32 columns, is a few small arrays with one gap each. Where the code
 * cannot take them as they are, copying costs far less than compiling. Gives the bytes of the copies, or 0 if this is
 * no such call. */
static size_t close_gaps(const scan_kernel *kernel, const scan_array *args, scan_array *dense, int64_t *strides)
{
    int count = kernel->program->arguments.count;
    scan_order usual = layouts_prevailing_order(args, count, kernel->settings.order);
    size_t bytes = 0;
    for (int i = 0; i < count; i++, strides += SCAN_MAX_RANK) {
        array_layout own = layout_of(&args[i], usual);
        int64_t elements = array_dense_strides(&args[i], own.order, strides);
        dense[i] = args[i];
        if (!layout_is_block(&own, &args[i]))
            continue;
        if (args[i].shape[own.order[args[i].rank - 1]] > WIDEST_BLOCK || elements > MOST_COPIED_BYTES)
            return 0;
        dense[i].strides = strides;
        bytes += roundup((size_t)(elements * dtype_bytes(args[i].dtype)), CACHE_LINE_BYTES);
    }
    return bytes > MOST_COPIED_BYTES ? 0 : bytes;
}

static scan_status run_on_copies(const checked_call *call, const variant *chosen, scan_array *dense, char *copies)
{
    const call_signature *signature = chosen->code->signature;
    checked_call own = *call;
    own.args = dense;
    for (int i = 0; i < signature->parameter_count; i++) {
        if (dense[i].strides == call->args[i].strides)
            continue;
        dense[i].data = copies;
        array_copy(&dense[i], &call->args[i]);
        call_check_array(&signature->parameters[i], &dense[i], &own.facts.spans[i]);
        copies += roundup((size_t)own.facts.spans[i].hi, CACHE_LINE_BYTES);
    }
    scan_status status = call->kernel->back_end->run(&own, chosen);
    for (int i = 0; i < signature->parameter_count; i++)
        if (dense[i].strides != call->args[i].strides && signature->parameters[i].is_written)
            array_copy(&call->args[i], &dense[i]);
    return status;
}

typedef struct variant_request {
    scan_kernel *kernel;
    const scan_array *args;
    variant *found;
} variant_request;

static void find_or_add(arena *memory, void *context)
{
    variant_request *request = context;
    scan_kernel *kernel = request->kernel;
    if ((request->found = find_variant(kernel, request->args)))
        return;
    int count = kernel->program->arguments.count;
    scan_order usual = layouts_prevailing_order(request->args, count, kernel->settings.order);
    array_layout *layouts = NEW_ARRAY(memory, array_layout, count);
    for (int i = 0; i < count; i++)
        layouts[i] = layout_of(&request->args[i], usual);
    request->found = variant_add(memory, kernel, &kernel->settings, layouts, false);
}

/* A mutex would stay locked in a child that is forked meanwhile. */
scan_status compile_guard(_Atomic int *compiling, void (*body)(arena *memory, void *context), void *context)
{
    int process = (int)getpid();
    while (atomic_exchange(compiling, process) == process)
        usleep(WAIT_MICROSECONDS);
    scan_status status = arena_guard(body, context);
    *compiling = 0;
    return status;
}

scan_status variant_run(const checked_call *call)
{
    scan_kernel *kernel = call->kernel;
    variant_request request = {kernel, call->args, find_variant(kernel, call->args)};
    size_t count = (size_t)kernel->program->arguments.count, copied_bytes = 0;
    scan_array *dense = NULL;
    if (!request.found && !kernel->compiles_for_blocks) {
        if (!(dense = workspace_get(WORKSPACE_BLOCK, count * (sizeof *dense + sizeof(int64_t[SCAN_MAX_RANK])))))
            return workspace_is_full(kernel);
        copied_bytes = close_gaps(kernel, call->args, dense, (int64_t *)(dense + count));
    }
    if (copied_bytes)
        request = (variant_request){kernel, dense, find_variant(kernel, dense)};
    scan_status status = request.found ? SCAN_OK : compile_guard(&kernel->compiling, find_or_add, &request);
    if (status != SCAN_OK || !request.found)
        return status;
    const variant *chosen = variant_for_shapes(request.found, call, request.args);
    if (!copied_bytes)
        return kernel->back_end->run(call, chosen);
    char *copies = workspace_get(WORKSPACE_COPIES, copied_bytes);
    return copies ? run_on_copies(call, chosen, dense, copies) : workspace_is_full(kernel);
}
