/* How recipes are compiled, and the option that gives the bits of version 0.1. accuracy.c measures their errors. */
#include "driver/options.h"
#include "ir/recipes.h"
#include "support/calls.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Outside the shared copies. */
static int count_in_program(const char *text, const char *strategy, const char *phrase)
{
    scan_program *program = program_from_text(text);
    char *code = program_emitted(program, "llvm", SCAN_ORDER_C, strategy, "avx2");
    char *helpers = strstr(code, "define internal");
    int count = 0;
    for (const char *at = code; (at = strstr(at, phrase)) && (!helpers || at < helpers); at++)
        count++;
    scan_text_free(code);
    scan_program_free(program);
    return count;
}

static int count_in_llvm(const char *expression, const char *phrase)
{
    char text[4096];
    snprintf(text, sizeof text, "program p(a: f64[n], b: f64[n]) -> (c: f64[n]) { c = map (x, y) in zip(a, b) { %s } }",
             expression);
    return count_in_program(text, "id", phrase);
}

/* Each logarithm has one division. So has the longer one that an exponent from data may need. */
Test(recipes, powers_of_one_base_share_a_logarithm)
{
    cr_expect_eq(count_in_llvm("pow(x, 0.2046) + pow(x, -1.79) + log(x)", "fdiv"), 1);
    cr_expect_eq(count_in_llvm("pow(x, 0.2046) + pow(x, y) + log(x)", "fdiv"), count_in_llvm("pow(x, y)", "fdiv"));
    cr_expect_eq(count_in_llvm("pow(x, 0.2046) + pow(y, 0.2046)", "fdiv"), 2);
}

Test(recipes, a_simple_power_has_no_logarithm_and_no_branch)
{
    cr_expect_eq(count_in_llvm("pow(x, 2)", "fmul"), 1);
    cr_expect_eq(count_in_llvm("pow(x, 2) + pow(x, 3) + pow(x, 4) + pow(x, 0.5) + pow(x, 1.5)", "fdiv"), 0);
    cr_expect_eq(count_in_llvm("pow(x, 3) + pow(x, 1.5) + pow(x, -1)", "@scanjit."), 0);
}

Test(recipes, beyond_a_budget_they_share_a_copy_with_the_same_bits)
{
    char sum[2048] = "0", text[4096];
    for (int i = 1; i <= 30; i++)
        snprintf(sum + strlen(sum), sizeof sum - strlen(sum), " + pow(abs(x) + %d, %d.1) * exp(y * %d)", i, i % 7,
                 8 * i);
    cr_expect_eq(count_in_llvm("exp(x)", "@scanjit.exp.f64x1.1("), 0);
    cr_expect_geq(count_in_llvm(sum, "@scanjit.exp.f64x1.1("), 15);
    cr_expect_geq(count_in_llvm(sum, "@scanjit.ordinary_pow.f64x1.1("), 15);
    snprintf(text, sizeof text, "program p(a: f64[n], b: f64[n]) -> (c: f64[n]) { c = map (x, y) in zip(a, b) { %s } }",
             sum);
    EXPECT_SAME(.text = text, .sizes = "n=301", .strategy = "vectorize(12)");
}

/* The bases are zero, negative and usual, and the exponents constant, simple and large. */
Test(recipes, beyond_the_budget_powers_still_share_a_logarithm)
{
    char powers[1024] = "", text[2048];
    for (int i = 1; i <= 15; i++)
        snprintf(powers + strlen(powers), sizeof powers - strlen(powers), "pow(x, 0.%d1), pow(10, y - %d), ", i, i);
    snprintf(text, sizeof text,
             "program p(a: f64[n], b: f64[n]) -> (c: f64[n, 33]) { c = map i in n {\n"
             "  x, y = select(i %% 5 == 0, 0, select(i %% 31 == 0, -1, 1) * abs(a[i])), b[i]\n"
             "  [%s pow(x, y), pow(x, floor(y) / 2), pow(x, 17.5)]\n} }",
             powers);
    cr_expect_eq(count_in_program(text, "id", "fdiv"), 1);
    cr_expect_eq(count_in_program(text, "fastMath", "fdiv"), 1);
    cr_expect_geq(count_in_program(text, "id", "@scanjit.ordinary_pow.split."), 5);
    EXPECT_SAME(.text = text, .sizes = "n=301", .strategy = "vectorize(16) @ loop(i)");
    EXPECT_SAME(.text = text, .sizes = "n=301", .strategy = "id");
}

