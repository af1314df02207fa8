/* The rules that say how a loop runs, and the predicates. */
#include "rewrite/rules/rules.h"

enum { MOST_COPIES = 1024 };

bool require_map(rewriter *rw, const site *at)
{
    const ir_loop *loop = at->loop->loop;
    if (loop->kind == LOOP_MAP)
        return true;
    if (loop->states && ir_state(at->loop, 0)->name)
        return pass_over(rw, "it is a %s, and each level needs the state '%s' from the one before",
                         ir_loop_kind_name(loop->kind), ir_state(at->loop, 0)->name);
    return pass_over(rw, "it is a %s, whose state passes from each iteration to the next",
                     ir_loop_kind_name(loop->kind));
}

bool require_real_loop(rewriter *rw, const site *at)
{
    return !at->in_lanes || pass_over(rw, "it is already decided: its iterations are the lanes of a vector");
}

static bool decide(rewriter *rw, site *at, level_mode mode)
{
    ir_level *level = site_level(at);
    if (!require_real_loop(rw, at))
        return false;
    if (level->mode != MODE_UNDECIDED)
        return decline(rw, "it is already decided: it is %s", level->mode == MODE_PARALLEL ? "parallel" : "sequential");
    level->mode = mode;
    return true;
}

/* Threads take whole tiles of a loop that runs inside its body's loops. */
static bool map_par(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (!require_map(rw, &at) || !decide(rw, &at, MODE_PARALLEL))
        return false;
    site_level(&at)->peeled[0] = site_level(&at)->peeled[1] = 0;
    return (!site_level(&at)->sunk || split_level(rw, &at, ARGUMENT_AUTO)) && commit(rw, &at);
}

static bool map_seq(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    return require_map(rw, &at) && decide(rw, &at, MODE_SEQUENTIAL) && commit(rw, &at);
}

static bool reduce_seq(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (at.loop->loop->kind != LOOP_REDUCE)
        return pass_over(rw, "it is a %s, not a reduce", ir_loop_kind_name(at.loop->loop->kind));
    return decide(rw, &at, MODE_SEQUENTIAL) && commit(rw, &at);
}

static bool unroll(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (at.loop->loop->kind == LOOP_WHILE)
        return decline(rw, "a while loop has no count of iterations to divide");
    if (call->numbers[0] > MOST_COPIES)
        source_fail(call->text, call->at, SCAN_ERROR_STRATEGY, "'unroll' is past its budget: the limit is %d copies",
                    MOST_COPIES);
    site_level(&at)->unroll = (int)call->numbers[0];
    return decide(rw, &at, MODE_SEQUENTIAL) && commit(rw, &at);
}

const rule map_par_rule = {"mapPar", "", "mapPar", "Share a map's iterations among threads", .apply = map_par};
const rule map_seq_rule = {"mapSeq", "", "mapSeq", "Run a map's iterations in order, on one thread", .apply = map_seq};
const rule reduce_seq_rule = {"reduceSeq", "", "reduceSeq", "Run a reduction in order, on one thread",
                              .apply = reduce_seq};
const rule unroll_rule = {"unroll", "n", "unroll(n)", "Run a loop in order, with n copies of its body",
                          .apply = unroll};

static bool has_kind(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    const rule *asked = call->rule;
    loop_kind wanted = asked == &is_map_rule      ? LOOP_MAP
                       : asked == &is_reduce_rule ? LOOP_REDUCE
                       : asked == &is_scan_rule   ? LOOP_SCAN
                                                  : LOOP_FOLD;
    if (at.loop->loop->kind != wanted)
        return pass_over(rw, "it is a %s", ir_loop_kind_name(at.loop->loop->kind));
    bool decided = at.in_lanes || site_level(&at)->mode != MODE_UNDECIDED;
    return wanted == LOOP_SCAN || wanted == LOOP_FOLD || !decided || pass_over(rw, "it is already decided");
}

const rule is_map_rule = {"isMap", "", "isMap", "Predicate: an undecided map", REACH_PREDICATE, .apply = has_kind};
const rule is_reduce_rule = {"isReduce",       "", "isReduce", "Predicate: an undecided reduction", REACH_PREDICATE,
                             .apply = has_kind};
const rule is_scan_rule = {"isScan", "", "isScan", "Predicate: a scan", REACH_PREDICATE, .apply = has_kind};
const rule is_fold_rule = {"isFold", "", "isFold", "Predicate: a fold", REACH_PREDICATE, .apply = has_kind};
