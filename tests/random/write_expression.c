/* Literals, operations on elements, and views. */
#include "writer.h"

#include <string.h>

static const struct {
    const char *use, *definition;
} preamble[] = {
    {"gravity", "const gravity = 9.80665"},
    {"third", "const third = 1 / 3"},
    {"weights", "const weights = [0.25, 0.5, 0.125]"},
    {"real(", "type real = f64"},
    {"no_nan(", "fn no_nan(x) { select(isnan(x), 1.0, x) }"},
    {"nonzero(", "fn nonzero(x) { select(x == 0, 3, x) }"},
    {"quotient(", "fn quotient(a, b) { if b != 0 { a // b } else { a } }"},
    {"divides(", "fn divides(a, b) { a == 0 or b % a == 0 }"},
    {"limited(", "fn limited(flux, slope) { if flux * slope > 0 { 0 } else { flux } }"},
    {"sorted(", "fn sorted(a, b) {\n  if b < a { a, b = b, a }\n  a, b\n}"},
    {"running(", "fn running(a) { scan k in len(a) with (s = 0) { s = s + a[k] } }"},
    {"total(", "fn total(a) { fold v in a with (s = 0) { s = 3 * s + v } }"},
    {"switched_off", "const switched_off = false"},
    {"(plus", "fn plus(a, b) { a + b }"},
    {" plus)", "fn plus(a, b) { a + b }"},
    {"latest", "fn latest(_, b) { b }"},
    {"with_a(", "fn with_a(r, a) { r.a = a; r }"},
    {"tuning", "param tuning: f64 = 0.75"},
    {"either", "fn either(a, b) { a or b }"},
};

/* Common operations are listed more than once. Domains are mostly kept, since a NaN hides whatever it meets. */
static const char *const arithmetic[] = {
    "($x + $y)",
    "($x + $y)",
    "($y + $x)",
    "($x - $y)",
    "($y - $x)",
    "($x * $y)",
    "($c * $x + $y)",
    "($x - 1)",
    "min($x, $y)",
    "max($y, $x)",
    "abs($x)",
    "(-$x)",
    "add($x, $y)",
    "mul($y, $x)",
    "select($b, $x, $y)",
    "select($x < $y, $y, $y)",
    "($t($x) ** 2)",
    "(-$t($x) ** 3)",
    "max($y, $x, $y)",
    "fmin($x, $y)",
    "clamp($x, $y, $y)",
    "sign($x)",
};
static const char *const on_floats[] = {
    "fmax($y, $x)",
    "anint(2 * $x)",
    "$t(nint($x))",
    "sign($x, no_nan($y))",
    "($t($x) ** -2)",
    "(abs($t($x)) ** 0.3)",
    "($t($x) ** 7)",
    "($t($x) ** 0)",
    "($x * $t(tuning))",
    "($x / $y)",
    "($y / (1 + abs($x)))",
    "sqrt(abs($x))",
    "sqrt($x)",
    "cbrt($x)",
    "exp(min($x, 3))",
    "expm1(-abs($x))",
    "log(abs($x) + 0.5)",
    "log1p(abs($x))",
    "log10(abs($x))",
    "pow(abs($x), $y)",
    "pow($x, 2)",
    "pow($x, 3)",
    "pow($x, 1.5)",
    "pow($x, 0.875)",
    "pow($x, $y)",
    "exp(100 * $x)",
    "exp2($x)",
    "log2($x)",
    "hypot($x, $y)",
    "sin($x)",
    "cos($x)",
    "tan($x)",
    "asin(fmod($x, 1))",
    "acos(fmod($x, 1))",
    "atan($x)",
    "atan2($x, $y)",
    "sinh(min($x, 4))",
    "cosh(fmod($x, 4))",
    "tanh($x)",
    "erf($x)",
    "erfc($x)",
    "gamma($x)",
    "floor($x)",
    "ceil($x)",
    "trunc($x)",
    "round(2 * $x)",
    "copysign($x, no_nan($y))",
    "fma($x, $y, $y)",
    "fmod($x, $y)",
};
static const char *const on_integers[] = {
    "($x // 3)", "($x % 4)", "($x // -2)", "($x % -5)", "($x // nonzero($y))", "($y % nonzero($x))", "sign($x, $y)",
};
static const char *const on_bools[] = {"($x and $y)", "($y and $x)", "($x or $y)",
                                       "($y or $x)",  "(not $x)",    "($x != $y)"};
static const char *const comparisons[] = {"($x < $y)", "($x <= $y)", "($y > $x)",  "($x >= $y)",
                                          "($x > 0)",  "($x < $c)",  "($x == $y)", "($x != $y)"};
