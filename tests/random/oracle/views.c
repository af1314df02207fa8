/* Arrays made of other arrays' elements. */
#include "evaluator.h"

#include <string.h>

enum { WIDEST_FAULTY_SLICE = 1000 };

static value without_axis(value array, int which)
{
    array.rank--;
    memmove(&array.axes[which], &array.axes[which + 1], (size_t)(array.rank - which) * sizeof(axis));
    return array;
}

static value with_first_axis(value array, axis added)
{
    memmove(&array.axes[1], &array.axes[0], (size_t)array.rank++ * sizeof(axis));
    array.axes[0] = added;
    return array;
}

/* Whether the array has several elements and all are the same, as in zeros(n), so that no read depends on its index. */
static bool is_uniform(evaluator *e, value array)
{
    int64_t count = position_count(e, &array), same = 1;
    for (; same < count && cell_at(&array, same)->i == array.cells->i; same++)
        count_steps(e, 1);
    return same == count && count > 1;
}

value view_index(evaluator *e, value array, int which_axis, int64_t index)
{
    array = with_own_fields(e, array);
    for (int i = 0; i < array.field_count; i++)
        array.fields[i].held = view_index(e, array.fields[i].held, which_axis, index);
    if (array.field_count)
        return array;
    axis along = array.axes[which_axis];
    value part = without_axis(array, which_axis);
    if (index < along.lo || index >= along.hi) {
        value stand_in = faulty(e, part, "an index out of range");
        if (!is_uniform(e, array))
            return stand_in;
        index = along.lo;
    }
    part.cells += (index - along.lo) * along.stride;
    if (!part.rank)
        part.bits = *part.cells;
    return part;
}

/* Where the subtraction of the bounds wraps, the language leaves a choice between a fault and no elements. A stored
 * slice has the width that the subtraction gives, so a sketch takes that. */
value view_slice(evaluator *e, value array, int which_axis, int64_t lo, int64_t hi, int64_t step)
{
    axis *along = &array.axes[which_axis], whole = *along;
    int64_t width;
    bool wraps = __builtin_sub_overflow(hi, lo, &width);
    if (wraps)
        note_fault(e, "a slice whose width wraps");
    *along = (axis){0, width <= 0 || (wraps && !e->is_sketch) ? 0 : (width - 1) / step + 1, whole.stride * step};
    e->answer.doubts_length |= wraps ? width > 0 : along->hi >= WIDEST_FAULTY_SLICE && (lo < whole.lo || hi > whole.hi);
    if (!along->hi)
        return array;
    if (wraps || lo < whole.lo || hi > whole.hi) {
        along->hi = along->hi < WIDEST_FAULTY_SLICE ? along->hi : 1;
        return faulty(e, array, "a slice out of range");
    }
    array.cells += (lo - whole.lo) * whole.stride;
    return array;
}

value stacked(const evaluator *e, axis range, value row, cell_list cells)
{
    return with_cells(e, with_first_axis(row, range), cells.at);
}

value updated(evaluator *e, value array, int count, const value *indices, value part)
{
    array = with_own_fields(e, array);
    for (int i = 0; i < array.field_count; i++)
        array.fields[i].held = updated(e, array.fields[i].held, count, indices, *field_of(part, array.fields[i].name));
    if (array.field_count)
        return array;
    value type = array;
    meet_type(&type, &part);
    part = converted(e, part, type.dtype, type.untyped);
    value copy = copy_of(e, converted(e, array, type.dtype, type.untyped)), place = copy;
    bool fits = true;
    for (int d = 0; d < array.rank; d++)
        fits = fits && (d < count ? indices[d].bits.i >= array.axes[d].lo && indices[d].bits.i < array.axes[d].hi
                                  : same_range(array.axes[d], part.axes[d - count]));
    if (!fits)
        return faulty(e, copy, "an update out of range");
    for (int d = 0; d < count; d++)
        place = view_index(e, place, 0, indices[d].bits.i);
    for (int64_t position = 0, end = position_count(e, &part); position < end; position++)
        place.cells[position] = *cell_at(&part, position);
    return copy;
}

static value reversed(value array)
{
    axis first = array.axes[0];
    int64_t count = axis_count(first);
    array.cells += count ? (count - 1) * first.stride : 0;
    array.axes[0] = (axis){0, count, -first.stride};
    return array;
}

static value transposed(value array, int count, const value *order)
{
    value moved = array;
    for (int d = 0; d < array.rank; d++)
        moved.axes[d] = array.axes[count ? order[d].bits.i : d < 2 ? 1 - d : d];
    return moved;
}

static value concatenated(evaluator *e, value first, value second)
{
    value whole = first;
    meet_type(&whole, &second);
    whole.axes[0] = (axis){.hi = axis_count(first.axes[0]) + axis_count(second.axes[0])};
    for (int d = 1; d < whole.rank; d++)
        if (!same_range(first.axes[d], second.axes[d]))
            return faulty(e, whole, "rows with unequal ranges");
    cell_list cells = {0};
    append_cells(e, &cells, converted(e, first, whole.dtype, whole.untyped));
    append_cells(e, &cells, converted(e, second, whole.dtype, whole.untyped));
    return with_cells(e, whole, cells.at);
}

static value joined(evaluator *e, value array)
{
    value flat = without_axis(array, 0);
    flat.axes[0] = (axis){.hi = axis_count(array.axes[0]) * axis_count(array.axes[1])};
    return with_cells(e, flat, copy_of(e, array).cells);
}

static value in_rows(evaluator *e, value array, int64_t width, bool overlap)
{
    int64_t count = axis_count(array.axes[0]), stride = array.axes[0].stride;
    int64_t rows = width < 1 || width > count ? 0 : overlap ? count - width + 1 : count / width;
    array.axes[0] = (axis){0, width, stride};
    value cut = with_first_axis(array, (axis){0, rows, overlap || !rows ? stride : width * stride});
    return width < 1 || (!overlap && count % width) ? faulty(e, cut, "rows of an impossible width") : cut;
}

bool view_named(evaluator *e, const char *name, int count, value *operands, value *out)
{
    if (strcmp(name, "len") == 0)
        *out = integer(axis_count(operands[0].axes[0]));
    else if (strcmp(name, "reverse") == 0)
        *out = reversed(operands[0]);
    else if (strcmp(name, "transpose") == 0)
        *out = transposed(operands[0], count - 1, operands + 1);
    else if (strcmp(name, "concat") == 0)
        *out = concatenated(e, operands[0], operands[1]);
    else if (strcmp(name, "join") == 0)
        *out = joined(e, operands[0]);
    else if (strcmp(name, "split") == 0 || strcmp(name, "slide") == 0)
        *out = in_rows(e, operands[0], operands[1].bits.i, strcmp(name, "slide") == 0);
    else
        return false;
    return true;
}
