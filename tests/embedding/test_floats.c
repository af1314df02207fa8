/* The caller's floating-point environment is left as it was found, and changes no bit of any result. */
#include "support/folder.h"

#include "base/arena.h"
#include "support/arrays.h"

#include <fenv.h>
#include <omp.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* An odd count leaves idle lanes, and this many are worth two threads. */
enum { COLUMNS = 1003, LEVELS = 17, FLUSH_TO_ZERO_BITS = 0x8040 };

/* Its constants are rounded as they are read and folded. It makes subnormals and infinities, and in lanes that are idle
 * or on the other side of a branch it would divide by zero and take logarithms of negative numbers. */
static const char source[] =
    "program p(x: f64[n, nz]) -> (y: f64[n, nz]) {\n"
    "  y = map i in n {\n"
    "    scan k in nz with (s = 0.1 / 3.0 + 0.7 / 9.0) {\n"
    "      v = x[i, k]\n"
    "      s = s / v + if v > 0 { log(v) + sqrt(v) } else { exp(v * 0.3) }\n"
    "      s = f64(f32(s) * 0.1) + fmod(v, 1.0 / 3.0)\n"
    "      yield if k == 3 { s * (1e-300 * 1e-10) } else if k == 4 { exp(s * 1e9) } else { s }\n"
    "    }\n"
    "  }\n"
    "}";

typedef struct environment {
    int rounding, traps, flags;
    bool flushes;
} environment;

static void enter(environment wanted)
{
    fesetenv(FE_DFL_ENV);
    fesetround(wanted.rounding);
    feraiseexcept(wanted.flags);
    feenableexcept(wanted.traps);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | (wanted.flushes ? FLUSH_TO_ZERO_BITS : 0));
#endif
}

/* The modes and flags in one number. x86 has a second set, for SSE. */
static uint64_t present_environment(void)
{
    uint64_t state = (uint64_t)fegetround() << 32 ^ (uint64_t)fegetexcept() << 24 ^ fetestexcept(FE_ALL_EXCEPT) << 16;
#ifdef __x86_64__
    state ^= _mm_getcsr();
#endif
    return state;
}

typedef struct outcome {
    guarded_array *outputs[2]; /* by back end */
    char *code;
} outcome;

static guarded_array *input;
static scan_options *options;

static void prepare(void)
{
    input = guarded_new(SCAN_F64, 2, (int64_t[]){COLUMNS, LEVELS}, (test_layout){0});
    array_fill(&input->view, 1, -4, 4);
    ASSERT_OK(scan_options_new(&options));
    ASSERT_OK(scan_options_set_threads(options, 2));
    ASSERT_OK(scan_options_set_cache_dir(options, "off"));
}

static void finish(void)
{
    guarded_free(input);
    scan_options_free(options);
}

TestSuite(floats, .init = prepare, .fini = finish, .timeout = SUITE_SECONDS);

