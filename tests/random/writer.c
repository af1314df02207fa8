/* Layout, scopes, names, types and ranges for the program generator. */
#include "writer.h"

#include <string.h>

enum { MOST_ITERATIONS = 6000, WIDE_COPIES = 2500000, NAME_NUMBERS = 100 };

static const struct {
    const char *name, *index_stem;
    int typical;
} sizes[] = {
    [SIZE_FIXED] = {NULL, "c", 0},  [SIZE_COLUMNS] = {"n", "i", 40},     [SIZE_ROWS] = {"m", "j", 4},
    [SIZE_LEVELS] = {"nz", "k", 8}, [SIZE_PART] = {"i64(past)", "k", 4},
};

void write_new_line(writer *w)
{
    write_text(w, "\n%*s", 2 * w->indent, "");
}

void write_open_brace(writer *w)
{
    write_text(w, " {");
    w->indent++;
}

void write_close_brace(writer *w)
{
    w->indent--;
    write_new_line(w);
    write_text(w, "}");
}

const char *substituted(writer *w, const char *pattern, const char *letters, const char *const *names)
{
    text named = {.memory = w->memory};
    for (const char *at = pattern; *at; at++) {
        const char *letter = strchr(letters, *at);
        if (letter)
            text_printf(&named, "%s", names[letter - letters]);
        else
            text_append(&named, at, 1);
    }
    return text_string(&named);
}

writer_scope scope_open(writer *w)
{
    writer_scope outer = {w->known.count, w->first_writable, w->iterations, w->may_break};
    w->may_break = false;
    w->first_writable = w->known.count;
    return outer;
}

void scope_close(writer *w, writer_scope outer)
{
    w->known.count = outer.known;
    w->first_writable = outer.first_writable;
    w->iterations = outer.iterations;
    w->may_break = outer.may_break;
}

static bool is_taken(const writer *w, const char *name)
{
    for (int i = 0; i < w->taken.count; i++)
        if (strcmp(w->taken.at[i], name) == 0)
            return true;
    return false;
}

/* The number is drawn, not counted, so that a name survives the pruning of other parts. */
known_value value_new(writer *w, const char *stem, value_type type)
{
    known_value value = {.id = dice_next(w->rolls), .type = type};
    int number = (int)(value.id % NAME_NUMBERS);
    do
        value.name = arena_format(w->memory, "%s%d", stem, number++);
    while (is_taken(w, value.name) || strcmp(value.name, "i32") == 0 || strcmp(value.name, "i64") == 0);
    vec_push(w->memory, w->taken, value.name);
    if (type.rank)
        vec_push(w->memory, w->arrays, value.name);
    return value;
}

known_value index_new(writer *w, span bounds)
{
    known_value index = value_new(w, sizes[bounds.size].index_stem, scalar_type(SCAN_I64));
    index.is_index = true;
    index.bounds = bounds;
    return index;
}

void value_declare(writer *w, known_value value)
{
    vec_push(w->memory, w->known, value);
}

/* The highest score wins, so the choice seldom changes when another candidate is pruned. */
known_value *value_pick(writer *w, int first, value_test *fits, const void *wanted)
{
    uint64_t salt = dice_next(w->rolls), best_score = 0;
    bool favours_unread = chance(w, 75);
    known_value *best = NULL;
    for (int i = first; i < w->known.count; i++) {
        known_value *value = &w->known.at[i];
        uint64_t score = dice_mix(salt, value->id) >> 1 | (uint64_t)(favours_unread && !value->is_read) << 63;
        if (score >= best_score && fits(w, value, wanted)) {
            best = value;
            best_score = score;
        }
    }
    return best;
}

bool spans_equal(span a, span b)
{
    return a.size == b.size && a.lo == b.lo && a.hi == b.hi;
}

bool value_has_type(const writer *w, const known_value *value, const void *type)
{
    (void)w;
    const value_type *wanted = type;
    bool same = value->type.dtype == wanted->dtype && value->type.rank == wanted->rank;
    for (int axis = 0; same && axis < wanted->rank; axis++)
        same = spans_equal(value->type.axes[axis], wanted->axes[axis]);
    return same;
}

value_type scalar_type(scan_dtype dtype)
{
    return (value_type){.dtype = dtype};
}

