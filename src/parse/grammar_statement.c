/* Blocks, bindings and branches. */
#include "parse/grammar.h"

#include <string.h>

#define MISPLACED_YIELD "'yield' can only be the last statement of a scan's pass"
#define MISPLACED_BREAK "'break' can only leave a 'for' loop, or a 'while' loop that has no 'with'"

static syntax_list expression_list(grammar *g)
{
    syntax_list items = {0};
    do
        vec_push(g->memory, items, grammar_expression(g));
    while (grammar_continues_with(g, TOKEN_COMMA) && grammar_accept(g, TOKEN_COMMA));
    return items;
}

/* Gives the variable. */
static const syntax *check_target(const grammar *g, const syntax *target)
{
    for (; target->kind == SYNTAX_INDEX || target->kind == SYNTAX_FIELD; target = target->operand)
        for (int i = 0; target->kind == SYNTAX_INDEX && i < target->subscripts.count; i++)
            if (!target->subscripts.at[i].index)
                grammar_fail(
                    g, target->subscripts.at[i].at,
                    "a slice cannot be replaced, only an element or a row; store its elements in a 'for' loop");
    if (target->kind != SYNTAX_NAME)
        grammar_fail(g, target->at, "only a name, a field, or an element such as r[i, j], can stand before '='%s",
                     target->kind == SYNTAX_CALL ? "; an array is indexed with [ ]"
                     : target->kind == SYNTAX_CHAIN && target->links.at[0].op == SCAN_OP_MOD
                         ? "; a record's field is written with '.'"
                         : "");
    return target;
}

static bool is_compound_statement(syntax_list items)
{
    const syntax *first = items.at[0];
    return items.count == 1 &&
           (first->kind >= SYNTAX_REPEAT || (first->kind == SYNTAX_IF && first->branch->is_statement));
}

static syntax_list list_of(grammar *g, const syntax *item)
{
    syntax_list list = {0};
    vec_push(g->memory, list, item);
    return list;
}

static bool ends_statement(token next)
{
    return next.starts_line || next.kind == TOKEN_SEMICOLON || next.kind == TOKEN_CLOSE_BRACE || next.kind == TOKEN_END;
}

/* Returns whether another statement follows in the block. */
static bool skip_separators(grammar *g)
{
    grammar_skip_semicolons(g);
    return g->next.kind != TOKEN_CLOSE_BRACE && g->next.kind != TOKEN_END;
}

static const syntax *has_left(grammar *g, place at)
{
    syntax *name = grammar_node(g, SYNTAX_NAME, at);
    name->name = g->loop->has_left;
    return name;
}

static syntax_statement break_statement(grammar *g)
{
    place at = grammar_take(g).at;
    if (skip_separators(g))
        grammar_fail(g, g->next.at, "this comes right after 'break', so it would never run");
    if (!g->loop->breaks++)
        g->loop->first_break = at;
    syntax *yes = grammar_node(g, SYNTAX_BOOL, at);
    yes->integer = true;
    return (syntax_statement){at, list_of(g, has_left(g, at)), list_of(g, yes), NULL};
}

/* Reads `=`, `+=` or the like, and the right side. */
static void assignment(grammar *g, syntax_statement *out)
{
    static const scan_op operators[] = {SCAN_OP_ADD, SCAN_OP_SUB, SCAN_OP_MUL, SCAN_OP_DIV};
    token_kind kind = g->next.kind;
    bool is_compound = kind >= TOKEN_PLUS_ASSIGN && kind <= TOKEN_SLASH_ASSIGN;
    if ((kind != TOKEN_ASSIGN && !is_compound) || !grammar_continues_with(g, kind))
        return;
    out->targets = out->values;
    g->statement = (token){0};
    vec_each (target, out->targets)
        check_target(g, *target);
    out->at = grammar_take(g).at;
    if (is_compound)
        out->compound = COPY_ARRAY(g->memory, (&(syntax_link){operators[kind - TOKEN_PLUS_ASSIGN], out->at, NULL}), 1);
    if (is_compound && out->targets.count > 1)
        grammar_fail(g, out->at, "'%s' changes one variable at a time", token_spelling(kind));
    out->values = expression_list(g);
}

/* No expression has a text in it, so one that comes before the statement could have ended tells the keyword from a
 * variable or a function of that name. */
static bool starts_assertion(const grammar *g)
{
    lexer ahead = g->reader;
    for (int depth = 0; grammar_is_word(g->next, "assert") && depth >= 0;) {
        token_kind kind = lexer_next(&ahead).kind;
        bool binds = kind == TOKEN_ASSIGN || (kind >= TOKEN_PLUS_ASSIGN && kind <= TOKEN_SLASH_ASSIGN);
        if (kind == TOKEN_END || (!depth && (kind == TOKEN_TEXT || kind == TOKEN_SEMICOLON || binds)))
            return kind == TOKEN_TEXT;
        if (kind >= TOKEN_OPEN_PAREN && kind <= TOKEN_CLOSE_BRACE)
            depth += (kind - TOKEN_OPEN_PAREN) % 2 ? -1 : 1;
    }
    return false;
}

