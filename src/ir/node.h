/* The IR: typed nodes in nested regions, each region a list in evaluation order.
 *
 * It has two dialects. The functional one has arrays as values; programs are built, interpreted and rewritten in it.
 * The lowered one has memory, counted loops and vectors instead. Both share scalars, branches and carried state, and so
 * one set of constructors, one cloner, one prover and one printer. A pass reads one graph and makes another. */
#ifndef SCAN_IR_NODE_H
#define SCAN_IR_NODE_H

#include "base/arena.h"
#include "base/source.h"
#include "ir/ops.h"
#include "ir/tile_layout.h"
#include "runtime/descriptor.h"
#include "runtime/interval.h"

typedef struct ir_node ir_node;
typedef struct ir_region ir_region;
typedef struct ir_schedule ir_schedule;

typedef enum ir_kind {
#define KIND(id, ...) IR_##id,
#include "ir/kinds.def"
} ir_kind;

typedef enum kind_trait {
    IN_FUNCTIONAL = 1 << 0,
    IN_LOWERED = 1 << 1,
    IN_BOTH = IN_FUNCTIONAL | IN_LOWERED,
    KNOWN_AT_START = 1 << 2, /* of a call */
    PURE = 1 << 3,           /* it can be evaluated anywhere that its operands can */
    SHARED = 1 << 4,         /* an equal node that is in scope serves instead */
    EFFECT = 1 << 5,         /* it has no value, and is needed all the same */
    USES_MEMORY = 1 << 6
} kind_trait;

typedef struct kind_info {
    const char *name;
    unsigned traits;
    const char *operands;
} kind_info;

extern const kind_info kind_table[];

typedef enum ir_setting {
    SETTING_WHILE_LIMIT,
    SETTING_STRIDE,      /* of axis `number % SCAN_MAX_RANK` of argument `number / SCAN_MAX_RANK` */
    SETTING_TILE,        /* the width of that automatic tile */
    SETTING_STREAM,      /* whether the data is too large for the caches */
    SETTING_CONSECUTIVE, /* whether each array begins where that of the thread's last call ended */
    SETTING_THREADS      /* how many the call may use; any positive number gives the same results */
} ir_setting;

/* A prefetch has the first two, a read three, and a write all. STREAMS says whether to bypass the caches. */
typedef enum ir_access_operand {
    ACCESS_MEMORY,
    ACCESS_OFFSET,
    ACCESS_MASK,
    WRITE_VALUE,
    WRITE_STREAMS
} ir_access_operand;
enum { PREFETCH_OPERANDS = ACCESS_MASK, READ_OPERANDS = WRITE_VALUE, WRITE_OPERANDS = WRITE_STREAMS + 1 };

/* A check fails where WHEN holds and VALUE is outside LO..HI. The enclosing loops' indices follow, for the message,
 * and then any values that its site shows. */
typedef enum ir_check_operand { CHECK_VALUE, CHECK_LO, CHECK_HI, CHECK_WHEN, CHECK_INDICES } ir_check_operand;

/* COUNT elements from OFFSET in MEMORY, to (or, if `outward`, from) TILE_OFFSET in TILE, in the lanes where WHEN holds.
 * On the way out, STREAM says whether to bypass the caches. If AHEAD_MEMORY is memory, COUNT cache lines from AHEAD
 * are prefetched meanwhile; until a pass has spread the prefetches, AHEAD is how far on the next lanes' rows are.
 * Once there are vectors, OFFSET is that of the first lane and each lane's row is LANE_STRIDE further on. */
typedef enum ir_transfer_operand {
    TRANSFER_MEMORY,
    TRANSFER_OFFSET,
    TRANSFER_WHEN,
    TRANSFER_TILE,
    TRANSFER_TILE_OFFSET,
    TRANSFER_COUNT,
    TRANSFER_STREAM,
    TRANSFER_AHEAD_MEMORY,
    TRANSFER_AHEAD,
    TRANSFER_LANE_STRIDE,
    TRANSFER_OPERANDS
} ir_transfer_operand;

typedef enum fault_kind {
    FAULT_INDEX,
    FAULT_SLICE,
    FAULT_KEY,
    FAULT_ZERO_DIVISOR,
    FAULT_WHILE_LIMIT,
    FAULT_SHORT_COLUMN,
    FAULT_UNEQUAL_RANGES,
    FAULT_OUTPUT_RANGE,
    FAULT_WIDTH,
    FAULT_UNEVEN_SPLIT,
    FAULT_EMPTY,
    /* These three are statements: they run wherever the program reaches them, even if no output depends on that. */
    FAULT_ASSERTION,
    FAULT_NOT_FINITE, /* shows an operation's operands and its result */
    FAULT_PRINT       /* shows its values instead of failing */
} fault_kind;

