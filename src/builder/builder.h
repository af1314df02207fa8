/* The builder's insides. Each public call is recorded as a step and then run, which checks types and adds nodes.
 * A loop whose state turns out to have another type than was assumed runs its steps again, so a step's `run` may
 * depend only on its operands' current results and on what it has itself remembered. */
#ifndef SCAN_BUILDER_BUILDER_H
#define SCAN_BUILDER_BUILDER_H

#include "base/table.h"
#include "ir/graph.h"
#include "ir/program.h"

#include <scanjit/scanjit.h>

typedef struct scan_step step;
typedef struct value value;

/* An untyped value is an i64 or f64 that takes the type that it meets. */
typedef struct element_type {
    scan_dtype dtype;
    bool untyped;
} element_type;

/* Gives an element of a view, at indices that are in range. */
typedef ir_node *element_reader(scan_builder *b, value *view, ir_node *const *indices);

/* For a view that only moves elements: where that element is in its base. `moved` starts as `indices`. */
typedef void element_locator(scan_builder *b, value *view, ir_node *const *indices, ir_node **moved);

/* A scalar, an array that has a node, or a view: an array that is only a rule for its elements. */
struct value {
    element_type type;
    int rank;
    ir_node *node;
    ir_node *range[2 * SCAN_MAX_RANK];
    ir_region *home; /* where it can be used */
    const char *name;
    bool is_field; /* it combines with other arrays on the part that they share */

    element_reader *read;
    element_locator *locate; /* instead of `read` */
    const source_origin *origin;
    bool computes; /* reading it is work, so it becomes a map before it is read more than once */
    int depth;     /* of views within views */
    int paths;     /* from it to what is stored, counted up to a limit */
    value *parts[OP_MOST_OPERANDS];
    ir_node *nodes[SCAN_MAX_RANK];
    int64_t numbers[SCAN_MAX_RANK];
};

typedef VEC(value *) values;

struct scan_step {
    scan_builder *builder;
    const char *call;
    void (*run)(scan_builder *b, step *self);
    int number, call_number;
    const source_origin *origin; /* NULL unless the builder has been given a place, or knows its caller */
    int count;
    step *const *operands; /* some may be NULL, where the call allows that */
    const char *name;
    scalar numbers[1 + SCAN_MAX_RANK];

    value *result;
    values results;    /* of a closed loop or branch */
    value *last_state; /* of a state whose loop has ended */
    element_type seen; /* the type that passes have given a state */
    bool has_seen;
    const char *refusal; /* why it has no result */
};

typedef struct generator {
    const char *name;
    ir_node *lo, *hi, *index;
    ir_region *body;
    ir_node *initial, *accumulator; /* of a reduce or scatter */
} generator;

typedef enum pass_kind { PASS_PROLOGUE, PASS_BODY, PASS_EPILOGUE } pass_kind;

/* A pass of a loop, a side of a branch, or the rest of an iteration after scan_where. */
typedef struct pass {
    pass_kind kind;
    ir_region *region;
    value **next; /* by state; NULL keeps it */
    values yields;
} pass;

typedef struct state {
    step *step;
    value *initial;
} state;

/* A loop or branch that is open. */
typedef struct scope {
    step *opener;
    bool is_branch;
    loop_kind kind; /* LOOP_MAP for a branch */
    bool backward, is_for;
    int outer_indices; /* the count of the builder's, outside it */
    ir_region *outer;
    VEC(generator) generators;
    VEC(state) states;
    VEC(pass) passes;
    ir_node *condition, *key;
    value *leaves;  /* of a `for` loop: whether it ends with this level */
    value *element; /* of a reduce or scatter, once it is being combined */
} scope;

typedef struct argument {
    program_argument declared;
    const source_origin *origin;
    value *input;
    ir_node *node, *bound;
} argument;

typedef struct warning {
    source_origin origin;
    const char *format, *message;
    int next_step; /* the builder's, when it was given */
} warning;

struct scan_builder {
    arena *memory;
    scan_program *program;
    ir_graph *graph;
    VEC(step *) steps;
    int next_step, calls;
    step *running;
    const char *pattern;            /* the public call whose inner calls these are */
    const char *function;           /* that the running step's operations are part of, for messages */
    source_origin here;             /* of the next step */
    const source_origin *kept_here; /* a copy in the program, once a step needs one */
    VEC(scope *) scopes;
    VEC(generator) indices; /* of every open loop, for messages */
    VEC(argument) arguments;
    table names; /* of arguments and sizes */
    table elements;
    VEC(warning) warnings;
    bool has_for_loops;
    int64_t nesting_limit;
    scan_status status;
    char message[ERROR_MESSAGE_BYTES];
};

/* ---- steps.c ---- */

/* Records and runs a step. `b` may be NULL if an operand has it. Gives NULL after any error. */
step *record(scan_builder *b, step model);

/* In a public call: records a step, given its `run` and any other fields. OPERANDS gives `count` and `operands`. */
#define RECORD(b, ...) record(b, (step){.call = __func__, .run = __VA_ARGS__})
#define OPERANDS(...) .count = SCAN_LIST(__VA_ARGS__)

/* A step that fails with this message. */
step *refuse(scan_builder *b, step *operand, const char *call, const char *message);

/* Keeps this thread's message as the builder's first error, with the place of the running step. */
void keep_error(scan_builder *b, scan_status status);

/* Operand `which`, which must be there and in scope. */
value *operand(scan_builder *b, const step *self, int which);
value *array_operand(scan_builder *b, const step *self, int which);

