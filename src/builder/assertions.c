/* assert and print. On arrays they act on each element in turn. */
#include "builder/builder.h"

typedef struct statement {
    fault_kind kind;
    const char *text;
    int count;
    value *operands[CHECK_MOST_SHOWN];
    value *shape; /* the first of them that is an array, or NULL */
    ir_node *indices[SCAN_MAX_RANK];
} statement;

static void add_for_element(scan_builder *b, const statement *s)
{
    ir_node *operands[CHECK_MOST_OPERANDS];
    ir_site *site = site_here(b, s->kind, s->text, operands + CHECK_INDICES);
    ir_node **elements = operands + CHECK_INDICES + site->index_count;
    scan_dtype *types = NEW_ARRAY(b->program->memory, scan_dtype, s->count);
    for (int i = 0; i < s->count; i++)
        types[i] = (elements[i] = element_of(b, s->operands[i], s->indices))->dtype;
    bool prints = s->kind == FAULT_PRINT;
    site->shown_count = prints ? s->count : 0;
    site->shown_types = types;
    ir_assert(b->graph, site, prints ? ir_bool(b->graph, true) : ir_unary(b->graph, OP_NOT, elements[0]), operands);
}

static void add_over_axes(scan_builder *b, statement *s, int axis)
{
    if (!s->shape || axis == s->shape->rank) {
        add_for_element(b, s);
        return;
    }
    ir_node **range = axis_range(s->shape, axis);
    s->indices[axis] = ir_open_loop(b->graph, range[0], range[1]);
    vec_push(b->memory, b->indices, ((generator){.index = s->indices[axis], .body = b->graph->current}));
    add_over_axes(b, s, axis + 1);
    b->indices.count--;
    bool is_fixed = ir_is_invariant(range[0]) && ir_is_invariant(range[1]);
    ir_close_loop(b->graph, (ir_loop){.kind = is_fixed ? LOOP_MAP : LOOP_FOLD}, range, NULL);
}

static void run_statement(scan_builder *b, step *self)
{
    statement s = {(fault_kind)self->numbers[0].i, self->name, .count = self->count};
    if (!s.text)
        usage_error("it needs a text");
    for (const char *at = s.text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            usage_error("its text must be one line, without the control character U+%04X", *at);
    if (s.count > CHECK_MOST_SHOWN)
        type_error("one print shows at most %d values, not %d", CHECK_MOST_SHOWN, s.count);
    for (int i = 0; i < s.count; i++) {
        value *each = s.operands[i] = operand(b, self, i);
        if (each->rank && s.shape)
            require_same_shape(b, s.shape, each, "this print");
        else if (each->rank)
            s.shape = each;
        if (s.kind == FAULT_ASSERTION && each->type.dtype != SCAN_BOOL)
            type_error("a condition must be a bool, not %s", describe_type(each->type));
    }
    add_over_axes(b, &s, 0);
}

void scan_assert(scan_builder *builder, scan_value condition, const char *text)
{
    RECORD(builder, run_statement, .name = text, .numbers = {{FAULT_ASSERTION}}, OPERANDS(condition));
}

void scan_print(scan_builder *builder, const char *text, int count, const scan_value *values)
{
    RECORD(builder, run_statement, .name = text, .numbers = {{FAULT_PRINT}}, .count = count, .operands = values);
}
