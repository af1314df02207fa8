/* What an application's rule sees. No failure unwinds through its code: an error is kept until it returns. */
#include "ir/graph.h"
#include "rewrite/access.h"
#include "rewrite/rules/rules.h"
#include "rewrite/terms.h"
#include "rewrite/trips.h"

#include <stdio.h>

/* Each call passes through the application's code and a guard, which take far more stack than a combinator. */
enum { DEEPEST_PLUG_INS = 64 };

struct scan_loop {
    rewriter *rw;
    const strategy *call;
    position at;
    ir_graph *terms; /* the graph that new terms go into, during scan_loop_replace */
    refusal earlier; /* from before the rule was called */
    bool has_reason;
    scan_status status;
    char message[ERROR_MESSAGE_BYTES];
};

/* The arguments and the answer of one public call. */
typedef struct request {
    scan_loop *loop;
    const char *words;
    int64_t number;
    double value;
    int count;
    scan_term *const *operands;
    scan_replacer *replacer;
    void *context;
    ir_node *term;
} request;

#define misuse(loop, format, ...)                                                               \
    source_fail((loop)->call->text, (loop)->call->at, SCAN_ERROR_STRATEGY, "rule '%s' " format, \
                (loop)->call->rule->name, __VA_ARGS__)

static void rethrow(const scan_loop *loop)
{
    if (loop->status)
        fail(loop->status, "%s", loop->message);
}

/* Says whether the request has run to its end. */
static bool run_request(void (*work)(void *), request *e)
{
    scan_loop *loop = e->loop;
    if (!loop || loop->status)
        return false;
    loop->rw->calling = loop->call;
    loop->rw->calling_at = loop->at;
    if ((loop->status = error_guard(work, e)))
        snprintf(loop->message, sizeof loop->message, "%s", error_message());
    return loop->status == SCAN_OK;
}

bool apply_plug_in(rewriter *rw, position *at, const strategy *call)
{
    scan_loop *loop = NEW(rw->now->graph->memory, scan_loop);
    *loop = (scan_loop){rw, call, *at, .earlier = rw->refusal};
    if (++rw->plug_in_depth > DEEPEST_PLUG_INS)
        misuse(loop, "is past its budget: rules have called each other %d deep", DEEPEST_PLUG_INS);
    const char *name = position_name(rw, rw->now->graph->memory, *at);
    bool applied = call->rule->plug_in(loop, call->count, call->words, call->rule->context);
    rw->plug_in_depth--;
    rethrow(loop);
    rw->calling = call;
    rw->calling_at = *at = loop->at;
    if (applied)
        return true;
    if (!loop->has_reason)
        pass_over(rw, "it has declined");
    /* What the rule did is about to be undone, so its loop goes by the name that it had. */
    if (rw->refusal.of == call && rw->refusal.weight > (loop->earlier.of ? loop->earlier.weight : 0))
        snprintf(rw->refusal.loop, sizeof rw->refusal.loop, "%s", name);
    return false;
}

/* Of the reasons that arise in one call of a rule, the last is the one that it fails for. */
static void forget_reasons(scan_loop *loop)
{
    loop->rw->refusal = loop->earlier;
    loop->has_reason = false;
}

static void note_reason(void *context)
{
    request *e = context;
    forget_reasons(e->loop);
    decline(e->loop->rw, "%s", e->words ? e->words : "it has declined");
    e->loop->has_reason = true;
}

bool scan_loop_decline(scan_loop *loop, const char *reason)
{
    run_request(note_reason, &(request){loop, .words = reason});
    return false;
}

static void require_whole_graph(const scan_loop *loop)
{
    if (loop->terms)
        misuse(loop, "%s", "cannot rewrite the loop from inside a replacer");
}

static void run_strategy(void *context)
{
    request *e = context;
    rewriter *rw = e->loop->rw;
    require_whole_graph(e->loop);
    const strategy *s =
        strategy_parse(rw->memory, arena_string(rw->memory, e->words ? e->words : ""), e->loop->call->rule->name);
    forget_reasons(e->loop);
    e->number = evaluate(rw, s, &e->loop->at);
    if (e->number)
        forget_reasons(e->loop);
    e->loop->has_reason = !e->number;
}

bool scan_loop_apply(scan_loop *loop, const char *string)
{
    request e = {loop, .words = string};
    return run_request(run_strategy, &e) && e.number;
}

static int64_t depth_of(const site *at)
{
    int64_t depth = at->level + at->in_lanes;
    for (const ir_node *outer = enclosing_loop(at->loop); outer; outer = enclosing_loop(outer))
        depth += schedule_of(outer).count;
    return depth;
}

static int64_t extent_of(site *at)
{
    const ir_level *level = site_level(at);
    if (at->in_lanes)
        return level_lanes(level);
    bool is_whole = level->axis < SCAN_MAX_RANK && schedule_depth(&at->schedule, at->level) == 0 && !level->automatic;
    if (!is_whole || ir_lo(at->loop, level->axis)->kind != IR_CONST || ir_hi(at->loop, level->axis)->kind != IR_CONST)
        return -1;
    int64_t count = most_iterations(at->loop, level->axis), step = level->step * level_lanes(level);
    return count < 0 ? -1 : (count + step - 1) / step;
}

