/* Generators, and the loops that take them. */
#include "parse/grammar.h"

static syntax_generator zip_generator(grammar *g)
{
    syntax_generator out = {.is_zip = true};
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    out.names = grammar_names(g, "a name for an element");
    grammar_close(g, open);
    grammar_expect(g, TOKEN_IN);
    if (!grammar_is_word(g->next, "zip"))
        grammar_unexpected(g, "'zip'");
    place at = grammar_take(g).at;
    out.sources = grammar_bracketed_list(g, TOKEN_OPEN_PAREN);
    if (out.sources.count != out.names.count)
        grammar_fail(g, at, "zip needs one array for each of the %d names, but has %d", out.names.count,
                     out.sources.count);
    return out;
}

static syntax_generator generator(grammar *g)
{
    if (g->next.kind == TOKEN_OPEN_PAREN)
        return zip_generator(g);
    syntax_generator out = {0};
    vec_push(g->memory, out.names, grammar_name(g, "a generator such as 'i in n'"));
    grammar_expect(g, TOKEN_IN);
    const syntax *first = grammar_expression(g);
    if (grammar_accept(g, TOKEN_DOTS)) {
        out.lo = first;
        out.hi = grammar_expression(g);
    } else {
        vec_push(g->memory, out.sources, first);
    }
    return out;
}

static void combiner_and_start(grammar *g, syntax_kind kind, syntax_loop *loop)
{
    static const char combiner[] = "add, mul, min, max or the name of a function";
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    if (kind == SYNTAX_REDUCE) {
        loop->combiner = grammar_qualified_name(g, combiner);
        if (!grammar_accept(g, TOKEN_COMMA))
            grammar_unexpected(g, "',' and the initial value");
    }
    loop->start = grammar_expression(g);
    if (kind == SYNTAX_SCATTER && grammar_accept(g, TOKEN_COMMA))
        loop->combiner = grammar_qualified_name(g, combiner);
    grammar_close(g, open);
}

const syntax *grammar_loop(grammar *g)
{
    token_kind keyword = g->next.kind;
    syntax_kind kind = keyword == TOKEN_MAP ? SYNTAX_MAP : keyword == TOKEN_REDUCE ? SYNTAX_REDUCE : SYNTAX_SCATTER;
    syntax *node = grammar_node(g, kind, grammar_take(g).at);
    syntax_loop *loop = NEW(g->memory, syntax_loop);
    node->loop = loop;
    if (kind != SYNTAX_MAP)
        combiner_and_start(g, kind, loop);
    do
        vec_push(g->memory, loop->generators, generator(g));
    while (grammar_accept(g, TOKEN_COMMA));
    if (kind == SYNTAX_MAP && g->next.kind == TOKEN_WHERE)
        grammar_fail(g, g->next.at, "a map gives every element, so it takes no 'where'; use 'if' in its body");
    if (grammar_accept(g, TOKEN_WHERE))
        loop->where = grammar_expression(g);
    loop->body = grammar_block(g, BLOCK_OF_VALUE);
    return node;
}

static void states(grammar *g, syntax_sweep *sweep)
{
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    while (grammar_more_items(g, open, sweep->states.count)) {
        vec_push(g->memory, sweep->states, grammar_name(g, "a state's name"));
        if (!grammar_accept(g, TOKEN_ASSIGN))
            grammar_unexpected(g, "'=' and the state's initial value");
        vec_push(g->memory, sweep->initials, grammar_expression(g));
    }
}

static void named_pass(grammar *g, syntax_sweep *sweep, block_role role)
{
    token_kind keyword = grammar_take(g).kind;
    vec_push(g->memory, sweep->passes, (syntax_pass){keyword, grammar_block(g, role)});
    grammar_skip_semicolons(g);
}

