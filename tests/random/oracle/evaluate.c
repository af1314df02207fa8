/* Names, expressions, statements and calls. */
#include "../dice.h"
#include "evaluator.h"

#include <string.h>

void push(evaluator *e, value pushed)
{
    vec_push(e->memory, e->stack, pushed);
}

value *pop(evaluator *e, int count)
{
    e->stack.count -= count;
    return &e->stack.at[e->stack.count];
}

static int one(evaluator *e, value result)
{
    push(e, result);
    return 1;
}

void bind_name(evaluator *e, const symbol *name, value held)
{
    vec_push(e->memory, e->names, (binding){name, held});
}

value *look_up(evaluator *e, const symbol *name)
{
    for (int i = e->names.count - 1; i >= 0; i--)
        if (e->names.at[i].name == name && (i >= e->first_visible || i < e->constant_count))
            return &e->names.at[i].held;
    return NULL;
}

static ir_op op_named(const char *name)
{
    if (strcmp(name, "add") == 0 || strcmp(name, "mul") == 0)
        return name[0] == 'a' ? OP_ADD : OP_MUL;
    for (int op = OP_SELECT; op < OP_PUBLIC_COUNT; op++)
        if (strcmp(op_table[op].spelling, name) == 0)
            return (ir_op)op;
    fail(SCAN_ERROR_INTERNAL, "the oracle does not know the function '%s'", name);
}

int evaluate_call(evaluator *e, const void *site, const symbol *function, int count)
{
    value *operands = pop(e, count), view;
    if (!function->function) {
        return one(e, function->type ? converted(e, *operands, function->type->type->dtype, false)
                      : view_named(e, function->name, count, operands, &view) ||
                              function_named(e, function->name, count, operands, &view)
                          ? view
                          : apply(e, op_named(function->name), operands));
    }
    int outer_names = e->names.count, outer_visible = e->first_visible;
    uint64_t outer_chain = e->call_chain;
    e->first_visible = outer_names;
    e->call_chain = dice_mix(outer_chain, (uintptr_t)site);
    for (int i = 0; i < count; i++)
        bind_name(e, function->function->parameters.at[i].symbol, operands[i]);
    int results = evaluate_block(e, &function->function->body);
    e->names.count = outer_names;
    e->first_visible = outer_visible;
    e->call_chain = outer_chain;
    return results;
}

/* Whether `and` or `or` has its answer without its right side, which must then be a scalar. */
static bool stops_early(evaluator *e, const syntax_link *link, const value *left)
{
    if ((link->op != SCAN_OP_AND && link->op != SCAN_OP_OR) || left->rank)
        return false;
    values *right = forms_at(e, link);
    if (e->is_sketch)
        settle(e, right, 0, evaluate_one(e, link->operand));
    return !right->at[0].rank && left->bits.i == (link->op == SCAN_OP_OR);
}

static value chain(evaluator *e, const syntax *node)
{
    value operands[2] = {evaluate_one(e, node->operand)};
    vec_each (link, node->links) {
        if (stops_early(e, link, &operands[0]))
            continue;
        operands[1] = evaluate_one(e, link->operand);
        operands[0] = apply(e, (ir_op)link->op, operands);
    }
    return operands[0];
}

static int64_t integer_or(evaluator *e, const syntax *node, int64_t otherwise)
{
    return node ? evaluate_one(e, node).bits.i : otherwise;
}

static int64_t slice_bound(evaluator *e, const syntax *node, axis along, int64_t otherwise)
{
    value bound = node ? evaluate_one(e, node) : integer(otherwise);
    if (node && bound.untyped && bound.bits.i < along.lo)
        note_fault(e, "a slice's bound that may be a constant, and is below its axis");
    return bound.bits.i;
}

static value indexed(evaluator *e, const syntax *node)
{
    value array = evaluate_one(e, node->operand);
    int kept = 0;
    vec_each (each, node->subscripts) {
        if (each->index) {
            array = view_index(e, array, kept, integer_or(e, each->index, 0));
            continue;
        }
        axis along = array.axes[kept];
        int64_t lo = slice_bound(e, each->lo, along, along.lo), hi = slice_bound(e, each->hi, along, along.hi);
        if (each->lo || each->hi || each->step)
            array = view_slice(e, array, kept, lo, hi, integer_or(e, each->step, 1));
        kept++;
    }
    return array;
}

static value listed(evaluator *e, const syntax *node)
{
    int count = evaluate_list(e, node->items);
    const value *rows = pop(e, count);
    values *forms = forms_at(e, node);
    cell_list cells = {0};
    for (int i = 0; i < count; i++)
        append_cells(e, &cells, settle(e, forms, 0, rows[i]));
    return stacked(e, (axis){.hi = count}, forms->at[0], cells);
}

static value gathered(evaluator *e, const syntax *node)
{
    value record = {.field_count = node->entries.count,
                    .fields = NEW_ARRAY(e->memory, named_value, node->entries.count)};
    for (int i = 0; i < record.field_count; i++)
        record.fields[i] =
            (named_value){node->entries.at[i].name.symbol->name, evaluate_one(e, node->entries.at[i].value)};
    return record;
}

static bool outlasts(evaluator *e, const syntax_branch *branch, const syntax_rebound *name)
{
    return name->certain_arms == branch->arms.count || look_up(e, name->symbol);
}