enum { CHECK_MOST_SHOWN = 32 };

/* What a check guards, as the program wrote it. Sites belong to the program. */
typedef struct ir_site {
    int number;
    fault_kind kind;
    const char *subject;         /* the array, loop, text or operation */
    int axis;                    /* -1 if there is only one */
    const char *advice;          /* ends the message; may be NULL */
    const source_origin *origin; /* NULL if the program has no text */
    int index_count, shown_count;
    const char *index_names[CHECK_MOST_INDICES];
    const scan_dtype *shown_types;
} ir_site;

typedef enum loop_kind { LOOP_MAP, LOOP_SCAN, LOOP_FOLD, LOOP_REDUCE, LOOP_SCATTER, LOOP_WHILE } loop_kind;

/* Who takes a loop's iterations on a GPU: each work-item of the grid, each work-group, or each item of one group.
 * A processor ignores it. */
typedef enum spread_kind { SPREAD_GRID, SPREAD_GROUPS, SPREAD_ITEMS } spread_kind;

typedef struct ir_spread {
    spread_kind kind;
    int group_size; /* of a parallel loop; 0 is the target's */
} ir_spread;

/* What a strategy has decided about a functional loop. */
typedef struct loop_marks {
    const ir_schedule *schedule; /* NULL while nothing is decided */
    int identity;                /* while a strategy runs: the same number in each rewritten graph */
    bool stored;                 /* its arrays stay in memory: it is never inlined */
    bool projected;              /* yields and state that nothing reads are dropped */
    bool fast_math;
    bool carries;     /* what is read at its cursor is in its state */
    bool shares;      /* it takes the values that it has in common with earlier loops from those */
    bool fuses_tiles; /* each iteration of its outermost level makes what it reads of the maps before it */
    bool disjoint;    /* its states are arrays of which no two iterations touch one element, so they can run at once */
} loop_marks;

/* How a lowered loop runs. Both nodes are known at the start of a call. */
typedef struct loop_run {
    ir_node *step; /* the index takes every step-th value */
    ir_node *most; /* at least hi - lo; may be NULL */
    bool parallel;
    bool packed; /* it runs over a list of some iterations, whose elements are seldom neighbours */
    bool whole;  /* its count is a multiple of its lanes */
} loop_run;

/* What passes still have to do to a lowered loop. Each clears its own field. */
typedef struct loop_requests {
    ir_node *tile; /* sink it into the loops of its body; it has at most this many iterations */
    int packs;     /* the least cost of a branch that such a tile packs; within one, whether it packs this loop */
    bool scalar;   /* within such a tile, it runs for one iteration at a time */
    bool hoists;   /* move out what its iterations have in common */
    int lanes;     /* run this many consecutive iterations as one vector */
    int unroll;    /* make this many copies of the body */
} loop_requests;

/* How a lowered loop runs on a GPU. */
typedef struct loop_device {
    ir_spread spread;
    const struct ir_staging *staging; /* of its work-items' rows */
    int slots; /* if set, it only copies into a group's tiles, and slots - 1 such loops may be unfinished after it */
} loop_device;

/* The body's parameters are the indices and then the states. Its results are the next states and then the yields,
 * and the loop's results are the last states and the arrays of yields. A while loop's body has one more result,
 * whether to go on. Only a map has several dimensions, and a lowered loop has no yields.
 * Prologues and epilogues are branches on the index; `peeled` makes lowering give their levels code of their own. */
typedef struct ir_loop {
    loop_kind kind;
    int dims, states, yields;
    bool backward;
    int peeled[2];                    /* levels at the start and at the end, in the order they run */
    int shortest;                     /* a check has shown that there are at least this many levels */
    const char *names[SCAN_MAX_RANK]; /* of each dimension; a fused one has several, with '|' between them */
    int shifts[SCAN_MAX_RANK];        /* how far each index is above the one that the text has; for messages */
    bool lowered;                     /* as its graph is; ir_add_loop sets it */
    loop_marks marks;                 /* in the functional dialect */
    loop_run run;                     /* this and the rest, in the lowered one */
    loop_requests requests;
    loop_device device;
} ir_loop;

typedef enum buffer_home { HOME_SHARED, HOME_THREAD, HOME_STACK, HOME_GROUP, HOME_LOCAL } buffer_home;

