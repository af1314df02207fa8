/* The errors of the compiled elementary functions, against MPFR. It prints the figures that the manual quotes.
 *
 *   scanjit-accuracy [SAMPLES [NAME]]   edges, and that many random arguments in each of a function's ranges
 *   scanjit-accuracy every [NAME]       every f32 argument of the one-argument functions, which takes minutes
 *
 * MPFR is slow, so most arguments reach it only if a wider type says that their error is near the largest so far. */
#include "base/arena.h"
#include "ir/recipes.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 4096, PRECISION = 96 };

typedef struct function {
    ir_op op, fast_op; /* the second only for a test of fastMath */
    long double (*screen)(long double);
    int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    double bound;
    const char *exponent; /* of a power; "y" is the second argument */
} function;

static const function functions[] = {
    {OP_EXP, 0, expl, mpfr_exp, 1, NULL},
    {OP_EXP2, 0, exp2l, mpfr_exp2, 1, NULL},
    {OP_EXPM1, 0, expm1l, mpfr_expm1, 1, NULL},
    {OP_TANH, 0, tanhl, mpfr_tanh, 1, NULL},
    {OP_SINH, 0, sinhl, mpfr_sinh, 1, NULL},
    {OP_COSH, 0, coshl, mpfr_cosh, 1, NULL},
    {OP_LOG, 0, logl, mpfr_log, 1, NULL},
    {OP_LOG2, 0, log2l, mpfr_log2, 1, NULL},
    {OP_LOG10, 0, log10l, mpfr_log10, 1, NULL},
    {OP_LOG1P, 0, log1pl, mpfr_log1p, 1, NULL},
    {OP_CBRT, 0, cbrtl, mpfr_cbrt, 1, NULL},
    {OP_POW, .bound = 1, .exponent = "y"},
    {OP_POW, .bound = 1, .exponent = "0.875"},
    {OP_POW, .bound = 1, .exponent = "-15.75"},
    {OP_POW, .bound = 1, .exponent = "0.5"},
    {OP_POW, .bound = 1, .exponent = "1.5"},
    {OP_POW, .bound = 1, .exponent = "3"},
    {OP_POW, .bound = 1, .exponent = "4"},
    {OP_POW, .bound = 1, .exponent = "5"},
    {OP_POW, .bound = 1, .exponent = "-4"},
    {OP_POW, .bound = 1, .exponent = "17"},
    {OP_POW, .bound = 1, .exponent = "0"},
    {OP_EXP, OP_FAST_EXP, expl, mpfr_exp, 4, NULL},
    {OP_LOG, OP_FAST_LOG, logl, mpfr_log, 4.5, NULL},
    {OP_POW, OP_FAST_POW, .bound = 7, .exponent = "y"},
    {OP_POW, OP_FAST_POW, .bound = 7, .exponent = "2.875"},
    {OP_POW, OP_FAST_POW, .bound = 7, .exponent = "-0.3125"},
};

typedef struct trial {
    const function *tested;
    scan_dtype dtype;
    scan_kernel *kernel;
    double x[BATCH], y[BATCH], found[BATCH];
    double worst, worst_x, worst_y;
    bool disagrees;
} trial;

static void require(scan_status status)
{
    if (status != SCAN_OK) {
        fprintf(stderr, "%s\n", scan_last_error());
        exit(EXIT_FAILURE);
    }
}

static scan_kernel *compile(const function *f, scan_dtype dtype, bool with_sleef)
{
    char text[256];
    snprintf(text, sizeof text,
             "program f(a: f64[n], b: f64[n]) -> (c: f64[n]) {\n"
             "  c = map i in n { x, y = %1$s(a[i]), %1$s(b[i]); f64(%2$s(x%3$s%4$s)) }\n}",
             scan_dtype_name(dtype), op_table[f->op].spelling, f->exponent ? ", " : "", f->exponent ? f->exponent : "");
    scan_program *program;
    scan_options *options;
    scan_kernel *kernel;
    require(scan_program_parse(text, &program));
    require(scan_options_new(&options));
    require(scan_options_force_strategy(options, f->fast_op ? "fastMath; vectorize(8)" : "vectorize(8)"));
    require(scan_options_set_sleef_math(options, with_sleef));
    require(scan_jit_compile(program, options, &kernel));
    scan_options_free(options);
    scan_program_free(program);
    return kernel;
}

static void run(scan_kernel *kernel, const trial *t, double *results)
{
    const int64_t shape[] = {BATCH};
    scan_array args[] = {scan_array_f64(t->x, 1, shape, NULL), scan_array_f64(t->y, 1, shape, NULL),
                         scan_array_f64(results, 1, shape, NULL)};
    require(scan_kernel_run(kernel, args, 3));
}

static double rounded(const trial *t, long double value)
{
    return t->dtype == SCAN_F32 ? (float)value : (double)value;
}

