/* Operations on scalars and, element by element, on arrays; and how a view gives its elements or becomes a map. */
#include "base/limit.h"
#include "builder/builder.h"

#include <string.h>

enum { DEEPEST_VIEW = 32 };

static bool has_fixed_range(const value *array)
{
    for (int bound = 0; bound < 2 * array->rank; bound++)
        if (!ir_is_invariant(array->range[bound]))
            return false;
    return true;
}

ir_node *element_of(scan_builder *b, value *array, ir_node *const *indices)
{
    if (array->node)
        return array->rank ? ir_load(b->graph, array->node, indices) : array->node;
    if (array->locate) {
        ir_node *moved[SCAN_MAX_RANK];
        memcpy(moved, indices, (size_t)array->rank * sizeof *moved);
        array->locate(b, array, indices, moved);
        return element_of(b, array->parts[0], moved);
    }
    const void *key[2 + SCAN_MAX_RANK] = {array, b->graph->current};
    for (int axis = 0; axis < array->rank; axis++)
        key[2 + axis] = indices[axis];
    void **known = table_place(&b->elements, key, (2 + (size_t)array->rank) * sizeof *key);
    const source_origin *reader = b->graph->origin;
    b->graph->origin = array->computes ? array->origin : reader;
    if (!*known)
        *known = array->read(b, array, indices);
    b->graph->origin = reader;
    return *known;
}

static ir_node *map_of(scan_builder *b, value *array)
{
    if (!has_fixed_range(array))
        type_error(
            "%s would have to be stored, but its range depends on more than sizes, integer scalar inputs and constants",
            describe_array(b, array));
    ir_region *body = ir_open(b->graph);
    for (int axis = 0; axis < array->rank; axis++) {
        ir_node *index = ir_add_index(b->graph, axis_range(array, axis)[0], axis_range(array, axis)[1]);
        vec_push(b->memory, b->indices, ((generator){.index = index, .body = body}));
    }
    ir_node *element = element_of(b, array, body->params.at);
    b->indices.count -= array->rank;
    ir_node *made = ir_close_loop(b->graph, (ir_loop){.kind = LOOP_MAP, .yields = 1}, array->range, &element)[0];
    made->name = array->name;
    return made;
}

static void store_at_home(scan_builder *b, value *array)
{
    ir_region *here = ir_enter(b->graph, array->home);
    array->node = map_of(b, array);
    array->depth = 0;
    ir_enter(b->graph, here);
}

void store_if_computed(scan_builder *b, value *array)
{
    if (!array->node && (array->computes || array->depth >= DEEPEST_VIEW) && has_fixed_range(array))
        store_at_home(b, array);
}

ir_node *node_of(scan_builder *b, value *any)
{
    store_if_computed(b, any);
    return any->node ? any->node : map_of(b, any);
}

ir_node *own_node_of(scan_builder *b, value *any)
{
    ir_node *node = node_of(b, any);
    const ir_node *base = node->kind == IR_TRANSPOSE ? node->args[0] : node;
    return node->rank == 0 || base->region == b->graph->current ? node : map_of(b, any);
}

static value *new_view(scan_builder *b, const value *like, element_reader *read)
{
    value *view = NEW(b->memory, value);
    *view = (value){
        .type = like->type, .rank = like->rank, .home = b->graph->current, .is_field = like->is_field, .read = read};
    view->origin = b->graph->origin;
    memcpy(view->range, like->range, sizeof view->range);
    return view;
}

void set_part(scan_builder *b, value *view, int which, value *part)
{
    view->parts[which] = part;
    view->paths += part->node ? 1 : part->paths > MOST_BRANCHING_PATHS ? MOST_BRANCHING_PATHS + 1 : part->paths;
    view->depth = part->depth >= view->depth ? part->depth + 1 : view->depth;
    if (view->depth > DEEPEST_VIEW + b->nesting_limit)
        limit_exceeded(LIMIT_NESTING);
}

value *view_of(scan_builder *b, value *base, element_locator *locate)
{
    store_if_computed(b, base);
    value *view = new_view(b, base, NULL);
    view->locate = locate;
    set_part(b, view, 0, base);
    return view;
}

static ir_node *read_clipped(scan_builder *b, value *view, ir_node *const *indices)
{
    return element_of(b, view->parts[0], indices);
}

