/* Operators, literals, calls and indexing. */
#include "parse/grammar.h"

#include <math.h>
#include <string.h>

typedef enum precedence { NO_OPERATOR, EITHER, BOTH, NEGATION, COMPARISON, SUM, PRODUCT, SIGN } precedence;

static const struct {
    precedence level;
    scan_op op;
} binary_operators[TOKEN_KINDS] = {
    [TOKEN_OR] = {EITHER, SCAN_OP_OR},
    [TOKEN_AND] = {BOTH, SCAN_OP_AND},
    [TOKEN_EQUAL] = {COMPARISON, SCAN_OP_EQ},
    [TOKEN_NOT_EQUAL] = {COMPARISON, SCAN_OP_NE},
    [TOKEN_LESS] = {COMPARISON, SCAN_OP_LT},
    [TOKEN_LESS_EQUAL] = {COMPARISON, SCAN_OP_LE},
    [TOKEN_MORE] = {COMPARISON, SCAN_OP_GT},
    [TOKEN_MORE_EQUAL] = {COMPARISON, SCAN_OP_GE},
    [TOKEN_PLUS] = {SUM, SCAN_OP_ADD},
    [TOKEN_MINUS] = {SUM, SCAN_OP_SUB},
    [TOKEN_STAR] = {PRODUCT, SCAN_OP_MUL},
    [TOKEN_SLASH] = {PRODUCT, SCAN_OP_DIV},
    [TOKEN_SLASHES] = {PRODUCT, SCAN_OP_FLOOR_DIV},
    [TOKEN_PERCENT] = {PRODUCT, SCAN_OP_MOD},
};

static const syntax *binding_at_least(grammar *g, precedence loosest);

syntax_list grammar_bracketed_list(grammar *g, token_kind opening)
{
    syntax_list items = {0};
    bracket open = grammar_open(g, opening);
    while (grammar_more_items(g, open, items.count))
        vec_push(g->memory, items, grammar_expression(g));
    return items;
}

/* The sign is part of the literal, because the lowest i64 has no positive counterpart. */
static const syntax *integer(grammar *g, place at, bool negative)
{
    uint64_t magnitude = grammar_take(g).integer;
    if (magnitude > (uint64_t)INT64_MAX + negative)
        grammar_fail(g, at, "this integer does not fit in i64; a float needs a point or an exponent");
    syntax *node = grammar_node(g, SYNTAX_INTEGER, at);
    node->integer = (int64_t)(negative ? 0 - magnitude : magnitude);
    return node;
}

static const syntax *number(grammar *g, double value)
{
    syntax *node = grammar_node(g, SYNTAX_FLOAT, grammar_take(g).at);
    node->number = value;
    return node;
}

static const syntax *truth(grammar *g, bool value)
{
    syntax *node = grammar_node(g, SYNTAX_BOOL, grammar_take(g).at);
    node->integer = value;
    return node;
}

static const syntax *call(grammar *g, syntax_name function, const syntax *prefix)
{
    syntax *node = grammar_node(g, SYNTAX_CALL, function.at);
    node->name = function.symbol;
    node->operand = prefix;
    node->items = grammar_bracketed_list(g, TOKEN_OPEN_PAREN);
    return node;
}

static const syntax *name_or_call(grammar *g)
{
    syntax_name name = grammar_name(g, "a name");
    if (grammar_continues_with(g, TOKEN_OPEN_PAREN))
        return call(g, name, NULL);
    syntax *node = grammar_node(g, SYNTAX_NAME, name.at);
    node->name = name.symbol;
    return node;
}

static const syntax *record(grammar *g, bracket open)
{
    syntax *node = grammar_node(g, SYNTAX_RECORD, open.at);
    table seen = {.memory = g->memory};
    while (grammar_more_items(g, open, node->entries.count)) {
        syntax_name name = grammar_name(g, "a field's name");
        if (!table_add(&seen, name.symbol->name, strlen(name.symbol->name)))
            source_fail(g->file, name.at, SCAN_ERROR_TYPE, "'%s' is already a field", name.symbol->name);
        if (!grammar_accept(g, TOKEN_ASSIGN))
            grammar_unexpected(g, "'=' and the field's value");
        vec_push(g->memory, node->entries, (syntax_entry){name, grammar_expression(g)});
    }
    return node;
}

static const syntax *group(grammar *g)
{
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    if (g->next.kind == TOKEN_NAME && grammar_peek(g).kind == TOKEN_ASSIGN)
        return record(g, open);
    syntax *node = grammar_node(g, SYNTAX_GROUP, open.at);
    node->operand = grammar_expression(g);
    if (g->next.kind == TOKEN_COMMA)
        grammar_fail(
            g, g->next.at,
            "there are no tuples; write several values without parentheses, or a record such as (a = 1, b = 2)");
    grammar_close(g, open);
    return node;
}

static const syntax *array(grammar *g)
{
    syntax *node = grammar_node(g, SYNTAX_ARRAY, g->next.at);
    node->items = grammar_bracketed_list(g, TOKEN_OPEN_BRACKET);
    if (!node->items.count)
        grammar_fail(g, node->at, "an array needs at least one element, to give it a type");
    return node;
}