static bool is_same(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* In ulps of the true value. Infinity is right only where that rounds to it, and signs count. */
static double error_from(const trial *t, int at, long double wanted)
{
    double found = t->found[at], nearest = rounded(t, wanted);
    if (t->tested->fast_op && fabsl(fabsl(wanted) / (t->dtype == SCAN_F32 ? FLT_MAX : DBL_MAX) - 1) < 1e-4)
        return 0; /* fastMath may overflow a little early or late */
    if (!isfinite(nearest) || !isfinite(found) || wanted == 0 || !signbit(found) != !signbit(nearest))
        return is_same(found, nearest) ? 0 : INFINITY;
    int least = t->dtype == SCAN_F32 ? FLT_MIN_EXP - 1 : DBL_MIN_EXP - 1;
    int exponent = (ilogbl(wanted) > least ? ilogbl(wanted) : least) - dtype_fraction_bits(t->dtype);
    double error = (double)ldexpl(fabsl(found - wanted), -exponent);
    return t->tested->fast_op == OP_FAST_POW ? error / (1 + fabs(t->y[at] * log(fabs(t->x[at])))) : error;
}

static void ask_mpfr(trial *t, int at)
{
    MPFR_DECL_INIT(x, PRECISION);
    MPFR_DECL_INIT(y, PRECISION);
    mpfr_set_d(x, t->x[at], MPFR_RNDN);
    mpfr_set_d(y, t->y[at], MPFR_RNDN);
    if (t->tested->exponent)
        mpfr_pow(x, x, y, MPFR_RNDN);
    else
        t->tested->exact(x, x, MPFR_RNDN);
    double error = error_from(t, at, mpfr_get_ld(x, MPFR_RNDN));
    if (error > t->worst) {
        t->worst = error;
        t->worst_x = t->x[at];
        t->worst_y = t->y[at];
    }
}

/* A lane takes the general form if its neighbour is rare, so both forms must give the compiled bits. */
static void compare_forms(trial *t, int at)
{
    const recipe_term x[] = {{.value = scalar_cast((scalar){.f64 = t->x[at]}, SCAN_F64, t->dtype)},
                             {.value = scalar_cast((scalar){.f64 = t->y[at]}, SCAN_F64, t->dtype)}};
    for (recipe_form form = FORM_USUAL; form <= FORM_GENERAL && !t->disagrees; form++) {
        ir_op op = t->tested->fast_op ? t->tested->fast_op : t->tested->op;
        scalar value = form == FORM_USUAL ? op_evaluate(op, t->dtype, (scalar[]){x[0].value, x[1].value})
                                          : recipe_apply(NULL, op, t->dtype, MATH_FUSED, form, x).value;
        double own = scalar_cast(value, t->dtype, SCAN_F64).f64;
        if ((t->disagrees = !is_same(own, t->found[at])))
            printf("At %a, %a the kernel gives %a and form %d gives %a\n", t->x[at], t->y[at], t->found[at], form, own);
    }
}

/* One argument in `period` is checked whatever the screen says. */
static void check_batch(trial *t, int period)
{
    const function *f = t->tested;
    for (int at = 0; at < BATCH; at++) {
        t->x[at] = rounded(t, t->x[at]);
        t->y[at] = rounded(t, f->exponent && *f->exponent != 'y' ? strtod(f->exponent, NULL) : t->y[at]);
    }
    run(t->kernel, t, t->found);
    for (int at = 0; at < BATCH; at++) {
        if (at % period == 0)
            compare_forms(t, at);
        if (at % period == 0 ||
            error_from(t, at, f->exponent ? powl(t->x[at], t->y[at]) : f->screen(t->x[at])) > fmax(t->worst - 0.01, 0))
            ask_mpfr(t, at);
    }
}

static double next_to(const trial *t, double value, int steps)
{
    for (int i = 0; i < abs(steps); i++)
        value = t->dtype == SCAN_F32 ? nextafterf((float)value, (float)steps * INFINITY)
                                     : nextafter(value, steps * (double)INFINITY);
    return value;
}

/* Special values, the ends of each type and of each function's range, and where a recipe changes method. Each is tried
 * with both signs and with its neighbours, and for a power with exponents that have rules of their own. */
static void check_edges(trial *t)
{
    static const double edges[] = {0,
                                   INFINITY,
                                   NAN,
                                   1,
                                   2,
                                   3,
                                   8,
                                   10,
                                   1000,
                                   0.5,
                                   M_SQRT2,
                                   M_SQRT1_2,
                                   M_SQRT2 - 1,
                                   M_LN2 / 2,
                                   FLT_MAX,
                                   FLT_MIN,
                                   DBL_MAX,
                                   DBL_MIN,
                                   0x1p-15,
                                   0x1p-24,
                                   0x1p-44,
                                   0x1p-53,
                                   0x1p24,
                                   0x1p53,
                                   0x1p123,
                                   0x1p-123,
                                   0x1p1019,
                                   0x1p-1019,
                                   9.75,
                                   19.5,
                                   20.625,
                                   41.25,
                                   86,
                                   87.33654475,
                                   88.72283905,
                                   89.41598629,
                                   103.97207708,
                                   105,
                                   126,
                                   128,
                                   149,
                                   150,
                                   708,
                                   708.3964185322641,
                                   709.782712893384,
                                   710.4758600739439,
                                   745.1332191019412,
                                   746,
                                   1022,
                                   1024,
                                   1074,
                                   1075};
    static const double exponents[] = {0, INFINITY, NAN,  1,          2,          3,    0.5,     1.5,
                                       4, 16,       16.5, 0x1p23 + 1, 0x1p52 + 1, 1e30, DBL_MAX, FLT_TRUE_MIN};
    enum { NEAR = 5, BASES = 2 * NEAR * COUNT_OF(edges) };
    int count = BASES * (t->tested->exponent && *t->tested->exponent == 'y' ? 2 * COUNT_OF(exponents) : 1);
    for (int first = 0; first < count; first += BATCH) {
        for (int at = 0; at < BATCH; at++) {
            int base = (first + at) % BASES, exponent = (first + at) / BASES % (2 * COUNT_OF(exponents));
            t->x[at] = (base % 2 ? -1 : 1) * next_to(t, edges[base / 2 / NEAR], base / 2 % NEAR - NEAR / 2);
            t->y[at] = (exponent % 2 ? -1 : 1) * exponents[exponent / 2];
        }
        check_batch(t, 1);
    }
}

static double between(double low, double high)
{
    static unsigned short seed[3] = {1, 2, 3};
    return low + (high - low) * (erand48(seed) + 0x1p-48 * erand48(seed));
}

/* Errors are largest near 1 for a logarithm, and for a power where its result is near an end of the range. */
static void check_samples(trial *t, long count)
{
    double most = t->dtype == SCAN_F32 ? 151 : 1076;
    for (long batch = 0; batch < 5 * ((count + BATCH - 1) / BATCH); batch++) {
        for (int at = 0; at < BATCH; at++) {
            double x = batch % 5 == 0   ? between(0.5, 2)
                       : batch % 5 == 1 ? between(-2, 2)
                       : batch % 5 == 2 ? between(-most, most)
                       : batch % 5 == 3 ? exp2(between(-most, most))
                                        : copysign(exp2(between(-60, 6)), between(-1, 1));
            t->x[at] = x;
            t->y[at] = batch / 5 % 2 ? between(-most, most) / log2(fabs(x)) : between(-16, 16);
            t->y[at] = x < 0 || batch / 5 % 4 == 2 ? round(2 * t->y[at]) / 2 : t->y[at];
        }
        check_batch(t, 16);
    }
}

/* SLEEF's f64 function is the screen. The test before error_from is the same in short, for normal results. */
static void check_every_f32(trial *t)
{
    static double screened[BATCH];
    scan_kernel *screen = compile(&(function){.op = t->tested->op}, SCAN_F64, true);
    for (int64_t first = 0; first <= UINT32_MAX; first += BATCH) {
        for (int at = 0; at < BATCH; at++)
            t->x[at] = (scalar){first + at}.f32;
        run(t->kernel, t, t->found);
        run(screen, t, screened);
        for (int at = 0; at < BATCH; at++) {
            double power = (scalar){(scalar){.f64 = screened[at]}.i & (scalar){.f64 = INFINITY}.i}.f64;
            if (!is_same(t->found[at], (float)screened[at]) &&
                !(fabs(t->found[at] - screened[at]) < 0x1p-23 * power * (t->worst - 0.001) && power >= FLT_MIN &&
                  power < 0x1p127) &&
                error_from(t, at, screened[at]) > t->worst - 0.001)
                ask_mpfr(t, at);
        }
    }
    scan_kernel_free(screen);
}

static bool passes(const function *f, scan_dtype dtype, long samples)
{
    static trial t;
    t = (trial){.tested = f, .dtype = dtype, .kernel = compile(f, dtype, false)};
    check_edges(&t);
    if (samples)
        check_samples(&t, samples);
    else
        check_every_f32(&t);
    scan_kernel_free(t.kernel);
    bool is_right = t.worst < f->bound && !t.disagrees;
    printf("%-8s %-7s %s  %.3f ulp at %a", op_table[f->fast_op ? f->fast_op : f->op].spelling,
           f->exponent ? f->exponent : "", scan_dtype_name(dtype), t.worst, t.worst_x);
    if (f->exponent)
        printf(", %a", t.worst_y);
    puts(is_right ? "" : "  FAILS");
    fflush(stdout);
    return is_right;
}

int main(int count, char **words)
{
    bool every = count > 1 && strcmp(words[1], "every") == 0;
    long samples = every ? 0 : count > 1 ? strtol(words[1], NULL, 10) : 4L * BATCH;
    int tried = 0, failed = 0;
    for (const function *f = functions; (every || samples > 0) && f < functions + COUNT_OF(functions); f++) {
        if ((every && f->exponent) ||
            (count > 2 && strcmp(words[2], op_table[f->fast_op ? f->fast_op : f->op].spelling) != 0))
            continue;
        for (scan_dtype dtype = SCAN_F32; dtype <= (every ? SCAN_F32 : SCAN_F64); dtype++, tried++)
            failed += !passes(f, dtype, samples);
    }
    if (!tried)
        fprintf(stderr, "usage: scanjit-accuracy [SAMPLES|every [FUNCTION]]\n");
    return !tried || failed;
}
