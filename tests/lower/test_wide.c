/* Wide values: how they are rewritten, where they are placed, and what the spill report says. */
#include "rewrite/outcomes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `body` makes a row of W from a[i]. The text lasts until the next call. */
static subject wide(int width, const char *body)
{
    static char source[600];
    snprintf(source, sizeof source,
             "const W = %d\nprogram wide(a: f64[n, W]) -> (y: f64[n, W]) { y = map i in n {\n%s\n} }", width, body);
    return (subject){source, NULL, "n=19"};
}

static const char filled[] = "r = fold j in W with (r = map c in W { 0.0 }) { r[j] = a[i, j] + f64(j) }\n r * a[i]";
static const char cascade[] = "r = fold j in 1..W with (r = a[i]) { r[j] = r[j] + 0.5 * r[j - 1] }\n r * r[W - 1]";

Test(fold_to_map, a_filled_array_becomes_a_map)
{
    expect_phrase(explained(wide(20, filled), "(foldToMap; mapSeq) @ loop(j)", "loops"), "map j in 0..20");
    cr_expect_str_eq(explained(wide(512, filled), "auto", "temporaries"), "none");
    expect_phrase(explained(wide(512, filled), "auto", "spill report"), "r: no memory, f64[512]");
}

Test(fold_to_map, keeps_old_elements_branches_and_other_state)
{
    static const char *const bodies[] = {
        "fold j in W backward with (r = a[i]) { if r[j] > 0 { r[j] = 2 * r[j]; r[j] = r[j] + 1 } }",
        "fold j in W with (s = 0.0, r = a[i]) { s = s + r[j]; r[j] = s } final (r * s)",
        "z = scan j in W with (r = a[i]) { r[j] = -r[j]; yield r[j] + 1 }\n z",
        "m = fold j in W with (m = map p in W, q in 2 { 0.0 }) { m[j] = [a[i, j], 1.0] }\n m[:, 0] + m[:, 1]",
    };
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        for (int layout = 0; layout < 2; layout++)
            EXPECT_SAME(.text = wide(11, bodies[i]).text, .sizes = "n=19", .strategy = "foldToMap @ loop(j); auto",
                        .layout = test_layouts[layout]);
}

Test(fold_to_map, is_refused_when_another_element_matters)
{
    static const char *const bodies[] = {
        "fold j in W with (r = a[i]) { r[j] = r[0] + 1 }",
        "fold j in 1..W with (r = a[i]) { r[j] = 1.0 }",
        "fold j in W with (r = a[i]) { r[W - 1 - j] = f64(j) }",
        "fold j in W with (r = a[i]) { if r[j] > 0 { r[j] = 1.0 } else { r = a[i] } }",
        "fold j in W with (r = a[i]) { r[j] = reduce(add, 0.0) x in r { x } }",
    };
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        expect_declined(wide(11, bodies[i]), "foldToMap @ loop(j)", "only at the loop's index");
}

Test(wide, the_place_follows_size_and_use)
{
    static const char unrolled[] =
        "vectorize(2) @ loop(i); tryAll(isFold; unroll(4)); tryAll(isMap; unroll(4)) @ loop(i.in)";
    expect_phrase(explained(wide(4, cascade), unrolled, "spill report"),
                  "r: registers, 64 bytes: every index is a constant");
    expect_phrase(explained(wide(32, cascade), "vectorize(2)", "spill report"), "r: stack, 512 bytes: it is small");
    expect_phrase(explained(wide(4096, cascade), "vectorize(2)", "spill report"),
                  "r: scratch, 65536 bytes: it is over the");
    expect_phrase(explained(wide(4096, "fold j in 1..W with (r = a[i]) { r[j] = r[j - 1] }"), "mapPar", "spill report"),
                  "straight in the output, f64[4096]");
}

Test(wide, an_update_does_not_copy_and_nothing_large_is_unrolled)
{
    int small = count_in_code(wide(8, cascade), "auto(lanes, 4)", "lanes", "\n");
    cr_expect_eq(count_in_code(wide(4096, cascade), "auto(lanes, 4)", "lanes", "\n"),
                 count_in_code(wide(1024, cascade), "auto(lanes, 4)", "lanes", "\n"));
    cr_expect_leq(count_in_code(wide(4096, cascade), "auto(lanes, 4)", "lanes", "\n"), 2 * small);
    cr_expect_eq(count_in_code(wide(4096, cascade), "id", "loops", "for "), 4,
                 "columns, the first contents, the fold and the product");
    for (int layout = 0; layout < 2; layout++)
        EXPECT_SAME(.text = wide(700, cascade).text, .sizes = "n=19", .layout = test_layouts[layout]);
}

static long number_after(const char *text, const char *phrase)
{
    expect_phrase(text, phrase);
    return strtol(strstr(text, phrase) + strlen(phrase), NULL, 10);
}

Test(wide, the_report_has_the_real_frame_and_spills)
{
    static const subject species = {NULL, "wide/species_solve.scan", NULL};
    cr_expect_geq(number_after(explained(wide(32, cascade), "vectorize(2)", "spill report"), "entry: a frame of "),
                  512);
    cr_expect_lt(number_after(explained(wide(4096, cascade), "vectorize(2)", "spill report"), "entry: a frame of "),
                 1024);
    const char *crowded = strstr(explained(species, "vectorize(32); auto", "spill report"), "parallel loop 1");
    long spills = 0;
    for (; (crowded = strstr(crowded, " bytes, ")); crowded++)
        spills += number_after(crowded, " bytes, ");
    cr_expect_gt(spills, 20);
}