static const char *const float_tests[] = {"isnan($x)", "isinf($x)", "isfinite($x)"};

void write_preamble(text *out, const char *body)
{
    for (int i = 0; i < COUNT_OF(preamble); i++)
        if (strstr(body, preamble[i].use) && !strstr(text_string(out), preamble[i].definition))
            text_printf(out, "%s\n", preamble[i].definition);
}

void write_literal(writer *w, scan_dtype dtype)
{
    static const char *const truths[] = {"true", "false"};
    static const char *const integers[] = {"0", "1", "2", "3", "-1", "-3", "7", "100"};
    static const char *const floats[] = {"0.0", "1.0", "0.5", "-1.5", "2.0", "0.1", "1e-3", "3.25", "third", "gravity"};
    static const char *const rare_floats[] = {"-0.0", "inf", "-inf", "nan", "1e30", "1e-40", "weights[1]"};
    write_text(w, "%s",
               dtype == SCAN_BOOL ? DICE_PICK(w->rolls, truths)
               : !is_float(dtype) ? DICE_PICK(w->rolls, integers)
               : chance(w, 4)     ? DICE_PICK(w->rolls, rare_floats)
                                  : DICE_PICK(w->rolls, floats));
}

void write_pattern(writer *w, const char *pattern, value_type type, int depth)
{
    for (const char *at = pattern; *at; at++) {
        if (*at != '$') {
            text_append(&w->out, at, 1);
            continue;
        }
        switch (*++at) {
        case 'x': write_value(w, type, depth - 1); break;
        case 'y': write_value(w, chance(w, 50) ? type : scalar_type(type.dtype), depth - 1); break;
        case 'b': write_scalar(w, SCAN_BOOL, depth - 1); break;
        case 'i': write_scalar(w, chance(w, 50) ? SCAN_I32 : SCAN_I64, depth - 1); break;
        case 't': write_text(w, "%s", scan_dtype_name(type.dtype)); break;
        default: write_literal(w, type.dtype);
        }
    }
}

static bool write_variable(writer *w, value_type type)
{
    known_value *value = value_pick(w, 0, value_has_type, &type);
    if (!value)
        return false;
    value->is_read = true;
    write_text(w, "%s", value->name);
    return true;
}

static bool is_index(const writer *w, const known_value *value, const void *unused)
{
    (void)w;
    (void)unused;
    return value->is_index;
}

/* The tests that `peel` looks for. */
static bool write_level_test(writer *w)
{
    const known_value *index = value_pick(w, 0, is_index, NULL);
    if (!index)
        return false;
    span range = index->bounds;
    static const struct {
        const char *comparison;
        int offset; /* from the lower end, or if negative from the upper */
    } tests[] = {{"==", 0},  {"==", 0},  {"<", 2},  {">", 0},   {"!=", 0}, {"==", 1},
                 {"==", -1}, {"==", -1}, {"<", -1}, {">=", -2}, {"!=", -1}};
    int which = dice_below(w->rolls, COUNT_OF(tests)), offset = tests[which].offset;
    span moved = {range.size, range.lo + offset, range.hi + offset};
    write_text(w, "(%s %s %s)", index->name, tests[which].comparison,
               offset < 0 ? span_hi(w, moved) : span_lo(w, moved));
    return true;
}

static void write_test(writer *w, value_type type, int depth)
{
    if (depth > 0 && chance(w, 30)) {
        write_pattern(w, DICE_PICK(w->rolls, on_bools), type, depth);
        return;
    }
    if (!type.rank && chance(w, 30) && write_level_test(w))
        return;
    type.dtype = random_number_dtype(w);
    if (is_float(type.dtype) && chance(w, 10))
        write_pattern(w, DICE_PICK(w->rolls, float_tests), type, depth);
    else if (!is_float(type.dtype) && !type.rank && chance(w, 10))
        write_pattern(w, "divides($x, $x)", type, depth);
    else
        write_pattern(w, DICE_PICK(w->rolls, comparisons), type, depth);
}

static void write_cast(writer *w, value_type type, int depth)
{
    write_text(w, "%s", type.dtype == SCAN_F64 && chance(w, 20) ? "real" : scan_dtype_name(type.dtype));
    type.dtype = random_dtype(w);
    write_pattern(w, type.dtype == SCAN_BOOL && chance(w, 50) ? "(select($x, 1, 0))" : "($x)", type, depth);
}

