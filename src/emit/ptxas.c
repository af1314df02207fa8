/* What NVIDIA's assembler says about the kernels. It needs no GPU. */
#include "emit/load.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

/* The number in front of the first `unit` in a kernel's part of the log; 0 if there is none. */
static long figure(const char *part, const char *unit)
{
    const char *at = strstr(part, unit);
    while (at && at > part && at[-1] >= '0' && at[-1] <= '9')
        at--;
    return at ? strtol(at, NULL, 10) : 0;
}

/* `part` starts with the kernel's name as C++ mangles it: a prefix, the length, the name and the parameters. */
static void print_kernel(text *out, const char *part)
{
    char *name;
    int length = (int)strtol(part + strcspn(part, "0123456789"), &name, 10);
    text_printf(out, "    %.*s: %ld registers; bytes: %ld spilled, %ld reloaded, %ld of stack, %ld shared\n", length,
                name, figure(part, " registers"), figure(part, " bytes spill stores"),
                figure(part, " bytes spill loads"), figure(part, " bytes stack frame"), figure(part, " bytes smem"));
}

void ptxas_report(text *out, const emit_request *request)
{
    static const char mark[] = "Compiling entry function '";
    text source = {.memory = out->memory};
    emit_source(&source, request);
    const char *architecture = variable_or("SCAN_CUDA_ARCH", "sm_80"), *printed;
    const char *command =
        arena_format(out->memory, "%s -cubin -arch=%s -Xptxas -v", variable_or("SCAN_NVCC", "nvcc"), architecture);
    if (!tool_build(out->memory, command, "", ".cu", text_string(&source), &printed).data) {
        text_printf(out, "  ptxas has not been asked: %.1000s\n", printed);
        return;
    }
    text_printf(out, "  ptxas, for %s:\n", architecture);
    for (const char *at = strstr(printed, mark), *next; at; at = next) {
        at += strlen(mark);
        next = strstr(at, mark);
        print_kernel(out, arena_substring(out->memory, at, next ? (size_t)(next - at) : strlen(at)));
    }
}
