/* A random program's arguments and top-level stages. */
#include "writer.h"

#include <string.h>

#define COLUMNS {SIZE_COLUMNS, 0, 0}
#define ROWS {SIZE_ROWS, 0, 0}
#define LEVELS {SIZE_LEVELS, 0, 0}
#define HALF_LEVELS {SIZE_LEVELS, 0, 1}
#define WIDE {SIZE_FIXED, 0, WIDE_INPUT}
#define TWO {SIZE_FIXED, 0, 2}
#define THREE {SIZE_FIXED, 0, 3}

static const value_type shapes[] = {
    {.rank = 2, .axes = {COLUMNS, LEVELS}},
    {.rank = 2, .axes = {COLUMNS, LEVELS}},
    {.rank = 2, .axes = {COLUMNS, LEVELS}},
    {.rank = 2, .axes = {COLUMNS, LEVELS}},
    {.rank = 2, .axes = {COLUMNS, LEVELS}},
    {.rank = 2, .axes = {COLUMNS, LEVELS}},
    {.rank = 2, .axes = {COLUMNS, HALF_LEVELS}},
    {.rank = 2, .axes = {LEVELS, COLUMNS}},
    {.rank = 2, .axes = {COLUMNS, THREE}},
    {.rank = 2, .axes = {COLUMNS, WIDE}},
    {.rank = 3, .axes = {ROWS, COLUMNS, LEVELS}},
    {.rank = 3, .axes = {COLUMNS, ROWS, LEVELS}},
    {.rank = 3, .axes = {COLUMNS, LEVELS, THREE}},
    {.rank = 4, .axes = {ROWS, COLUMNS, LEVELS, TWO}},
    {.rank = 5, .axes = {TWO, ROWS, TWO, COLUMNS, THREE}},
    {.rank = 1, .axes = {COLUMNS}},
    {.rank = 1, .axes = {COLUMNS}},
    {.rank = 1, .axes = {COLUMNS}},
    {.rank = 1, .axes = {LEVELS}},
    {.rank = 0},
};

typedef struct signature {
    text inputs, outputs;
    VEC(known_value) updatable; /* the inputs that are not yet updated in place */
    bool is_for_device;
} signature;

static void write_argument(writer *w, text *list, const char *name, value_type type)
{
    text_printf(list, "%s%s: %s", list->length ? ", " : "", name, scan_dtype_name(type.dtype));
    for (int axis = 0; axis < type.rank; axis++) {
        span range = type.axes[axis];
        span whole = {range.size == SIZE_PART ? SIZE_LEVELS : range.size, 0, range.hi > 0 ? range.hi : 0};
        text_printf(list, "%s%s", axis ? ", " : "[", span_hi(w, whole));
    }
    text_printf(list, "%s", type.rank ? "]" : "");
}

static value_type random_field(writer *w)
{
    value_type type = DICE_PICK(w->rolls, shapes);
    type.dtype = random_dtype(w);
    return type;
}

static void add_input(writer *w, signature *arguments, known_value input)
{
    write_argument(w, &arguments->inputs, input.name, input.type);
    value_declare(w, input);
    /* The generator asks for the extents of `base`, so it must keep them. */
    if (strcmp(input.name, "base") != 0)
        vec_push(w->memory, arguments->updatable, input);
}

static void add_inputs(writer *w, signature *arguments)
{
    add_input(w, arguments, (known_value){"base", 1, {w->usual_dtype, 2, {COLUMNS, LEVELS}}, .is_read = false});
    add_input(w, arguments, (known_value){"per_row", 2, {random_dtype(w), 1, {ROWS}}, .is_read = true});
    for (int left = dice_between(w->rolls, 1, 5); left > 0; left--)
        add_input(w, arguments, value_new(w, "x", random_field(w)));
    if (chance(w, 15)) {
        text fields = {.memory = w->memory};
        for (int i = 0; i < 2; i++) {
            known_value field = value_new(w, "part", random_field(w));
            write_argument(w, &fields, field.name, field.type);
            field.name = arena_format(w->memory, "air.%s", field.name);
            value_declare(w, field);
        }
        text_printf(&arguments->inputs, ", air: (%s)", text_string(&fields));
    }
    text_printf(&arguments->inputs, ", first: i64, past: i32");
    const known_value far[] = {{"far", 3, {SCAN_I64, .rank = 0}, .is_read = true},
                               {"far_value", 4, {SCAN_F64, .rank = 0}, .is_read = true},
                               {"far_levels", 5, {SCAN_I64, 1, {COLUMNS}}, .is_read = true},
                               {"far_values", 6, {SCAN_F32, 1, {COLUMNS}}, .is_read = true}};
    for (int i = 0; w->is_extreme && i < COUNT_OF(far); i++) {
        write_argument(w, &arguments->inputs, far[i].name, far[i].type);
        value_declare(w, far[i]);
    }
}

