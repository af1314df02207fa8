/* `auto` chooses as FFTW's planner does: it measures a nest of maps, lets each family of schedules propose candidates,
 * and takes the one with the least estimated time. `tune` times the same candidates. */
#ifndef SCAN_REWRITE_AUTO_AUTO_H
#define SCAN_REWRITE_AUTO_AUTO_H

#include "rewrite/access.h"
#include "rewrite/rules/rules.h"
#include "rewrite/trips.h"

enum { WIDEST_NARROW_BLOCK = 128 }; /* in columns */

static inline const ir_nodes *children_of(const rewriter *rw, const ir_node *loop)
{
    return &rw->now->children[loop->loop->marks.identity];
}

/* These try a rule at one level of a loop, and ignore a refusal. */
static inline void apply_at(rewriter *rw, const ir_node *loop, int level, const char *string)
{
    position at = position_of(loop, level);
    evaluate_text(rw, &at, "%s", string);
}

static inline void apply_counted(rewriter *rw, const ir_node *loop, int level, const char *name, int64_t number)
{
    position at = position_of(loop, level);
    evaluate_text(rw, &at, "%s(%d)", name, (int)number);
}

/* ---- nest.c: a nest of maps, as it is with the lanes on one of its dimensions ---- */

typedef struct nest {
    rewriter *rw;
    arena *memory;
    const ir_node *loop;
    accesses all;
    int lane_dim;
    int order[SCAN_MAX_RANK]; /* the dimensions, from the one that should be outermost */
    int reusing;              /* how many, next to the lanes, read again what inner loops read in the lanes' columns */
    int collapsing;           /* how many, next to the lanes, can join them as one run of iterations */
    bool contiguous;          /* along the lanes */
    bool is_swept;            /* inner loops move through fields, at the lanes' own columns */
    const bool *varies;       /* by id: from lane to lane */
} nest;

/* With a `lane_dim` of -1 it takes the dimension that is fastest in memory. */
nest nest_of(rewriter *rw, arena *memory, const ir_node *loop, int lane_dim);

/* By id, whether a value in the nest changes with that index. */
const bool *nest_dependents(const nest *n, int dim);

/* Whether iterations along `dim` read what their neighbours do, as a stencil's do. */
bool has_stencil_along(const nest *n, int dim);

/* Whether the lanes can differ in the trips of a loop. */
bool is_divergent(const nest *n, const ir_node *loop);

/* Whether the lanes part at this branch, and that side of it is costly enough to run over a packed list. */
bool is_packed_side(const nest *n, const ir_node *branch, int side);

/* Whether it is a while loop that the lanes leave at different times, and that mostly reads. */
bool is_search(const nest *n, const ir_node *loop);

/* Whether there is a loop within `loop` that is not short. */
bool has_long_loop(const rewriter *rw, const ir_node *loop);

/* Whether `auto` unrolls the loop and all those within it. */
bool is_unrolled(const rewriter *rw, const ir_node *loop);

/* Whether `auto` treats it as a nest of its own, where no loop around it has the lanes. */
bool is_nest(const rewriter *rw, const ir_node *loop);

/* ---- features.c: what one iteration of a nest does ---- */

/* Counts of instructions, by how they grow with the lanes. */
typedef enum work_kind {
    WORK_UNIFORM, /* once for all lanes */
    WORK_NARROW,  /* once for a vector of 4-byte elements */
    WORK_WIDE,    /* once for a vector of 8-byte elements */
    WORK_SERIAL,  /* once for each lane */
    WORK_GATHER,  /* an element for each lane */
    WORK_ROW,     /* the same, unless the lanes' rows are staged */
    WORK_MASKED,  /* the accesses, among those above, that a last and partial vector masks */
    WORK_KINDS
} work_kind;

/* A lane runs what it needs itself, and at worst whatever any other lane might. */
typedef enum divergence { ALONE, AT_WORST, DIVERGENCES } divergence;

