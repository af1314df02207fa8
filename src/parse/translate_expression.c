/* Literals, operators and indexing. */
#include "parse/translate.h"

datum translate_one(translator *t, const syntax *node)
{
    int count = translate_expression(t, node);
    if (count != 1)
        translate_fail(t, node->at, "this gives %d values where one is needed; bind them to names first", count);
    return *translate_pop(t, 1);
}

scan_value translate_single(translator *t, const syntax *node)
{
    return node ? record_plain(t, node->at, translate_one(t, node)) : NULL;
}

const scan_value *translate_singles(translator *t, syntax_list nodes)
{
    scan_value *values = NEW_ARRAY(t->memory, scan_value, nodes.count);
    for (int i = 0; i < nodes.count; i++)
        values[i] = translate_single(t, nodes.at[i]);
    return values;
}

int translate_list(translator *t, syntax_list nodes)
{
    int count = 0;
    vec_each (node, nodes)
        count += translate_expression(t, *node);
    return count;
}

/* `a and b` is `if a { b } else { false }`, and `a or b` is `if a { true } else { b }`. Gives NULL if `b` proves to be
 * an array, since the other branch would need its ranges. */
static scan_value short_circuit(translator *t, scan_value left, const syntax_link *link)
{
    scan_builder *builder = t->builder;
    /* The two operations go unused. They have a wrong operand refused in the operator's name, not a branch's. */
    BUILD(t, link->at, scan_apply(link->op, SCAN_LIST(left, left)));
    BUILD_VOID(t, link->at, scan_if(builder, left));
    if (link->op == SCAN_OP_OR)
        BUILD_VOID(t, link->at, (scan_yield(builder, scan_bool(builder, true)), scan_else(builder)));
    scan_value right = translate_single(t, link->operand);
    bool is_scalar = scan_rank(right) == 0;
    BUILD(t, link->at, scan_apply(link->op, SCAN_LIST(left, right)));
    BUILD_VOID(t, link->at, scan_yield(builder, is_scalar ? right : left));
    if (link->op == SCAN_OP_AND)
        BUILD_VOID(t, link->at, (scan_else(builder), scan_yield(builder, scan_bool(builder, false))));
    scan_value result = BUILD(t, link->at, scan_end(builder));
    return is_scalar ? result : NULL;
}

static scan_value chain(translator *t, const syntax *node)
{
    datum first = translate_one(t, node->operand);
    if (first.record && node->links.at[0].op == SCAN_OP_MOD)
        translate_fail(t, node->links.at[0].at, "'%%' is a remainder; a record's field is written with '.'");
    scan_value left = record_plain(t, node->operand->at, first);
    vec_each (link, node->links) {
        bool guards = (link->op == SCAN_OP_AND || link->op == SCAN_OP_OR) && scan_rank(left) == 0;
        scan_value result = guards ? short_circuit(t, left, link) : NULL;
        if (!result) {
            scan_value right = translate_single(t, link->operand);
            result = BUILD(t, link->at, scan_apply(link->op, SCAN_LIST(left, right)));
        }
        left = result;
    }
    return left;
}

static scan_value slice_leaf(leaf_walk *w, const char *path, scan_value array, scan_value same)
{
    (void)path, (void)same;
    return scan_slice(array, w->count, w->operands[0], w->operands[1], w->operands[2]);
}

static datum indexed(translator *t, const syntax *node)
{
    datum array = translate_one(t, node->operand);
    int count = node->subscripts.count, slices = 0;
    scan_value *indices = NEW_ARRAY(t->memory, scan_value, count);
    for (int axis = 0; axis < count; axis++) {
        const syntax_subscript *subscript = &node->subscripts.at[axis];
        indices[axis] = translate_single(t, subscript->index);
        if (!subscript->lo && !subscript->hi && !subscript->step)
            continue;
        scan_value parts[3] = {translate_single(t, subscript->lo)};
        parts[1] = translate_single(t, subscript->hi);
        parts[2] = translate_single(t, subscript->step);
        leaf_walk walk = {t, subscript->at, .visit = slice_leaf, .count = axis, .operands = parts};
        array = record_walk(walk, NULL, array, array);
        slices++;
    }
    return slices == count ? array : record_indexed(t, node->at, array, count, indices);
}

