/* Constant arrays are read-only data. */
#include "base/arena.h"
#include "rewrite/outcomes.h"

#include <stdio.h>

/* `element` reads T at j, which the data decides and is from 0 to 11. The text lasts until the next call. */
static subject looking_up(const char *table, const char *element)
{
    static char source[600];
    snprintf(source, sizeof source,
             "const ROW = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]\nconst T = %s\n"
             "program p(x: f64[n, nz]) -> (y: f64[n, nz]) { y = map i in n { scan k in nz with (s = 0.0) {\n"
             "  j = i64(x[i, k] * 9) %% 12; s = s * 0.5 + f64(%s) } } }",
             table, element);
    return (subject){source, NULL, "n=19 nz=5"};
}

static const char *const lookups[][2] = {
    {"ROW", "T[j]"},
    {"[0.5, -inf, nan]", "T[j % 3]"},
    {"f32(ROW) * 0.1", "T[j]"},
    {"i32(ROW)", "T[j] + T[ROW[j]]"},
    {"ROW > 3", "select(T[j], 1, 2)"},
    {"[[ROW, reverse(ROW)], [ROW * 0.5, ROW]]", "T[k % 2, j % 2, j]"},
    {"transpose([[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]])", "T[j % 2, k % 3]"},
    {"map a in -3..12, b in 1..3 { if a > 4 { exp(f64(ROW[a] * b)) } else { 0.25 } }", "T[j, 1] + T[j - 3, 2]"},
};

Test(tables, of_any_type_and_rank_are_never_stored)
{
    for (int i = 0; i < COUNT_OF(lookups); i++) {
        subject program = looking_up(lookups[i][0], lookups[i][1]);
        cr_expect_eq(count_in_code(program, "id", "lanes", "write("), 1, "%s", lookups[i][0]);
        for (int layout = 0; layout < 2; layout++)
            EXPECT_SAME(.text = program.text, .sizes = program.sizes, .strategy = layout ? "auto" : "id",
                        .layout = test_layouts[layout]);
    }
}

Test(tables, differ_in_the_cache)
{
    EXPECT_SAME(.text = looking_up("[1.5, 2.5]", "T[j % 2]").text, .sizes = "n=3 nz=5");
    EXPECT_SAME(.text = looking_up("[1.5, 3.5]", "T[j % 2]").text, .sizes = "n=3 nz=5");
}

Test(tables, fold_once_a_loop_is_unrolled)
{
    subject program = looking_up("[2, 0, 1]", "reduce(add, 0.0) m in 3 { x[i, T[m]] }");
    cr_expect_eq(count_in_code(program, "id", "lanes", "read(T"), 1);
    cr_expect_eq(count_in_code(program, "unroll(3) @ loop(m)", "lanes", "read(T"), 0);
    EXPECT_SAME(.text = program.text, .sizes = program.sizes, .strategy = "unroll(3) @ loop(m); auto");
}

Test(tables, are_copied_before_they_change)
{
    subject program = looking_up("ROW", "(fold m in 3 with (r = T) { r[j] = r[j] + r[m] })[j] + T[j]");
    EXPECT_SAME(.text = program.text, .sizes = program.sizes, .strategy = "id");
    EXPECT_SAME(.text = program.text, .sizes = program.sizes);
}