/* Criterion computes with floats, so it is called only in the default environment. */
#define IN_ENVIRONMENT(wanted, call)                                                                 \
    do {                                                                                             \
        enter(wanted);                                                                               \
        uint64_t before_ = present_environment();                                                    \
        scan_status status_ = (call);                                                                \
        uint64_t after_ = present_environment();                                                     \
        fesetenv(FE_DFL_ENV);                                                                        \
        ASSERT_OK(status_);                                                                          \
        cr_expect_eq(after_, before_, "%s changed %" PRIx64 " to %" PRIx64, #call, before_, after_); \
    } while (0)

static outcome outcome_in(environment wanted)
{
    outcome made = {0};
    scan_program *program;
    char *tuned;
    IN_ENVIRONMENT(wanted, scan_cache_clear(options));
    IN_ENVIRONMENT(wanted, scan_program_parse(source, &program));
    IN_ENVIRONMENT(wanted, scan_emit(program, options, "lanes", &made.code));
    scan_array args[2] = {input->view};
    for (scan_backend backend = SCAN_BACKEND_JIT; backend <= SCAN_BACKEND_INTERPRETER; backend++) {
        scan_kernel *kernel;
        made.outputs[backend] = guarded_new(SCAN_F64, 2, input->shape, (test_layout){0});
        args[1] = made.outputs[backend]->view;
        ASSERT_OK(scan_options_set_backend(options, backend));
        IN_ENVIRONMENT(wanted, scan_jit_compile(program, options, &kernel));
        IN_ENVIRONMENT(wanted, scan_kernel_run(kernel, args, 2));
        scan_kernel_free(kernel);
    }
    IN_ENVIRONMENT(wanted, scan_tune(program, options, args, 2, 1e-9, NULL, NULL, &tuned, NULL));
    scan_text_free(tuned);
    scan_program_free(program);
    return made;
}

/* OpenMP's other thread has the environment too, as in a model that sets it everywhere. */
static void expect_no_effect_of(environment wanted)
{
    outcome usual = outcome_in((environment){0});
    uint64_t workers_before = 0, workers_after = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        enter(wanted);
        workers_before = present_environment();
    }
    outcome other = outcome_in(wanted);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        workers_after = present_environment();
#ifndef __clang__ /* its OpenMP gives each worker the caller's modes at the start of a region */
    cr_expect_eq(workers_after, workers_before);
#endif
    (void)workers_after, (void)workers_before;
    cr_expect(strcmp(other.code, usual.code) == 0, "the printed code differs");
    for (int i = 0; i < COUNT_OF(usual.outputs); i++) {
        cr_expect_eq(array_difference(&other.outputs[i]->view, &usual.outputs[i]->view), -1, "back end %d", i);
        guarded_free(usual.outputs[i]);
        guarded_free(other.outputs[i]);
    }
    scan_text_free(usual.code);
    scan_text_free(other.code);
}

Test(floats, no_trap_fires)
{
    expect_no_effect_of((environment){.traps = FE_ALL_EXCEPT});
}

Test(floats, rounding_upward)
{
    expect_no_effect_of((environment){.rounding = FE_UPWARD});
}

Test(floats, rounding_toward_zero)
{
    expect_no_effect_of((environment){.rounding = FE_TOWARDZERO});
}

Test(floats, flushing_subnormals_to_zero)
{
    expect_no_effect_of((environment){.flushes = true});
}

Test(floats, raised_flags_stay_raised)
{
    expect_no_effect_of((environment){.flags = FE_ALL_EXCEPT});
}

Test(floats, a_failed_call_restores_the_environment_too)
{
    scan_program *program;
    enter((environment){FE_DOWNWARD, FE_OVERFLOW | FE_INVALID, FE_UNDERFLOW, true});
    uint64_t before = present_environment();
    scan_status status = scan_program_parse("program p() -> (y: f64) { y = 1e300 * 1e300 + z }", &program);
    uint64_t after = present_environment();
    fesetenv(FE_DFL_ENV);
    cr_assert_eq(status, SCAN_ERROR_TYPE);
    cr_assert_eq(after, before);
}

/* OpenMP's threads inherit the environment of the thread that starts them, and then serve the application too. */
Test(floats, threads_that_a_kernel_starts_have_the_callers_modes)
{
    scan_program *program;
    scan_kernel *kernel;
    guarded_array *output = guarded_new(SCAN_F64, 2, input->shape, (test_layout){0});
    ASSERT_OK(scan_program_parse(source, &program));
    ASSERT_OK(scan_jit_compile(program, options, &kernel));
    uint64_t environments[2] = {0};
    enter((environment){.rounding = FE_UPWARD, .traps = FE_INVALID, .flushes = true});
    scan_status status = scan_kernel_run(kernel, (scan_array[]){input->view, output->view}, 2);
#pragma omp parallel num_threads(2)
    environments[omp_get_thread_num()] = present_environment();
    fesetenv(FE_DFL_ENV);
    ASSERT_OK(status);
    cr_expect_eq(environments[1], environments[0]);
    scan_kernel_free(kernel);
    scan_program_free(program);
    guarded_free(output);
}
