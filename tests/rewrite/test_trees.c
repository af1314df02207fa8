/* reducePar and scanPar. Float programs here work on small whole numbers, so that any grouping gives the same bits. */
#include "outcomes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Past one round of two threads, with a part of a round and a part of a block left over. */
#define LONG_COLUMN "n=600011"

static const char functions[] = "fn compose(f, g) { [g[0] * f[0], g[0] * f[1] + g[1]] }\n"
                                "fn first_nonzero(a, b) { if a != 0 { a } else { b } }\n"
                                "fn larger(a, b) { if b[0] > a[0] { b } else { a } }\n"
                                "fn gcd(a, b) { while y != 0 with (x = a, y = b) { x, y = y, x % y } final (x) }\n";

/* A program on a, b: i64[n], x: f64[n] and keep: bool[n]. It lasts until the next call. */
static subject column(const char *outputs, const char *body)
{
    static char text[2048];
    snprintf(text, sizeof text, "%sprogram p(a, b: i64[n], x: f64[n], keep: bool[n]) -> (%s) {\n%s\n}\n", functions,
             outputs, body);
    return (subject){text, NULL, "n=203"};
}

/* With blocks of 3 a short column has several rounds. */
static void expect_regrouped(subject program, const char *rule)
{
    char strategy[64];
    snprintf(strategy, sizeof strategy, "%s(3) @ loop(k)", rule);
    expect_phrase(explained(program, strategy, "loops"), "parallel");
    EXPECT_SAME(.text = program.text, .sizes = program.sizes, .strategy = strategy, .threads = 1, .mix_layouts = true);
}

Test(trees, a_scan_becomes_rounds_of_parallel_blocks_and_a_remainder)
{
    subject sums = column("y: i64[n]", "y = scan k in n with (s = 0) { s = s + a[k] }");
    const char *loops = explained(sums, "scanPar", "loops");
    expect_phrase(loops, "map k_block in 0..#k_blocks_in_round: parallel\n  map k_lane");
    expect_phrase(loops, "fold k_round in 0..#k_rounds: sequential\n  scan k_carry");
    expect_phrase(loops, "scan k_store in 0..#k_blocks_in_round: parallel");
    expect_phrase(loops, "fold k in 4160 * #k_blocks..n: sequential");
    cr_expect_null(strstr(explained(sums, "scanPar", "temporaries"), " n elements"), "the column is stored twice");
    static const char *const sizes[] = {"n=0", "n=2", "n=3", "n=7"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        EXPECT_SAME(.text = sums.text, .sizes = sizes[i], .strategy = "scanPar(3)");
}

Test(trees, scans_keep_their_values)
{
    static const char *const scans[][2] = {
        {"y: i64[n]", "y = scan k in n with (s = 1) { s = a[k] * s + b[k] }"},
        {"y: i64[n]", "y = scan k in 2..n - 1 backward with (s = 5) { if keep[k] { s = b[k] - 3 * s } }"},
        {"y: i64[n]", "y = scan k in n with (s = 0) { s = if keep[k] { a[k] } else { s + a[k] } }"},
        {"y, z: i64[n]", "y, z = scan k in n with (p = 1, q = 0) { p, q = a[k] * p + q + k, p }"},
        {"y, z: i64[n]", "y, z = scan k in n with (p = 1, q = 0) { p, q = p + a[k], max(q, k * b[k]) }"},
        {"y: i32[n]", "y = scan k in n with (s = i32(0)) { s = max(min(s, i32(a[k] + 5)), i32(b[k] - 2)) }"},
        {"y: bool[n]", "y = scan k in n with (s = false) { s = (s != keep[k]) or a[k] > 2 }"},
        {"y: f64[n]", "y = scan k in n with (s = nan) { if a[k] > 2 { s = 1 / (x[k] - x[k] * f64(b[k])) } }"},
        {"y: f32[n]", "y = scan k in n with (s = f32(2)) { s = fma(f32(a[k] % 3 - 1), s, f32(b[k])) - 1 }"},
        {"y: f64[n]", "y = scan k in n backward with (s = 0.0) { s = floor(x[k]) - s / f64(a[k] % 2 * 2 - 1) }"},
        {"y: i64[n]", "y = scan k in n with (s = 0) { prologue { s = 7 } body { s = s + a[k] } epilogue { s = -s } }"},
        {"y: f64[n]", "y = scan k in n with (s = 0) { s = (s + abs(a[k])); yield x[s % n] / f64(k // (s + 1) + 1) }"},
        {"y: i64[n, 3]", "y = scan k in n with (r = [1, 2, 3]) { r[a[k] % 3] = r[a[k] % 3] + b[k] }"},
        {"a: i64[n], t: i64", "a, t = scan k in n with (s = 0) { s = s + a[k] } final (s)"},
        {"a: i64[n]", "a = scan k in n with (s = 0) { s = s + a[n - 1 - k] }"},
    };
    for (size_t i = 0; i < sizeof scans / sizeof *scans; i++)
        expect_regrouped(column(scans[i][0], scans[i][1]), "scanPar");
}

Test(trees, reductions_keep_their_values_and_their_operands_order)
{
    static const char *const reductions[][2] = {
        {"y: i64", "y = reduce(add, 7) k in n where keep[k] { a[k] * b[k] }"},
        {"y: f64", "y = reduce(min, 9.0) k in a[0]..n - abs(a[1]) where k >= 0 { x[k] }"},
        {"y: i64", "y = reduce(mul, 1) k in n, j in 3 { 2 * a[k] * j + 1 }"},
        {"y: i64[2]", "y = reduce(add, [1, 2]) k in n { [a[k], b[k]] }"},
        {"y: i64[2]", "y = reduce(compose, [3, 4]) k in n where keep[k] { [2 * a[k] + 1, b[k]] }"},
        {"y: i64[2]", "y = reduce(larger, [-9, -1]) k in n, j in 2 { [a[k] * b[k] + j, k] }"},
        {"y: i64", "y = reduce(first_nonzero, 0) k in n where k > 100 { if a[k] > 2 { k } else { 0 } }"},
        {"y: i64", "y = reduce(gcd, 0) k in n { 6 * abs(a[k]) }"},
        {"y: i64", "y = fold k in n backward with (s = 0) { s = 3 * s + a[k] }"},
        {"y: i64[3]", "y = map j in 3 { reduce(add, j) k in n - j { a[k + j] } }"},
    };
    for (size_t i = 0; i < sizeof reductions / sizeof *reductions; i++)
        expect_regrouped(column(reductions[i][0], reductions[i][1]), "reducePar");
}

Test(trees, auto_shares_exact_loops_among_threads)
{
    static const char *const programs[][3] = {
        {"y: i64[n]", "y = scan k in n with (s = 3) { s = s + a[k] }", "scanPar @ loop(k)"},
        {"a: i64[n]", "a = scan k in n backward with (s = 3) { s = a[k] - (2 * b[k] + 1) * s }", "scanPar @ loop(k)"},
        {"y: f64[n]", "y = scan k in 1..n with (s = 0) { if exp(x[k]) > 2 { s = s + 1 }; yield f64(s) }", "scanPar"},
        {"y: i64", "y = fold k in n backward with (s = 0) { s = s + k * a[k] }", "reducePar @ loop(k)"},
        {"y: i64[2]", "y = reduce(compose, [1, 0]) k in n { [2 * a[k] + 1, b[k]] }", "reducePar @ loop(k)"},
    };
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        subject program = column(programs[i][0], programs[i][1]);
        expect_phrase(explained(program, "auto", "rules that fired"), programs[i][2]);
        scan_program *parsed = subject_parse(program);
        expect_reproduced(parsed, "auto", SCAN_ORDER_C);
        EXPECT_SAME(.program = parsed, .sizes = LONG_COLUMN, .threads = i == 1 || i == 2 ? 4 : 2);
        scan_program_free(parsed);
    }
    const char *steps = explained((subject){.case_file = "collective/affine.scan"}, "auto", "rules that fired");
    expect_phrase(steps, "scanPar");
    expect_phrase(steps, "reducePar");
}

