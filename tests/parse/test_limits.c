/* Long programs work, and deep or explosive ones meet a limit. A timeout stands for anything quadratic. */
#include "checks.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

static text source_text;

static void start_text(void)
{
    source_text = (text){.memory = arena_new(NULL)};
}

static void free_text(void)
{
    arena_free(source_text.memory);
}

TestSuite(parse_limits, .init = start_text, .fini = free_text, .timeout = 120);

/* A program whose body is `start`, `opening` many times, `middle`, and then `closing` as many times. */
static const char *repeated(const char *start, const char *opening, int count, const char *middle, const char *closing)
{
    source_text.length = 0;
    text_printf(&source_text, "program p(x: f64[n]) -> (y: f64) {\n%s", start);
    for (int i = 0; i < count; i++)
        text_printf(&source_text, "%s", opening);
    text_printf(&source_text, "%s", middle);
    for (int i = 0; i < count; i++)
        text_printf(&source_text, "%s", closing);
    text_printf(&source_text, "\n}");
    return text_string(&source_text);
}

Test(parse_limits, a_chain_of_100000_terms)
{
    expect_value(repeated("y = ", "x[1] + ", 99999, "x[1]", ""), 200000);
}

Test(parse_limits, a_block_of_20000_statements)
{
    expect_value(repeated("y = 0.0\n", "y = y + x[2]\n", 20000, "", ""), 60000);
}

Test(parse_limits, an_if_with_1000_arms_needs_only_a_higher_limit)
{
    expect_refused(repeated("y = ", "if x[0] > 1 { 1.0 } else ", 1000, "{ 2.0 }", ""), SCAN_ERROR_LIMIT,
                   "SCAN_MAX_NESTING");
    setenv("SCAN_MAX_NESTING", "1024", 1);
    expect_value(repeated("y = ", "if x[0] > 1 { 1.0 } else ", 1000, "{ 2.0 }", ""), 2);
    expect_value(repeated("y = 3.0\n", "if x[0] > 1 { y = 1.0 } else ", 1000, "{}", ""), 3);
}

Test(parse_limits, a_merge_of_1000_stages)
{
    expect_value(repeated("y = fold k in n with (s = 0.0) {}", " then fold k in n { s = s + x[k] }", 1000, "", ""),
                 10000);
}

Test(parse_limits, every_kind_of_nesting_has_the_limit)
{
    static const char *const forms[][2] = {
        {"(", ")"},
        {"[", "]"},
        {"-", ""},
        {"not ", ""},
        {"", "[0]"},
        {"abs(", ")"},
        {"x[", "]"},
        {"if true { ", " } else { 0 }"},
        {"map i in ", " { 0 }"},
        {"fold k in n with (s = 0) { s = ", " }"},
        {"a or a and a < a + a * (", ")"},
    };
    for (int i = 0; i < COUNT_OF(forms); i++)
        expect_refused(repeated("y = ", forms[i][0], 50000, "x", forms[i][1]), SCAN_ERROR_LIMIT, "SCAN_MAX_NESTING");
    expect_refused(repeated("", "if true { ", 50000, "y = 1.0", " }"), SCAN_ERROR_LIMIT, "SCAN_MAX_NESTING");
}

Test(parse_limits, a_variable_raises_the_nesting_limit)
{
    expect_value(repeated("y = ", "(", 250, "x[0]", ")"), 1);
    expect_refused(repeated("y = ", "(", 300, "x[0]", ")"), SCAN_ERROR_LIMIT, "SCAN_MAX_NESTING");
    setenv("SCAN_MAX_NESTING", "400", 1);
    expect_value(text_string(&source_text), 1);
}

/* Each function calls the one before, once or twice. */
static const char *tower(int height, bool doubles, const char *bottom)
{
    source_text.length = 0;
    text_printf(&source_text, "fn f0(a) { %s }\n", bottom);
    for (int i = 1; i <= height; i++) {
        if (doubles)
            text_printf(&source_text, "fn f%d(a) { f%d(f%d(a)) }\n", i, i - 1, i - 1);
        else
            text_printf(&source_text, "fn f%d(a) { f%d(a) }\n", i, i - 1);
    }
    text_printf(&source_text, PROGRAM("y = f%d(x[0])"), height);
    return text_string(&source_text);
}

Test(parse_limits, calls_count_as_nesting)
{
    expect_value(tower(100, false, "a + 1"), 2);
    expect_refused(tower(5000, false, "a + 1"), SCAN_ERROR_LIMIT, "SCAN_MAX_NESTING");
}

Test(parse_limits, exponential_inlining_stops_even_if_it_builds_nothing)
{
    setenv("SCAN_MAX_NODES", "100000", 1);
    expect_value(tower(10, true, "a + 1"), 1025);
    expect_refused(tower(60, true, "a + 1"), SCAN_ERROR_LIMIT, "SCAN_MAX_NODES");
    expect_refused(tower(60, true, "a"), SCAN_ERROR_LIMIT, "SCAN_MAX_NODES");
}

Test(parse_limits, text_past_the_limit_is_not_read_to_its_end)
{
    setenv("SCAN_MAX_TEXT", "20", 1);
    expect_refused(PROGRAM("y = 1.0"), SCAN_ERROR_LIMIT, "SCAN_MAX_TEXT");
    scan_program *program;
    cr_expect_eq(scan_program_parse_file("/dev/zero", &program), SCAN_ERROR_LIMIT);
}

Test(parse_limits, each_failed_allocation_is_a_status)
{
    for (long allowed = 0;; allowed++) {
        scan_program *program;
        memory_fail_after(allowed);
        scan_status status = scan_program_parse_file(CASES_DIR "/physics/kessler.scan", &program);
        bool has_failed = memory_fail_after(-1) < 0;
        cr_assert_eq(status, has_failed ? SCAN_ERROR_MEMORY : SCAN_OK, "%s", scan_last_error());
        scan_program_free(program);
        if (!has_failed) {
            cr_assert_gt(allowed, 5);
            break;
        }
    }
}