/* The code of one loop's body, without the long loops in it. */
typedef struct body_features {
    double runs[DIVERGENCES];
    double work[DIVERGENCES][WORK_KINDS]; /* in all those runs */
    double carried, chain;                /* cycles from state to next state, and from any value to any other */
    double live;                          /* the mean count of values that wait for a use */
    int states;                           /* in registers */
    bool sinks;                           /* a sunk tile would run inside it */
    double packed_share;                  /* of a tile's iterations, if it runs over a list of them; otherwise 0 */
} body_features;

/* The elements of one array from outside the nest that it reads or writes. Strides are in bytes, and 0 for none. */
typedef struct stream {
    const ir_node *array;
    double elements, staged; /* those that it needs, and those that staging would copy */
    double lane_stride, sweep_stride;
    bool writes, is_in_place;
} stream;

typedef struct features {
    VEC(body_features) bodies;
    VEC(stream) streams;
    double scratch_bytes;
    double inner_cycles; /* of the nests within it, if it leaves them the lanes */
    double iterations;   /* of the whole nest */
    double lane_extent;  /* of those, how many are in a run that vectors can span */
    bool is_nested;      /* within another loop, so that it may run many times */
    int element_bytes;   /* of the type that does most of the work */
} features;

/* What is assumed of a call. */
typedef struct shapes {
    const double *sizes;
    int threads;
} shapes;

typedef struct family family;

/* Families that differ only in how they reach memory have the same features. */
features measure_nest(const nest *n, shapes call, const family *kind);

/* ---- families.c ---- */

typedef struct candidate candidate;

struct family {
    const char *name;
    int reuse;        /* for how many iterations, next to the lanes, it does once what they have in common */
    int most_vectors; /* that it can interleave with profit */
    bool sinks, stages, packs, scalarizes;
    int staged_levels; /* at a time; 0 for whole rows */
    bool (*suits)(const nest *n);
    int (*apply)(const nest *n, const candidate *chosen); /* returns how many outer levels the threads can share */
};

enum { FAMILY_COUNT = 9 };
extern const family families[FAMILY_COUNT];
static const family *const scalar_family = families, *const lanes_family = families + 1;

struct candidate {
    const family *family;
    int dim, width, vectors;
    bool leaves_threads; /* to the nests within */
    bool streams;        /* outputs may bypass the caches */
    estimate cost;
};

/* Gives the nest that schedule, and threads unless `threads` is 1 or it leaves them. */
void schedule_nest(const nest *n, const candidate *chosen, shapes call);

/* The steps of which those schedules are made. `order_levels` puts the levels in the order of memory. */
int last_level(const nest *n);
void order_levels(const nest *n);
void add_lanes(const nest *n, int level, const candidate *c);

/* ---- stencils.c ---- */

/* Schedules a stencil and the maps that it reads under `fuseTiles`, apart from their threads, if that should pay. */
void tile_stencil(rewriter *rw, arena *memory, const ir_node *loop, shapes call);

/* ---- gpu.c ---- */

/* Returns whether the loops within the map are left to one work-item. */
bool schedule_map_on_gpu(rewriter *rw, const ir_node *loop);

/* ---- estimate.c ---- */

/* The least cycles that any candidate has for one run of a nest on one thread. */
double estimate_nest(rewriter *rw, const ir_node *loop, const double *sizes);

typedef VEC(candidate) candidates;

/* From the least estimate up. `lanes` is the only count to propose, or 0 for any. */
candidates candidates_for(rewriter *rw, arena *memory, const ir_node *loop, shapes call, int lanes);

/* ---- long_loops.c ---- */

/* The first steps of `auto`: fusion, and the rules for prefixes and for long loops outside maps where they are exact.
 * The loops that those make are decided. */
void fuse_and_share_long_loops(rewriter *rw, position *where);

/* ---- less_work.c ---- */

/* The rules that make new loops to save work: they come after fusion, and before any schedule. */
void save_work(rewriter *rw, position where);

/* Applies `carry`, where a cursor's reads would be gathers. */
void carry_where_gathered(rewriter *rw, position where);

/* Those that only mark a loop, whose schedule is decided. */
void hoist_and_share(rewriter *rw, const ir_node *loop);

#endif
