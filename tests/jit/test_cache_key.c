/* Whatever shapes the code is in the key. Each test changes one thing. */
#include "support/folder.h"
#include "support/sums.h"

#include <scanjit/rules.h>
#include <stdio.h>
#include <stdlib.h>

/* A field that is left out has its usual value. */
typedef struct recipe {
    const char *dtype, *direction, *initial, *step, *strategy, *target;
    scan_order order;
    int threads;
} recipe;

TestSuite(key, .init = folder_create, .fini = folder_remove, .timeout = SUITE_SECONDS);

static const char *given_or(const char *given, const char *usual)
{
    return given ? given : usual;
}

static scan_kernel *compiled(recipe r)
{
    char text[512];
    snprintf(text, sizeof text,
             "type real = %s\n"
             "program p(x: real[n, nz]) -> (y: real[n, nz]) {\n"
             "  y = map i in n { scan k in nz %s with (s = %s) { s = %s } }\n"
             "}",
             given_or(r.dtype, "f64"), given_or(r.direction, "forward"), given_or(r.initial, "0.0"),
             given_or(r.step, "s + x[i, k]"));
    scan_program *program;
    scan_options *options;
    scan_kernel *kernel;
    ASSERT_OK(scan_program_parse(text, &program));
    ASSERT_OK(scan_options_new(&options));
    ASSERT_OK(scan_options_set_strategy(options, given_or(r.strategy, "id")));
    ASSERT_OK(scan_options_set_target(options, r.target));
    ASSERT_OK(scan_options_set_order(options, r.order));
    ASSERT_OK(scan_options_set_threads(options, r.threads));
    ASSERT_OK(scan_jit_compile(program, options, &kernel));
    scan_options_free(options);
    scan_program_free(program);
    return kernel;
}

/* The first is in memory and on disk when the second is asked for. Then each must find its own entry. */
static void expect_two_entries(recipe first, recipe second)
{
    scan_kernel *held = compiled(first);
    scan_kernel_free(compiled(second));
    scan_kernel_free(held);
    ASSERT_COUNT(COMPILES, 2);
    cr_assert_eq(folder_list("*").files, 2);
    scan_kernel_free(compiled(first));
    scan_kernel_free(compiled(second));
    ASSERT_COUNT(DISK_HITS, 2);
}

Test(key, has_the_type)
{
    expect_two_entries((recipe){0}, (recipe){.dtype = "f32"});
}

Test(key, tells_apart_types_of_one_size)
{
    expect_two_entries((recipe){.initial = "0"}, (recipe){.initial = "0", .dtype = "i64"});
}

Test(key, has_the_direction)
{
    expect_two_entries((recipe){0}, (recipe){.direction = "backward"});
}

Test(key, has_the_sign_of_zero)
{
    expect_two_entries((recipe){0}, (recipe){.initial = "-0.0"});
}

Test(key, has_the_last_bit_of_a_constant)
{
    expect_two_entries((recipe){.initial = "1.0"}, (recipe){.initial = "1.0000000000000002"});
}

Test(key, has_the_operation)
{
    expect_two_entries((recipe){0}, (recipe){.step = "s * x[i, k]"});
}

Test(key, has_the_order_of_operands)
{
    expect_two_entries((recipe){.step = "s - x[i, k]"}, (recipe){.step = "x[i, k] - s"});
}

Test(key, has_the_strategy)
{
    expect_two_entries((recipe){0}, (recipe){.strategy = "mapPar"});
}

Test(key, has_the_arguments_of_a_rule)
{
    expect_two_entries((recipe){.strategy = "vectorize(2)"}, (recipe){.strategy = "vectorize(4)"});
}

Test(key, has_the_layout)
{
    expect_two_entries((recipe){0}, (recipe){.order = SCAN_ORDER_FORTRAN});
}

Test(key, has_the_processor)
{
#ifdef __x86_64__
    expect_two_entries((recipe){0}, (recipe){.target = "x86-64"});
#else
    expect_two_entries((recipe){0}, (recipe){.target = "aarch64"});
#endif
}

static scan_term *sum_to_difference(scan_loop *loop, scan_term *term, void *context)
{
    (void)context;
    if (!scan_term_is(term, SCAN_OP_ADD) || scan_term_dtype(term) != SCAN_F64)
        return NULL;
    scan_term *operands[] = {scan_term_operand(term, 0), scan_term_operand(term, 1)};
    return scan_term_apply(loop, SCAN_OP_SUB, 2, operands);
}

static bool subtract_if_asked(scan_loop *loop, int count, const char *const *arguments, void *is_asked)
{
    (void)count, (void)arguments;
    return !*(bool *)is_asked || scan_loop_replace(loop, sum_to_difference, NULL);
}

Test(key, has_what_a_plug_in_did_and_not_just_its_name)
{
    static bool is_asked;
    ASSERT_OK(scan_register_rule("subtract", "", subtract_if_asked, &is_asked));
    scan_kernel *adding = compiled((recipe){.strategy = "subtract"});
    is_asked = true;
    scan_kernel *subtracting = compiled((recipe){.strategy = "subtract"});
    ASSERT_COUNT(COMPILES, 2);
    cr_assert(sums_run(adding, 0, 3, SCAN_ORDER_C));
    cr_assert_not(sums_run(subtracting, 0, 3, SCAN_ORDER_C));
    scan_kernel_free(adding);
    scan_kernel_free(subtracting);
}

Test(key, lacks_what_does_not_shape_the_code)
{
    scan_kernel_free(compiled((recipe){.strategy = "mapPar"}));
    scan_kernel_free(compiled((recipe){.strategy = "map |-> mapPar", .step = "s+x[i,k] # a comment\n", .threads = 3}));
    ASSERT_COUNT(COMPILES, 1);
    ASSERT_COUNT(DISK_HITS, 1);
}
