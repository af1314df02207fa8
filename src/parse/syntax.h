/* The syntax tree. Whatever a program can repeat without brackets (operators, `else if`, `then`, statements) is a
 * list, so the tree is only as deep as the text is nested. */
#ifndef SCAN_PARSE_SYNTAX_H
#define SCAN_PARSE_SYNTAX_H

#include "parse/lexer.h"

#include <scanjit/scanjit.h>

typedef struct syntax syntax;
typedef VEC(const syntax *) syntax_list;

typedef struct syntax_name {
    symbol *symbol;
    place at;
} syntax_name;
typedef VEC(syntax_name) syntax_names;

/* A binding; or, with no targets, a statement `if` as its one value. */
typedef struct syntax_statement {
    place at;
    syntax_list targets, values;
} syntax_statement;

typedef struct syntax_block {
    place at, end;
    VEC(syntax_statement) statements;
    syntax_list values; /* the closing expressions, or what a pass yields */
    place values_at;
} syntax_block;

/* The next operator of a chain, with its right operand. */
typedef struct syntax_link {
    scan_op op;
    place at;
    const syntax *operand;
} syntax_link;

/* An index, or else a slice, any part of which may be left out. */
typedef struct syntax_subscript {
    place at;
    const syntax *index, *lo, *hi, *step;
} syntax_subscript;

typedef struct syntax_arm {
    place at;
    const syntax *condition; /* NULL for the closing `else` */
    syntax_block block;
} syntax_arm;

/* A name that some branch of a statement `if` binds. */
typedef struct syntax_rebound {
    symbol *symbol;
    place at;
    int certain_arms; /* how many of the first arms, in a row, bind it on every path */
} syntax_rebound;

typedef struct syntax_branch {
    VEC(syntax_arm) arms; /* the last is an `else`, empty if the text has none */
    bool is_statement;
    VEC(syntax_rebound) rebound;
} syntax_branch;

/* `name in lo..hi`, or `names in sources`: an extent, an array, or the arrays of a zip. */
typedef struct syntax_generator {
    syntax_names names;
    const syntax *lo, *hi;
    syntax_list sources;
    bool is_zip;
} syntax_generator;

/* A map, reduce or scatter. */
typedef struct syntax_loop {
    syntax_name combiner;
    const syntax *start; /* the initial value or the destination */
    VEC(syntax_generator) generators;
    const syntax *where;
    syntax_block body;
} syntax_loop;

typedef struct syntax_pass {
    token_kind keyword; /* prologue, body or epilogue */
    syntax_block block;
} syntax_pass;

typedef struct syntax_sweep {
    token_kind keyword; /* scan, fold or while */
    place at;
    syntax_generator generator;
    scan_direction direction;
    const syntax *condition;
    syntax_names states;
    syntax_list initials;
    VEC(syntax_pass) passes;
} syntax_sweep;

typedef struct syntax_merge {
    VEC(syntax_sweep) sweeps;
    syntax_list finals;
} syntax_merge;

typedef enum syntax_kind {
    SYNTAX_INTEGER,
    SYNTAX_FLOAT,
    SYNTAX_BOOL,
    SYNTAX_NAME,
    SYNTAX_GROUP,
    SYNTAX_ARRAY,
    SYNTAX_UNARY,
    SYNTAX_CHAIN,
    SYNTAX_CALL,
    SYNTAX_INDEX,
    SYNTAX_IF,
    SYNTAX_MAP,
    SYNTAX_REDUCE,
    SYNTAX_SCATTER,
    SYNTAX_MERGE
} syntax_kind;

struct syntax {
    syntax_kind kind;
    place at;
    union {
        int64_t integer; /* INTEGER, BOOL */
        double number;   /* FLOAT */
        symbol *name;    /* NAME, CALL */
        scan_op op;      /* UNARY */
    };
    const syntax *operand; /* GROUP, UNARY, INDEX; the first of a CHAIN */
    union {
        syntax_list items; /* ARRAY, CALL */
        VEC(syntax_link) links;
        VEC(syntax_subscript) subscripts;
        const syntax_branch *branch;
        const syntax_loop *loop;
        const syntax_merge *merge;
    };
};

typedef struct syntax_function {
    syntax_name name;
    syntax_names parameters;
    syntax_block body;
    bool is_being_inlined;
} syntax_function;

/* Arguments that share a type. */
typedef struct syntax_arguments {
    syntax_names names;
    scan_dtype dtype;
    syntax_list extents;
} syntax_arguments;
typedef VEC(syntax_arguments) syntax_signature;

typedef struct syntax_file {
    VEC(symbol *) symbols;
    syntax_names constants;
    syntax_name name;
    syntax_signature inputs, outputs;
    syntax_block body;
} syntax_file;

/* The tree lives in `memory` and does not point into the text. */
const syntax_file *syntax_read(arena *memory, const source *file);

/* Fails with SCAN_ERROR_LIMIT at a place. */
_Noreturn void syntax_too_deep(const source *file, place at);

#endif
