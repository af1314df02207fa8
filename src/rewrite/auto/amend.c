/* A sequence with `auto` in it. Schedules before it would keep loops apart, so fusion goes first; and a rule after it
 * takes the place of the step of the same kind that `auto` would have chosen. If the sequence fails that way, it runs
 * as it is written. */
#include "rewrite/auto/auto.h"

#include <string.h>

static bool sets_mode(const rule *r)
{
    return r == &map_par_rule || r == &map_seq_rule || r == &unroll_rule;
}

/* The rule of a part that is `rule` or `rule @ loop(name)`, and can amend; or NULL. */
static const strategy *amending_call(const strategy *part)
{
    const strategy *call = part->kind == STRATEGY_AT_LOOP ? part->parts.at[0] : part;
    const rule *r = call->kind == STRATEGY_RULE ? call->rule : NULL;
    bool amends = r == &without_rule || r == &split_rule || r == &vectorize_rule || r == &interleave_rule ||
                  r == &prefetch_rule || r == &stream_rule || (sets_mode(r) && call != part);
    return amends ? call : NULL;
}

/* A name stands for every level that its dimension is split into. */
static bool is_at(const rewriter *rw, const strategy *part, position at)
{
    if (part->kind != STRATEGY_AT_LOOP)
        return true;
    if (!at.loop || (part->numbers[0] && part->numbers[0] != at.loop))
        return false;
    const char *inner = arena_format(rw->memory, "%s.in", part->words[0]);
    int axis = (int)part->numbers[1] - 1;
    return position_has_name(rw, at, part->words[0], axis) || position_has_name(rw, at, inner, axis);
}

/* Of the splits, only a tile's width is a choice. */
static bool is_same_kind(const strategy *given, const strategy *step)
{
    if (given->rule == &without_rule)
        return strcmp(given->words[0], step->rule->name) == 0;
    if (given->rule == &split_rule)
        return step->rule == &split_rule && step->numbers[0] == ARGUMENT_AUTO;
    return given->rule == step->rule || (sets_mode(given->rule) && sets_mode(step->rule));
}

amendment *amendment_for(const rewriter *rw, const strategy *step, position at)
{
    vec_each (each, rw->amendments)
        if (each->call == step)
            return NULL;
    vec_each (each, rw->amendments)
        if (each->call && is_same_kind(each->call, step) && is_at(rw, each->part, at))
            return each;
    return NULL;
}

static bool changes_only_schedules(const rewriter *rw, checkpoint since)
{
    if (rw->now != since.version) /* then some of the changed loops may be gone */
        return false;
    for (const change *each = rw->changes.at + since.changes; each < rw->changes.at + rw->changes.count; each++) {
        loop_marks before = each->before.marks, after = each->loop->marks;
        if (before.stored != after.stored || before.fast_math != after.fast_math)
            return false;
    }
    return true;
}

static bool evaluate_all(rewriter *rw, const strategy *const *parts, int count, position *at)
{
    for (int i = 0; i < count; i++)
        if (!evaluate(rw, parts[i], at))
            return false;
    return true;
}

/* Fuses before the last of the parts that only choose schedules. What a part does shows only once it has run. */
static bool evaluate_after_fusion(rewriter *rw, const strategy *const *parts, int count, position *at)
{
    checkpoint run = rewriter_checkpoint(rw);
    position start = *at;
    int first = 0;
    for (int i = 0; i < count; i++) {
        if (!evaluate(rw, parts[i], at))
            return rewriter_release(rw, run, false);
        if (changes_only_schedules(rw, run))
            continue;
        rewriter_release(rw, run, true);
        run = rewriter_checkpoint(rw);
        start = *at;
        first = i + 1;
    }
    if (rewriter_release(rw, run, rw->changes.count == run.changes))
        return true;
    *at = start;
    fuse_and_share_long_loops(rw, at);
    return evaluate_all(rw, parts + first, count - first, at);
}

static bool evaluate_amended(rewriter *rw, const strategy *sequence, int where, position *at)
{
    const strategy *const *parts = sequence->parts.at;
    amendments after = {0};
    for (int i = where + 1; i < sequence->parts.count; i++)
        vec_push(rw->memory, after, ((amendment){parts[i], amending_call(parts[i]), false}));
    if (!evaluate_after_fusion(rw, parts, where, at))
        return false;
    rw->amendments = after;
    bool succeeded = evaluate(rw, parts[where], at);
    rw->amendments = (amendments){0};
    vec_each (each, after)
        succeeded = succeeded && (each->is_used || evaluate(rw, each->part, at));
    return succeeded;
}

bool evaluate_around_auto(rewriter *rw, const strategy *sequence, position *at)
{
    int where = 0;
    while (where < sequence->parts.count && sequence->parts.at[where]->rule != &auto_rule)
        where++;
    if (where == sequence->parts.count)
        return false;
    position moved = *at;
    refusal earlier = rw->refusal;
    checkpoint before = rewriter_checkpoint(rw);
    bool succeeded = rewriter_release(rw, before, evaluate_amended(rw, sequence, where, &moved));
    *at = succeeded ? moved : *at;
    rw->refusal = earlier;
    return succeeded;
}

/* Where `auto` has no such step there is nothing to leave out, so that one string serves every layout. */
static bool check_name(rewriter *rw, position *at, const strategy *call)
{
    (void)at;
    suggestion nearest = {.wanted = call->words[0]};
    if (!rule_named(call->words[0], &nearest))
        return decline(rw, "there is no rule '%s'%s", call->words[0], suggestion_phrase(&nearest));
    vec_each (step, rw->result.steps)
        if (strncmp(*step, call->words[0], strcspn(*step, "( ")) == 0 && !call->words[0][strcspn(*step, "( ")] &&
            !at->loop)
            return decline(rw, "it leaves out only steps of an 'auto' that comes before it in the same sequence");
    return true;
}

const rule without_rule = {"without",
                           "w",
                           "without(rule)",
                           "After auto, leave out its steps of that rule",
                           REACH_PROGRAM,
                           .apply = check_name,
                           .is_composite = true,
                           .gives_way = true};
