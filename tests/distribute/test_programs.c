/* Programs that each need another part of the planner, on threads. */
#include "base/memory.h"
#include "group/scenario.h"
#include "trial.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(split, .timeout = 300);

static void expect_same(int members, split_trial test)
{
    scan_group *group;
    cr_assert_eq(scan_group_new(members, NULL, 0, &group), SCAN_OK);
    split_verdict verdict = split_trial_run(group, &test);
    scan_group_free(group);
    cr_expect_eq(verdict, SPLIT_SAME, "%s, split \"%s\": %s", test.text ? test.text : test.case_file, test.split,
                 split_trial_message());
}

#define COMPILED(members, ...) expect_same(members, (split_trial){__VA_ARGS__})
#define INTERPRETED(members, ...) \
    expect_same(members, (split_trial){.backend = SCAN_BACKEND_INTERPRETER, .mix_layouts = true, __VA_ARGS__})

Test(split, the_scenarios_hold_on_threads)
{
    const char *failed = scenarios_run_on_threads(split_scenarios, 4);
    cr_assert_null(failed, "%s", failed);
}

Test(split, an_integer_from_an_earlier_piece_may_have_any_value)
{
    INTERPRETED(2, .sizes = "n=6", .split = "n", .low = 1, .high = 9,
                .text = "program p(a: i64[n]) -> (b: i64[n]) {\n"
                        "  top = reduce(max, 0) v in a { v }\n"
                        "  b = map i in n { a[i] + min(top, 3) }\n"
                        "}");
}

Test(split, a_range_past_every_block_is_computed_whole)
{
    static const char *const starts[] = {"i64(inf) - n", "1125899906842624 - n"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "program p(a: i64[n]) -> (y: i64) { lo = %s; t = map j in lo..lo + 3 { j - lo }; y = t[lo + 2] }",
                 starts[i]);
        INTERPRETED(2, .sizes = "n=6", .split = "n", .text = text);
    }
}

Test(split, columns_near_the_ends_of_i64_go_through_a_sweep)
{
    static const char *const starts[] = {"9223372036854775807 - 300", "-9223372036854775807"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        char text[512];
        snprintf(text, sizeof text,
                 "program p(a: i64[n]) -> (y: i64[300]) {\n"
                 "  lo = %s\n"
                 "  t = map j in lo..lo + 300 { fold k in n with (s = j - lo) { s = 3 * s + a[k] } }\n"
                 "  y = map j in 300 { t[lo + j] }\n"
                 "}",
                 starts[i]);
        INTERPRETED(2, .sizes = "n=6", .split = "n", .text = text);
        COMPILED(2, .sizes = "n=6", .split = "n", .text = text);
    }
}

static void make_depths(const char *name, const scan_array *whole)
{
    for (int64_t i = 0; strcmp(name, "wet") == 0 && i < array_count(whole); i++)
        array_set(whole, i, (double)(i % 8));
}

