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
    X(LESS, "<")          \
    X(MORE, ">")          \
    X(ASSIGN, "=")        \
    X(PLUS, "+")          \
    X(MINUS, "-")         \
    X(STAR, "*")          \
    X(SLASH, "/")         \
    X(PERCENT, "%")       \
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
    TOKEN_END,
    TOKEN_MARKS(TOKEN_ENUMERATOR) TOKEN_KEYWORDS(TOKEN_ENUMERATOR) TOKEN_KINDS
} token_kind;

/* Everything that one name stands for. Variables, functions and types do not hide each other. */
typedef struct symbol {
    const char *name;
    token_kind token;

    /* Set by the grammar. */
    const struct syntax *constant;
    struct syntax_function *function;
    bool is_type, is_input, is_output;
    scan_dtype dtype;
    const struct syntax *listed_by; /* the latest `if` to list this name as rebound, and where in its list */
    int listed_at;

    /* Set by the translator. */
    scan_value constant_value, size_value;
    int variable;     /* the newest variable of this name, from 1; 0 if there is none */
    int lost_at_line; /* of an `if` that bound it in only some branches */
} symbol;

typedef struct token {
    token_kind kind;
    place at;
    bool starts_line;
    const char *start;
    size_t length;
    symbol *name;
    uint64_t integer; /* UINT64_MAX for any that is larger */
    double number;
} token;

typedef struct lexer {
    arena *memory;
    const source *file;
    const char *next, *end;
    place at;
    table symbol_table;
    VEC(symbol *) symbols;
} lexer;

/* Fails unless the whole text is UTF-8 without NUL, so that any line of it can be shown in a message. */
void lexer_start(lexer *reader, arena *memory, const source *file);
token lexer_next(lexer *reader);
symbol *lexer_symbol(lexer *reader, const char *start, size_t length);

/* The text of a mark or keyword. */
const char *token_spelling(token_kind kind);

#endif
