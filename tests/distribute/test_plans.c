/* What is exchanged, and what is refused. */
#include "distribute/plan.h"

#include <criterion/criterion.h>
#include <scanjit/group.h>
#include <scanjit/scanjit.h>
#include <stdio.h>
#include <string.h>

static char outcome[4096];

/* Leaves the explanation or the error in `outcome`. A source with no brace names a case. */
static scan_status plan(const char *source, const char *sizes)
{
    char path[4096], *explained = NULL;
    scan_program *program;
    scan_options *options;
    scan_group *group;
    scan_split_kernel *kernel;
    snprintf(path, sizeof path, "%s/%s", CASES_DIR, source);
    cr_assert_eq(strchr(source, '{') ? scan_program_parse(source, &program) : scan_program_parse_file(path, &program),
                 SCAN_OK, "%s", scan_last_error());
    cr_assert_eq(scan_options_new(&options), SCAN_OK);
    cr_assert_eq(scan_options_set_backend(options, SCAN_BACKEND_INTERPRETER), SCAN_OK);
    cr_assert_eq(scan_group_new(4, NULL, 0, &group), SCAN_OK);
    scan_status status = scan_group_compile(group, program, options, sizes, &kernel);
    status = status ? status : scan_split_kernel_explain(kernel, &explained);
    snprintf(outcome, sizeof outcome, "%s", status ? scan_last_error() : explained);
    scan_text_free(explained);
    scan_split_kernel_free(kernel);
    scan_group_free(group);
    scan_options_free(options);
    scan_program_free(program);
    return status;
}

static void expect_phases(const char *source, const char *sizes, const char *phases)
{
    cr_assert_eq(plan(source, sizes), SCAN_OK, "%s", outcome);
    cr_expect_str_eq(strchr(outcome, '\n') + 1, phases, "%s", outcome);
}

static void expect_error(const char *source, const char *sizes, scan_status status, const char *words)
{
    cr_expect(plan(source, sizes) == status && strstr(outcome, words), "%s", outcome);
}

Test(split_plan, halos_are_as_wide_as_the_reads)
{
    expect_phases("core/tridiag.scan", "n", "  compute: x\n");
    expect_phases("physics/horizontal_diffusion.scan", "nz", "  compute: out\n");
    expect_phases("physics/horizontal_diffusion.scan", "nx=2, ny",
                  "  compute: out\n    fetch f, offsets -2 to +2 along nx, offsets -2 to +2 along ny\n");
    expect_phases("core/vertical_advection.scan", "nx=2, ny",
                  "  compute: utens_stage\n    fetch wcon, offsets 0 to +1 along nx\n");
}

Test(split_plan, boundary_conditions_need_only_neighbours)
{
    static const char *const reads[][2] = {
        {"x[max(i - 3, 0)]", "offsets -3 to 0 along n"},
        {"x[(i + 2) % n]", "offsets +2 to +2 along n (periodic)"},
        {"x[if i == 0 { n - 1 } else { i - 1 }]", "offsets -1 to -1 along n (periodic)"},
        {"if i < n - 1 { x[i] } else { x[0] }", "offsets 0 to +1 along n (periodic)"},
        {"x[if i > 0 { i - 1 } else { 1 }]", "offsets -1 to +1 along n"},
        {"x[n - 1]", "indices n - 1 to n - 1 along n"}};
    for (size_t i = 0; i < sizeof reads / sizeof *reads; i++) {
        char source[256], phases[256];
        snprintf(source, sizeof source, "program p(x: f64[n]) -> (y: f64[n]) { y = map i in n { %s } }", reads[i][0]);
        snprintf(phases, sizeof phases, "  compute: y\n    fetch x, %s\n", reads[i][1]);
        expect_phases(source, "n", phases);
    }
}

Test(split_plan, sweeps_are_pipelined_and_write_their_outputs_directly)
{
    expect_phases("core/tridiag.scan", "nz",
                  "  start: cp, dp\n  sweep k along nz, pipelined over i: cp, dp\n"
                  "  start: x\n  sweep k backward along nz, pipelined over i: x\n");
}

Test(split_plan, only_the_additions_of_a_float_sum_take_turns)
{
    expect_phases(
        "program p(q: f64[n, nz]) -> (sum, most: f64) {\n"
        "  sum = reduce(add, 0.0) i in n { column = reduce(add, 0.0) k in nz { q[i, k] }; column }\n"
        "  most = reduce(max, 0.0) i in n, k in nz { q[i, k] } }",
        "n",
        "  compute: column\n  start: sum\n  sweep i along n, one part after another\n    broadcast the last state\n"
        "  start: most\n  reduce i along n, all parts at once\n    broadcast the last state\n  compute: sum, most\n");
}

