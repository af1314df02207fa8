/* Programs as text: expressions. */
#include "emit/scan_text.h"

#include <inttypes.h>

/* An f32 gets the fewest digits that round to it by way of f64, as a literal does. */
spelling scan_text_literal(scan_printer *p, const ir_node *node)
{
    if (node->dtype == SCAN_BOOL)
        return (spelling){node->value.i ? "true" : "false", .binds = BINDS_ATOM};
    if (!dtype_is_float(node->dtype) && node->value.i == INT64_MIN)
        return (spelling){"-9223372036854775807 - 1", .binds = BINDS_SUM};
    text digits = {.memory = p->memory};
    if (dtype_is_float(node->dtype))
        text_float(&digits, node->dtype == SCAN_F32 ? text_shortest_float(node->value.f32) : node->value.f64);
    else
        text_printf(&digits, "%" PRId64, node->value.i);
    return (spelling){text_string(&digits), .binds = *text_string(&digits) == '-' ? BINDS_SIGN : BINDS_ATOM};
}

static const char *bracketed(scan_printer *p, spelling value, binding least)
{
    return value.binds >= least ? value.text : arena_format(p->memory, "(%s)", value.text);
}

const char *scan_text_value(scan_printer *p, const ir_node *node, binding least)
{
    return bracketed(p, p->spellings[node->id], least);
}

const char *scan_text_list(scan_printer *p, ir_node *const *nodes, int count)
{
    text list = {.memory = p->memory};
    for (int i = 0; i < count; i++)
        text_printf(&list, "%s%s", i ? ", " : "", p->spellings[nodes[i]->id].text);
    return text_string(&list);
}

/* A constant needs no cast if another operand gives the type. */
static const char *operand(scan_printer *p, const ir_node *node, int which, binding least)
{
    bool has_type = false;
    for (int i = node->op == OP_SELECT; i < node->count; i++)
        has_type = has_type || node->args[i]->kind != IR_CONST;
    const ir_node *value = node->args[which];
    return has_type && value->kind == IR_CONST ? bracketed(p, scan_text_literal(p, value), least)
                                               : scan_text_value(p, value, least);
}

static spelling call(scan_printer *p, const char *function, const ir_node *node)
{
    const char *list = NULL;
    for (int i = 0; i < node->count; i++)
        list = scan_text_join(p, list, operand(p, node, i, BINDS_LOOSELY));
    return SPELL(BINDS_ATOM, "%s(%s)", function, list);
}

bool scan_text_may_divide_unchecked(scan_printer *p, const ir_node *node)
{
    ir_node *divisor = node->args[1], zero = {.kind = IR_CONST, .dtype = divisor->dtype};
    if (divisor->values.least > 0 || divisor->values.most < 0)
        return false;
    for (int i = node->position - 1; i >= 0 && i >= node->position - 2; i--) {
        const ir_node *check = node->region->nodes.at[i];
        if (check->kind != IR_CHECK || check->site->kind != FAULT_ZERO_DIVISOR)
            continue;
        const ir_node *when = check->args[CHECK_WHEN];
        if (ir_is_op(when, OP_EQ) && when->args[0] == divisor)
            return false;
    }
    ir_node differs = {.kind = IR_OP, .op = OP_NE, .count = 2, .args = (ir_node *[]){divisor, &zero}};
    return !facts_prove(&p->facts, &differs, true);
}

static spelling operation(scan_printer *p, const ir_node *node)
{
    ir_op op = (ir_op)node->op;
    if ((op == OP_FLOOR_DIV || op == OP_MOD) && scan_text_may_divide_unchecked(p, node)) {
        p->helpers |= 1U << (op == OP_MOD ? HELPER_REMAINDER : HELPER_QUOTIENT);
        return call(p, op == OP_MOD ? "remainder" : "quotient", node);
    }
    if (op == OP_NEG || op == OP_NOT)
        return op == OP_NEG ? SPELL(BINDS_SIGN, "-%s", operand(p, node, 0, BINDS_ATOM))
                            : SPELL(BINDS_NOT, "not %s", operand(p, node, 0, BINDS_ATOM));
    if (op >= OP_SELECT)
        return call(p, op_table[op].spelling, node);
    binding binds = op <= OP_SUB   ? BINDS_SUM
                    : op <= OP_MOD ? BINDS_PRODUCT
                    : op <= OP_GE  ? BINDS_COMPARISON
                    : op == OP_AND ? BINDS_AND
                                   : BINDS_OR;
    return SPELL(binds, "%s %s %s", operand(p, node, 0, binds + (binds == BINDS_COMPARISON)), op_table[op].spelling,
                 operand(p, node, 1, binds + 1));
}