static const syntax *assertion(grammar *g)
{
    syntax *node = grammar_node(g, SYNTAX_ASSERT, grammar_take(g).at);
    node->items = list_of(g, grammar_condition(g));
    if (!grammar_accept(g, TOKEN_COMMA) || g->next.kind != TOKEN_TEXT)
        grammar_unexpected(g, "a comma and a text");
    node->text = grammar_take(g).text;
    return node;
}

static const syntax *print_statement(grammar *g)
{
    syntax *node = grammar_node(g, SYNTAX_PRINT, grammar_take(g).at);
    node->text = grammar_take(g).text;
    if (grammar_continues_with(g, TOKEN_COMMA) && grammar_accept(g, TOKEN_COMMA))
        node->items = expression_list(g);
    return node;
}

/* One that starts with a word which is not reserved; or NULL. */
static const syntax *keyword_statement(grammar *g)
{
    if (grammar_is_word(g->next, "print") && grammar_peek(g).kind == TOKEN_TEXT)
        return print_statement(g);
    return starts_assertion(g) ? assertion(g) : grammar_starts_for(g) ? grammar_for_loop(g) : NULL;
}

static void statement(grammar *g, syntax_block *block, block_role role)
{
    syntax_statement out = {.at = g->next.at};
    token first = g->statement = g->next;
    bool is_break = grammar_is_word(g->next, "break") && ends_statement(grammar_peek(g));
    if (is_break && g->loop) {
        vec_push(g->memory, block->statements, break_statement(g));
        return;
    }
    bool yields = grammar_accept(g, TOKEN_YIELD);
    if (yields && role != BLOCK_OF_SCAN)
        grammar_fail(g, out.at, MISPLACED_YIELD);
    const syntax *whole = yields ? NULL : keyword_statement(g);
    out.values = whole ? list_of(g, whole) : expression_list(g);
    if (!yields)
        assignment(g, &out);
    if (!ends_statement(g->next))
        grammar_unexpected(g, "the end of the statement");

    if (out.targets.count || (!yields && is_compound_statement(out.values))) {
        vec_push(g->memory, block->statements, out);
        return;
    }
    if (yields && skip_separators(g))
        grammar_fail(g, out.at, MISPLACED_YIELD);
    if (!yields && ((role != BLOCK_OF_VALUE && role != BLOCK_OF_BRANCH) || skip_separators(g))) {
        const char *advice = spelling_advice(AS_STATEMENT, first.start, (size_t)(g->reader.end - first.start));
        grammar_fail(g, out.at, is_break ? MISPLACED_BREAK : "this value is not used%s",
                     *advice                 ? advice
                     : role == BLOCK_OF_SCAN ? "; bind it to a name or yield it"
                                             : "; bind it to a name");
    }
    block->values = out.values;
    block->values_at = out.at;
}

static void list_rebound(grammar *g, const syntax *node, syntax_rebounds *list, int arm, syntax_rebound binding,
                         bool is_certain)
{
    symbol *name = binding.symbol;
    if (name->listed_by != node) {
        name->listed_by = node;
        name->listed_at = list->count;
        vec_push(g->memory, *list, (syntax_rebound){name, binding.at, 0});
    }
    if (is_certain && name->listed_at >= 0 && list->at[name->listed_at].certain_arms == arm)
        list->at[name->listed_at].certain_arms++;
}

/* The first branch must hand over the names that a later one binds, and a loop must know its state before its body, so
 * those names are gathered ahead of translation. */
static void gather_rebound(grammar *g, const syntax *node, syntax_rebounds *list, const syntax_block *block, int arm)
{
    vec_each (each, block->statements) {
        vec_each (target, each->targets) {
            const syntax *name = check_target(g, *target);
            list_rebound(g, node, list, arm, (syntax_rebound){.symbol = name->name, .at = name->at}, true);
        }
        if (each->targets.count || each->values.at[0]->kind >= SYNTAX_ASSERT)
            continue;
        const syntax *inner = each->values.at[0];
        bool is_branch = inner->kind == SYNTAX_IF;
        syntax_rebounds theirs = is_branch ? inner->branch->rebound : inner->repeat->rebound;
        vec_each (binding, theirs)
            list_rebound(g, node, list, arm, *binding, is_branch && binding->certain_arms == inner->branch->arms.count);
    }
}

/* Completes a branch whose arms are read. */
static const syntax *branch_node(grammar *g, place at, syntax_branch *branch)
{
    syntax *node = grammar_node(g, SYNTAX_IF, at);
    node->branch = branch;
    if (vec_last(branch->arms).condition)
        vec_push(g->memory, branch->arms, (syntax_arm){.at = at, .block = {.values_at = at}});
    for (int arm = 0; branch->is_statement && arm < branch->arms.count; arm++)
        gather_rebound(g, node, &branch->rebound, &branch->arms.at[arm].block, arm);
    return node;
}

static void statements(grammar *g, syntax_block *block, block_role role);

