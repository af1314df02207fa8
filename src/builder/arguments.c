/* Sizes, inputs and outputs. */
#include "builder/builder.h"
#include "ir/print.h"

#include <string.h>

enum { DEEPEST_EXTENT = 6 };

typedef struct declaration {
    value *size;
    int argument; /* its place in b->arguments, plus one */
} declaration;

static declaration *declaration_of(scan_builder *b, const step *self)
{
    if (!self->name || !*self->name)
        usage_error("it needs a name");
    if (b->scopes.count)
        usage_error("'%s' cannot be declared inside a loop or branch", self->name);
    void **known = table_place(&b->names, self->name, strlen(self->name));
    if (!*known)
        *known = NEW(b->memory, declaration);
    return *known;
}

static void run_size(scan_builder *b, step *self)
{
    declaration *known = declaration_of(b, self);
    if (!known->size && known->argument) {
        value *input = b->arguments.at[known->argument - 1].input;
        if (!input || input->rank || !dtype_is_integer(input->type.dtype))
            type_error("'%s' cannot be a size: it is an argument, and no integer scalar input", self->name);
        known->size = value_of(b, ir_cast(b->graph, input->node, SCAN_I64), false);
    }
    if (!known->size) {
        ir_node model = {.kind = IR_SIZE, .dtype = SCAN_I64, .value.i = b->program->sizes.count, .name = self->name};
        known->size = value_of(b, ir_add(b->graph, &model), false);
        ir_narrow(known->size->node, (interval){0, IR_SIZES.most});
        vec_push(b->program->memory, b->program->sizes, ((program_size){self->name, -1}));
    }
    self->result = known->size;
}

scan_value scan_size(scan_builder *builder, const char *name)
{
    return RECORD(builder, run_size, .name = name);
}

/* After what is known of a size or a scalar input has changed. A call shows that each extent equals a shape. */
static void enclose_top(scan_builder *b)
{
    bool *is_extent = NEW_ARRAY(b->memory, bool, b->graph->top->nodes.count);
    vec_each (each, b->arguments)
        for (int axis = 0; axis < each->node->rank; axis++)
            is_extent[ir_hi(each->node, axis)->position] = true;
    vec_each (node, b->graph->top->nodes) {
        if (ir_is_pure(*node))
            ir_enclose(*node);
        if (is_extent[(*node)->position])
            ir_narrow(*node, (interval){0, INT64_MAX});
    }
}

void note_loop_bound(scan_builder *b, ir_node *bound)
{
    ir_sum sum;
    ir_sum_of(bound, &sum);
    for (int i = 0; i < sum.count; i++) {
        if (sum.atoms[i]->kind != IR_ARGUMENT || b->arguments.at[sum.atoms[i]->value.i].declared.bounds_loop)
            continue;
        b->arguments.at[sum.atoms[i]->value.i].declared.bounds_loop = true;
        ir_narrow(sum.atoms[i], IR_SIZES);
        enclose_top(b);
    }
    if (bound->kind == IR_AFFINE && !ir_is_invariant(bound))
        ir_enclose(bound);
}

/* The type in a declaration, as a node that is in no graph yet. */
static ir_node declared_type(scan_builder *b, const step *self, ir_node **range)
{
    scan_dtype dtype = (scan_dtype)self->numbers[0].i;
    if (!scan_dtype_name(dtype))
        usage_error("%d is not an element type", (int)dtype);
    if (self->count > SCAN_MAX_RANK)
        type_error("'%s' has %d axes, but an array can have at most %d", self->name, self->count, SCAN_MAX_RANK);
    for (ptrdiff_t axis = 0; axis < self->count; axis++) {
        ir_node *extent = index_operand(b, self, (int)axis, "an extent");
        if (!ir_is_invariant(extent))
            type_error("an extent of '%s' depends on more than sizes, integer scalar inputs and constants", self->name);
        if (extent->kind == IR_CONST && extent->value.i < 0)
            type_error("an extent of '%s' is negative", self->name);
        note_loop_bound(b, extent);
        ir_narrow(extent, (interval){0, INT64_MAX});
        range[2 * axis] = ir_int(b->graph, 0);
        range[2 * axis + 1] = extent;
    }
    return (ir_node){.kind = IR_ARGUMENT,
                     .value.i = b->arguments.count,
                     .dtype = dtype,
                     .rank = self->count,
                     .range = range,
                     .name = self->name};
}

