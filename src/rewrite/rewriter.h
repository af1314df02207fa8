/* The state of a running strategy, and what rules do to it. A rule either gives a loop another schedule, which is
 * logged, or replaces the graph; going back to a checkpoint undoes both. */
#ifndef SCAN_REWRITE_REWRITER_H
#define SCAN_REWRITE_REWRITER_H

#include "base/table.h"
#include "ir/schedule.h"
#include "ir/uses.h"
#include "rewrite/rewrite.h"
#include "rewrite/strategy.h"

typedef VEC(position) positions;

/* A graph and what is known about it. */
typedef struct version {
    ir_graph *graph; /* NULL once it is freed */
    int checkpoints;
    ir_use_list *uses;
    ir_node **by_identity;
    int identities;
    ir_nodes *children; /* by identity: the loops directly within */
    table name_counts;
} version;

typedef struct change {
    version *in;
    ir_loop *loop, before;
} change;

typedef struct refusal {
    const strategy *of; /* NULL if there is none */
    int weight;         /* of several, the first of the weightiest is reported */
    bool searched;      /* the rule was tried at every other loop too */
    char loop[80], reason[400];
} refusal;

/* A part of a sequence after `auto`, and its rule if that can take the place of one of auto's steps. */
typedef struct amendment {
    const strategy *part, *call;
    bool is_used;
} amendment;

typedef VEC(amendment) amendments;

struct rewriter {
    arena *memory;
    const rewrite_request *request;
    version *now;
    VEC(change) changes;
    rewrite_result result;
    int last_identity, depth, plug_in_depth;
    int64_t steps_left, attempts_left;
    const strategy *longest_repeat; /* the one to blame if the budget runs out */
    int64_t most_rounds;
    refusal refusal;
    const strategy *calling; /* the rule that is being applied, and where */
    position calling_at;
    amendments amendments; /* while `auto` runs */
};

typedef struct checkpoint {
    version *version;
    int changes, steps, candidates, last_identity;
} checkpoint;

/* ---- rewriter.c ---- */

/* Each checkpoint is released once, after which the changes since are kept or undone. Returns `keep`. */
checkpoint rewriter_checkpoint(rewriter *rw);
bool rewriter_release(rewriter *rw, checkpoint point, bool keep);
void rewriter_spend(rewriter *rw, int64_t steps);

/* The loop's record, to change. */
ir_loop *rewriter_edit(rewriter *rw, const ir_node *loop);
void rewriter_reschedule(rewriter *rw, const ir_node *loop, const ir_schedule *schedule);

/* Checks `graph`, drops what is dead in it and makes that the present one. Nodes of the old graph are then invalid. */
void rewriter_replace(rewriter *rw, ir_graph *graph);

/* Each records why the present rule does not apply, and returns false. The second is for a loop that is simply not the
 * rule's kind, which is reported only if nothing else is. */
bool decline(rewriter *rw, const char *format, ...) PRINTF_LIKE(2, 3);
bool pass_over(rewriter *rw, const char *format, ...) PRINTF_LIKE(2, 3);

/* ---- positions.c ---- */

/* A position in the present graph. */
typedef struct site {
    ir_node *loop;
    ir_schedule schedule;
    int level;
    bool in_lanes;
} site;

void index_loops(rewriter *rw, version *indexed);
bool position_exists(const rewriter *rw, position at);

/* For a position that exists and is not the whole program. */
site site_at(const rewriter *rw, position at);
position position_of(const ir_node *loop, int level);

static inline ir_level *site_level(site *at)
{
    return &at->schedule.levels[at->level];
}

positions position_children(rewriter *rw, arena *memory, position at);

/* `at`, unless it is the whole program, and everything within it: parents first, or last if `bottom_up`. */
positions positions_within(rewriter *rw, arena *memory, position at, bool bottom_up);

/* `axis` is the one dimension of the loop that may answer to the name, or -1 for any. */
bool position_has_name(const rewriter *rw, position at, const char *name, int axis);

/* A name that picks out this position alone: with the loop's number if another loop has the name too, and then the
 * axis if that is still not enough. */
const char *position_name(const rewriter *rw, arena *memory, position at);

/* Whether vectorize or interleave has been applied to it; whether it runs inside the loops of its body. */
bool level_has_lanes(const ir_level *level);
bool level_is_sunk(const ir_level *level);
bool level_is_parallel(const ir_level *level);

/* The name of a level around, at or within the site that `test` holds for; NULL if there is none. */
const char *find_related_level(rewriter *rw, const site *at, bool (*test)(const ir_level *level));

/* ---- evaluate.c ---- */

/* On failure nothing has changed, and rw->refusal says why. */
bool evaluate(rewriter *rw, const strategy *s, position *at);
bool evaluate_text(rewriter *rw, position *at, const char *format, ...) PRINTF_LIKE(3, 4);

/* ---- auto/amend.c ---- */

/* False, with nothing changed, if the sequence has no `auto` or cannot be taken as amendments to it. */
bool evaluate_around_auto(rewriter *rw, const strategy *sequence, position *at);

/* The amendment that replaces this step of `auto`, or NULL. */
amendment *amendment_for(const rewriter *rw, const strategy *step, position at);

#endif