/* The budget has room for two of the four. */
Test(recipes, a_loops_masked_copy_is_the_last_to_get_them_in_place)
{
    static const char text[] = "program p(a: f64[n], b: f64[m]) -> (c: f64[n], d: f64[m]) {\n"
                               "  c = map x in a { log(x) }\n  d = map y in b { log2(y) }\n}";
    static const char strategy[] = "vectorize(16) @ loop(x); vectorize(16) @ loop(y)";
    cr_expect_eq(count_in_program(text, strategy, "@scanjit.log.f64x4.4("), 1);
    cr_expect_eq(count_in_program(text, strategy, "@scanjit.log2.f64x4.4("), 1);
}

Test(recipes, an_idle_lane_gets_a_usual_argument)
{
    scan_program *program =
        program_from_text("program p(a: f64[n]) -> (c: f64[n]) { c = map x in a { if x > 0 { log(x) } else { 0 } } }");
    char *code = program_emitted(program, "lanes", SCAN_ORDER_C, "vectorize(4)", "avx2");
    EXPECT_PHRASE(code, "1.25");
    scan_text_free(code);
    scan_program_free(program);
}

/* A back end whose code is values, and which notes whether the branch is taken. */
typedef struct watcher {
    recipe_writer base;
    scalar values[512];
    int count;
    bool was_rare;
} watcher;

static void *keep(recipe_writer *writer, scalar value)
{
    watcher *w = (watcher *)writer;
    cr_assert_lt(w->count, COUNT_OF(w->values));
    w->values[w->count] = value;
    return &w->values[w->count++];
}

static void *compute(recipe_writer *writer, ir_op op, void *const *operands)
{
    scalar x[OP_MOST_OPERANDS] = {{0}};
    for (int i = 0; i < op_table[op].arity; i++)
        x[i] = *(scalar *)operands[i];
    return keep(writer, op_evaluate(op, op_table[op].accepts == ACCEPTS_BOOL ? SCAN_BOOL : SCAN_F64, x));
}

static void *watch(recipe_writer *writer, void *is_rare, void *usual, ir_op op, void *const *operands)
{
    (void)op, (void)operands;
    ((watcher *)writer)->was_rare = ((scalar *)is_rare)->i;
    return usual;
}

/* The optional steps are always taken, since they change nothing where they are not needed. */
static void *begin_steps(recipe_writer *writer, void *condition, void *const *values, int count)
{
    (void)condition, (void)values, (void)count;
    return writer;
}

static void end_steps(recipe_writer *writer, void *begun, void **values, int count)
{
    (void)writer, (void)begun, (void)values, (void)count;
}

static bool is_rare(ir_op op, double x, double y)
{
    watcher w = {.base = {keep, compute, watch, begin_steps, end_steps, {0}}};
    recipe_term operands[] = {{.code = &(scalar){.f64 = x}}, {.code = &(scalar){.f64 = y}}};
    recipe_apply(&w.base, op, SCAN_F64, MATH_FUSED, FORM_USUAL, operands);
    return w.was_rare;
}

Test(recipes, a_base_of_zero_and_an_idle_lanes_argument_are_not_rare)
{
    cr_expect(is_rare(OP_POW, -1, 0.875) && is_rare(OP_EXP, 800, 0) && is_rare(OP_LOG, 0, 0));
    cr_expect_not(is_rare(OP_POW, 0, 0.875) || is_rare(OP_FAST_POW, 0, 2.47) || is_rare(OP_CBRT, 0, 0));
    for (ir_op op = 0; op < OP_COUNT; op++)
        cr_expect_not(op_has_recipe(op, MATH_FUSED) && is_rare(op, 1.25, 1.25), "%s", op_table[op].spelling);
}

Test(recipes, an_exponent_from_data_is_not_rare_for_being_large_or_simple)
{
    cr_expect_not(is_rare(OP_POW, 0.4, 25.8) || is_rare(OP_POW, 3.7, 2) || is_rare(OP_POW, 3.7, 0.5));
    cr_expect(is_rare(OP_POW, 3.7, 900) && is_rare(OP_POW, 3.7, NAN));
}