/* An integer scalar as an i64. `what` is its role, for the message. */
ir_node *index_operand(scan_builder *b, const step *self, int which, const char *what);
ir_node *condition_operand(scan_builder *b, const step *self, int which);

#define type_error(...) fail(SCAN_ERROR_TYPE, __VA_ARGS__)
#define usage_error(...) fail(SCAN_ERROR_USAGE, __VA_ARGS__)

/* ---- origins.c ---- */

/* For the next step. It lasts as long as the program, and is NULL if no place is known. */
const source_origin *present_origin(scan_builder *b);

/* ---- types.c ---- */

value *value_of(scan_builder *b, ir_node *node, bool untyped);
const char *describe_type(element_type type);

/* "'name'", "a view of 'name'", whose axes and ranges may differ, or "an array". */
const char *describe_array(scan_builder *b, const value *array);

bool can_become(element_type from, scan_dtype to);

/* The type that both can take; `what` is where they meet, for the message. */
element_type common_type(element_type a, element_type b, const char *what);
value *convert(scan_builder *b, value *from, element_type to);

/* A site for a check in the current region. It lists the indices of the open loops. */
ir_site *site_here(scan_builder *b, fault_kind kind, const char *subject, ir_node **indices);

/* Checks that `checked` is in lo..hi wherever `when`, which may be NULL, holds. */
ir_site *require_within(scan_builder *b, fault_kind kind, const char *subject, int axis, ir_node *checked, ir_node *lo,
                        ir_node *hi, ir_node *when);

/* Each range is a lo and a hi. Refuses ranges that cannot be equal, and checks those that may not be. */
void require_same_range(scan_builder *b, ir_node *const *first, ir_node *const *second, int axis, const char *what);
void require_same_shape(scan_builder *b, const value *first, const value *second, const char *what);

static inline ir_node **axis_range(value *array, int axis)
{
    return array->range + 2 * (ptrdiff_t)axis;
}

/* ---- elements.c ---- */

/* A view of `base` with the same type and ranges, to be adjusted. */
value *view_of(scan_builder *b, value *base, element_locator *locate);
void set_part(scan_builder *b, value *view, int which, value *part);
ir_node *element_of(scan_builder *b, value *array, ir_node *const *indices);
value *apply_op(scan_builder *b, ir_op op, value *const *operands);
value *cast_value(scan_builder *b, value *from, element_type to);

/* The part of a field that lies within the ranges of `array`. */
value *clipped_field(scan_builder *b, value *field, const ir_node *array);

/* The value's node. A view becomes a map. */
ir_node *node_of(scan_builder *b, value *any);

/* The same, and an array is one that the current region makes, so that it can be made where it has to go. */
ir_node *own_node_of(scan_builder *b, value *any);

/* Makes a view that computes into a map, if its range allows. */
void store_if_computed(scan_builder *b, value *array);

/* ---- patterns.c ---- */

/* Until end_pattern, errors name `call`. Returns what to give end_pattern. */
const char *begin_pattern(scan_builder *b, const char *call);
scan_value end_pattern(scan_builder *b, const char *outer, scan_value result);

/* ---- concat.c ---- */

/* Up to this many paths, a concat is a branch for each. */
enum { MOST_BRANCHING_PATHS = 32 };

/* ---- scopes.c ---- */

scope *open_scope(scan_builder *b, step *opener);

/* The innermost open scope. `call` needs one. */
scope *current_scope(scan_builder *b);

/* The name, and the range in operands 0 and 1. */
generator generator_of(scan_builder *b, const step *self);

/* Opens the body of one more generator, on the range in operands 0 and 1, and makes its index the step's result. */
generator *add_generator(scan_builder *b, scope *open, step *self);
pass *add_pass(scan_builder *b, scope *open, pass_kind kind, ir_region *region);

/* Gives values from several regions one type and shape, and makes each a result of its region. Returns the type. */
element_type merge_results(scan_builder *b, int count, value *const *each, ir_region *const *regions, bool owned,
                           const char *what);

/* The type to assume for a state, and the one that a pass has given it. The second says whether they differ. */
element_type assumed_type(const step *holder, element_type initial);
bool learn_type(step *holder, element_type assumed, element_type given, const char *what);

/* Each closes one kind of scope and fills in self->results, or returns false if its steps must run again. */
bool close_column_loop(scan_builder *b, scope *open, step *self);
bool close_reduction(scan_builder *b, scope *open, step *self);

/* ---- warnings.c. Each is about the running step. ---- */

void warn(scan_builder *b, const char *format, ...) PRINTF_LIKE(2, 3);

/* `what` is "range" or "slice", and `written` has the steps of its two bounds, which may be NULL. */
void warn_if_empty(scan_builder *b, const char *what, ir_node *lo, ir_node *hi, const step *const *written,
                   bool backward);
void warn_if_lost_in_f32(scan_builder *b, double number);
void warn_of_untyped_operation(scan_builder *b, ir_op op, value *const *operands);
void warn_if_state_overflows(scan_builder *b, const scope *open);

/* For steps that must run again. */
void warnings_forget_since(scan_builder *b, const step *first);

/* Hands them to the program, in the order of its text. */
void warnings_keep(scan_builder *b);

/* ---- arguments.c ---- */

/* Notes the scalar inputs in a loop's bound, so that each call checks them like sizes. */
void note_loop_bound(scan_builder *b, ir_node *bound);

#endif