/* The rest of a block, to run unless a `break` has been met. */
static syntax_statement unless_left(grammar *g, block_role role)
{
    place at = g->next.at;
    syntax *stays = grammar_node(g, SYNTAX_UNARY, at);
    stays->op = SCAN_OP_NOT;
    stays->operand = has_left(g, at);
    syntax_arm arm = {at, stays, {.at = at, .values_at = at}};
    grammar_descend(g);
    statements(g, &arm.block, role);
    grammar_ascend(g);
    if (arm.block.values.count)
        grammar_fail(g, at, "a block that can 'break' gives no value");
    syntax_branch *branch = NEW(g->memory, syntax_branch);
    branch->is_statement = true;
    vec_push(g->memory, branch->arms, arm);
    return (syntax_statement){at, .values = list_of(g, branch_node(g, at, branch))};
}

static void statements(grammar *g, syntax_block *block, block_role role)
{
    int breaks = g->loop ? g->loop->breaks : 0;
    while (skip_separators(g)) {
        if (g->loop && g->loop->breaks > breaks)
            vec_push(g->memory, block->statements, unless_left(g, role));
        else
            statement(g, block, role);
    }
}

syntax_block grammar_opened_block(grammar *g, bracket open, block_role role)
{
    syntax_block block = {.at = open.at, .values_at = open.at};
    syntax_repeat *outer = g->loop;
    g->loop = role == BLOCK_OF_BRANCH || role == BLOCK_OF_REPEAT ? outer : NULL;
    statements(g, &block, role);
    g->loop = outer;
    g->statement = (token){0};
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

static void keep_unlisted(const syntax *node, symbol *own)
{
    own->listed_by = node;
    own->listed_at = -1;
}

void grammar_repeat(grammar *g, syntax *node, syntax_sweep sweep, const syntax *(*inner)(grammar *g))
{
    static const char unspellable[] = "has left";
    syntax_repeat *repeat = NEW(g->memory, syntax_repeat), *outer = g->loop;
    repeat->has_left = symbols_place(&g->text->symbols, unspellable, sizeof unspellable - 1);
    syntax_block body = {.at = node->at, .values_at = node->at};
    g->loop = repeat;
    if (inner)
        vec_push(g->memory, body.statements, ((syntax_statement){node->at, .values = list_of(g, inner(g))}));
    else
        body = grammar_block(g, BLOCK_OF_REPEAT);
    g->loop = outer;
    keep_unlisted(node, repeat->has_left);
    vec_each (name, sweep.generator.names)
        keep_unlisted(node, name->symbol);
    gather_rebound(g, node, &repeat->rebound, &body, 0);
    vec_push(g->memory, sweep.passes, (syntax_pass){TOKEN_BODY, body});
    repeat->sweep = sweep;
    node->kind = SYNTAX_REPEAT;
    node->repeat = repeat;
}

const syntax *grammar_condition(grammar *g)
{
    const syntax *condition = grammar_expression(g);
    if (g->next.kind == TOKEN_ASSIGN || condition->kind == SYNTAX_RECORD)
        grammar_fail(g, g->next.kind == TOKEN_ASSIGN ? g->next.at : condition->at,
                     "'=' binds a name; compare with '=='");
    return condition;
}

const syntax *grammar_if(grammar *g)
{
    place at = g->next.at;
    int breaks = g->loop ? g->loop->breaks : 0;
    syntax_branch *branch = NEW(g->memory, syntax_branch);
    do {
        syntax_arm arm = {.at = g->next.at};
        if (grammar_accept(g, TOKEN_IF))
            arm.condition = grammar_condition(g);
        arm.block = grammar_block(g, BLOCK_OF_BRANCH);
        vec_push(g->memory, branch->arms, arm);
    } while (vec_last(branch->arms).condition && grammar_accept(g, TOKEN_ELSE));
    branch->is_statement = !branch->arms.at[0].block.values.count;
    vec_each (arm, branch->arms) {
        const syntax_list *given = &arm->block.values;
        if (given->count && given->at[0]->kind == SYNTAX_NAME && strcmp(given->at[0]->name->name, "break") == 0 &&
            (branch->is_statement || branch->arms.count == 1))
            grammar_fail(g, given->at[0]->at, MISPLACED_BREAK);
        if (branch->is_statement != !given->count)
            grammar_fail(g, arm->block.at, "this branch ends in a %s, but the first one ends in a %s",
                         branch->is_statement ? "value" : "binding", branch->is_statement ? "binding" : "value");
    }
    if (vec_last(branch->arms).condition && !branch->is_statement) {
        const syntax *value = branch->arms.at[0].block.values.at[0];
        const char *word = value->kind == SYNTAX_NAME || value->kind == SYNTAX_CALL ? value->name->name : "";
        if (g->next.kind == TOKEN_NAME && *spelling_advice_for(AS_NEXT, g->next.name->name))
            grammar_unexpected(g, "'else'");
        grammar_fail(g, at, "an 'if' that gives a value needs an 'else'%s", spelling_advice_for(AS_STATEMENT, word));
    }
    if (!branch->is_statement && g->loop && g->loop->breaks > breaks)
        grammar_fail(g, at, "an 'if' that gives a value cannot 'break'");
    return branch_node(g, at, branch);
}