/* Halos, and levels between bounds that the caller gives. */
static value_type with_sub_ranges(writer *w, value_type type)
{
    for (int axis = 0; axis < type.rank; axis++) {
        span *range = &type.axes[axis];
        if (range->size == SIZE_FIXED || chance(w, 80))
            continue;
        if (range->size == SIZE_LEVELS && !range->hi && chance(w, 30)) {
            range->size = SIZE_PART;
            continue;
        }
        range->lo += dice_below(w->rolls, 3);
        range->hi -= dice_below(w->rolls, 2);
    }
    return type;
}

static known_value add_output(writer *w, signature *arguments, value_type type)
{
    known_value output = value_new(w, "y", type);
    write_argument(w, &arguments->outputs, output.name, type);
    return output;
}

/* Something that folds to the variable itself, and so may come to share its memory. */
static void write_alias(writer *w, known_value of)
{
    static const char *const aliases[] = {
        "if switched_off { $x } else { A }",
        "if 1 < 2 { A } else { $x }",
        "if n >= 0 { A } else { $x }",
        "if true { A } else { $x }",
        "if len(base) != n { $x } else { A }",
        "if $b { A } else { A }",
        "if $b { A } else { $x }",
        "select(true, A, $y)",
        "fold _ in 0 with (kept = A) { kept = $x }",
        "A",
    };
    write_pattern(w, substituted(w, DICE_PICK(w->rolls, aliases), "A", &of.name), of.type, 1);
}

/* The new value takes the old one's place in scope, as it may cover less. */
static void update_in_place(writer *w, signature *arguments, int depth)
{
    known_value *chosen = &arguments->updatable.at[dice_below(w->rolls, arguments->updatable.count)];
    known_value input = *chosen;
    *chosen = arguments->updatable.at[--arguments->updatable.count];
    write_argument(w, &arguments->outputs, input.name, input.type);
    if (chance(w, 60)) {
        known_value old = add_output(w, arguments, input.type);
        write_targets(w, 1, &old);
        write_alias(w, input);
        value_declare(w, old);
    }
    if (input.type.rank && chance(w, 25)) {
        write_stored_array(w, input, false, depth);
        return;
    }
    input.type = with_sub_ranges(w, input.type);
    const known_value *other = chance(w, 20) ? value_pick(w, 0, value_has_type, &input.type) : NULL;
    write_targets(w, 1, &input);
    if (other)
        write_alias(w, *other);
    else
        write_value(w, input.type, depth);
    vec_each (value, w->known)
        if (value->id == input.id)
            *value = input;
}

/* One field, or several from one loop over the columns. */
static void add_fields(writer *w, signature *arguments, bool is_last, int depth)
{
    value_type types[MOST_RESULTS] = {with_sub_ranges(w, random_field(w))};
    known_value fields[MOST_RESULTS];
    int count = types[0].rank && chance(w, 25) ? dice_between(w->rolls, 2, MOST_RESULTS) : 1;
    for (int i = 0; i < count; i++) {
        if (i) {
            types[i] = chance(w, 65) ? types[0] : array_type(types[0].axes[0], scalar_type(SCAN_BOOL));
            types[i].dtype = random_dtype(w);
        }
        bool is_output = (is_last && i == 0) || chance(w, 55);
        fields[i] = value_new(w, is_output ? "y" : "t", types[i]);
        if (is_output)
            write_argument(w, &arguments->outputs, fields[i].name, types[i]);
    }
    if (count == 1 && types[0].rank && chance(w, 25)) {
        write_stored_array(w, fields[0], true, depth);
        return;
    }
    write_targets(w, count, fields);
    if (count > 1 || (types[0].rank && chance(w, 50)))
        write_map(w, 1, count, types, depth);
    else
        write_value(w, types[0], depth);
    for (int i = 0; i < count; i++)
        value_declare(w, fields[i]);
}

/* A result that is one far-bounded use and nothing more, for the whole call or for each column. */
static void add_extreme_field(writer *w, signature *arguments)
{
    value_type type = scalar_type(chance(w, 60) ? SCAN_I64 : random_number_dtype(w));
    known_value column = index_new(w, (span)COLUMNS);
    bool is_map = chance(w, 55);
    known_value output = add_output(w, arguments, is_map ? array_type(column.bounds, type) : type);
    write_targets(w, 1, &output);
    writer_scope outer = scope_open(w);
    if (is_map) {
        write_text(w, "map %s in n { ", column.name);
        vec_push(w->memory, w->loops, column.name);
        count_iterations(w, column.bounds);
        value_declare(w, column);
    }
    write_extreme(w, type, 2);
    write_text(w, "%s", is_map ? " }" : "");
    scope_close(w, outer);
    value_declare(w, output);
}