static void read_property(void *context)
{
    request *e = context;
    rewriter *rw = e->loop->rw;
    int64_t property = e->number;
    e->number = -1;
    if (!position_exists(rw, e->loop->at))
        return;
    site at = site_at(rw, e->loop->at);
    e->words = position_name(rw, rw->memory, e->loop->at);
    if (property == SCAN_LOOP_CONTIGUOUS) {
        accesses all = find_accesses(rw, rw->now->graph->memory, at.loop);
        e->number = is_contiguous_dim(&all, at.loop, schedule_fastest_dim(&at.schedule, site_level(&at)->axis));
    }
    switch (property) {
    case SCAN_LOOP_STATES: e->number = at.loop->loop->states; break;
    case SCAN_LOOP_EXTENT: e->number = extent_of(&at); break;
    case SCAN_LOOP_DEPTH: e->number = depth_of(&at); break;
    case SCAN_LOOP_OPERATIONS: e->number = ir_region_size(ir_body(at.loop)); break;
    case SCAN_LOOP_LANES: e->number = level_lanes(site_level(&at)); break;
    case SCAN_LOOP_HOST_LANES: e->number = natural_lanes(rw, at.loop); break;
    default: break;
    }
}

int64_t scan_loop_get(scan_loop *loop, scan_loop_property property)
{
    request e = {loop, .number = property};
    return run_request(read_property, &e) ? e.number : -1;
}

const char *scan_loop_name(scan_loop *loop)
{
    request e = {loop, .words = "", .number = -1};
    run_request(read_property, &e);
    return e.words;
}

static ir_node *offer_term(ir_graph *graph, const ir_node *original, ir_node *term, void *context)
{
    request *e = context;
    scan_loop *loop = e->loop;
    if (!ir_encloses(ir_body(loop->rw->now->by_identity[loop->at.loop]), original->region))
        return NULL;
    loop->terms = graph;
    ir_node *other = (ir_node *)e->replacer(loop, (scan_term *)term, e->context);
    loop->terms = NULL;
    rethrow(loop);
    if (other && (other->dtype != term->dtype || !ir_encloses(other->region, graph->current)))
        misuse(loop, "has a result that does not type-check: it replaces a value of %s with %s",
               scan_dtype_name(term->dtype),
               other->dtype != term->dtype ? scan_dtype_name(other->dtype) : "one from another scope");
    return other;
}

static void run_replacer(void *context)
{
    request *e = context;
    require_whole_graph(e->loop);
    e->number = e->replacer && position_exists(e->loop->rw, e->loop->at) && replace_terms(e->loop->rw, offer_term, e);
}

bool scan_loop_replace(scan_loop *loop, scan_replacer *replacer, void *context)
{
    request e = {loop, .replacer = replacer, .context = context};
    return run_request(run_replacer, &e) && e.number;
}

scan_dtype scan_term_dtype(const scan_term *term)
{
    return term ? ((const ir_node *)term)->dtype : SCAN_BOOL;
}

bool scan_term_is(const scan_term *term, scan_op op)
{
    return term && scan_op_name(op) && ir_is_op((const ir_node *)term, (ir_op)op);
}

scan_term *scan_term_operand(const scan_term *term, int which)
{
    const ir_node *node = (const ir_node *)term;
    return node && node->kind == IR_OP && which >= 0 && which < node->count ? (scan_term *)node->args[which] : NULL;
}

bool scan_term_constant(const scan_term *term, double *value)
{
    const ir_node *node = (const ir_node *)term;
    if (node && node->kind == IR_CONST && value)
        *value = scalar_cast(node->value, node->dtype, SCAN_F64).f64;
    return node && node->kind == IR_CONST;
}

static void make_number(void *context)
{
    request *e = context;
    if (!e->loop->terms || !scan_dtype_name((scan_dtype)e->number))
        misuse(e->loop, "%s", "can make a number only inside a replacer, and of an element type");
    e->term = ir_float(e->loop->terms, (scan_dtype)e->number, e->value);
}

scan_term *scan_term_number(scan_loop *loop, scan_dtype dtype, double value)
{
    request e = {loop, .number = dtype, .value = value};
    run_request(make_number, &e);
    return (scan_term *)e.term;
}

static void make_operation(void *context)
{
    request *e = context;
    ir_op op = (ir_op)e->number;
    if (!e->loop->terms || !scan_op_name((scan_op)e->number) || e->count != op_table[op].arity || !e->operands)
        misuse(e->loop, "%s", "can apply an operation only inside a replacer, and to as many operands as it takes");
    ir_node *operands[OP_MOST_OPERANDS] = {0};
    for (int i = e->count - 1; i >= 0; i--) {
        const ir_node *own = operands[i] = (ir_node *)e->operands[i];
        bool fits = own && ir_encloses(own->region, e->loop->terms->current) &&
                    (op == OP_SELECT && i == 0
                         ? own->dtype == SCAN_BOOL
                         : own->dtype == operands[e->count - 1]->dtype && op_accepts_dtype(op, own->dtype));
        if (!fits)
            misuse(e->loop, "has a result that does not type-check: operand %d does not fit '%s'", i + 1,
                   op_table[op].spelling);
    }
    e->term = ir_apply(e->loop->terms, op, operands);
}

scan_term *scan_term_apply(scan_loop *loop, scan_op op, int count, scan_term *const *operands)
{
    request e = {loop, .number = op, .count = count, .operands = operands};
    run_request(make_operation, &e);
    return (scan_term *)e.term;
}
