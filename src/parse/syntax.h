/* The syntax tree. Whatever a program can repeat without brackets (operators, `else if`, `then`, statements) is a
 * list, so the tree is only as deep as the text is nested. */
#ifndef SCAN_PARSE_SYNTAX_H
#define SCAN_PARSE_SYNTAX_H

#include "parse/module.h"
#include "parse/spellings.h"

typedef struct syntax syntax;
typedef VEC(const syntax *) syntax_list;

typedef struct syntax_name {
    symbol *symbol;
    place at;
} syntax_name;
typedef VEC(syntax_name) syntax_names;

/* A binding; or, with no targets, a statement `if`, a loop, an `assert` or a `print` as its one value. */
typedef struct syntax_statement {
    place at;
    syntax_list targets, values;
    const struct syntax_link *compound; /* the operator of `+=` and its like */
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

typedef struct syntax_entry {
    syntax_name name;
    const syntax *value;
} syntax_entry;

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

/* A name that the body of a loop, or some branch of a statement `if`, binds. */
typedef struct syntax_rebound {
    symbol *symbol;
    place at;
    int certain_arms; /* how many of the first arms, in a row, bind it on every path */
} syntax_rebound;
typedef VEC(syntax_rebound) syntax_rebounds;

typedef struct syntax_branch {
    VEC(syntax_arm) arms; /* the last is an `else`, empty if the text has none */
    bool is_statement;
    syntax_rebounds rebound;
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

/* A `for`, or a `while` that is a statement. A `break` binds the variable `has_left` to true, and what follows a
 * statement with a `break` in it is inside an `if` on that. */
typedef struct syntax_repeat {
    syntax_sweep sweep; /* a fold or a while, with one pass and no `with` */
    syntax_rebounds rebound;
    symbol *has_left;
    int breaks;
    place first_break;
} syntax_repeat;

typedef enum syntax_kind {
    SYNTAX_INTEGER,
    SYNTAX_FLOAT,
    SYNTAX_BOOL,
    SYNTAX_NAME,
    SYNTAX_GROUP,
    SYNTAX_ARRAY,
    SYNTAX_RECORD,
    SYNTAX_UNARY,
    SYNTAX_POWER,
    SYNTAX_CHAIN,
    SYNTAX_CALL,
    SYNTAX_INDEX,
    SYNTAX_FIELD,
    SYNTAX_IF,
    SYNTAX_MAP,
    SYNTAX_REDUCE,
    SYNTAX_SCATTER,
    SYNTAX_MERGE,
    SYNTAX_REPEAT,
    SYNTAX_ASSERT,
    SYNTAX_PRINT
} syntax_kind;

struct syntax {
    syntax_kind kind;
    place at;
    union {
        int64_t integer;  /* INTEGER, BOOL */
        double number;    /* FLOAT */
        symbol *name;     /* NAME, CALL, FIELD */
        scan_op op;       /* UNARY */
        const char *text; /* ASSERT, PRINT */
    };
    const syntax *operand; /* GROUP, UNARY, INDEX, FIELD; the first of a CHAIN or POWER; the module of a CALL */
    union {
        syntax_list items;         /* ARRAY, CALL, ASSERT, PRINT */
        VEC(syntax_entry) entries; /* RECORD */
        VEC(syntax_link) links;    /* CHAIN, POWER */
        VEC(syntax_subscript) subscripts;
        const syntax_branch *branch;
        const syntax_loop *loop;
        const syntax_merge *merge;
        const syntax_repeat *repeat;
    };
};

typedef struct syntax_type syntax_type;

typedef struct syntax_attribute {
    syntax_name name;
    const char *value;
} syntax_attribute;
typedef VEC(syntax_attribute) syntax_attributes;

/* An argument, or a field of a record type. */
typedef struct syntax_field {
    syntax_name name;
    const syntax_type *type;
    syntax_attributes attributes;
} syntax_field;
typedef VEC(syntax_field) syntax_fields;

/* A record if it has fields, an array if it has an element, and otherwise a scalar. */
struct syntax_type {
    scan_dtype dtype;
    syntax_fields fields;
    const syntax_type *element;
    syntax_list extents;
    module *home; /* of the extents */
};

static inline bool syntax_is_scalar(const syntax_type *type)
{
    return !type->element && !type->fields.count;
}

/* What follows a function's body in `tangent (results) { ... }`. */
typedef struct syntax_rule {
    place at;
    syntax_names results, perturbations;
    syntax_block body;
} syntax_rule;

/* A constant, a parameter, a function or a type. */
struct declaration {
    syntax_name name;
    const syntax_type *type; /* of a type or a parameter */

    const syntax *value; /* of a constant, or a parameter's default */
    bool is_parameter, is_read;
    text_span *span;
    const source *define;     /* the text of the value, if a define has replaced it */
    const struct datum *held; /* set by the translator */

    syntax_names parameters;
    syntax_block body;
    const struct syntax_rule *rule; /* may be NULL */
    bool is_being_inlined;
};

/* The builder counts the nodes themselves. Making one takes a few steps: its operands, its place, its name. */
enum { STEPS_FOR_A_NODE = 4 };

typedef struct syntax_file {
    module_set *modules;
    declaration element_types[SCAN_F64 + 1];
    VEC(declaration *) constants; /* and parameters, of every module, in the order they were read */
    int64_t steps_left;           /* for importing names, and then for translating */
    bool is_module;               /* so the rest is empty */
    syntax_name name;
    syntax_fields inputs, outputs;
    syntax_block body;
} syntax_file;

/* Reads the set's first text and what it imports, and applies the defines. */
const syntax_file *syntax_read(module_set *modules);

/* A suggestion_phrase from what a text declares and imports. */
const char *symbols_suggest(const module *text, declaration_kind kind, const char *wanted);

#endif
