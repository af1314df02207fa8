/* Abstract interpretation of a loop's body. Each value starts with every form, and an operation takes away those that
 * it does not keep: `s + x` is a sum and affine, and `2 * (s + x)` is only affine. */
#include "rewrite/recurrence.h"

enum { RESETTING_FORMS = FORM_COPY | FORM_CLAMP | FORM_AFFINE };

static dependence keeping(dependence d, unsigned forms)
{
    d.lost |= d.states ? FORM_ANY & ~forms : 0;
    return d;
}

/* What is made of two values keeps some forms if just one of them needs the state, and others if both do. */
static dependence joined(dependence a, dependence b, unsigned if_one, unsigned if_both)
{
    unsigned kept = !a.states || !b.states ? if_one : a.element == b.element ? if_both : 0;
    return keeping((dependence){a.states | b.states, a.lost | b.lost, a.is_swapped || b.is_swapped,
                                a.element ? a.element : b.element},
                   kept | FORM_TOTAL);
}

static dependence either(dependence a, dependence b)
{
    return joined(a, b, RESETTING_FORMS, FORM_ANY);
}

static dependence of_operands(const recurrence *r, const ir_node *node, int first, int end)
{
    dependence all = {0};
    for (int i = first; i < end; i++)
        all = joined(all, r->of[node->args[i]->id], 0, 0);
    return all;
}

static dependence of_operation(const recurrence *r, const ir_node *node)
{
    dependence a = r->of[node->args[0]->id], b = r->of[node->args[node->count > 1]->id],
               last = r->of[node->args[node->count - 1]->id];
    switch (node->op) {
    case OP_ADD: return joined(a, b, FORM_SUM | FORM_AFFINE, FORM_AFFINE);
    case OP_SUB: return joined(a, b, (a.states ? FORM_SUM : 0) | FORM_AFFINE, FORM_AFFINE);
    case OP_NEG: return keeping(a, FORM_AFFINE | FORM_TOTAL);
    case OP_MUL: return joined(a, b, FORM_PRODUCT | FORM_AFFINE, 0);
    case OP_DIV: return joined(a, b, a.states ? FORM_AFFINE : 0, 0);
    case OP_FMA: return joined(joined(a, b, FORM_AFFINE, 0), last, FORM_SUM | FORM_AFFINE, FORM_AFFINE);
    case OP_AND: return joined(a, b, FORM_LEAST, 0);
    case OP_OR: return joined(a, b, FORM_GREATEST, 0);
    case OP_MIN:
    case OP_MAX:
        b.is_swapped = b.states != 0;
        return joined(a, b, (node->op == OP_MIN ? FORM_LEAST : FORM_GREATEST) | FORM_CLAMP, FORM_CLAMP);
    case OP_SELECT: return a.states ? of_operands(r, node, 0, node->count) : either(b, last);
    default: return of_operands(r, node, 0, node->count);
    }
}

static dependence of_sum(const recurrence *r, const ir_node *node)
{
    dependence all = {0};
    for (int i = 0; i < node->count; i++) {
        unsigned kept = node->coefficients[i] == 1 ? FORM_ANY : FORM_AFFINE | FORM_TOTAL;
        all = joined(all, keeping(r->of[node->args[i]->id], kept), FORM_SUM | FORM_AFFINE, FORM_AFFINE);
    }
    return all;
}

static bool reads_at(const ir_node *load, ir_node *const *indices, int count)
{
    bool same = load && load->count == 1 + count;
    for (int i = 0; same && i < count; i++)
        same = load->args[1 + i] == indices[i];
    return same;
}

/* An array keeps its form only if each element is made from the same element. */
static dependence of_update(const recurrence *r, const ir_node *node)
{
    dependence part = r->of[node->args[node->count - 1]->id];
    if (!reads_at(part.element, node->args + 1, node->count - 2) || part.element->args[0] != node->args[0])
        return of_operands(r, node, 0, node->count);
    part.element = NULL;
    return part;
}

static dependence of_yield(const ir_node *loop, dependence part)
{
    bool in_place = reads_at(part.element, ir_body(loop)->params.at, loop->loop->dims);
    for (int bound = 0; in_place && bound < 2 * loop->loop->dims; bound++)
        in_place = part.element->args[0]->range[bound] == loop->args[bound];
    part.element = NULL;
    return keeping(part, in_place ? FORM_ANY : FORM_TOTAL);
}

static bool can_fail(const ir_node *node)
{
    bool fails = node->kind == IR_CHECK;
    for (int side = 0; side < ir_region_count(node); side++)
        fails = fails || ir_region_has(node->regions[side], IR_CHECK);
    return fails;
}

