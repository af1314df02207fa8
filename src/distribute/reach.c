/* How far each read reaches along a split, by symbolic interval arithmetic. A node's own `values` cannot say that: they
 * are numbers, and a halo's ends are expressions in the call's scalars that count from the index of the split loop. */
#include "distribute/planner.h"
#include "ir/uses.h"

#include <stdlib.h>

enum { MOST_STEPS = 512, MOST_GUARD_TERMS = 8, TRIAL_SIZE = 1 << 20, TRIAL_VALUE = 4 };

/* Both ends are included, and NULL is no bound. */
typedef struct bounds {
    bool anchored;
    ir_node *end[2];
} bounds;

typedef struct bounding {
    const planner *planner;
    ir_graph *graph;
    ir_node *anchor;
    bounds anchors; /* the values that the anchor can have here */
    int steps_left;
    bool wraps, takes_rows;
} bounding;

/* `period` is the axis's extent where a value may be off by that much, and otherwise NULL. */
static bounds bounds_of(bounding *b, ir_node *value, ir_node *period);

static bool is_constant(const ir_node *node)
{
    return node && node->kind == IR_CONST;
}

static bool is_narrow(const bounding *b, bounds range)
{
    return range.end[0] && range.end[1] && is_constant(ir_minus(b->graph, range.end[1], range.end[0]));
}

static bounds from_anchor(const bounding *b, bounds range)
{
    for (int end = 0; !range.anchored && end < 2; end++)
        range.end[end] =
            range.end[end] && b->anchors.end[!end] ? ir_minus(b->graph, range.end[end], b->anchors.end[!end]) : NULL;
    range.anchored = true;
    return range;
}

/* A read at the far end of the axis is a near one on a ring. */
static bounds on_ring(bounding *b, bounds range, ir_node *period)
{
    for (int turn = -1; period && range.end[0] && range.end[1] && !is_constant(range.end[0]) && turn < 2; turn += 2) {
        ir_node *shift = ir_scaled(b->graph, period, turn);
        bounds turned = {true, {ir_plus(b->graph, range.end[0], shift), ir_plus(b->graph, range.end[1], shift)}};
        if (is_constant(turned.end[0]) && is_constant(turned.end[1])) {
            b->wraps = true;
            return turned;
        }
    }
    return range;
}

/* Uses a guard that leaves the anchor only a few values, as `i == 0` and the branch to a prologue do. */
static void assume(bounding *b, ir_node *condition, bool value)
{
    if (!b->anchor || condition->kind != IR_OP || --b->steps_left < 0)
        return;
    ir_op op = (ir_op)condition->op;
    for (int i = 0; (op == OP_NOT || op == (value ? OP_AND : OP_OR)) && i < condition->count; i++)
        assume(b, condition->args[i], value != (op == OP_NOT));
    if (op < OP_EQ || op > OP_GE || op == (value ? OP_NE : OP_EQ) || condition->args[0]->dtype != SCAN_I64)
        return;
    ir_node *left = condition->args[0], *right = condition->args[1];
    int64_t sign = ir_coefficient(left, b->anchor) - ir_coefficient(right, b->anchor);
    if (llabs(sign) != 1 || left->count + right->count > MOST_GUARD_TERMS || !ir_is_modest(left) ||
        !ir_is_modest(right))
        return;
    ir_sum edge = {0};
    ir_sum_add(b->graph, &edge, -sign, left);
    ir_sum_add(b->graph, &edge, sign, right);
    ir_sum_add(b->graph, &edge, 1, b->anchor);
    for (int i = 0; i < edge.count; i++)
        if (!ir_is_invariant(edge.atoms[i]))
            return;
    bounds left_over = b->anchors;
    if (op == OP_EQ || op == OP_NE) {
        left_over.end[0] = left_over.end[1] = ir_sum_node(b->graph, &edge);
    } else {
        bool is_upper = ((op == OP_LT || op == OP_LE) == value) == (sign > 0),
             strict = (op == OP_LT || op == OP_GT) == value;
        left_over.end[is_upper] = ir_offset(b->graph, ir_sum_node(b->graph, &edge), is_upper ? -strict : strict);
    }
    if (is_narrow(b, left_over))
        b->anchors = left_over;
}

static ir_node *outer_bound(const bounding *b, int end, ir_node *x, ir_node *y)
{
    return x && y ? ir_binary(b->graph, end ? OP_MAX : OP_MIN, x, y) : NULL;
}