Test(trees, a_float_maximum_is_shared_and_keeps_its_nans_and_zeros)
{
    subject zeros = column("y, z: f64", "y = reduce(max, -1.0) k in n { if keep[k] { nan } else { 0 * x[k] } }\n"
                                        "z = reduce(min, nan) k in n { x[k] }");
    expect_phrase(explained(zeros, "auto", "rules that fired"), "reducePar");
    for (uint64_t seed = 0; seed < 4; seed++)
        EXPECT_SAME(.text = zeros.text, .sizes = LONG_COLUMN, .threads = 2, .seed = seed);
}

Test(trees, auto_leaves_inexact_loops_and_loops_in_maps_alone)
{
    static const char *const programs[][2] = {
        {"y: f64[n]", "y = scan k in n with (s = 0.0) { s = s + x[k] }"},
        {"y: f64", "y = fold k in n with (s = 0.0) { s = max(x[k], s) }"},
        {"y: f64", "y = reduce(first_nonzero, 0.0) k in n { x[k] }"},
        {"y: i64[n]", "y = map i in n { reduce(add, 0) k in n { a[k] * b[i] } }"},
        {"y: i64", "y = reduce(add, 0) k in 100 where k < n { a[k] }"},
    };
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        const char *steps = explained(column(programs[i][0], programs[i][1]), "auto", "rules that fired");
        cr_expect(!strstr(steps, "scanPar") && !strstr(steps, "reducePar"), "%s: %s", programs[i][1], steps);
    }
}

static guarded_array *decayed_sums(const guarded_array *input, const char *strategy, int threads, const char *target)
{
    scan_options *options = options_forcing(strategy);
    EXPECT_OK(scan_options_set_threads(options, threads));
    EXPECT_OK(scan_options_set_target(options, target));
    guarded_array *output =
        output_for("program p(x: f64[n]) -> (y: f64[n]) { y = scan k in n with (s = 0.0) { s = 0.9999 * s + x[k] } }",
                   options, input, (test_layout){0});
    scan_options_free(options);
    return output;
}

