/* Generators, and the loops without state. */
#include "writer.h"

static known_value named_loop(writer *w, known_value first)
{
    vec_push(w->memory, w->loops, first.name);
    return first;
}

static int write_index_generator(writer *w, span range, known_value *named)
{
    named[0] = named_loop(w, index_new(w, range));
    write_text(w, "%s in %s", named[0].name, span_text(w, range));
    return 1;
}

int write_generator(writer *w, span range, known_value *named, int depth)
{
    if (depth < 1 || chance(w, 90))
        return write_index_generator(w, range, named);
    int count = chance(w, 50) ? 1 : 2;
    for (int i = 0; i < count; i++) {
        value_type element = scalar_type(random_dtype(w));
        if (range.size == SIZE_COLUMNS)
            element = array_type((span){SIZE_LEVELS, 0, 0}, element);
        named[i] = value_new(w, "e", element);
    }
    named_loop(w, named[0]);
    if (count == 1)
        write_text(w, "%s in ", named[0].name);
    else
        write_text(w, "(%s, %s) in zip", named[0].name, named[1].name);
    for (int i = 0; i < count; i++)
        write_pattern(w, i ? ", $x" : "($x", array_type(range, named[i].type), depth > 2 ? 2 : 1);
    write_text(w, ")");
    return count;
}

static bool is_index_within(const writer *w, const known_value *value, const void *wanted)
{
    (void)w;
    const span *range = wanted;
    return value->is_index && value->bounds.size == range->size && value->bounds.lo >= range->lo &&
           value->bounds.hi <= range->hi;
}

/* The elements of a slice whose length differs from column to column. */
static int write_slice_generator(writer *w, span range, known_value *named)
{
    named[0] = named_loop(w, value_new(w, "e", scalar_type(random_dtype(w))));
    const char *pattern = arena_format(w->memory, "%s in ($x)[:max(min(i64($i), %s), %s):%d]", named[0].name,
                                       span_hi(w, range), span_lo(w, range), chance(w, 70) ? 1 : 2);
    write_pattern(w, pattern, array_type(range, named[0].type), 1);
    return 1;
}

int write_loose_generator(writer *w, span range, known_value *named, int depth)
{
    if (chance(w, 55))
        return write_generator(w, range, named, depth);
    if (depth > 0 && chance(w, 12))
        return write_slice_generator(w, range, named);
    const known_value *outer = value_pick(w, 0, is_index_within, &range);
    const char *lo = span_lo(w, range), *hi = span_hi(w, range);
    bool from_start = chance(w, 60);
    const char *bounds;
    if (outer && chance(w, 60))
        bounds = from_start ? arena_format(w->memory, "%s..%s + 1", lo, outer->name)
                            : arena_format(w->memory, "%s + 1..%s", outer->name, hi);
    else
        bounds = arena_format(w->memory, from_start ? "%s..min(i64($i), %s)" : "max(%s, i64($i))..%s", lo, hi);
    named[0] = named_loop(w, index_new(w, range));
    write_text(w, "%s in ", named[0].name);
    write_pattern(w, bounds, scalar_type(SCAN_I64), 2);
    return 1;
}

static void declare_all(writer *w, span range, int count, const known_value *named)
{
    count_iterations(w, range);
    for (int i = 0; i < count; i++)
        value_declare(w, named[i]);
}

void write_map(writer *w, int axes, int count, const value_type *types, int depth)
{
    value_type rows[MOST_RESULTS];
    for (int i = 0; i < count; i++) {
        rows[i] = types[i];
        for (int axis = 0; axis < axes; axis++)
            rows[i] = row_type(rows[i]);
    }
    writer_scope outer = scope_open(w);
    for (int axis = 0; axis < axes; axis++) {
        known_value named[2];
        span range = types[0].axes[axis];
        write_text(w, "%s", axis ? ", " : "map ");
        declare_all(w, range, write_generator(w, range, named, axis ? 0 : depth), named);
    }
    w->first_writable = w->known.count;
    write_block(w, count, rows, depth - 1);
    scope_close(w, outer);
}

const char *random_combiner(writer *w, scan_dtype dtype)
{
    static const char *const for_bools[] = {"either", "latest"};
    static const char *const for_numbers[] = {"add", "add", "add", "mul", "min", "max", "plus", "latest"};
    return dtype == SCAN_BOOL ? DICE_PICK(w->rolls, for_bools) : DICE_PICK(w->rolls, for_numbers);
}

void write_reduce(writer *w, value_type type, int depth)
{
    write_text(w, "reduce(%s, ", random_combiner(w, type.dtype));
    write_pattern(w, "$x) ", type, 1);
    writer_scope outer = scope_open(w);
    for (int generators = chance(w, 15) ? 2 : 1; generators > 0; generators--) {
        known_value named[2];
        span range = random_span(w);
        declare_all(w, range, write_loose_generator(w, range, named, depth - 1), named);
        if (!is_float(type.dtype))
            vec_push(w->memory, w->exact_loops, named[0].name);
        write_text(w, "%s", generators > 1 ? ", " : "");
    }
    if (chance(w, 35))
        write_pattern(w, " where $b", type, 2);
    w->first_writable = w->known.count;
    write_block(w, 1, &type, depth - 1);
    scope_close(w, outer);
}

/* Without an operator the keys are a rotation of the destination's own range, so no two are equal. */
void write_scatter(writer *w, value_type type, int depth)
{
    span keys = type.axes[0];
    bool combines = chance(w, 65);
    write_pattern(w, "scatter($x", type, depth - 1);
    write_text(w, "%s%s) ", combines ? ", " : "", combines ? random_combiner(w, type.dtype) : "");
    writer_scope outer = scope_open(w);
    known_value index;
    for (int generators = combines && chance(w, 20) ? 2 : 1; generators > 0; generators--) {
        span range = combines ? random_span(w) : keys;
        declare_all(w, range, write_index_generator(w, range, &index), &index);
        write_text(w, "%s", generators > 1 ? ", " : "");
    }
    const char *lo = span_lo(w, keys), *extent = span_extent(w, keys);
    if (combines && w->is_reckless && chance(w, 30))
        extent = arena_format(w->memory, "%s + 1", extent);
    const char *where = combines ? arena_format(w->memory, " where %s > 0", extent) : "";
    const char *filter = !chance(w, 40) ? "" : combines ? " and $b" : " where $b";
    const char *key = combines ? "i64($i)" : arena_format(w->memory, "(%s + 2)", index.name);
    write_pattern(w, arena_format(w->memory, "%s%s { %s + %s %% (%s), $x }", where, filter, lo, key, extent),
                  row_type(type), depth > 2 ? 2 : depth);
    scope_close(w, outer);
}
