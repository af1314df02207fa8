/* Scans, folds and their merges, and while loops. Names come before values in the text, so each is planned first. */
#include "writer.h"

enum { MOST_STAGES = 3, MOST_STATES = 6, MOST_YIELDS = 2, MOST_FINALS = 2 };

typedef struct stage_plan {
    bool is_scan;
    span range;
    int state_count; /* with those of the stages before */
    int yield_count; /* 0 in a scan yields the whole state */
    value_type yields[MOST_YIELDS];
} stage_plan;

typedef struct merge_plan {
    int stage_count, state_count, final_count;
    stage_plan stages[MOST_STAGES];
    known_value states[MOST_STATES];
    value_type finals[MOST_FINALS];
} merge_plan;

static void add_state(writer *w, merge_plan *plan, value_type type)
{
    if (plan->state_count < MOST_STATES)
        plan->states[plan->state_count++] = value_new(w, "s", type);
}

static stage_plan *add_stage(writer *w, merge_plan *plan, bool is_scan, span range, int new_states)
{
    for (int i = 0; i < new_states; i++)
        add_state(w, plan, random_type(w, 12));
    stage_plan *stage = &plan->stages[plan->stage_count++];
    *stage = (stage_plan){.is_scan = is_scan, .range = range, .state_count = plan->state_count};
    return stage;
}

static void add_fold(writer *w, merge_plan *plan)
{
    span range = random_span(w);
    add_stage(w, plan, false, range, plan->state_count ? chance(w, 30) : 1);
}

static void declare_states(writer *w, const merge_plan *plan, int count)
{
    for (int i = 0; i < count; i++)
        value_declare(w, plan->states[i]);
}

static void write_initial_states(writer *w, int count, const known_value *states, const char *opening)
{
    for (int i = 0; i < count; i++) {
        value_type type = states[i].type;
        write_text(w, "%s%s = ", i ? ", " : opening, states[i].name);
        if (!type.rank && chance(w, 50))
            write_literal(w, type.dtype);
        else
            write_value(w, type, 0);
    }
    write_text(w, "%s", count ? ")" : "");
}

static void write_step(writer *w, int count, const known_value *states, int depth)
{
    write_statements(w, depth);
    for (int i = 0; i < count; i++) {
        part entered = dice_enter(w->rolls);
        if (!entered.is_pruned && chance(w, 88))
            write_rebinding(w, states[i], depth > 2 ? 2 : depth);
        dice_leave(w->rolls, entered);
    }
}

typedef struct pass_layout {
    int prologues, epilogues;
    bool is_backward;
    int name_count;
    known_value named[2];
} pass_layout;

/* The passes before and after this one each keep its index one level from an end, so it needs fewer guards. */
static span narrowed(span range, const pass_layout *layout, int pass)
{
    int before = pass <= layout->prologues ? pass : pass - 1;
    int after = layout->prologues + layout->epilogues - (pass >= layout->prologues ? pass : pass + 1);
    return (span){range.size, range.lo + (layout->is_backward ? after : before),
                  range.hi - (layout->is_backward ? before : after)};
}

static void write_pass(writer *w, const merge_plan *plan, const stage_plan *stage, const pass_layout *layout, int pass,
                       int depth)
{
    writer_scope outer = scope_open(w);
    count_iterations(w, stage->range);
    for (int i = 0; i < layout->name_count; i++) {
        known_value named = layout->named[i];
        named.bounds = narrowed(stage->range, layout, pass);
        value_declare(w, named);
    }
    w->first_writable = w->known.count;
    declare_states(w, plan, stage->state_count);
    write_open_brace(w);
    write_step(w, stage->state_count, plan->states, depth);
    if (stage->yield_count)
        write_new_line(w);
    for (int i = 0; i < stage->yield_count; i++)
        write_pattern(w, i ? ", $x" : "yield $x", stage->yields[i], stage->yields[i].rank ? depth + 1 : 2);
    write_close_brace(w);
    scope_close(w, outer);
}

static void write_passes(writer *w, const merge_plan *plan, const stage_plan *stage, const pass_layout *layout,
                         int depth)
{
    int count = layout->prologues + 1 + layout->epilogues;
    if (count == 1) {
        write_pass(w, plan, stage, layout, 0, depth);
        return;
    }
    write_open_brace(w);
    for (int pass = 0; pass < count; pass++) {
        write_new_line(w);
        write_text(w, "%s", pass < layout->prologues ? "prologue" : pass == layout->prologues ? "body" : "epilogue");
        write_pass(w, plan, stage, layout, pass, pass == layout->prologues || depth < 1 ? depth : 1);
    }
    write_close_brace(w);
}

static void write_stage(writer *w, const merge_plan *plan, int which, int depth)
{
    static const int extra_passes[] = {0, 0, 0, 1, 1, 1, 2};
    const stage_plan *stage = &plan->stages[which];
    pass_layout layout = {.is_backward = chance(w, 45)};
    if (stage->range.size == SIZE_LEVELS ? chance(w, 45) : w->is_reckless && chance(w, 20)) {
        layout.prologues = DICE_PICK(w->rolls, extra_passes);
        layout.epilogues = DICE_PICK(w->rolls, extra_passes);
    }
    write_text(w, "%s%s ", which ? " then " : "", stage->is_scan ? "scan" : "fold");
    bool is_loose = !stage->is_scan && (w->is_reckless || layout.prologues + layout.epilogues == 0);
    layout.name_count = (is_loose ? write_loose_generator : write_generator)(w, stage->range, layout.named, depth);
    write_text(w, "%s", layout.is_backward ? " backward" : chance(w, 20) ? " forward" : "");

    int inherited = which ? stage[-1].state_count : 0;
    writer_scope outer = scope_open(w);
    declare_states(w, plan, inherited);
    write_initial_states(w, stage->state_count - inherited, plan->states + inherited, " with (");
    scope_close(w, outer);
    write_passes(w, plan, stage, &layout, depth - 1);
}

