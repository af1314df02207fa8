/* Each test has a process of its own, and so a registry of its own. */
#include "outcomes.h"

#include <stdio.h>
#include <string.h>

/* A rule that applies the strategy in its context. */
static bool apply_context(scan_loop *loop, int count, const char *const *arguments, void *strategy)
{
    (void)count;
    (void)arguments;
    return scan_loop_apply(loop, strategy);
}

static void register_applying(const char *name, const char *strategy)
{
    EXPECT_OK(scan_register_rule(name, NULL, apply_context, (void *)strategy));
}

Test(plug_ins, a_named_strategy_works_at_the_top_and_at_a_loop)
{
    EXPECT_OK(scan_register_strategy("lanes", "Four lanes", "vectorize(4)"));
    EXPECT_OK(scan_register_strategy("both", NULL, "mapPar; lanes @ loop(j)"));
    expect_steps(grid, "lanes", "vectorize(4) @ loop(i)");
    expect_steps(grid, "both", "mapPar @ loop(i); vectorize(4) @ loop(j)");
    expect_declined(kinds, "lanes @ loop(k)", "lanes:1:1: 'vectorize' does not apply to loop 'k'");
    expect_declined(grid, "lanse", "did you mean 'lanes'?");
    expect_declined(grid, "lanes(2)", "too many arguments");
}

Test(plug_ins, bad_registrations_are_refused)
{
    EXPECT_OK(scan_register_strategy("mine", NULL, "id"));
    static const char *const names[] = {"mine", "mapPar", "repeat", "", "2fast", "a.b", NULL};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        cr_expect_eq(scan_register_strategy(names[i], NULL, "id"), SCAN_ERROR_USAGE);
        cr_expect_eq(scan_register_rule(names[i], NULL, apply_context, NULL), SCAN_ERROR_USAGE);
    }
    cr_expect_eq(scan_register_rule("empty", NULL, NULL, NULL), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_register_strategy("empty", NULL, NULL), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_register_strategy("itself", NULL, "id; itself"), SCAN_ERROR_STRATEGY);
    expect_phrase(scan_last_error(), "itself:1:5: unknown rule");
}

static bool split_by_each(scan_loop *loop, int count, const char *const *arguments, void *context)
{
    (void)context;
    for (int i = 0; i < count; i++) {
        char strategy[64];
        snprintf(strategy, sizeof strategy, "split(%s)", arguments[i]);
        if (!scan_loop_apply(loop, strategy))
            return false;
    }
    return count > 0 || scan_loop_decline(loop, "it needs a width");
}

Test(plug_ins, a_rule_gets_its_arguments_and_is_one_step)
{
    EXPECT_OK(scan_register_rule("splits", NULL, split_by_each, NULL));
    expect_steps(grid, "splits(2, 3)", "splits(2, 3) @ loop(i)");
    expect_loops(grid, "splits(2, 3) @ loop(j)",
                 "map i in 0..n: sequential\n"
                 "  map j in 0..m: sequential, tiles of 6\n"
                 "    map j.in: sequential, tiles of 2\n"
                 "      map j.in.in: sequential");
    expect_declined(grid, "splits @ loop(j)", "strategy:1:1: 'splits' does not apply to loop 'j': it needs a width");
    expect_declined(grid, "try(splits(wide))", "splits:1:7: 'split' needs a positive whole number");
}

static bool rewrite_then_decline(scan_loop *loop, int count, const char *const *arguments, void *reason)
{
    (void)count;
    (void)arguments;
    cr_expect(scan_loop_apply(loop, "fission; mapPar"));
    cr_expect_not(scan_loop_apply(loop, "mapSeq"));
    cr_expect(scan_loop_apply(loop, "mapSeq <+ id"));
    return reason && scan_loop_decline(loop, reason);
}

