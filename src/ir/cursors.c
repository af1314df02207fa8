/* Induction over cursors. A search such as `while k < nz - 1 and ... { k = k + 1 }` never leaves an array's range once
 * it has begun within it. The checks on such a cursor then apply only if its start, which a call knows, is outside. */
#include "ir/cursors.h"

#include "ir/graph.h"
#include "ir/uses.h"

enum { MOST_RANGES = 4, DEEPEST_TRACE = 8, LARGEST_STEP = 1 << 20 };

/* That lo <= cursor < hi for a loop's state, and for the states and results of the inner loops that carry it on. */
typedef struct induction {
    ir_graph *graph;
    ir_facts *facts;
    const ir_node *root;
    ir_node *lo, *hi;
    ir_nodes proved; /* the checks that follow from it */
} induction;

/* Whether the value comes from the root by constant steps and choices. */
static bool is_cursor(const ir_node *value, const ir_node *root, int depth)
{
    ir_node *sides[2];
    if (value == root || depth == 0 || value->dtype != SCAN_I64 || value->rank ||
        !ir_encloses(root->region, value->region))
        return value == root;
    if (ir_choice(value, sides))
        return is_cursor(sides[0], root, depth - 1) || is_cursor(sides[1], root, depth - 1);
    if (value->kind == IR_AFFINE)
        return value->count == 1 && value->coefficients[0] == 1 && value->value.i > -LARGEST_STEP &&
               value->value.i < LARGEST_STEP && is_cursor(value->args[0], root, depth - 1);
    if (value->kind == IR_RESULT)
        value = ir_state(value->args[0], (int)value->value.i);
    return value->kind == IR_PARAM && !ir_is_index(value) && value->region != root->region &&
           is_cursor(ir_initial(value->region->owner, (int)value->value.i - value->region->owner->loop->dims), root,
                     depth - 1);
}

static bool is_within(const induction *in, ir_node *value)
{
    return facts_prove_within(in->facts, value, in->lo, in->hi);
}

static bool holds_in_region(induction *in, const ir_region *region);

static bool holds_in_loop(induction *in, const ir_node *loop)
{
    bool *carries = NEW_ARRAY(in->facts->memory, bool, loop->loop->states);
    for (int i = 0; i < loop->loop->states; i++) {
        carries[i] = is_cursor(ir_state(loop, i), in->root, DEEPEST_TRACE);
        if (carries[i] && !is_within(in, ir_initial(loop, i)))
            return false;
    }
    int known = in->facts->list.count;
    facts_assume_loop(in->facts, loop);
    for (int i = 0; i < loop->loop->states; i++)
        if (carries[i])
            facts_assume_within(in->facts, ir_state(loop, i), in->lo, in->hi);
    bool holds = holds_in_region(in, ir_body(loop));
    for (int i = 0; holds && i < loop->loop->states; i++)
        holds = !carries[i] || is_within(in, ir_body(loop)->results.at[i]);
    in->facts->list.count = known;
    for (int i = 0; i < loop->loop->states; i++)
        if (carries[i])
            facts_assume_within(in->facts, loop->results[i], in->lo, in->hi);
    return holds;
}

/* What a side shows of its own results is said of the branch's, since the side's facts end with it. */
static bool holds_in_branch(induction *in, const ir_node *branch)
{
    int *sides_within = NEW_ARRAY(in->facts->memory, int, branch->result_count), known = in->facts->list.count;
    for (int side = 0; side < 2; side++) {
        facts_assume(in->facts, branch->args[0], side == 0);
        if (!holds_in_region(in, branch->regions[side]))
            return false;
        for (int i = 0; i < branch->result_count; i++)
            sides_within[i] += is_cursor(branch->results[i], in->root, DEEPEST_TRACE) &&
                               is_within(in, branch->regions[side]->results.at[i]);
        in->facts->list.count = known;
    }
    for (int i = 0; i < branch->result_count; i++)
        if (sides_within[i] == 2)
            facts_assume_within(in->facts, branch->results[i], in->lo, in->hi);
    return true;
}

static bool holds_in_region(induction *in, const ir_region *region)
{
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        if ((node->kind == IR_LOOP && !holds_in_loop(in, node)) || (node->kind == IR_IF && !holds_in_branch(in, node)))
            return false;
        /* A small step from within the range cannot wrap around. */
        if (node->kind == IR_AFFINE && is_cursor(node, in->root, DEEPEST_TRACE) && is_within(in, node->args[0])) {
            facts_assume_at_most(in->facts, node, node->args[0], node->value.i);
            facts_assume_at_most(in->facts, node->args[0], node, -node->value.i);
        }
        if (node->kind != IR_CHECK || !is_cursor(node->args[CHECK_VALUE], in->root, DEEPEST_TRACE) ||
            !ir_is_invariant(node->args[CHECK_WHEN]))
            continue;
        if (facts_prove_within(in->facts, node->args[CHECK_VALUE], node->args[CHECK_LO], node->args[CHECK_HI]))
            vec_push(in->facts->memory, in->proved, node);
    }
    return true;
}

static void try_range(induction in, const ir_node *loop, ir_node *start)
{
    ir_graph *g = in.graph;
    int known = in.facts->list.count;
    facts_assume_within(in.facts, start, in.lo, in.hi);
    bool holds = holds_in_loop(&in, loop);
    in.facts->list.count = known;
    if (!holds)
        return;
    ir_node *outside = ir_binary(g, OP_OR, ir_binary(g, OP_LT, start, in.lo), ir_binary(g, OP_GE, start, in.hi));
    vec_each (check, in.proved)
        (*check)->args[CHECK_WHEN] = ir_binary(g, OP_AND, (*check)->args[CHECK_WHEN], outside);
}

/* Each check proposes the range in which it passes. */
void settle_cursors(ir_graph *graph, ir_facts *facts, const ir_node *loop)
{
    for (int i = 0; i < loop->loop->states; i++) {
        ir_node *start = ir_initial(loop, i), *tried[2 * MOST_RANGES];
        const ir_node *node = ir_first(ir_body(loop)), *root = ir_state(loop, i);
        for (int count = 0;
             ir_is_invariant(start) && start->dtype == SCAN_I64 && !start->rank && node && count < 2 * MOST_RANGES;
             node = ir_next(ir_body(loop), node)) {
            if (node->kind != IR_CHECK || !ir_is_invariant(node->args[CHECK_LO]) ||
                !ir_is_invariant(node->args[CHECK_HI]) || !ir_is_modest(node->args[CHECK_LO]) ||
                !ir_is_modest(node->args[CHECK_HI]) || !is_cursor(node->args[CHECK_VALUE], root, DEEPEST_TRACE))
                continue;
            int64_t step = node->args[CHECK_VALUE]->kind == IR_AFFINE ? node->args[CHECK_VALUE]->value.i : 0;
            ir_node *lo = ir_offset(graph, node->args[CHECK_LO], step < 0 ? -step : 0),
                    *hi = ir_offset(graph, node->args[CHECK_HI], step > 0 ? -step : 0);
            bool is_new = true;
            for (int j = 0; j < count; j += 2)
                is_new = is_new && (tried[j] != lo || tried[j + 1] != hi);
            if (!is_new)
                continue;
            tried[count++] = lo;
            tried[count++] = hi;
            try_range((induction){graph, facts, root, lo, hi, {0}}, loop, start);
        }
    }
}
