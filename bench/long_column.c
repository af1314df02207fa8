/* One long column, in order on one thread and shared among all of them. Every result is checked against plain C.
 *
 *     scanjit-long-column [ELEMENTS [CASE]]
 */
#include "timing.h"

#include <math.h>
#include <omp.h>
#include <string.h>

enum { ROUNDS = 7, FEW_BINS = 256, MANY_BINS = 8192, MASKED_ELEMENTS = 3000000 };

/* Elements of every type here have eight bytes. */
typedef union element {
    int64_t i;
    double f;
} element;

typedef struct column {
    int64_t count, outputs;
    element *a, *b, *y;
} column;

/* A program takes a and b, and gives or updates y. */
typedef struct bench_case {
    const char *name, *program, *strategy;
    void (*reference)(const column *c);
    int64_t share;   /* it uses one element in this many */
    int64_t outputs; /* or 0 for one an element */
    bool local_keys;
    double tolerance; /* relative; with 0 the bits must be the same */
} bench_case;

static void sum_integers(const column *c)
{
    for (int64_t k = 0, s = 0; k < c->count; k++)
        c->y[c->outputs > 1 ? k : 0].i = s += c->a[k].i;
}

static void sum_floats(const column *c)
{
    double s = 0;
    for (int64_t k = 0; k < c->count; k++)
        c->y[c->outputs > 1 ? k : 0].f = s += c->a[k].f;
}

static void recur_integers(const column *c)
{
    uint64_t s = 0;
    for (int64_t k = 0; k < c->count; k++)
        c->y[k].i = (int64_t)(s = (uint64_t)c->b[k].i * s + (uint64_t)c->a[k].i);
}

static void recur_floats(const column *c)
{
    double s = 0;
    for (int64_t k = 0; k < c->count; k++)
        c->y[k].f = s = c->b[k].f * s + c->a[k].f;
}

static void count_keys(const column *c)
{
    for (int64_t k = 0; k < c->count; k++)
        c->y[c->b[k].i].i += c->a[k].i;
}

static void store_by_key(const column *c)
{
    for (int64_t k = 0; k < c->count; k++)
        c->y[c->b[k].i].f = c->a[k].f;
}

static void add_by_key(const column *c)
{
    for (int64_t k = 0; k < c->count; k++)
        c->y[c->b[k].i].f += c->a[k].f;
}

static void add_exponentials(const column *c)
{
    for (int64_t k = 0; k < c->count; k++)
        c->y[c->b[k].i].f += exp(c->a[k].f);
}

#define SCAN(type, step) \
    "program p(a, b: " type "[n]) -> (y: " type "[n]) { y = scan k in n with (s = 0) { s = " step " } }"
#define SUM(type) "program p(a, b: " type "[n]) -> (y: " type "[1]) { y = [reduce(add, 0) k in n { a[k] }] }"
#define SCATTER(type, head, value)                                                                              \
    "program p(a: " type "[n], b: i64[n], y: " type "[m]) -> (y: " type "[m]) { y = scatter(" head ") k in n {" \
    " b[k], " value " } }"

static const bench_case cases[] = {
    {"scan-i64", SCAN("i64", "s + a[k]"), "scanPar", sum_integers, .share = 1},
    {"scan-f64", SCAN("f64", "s + a[k]"), "scanPar", sum_floats, .share = 1, .tolerance = 1e-11},
    {"affine-i64", SCAN("i64", "b[k] * s + a[k]"), "scanPar", recur_integers, .share = 1},
    {"affine-f64", SCAN("f64", "b[k] * s + a[k]"), "scanPar", recur_floats, .share = 1, .tolerance = 1e-11},
    {"sum-i64", SUM("i64"), "reducePar", sum_integers, .share = 1, .outputs = 1},
    {"sum-f64", SUM("f64"), "reducePar", sum_floats, .share = 1, .outputs = 1, .tolerance = 1e-11},
    {"histogram", SCATTER("i64", "y, add", "a[k]"), "auto", count_keys, .share = 4, .outputs = FEW_BINS},
    {"bins-f64", SCATTER("f64", "y, add", "a[k]"), "auto", add_by_key, .share = 4, .outputs = FEW_BINS},
    {"bins-exp", SCATTER("f64", "y, add", "exp(a[k])"), "auto", add_exponentials, 4, MANY_BINS, .tolerance = 1e-11},
    {"store-random", SCATTER("f64", "y", "a[k]"), "auto", store_by_key, .share = 4},
    {"store-local", SCATTER("f64", "y", "a[k]"), "auto", store_by_key, .share = 4, .local_keys = true},
    {"add-random", SCATTER("f64", "y, add", "a[k]"), "auto", add_by_key, .share = 4},
    {"add-local", SCATTER("f64", "y, add", "a[k]"), "auto", add_by_key, .share = 4, .local_keys = true},
};

static element *allocate(int64_t count)
{
    element *memory = calloc((size_t)count, sizeof *memory);
    if (!memory) {
        fprintf(stderr, "out of memory for %lld elements\n", (long long)count);
        exit(EXIT_FAILURE);
    }
    return memory;
}

static uint64_t scrambled(uint64_t bits)
{
    bits = (bits ^ (bits >> 31)) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9U;
    return bits >> 32;
}