static argument *add_argument(scan_builder *b, step *self, declaration *known, ir_node type, scan_role role)
{
    type.is_memory = type.rank > 0 || role == SCAN_OUTPUT;
    argument added = {
        .declared = {.name = self->name, .role = role}, .origin = self->origin, .node = ir_add(b->graph, &type)};
    for (int axis = 0; axis < type.rank; axis++) {
        text extent = {.memory = b->program->memory};
        const ir_node *hi = ir_hi(&type, axis);
        ir_print_value(&extent, hi->kind == IR_CAST && hi->args[0]->dtype == SCAN_I32 ? hi->args[0] : hi);
        added.declared.extents[axis] = text_string(&extent);
    }
    vec_push(b->memory, b->arguments, added);
    known->argument = b->arguments.count;
    return &vec_last(b->arguments);
}

/* A scalar input that an earlier extent has already named as a size. */
static value *adopt_size(scan_builder *b, value *size, argument *input)
{
    if (input->node->rank || !dtype_is_integer(input->node->dtype))
        type_error("'%s' is used as a size, so as an input it must be an integer scalar", input->declared.name);
    b->program->sizes.at[size->node->value.i].argument = (int)input->node->value.i;
    /* What was known of its sign came from its being a size. Being an extent shows it again. */
    size->node->values = IR_SIZES;
    enclose_top(b);
    return input->node->dtype == SCAN_I64 ? size : input->input;
}

/* As a coordinate is named like its dimension. */
static bool has_extent(const ir_node *array, const value *size)
{
    for (int axis = 0; axis < array->rank; axis++)
        if (ir_hi(array, axis) == size->node)
            return true;
    return false;
}

static void run_input(scan_builder *b, step *self)
{
    declaration *known = declaration_of(b, self);
    if (known->argument && b->arguments.at[known->argument - 1].declared.is_parameter)
        type_error("there is already a parameter '%s'; a call names the parameters of all modules without a prefix",
                   self->name);
    if (known->argument)
        type_error("there is already an argument '%s'; an input must be declared before an output of its name",
                   self->name);
    ir_node *range[2 * SCAN_MAX_RANK];
    argument *input = add_argument(b, self, known, declared_type(b, self, range), SCAN_INPUT);
    input->input = value_of(b, input->node, false);
    input->input->name = self->name;
    self->result =
        known->size && !has_extent(input->node, known->size) ? adopt_size(b, known->size, input) : input->input;
}

scan_value scan_input(scan_builder *builder, const char *name, scan_dtype dtype, int rank, const scan_value *extents)
{
    return RECORD(builder, run_input, .name = name, .numbers = {{dtype}}, .count = rank, .operands = extents);
}

/* Elementary functions are not folded until the target is known, so a default may still have them. */
static bool evaluate_constant(scan_builder *b, const ir_node *node, scalar *out)
{
    if (node->kind == IR_CONST || !ir_is_invariant(node)) {
        *out = node->value;
        return node->kind == IR_CONST;
    }
    const ir_nodes *top = &b->graph->top->nodes;
    arena *scratch = arena_new(b->memory);
    scalar *frame = NEW_ARRAY(scratch, scalar, top->count);
    bool *is_known = NEW_ARRAY(scratch, bool, top->count);
    for (int slot = 0; slot <= node->position; slot++) {
        const ir_node *each = top->at[slot];
        is_known[slot] = each->kind == IR_CONST || ir_is_pure(each);
        for (int i = 0; i < each->count; i++)
            is_known[slot] = is_known[slot] && is_known[each->args[i]->position];
        if (is_known[slot])
            frame[slot] = each->kind == IR_CONST ? each->value : ir_evaluate(each, frame, true);
    }
    bool is_constant = is_known[node->position];
    *out = frame[node->position];
    arena_free(scratch);
    return is_constant;
}

