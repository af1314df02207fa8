/* The scenarios for split kernels. */
#include "group/scenario.h"
#include "trial.h"

#include <stdio.h>
#include <string.h>

static void expect_verdict(world *w, split_verdict expected, const split_trial *test, const char *words)
{
    if (!EXPECT(w, split_trial_run(w->group, test) == expected && strstr(split_trial_message(), words)))
        fprintf(stderr, "%s, split \"%s\": %s\n", test->text ? test->text : test->case_file, test->split,
                split_trial_message());
}

#define EXPECT_SPLIT(w, ...) expect_verdict(w, SPLIT_SAME, &(split_trial){__VA_ARGS__}, "")

/* As nearly square as the members allow. */
static const char *grid_of(const world *w, const char *first, const char *second)
{
    static _Thread_local char sizes[64];
    int rows = w->size % 2 ? 1 : 2;
    snprintf(sizes, sizeof sizes, "%s=%d, %s=%d", first, (int)w->size / rows, second, rows);
    return sizes;
}

static void the_tridiagonal_solver_splits_both_ways(world *w)
{
    EXPECT_SPLIT(w, .case_file = "core/tridiag.scan", .sizes = "n=37 nz=9", .split = "n");
    EXPECT_SPLIT(w, .case_file = "core/tridiag.scan", .sizes = "n=301 nz=9", .split = "nz");
    EXPECT_SPLIT(w, .case_file = "core/tridiag.scan", .sizes = "n=301 nz=2", .split = grid_of(w, "nz", "n"),
                 .layout = {.order = ORDER_FORTRAN});
}

static void vertical_advection_splits_both_ways(world *w)
{
    const char *file = "core/vertical_advection.scan";
    EXPECT_SPLIT(w, .case_file = file, .sizes = "nx=11 ny=7 nz=6", .split = grid_of(w, "nx", "ny"),
                 .layout = {.order = ORDER_FORTRAN, .padding = 2});
    EXPECT_SPLIT(w, .case_file = file, .sizes = "nx=3 ny=50 nz=9", .split = "nz");
}

static void horizontal_diffusion_splits_into_rows_and_blocks(world *w)
{
    const char *file = "physics/horizontal_diffusion.scan";
    EXPECT_SPLIT(w, .case_file = file, .sizes = "nx=9 ny=8 nz=3", .split = "nx");
    EXPECT_SPLIT(w, .case_file = file, .sizes = "nx=17 ny=14 nz=5", .split = grid_of(w, "nx", "ny"));
}

static void global_reductions_keep_their_bits(world *w)
{
    EXPECT_SPLIT(w, .sizes = "n=41 nz=5", .split = "n",
                 .text = "program p(q: f64[n, nz]) -> (q: f64[n, nz], total, most: f64, count: i64) {\n"
                         "  total = reduce(add, 0.0) i in n { reduce(add, 0.0) k in nz { q[i, k] } }\n"
                         "  most = reduce(max, -inf) i in n, k in nz { q[i, k] }\n"
                         "  count = reduce(add, 7) i in n where q[i, 0] > 0.0 { i }\n"
                         "  q = q / total }");
}

static void zero_near_the_end(const char *name, const scan_array *whole)
{
    if (strcmp(name, "d") == 0)
        array_set(whole, array_count(whole) - 2, 0);
}

/* The message has global indices, and parts that wait for the failing one's state are not left waiting. */
static void a_fault_in_one_part_is_an_error_in_all(world *w)
{
    split_trial test = {.sizes = "n=200 nz=8",
                        .low = 1,
                        .high = 9,
                        .adjust = zero_near_the_end,
                        .text = "program p(d: i64[n, nz]) -> (y: i64[n, nz]) { y = map i in n {\n"
                                "  scan k in nz backward with (s = 0) { s = s + 99 // d[i, k] } } }"};
    for (int way = 0; way < 2; way++) {
        test.split = way ? "nz" : "n";
        expect_verdict(w, SPLIT_FAULTED, &test, "i = 199, k = 6");
    }
}

static void errors_in_the_whole_shapes_touch_nothing(world *w)
{
    expect_verdict(w, SPLIT_FAULTED,
                   &(split_trial){.case_file = "core/vertical_advection.scan",
                                  .sizes = "nx=2 ny=2 nz=1",
                                  .split = "nz",
                                  .backend = SCAN_BACKEND_INTERPRETER},
                   "has 1 level");
}

enum { COLUMNS = 2, LEVELS = 3, ARGUMENTS = 3 };

typedef enum mistake {
    NO_MISTAKE,
    LONG_OUTPUT,
    FEW_LEVELS,
    OTHER_TYPE,
    OTHER_SCALAR,
    OVERLAP,
    NEGATIVE_EXTENT
} mistake;

typedef struct member_arguments {
    double x[COLUMNS * LEVELS], scale, y[(COLUMNS + 1) * LEVELS];
    int64_t shapes[2][2];
} member_arguments;