static scan_value unary(translator *t, const syntax *node)
{
    scan_value operand = translate_single(t, node->operand);
    return BUILD(t, node->at, scan_apply(node->op, 1, &operand));
}

static scan_value power(translator *t, const syntax *node)
{
    scan_value base = translate_single(t, node->operand), exponent = translate_single(t, node->links.at[0].operand);
    return BUILD(t, node->links.at[0].at, scan_power(base, exponent));
}

static scan_value stacked(translator *t, const syntax *node)
{
    const scan_value *items = translate_singles(t, node->items);
    return BUILD(t, node->at, scan_stack(node->items.count, items));
}

static datum gathered(translator *t, const syntax *node)
{
    field *fields = NEW_ARRAY(t->memory, field, node->entries.count);
    for (int i = 0; i < node->entries.count; i++)
        fields[i] = (field){node->entries.at[i].name.symbol->name, translate_one(t, node->entries.at[i].value)};
    return record_of(t, node->at, node->entries.count, fields);
}

static datum dotted(translator *t, const syntax *node)
{
    const datum *constant = names_read_qualified(t, node);
    if (constant)
        return *constant;
    datum whole = translate_one(t, node->operand);
    int number = record_field_number(t, node->at, whole, node->name->name);
    datum part = whole.record->fields[number].held;
    if (!part.record && !part.value)
        translate_fail(t, node->at, "the output's field '%s' is read before it is bound", node->name->name);
    return part;
}

static int one(translator *t, datum given)
{
    translate_push(t, given);
    return 1;
}

static int plain(translator *t, scan_value value)
{
    return one(t, (datum){.value = value});
}

static int by_kind(translator *t, const syntax *node)
{
    switch (node->kind) {
    case SYNTAX_INTEGER: return plain(t, BUILD(t, node->at, scan_int(t->builder, node->integer)));
    case SYNTAX_FLOAT: return plain(t, BUILD(t, node->at, scan_float(t->builder, node->number)));
    case SYNTAX_BOOL: return plain(t, BUILD(t, node->at, scan_bool(t->builder, node->integer)));
    case SYNTAX_NAME: return one(t, names_read(t, (syntax_name){node->name, node->at}));
    case SYNTAX_GROUP: return translate_expression(t, node->operand);
    case SYNTAX_ARRAY: return plain(t, stacked(t, node));
    case SYNTAX_RECORD: return one(t, gathered(t, node));
    case SYNTAX_UNARY: return plain(t, unary(t, node));
    case SYNTAX_POWER: return plain(t, power(t, node));
    case SYNTAX_CHAIN: return plain(t, chain(t, node));
    case SYNTAX_INDEX: return one(t, indexed(t, node));
    case SYNTAX_FIELD: return one(t, dotted(t, node));
    case SYNTAX_CALL: return translate_call(t, node);
    case SYNTAX_IF:
        if (node->branch->is_statement)
            translate_fail(t, node->at, "this 'if' has no value, since its branches do not end in one");
        return translate_branches(t, node->branch, (syntax_names){0});
    case SYNTAX_MERGE: return translate_merge(t, node->merge);
    case SYNTAX_ASSERT:
    case SYNTAX_PRINT:
    case SYNTAX_REPEAT: translate_fail(t, node->at, "to give a value, a while needs state, as in 'with (s = 0.0)'");
    case SYNTAX_MAP:
    case SYNTAX_REDUCE:
    case SYNTAX_SCATTER: break;
    }
    return translate_loop(t, node);
}

int translate_expression(translator *t, const syntax *node)
{
    /* Inlining adds the depths of functions together. Chains need no count: precedence bounds how they nest. */
    int levels = node->kind != SYNTAX_CHAIN;
    if ((t->nesting_left -= levels) < 0)
        source_exceed(t->file, node->at, LIMIT_NESTING);
    translate_step(t);
    int count = by_kind(t, node);
    t->nesting_left += levels;
    return count;
}