/* It must not run on any state but the true one. */
static void forbid(recurrence *r, const ir_node *node, uint32_t states)
{
    r->of[node->id] = (dependence){.states = states | r->of[node->id].states, .lost = FORM_ANY};
    for (int i = 0; i < node->result_count; i++)
        r->of[node->results[i]->id] = r->of[node->id];
    r->checks_state = r->checks_state || can_fail(node);
}

static void analyse_region(recurrence *r, const ir_region *region);

static void analyse_branch(recurrence *r, const ir_node *node)
{
    dependence condition = r->of[node->args[0]->id];
    if (condition.states && (can_fail(node) || (condition.lost & FORM_TOTAL))) {
        forbid(r, node, condition.states);
        return;
    }
    for (int side = 0; side < 2; side++)
        analyse_region(r, node->regions[side]);
    for (int i = 0; i < node->result_count; i++) {
        dependence value =
            either(r->of[node->regions[0]->results.at[i]->id], r->of[node->regions[1]->results.at[i]->id]);
        r->of[node->results[i]->id] = condition.states ? joined(condition, value, 0, 0) : value;
    }
}

/* Returns whether that has changed `known`. */
static bool widen(dependence *known, dependence more)
{
    dependence before = *known;
    *known = joined(before, more, FORM_ANY, FORM_ANY);
    return known->states != before.states || known->lost != before.lost || known->is_swapped != before.is_swapped;
}

static void analyse_loop(recurrence *r, const ir_node *node)
{
    const ir_loop *loop = node->loop;
    const ir_region *body = ir_body(node);
    uint32_t steering = of_operands(r, node, 0, 2 * loop->dims).states;
    for (int i = 0; i < loop->states; i++)
        widen(&r->of[ir_state(node, i)->id], r->of[ir_initial(node, i)->id]);
    for (bool changed = !steering; changed;) {
        analyse_region(r, body);
        changed = false;
        for (int i = 0; i < loop->states; i++) {
            dependence next = joined(r->of[ir_initial(node, i)->id], r->of[body->results.at[i]->id], 0, FORM_ANY);
            changed = widen(&r->of[ir_state(node, i)->id], next) || changed;
        }
    }
    for (int i = 0; i < node->result_count; i++)
        r->of[node->results[i]->id] =
            i < loop->states ? r->of[ir_state(node, i)->id] : of_yield(node, r->of[body->results.at[i]->id]);
    steering |= loop->kind == LOOP_WHILE ? r->of[vec_last(body->results)->id].states : 0;
    if (steering)
        forbid(r, node, steering);
}

/* The states that decide where a node reads or writes, or whether it fails. */
static uint32_t steering_states(const recurrence *r, const ir_node *node)
{
    switch (node->kind) {
    case IR_CHECK: return of_operands(r, node, 0, node->count).states;
    case IR_LOAD: return of_operands(r, node, 1, node->count).states;
    case IR_UPDATE: return of_operands(r, node, 1, node->count - 1).states;
    default: return 0;
    }
}

static dependence of_node(const recurrence *r, const ir_node *node)
{
    dependence first = node->count ? r->of[node->args[0]->id] : (dependence){0};
    switch (node->kind) {
    case IR_OP: return of_operation(r, node);
    case IR_AFFINE: return of_sum(r, node);
    case IR_UPDATE: return of_update(r, node);
    case IR_OPERAND: return first;
    case IR_LOAD: return (dependence){first.states, first.lost, first.is_swapped, first.states ? node : NULL};
    default: return of_operands(r, node, 0, node->count);
    }
}

static void analyse_region(recurrence *r, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        uint32_t steering = steering_states(r, node) | (node->guard ? r->of[node->guard->id].states : 0);
        if (steering)
            forbid(r, node, steering);
        else if (node->kind == IR_IF)
            analyse_branch(r, node);
        else if (node->kind == IR_LOOP)
            analyse_loop(r, node);
        else
            r->of[node->id] = of_node(r, node);
    }
}

static dependence of_next(const recurrence *r, const ir_node *loop, int state)
{
    return r->of[ir_body(loop)->results.at[state]->id];
}

/* Returns the states that read another or are read by one. */
static uint32_t find_reads(recurrence *r, const ir_node *loop)
{
    int count = loop->loop->states;
    uint32_t coupled = 0;
    for (int i = 0; i < count; i++) {
        r->reads[i] = of_next(r, loop, i).states | 1U << i;
        coupled |= r->reads[i] == 1U << i ? 0 : r->reads[i];
    }
    for (int through = 0; through < count; through++)
        for (int i = 0; i < count; i++)
            r->reads[i] |= r->reads[i] >> through & 1 ? r->reads[through] : 0;
    return coupled;
}