Test(split_plan, what_two_phases_need_is_computed_once_if_that_is_cheaper)
{
    const char *reduction = "  start: most\n  reduce i along n, all parts at once\n    broadcast the last state\n";
    for (int costly = 0; costly < 2; costly++) {
        char source[256], phases[256];
        snprintf(
            source, sizeof source,
            "program p(x: f64[n]) -> (y: f64[n]) { t = %s(x); most = reduce(max, 0.0) i in n { t[i] }; y = t / most }",
            costly ? "tanh" : "abs");
        snprintf(phases, sizeof phases, "%s%s  compute: y\n", costly ? "  compute: t\n" : "", reduction);
        expect_phases(source, "n", phases);
    }
}

Test(split_plan, what_cannot_be_split_is_refused_with_the_reason)
{
    static const char *const refusals[][3] = {
        {"physics/fvm_nabla.scan", "nv", "along 'nv': 'p' is read on axis 0 at an index that depends on data"},
        {"physics/remap.scan", "nz", "'x' is read on axis 1 at an index that depends on data"},
        {"physics/lagrangian_sedimentation.scan", "nz", "at 's', which is no bounded distance from 'k'"},
        {"program p(x: f64[n]) -> (y: f64[n]) { y = map i in n { x[n - 1 - i] } }", "n",
         "'x' is read on axis 0 at 'n - i - 1', which is no bounded distance from 'i'"},
        {"program p(x: f64[n]) -> (y: f64[n]) { y = map i in n { x[(2 * i + 1) % n] } }", "n", "at '(2 * i + 1) % n'"},
        {"program p(a: f64[n, n]) -> (y: f64[n]) { y = a[0] }", "n", "axes 0 and 1 of 'a' both have that size"},
        {"program p(a: f64[n], b: f64[2 * n]) -> (y: f64[n]) { y = a }", "n", "axis 0 of 'b' has the extent"},
        {"program p(a: f64[n]) -> (y: f64[m]) { y = map i in m { a[i] } }", "n", "'y' and its value are not split on"},
        {"program p(a: f64[n], m: i64) -> (y: f64[n]) { y = a }", "m", "no argument has an axis of that size"},
        {"program p(key: i32[n], w: f64[n]) -> (w: f64[n]) { w = scatter(w) i in n { key[i], 1.0 } }", "n",
         "each iteration of loop 'i' works on the whole of 'w'"},
        {"program p(a: f64[n, m]) -> (y: f64[n, m]) { y = scan i in n with (r = a[0]) {\n"
         "  r = map j in m { r[max(j - 1, 0)] + a[i, j] } } }",
         "n=2, m", "each step of loop 'i' would wait for members along another size"}};
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        expect_error(refusals[i][0], refusals[i][1], SCAN_ERROR_STRATEGY, refusals[i][2]);
}

Test(split_plan, mistakes_in_the_sizes_are_named)
{
    static const char *const mistakes[][2] = {{"nzz", "no size 'nzz' to split; did you mean 'nz'?"},
                                              {"", "character 1 should be a name"},
                                              {"n nz", "character 3 should be a comma"},
                                              {"n=0, nz", "character 3 should be a positive count"},
                                              {"n, nz", "need a count of parts"},
                                              {"n=3, nz", "do not multiply to the group's 4 members"},
                                              {"n=2", "do not multiply"},
                                              {"n=2, n", "listed twice"},
                                              {"a=1, b=1, c=1, d", "at most 3 sizes"}};
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        expect_error("core/tridiag.scan", mistakes[i][0], SCAN_ERROR_USAGE, mistakes[i][1]);
}

static void explain_first_piece(arena *memory, void *context)
{
    split_plan *made = split_plan_make(memory, context, grid_parse(memory, "n", 2));
    scan_options *options;
    char *explained;
    cr_assert_eq(scan_options_new(&options), SCAN_OK);
    cr_assert_eq(scan_options_force_strategy(options, "auto"), SCAN_OK);
    cr_assert_eq(scan_options_set_target(options, "zen3"), SCAN_OK);
    cr_assert_eq(scan_options_set_order(options, SCAN_ORDER_FORTRAN), SCAN_OK);
    cr_assert_eq(scan_explain(made->pieces.at[0]->program, options, &explained), SCAN_OK, "%s", scan_last_error());
    cr_expect_not_null(strstr(explained, "interchange @ loop(i.in)"), "%s", explained);
    scan_text_free(explained);
    scan_options_free(options);
}

Test(split_plan, a_members_block_is_tiled_like_a_whole_field)
{
    scan_program *program;
    cr_assert_eq(scan_program_parse_file(CASES_DIR "/core/tridiag_two_sweeps.scan", &program), SCAN_OK);
    cr_expect_eq(arena_guard(explain_first_piece, program), SCAN_OK, "%s", scan_last_error());
    scan_program_free(program);
}
