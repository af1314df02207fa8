/* Nanoseconds an element for each elementary function that has a recipe, beside SLEEF's and with fastMath: one thread,
 * the schedule that `auto` chooses, and arrays that stay in the first-level cache. */
#include "timing.h"

enum { COUNT = 1024, CALLS = 20, ROUNDS = 41, CONTENDERS = 3 };

static const char *const expressions[] = {"exp(x)",
                                          "log(x)",
                                          "pow(x, y)",
                                          "pow(x, 0.875)",
                                          "pow(max(x - 2, 0), y)",
                                          "pow(x, 0.2046) * pow(x, 0.525)",
                                          "exp2(x)",
                                          "expm1(x)",
                                          "sinh(x)",
                                          "cosh(x)",
                                          "tanh(x)",
                                          "log2(x)",
                                          "log10(x)",
                                          "log1p(x)",
                                          "cbrt(x)"};

static double wide[3][COUNT];
static float narrow[3][COUNT];

static scan_kernel *compile(const char *expression, scan_dtype dtype, int contender)
{
    char text[256];
    snprintf(text, sizeof text,
             "program f(a: %1$s[n], b: %1$s[n]) -> (c: %1$s[n]) { c = map (x, y) in zip(a, b) { %2$s } }",
             scan_dtype_name(dtype), expression);
    scan_options *options = uncached_options(SCAN_ORDER_C, contender == 2 ? "fastMath; auto" : "auto");
    scan_program *program;
    scan_kernel *kernel;
    require(scan_options_set_threads(options, 1));
    require(scan_options_set_sleef_math(options, contender == 0));
    require(scan_program_parse(text, &program));
    require(scan_jit_compile(program, options, &kernel));
    scan_program_free(program);
    scan_options_free(options);
    return kernel;
}

static double time_calls(scan_kernel *kernel, scan_dtype dtype)
{
    const int64_t shape[] = {COUNT};
    scan_array args[3];
    for (int i = 0; i < 3; i++)
        args[i] =
            dtype == SCAN_F32 ? scan_array_f32(narrow[i], 1, shape, NULL) : scan_array_f64(wide[i], 1, shape, NULL);
    double start = seconds();
    for (int call = 0; call < CALLS; call++)
        require(scan_kernel_run(kernel, args, 3));
    return 1e9 * (seconds() - start) / (CALLS * COUNT);
}

static void print_row(const char *expression, scan_dtype dtype)
{
    scan_kernel *kernels[CONTENDERS];
    double samples[CONTENDERS][ROUNDS], times[CONTENDERS];
    for (int i = 0; i < CONTENDERS; i++)
        kernels[i] = compile(expression, dtype, i);
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < CONTENDERS; i++)
            samples[i][round] = time_calls(kernels[i], dtype);
    for (int i = 0; i < CONTENDERS; i++) {
        times[i] = median(samples[i], ROUNDS);
        scan_kernel_free(kernels[i]);
    }
    printf("%-32s %4s %6.2f %7.2f %5.1f %8.2f\n", expression, scan_dtype_name(dtype), times[0], times[1],
           times[0] / times[1], times[2]);
}

int main(void)
{
    unsetenv("SCAN_SLEEF_MATH");
    for (int i = 0; i < 2; i++)
        for (int at = 0; at < COUNT; at++)
            narrow[i][at] = (float)(wide[i][at] = 0.01 + 4 * drand48());
    printf("%-32s %4s %6s %7s %5s %8s\n", "", "type", "SLEEF", "scanjit", "ratio", "fastMath");
    for (size_t i = 0; i < sizeof expressions / sizeof *expressions; i++) {
        print_row(expressions[i], SCAN_F64);
        print_row(expressions[i], SCAN_F32);
    }
    return 0;
}