static bounds bounds_of_choice(bounding *b, ir_node *condition, ir_node *const *values, ir_node *period)
{
    bounds before = b->anchors, sides[2], guarded[2];
    for (int side = 0; side < 2; side++) {
        assume(b, condition, side == 0);
        sides[side] = bounds_of(b, values[side], period);
        guarded[side] = b->anchors;
        b->anchors = before;
    }
    bool anchored = sides[0].anchored || sides[1].anchored;
    for (int side = 0; anchored && side < 2; side++) {
        b->anchors = guarded[side];
        sides[side] = on_ring(b, from_anchor(b, sides[side]), period);
    }
    b->anchors = before;
    return (bounds){
        anchored,
        {outer_bound(b, 0, sides[0].end[0], sides[1].end[0]), outer_bound(b, 1, sides[0].end[1], sides[1].end[1])}};
}

/* Either operand bounds a minimum from above, so a constant is preferred there. */
static bounds bounds_of_extreme(bounding *b, const ir_node *value)
{
    bounds x = bounds_of(b, value->args[0], NULL), y = bounds_of(b, value->args[1], NULL);
    if (x.anchored || y.anchored) {
        x = from_anchor(b, x);
        y = from_anchor(b, y);
    }
    int far = value->op == OP_MAX;
    ir_node *first = x.end[!far], *second = y.end[!far];
    x.end[far] = outer_bound(b, far, x.end[far], y.end[far]);
    x.end[!far] = !first || !second                           ? (first ? first : second)
                  : is_constant(first) != is_constant(second) ? (is_constant(first) ? first : second)
                                                              : outer_bound(b, far, first, second);
    return x;
}

static bounds bounds_of_sum(bounding *b, const ir_node *value)
{
    ir_node *constant = ir_int(b->graph, value->value.i);
    bounds sum = {false, {constant, constant}};
    for (int i = 0; i < value->count; i++) {
        bounds term = bounds_of(b, value->args[i], NULL);
        int64_t factor = value->coefficients[i];
        if (term.anchored && (sum.anchored || factor != 1))
            return (bounds){0};
        sum.anchored = sum.anchored || term.anchored;
        for (int end = 0; end < 2; end++) {
            ir_node *part = term.end[end != (factor < 0)];
            sum.end[end] =
                part && sum.end[end] ? ir_plus(b->graph, sum.end[end], ir_scaled(b->graph, part, factor)) : NULL;
        }
    }
    /* One bound says nothing of a sum that can wrap around. */
    return !value->wraps || (sum.end[0] && sum.end[1]) ? sum : (bounds){0};
}

static bounds bounds_of_index(bounding *b, const ir_node *index)
{
    const ir_node *loop = index->region->owner;
    if (loop->loop->kind == LOOP_WHILE)
        return (bounds){0};
    b->takes_rows = b->takes_rows || note_of(b->planner, loop)->takes_rows;
    bounds lo = bounds_of(b, ir_lo(loop, (int)index->value.i), NULL);
    bounds hi = bounds_of(b, ir_hi(loop, (int)index->value.i), NULL);
    if (lo.anchored || hi.anchored) {
        lo = from_anchor(b, lo);
        hi = from_anchor(b, hi);
    }
    lo.end[1] = hi.end[1] ? ir_offset(b->graph, hi.end[1], -1) : NULL;
    return lo;
}

static bounds bounds_of_remainder(bounding *b, const ir_node *value)
{
    ir_graph *g = b->graph;
    ir_node *divisor = ir_cast(g, value->args[1], SCAN_I64), *zero = ir_int(g, 0);
    bounds_of(b, value->args[0], NULL); /* to learn whether it takes rows */
    return (bounds){
        false,
        {ir_binary(g, OP_MIN, ir_offset(g, divisor, 1), zero), ir_binary(g, OP_MAX, ir_offset(g, divisor, -1), zero)}};
}

static bounds bounds_of(bounding *b, ir_node *value, ir_node *period)
{
    ir_graph *g = b->graph;
    if (ir_is_invariant(value))
        return (bounds){false, {ir_cast(g, value, SCAN_I64), ir_cast(g, value, SCAN_I64)}};
    if (value == b->anchor)
        return (bounds){true, {ir_int(g, 0), ir_int(g, 0)}};
    if (--b->steps_left < 0)
        return (bounds){0};
    if (ir_is_index(value))
        return bounds_of_index(b, value);
    if (value->kind == IR_AFFINE)
        return bounds_of_sum(b, value);
    if (value->kind == IR_CAST && value->dtype == SCAN_I64 && value->args[0]->dtype == SCAN_I32)
        return bounds_of(b, value->args[0], NULL);
    if (ir_is_op(value, OP_MIN) || ir_is_op(value, OP_MAX))
        return bounds_of_extreme(b, value);
    if (ir_is_op(value, OP_MOD) && ir_is_invariant(value->args[1]))
        return bounds_of_remainder(b, value);
    ir_node *sides[2], *condition = ir_choice(value, sides);
    return condition ? bounds_of_choice(b, condition, sides, period) : (bounds){0};
}

