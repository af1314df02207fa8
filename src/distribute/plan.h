/* A program as phases that every member runs on its own block.
 *
 * A piece is a slice of the program, with its loops along a split size narrowed to a box. Indices keep their global
 * numbers, so guards, passes and messages stay as they are. A piece reads fields through windows, which reach as far
 * past the box as its reads do, and computes again whatever maps lie between. Values are kept in fields of their own
 * only where that cannot work: the results of a sweep, which is a scan, fold or reduction along a split size; arrays
 * that are read at a fixed place; and the states of a loop that has such a value inside, and so is repeated by the
 * members. */
#ifndef SCAN_DISTRIBUTE_PLAN_H
#define SCAN_DISTRIBUTE_PLAN_H

#include "ir/program.h"

enum { MOST_SPLITS = 3 };

/* How a group's members are arranged along the sizes that are split. Ranks run through the grid in C order. A split is
 * known by its number here. */
typedef struct grid {
    int count;
    const char *names[MOST_SPLITS];
    int parts[MOST_SPLITS];
} grid;

/* Reads a text such as "nx=2, ny". */
grid grid_parse(arena *memory, const char *sizes, int members);

/* The difference in rank between neighbours along a split. */
int grid_stride(const grid *members, int split);

static inline int grid_part(const grid *members, int rank, int split)
{
    return rank / grid_stride(members, split) % members->parts[split];
}

/* For each split, the axis of an array or the dimension of a loop that runs along it, or -1. */
typedef struct split_axes {
    int of[MOST_SPLITS];
} split_axes;

/* An array that is in memory between pieces. Each member holds its part of the split axes, and all of the rest. */
typedef struct field {
    const char *name;
    int number;
    int argument; /* -1 for a temporary */
    scan_dtype dtype;
    int rank;
    ir_node *range[2 * SCAN_MAX_RANK];
    split_axes axes;
} field;

/* The least and the greatest index that is read along a split: each an offset, plus a base if that is not NULL. */
typedef struct reach {
    bool anchored; /* they count from the index of the loop along that split, and not from 0 */
    bool wraps;    /* past either end the axis starts again */
    ir_node *base[2];
    int64_t offset[2];
} reach;

typedef struct window {
    const field *field;
    reach along[MOST_SPLITS];
    scan_role role;
} window;

typedef enum parameter_kind {
    PARAMETER_VALUE,      /* of `node`, in the plan's top region */
    PARAMETER_BOX,        /* an end of the box, along split `number` */
    PARAMETER_BATCH,      /* an end of the batch, in its dimension `number` */
    PARAMETER_ITERATION,  /* of the repeated loop `number` */
    PARAMETER_WINDOW_END, /* of `axis` of window `number` */
    PARAMETER_WINDOW
} parameter_kind;

/* What to pass for an argument of a piece's program. */
typedef struct parameter {
    parameter_kind kind;
    int number, axis, end;
    const ir_node *node;
} parameter;

typedef struct piece {
    int number;
    unsigned splits;     /* a bit for each split along which it has a box */
    VEC(window) windows; /* those that it writes come first */
    VEC(parameter) parameters;
    scan_program *program;
    scan_kernel *kernel;
} piece;

typedef enum phase_kind {
    PHASE_LOCAL,
    PHASE_SWEEP,   /* states pass from member to member */
    PHASE_COMBINE, /* each member reduces its own part, and the results are combined: `op` gives the same bits so */
    PHASE_REPEAT
} phase_kind;

typedef VEC(struct phase *) phase_list;

typedef struct phase {
    phase_kind kind;
    piece *piece;
    bool starts_loop; /* it computes initial states */
    const ir_node *loop;
    VEC(const field *) states;

    int split;
    ir_op op;
    bool shares_states;   /* the last states are read later, so every member needs them */
    const ir_node *batch; /* the map whose iterations go through a sweep in batches; may be NULL */
    int first_batch_axis; /* where its dimensions are among the states' axes */

    int number; /* among the repeated loops */
    phase_list body;
    VEC(const field *) next_states; /* they change places with `states` after each iteration */
    const field *active;            /* whether each column goes on; NULL if all run through the loop's range */
} phase;

typedef struct split_plan {
    arena *memory;
    const scan_program *program;
    grid grid;
    ir_graph *graph;
    VEC(field *) fields; /* the arguments come first */
    VEC(piece *) pieces;
    phase_list phases;
    int repeat_count;
    uint64_t signature;          /* the same in members that have the same plan */
    int references[MOST_SPLITS]; /* the argument whose blocks say where each split is cut */
    int64_t extras[MOST_SPLITS]; /* by how much its extent exceeds the size */
} split_plan;

/* The pieces have their programs, but no kernels. All is in `memory`, and `program` must outlive it. */
split_plan *split_plan_make(arena *memory, const scan_program *program, grid members);

const char *split_plan_describe(arena *memory, const split_plan *plan);

/* The split that an axis or a dimension runs along, or -1. */
static inline int split_at(split_axes axes, int axis)
{
    for (int split = 0; split < MOST_SPLITS; split++)
        if (axes.of[split] == axis)
            return split;
    return -1;
}

static inline bool reach_is_near(const reach *read)
{
    return read->anchored && !read->base[0] && !read->base[1];
}

static inline bool reach_is_out(const reach *read)
{
    return !reach_is_near(read) || read->wraps || read->offset[0] || read->offset[1];
}

/* Whether it may show more than the box. */
static inline bool window_reaches_out(const window *seen)
{
    bool any = false;
    for (int split = 0; split < MOST_SPLITS; split++)
        any = any || reach_is_out(&seen->along[split]);
    return any;
}

#endif
