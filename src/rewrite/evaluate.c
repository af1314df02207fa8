/* What each combinator does. A traversal lists its positions first, and passes over any that a rewrite has removed. */
#include "base/limit.h"
#include "rewrite/rewriter.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_EVALUATION = 2000, MOST_NAMES_LISTED = 24 };

static bool refuse_as(rewriter *rw, const strategy *s, const char *reason)
{
    rw->calling = s;
    rw->calling_at = (position){0};
    return pass_over(rw, "%s", reason);
}

static const char *describe_call(rewriter *rw, const strategy *call, position at)
{
    text out = {.memory = rw->memory};
    text_printf(&out, "%s", call->rule->name);
    for (int i = 0; i < call->count; i++)
        text_printf(&out, "%s%s%s", i ? ", " : "(", call->words[i], i + 1 == call->count ? ")" : "");
    if (at.loop)
        text_printf(&out, " @ loop(%s)", position_name(rw, rw->memory, at));
    return text_string(&out);
}

static bool apply_rule(rewriter *rw, const strategy *call, position *at)
{
    amendment *other = amendment_for(rw, call, *at);
    if (other) {
        bool omits = other->call->rule->is_composite, replaces = !omits && apply_rule(rw, other->call, at);
        other->is_used = other->is_used || omits || replaces;
        if (omits || replaces)
            return replaces;
    }
    const rule *called = call->rule;
    rw->calling = call;
    rw->calling_at = *at;
    if (called->reach == REACH_PREDICATE || called->is_composite)
        return called->apply(rw, at, call);
    /* The step names the loop as it was, so the old graph is kept until the rule has succeeded. */
    checkpoint before = rewriter_checkpoint(rw);
    position start = *at;
    ir_loop *loop = at->loop ? rw->now->by_identity[at->loop]->loop : NULL, earlier = loop ? *loop : (ir_loop){0};
    bool applied = called->apply(rw, at, call);
    if (applied) {
        version *after = rw->now;
        ir_loop later = loop ? *loop : earlier;
        rw->now = before.version;
        if (loop)
            *loop = earlier;
        const char *step = describe_call(rw, call, start);
        if (loop)
            *loop = later;
        rw->now = after;
        rw->result.steps.count = before.steps;
        vec_push(rw->memory, rw->result.steps, step);
        rewriter_spend(rw, 1);
    }
    return rewriter_release(rw, before, applied);
}

typedef enum wanted { FIRST_SUCCESS, ANY_SUCCESS, EVERY_SUCCESS } wanted;

/* Tries `s` at each position, and moves `*at` along if it is one of them. */
static bool evaluate_at_each(rewriter *rw, const strategy *s, const positions *places, wanted goal, position *at)
{
    bool any = false;
    vec_each (place, *places) {
        position moved = *place;
        if (!position_exists(rw, moved))
            continue;
        if (goal == EVERY_SUCCESS)
            rw->refusal.of = NULL;
        bool succeeded = evaluate(rw, s, &moved);
        if (succeeded && place->loop == at->loop && place->tag == at->tag && place->in_lanes == at->in_lanes)
            *at = moved;
        any = any || succeeded;
        if (succeeded ? goal == FIRST_SUCCESS : goal == EVERY_SUCCESS)
            return succeeded;
    }
    return any || goal == EVERY_SUCCESS;
}

static bool report_missing_loop(rewriter *rw, arena *memory, const strategy *s, const positions *all)
{
    text names = {.memory = memory};
    suggestion nearest = {.wanted = s->words[0]};
    for (int i = 0; i < all->count; i++) {
        const char *name = position_name(rw, memory, all->at[i]);
        suggestion_offer(&nearest, arena_substring(memory, name, strcspn(name, ":")));
        if (i <= MOST_NAMES_LISTED)
            text_printf(&names, "%s%s", i ? ", " : "", i < MOST_NAMES_LISTED ? name : "...");
    }
    rw->calling = s;
    rw->calling_at = (position){0};
    return decline(rw, "there is no loop '%s%s%s'%s%s%s", s->words[0],
                   s->numbers[0] ? arena_format(memory, ":%d", (int)s->numbers[0]) : "",
                   s->numbers[1] ? arena_format(memory, ":%d", (int)s->numbers[1] - 1) : "",
                   all->count ? " among " : ", nor any other", text_string(&names), suggestion_phrase(&nearest));
}