/* Integers in b are keys of y. */
static void fill(const bench_case *test, const column *c, scan_dtype a, scan_dtype b)
{
#pragma omp parallel for
    for (int64_t k = 0; k < c->count; k++) {
        int64_t first = (int64_t)scrambled(2 * (uint64_t)k), second = (int64_t)scrambled(2 * (uint64_t)k + 1);
        int64_t key = (test->local_keys ? k + second % 64 : second | (test->share == 1)) % c->outputs;
        c->a[k] = a == SCAN_I64 ? (element){first % 1000} : (element){.f = 0x1p-32 * (double)first};
        c->b[k] = b == SCAN_I64 ? (element){key} : (element){.f = 1 - 0x1p-42 * (double)second};
    }
}

static double time_call(scan_kernel *kernel, const column *c)
{
    const scan_program *program = scan_kernel_program(kernel);
    scan_array args[] = {{c->a, scan_argument_dtype(program, 0), 1, &c->count, NULL},
                         {c->b, scan_argument_dtype(program, 1), 1, &c->count, NULL},
                         {c->y, scan_argument_dtype(program, 2), 1, &c->outputs, NULL}};
    double start = omp_get_wtime();
    require(scan_kernel_run(kernel, args, 3));
    return 1e3 * (omp_get_wtime() - start);
}

static void verify(const bench_case *test, scan_kernel *kernel, const column *c, const element *expected)
{
    memset(c->y, 0, (size_t)c->outputs * sizeof *c->y);
    time_call(kernel, c);
    for (int64_t k = 0; k < c->outputs; k++) {
        if (c->y[k].i != expected[k].i && !(fabs(c->y[k].f - expected[k].f) < test->tolerance * expected[k].f)) {
            fprintf(stderr, "%s: element %lld is wrong\n", test->name, (long long)k);
            exit(EXIT_FAILURE);
        }
    }
}

static void compare(const bench_case *test, column c, element *expected)
{
    scan_program *program;
    require(scan_program_parse(test->program, &program));
    c.count = (c.count + test->share - 1) / test->share;
    c.outputs = test->outputs ? test->outputs : c.count;
    fill(test, &c, scan_argument_dtype(program, 0), scan_argument_dtype(program, 1));
    memset(expected, 0, (size_t)c.outputs * sizeof *expected);
    test->reference(&(column){c.count, c.outputs, c.a, c.b, expected});
    scan_kernel *kernels[] = {compile_uncached(program, SCAN_ORDER_C, "id"),
                              compile_uncached(program, SCAN_ORDER_C, test->strategy)};
    double times[2][ROUNDS];
    for (int which = 0; which < 2; which++)
        verify(test, kernels[which], &c, expected);
    for (int round = 0; round < ROUNDS; round++)
        for (int which = 0; which < 2; which++)
            times[which][round] = time_call(kernels[which], &c);
    printf("%-13s %10lld %9.3f %9.3f %8.2f  %s\n", test->name, (long long)c.count, median(times[0], ROUNDS),
           median(times[1], ROUNDS), median(times[0], ROUNDS) / median(times[1], ROUNDS), test->strategy);
    for (int which = 0; which < 2; which++)
        scan_kernel_free(kernels[which]);
    scan_program_free(program);
}

/* As written it takes quadratic time, so it is timed at three sizes and not against `id`. */
static void time_masked_prefix(column c, element *expected)
{
    static const bench_case test = {
        "masked-prefix",
        "program p(a, b: i64[n]) -> (y: i64[n]) { y = map me in n { reduce(add, 0) k in n where k <= me { a[k] } } }",
        "auto", sum_integers, .share = 1};
    scan_program *program;
    require(scan_program_parse(test.program, &program));
    scan_kernel *kernel = compile_uncached(program, SCAN_ORDER_C, test.strategy);
    int64_t most = c.count;
    for (int64_t count = MASKED_ELEMENTS; count <= 4 * (int64_t)MASKED_ELEMENTS; count *= 2) {
        c.count = c.outputs = count < most ? count : most;
        fill(&test, &c, SCAN_I64, SCAN_I64);
        test.reference(&(column){c.count, c.outputs, c.a, c.b, expected});
        verify(&test, kernel, &c, expected);
        double times[ROUNDS];
        for (int round = 0; round < ROUNDS; round++)
            times[round] = time_call(kernel, &c);
        printf("%-13s %10lld %9s %9.3f %8s  %s\n", test.name, (long long)c.count, "", median(times, ROUNDS), "",
               test.strategy);
    }
    scan_kernel_free(kernel);
    scan_program_free(program);
}

int main(int count, char **words)
{
    char *end = "";
    double elements = count > 1 ? strtod(words[1], &end) : 1e8;
    const char *prefix = count > 2 ? words[2] : "";
    if (count > 3 || *end || !(elements >= MANY_BINS && elements <= 1e12)) {
        fprintf(stderr, "usage: %s [ELEMENTS [CASE]], with at least %d elements\n", words[0], MANY_BINS);
        return 2;
    }
    column c = {.count = (int64_t)elements};
    c.a = allocate(c.count);
    c.b = allocate(c.count);
    c.y = allocate(c.count);
    element *expected = allocate(c.count);
    int matches = 0;
    printf("%d threads, median of %d calls\n", omp_get_max_threads(), ROUNDS);
    printf("%-13s %10s %9s %9s %8s  %s\n", "case", "elements", "id, ms", "ms", "speed-up", "strategy");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strncmp(cases[i].name, prefix, strlen(prefix)) == 0 && ++matches)
            compare(&cases[i], c, expected);
    if (strncmp("masked-prefix", prefix, strlen(prefix)) == 0 && ++matches)
        time_masked_prefix(c, expected);
    if (!matches)
        fprintf(stderr, "no case starts with '%s'\n", prefix);
    free(expected);
    free(c.y);
    free(c.b);
    free(c.a);
    return matches ? 0 : 2;
}