/* From version 0.1, at arguments where it gives one answer on every target and the recipe gives another. */
static const struct released {
    const char *expression, *strategy;
    double x, y;
} released[] = {
    {"exp(x)", "id", 0.6259, 0x1.deb39c3c884a8p+0},        {"log(x)", "id", 0.1436, -0x1.f0d34368a5307p+0},
    {"pow(x, 0.875)", "id", 0.0773, 0x1.b407d7d017eb0p-4}, {"pow(x, 2)", "id", 0.1176, 0x1.c52c6f74acfb1p-7},
    {"pow(x, 3)", "id", 0.115, 0x1.8eb0318b9346bp-10},     {"expm1(x)", "id", 0.3165, 0x1.7d407810b2587p-2},
    {"log10(x)", "id", 0.2879, -0x1.14de46c8c6ae0p-1},     {"log1p(x)", "id", 0.0539, 0x1.ae0f61b960bbap-5},
    {"cbrt(x)", "id", 0.2047, 0x1.2dbf29d33f0a2p-1},       {"exp(x)", "fastMath", 0.05, 0x1.0d201a422a433p+0},
    {"log(x)", "fastMath", 0.0721, -0x1.509a0cd09ff53p+1}, {"pow(x, 0.875)", "fastMath", 0.05, 0x1.29d2c52666c0ap-4},
    {"tanh(x)", "fastMath", 0.05, 0x1.99424e535f6f8p-5},
};

/* How many of an element, a scalar and a constant give the released bits. fastMath changes only the first. */
static int count_released(const struct released *known, scan_backend backend, bool sleef_math)
{
    char text[256];
    snprintf(text, sizeof text,
             "fn f(x) { %s }\nprogram p(a: f64[n], s: f64) -> (y: f64[n], z: f64[2]) {\n"
             "  y = map x in a { f(x) }\n  z = [f(s), f(%.17g)]\n}",
             known->expression, known->x);
    scan_program *program = program_from_text(text);
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    double y[3] = {0};
    scan_array args[] = {scan_array_f64(&known->x, 1, (int64_t[]){1}, NULL), scan_array_f64(&known->x, 0, NULL, NULL),
                         scan_array_f64(y, 1, (int64_t[]){1}, NULL), scan_array_f64(y + 1, 1, (int64_t[]){2}, NULL)};
    cr_assert(!scan_options_new(&options) && !scan_options_set_backend(options, backend) &&
                  !scan_options_force_strategy(options, known->strategy) &&
                  !scan_options_set_sleef_math(options, sleef_math) && !scan_jit_compile(program, options, &kernel) &&
                  !scan_kernel_run(kernel, args, 4),
              "%s", scan_last_error());
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
    return (y[0] == known->y) + (*known->strategy == 'i' ? (y[1] == known->y) + (y[2] == known->y) : 0);
}

/* Both kinds of kernel are compiled in one process, so a cache that confused them would fail this. */
Test(recipes, sleef_math_gives_the_bits_of_the_first_release)
{
    for (const struct released *known = released; known < released + COUNT_OF(released); known++) {
        bool is_exact = *known->strategy == 'i';
        for (scan_backend backend = SCAN_BACKEND_JIT;
             backend <= (is_exact ? SCAN_BACKEND_INTERPRETER : SCAN_BACKEND_JIT); backend++) {
            cr_expect_eq(count_released(known, backend, false), 0, "%s", known->expression);
            cr_expect_eq(count_released(known, backend, true), is_exact ? 3 : 1, "%s", known->expression);
        }
    }
    cr_expect_eq(count_released(released, SCAN_BACKEND_C, true), 3);
}

Test(recipes, a_generated_fortran_module_can_ask_for_sleef_math)
{
    double x = released->x, y = 0;
    scan_kernel *kernel = NULL;
    scan_array args[] = {scan_array_f64(&x, 0, NULL, NULL), scan_array_f64(&y, 0, NULL, NULL)};
    cr_assert_eq(scan_fortran_call(&kernel, "Tprogram p(x: f64) -> (y: f64) { y = exp(x) }\0S\0", "", 1, args),
                 SCAN_OK);
    cr_expect_eq(y, released->y);
    scan_kernel_free(kernel);
}

Test(recipes, the_variable_wins_over_the_option)
{
    setenv("SCAN_SLEEF_MATH", "1", 1);
    cr_expect_eq(count_released(released, SCAN_BACKEND_JIT, false), 3);
    setenv("SCAN_SLEEF_MATH", "0", 1);
    cr_expect_eq(count_released(released, SCAN_BACKEND_JIT, true), 0);
}