static void run_parameter(scan_builder *b, step *self)
{
    value *given = operand(b, self, 0);
    step input = {.name = self->name, .origin = self->origin, .numbers = {self->numbers[0]}};
    run_input(b, &input);
    program_argument *declared = &vec_last(b->arguments).declared;
    element_type type = {(scan_dtype)self->numbers[0].i, false};
    if (given->rank || !can_become(given->type, type.dtype))
        type_error("parameter '%s' is %s, but its default is %s", self->name, describe_type(type),
                   given->rank ? "an array" : describe_type(given->type));
    scalar number;
    if (!evaluate_constant(b, convert(b, given, type)->node, &number))
        type_error("the default of parameter '%s' can only be made of numbers, scalar constants and functions of them",
                   self->name);
    declared->is_parameter = true;
    scalar_store(&declared->fallback, 0, type.dtype, number);
    self->result = input.result;
}

scan_value scan_parameter(scan_builder *builder, const char *name, scan_dtype dtype, scan_value default_value)
{
    return RECORD(builder, run_parameter, .name = name, .numbers = {{dtype}}, OPERANDS(default_value));
}

/* An extent in i64, with each scalar input that gives a size spelled as that size. */
static ir_node *in_terms_of_sizes(scan_builder *b, ir_node *extent, int depth)
{
    ir_graph *g = b->graph;
    if (extent->kind == IR_ARGUMENT) {
        const char *name = b->arguments.at[extent->value.i].declared.name;
        const declaration *known = *table_place(&b->names, name, strlen(name));
        return known->size ? known->size->node : ir_cast(g, extent, SCAN_I64);
    }
    bool on_integers = ir_is_pure(extent) && depth < DEEPEST_EXTENT;
    for (int i = 0; on_integers && i < extent->count; i++)
        on_integers = dtype_is_integer(extent->args[i]->dtype);
    if (!on_integers)
        return ir_cast(g, extent, SCAN_I64);
    ir_node *operands[AFFINE_MOST_TERMS] = {0};
    for (int i = 0; i < extent->count; i++)
        operands[i] = in_terms_of_sizes(b, extent->args[i], depth + 1);
    if (extent->kind != IR_AFFINE)
        return extent->kind == IR_CAST ? operands[0] : ir_apply(g, (ir_op)extent->op, operands);
    ir_sum sum = {.constant = extent->value.i};
    for (int i = 0; i < extent->count; i++)
        ir_sum_add(g, &sum, extent->coefficients[i], operands[i]);
    return ir_sum_node(g, &sum);
}

static void update_in_place(scan_builder *b, argument *input, const ir_node *type)
{
    if (input->declared.is_parameter)
        type_error("'%s' is a parameter, so it cannot be an output", input->declared.name);
    if (input->declared.role != SCAN_INPUT)
        type_error("there is already an output '%s'", input->declared.name);
    bool same = type->dtype == input->node->dtype && type->rank == input->node->rank;
    for (int axis = 0; same && axis < type->rank; axis++)
        same = in_terms_of_sizes(b, ir_hi(type, axis), 0) == in_terms_of_sizes(b, ir_hi(input->node, axis), 0);
    if (!same)
        type_error("'%s' is updated in place, so it must have one type as an input and as an output",
                   input->declared.name);
    input->declared.role = SCAN_IN_PLACE;
    input->bound = input->node;
}

