/* Runs a program through BLAS if scan_recognize finds matrix products in it, and otherwise as a compiled kernel.
 * Each routed result is checked against the kernel's. BLAS adds in its own order, so the last bits may differ. */
#include <cblas.h>
#include <math.h>
#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ARGUMENTS = 8 };

static const struct {
    const char *text;
    bool suits_blas;
} programs[] = {
    {"program matrix_vector(a: f64[n, w], x: f64[w]) -> (y: f64[n]) {\n"
     "  y = map i in n { reduce(add, 0.0) j in w { a[i, j] * x[j] } }\n"
     "}",
     true},
    {"program shared(v: f64[n, w], p: f64[30, w], q: f64[w, 30]) -> (y: f64[n, 30], z: f64[30, n]) {\n"
     "  y = map i in n, r in 30 { fold j in w with (s = 1.0) { s = s - 0.5 * p[r, j] * v[i, j] } }\n"
     "  z = map r in 30, i in n { reduce(add, 0.0) j in w { v[i, j] * q[j, r] } }\n"
     "}",
     true},
    {"program largest(a: f64[n, w]) -> (y: f64[n]) { y = map i in n { reduce(max, 0.0) j in w { a[i, j] } } }", false},
};

static void check(scan_status status)
{
    if (status != SCAN_OK) {
        fprintf(stderr, "%s\n", scan_last_error());
        exit(EXIT_FAILURE);
    }
}

static int extent_of(const scan_sum_axis *axis, const scan_array *args)
{
    return axis ? (int)args[axis->argument].shape[axis->argument_axis] : 1;
}

/* The factor whose axes are the reduce axis and `other`, in either order; or the reduce axis alone if that is NULL. */
static const scan_sum_operand *factor_along(const scan_sums *sums, const scan_sum_output *sum,
                                            const scan_sum_axis *other, const scan_sum_operand *taken)
{
    for (size_t i = 0; i < sum->factor_count; i++) {
        const scan_sum_operand *factor = sum->factors[i];
        int reduced = factor->axes[0] != sums->reduce_axis;
        if (factor != taken && factor->rank == (other ? 2 : 1) && factor->axes[reduced] == sums->reduce_axis &&
            (!other || factor->axes[!reduced] == other))
            return factor;
    }
    return NULL;
}

/* A vector is a matrix of one column. The arrays are packed in C order. Returns whether dgemm can do the sum. */
static bool route(const scan_sums *sums, const scan_sum_output *sum, const scan_array *args)
{
    const scan_sum_operand *result = sum->result;
    if (result->dtype != SCAN_F64 || result->rank < 1 || result->rank > 2 || sum->factor_count != 2 || sum->mask ||
        sum->addend)
        return false;
    const scan_sum_axis *row = result->axes[0], *column = result->rank == 2 ? result->axes[1] : NULL;
    const scan_sum_operand *left = factor_along(sums, sum, row, NULL), *right = factor_along(sums, sum, column, left);
    if (!left || !right || left->argument == result->argument || right->argument == result->argument)
        return false;
    int rows = extent_of(row, args), columns = extent_of(column, args), terms = extent_of(sums->reduce_axis, args);
    bool left_turned = left->axes[0] != row, right_turned = right->axes[0] == column;
    double *out = args[result->argument].data;
    for (int i = 0; i < rows * columns; i++)
        out[i] = sum->initial;
    cblas_dgemm(CblasRowMajor, left_turned ? CblasTrans : CblasNoTrans, right_turned ? CblasTrans : CblasNoTrans, rows,
                columns, terms, sum->scale, args[left->argument].data, left_turned ? rows : terms,
                args[right->argument].data, right_turned ? terms : columns, 1, out, columns);
    return true;
}

static int64_t count_of(const scan_array *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

static void make_arguments(const scan_program *program, size_t count, int64_t shapes[][SCAN_MAX_RANK], scan_array *args)
{
    static const char *const names[] = {"n", "w"};
    static const int64_t sizes[] = {70, 200};
    for (size_t i = 0; i < count; i++) {
        check(scan_argument_shape_for(program, names, sizes, 2, i, shapes[i]));
        args[i] = scan_array_f64(NULL, scan_argument_rank(program, i), shapes[i], NULL);
        double *data = args[i].data = malloc((size_t)count_of(&args[i]) * sizeof *data);
        if (!data) {
            fprintf(stderr, "out of memory\n");
            exit(EXIT_FAILURE);
        }
        for (int64_t at = 0; at < count_of(&args[i]); at++)
            data[at] = sin((double)(at * (int64_t)(i + 2)));
    }
}

/* Returns whether every output has gone to BLAS and agrees with `expected`. */
static bool route_all(const scan_program *program, const scan_array *args, const scan_array *expected)
{
    scan_sums *sums;
    check(scan_recognize(program, &sums));
    bool agrees = !sums->reason;
    if (sums->reason)
        printf("%s stays a kernel: %s\n", scan_program_name(program), sums->reason);
    for (size_t i = 0; agrees && i < sums->output_count; i++) {
        size_t result = sums->outputs[i]->result->argument;
        const double *routed = args[result].data, *compiled = expected[result].data;
        agrees = route(sums, sums->outputs[i], args);
        for (int64_t at = 0; agrees && at < count_of(&args[result]); at++)
            agrees = fabs(routed[at] - compiled[at]) < 1e-11;
        printf("%s: %s, a sum over %s, %s\n", scan_program_name(program), scan_argument_name(program, result),
               sums->reduce_axis->name, agrees ? "went to dgemm and agrees with the kernel" : "FAILED");
    }
    scan_sums_free(sums);
    return agrees;
}

int main(void)
{
    int failures = 0;
    for (size_t each = 0; each < sizeof programs / sizeof *programs; each++) {
        scan_program *program;
        scan_kernel *kernel;
        int64_t shapes[MOST_ARGUMENTS][SCAN_MAX_RANK];
        scan_array args[MOST_ARGUMENTS], expected[MOST_ARGUMENTS];
        check(scan_program_parse(programs[each].text, &program));
        size_t count = scan_argument_count(program);
        make_arguments(program, count, shapes, args);
        make_arguments(program, count, shapes, expected);
        check(scan_jit_compile(program, NULL, &kernel));
        check(scan_kernel_run(kernel, expected, count));
        failures += route_all(program, args, expected) != programs[each].suits_blas;
        for (size_t i = 0; i < count; i++) {
            free(args[i].data);
            free(expected[i].data);
        }
        scan_kernel_free(kernel);
        scan_program_free(program);
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
