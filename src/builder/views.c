/* Views: index arithmetic over another array. An index is checked against the view as written, before it is folded. */
#include "builder/builder.h"
#include "ir/print.h"

#include <inttypes.h>
#include <string.h>

static void set_range(value *view, int axis, ir_node *lo, ir_node *hi)
{
    axis_range(view, axis)[0] = lo;
    axis_range(view, axis)[1] = hi;
}

static ir_node *extent_of(scan_builder *b, value *array, int axis)
{
    return ir_extent(b->graph, axis_range(array, axis)[0], axis_range(array, axis)[1]);
}

/* Replaces `removed` axes of the view, from `axis` on, with `added` whose ranges are still to be set. */
static void reshape_axes(value *view, int axis, int removed, int added)
{
    if (view->rank - removed + added > SCAN_MAX_RANK)
        type_error("an array can have at most %d axes", SCAN_MAX_RANK);
    memmove(axis_range(view, axis + added), axis_range(view, axis + removed),
            2 * (size_t)(view->rank - axis - removed) * sizeof(ir_node *));
    view->rank += added - removed;
}

static int axis_number(scan_builder *b, const step *self, const value *array, int end)
{
    if (self->numbers[0].i < 0 || self->numbers[0].i >= end)
        type_error("%s has rank %d, so it has no axis %" PRId64, describe_array(b, array), array->rank,
                   self->numbers[0].i);
    return (int)self->numbers[0].i;
}

static void run_bound(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0);
    self->result = value_of(b, axis_range(array, axis_number(b, self, array, array->rank))[self->numbers[1].i], false);
}

scan_range scan_axis(scan_value array, int axis)
{
    scan_value lo = RECORD(NULL, run_bound, .numbers = {{axis}, {0}}, OPERANDS(array));
    return (scan_range){lo, RECORD(NULL, run_bound, .numbers = {{axis}, {1}}, OPERANDS(array))};
}

static void locate_part(scan_builder *b, value *view, ir_node *const *indices, ir_node **moved)
{
    (void)b;
    for (int axis = 0; axis < view->parts[0]->rank; axis++)
        moved[axis] = view->nodes[axis] ? view->nodes[axis] : *indices++;
}

/* NumPy counts a negative index from the end. */
static const char *advice_on_end(scan_builder *b, const value *array, int axis, const ir_node *index)
{
    if (index->kind != IR_CONST || index->value.i >= 0 || index->value.i == INT64_MIN)
        return NULL;
    text end = {.memory = b->memory};
    ir_print_value(&end, ir_plus(b->graph, array->range[2 * axis + 1], (ir_node *)index));
    return arena_format(b->program->memory, "; nothing counts from the end, so write %s", text_string(&end));
}

static void run_index(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0);
    const char *subject = describe_array(b, array);
    if (self->count - 1 > array->rank)
        type_error("%s has rank %d, but is given %d indices", subject, array->rank, self->count - 1);
    value *view = view_of(b, array, locate_part);
    view->rank = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        ir_node **range = axis_range(array, axis);
        if (1 + axis >= self->count || !self->operands[1 + axis]) {
            set_range(view, view->rank++, range[0], range[1]);
            continue;
        }
        view->nodes[axis] = index_operand(b, self, 1 + axis, "an index");
        require_within(b, FAULT_INDEX, subject, array->rank > 1 ? axis : -1, view->nodes[axis], range[0], range[1],
                       NULL)
            ->advice = advice_on_end(b, array, axis, view->nodes[axis]);
    }
    self->result = view->rank ? view : value_of(b, element_of(b, array, view->nodes), array->type.untyped);
}

scan_value scan_index(scan_value array, int count, const scan_value *indices)
{
    scan_value operands[2 + SCAN_MAX_RANK] = {array};
    if (count < 0 || (count && !indices))
        return refuse(NULL, array, __func__, "it needs a list of indices and their count");
    count = count > SCAN_MAX_RANK ? SCAN_MAX_RANK + 1 : count;
    for (int i = 0; i < count; i++)
        operands[1 + i] = indices[i];
    return RECORD(NULL, run_index, .count = 1 + count, .operands = operands);
}

/* Along axis numbers[0], element i is the base's element nodes[0] + numbers[1] * i. */
static void locate_linear(scan_builder *b, value *view, ir_node *const *indices, ir_node **moved)
{
    moved[view->numbers[0]] =
        ir_plus(b->graph, view->nodes[0], ir_scaled(b->graph, indices[view->numbers[0]], view->numbers[1]));
}

static value *linear_view(scan_builder *b, value *array, int axis, ir_node *origin, int64_t stride, ir_node *lo,
                          ir_node *hi)
{
    value *view = view_of(b, array, locate_linear);
    view->numbers[0] = axis;
    view->numbers[1] = stride;
    view->nodes[0] = origin;
    set_range(view, axis, lo, hi);
    return view;
}