value_type row_type(value_type array)
{
    value_type row = {array.dtype, .rank = array.rank - 1};
    memcpy(row.axes, array.axes + 1, sizeof row.axes - sizeof(span));
    return row;
}

value_type array_type(span axis, value_type row)
{
    value_type array = {row.dtype, row.rank + 1, {axis}};
    memcpy(array.axes + 1, row.axes, sizeof row.axes - sizeof(span));
    return array;
}

bool is_float(scan_dtype dtype)
{
    return dtype == SCAN_F32 || dtype == SCAN_F64;
}

scan_dtype random_number_dtype(writer *w)
{
    return chance(w, 60) ? w->usual_dtype : (scan_dtype)dice_between(w->rolls, SCAN_I32, SCAN_F64);
}

scan_dtype random_dtype(writer *w)
{
    return chance(w, 8) ? SCAN_BOOL : random_number_dtype(w);
}

static int typical_extent(span range)
{
    int extent = sizes[range.size].typical + range.hi - range.lo;
    return extent > 1 ? extent : 1;
}

void count_iterations(writer *w, span range)
{
    if (w->iterations <= MOST_ITERATIONS)
        w->iterations *= typical_extent(range);
}

/* The oracle copies a vector for each element that is set, so its time grows with the square of the width. */
span random_wide_span(writer *w)
{
    static const int widths[] = {17, 24, WIDE_INPUT, WIDE_INPUT, 64, 100, 256, 300};
    int width = DICE_PICK(w->rolls, widths);
    while (width > widths[0] && (int64_t)w->iterations * width * width > (int64_t)WIDE_COPIES)
        width /= 2;
    return (span){SIZE_FIXED, 0, width};
}

span random_span(writer *w)
{
    static const span usual[] = {
        {SIZE_LEVELS, 0, 0},  {SIZE_LEVELS, 0, 0}, {SIZE_LEVELS, 0, 0},  {SIZE_LEVELS, 0, 0}, {SIZE_LEVELS, 0, 0},
        {SIZE_LEVELS, 0, 0},  {SIZE_LEVELS, 0, 0}, {SIZE_LEVELS, 0, 1},  {SIZE_LEVELS, 1, 0}, {SIZE_LEVELS, 0, -1},
        {SIZE_LEVELS, 1, -1}, {SIZE_PART, 0, 0},   {SIZE_ROWS, 0, 0},    {SIZE_FIXED, 0, 3},  {SIZE_FIXED, 0, 3},
        {SIZE_FIXED, 0, 2},   {SIZE_FIXED, 1, 5},  {SIZE_COLUMNS, 0, 0},
    };
    span range = chance(w, 6) ? random_wide_span(w) : DICE_PICK(w->rolls, usual);
    return w->iterations * typical_extent(range) <= MOST_ITERATIONS ? range : (span){SIZE_FIXED, 0, 2};
}

value_type random_type(writer *w, int percent_arrays)
{
    value_type type = scalar_type(random_dtype(w));
    if (chance(w, percent_arrays)) {
        if (chance(w, 12))
            type = array_type((span){SIZE_FIXED, 0, 3}, type);
        type = array_type(random_span(w), type);
    }
    return type;
}

static const char *offset_from(writer *w, const char *name, int offset)
{
    if (!name)
        return arena_format(w->memory, "%d", offset);
    return offset ? arena_format(w->memory, "%s %c %d", name, offset < 0 ? '-' : '+', offset < 0 ? -offset : offset)
                  : name;
}

const char *span_lo(writer *w, span range)
{
    return offset_from(w, range.size == SIZE_PART ? "first" : NULL, range.lo);
}

const char *span_hi(writer *w, span range)
{
    return offset_from(w, sizes[range.size].name, range.hi);
}

const char *span_text(writer *w, span range)
{
    if (range.size != SIZE_PART && !range.lo)
        return span_hi(w, range);
    return arena_format(w->memory, "%s..%s", span_lo(w, range), span_hi(w, range));
}

const char *span_extent(writer *w, span range)
{
    return offset_from(w, range.size == SIZE_PART ? "i64(past) - first" : sizes[range.size].name, range.hi - range.lo);
}
