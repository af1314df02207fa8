/* The built-in rules. Each reads as its legality and then its effect; only `auto` and fuseAll weigh profit. */
#ifndef SCAN_REWRITE_RULES_RULES_H
#define SCAN_REWRITE_RULES_RULES_H

#include "ir/print.h"
#include "rewrite/rewriter.h"

#define RULE(id) extern const rule id##_rule;
#include "rewrite/rules/rules.def"

bool apply_plug_in(rewriter *rw, position *at, const strategy *call);

/* Declines, naming the state, unless the iterations are independent. */
bool require_map(rewriter *rw, const site *at);

/* Declines at the lanes of a vectorised loop, which are no loop in the code. */
bool require_real_loop(rewriter *rw, const site *at);

/* Declines unless the loop is as the program wrote it, and so can be replaced by others. */
bool require_whole_loop(rewriter *rw, const site *at);

/* Splits the site's level in its copy of the schedule. `width` may be ARGUMENT_AUTO. */
bool split_level(rewriter *rw, site *at, int64_t width);

/* Stores the site's schedule, and returns true. */
static inline bool commit(rewriter *rw, const site *at)
{
    rewriter_reschedule(rw, at->loop, &at->schedule);
    return true;
}

/* Whether a level is shared among a work-group's items, and whether a site is within a work-group. */
bool level_is_over_items(const ir_level *level);
bool is_in_group(const site *at);

/* How many of a map's inner loops prefixToScan would take along that dimension. */
int count_prefixes(rewriter *rw, const ir_node *map, int dim);

/* Projects a loop and those within it; or, with NULL, all. Returns whether anything was dropped. */
bool project_within(rewriter *rw, ir_node *loop);

/* Applies foldToMap to a loop, or to those within it; NULL is the whole program. Returns whether any has changed. */
bool folds_to_maps(rewriter *rw, const ir_node *loop, bool within);

#endif