Test(plug_ins, a_rule_that_declines_is_undone_and_its_own_reason_is_shown)
{
    EXPECT_OK(scan_register_rule("regret", NULL, rewrite_then_decline, "second thoughts"));
    EXPECT_OK(scan_register_rule("shrug", NULL, rewrite_then_decline, NULL));
    expect_loops(tridiag, "try(regret @ loop(i))",
                 "map i in 0..n: sequential\n"
                 "  scan k:2 in 0..nz: sequential, 1 + 0 levels peeled\n"
                 "  scan k:3 in 0..nz backward: sequential, 1 + 0 levels peeled");
    expect_declined(tridiag, "regret @ loop(i)", "'regret' does not apply to loop 'i': second thoughts");
    expect_declined(tridiag, "shrug @ loop(i)", "'shrug' does not apply to loop 'i': it has declined");
}

Test(plug_ins, a_rule_cannot_make_a_scan_parallel)
{
    register_applying("threads", "mapPar");
    register_applying("onlyMaps", "isMap");
    expect_declined(tridiag, "threads @ loop(k)", "'mapPar' does not apply to loop 'k:2': it is a scan");
    expect_declined(tridiag, "onlyMaps @ loop(k)", "'isMap' does not apply to loop 'k:2': it is a scan");
}

Test(plug_ins, a_rule_that_calls_itself_stops)
{
    register_applying("again", "again");
    expect_declined(grid, "try(again)", "rules have called each other");
}

static bool describe(scan_loop *loop, int count, const char *const *arguments, void *description)
{
    (void)count;
    (void)arguments;
    cr_expect_gt(scan_loop_get(loop, SCAN_LOOP_OPERATIONS), 0);
    cr_expect_geq(scan_loop_get(loop, SCAN_LOOP_HOST_LANES), 2);
    snprintf(description, 100, "%s: states %d, extent %d, depth %d, contiguous %d, lanes %d", scan_loop_name(loop),
             (int)scan_loop_get(loop, SCAN_LOOP_STATES), (int)scan_loop_get(loop, SCAN_LOOP_EXTENT),
             (int)scan_loop_get(loop, SCAN_LOOP_DEPTH), (int)scan_loop_get(loop, SCAN_LOOP_CONTIGUOUS),
             (int)scan_loop_get(loop, SCAN_LOOP_LANES));
    return true;
}

Test(plug_ins, a_rule_can_read_the_loop)
{
    static char description[100];
    const subject fixed = {.text = "program fixed(a: f64[10]) -> (y: f64[10]) { y = map i in 10 { a[i] + 1 } }"};
    EXPECT_OK(scan_register_rule("describe", NULL, describe, description));
    explained(tridiag, "describe @ loop(k:2)", "loops");
    cr_expect_str_eq(description, "k:2: states 2, extent -1, depth 1, contiguous 1, lanes 1");
    explained(tridiag, "vectorize(4); describe", "loops");
    cr_expect_str_eq(description, "i: states 0, extent -1, depth 0, contiguous 0, lanes 4");
    explained(fixed, "vectorize(4); describe", "loops");
    cr_expect_str_eq(description, "i: states 0, extent 3, depth 0, contiguous 1, lanes 4");
}

typedef enum replacement { RECIPROCAL, WRONG_TYPE, MIXED_OPERANDS, TOO_FEW_OPERANDS, STRATEGY_INSIDE } replacement;

static replacement reciprocal = RECIPROCAL;

static scan_term *replace_division(scan_loop *loop, scan_term *term, void *how)
{
    double divisor = 0;
    if (!scan_term_is(term, SCAN_OP_DIV) || !scan_term_constant(scan_term_operand(term, 1), &divisor))
        return NULL;
    cr_expect_null(scan_term_operand(term, 2));
    replacement kind = *(const replacement *)how;
    scan_dtype dtype = kind == WRONG_TYPE || kind == MIXED_OPERANDS ? SCAN_F32 : scan_term_dtype(term);
    scan_term *operands[] = {scan_term_operand(term, 0), scan_term_number(loop, dtype, 1 / divisor)};
    if (kind == STRATEGY_INSIDE)
        cr_expect_not(scan_loop_apply(loop, "id"));
    return kind == WRONG_TYPE ? operands[1]
                              : scan_term_apply(loop, SCAN_OP_MUL, 2 - (kind == TOO_FEW_OPERANDS), operands);
}

