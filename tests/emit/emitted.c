#include "emitted.h"

#include "driver/kernel.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT_OK(status) cr_assert_eq(status, SCAN_OK, "%s", scan_last_error())

typedef struct cuda_build {
    const char *source;
    const scan_program *program;
    emitted *code;
} cuda_build;

static void build_cuda(arena *memory, void *context)
{
    const cuda_build *build = context;
    const char *printed;
    bytes built =
        tool_build(memory, "c++ -fPIC -shared -x c++ -I" CASES_DIR "/../emit/cuda", "", ".cu", build->source, &printed);
    if (!built.data)
        fail(SCAN_ERROR_USAGE, "%.2000s", printed);
    build->code->library = dlopen(arena_format(memory, "/proc/self/fd/%d", tool_memory_file(built)), RTLD_NOW);
    snprintf(build->code->prefix, sizeof build->code->prefix, "%s", emit_prefix(memory, build->program));
}

emitted emitted_new(runner how, const test_call *call, const char *strategy, const char *target)
{
    static const bool has_means[] = {[AS_C] = true, [AS_OPENCL] = HAS_OPENCL, [AS_CUDA] = HAS_CXX};
    if (!has_means[how])
        cr_skip_test("there is no %s here", how == AS_OPENCL ? "OpenCL" : "C++ compiler");
    emitted code = {.how = how};
    scan_options *options = NULL;
    EXPECT_OK(scan_options_new(&options));
    EXPECT_OK(scan_options_force_strategy(options, strategy));
    EXPECT_OK(scan_options_set_target(options, target));
    EXPECT_OK(scan_options_set_layout(options, call->args, call->count));
    if (how == AS_CUDA) {
        char *source = NULL;
        EXPECT_OK(scan_emit(call->program, options, "cuda", &source));
        EXPECT_OK(arena_guard(build_cuda, &(cuda_build){source, call->program, &code}));
        cr_assert_not_null(code.library, "%s", dlerror());
        scan_text_free(source);
    } else {
        EXPECT_OK(scan_options_set_backend(options, how == AS_C ? SCAN_BACKEND_C : SCAN_BACKEND_OPENCL));
        EXPECT_OK(scan_jit_compile(call->program, options, &code.kernel));
    }
    scan_options_free(options);
    return code;
}

void emitted_free(emitted *code)
{
    scan_kernel_free(code->kernel);
    if (code->library)
        dlclose(code->library);
}

void *emitted_entry(const emitted *code, const char *ending)
{
    char name[128];
    snprintf(name, sizeof name, "%s_%s", code->prefix, ending);
    void *found = dlsym(code->library, name);
    cr_assert_not_null(found, "there is no %s", name);
    return found;
}

scan_status emitted_run(emitted *code, const test_call *call)
{
    const char *(*last_error)(void) = scan_last_error;
    scan_status status;
    if (code->how == AS_CUDA) {
        scan_status (*run)(const scan_array *, size_t, void *) = emitted_entry(code, "run_with");
        last_error = emitted_entry(code, "last_error");
        status = run(call->args, call->count, NULL);
    } else if (code->how == AS_OPENCL) {
        status = scan_kernel_run(code->kernel, call->args, call->count);
    } else {
        status = built_source_call(code->kernel->oldest->source, call->args, call->count, call->threads);
    }
    snprintf(code->message, sizeof code->message, "%s", status == SCAN_OK ? "" : last_error());
    return status;
}

test_call random_call(scan_program *program, const char *sizes, test_layout layout, double low, double high)
{
    test_call call = call_new(program, sizes, layout);
    for (size_t i = 0; i < call.count; i++)
        if (scan_argument_role(program, i) != SCAN_OUTPUT && dtype_is_float(call.args[i].dtype))
            array_fill(&call.args[i], i, low, high);
    return call;
}

void call_drop(test_call *call)
{
    call->program = NULL;
    call_free(call);
}

scan_status expect_as_interpreted(emitted *code, test_call *call, test_call *reference)
{
    scan_status expected = call_run(reference, SCAN_BACKEND_INTERPRETER), status = emitted_run(code, call);
    cr_assert_eq(status, expected, "'%s' instead of '%s'", code->message, reference->message);
    cr_assert_str_eq(code->message, reference->message);
    for (size_t i = 0; i < scan_argument_count(call->program); i++) {
        const char *name = scan_argument_name(call->program, i);
        const scan_array *got = &call->arrays[i]->view, *wanted = &reference->arrays[i]->view;
        int64_t at = status == SCAN_ERROR_RUN ? -1 : array_difference(got, wanted);
        cr_assert_lt(at, 0, "element %d of '%s' is %.17g, not %.17g", (int)at, name, array_get(got, at),
                     array_get(wanted, at));
        cr_assert(guarded_padding_intact(call->arrays[i]), "memory around '%s' was written", name);
    }
    return status;
}

void expect_emitted_same(runner how, scan_program *program, const char *sizes, test_layout layout, const char *strategy)
{
    test_call call = random_call(program, sizes, layout, -4, 4), reference = random_call(program, sizes, layout, -4, 4);
    emitted code = emitted_new(how, &call, strategy, NULL);
    cr_assert_eq(expect_as_interpreted(&code, &call, &reference), SCAN_OK, "%s", code.message);
    emitted_free(&code);
    call_drop(&reference);
    call_free(&call);
}

int count_phrase(const char *text, const char *phrase)
{
    int count = 0;
    for (; (text = strstr(text, phrase)); text++)
        count++;
    return count;
}
