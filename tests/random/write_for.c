/* The loops that are statements, and records. */
#include "writer.h"

static bool is_variable(const writer *w, const known_value *value, const void *unused)
{
    (void)w, (void)unused;
    return !value->is_index;
}

static bool is_array_variable(const writer *w, const known_value *value, const void *unused)
{
    return is_variable(w, value, unused) && value->type.rank;
}

void write_break(writer *w, int depth)
{
    write_new_line(w);
    write_pattern(w, "if $b", scalar_type(SCAN_BOOL), 2);
    write_open_brace(w);
    const known_value *target = chance(w, 50) ? value_pick(w, w->first_writable, is_variable, NULL) : NULL;
    if (target)
        write_rebinding(w, *target, depth - 1);
    write_new_line(w);
    write_text(w, "break");
    write_close_brace(w);
}

/* Unlike other braces, these may rebind what is outside them. */
static writer_scope open_body(writer *w, span range, known_value index, bool may_break)
{
    writer_scope outer = scope_open(w);
    w->first_writable = outer.first_writable;
    w->may_break = may_break;
    count_iterations(w, range);
    value_declare(w, index);
    write_open_brace(w);
    return outer;
}

static void close_body(writer *w, writer_scope outer)
{
    write_close_brace(w);
    scope_close(w, outer);
}

/* Writes the head of a loop over `range`, or over a part of it that the call or the data decides. */
static known_value write_head(writer *w, span range)
{
    known_value index = index_new(w, range);
    vec_push(w->memory, w->loops, index.name);
    const char *lo = span_lo(w, range), *hi = span_hi(w, range), *bounds = span_text(w, range);
    int choice = dice_below(w->rolls, 100);
    if (choice < 16)
        bounds = arena_format(w->memory, choice < 8 ? "%s..min(i64($i), %s)" : "max(%s, i64($i))..%s", lo, hi);
    else if (choice < 22 && range.size == SIZE_LEVELS)
        bounds = arena_format(w->memory, choice < 19 ? "max(first, %s)..%s" : "%s..min(i64(past), %s)", lo, hi);
    else if (choice < 30 && w->is_reckless)
        bounds =
            arena_format(w->memory, choice < 26 ? "%s + i64($i) %% 4 - 1..%s" : "%s..%s + 1 - i64($i) %% 4", lo, hi);
    write_new_line(w);
    write_pattern(w, arena_format(w->memory, "for %s in %s%s", index.name, bounds, chance(w, 40) ? " backward" : ""),
                  scalar_type(SCAN_I64), 2);
    return index;
}

/* An array that a nest of loops stores into. An axis has no subscript until its loop is open. */
typedef struct stored_array {
    known_value array;
    const char *subscripts[MOST_AXES];
} stored_array;

static const char *element_text(writer *w, const stored_array *s, int count)
{
    text out = {.memory = w->memory};
    for (int axis = 0; axis < count; axis++)
        text_printf(&out, "%s%s", axis ? ", " : "[", s->subscripts[axis]);
    return arena_format(w->memory, "%s%s]", s->array.name, text_string(&out));
}

/* The element, or with fewer subscripts the row, is often made from a neighbour along one axis. */
static void write_store(writer *w, const stored_array *s, int count, int depth)
{
    static const char *const steps[] = {"A = $x", "A = $x", "A += $y", "A -= $y", "A *= $c", "A = max($x, A)"};
    value_type type = s->array.type;
    for (int i = 0; i < count; i++)
        type = row_type(type);
    int axis = dice_below(w->rolls, count), shift = dice_between(w->rolls, -2, 2);
    stored_array other = *s;
    const char *at = other.subscripts[axis] = arena_format(w->memory, "%s + %d", s->subscripts[axis], shift);
    span range = s->array.type.axes[axis];
    const char *names[] = {
        element_text(w, s, count), element_text(w, &other, count),
        arena_format(w->memory, "%s <= %s and %s < %s", span_lo(w, range), at, at, span_hi(w, range))};
    const char *step = type.dtype == SCAN_BOOL ? "A = $x" : DICE_PICK(w->rolls, steps);
    if (chance(w, 45))
        step = type.dtype == SCAN_BOOL           ? "if G { A = N != $y }"
               : w->is_reckless && chance(w, 20) ? "A = N + $y"
               : chance(w, 50)                   ? "if G { A = N - $y } else { A = $x }"
                                                 : "A = $y + (if G { N } else { A })";
    else if (chance(w, 15))
        step = arena_format(w->memory, "if $b { %s }", step);
    write_new_line(w);
    write_pattern(w, substituted(w, step, "ANG", names), type, depth + 1);
}

