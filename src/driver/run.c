/* A call of a kernel: the checks, unless an earlier call has made them, and then its back end. */
#include "driver/kernel.h"

/* Arguments that will be refused must not cost a compilation, so they are checked before the variant is sought. */
static scan_status check_and_run(checked_call *call)
{
    const scan_kernel *kernel = call->kernel;
    const call_signature *signature = &kernel->program->signature;
    scalar *words = workspace_get(WORKSPACE_FACTS, call_fact_words(signature) * sizeof *words);
    if (!words)
        return workspace_is_full(kernel);
    call->facts = call_facts_in(signature, words);
    if (call_check_shapes(signature, call->args, &call->facts) ||
        call_check_memory(signature, call->args, call->facts.spans))
        return SCAN_ERROR_ARGUMENT;
    return kernel->back_end->compile ? variant_run(call) : kernel->back_end->run(call, NULL);
}

scan_status scan_kernel_run(scan_kernel *kernel, const scan_array *args, size_t count)
{
    if (!kernel)
        return error_set(SCAN_ERROR_USAGE, "scan_kernel_run needs a kernel");
    const call_signature *signature = &kernel->program->signature;
    if (count < (size_t)signature->parameter_count && args && program_lacks_parameters(kernel->program, count)) {
        scan_array *all = workspace_get(WORKSPACE_ALL_ARGUMENTS, (size_t)signature->parameter_count * sizeof *all);
        if (!all)
            return workspace_is_full(kernel);
        program_add_defaults(kernel->program, args, count, all);
        args = all;
        count = (size_t)signature->parameter_count;
    }
    scan_status status = call_check_types(signature, args, count);
    if (status != SCAN_OK)
        return status;
    int threads = launch_threads(kernel->settings.threads);
    math_family outer = math_use(kernel->settings.machine->math);
    float_environment callers = floats_enter();
    entry_function *entry;
    const call_plan *plan = jit_remembered_plan(kernel, args, threads, &entry);
    if (!plan)
        status = check_and_run(&(checked_call){kernel, args, threads, .callers = callers});
    else if ((status = plan_check_memory(plan, args)) == SCAN_OK)
        status = jit_launch(plan, entry, args, callers);
    floats_leave(callers);
    math_use(outer);
    return status;
}

scan_status scan_kernel_run_named(scan_kernel *kernel, const char *const *names, const scan_array *args, size_t count)
{
    if (!kernel || (count && (!names || !args)))
        return error_set(SCAN_ERROR_USAGE, "scan_kernel_run_named needs a kernel, names and arrays");
    const scan_program *program = kernel->program;
    size_t wanted = scan_argument_count(program);
    scan_array *ordered = workspace_get(WORKSPACE_ALL_ARGUMENTS, wanted * sizeof *ordered);
    if (!ordered)
        return workspace_is_full(kernel);
    scan_status status = scan_arguments_in_order(program, names, args, count, ordered);
    return status ? status : scan_kernel_run(kernel, ordered, wanted);
}
