/* How a functional loop runs: the nest of levels that lowering opens for it, outermost first.
 * Rules that split, move and decide loops replace a loop's schedule, and so can never change what it computes. */
#ifndef SCAN_IR_SCHEDULE_H
#define SCAN_IR_SCHEDULE_H

#include "base/text.h"
#include "ir/node.h"

enum { SCHEDULE_MOST_LEVELS = 16, LEVEL_MOST_LANES = 64 };

typedef enum level_mode { MODE_UNDECIDED, MODE_SEQUENTIAL, MODE_PARALLEL } level_mode;
typedef enum level_stream { STREAM_NEVER, STREAM_ALWAYS, STREAM_BY_SIZE } level_stream;

/* How an array's rows go through local tiles. A level has a list of these, and the newest that fits an array counts. */
typedef struct ir_staging {
    const char *array; /* NULL for all */
    tile_layout layout;
    int levels; /* in one tile; 0 for the whole row */
    int slots;  /* tiles that take turns, so that one is filled while another is read */
    const struct ir_staging *older;
} ir_staging;

/* Compares one entry of each list. */
bool staging_is_same(const ir_staging *a, const ir_staging *b);

/* The entry for the array of that name, which may be NULL; or NULL. */
const ir_staging *staging_for(const ir_staging *list, const char *array);

/* A level covers what is left of its axis in steps, and leaves one step to the axis's next level. The last level of
 * each axis takes single steps. An axis is a dimension of the loop, or a pair of collapsed levels. */
typedef struct ir_level {
    int tag;      /* tells it from the loop's other levels, wherever it moves */
    int axis;     /* a dimension, or SCAN_MAX_RANK plus the number of a collapsed pair */
    int64_t step; /* times the width chosen at the call, if `automatic` */
    bool automatic;
    level_mode mode;
    ir_spread spread;
    int peeled[2];  /* iterations at the start and at the end that get code of their own */
    int unroll;     /* copies of the body; 0 is one */
    int width;      /* lanes of a vector; 0 is scalar */
    int interleave; /* vectors at once; 0 is one */
    int prefetch;   /* iterations ahead; 0 is none, and a negative one is chosen at the call */
    level_stream stream;
    const ir_staging *staging; /* of the rows that run across the lanes; NULL if none */
    bool hoists;
    bool sunk; /* it runs inside the loops of its body */
    int packs; /* this and the next, as in loop_requests; PACK_BY_ESTIMATE weighs each branch */
    bool scalar;
} ir_level;

struct ir_schedule {
    int count, pair_count;
    ir_level levels[SCHEDULE_MOST_LEVELS];
    ir_level pairs[SCAN_MAX_RANK][2]; /* outer and inner */
};

/* The loop's schedule; one undecided level a dimension if it has none. */
ir_schedule schedule_of(const ir_node *loop);

/* Whether no rule has moved or decided any level; and whether none has split one either. */
bool schedule_is_only_split(const ir_node *loop);
bool schedule_is_open(const ir_node *loop);

/* Iterations that run together: 1 for a scalar level. */
int level_lanes(const ir_level *level);

/* The level that has lanes, or -1. */
int schedule_lane_level(const ir_schedule *schedule);

/* The dimensions that an axis covers, a bit each, and the one of them that varies fastest. */
unsigned schedule_dims(const ir_schedule *schedule, int axis);
int schedule_fastest_dim(const ir_schedule *schedule, int axis);

/* The dimension after which a level is named. */
int schedule_slowest_dim(const ir_schedule *schedule, int level);

/* How many levels further out also run over `dim`; or the level's slowest dimension, whose name it has, with ".in" for
 * each. */
int schedule_dim_depth(const ir_schedule *schedule, int level, int dim);
int schedule_depth(const ir_schedule *schedule, int level);
void schedule_write_name(text *out, const ir_node *loop, const ir_schedule *schedule, int level);

/* Whether `names`, with '|' between them, has the first `length` bytes of `name`. */
bool schedule_name_is_listed(const char *names, const char *name, size_t length);

/* The array's axes from the slowest in memory to the fastest, as lowering lays out a temporary. */
void schedule_axis_order(const ir_node *array, int *order);

#endif
