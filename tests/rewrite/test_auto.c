/* What `auto` chooses. The targets are named, so that no test depends on the machine that runs it. */
#include "rewrite/outcomes.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const targets[] = {"avx2", "avx512", "zen3", "aarch64"};

typedef struct setting {
    const char *target, *strategy;
    scan_order order;
    int64_t n, nz; /* 0 if unknown */
} setting;

/* The text is overwritten by the next call. */
static const char *section_for(subject source, setting given, const char *heading)
{
    scan_program *program = subject_parse(source);
    scan_options *options = options_forcing(given.strategy ? given.strategy : "auto");
    EXPECT_OK(scan_options_set_target(options, given.target));
    EXPECT_OK(scan_options_set_order(options, given.order));
    EXPECT_OK(scan_options_set_threads(options, 1));
    if (given.n || given.nz) {
        EXPECT_OK(scan_options_set_size(options, "n", given.n));
        EXPECT_OK(scan_options_set_size(options, "nz", given.nz));
    }
    char *explanation = NULL;
    cr_assert_eq(scan_explain(program, options, &explanation), SCAN_OK, "%s", scan_last_error());
    const char *section = section_of(explanation, heading);
    scan_text_free(explanation);
    scan_options_free(options);
    scan_program_free(program);
    return section;
}

static const char *steps_for(const char *text, setting given)
{
    return section_for((subject){.text = text}, given, "strategy that reproduces this");
}

#define EXPECT_NO_STEP(steps, phrase)                                            \
    do {                                                                         \
        const char *steps_ = steps;                                              \
        cr_expect_null(strstr(steps_, phrase), "'%s' is in %s", phrase, steps_); \
    } while (0)

#define COLUMNS(body) "program p(x: f64[n, nz], top: i64[n]) -> (y: f64[n, nz]) { y = map i in n { " body " } }"
#define TOTALS(body) "program p(x: f64[n, nz], top: i64[n]) -> (y: f64[n]) { y = map i in n { " body " } }"

static const char decay[] = COLUMNS("scan k in nz with (s = 0.0) { s = 0.5 * s + exp(x[i, k]) / x[i, k] }");

Test(auto_rule, programs_that_differ_in_spelling_get_one_schedule)
{
    static const char *const alike[][4] = {
        {TOTALS("fold k in 0..top[i] with (s = 0.0) { s = 0.5 * s + x[i, k] }"),
         TOTALS("fold k in 0..top[i] + 1 with (s = 0.0) { s = 0.5 * s + x[i, k] }"),
         TOTALS("fold k in 1..top[i] + 1 with (s = 0.0) { s = 0.5 * s + x[i, k - 1] }"),
         TOTALS("fold k in 0..max(top[i], 0) with (s = 0.0) { s = 0.5 * s + x[i, k] }")},
        {decay, COLUMNS("scan k in 0..nz with (s = 0.0) { v = x[i, k]; s = exp(v) / v + s * 0.5 }"),
         COLUMNS("row = x[i]; scan k in len(row) with (s = 0.0) { s = 0.5 * s + exp(row[k]) / row[k] }"),
         COLUMNS("scan k in nz with (s = 0.0) { s = 0.5 * s + exp(x[i][k]) / x[i, k + 0] }")},
        {TOTALS("reduce(add, 0.0) k in nz { x[i, k] * x[i, k] }"),
         TOTALS("fold k in nz with (s = 0.0) { s = s + x[i, k] * x[i, k] }"),
         TOTALS("reduce(add, 0.0) k in 1..nz + 1 { x[i, k - 1] * x[i, k - 1] }"),
         TOTALS("reduce(add, 0.0) k in x[i] { k * k }")},
    };
    for (int pick = 0; pick < COUNT_OF(alike) * COUNT_OF(targets) * 2; pick++) {
        const char *const *texts = alike[pick / 2 / COUNT_OF(targets)];
        setting given = {targets[pick / 2 % COUNT_OF(targets)], .order = pick % 2 ? SCAN_ORDER_C : SCAN_ORDER_FORTRAN};
        char *first = strdup(steps_for(texts[0], given));
        for (int i = 1; i < 4; i++)
            cr_expect_str_eq(steps_for(texts[i], given), first, "%s on %s: %s, not %s", texts[i], given.target,
                             steps_for(texts[i], given), first);
        free(first);
    }
}

