/* Staged tiles: the layouts' arithmetic, slices of staged rows, and the pipeline's shape. */
#include "base/text.h"
#include "ir/graph.h"
#include "random/dice.h"
#include "rewrite/outcomes.h"

#include <stdio.h>

static const memory_banks cache_sets = {64, 64}, device_banks = {32, 4};

static int64_t offset_of(ir_graph *g, const tile_layout *layout, int rows, int columns, int row, int column)
{
    return tile_offset(g, layout, rows, ir_int(g, columns), ir_int(g, row), ir_int(g, column))->value.i;
}

Test(staging, a_swizzle_moves_groups_by_the_rows_phase)
{
    arena *memory = arena_new(NULL);
    ir_graph *g = ir_graph_new(memory, true);
    tile_layout layout = {TILE_SWIZZLED, .vec = 3, .per_phase = 2, .max_phase = 4};
    for (int row = 0; row < 11; row++)
        for (int c = 0; c < 24; c++)
            cr_assert_eq(offset_of(g, &layout, 11, 24, row, c), 24 * row + ((c / 3) ^ (row / 2 % 4)) * 3 + c % 3);
    arena_free(memory);
}

Test(staging, every_layout_gives_each_element_a_place_of_its_own)
{
    arena *memory = arena_new(NULL);
    ir_graph *g = ir_graph_new(memory, true);
    for (int form = 0; form < TILE_FORMS; form++) {
        for (int columns = 1; columns < 70; columns += 3) {
            tile_layout layout =
                tile_layout_derived((tile_layout){.form = (tile_form)form}, columns % 2 ? cache_sets : device_banks, 8,
                                    12, ir_int(g, columns));
            int64_t elements = tile_elements(g, &layout, 12, ir_int(g, columns))->value.i;
            bool *taken = NEW_ARRAY(memory, bool, elements);
            for (int i = 0; i < 12 * columns; i++) {
                int64_t at = offset_of(g, &layout, 12, columns, i / columns, i % columns);
                cr_assert(at >= 0 && at < elements && !taken[at], "%s, %d columns", tile_form_names[form], columns);
                taken[at] = true;
            }
        }
    }
    arena_free(memory);
}

Test(staging, derived_layouts_spread_a_column_over_all_the_banks)
{
    arena *memory = arena_new(NULL);
    ir_graph *g = ir_graph_new(memory, true);
    for (int form = TILE_PLAIN; form < TILE_FORMS; form++) {
        for (int columns = 8; columns <= 64; columns *= 2) {
            tile_layout layout =
                tile_layout_derived((tile_layout){.form = (tile_form)form}, device_banks, 4, 32, ir_int(g, columns));
            uint32_t banks = 0;
            for (int row = 0; row < 32; row++)
                banks |= 1U << offset_of(g, &layout, 32, columns, row, 5) % 32;
            cr_assert_eq(banks == UINT32_MAX, form != TILE_PLAIN, "%s, %d columns", tile_form_names[form], columns);
        }
    }
    arena_free(memory);
}

/* Rows and levels are both sliced several times over, and the scan reads around its level. */
static const char *sliced_program(arena *memory, dice *rolls)
{
    static const char *const types[] = {"f64", "f64", "f32", "i32"};
    const char *type = DICE_PICK(rolls, types);
    text out = {.memory = memory};
    text_printf(&out, "program sliced(a: %s[n + 9, nz + 40]) -> (y: %s[n, nz]) {\n  rows = a\n", type, type);
    for (int depth = dice_below(rolls, 4); depth > 0; depth--)
        text_printf(&out, "  rows = rows[%d:]\n", dice_below(rolls, 4));
    text_printf(&out, "  y = map i in n {\n    row = rows[i]\n");
    for (int depth = dice_below(rolls, 5); depth > 0; depth--)
        text_printf(&out, "    row = row[%d:]\n", dice_below(rolls, 9));
    if (dice_percent(rolls, 15))
        text_printf(&out, "    row = reverse(row)\n");
    text_printf(&out,
                "    scan k in nz %s with (s = %s(0)) {\n"
                "      %s\n"
                "      body { s = row[k + %d] - s + (if k >= 2 { row[k - 2] } else { row[k + %d] }) }\n"
                "    }\n  }\n}\n",
                dice_percent(rolls, 50) ? "backward" : "forward", type,
                dice_percent(rolls, 50) ? "prologue { s = row[k] }" : "", dice_below(rolls, 8), dice_below(rolls, 8));
    return text_string(&out);
}

