/* Reductions and scatters: nested loops that pass one accumulator along. */
#include "builder/builder.h"

static bool is_reduction(const scope *open)
{
    return open->kind == LOOP_REDUCE || open->kind == LOOP_SCATTER;
}

static value *accumulator_of(scan_builder *b, const scope *open)
{
    value *accumulator = value_of(b, vec_last(open->generators).accumulator, open->states.at[0].initial->type.untyped);
    accumulator->name = open->states.at[0].initial->name;
    return accumulator;
}

static void add_accumulating_generator(scan_builder *b, scope *open, step *self, ir_node *initial)
{
    generator *added = add_generator(b, open, self);
    added->initial = initial;
    added->accumulator = ir_add_state(b->graph, initial, NULL);
}

static void run_reduction(scan_builder *b, step *self)
{
    value *given = operand(b, self, 2);
    scope *open = open_scope(b, self);
    open->kind = (loop_kind)self->numbers[0].i;
    if (open->kind == LOOP_SCATTER && given->rank != 1)
        type_error("the destination of a scatter must have rank 1, not %d", given->rank);
    element_type type = assumed_type(self, given->type);
    value *initial = value_of(b, node_of(b, convert(b, given, type)), type.untyped);
    initial->name = given->name;
    vec_push(b->memory, open->states, ((state){self, initial}));
    add_accumulating_generator(b, open, self, initial->node);
}

scan_value scan_reduce(scan_builder *builder, const char *name, scan_range range, scan_value initial)
{
    return RECORD(builder, run_reduction, .name = name, .numbers = {{LOOP_REDUCE}},
                  OPERANDS(range.lo, range.hi, initial));
}

scan_value scan_scatter(scan_builder *builder, const char *name, scan_range range, scan_value destination)
{
    return RECORD(builder, run_reduction, .name = name, .numbers = {{LOOP_SCATTER}},
                  OPERANDS(range.lo, range.hi, destination));
}

static void run_also(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    if (open->is_branch || (open->kind != LOOP_MAP && !is_reduction(open)) || open->passes.count || open->element ||
        open->key)
        usage_error("a generator can be added only at the start of a map, reduce or scatter");
    if (open->kind == LOOP_MAP)
        add_generator(b, open, self);
    else
        add_accumulating_generator(b, open, self, vec_last(open->generators).accumulator);
}

scan_value scan_also(scan_builder *builder, const char *name, scan_range range)
{
    return RECORD(builder, run_also, .name = name, OPERANDS(range.lo, range.hi));
}

static void run_where(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    bool is_while = open->kind == LOOP_WHILE;
    if (open->condition || !(is_while ? open->passes.count == 1
                                      : is_reduction(open) && !open->passes.count && !open->element && !open->key))
        usage_error("it belongs once in a reduce, a scatter or the body of a while, before their values");
    open->condition = condition_operand(b, self, 0);
    if (!is_while) {
        add_pass(b, open, PASS_BODY, ir_open(b->graph));
        return;
    }
    open->passes.at[0].region = ir_open(b->graph);
    b->graph->origin = open->opener->origin;
    require_within(b, FAULT_WHILE_LIMIT, "", -1, open->generators.at[0].index, ir_int(b->graph, 0),
                   ir_setting_node(b->graph, SETTING_WHILE_LIMIT, 0), NULL);
}

void scan_where(scan_builder *builder, scan_value condition)
{
    RECORD(builder, run_where, OPERANDS(condition));
}

static void run_key(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    if (open->kind != LOOP_SCATTER || open->key)
        usage_error("it belongs once in a scatter");
    open->key = index_operand(b, self, 0, "a key");
    value *destination = accumulator_of(b, open);
    require_within(b, FAULT_KEY, describe_array(b, destination), -1, open->key, destination->range[0],
                   destination->range[1], NULL);
}

void scan_key(scan_builder *builder, scan_value key)
{
    RECORD(builder, run_key, OPERANDS(key));
}

static void require_scalar_payload(const value *payload)
{
    if (payload->rank)
        type_error("the value of a scatter must be a scalar: two lanes with one key could tear a vector");
}