static int64_t trial_value(const planner *p, const ir_node *value, int64_t size)
{
    arena *memory = arena_new(p->memory);
    scalar *frame = NEW_ARRAY(memory, scalar, p->graph->top->nodes.count);
    int64_t *sizes = NEW_ARRAY(memory, int64_t, p->plan->program->sizes.count);
    vec_each (each, p->graph->top->nodes) {
        const ir_node *node = *each;
        if (node->kind == IR_SIZE)
            sizes[node->value.i] = note_of(p, node)->sizes ? size : TRIAL_VALUE;
        else if (node->kind == IR_ARGUMENT && dtype_is_integer(node->dtype))
            frame[node->position].i = note_of(p, node)->sizes ? size : TRIAL_VALUE;
    }
    ir_evaluate_top(p->graph, NULL, sizes, frame);
    int64_t result = frame[value->position].i;
    arena_free(memory);
    return result;
}

/* Two trials decide only whether to refuse. A window that is accepted is right at any size. */
static bool grows_with_field(const planner *p, bounds range)
{
    const ir_node *width = ir_minus(p->graph, range.end[1], range.end[0]);
    return !is_constant(width) && trial_value(p, width, 2 * (int64_t)TRIAL_SIZE) > trial_value(p, width, TRIAL_SIZE);
}

static bounds bounds_of_read(bounding *b, const ir_node *load, int axis)
{
    ir_node *index = load->args[1 + axis], *period = ir_hi(load->args[0], axis);
    const ir_node *loop = b->anchor ? b->anchor->region->owner : NULL;
    for (int end = 0; loop && end < 2; end++) {
        ir_node *bound = loop->args[2 * b->anchor->value.i + end];
        b->anchors.end[end] = ir_is_invariant(bound) ? ir_offset(b->graph, bound, -end) : NULL;
    }
    if (!b->anchors.end[0] || !b->anchors.end[1] || !ir_is_const(ir_lo(load->args[0], axis), 0))
        period = NULL;
    for (const ir_region *region = load->region; region->owner; region = region->parent)
        if (region->owner->kind == IR_IF)
            assume(b, region->owner->args[0], region == region->owner->regions[0]);
    if (ir_is_op(index, OP_MOD) && index->args[1] == period) {
        b->wraps = true;
        return bounds_of(b, index->args[0], NULL);
    }
    bounds range = bounds_of(b, index, period);
    if (range.anchored || !is_narrow(b, b->anchors))
        return range.anchored ? on_ring(b, range, period) : range;
    bounds near = on_ring(b, from_anchor(b, range), period);
    return is_constant(near.end[0]) && is_constant(near.end[1]) ? near : range;
}

static reach reach_of(const planner *p, const ir_node *load, int split, int axis)
{
    bounding b = {p, p->graph, anchor_of(p, load->region, split), .steps_left = MOST_STEPS};
    bounds range = bounds_of_read(&b, load, axis);
    if (!range.end[0] || !range.end[1] || (!b.takes_rows && grows_with_field(p, range)))
        refuse_read(p, load, split);
    reach read = {.anchored = range.anchored, .wraps = b.wraps};
    for (int end = 0; end < 2; end++) {
        ir_sum sum;
        ir_sum_of(range.end[end], &sum);
        if (sum.constant > -INT32_MAX && sum.constant < INT32_MAX) {
            read.offset[end] = sum.constant;
            sum.constant = 0;
        }
        read.base[end] = sum.count || sum.constant ? ir_sum_node(p->graph, &sum) : NULL;
    }
    return read;
}

void note_reaches(planner *p)
{
    for (const ir_node *node = ir_first(p->graph->body); node; node = ir_next(p->graph->body, node)) {
        if (node->kind != IR_LOAD)
            continue;
        reach *reads = note_of(p, node)->reads = NEW_ARRAY(p->memory, reach, MOST_SPLITS);
        for (int split = 0; split < MOST_SPLITS; split++) {
            int axis = note_of(p, node->args[0])->axes.of[split];
            reads[split] = axis < 0 ? (reach){.anchored = true} : reach_of(p, node, split, axis);
        }
    }
}
