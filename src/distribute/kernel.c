/* The public face of split kernels. */
#include "driver/kernel.h"
#include "base/memory.h"
#include "distribute/member.h"
#include "ir/print.h"

#include <inttypes.h>

struct scan_split_kernel {
    arena *memory;
    const scan_group *group;
    scan_program *program;
    split_plan *plan;
    math_family math;
    VEC(member) members; /* those in this process */
};

typedef struct compile_call {
    const scan_group *group;
    const scan_program *program;
    const scan_options *options;
    const char *sizes;
    scan_split_kernel *kernel;
} compile_call;

static uint64_t signature_of(arena *memory, const split_plan *plan)
{
    text all = {.memory = memory};
    ir_print(&all, plan->program->graph);
    text_printf(&all, "%s", split_plan_describe(memory, plan));
    return signature_add(0, all.bytes, all.length);
}

/* The layouts in the options are those of the whole program's arguments, which the pieces do not have. */
static void compile_pieces(const split_plan *plan, const scan_options *given)
{
    scan_options options = given ? *given : (scan_options){0};
    options.examples = NULL;
    options.example_count = 0;
    vec_each (each, plan->pieces) {
        scan_status status = scan_jit_compile((*each)->program, given ? &options : NULL, &(*each)->kernel);
        if (status == SCAN_ERROR_STRATEGY)
            fail(status, "in phase %d of the %d that '%s' is split into: %s", (*each)->number + 1, plan->pieces.count,
                 plan->program->name, error_message());
        fail_unless_ok(status);
        (*each)->kernel->compiles_for_blocks = true;
    }
}

static void compile(arena *memory, void *context)
{
    compile_call *call = context;
    const scan_group *group = call->group;
    if (!group->link.transport && (group->size < 1 || group->size > TEAM_MOST_THREADS))
        fail(SCAN_ERROR_USAGE, "a kernel can be split across 1 to %d threads, but the group has %" PRId64 " members",
             TEAM_MOST_THREADS, group->size);
    if (call->options && call->options->backend != SCAN_BACKEND_JIT &&
        call->options->backend != SCAN_BACKEND_INTERPRETER)
        fail(SCAN_ERROR_USAGE, "a split kernel runs on the JIT or the interpreter, and not through emitted source");
    arena *kept = arena_new(memory);
    scan_split_kernel *kernel = NEW(kept, scan_split_kernel);
    *kernel = (scan_split_kernel){.memory = kept, .group = group, .program = program_share(call->program)};
    arena_detach(kept);
    call->kernel = kernel;
    if (group->link.transport && group->own < 0)
        return;
    kernel->plan = split_plan_make(kept, kernel->program, grid_parse(kept, call->sizes, (int)group->size));
    kernel->plan->signature = signature_of(memory, kernel->plan);
    compile_pieces(kernel->plan, call->options);
    kernel->math = settings_for(memory, call->options, NULL).machine->math;
    for (int64_t local = 0; local < (group->link.transport ? 1 : group->size); local++) {
        vec_push(kept, kernel->members, (member){0});
        member_init(&vec_last(kernel->members), kept, kernel->plan, (int)group->size);
    }
}

static scan_status refuse_nesting(const char *call)
{
    return error_set(SCAN_ERROR_USAGE, "%s cannot be nested in a step of its group: every process must call it", call);
}

scan_status scan_group_compile(scan_group *group, const scan_program *program, const scan_options *options,
                               const char *sizes, scan_split_kernel **out)
{
    if (out)
        *out = NULL;
    if (!group)
        return error_set(SCAN_ERROR_USAGE, "scan_group_compile needs a group");
    if (is_nested(group))
        return refuse_nesting(__func__);
    compile_call call = {group, program, options, sizes, NULL};
    scan_status status =
        program && sizes && out
            ? arena_guard(compile, &call)
            : error_set(SCAN_ERROR_USAGE,
                        "scan_group_compile needs a program, the sizes to split and a place for the kernel");
    if (group->link.handle)
        status = link_agree(&group->link,
                            &(ballot){.status = status,
                                      .signature = status || !call.kernel ? 0 : call.kernel->plan->signature,
                                      .unlike = "the members must compile the same program, split in the same way"});
    if (status == SCAN_OK && out)
        *out = call.kernel;
    else
        scan_split_kernel_free(call.kernel);
    return status;
}

void scan_split_kernel_free(scan_split_kernel *kernel)
{
    if (!kernel)
        return;
    vec_each (each, kernel->members)
        arena_free(each->binding);
    for (int i = 0; kernel->plan && i < kernel->plan->pieces.count; i++)
        scan_kernel_free(kernel->plan->pieces.at[i]->kernel);
    scan_program_free(kernel->program);
    arena_free(kernel->memory);
}

typedef struct run_call {
    scan_split_kernel *kernel;
    const scan_array *args;
    size_t count;
} run_call;

static scan_status run_member(const group_link *link, int local, void *context)
{
    const run_call *call = context;
    size_t wanted = scan_argument_count(call->kernel->program);
    member *own = &call->kernel->members.at[local];
    size_t count = call->count;
    const scan_array *args = call->args && count == wanted ? call->args + (size_t)local * wanted : call->args;
    if (args && program_lacks_parameters(call->kernel->program, count)) {
        program_add_defaults(call->kernel->program, args + (size_t)local * count, count, own->with_defaults);
        args = own->with_defaults;
        count = wanted;
    }
    math_family callers = math_use(call->kernel->math);
    scan_status status = member_run(own, link, args, count);
    math_use(callers);
    return status;
}

scan_status scan_split_kernel_run(scan_split_kernel *kernel, const scan_array *args, size_t count)
{
    if (!kernel)
        return error_set(SCAN_ERROR_USAGE, "scan_split_kernel_run needs a kernel");
    if (is_nested(kernel->group))
        return refuse_nesting(__func__);
    return kernel->plan ? team_run(kernel->group, run_member, &(run_call){kernel, args, count}) : SCAN_OK;
}

typedef struct explain_call {
    const scan_split_kernel *kernel;
    char **out;
} explain_call;

static void explain(arena *memory, void *context)
{
    const explain_call *call = context;
    *call->out = memory_string(call->kernel->plan ? split_plan_describe(memory, call->kernel->plan)
                                                  : "this process is not in the kernel's group\n");
}

scan_status scan_split_kernel_explain(const scan_split_kernel *kernel, char **out)
{
    if (out)
        *out = NULL;
    if (!kernel || !out)
        return error_set(SCAN_ERROR_USAGE, "scan_split_kernel_explain needs a kernel and a place for the text");
    return arena_guard(explain, &(explain_call){kernel, out});
}
