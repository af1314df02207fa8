#include "support/sums.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

scan_status sums_parse(int number, scan_program **out)
{
    char text[256];
    snprintf(text, sizeof text,
             "program sums(x: f64[n, nz]) -> (y: f64[n, nz]) {\n"
             "  y = map i in n { scan k in nz with (s = %d.0) { s = s + x[i, k] } }\n"
             "}",
             number);
    return scan_program_parse(text, out);
}

scan_status sums_compile(int number, const scan_options *options, scan_kernel **out)
{
    scan_program *program = NULL;
    scan_options *plain = NULL;
    *out = NULL;
    scan_status status = sums_parse(number, &program);
    if (status == SCAN_OK && !options && (status = scan_options_new(&plain)) == SCAN_OK)
        status = scan_options_set_strategy(plain, "mapPar");
    if (status == SCAN_OK)
        status = scan_jit_compile(program, options ? options : plain, out);
    scan_options_free(plain);
    scan_program_free(program);
    return status;
}

static double *element(const sums_call *call, int argument, int64_t column, int64_t level)
{
    return (double *)call->args[argument].data + column * call->strides[0] + level * call->strides[1];
}

sums_call *sums_call_new(int64_t columns, scan_order order)
{
    sums_call *call = malloc(sizeof *call);
    if (!call)
        abort();
    *call = (sums_call){.shape = {columns, SUMS_LEVELS},
                        .strides = {order == SCAN_ORDER_C ? SUMS_LEVELS : 1, order == SCAN_ORDER_C ? 1 : columns},
                        .bytes = (size_t)columns * SUMS_LEVELS * sizeof(double)};
    for (int i = 0; i < 2; i++) {
        void *data = mmap(NULL, call->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED)
            abort();
        call->args[i] = scan_array_f64(data, 2, call->shape, call->strides);
    }
    for (int64_t column = 0; column < columns; column++)
        for (int64_t level = 0; level < SUMS_LEVELS; level++)
            *element(call, 0, column, level) = (double)(1 + column + 3 * level);
    return call;
}

void sums_call_free(sums_call *call)
{
    for (int i = 0; i < 2; i++)
        munmap(call->args[i].data, call->bytes);
    free(call);
}

bool sums_take_answer(const sums_call *call, int number)
{
    bool is_right = true;
    for (int64_t column = 0; column < call->shape[0]; column++) {
        double sum = number;
        for (int64_t level = 0; level < SUMS_LEVELS; level++) {
            sum += *element(call, 0, column, level);
            is_right = is_right && *element(call, 1, column, level) == sum;
            *element(call, 1, column, level) = 0;
        }
    }
    return is_right;
}

bool sums_run(scan_kernel *kernel, int number, int64_t columns, scan_order order)
{
    sums_call *call = sums_call_new(columns, order);
    bool is_right = scan_kernel_run(kernel, call->args, 2) == SCAN_OK && sums_take_answer(call, number);
    sums_call_free(call);
    return is_right;
}

bool sums_round(int number, const scan_options *options)
{
    scan_kernel *kernel;
    bool is_right = sums_compile(number, options, &kernel) == SCAN_OK && sums_run(kernel, number, 3, SCAN_ORDER_C);
    scan_kernel_free(kernel);
    return is_right;
}
