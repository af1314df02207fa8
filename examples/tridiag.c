/* Builds a tridiagonal solver, compiles it, checks its answer, and times it beside plain C.
 * Usage: tridiag [COLUMNS] */
#include <math.h>
#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LEVELS = 80, DEFAULT_COLUMNS = 65536, REPEATS = 10 };

/* The Thomas algorithm for a[k] x[k-1] + b[k] x[k] + c[k] x[k+1] = d[k], one system a column. */
static scan_status build_solver(scan_program **program)
{
    scan_builder *s = scan_builder_new("tridiag");
    scan_value n = scan_size(s, "n"), nz = scan_size(s, "nz"), zero = scan_float(s, 0);
    scan_value a = scan_input(s, "a", SCAN_F64, SCAN_LIST(n, nz));
    scan_value b = scan_input(s, "b", SCAN_F64, SCAN_LIST(n, nz));
    scan_value c = scan_input(s, "c", SCAN_F64, SCAN_LIST(n, nz));
    scan_value d = scan_input(s, "d", SCAN_F64, SCAN_LIST(n, nz));
    scan_value solution = scan_output(s, "x", SCAN_F64, SCAN_LIST(n, nz));

    scan_value i = scan_map(s, "i", scan_upto(n));

    /* Elimination. Each level stores its new state. */
    scan_value k = scan_scan(s, "k", scan_upto(nz), SCAN_FORWARD);
    scan_value cp = scan_state(s, "cp", zero), dp = scan_state(s, "dp", zero);
    scan_prologue(s);
    scan_next(cp, scan_div(SCAN_AT(c, i, k), SCAN_AT(b, i, k)));
    scan_next(dp, scan_div(SCAN_AT(d, i, k), SCAN_AT(b, i, k)));
    scan_body(s);
    scan_value pivot = scan_sub(SCAN_AT(b, i, k), scan_mul(SCAN_AT(a, i, k), cp));
    scan_next(cp, scan_div(SCAN_AT(c, i, k), pivot));
    scan_next(dp, scan_div(scan_sub(SCAN_AT(d, i, k), scan_mul(SCAN_AT(a, i, k), dp)), pivot));
    scan_value cps = scan_end(s), dps = scan_result(cps, 1);

    /* Back substitution. */
    k = scan_scan(s, "k", scan_upto(nz), SCAN_BACKWARD);
    scan_value x = scan_state(s, "x", zero);
    scan_prologue(s);
    scan_next(x, SCAN_AT(dps, k));
    scan_body(s);
    scan_next(x, scan_sub(SCAN_AT(dps, k), scan_mul(SCAN_AT(cps, k), x)));
    scan_yield(s, scan_end(s));

    scan_bind(solution, scan_end(s));
    return scan_builder_finish(s, program);
}

typedef struct systems {
    int64_t columns;
    double *a, *b, *c, *d;
} systems;

static void solve_in_plain_c(const systems *in, double *solution)
{
#pragma omp parallel for
    for (int64_t i = 0; i < in->columns; i++) {
        int64_t first = i * LEVELS;
        const double *a = in->a + first, *b = in->b + first, *c = in->c + first, *d = in->d + first;
        double *x = solution + first, cp[LEVELS];
        cp[0] = c[0] / b[0];
        x[0] = d[0] / b[0];
        for (int k = 1; k < LEVELS; k++) {
            double pivot = b[k] - a[k] * cp[k - 1];
            cp[k] = c[k] / pivot;
            x[k] = (d[k] - a[k] * x[k - 1]) / pivot;
        }
        for (int k = LEVELS - 2; k >= 0; k--)
            x[k] -= cp[k] * x[k + 1];
    }
}

static void check(scan_status status)
{
    if (status != SCAN_OK) {
        fprintf(stderr, "%s\n", scan_last_error());
        exit(EXIT_FAILURE);
    }
}

static void solve_with_scanjit(scan_kernel *kernel, const systems *in, double *solution)
{
    int64_t shape[] = {in->columns, LEVELS};
    scan_array args[] = {
        scan_array_f64(in->a, 2, shape, NULL),    scan_array_f64(in->b, 2, shape, NULL),
        scan_array_f64(in->c, 2, shape, NULL),    scan_array_f64(in->d, 2, shape, NULL),
        scan_array_f64(solution, 2, shape, NULL),
    };
    check(scan_kernel_run(kernel, args, 5));
}

/* Values between `least` and `least + 1`. */
static double *new_field(int64_t columns, double least)
{
    double *field = calloc((size_t)columns, sizeof(double[LEVELS]));
    if (!field) {
        perror("tridiag");
        exit(EXIT_FAILURE);
    }
    for (int64_t at = 0; at < columns * LEVELS; at++)
        field[at] = least + (double)rand() / RAND_MAX;
    return field;
}

static double milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

/* Gives the number of values in which the two solvers disagree. */
static int64_t race(scan_kernel *kernel, const systems *in)
{
    double *expected = new_field(in->columns, 0), *x = new_field(in->columns, 0);
    double plain_time = INFINITY, scanjit_time = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = milliseconds();
        solve_in_plain_c(in, expected);
        double middle = milliseconds();
        solve_with_scanjit(kernel, in, x);
        scanjit_time = fmin(scanjit_time, milliseconds() - middle);
        plain_time = fmin(plain_time, middle - start);
    }
    printf("plain C   %8.2f ms\n", plain_time);
    printf("scanjit   %8.2f ms   %.2f times as fast\n", scanjit_time, plain_time / scanjit_time);

    int64_t wrong = 0;
    for (int64_t at = 0; at < in->columns * LEVELS; at++)
        wrong += !(fabs(x[at] - expected[at]) <= 1e-14);
    free(expected);
    free(x);
    return wrong;
}

int main(int argc, char **argv)
{
    int64_t columns = argc > 1 ? strtoll(argv[1], NULL, 10) : DEFAULT_COLUMNS;
    if (columns < 1) {
        fprintf(stderr, "usage: tridiag [COLUMNS]\n");
        return 2;
    }
    scan_program *program;
    scan_kernel *kernel;
    double start = milliseconds();
    check(build_solver(&program));
    check(scan_jit_compile(program, NULL, &kernel));
    scan_program_free(program);
    printf("Built and compiled the solver in %.0f ms.\n", milliseconds() - start);

    printf("%lld columns of %d levels in f64, level fastest, best of %d:\n", (long long)columns, LEVELS, REPEATS);
    systems in = {columns, new_field(columns, -1), new_field(columns, 3), new_field(columns, -1),
                  new_field(columns, 0)};
    int64_t wrong = race(kernel, &in);
    printf("%s\n", wrong ? "The answers DIFFER." : "The answers agree.");

    scan_kernel_free(kernel);
    free(in.a);
    free(in.b);
    free(in.c);
    free(in.d);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