static void write_nest(writer *w, stored_array s, int depth);

/* What Fortran code does for the levels that its loop leaves out. */
static void write_boundary(writer *w, stored_array s, int axis, bool is_top, int depth)
{
    span range = s.array.type.axes[axis];
    s.subscripts[axis] = is_top ? span_hi(w, (span){range.size, 0, range.hi - 1}) : span_lo(w, range);
    bool is_guarded = range.size != SIZE_FIXED && (range.size != SIZE_LEVELS || chance(w, 30));
    if (is_guarded) {
        write_new_line(w);
        write_text(w, "if %s > 0", span_extent(w, range));
        write_open_brace(w);
    }
    int known = w->known.count;
    write_nest(w, s, depth);
    w->known.count = known;
    if (is_guarded)
        write_close_brace(w);
}

static bool shares_axis(const writer *w, const known_value *value, const void *wanted)
{
    const span *range = wanted;
    return is_variable(w, value, NULL) && value->type.rank && value->type.axes[0].size == range->size &&
           value->type.axes[0].hi - value->type.axes[0].lo >= range->hi - range->lo;
}

/* A second array in the same loop, whose range may differ. */
static void write_companion(writer *w, known_value index, int depth)
{
    const known_value *found = value_pick(w, w->first_writable, shares_axis, &index.bounds);
    if (!found)
        return;
    span axis = found->type.axes[0];
    int shift = dice_between(w->rolls, axis.lo - index.bounds.lo, axis.hi - index.bounds.hi);
    write_store(w, &(stored_array){*found, {arena_format(w->memory, "%s + %d", index.name, shift)}}, 1, depth);
}

static void write_nest(writer *w, stored_array s, int depth)
{
    int rank = s.array.type.rank, leading = 0, open = 0;
    while (leading < rank && s.subscripts[leading])
        leading++;
    for (int axis = 0; axis < rank; axis++)
        open += s.subscripts[axis] != NULL;
    if (leading == rank || (leading && leading == open && chance(w, 25))) {
        write_store(w, &s, leading, depth);
        return;
    }
    int axis = chance(w, 70) ? leading : dice_between(w->rolls, leading, rank - 1);
    axis = s.subscripts[axis] ? leading : axis;
    span range = s.array.type.axes[axis];
    bool has_boundaries = chance(w, 35) && rank - open < 3, comes_first = chance(w, 70);
    int low = has_boundaries ? dice_below(w->rolls, 2) : chance(w, 8) ? dice_between(w->rolls, 1, 6) : 0;
    int high = has_boundaries ? dice_between(w->rolls, !low, 1) : chance(w, 8) ? 2 : 0;
    int offset = chance(w, 80) ? 0 : dice_between(w->rolls, -1, 1);
    for (int end = 0; has_boundaries && comes_first && end < 2; end++)
        if (end ? high : low)
            write_boundary(w, s, axis, end, 1);
    known_value index = write_head(w, (span){range.size, range.lo + low - offset, range.hi - high - offset});
    writer_scope outer = open_body(w, index.bounds, index, chance(w, 8));
    write_statements(w, depth - 1);
    stored_array inner = s;
    inner.subscripts[axis] = offset ? arena_format(w->memory, "%s + %d", index.name, offset) : index.name;
    write_nest(w, inner, depth > 1 ? depth - 1 : depth);
    if (chance(w, 35))
        write_companion(w, index, 1);
    close_body(w, outer);
    if (has_boundaries && !comes_first)
        write_boundary(w, s, axis, high, 1);
}

static void write_start(writer *w, known_value array)
{
    bool from_zero = array.type.dtype != SCAN_BOOL;
    for (int axis = 0; axis < array.type.rank; axis++)
        from_zero = from_zero && !array.type.axes[axis].lo && array.type.axes[axis].size != SIZE_PART;
    write_targets(w, 1, &array);
    if (!from_zero || chance(w, 45)) {
        write_value(w, array.type, 1);
        return;
    }
    for (int axis = 0; axis < array.type.rank; axis++)
        write_text(w, "%s%s", axis ? ", " : "zeros(", span_hi(w, array.type.axes[axis]));
    write_text(w, ")");
}

