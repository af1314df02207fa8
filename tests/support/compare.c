#include "compare.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SIZES = 32, MOST_ARGUMENTS = 128 };

typedef struct size_list {
    char text[512];
    const char *names[MOST_SIZES];
    int64_t values[MOST_SIZES];
    size_t count;
} size_list;

/* One back end's arguments, and how its call ended. */
typedef struct side {
    guarded_array *arrays[MOST_ARGUMENTS];
    scan_array views[MOST_ARGUMENTS];
    scan_status status;
} side;

static _Thread_local char problem[4096];

/* Records what went wrong and gives false. */
__attribute__((format(printf, 2, 3))) static bool report(const comparison *test, const char *format, ...)
{
    const test_layout *layout = &test->layout;
    int length = snprintf(problem, sizeof problem / 2,
                          "[%.200s; strategy '%.999s'; %d threads; order %d, padding %d, gap %d, reversed %#x] ",
                          test->sizes ? test->sizes : "", test->strategy ? test->strategy : "auto", test->threads,
                          (int)layout->order, layout->padding, layout->gap, layout->reversed);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem + length, sizeof problem / 2, format, arguments);
    va_end(arguments);
    return false;
}

static bool read_sizes(const comparison *test, size_list *sizes)
{
    snprintf(sizes->text, sizeof sizes->text, "%s", test->sizes ? test->sizes : "");
    char *rest = NULL;
    for (char *item = strtok_r(sizes->text, " ,", &rest); item; item = strtok_r(NULL, " ,", &rest)) {
        char *equals = strchr(item, '=');
        if (!equals || sizes->count == MOST_SIZES)
            return report(test, "cannot read the size '%s'", item);
        *equals = '\0';
        sizes->names[sizes->count] = item;
        sizes->values[sizes->count++] = strtoll(equals + 1, NULL, 10);
    }
    return true;
}

static void fill_argument(const comparison *test, const size_list *sizes, const char *name, size_t argument,
                          const scan_array *array)
{
    bool has_range = test->low != 0 || test->high != 0;
    array_fill(array, test->seed * MOST_ARGUMENTS + argument, has_range ? test->low : -4, has_range ? test->high : 4);
    for (size_t i = 0; i < sizes->count; i++)
        if (array->rank == 0 && strcmp(sizes->names[i], name) == 0)
            array_set(array, 0, (double)sizes->values[i]);
    if (test->adjust)
        test->adjust(name, array);
}

static bool make_arguments(const comparison *test, const scan_program *program, scan_backend backend, side *out)
{
    size_list sizes = {0};
    if (!read_sizes(test, &sizes))
        return false;
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        int64_t shape[SCAN_MAX_RANK];
        if (scan_argument_shape_for(program, sizes.names, sizes.values, sizes.count, i, shape) != SCAN_OK)
            return report(test, "%s", scan_last_error());
        test_layout layout = test->mix_layouts ? test_layouts[(test->seed + i) % TEST_LAYOUT_COUNT] : test->layout;
        if (backend == SCAN_BACKEND_INTERPRETER)
            layout = (test_layout){0};
        out->arrays[i] = guarded_new(scan_argument_dtype(program, i), scan_argument_rank(program, i), shape, layout);
        out->views[i] = out->arrays[i]->view;
        fill_argument(test, &sizes, scan_argument_name(program, i), i, &out->views[i]);
        if (scan_argument_role(program, i) == SCAN_INPUT)
            guarded_make_read_only(out->arrays[i]);
    }
    return true;
}

static bool run_side(const comparison *test, const scan_program *program, scan_backend backend, side *out)
{
    if (!make_arguments(test, program, backend, out))
        return false;
    size_t count = scan_argument_count(program);
    bool is_jit = backend == SCAN_BACKEND_JIT;
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    bool compiled = scan_options_new(&options) == SCAN_OK && scan_options_set_backend(options, backend) == SCAN_OK &&
                    scan_options_force_strategy(options, is_jit ? test->strategy : "id") == SCAN_OK &&
                    scan_options_set_target(options, test->target ? test->target : "host") == SCAN_OK &&
                    scan_options_set_threads(options, test->threads) == SCAN_OK &&
                    scan_options_set_layout(options, out->views, count) == SCAN_OK &&
                    scan_jit_compile(program, options, &kernel) == SCAN_OK;
    if (compiled)
        out->status = scan_kernel_run(kernel, out->views, count);
    /* Worded now, while the library's message lasts, in case this status proves to be the wrong one. */
    report(test, "the %s %s with status %d: %s", is_jit ? "JIT" : "interpreter", compiled ? "ended" : "did not compile",
           (int)out->status, compiled && out->status == SCAN_OK ? "no error" : scan_last_error());
    scan_kernel_free(kernel);
    scan_options_free(options);
    return compiled;
}

static bool outputs_agree(const comparison *test, const scan_program *program, const side *reference, const side *jit)
{
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        const char *name = scan_argument_name(program, i);
        if (scan_argument_role(program, i) == SCAN_INPUT)
            continue;
        if (!guarded_padding_intact(jit->arrays[i]) || !guarded_padding_intact(reference->arrays[i]))
            return report(test, "memory between the elements of '%s' was written", name);
        int64_t at = jit->status == SCAN_ERROR_RUN ? -1 : array_difference(&reference->views[i], &jit->views[i]);
        if (at >= 0)
            return report(test, "element %" PRId64 " of '%s' is %.17g from the JIT and %.17g from the interpreter", at,
                          name, array_get(&jit->views[i], at), array_get(&reference->views[i], at));
    }
    return true;
}

static bool compare_program(const comparison *test, const scan_program *program)
{
    if (scan_argument_count(program) > MOST_ARGUMENTS)
        return report(test, "the program has more than %d arguments", MOST_ARGUMENTS);
    side reference = {0}, jit = {0};
    bool same = run_side(test, program, SCAN_BACKEND_INTERPRETER, &reference) &&
                (test->any_status || reference.status == test->expected) &&
                run_side(test, program, SCAN_BACKEND_JIT, &jit) && jit.status == reference.status &&
                outputs_agree(test, program, &reference, &jit);
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        guarded_free(reference.arrays[i]);
        guarded_free(jit.arrays[i]);
    }
    return same;
}

const char *compare_backends(const comparison *test)
{
    if (test->program)
        return compare_program(test, test->program) ? NULL : problem;
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", CASES_DIR, test->case_file ? test->case_file : "");
    scan_program *parsed = NULL;
    scan_status status = test->text ? scan_program_parse(test->text, &parsed) : scan_program_parse_file(path, &parsed);
    bool same = status == SCAN_OK ? compare_program(test, parsed) : report(test, "%s", scan_last_error());
    scan_program_free(parsed);
    return same ? NULL : problem;
}
