/* What the parts of the oracle share.
 *
 * A literal's type can depend on code that does not run, and so can the ranges of an empty array. So a program is first
 * sketched until no type changes: every branch is taken, every loop runs once, and an array has one cell. Where values
 * meet, the sketch leaves their form, a type and ranges, and the real run makes its values fit that.
 *
 * A faulty operation gives a stand-in, and the run goes on. An output depends on a fault if another stand-in changes
 * it, which no correct simplification of the program can alter. */
#ifndef SCAN_TESTS_ORACLE_EVALUATOR_H
#define SCAN_TESTS_ORACLE_EVALUATOR_H

#include "ir/ops.h"
#include "oracle.h"
#include "parse/syntax.h"

typedef struct axis {
    int64_t lo, hi, stride;
} axis;

/* Values never change, so views share cells. */
typedef struct value {
    scan_dtype dtype;
    bool untyped;
    int rank;
    scalar bits;   /* of a scalar */
    scalar *cells; /* of an array: its first element */
    axis axes[SCAN_MAX_RANK];
    int field_count; /* of a record, which has nothing else */
    struct named_value *fields;
} value;

typedef struct named_value {
    const char *name;
    value held;
} named_value;

typedef VEC(value) values;
typedef VEC(scalar) cell_list;

typedef struct binding {
    const symbol *name;
    value held;
} binding;

typedef struct evaluator {
    arena *memory;
    const oracle_call *call;
    oracle_answer answer;
    values stack;
    VEC(binding) names;
    int constant_count, first_visible; /* a function sees the constants, and the names from there on */
    uint64_t call_chain;               /* a hash of the calls in progress, since each is typed afresh */
    table forms;
    bool is_sketch, has_learnt;
    bool fails_assertion; /* as its first fault */
    double stand_in;
    int line;
} evaluator;

/* ---- values.c ---- */

void count_steps(evaluator *e, double steps);
void note_fault(evaluator *e, const char *cause);

/* Notes a fault, and gives a value of the same form whose elements are all the stand-in. */
value faulty(evaluator *e, value like, const char *cause);
value integer(int64_t number);

/* It saturates. */
int64_t axis_count(axis range);
bool same_range(axis a, axis b);

/* Positions count elements in C order. A sketch has at most one, and a scalar has its value at every position. */
int64_t position_count(const evaluator *e, const value *array);
scalar *cell_at(value *array, int64_t position);
void append_cells(evaluator *e, cell_list *list, value from);

/* `form` with these cells, in C order. */
value with_cells(const evaluator *e, value form, scalar *cells);
value fresh(evaluator *e, value form);
value copy_of(evaluator *e, value from);

/* A record's own copy of its fields, to be changed; and the one of that name. */
value with_own_fields(evaluator *e, value record);
value *field_of(value record, const char *name);

/* Gives `form` the type in which it meets `other`. */
void meet_type(value *form, const value *other);
value converted(evaluator *e, value from, scan_dtype dtype, bool untyped);
value apply(evaluator *e, ir_op op, value *operands);

/* The forms that belong to a piece of syntax in the current chain of calls. */
values *forms_at(evaluator *e, const void *site);

/* Gives `given` the type of form number `slot`, whose ranges it must have. A sketch adds and widens forms. */
value settle(evaluator *e, values *forms, int slot, value given);

/* ---- views.c ---- */

value view_index(evaluator *e, value array, int which_axis, int64_t index);
value view_slice(evaluator *e, value array, int which_axis, int64_t lo, int64_t hi, int64_t step);

/* Rows of this form, whose cells are all in `cells`, as an array over `range`. */
value stacked(const evaluator *e, axis range, value row, cell_list cells);

/* A copy with the part at `count` indices replaced. */
value updated(evaluator *e, value array, int count, const value *indices, value part);

/* False if no view has that name. */
bool view_named(evaluator *e, const char *name, int count, value *operands, value *out);

/* ---- functions.c ---- */

/* False if no such function has that name. */
bool function_named(evaluator *e, const char *name, int count, value *operands, value *out);
value raised(evaluator *e, value base, const syntax *exponent);

/* ---- evaluate.c. Those that return an int push that many values. ---- */

void push(evaluator *e, value pushed);

/* The result lasts until the next push. */
value *pop(evaluator *e, int count);
void bind_name(evaluator *e, const symbol *name, value held);
value *look_up(evaluator *e, const symbol *name);

int evaluate_list(evaluator *e, syntax_list nodes);
value evaluate_one(evaluator *e, const syntax *node);

/* Its bindings stay until the caller restores names.count. */
int evaluate_block(evaluator *e, const syntax_block *block);

/* Takes `count` arguments off the stack. */
int evaluate_call(evaluator *e, const void *site, const symbol *function, int count);

/* ---- loops.c ---- */

int evaluate_map(evaluator *e, const syntax_loop *loop, int generator);
int evaluate_accumulation(evaluator *e, const syntax *node);
int evaluate_merge(evaluator *e, const syntax_merge *merge);
void execute_repeat(evaluator *e, const syntax_repeat *repeat);

#endif