static bool replace_divisions(scan_loop *loop, int count, const char *const *arguments, void *how)
{
    (void)count;
    (void)arguments;
    return scan_loop_replace(loop, replace_division, how) || scan_loop_decline(loop, "it divides by no constant");
}

Test(plug_ins, a_rule_can_replace_terms)
{
    EXPECT_OK(scan_register_rule("multiply", NULL, replace_divisions, &reciprocal));
    cr_expect_eq(count_in_code(grid, "id", "rewritten", " / 4.0"), 1);
    cr_expect_eq(count_in_code(grid, "multiply", "rewritten", " / "), 0);
    cr_expect_eq(count_in_code(grid, "multiply", "rewritten", " * 0.25"), 1);
    cr_expect_eq(count_in_code(grid, "try(multiply; fail)", "rewritten", " / 4.0"), 1);
    expect_loops(grid, "mapPar; repeat(multiply)",
                 "map i in 0..n: parallel\n"
                 "  map j in 0..m: sequential");
    expect_declined(tridiag, "multiply", "it divides by no constant");
}

Test(plug_ins, terms_outside_the_loop_are_left_alone)
{
    const subject pair = {.text = "program pair(a: f64[n]) -> (y, z: f64[n]) {\n"
                                  "  y, z = map i in n { a[i] / 2 }, map j in n { a[j] / 4 }\n"
                                  "}\n"};
    EXPECT_OK(scan_register_rule("multiply", NULL, replace_divisions, &reciprocal));
    cr_expect_eq(count_in_code(pair, "multiply @ loop(j)", "rewritten", " / 2.0"), 1);
    cr_expect_eq(count_in_code(pair, "multiply @ loop(j)", "rewritten", " / 4.0"), 0);
}

Test(plug_ins, an_ill_typed_replacement_is_a_hard_error)
{
    static replacement how;
    EXPECT_OK(scan_register_rule("faulty", NULL, replace_divisions, &how));
    how = WRONG_TYPE;
    expect_declined(grid, "try(faulty)", "does not type-check: it replaces a value of f64 with f32");
    how = MIXED_OPERANDS;
    expect_declined(grid, "try(faulty)", "does not type-check: operand 1 does not fit '*'");
    how = TOO_FEW_OPERANDS;
    expect_declined(grid, "try(faulty)", "as many operands as it takes");
    how = STRATEGY_INSIDE;
    expect_declined(grid, "try(faulty)", "cannot rewrite the loop from inside a replacer");
}

Test(plug_ins, the_list_has_a_line_a_rule_with_registered_ones_last)
{
    EXPECT_OK(scan_register_strategy("first", "Registered first", "id"));
    EXPECT_OK(scan_register_rule("second", "Registered second", apply_context, "id"));
    char *list = NULL, *rest = NULL, name[64] = "", word[68];
    EXPECT_OK(scan_list_rules(&list));
    expect_phrase(list, "\nsplit(n|auto) ");
    expect_phrase(list, "Registered first\nsecond ");
    for (char *line = strtok_r(list, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        snprintf(name, sizeof name, "%.*s", (int)strcspn(line, " (["), line);
        snprintf(word, sizeof word, " %s ", name);
        if (strstr(" without pack scalarize fuseTiles cse scanToMap shareNeighbours licm meld ",
                   word)) /* free in an earlier release */
            EXPECT_OK(scan_register_strategy(name, NULL, "id"));
        cr_expect_eq(scan_register_strategy(name, NULL, "id"), SCAN_ERROR_USAGE);
        expect_phrase(scan_last_error(), "there is already a rule or strategy");
    }
    cr_expect_str_eq(name, "second");
    cr_expect_eq(scan_list_rules(NULL), SCAN_ERROR_USAGE);
    scan_text_free(list);
}
