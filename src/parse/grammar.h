/* Recursive descent from tokens to the syntax tree, with one token of lookahead.
 *
 * A new line is no token. It matters only where the statement could end, and then only if the innermost open bracket
 * is a brace. */
#ifndef SCAN_PARSE_GRAMMAR_H
#define SCAN_PARSE_GRAMMAR_H

#include "parse/syntax.h"

typedef struct grammar {
    arena *memory;
    syntax_file *tree;
    module *text;
    const source *file; /* that of `text`, or the value of a define */
    lexer reader;
    token next;
    token statement;       /* the first of the current statement or declaration, unless that is a binding */
    const char *taken_end; /* of the token before that */
    bool lines_end_statements;
    int64_t nesting_left;
    syntax_repeat *loop; /* that a `break` here would leave */
} grammar;

/* An open bracket, and what its closing restores. */
typedef struct bracket {
    token_kind kind, closing;
    place at;
    bool lines_ended_statements;
} bracket;

/* How a block may end. */
typedef enum block_role {
    BLOCK_OF_VALUE,
    BLOCK_OF_BRANCH,
    BLOCK_OF_SCAN,
    BLOCK_OF_BINDINGS,
    BLOCK_OF_REPEAT
} block_role;

#define grammar_fail(g, at, ...) source_fail((g)->file, at, SCAN_ERROR_SYNTAX, __VA_ARGS__)

token grammar_take(grammar *g);

/* The token after the next. */
token grammar_peek(const grammar *g);
bool grammar_accept(grammar *g, token_kind kind);

/* For the keywords that are not reserved. */
bool grammar_is_word(token given, const char *word);
bool grammar_accept_word(grammar *g, const char *word);

token grammar_expect(grammar *g, token_kind kind);
void grammar_skip_semicolons(grammar *g);
syntax_name grammar_name(grammar *g, const char *wanted);

/* `name`, or `module.name`, which gives the symbol in that module. */
syntax_name grammar_qualified_name(grammar *g, const char *wanted);
syntax_name grammar_qualify(const grammar *g, syntax_name prefix, syntax_name name);
syntax_names grammar_names(grammar *g, const char *wanted);

/* What to write instead, if the current statement or the next token is from another language; otherwise "". */
const char *grammar_advice(const grammar *g);
_Noreturn void grammar_unexpected(const grammar *g, const char *wanted);

/* Whether the next token is `kind` and belongs to the current statement. */
bool grammar_continues_with(const grammar *g, token_kind kind);

/* Every recursion passes between these two. */
void grammar_descend(grammar *g);
void grammar_ascend(grammar *g);

bracket grammar_open(grammar *g, token_kind kind);
void grammar_close(grammar *g, bracket open);

/* For lists in brackets, which may end in a comma: whether another item follows the `count` so far. If none does, the
 * bracket is closed. */
bool grammar_more_items(grammar *g, bracket open, int count);

syntax *grammar_node(grammar *g, syntax_kind kind, place at);
const syntax *grammar_expression(grammar *g);
const syntax *grammar_condition(grammar *g);
syntax_list grammar_bracketed_list(grammar *g, token_kind opening);
syntax_block grammar_block(grammar *g, block_role role);
syntax_block grammar_opened_block(grammar *g, bracket open, block_role role);
const syntax *grammar_if(grammar *g);

/* A map, reduce or scatter. */
const syntax *grammar_loop(grammar *g);

/* A while, or a chain of scans and folds, with any `final`. */
const syntax *grammar_merge(grammar *g);

/* Whether a `for` loop comes next, rather than a variable or a function of that name. */
bool grammar_starts_for(const grammar *g);
const syntax *grammar_for_loop(grammar *g);

/* Reads the body of a loop that is a statement, and makes `node` that loop. With `inner`, the body is that. */
void grammar_repeat(grammar *g, syntax *node, syntax_sweep sweep, const syntax *(*inner)(grammar *g));

#endif