void write_stored_array(writer *w, known_value array, bool is_new, int depth)
{
    if (is_new && chance(w, 40)) {
        known_value second = value_new(w, "t", array_type(array.type.axes[array.type.rank - 1], random_type(w, 0)));
        second.type.axes[0].hi += chance(w, 40) && second.type.axes[0].size != SIZE_PART;
        write_start(w, second);
        value_declare(w, second);
    }
    if (is_new) {
        write_start(w, array);
        array.is_read = true;
        value_declare(w, array);
    }
    write_nest(w, (stored_array){.array = array}, depth);
}

static void write_steps(writer *w, known_value target, int depth)
{
    write_statements(w, depth - 1);
    if (w->may_break && chance(w, 50))
        write_break(w, depth);
    write_rebinding(w, target, depth - 1);
    if (w->may_break && chance(w, 40))
        write_break(w, depth);
}

static void write_while_statement(writer *w, known_value target, span range, int depth)
{
    known_value cursor = index_new(w, range);
    write_targets(w, 1, &cursor);
    write_text(w, "%s", span_lo(w, range));
    write_new_line(w);
    value_declare(w, cursor);
    write_pattern(w, arena_format(w->memory, "while %s < %s and $b", cursor.name, span_hi(w, range)), target.type, 2);
    w->known.count--;
    writer_scope outer = open_body(w, range, cursor, chance(w, 40));
    write_steps(w, target, depth);
    write_new_line(w);
    write_text(w, "%s += 1", cursor.name);
    close_body(w, outer);
}

void write_loop_statement(writer *w, int depth)
{
    int choice = dice_below(w->rolls, 100);
    const known_value *found = value_pick(w, w->first_writable, choice < 25 ? is_array_variable : is_variable, NULL);
    span range = random_span(w);
    if (!found || choice >= 65) {
        write_stored_array(w, value_new(w, "t", array_type(range, random_type(w, 15))), true, depth);
        return;
    }
    known_value target = *found;
    if (choice < 25 && w->iterations < 100 && target.type.rank < 3) {
        write_stored_array(w, target, false, depth);
    } else if (choice < 52) {
        writer_scope outer = open_body(w, range, write_head(w, range), chance(w, 50));
        write_steps(w, target, depth);
        close_body(w, outer);
    } else {
        write_while_statement(w, target, range, depth);
    }
}

/* Its fields become variables like any other, under their dotted names. $A and $B stand for values of the two types. */
void write_record_statement(writer *w, int depth)
{
    static const char *const plain[] = {
        "R = (a = $A, inner = (b = $B))",
        "R = if $b { (a = $A, inner = (b = $B)) } else { (inner = (b = $B), a = $A) }",
        "R = (a = $A, inner = (b = $B)); if $b { R = (inner = R.inner, a = $A) }",
        "R = fold _ in 2 with (s = (a = $A, inner = (b = $B))) { s = (inner = (b = $B), a = s.a) }",
        "R = (a = $A, inner = (b = $B)); for _ in m { R = with_a(R, $A) }",
    };
    static const char *const of_arrays[] = {
        "R = map _ in S { (a = $A, inner = (b = $B)) }",
        "R = scan _ in S backward with (s = (a = $A, inner = (b = $B))) { s.inner.b = $B }",
        "R = map _ in S { (a = $A, inner = (b = $B)) }; R = map point in R { with_a(point, $A) }",
        "R = map _ in S { (a = $A, inner = (b = $B)) }; for at in S { R[at] = (inner = R[at].inner, a = $A) }",
        "R = map _ in S { (inner = (b = $B), a = $A) }; for at in S backward { R[at].inner.b = $B }",
    };
    bool has_axis = chance(w, 50);
    span range = random_span(w);
    writer_scope outer = scope_open(w);
    count_iterations(w, range);
    value_type types[2] = {random_type(w, 10)};
    types[1] = random_type(w, 0);
    known_value record = value_new(w, "r", scalar_type(SCAN_BOOL));
    const char *form = has_axis ? DICE_PICK(w->rolls, of_arrays) : DICE_PICK(w->rolls, plain);
    form = substituted(w, form, "RS", (const char *[]){record.name, span_text(w, range)});
    write_new_line(w);
    for (const char *at = form; *at; at++) {
        if (*at != '$')
            text_append(&w->out, at, 1);
        else if (*++at == 'b')
            write_scalar(w, SCAN_BOOL, 1);
        else
            write_value(w, types[*at - 'A'], depth - 1);
    }
    scope_close(w, outer);
    for (int i = 0; i < 2; i++)
        value_declare(w, (known_value){arena_format(w->memory, i ? "%s.inner.b" : "%s.a", record.name),
                                       record.id + 1 + (uint64_t)i,
                                       .type = has_axis ? array_type(range, types[i]) : types[i]});
}