static void write_finals(writer *w, const merge_plan *plan)
{
    writer_scope outer = scope_open(w);
    declare_states(w, plan, plan->state_count);
    for (int i = 0; i < plan->final_count; i++) {
        write_text(w, "%s", i ? ", " : " final (");
        const known_value *state = value_pick(w, outer.known, value_has_type, &plan->finals[i]);
        if (state && chance(w, 70))
            write_text(w, "%s", state->name);
        else
            write_value(w, plan->finals[i], 1);
    }
    write_text(w, "%s", plan->final_count ? ")" : "");
    scope_close(w, outer);
}

static void write_merge(writer *w, const merge_plan *plan, int depth)
{
    for (int i = 0; i < plan->stage_count; i++)
        write_stage(w, plan, i, depth);
    write_finals(w, plan);
}

void write_scan(writer *w, value_type type, int depth)
{
    merge_plan plan = {0};
    if (chance(w, 12))
        add_fold(w, &plan);
    if (chance(w, 92))
        add_state(w, &plan, row_type(type));
    int more_states = plan.state_count && chance(w, 35) ? dice_between(w->rolls, 1, 2) : 0;
    stage_plan *scan = add_stage(w, &plan, true, type.axes[0], more_states);
    if (plan.state_count != 1 || plan.stage_count > 1 || chance(w, 25))
        scan->yields[scan->yield_count++] = row_type(type);
    write_merge(w, &plan, depth);
}

static void end_in_first_state(writer *w, merge_plan *plan)
{
    if (plan->state_count > 1 || chance(w, 20))
        plan->finals[plan->final_count++] = plan->states[0].type;
}

void write_fold(writer *w, value_type type, int depth)
{
    merge_plan plan = {0};
    add_state(w, &plan, type);
    add_fold(w, &plan);
    if (chance(w, 12))
        add_fold(w, &plan);
    end_in_first_state(w, &plan);
    write_merge(w, &plan, depth);
}

/* A cursor that climbs a range ends the loop at the latest, and serves as an index meanwhile. */
void write_while(writer *w, value_type type, int depth)
{
    merge_plan plan = {0};
    add_state(w, &plan, type);
    if (chance(w, 30))
        add_state(w, &plan, random_type(w, 0));
    plan.finals[plan.final_count++] = type;
    span range = random_span(w);
    known_value cursor = index_new(w, range);

    writer_scope outer = scope_open(w);
    value_declare(w, cursor);
    declare_states(w, &plan, plan.state_count);
    write_pattern(w, arena_format(w->memory, "while %s < %s and $b", cursor.name, span_hi(w, range)), type, 2);
    scope_close(w, outer);
    write_text(w, " with (%s = %s", cursor.name, span_lo(w, range));
    write_initial_states(w, plan.state_count, plan.states, ", ");

    outer = scope_open(w);
    count_iterations(w, range);
    value_declare(w, cursor);
    declare_states(w, &plan, plan.state_count);
    write_open_brace(w);
    write_step(w, plan.state_count, plan.states, depth - 1);
    write_targets(w, 1, &cursor);
    write_text(w, "%s + %d", cursor.name, chance(w, 80) ? 1 : 2);
    write_close_brace(w);
    scope_close(w, outer);
    write_finals(w, &plan);
}

static merge_plan random_merge(writer *w)
{
    merge_plan plan = {0};
    span range = random_span(w);
    for (int stages = chance(w, 55) ? 1 : dice_between(w->rolls, 2, MOST_STAGES); stages > 0; stages--) {
        bool is_scan = chance(w, 70);
        int new_states = plan.state_count ? chance(w, 40) : dice_between(w->rolls, 1, 3);
        stage_plan *stage = add_stage(w, &plan, is_scan, range, new_states);
        stage->yield_count = is_scan ? dice_below(w->rolls, MOST_YIELDS + 1) : 0;
        for (int i = 0; i < stage->yield_count; i++)
            stage->yields[i] = random_type(w, 5);
        if (chance(w, 30))
            range = random_span(w);
    }
    plan.final_count = chance(w, 50) ? 0 : dice_between(w->rolls, 1, MOST_FINALS);
    for (int i = 0; i < plan.final_count; i++)
        plan.finals[i] = plan.states[dice_below(w->rolls, plan.state_count)].type;
    return plan;
}

void write_merge_statement(writer *w, int depth)
{
    merge_plan plan = random_merge(w);
    known_value results[MOST_STAGES * MOST_STATES + MOST_FINALS];
    int count = 0;
    for (const stage_plan *stage = plan.stages; stage < plan.stages + plan.stage_count; stage++) {
        int yields = !stage->is_scan ? 0 : stage->yield_count ? stage->yield_count : stage->state_count;
        for (int i = 0; i < yields; i++) {
            value_type row = stage->yield_count ? stage->yields[i] : plan.states[i].type;
            results[count++] = value_new(w, "t", array_type(stage->range, row));
        }
    }
    for (int i = 0; i < plan.final_count; i++)
        results[count++] = value_new(w, "v", plan.finals[i]);
    if (!count)
        for (; count < plan.state_count; count++)
            results[count] = value_new(w, "v", plan.states[count].type);
    write_targets(w, count, results);
    write_merge(w, &plan, depth);
    for (int i = 0; i < count; i++)
        value_declare(w, results[i]);
}