/* Pushes the arm's values, or for a statement those of the names that outlast it. */
static int run_arm(evaluator *e, const syntax_branch *branch, const syntax_arm *arm)
{
    int outer = e->names.count, first = e->stack.count;
    evaluate_block(e, &arm->block);
    int inner = e->names.count;
    vec_each (name, branch->rebound) {
        e->names.count = inner;
        const value *latest = look_up(e, name->symbol);
        e->names.count = outer;
        if (outlasts(e, branch, name))
            push(e, *latest);
    }
    e->names.count = outer;
    values *forms = forms_at(e, branch);
    for (int i = first; i < e->stack.count; i++)
        e->stack.at[i] = settle(e, forms, i - first, e->stack.at[i]);
    return e->stack.count - first;
}

static int branches(evaluator *e, const syntax_branch *branch)
{
    int count = -1;
    vec_each (arm, branch->arms) {
        if (count < 0 && integer_or(e, arm->condition, true)) {
            count = run_arm(e, branch, arm);
        } else if (e->is_sketch) {
            integer_or(e, count < 0 ? NULL : arm->condition, true);
            pop(e, run_arm(e, branch, arm));
        }
    }
    return count;
}

static void check_assertion(evaluator *e, const syntax *node)
{
    value holds = evaluate_one(e, node->items.at[0]);
    for (int64_t position = 0; !e->is_sketch && !e->answer.cause && position < position_count(e, &holds); position++)
        if ((e->fails_assertion = !cell_at(&holds, position)->i))
            note_fault(e, "an assertion");
}

static int evaluate(evaluator *e, const syntax *node)
{
    count_steps(e, 1);
    e->line = node->at.line;
    switch (node->kind) {
    case SYNTAX_INTEGER: return one(e, (value){SCAN_I64, true, .bits = {node->integer}});
    case SYNTAX_FLOAT: return one(e, (value){SCAN_F64, true, .bits = {.f64 = node->number}});
    case SYNTAX_BOOL: return one(e, (value){SCAN_BOOL, .bits = {node->integer}});
    case SYNTAX_NAME: return one(e, *look_up(e, node->name));
    case SYNTAX_GROUP: return evaluate(e, node->operand);
    case SYNTAX_ARRAY: return one(e, listed(e, node));
    case SYNTAX_UNARY: return one(e, apply(e, (ir_op)node->op, pop(e, evaluate(e, node->operand))));
    case SYNTAX_CHAIN: return one(e, chain(e, node));
    case SYNTAX_CALL: return evaluate_call(e, node, node->name, evaluate_list(e, node->items));
    case SYNTAX_INDEX: return one(e, indexed(e, node));
    case SYNTAX_RECORD: return one(e, gathered(e, node));
    case SYNTAX_FIELD: return one(e, *field_of(evaluate_one(e, node->operand), node->name->name));
    case SYNTAX_POWER: return one(e, raised(e, evaluate_one(e, node->operand), node->links.at[0].operand));
    case SYNTAX_REPEAT: execute_repeat(e, node->repeat); return 0;
    case SYNTAX_ASSERT: check_assertion(e, node); return 0;
    case SYNTAX_PRINT: pop(e, evaluate_list(e, node->items)); return 0;
    case SYNTAX_IF: return branches(e, node->branch);
    case SYNTAX_MAP: return evaluate_map(e, node->loop, 0);
    case SYNTAX_REDUCE:
    case SYNTAX_SCATTER: return evaluate_accumulation(e, node);
    case SYNTAX_MERGE: return evaluate_merge(e, node->merge);
    }
    fail(SCAN_ERROR_INTERNAL, "the oracle does not know syntax of kind %d", node->kind);
}

int evaluate_list(evaluator *e, syntax_list nodes)
{
    int count = 0;
    vec_each (node, nodes)
        count += evaluate(e, *node);
    return count;
}

value evaluate_one(evaluator *e, const syntax *node)
{
    return *pop(e, evaluate(e, node));
}

static void assign(evaluator *e, const syntax *target, value given)
{
    if (target->kind == SYNTAX_NAME) {
        bind_name(e, target->name, given);
        return;
    }
    value array = evaluate_one(e, target->operand);
    if (target->kind == SYNTAX_FIELD) {
        array = with_own_fields(e, array);
        *field_of(array, target->name->name) = given;
        assign(e, target->operand, array);
        return;
    }
    int count = target->subscripts.count;
    vec_each (each, target->subscripts)
        evaluate(e, each->index);
    assign(e, target->operand, updated(e, array, count, pop(e, count), given));
}

static void execute(evaluator *e, const syntax_statement *statement)
{
    int count = evaluate_list(e, statement->values), next = e->stack.count - count;
    if (statement->compound) {
        value operands[2] = {evaluate_one(e, statement->targets.at[0])};
        operands[1] = e->stack.at[next];
        value combined = apply(e, (ir_op)statement->compound->op, operands);
        e->stack.at[next] = combined;
    }
    vec_each (target, statement->targets)
        assign(e, *target, e->stack.at[next++]);
    if (!statement->targets.count && statement->values.at[0]->kind == SYNTAX_IF) {
        const syntax_branch *branch = statement->values.at[0]->branch;
        vec_each (name, branch->rebound)
            if (outlasts(e, branch, name))
                bind_name(e, name->symbol, e->stack.at[next++]);
    }
    pop(e, count);
}

int evaluate_block(evaluator *e, const syntax_block *block)
{
    vec_each (statement, block->statements)
        execute(e, statement);
    return evaluate_list(e, block->values);
}