static const syntax *primary(grammar *g)
{
    switch (g->next.kind) {
    case TOKEN_INTEGER: return integer(g, g->next.at, false);
    case TOKEN_FLOAT: return number(g, g->next.number);
    case TOKEN_INF: return number(g, INFINITY);
    case TOKEN_NAN: return number(g, NAN);
    case TOKEN_TRUE: return truth(g, true);
    case TOKEN_FALSE: return truth(g, false);
    case TOKEN_NAME: return name_or_call(g);
    case TOKEN_OPEN_PAREN: return group(g);
    case TOKEN_OPEN_BRACKET: return array(g);
    case TOKEN_IF: return grammar_if(g);
    case TOKEN_MAP:
    case TOKEN_REDUCE:
    case TOKEN_SCATTER: return grammar_loop(g);
    case TOKEN_SCAN:
    case TOKEN_FOLD:
    case TOKEN_WHILE: return grammar_merge(g);
    default: grammar_unexpected(g, "an expression");
    }
}

static const syntax *slice_part(grammar *g)
{
    token_kind next = g->next.kind;
    return next == TOKEN_COLON || next == TOKEN_COMMA || next == TOKEN_CLOSE_BRACKET ? NULL : grammar_expression(g);
}

static syntax_subscript subscript(grammar *g)
{
    syntax_subscript out = {.at = g->next.at};
    const syntax *first = g->next.kind == TOKEN_COLON ? NULL : grammar_expression(g);
    if (!grammar_accept(g, TOKEN_COLON)) {
        out.index = first;
        return out;
    }
    out.lo = first;
    out.hi = slice_part(g);
    if (grammar_accept(g, TOKEN_COLON))
        out.step = slice_part(g);
    return out;
}

static const syntax *indexed(grammar *g, const syntax *operand)
{
    syntax *node = grammar_node(g, SYNTAX_INDEX, operand->at);
    node->operand = operand;
    bracket open = grammar_open(g, TOKEN_OPEN_BRACKET);
    while (grammar_more_items(g, open, node->subscripts.count))
        vec_push(g->memory, node->subscripts, subscript(g));
    if (!node->subscripts.count)
        grammar_fail(g, open.at, "expected an index or a slice between the brackets");
    return node;
}

/* A field, a constant of a module, or a call of a module's function. */
static const syntax *dotted(grammar *g, const syntax *operand)
{
    grammar_take(g);
    syntax_name name = grammar_name(g, "a name after the '.'");
    if (operand->kind == SYNTAX_NAME && grammar_continues_with(g, TOKEN_OPEN_PAREN))
        return call(g, grammar_qualify(g, (syntax_name){operand->name, operand->at}, name), operand);
    syntax *node = grammar_node(g, SYNTAX_FIELD, operand->at);
    node->operand = operand;
    node->name = name.symbol;
    return node;
}

static const syntax *suffixed(grammar *g, const syntax *operand)
{
    bool is_dotted = grammar_continues_with(g, TOKEN_DOT);
    if (!is_dotted && !grammar_continues_with(g, TOKEN_OPEN_BRACKET))
        return operand;
    const syntax *node = (is_dotted ? dotted : indexed)(g, operand);
    grammar_descend(g);
    const syntax *whole = suffixed(g, node);
    grammar_ascend(g);
    return whole;
}

static const syntax *unary(grammar *g, place at, scan_op op, precedence level)
{
    syntax *node = grammar_node(g, SYNTAX_UNARY, at);
    node->op = op;
    grammar_descend(g);
    node->operand = binding_at_least(g, level);
    grammar_ascend(g);
    return node;
}

static const syntax *raised(grammar *g, const syntax *base)
{
    if (!grammar_continues_with(g, TOKEN_STARS))
        return base;
    syntax *node = grammar_node(g, SYNTAX_POWER, base->at);
    node->operand = base;
    place at = grammar_take(g).at;
    grammar_descend(g);
    vec_push(g->memory, node->links, (syntax_link){SCAN_OP_POW, at, binding_at_least(g, SIGN)});
    grammar_ascend(g);
    return node;
}

static const syntax *prefixed(grammar *g, precedence loosest)
{
    place at = g->next.at;
    if (loosest <= NEGATION && grammar_accept(g, TOKEN_NOT))
        return unary(g, at, SCAN_OP_NOT, NEGATION);
    if (grammar_accept(g, TOKEN_MINUS))
        return g->next.kind == TOKEN_INTEGER && grammar_peek(g).kind != TOKEN_STARS ? integer(g, at, true)
                                                                                    : unary(g, at, SCAN_OP_NEG, SIGN);
    return raised(g, suffixed(g, primary(g)));
}

static precedence next_precedence(const grammar *g)
{
    return grammar_continues_with(g, g->next.kind) ? binary_operators[g->next.kind].level : NO_OPERATOR;
}

/* Each right operand takes every tighter operator, so the chain that is left applies from left to right. */
static const syntax *binding_at_least(grammar *g, precedence loosest)
{
    const syntax *first = prefixed(g, loosest);
    if (next_precedence(g) < loosest)
        return first;
    syntax *chain = grammar_node(g, SYNTAX_CHAIN, first->at);
    chain->operand = first;
    for (precedence level; (level = next_precedence(g)) >= loosest;) {
        syntax_link link = {.op = binary_operators[g->next.kind].op, .at = g->next.at};
        grammar_take(g);
        link.operand = binding_at_least(g, level + 1);
        vec_push(g->memory, chain->links, link);
    }
    return chain;
}

const syntax *grammar_expression(grammar *g)
{
    grammar_descend(g);
    const syntax *node = binding_at_least(g, EITHER);
    grammar_ascend(g);
    return node;
}