/* A slice that ends at a constant below its axis would be empty, which is never what is meant. */
static bool refuse_bounds_below(scan_builder *b, const step *self, value *array, int axis)
{
    ir_node **range = axis_range(array, axis);
    for (int which = 1; which <= 2; which++) {
        const value *bound = self->operands[which] ? operand(b, self, which) : NULL;
        if (!bound || !bound->type.untyped || bound->node->kind != IR_CONST ||
            bound->node->value.i >= range[0]->values.least)
            continue;
        const char *subject = describe_array(b, array), *advice = advice_on_end(b, array, axis, bound->node);
        warn(b, "this slice fails, since %" PRId64 " is below the range of %s%s", bound->node->value.i, subject,
             advice ? advice : "");
        require_within(b, FAULT_SLICE, subject, array->rank > 1 ? axis : -1, bound->node, range[0], range[1], NULL)
            ->advice = advice;
        return true;
    }
    return false;
}

static void run_slice(scan_builder *b, step *self)
{
    ir_graph *g = b->graph;
    value *array = array_operand(b, self, 0);
    int axis = axis_number(b, self, array, array->rank);
    ir_node **range = axis_range(array, axis);
    ir_node *lo = self->operands[1] ? index_operand(b, self, 1, "a slice's bound") : range[0];
    ir_node *hi = self->operands[2] ? index_operand(b, self, 2, "a slice's bound") : range[1];
    ir_node *stride = self->operands[3] ? index_operand(b, self, 3, "a slice's step") : ir_int(g, 1);
    if (stride->kind != IR_CONST || stride->value.i < 1 || stride->value.i > IR_SIZES.most)
        type_error("a slice's step must be a positive constant");
    note_loop_bound(b, lo);
    note_loop_bound(b, hi);
    if (!refuse_bounds_below(b, self, array, axis))
        warn_if_empty(b, "slice", lo, hi, (const step *const *)self->operands + 1, false);
    /* A window such as a[k:k + 4] has its width wherever k is, so where its end wraps around, it fails its check. */
    ir_node *zero = ir_int(g, 0), *width = ir_minus(g, hi, lo), *ends[] = {lo, ir_offset(g, hi, -1)};
    bool is_window = width->kind == IR_CONST || (ir_is_invariant(width) && !ir_is_invariant(lo));
    ir_node *first = is_window ? zero : lo, *end = is_window ? width : hi;
    for (int i = 0; i < 2; i++)
        require_within(b, FAULT_SLICE, describe_array(b, array), array->rank > 1 ? axis : -1, ends[i], range[0],
                       range[1], ir_binary(g, OP_LT, first, end));
    ir_node *count = ir_extent(g, first, end);
    if (stride->value.i > 1) /* rounded up in a way that cannot overflow */
        count = ir_is_modest(count) ? ir_ceil_div(g, count, stride)
                                    : ir_offset(g, ir_binary(g, OP_FLOOR_DIV, ir_offset(g, count, -1), stride), 1);
    self->result = linear_view(b, array, axis, lo, stride->value.i, zero, count);
}

scan_value scan_slice(scan_value array, int axis, scan_value lo, scan_value hi, scan_value stride)
{
    return RECORD(NULL, run_slice, .numbers = {{axis}}, OPERANDS(array, lo, hi, stride));
}

static void run_reverse(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0);
    self->result = linear_view(b, array, 0, ir_offset(b->graph, array->range[1], -1), -1, ir_int(b->graph, 0),
                               extent_of(b, array, 0));
}

scan_value scan_reverse(scan_value array)
{
    return RECORD(NULL, run_reverse, OPERANDS(array));
}

static void run_shift(scan_builder *b, step *self)
{
    ir_graph *g = b->graph;
    value *field = array_operand(b, self, 0);
    int axis = axis_number(b, self, field, field->rank);
    ir_node *offset = ir_int(g, self->numbers[1].i), **range = axis_range(field, axis);
    if (!interval_is_within(offset->values, IR_SIZES))
        type_error("a shift by %" PRId64 " is past the end of any field", offset->value.i);
    /* Elements that would move past an end of i64 are dropped. */
    bool moves_down = offset->value.i > 0;
    ir_node *edge = ir_offset(g, offset, moves_down ? INT64_MIN : INT64_MAX), *moved[2];
    for (int end = 0; end < 2; end++)
        moved[end] = ir_minus(g, ir_binary(g, moves_down ? OP_MAX : OP_MIN, range[end], edge), offset);
    self->result = linear_view(b, field, axis, offset, 1, moved[0], moved[1]);
    self->result->is_field = true;
}

scan_value scan_shift(scan_value field, int axis, int64_t offset)
{
    return RECORD(NULL, run_shift, .numbers = {{axis}, {offset}}, OPERANDS(field));
}

static void locate_broadcast(scan_builder *b, value *view, ir_node *const *indices, ir_node **moved)
{
    (void)b;
    for (int axis = 0; axis < view->parts[0]->rank; axis++)
        moved[axis] = indices[axis + (axis >= view->numbers[0])];
}

static void run_broadcast(scan_builder *b, step *self)
{
    value *field = operand(b, self, 0), *view = self->result = view_of(b, field, locate_broadcast);
    int axis = axis_number(b, self, field, field->rank + 1);
    view->numbers[0] = axis;
    reshape_axes(view, axis, 0, 1);
    set_range(view, axis, index_operand(b, self, 1, "a bound"), index_operand(b, self, 2, "a bound"));
}