static bool is_subtracted(int64_t factor)
{
    return factor < 0 && factor != INT64_MIN;
}

/* Without `term` it is the constant. */
static void add_term(scan_printer *p, text *out, int64_t factor, const ir_node *term)
{
    bool subtracts = is_subtracted(factor);
    ir_node size = {.dtype = SCAN_I64, .value.i = subtracts ? -factor : factor};
    text_printf(out, "%s", subtracts ? (out->length ? " - " : "-") : (out->length ? " + " : ""));
    if (!term || size.value.i != 1)
        text_printf(out, "%s%s", bracketed(p, scan_text_literal(p, &size), BINDS_ATOM), term ? " * " : "");
    if (term)
        text_printf(out, "%s", scan_text_value(p, term, BINDS_SIGN));
}

/* The terms that are added come first, then those that are subtracted, each from the innermost, as in `k - nz + 1`. */
static spelling sum(scan_printer *p, const ir_node *node, const ir_node *left_out)
{
    text out = {.memory = p->memory};
    for (int subtracted = 0; subtracted < 2; subtracted++)
        for (int i = node->count - 1; i >= 0; i--)
            if (is_subtracted(node->coefficients[i]) == subtracted && node->args[i] != left_out)
                add_term(p, &out, node->coefficients[i], node->args[i]);
    if (node->value.i)
        add_term(p, &out, node->value.i, NULL);
    return (spelling){text_string(&out), .binds = BINDS_SUM};
}

const char *scan_text_sum_without(scan_printer *p, const ir_node *node, const ir_node *term)
{
    return sum(p, node, term).text;
}

spelling scan_text_expression(scan_printer *p, const ir_node *node)
{
    const char *type = scan_dtype_name(node->dtype), *axes = NULL;
    switch (node->kind) {
    case IR_CONST:
        return node->dtype == SCAN_F32 || node->dtype == SCAN_I32
                   ? SPELL(BINDS_ATOM, "%s(%s)", type, scan_text_literal(p, node).text)
                   : scan_text_literal(p, node);
    case IR_OP: return operation(p, node);
    case IR_AFFINE: return sum(p, node, NULL);
    case IR_CAST:
        return node->dtype == SCAN_BOOL
                   ? SPELL(BINDS_COMPARISON, "%s != 0", scan_text_value(p, node->args[0], BINDS_SUM))
                   : SPELL(BINDS_ATOM, "%s(%s)", type, scan_text_list(p, node->args, 1));
    case IR_LOAD:
        return SPELL(BINDS_ATOM, "%s[%s]", scan_text_value(p, node->args[0], BINDS_ATOM),
                     scan_text_list(p, node->args + 1, node->count - 1));
    case IR_STACK:
        for (int axis = 0; !node->count && axis < node->rank; axis++)
            axes =
                scan_text_join(p, axes,
                               arena_format(p->memory, "_ in %s..%s", scan_text_value(p, ir_lo(node, axis), BINDS_SUM),
                                            scan_text_value(p, ir_hi(node, axis), BINDS_SUM)));
        if (axes)
            return SPELL(BINDS_LOOSELY, "map %s { %s }", axes,
                         node->dtype == SCAN_BOOL ? "false" : arena_format(p->memory, "%s(0)", type));
        return SPELL(BINDS_ATOM, "[%s]", scan_text_list(p, node->args, node->count));
    case IR_TRANSPOSE:
        for (int axis = 0; axis < node->rank; axis++)
            axes = scan_text_join(p, axes, arena_format(p->memory, "%" PRId64, node->coefficients[axis]));
        return SPELL(BINDS_ATOM, "transpose(%s, %s)", scan_text_list(p, node->args, 1), axes);
    default: fail(SCAN_ERROR_INTERNAL, "the language has no text for a node of kind '%s'", kind_table[node->kind].name);
    }
}