static bool evaluate_at_loop(rewriter *rw, arena *memory, const strategy *s, position *at)
{
    int identity = (int)s->numbers[0];
    positions matches = {0}, candidates = {0};
    if (!identity || at->loop)
        candidates = positions_within(rw, memory, *at, false);
    else if (identity < rw->now->identities && rw->now->by_identity[identity])
        candidates = positions_within(rw, memory, position_of(rw->now->by_identity[identity], 0), false);
    vec_each (each, candidates)
        if ((!identity || each->loop == identity) && position_has_name(rw, *each, s->words[0], (int)s->numbers[1] - 1))
            vec_push(memory, matches, *each);
    if (matches.count)
        return evaluate_at_each(rw, s->parts.at[0], &matches, EVERY_SUCCESS, at);
    candidates = positions_within(rw, memory, *at, false);
    return report_missing_loop(rw, memory, s, &candidates);
}

static bool traverse(rewriter *rw, arena *memory, const strategy *s, position *at)
{
    if (s->kind == STRATEGY_AT_LOOP)
        return evaluate_at_loop(rw, memory, s, at);
    bool on_children = s->kind == STRATEGY_ONE || s->kind == STRATEGY_SOME || s->kind == STRATEGY_ALL;
    positions places = on_children ? position_children(rw, memory, *at)
                                   : positions_within(rw, memory, *at, s->kind == STRATEGY_BOTTOM_UP);
    wanted goal = s->kind == STRATEGY_ALL                                   ? EVERY_SUCCESS
                  : s->kind == STRATEGY_SOME || s->kind == STRATEGY_TRY_ALL ? ANY_SUCCESS
                                                                            : FIRST_SUCCESS;
    const strategy *tried = s->kind == STRATEGY_RULE ? s : s->parts.at[0];
    if (evaluate_at_each(rw, tried, &places, goal, at) || s->kind == STRATEGY_TRY_ALL)
        return true;
    if (rw->refusal.of == tried && !on_children && !at->loop && places.count > 1)
        rw->refusal.searched = true;
    return refuse_as(rw, s, "there is no loop to try");
}

static bool evaluate_parts(rewriter *rw, const strategy *s, position *at)
{
    bool all_needed = s->kind == STRATEGY_SEQUENCE;
    refusal earlier = rw->refusal;
    vec_each (part, s->parts) {
        if (evaluate(rw, *part, at) != all_needed)
            return !all_needed;
        if (all_needed)
            rw->refusal = earlier;
    }
    return all_needed;
}

static void evaluate_repeat(rewriter *rw, const strategy *s, position *at)
{
    for (int64_t rounds = 1; evaluate(rw, s->parts.at[0], at); rounds++) {
        if (rounds > rw->most_rounds) {
            rw->most_rounds = rounds;
            rw->longest_repeat = s;
        }
        rewriter_spend(rw, 1);
    }
}

/* What was refused on the operand's way to its outcome is not the reason for this one. */
static bool evaluate_not(rewriter *rw, const strategy *s, position *at)
{
    refusal earlier = rw->refusal;
    bool holds = evaluate(rw, s->parts.at[0], at);
    rw->refusal = earlier;
    return !holds || refuse_as(rw, s, "what 'not' negates has succeeded");
}

static bool evaluate_kind(rewriter *rw, const strategy *s, position *at)
{
    switch (s->kind) {
    case STRATEGY_ID: return true;
    case STRATEGY_FAIL: return refuse_as(rw, s, "it has reached 'fail'");
    case STRATEGY_SEQUENCE: return evaluate_around_auto(rw, s, at) || evaluate_parts(rw, s, at);
    case STRATEGY_CHOICE: return evaluate_parts(rw, s, at);
    case STRATEGY_TRY: evaluate(rw, s->parts.at[0], at); return true;
    case STRATEGY_REPEAT: evaluate_repeat(rw, s, at); return true;
    case STRATEGY_NOT: return evaluate_not(rw, s, at);
    default: break;
    }
    if (!position_exists(rw, *at))
        return refuse_as(rw, s, "an earlier rule has removed the loop");
    if (s->kind == STRATEGY_RULE && (at->loop || s->rule->reach == REACH_PROGRAM))
        return apply_rule(rw, s, at);
    arena *memory = arena_new(rw->memory);
    bool succeeded = traverse(rw, memory, s, at);
    arena_free(memory);
    return succeeded;
}

bool evaluate(rewriter *rw, const strategy *s, position *at)
{
    rewriter_spend(rw, 0);
    if (++rw->depth > DEEPEST_EVALUATION)
        fail(SCAN_ERROR_STRATEGY, "the strategy is past its budget: rules have called each other %d deep",
             DEEPEST_EVALUATION);
    position moved = *at;
    checkpoint before = rewriter_checkpoint(rw);
    bool succeeded = rewriter_release(rw, before, evaluate_kind(rw, s, &moved));
    rw->depth--;
    if (succeeded)
        *at = moved;
    return succeeded;
}

bool evaluate_text(rewriter *rw, position *at, const char *format, ...)
{
    char string[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(string, sizeof string, format, arguments);
    va_end(arguments);
    return evaluate(rw, strategy_parse_built_in(rw->memory, arena_string(rw->memory, string)), at);
}
