/* Literals, operators and indexing. */
#include "parse/translate.h"

scan_value translate_single(translator *t, const syntax *node)
{
    if (!node)
        return NULL;
    int count = translate_expression(t, node);
    if (count != 1)
        translate_fail(t, node->at, "this gives %d values where one is needed; bind them to names first", count);
    return *translate_pop(t, 1);
}

void translate_singles(translator *t, syntax_list nodes)
{
    vec_each (node, nodes)
        translate_push(t, translate_single(t, *node));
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
static scan_value stop_early(translator *t, scan_value left, const syntax_link *link)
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
    scan_value left = translate_single(t, node->operand);
    vec_each (link, node->links) {
        bool guards = (link->op == SCAN_OP_AND || link->op == SCAN_OP_OR) && scan_rank(left) == 0;
        scan_value result = guards ? stop_early(t, left, link) : NULL;
        if (!result) {
            scan_value right = translate_single(t, link->operand);
            result = BUILD(t, link->at, scan_apply(link->op, SCAN_LIST(left, right)));
        }
        left = result;
    }
    return left;
}

static scan_value indexed(translator *t, const syntax *node)
{
    scan_value array = translate_single(t, node->operand);
    int count = node->subscripts.count, slices = 0;
    for (int axis = 0; axis < count; axis++) {
        const syntax_subscript *subscript = &node->subscripts.at[axis];
        translate_push(t, translate_single(t, subscript->index));
        if (!subscript->lo && !subscript->hi && !subscript->step)
            continue;
        scan_value lo = translate_single(t, subscript->lo);
        scan_value hi = translate_single(t, subscript->hi);
        scan_value step = translate_single(t, subscript->step);
        array = BUILD(t, subscript->at, scan_slice(array, axis, lo, hi, step));
        slices++;
    }
    const scan_value *indices = translate_pop(t, count);
    return slices == count ? array : BUILD(t, node->at, scan_index(array, count, indices));
}

static scan_value unary(translator *t, const syntax *node)
{
    scan_value operand = translate_single(t, node->operand);
    return BUILD(t, node->at, scan_apply(node->op, 1, &operand));
}

static scan_value stacked(translator *t, const syntax *node)
{
    translate_singles(t, node->items);
    return BUILD(t, node->at, scan_stack(node->items.count, translate_pop(t, node->items.count)));
}

static scan_value field(translator *t, const syntax *node)
{
    scan_value constant = names_read_qualified(t, node);
    if (!constant)
        translate_single(t, node->operand);
    if (!constant)
        translate_fail(t, node->at, "only a module can stand before '.'");
    return constant;
}

static int one(translator *t, scan_value value)
{
    translate_push(t, value);
    return 1;
}

static int by_kind(translator *t, const syntax *node)
{
    switch (node->kind) {
    case SYNTAX_INTEGER: return one(t, BUILD(t, node->at, scan_int(t->builder, node->integer)));
    case SYNTAX_FLOAT: return one(t, BUILD(t, node->at, scan_float(t->builder, node->number)));
    case SYNTAX_BOOL: return one(t, BUILD(t, node->at, scan_bool(t->builder, node->integer)));
    case SYNTAX_NAME: return one(t, names_read(t, (syntax_name){node->name, node->at}));
    case SYNTAX_GROUP: return translate_expression(t, node->operand);
    case SYNTAX_ARRAY: return one(t, stacked(t, node));
    case SYNTAX_UNARY: return one(t, unary(t, node));
    case SYNTAX_CHAIN: return one(t, chain(t, node));
    case SYNTAX_INDEX: return one(t, indexed(t, node));
    case SYNTAX_FIELD: return one(t, field(t, node));
    case SYNTAX_CALL: return translate_call(t, node);
    case SYNTAX_IF:
        if (node->branch->is_statement)
            translate_fail(t, node->at, "this 'if' has no value, since its branches do not end in one");
        return translate_branches(t, node->branch, (syntax_names){0});
    case SYNTAX_MERGE: return translate_merge(t, node->merge);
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
