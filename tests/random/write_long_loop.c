/* The loops that prefixToScan, reducePar and scanPar are for, and wide vectors written element by element. */
#include "writer.h"

/* S and T are the states. No operand needs either, so the steps can be regrouped. */
static const char *const number_steps[] = {
    "S = S + $x",
    "S = $x - S; T = T + $x",
    "S = $x * S + $x",
    "S, T = $x * S + T, S - $x",
    "S = max(S, $x); T = min($x, T)",
    "S = min(max(S, $x), $x)",
    "if $b { S = $x } else { S = S + $x }",
    "if $b { S = S * $x; T = T - $x }",
    "if $b { S = $x }; T = select($b, T, $x)",
    "S = S + $x; T = T + $c * S",
};
static const char *const bool_steps[] = {"S = S != $x", "S = select($b, S, $x)", "S = $x or S; T = $x and not T"};
static const char *const array_steps[] = {"S = S + $y", "if $b { S = max(S, $x) }", "S = $y * S; T = T - $y"};

static const char *with_states(writer *w, const char *pattern, const known_value *states)
{
    return substituted(w, pattern, "ST", (const char *[]){states[0].name, states[1].name});
}

void write_recurrence(writer *w, value_type type, int depth)
{
    bool is_scan = type.rank && (type.dtype == SCAN_BOOL || chance(w, 85));
    value_type result = is_scan ? row_type(type) : type, held = result;
    if (is_float(held.dtype) || (held.rank && held.dtype == SCAN_BOOL))
        held = scalar_type(chance(w, 70) ? SCAN_I64 : SCAN_I32);
    known_value states[] = {value_new(w, "s", held), value_new(w, "s", held)}, named[2];
    span range = is_scan ? type.axes[0] : random_span(w);
    write_text(w, "%s ", is_scan ? "scan" : "fold");
    int name_count = (is_scan ? write_generator : write_loose_generator)(w, range, named, depth - 1);
    vec_push(w->memory, w->exact_loops, named[0].name);
    write_text(w, "%s", chance(w, 40) ? " backward" : "");
    write_pattern(w, with_states(w, " with (S = $x, T = $x) { ", states), held, 1);
    writer_scope outer = scope_open(w);
    count_iterations(w, range);
    for (int i = 0; i < name_count; i++)
        value_declare(w, named[i]);
    const char *step = held.rank                 ? DICE_PICK(w->rolls, array_steps)
                       : held.dtype == SCAN_BOOL ? DICE_PICK(w->rolls, bool_steps)
                                                 : DICE_PICK(w->rolls, number_steps);
    write_pattern(w, with_states(w, step, states), held, depth > 2 ? 3 : 2);
    if (!is_scan)
        scope_close(w, outer);
    for (int i = 0; i < 2; i++)
        value_declare(w, states[i]);
    const char *value =
        held.dtype != result.dtype || held.rank != result.rank
            ? arena_format(w->memory, "select(S < T, $x, $x)%s", result.dtype == SCAN_BOOL ? "" : " + 1")
        : chance(w, 50)           ? "S"
        : held.dtype == SCAN_BOOL ? "S != T"
                                  : "S + T * $x";
    value = arena_format(w->memory, is_scan ? "; yield %s }" : " } final (%s)", value);
    write_pattern(w, with_states(w, value, states), result, 2);
    scope_close(w, outer);
}

void write_prefix(writer *w, value_type type, int depth)
{
    static const char *const masks[] = {"%s <= %s", "%s < %s", "%s - 2 < %s", "%s >= %s", "%s > %s + 1"};
    span range = type.axes[0];
    value_type row = row_type(type);
    known_value outer_index = index_new(w, range), inner = index_new(w, range);
    vec_push(w->memory, w->loops, outer_index.name);
    vec_push(w->memory, w->loops, inner.name);
    write_text(w, "map %s in %s { reduce(%s, ", outer_index.name, span_text(w, range), random_combiner(w, type.dtype));
    writer_scope outer = scope_open(w);
    count_iterations(w, range);
    write_pattern(w, "$x) ", row, 1);
    count_iterations(w, range);
    value_declare(w, inner);
    bool is_masked = chance(w, 60);
    if (is_masked) {
        write_text(w, "%s in %s", inner.name, span_text(w, range));
        write_pattern(w, chance(w, 25) ? " where $b and " : " where ", row, 2);
        write_text(w, DICE_PICK(w->rolls, masks), inner.name, outer_index.name);
    } else if (chance(w, 70)) {
        write_text(w, "%s in %s..%s + %d", inner.name, span_lo(w, range), outer_index.name, chance(w, 50));
    } else {
        write_text(w, "%s in %s + %d..%s", inner.name, outer_index.name, chance(w, 50), span_hi(w, range));
    }
    if (chance(w, 25))
        write_pattern(w, is_masked ? " and $b" : " where $b", row, 2);
    w->first_writable = w->known.count;
    write_block(w, 1, &row, depth - 2);
    write_text(w, " }");
    scope_close(w, outer);
}

void write_filling(writer *w, value_type type, int depth)
{
    span range = type.axes[0];
    known_value vector = value_new(w, "r", type), index = index_new(w, range);
    vec_push(w->memory, w->loops, index.name);
    write_text(w, "fold %s in %s%s with (%s = ", index.name, span_text(w, range), chance(w, 30) ? " backward" : "",
               vector.name);
    write_pattern(w, "$x) { ", type, depth > 2 ? 2 : 1);
    writer_scope outer = scope_open(w);
    count_iterations(w, range);
    value_declare(w, index);
    if (chance(w, 50))
        value_declare(w, vector);
    bool is_masked = chance(w, 20);
    write_pattern(
        w, arena_format(w->memory, is_masked ? "if $b { %s[%s] = $x } }" : "%s[%s] = $x }", vector.name, index.name),
        row_type(type), depth > 2 ? 3 : 2);
    scope_close(w, outer);
}

void write_wide_sweep(writer *w, value_type type, int depth)
{
    value_type wide = array_type(random_wide_span(w), scalar_type(type.dtype));
    known_value vector = value_new(w, "r", wide), level = index_new(w, type.axes[0]);
    vec_push(w->memory, w->loops, level.name);
    write_text(w, "scan %s in %s with (%s = ", level.name, span_text(w, level.bounds), vector.name);
    write_pattern(w, "$x)", wide, 2);
    writer_scope outer = scope_open(w);
    count_iterations(w, level.bounds);
    value_declare(w, level);
    w->first_writable = w->known.count;
    value_declare(w, vector);
    write_open_brace(w);
    write_rebinding(w, vector, 2);
    write_targets(w, 1, &vector);
    write_filling(w, wide, depth);
    write_rebinding(w, vector, 1);
    write_new_line(w);
    write_pattern(w, arena_format(w->memory, "yield %s[i64($i) %% %d]", vector.name, wide.axes[0].hi), wide, 2);
    write_close_brace(w);
    scope_close(w, outer);
}