/* A function over the first axis. The extreme of no elements is a fault. */
static void write_summary(writer *w, value_type type, int depth)
{
    static const char *const totals[] = {"any($x)", "all($x)"};
    static const char *const extremes[] = {"min($x)",  "max($x)",        "fmin($x)",
                                           "fmax($x)", "$t(argmin($x))", "$t(argmax($x))"};
    span range = random_span(w);
    bool has_elements =
        range.size == SIZE_FIXED || (range.size == SIZE_LEVELS && range.hi >= range.lo) || w->is_reckless;
    const char *pattern = type.dtype == SCAN_BOOL         ? DICE_PICK(w->rolls, totals)
                          : has_elements && chance(w, 60) ? DICE_PICK(w->rolls, extremes)
                                                          : "sum($x)";
    write_pattern(w, pattern, array_type(range, type), depth);
}

static void write_operation(writer *w, value_type type, int depth)
{
    if (depth > 1 && type.rank < 3 && chance(w, type.rank ? 2 : 5))
        write_summary(w, type, depth);
    else if (type.dtype == SCAN_BOOL)
        write_test(w, type, depth);
    else if (chance(w, 10))
        write_cast(w, type, depth);
    else if (!type.rank && chance(w, 6))
        write_pattern(w, is_float(type.dtype) ? "limited($x, $x)" : "quotient($x, $x)", type, depth);
    else if (chance(w, 70))
        write_pattern(w, DICE_PICK(w->rolls, arithmetic), type, depth);
    else if (is_float(type.dtype))
        write_pattern(w, DICE_PICK(w->rolls, on_floats), type, depth);
    else
        write_pattern(w, w->is_reckless && chance(w, 30) ? "($x // $y)" : DICE_PICK(w->rolls, on_integers), type,
                      depth);
}

static void write_leaf(writer *w, scan_dtype dtype, int depth)
{
    static const char *const counts[] = {"n", "nz", "m", "len(base)", "len(transpose(base))"};
    int choice = dice_below(w->rolls, 100);
    if (choice < 45 && write_variable(w, scalar_type(dtype)))
        return;
    if (choice < 88 && write_element(w, dtype, depth))
        return;
    if (choice < 88 && write_variable(w, scalar_type(dtype)))
        return;
    if (choice == 88 && dtype != SCAN_BOOL)
        write_text(w, "%s(%s)", scan_dtype_name(dtype), DICE_PICK(w->rolls, counts));
    else
        write_literal(w, dtype);
}

static void write_any_scalar(writer *w, value_type type, int depth)
{
    int choice = dice_below(w->rolls, 100);
    if (type.dtype == SCAN_BOOL && depth >= 0 && choice < 75)
        write_test(w, type, depth);
    else if (w->is_extreme && depth > 0 && type.dtype != SCAN_BOOL && chance(w, 4))
        write_extreme(w, type, depth);
    else if (depth <= 0 || choice < 18)
        write_leaf(w, type.dtype, depth);
    else if (choice < 76 || (depth < 2 && choice >= 86))
        write_operation(w, type, depth > 2 && chance(w, 50) ? depth - 1 : depth);
    else if (choice < 86)
        write_branch(w, 1, &type, depth);
    else if (choice < 92)
        write_reduce(w, type, depth);
    else if (choice < 97)
        (chance(w, 30) ? write_recurrence : write_fold)(w, type, depth);
    else
        write_while(w, type, depth);
}

static void write_stack(writer *w, value_type type, int depth)
{
    for (int i = 0; i < type.axes[0].hi; i++)
        write_pattern(w, i ? ", $x" : "[$x", row_type(type), depth);
    write_text(w, "]");
}

static void write_concat(writer *w, value_type type, int depth)
{
    value_type shorter = type, single = type;
    shorter.axes[0].hi--;
    single.axes[0] = (span){SIZE_FIXED, 0, 1};
    bool single_first = chance(w, 50);
    write_pattern(w, "concat($x, ", single_first ? single : shorter, depth);
    write_pattern(w, "$x)", single_first ? shorter : single, depth);
}

static void write_transpose(writer *w, value_type type, int depth)
{
    int order[MOST_AXES] = {1, 0, 2, 3, 4, 5};
    bool names_axes = type.rank > 2 && chance(w, 60);
    value_type source = type;
    text pattern = {.memory = w->memory};
    for (int axis = 0; axis < type.rank; axis++) {
        int other = names_axes ? dice_between(w->rolls, axis, type.rank - 1) : axis, from = order[other];
        order[other] = order[axis];
        source.axes[from] = type.axes[axis];
        text_printf(&pattern, ", %d", from);
    }
    write_pattern(w, arena_format(w->memory, "transpose($x%s)", names_axes ? text_string(&pattern) : ""), source,
                  depth);
}

