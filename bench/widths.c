/* How compile time, code size and the time for a component change with the width of a value, at equal data size. */
#include "timing.h"

#include <string.h>

enum { COMPONENTS = 1 << 24, LEVELS = 8, ROUNDS = 9, WIDTHS = 4, MOST_ARRAYS = 3 };

static const int64_t widths[WIDTHS] = {8, 64, 512, 4096};

/* Each has an input as large as its output, or none, and one table of W elements. */
static const struct {
    const char *name, *arguments, *body;
    int rank;
} programs[] = {
    {"fill_mask", "(a: f64[n], w: f64[W]) -> (y: f64[n, W])",
     "r = fold j in W with (r = map c in W { 0.0 }) { r[j] = a[i] * (f64(j) + 1.5) }\n r * w", 2},
    {"cascade", "(a: f64[n, W], w: f64[W]) -> (y: f64[n, W])",
     "fold j in 1..W with (r = a[i]) { r[j] = r[j] + w[j] * r[j - 1] }", 2},
    {"tracers", "(a: f64[n, nz, W], w: f64[W]) -> (y: f64[n, nz, W])",
     "scan k in nz with (r = map c in W { 0.0 }) { r = fold j in W with (r = r) { r[j] = w[j] * r[j] + a[i, k, j] } }",
     3},
};

typedef struct subject {
    scan_kernel *kernel;
    int64_t shape[3], strides[3];
    scan_array args[MOST_ARRAYS];
    double compiles[ROUNDS], runs[ROUNDS];
    int instructions;
} subject;

static int count_instructions(const scan_program *program, const scan_options *options)
{
    char *code;
    int count = 0;
    require(scan_emit(program, options, "asm", &code));
    for (const char *line = code; (line = strstr(line, "\n\t")); line++)
        count += line[2] != '.';
    scan_text_free(code);
    return count;
}

static void compile(subject *s, int which, int64_t width, scan_order order)
{
    char source[512];
    snprintf(source, sizeof source, "const W = %d\nprogram wide%s { y = map i in n { %s } }", (int)width,
             programs[which].arguments, programs[which].body);
    scan_program *program;
    scan_options *options = uncached_options(order, "auto");
    require(scan_program_parse(source, &program));
    for (int round = 0; round < ROUNDS; round++) {
        scan_kernel_free(s->kernel);
        require(scan_cache_clear(options));
        double start = seconds();
        require(scan_jit_compile(program, options, &s->kernel));
        s->compiles[round] = seconds() - start;
    }
    s->instructions = count_instructions(program, options);
    scan_options_free(options);
    scan_program_free(program);
}

static void bind(subject *s, int which, int64_t width, scan_order order, double *const *memory)
{
    int rank = programs[which].rank;
    s->shape[1] = LEVELS;
    s->shape[rank - 1] = width;
    s->shape[0] = COMPONENTS / width / (rank == 3 ? LEVELS : 1);
    for (int axis = 0; axis < rank; axis++)
        s->strides[axis] = axis ? s->strides[axis - 1] * s->shape[axis - 1] : 1;
    const int64_t *strides = order == SCAN_ORDER_C ? NULL : s->strides;
    s->args[0] = scan_array_f64(memory[0], scan_argument_rank(scan_kernel_program(s->kernel), 0), s->shape, strides);
    s->args[1] = scan_array_f64(memory[0], 1, &s->shape[rank - 1], NULL);
    s->args[2] = scan_array_f64(memory[1], rank, s->shape, strides);
}

static void measure(int which, scan_order order, double *const *memory)
{
    subject all[WIDTHS] = {0};
    for (int i = 0; i < WIDTHS; i++) {
        compile(&all[i], which, widths[i], order);
        bind(&all[i], which, widths[i], order, memory);
    }
    for (int round = -1; round < ROUNDS; round++) {
        for (int i = 0; i < WIDTHS; i++) {
            double start = seconds();
            require(scan_kernel_run(all[i].kernel, all[i].args, MOST_ARRAYS));
            all[i].runs[round < 0 ? 0 : round] = seconds() - start;
        }
    }
    for (int i = 0; i < WIDTHS; i++) {
        printf("%-10s %-8s %6d %11.1f %13d %13.3f\n", programs[which].name, order == SCAN_ORDER_C ? "C" : "Fortran",
               (int)widths[i], 1e3 * median(all[i].compiles, ROUNDS), all[i].instructions,
               1e9 * median(all[i].runs, ROUNDS) / COMPONENTS);
        scan_kernel_free(all[i].kernel);
    }
}

int main(void)
{
    double *memory[2];
    for (int i = 0; i < 2; i++) {
        if (!(memory[i] = aligned_alloc(4096, COMPONENTS * sizeof(double))))
            abort();
        for (int at = 0; at < COMPONENTS; at++)
            memory[i][at] = 0.25 + (at % 7) / 16.0;
    }
    printf("%-10s %-8s %6s %11s %13s %13s\n", "program", "order", "width", "compile ms", "instructions",
           "ns/component");
    for (int which = 0; which < (int)(sizeof programs / sizeof *programs); which++)
        for (scan_order order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++)
            measure(which, order, memory);
    free(memory[0]);
    free(memory[1]);
    return 0;
}
