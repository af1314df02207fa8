/* A summary holds what the loop's own body makes of a few chosen states, which tells what it makes of any:
 *
 *   sum, product, min, max   from the operator's identity
 *   copy, clamp, bool        from the lowest value and from the highest
 *   affine                   from zero; and without its constant terms, from each unit vector
 *
 * A reduction's own operator has no known identity, so its summary is whether there was an element, and their total. */
#include "rewrite/summary.h"

#include <math.h>

/* The runs of the body, in the summary's order. Run RUN_UNIT + j starts from the unit vector of state j. */
enum { RUN_BASE, RUN_HIGHEST, RUN_UNIT };
enum { TWO_POINT_FORMS = FORM_COPY | FORM_CLAMP | FORM_TOTAL };

static int state_count(const summariser *s)
{
    return s->base.loop->loop->states;
}

static bool has_value(const summariser *s, int run, int state)
{
    unsigned form = s->steps.forms[state];
    if (run < RUN_UNIT)
        return run == RUN_BASE || (form & TWO_POINT_FORMS);
    return form == FORM_AFFINE && (s->steps.reads[state] >> (run - RUN_UNIT) & 1);
}

/* The summary's values for one run, by state; NULL where it has none. */
static ir_nodes values_of_run(const summariser *s, ir_nodes summary, int run)
{
    ir_nodes values = nodes_of(&s->base, summary.at, state_count(s));
    for (int each = 0, at = 0; each <= run; each++)
        for (int i = 0; i < values.count; i++)
            values.at[i] = has_value(s, each, i) ? summary.at[at++] : NULL;
    return values;
}

/* Integers saturate, and -0.0 is the only float that changes no sum. */
static scalar start_of(const summariser *s, int run, int state, scan_dtype dtype)
{
    unsigned form = s->steps.forms[state];
    if (dtype == SCAN_BOOL)
        return (scalar){run == RUN_HIGHEST};
    double value = run >= RUN_UNIT                            ? (run - RUN_UNIT == state ? 1 : 0)
                   : run == RUN_HIGHEST || form == FORM_LEAST ? INFINITY
                   : form == FORM_PRODUCT                     ? 1
                   : form & (FORM_SUM | FORM_AFFINE)          ? -0.0
                                                              : -INFINITY;
    return scalar_cast((scalar){.f64 = value}, SCAN_F64, dtype);
}

ir_nodes empty_summary(summariser *s, ir_nodes states)
{
    replacement *r = &s->base;
    if (s->steps.is_declared)
        return nodes_of(r, (ir_node *[]){ir_bool(r->cloner.to, false), filled_like(r, states.at[0], (scalar){0})}, 2);
    ir_nodes summary = {0};
    for (int run = 0; run < RUN_UNIT + states.count; run++)
        for (int i = 0; i < states.count; i++)
            if (has_value(s, run, i))
                vec_push(r->cloner.scratch, summary,
                         filled_like(r, states.at[i], start_of(s, run, i, states.at[i]->dtype)));
    return summary;
}

static bool is_affine(const summariser *s, const ir_node *node)
{
    return s->steps.of[node->id].states && !(s->steps.of[node->id].lost & FORM_AFFINE);
}

/* The image of a term of an affine value, which is zero for a constant term. */
static ir_node *linear_image(const summariser *s, const ir_node *term)
{
    const ir_cloner *c = &s->base.cloner;
    return s->steps.of[term->id].states ? ir_image(c, term) : ir_const(c->to, term->dtype, (scalar){0});
}

static void copy_linear_branch(summariser *s, const ir_node *node)
{
    replacement *r = &s->base;
    ir_cloner *c = &r->cloner;
    ir_nodes results[2] = {{0}};
    ir_region *taken = NULL;
    begin_branch(r);
    for (int side = 0; side < 2; side++) {
        taken = side ? begin_otherwise(r, results[0]) : NULL;
        ir_clone_nodes(c, node->regions[side]);
        for (int i = 0; i < node->result_count; i++) {
            const ir_node *result = node->results[i], *value = node->regions[side]->results.at[i];
            if (c->live[result->id])
                vec_push(c->scratch, results[side],
                         is_affine(s, result) && !value->rank ? linear_image(s, value) : ir_image(c, value));
        }
    }
    ir_node **merged = end_branch(r, ir_image(c, node->args[0]), taken, results[1]).at;
    for (int i = 0; i < node->result_count; i++)
        if (c->live[node->results[i]->id])
            c->image[node->results[i]->id] = *merged++;
}

/* NULL if the operation has no constant term to lose. */
static ir_node *linear_operation(const summariser *s, const ir_node *node)
{
    const ir_cloner *c = &s->base.cloner;
    const ir_node *a = node->args[0], *b = node->args[node->count > 1], *last = node->args[node->count - 1];
    bool has_a = s->steps.of[a->id].states, has_b = s->steps.of[b->id].states;
    switch (node->op) {
    case OP_ADD: return has_a == has_b ? NULL : ir_image(c, has_a ? a : b);
    case OP_SUB: return has_a == has_b ? NULL : has_a ? ir_image(c, a) : ir_unary(c->to, OP_NEG, ir_image(c, b));
    case OP_SELECT: return ir_select(c->to, ir_image(c, a), linear_image(s, b), linear_image(s, last));
    case OP_FMA:
        if (!s->steps.of[last->id].states)
            return ir_binary(c->to, OP_MUL, ir_image(c, a), ir_image(c, b));
        return has_a || has_b ? NULL : ir_image(c, last);
    default: return NULL;
    }
}

