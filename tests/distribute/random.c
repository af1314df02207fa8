#include "random.h"

#include "random/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct seeded {
    scan_group *group;
    split_trial test;
    random_tally *tally;
} seeded;

static void try_split(seeded *s, const char *split, bool may_refuse)
{
    s->test.split = split;
    split_verdict verdict = split_trial_run(s->group, &s->test);
    if (verdict == SPLIT_REFUSED && !may_refuse)
        verdict = SPLIT_WRONG;
    s->tally->of[verdict]++;
    if (verdict == SPLIT_WRONG)
        fprintf(stderr, "seed %" PRIu64 ", %s, split \"%s\" across %d: %s\n%s\n", s->test.seed, s->test.sizes, split,
                (int)scan_group_size(s->group), split_trial_message(), s->test.text);
    else if (verdict == SPLIT_REFUSED && s->tally->shows_refusals)
        printf("seed %" PRIu64 ": %s\n", s->test.seed, split_trial_message());
}

/* The largest and smallest values of the inputs that serve as bounds become fill values. */
static void add_fill_values(const char *name, const scan_array *whole)
{
    for (int64_t i = 0; strncmp(name, "far_", strlen("far_")) == 0 && i < array_count(whole); i++) {
        double value = array_get(whole, i);
        if (fabs(value) >= 3 && whole->dtype == SCAN_I64)
            *(int64_t *)array_element(whole, i) = value > 0 ? INT64_MAX - i % 3 : INT64_MIN + i % 3;
        else if (fabs(value) >= 3)
            array_set(whole, i, value * 1e30);
    }
}

static void try_seed(arena *memory, void *context)
{
    seeded *s = context;
    dice rolls = {.state = dice_mix(s->test.seed, 0)};
    int members = (int)scan_group_size(s->group), rows = members % 2 ? 1 : 2;
    s->test.text = random_program_new(memory, &rolls, false).text;
    s->test.mix_layouts = s->test.backend == SCAN_BACKEND_INTERPRETER;
    s->test.layout = test_layouts[dice_below(&rolls, TEST_LAYOUT_COUNT)];
    int levels = dice_between(&rolls, 3, 11), columns = dice_below(&rolls, 12), others = dice_between(&rolls, 1, 5);
    int first = dice_below(&rolls, levels / 2 + 1), past = levels - dice_below(&rolls, levels / 2 + 1);
    s->test.sizes = arena_format(memory, "n=%d m=%d nz=%d first=%d past=%d", columns, others, levels, first, past);
    try_split(s, "n", true);
    try_split(s, "nz", true);
    try_split(s, arena_format(memory, "n=%d, m=%d", rows, members / rows), true);

    s->test.text = random_grid_program(memory, &rolls);
    int nx = dice_between(&rolls, 3, 14), ny = dice_between(&rolls, 3, 14), shift = dice_between(&rolls, -15, 15);
    if (dice_percent(&rolls, 10)) /* enough for several batches */
        ny += 130;
    s->test.sizes = arena_format(memory, "nx=%d ny=%d shift=%d steps=%d", nx, ny, shift, dice_below(&rolls, 4));
    try_split(s, dice_percent(&rolls, 50) ? "nx" : "ny", false);
    try_split(s, arena_format(memory, "nx=%d, ny=%d", members / rows, rows), false);
}

void try_random_splits(scan_group *group, uint64_t seed, scan_backend backend, random_tally *tally)
{
    seeded s = {group, {.seed = seed, .backend = backend, .adjust = add_fill_values}, tally};
    tally->of[SPLIT_WRONG] += arena_guard(try_seed, &s) != SCAN_OK;
}
