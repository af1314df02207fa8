/* Divides lowered code into functions, and those into modules that compile apart.
 *
 * A parallel loop is a function, for the launcher to call. LLVM's time grows faster than the length of a function, so
 * a long region also becomes calls of parts, cut where few values are live. A value that another function uses goes
 * through a slot in a record on the stack: the entry's, or inside a parallel loop that of the loop's function. */
#ifndef SCAN_PASSES_OUTLINE_H
#define SCAN_PASSES_OUTLINE_H

#include "ir/layout.h"
#include "ir/node.h"
#include "passes/passes.h"

/* About how many instructions a part has. A region of up to twice as many stays whole. Only tests change it. */
extern int outline_part_weight;

typedef enum function_role { ROLE_ENTRY, ROLE_PARALLEL_LOOP, ROLE_PART } function_role;

typedef struct code_function {
    function_role role;
    const char *name;        /* `symbol` for the entry, and otherwise with .n for parallel loop n or .partn */
    int number;              /* among those of its role, from 1 */
    const ir_region *region; /* the body, or the region that it is a part of */
    int first, end;          /* the positions of a part's nodes */
    bool in_parallel;
    int last; /* it and the functions after it, up to this one, are all that its call runs */
    int64_t weight;
    ir_nodes exported, expired; /* the values whose slots it fills, and whose slots are free after it */
} code_function;

typedef struct value_home {
    int function;
    int callee;   /* of a parallel loop, its own function */
    int last_use; /* the position in its region of the last statement that needs it */
    bool has_slot;
    int64_t slot;   /* in bytes from the start of the record */
    int64_t weight; /* with what is within it and stays in its function */
} value_home;

typedef struct outline {
    VEC(code_function) functions; /* each before those that it calls, in the order of the code */
    VEC(int) module_ends;         /* each module has the functions from the end of the one before */
    value_home *homes;            /* by id */
    const recipe_place *recipes;  /* by id */
    int64_t record_bytes[2];      /* of the entry, and of a parallel loop */
    bool streams;                 /* some vector is stored past the caches */
} outline;

outline outline_code(arena *memory, const ir_graph *graph, const target *machine, const char *symbol);

/* Whether other functions compute the value again from its operands, so that it folds into addresses and constants. */
bool outline_recomputes(const ir_node *value);

/* The size of a value's slot, a power of two. A bool takes an i32. A slot is aligned to its size or to a cache line. */
int64_t outline_slot_bytes(const ir_node *value);

#endif