typedef struct ir_buffer {
    buffer_home home;
    bool by_lane;       /* each lane has its own copy */
    tile_layout layout; /* of those copies; transposed is interleaved by lane */
    bool padded;        /* a loop's last vector fits it whole */
    bool by_item;       /* each work-item has its own copy, although the whole group runs the code that it is in */
    ir_node *offset;    /* in bytes, within the shared or the thread's scratch */
} ir_buffer;

struct ir_node {
    ir_kind kind;
    union {
        int op;
        int asserts;   /* of a check: it is a statement, and is shared only with one of the same site */
        int is_memory; /* of an argument: it stands for the memory, and not for a scalar input's value */
    };
    scan_dtype dtype;
    int rank, lanes;
    int id;          /* dense in its graph, for side tables */
    int position;    /* in its region's list; -1 for a parameter */
    interval values; /* encloses those of a scalar integer or bool, wherever it is in scope */
    bool wraps;      /* it is a sum or a product that may overflow */
    uint32_t hash;
    ir_region *region;
    int count, result_count;
    ir_node **args, **results;
    ir_node **range; /* lo and hi of each axis of an array */
    union {
        scalar value;
        int64_t read_only;       /* of a read: nothing writes its memory during the call */
        int64_t is_own;          /* of a write: its iteration has that element even where it does not reach the write */
        int64_t outward;         /* of a transfer: it goes from the tile to memory */
        int64_t first_lane_only; /* of a prefetch */
    };
    ir_region *regions[2];
    union {
        const int64_t *coefficients;
        const ir_site *site;
        ir_loop *loop;
        ir_buffer *buffer;
        const scalar *entries; /* they outlive the graph */
    };
    /* Unless it is pure, it may rely on this check having passed, and on that one's guard in turn. Lowering can wrap a
     * check in a branch or a loop, which then takes its place here. NULL if no check comes before it. */
    const ir_node *guard;
    const char *name; /* this and `origin` may be NULL, and belong to the program */
    const source_origin *origin;
};

typedef VEC(ir_node *) ir_nodes;

struct ir_region {
    ir_region *parent;
    ir_node *owner; /* set when the loop or branch is closed */
    int depth;
    const ir_node *last_guard; /* the latest of its nodes that guards those after it */
    bool stops_hoisting;       /* nothing that varies is hoisted out of it */
    bool asserts;              /* one of its nodes does; see ir_asserts */
    ir_nodes params, nodes, results;
};

/* `top` lists what is known at the start of a call, and a node's position there is its slot in the call's frame.
 * The results of `body` are the outputs' values, in argument order. Once lowered, its one result is a rough
 * count of a call's operations for each time that it starts the threads. */
typedef struct ir_graph {
    arena *memory;
    ir_region *top, *body, *current;
    const source_origin *origin; /* of the nodes that are being made */
    ir_nodes arguments;
    int node_count;
    int64_t node_limit;
    bool lowered;
    bool has_only_values; /* the operations that are for derivatives become plain ones; copies inherit it */
    math_family math;     /* for folding; copies inherit it */
    bool folds_to_finite; /* an operation on constants stays if it makes a NaN or an infinity; likewise */
    ir_node **interned;
    size_t interned_count, interned_capacity;
} ir_graph;

static inline bool ir_is_invariant(const ir_node *node)
{
    return node->region->depth == 0;
}

/* A call refuses a size outside the first of these. Within the second, sums of a hundred values cannot overflow. */
#define IR_SIZES ((interval){1 - CALL_SIZE_LIMIT, CALL_SIZE_LIMIT - 1})
#define IR_MODEST ((interval){-(INT64_C(1) << 56), INT64_C(1) << 56})

/* Whether an integer is far from the ends of i64, and if it is a sum, equals the sum of its terms. */
static inline bool ir_is_modest(const ir_node *node)
{
    return !node->wraps && interval_is_within(node->values, IR_MODEST);
}

static inline bool ir_is_const(const ir_node *node, int64_t value)
{
    return node->kind == IR_CONST && node->value.i == value;
}

static inline bool ir_is_op(const ir_node *node, ir_op op)
{
    return node->kind == IR_OP && node->op == (int)op;
}

/* Of a vector sum, the scalar that it adds to every lane of its first operand; or NULL. */
static inline ir_node *ir_common_term(const ir_node *sum)
{
    return ir_is_op(sum, OP_ADD) && sum->args[1]->kind == IR_SPLAT ? sum->args[1]->args[0] : NULL;
}

static inline bool ir_is_loop(const ir_node *node, loop_kind kind)
{
    return node->kind == IR_LOOP && node->loop->kind == kind;
}

