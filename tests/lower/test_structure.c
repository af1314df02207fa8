/* The shape of lowered programs: lanes, threads, temporaries, checks and size. */
#include "support/calls.h"
#include "support/compare.h"

#include <glob.h>
#include <regex.h>
#include <stdio.h>

static char *lowered(const scan_program *program, int order, const char *strategy)
{
    return program_emitted(program, "lanes", (scan_order)order, strategy, "avx2");
}

static int count_lines(const char *text, const char *pattern)
{
    regex_t expression;
    regmatch_t match;
    cr_assert_eq(regcomp(&expression, pattern, REG_EXTENDED | REG_NEWLINE), 0);
    int count = 0;
    for (; text && regexec(&expression, text, 1, &match, 0) == 0; count++)
        text = strchr(text + match.rm_eo, '\n');
    regfree(&expression);
    return count;
}

Test(structure, each_physics_case_runs_in_lanes_and_threads)
{
    glob_t files;
    cr_assert_eq(glob(CASES_DIR "/physics/*.scan", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *file = files.gl_pathv[i] + strlen(CASES_DIR "/");
        scan_program *program = program_from_case(file);
        for (int order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++) {
            char *code = lowered(program, order, NULL);
            int in_lanes = count_lines(code, ": f64x[0-9]+ = [^ ]+ [-+*/] ");
            int scalar = count_lines(code, ": f64 = [^ ]+ [-+*/] ");
            cr_expect_gt(count_lines(code, "<parallel>"), 0, "%s has no threads in order %d", file, order);
            cr_expect_gt(in_lanes, scalar, "%s in order %d has %d vector and %d scalar operations", file, order,
                         in_lanes, scalar);
            scan_text_free(code);
        }
        scan_program_free(program);
    }
    globfree(&files);
}

Test(structure, two_sweeps_need_one_stage_and_no_field_sized_temporary)
{
    static const char field_sized[] = "= buffer\\((.*[^a-z])?n[^a-z]";
    scan_program *program = program_from_case("core/tridiag_two_sweeps.scan");
    for (int order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++) {
        char *fused = lowered(program, order, NULL), *as_written = lowered(program, order, "id");
        cr_assert_eq(count_lines(fused, "<parallel>"), 1);
        cr_assert_eq(count_lines(fused, field_sized), 0, "%s", fused);
        cr_assert_eq(count_lines(as_written, field_sized), 2, "%s", as_written);
        scan_text_free(fused);
        scan_text_free(as_written);
    }
    scan_program_free(program);
}

static int checks_left(scan_program *program)
{
    int count = 0;
    for (int order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++) {
        char *code = lowered(program, order, NULL);
        count += count_lines(code, " check\\(");
        scan_text_free(code);
    }
    scan_program_free(program);
    return count;
}

Test(structure, affine_reads_leave_no_check)
{
    static const char *const files[] = {"core/tridiag.scan",
                                        "core/vertical_advection.scan",
                                        "core/matmul.scan",
                                        "physics/horizontal_diffusion.scan",
                                        "physics/lagrangian_sedimentation.scan",
                                        "physics/longwave.scan",
                                        "semantics/guarded_shift.scan"};
    static const char *const reads[] = {"x[i + 1]",
                                        "x[2 * i]",
                                        "x[i // 2]",
                                        "x[i + h]",
                                        "if i < n { x[(i + 1) % n] } else { 0.0 }",
                                        "x[min(i + 1, n - 1)]",
                                        "x[max(i - 1, 0)]",
                                        "if i > 0 and i < n - 1 { x[i - 1] + x[i + 1] } else { 0.0 }",
                                        "reduce(add, 0.0) j in i..n { x[j - i] }"};
    for (int i = 0; i < COUNT_OF(files); i++)
        cr_expect_eq(checks_left(program_from_case(files[i])), 0, "%s", files[i]);
    for (int i = 0; i < COUNT_OF(reads); i++) {
        char text[256];
        snprintf(text, sizeof text, "program p(x: f64[n], h: i64) -> (y: f64[m]) { y = map i in m { %s } }", reads[i]);
        cr_expect_eq(checks_left(program_from_text(text)), 0, "%s", reads[i]);
    }
}

Test(structure, computed_indices_keep_their_check)
{
    cr_assert_gt(checks_left(program_from_case("physics/fvm_nabla.scan")), 0);
}

static scan_program *stencil_chain(int length)
{
    scan_builder *b = scan_builder_new("chain");
    scan_value n = scan_size(b, "n"), field = scan_input(b, "x", SCAN_F64, SCAN_LIST(n));
    for (int link = 1; link <= length; link++) {
        scan_value one = scan_int(b, 1), halo = scan_int(b, link);
        scan_value i = scan_map(b, NULL, scan_between(halo, scan_sub(n, halo)));
        scan_value sides = scan_add(SCAN_AT(field, scan_sub(i, one)), SCAN_AT(field, scan_add(i, one)));
        scan_yield(b, scan_sub(sides, SCAN_AT(field, i)));
        field = scan_end(b);
    }
    scan_bind(scan_output(b, "y", SCAN_F64, SCAN_LIST(n)), field);
    return program_from_builder(b);
}

Test(structure, a_chain_of_fused_stencils_grows_quadratically)
{
    for (int length = 10; length <= 40; length *= 2) {
        scan_program *program = stencil_chain(length);
        char *code = lowered(program, SCAN_ORDER_C, "repeat(fuse)");
        cr_assert_eq(count_lines(code, "= buffer\\("), 0, "the chain of %d is not fused", length);
        cr_assert_leq(count_lines(code, "="), 3 * length * length);
        scan_text_free(code);
        if (length == 40)
            EXPECT_SAME(.program = program, .sizes = "n=101", .strategy = "repeat(fuse)");
        scan_program_free(program);
    }
}

Test(structure, a_chain_of_100000_nodes_is_lowered_without_recursion)
{
    enum { LENGTH = 100000 };
    scan_builder *b = scan_builder_new("chain");
    scan_value n = scan_size(b, "n"), x = scan_input(b, "x", SCAN_F64, SCAN_LIST(n));
    scan_value y = scan_output(b, "y", SCAN_F64, SCAN_LIST(n));
    scan_value element = SCAN_AT(x, scan_map(b, "i", scan_upto(n))), value = element;
    for (int link = 0; link < LENGTH; link++)
        value = (link % 2 ? scan_add : scan_mul)(value, element);
    scan_yield(b, value);
    scan_bind(y, scan_end(b));
    scan_program *program = program_from_builder(b);
    char *code = lowered(program, SCAN_ORDER_C, NULL);
    int operations = 0;
    for (const char *at = code; *at; at++)
        operations += *at == '=';
    cr_assert_geq(operations, LENGTH);
    scan_text_free(code);
    scan_program_free(program);
}

/* Folding the branch's equal sides leaves v dead, then the fold, and only then the array t. */
Test(structure, a_result_that_folding_leaves_unread_is_dropped)
{
    EXPECT_SAME(.sizes = "n=5 nz=4", .strategy = "id",
                .text = "program p(x: f64[n, nz]) -> (y: i64[n, 3], z: f64[n, nz]) {\n"
                        "  t, y, u = map i in n { map _ in 3 { 1 }, map _ in 3 { 1 }, 1.0 }\n"
                        "  last = fold k in n with (s = 0) { s = s + t[k, 0] }\n"
                        "  z = map i in n {\n"
                        "    v = map k in nz { x[i, k] + f64(last) }\n"
                        "    map k in nz { reduce(max, u[i]) j in nz { if v[k] > 0.0 { u[i] } else { u[i] } } }\n"
                        "  }\n"
                        "}");
}