/* Only the last member makes the mistake. */
static scan_status run_with(world *w, scan_split_kernel *kernel, mistake made)
{
    member_arguments memory[MOST_MEMBERS];
    scan_array args[MOST_MEMBERS][ARGUMENTS];
    for (int local = 0; local < w->local; local++) {
        mistake own = w->first + local == w->size - 1 ? made : NO_MISTAKE;
        member_arguments *m = &memory[local];
        int64_t levels = LEVELS - (own == FEW_LEVELS);
        *m = (member_arguments){
            .x = {1},
            .scale = own == OTHER_SCALAR ? 3 : 2,
            .shapes = {{own == NEGATIVE_EXTENT ? -1 : COLUMNS, levels}, {COLUMNS + (own == LONG_OUTPUT), levels}}};
        args[local][0] = scan_array_f64(m->x, 2, m->shapes[0], NULL);
        args[local][1] = (scan_array){&m->scale, own == OTHER_TYPE ? SCAN_I64 : SCAN_F64, 0, NULL, NULL};
        args[local][2] = scan_array_f64(own == OVERLAP ? m->x : m->y, 2, m->shapes[1], NULL);
    }
    scan_status status = scan_split_kernel_run(kernel, args[0], ARGUMENTS);
    for (int local = 0; local < w->local; local++)
        EXPECT(w, memory[local].y[0] == (status == SCAN_OK ? 2 : 0));
    return status;
}

static void mismatched_blocks_are_errors_in_all_and_touch_nothing(world *w)
{
    scan_program *program = NULL;
    scan_split_kernel *kernel = NULL;
    EXPECT_OK(
        w, scan_program_parse("program p(x: f64[n, nz], scale: f64) -> (y: f64[n, nz]) { y = scale * x }", &program));
    EXPECT_OK(w, scan_group_compile(w->group, program, NULL, "n", &kernel));
    scan_program_free(program);
    char words[80];
    snprintf(words, sizeof words, "member %d: axis 0 of 'y' has 3 elements, but must have 2", (int)w->size - 1);
    EXPECT_OK(w, run_with(w, kernel, NO_MISTAKE));
    for (int again = 0; again < 2; again++)
        EXPECT_ERROR(w, run_with(w, kernel, LONG_OUTPUT), SCAN_ERROR_ARGUMENT, words);
    EXPECT_ERROR(w, run_with(w, kernel, OTHER_TYPE), SCAN_ERROR_ARGUMENT, "'scale' must be f64");
    EXPECT_ERROR(w, run_with(w, kernel, OVERLAP), SCAN_ERROR_ARGUMENT, "'y' overlaps argument 'x'");
    EXPECT_ERROR(w, run_with(w, kernel, NEGATIVE_EXTENT), SCAN_ERROR_ARGUMENT, "cannot have -1 elements");
    EXPECT_ERROR(w, scan_split_kernel_run(kernel, NULL, 0), SCAN_ERROR_ARGUMENT, "'x' is missing");
    if (w->size > 1) {
        EXPECT_ERROR(w, run_with(w, kernel, FEW_LEVELS), SCAN_ERROR_ARGUMENT, "has 2 elements, but 3 in member 0");
        EXPECT_ERROR(w, run_with(w, kernel, OTHER_SCALAR), SCAN_ERROR_USAGE, "same scalar inputs");
    }
    EXPECT_OK(w, run_with(w, kernel, NO_MISTAKE));
    scan_split_kernel_free(kernel);
}

static void a_compilation_that_fails_in_one_process_fails_in_all(world *w)
{
    bool errs = w->first + w->local == w->size;
    scan_program *program = NULL;
    scan_options *options = NULL;
    scan_split_kernel *kernel = NULL;
    EXPECT_OK(w, scan_program_parse("program p(x: f64[n, nz]) -> (y: f64[n, nz]) { y = -x }", &program));
    EXPECT_OK(w, scan_options_new(&options));
    EXPECT_OK(w, scan_options_set_strategy(options, errs ? "fail" : "auto"));
    EXPECT_ERROR(w, scan_group_compile(w->group, program, options, "n", &kernel), SCAN_ERROR_STRATEGY, "in phase 1");
    if (w->local < w->size)
        EXPECT_ERROR(w, scan_group_compile(w->group, program, NULL, errs ? "n" : "nz", &kernel), SCAN_ERROR_USAGE,
                     "split in the same way");
    EXPECT_OK(w, scan_options_set_backend(options, SCAN_BACKEND_C));
    EXPECT_ERROR(w, scan_group_compile(w->group, program, errs ? options : NULL, "n", &kernel), SCAN_ERROR_USAGE,
                 "not through emitted source");
    EXPECT(w, !kernel);
    scan_options_free(options);
    scan_program_free(program);
}

const scenario split_scenarios[] = {SCENARIO(the_tridiagonal_solver_splits_both_ways),
                                    SCENARIO(vertical_advection_splits_both_ways),
                                    SCENARIO(horizontal_diffusion_splits_into_rows_and_blocks),
                                    SCENARIO(global_reductions_keep_their_bits),
                                    SCENARIO(a_fault_in_one_part_is_an_error_in_all),
                                    SCENARIO(errors_in_the_whole_shapes_touch_nothing),
                                    SCENARIO(mismatched_blocks_are_errors_in_all_and_touch_nothing),
                                    SCENARIO(a_compilation_that_fails_in_one_process_fails_in_all),
                                    {NULL, NULL}};
