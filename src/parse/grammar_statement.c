/* Blocks, bindings and branches. */
#include "parse/grammar.h"

static syntax_list expression_list(grammar *g)
{
    syntax_list items = {0};
    do
        vec_push(g->memory, items, grammar_expression(g));
    while (grammar_continues_with(g, TOKEN_COMMA) && grammar_accept(g, TOKEN_COMMA));
    return items;
}

static void check_target(const grammar *g, const syntax *target)
{
    if (target->kind == SYNTAX_NAME)
        return;
    if (target->kind != SYNTAX_INDEX || target->operand->kind != SYNTAX_NAME)
        grammar_fail(g, target->at, "only a name, or an element such as r[i, j], can stand before '='");
    vec_each (subscript, target->subscripts)
        if (!subscript->index)
            grammar_fail(g, subscript->at, "a slice cannot be replaced, only an element or a row");
}

static bool is_statement_if(syntax_list items)
{
    return items.count == 1 && items.at[0]->kind == SYNTAX_IF && items.at[0]->branch->is_statement;
}

/* Returns whether another statement follows in the block. */
static bool skip_separators(grammar *g)
{
    grammar_skip_semicolons(g);
    return g->next.kind != TOKEN_CLOSE_BRACE && g->next.kind != TOKEN_END;
}

static void statement(grammar *g, syntax_block *block, block_role role)
{
    syntax_statement out = {.at = g->next.at};
    bool yields = grammar_accept(g, TOKEN_YIELD);
    if (yields && role != BLOCK_OF_SCAN)
        grammar_fail(g, out.at, "'yield' can only be the last statement of a scan's pass");
    out.values = expression_list(g);
    if (!yields && grammar_continues_with(g, TOKEN_ASSIGN)) {
        out.targets = out.values;
        vec_each (target, out.targets)
            check_target(g, *target);
        out.at = grammar_take(g).at;
        out.values = expression_list(g);
    }
    token_kind next = g->next.kind;
    if (!g->next.starts_line && next != TOKEN_SEMICOLON && next != TOKEN_CLOSE_BRACE && next != TOKEN_END)
        grammar_unexpected(g, "the end of the statement");

    if (out.targets.count || (!yields && is_statement_if(out.values))) {
        vec_push(g->memory, block->statements, out);
        return;
    }
    if (yields && skip_separators(g))
        grammar_fail(g, out.at, "'yield' can only be the last statement of a scan's pass");
    if (!yields && (role == BLOCK_OF_SCAN || role == BLOCK_OF_BINDINGS || skip_separators(g)))
        grammar_fail(g, out.at, "this value is not used; bind it to a name%s",
                     role == BLOCK_OF_SCAN ? " or yield it" : "");
    block->values = out.values;
    block->values_at = out.at;
}

syntax_block grammar_opened_block(grammar *g, bracket open, block_role role)
{
    syntax_block block = {.at = open.at, .values_at = open.at};
    while (skip_separators(g))
        statement(g, &block, role);
    block.end = g->next.at;
    grammar_close(g, open);
    if (role == BLOCK_OF_VALUE && !block.values.count)
        grammar_fail(g, block.end, "this block must end in a value");
    return block;
}

syntax_block grammar_block(grammar *g, block_role role)
{
    return grammar_opened_block(g, grammar_open(g, TOKEN_OPEN_BRACE), role);
}

static void list_rebound(grammar *g, const syntax *node, syntax_branch *branch, int arm, syntax_rebound binding,
                         bool is_certain)
{
    symbol *name = binding.symbol;
    if (name->listed_by != node) {
        name->listed_by = node;
        name->listed_at = branch->rebound.count;
        vec_push(g->memory, branch->rebound, (syntax_rebound){name, binding.at, 0});
    }
    syntax_rebound *entry = &branch->rebound.at[name->listed_at];
    if (is_certain && entry->certain_arms == arm)
        entry->certain_arms++;
}

/* The first branch must hand over the names that a later one binds, so they are gathered ahead of translation. */
static void gather_rebound(grammar *g, const syntax *node, syntax_branch *branch, int arm)
{
    vec_each (each, branch->arms.at[arm].block.statements) {
        vec_each (target, each->targets) {
            const syntax *name = (*target)->kind == SYNTAX_INDEX ? (*target)->operand : *target;
            list_rebound(g, node, branch, arm, (syntax_rebound){.symbol = name->name, .at = name->at}, true);
        }
        if (each->targets.count)
            continue;
        const syntax_branch *inner = each->values.at[0]->branch;
        vec_each (binding, inner->rebound)
            list_rebound(g, node, branch, arm, *binding, binding->certain_arms == inner->arms.count);
    }
}

static void read_arms(grammar *g, syntax_branch *branch)
{
    do {
        syntax_arm arm = {.at = g->next.at};
        if (grammar_accept(g, TOKEN_IF))
            arm.condition = grammar_expression(g);
        if (g->next.kind == TOKEN_ASSIGN)
            grammar_fail(g, g->next.at, "'=' binds a name; compare with '=='");
        arm.block = grammar_block(g, BLOCK_OF_BRANCH);
        vec_push(g->memory, branch->arms, arm);
    } while (vec_last(branch->arms).condition && grammar_accept(g, TOKEN_ELSE));
}

const syntax *grammar_if(grammar *g)
{
    syntax *node = grammar_node(g, SYNTAX_IF, g->next.at);
    syntax_branch *branch = NEW(g->memory, syntax_branch);
    node->branch = branch;
    read_arms(g, branch);
    branch->is_statement = !branch->arms.at[0].block.values.count;
    vec_each (arm, branch->arms)
        if (branch->is_statement != !arm->block.values.count)
            grammar_fail(g, arm->block.at, "this branch ends in a %s, but the first one ends in a %s",
                         branch->is_statement ? "value" : "binding", branch->is_statement ? "binding" : "value");
    if (vec_last(branch->arms).condition) {
        if (!branch->is_statement)
            grammar_fail(g, node->at, "an 'if' that gives a value needs an 'else'");
        vec_push(g->memory, branch->arms, (syntax_arm){.at = node->at, .block = {.values_at = node->at}});
    }
    for (int arm = 0; branch->is_statement && arm < branch->arms.count; arm++)
        gather_rebound(g, node, branch, arm);
    return node;
}