Test(auto_rule, few_columns_get_no_idle_vectors)
{
    for (int i = 0; i < COUNT_OF(targets); i++) {
        expect_phrase(steps_for(decay, (setting){.target = targets[i]}), "vectorize");
        EXPECT_NO_STEP(steps_for(decay, (setting){targets[i], .n = 1, .nz = 400000}), "vectorize");
    }
    setting eight = {"avx512", .order = SCAN_ORDER_FORTRAN, .n = 8, .nz = 60};
    expect_phrase(steps_for(decay, eight), "vectorize(8)");
    EXPECT_NO_STEP(steps_for(decay, eight), "interleave");
}

Test(auto_rule, an_axis_of_one_does_not_take_the_lanes)
{
    static const char slab[] =
        "program p(a, b: f64[l, n, nz]) -> (y: f64[l, n, nz]) { y = map i in l, j in n {\n"
        "  scan k in nz with (s = 0.0) { s = s * 0.5 + a[max(i - 1, 0), j, k] * b[i, j, k] } } }";
    expect_phrase(steps_for(slab, (setting){.target = "avx2"}), "vectorize(4) @ loop(j)");
    EXPECT_NO_STEP(steps_for(slab, (setting){"avx2", .n = 1, .nz = 48}), "vectorize(4) @ loop(j)");
}

Test(auto_rule, only_rows_that_are_read_and_that_fit_the_cache_are_staged)
{
    static const char top_levels[] = TOTALS("reduce(add, 0.0) k in 0..min(top[i], nz) { x[i, k] }");
    static const char tracers[] =
        "program p(q: f64[n, nz, 60]) -> (y: f64[n, nz, 60]) {\n"
        "  y = map e in n { most = reduce(max, 0.0) i in nz, k in 60 { q[e, i, k] }; q[e] / most } }";
    for (int i = 0; i < COUNT_OF(targets); i++) {
        EXPECT_NO_STEP(steps_for(top_levels, (setting){.target = targets[i]}), "stage");
        EXPECT_NO_STEP(steps_for(tracers, (setting){targets[i], .n = 2, .nz = 50000}), "stage");
        EXPECT_NO_STEP(steps_for(decay, (setting){targets[i], .n = 64, .nz = 400000}), "stage @");
    }
    expect_phrase(section_for(tridiag, (setting){.target = "zen3"}, "strategy that reproduces this"), "stage");
}

Test(auto_rule, the_type_that_does_the_work_sets_the_width)
{
    static const char text[] =
        "program p(x: f32[n, nz]) -> (y: f32[n, nz]) { y = map i in n { scan k in nz with (s = 0.0) {\n"
        "  rate = if x[i, k] > 1 { 40.0 } else { 7.0 }\n"
        "  s = s + exp(x[i, k]) * f32(rate) } } }";
    expect_phrase(steps_for(text, (setting){"avx512", .order = SCAN_ORDER_FORTRAN}), "vectorize(16)");
}

Test(auto_rule, a_map_of_which_little_is_read_is_not_stored)
{
    const subject few = {TOTALS("t = pow(x[i], 0.2857); t[top[i]] - t[top[i] + 1]"), .sizes = "n=13 nz=9"};
    const subject all = {COLUMNS("t = pow(x[i], 0.2857); map k in nz { t[k] - t[0] + t[nz - 1 - k] }"),
                         .sizes = "n=13 nz=9"};
    cr_expect_str_eq(section_for(few, (setting){.target = "avx2"}, "temporaries"), "none");
    expect_phrase(section_for(all, (setting){.target = "avx2"}, "temporaries"), "t: ");
    expect_phrase(section_for(few, (setting){"avx2", .strategy = "try(fuseAll)"}, "temporaries"), "t: ");
    EXPECT_SAME(.text = few.text, .sizes = few.sizes, .low = 1, .high = 7);
}

Test(auto_rule, a_maximum_of_floats_gets_threads)
{
    expect_phrase(steps_for("program p(u: f64[n]) -> (y: f64) { y = reduce(max, 0.0) i in n { abs(u[i]) } }",
                            (setting){.target = "avx2"}),
                  "reducePar");
}

