/* Walks the syntax tree and makes the calls of the public builder that it stands for.
 *
 * Names, scopes, counts of values and inlining are settled here; types, ranks and ranges by the builder. An expression
 * may have several values, so results go on a stack. */
#ifndef SCAN_PARSE_TRANSLATE_H
#define SCAN_PARSE_TRANSLATE_H

#include "parse/syntax.h"

/* What an expression gives: a value of the builder, or a record. A field of an output has neither until it is bound. */
typedef struct datum {
    scan_value value;
    const struct record *record;
    bool is_named; /* the builder has a name for every value in it */
} datum;

typedef struct field {
    const char *name;
    datum held;
} field;

typedef struct record {
    int count, depth;
    const field *fields;
} record;

typedef struct variable {
    symbol *name;
    datum held;
    place at;   /* of its latest binding */
    int hidden; /* what name->variable was before */
} variable;

/* Three positions in the list of variables, each no later than the one before. */
typedef struct name_scope {
    int first_own;      /* these end with the scope */
    int first_writable; /* earlier ones cannot be rebound, since the new value would be lost */
    int first_visible;  /* earlier ones belong to a function's caller */
} name_scope;

typedef enum scope_kind { SCOPE_OF_STATEMENT, SCOPE_OF_BLOCK, SCOPE_OF_FUNCTION } scope_kind;

typedef struct translator {
    arena *memory;
    const syntax_file *tree;
    scan_builder *builder;
    const source *file; /* the builder's copy of the text that is being translated */
    VEC(datum) values;
    VEC(variable) variables;
    name_scope scope;
    const source_call *call; /* of the function that is being inlined */
    bool declares_sizes;
    bool is_in_rule; /* or in a function that has one; calls there use no rules */
    int64_t nesting_limit, nesting_left, steps_left;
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
void translate_push(translator *t, datum pushed);

/* Takes values off the stack. The result lasts until the next push. */
const datum *translate_pop(translator *t, int count);

/* What the first branch or pass has yielded. The others must have the same records in the same places. */
typedef struct yields {
    const char *what; /* for messages */
    int count;
    const datum *first;
    bool is_implied; /* the next are a scan's states, whose new values the builder yields by itself */
} yields;

/* Takes values off the stack and yields them. */
void translate_yield(translator *t, place at, yields *all, int count);

/* Ends the open loop or branch and pushes its results. */
void translate_end(translator *t, place at, const yields *all);

/* "s" unless `count` is 1. */
const char *translate_plural(int count);

/* ---- names.c ---- */

/* Returns the scope to give to names_leave. */
name_scope names_enter(translator *t, scope_kind kind);
void names_leave(translator *t, name_scope outer);

/* `_`, which takes a value and keeps none. */
bool names_is_blank(const symbol *name);

/* A visible variable, or NULL. It lasts until the next is added. */
const variable *names_find(const translator *t, const symbol *name);

/* The value of a variable or constant. */
datum names_read(translator *t, syntax_name name);

/* The same; or for an output that is a record and is not bound yet, that record with no field bound. */
datum names_read_to_change(translator *t, syntax_name name);
_Noreturn void names_refuse_unbound(const translator *t, syntax_name name);

/* The value of `module.name`; NULL if what stands before the dot is no module. */
const datum *names_read_qualified(translator *t, const syntax *dotted);

/* Starts a variable whatever the name means outside the current scope. */
void names_declare(translator *t, syntax_name name, datum given);

/* What `=` does, and the check that it makes. */
void names_bind(translator *t, syntax_name name, datum given);
void names_require_writable(const translator *t, syntax_name name);

/* ---- records.c ---- */

datum record_of(translator *t, place at, int count, const field *fields);
datum record_with(translator *t, place at, datum of, int number, datum changed);

/* Both fail with a message that names the fields. */
int record_field_number(translator *t, place at, datum of, const char *name);
scan_value record_plain(translator *t, place at, datum given);

/* "outer.name", or just the name if `outer` is NULL. */
const char *field_path(translator *t, const char *outer, const char *name);

typedef struct leaf_walk leaf_walk;
struct leaf_walk {
    translator *t;
    place at;
    const char *what; /* where the two records meet, for messages */
    scan_value (*visit)(leaf_walk *w, const char *path, scan_value like, scan_value given);
    bool allows_more; /* fields in `given` */
    int count;        /* this and the rest are for `visit` */
    const scan_value *operands;
    void *context;
};

/* Visits the values of two records with the same fields, in the order of `like`, and gives a record of the results.
 * Two values that are no records are visited once. Paths start with `name`, which may be NULL. */
datum record_walk(leaf_walk walk, const char *name, datum like, datum given);

/* These take a plain value too. The last narrows `range`, which may start empty, to the first axis of each array. */
datum record_named(translator *t, const char *name, datum given);
datum record_indexed(translator *t, place at, datum of, int count, const scan_value *indices);
void record_zip(translator *t, place at, datum of, scan_range *range);

/* ---- translate_signature.c ---- */

/* Inputs become variables. */
void translate_signature(translator *t);
void translate_outputs(translator *t);

/* ---- unread.c ---- */

/* For a tree that has been translated. */
void warn_of_unread_names(const translator *t);

/* ---- The constructs. Those that return an int push that many values. ---- */

int translate_expression(translator *t, const syntax *node);
int translate_list(translator *t, syntax_list nodes);

/* Fails unless the expression has exactly one value. The second also refuses a record, and gives NULL for NULL. */
datum translate_one(translator *t, const syntax *node);
scan_value translate_single(translator *t, const syntax *node);

/* The same for each expression. The list lasts as long as the translator. */
const scan_value *translate_singles(translator *t, syntax_list nodes);

/* In the current scope. */
int translate_block(translator *t, const syntax_block *block);

/* Gives the arms' values, or for a statement those of the names that outlast it. */
int translate_branches(translator *t, const syntax_branch *branch, syntax_names carried);
int translate_call(translator *t, const syntax *node);
bool translate_is_built_in(const char *function);
const char *translate_unknown_function(arena *memory, const symbol *function); /* the message */

/* Combines `element` into the open reduce or scatter with the operator of that name. */
void translate_combine(translator *t, syntax_name combiner, place element_at, scan_value element);
int translate_loop(translator *t, const syntax *node);
int translate_merge(translator *t, const syntax_merge *merge);

typedef struct loop_state {
    syntax_name name;
    datum current; /* between sweeps, what it holds; in a sweep, the builder's state */
} loop_state;
typedef VEC(loop_state) loop_states;

/* Runs a loop that is a statement, and leaves in `states` what they end as. */
void translate_repeat(translator *t, const syntax *node, loop_states *states);

#endif
