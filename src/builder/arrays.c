/* Arrays made from their parts, and ranges. */
#include "builder/builder.h"

static void run_stack(scan_builder *b, step *self)
{
    value *first = operand(b, self, 0);
    element_type type = first->type;
    for (int i = 1; i < self->count; i++) {
        type = common_type(type, operand(b, self, i)->type, "an array literal");
        require_same_shape(b, first, operand(b, self, i), "an array literal");
    }
    if (first->rank == SCAN_MAX_RANK)
        type_error("an array can have at most %d axes", SCAN_MAX_RANK);
    ir_node **parts = NEW_ARRAY(b->memory, ir_node *, self->count);
    for (int i = 0; i < self->count; i++)
        parts[i] = node_of(b, convert(b, operand(b, self, i), type));
    ir_node *range[2 * SCAN_MAX_RANK] = {ir_int(b->graph, 0), ir_int(b->graph, self->count)};
    for (int bound = 0; bound < 2 * first->rank; bound++)
        range[2 + bound] = first->range[bound];
    ir_node model = {.kind = IR_STACK,
                     .dtype = type.dtype,
                     .rank = first->rank + 1,
                     .range = range,
                     .count = self->count,
                     .args = parts};
    self->result = value_of(b, ir_add(b->graph, &model), type.untyped);
}

scan_value scan_stack(int count, const scan_value *elements)
{
    return RECORD(NULL, run_stack, .count = count, .operands = elements);
}

/* The operands are the array, the new element, and the indices. */
static void run_update(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0), *element = operand(b, self, 1);
    const char *subject = describe_array(b, array), *what = arena_format(b->memory, "the update of %s", subject);
    int count = self->count - 2;
    if (count + element->rank != array->rank)
        type_error("%s has rank %d, but is given %d indices and a value of rank %d", subject, array->rank, count,
                   element->rank);
    element_type type = common_type(array->type, element->type, what);
    ir_node *args[2 + SCAN_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++) {
        ir_node **range = axis_range(array, axis);
        if (axis >= count) {
            require_same_range(b, range, axis_range(element, axis - count), axis, what);
            continue;
        }
        args[1 + axis] = index_operand(b, self, 2 + axis, "an index");
        require_within(b, FAULT_INDEX, subject, array->rank > 1 ? axis : -1, args[1 + axis], range[0], range[1], NULL);
    }
    args[1 + count] = node_of(b, convert(b, element, type));
    args[0] = node_of(b, convert(b, array, type));
    self->result = value_of(b, ir_add_like_first(b->graph, IR_UPDATE, 2 + count, args), type.untyped);
}

scan_value scan_update(scan_value array, int count, const scan_value *indices, scan_value element)
{
    scan_value operands[2 + SCAN_MAX_RANK] = {array, element};
    if (count < 1 || count > SCAN_MAX_RANK || !indices)
        return refuse(NULL, array, __func__, "an update needs from 1 to 8 indices");
    for (int i = 0; i < count; i++)
        operands[2 + i] = indices[i];
    return RECORD(NULL, run_update, .count = 2 + count, .operands = operands);
}

static void run_len(scan_builder *b, step *self)
{
    value *array = array_operand(b, self, 0);
    self->result = value_of(b, ir_extent(b->graph, array->range[0], array->range[1]), false);
}

scan_value scan_len(scan_value array)
{
    return RECORD(NULL, run_len, OPERANDS(array));
}

scan_range scan_upto(scan_value hi)
{
    return (scan_range){scan_int(hi ? hi->builder : NULL, 0), hi};
}

scan_range scan_between(scan_value lo, scan_value hi)
{
    return (scan_range){lo, hi};
}

static void run_zip(scan_builder *b, step *self)
{
    ir_node *bounds[4];
    for (int i = 0; i < 4; i++)
        bounds[i] = index_operand(b, self, i, "a bound");
    require_same_range(b, bounds, bounds + 2, -1, "zip");
}

scan_range scan_zip(scan_range a, scan_range b)
{
    RECORD(NULL, run_zip, OPERANDS(a.lo, a.hi, b.lo, b.hi));
    return a;
}