Test(trees, float_bits_depend_on_neither_threads_nor_vector_width)
{
    guarded_array *input = guarded_new(SCAN_F64, 1, (int64_t[]){900001}, (test_layout){0});
    array_fill(&input->view, 1, 0, 1);
    guarded_array *plain = decayed_sums(input, "id", 1, "host"), *first = decayed_sums(input, "scanPar", 1, "host");
    cr_expect_geq(array_difference(&plain->view, &first->view), 4160, "the blocks have not been regrouped");
    double worst = 0;
    for (int64_t k = 0; k < input->count; k++)
        worst = fmax(worst, fabs(array_get(&first->view, k) / array_get(&plain->view, k) - 1));
    cr_expect_lt(worst, 1e-12);
    for (int threads = 2; threads <= 3; threads++) {
#ifdef __x86_64__
        guarded_array *other = decayed_sums(input, "scanPar", threads, threads == 3 ? "x86-64" : "host");
#else
        guarded_array *other = decayed_sums(input, "scanPar", threads, "host");
#endif
        cr_expect_eq(array_difference(&first->view, &other->view), -1, "with %d threads", threads);
        guarded_free(other);
    }
    guarded_free(first);
    guarded_free(plain);
    guarded_free(input);
}

Test(trees, a_fault_is_the_same_at_any_thread_count)
{
    const char *text = "program p(a: i64[n]) -> (y: i64[n]) {\n"
                       "  y = scan k in n with (s = 0) { s = s + a[a[k]]; yield 1 // (a[k] - 1) }\n"
                       "}\n";
    guarded_array *a = guarded_new(SCAN_I64, 1, (int64_t[]){700000}, (test_layout){0}),
                  *y = guarded_new(SCAN_I64, 1, a->shape, (test_layout){0});
    for (int64_t k = 0; k < a->count; k++)
        array_set(&a->view, k, k % 50000 == 49999 ? (double)-k : k % 30000 == 29999);
    scan_program *program = subject_parse((subject){.text = text});
    char first[400] = "";
    for (int threads = 1; threads <= 4; threads++) {
        scan_options *options = options_forcing("scanPar");
        scan_kernel *kernel = NULL;
        EXPECT_OK(scan_options_set_threads(options, threads));
        EXPECT_OK(scan_jit_compile(program, options, &kernel));
        cr_expect_eq(scan_kernel_run(kernel, (scan_array[]){a->view, y->view}, 2), SCAN_ERROR_RUN);
        if (threads == 1)
            snprintf(first, sizeof first, "%s", scan_last_error());
        cr_expect_str_eq(scan_last_error(), first);
        scan_kernel_free(kernel);
        scan_options_free(options);
    }
    scan_program_free(program);
    guarded_free(y);
    guarded_free(a);
}

Test(trees, steps_that_cannot_be_regrouped_are_refused)
{
    static const char *const refused[][3] = {
        {"y: f64[n]", "y = scan k in n with (s = 1.0) { s = x[k] / s }", "not a sum, product, min, max or affine"},
        {"y: i64[n]", "y = scan k in n with (s = 1) { s = s * s + a[k] }", "affine function of the state 's'"},
        {"y: i64[n]", "y = scan k in n with (s = 1) { s = max(s + a[k], 0) }", "affine function of the state 's'"},
        {"y: i64[n]", "y = scan k in n with (s = 1) { if s > 0 { s = s + a[k] } }", "function of the state 's'"},
        {"y: i64[n]", "y = scan k in n with (s = 1) { s = s + a[s % n] }", "function of the state 's'"},
        {"y, z: i64[n]", "y, z = scan k in n with (p = 1, q = 1) { p, q = p * q, q + 1 }", "depend on each other"},
        {"y: i64[n, 2]", "y = scan k in n with (r = [1, 2]) { r = [r[1], r[0] + a[k]] }", "'r' is an array"},
        {"y: i64[n, 2]", "y = scan k in n with (r = [1, 2]) { r[0] = r[1] + a[k] }", "'r' is an array"},
        {"y: bool[n]", "y = scan k in n with (s = true) { s = s and keep[a[k]] }", "decides whether the step can fail"},
        {"y: i64", "y = fold k in n with (s = 1) { s = s + a[k]; t = 1 // s }", "fails depends on its state"},
    };
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        expect_declined(column(refused[i][0], refused[i][1]), "scanPar", refused[i][2]);
    subject sum = column("y: i64", "y = reduce(add, 0) k in n { a[k] }");
    expect_declined(sum, "scanPar", "it is a reduce, not a scan or a fold");
    expect_declined(sum, "reduceSeq; reducePar", "already decided");
    expect_declined(sum, "reducePar; reducePar @ loop(k)", "already decided");
    expect_declined(sum, "reducePar(2000000000)", "at most");
    expect_declined(grid, "reducePar", "it is a map, not a reduce or a fold");
    expect_declined(matmul, "try(fuseMapReduce); interchange @ loop(row_b); reducePar", "has moved into the loops");
}
