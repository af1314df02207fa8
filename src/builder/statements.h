/* From the folds that `for` loops are built as to the scans and maps that say the same. It runs once, as the builder
 * finishes. Until then such a loop is marked as projected, so that every copy drops the state that nothing reads. */
#ifndef SCAN_BUILDER_STATEMENTS_H
#define SCAN_BUILDER_STATEMENTS_H

#include "ir/clone.h"
#include "ir/program.h"

/* ---- statements.c ---- */

ir_graph *statements_resolve(arena *memory, const ir_graph *built);

/* Whether an array comes from a map that only moves elements or repeats a value. Such a map has no checks. */
bool is_moved(const ir_node *array);

/* What is known about a read. */
typedef struct element_query {
    bool may_select; /* an update that may be at the same place becomes a select, instead of ending the search */
    int axis;        /* if `lo` is set, the index on this axis is in lo..hi */
    ir_node *lo, *hi;
} element_query;

/* Store-to-load forwarding: an element, taken from the update, copy or constant that put it there if that is known. */
ir_node *forwarded_load(ir_graph *g, ir_node *array, ir_node *const *indices, element_query known);

/* ---- copies.c ---- */

/* A loop that has been stretched over an argument need not copy the elements that stay in place. `arguments` are the
 * graph's, which is changed. */
ir_graph *copies_trim(arena *memory, ir_graph *graph, const program_argument *arguments);

/* Whether an array is a copy of all of `argument`. */
bool is_copy_of(const ir_node *array, const ir_node *argument);

/* Moves the copy that a branch may give unchanged into each of its sides. */
ir_graph *copies_into_branches(arena *memory, const ir_graph *graph);

/* ---- stores.c ---- */

typedef struct store store;
typedef VEC(store *) stores;

typedef struct store_pass {
    ir_cloner cloner;
    const ir_use_list *uses;
    store **store_of;  /* by id of an array: the state that it is a version of */
    stores *stores_in; /* by id of a loop */
    bool has_changed;
} store_pass;

/* Finds the states of a fold that can become yields, and says whether there are any. */
bool stores_plan(store_pass *p, const ir_node *loop);

/* A cloner's hook for the planned loops, and for the reads and updates of their states. */
bool stores_convert(store_pass *p, ir_node *node);

#endif