/* Each column changes a level or all of a new argument in place, and then reads it at other levels. Where a work-group
 * has the column, that takes barriers. A is the argument, Y the other result, U the column, I and K the indices, and P
 * a level. */
static void add_column_exchange(writer *w, signature *arguments)
{
    static const char *const places[] = {"0", "0", "nz - 1", "nz // 2"};
    static const char *const changes[] = {"U[P] = U[P] + $x", "U[P] = U[P] + 1",       "U[P] = $x - U[P]",
                                          "U[P] = 2 * U[P]",  "U[0], U[P] = U[P], $x", "U = U + $x"};
    static const char *const reads[] = {"U[P]", "U[P]", "U[P]", "U[nz - 1 - K]", "U[max(K - 1, 0)]"};
    value_type type = {random_number_dtype(w), 2, {COLUMNS, LEVELS}};
    known_value field = value_new(w, "x", type), other = add_output(w, arguments, type);
    known_value column = index_new(w, type.axes[0]), level = index_new(w, type.axes[1]);
    const char *names[] = {field.name,  other.name, value_new(w, "t", row_type(type)).name,
                           column.name, level.name, NULL};
    names[COUNT_OF(names) - 1] = DICE_PICK(w->rolls, places);
    write_argument(w, &arguments->inputs, field.name, type);
    write_argument(w, &arguments->outputs, field.name, type);
    vec_push(w->memory, w->loops, column.name);
    vec_push(w->memory, w->loops, level.name);
    writer_scope outer = scope_open(w);
    count_iterations(w, column.bounds);
    value_declare(w, column);
    write_new_line(w);
    const char *start = arena_format(w->memory, "A, Y = map I in n { U = A[I]; %s; ", DICE_PICK(w->rolls, changes));
    write_pattern(w, substituted(w, start, "AYUIKP", names), scalar_type(type.dtype), 1);
    count_iterations(w, level.bounds);
    value_declare(w, level);
    const char *end = arena_format(w->memory, "U, map K in nz { %s - $x } }", DICE_PICK(w->rolls, reads));
    write_pattern(w, substituted(w, end, "AYUIKP", names), scalar_type(type.dtype), 2);
    scope_close(w, outer);
    value_declare(w, field);
    value_declare(w, other);
}

/* One of the ways in which real schemes treat a column, which the rules and the lowering look for. A is a new argument,
 * which the stage may update, Y the other result, I and K the indices, U the column, and S a level that differs by
 * column. Each $ stands for something that may depend on the column, and in the second half on the level too. */
