/* Turns program text into tokens, one at a time, and each distinct name into one symbol. */
#ifndef SCAN_PARSE_LEXER_H
#define SCAN_PARSE_LEXER_H

#include "base/source.h"
#include "base/table.h"

#include <scanjit/builder.h>

/* A mark comes before any shorter one that it starts with, and a closing bracket right after its opening one. */
#define TOKEN_MARKS(X)    \
    X(ARROW, "->")        \
    X(DOTS, "..")         \
    X(SLASHES, "//")      \
    X(EQUAL, "==")        \
    X(NOT_EQUAL, "!=")    \
    X(LESS_EQUAL, "<=")   \
    X(MORE_EQUAL, ">=")   \
    X(STARS, "**")        \
    X(PLUS_ASSIGN, "+=")  \
    X(MINUS_ASSIGN, "-=") \
    X(STAR_ASSIGN, "*=")  \
    X(SLASH_ASSIGN, "/=") \
    X(LESS, "<")          \
    X(MORE, ">")          \
    X(ASSIGN, "=")        \
    X(PLUS, "+")          \
    X(MINUS, "-")         \
    X(STAR, "*")          \
    X(SLASH, "/")         \
    X(PERCENT, "%")       \
    X(DOT, ".")           \
    X(COMMA, ",")         \
    X(COLON, ":")         \
    X(SEMICOLON, ";")     \
    X(OPEN_PAREN, "(")    \
    X(CLOSE_PAREN, ")")   \
    X(OPEN_BRACKET, "[")  \
    X(CLOSE_BRACKET, "]") \
    X(OPEN_BRACE, "{")    \
    X(CLOSE_BRACE, "}")

#define TOKEN_KEYWORDS(X)   \
    X(PROGRAM, "program")   \
    X(FN, "fn")             \
    X(CONST, "const")       \
    X(TYPE, "type")         \
    X(MAP, "map")           \
    X(REDUCE, "reduce")     \
    X(SCAN, "scan")         \
    X(FOLD, "fold")         \
    X(WHILE, "while")       \
    X(SCATTER, "scatter")   \
    X(IN, "in")             \
    X(WHERE, "where")       \
    X(WITH, "with")         \
    X(THEN, "then")         \
    X(FINAL, "final")       \
    X(FORWARD, "forward")   \
    X(BACKWARD, "backward") \
    X(PROLOGUE, "prologue") \
    X(BODY, "body")         \
    X(EPILOGUE, "epilogue") \
    X(YIELD, "yield")       \
    X(IF, "if")             \
    X(ELSE, "else")         \
    X(AND, "and")           \
    X(OR, "or")             \
    X(NOT, "not")           \
    X(TRUE, "true")         \
    X(FALSE, "false")       \
    X(INF, "inf")           \
    X(NAN, "nan")

#define TOKEN_ENUMERATOR(name, spelling) TOKEN_##name,
typedef enum token_kind {
    TOKEN_NAME,
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_TEXT,
    TOKEN_END,
    TOKEN_MARKS(TOKEN_ENUMERATOR) TOKEN_KEYWORDS(TOKEN_ENUMERATOR) TOKEN_KINDS
} token_kind;

typedef struct declaration declaration;
typedef struct module module;
typedef enum declaration_kind {
    DECLARED_CONSTANT,
    DECLARED_FUNCTION,
    DECLARED_TYPE,
    DECLARATION_KINDS
} declaration_kind;

/* Everything that one name stands for in one text. Variables, functions and types do not hide each other. */
typedef struct symbol {
    const char *name;
    token_kind token;
    module *home;

    /* Set by the grammar. */
    union {
        declaration *declared[DECLARATION_KINDS]; /* here, or in a module that is imported without `as` */
        struct {
            declaration *constant, *function, *type;
        };
    };
    module *module; /* that is imported as this name */
    bool is_input, is_output;
    const struct syntax *listed_by; /* the latest `if` or loop to list this name as rebound, and where in its list */
    int listed_at;

    /* Set by the translator. */
    scan_value size_value;
    int variable;                 /* the newest variable of this name, from 1; 0 if there is none */
    const struct syntax *lost_in; /* a loop that bound it, or an `if` that did so in only some branches */
    const struct datum *output;   /* what the builder gave for the output of this name */

    struct name_binding *binding; /* set by the search for unread names */
} symbol;

typedef struct symbol_table {
    module *home;
    table by_name;
    VEC(symbol *) all;
} symbol_table;

/* Starts a table with the keywords. */
void symbols_start(symbol_table *symbols, arena *memory, module *home);

/* The symbol of that name, which may be new. */
symbol *symbols_place(symbol_table *symbols, const char *start, size_t length);

typedef struct token {
    token_kind kind;
    place at;
    bool starts_line;
    const char *start;
    size_t length;
    symbol *name;
    uint64_t integer; /* UINT64_MAX for any that is larger */
    double number;
    const char *text; /* without its quotes and escapes */
} token;

typedef struct lexer {
    arena *memory;
    const source *file;
    const char *next, *end;
    place at;
    symbol_table *symbols;
} lexer;

/* Fails unless the whole text is UTF-8 without NUL, so that any line of it can be shown in a message. */
void lexer_start(lexer *reader, symbol_table *symbols, const source *file);
token lexer_next(lexer *reader);

/* The text of a mark or keyword. */
const char *token_spelling(token_kind kind);

#endif