/* The result is the left operand of the combining operator. */
static void run_left_operand(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    if (!is_reduction(open) || open->element || (open->kind == LOOP_SCATTER && !open->key))
        usage_error("it belongs once in a reduce, or in a scatter after scan_key");
    open->element = operand(b, self, 0);
    self->result = accumulator_of(b, open);
    if (open->kind == LOOP_SCATTER) {
        require_scalar_payload(open->element);
        self->result = value_of(b, element_of(b, self->result, &open->key), self->result->type.untyped);
    }
}

/* The element, marked so that a rule can tell the operator from what computes its operand. */
static void run_right_operand(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    value *element = self->result = open->element;
    const ir_node *accumulator = vec_last(open->generators).accumulator;
    bool fits =
        open->kind == LOOP_REDUCE && element->type.dtype == accumulator->dtype && element->rank == accumulator->rank;
    for (int bound = 0; fits && bound < 2 * element->rank; bound++)
        fits = element->range[bound] == accumulator->range[bound];
    if (!fits)
        return;
    ir_node *plain = node_of(b, element);
    self->result = value_of(b, ir_add_like_first(b->graph, IR_OPERAND, 1, &plain), element->type.untyped);
    self->result->name = element->name;
    self->result->is_field = element->is_field;
}

void scan_combine_by(scan_builder *builder, scan_value element, scan_value *left, scan_value *right)
{
    if (!left || !right) {
        refuse(builder, element, __func__, "it needs a place for each operand");
        return;
    }
    *left = RECORD(builder, run_left_operand, OPERANDS(element));
    *right = RECORD(builder, run_right_operand, OPERANDS(element));
}

void scan_combine(scan_builder *builder, scan_op op, scan_value element)
{
    if (op != SCAN_OP_ADD && op != SCAN_OP_MUL && op != SCAN_OP_MIN && op != SCAN_OP_MAX)
        refuse(builder, element, __func__,
               "the operator must be add, mul, min or max; scan_combine_by takes any other");
    scan_value left = RECORD(builder, run_left_operand, OPERANDS(element));
    scan_yield(builder, scan_apply(op, SCAN_LIST(left, element)));
}

static ir_node *next_accumulator(scan_builder *b, const scope *open, value *combined, const char *what)
{
    value *accumulator = accumulator_of(b, open);
    combined = convert(b, combined, accumulator->type);
    if (open->kind == LOOP_REDUCE) {
        require_same_shape(b, accumulator, combined, what);
        return node_of(b, combined);
    }
    require_scalar_payload(combined);
    return ir_add_like_first(b->graph, IR_UPDATE, 3, (ir_node *[]){accumulator->node, open->key, combined->node});
}

bool close_reduction(scan_builder *b, scope *open, step *self)
{
    ir_graph *g = b->graph;
    const char *what = open->kind == LOOP_REDUCE ? "this reduction" : "this scatter";
    if (!open->passes.count || open->passes.at[0].yields.count != 1 ||
        !(open->kind == LOOP_REDUCE ? (void *)open->element : (void *)open->key))
        usage_error("%s needs %s", what,
                    open->kind == LOOP_REDUCE ? "one scan_combine, or scan_combine_by and one scan_yield"
                                              : "a key and one value");
    value *combined = open->passes.at[0].yields.at[0];
    element_type type = open->states.at[0].initial->type;
    if (learn_type(open->opener, type, combined->type, what))
        return false;
    ir_node *next = next_accumulator(b, open, combined, what);
    if (open->condition)
        next = ir_close_if(g, open->condition, &next, &vec_last(open->generators).accumulator, 1)[0];
    for (int level = open->generators.count - 1; level >= 0; level--) {
        const generator *each = &open->generators.at[level];
        ir_loop loop = {.kind = open->kind, .states = 1, .names = {each->name}};
        next = ir_close_loop(g, loop, (ir_node *[]){each->lo, each->hi, each->initial}, &next)[0];
    }
    vec_push(b->memory, self->results, value_of(b, next, type.untyped));
    return true;
}
