/* Bounds and indices near the ends of i64, as fill values and searches that find nothing give them.
 *
 * In the patterns A is a vector over B..E, with elements of type T. L and H are the bounds under test, J is what a loop
 * names, S its state and O an operator. No loop is ever long: where L..H could be, a guard keeps it within B..E. */
#include "writer.h"

#include <string.h>

static const char letters[] = "ABETLHJSO";

/* Any of these may hold because a sum has wrapped, but L..H is then empty. */
static const char *const guards[] = {
    "L >= B and H <= E",
    "L >= B and H <= E",
    "B <= L and L < H and H <= E",
    "L > B - 1 and H - 1 < E",
    "L >= B and H - L >= 2 and H <= E",
    "H <= E and L >= B and L + 1 != H",
};

static const char *const slices[] = {"A[L:H]",   "A[L:H]",   "A[L:H]", "A[L:H]", "A[L:H]",
                                     "A[L:H:2]", "A[L:H:3]", "A[L:]",  "A[:H]"};

/* V is a slice. */
static const char *const views[] = {
    "V",
    "V",
    "V",
    "V",
    "reverse(V)",
    "concat(V, A)",
    "concat(A, V)",
    "concat(V, reverse(V))",
    "V[1:]",
    "(2 * V)",
    "slide(V, 2)[:, 1]",
    "join(split(V, 1))",
    "join(slide(V, 2))",
    "split(concat(V, V), 2)[:, 0]",
};
static const char *const view_uses[] = {
    "reduce(O, $c) J in V { J }",
    "reduce(add, $c) J in V { J }",
    "reduce(add, $c) J in len(V) { V[J] }",
    "fold J in V backward with (S = $c) { S = 2 * S + J }",
    "fold J in V with (S = $c) { prologue { S = J }; body { S = S - J } }",
    "T(len(V))",
    "if len(V) > 1 { V[1] } else { $c }",
};

/* V is an element that goes with the index J. */
static const char *const elements[] = {"A[J]", "A[J]", "A[J]", "T(J - L)", "T(J % 7)", "A[B + J % (E - B)]"};
static const char *const loops[] = {
    "reduce(O, $c) J in L..H { V }",
    "reduce(add, $c) J in L..H { V }",
    "reduce(add, $c) J in L..H { V }",
    "reduce(add, $c) J in L..H where J >= B and J < E { A[J] }",
    "fold J in L..H with (S = $c) { S = 3 * S + V }",
    "fold J in L..H backward with (S = $c) { S = 2 * S - V }",
    "fold J in L..H with (S = $c) { if J == L { S = V } else if J >= H - 2 { S = S - V } else { S = S + 1 } }",
    "fold J in L..H backward with (S = $c) { S = if J + 1 < H { S + V } else { 2 * V } }",
    "fold J in L..H with (S = $c) { prologue { S = V }; body { S = 2 * S + V } }",
    "fold J in L..H backward with (S = $c) { body { S = S + V }; epilogue { S = 2 * S - V } }",
    "fold J in L..H backward with (S = $c) { prologue { S = V }; body { S = S - V }; epilogue { S = S * V } }",
    "total(fold J in L..H with (S = A) { S[J] = $c })",
    "total(fold J in L..H with (S = A) { prologue { S[J] = 9 }; body { S[J] = S[J - 1] + 1 } })",
    "while J < H with (J = L, S = $c) { S = S + V; J = J + 1 } final (S)",
};

/* For bounds that are made like extents. */
static const char *const stored_loops[] = {
    "total(map J in L..H { V })",
    "total(reverse(map J in L..H { V }))",
    "total((map J in L..H { V })[L + 1:])",
    "total(scan J in L..H with (S = $c) { S = 2 * S + V })",
    "total(scan J in L..H backward with (S = $c) { prologue { S = V }; body { S = S + V } })",
    "total(scatter(A, add) J in L..H { B + J % (E - B), V })",
};

static const char *const single_reads[] = {
    "A[L]",
    "A[min(max(L, B), E - 1)]",
    "A[max(min(H, E - 1), B)]",
    "A[B + abs(L) % (E - B)]",
    "if L >= B and L + 1 < E { A[L + 1] - A[L] } else { $c }",
    "if L + 1 > B and L + 1 <= E { A[L] } else { $c }",
    "if L - 1 < E and L > B { A[L - 1] } else { $c }",
    "if 2 * L >= B and 2 * L < E { A[2 * L] } else { $c }",
    "if L >= B and 4 * L < E { A[L] } else { $c }",
    "if i64(i32(L)) >= B and i64(i32(L)) < E { A[L] } else { $c }",
    "if abs(L) < E - B { A[B + abs(L)] } else { $c }",
    "if -L <= 0 and L < E - B { A[B + L] } else { $c }",
    "total(scatter(A, O) J in 3 where L + J >= B and L + J < E { L + J, $c })",
    "T(select(L < H, 1, 2) + select(L + 1 > L, 4, 8) + (min(L + 2, L) // -1 + max(H - 1, H) // 4) % 1000)",
};

typedef struct extreme {
    value_type type;
    span range;
    const char *names[sizeof letters];
    bool may_be_long, is_like_extent;
} extreme;

static void write_form(writer *w, const extreme *x, const char *pattern)
{
    write_pattern(w, substituted(w, pattern, letters, x->names), x->type, 1);
}

