/* The token cursor, names and brackets. */
#include "parse/grammar.h"

#include "base/limit.h"
#include "base/text.h"

#include <string.h>

enum { SHOWN_TOKEN_BYTES = 60 };

token grammar_take(grammar *g)
{
    token taken = g->next;
    g->taken_end = g->reader.next;
    g->next = lexer_next(&g->reader);
    return taken;
}

token grammar_peek(const grammar *g)
{
    lexer ahead = g->reader;
    return lexer_next(&ahead);
}

bool grammar_accept(grammar *g, token_kind kind)
{
    if (g->next.kind != kind)
        return false;
    grammar_take(g);
    return true;
}

bool grammar_is_word(token given, const char *word)
{
    return given.kind == TOKEN_NAME && strcmp(given.name->name, word) == 0;
}

bool grammar_accept_word(grammar *g, const char *word)
{
    return grammar_is_word(g->next, word) && grammar_accept(g, TOKEN_NAME);
}

bool grammar_continues_with(const grammar *g, token_kind kind)
{
    return g->next.kind == kind && !(g->next.starts_line && g->lines_end_statements);
}

static const char *advice_at(const grammar *g, spelling_place where, token found)
{
    return found.start ? spelling_advice(where, found.start, (size_t)(g->reader.end - found.start)) : "";
}

const char *grammar_advice(const grammar *g)
{
    const char *advice = g->statement.kind == TOKEN_MINUS ? "" : advice_at(g, AS_STATEMENT, g->statement);
    return *advice ? advice : advice_at(g, AS_NEXT, g->next);
}

void grammar_unexpected(const grammar *g, const char *wanted)
{
    const token *found = &g->next;
    if (found->kind == TOKEN_END)
        grammar_fail(g, found->at, "expected %s, but the text ends", wanted);
    bool reserved = found->name && found->kind != TOKEN_NAME;
    grammar_fail(g, found->at, "expected %s, but found %s'%.*s'%s", wanted, reserved ? "the reserved word " : "",
                 found->length < SHOWN_TOKEN_BYTES ? (int)found->length : SHOWN_TOKEN_BYTES, found->start,
                 grammar_advice(g));
}

token grammar_expect(grammar *g, token_kind kind)
{
    if (g->next.kind != kind)
        grammar_unexpected(g, arena_format(g->memory, "'%s'", token_spelling(kind)));
    return grammar_take(g);
}

syntax_name grammar_name(grammar *g, const char *wanted)
{
    if (g->next.kind != TOKEN_NAME)
        grammar_unexpected(g, wanted);
    token name = grammar_take(g);
    return (syntax_name){name.name, name.at};
}

syntax_names grammar_names(grammar *g, const char *wanted)
{
    syntax_names names = {0};
    do
        vec_push(g->memory, names, grammar_name(g, wanted));
    while (grammar_accept(g, TOKEN_COMMA));
    return names;
}

const char *symbols_suggest(const module *text, declaration_kind kind, const char *wanted)
{
    suggestion nearest = {.wanted = wanted};
    vec_each (known, text->symbols.all)
        if ((*known)->declared[kind])
            suggestion_offer(&nearest, (*known)->name);
    return suggestion_phrase(&nearest);
}

syntax_name grammar_qualify(const grammar *g, syntax_name prefix, syntax_name name)
{
    module *named = prefix.symbol->module;
    if (named)
        return (syntax_name){symbols_place(&named->symbols, name.symbol->name, strlen(name.symbol->name)), prefix.at};
    suggestion nearest = {.wanted = prefix.symbol->name};
    vec_each (known, g->text->symbols.all)
        if ((*known)->module)
            suggestion_offer(&nearest, (*known)->name);
    const char *advice = spelling_advice_for(AS_NAME, nearest.wanted);
    source_fail(g->file, prefix.at, SCAN_ERROR_TYPE, "no module has been imported as '%s'%s", nearest.wanted,
                *advice ? advice : suggestion_phrase(&nearest));
}

syntax_name grammar_qualified_name(grammar *g, const char *wanted)
{
    syntax_name first = grammar_name(g, wanted);
    return grammar_accept(g, TOKEN_DOT) ? grammar_qualify(g, first, grammar_name(g, wanted)) : first;
}

void grammar_descend(grammar *g)
{
    if (--g->nesting_left < 0)
        source_exceed(g->file, g->next.at, LIMIT_NESTING);
}

void grammar_ascend(grammar *g)
{
    g->nesting_left++;
}

bracket grammar_open(grammar *g, token_kind kind)
{
    bracket open = {kind, kind + 1, grammar_expect(g, kind).at, g->lines_end_statements};
    g->lines_end_statements = kind == TOKEN_OPEN_BRACE;
    return open;
}

void grammar_close(grammar *g, bracket open)
{
    if (!grammar_accept(g, open.closing))
        grammar_unexpected(g, arena_format(g->memory, "'%s' to close the '%s' at line %d", token_spelling(open.closing),
                                           token_spelling(open.kind), open.at.line));
    g->lines_end_statements = open.lines_ended_statements;
}

bool grammar_more_items(grammar *g, bracket open, int count)
{
    if ((count == 0 || grammar_accept(g, TOKEN_COMMA)) && g->next.kind != open.closing)
        return true;
    grammar_close(g, open);
    return false;
}

syntax *grammar_node(grammar *g, syntax_kind kind, place at)
{
    syntax *node = NEW(g->memory, syntax);
    node->kind = kind;
    node->at = at;
    return node;
}

void grammar_skip_semicolons(grammar *g)
{
    while (g->next.kind == TOKEN_SEMICOLON)
        grammar_take(g);
}