static bool copy_linear_part(ir_cloner *c, ir_node *node)
{
    summariser *s = (summariser *)c;
    if (node->kind == IR_IF) {
        copy_linear_branch(s, node);
        return true;
    }
    if (!is_affine(s, node) || (node->kind != IR_OP && node->kind != IR_AFFINE))
        return false;
    ir_sum sum = {0};
    for (int i = 0; node->kind == IR_AFFINE && i < node->count; i++)
        ir_sum_add(c->to, &sum, node->coefficients[i], linear_image(s, node->args[i]));
    c->image[node->id] = node->kind == IR_AFFINE ? ir_sum_node(c->to, &sum) : linear_operation(s, node);
    return c->image[node->id] != NULL;
}

static void leave_out_if_unsafe(ir_node *node, void *context)
{
    summariser *s = context;
    for (int i = -1; i < node->result_count; i++) {
        int id = i < 0 ? node->id : node->results[i]->id;
        s->base.cloner.live[id] = s->base.cloner.live[id] && !(s->steps.of[id].lost & FORM_TOTAL);
    }
}

static void extend_run(summariser *s, ir_nodes summary, int run, ir_node *index, ir_nodes *extended)
{
    ir_cloner *c = &s->base.cloner;
    ir_nodes states = values_of_run(s, summary, run);
    bool any = false;
    for (int i = 0; i < states.count; i++) {
        any = any || states.at[i];
        if (!states.at[i])
            states.at[i] =
                s->steps.forms[i] == FORM_AFFINE ? ir_const(c->to, summary.at[i]->dtype, (scalar){0}) : summary.at[i];
    }
    if (!any)
        return;
    c->hook = run >= RUN_UNIT ? copy_linear_part : NULL;
    ir_nodes next = copy_iteration(&s->base, s->base.loop, index, states);
    for (int i = 0; i < states.count; i++)
        if (has_value(s, run, i))
            vec_push(c->scratch, *extended,
                     run >= RUN_UNIT ? linear_image(s, ir_body(s->base.loop)->results.at[i]) : next.at[i]);
}

static ir_nodes take_element(replacement *r, const accumulation *of, ir_nodes summary)
{
    ir_node *element = ir_image(&r->cloner, of->step->args[0]);
    begin_branch(r);
    ir_node *combined = copy_step(r, of, summary.at[1], element);
    ir_node *total = end_guard(r, summary.at[0], nodes_of(r, &combined, 1), nodes_of(r, &element, 1)).at[0];
    return nodes_of(r, (ir_node *[]){ir_bool(r->cloner.to, true), total}, 2);
}

ir_nodes extended_summary(summariser *s, ir_nodes summary, ir_node *index)
{
    ir_cloner *c = &s->base.cloner, before = *c;
    if (s->steps.is_declared)
        return copy_accumulation(&s->base, &s->steps.declared, index, summary, take_element);
    c->live = COPY_ARRAY(c->scratch, before.live, c->from->node_count);
    ir_visit(ir_body(s->base.loop), leave_out_if_unsafe, s);
    ir_nodes extended = {0};
    for (int run = 0; run < RUN_UNIT + state_count(s); run++)
        extend_run(s, summary, run, index, &extended);
    *c = before;
    return extended;
}

/* A zero factor makes no term, even beside one that is not finite. */
static ir_node *plus_product(ir_graph *g, ir_node *sum, ir_node *a, ir_node *b)
{
    ir_node *more = ir_binary(g, OP_ADD, sum, ir_binary(g, OP_MUL, a, b));
    if (!dtype_is_float(sum->dtype))
        return more;
    ir_node *zero = ir_float(g, sum->dtype, 0), *a_is_zero = ir_binary(g, OP_EQ, a, zero);
    return ir_select(g, ir_binary(g, OP_OR, a_is_zero, ir_binary(g, OP_EQ, b, zero)), sum, more);
}

/* The two ends meet once the state has been overwritten, and a NaN can come only from that. */
static ir_node *clamped(ir_graph *g, ir_node *state, ir_node *lowest, ir_node *highest)
{
    ir_node *within = ir_binary(g, OP_MAX, ir_binary(g, OP_MIN, state, highest), lowest);
    return ir_select(g, ir_binary(g, OP_LT, lowest, highest), within, highest);
}

static ir_node *applied_to_state(summariser *s, ir_nodes summary, ir_nodes states, int i)
{
    ir_graph *g = s->base.cloner.to;
    ir_node *state = states.at[i], *base = summary.at[i], *highest = values_of_run(s, summary, RUN_HIGHEST).at[i];
    switch (s->steps.forms[i]) {
    case FORM_SUM: return elementwise(&s->base, OP_ADD, state, base);
    case FORM_PRODUCT: return elementwise(&s->base, OP_MUL, state, base);
    case FORM_LEAST: return elementwise(&s->base, OP_MIN, state, base);
    case FORM_GREATEST: return elementwise(&s->base, OP_MAX, state, base);
    case FORM_TOTAL: return ir_select(g, state, highest, base);
    case FORM_AFFINE:
        for (int j = 0; j < states.count; j++)
            if (has_value(s, RUN_UNIT + j, i))
                base = plus_product(g, base, values_of_run(s, summary, RUN_UNIT + j).at[i], states.at[j]);
        return base;
    default: return clamped(g, state, base, highest);
    }
}

ir_nodes applied_summary(summariser *s, ir_nodes summary, ir_nodes states, ir_node *index)
{
    replacement *r = &s->base;
    if (s->steps.is_declared) {
        begin_branch(r);
        ir_node *combined = copy_operator(r, &s->steps.declared, index, states.at[0], summary.at[1]);
        return end_guard(r, summary.at[0], nodes_of(r, &combined, 1), states);
    }
    ir_nodes next = {0};
    for (int i = 0; i < states.count; i++)
        vec_push(r->cloner.scratch, next, applied_to_state(s, summary, states, i));
    return next;
}