static const char *around(writer *w, const char *pattern, const char *inner)
{
    return substituted(w, pattern, "V", &inner);
}

static bool has_name(const writer *w, const known_value *value, const void *name)
{
    (void)w;
    return strcmp(value->name, name) == 0;
}

/* An i64 that is either a level or very far from one. Returns whether it is made like an extent. */
static bool write_position(writer *w)
{
    static const char *const fixed[] = {"far",          "max(far, 0)",   "max(far, 0)",  "min(far, 2)",
                                        "i64(inf) - 2", "i64(inf) - nz", "i64(-inf) + 1"};
    static const char *const varying[] = {"i64(far_value)", "i64(far_value)", "select($b, i64(inf) - 1, i64($i) % 3)",
                                          "select($b, 1, i64(-inf))", "i64(max(f64($i) - 6, 0) * 1e30)"};
    int choice = dice_below(w->rolls, 100);
    if (choice < 50)
        write_read(w, value_pick(w, 0, has_name, choice < 30 ? "far_levels" : "far_values"), SCAN_I64, 0);
    else
        write_pattern(w, choice < 75 ? DICE_PICK(w->rolls, varying) : DICE_PICK(w->rolls, fixed), scalar_type(SCAN_I64),
                      1);
    return choice >= 75;
}

static void write_search(writer *w, const extreme *x, const char *head, const char *test)
{
    known_value level = index_new(w, x->range);
    vec_push(w->memory, w->loops, level.name);
    vec_push(w->memory, w->exact_loops, level.name);
    const char *pattern = arena_format(w->memory, "%s V in B..E where A[V] %s { V }", head, test);
    write_form(w, x, around(w, pattern, level.name));
}

static void write_bounds(writer *w, extreme *x)
{
    static const char *const widths[] = {"1", "2", "3", "4", "4", "4", "m", "9"}, *const tests[] = {"> 3", "< -3",
                                                                                                    "> 0"};
    static const char *const odd_widths[] = {"1000000", "1000000", "5000", "-1", "i64(inf)"};
    int choice = dice_below(w->rolls, 100);
    x->may_be_long = choice >= 70;
    if (choice < 20) {
        const char *test = DICE_PICK(w->rolls, tests);
        write_search(w, x, "L = reduce(min, i64(inf))", test);
        write_search(w, x, "; H = 1 + reduce(max, i64(-inf))", chance(w, 80) ? test : DICE_PICK(w->rolls, tests));
        return;
    }
    bool from_start = chance(w, 75);
    write_form(w, x, from_start ? "L = " : "H = ");
    x->is_like_extent = write_position(w) && !x->may_be_long;
    write_form(w, x, from_start ? "; H = " : "; L = ");
    if (choice >= 92)
        write_position(w);
    else
        write_form(w, x,
                   around(w, from_start ? "L + V" : "H - V",
                          x->may_be_long ? DICE_PICK(w->rolls, odd_widths) : DICE_PICK(w->rolls, widths)));
}

static void write_use(writer *w, const extreme *x)
{
    int choice = dice_below(w->rolls, 100);
    bool is_slice = choice < 35, is_loop = !is_slice && choice < 85;
    const char *use = is_slice  ? DICE_PICK(w->rolls, slices)
                      : is_loop ? DICE_PICK(w->rolls, elements)
                                : DICE_PICK(w->rolls, single_reads);
    if (is_slice) {
        use = around(w, DICE_PICK(w->rolls, views), use);
        use = around(w, DICE_PICK(w->rolls, view_uses), use);
    } else if (is_loop) {
        bool is_stored = x->is_like_extent && chance(w, 50);
        use = around(w, is_stored ? DICE_PICK(w->rolls, stored_loops) : DICE_PICK(w->rolls, loops), use);
    }
    if ((is_loop && x->may_be_long) || ((is_loop || is_slice) && chance(w, strstr(use, "A[J]") ? 85 : 50)))
        use = arena_format(w->memory, "if %s { %s } else { $c }", DICE_PICK(w->rolls, guards), use);
    write_form(w, x, use);
}

void write_extreme(writer *w, value_type type, int depth)
{
    span range = chance(w, 60) ? (span){SIZE_LEVELS, 0, 0} : random_span(w);
    known_value vector = value_new(w, "t", array_type(range, type));
    const char *lo = value_new(w, "lo", type).name, *hi = value_new(w, "hi", type).name;
    const char *index = value_new(w, "j", type).name, *state = value_new(w, "s", type).name;
    const char *begin = arena_format(w->memory, "(%s)", span_lo(w, range));
    const char *end = arena_format(w->memory, "(%s)", span_hi(w, range));
    extreme x = {type, range,
                 .names = {vector.name, begin, end, scan_dtype_name(type.dtype), lo, hi, index, state,
                           random_combiner(w, type.dtype)}};
    vec_push(w->memory, w->loops, index);
    if (!is_float(type.dtype))
        vec_push(w->memory, w->far_loops, index);
    write_pattern(w, chance(w, 80) ? "if true" : "if $b", type, 1);
    write_open_brace(w);
    write_targets(w, 1, &vector);
    write_value(w, vector.type, depth > 2);
    write_new_line(w);
    write_bounds(w, &x);
    write_new_line(w);
    write_use(w, &x);
    write_close_brace(w);
    write_pattern(w, " else { $c }", type, 1);
}