static inline bool ir_is_parallel_loop(const ir_node *node)
{
    return node->kind == IR_LOOP && node->loop->run.parallel;
}

static inline bool ir_has_trait(const ir_node *node, kind_trait trait)
{
    return kind_table[node->kind].traits & trait;
}

static inline bool ir_is_pure(const ir_node *node)
{
    return ir_has_trait(node, PURE);
}

/* Nothing relies on a while loop's limit, or on a print. */
static inline bool ir_is_guarding_check(const ir_node *node)
{
    return node->kind == IR_CHECK && node->site->kind != FAULT_WHILE_LIMIT && node->site->kind != FAULT_PRINT;
}

static inline int ir_region_count(const ir_node *node)
{
    return node->kind == IR_IF ? 2 : node->kind == IR_LOOP;
}

/* Whether it is an assertion or a print, or has one within it. Then no iteration of it may be dropped. */
static inline bool ir_asserts(const ir_node *node)
{
    bool asserts = node->kind == IR_CHECK && node->asserts;
    for (int side = 0; side < ir_region_count(node); side++)
        asserts = asserts || node->regions[side]->asserts;
    return asserts;
}

/* An array's range on an axis, or a loop's in a dimension. */
static inline ir_node *ir_lo(const ir_node *node, int axis)
{
    return (node->kind == IR_LOOP ? node->args : node->range)[2 * (ptrdiff_t)axis];
}

static inline ir_node *ir_hi(const ir_node *node, int axis)
{
    return (node->kind == IR_LOOP ? node->args : node->range)[2 * (ptrdiff_t)axis + 1];
}

static inline bool ir_has_fixed_range(const ir_node *node, int axis)
{
    return ir_is_invariant(ir_lo(node, axis)) && ir_is_invariant(ir_hi(node, axis));
}

/* Whether it is a loop of one dimension whose iterations are known at the start of a call. */
static inline bool ir_is_fixed_loop(const ir_node *node)
{
    return node->kind == IR_LOOP && node->loop->dims == 1 && node->loop->kind != LOOP_WHILE &&
           ir_has_fixed_range(node, 0);
}

static inline bool ir_has_modest_range(const ir_node *node, int axis)
{
    return ir_is_modest(ir_lo(node, axis)) && ir_is_modest(ir_hi(node, axis));
}

static inline ir_region *ir_body(const ir_node *loop)
{
    return loop->regions[0];
}

static inline ir_node *ir_index(const ir_node *loop, int dim)
{
    return ir_body(loop)->params.at[dim];
}

static inline ir_node *ir_state(const ir_node *loop, int state)
{
    return ir_body(loop)->params.at[loop->loop->dims + state];
}

static inline ir_node *ir_initial(const ir_node *loop, int state)
{
    return loop->args[2 * loop->loop->dims + state];
}

/* Whether it is the branch between a while loop's step and its end. */
static inline bool ir_is_loop_test(const ir_node *branch)
{
    const ir_region *body = branch->region;
    return body->owner && ir_is_loop(body->owner, LOOP_WHILE) && branch->args[0] == vec_last(body->results);
}

/* The branch that a value is a result of, or NULL. */
static inline ir_node *ir_branch_of(const ir_node *value)
{
    return value->kind == IR_RESULT && value->args[0]->kind == IR_IF ? value->args[0] : NULL;
}

/* The loop or branch that a result comes from; any other node is its own statement. */
static inline ir_node *ir_statement(ir_node *node)
{
    return node->kind == IR_RESULT ? node->args[0] : node;
}

/* The values that a statement makes: the results of a loop or branch, and otherwise the node itself. */
static inline int ir_value_count(const ir_node *node)
{
    return ir_region_count(node) ? node->result_count : 1;
}

static inline ir_node *ir_value(const ir_node *node, int which)
{
    return ir_region_count(node) ? node->results[which] : (ir_node *)node;
}

static inline bool ir_is_index(const ir_node *node)
{
    return node->kind == IR_PARAM && node->value.i < node->region->owner->loop->dims;
}

/* Whether it is the array of one of a loop's yields. */
static inline bool ir_is_yielded(const ir_node *node)
{
    return node->kind == IR_RESULT && node->args[0]->kind == IR_LOOP && node->value.i >= node->args[0]->loop->states;
}

/* Whether `inner` is `outer` or lies within it. */
static inline bool ir_encloses(const ir_region *outer, const ir_region *inner)
{
    while (inner->depth > outer->depth)
        inner = inner->parent;
    return inner == outer;
}

#endif