static void add_idiom(writer *w, signature *arguments)
{
    static const struct idiom {
        const char *of_column, *of_level;
        bool updates;
    } idioms[] = {
        {"Y = map I in n { U = $x; map K in nz { ",
         "if A[I, K] > $c { exp(U * A[I, 0]) / ($x + $c) } else { exp($x * A[I, K]) / (U + $c) } } }", false},
        {"Y = map I in n { U = A[I]; map K in nz { ",
         "if U[K] < $x { sqrt(U[max(K - 1, 0)] * $c + U[K]) / U[0] } else { sqrt(U[K] * $x + $c) / U[nz - 1] } } }",
         false},
        {"Y = map I in n { U = A[I]; S = i64($i) % max(nz, 1); map K in nz { ",
         "V = $x; E = while L < nz - 1 and U[L] < V with (L = S) { L = L + 1 }; U[E] - $t(E) } }", false},
        {"Y = map I in n { U = A[I]; S = i32($i % 5); map K in nz { ",
         "V = $x; E = while L > 0 and U[L] + U[L - 1] > V with (L = min(S, i32(K))) { L = L - 1 }; U[E] + $t(E) } }",
         false},
        {"Y = map I in n { U = A[I]; S = i64($i) % max(nz, 1); map K in nz { ",
         "V = $x; E = while L >= 0 and U[L] - U[nz - 1 - L] != V with (L = S) { L = L - 1 }; $t(E) } }", false},
        {"A = map I in n { if $b { A[I] } else { map K in nz { ", "A[I, K] + $x } } }", true},
        {"A = map I in n { U = A[I]; if $b { for K in nz { ", "U[K] = U[max(K - 1, 0)] - $x } }; U }", true},
        {"A = map I in n { U = A[I]; if $b { U[0] = $x } else if $b { for K in nz { ", "U[K] = $x } }; U }", true},
        {"A = map I in n { U = A[I]; S = $i; if $b { U[S] = $x }; map K in nz { ", "U[K] + $x } }", true},
        {"A = map I in n { U = A[I]; E = U[0]; V = scan K in nz with (S = $t(0)) { S = S + U[K] }; scan K in nz { ",
         "prologue { yield E } body { yield V[K] + $x } } }", true},
        {"A = map I in n { map K in nz { ", "V = if $b { $x } else { A[I, K] }; if V < $c { V * $x } else { V } } }",
         true},
        {"A = map I in n { U = A[I]; for K in nz - 1 { ",
         "S = i64($i) % (nz - 1); U[S] = U[S] + $x; U[S + 1] = U[S + 1] - $x }; U }", true},
    };
    const struct idiom *idiom = &idioms[dice_below(w->rolls, COUNT_OF(idioms))];
    value_type type = {chance(w, 70) ? SCAN_F64 : SCAN_F32, 2, {COLUMNS, LEVELS}};
    known_value field = value_new(w, "x", type), result = idiom->updates ? field : value_new(w, "y", type);
    known_value column = index_new(w, type.axes[0]), level = index_new(w, type.axes[1]);
    const char *names[sizeof "AYIKUSVEL" - 1] = {field.name, result.name, column.name, level.name};
    for (int i = 4; i < COUNT_OF(names); i++)
        names[i] = value_new(w, "t", type).name;
    write_argument(w, &arguments->inputs, field.name, type);
    write_argument(w, &arguments->outputs, result.name, type);
    vec_push(w->memory, w->loops, column.name);
    vec_push(w->memory, w->loops, level.name);
    writer_scope outer = scope_open(w);
    count_iterations(w, column.bounds);
    value_declare(w, column);
    write_new_line(w);
    write_pattern(w, substituted(w, idiom->of_column, "AYIKUSVEL", names), scalar_type(type.dtype), 1);
    count_iterations(w, level.bounds);
    value_declare(w, level);
    write_pattern(w, substituted(w, idiom->of_level, "AYIKUSVEL", names), scalar_type(type.dtype), 1);
    scope_close(w, outer);
    value_declare(w, result);
}

static void add_stage(writer *w, signature *arguments, bool is_last)
{
    static const int depths[] = {2, 3, 3, 3, 4, 4, 5};
    int depth = DICE_PICK(w->rolls, depths);
    if (w->is_extreme && chance(w, is_last ? 100 : 70))
        add_extreme_field(w, arguments);
    else if (chance(w, arguments->is_for_device ? 30 : 3))
        add_column_exchange(w, arguments);
    else if (chance(w, 12))
        add_idiom(w, arguments);
    else if (arguments->updatable.count && chance(w, 24))
        update_in_place(w, arguments, depth);
    else if (!is_last && chance(w, 8))
        write_merge_statement(w, 3);
    else
        add_fields(w, arguments, is_last, depth);
}

random_program random_program_new(arena *memory, dice *rolls, bool for_device)
{
    static const scan_dtype usual[] = {SCAN_F64, SCAN_F64, SCAN_F64, SCAN_F32, SCAN_F32, SCAN_I64, SCAN_I32};
    writer w = {.memory = memory, .rolls = rolls, .out = {.memory = memory}, .indent = 1, .iterations = 1};
    w.usual_dtype = DICE_PICK(rolls, usual);
    w.is_reckless = chance(&w, 15);
    w.is_extreme = chance(&w, 35);
    w.asserts = dice_mix(rolls->state, 0) % 3 == 0;
    signature arguments = {.inputs = {.memory = memory}, .outputs = {.memory = memory}, .is_for_device = for_device};
    add_inputs(&w, &arguments);
    /* A loop at the top must not rebind what the generator relies on. */
    w.first_writable = w.known.count;
    for (int left = dice_between(rolls, 1 + w.is_extreme, 4); left > 0; left--) {
        part entered = dice_enter(rolls);
        if (!entered.is_pruned)
            add_stage(&w, &arguments, left == 1);
        dice_leave(rolls, entered);
    }

    text whole = {.memory = memory};
    write_preamble(&whole, text_string(&w.out));
    text_printf(&whole, "program random(%s)\n    -> (%s) {%s\n}\n", text_string(&arguments.inputs),
                text_string(&arguments.outputs), text_string(&w.out));
    return (random_program){text_string(&whole), w.loops, w.arrays, w.exact_loops, .far_loops = w.far_loops};
}
