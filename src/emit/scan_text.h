/* The printer of programs as text. It walks the written graph, and spells each value once: as a name that a statement
 * binds, or as an expression that its user takes in. */
#ifndef SCAN_EMIT_SCAN_TEXT_H
#define SCAN_EMIT_SCAN_TEXT_H

#include "base/table.h"
#include "emit/emit.h"
#include "ir/uses.h"

enum { LONGEST_OPERAND = 72 };

/* Functions that the text defines if it calls them. */
typedef enum helper { HELPER_REQUIRE, HELPER_QUOTIENT, HELPER_REMAINDER, HELPER_COUNT } helper;

/* How tightly an expression binds. */
typedef enum binding {
    BINDS_LOOSELY,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_ATOM
} binding;

typedef struct spelling {
    const char *text;
    binding binds;
    int block; /* the depth of the braces in which it is a variable of its own, or 0 */
} spelling;

#define SPELL(binding, ...) ((spelling){arena_format(p->memory, __VA_ARGS__), .binds = (binding)})

typedef struct scan_printer {
    arena *memory;
    const scan_program *program;
    const ir_use_list *uses;
    spelling *spellings;  /* by id */
    int *epochs;          /* by id: how many loops and updates come before it in its region */
    table last_epochs;    /* by region */
    const char **outputs; /* by id: the output that takes its name */
    bool *is_in_range;    /* by id: whether it is a term of a bound or an extent in the text */
    text *out;
    int depth;
    struct {
        const text *out;
        size_t start, end;
        const char *names, *value;
    } latest;         /* binding */
    bool inlines_all; /* in a place that takes an expression */
    int64_t bytes_left;

    table names;                 /* a name that is in scope has a value that is not NULL */
    VEC(void **) names_in_scope; /* their places */
    ir_facts facts;
    const ir_node *holds; /* the condition of the loop whose body this is */
    int open_passes;
    unsigned helpers; /* that the text calls */
} scan_printer;

/* ---- scan_text.c ---- */

const char *scan_text_join(scan_printer *p, const char *list, const char *item);
void scan_text_line(scan_printer *p, const char *format, ...) PRINTF_LIKE(2, 3);
void scan_text_binding(scan_printer *p, const char *names, const char *value);

/* Counts text against the limit. */
void scan_text_count_bytes(scan_printer *p, const char *made);

/* A string literal, with spaces for line ends. */
const char *scan_text_quoted(scan_printer *p, const char *contents);

/* Keeps variables from taking the language's words. */
void scan_text_reserve_words(scan_printer *p);

/* A name for a program or a field, which has no scope. */
const char *scan_text_unreserved(arena *memory, const char *wanted);

/* A new variable like `wanted`, which may be NULL. It lasts until scan_text_leave ends the block that it is made in. */
const char *scan_text_name(scan_printer *p, const char *wanted);
const char *scan_text_bind(scan_printer *p, const ir_node *node, const char *wanted);

/* The statements of a block go to `lines`. */
typedef struct scan_block {
    text *lines, *outer;
    int names, facts;
} scan_block;

scan_block scan_text_enter(scan_printer *p);

/* If the latest line has just bound these names, takes it back and gives its right side; otherwise gives the names. */
const char *scan_text_unbound(scan_printer *p, const char *names);

/* Gives the block in braces, with `last` as its last line unless that is NULL. */
const char *scan_text_leave(scan_printer *p, scan_block block, const char *last);

/* ---- scan_expressions.c ---- */

/* What a node computes, from the spellings of its operands; and a constant without its type. */
spelling scan_text_expression(scan_printer *p, const ir_node *node);
spelling scan_text_literal(scan_printer *p, const ir_node *node);

/* The value, in parentheses unless it binds at least that tightly. */
const char *scan_text_value(scan_printer *p, const ir_node *node, binding least);
const char *scan_text_list(scan_printer *p, ir_node *const *nodes, int count);

/* A sum, less that term. */
const char *scan_text_sum_without(scan_printer *p, const ir_node *node, const ir_node *term);

/* The graph's division gives 0 for a divisor of 0, and may have been hoisted above its guard. The text's is a fault. */
bool scan_text_may_divide_unchecked(scan_printer *p, const ir_node *node);

/* ---- scan_statements.c ---- */

/* Prints the region's nodes at these positions. */
void scan_text_nodes(scan_printer *p, const ir_region *region, int first, int end);

/* Binds the results to the values of an expression. */
void scan_text_results(scan_printer *p, ir_node *const *results, int count, const char *expression);

/* ---- scan_loops.c ---- */

void scan_text_loop(scan_printer *p, const ir_node *node);

/* A loop's bound or an argument's extent, whose terms it notes in `is_in_range`. */
const char *scan_text_bound(scan_printer *p, ir_node *bound, binding least);

#endif
