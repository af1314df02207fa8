#include "outcomes.h"

static void expect_composed(scan_combinator how, const char *a, const char *b, const char *steps)
{
    char *strategy = NULL;
    EXPECT_OK(scan_strategy_compose(how, a, b, &strategy));
    expect_steps(grid, strategy, steps);
    scan_text_free(strategy);
}

static void expect_not_composed(scan_combinator how, const char *a, const char *b, scan_status status,
                                const char *phrase)
{
    char *strategy = NULL;
    cr_expect_eq(scan_strategy_compose(how, a, b, &strategy), status);
    cr_expect_null(strategy);
    expect_phrase(scan_last_error(), phrase);
}

Test(compose, every_combinator_means_what_its_string_does)
{
    const char *outer = "mapPar @ loop(i)", *inner = "mapPar @ loop(j)", *both = "mapPar @ loop(i); mapPar @ loop(j)";
    expect_composed(SCAN_SEQUENCE, "mapPar", "mapPar", both);
    expect_composed(SCAN_CHOICE, "mapPar; fail", inner, inner);
    expect_composed(SCAN_OUTERMOST, "mapPar", "isMap", outer);
    expect_composed(SCAN_INNERMOST, "mapPar", "isMap", inner);
    expect_composed(SCAN_AT_LOOP, "fail <+ mapPar", "j", inner);
    expect_composed(SCAN_TRY, "mapPar; fail", NULL, "id");
    expect_composed(SCAN_REPEAT, "mapPar", NULL, both);
    expect_composed(SCAN_ONE, "mapPar", NULL, outer);
    expect_composed(SCAN_SOME, "one(mapPar)", NULL, inner);
    expect_composed(SCAN_ALL, "mapPar; all(mapPar)", NULL, both);
    expect_composed(SCAN_TOP_DOWN, "mapPar", NULL, outer);
    expect_composed(SCAN_BOTTOM_UP, "mapPar", NULL, inner);
    expect_composed(SCAN_TRY_ALL, "mapPar", NULL, both);
    expect_composed(SCAN_NORMALIZE, "mapPar", NULL, both);
    expect_composed(SCAN_NOT, "isScan", NULL, "id");
}

Test(compose, whatever_parses_alone_can_be_a_part)
{
    expect_composed(SCAN_SEQUENCE, "mapPar # threads", "\xEF\xBB\xBFmapSeq;", "mapPar @ loop(i); mapSeq @ loop(j)");
    expect_composed(SCAN_CHOICE, "id", " ", "id");
    expect_composed(SCAN_CHOICE, "id", "# nothing", "id");
}

Test(compose, a_bad_part_is_named)
{
    expect_not_composed(SCAN_SEQUENCE, "id", "mapPra", SCAN_ERROR_STRATEGY, "second strategy:1:1: unknown rule");
    expect_not_composed(SCAN_TRY, "id) ; (id", NULL, SCAN_ERROR_STRATEGY, "first strategy:1:3");
    expect_not_composed(SCAN_AT_LOOP, "id", "i); (id", SCAN_ERROR_STRATEGY, "is not the name of a loop");
    expect_not_composed(SCAN_AT_LOOP, "id", "", SCAN_ERROR_STRATEGY, "expected the name of a loop");
    expect_not_composed(SCAN_SEQUENCE, "id", NULL, SCAN_ERROR_USAGE, "as many strategies");
    expect_not_composed(SCAN_TRY, "id", "id", SCAN_ERROR_USAGE, "as many strategies");
    expect_not_composed(SCAN_TRY, NULL, NULL, SCAN_ERROR_USAGE, "as many strategies");
    cr_expect_eq(scan_strategy_compose(SCAN_TRY, "id", NULL, NULL), SCAN_ERROR_USAGE);
}