static void passes(grammar *g, syntax_sweep *sweep)
{
    block_role role = sweep->keyword == TOKEN_SCAN ? BLOCK_OF_SCAN : BLOCK_OF_BINDINGS;
    bracket open = grammar_open(g, TOKEN_OPEN_BRACE);
    token_kind first = g->next.kind;
    if (first != TOKEN_PROLOGUE && first != TOKEN_BODY && first != TOKEN_EPILOGUE) {
        vec_push(g->memory, sweep->passes, (syntax_pass){TOKEN_BODY, grammar_opened_block(g, open, role)});
        return;
    }
    if (sweep->keyword == TOKEN_WHILE)
        grammar_fail(g, g->next.at, "a while loop has one plain block, and no named passes");
    while (g->next.kind == TOKEN_PROLOGUE)
        named_pass(g, sweep, role);
    if (g->next.kind != TOKEN_BODY)
        grammar_unexpected(g, "'body', which comes between the prologues and the epilogues");
    named_pass(g, sweep, role);
    while (g->next.kind == TOKEN_EPILOGUE)
        named_pass(g, sweep, role);
    if (g->next.kind == TOKEN_PROLOGUE || g->next.kind == TOKEN_BODY)
        grammar_fail(g, g->next.at, "passes are listed as they run: the prologues, one body, then the epilogues");
    grammar_close(g, open);
}

/* Takes the token before it too. */
static syntax_sweep sweep_head(grammar *g, token_kind keyword)
{
    syntax_sweep out = {keyword, .at = grammar_take(g).at};
    if (keyword == TOKEN_WHILE) {
        out.condition = grammar_condition(g);
    } else {
        out.generator = generator(g);
        if (!grammar_accept(g, TOKEN_FORWARD) && grammar_accept(g, TOKEN_BACKWARD))
            out.direction = SCAN_BACKWARD;
    }
    return out;
}

bool grammar_starts_for(const grammar *g)
{
    if (!grammar_is_word(g->next, "for"))
        return false;
    lexer ahead = g->reader;
    token next = lexer_next(&ahead);
    if (next.kind != TOKEN_OPEN_PAREN)
        return next.kind == TOKEN_NAME && !next.starts_line;
    do
        next = lexer_next(&ahead);
    while (next.kind == TOKEN_NAME || next.kind == TOKEN_COMMA);
    return next.kind == TOKEN_CLOSE_PAREN && lexer_next(&ahead).kind == TOKEN_IN;
}

/* Each generator after a comma is a loop within the one before. */
const syntax *grammar_for_loop(grammar *g)
{
    syntax *node = grammar_node(g, SYNTAX_REPEAT, g->next.at);
    bool is_inner = g->next.kind == TOKEN_COMMA;
    grammar_descend(g);
    syntax_sweep head = sweep_head(g, TOKEN_FOLD);
    if (g->next.kind == TOKEN_WITH || g->next.kind == TOKEN_WHERE)
        grammar_fail(g, g->next.at,
                     g->next.kind == TOKEN_WITH ? "a 'for' loop takes no 'with'; bind its variables before it"
                                                : "a 'for' loop takes no 'where'; use 'if' in its body");
    grammar_repeat(g, node, head, g->next.kind == TOKEN_COMMA ? grammar_for_loop : NULL);
    grammar_ascend(g);
    if (is_inner && node->repeat->breaks)
        grammar_fail(g, node->repeat->first_break,
                     "'break' leaves one loop, so give each generator a 'for' of its own");
    return node;
}

const syntax *grammar_merge(grammar *g)
{
    syntax *node = grammar_node(g, SYNTAX_MERGE, g->next.at);
    syntax_merge *merge = NEW(g->memory, syntax_merge);
    node->merge = merge;
    for (;;) {
        syntax_sweep sweep = sweep_head(g, g->next.kind);
        if (sweep.keyword == TOKEN_WHILE && g->next.kind != TOKEN_WITH) {
            grammar_repeat(g, node, sweep, NULL);
            return node;
        }
        if (grammar_accept(g, TOKEN_WITH))
            states(g, &sweep);
        passes(g, &sweep);
        vec_push(g->memory, merge->sweeps, sweep);
        if (g->next.kind != TOKEN_THEN)
            break;
        place then = grammar_take(g).at;
        if (merge->sweeps.at[0].keyword == TOKEN_WHILE || (g->next.kind != TOKEN_SCAN && g->next.kind != TOKEN_FOLD))
            grammar_fail(g, then, "'then' can only stand between scans and folds");
    }
    if (g->next.kind == TOKEN_FINAL) {
        place final = grammar_take(g).at;
        merge->finals = grammar_bracketed_list(g, TOKEN_OPEN_PAREN);
        if (!merge->finals.count)
            grammar_fail(g, final, "'final' needs at least one value");
    }
    return node;
}
