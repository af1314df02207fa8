/* The linker puts these between the command and the library. `scanjit-record run` then also leaves call.bin, and the
 * CUDA for that call as program.cu, in the folder that SCAN_RECORD names. The command's arrays have no gaps. */
#include "ir/program.h"
#include "ir/uses.h"

#include "call_file.h"

#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
__typeof__(scan_jit_compile) __real_scan_jit_compile, __wrap_scan_jit_compile;
__typeof__(scan_kernel_run) __real_scan_kernel_run, __wrap_scan_kernel_run;

static const scan_program *compiled;

static void require(bool holds, const char *name)
{
    if (!holds) {
        perror(name);
        exit(EXIT_FAILURE);
    }
}

static FILE *create(const char *name)
{
    char path[4096];
    const char *folder = getenv("SCAN_RECORD");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : ".", name);
    FILE *file = fopen(path, "wb");
    require(file, path);
    return file;
}

scan_status __wrap_scan_jit_compile(const scan_program *program, const scan_options *options, scan_kernel **out)
{
    char *source;
    scan_status status = scan_emit(compiled = program, options, "cuda", &source);
    if (status != SCAN_OK)
        return status;
    FILE *file = create("program.cu");
    require(fputs(source, file) >= 0 && fclose(file) == 0, "program.cu");
    scan_text_free(source);
    return __real_scan_jit_compile(program, options, out);
}

static bool is_inexact(const ir_node *node, const void *unused)
{
    (void)unused;
    return node->kind == IR_OP && !op_is_portable((ir_op)node->op, MATH_FUSED);
}

static call_array describe(const scan_array *array, size_t number)
{
    call_array about = {array->dtype, array->rank, .bytes = (int64_t)scan_dtype_size(array->dtype),
                        .is_written = scan_argument_role(compiled, number) != SCAN_INPUT};
    snprintf(about.name, sizeof about.name, "%s", scan_argument_name(compiled, number));
    for (int axis = 0; axis < array->rank; axis++) {
        about.bytes *= about.shape[axis] = array->shape[axis];
        about.strides[axis] = array->strides[axis];
    }
    return about;
}

scan_status __wrap_scan_kernel_run(scan_kernel *kernel, const scan_array *args, size_t count)
{
    const ir_graph *graph = compiled->graph;
    call_head head = {(int64_t)count, .is_exact = !ir_region_any(graph->top, is_inexact, NULL) &&
                                                  !ir_region_any(graph->body, is_inexact, NULL)};
    FILE *file = create("call.bin");
    fwrite(&head, sizeof head, 1, file);
    for (size_t i = 0; i < count; i++) {
        call_array about = describe(&args[i], i);
        fwrite(&about, sizeof about, 1, file);
        fwrite(args[i].data, 1, (size_t)about.bytes, file);
    }
    head.status = __real_scan_kernel_run(kernel, args, count);
    snprintf(head.message, sizeof head.message, "%s", head.status == SCAN_OK ? "" : scan_last_error());
    for (size_t i = 0; i < count; i++) {
        call_array about = describe(&args[i], i);
        fwrite(args[i].data, 1, (size_t)(about.is_written * about.bytes), file);
    }
    require(fseek(file, 0, SEEK_SET) == 0 && fwrite(&head, sizeof head, 1, file) && !ferror(file) && fclose(file) == 0,
            "call.bin");
    return (scan_status)head.status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