static void run_output(scan_builder *b, step *self)
{
    declaration *known = declaration_of(b, self);
    ir_node *range[2 * SCAN_MAX_RANK], type = declared_type(b, self, range);
    if (known->argument)
        update_in_place(b, &b->arguments.at[known->argument - 1], &type);
    else if (known->size && !has_extent(&type, known->size))
        type_error("'%s' is a size, so it cannot be an output", self->name);
    else
        add_argument(b, self, known, type, SCAN_OUTPUT);
    self->numbers[1].i = known->argument - 1;
}

scan_value scan_output(scan_builder *builder, const char *name, scan_dtype dtype, int rank, const scan_value *extents)
{
    return RECORD(builder, run_output, .name = name, .numbers = {{dtype}}, .count = rank, .operands = extents);
}

/* The step's name is the value, or the attribute if that is unknown. */
static void run_attribute(scan_builder *b, step *self)
{
    const step *about = self->operands[0];
    if (about->run != run_input && about->run != run_output)
        usage_error("its first operand must come from scan_input or scan_output");
    const declaration *known = table_find(&b->names, about->name, strlen(about->name));
    if (self->numbers[0].i == ATTRIBUTE_COUNT)
        type_error("'%s' is not an attribute; they are units, long_name, standard_name and positive", self->name);
    b->arguments.at[known->argument - 1].declared.attributes[self->numbers[0].i] = self->name;
}

scan_value scan_attribute(scan_value argument, const char *attribute, const char *value)
{
    if (!argument || !attribute || !value)
        return refuse(NULL, argument, __func__, "it needs an attribute and its value");
    int which = 0;
    while (which < ATTRIBUTE_COUNT && strcmp(attribute, attribute_names[which]) != 0)
        which++;
    const char *kept = which < ATTRIBUTE_COUNT ? value : attribute;
    return RECORD(NULL, run_attribute, .name = kept, .numbers = {{which}}, OPERANDS(argument)) ? argument : NULL;
}

static void require_inside(scan_builder *b, value *bound, const ir_node *output)
{
    ir_graph *g = b->graph;
    ir_node *has_elements = ir_bool(g, true);
    for (int axis = 0; axis < bound->rank; axis++)
        has_elements = ir_binary(g, OP_AND, has_elements,
                                 ir_binary(g, OP_LT, axis_range(bound, axis)[0], axis_range(bound, axis)[1]));
    for (int end = 0; end < 2 * bound->rank; end++)
        require_within(b, FAULT_OUTPUT_RANGE, arena_format(b->memory, "'%s'", output->name),
                       bound->rank > 1 ? end / 2 : -1, ir_offset(g, bound->range[end], -(end % 2)),
                       ir_lo(output, end / 2), ir_hi(output, end / 2), has_elements);
}

static void run_bind(scan_builder *b, step *self)
{
    if (!self->operands[0] || self->operands[0]->run != run_output)
        usage_error("its first operand must come from scan_output");
    if (b->scopes.count)
        usage_error("an output cannot be bound inside a loop or branch");
    argument *output = &b->arguments.at[self->operands[0]->numbers[1].i];
    const char *name = output->declared.name;
    value *bound = operand(b, self, 1);
    element_type type = {output->node->dtype, false};
    if (bound->rank != output->node->rank)
        type_error("output '%s' has rank %d, but its value has rank %d", name, output->node->rank, bound->rank);
    if (!can_become(bound->type, type.dtype))
        type_error("output '%s' is %s, but its value is %s; cast it with %s(x)", name, describe_type(type),
                   describe_type(bound->type), describe_type(type));
    bound = convert(b, bound, type);
    if (bound->is_field)
        bound = clipped_field(b, bound, output->node);
    require_inside(b, bound, output->node);
    if (!bound->name)
        bound->name = name;
    output->bound = bound->node == output->node ? bound->node : own_node_of(b, bound);
    if (!output->bound->name)
        output->bound->name = name;
}

void scan_bind(scan_value output, scan_value value)
{
    RECORD(NULL, run_bind, OPERANDS(output, value));
}