scan_value scan_broadcast(scan_value field, int axis, scan_range range)
{
    return RECORD(NULL, run_broadcast, .numbers = {{axis}}, OPERANDS(field, range.lo, range.hi));
}

static void locate_transposed(scan_builder *b, value *view, ir_node *const *indices, ir_node **moved)
{
    (void)b;
    for (int axis = 0; axis < view->rank; axis++)
        moved[view->numbers[axis]] = indices[axis];
}

/* numbers[0] counts the axes that are named, and they follow it. */
static void run_transpose(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0), *view = self->result = view_of(b, array, locate_transposed);
    bool swaps = self->numbers[0].i == 0;
    if (swaps ? array->rank < 2 : self->numbers[0].i != array->rank)
        type_error("transpose needs %s, but %s has rank %d", swaps ? "two axes to swap" : "each axis named once",
                   describe_array(b, array), array->rank);
    for (int axis = 0, named = 0; axis < array->rank; axis++) {
        int from = swaps ? axis ^ (axis < 2) : (int)self->numbers[1 + axis].i;
        if (from < 0 || from >= array->rank || (named >> from & 1))
            type_error("transpose needs each of the axes 0 to %d named once", array->rank - 1);
        named |= 1 << from;
        view->numbers[axis] = from;
        set_range(view, axis, axis_range(array, from)[0], axis_range(array, from)[1]);
    }
    if (array->node)
        view->node = ir_transpose(b->graph, array->node, view->numbers);
}

scan_value scan_transpose(scan_value array, int count, const int *axes)
{
    step model = {.call = __func__, .run = run_transpose, .numbers = {{count}}, OPERANDS(array)};
    for (int i = 0; i < count && i < SCAN_MAX_RANK; i++)
        model.numbers[1 + i].i = axes ? axes[i] : -1;
    return record(NULL, model);
}

static void locate_joined(scan_builder *b, value *view, ir_node *const *indices, ir_node **moved)
{
    ir_graph *g = b->graph;
    value *base = view->parts[0];
    ir_node *width = extent_of(b, base, 1), *row = ir_binary(g, OP_FLOOR_DIV, indices[0], width);
    moved[0] = ir_plus(g, base->range[0], row);
    moved[1] = ir_plus(g, base->range[2], ir_minus(g, indices[0], ir_times(g, row, width)));
    memcpy(moved + 2, indices + 1, (size_t)(view->rank - 1) * sizeof *moved);
}

static void run_join(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0), *view = self->result = view_of(b, array, locate_joined);
    if (array->rank < 2)
        type_error("join needs two axes to merge, but %s has one", describe_array(b, array));
    ir_node *count = ir_times(b->graph, extent_of(b, array, 0), extent_of(b, array, 1));
    reshape_axes(view, 0, 2, 1);
    set_range(view, 0, ir_int(b->graph, 0), count);
}

scan_value scan_join(scan_value array)
{
    return RECORD(NULL, run_join, OPERANDS(array));
}

/* Row i starts at the base's element nodes[0] * i. */
static void locate_in_rows(scan_builder *b, value *view, ir_node *const *indices, ir_node **moved)
{
    ir_graph *g = b->graph;
    moved[0] = ir_plus(g, view->parts[0]->range[0], ir_plus(g, ir_times(g, indices[0], view->nodes[0]), indices[1]));
    memcpy(moved + 1, indices + 2, (size_t)(view->rank - 2) * sizeof *moved);
}

static void run_rows(scan_builder *b, step *self)
{
    ir_graph *g = b->graph;
    value *array = array_operand(b, self, 0), *view = self->result = view_of(b, array, locate_in_rows);
    ir_node *width = index_operand(b, self, 1, "a width"), *extent = extent_of(b, array, 0);
    ir_node *zero = ir_int(g, 0), *one = ir_int(g, 1);
    bool disjoint = self->numbers[0].i != 0;
    if (width->kind == IR_CONST && width->value.i < 1)
        type_error("the width of a row must be positive, not %" PRId64, width->value.i);
    const char *subject = describe_array(b, array);
    require_within(b, FAULT_WIDTH, subject, -1, width, one, one, ir_binary(g, OP_LT, width, one));
    if (disjoint)
        require_within(b, FAULT_UNEVEN_SPLIT, subject, -1, ir_binary(g, OP_MOD, extent, width), zero, one, NULL);
    note_loop_bound(b, width);
    view->nodes[0] = disjoint ? width : one;
    reshape_axes(view, 0, 1, 2);
    set_range(view, 0, zero,
              disjoint ? ir_binary(g, OP_FLOOR_DIV, extent, width) : ir_extent(g, width, ir_offset(g, extent, 1)));
    set_range(view, 1, zero, width);
}

scan_value scan_split(scan_value array, scan_value width)
{
    return RECORD(NULL, run_rows, .numbers = {{true}}, OPERANDS(array, width));
}

scan_value scan_slide(scan_value array, scan_value width)
{
    return RECORD(NULL, run_rows, OPERANDS(array, width));
}
