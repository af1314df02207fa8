/* What the passes that make a plan share. They run in the order in which they are listed. */
#ifndef SCAN_DISTRIBUTE_PLANNER_H
#define SCAN_DISTRIBUTE_PLANNER_H

#include "distribute/plan.h"
#include "ir/graph.h"

/* Where a kept value is. The field's leading axes are the indices of the maps around the value. */
typedef struct home {
    field *field;
    int leading;
    ir_node *indices[SCAN_MAX_RANK];
} home;

typedef struct note {
    unsigned sizes;  /* a bit for each split whose size it depends on */
    uint64_t states; /* the state_bit of each enclosing loop whose states it depends on */
    split_axes axes;
    reach *reads;      /* of a load, for each split */
    bool takes_rows;   /* a reduction that must run whole, although it is along a split */
    bool is_computed;  /* by one of the pieces so far */
    bool is_kept;      /* a value that gets a field */
    bool is_repeated;  /* a loop that the members run phase by phase */
    const home *home;  /* once a phase has filled the field */
    const phase *loop; /* of a repeated loop */
} note;

typedef struct planner {
    arena *memory;
    split_plan *plan;
    ir_graph *graph;
    note *notes; /* by id. Nodes that are added later, as the bases of reaches, have none. */
    int noted;
    bool has_changed; /* more must be kept than the phases so far have assumed */
} planner;

static inline note *note_of(const planner *p, const ir_node *node)
{
    return &p->notes[node->id];
}

static inline uint64_t state_bit(const ir_node *loop)
{
    return UINT64_C(1) << (ir_body(loop)->depth < 63 ? ir_body(loop)->depth : 63);
}

static inline bool is_sweep(const planner *p, const ir_node *node)
{
    return node->kind == IR_LOOP && node->loop->kind != LOOP_MAP && split_at(note_of(p, node)->axes, 0) >= 0;
}

static inline bool has_fixed_range(const ir_node *loop)
{
    return loop->loop->kind != LOOP_WHILE && ir_is_invariant(ir_lo(loop, 0)) && ir_is_invariant(ir_hi(loop, 0));
}

/* ---- refusal.c ---- */

_Noreturn void refuse_split(const planner *p, int split, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void refuse_read(const planner *p, const ir_node *load, int split);

/* "'x'", or words for a value with no name. */
const char *describe_value(const planner *p, const ir_node *value);

/* ---- dependence.c ---- */

/* Starts the notes on `graph`, with the sizes and states that each node depends on. */
void note_dependences(planner *p, ir_graph *graph);

/* ---- reductions.c ---- */

/* Makes each reduction that can be regrouped start from its operator's identity, and meet its initial value last. */
ir_graph *isolate_reductions(const planner *p);

/* Whether a loop is one of those, and then its operator. */
bool is_isolated_reduction(const planner *p, const ir_node *loop, ir_op *op);

/* ---- axes.c ---- */

/* An array's ranges and splits, or those of its rows. */
typedef struct form {
    int rank;
    ir_node *const *range;
    split_axes axes;
} form;

void note_axes(planner *p);
form form_of(const planner *p, const ir_node *array, int axes_skipped);

/* Refuses a value that is split where the place that it goes to is not. */
void require_form(const planner *p, const ir_node *value, form wanted, const ir_node *destination);

/* The index of the loop along a split that a region is in, or NULL. */
ir_node *anchor_of(const planner *p, const ir_region *region, int split);

/* ---- reach.c ---- */

void note_reaches(planner *p);

/* ---- keep.c ---- */

/* Marks what any plan must keep. */
void note_kept_values(planner *p);
void keep_value(planner *p, ir_node *value);
void repeat_loop(planner *p, const ir_node *loop);

/* The outermost map around a node, or NULL. */
const ir_node *batch_of(const ir_node *node);

/* ---- phases.c, which has slice.c and derive.c make each piece ---- */

typedef enum target_kind {
    TARGET_VALUE,
    TARGET_NEXT_STATE, /* of a repeated loop; columns that have ended keep `old` */
    TARGET_YIELD,      /* one level of what a repeated scan yields */
    TARGET_STARTS,     /* whether a repeated loop has a first iteration, and another after this one */
    TARGET_GOES_ON
} target_kind;

typedef struct target_value {
    target_kind kind;
    const field *field;
    ir_node *value, *old;
    form form;
} target_value;

typedef VEC(target_value) target_list;

/* How far before and after the box a statement is computed, along each split. */
typedef struct margins {
    int64_t of[MOST_SPLITS][2];
} margins;

/* The part of the program that one piece computes. */
typedef struct slice {
    planner *planner;
    piece *piece;
    const phase *phase;
    const ir_region *region; /* of the targets */
    int until;               /* the position at which it ends there */
    const ir_node *own;      /* the statement that it computes, although its results have homes; may be NULL */
    bool starts_loop;
    const ir_node *loop; /* that TARGET_STARTS is about */
    target_list targets;
    VEC(const ir_region *) frames; /* from the graph's body to `region` */
    bool *live;
    margins *margins;
} slice;

typedef VEC(slice *) slice_list;

/* Fills in the plan's fields, pieces and phases. Their slices are in `scratch`. */
slice_list list_phases(planner *p, arena *scratch);

/* Finds what the targets need, how far past the box, and through which windows. */
void slice_analyse(slice *s, arena *scratch);

/* Where the slice reads a value from; NULL if it computes it. */
const home *slice_home(const slice *s, const ir_node *value);

/* The window for a load, or if that is NULL for the value as a whole. */
int slice_window(const slice *s, const home *from, const ir_node *load);

/* The same for a field that has one value, or row, for each iteration of the maps around `region`. */
home home_within(const planner *p, const ir_region *region, const field *kept);

/* Keeps a loop's result that an earlier piece has computed too, if that costs less. It is in keep.c. */
void keep_if_costly(const slice *s, ir_node *value);

void derive_program(const slice *s, arena *scratch);

#endif