Test(auto_rule, explain_gives_each_estimate_and_the_reason)
{
    const char *heading = "candidates for loop i, in cycles an iteration on zen3";
    const char *table = section_for(tridiag, (setting){"zen3", .order = SCAN_ORDER_FORTRAN}, heading);
    expect_phrase(table, "auto(scalar) ");
    expect_phrase(table, "auto(lanes, 8) ");
    const char *winner = strchr(table, '\n') + 1,
               *reason = strstr(winner, "chosen: it has the least estimate; bound by ");
    cr_expect(strncmp(winner, "auto(sunk, ", 11) == 0 && reason && reason < strchr(winner, '\n'), "%s", table);
    const subject sums = {.text = COLUMNS("scan k in nz with (s = 0.0) { s = s + x[i, k] }")};
    expect_phrase(section_for(sums, (setting){"zen3", .order = SCAN_ORDER_FORTRAN}, heading), "bound by memory");
    expect_phrase(section_for((subject){.text = decay}, (setting){.target = "zen3"}, heading), "bound by instructions");
}

Test(auto_rule, columns_between_scalar_inputs_get_the_schedule_of_their_arrays)
{
    const char *text = "program p(a, b: f64[n, nz], its, ite: i64) -> (y: f64[n, nz]) {\n"
                       "  y = map i in its..ite { scan k in nz with (s = 0.0) { s = (a[i, k] - s) / b[i, k] } } }";
    const setting wide = {"zen3", .order = SCAN_ORDER_FORTRAN, .n = 65536, .nz = 60};
    const setting narrow = {"zen3", .order = SCAN_ORDER_FORTRAN, .n = 1, .nz = 200};
    expect_phrase(steps_for(text, wide), "interchange");
    EXPECT_NO_STEP(steps_for(text, narrow), "interchange");
}

Test(auto_rule, a_search_gets_several_vectors_and_no_tile)
{
    const char *text = "program remap(x: f64[n, nz + 1], q: f64[n, nz], y: f64[n, m]) -> (mass: f64[n, m]) {\n"
                       "  mass = map i in n { scan j in m with (k = 0) {\n"
                       "    k, from, sum = while k < nz - 1 and x[i, k + 1] < y[i, j]\n"
                       "        with (k = k, from = x[i, k], sum = 0.0) {\n"
                       "      k, from, sum = k + 1, x[i, k + 1], sum + (x[i, k + 1] - from) * q[i, k]\n"
                       "    }\n"
                       "    yield sum + (y[i, j] - from) * q[i, k]\n"
                       "  } }\n"
                       "}\n";
    const char *steps = steps_for(text, (setting){.target = "zen3"});
    expect_phrase(steps, "vectorize(4) @ loop(i); interleave(");
    EXPECT_NO_STEP(steps, "split");
}

Test(auto_rule, a_family_can_be_asked_for)
{
    const char *steps = steps_for(decay, (setting){"avx2", "auto(lanes, 12)", SCAN_ORDER_FORTRAN, 0, 0});
    expect_phrase(steps, "vectorize(4) @ loop(i); interleave(3) @ loop(i)");
    EXPECT_NO_STEP(steps, "split");
    expect_phrase(steps_for(grid.text, (setting){"avx2", "auto(lanes, 4, i)", SCAN_ORDER_C, 0, 0}),
                  "interchange @ loop(i)");
    expect_declined(grid, "auto(stagd)", "not 'stagd'; did you mean 'staged'?");
    expect_declined(grid, "auto(lanes, 65)", "at most 64");
}

Test(auto_rule, every_family_gives_the_bits_of_the_interpreter)
{
    static const char *const strategies[] = {"auto(scalar)",    "auto(lanes, 6)",   "auto(sunk, 8)",
                                             "auto(staged, 2)", "auto(stepped, 8)", "auto(jammed, 16)"};
    const subject programs[] = {tridiag, matmul, kinds};
    for (int pick = 0; pick < COUNT_OF(strategies) * COUNT_OF(programs) * 2; pick++) {
        subject program = programs[pick / 2 % COUNT_OF(programs)];
        EXPECT_SAME(.text = program.text, .case_file = program.case_file, .sizes = program.sizes, .low = 1, .high = 2,
                    .strategy = strategies[pick / 2 / COUNT_OF(programs)],
                    .layout.order = pick % 2 ? ORDER_C : ORDER_FORTRAN);
    }
}

