#include "support/calls.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SIZES = 8, UNWRITTEN = -1 };

#define EXPECT_OK(status) cr_assert_eq(status, SCAN_OK, "%s", scan_last_error())

scan_program *program_from_text(const char *text)
{
    scan_program *program = NULL;
    EXPECT_OK(scan_program_parse(text, &program));
    return program;
}

scan_program *program_from_case(const char *file)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", CASES_DIR, file);
    scan_program *program = NULL;
    EXPECT_OK(scan_program_parse_file(path, &program));
    return program;
}

scan_program *program_from_builder(scan_builder *builder)
{
    scan_program *program = NULL;
    EXPECT_OK(scan_builder_finish(builder, &program));
    return program;
}

char *program_emitted(const scan_program *program, const char *stage, scan_order order, const char *strategy,
                      const char *target)
{
    scan_options *options = NULL;
    char *text = NULL;
    EXPECT_OK(scan_options_new(&options));
    EXPECT_OK(scan_options_set_order(options, order));
    EXPECT_OK(scan_options_force_strategy(options, strategy));
    EXPECT_OK(scan_options_set_target(options, target ? target : "host"));
    EXPECT_OK(scan_emit(program, options, stage, &text));
    scan_options_free(options);
    return text;
}

typedef struct size_list {
    char text[256];
    const char *names[MOST_SIZES];
    int64_t values[MOST_SIZES];
    size_t count;
} size_list;

static void read_sizes(const char *text, size_list *sizes)
{
    snprintf(sizes->text, sizeof sizes->text, "%s", text);
    char *rest = NULL;
    for (char *name = strtok_r(sizes->text, "=", &rest); name; name = strtok_r(NULL, "=", &rest)) {
        sizes->names[sizes->count] = name;
        sizes->values[sizes->count++] = strtoll(strtok_r(NULL, " ", &rest), NULL, 10);
    }
}

test_call call_new(scan_program *program, const char *sizes, test_layout layout)
{
    test_call call = {.program = program, .count = scan_argument_count(program)};
    size_list given = {0};
    read_sizes(sizes, &given);
    cr_assert_leq(call.count, CALL_MOST_ARGUMENTS);
    for (size_t i = 0; i < call.count; i++) {
        int64_t shape[SCAN_MAX_RANK];
        EXPECT_OK(scan_argument_shape_for(program, given.names, given.values, given.count, i, shape));
        call.arrays[i] = guarded_new(scan_argument_dtype(program, i), scan_argument_rank(program, i), shape, layout);
        call.args[i] = call.arrays[i]->view;
        bool is_output = scan_argument_role(program, i) == SCAN_OUTPUT;
        for (int64_t at = 0; at < call.arrays[i]->count; at++)
            array_set(&call.args[i], at, is_output ? UNWRITTEN : (double)at + 1);
        for (size_t size = 0; size < given.count; size++)
            if (strcmp(given.names[size], scan_argument_name(program, i)) == 0)
                array_set(&call.args[i], 0, (double)given.values[size]);
    }
    return call;
}

void call_free(test_call *call)
{
    for (int i = 0; i < CALL_MOST_ARGUMENTS; i++)
        guarded_free(call->arrays[i]);
    scan_program_free(call->program);
}

scan_array *call_argument(test_call *call, const char *name)
{
    size_t number = 0;
    EXPECT_OK(scan_argument_find(call->program, name, &number));
    return &call->args[number];
}

scan_kernel *call_kernel(const test_call *call, int backend)
{
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    EXPECT_OK(scan_options_new(&options));
    EXPECT_OK(scan_options_set_backend(options, (scan_backend)backend));
    EXPECT_OK(scan_options_set_threads(options, call->threads));
    EXPECT_OK(scan_jit_compile(call->program, options, &kernel));
    scan_options_free(options);
    return kernel;
}

scan_status call_run(test_call *call, int backend)
{
    scan_kernel *kernel = call_kernel(call, backend);
    scan_status status = scan_kernel_run(kernel, call->args, call->count);
    snprintf(call->message, sizeof call->message, "%s", status == SCAN_OK ? "" : scan_last_error());
    scan_kernel_free(kernel);
    return status;
}

static bool outputs_are_unwritten(const test_call *call)
{
    for (size_t i = 0; i < scan_argument_count(call->program); i++)
        for (int64_t at = 0; scan_argument_role(call->program, i) == SCAN_OUTPUT && at < call->arrays[i]->count; at++)
            if (array_get(&call->arrays[i]->view, at) != UNWRITTEN)
                return false;
    return true;
}

void expect_call_refused(test_call *call, const char *phrase)
{
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        scan_status status = call_run(call, backend);
        cr_assert_eq(status, SCAN_ERROR_ARGUMENT, "status %d instead of \"%s\": %s", status, phrase, call->message);
        EXPECT_PHRASE(call->message, phrase);
        cr_assert(outputs_are_unwritten(call), "an output was written: %s", call->message);
    }
}

void expect_y(scan_program *program, const char *sizes, int count, const double *expected)
{
    test_call calls[] = {call_new(program, sizes, test_layouts[0]), call_new(program, sizes, test_layouts[0])};
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        test_call *call = &calls[backend];
        cr_assert_eq(call_run(call, backend), SCAN_OK, "%s", call->message);
        const scan_array *y = call_argument(call, "y");
        cr_assert_eq(array_count(y), count);
        for (int i = 0; i < count; i++)
            cr_assert(array_get(y, i) == expected[i] || (isnan(array_get(y, i)) && isnan(expected[i])),
                      "back end %d: y[%d] is %.17g, not %.17g", backend, i, array_get(y, i), expected[i]);
    }
    calls[1].program = NULL;
    call_free(&calls[0]);
    call_free(&calls[1]);
}
