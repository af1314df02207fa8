/* What the parts of `auto` share. */
#ifndef SCAN_REWRITE_RULES_AUTO_H
#define SCAN_REWRITE_RULES_AUTO_H

#include "rewrite/rules/rules.h"

enum {
    LONGEST_SHORT_LOOP = 7, /* one more would fill a vector */
    LARGEST_UNROLLED_NEST = 1500
};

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

/* The size of a loop with everything in it unrolled, if it is all short; otherwise too large. */
int64_t unrolled_size(const rewriter *rw, const ir_node *loop);

bool is_short(const ir_node *loop);

/* These four are about the loops within `loop`. Serial work is a long loop with no map of its own to take the lanes. */
bool has_long_loop(const rewriter *rw, const ir_node *loop);
bool has_serial_work(const rewriter *rw, const ir_node *loop);
bool has_data_dependent_loop(const rewriter *rw, const ir_node *loop);
bool inner_maps_take_lanes(const rewriter *rw, arena *memory, const ir_node *loop);

/* The reads of fields in one iteration, with short inner loops unrolled. */
int64_t count_streams(const rewriter *rw, const ir_node *loop);

/* Returns whether the map has taken the lanes, or they are taken already. */
bool schedule_map(rewriter *rw, ir_node *loop, bool in_threads);

#endif
