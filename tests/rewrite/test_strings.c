/* How strategies are spelt, where they come from, and what bad ones do. */
#include "outcomes.h"
#include "support/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Test(strategy_strings, a_rule_has_several_spellings)
{
    static const char *const spellings[] = {"mapPar",
                                            "map |-> mapPar",
                                            "map -> mapPar",
                                            "map→mapPar",
                                            "`mapPar`",
                                            "mapPar()",
                                            "((mapPar))",
                                            "mapPar;",
                                            "(mapPar;) ;",
                                            " \tmapPar\r\n",
                                            "\xEF\xBB\xBFmapPar",
                                            "mapPar\xC2\xA0",
                                            "# threads\nmapPar # and no lanes",
                                            "mapPar\n@\nloop ( i )\n"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        expect_steps(grid, spellings[i], "mapPar @ loop(i)");
}

Test(strategy_strings, axes_that_share_a_name_are_told_apart)
{
    subject shadowed = {
        "program p(a: f64[n, m]) -> (y: f64[n, m]) { y = map i in n { r = a[i]; map i in m { r[i] } } }", NULL,
        "n=13 m=11"};
    expect_loops(shadowed, "mapPar; vectorize(4) @ loop(i:1:1)",
                 "map i:1:0 in 0..n: parallel\n"
                 "  map i:1:1 in 0..m: sequential, vectors of 4 lanes\n"
                 "    map i.in:1:1: 4 lanes");
    expect_steps(shadowed, "mapSeq @ loop(i:1)", "mapSeq @ loop(i:1:0); mapSeq @ loop(i:1:1)");

    static const char *const others[] = {
        "program p(a: i64[n, 4, 4], b: i64[4, 4]) -> (y: i64[4, 4]) { y = reduce(add, b) e in n { a[e] } }",
        "program p(a: f64[n, m]) -> (y: f64[n, m]) {\n"
        "  t = map j in n, i in m { a[j, i] / 3 }\n"
        "  y = map i in n, j in m { t[i, j] + 1 }\n"
        "}"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        scan_program *program = subject_parse((subject){.text = others[i]});
        expect_reproduced(program, "auto", SCAN_ORDER_C);
        expect_reproduced(program, "auto", SCAN_ORDER_FORTRAN);
        scan_program_free(program);
    }
}

Test(strategy_strings, any_name_from_the_builder_can_be_spelt)
{
    static const char *const names[][2] = {{"grid row", "grid_row"}, {"λ", "φ"}, {"i", "i.in"}, {"a:1", "|b"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        scan_builder *b = scan_builder_new("named");
        scan_value n = scan_size(b, "n"), a = scan_input(b, "a", SCAN_F64, SCAN_LIST(n, n));
        scan_value y = scan_output(b, "y", SCAN_F64, SCAN_LIST(n, n));
        scan_value row = scan_map(b, names[i][0], scan_upto(n)), column = scan_map(b, names[i][1], scan_upto(n));
        scan_yield(b, SCAN_AT(a, row, column));
        scan_yield(b, scan_end(b));
        scan_bind(y, scan_end(b));
        scan_program *program = program_from_builder(b);
        expect_reproduced(program, "auto", SCAN_ORDER_C);
        scan_program_free(program);
    }
}

Test(strategy_strings, an_empty_strategy_is_auto)
{
    char steps[1000];
    snprintf(steps, sizeof steps, "%s", explained(tridiag, "auto", "strategy that reproduces this"));
    cr_assert_str_neq(steps, "id");
    expect_steps(tridiag, NULL, steps);
    expect_steps(tridiag, "", steps);
    expect_steps(tridiag, " \n# nothing", steps);
}

Test(strategy_strings, a_syntax_error_points_into_the_string)
{
    expect_declined(grid, "mapPar mapSeq", "strategy:1:8: expected ';', '<+' or '@'\n  mapPar mapSeq\n         ^");
    expect_declined(grid, "mapPar;\n  split(4", "strategy:2:10: expected ')', but the strategy ends here\n    split(4");
    expect_declined(grid, "\xEF\xBB\xBFmap→mapPar !", "strategy:1:12: expected");
    expect_declined(grid, "mapPar)", "1:7: expected no ')' here");
    expect_declined(grid, "mapPar;;", "1:8: expected a rule or a combinator");
    expect_declined(grid, "mapPar <+", "but the strategy ends here");
    expect_declined(grid, "try mapPar", "1:5: expected '('");
    expect_declined(grid, "\xFF", "1:1: expected a rule or a combinator");
    expect_declined(grid, "reduce -> mapPar", "no rule turns 'reduce' into 'mapPar'");
    expect_declined(grid, "try(mapPar @ loop(i:0))", "a loop's number must be positive");
    expect_declined(grid, "try(mapPar @ loop(i:1:8))", "a loop's axis must be from 0 to 7, not '8'");
    expect_declined(grid, "mapPar @ loop(i:1:1)", "there is no loop 'i:1:1'");
}

Test(strategy_strings, arguments_are_checked)
{
    expect_declined(grid, "split", "an argument is missing: it is written split(n|auto)");
    expect_declined(grid, "tile(2, 2, 2)", "1:12: too many arguments: it is written tile(n, m)");
    expect_declined(grid, "split(0)", "needs a positive whole number or 'auto' here, not '0'");
    expect_declined(grid, "split(1.5)", "not '1.5'");
    expect_declined(grid, "split(-1)", "1:7: expected a positive whole number");
    expect_declined(grid, "split(99999999999999999999)", "is too large");
    expect_declined(grid, "vectorize(auto)", "needs a positive whole number here");
    expect_declined(grid, "stream(2)", "needs 'auto' here");
}

Test(strategy_strings, an_unknown_name_suggests_the_nearest)
{
    expect_declined(grid, "vectorise(4)", "unknown rule 'vectorise'; did you mean 'vectorize'?");
    expect_declined(grid, "try(mappar)", "did you mean 'mapPar'?");
    expect_declined(grid, "topdown(id)", "did you mean 'topDown'?");
    expect_declined(grid, "gofaster", "`scanjit rules` lists them");
    expect_declined(grid, "mapPar @ outermots(isMap)", "did you mean 'outermost'?");
    expect_declined(
        matmul, "mapPar @ loop(rowa)",
        "1:15: the strategy fails: there is no loop 'rowa' among row_a, row_b, x, p; did you mean 'row_a'?");
}

Test(strategy_strings, a_program_may_have_no_loops)
{
    const subject scalar = {"program scalar(a: f64) -> (y: f64) { y = 2 * a }", NULL, NULL};
    expect_loops(scalar, "auto", "none");
    expect_declined(scalar, "mapPar", "'mapPar' does not apply: there is no loop to try");
    expect_declined(scalar, "mapPar @ loop(i)", "there is no loop 'i', nor any other");
}

Test(strategy_strings, an_endless_repetition_is_pointed_out)
{
    expect_stopped(grid, "repeat(id)", SCAN_ERROR_LIMIT, "strategy:1:1: the strategy is past its budget");
    expect_stopped(grid, "try(repeat(interchange))", SCAN_ERROR_LIMIT, "strategy:1:5: the strategy is past its budget");
    expect_stopped(matmul, "repeat(fuse); repeat(repeat(mapSeq))", SCAN_ERROR_LIMIT, "strategy:1:15: ");
    expect_stopped(grid, "isMap @ everywhere", SCAN_ERROR_LIMIT, "set SCAN_MAX_STEPS");
}

Test(strategy_strings, a_program_cannot_grow_without_end)
{
    expect_declined(grid, "repeat(split(2))", "past its budget: it splits one loop into more than 16 levels");
    expect_declined(grid, "repeat(split(1000000000))", "past its budget");
    expect_declined(grid, "unroll(1000000000)", "the limit is 1024 copies");
    expect_stopped((subject){"program p(x: f64[n]) -> (y: f64) {\n"
                             "  y = reduce(add, 0.0) a in n, b in n, c in n, d in n, e in n { x[e] }\n"
                             "}",
                             NULL, "n=2"},
                   "tryAll(unroll(7))", SCAN_ERROR_LIMIT, "set SCAN_MAX_CODE");
    setenv("SCAN_MAX_CODE", "20000", 1);
    expect_stopped(matmul, "unroll(1024) @ everywhere", SCAN_ERROR_LIMIT, "set SCAN_MAX_CODE");
}

Test(strategy_strings, deep_brackets_stop_at_a_limit)
{
    static char brackets[100000];
    memset(brackets, '(', sizeof brackets - 1);
    expect_stopped(grid, brackets, SCAN_ERROR_LIMIT, "SCAN_MAX_NESTING");
}

static void expect_heading_and_step(const scan_options *options, const char *heading, const char *step)
{
    scan_program *program = subject_parse(grid);
    char *explanation = NULL;
    EXPECT_OK(scan_explain(program, options, &explanation));
    cr_expect_str_eq(section_of(explanation, heading), step);
    scan_text_free(explanation);
    scan_program_free(program);
}

Test(strategy_strings, the_environment_overrides_the_options_unless_they_force)
{
    scan_options *options = options_forcing(NULL);
    EXPECT_OK(scan_options_set_strategy(options, "split(2)"));
    setenv("SCAN_STRATEGY", "", 1);
    setenv("SCAN_STRATEGY_other", "fail", 1);
    expect_heading_and_step(options, "rules that fired", "split(2) @ loop(i)");
    setenv("SCAN_STRATEGY", "split(3)", 1);
    expect_heading_and_step(options, "rules that fired, from SCAN_STRATEGY", "split(3) @ loop(i)");
    setenv("SCAN_STRATEGY_grid", "split(4)", 1);
    expect_heading_and_step(options, "rules that fired, from SCAN_STRATEGY_grid", "split(4) @ loop(i)");
    expect_heading_and_step(NULL, "rules that fired, from SCAN_STRATEGY_grid", "split(4) @ loop(i)");
    EXPECT_OK(scan_options_force_strategy(options, "split(5)"));
    expect_heading_and_step(options, "rules that fired", "split(5) @ loop(i)");
    scan_options_free(options);
}

Test(strategy_strings, an_error_names_the_variable)
{
    scan_program *program = subject_parse(grid);
    scan_kernel *kernel = NULL;
    setenv("SCAN_STRATEGY", "mapPar; split(", 1);
    cr_expect_eq(scan_jit_compile(program, NULL, &kernel), SCAN_ERROR_STRATEGY);
    expect_phrase(scan_last_error(), "SCAN_STRATEGY:1:15: expected");
    setenv("SCAN_STRATEGY_grid", "reduceSeq", 1);
    cr_expect_eq(scan_jit_compile(program, NULL, &kernel), SCAN_ERROR_STRATEGY);
    expect_phrase(scan_last_error(), "SCAN_STRATEGY_grid:1:1: 'reduceSeq' does not apply");
    setenv("SCAN_STRATEGY_grid", "repeat(id)", 1);
    cr_expect_eq(scan_jit_compile(program, NULL, &kernel), SCAN_ERROR_LIMIT);
    expect_phrase(scan_last_error(), "SCAN_STRATEGY_grid:1:1: ");
    scan_program_free(program);
}
