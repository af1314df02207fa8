/* Walks the syntax tree and makes the calls of the public builder that it stands for.
 *
 * Names, scopes, counts of values and inlining are settled here; types, ranks and ranges by the builder. An expression
 * may have several values, so results go on a stack. */
#ifndef SCAN_PARSE_TRANSLATE_H
#define SCAN_PARSE_TRANSLATE_H

#include "parse/syntax.h"

typedef struct variable {
    symbol *name;
    scan_value value;
    place at;   /* of its latest binding */
    int hidden; /* what name->variable was before */
} variable;

/* Three positions in the list of variables, each no later than the one before. */
typedef struct name_scope {
    int first_own;      /* these end with the scope */
    int first_writable; /* earlier ones cannot be rebound, since the new value would be lost */
    int first_visible;  /* earlier ones belong to a function's caller */
} name_scope;

typedef enum scope_kind { SCOPE_OF_STATEMENT_IF, SCOPE_OF_BLOCK, SCOPE_OF_FUNCTION } scope_kind;

typedef struct translator {
    arena *memory;
    const syntax_file *tree;
    scan_builder *builder;
    const source *file; /* the builder's copy of the text that is being translated */
    VEC(scan_value) values;
    VEC(variable) variables;
    name_scope scope;
    const source_call *call; /* of the function that is being inlined */
    bool declares_sizes;
    int64_t nesting_left, steps_left;
} translator;

#define translate_fail(t, at, ...) source_fail((t)->file, at, SCAN_ERROR_TYPE, __VA_ARGS__)

/* Makes builder calls whose errors point at `at`, and unwinds if they fail. `call` must not itself translate. */
#define BUILD(t, at, call) (translate_locate(t, at), translate_checked(t, call))
#define BUILD_VOID(t, at, call) (translate_locate(t, at), (call), (void)translate_checked(t, NULL))

/* ---- translate.c ---- */

/* Takes a translator, whose first three fields the caller sets. The caller also finishes or frees the builder. */
void translate_program(void *context);

/* Counts work, which inlining can make exponential even where it builds nothing. */
void translate_step(translator *t);

/* Makes `file`, a copy that the builder keeps, the one that places refer to. Returns the one that was. */
const source *translate_in(translator *t, const source *file);
void translate_locate(translator *t, place at);
scan_value translate_checked(translator *t, scan_value value);
void translate_push(translator *t, scan_value value);

/* Takes values off the stack. The result lasts until the next push. */
const scan_value *translate_pop(translator *t, int count);

/* Takes values off the stack and yields them. */
void translate_yield(translator *t, place at, int count);

/* Ends the open loop or branch and pushes its results. */
void translate_end(translator *t, place at, int count);

/* "s" unless `count` is 1. */
const char *translate_plural(int count);

/* ---- names.c ---- */

/* Returns the scope to give to names_leave. */
name_scope names_enter(translator *t, scope_kind kind);
void names_leave(translator *t, name_scope outer);

/* `_`, which takes a value and keeps none. */
bool names_is_blank(const symbol *name);

/* The value of a visible variable, or NULL. */
scan_value names_find(const translator *t, const symbol *name);

/* The value of a variable or constant. */
scan_value names_read(translator *t, syntax_name name);

/* The value of `module.name`; NULL if what stands before the dot is no module. */
scan_value names_read_qualified(translator *t, const syntax *field);

/* Starts a variable whatever the name means outside the current scope. */
void names_declare(translator *t, syntax_name name, scan_value value);

/* What `=` does. */
void names_bind(translator *t, syntax_name name, scan_value value);

/* ---- The constructs. Those that return an int push that many values. ---- */

int translate_expression(translator *t, const syntax *node);
int translate_list(translator *t, syntax_list nodes);

/* Fails unless the expression has exactly one value. NULL gives NULL. */
scan_value translate_single(translator *t, const syntax *node);

/* Pushes exactly one value for each expression. */
void translate_singles(translator *t, syntax_list nodes);

/* In the current scope. */
int translate_block(translator *t, const syntax_block *block);

/* Gives the arms' values, or for a statement those of the names that outlast it. */
int translate_branches(translator *t, const syntax_branch *branch, syntax_names carried);
int translate_call(translator *t, const syntax *node);

/* Combines `element` into the open reduce or scatter with the operator of that name. */
void translate_combine(translator *t, syntax_name combiner, place element_at, scan_value element);
int translate_loop(translator *t, const syntax *node);
int translate_merge(translator *t, const syntax_merge *merge);

#endif