/* The cheapest form that the state has, or 0. */
static unsigned choose_form(const ir_node *state, dependence next, bool is_coupled)
{
    unsigned forms = next.states ? FORM_ANY & ~next.lost : RESETTING_FORMS | FORM_TOTAL;
    if (state->dtype == SCAN_BOOL)
        forms &= state->rank || is_coupled ? 0 : FORM_TOTAL;
    else if (is_coupled)
        forms &= state->rank ? 0 : FORM_AFFINE;
    else
        forms &= state->rank ? FORM_MONOID : ~(unsigned)FORM_TOTAL;
    return !state->rank && (forms & FORM_COPY) ? FORM_COPY : forms & -forms;
}

static ir_op operator_of(const ir_node *state, dependence next)
{
    switch (next.states ? FORM_MONOID & ~next.lost : 0) {
    case FORM_SUM: return OP_ADD;
    case FORM_PRODUCT: return OP_MUL;
    case FORM_LEAST: return state->dtype == SCAN_BOOL ? OP_AND : OP_MIN;
    case FORM_GREATEST: return state->dtype == SCAN_BOOL ? OP_OR : OP_MAX;
    default: return OP_COUNT;
    }
}

static const char *why_not_regrouped(arena *memory, const ir_node *state, bool is_coupled)
{
    const char *name = state->name ? arena_format(memory, "the state '%s'", state->name) : "its state";
    if (state->rank)
        return arena_format(memory,
                            "%s is an array, and the step does not just add, multiply, or take the min or max "
                            "into each element by itself",
                            name);
    if (is_coupled)
        return arena_format(memory, "%s and another depend on each other, and the step is not affine in scalars", name);
    if (state->dtype == SCAN_BOOL)
        return arena_format(memory, "%s decides whether the step can fail", name);
    return arena_format(memory, "the step is not a sum, product, min, max or affine function of %s", name);
}

static const char *prove_recurrence(arena *memory, const ir_node *loop, recurrence *r)
{
    for (int i = 0; i < loop->loop->states; i++)
        r->of[ir_state(loop, i)->id].states = 1U << i;
    analyse_region(r, ir_body(loop));
    uint32_t coupled = find_reads(r, loop);
    r->is_exact = r->commutes = true;
    for (int i = 0; i < loop->loop->states; i++) {
        const ir_node *state = ir_state(loop, i);
        r->forms[i] = choose_form(state, of_next(r, loop, i), coupled >> i & 1);
        if (!r->forms[i])
            return why_not_regrouped(memory, state, coupled >> i & 1);
        r->operators[i] = coupled >> i & 1 ? OP_COUNT : operator_of(state, of_next(r, loop, i));
        /* From an infinite start, min(s, x) skips each NaN and keeps the first of equal values, as the whole run does.
         */
        bool only_picks = r->forms[i] == FORM_COPY ||
                          ((r->forms[i] & (FORM_LEAST | FORM_GREATEST)) && !of_next(r, loop, i).is_swapped);
        r->is_exact = r->is_exact && (!dtype_is_float(state->dtype) || only_picks);
        r->commutes = r->commutes && !dtype_is_float(state->dtype) && (r->forms[i] & FORM_MONOID);
    }
    /* A scan meets such a check when it writes its levels, and nothing else would. */
    return r->checks_state && !loop->loop->yields ? "whether its step fails depends on its state" : NULL;
}

static bool declares_operator(const ir_node *loop, const accumulation *of)
{
    const ir_node *operand = of->step, *state = ir_state(loop, 0);
    bool fits = operand->dtype == state->dtype && operand->rank == state->rank;
    for (int bound = 0; fits && bound < 2 * state->rank; bound++)
        fits = operand->range[bound] == state->range[bound];
    return fits && !of->varying[accumulation_result(of)->id] && !of->combining[operand->args[0]->id];
}

const char *find_recurrence(arena *memory, const ir_graph *graph, const ir_node *loop, recurrence *found)
{
    if (loop->loop->states > RECURRENCE_MOST_STATES)
        return arena_format(memory, "it has more than %d states", RECURRENCE_MOST_STATES);
    *found = (recurrence){.of = NEW_ARRAY(memory, dependence, graph->node_count)};
    const char *obstacle = prove_recurrence(memory, loop, found);
    if (!obstacle || !ir_is_loop(loop, LOOP_REDUCE) || !find_accumulation(memory, graph, loop, &found->declared) ||
        !declares_operator(loop, &found->declared))
        return obstacle;
    found->is_declared = true;
    found->is_exact = !dtype_is_float(ir_state(loop, 0)->dtype);
    found->commutes = false;
    return NULL;
}