static const char *staging_strategy(arena *memory, dice *rolls, tile_form form)
{
    static const int widths[] = {2, 3, 4, 8, 16};
    static const char *const levels[] = {"auto", "1", "3", "8", "16", "21"};
    text out = {.memory = memory};
    text_printf(&out, "mapPar; vectorize(%d); stage(%s, %s, %d, %s", DICE_PICK(rolls, widths),
                dice_percent(rolls, 50) ? "all" : "a", tile_form_names[form], dice_between(rolls, 1, 4),
                DICE_PICK(rolls, levels));
    if (form == TILE_PADDED && dice_percent(rolls, 50))
        text_printf(&out, ", %d", dice_between(rolls, 1, 5));
    if (form == TILE_SWIZZLED && dice_percent(rolls, 70))
        text_printf(&out, ", %d, %d, %d", dice_between(rolls, 1, 5), dice_between(rolls, 1, 3),
                    1 << dice_below(rolls, 4));
    text_printf(&out, ")%s", dice_percent(rolls, 30) ? "; prefetch(1) @ loop(i)" : "");
    return text_string(&out);
}

Test(staging, nested_slices_are_right_in_every_layout)
{
    arena *memory = arena_new(NULL);
    for (uint64_t seed = 0; seed < 80; seed++) {
        dice rolls = {.state = dice_mix(seed, 7)};
        comparison test = {.text = sliced_program(memory, &rolls), .seed = seed};
        test.strategy = staging_strategy(memory, &rolls, (tile_form)(seed % TILE_FORMS));
        test.sizes = arena_format(memory, "n=%d nz=%d", dice_between(&rolls, 2, 37), dice_between(&rolls, 2, 70));
        cr_assert_gt(count_in_code((subject){.text = test.text}, test.strategy, "loops", "stage(a"), 0);
        const char *problem = compare_backends(&test);
        cr_assert_null(problem, "%s\n%s, %s: %s", test.text, test.strategy, test.sizes, problem);
    }
    arena_free(memory);
}

static const subject in_place = {
    "program smooth(u: f64[n, nz]) -> (u: f64[n, nz]) {\n"
    "  u = map i in n {\n"
    "    scan k in nz with (s = 0.0) { s = 0.5 * s + u[i, k] + (if k + 1 < nz { u[i, k + 1] } else { 0.0 }) }\n"
    "  }\n"
    "}\n",
    NULL, "n=13 nz=29"};

/* Each slot is refilled many times, so a read that moved across a copy would see another step's levels. */
Test(staging, a_refilled_slot_is_read_afresh)
{
    for (int slots = 1; slots <= 4; slots++) {
        char strategy[80];
        snprintf(strategy, sizeof strategy, "vectorize(4); stage(u, swizzled, %d, 2); unroll(8) @ loop(k)", slots);
        EXPECT_SAME(.text = in_place.text, .sizes = in_place.sizes, .strategy = strategy);
        snprintf(strategy, sizeof strategy, "vectorize(4); stage(u, transposed, %d, 1); unroll(8) @ loop(k)", slots);
        EXPECT_SAME(.text = in_place.text, .sizes = in_place.sizes, .strategy = strategy);
    }
}

Test(staging, a_pipeline_has_a_prologue_and_one_refill)
{
    cr_expect_eq(count_in_code(in_place, "vectorize(4); stage(u, transposed, 1, 8)", "loops", " stage(u"), 1);
    cr_expect_eq(count_in_code(in_place, "vectorize(4); stage(u, transposed, 3, 8)", "loops", " stage(u"), 2);
    cr_expect_eq(count_in_code(in_place, "vectorize(4); stage(u, transposed, 3, 8)", "loops", " in 2 {"), 1);
    expect_phrase(explained(in_place, "vectorize(4); stage(u, transposed, 3, 8)", "temporaries"), "108 elements");
}

Test(staging, a_named_array_overrides_the_rest)
{
    expect_loops(tridiag, "vectorize(4); stage; stage(b, padded, 2, 4, 1)",
                 "map i in 0..n: sequential, vectors of 4 lanes, b staged padded by 1 in 2 x 4 levels, staged\n"
                 "  map i.in: 4 lanes\n"
                 "    scan k:2 in 0..nz: sequential, 1 + 0 levels peeled\n"
                 "    scan k:3 in 0..nz backward: sequential, 1 + 0 levels peeled");
    cr_expect_eq(count_in_code(tridiag, "vectorize(4); stage(b)", "loops", "stage("), 1);
    cr_expect_eq(count_in_code(tridiag, "vectorize(4); stage(x, swizzled)", "loops", "unstage("), 1);
}

Test(staging, bad_arguments_are_refused)
{
    expect_declined(tridiag, "vectorize(4); stage(e)", "it reads no array 'e'");
    expect_declined(tridiag, "vectorize(4); stage(a, swizled)", "did you mean 'swizzled'");
    expect_declined(tridiag, "vectorize(4); stage(a, swizzled, 2, 8, 4, 1, 3)", "must be a power of two");
    expect_declined(tridiag, "vectorize(4); stage(a, plain, 2, 8, 4)", "take nothing");
    expect_declined(tridiag, "vectorize(4); stage(a, plain, 17)", "at most 16 slots");
    expect_declined(tridiag, "vectorize(4); stage(a); stage(a)", "already staged");
}
