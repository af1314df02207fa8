/* The token cursor, and the declarations of a file. */
#include "parse/grammar.h"

#include "base/limit.h"
#include "base/text.h"

#include <string.h>

enum { SHOWN_TOKEN_BYTES = 60 };

token grammar_take(grammar *g)
{
    token taken = g->next;
    g->next = lexer_next(&g->reader);
    return taken;
}

bool grammar_accept(grammar *g, token_kind kind)
{
    if (g->next.kind != kind)
        return false;
    grammar_take(g);
    return true;
}

bool grammar_continues_with(const grammar *g, token_kind kind)
{
    return g->next.kind == kind && !(g->next.starts_line && g->lines_end_statements);
}

void grammar_unexpected(const grammar *g, const char *wanted)
{
    const token *found = &g->next;
    if (found->kind == TOKEN_END)
        grammar_fail(g, found->at, "expected %s, but the text ends", wanted);
    bool reserved = found->name && found->kind != TOKEN_NAME;
    grammar_fail(g, found->at, "expected %s, but found %s'%.*s'", wanted, reserved ? "the reserved word " : "",
                 found->length < SHOWN_TOKEN_BYTES ? (int)found->length : SHOWN_TOKEN_BYTES, found->start);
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

static void exceed_nesting(void *unused)
{
    (void)unused;
    limit_exceeded(LIMIT_NESTING);
}

void syntax_too_deep(const source *file, place at)
{
    scan_status status = error_guard(exceed_nesting, NULL);
    source_fail(file, at, status, "%s", error_message());
}

void grammar_descend(grammar *g)
{
    if (--g->nesting_left < 0)
        syntax_too_deep(g->file, g->next.at);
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

static scan_dtype element_type(grammar *g)
{
    syntax_name name = grammar_name(g, "an element type");
    if (name.symbol->is_type)
        return name.symbol->dtype;
    suggestion nearest = {.wanted = name.symbol->name};
    vec_each (known, g->reader.symbols)
        if ((*known)->is_type)
            suggestion_offer(&nearest, (*known)->name);
    source_fail(g->file, name.at, SCAN_ERROR_TYPE, "unknown type '%s'%s", name.symbol->name,
                nearest.best ? suggestion_phrase(&nearest) : "; the element types are bool, i32, i64, f32 and f64");
}

static void refuse_second(const grammar *g, syntax_name name, bool is_taken, const char *as)
{
    if (is_taken)
        source_fail(g->file, name.at, SCAN_ERROR_TYPE, "'%s' is already %s", name.symbol->name, as);
}

static void constant_declaration(grammar *g, syntax_file *tree)
{
    syntax_name name = grammar_name(g, "the constant's name");
    refuse_second(g, name, name.symbol->constant, "a constant");
    grammar_expect(g, TOKEN_ASSIGN);
    name.symbol->constant = grammar_expression(g);
    vec_push(g->memory, tree->constants, name);
}

static void type_declaration(grammar *g)
{
    syntax_name name = grammar_name(g, "the type's name");
    refuse_second(g, name, name.symbol->is_type, "a type");
    grammar_expect(g, TOKEN_ASSIGN);
    name.symbol->dtype = element_type(g);
    name.symbol->is_type = true;
}

static void function_declaration(grammar *g)
{
    syntax_function *function = NEW(g->memory, syntax_function);
    syntax_name name = function->name = grammar_name(g, "the function's name");
    refuse_second(g, name, name.symbol->function, "a function");
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    while (grammar_more_items(g, open, function->parameters.count))
        vec_push(g->memory, function->parameters, grammar_name(g, "a parameter's name"));
    function->body = grammar_block(g, BLOCK_OF_VALUE);
    name.symbol->function = function;
}

static syntax_signature signature(grammar *g, scan_role role)
{
    syntax_signature groups = {0};
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    while (grammar_more_items(g, open, groups.count)) {
        syntax_arguments group = {.names = grammar_names(g, "an argument's name")};
        vec_each (name, group.names) {
            bool *declared = role == SCAN_INPUT ? &name->symbol->is_input : &name->symbol->is_output;
            refuse_second(g, *name, *declared, role == SCAN_INPUT ? "an input" : "an output");
            *declared = true;
        }
        if (!grammar_accept(g, TOKEN_COLON))
            grammar_unexpected(g, "':' and a type");
        group.dtype = element_type(g);
        if (g->next.kind == TOKEN_OPEN_BRACKET)
            group.extents = grammar_bracketed_list(g, TOKEN_OPEN_BRACKET);
        vec_push(g->memory, groups, group);
    }
    return groups;
}

void grammar_skip_semicolons(grammar *g)
{
    while (g->next.kind == TOKEN_SEMICOLON)
        grammar_take(g);
}

static void declarations(grammar *g, syntax_file *tree)
{
    for (grammar_skip_semicolons(g); !grammar_accept(g, TOKEN_PROGRAM); grammar_skip_semicolons(g)) {
        if (grammar_accept(g, TOKEN_CONST))
            constant_declaration(g, tree);
        else if (grammar_accept(g, TOKEN_TYPE))
            type_declaration(g);
        else if (grammar_accept(g, TOKEN_FN))
            function_declaration(g);
        else
            grammar_unexpected(g, "'program', 'fn', 'const' or 'type'");
    }
}

static void program(grammar *g, syntax_file *tree)
{
    tree->name = grammar_name(g, "the program's name");
    tree->inputs = signature(g, SCAN_INPUT);
    if (!grammar_accept(g, TOKEN_ARROW))
        grammar_unexpected(g, "'->' and the outputs");
    tree->outputs = signature(g, SCAN_OUTPUT);
    tree->body = grammar_block(g, BLOCK_OF_BINDINGS);
    grammar_skip_semicolons(g);
    if (g->next.kind != TOKEN_END)
        grammar_unexpected(g, "the end of the text, since a file's one program comes last");
}

const syntax_file *syntax_read(arena *memory, const source *file)
{
    grammar g = {.memory = memory, .file = file, .lines_end_statements = true};
    g.nesting_left = limit_value(LIMIT_NESTING);
    lexer_start(&g.reader, memory, file);
    for (scan_dtype dtype = SCAN_BOOL; dtype <= SCAN_F64; dtype++) {
        symbol *type = lexer_symbol(&g.reader, scan_dtype_name(dtype), strlen(scan_dtype_name(dtype)));
        type->is_type = true;
        type->dtype = dtype;
    }
    grammar_take(&g);
    syntax_file *tree = NEW(memory, syntax_file);
    declarations(&g, tree);
    program(&g, tree);
    tree->symbols.at = g.reader.symbols.at;
    tree->symbols.count = g.reader.symbols.count;
    return tree;
}