value *clipped_field(scan_builder *b, value *field, const ir_node *array)
{
    value *view = new_view(b, field, read_clipped);
    for (int bound = 0; bound < 2 * field->rank; bound++)
        view->range[bound] = ir_binary(b->graph, bound % 2 ? OP_MIN : OP_MAX, field->range[bound], array->range[bound]);
    if (memcmp(view->range, field->range, sizeof view->range) == 0)
        return field;
    set_part(b, view, 0, field);
    return view;
}

/* One expression over arrays is one map. An operand is stored first if it may be used again, or from further in. */
static void add_operand(scan_builder *b, value *view, int which, value *part)
{
    if (part->name || part->home != b->graph->current || part->depth >= DEEPEST_VIEW)
        store_if_computed(b, part);
    set_part(b, view, which, part);
    view->computes = true;
}

static ir_node *apply_to_scalars(scan_builder *b, ir_op op, ir_node *const *operands)
{
    ir_graph *g = b->graph;
    if (op == OP_FLOOR_DIV || op == OP_MOD) {
        ir_node *zero = ir_int(g, 0), *is_zero = ir_binary(g, OP_EQ, ir_cast(g, operands[1], SCAN_I64), zero);
        require_within(b, FAULT_ZERO_DIVISOR, op == OP_MOD ? "'%'" : "'//'", -1, zero, zero, zero, is_zero);
    }
    return ir_apply(g, op, operands);
}

static ir_node *read_operation(scan_builder *b, value *view, ir_node *const *indices)
{
    ir_op op = (ir_op)view->numbers[0];
    ir_node *operands[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < op_table[op].arity; i++)
        operands[i] = element_of(b, view->parts[i], indices);
    return apply_to_scalars(b, op, operands);
}

static ir_node *read_cast(scan_builder *b, value *view, ir_node *const *indices)
{
    return ir_cast(b->graph, element_of(b, view->parts[0], indices), view->type.dtype);
}

value *cast_value(scan_builder *b, value *from, element_type to)
{
    if (from->rank == 0)
        return value_of(b, ir_cast(b->graph, from->node, to.dtype), to.untyped);
    if (from->type.dtype == to.dtype) {
        value *same = COPY_ARRAY(b->memory, from, 1);
        same->type = to;
        return same;
    }
    value *view = new_view(b, from, read_cast);
    view->type = to;
    add_operand(b, view, 0, from);
    return view;
}

static element_type operand_type(ir_op op, value *const *operands, const char *what)
{
    const op_info *info = &op_table[op];
    if (op == OP_SELECT && operands[0]->type.dtype != SCAN_BOOL)
        type_error("the condition of select must be bool, not %s", describe_type(operands[0]->type));
    element_type type = operands[info->arity - 1]->type;
    if (op >= OP_EQ && op <= OP_GE && (operands[0]->type.dtype == SCAN_BOOL) != (type.dtype == SCAN_BOOL))
        type_error("%s compares a bool with a number; comparisons do not chain, so join two with 'and', as in "
                   "'0 < x and x < 3'",
                   what);
    for (int i = info->arity - 2; i >= (op == OP_SELECT); i--)
        type = common_type(operands[i]->type, type, what);
    if (type.untyped && info->accepts == ACCEPTS_FLOAT)
        type.dtype = SCAN_F64;
    if (!op_accepts_dtype(op, type.dtype)) {
        static const char *const kinds[] = {"", "numbers", "floats", "integers", "bools"};
        const char *hint = op == OP_DIV                                 ? "; use '//' or cast"
                           : op == OP_MOD && dtype_is_float(type.dtype) ? "; use fmod"
                                                                        : "";
        type_error("%s takes %s, not %s%s", what, kinds[info->accepts], describe_type(type), hint);
    }
    return type;
}

static void join_range(scan_builder *b, value *view, value *part, const char *what)
{
    if (part->rank != view->rank || !(view->is_field || part->is_field)) {
        require_same_shape(b, view, part, what);
        return;
    }
    for (int bound = 0; bound < 2 * view->rank; bound++)
        view->range[bound] = ir_binary(b->graph, bound % 2 ? OP_MIN : OP_MAX, view->range[bound], part->range[bound]);
    view->is_field = true;
}

