/* Reads of the arrays in scope: by loop indices, shifted or guarded; by computed indices; and through slices. */
#include "writer.h"

static bool counts_along(span index, span axis)
{
    return index.size == axis.size || (index.size == SIZE_PART && axis.size == SIZE_LEVELS);
}

static bool is_index_along(const writer *w, const known_value *value, const void *axis)
{
    (void)w;
    return value->is_index && counts_along(value->bounds, *(const span *)axis);
}

/* An index along `axis` that some shift keeps within it. */
static bool is_safe_index_along(const writer *w, const known_value *value, const void *wanted)
{
    const span *axis = wanted;
    return is_index_along(w, value, axis) && value->bounds.hi - value->bounds.lo <= axis->hi - axis->lo;
}

static bool can_index(const writer *w, span axis)
{
    for (int i = 0; i < w->known.count; i++)
        if (is_safe_index_along(w, &w->known.at[i], &axis))
            return true;
    return axis.size == SIZE_FIXED;
}

static void require(writer *w, access *plan, const char *condition)
{
    plan->guard = plan->guard ? arena_format(w->memory, "%s and %s", plan->guard, condition) : condition;
}

static const char *shifted(writer *w, const char *name, int shift)
{
    return shift ? arena_format(w->memory, "%s %c %d", name, shift < 0 ? '-' : '+', shift < 0 ? -shift : shift) : name;
}

static const char *safe_index(writer *w, span axis)
{
    const known_value *index = value_pick(w, 0, is_safe_index_along, &axis);
    if (!index || (axis.size == SIZE_FIXED && chance(w, 20)))
        return arena_format(w->memory, "%d", dice_between(w->rolls, axis.lo, axis.hi - 1));
    int lowest = axis.lo - index->bounds.lo, highest = axis.hi - index->bounds.hi;
    bool can_stay = lowest <= 0 && highest >= 0;
    if (can_stay && index->bounds.size != SIZE_PART && chance(w, 4))
        return arena_format(w->memory, "%s - %s", span_hi(w, (span){axis.size, 0, axis.hi + axis.lo - 1}), index->name);
    return shifted(w, index->name, can_stay && chance(w, 40) ? 0 : dice_between(w->rolls, lowest, highest));
}

/* A neighbour of a loop index, with a test against each end that it may pass. */
static const char *guarded_index(writer *w, access *plan, known_value index, span axis)
{
    int shift = dice_between(w->rolls, -2, 2), least = axis.lo - shift;
    if (index.bounds.lo < least) {
        bool one_level = index.bounds.size == axis.size && index.bounds.lo == least - 1 && chance(w, 40);
        const char *comparison = one_level ? "!=" : chance(w, 50) ? ">" : ">=";
        const char *bound = span_lo(w, (span){axis.size, comparison[0] == '>' && comparison[1] ? least : least - 1, 0});
        require(w, plan, arena_format(w->memory, "%s %s %s", index.name, comparison, bound));
    }
    if (index.bounds.hi + shift > axis.hi) {
        int moved = chance(w, 50) ? shift : 0;
        const char *bound = span_hi(w, (span){axis.size, 0, axis.hi - shift + moved});
        require(w, plan, arena_format(w->memory, "%s < %s", shifted(w, index.name, moved), bound));
    }
    return shifted(w, index.name, shift);
}

static bool is_integer_scalar(const writer *w, const known_value *value, const void *unused)
{
    (void)w;
    (void)unused;
    return !value->type.rank && (value->type.dtype == SCAN_I32 || value->type.dtype == SCAN_I64);
}

static struct subscript computed_index(writer *w, access *plan, span axis)
{
    const known_value *data = value_pick(w, 0, is_integer_scalar, NULL);
    if (data && chance(w, 25)) {
        require(w, plan,
                arena_format(w->memory, "i64(%s) >= %s and i64(%s) < %s", data->name, span_lo(w, axis), data->name,
                             span_hi(w, axis)));
        return (struct subscript){BY_TEXT, data->name, axis};
    }
    if (axis.size != SIZE_FIXED)
        require(w, plan, arena_format(w->memory, "%s > 0", span_extent(w, axis)));
    switch (dice_below(w->rolls, 5)) {
    case 0: return (struct subscript){BY_TEXT, span_lo(w, axis), axis};
    case 1: return (struct subscript){BY_TEXT, span_hi(w, (span){axis.size, 0, axis.hi - 1}), axis};
    case 2: return (struct subscript){BY_CLAMPING, NULL, axis};
    default: return (struct subscript){BY_REMAINDER, NULL, axis};
    }
}

static struct subscript plan_subscript(writer *w, access *plan, span axis)
{
    if (w->is_reckless && chance(w, 6))
        return (struct subscript){BY_OVERSHOOTING, NULL, axis};
    if (can_index(w, axis) && chance(w, 82))
        return (struct subscript){BY_TEXT, safe_index(w, axis), axis};
    const known_value *index = value_pick(w, 0, is_index_along, &axis);
    if (index && chance(w, 70))
        return (struct subscript){BY_TEXT, guarded_index(w, plan, *index, axis), axis};
    return computed_index(w, plan, axis);
}

access access_plan(writer *w, known_value array, int count)
{
    access plan = {.array = array.name, .count = count};
    for (int axis = 0; axis < count; axis++)
        plan.subscripts[axis] = plan_subscript(w, &plan, array.type.axes[axis]);
    if (w->is_reckless && chance(w, 15))
        plan.guard = NULL;
    return plan;
}