Test(auto_rule, a_periodic_neighbour_needs_no_division_in_the_loop)
{
    const subject ring = {
        "program p(a: f64[n], by: i32) -> (y: f64[n]) {\n"
        "  y = map i in n { a[(i + 1) % n] + 2 * a[(i - 3) % n] + 4 * a[(i + i64(by)) % n] + 8 * a[(i + 7) % n] } }",
        NULL, NULL};
    static const char *const sizes[] = {"n=1 by=0",           "n=2 by=-5",           "n=3 by=3",
                                        "n=37 by=2147483647", "n=37 by=-2147483648", "n=0 by=1"};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        EXPECT_SAME(.text = ring.text, .sizes = sizes[i], .strategy = i % 2 ? "vectorize(4)" : "id");
    EXPECT_SAME(.text = "program p(a: f64[m]) -> (y: f64[n]) { y = map i in n { a[(i + 1) % m] } }",
                .sizes = "n=20 m=3");
    cr_expect_eq(count_in_code(ring, "id", "llvm", "srem"), 0);
}

Test(auto_rule, three_collapsed_loops_need_no_division)
{
    const subject cube = {
        "program p(a: f64[l, m, n]) -> (y: f64[l, m, n]) { y = map i in l, j in m, k in n { a[i, j, k] + 1 } }", NULL,
        "l=3 m=5 n=7"};
    cr_expect_eq(count_in_code(cube, "auto", "lanes", "//"), 0);
    EXPECT_SAME(.text = cube.text, .sizes = cube.sizes, .layout.padding = 1,
                .strategy = "collapse @ loop(j); collapse @ loop(i); vectorize(4)");
}

/* Each line is a case, an order, and what the release's `explain` printed for it on a processor with AVX2. */
Test(auto_rule, the_strings_of_the_first_release_take_the_same_steps)
{
    FILE *file = fopen(CASES_DIR "/../rewrite/released_strategies.txt", "r");
    cr_assert_not_null(file);
    char path[128], order, string[4096];
    int count = 0;
    for (; fscanf(file, "%127s %c %4095[^\n]", path, &order, string) == 3; count++) {
        setting given = {"avx2", string, order == 'c' ? SCAN_ORDER_C : SCAN_ORDER_FORTRAN, 0, 0};
        cr_expect_str_eq(section_for((subject){.case_file = path}, given, "strategy that reproduces this"), string,
                         "%s", path);
    }
    cr_expect_gt(count, 20);
    fclose(file);
}

Test(auto_rule, rows_too_short_to_transpose_are_not_staged)
{
    expect_phrase(steps_for(decay, (setting){"zen3", NULL, SCAN_ORDER_C, 40000, 60}), "stage");
    EXPECT_NO_STEP(steps_for(decay, (setting){"zen3", NULL, SCAN_ORDER_C, 40000, 1}), "stage");
}

Test(auto_rule, cheap_rows_whose_lengths_depend_on_the_data_get_no_lanes)
{
    const char *text = "program depths(a: f32[n, nz], top: i32[n]) -> (y: f32[n]) {\n"
                       "  y = map i in n { fold k in min(i64(top[i]), nz) with (s = 0.0) { s = 0.5 * s + a[i, k] } }\n"
                       "}\n";
    EXPECT_NO_STEP(steps_for(text, (setting){"zen3", NULL, SCAN_ORDER_C, 40000, 60}), "vectorize");
    expect_phrase(steps_for(text, (setting){"zen3", NULL, SCAN_ORDER_FORTRAN, 40000, 60}), "vectorize");
}

Test(auto_rule, threads_do_not_share_out_a_very_short_axis)
{
    const char *text = "program ring(a: f32[n, nz]) -> (y: f32[n, nz]) {\n"
                       "  y = map i in n, k in nz { a[i, (k + 1) % nz] + a[i, (k - 1) % nz] }\n"
                       "}\n";
    cr_expect_str_eq(steps_for(text, (setting){"zen3", "auto(scalar)", SCAN_ORDER_C, 400000, 1}), "mapPar @ loop(i)");
}

Test(auto_rule, only_the_innermost_sweeps_of_a_deep_nest_are_peeled)
{
    const char *text = "program deep(x: f64[n]) -> (y: f64) {\n"
                       "  y = 0.0\n"
                       "  for a in n { for b in n { for c in n { for d in n {\n"
                       "    y = 0.5 * y + (if a == 0 or b == 0 or c == 0 or d == 0 { 1.0 } else { x[d] })\n"
                       "  } } } }\n"
                       "}\n";
    cr_expect_str_eq(steps_for(text, (setting){"zen3", NULL, SCAN_ORDER_C, 0, 0}),
                     "peel @ loop(b); peel @ loop(c); peel @ loop(d)");
}
