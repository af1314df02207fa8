#include "rewrite/rewriter.h"

#include "base/limit.h"
#include "ir/clone.h"
#include "ir/verify.h"
#include "rewrite/fusion.h"
#include "rewrite/terms.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { STEPS_FOR_A_LOOP = 16, ATTEMPTS_FOR_A_STEP = 300, NODES_FOR_A_STEP = 2000 };

checkpoint rewriter_checkpoint(rewriter *rw)
{
    rw->now->checkpoints++;
    return (checkpoint){rw->now, rw->changes.count, rw->result.steps.count, rw->result.candidates.count,
                        rw->last_identity};
}

static void free_if_unneeded(const rewriter *rw, version *old)
{
    if (old && old != rw->now && old->checkpoints == 0) {
        ir_graph_free(old->graph);
        old->graph = NULL;
    }
}

bool rewriter_release(rewriter *rw, checkpoint point, bool keep)
{
    version *latest = rw->now;
    point.version->checkpoints--;
    if (!keep) {
        while (rw->changes.count > point.changes) {
            const change *undone = &rw->changes.at[--rw->changes.count];
            if (undone->in->graph)
                *undone->loop = undone->before;
        }
        rw->now = point.version;
        rw->result.steps.count = point.steps;
        rw->result.candidates.count = point.candidates;
        /* Later loops get the numbers that they would get if the recorded steps were run alone. */
        rw->last_identity = point.last_identity;
    }
    free_if_unneeded(rw, keep ? point.version : latest);
    return keep;
}

void rewriter_spend(rewriter *rw, int64_t steps)
{
    rw->steps_left -= steps;
    if (rw->steps_left >= 0 && --rw->attempts_left >= 0)
        return;
    if (!rw->longest_repeat)
        limit_exceeded(LIMIT_STEPS);
    source_fail(rw->longest_repeat->text, rw->longest_repeat->at, SCAN_ERROR_LIMIT,
                "the strategy is past its budget of %" PRId64 " steps: what is repeated here has succeeded %" PRId64
                " times, and must fail for the repetition to end; set SCAN_MAX_STEPS to raise the budget",
                limit_value(LIMIT_STEPS), rw->most_rounds);
}

ir_loop *rewriter_edit(rewriter *rw, const ir_node *loop)
{
    vec_push(rw->memory, rw->changes, ((change){rw->now, loop->loop, *loop->loop}));
    return loop->loop;
}

static void require_valid(const rewriter *rw, const char *fault)
{
    if (fault && rw->calling)
        source_fail(rw->calling->text, rw->calling->at, SCAN_ERROR_STRATEGY,
                    "the result of rule '%s' does not type-check: %s", rw->calling->rule->name, fault);
    if (fault)
        fail(SCAN_ERROR_INTERNAL, "rewriting has made a faulty program: %s", fault);
}

void rewriter_reschedule(rewriter *rw, const ir_node *loop, const ir_schedule *schedule)
{
    rewriter_edit(rw, loop)->marks.schedule = COPY_ARRAY(rw->memory, schedule, 1);
    require_valid(rw, ir_verify_loop(loop));
}

static void adopt_copy(rewriter *rw, const ir_graph *graph)
{
    version *old = rw->now, *fresh = NEW(rw->memory, version);
    fresh->graph = ir_simplified(rw->memory, graph);
    index_loops(rw, fresh);
    rw->now = fresh;
    free_if_unneeded(rw, old);
}

void rewriter_replace(rewriter *rw, ir_graph *graph)
{
    require_valid(rw, ir_verify(graph->memory, graph));
    rewriter_spend(rw, graph->node_count / NODES_FOR_A_STEP);
    bool is_new = graph != rw->now->graph;
    adopt_copy(rw, graph);
    if (is_new)
        ir_graph_free(graph);
}

static void note_refusal(rewriter *rw, int weight, const char *format, va_list arguments)
{
    if (rw->refusal.of && rw->refusal.weight >= weight)
        return;
    rw->refusal.of = rw->calling;
    rw->refusal.weight = weight;
    rw->refusal.searched = false;
    vsnprintf(rw->refusal.reason, sizeof rw->refusal.reason, format, arguments);
    bool at_loop = rw->calling_at.loop && position_exists(rw, rw->calling_at);
    snprintf(rw->refusal.loop, sizeof rw->refusal.loop, "%s",
             at_loop ? position_name(rw, rw->now->graph->memory, rw->calling_at) : "");
}

bool decline(rewriter *rw, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_refusal(rw, 2, format, arguments);
    va_end(arguments);
    return false;
}

bool pass_over(rewriter *rw, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_refusal(rw, rw->calling->rule && rw->calling->rule->reach != REACH_PREDICATE, format, arguments);
    va_end(arguments);
    return false;
}

static _Noreturn void report_refusal(const refusal *why)
{
    const strategy *s = why->of;
    if (!s->rule)
        source_fail(s->text, s->at, SCAN_ERROR_STRATEGY, "the strategy fails: %s", why->reason);
    if (!why->loop[0])
        source_fail(s->text, s->at, SCAN_ERROR_STRATEGY, "'%s' does not apply: %s", s->rule->name, why->reason);
    source_fail(s->text, s->at, SCAN_ERROR_STRATEGY, "'%s' does not apply to loop '%s'%s: %s", s->rule->name, why->loop,
                why->searched ? " or any other" : "", why->reason);
}

static bool skip_operand_mark(ir_cloner *c, ir_node *node)
{
    if (node->kind == IR_OPERAND)
        c->image[node->id] = ir_image(c, node->args[0]);
    return node->kind == IR_OPERAND;
}

/* Only rules need to know where a reduction's own operator begins. */
static void drop_operand_marks(rewriter *rw)
{
    if (!ir_region_has(rw->now->graph->body, IR_OPERAND))
        return;
    ir_cloner cloner = {0};
    ir_clone_begin(&cloner, rw->memory, rw->now->graph, false);
    cloner.hook = skip_operand_mark;
    rewriter_replace(rw, ir_clone_finish(&cloner));
}

rewrite_result rewrite(arena *memory, const rewrite_request *request)
{
    const strategy *chosen = strategy_parse(memory, request->strategy, request->origin);
    rewriter *rw = NEW(memory, rewriter);
    rw->memory = memory;
    rw->request = request;
    ir_graph for_target = *request->program->graph;
    for_target.math = request->machine->math;
    adopt_copy(rw, &for_target);
    int64_t allowed = limit_value(LIMIT_STEPS);
    rw->steps_left = (allowed < INT32_MAX ? allowed : INT32_MAX) + (int64_t)STEPS_FOR_A_LOOP * rw->last_identity;
    rw->attempts_left = ATTEMPTS_FOR_A_STEP * rw->steps_left;
    if (!evaluate(rw, chosen, &(position){0}))
        report_refusal(&rw->refusal);
    rw->calling = NULL;
    rw->steps_left = rw->attempts_left = INT64_MAX;
    drop_operand_marks(rw);
    inline_maps(rw, NULL, INLINE_SINGLE_USES);
    apply_fast_math(rw);
    rw->result.graph = rw->now->graph;
    rw->result.last = rw->now;
    return rw->result;
}

const char *rewrite_steps(arena *memory, const rewrite_result *rewritten)
{
    text all = {.memory = memory};
    vec_each (step, rewritten->steps)
        text_printf(&all, "%s%s", all.length ? "; " : "", *step);
    return all.length ? text_string(&all) : "id";
}