Test(split, the_cases_split_by_columns_and_by_levels)
{
    static const char *const cases[][2] = {
        {"core/fold_then_broadcast.scan", "n=9 nz=7"},       {"core/geopotential.scan", "n=9 nz=7"},
        {"core/tridiag_two_sweeps.scan", "n=140 nz=7"},      {"physics/longwave.scan", "n=9 nz=7 ng=3"},
        {"physics/ocean_diffusion.scan", "n=140 nz=7 nt=2"}, {"wide/species_solve.scan", "n=5 nz=7"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (int way = 0; way < 3; way++)
            INTERPRETED(6, .case_file = cases[i][0], .sizes = cases[i][1], .low = 0.5, .high = 2, .adjust = make_depths,
                        .split = (const char *[]){"n", "nz", "nz=3, n=2"}[way]);
    INTERPRETED(3, .case_file = "core/pass_order.scan", .sizes = "nz=7", .split = "nz");
    INTERPRETED(3, .case_file = "core/projection_fold_merge.scan", .sizes = "nz=7", .split = "nz");
    INTERPRETED(3, .case_file = "collective/affine.scan", .sizes = "n=17", .split = "n");
    INTERPRETED(4, .case_file = "core/matmul.scan", .sizes = "n=5 m=6 o=7", .split = "n=2, m=2");
    INTERPRETED(8, .case_file = "core/matmul.scan", .sizes = "n=5 m=6 o=7", .split = "n=2, m=2, o=2");
    INTERPRETED(3, .case_file = "physics/lagrangian_sedimentation.scan", .sizes = "n=5 nz=6", .split = "n");
    INTERPRETED(3, .case_file = "physics/remap.scan", .sizes = "n=5 nz=6 m=4", .split = "m");
    INTERPRETED(3, .case_file = "physics/fvm_nabla.scan", .sizes = "nv=5 ne=5 nz=6 slots=3", .split = "nz", .high = 5);
    INTERPRETED(3, .case_file = "wide/gather.scan", .sizes = "n=9 length=9", .split = "n", .high = 3);
}

static void make_atmosphere(const char *name, const scan_array *whole)
{
    static const struct {
        const char *name;
        double scale;
    } scales[] = {{"theta", 300}, {"qv", 0.01}, {"qc", 0.001}, {"qr", 0.002}, {"dt", 40}};
    for (int64_t i = 0; i < array_count(whole); i++) {
        for (size_t s = 0; s < sizeof scales / sizeof *scales; s++)
            if (strcmp(name, scales[s].name) == 0)
                array_set(whole, i, scales[s].scale * array_get(whole, i));
        if (strcmp(name, "z") == 0) {
            int64_t column = i / whole->shape[1];
            array_set(whole, i, (double)((i % whole->shape[1]) * 50 * (1 + column)));
        }
    }
}

/* Each column takes its own number of steps, in each of which its levels exchange halos. */
Test(split, kessler_splits_by_levels)
{
    COMPILED(3, .case_file = "physics/kessler.scan", .sizes = "n=6 nz=9", .split = "nz", .low = 0.9, .high = 1,
             .adjust = make_atmosphere);
}

Test(split, a_loop_over_time_exchanges_halos_in_each_step)
{
    COMPILED(3, .sizes = "n=23 steps=5", .split = "n",
             .text = "program heat(u: f64[n], steps: i64) -> (u: f64[n], history: f64[steps, n]) {\n"
                     "  history, u = scan t in steps with (v = u) {\n"
                     "    v = map i in n { 0.25 * (v[(i - 1) % n] + v[(i + 1) % n]) + 0.5 * v[i] + f64(t * i) }\n"
                     "    v[0] = 1.0 } final (v) }");
}

Test(split, an_iteration_ends_on_a_global_residual)
{
    COMPILED(4, .sizes = "nx=9 ny=8", .split = "nx=2, ny=2",
             .text = "program jacobi(u: f64[nx, ny]) -> (u: f64[nx, ny], count: i64) {\n"
                     "  u, count = while change > 0.01 with (v = u, count = 0, change = 1.0) {\n"
                     "    w = map i in nx, j in ny {\n"
                     "      if i == 0 or j == 0 or i == nx - 1 or j == ny - 1 { v[i, j] }\n"
                     "      else { 0.25 * (v[i - 1, j] + v[i + 1, j] + v[i, j - 1] + v[i, j + 1]) } }\n"
                     "    change = reduce(max, 0.0) i in nx, j in ny { abs(w[i, j] - v[i, j]) }\n"
                     "    v, count = w, count + 1 } final (v, count) }");
}

Test(split, an_update_in_place_reads_old_values_across_the_cuts)
{
    COMPILED(3, .sizes = "n=30 nz=3", .split = "n",
             .text =
                 "program p(u: f32[n, nz], top: f32[nz]) -> (u: f32[n, nz], top: f32[nz]) {\n"
                 "  u, top = map i in 2..n - 1, k in nz { u[i - 2, k] - u[i + 1, k] * u[0, k] + top[k] }, u[n - 1] }");
}

Test(split, ranges_may_come_from_scalars_and_from_each_column)
{
    INTERPRETED(4, .sizes = "n=140 nz=9 first=2 past=7 w=2", .split = "nz", .adjust = make_depths,
                .text =
                    "program p(q: f64[n, nz], wet: i32[n], first, past, w: i64)\n"
                    "    -> (part, mean: f64[n, nz], total: f64[n], half: f64[n, nz - 1]) {\n"
                    "  part = map i in n { scan k in first..past backward with (s = q[i, past]) { s = s * q[i, k] } }\n"
                    "  mean = map i in n, k in w..nz - w { reduce(add, 0.0) s in -w..w + 1 { q[i, k + s] } }\n"
                    "  total = map i in n { if wet[i] > 1 { fold k in wet[i] with (s = 0.0) { s = s + q[i, k] } }\n"
                    "                       else { -1.0 } }\n"
                    "  half = map i in n { q[i, 1:] + q[i, :nz - 1] } }");
}

Test(split, a_size_may_be_a_scalar_input_or_belong_to_half_levels_only)
{
    const char *given =
        "program p(n: i32, x: f64[n]) -> (y: f64[n]) { y = scan k in n with (s = 0.0) { s = s + x[k] } }";
    INTERPRETED(3, .sizes = "n=11", .split = "n", .text = given);
    INTERPRETED(3, .sizes = "nz=11", .split = "nz",
                .text = "program p(z: f64[nz + 2]) -> (dz: f64[nz + 1]) { dz = z[1:] - z[:nz + 1] }");
}

Test(split, a_scatter_from_split_keys_keeps_its_order)
{
    INTERPRETED(3, .sizes = "n=40 m=4", .split = "n", .high = 4,
                .text = "program p(x: f64[n], key: i32[n], w: f64[m]) -> (w: f64[m]) {\n"
                        "  w = scatter(w, add) i in n { key[i], x[i] } }");
}

static void make_ties(const char *name, const scan_array *whole)
{
    (void)name;
    static const double values[] = {NAN, 0.0, -0.0, 1.0};
    for (int64_t i = 0; i < array_count(whole); i++)
        array_set(whole, i, values[(int)array_get(whole, i)]);
}

Test(split, min_and_max_keep_their_nans_and_the_first_zero)
{
    for (uint64_t seed = 0; seed < 20; seed++)
        INTERPRETED(6, .sizes = "n=4 m=5", .split = "n=2, m=3", .seed = seed, .high = 4, .adjust = make_ties,
                    .text = "program p(x: f32[n, m], start: f32) -> (least, most: f32) {\n"
                            "  least = reduce(min, start) i in n, j in m { x[i, j] }\n"
                            "  most = reduce(max, -1.0) j in m, i in n { -x[i, j] } }");
}

Test(split, a_strategy_applies_to_the_pieces)
{
    COMPILED(2, .case_file = "core/tridiag.scan", .sizes = "n=29 nz=5", .split = "n", .strategy = "vectorize(4)");
}

static const char *const shifting = "program p(x: f64[n], by: i64) -> (y: f64[n], sum: f64) {\n"
                                    "  y = map i in n { x[(i + by) % n] }\n"
                                    "  sum = reduce(add, 0.0) i in n { y[i] } }";

typedef struct ring {
    double x[6], y[6], sums[2];
    int64_t by;
    scan_array args[8];
} ring;

static void make_ring(ring *r)
{
    static const int64_t shapes[] = {4, 2};
    *r = (ring){.x = {0, 1, 2, 3, 4, 5}};
    for (ptrdiff_t member = 0; member < 2; member++) {
        r->args[4 * member] = scan_array_f64(r->x + 4 * member, 1, &shapes[member], NULL);
        r->args[4 * member + 1] = scan_array_i64(&r->by, 0, NULL, NULL);
        r->args[4 * member + 2] = scan_array_f64(r->y + 4 * member, 1, &shapes[member], NULL);
        r->args[4 * member + 3] = scan_array_f64(&r->sums[member], 0, NULL, NULL);
    }
}

static bool has_shifted(const ring *r)
{
    bool right = r->sums[0] == 15 && r->sums[1] == 15;
    for (int i = 0; i < 6; i++)
        right = right && r->y[i] == (double)((i + r->by + 60) % 6);
    return right;
}

Test(split, halos_follow_a_scalar_from_call_to_call)
{
    scan_program *program;
    scan_group *group;
    scan_split_kernel *kernel;
    ring r;
    make_ring(&r);
    cr_assert_eq(scan_program_parse(shifting, &program), SCAN_OK);
    cr_assert_eq(scan_group_new(2, NULL, 0, &group), SCAN_OK);
    cr_assert_eq(scan_group_compile(group, program, NULL, "n", &kernel), SCAN_OK);
    for (r.by = -8; r.by < 9; r.by++) {
        cr_assert_eq(scan_split_kernel_run(kernel, r.args, 4), SCAN_OK, "%s", scan_last_error());
        cr_assert(has_shifted(&r), "by %d", (int)r.by);
    }
    scan_split_kernel_free(kernel);
    scan_group_free(group);
    scan_program_free(program);
}

Test(split, each_allocation_may_fail_without_a_hang)
{
    scan_program *program;
    scan_options *options;
    scan_group *group;
    cr_assert_eq(scan_program_parse(shifting, &program), SCAN_OK);
    cr_assert_eq(scan_options_new(&options), SCAN_OK);
    cr_assert_eq(scan_options_set_backend(options, SCAN_BACKEND_INTERPRETER), SCAN_OK);
    cr_assert_eq(scan_group_new(2, NULL, 0, &group), SCAN_OK);
    long count = 0;
    for (bool has_failed = true; has_failed; count++) {
        scan_split_kernel *kernel;
        ring r;
        make_ring(&r);
        r.by = 1;
        memory_fail_after(count);
        scan_status status = scan_group_compile(group, program, options, "n", &kernel);
        status = status ? status : scan_split_kernel_run(kernel, r.args, 4);
        has_failed = memory_fail_after(-1) < 0;
        cr_assert(has_failed ? strstr(scan_last_error(), "out of memory") && status : !status, "%ld: %s", count,
                  scan_last_error());
        cr_assert(!kernel || (scan_split_kernel_run(kernel, r.args, 4) == SCAN_OK && has_shifted(&r)), "%ld", count);
        scan_split_kernel_free(kernel);
    }
    cr_assert_gt(count, 50);
    scan_group_free(group);
    scan_options_free(options);
    scan_program_free(program);
}

static void spoil_one_element(const char *name, const scan_array *whole)
{
    if (strcmp(name, "a") == 0)
        *(double *)array_element(whole, 17) = -1;
}

static void expect_fault(const char *body, const char *phrase)
{
    char text[512];
    snprintf(text, sizeof text, "program p(a: f64[n, nz]) -> (y: f64[n]) { %s }", body);
    split_trial test = {text, .sizes = "n=7 nz=3", .split = "n", .low = 1, .high = 2};
    expect_same(2, test);
    test.adjust = spoil_one_element;
    scan_group *group;
    cr_assert_eq(scan_group_new(2, NULL, 0, &group), SCAN_OK);
    cr_expect_eq(split_trial_run(group, &test), SPLIT_FAULTED, "%s: %s", body, split_trial_message());
    cr_expect(strstr(split_trial_message(), phrase), "%s: %s", body, split_trial_message());
    scan_group_free(group);
}

Test(split, assertions_hold_though_no_output_needs_them)
{
    expect_fault("y = map i in n { assert a[i] > 0, \"T\"; 1 }", "T, at i = 5");
    expect_fault("assert a > 0, \"T\"; y = map i in n { a[i, 0] }", "T, at element = 5");
    expect_fault("y = map i in n { a[i, 0] }; for i in 1..n { assert a[i - 1, 2] > 0, \"T\" }", "T, at i = 6");
    expect_fault("y = map i in n { a[i, 0] }; if n > 3 { assert a > 0, \"T\" }", "T, at element = 5");
    expect_fault("y = map i in n { a[i, 0] }; assert min(a[:, 2]) > 0, \"T\"", "failed: T");
    expect_fault("t = map i in n { assert a[i, 2] > 0, \"T\"; a[i, 0] }; y = map i in 1..3 { t[i - 1] }",
                 "T, at i = 5");
}

Test(split, an_assertion_that_no_phase_would_test_is_refused)
{
    scan_group *group;
    cr_assert_eq(scan_group_new(2, NULL, 0, &group), SCAN_OK);
    split_trial test = {"program p(a: f64[n]) -> (y: f64[n]) { y = a; if n > 3 { assert a[0] < 9, \"T\" } }",
                        .sizes = "n=7", .split = "n"};
    cr_expect_eq(split_trial_run(group, &test), SPLIT_REFUSED);
    cr_expect(strstr(split_trial_message(), "the assertion \"T\""), "%s", split_trial_message());
    scan_group_free(group);
}

Test(split, checking_mode_gives_global_indices)
{
    setenv("SCAN_CHECK", "1", true);
    expect_fault("y = map i in n { max(0, sqrt(a[i, 2])) }", "gives NaN, at i = 5");
}