/* Views whose first axis is numbered from 0. Those that change the extent are undone by a second one. */
static void write_renumbering(writer *w, value_type type, int depth)
{
    span axis = type.axes[0];
    bool has_room = type.rank < MOST_AXES;
    value_type pairs = has_room ? array_type(axis, array_type((span){SIZE_FIXED, 0, 2}, row_type(type))) : type;
    value_type longer = type;
    longer.axes[0].hi++;
    int choice = dice_below(w->rolls, 7);
    if (choice == 0 && has_room)
        write_pattern(w, chance(w, 50) ? "join($x)[::2]" : "split(join($x), 2)[:, 1]", pairs, depth);
    else if (choice == 1)
        write_pattern(w, chance(w, 50) ? "slide($x, 2)[:, 1]" : "transpose(slide($x, 2))[0]", longer, depth);
    else if (choice == 2)
        write_pattern(w, "($x)[1:]", longer, depth);
    else if (choice == 3 && axis.hi >= (axis.size == SIZE_FIXED ? 2 : 0))
        write_concat(w, type, depth);
    else if (choice == 4 && type.rank == 1 && type.dtype != SCAN_BOOL)
        write_pattern(w, "running($x)", type, depth);
    else
        write_pattern(w, "reverse($x)", type, depth);
}

static void write_plain_map(writer *w, value_type type, int depth)
{
    write_map(w, dice_between(w->rolls, 1, type.rank), 1, &type, depth);
}

static void write_long_loop(writer *w, value_type type, int depth)
{
    int choice = dice_below(w->rolls, 100);
    if (choice < 15 && type.rank == 1 && w->iterations < 100)
        write_wide_sweep(w, type, depth);
    else if (choice < 35 && type.rank == 1)
        write_scatter(w, type, depth);
    else if (choice < 55 && w->iterations < 100)
        write_prefix(w, type, depth);
    else if (choice < 65 || (type.axes[0].hi > LONGEST_STACK && choice < 90))
        write_filling(w, type, depth);
    else
        write_recurrence(w, type, depth);
}

static void write_any_array(writer *w, value_type type, int depth)
{
    span axis = type.axes[0];
    bool from_zero = !axis.lo && axis.size != SIZE_PART;
    if (depth <= 0 || chance(w, depth > 2 ? 5 : 25)) {
        if (!(chance(w, 60) && write_variable(w, type)) && !write_view(w, type))
            write_plain_map(w, type, depth);
        return;
    }
    int choice = dice_below(w->rolls, 100);
    bool is_level = axis.size == SIZE_LEVELS || axis.size == SIZE_PART;
    if (chance(w, axis.hi > LONGEST_STACK ? 40 : type.rank == 1 ? 22 : 8))
        write_long_loop(w, type, depth);
    else if (choice < 14)
        write_operation(w, type, depth);
    else if (choice < 17)
        write_branch(w, 1, &type, depth);
    else if (choice < 21 && type.rank > 1)
        write_transpose(w, type, depth + 1);
    else if (choice >= 21 && choice < 28 && from_zero)
        write_renumbering(w, type, depth);
    else if (choice >= 28 && choice < 31)
        write_fold(w, type, depth);
    else if (choice == 31)
        write_reduce(w, type, depth);
    else if (choice == 32)
        write_while(w, type, depth);
    else if (choice >= 33 && choice < 37 && type.rank == 1)
        write_scatter(w, type, depth);
    else if (choice >= 70 && from_zero && axis.size == SIZE_FIXED && axis.hi <= LONGEST_STACK)
        write_stack(w, type, depth);
    else if (choice >= 37 && choice < (is_level ? 80 : 42))
        write_scan(w, type, depth);
    else
        write_plain_map(w, type, depth);
}

static void write_simplest(writer *w, value_type type)
{
    for (int axis = 0; axis < type.rank; axis++)
        write_text(w, "%s _ in %s", axis ? "," : "map", span_text(w, type.axes[axis]));
    write_text(w, type.rank ? " { %s }" : "%s", type.dtype == SCAN_BOOL ? "true" : is_float(type.dtype) ? "1.0" : "1");
}

void write_value(writer *w, value_type type, int depth)
{
    part entered = dice_enter(w->rolls);
    if (entered.is_pruned)
        write_simplest(w, type);
    else if (type.rank)
        write_any_array(w, type, depth);
    else
        write_any_scalar(w, type, depth);
    dice_leave(w->rolls, entered);
}

void write_scalar(writer *w, scan_dtype dtype, int depth)
{
    write_value(w, scalar_type(dtype), depth);
}
