/* Where `auto` would choose otherwise for a call's sizes, as for a few columns or one long one, the call gets code of
 * its own. Only a kernel's first call in a layout, or a large one, may ask, so a time loop soon stops compiling. */
#include "driver/kernel.h"
#include "runtime/probe.h"

#include <string.h>

enum { MOST_SHAPES = 8, FEWEST_BYTES_OF_A_LARGE_CALL = 2 << 20 };

/* Sizes between the same two powers of two are alike. */
static int class_of(int64_t size)
{
    return size <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)size - 1);
}

/* The entry whose sizes are like the call's; or with `or_larger`, the first that has none of a lesser class. */
static const shape_entry *find_entry(const variant *general, const checked_call *call, bool or_larger, int *passed)
{
    for (const shape_entry *each = general->shapes; each; each = each->newer, ++*passed) {
        bool suits = true;
        for (int i = 0; i < call->kernel->program->sizes.count; i++) {
            int spare = class_of(each->sizes[i]) - class_of(call->facts.sizes[i]);
            suits = suits && (spare == 0 || (or_larger && spare > 0));
        }
        if (suits)
            return each;
    }
    return NULL;
}

static bool is_large(const checked_call *call)
{
    double bytes = 0;
    for (int i = 0; i < call->kernel->program->arguments.count; i++) {
        double own = (double)scan_dtype_size(call->args[i].dtype);
        for (int axis = 0; axis < call->args[i].rank; axis++)
            own *= (double)call->args[i].shape[axis];
        bytes += own;
    }
    return bytes >= FEWEST_BYTES_OF_A_LARGE_CALL;
}

/* A few columns of an array that is not much wider are a model's last block, and say nothing about the others. */
static bool is_short_block(const checked_call *call)
{
    for (int i = 0; i < call->kernel->program->arguments.count; i++) {
        const scan_array *array = &call->args[i];
        array_layout own = layout_of(array, call->kernel->settings.order);
        if (layout_is_block(&own, array) && array->strides[own.order[array->rank - 2]] <= WIDEST_BLOCK)
            return true;
    }
    return false;
}

static bool may_ask(const variant *general, const checked_call *call)
{
    int count = 0;
    return !find_entry(general, call, false, &count) && count < MOST_SHAPES &&
           (is_large(call) || (count == 0 && !is_short_block(call)));
}

typedef struct shape_request {
    const checked_call *call;
    variant *general;
    shape_entry *entry;
} shape_request;

static void choose_code(arena *memory, void *context)
{
    const shape_request *request = context;
    scan_kernel *kernel = request->call->kernel;
    const variant *general = request->general;
    settings chosen = kernel->settings;
    chosen.sizes = request->entry->sizes;
    chosen.threads = request->call->threads;
    rewrite_result rewritten = pipeline_rewrite(memory, kernel->program, &chosen, general->layouts);
    const char *steps = rewrite_steps(memory, &rewritten);
    const variant *same = strcmp(general->steps, steps) == 0 ? general : NULL;
    for (const shape_entry *each = general->shapes; each && !same; each = each->newer)
        same = strcmp(each->code->steps, steps) == 0 ? each->code : NULL;
    request->entry->code = same ? same : variant_add(memory, kernel, &chosen, general->layouts, true);
}

/* If the code cannot be had, as under SCAN_CACHE_ONLY, the general code gives the same answer. */
static void add_entry(arena *memory, void *context)
{
    (void)memory;
    shape_request *request = context;
    variant *general = request->general;
    const checked_call *call = request->call;
    if (!may_ask(general, call))
        return;
    request->entry = NEW(general->memory, shape_entry);
    request->entry->code = general;
    request->entry->sizes = COPY_ARRAY(general->memory, call->facts.sizes, call->kernel->program->sizes.count);
    arena_guard(choose_code, request);
    _Atomic(shape_entry *) *end = &general->shapes;
    while (*end)
        end = &(*end)->newer;
    *end = request->entry;
}

const variant *variant_for_shapes(variant *general, const checked_call *call, const scan_array *args)
{
    if (!general->steps || probe_plans_as_large())
        return general;
    if (may_ask(general, call))
        compile_guard(&call->kernel->compiling, add_entry, &(shape_request){call, general, NULL});
    const shape_entry *found = find_entry(general, call, false, &(int){0});
    found = found ? found : find_entry(general, call, true, &(int){0});
    return found && layouts_suit(found->code->code->layouts, args, call->kernel->program->arguments.count) ? found->code
                                                                                                           : general;
}