void write_access(writer *w, const access *plan, int depth)
{
    write_text(w, "%s[", plan->array);
    for (int i = 0; i < plan->count; i++) {
        const struct subscript *each = &plan->subscripts[i];
        write_text(w, "%s", i ? ", " : "");
        if (each->kind == BY_TEXT) {
            write_text(w, "%s", each->text);
            continue;
        }
        static const char *const overshoots[] = {"min(max(i64($i), B), E)", "min(max(i64($i), B - 1), E - 1)"};
        const char *pattern = each->kind == BY_REMAINDER  ? "B + i64($i) % (C)"
                              : each->kind == BY_CLAMPING ? "min(max(i64($i), B), E - 1)"
                                                          : DICE_PICK(w->rolls, overshoots);
        const char *names[] = {span_lo(w, each->axis), span_hi(w, each->axis), span_extent(w, each->axis)};
        pattern = substituted(w, pattern, "BEC", names);
        write_pattern(w, pattern, scalar_type(SCAN_I64), depth);
    }
    write_text(w, "]");
}

void write_read(writer *w, known_value *array, scan_dtype dtype, int depth)
{
    array->is_read = true;
    bool needs_cast = array->type.dtype != dtype;
    access plan = access_plan(w, *array, array->type.rank);
    if (plan.guard)
        write_text(w, "(if %s { ", plan.guard);
    if (needs_cast)
        write_text(w, "%s(", scan_dtype_name(dtype));
    write_access(w, &plan, depth < 0 ? depth : 0);
    write_text(w, "%s", needs_cast ? ")" : "");
    if (plan.guard)
        write_pattern(w, " } else { $c })", scalar_type(dtype), depth);
}

typedef struct element_wish {
    scan_dtype dtype;
    bool any_dtype, needs_indices;
} element_wish;

static bool grants_element(const writer *w, const known_value *value, const void *wanted)
{
    const element_wish *wish = wanted;
    bool is_number = value->type.dtype != SCAN_BOOL && wish->dtype != SCAN_BOOL;
    bool fits = value->type.rank && (value->type.dtype == wish->dtype || (wish->any_dtype && is_number));
    for (int axis = 0; fits && wish->needs_indices && axis < value->type.rank; axis++)
        fits = can_index(w, value->type.axes[axis]);
    return fits;
}

bool write_element(writer *w, scan_dtype dtype, int depth)
{
    element_wish wish = {dtype, .any_dtype = chance(w, 30)};
    wish.needs_indices = chance(w, 80);
    known_value *array = value_pick(w, 0, grants_element, &wish);
    /* A computed index holds an expression of its own, so this must end somewhere. */
    if (!array && depth >= 0)
        array = value_pick(w, 0, grants_element, &(element_wish){dtype, .any_dtype = true});
    if (!array || depth < -1)
        return false;
    write_read(w, array, dtype, depth);
    return true;
}

static bool can_slice(span whole, span part)
{
    return whole.size == part.size && part.size != SIZE_PART && !part.lo && part.hi <= whole.hi - whole.lo;
}

static bool keeps_axis(span axis, const value_type *wanted, int kept)
{
    return kept < wanted->rank && (spans_equal(axis, wanted->axes[kept]) || can_slice(axis, wanted->axes[kept]));
}

static bool grants_view(const writer *w, const known_value *value, const void *type)
{
    const value_type *wanted = type;
    int kept = 0;
    for (int axis = 0; axis < value->type.rank; axis++) {
        if (keeps_axis(value->type.axes[axis], wanted, kept))
            kept++;
        else if (!can_index(w, value->type.axes[axis]))
            return false;
    }
    return kept == wanted->rank && (value->type.dtype == SCAN_BOOL) == (wanted->dtype == SCAN_BOOL);
}

static void write_slice(writer *w, span whole, span part)
{
    int lo = dice_between(w->rolls, whole.lo, whole.hi - part.hi);
    span slice = {whole.size, lo, part.hi + lo};
    bool open_lo = slice.lo == whole.lo && slice.hi != whole.hi && chance(w, 50);
    bool open_hi = slice.hi == whole.hi && chance(w, 50);
    write_text(w, "%s:%s", open_lo ? "" : span_lo(w, slice), open_hi ? "" : span_hi(w, slice));
}

bool write_view(writer *w, value_type type)
{
    known_value *array = value_pick(w, 0, grants_view, &type);
    if (!array)
        return false;
    array->is_read = true;
    bool needs_cast = array->type.dtype != type.dtype;
    write_text(w, "%s%s%s[", needs_cast ? scan_dtype_name(type.dtype) : "", needs_cast ? "(" : "", array->name);
    for (int axis = 0, kept = 0; axis < array->type.rank; axis++) {
        span whole = array->type.axes[axis];
        write_text(w, "%s", axis ? ", " : "");
        if (!keeps_axis(whole, &type, kept)) {
            write_text(w, "%s", safe_index(w, whole));
            continue;
        }
        span part = type.axes[kept++];
        if (spans_equal(whole, part))
            write_text(w, ":");
        else
            write_slice(w, whole, part);
    }
    write_text(w, "]%s", needs_cast ? ")" : "");
    return true;
}
