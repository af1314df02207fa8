/* The call descriptor: flat tables that say all that a call has to know about a program and its compiled code. The
 * library makes them from the IR, and emitted source has them as constants. */
#ifndef SCAN_RUNTIME_DESCRIPTOR_H
#define SCAN_RUNTIME_DESCRIPTOR_H

#include "runtime/layout.h"

#define CALL_SIZE_LIMIT (INT64_C(1) << 44) /* a call refuses a size or a bound of this magnitude */

enum { CHECK_MOST_INDICES = 6, SEARCH_MOST_STEPS = 128 };

/* ---- Steps. Each gives a slot of a frame its value, from `value` and from the slots of its terms. ---- */

typedef enum step_kind {
    STEP_CONSTANT,
    STEP_SIZE,   /* number `value` */
    STEP_SCALAR, /* the argument `value` */
    STEP_STRIDE, /* of axis `value % SCAN_MAX_RANK` of argument `value / SCAN_MAX_RANK` */
    STEP_WHILE_LIMIT,
    STEP_TILE,    /* the width of an automatic tile */
    STEP_STREAMS, /* whether the data is too large for the caches */
    STEP_THREADS,
    STEP_SUM, /* `value` plus each term times its factor */
    STEP_OPERATION,
    STEP_CAST,

    /* These are read by the plan, by a size check and by a search, and never evaluated into a frame. */
    STEP_ADDRESS,    /* of the argument `value`. The terms, if any, are where its ranges start */
    STEP_INEQUALITY, /* the sum is not negative; its first term is the offending index */
    STEP_KNOWN,      /* slot `value` of the frame */
    STEP_INDEX,      /* runs from the first term up to the second; `value` says whether more than a message reads it */
    STEP_GUARD,      /* the term must be `value` */
    STEP_CHECK       /* the terms: a value, its bounds, whether to check, and the loops' indices */
} step_kind;

typedef struct step_term {
    int slot;
    int64_t factor;
} step_term;

typedef struct call_step {
    step_kind kind;
    int slot;
    scan_dtype dtype;
    int64_t value;
    int first_term, term_count;
    scalar_op op;
    scan_dtype from; /* the type of the last operand */
} call_step;

typedef struct step_range {
    int first, end;
} step_range;

typedef struct step_table {
    const call_step *steps;
    const step_term *terms;
    int step_count, term_count, slot_count;

    /* A cast, or an operation on floats. Only this knows the elementary functions. */
    scalar (*apply)(const call_step *step, const scalar *operands);
} step_table;

/* ---- The program: what is checked before any code is chosen. ---- */

/* A failed check, and the number of its site in the program. */
typedef struct fault {
    int64_t site, value, lo, hi, indices[CHECK_MOST_INDICES];
} fault;

#define MARK_VALUE "\1"
#define MARK_LO "\2"
#define MARK_HI "\3"
#define MARK_PLURAL "\4" /* the ending of a noun that the value counts */
enum { MARK_FIRST_INDEX = 16 };

typedef struct call_axis {
    int lo, hi; /* slots */
    int size;   /* the size that its extent gives, less `offset`; or -1 */
    int64_t offset;
    const char *extent; /* as the program declares it; NULL if it is a constant */
    const char *origin; /* the argument that its size is read from; or NULL */
} call_axis;

typedef struct call_parameter {
    const char *name;
    scan_dtype dtype;
    int rank;
    bool is_read, is_written;
    bool is_bound; /* a scalar that has the limits of a size */
    int size;      /* the size that this scalar is; or -1 */
    call_axis axes[SCAN_MAX_RANK];
} call_parameter;

/* One way for a check to fail that reads no array. */
typedef struct size_check {
    int site;
    step_range steps;

    /* Unless this is set, the steps are inequalities, and it fails exactly if some index meets them all. */
    bool (*search)(const step_table *table, step_range steps, const scalar *frame, fault *found);
    bool above; /* the index is above the range, rather than below it */
    int lo, hi; /* the slots of the range; -1 for an end that moves with a loop */
} size_check;

typedef struct call_signature {
    const char *name;
    const call_parameter *parameters;
    int parameter_count, size_count;
    step_table table;
    step_range values; /* what the axes and the checks refer to */
    const size_check *checks;
    int check_count;

    /* A failed check's message, with marks in the place of its numbers. */
    const char *(*wording)(const struct call_signature *signature, int64_t site, bool with_indices);
} call_signature;

/* ---- Its code for one class of layouts. ---- */

/* An automatic tile, by its slots. */
typedef struct call_tile {
    int width;
    int bytes;  /* of the scratch that one tile needs */
    int extent; /* of its loop, in steps of width 1; -1 if that varies */
    bool parallel;
} call_tile;

typedef struct call_limits {
    int64_t while_limit, most_scratch_bytes;
    int64_t tile_bytes, last_cache_bytes; /* of a core's cache that a tile may take, and of the last level */
} call_limits;

typedef struct call_code {
    const call_signature *signature;
    const array_layout *layouts;
    const bool *decides; /* by argument: it is a scalar that a check or the plan depends on */
    step_table table;
    step_range inputs, early; /* early steps depend only on the inputs */
    step_range late;          /* the scalars that decide nothing, and what depends on them */
    step_range addresses;
    const call_tile *tiles;
    int tile_count;
    int shared_bytes, thread_bytes, work; /* slots; `work` is -1 if no loop is parallel */
    int consecutive;                      /* the slot that says whether calls are on consecutive blocks; or -1 */
    bool has_checks;
    call_limits limits;
} call_code;

/* ---- Evaluating steps. ---- */

enum { WIDEST_TILE = 1024 };

/* What steps start from. A signature's steps need only the first two. */
typedef struct step_inputs {
    const scan_array *args;
    const int64_t *sizes;
    const call_code *code;
    int threads;
    bool streams;
} step_inputs;

/* A tile gets the greatest width. */
RUNTIME_API void steps_evaluate(const step_table *table, step_range range, const step_inputs *inputs, scalar *frame);

/* The value of a sum, an operation or a cast. */
RUNTIME_API scalar step_compute(const step_table *table, const call_step *step, const scalar *frame);

#endif
