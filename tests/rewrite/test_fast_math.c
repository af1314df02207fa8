/* With --verbose, these tests print the errors that docs/strategies.md quotes. */
#include "outcomes.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { SAMPLES = 100000 };

static const subject column = {"program column(a: f32[n, nz]) -> (y: f32[n, nz]) {\n"
                               "  w = map p in n, q in nz { log(a[p, q]) * pow(a[p, q], 0.875) }\n"
                               "  y = map i in n {\n"
                               "    scan k in nz with (s = 0.0) { s = w[i, k] + sin(s) / 3 - tanh(s) * cbrt(s) }\n"
                               "  }\n"
                               "}\n",
                               NULL, NULL};

static guarded_array *column_output(const char *strategy, int threads, test_layout layout)
{
    scan_options *options = options_forcing(strategy);
    EXPECT_OK(scan_options_set_threads(options, threads));
    guarded_array *input = guarded_new(SCAN_F32, 2, (int64_t[]){2003, 19}, layout);
    array_fill(&input->view, 1, 0.1, 4);
    guarded_array *output = output_for(column.text, options, input, layout);
    guarded_free(input);
    scan_options_free(options);
    return output;
}

static bool gives_same_bits(const guarded_array *expected, const char *strategy, int threads, test_layout layout)
{
    guarded_array *found = column_output(strategy, threads, layout);
    bool same = array_difference(&expected->view, &found->view) < 0;
    guarded_free(found);
    return same;
}

Test(fast_math, the_bits_do_not_depend_on_threads_layout_or_width)
{
    const test_layout packed = {0}, fortran = {.order = ORDER_FORTRAN}, strided = {.gap = 1, .reversed = 1};
    guarded_array *expected = column_output("fastMath", 1, packed);
    cr_expect_not(gives_same_bits(expected, "id", 1, packed));
    cr_expect(gives_same_bits(expected, "fastMath; auto", 1, packed));
    cr_expect(gives_same_bits(expected, "fastMath; auto", 3, packed));
    cr_expect(gives_same_bits(expected, "auto; fastMath", 2, fortran));
    cr_expect(gives_same_bits(expected, "fastMath; fuse; mapPar; vectorize(3)", 2, strided));
    cr_expect(gives_same_bits(expected, "fastMath; fuse; vectorize(8)", 1, packed));
    guarded_free(expected);
}

Test(fast_math, it_can_be_confined_to_a_loop)
{
    cr_expect_eq(count_in_code(column, "fastMath", "rewritten", "fast_log("), 1);
    cr_expect_eq(count_in_code(column, "toMem(w); fastMath @ loop(k)", "rewritten", "fast_log("), 0);
    cr_expect_eq(count_in_code(column, "toMem(w); fastMath @ loop(k)", "rewritten", "fast_sin("), 1);
    cr_expect_eq(count_in_code(column, "auto", "rewritten", "fast_"), 0);
    expect_phrase(explained(column, "fastMath @ loop(k)", "loops"), "scan k in 0..nz: sequential, fast math");
    expect_declined(column, "fastMath; fastMath @ loop(k)", "it is already on");
}

typedef struct error_case {
    const char *expression; /* of x */
    double low, high;
    double bound;              /* in units in the last place */
    double (*scale)(double x); /* if not NULL, the units are multiplied by this */
} error_case;

static double unit_in_last_place(double value, scan_dtype dtype)
{
    return ldexp(dtype == SCAN_F32 ? FLT_EPSILON : DBL_EPSILON, ilogb(value));
}

static double largest_error(const error_case *tested, scan_dtype dtype)
{
    char text[200];
    snprintf(text, sizeof text, "program f(a: %s[n]) -> (y: %s[n]) { y = map x in a { %s } }", scan_dtype_name(dtype),
             scan_dtype_name(dtype), tested->expression);
    guarded_array *input = guarded_new(dtype, 1, (int64_t[]){SAMPLES}, (test_layout){0});
    array_fill(&input->view, 1, tested->low, tested->high);
    scan_options *options = options_forcing("fastMath");
    guarded_array *fast = output_for(text, options, input, (test_layout){0});
    EXPECT_OK(scan_options_set_backend(options, SCAN_BACKEND_INTERPRETER));
    guarded_array *exact = output_for(text, options, input, (test_layout){0});
    double largest = 0;
    for (int64_t i = 0; i < SAMPLES && !isnan(largest); i++) {
        double wanted = array_get(&exact->view, i), difference = fabs(array_get(&fast->view, i) - wanted);
        double scale = tested->scale ? tested->scale(array_get(&input->view, i)) : 1;
        double error = difference == 0 ? 0 : difference / (scale * unit_in_last_place(wanted, dtype));
        largest = error <= largest ? largest : error;
    }
    guarded_free(exact);
    guarded_free(fast);
    guarded_free(input);
    scan_options_free(options);
    return largest;
}

static double scale_of_power(double x)
{
    return 1 + fabs(2.875 * log(x));
}

Test(fast_math, errors_are_within_the_documented_bounds)
{
    static const error_case cases[] = {{"x * x + 0.3", -4, 4, 1, NULL},
                                       {"x / 3", -100, 100, 1, NULL},
                                       {"x / 9.80665", -100, 100, 1, NULL},
                                       {"pow(x, 2)", -100, 100, 0, NULL},
                                       {"pow(x, 0.5)", 0, 100, 0, NULL},
                                       {"pow(x, 2.875)", 0.5, 2, 8, scale_of_power},
                                       {"pow(x, 2.875)", 0, 1e6, 8, scale_of_power},
                                       {"pow(x, 1.5)", 0, 100, 2, NULL},
                                       {"pow(x, 5)", -100, 100, 6, NULL},
                                       {"pow(x, -7)", 0.1, 100, 15, NULL},
                                       {"exp(x)", -80, 80, 5, NULL},
                                       {"log(x)", 0, 4, 5.5, NULL},
                                       {"sin(x)", -100, 100, 4.5, NULL},
                                       {"cos(x)", -100, 100, 4.5, NULL},
                                       {"tan(x)", -100, 100, 4.5, NULL},
                                       {"atan(x)", -4, 4, 4.5, NULL}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double narrow = largest_error(&cases[i], SCAN_F32), wide = largest_error(&cases[i], SCAN_F64);
        cr_log_info("%s: %.2f in f32, %.2f in f64", cases[i].expression, narrow, wide);
        cr_expect(narrow <= cases[i].bound && wide <= cases[i].bound, "%s is off by %g in f32 and %g in f64",
                  cases[i].expression, narrow, wide);
    }
}