value *apply_op(scan_builder *b, ir_op op, value *const *operands)
{
    const char *what = arena_format(b->memory, "'%s'",
                                    b->function    ? b->function
                                    : op == OP_NEG ? "-"
                                                   : op_table[op].spelling);
    element_type type = operand_type(op, operands, what);
    value *parts[OP_MOST_OPERANDS] = {0}, *view = NULL;
    ir_node *scalars[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < op_table[op].arity; i++) {
        parts[i] = op == OP_SELECT && i == 0 ? operands[i] : convert(b, operands[i], type);
        scalars[i] = parts[i]->node;
        if (parts[i]->rank && view)
            join_range(b, view, parts[i], what);
        else if (parts[i]->rank)
            view = new_view(b, parts[i], read_operation);
    }
    if (type.untyped)
        warn_of_untyped_operation(b, op, parts);
    if (op_table[op].gives_bool)
        type = (element_type){SCAN_BOOL, false};
    if (!view)
        return value_of(b, apply_to_scalars(b, op, scalars), type.untyped);
    for (int i = 0; i < op_table[op].arity; i++)
        add_operand(b, view, i, parts[i]);
    view->type = type;
    view->numbers[0] = op;
    return view;
}

static void run_constant(scan_builder *b, step *self)
{
    scan_dtype dtype = (scan_dtype)self->numbers[1].i;
    self->result = value_of(b, ir_const(b->graph, dtype, self->numbers[0]), dtype != SCAN_BOOL);
}

scan_value scan_int(scan_builder *builder, int64_t value)
{
    return RECORD(builder, run_constant, .numbers = {{value}, {SCAN_I64}});
}

scan_value scan_float(scan_builder *builder, double value)
{
    return RECORD(builder, run_constant, .numbers = {{.f64 = value}, {SCAN_F64}});
}

scan_value scan_bool(scan_builder *builder, bool value)
{
    return RECORD(builder, run_constant, .numbers = {{value}, {SCAN_BOOL}});
}

static void run_cast(scan_builder *b, step *self)
{
    scan_dtype dtype = (scan_dtype)self->numbers[0].i;
    if (!scan_dtype_name(dtype))
        usage_error("%d is not an element type", (int)dtype);
    self->result = (dtype == SCAN_F32 ? convert : cast_value)(b, operand(b, self, 0), (element_type){dtype, false});
}

scan_value scan_cast(scan_value value, scan_dtype dtype)
{
    return RECORD(NULL, run_cast, .numbers = {{dtype}}, OPERANDS(value));
}

static void run_operation(scan_builder *b, step *self)
{
    if (!scan_op_name((scan_op)self->numbers[0].i))
        usage_error("%d is not an operation", (int)self->numbers[0].i);
    ir_op op = (ir_op)self->numbers[0].i;
    if (self->count != op_table[op].arity)
        type_error("'%s' takes %d operand%s, not %d", op_table[op].spelling, op_table[op].arity,
                   op_table[op].arity > 1 ? "s" : "", self->count);
    value *operands[OP_MOST_OPERANDS] = {operand(b, self, 0)};
    for (int i = 1; i < self->count; i++)
        operands[i] = operand(b, self, i);
    self->result = apply_op(b, op, operands);
}

static scan_value record_operation(const char *call, scan_op op, int count, const scan_value *operands)
{
    return record(NULL,
                  (step){.call = call, .run = run_operation, .numbers = {{op}}, .count = count, .operands = operands});
}

scan_value scan_apply(scan_op op, int count, const scan_value *operands)
{
    return record_operation(__func__, op, count, operands);
}

scan_value scan_add(scan_value a, scan_value b)
{
    return record_operation(__func__, SCAN_OP_ADD, SCAN_LIST(a, b));
}

scan_value scan_sub(scan_value a, scan_value b)
{
    return record_operation(__func__, SCAN_OP_SUB, SCAN_LIST(a, b));
}

scan_value scan_mul(scan_value a, scan_value b)
{
    return record_operation(__func__, SCAN_OP_MUL, SCAN_LIST(a, b));
}

scan_value scan_div(scan_value a, scan_value b)
{
    return record_operation(__func__, SCAN_OP_DIV, SCAN_LIST(a, b));
}
