/* What a call costs besides its generated code: the solver on 32 columns of 80 levels, beside a call on one element,
 * which passes the same checks and does next to no work. */
#include "timing.h"

enum { ARRAYS = 5, COLUMNS = 32, LEVELS = 80, CALLS = 2000, ROUNDS = 51 };

static double fields[ARRAYS][COLUMNS * LEVELS];

static double time_calls(scan_kernel *kernel, scan_order order, int64_t columns, int64_t levels)
{
    int64_t shape[] = {columns, levels}, fortran[] = {1, columns};
    scan_array args[ARRAYS];
    for (int i = 0; i < ARRAYS; i++)
        args[i] = scan_array_f64(fields[i], 2, shape, order == SCAN_ORDER_C ? NULL : fortran);
    require(scan_kernel_run(kernel, args, ARRAYS));
    double start = seconds();
    for (int call = 0; call < CALLS; call++)
        require(scan_kernel_run(kernel, args, ARRAYS));
    return 1e9 * (seconds() - start) / CALLS;
}

/* A third of its arguments are outputs. */
static double time_many_arguments(void)
{
    enum { MANY = 60, INPUTS = 40 };
    static double values[MANY];
    scan_builder *b = scan_builder_new("many");
    scan_value n = scan_size(b, "n"), inputs[INPUTS];
    scan_array args[MANY];
    int64_t shape[] = {1, 1};
    for (int i = 0; i < MANY; i++) {
        char name[8];
        snprintf(name, sizeof name, "a%d", i);
        if (i < INPUTS)
            inputs[i] = scan_input(b, name, SCAN_F64, SCAN_LIST(n, n));
        else
            scan_bind(scan_output(b, name, SCAN_F64, SCAN_LIST(n, n)),
                      scan_add(inputs[i - INPUTS], inputs[i - MANY + INPUTS]));
        args[i] = scan_array_f64(&values[i * 7 % MANY], 2, shape, NULL);
    }
    scan_program *program;
    require(scan_builder_finish(b, &program));
    scan_kernel *kernel = compile_uncached(program, SCAN_ORDER_C, "id");
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = seconds();
        for (int call = 0; call < CALLS; call++)
            require(scan_kernel_run(kernel, args, MANY));
        times[round] = 1e9 * (seconds() - start) / CALLS;
    }
    scan_kernel_free(kernel);
    scan_program_free(program);
    return median(times, ROUNDS);
}

int main(void)
{
    for (int i = 0; i < ARRAYS; i++)
        for (int at = 0; at < COLUMNS * LEVELS; at++)
            fields[i][at] = i == 1 ? 4 : 1;
    scan_program *program;
    require(scan_program_parse_file(BENCH_SOURCE_DIR "/kernels/tridiag.scan", &program));
    for (scan_order order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++) {
        scan_kernel *tuned = compile_uncached(program, order, "auto"), *plain = compile_uncached(program, order, "id");
        double whole[ROUNDS], fixed[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            whole[round] = time_calls(tuned, order, COLUMNS, LEVELS);
            fixed[round] = time_calls(plain, order, 1, 1);
        }
        printf(
            "%s fastest: a call takes %.0f ns, of which at most %.0f ns is not generated code: %.3f times that code\n",
            order == SCAN_ORDER_C ? "level" : "column", median(whole, ROUNDS), median(fixed, ROUNDS),
            median(whole, ROUNDS) / (median(whole, ROUNDS) - median(fixed, ROUNDS)));
        scan_kernel_free(tuned);
        scan_kernel_free(plain);
    }
    printf("a call with 60 arrays of one element takes %.0f ns\n", time_many_arguments());
    scan_program_free(program);
    return 0;
}
