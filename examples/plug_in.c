/* Teaches strategies two rules and a name, explains what they do to a program, and checks the answer.
 * The names work in the environment too: SCAN_STRATEGY='exactReciprocals; columns(4)' plug_in */
#include <math.h>
#include <scanjit/rules.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 1001, LEVELS = 30 };

static const char source[] = "program relax(t: f64[n, nz]) -> (mean: f64[n, nz]) {\n"
                             "  mean = map i in n {\n"
                             "    scan k in nz with (m = 0.0) { m = m + (t[i, k] - m) / 8 }\n"
                             "  }\n"
                             "}\n";

/* A scheduling rule acts by applying strategies, so it cannot break the program. If it declines, they are undone. */
static bool columns(scan_loop *loop, int count, const char *const *arguments, void *context)
{
    (void)context;
    if (count > 1)
        return scan_loop_decline(loop, "it is written columns, or columns(vectors)");
    if (!scan_loop_apply(loop, "isMap; one(isScan)"))
        return scan_loop_decline(loop, "it is not an undecided map of scans");
    char strategy[128];
    snprintf(strategy, sizeof strategy, "mapPar; vectorize(%d); interleave(%.20s)",
             (int)scan_loop_get(loop, SCAN_LOOP_HOST_LANES), count ? arguments[0] : "1");
    return scan_loop_apply(loop, strategy);
}

/* The reciprocal of a modest power of two is exact, so multiplying by it gives the same bits as dividing. */
static scan_term *multiply_instead(scan_loop *loop, scan_term *term, void *context)
{
    (void)context;
    double divisor;
    int exponent;
    if (!scan_term_is(term, SCAN_OP_DIV) || !scan_term_constant(scan_term_operand(term, 1), &divisor))
        return NULL;
    if (fabs(frexp(divisor, &exponent)) != 0.5 || abs(exponent) > 100)
        return NULL;
    scan_term *operands[] = {scan_term_operand(term, 0), scan_term_number(loop, scan_term_dtype(term), 1 / divisor)};
    return scan_term_apply(loop, SCAN_OP_MUL, 2, operands);
}

/* A rule that rewrites arithmetic. Its result is type-checked, but keeping the bits is up to its author. */
static bool exact_reciprocals(scan_loop *loop, int count, const char *const *arguments, void *context)
{
    (void)count;
    (void)arguments;
    return scan_loop_replace(loop, multiply_instead, context) ||
           scan_loop_decline(loop, "nothing in it is divided by a power of two");
}

static void check(scan_status status)
{
    if (status != SCAN_OK) {
        fprintf(stderr, "plug_in: %s\n", scan_last_error());
        exit(EXIT_FAILURE);
    }
}

static int count_wrong_answers(scan_kernel *kernel)
{
    static double t[COLUMNS][LEVELS], mean[COLUMNS][LEVELS];
    static const int64_t shape[] = {COLUMNS, LEVELS};
    for (int i = 0; i < COLUMNS; i++)
        for (int k = 0; k < LEVELS; k++)
            t[i][k] = 280 + 10 * sin(i + 0.1 * k);
    scan_array args[] = {scan_array_f64(&t[0][0], 2, shape, NULL), scan_array_f64(&mean[0][0], 2, shape, NULL)};
    check(scan_kernel_run(kernel, args, 2));
    int wrong = 0;
    for (int i = 0; i < COLUMNS; i++) {
        double m = 0;
        for (int k = 0; k < LEVELS; k++) {
            m += (t[i][k] - m) / 8;
            wrong += mean[i][k] != m;
        }
    }
    return wrong;
}

int main(void)
{
    check(scan_register_rule("columns", "Threads and lanes across a map of scans", columns, NULL));
    check(scan_register_rule("exactReciprocals", "Multiply instead of dividing by 2^n", exact_reciprocals, NULL));
    check(scan_register_strategy("ourPhysics", "This model's default", "try(exactReciprocals); columns(2)"));

    scan_program *program;
    scan_options *options;
    scan_kernel *kernel;
    char *explanation;
    check(scan_program_parse(source, &program));
    check(scan_options_new(&options));
    check(scan_options_set_strategy(options, "ourPhysics"));
    check(scan_explain(program, options, &explanation));
    check(scan_jit_compile(program, options, &kernel));

    int wrong = count_wrong_answers(kernel);
    printf("%s\n%d of %d answers differ from plain C's\n", explanation, wrong, COLUMNS * LEVELS);

    scan_text_free(explanation);
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
