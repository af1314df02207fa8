/* A random program's arguments and top-level stages. */
#include "writer.h"

#include <string.h>

#define COLUMNS {SIZE_COLUMNS, 0, 0}
#define ROWS {SIZE_ROWS, 0, 0}
#define LEVELS {SIZE_LEVELS, 0, 0}
#define HALF_LEVELS {SIZE_LEVELS, 0, 1}
#define WIDE {SIZE_FIXED, 0, WIDE_INPUT}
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
    {.rank = 1, .axes = {COLUMNS}},
    {.rank = 1, .axes = {COLUMNS}},
    {.rank = 1, .axes = {LEVELS}},
    {.rank = 0},
};

typedef struct signature {
    text inputs, outputs;
    VEC(known_value) updatable; /* the inputs that are not yet updated in place */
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
    text_printf(&arguments->inputs, ", first: i64, past: i32");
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

/* The new value takes the old one's place in scope, as it may cover less. */
static void update_in_place(writer *w, signature *arguments, int depth)
{
    known_value *chosen = &arguments->updatable.at[dice_below(w->rolls, arguments->updatable.count)];
    known_value input = *chosen;
    *chosen = arguments->updatable.at[--arguments->updatable.count];
    write_argument(w, &arguments->outputs, input.name, input.type);
    input.type = with_sub_ranges(w, input.type);
    write_targets(w, 1, &input);
    write_pattern(w, "$x", input.type, depth + 1);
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
    write_targets(w, count, fields);
    if (count > 1 || (types[0].rank && chance(w, 50)))
        write_map(w, 1, count, types, depth);
    else
        write_value(w, types[0], depth);
    for (int i = 0; i < count; i++)
        value_declare(w, fields[i]);
}

static void add_stage(writer *w, signature *arguments, bool is_last)
{
    static const int depths[] = {2, 3, 3, 3, 4, 4, 5};
    int depth = DICE_PICK(w->rolls, depths);
    if (arguments->updatable.count && chance(w, 18))
        update_in_place(w, arguments, depth);
    else if (!is_last && chance(w, 8))
        write_merge_statement(w, 3);
    else
        add_fields(w, arguments, is_last, depth);
}

random_program random_program_new(arena *memory, dice *rolls)
{
    static const scan_dtype usual[] = {SCAN_F64, SCAN_F64, SCAN_F64, SCAN_F32, SCAN_F32, SCAN_I64, SCAN_I32};
    writer w = {.memory = memory, .rolls = rolls, .out = {.memory = memory}, .indent = 1, .iterations = 1};
    w.usual_dtype = DICE_PICK(rolls, usual);
    w.is_reckless = chance(&w, 4);
    signature arguments = {.inputs = {.memory = memory}, .outputs = {.memory = memory}};
    add_inputs(&w, &arguments);
    for (int left = dice_between(rolls, 1, 4); left > 0; left--) {
        part entered = dice_enter(rolls);
        if (!entered.is_pruned)
            add_stage(&w, &arguments, left == 1);
        dice_leave(rolls, entered);
    }

    text whole = {.memory = memory};
    write_preamble(&whole, text_string(&w.out));
    text_printf(&whole, "program random(%s)\n    -> (%s) {%s\n}\n", text_string(&arguments.inputs),
                text_string(&arguments.outputs), text_string(&w.out));
    return (random_program){text_string(&whole), w.loops, w.arrays, w.exact_loops};
}
