/* The search of ir/rehearse.c, with each step as a statement on intervals. */
#include "emit/printer.h"

static const char *step_name(printer *p, int number)
{
    return arena_format(p->memory, "steps_[%d]", number);
}

static const char *sum_of(printer *p, const rehearsal_step *step)
{
    const char *sum = arena_format(p->memory, "scan_point_i64(%s)", integer_literal(p->memory, step->node->value.i));
    for (int i = 0; i < step->count; i++)
        sum = arena_format(p->memory, "scan_add_term(%s, %s, %s)", sum,
                           integer_literal(p->memory, step->node->coefficients[i]), step_name(p, step->operands[i]));
    return sum;
}

/* What an operation gives where some operand has several values. */
static const char *enclosure_of(printer *p, const rehearsal_step *step)
{
    static const char *const rules[OP_COUNT] = {
        [OP_ADD] = "ADD", [OP_SUB] = "SUB", [OP_MUL] = "MUL", [OP_FLOOR_DIV] = "FLOOR_DIV",
        [OP_MOD] = "MOD", [OP_NEG] = "NEG", [OP_EQ] = "EQ",   [OP_NE] = "NE",
        [OP_LT] = "LT",   [OP_LE] = "LE",   [OP_GT] = "GT",   [OP_GE] = "GE",
        [OP_AND] = "MIN", [OP_OR] = "MAX",  [OP_NOT] = "NOT", [OP_ABS] = "ABS",
        [OP_MIN] = "MIN", [OP_MAX] = "MAX"};
    const ir_node *node = step->node;
    const char *rule = node->kind == IR_CAST ? "CAST" : rules[node->op];
    int bytes = (int)scan_dtype_size(dtype_is_float(node->dtype) ? SCAN_I64 : node->dtype);
    if (!rule || dtype_is_float(node->dtype) || dtype_is_float(node->args[node->count - 1]->dtype))
        return arena_format(p->memory, "scan_any_value(%d)", bytes);
    return arena_format(p->memory, "scan_enclose(SCAN_RULE_%s, %d, %s, %s)", rule, bytes,
                        step_name(p, step->operands[0]), step_name(p, step->operands[step->count - 1]));
}

static const char *interval_of_step(printer *p, const rehearsal_step *step)
{
    const ir_node *node = step->node;
    const char *type = scan_dtype_name(node->dtype);
    if (!step->count)
        return arena_format(p->memory, "scan_point_%s(%s)", dtype_is_float(node->dtype) ? type : "i64", spell(p, node));
    if (node->kind == IR_AFFINE)
        return sum_of(p, step);
    if (node->kind == IR_RESULT || ir_is_op(node, OP_SELECT))
        return arena_format(p->memory, "scan_either(%s, %s, %s, %s)", step_name(p, step->operands[0]),
                            step_name(p, step->operands[1]), step_name(p, step->operands[2]),
                            dtype_is_float(node->dtype) ? "true" : "false");
    text exact = {.memory = p->memory};
    expression operands[OP_MOST_OPERANDS] = {{"", BINDS_UNARY}, {"", BINDS_UNARY}, {"", BINDS_UNARY}};
    for (int i = 0; i < step->count; i++) {
        const char *own = step_name(p, step->operands[i]), *own_type = scan_dtype_name(node->args[i]->dtype);
        text_printf(&exact, "%sscan_is_point(%s)", i ? " && " : "", own);
        operands[i].text = arena_format(
            p->memory, dtype_is_float(node->args[i]->dtype) ? "scan_value_%s(%s)" : "(%s)%s.least", own_type, own);
    }
    return arena_format(p->memory, "%s ? scan_point_%s(%s) : %s", text_string(&exact),
                        dtype_is_float(node->dtype) ? type : "i64", spell_operation(p, node, operands).text,
                        enclosure_of(p, step));
}

static void print_check_step(printer *p, const rehearsal_step *step)
{
    const int *x = step->operands;
    put_line(p, "if (!scan_may_fail(steps_[%d], steps_[%d], steps_[%d], steps_[%d]) || scan_halve(&search_)) continue;",
             x[CHECK_VALUE], x[CHECK_LO], x[CHECK_HI], x[CHECK_WHEN]);
    text numbers = {.memory = p->memory};
    for (int i = 0; i < step->count; i++)
        if (i != CHECK_WHEN)
            text_printf(&numbers, "%ssteps_[%d].least", i ? ", " : "", x[i]);
    put_line(p, "const i64 numbers_[] = {%s};", text_string(&numbers));
    put_line(p, "return scan_report(call_, SCAN_ERROR_ARGUMENT, %d, numbers_, %d);",
             message_number(p->file, step->node->site, true), step->count - 1);
}

void print_rehearsal(printer *p, const rehearsal *steps)
{
    put_line(p, "{");
    put_line(p, "scan_interval steps_[%d], box_[%d];", steps->count, steps->count);
    put_line(p, "scan_search search_;");
    put_line(p, "for (scan_begin_search(&search_, box_, %d); scan_next_box(&search_);) {", steps->count);
    for (int i = 0; i < steps->count; i++) {
        const rehearsal_step *step = &steps->at[i];
        switch (step->role) {
        case STEP_VALUE: put_line(p, "steps_[%d] = %s;", i, interval_of_step(p, step)); break;
        case STEP_INDEX:
            put_line(p, "if (!scan_take_index(&search_, steps_, %d, %d, %d, %s)) continue;", i, step->operands[0],
                     step->operands[1], step->is_read ? "true" : "false");
            break;
        case STEP_IF_TRUE: put_line(p, "if (steps_[%d].most != 1) continue;", step->operands[0]); break;
        case STEP_IF_FALSE: put_line(p, "if (steps_[%d].least != 0) continue;", step->operands[0]); break;
        case STEP_CHECK: print_check_step(p, step); break;
        }
    }
    put_line(p, "}");
    put_line(p, "}");
}
