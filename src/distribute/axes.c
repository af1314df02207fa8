/* Which axes and loops run along each split. An argument's axis does if its extent is the size. A map or a scan does if
 * its range depends on the size, and any loop does if its index steps through such an axis. */
#include "distribute/planner.h"
#include "ir/uses.h"

#include <stdlib.h>

enum { MOST_STEPS = 64 };

form form_of(const planner *p, const ir_node *array, int axes_skipped)
{
    form rows = {array->rank - axes_skipped, array->rank ? array->range + 2 * (ptrdiff_t)axes_skipped : NULL,
                 note_of(p, array)->axes};
    for (int split = 0; split < MOST_SPLITS; split++)
        rows.axes.of[split] = rows.axes.of[split] < axes_skipped ? -1 : rows.axes.of[split] - axes_skipped;
    return rows;
}

void require_form(const planner *p, const ir_node *value, form wanted, const ir_node *destination)
{
    for (int split = 0; split < MOST_SPLITS; split++) {
        int axis = note_of(p, value)->axes.of[split], other = split_at(note_of(p, value)->axes, wanted.axes.of[split]);
        if (axis >= 0 ? axis != wanted.axes.of[split] : wanted.axes.of[split] >= 0 && other >= 0)
            refuse_split(p, split, "%s and its value are not split on the same axes", describe_value(p, destination));
    }
}

ir_node *anchor_of(const planner *p, const ir_region *region, int split)
{
    for (; region->owner; region = region->parent)
        if (region->owner->kind == IR_LOOP && note_of(p, region->owner)->axes.of[split] >= 0)
            return ir_index(region->owner, note_of(p, region->owner)->axes.of[split]);
    return NULL;
}

/* Blocks of an array that has just the size's extent are the plainest way to say where it is cut. */
static int64_t reference_cost(int64_t extra)
{
    return extra >= 0 ? extra : INT32_MAX - extra;
}

static void note_argument(planner *p, int number)
{
    const ir_node *array = p->graph->arguments.at[number];
    const program_argument *declared = &p->plan->program->arguments.at[number];
    for (int axis = 0; axis < array->rank; axis++) {
        unsigned sizes = note_of(p, ir_hi(array, axis))->sizes;
        if (!sizes)
            continue;
        ir_sum extent;
        ir_sum_of(ir_hi(array, axis), &extent);
        int split = __builtin_ctz(sizes), *own = &note_of(p, array)->axes.of[split];
        const ir_node *size = extent.atoms[0]->kind == IR_CAST ? extent.atoms[0]->args[0] : extent.atoms[0];
        if (extent.count != 1 || extent.coefficients[0] != 1 || ir_is_pure(size) || llabs(extent.constant) > INT32_MAX)
            refuse_split(p, split,
                         "axis %d of '%s' has the extent '%s', which is not that size plus or minus a constant", axis,
                         declared->name, declared->extents[axis]);
        if (*own >= 0)
            refuse_split(p, split, "axes %d and %d of '%s' both have that size", *own, axis, declared->name);
        *own = axis;
        if (p->plan->references[split] < 0 ||
            reference_cost(extent.constant) < reference_cost(p->plan->extras[split])) {
            p->plan->references[split] = number;
            p->plan->extras[split] = extent.constant;
        }
    }
}

static bool mentions(const ir_node *value, const ir_node *index, int *steps_left)
{
    if (value == index || ir_is_invariant(value) || --*steps_left < 0)
        return value == index;
    if (ir_is_index(value))
        return mentions(ir_lo(value->region->owner, (int)value->value.i), index, steps_left) ||
               mentions(ir_hi(value->region->owner, (int)value->value.i), index, steps_left);
    for (int i = 0; ir_is_pure(value) && i < value->count; i++)
        if (mentions(value->args[i], index, steps_left))
            return true;
    for (int side = 0; ir_branch_of(value) && side < 2; side++)
        if (mentions(value->args[0]->regions[side]->results.at[value->value.i], index, steps_left))
            return true;
    return false;
}

static bool is_only_variable(const ir_node *value, const ir_node *index)
{
    for (int i = 0; value->kind == IR_AFFINE && i < value->count; i++)
        if (value->args[i] != index && !ir_is_invariant(value->args[i]))
            return false;
    return ir_coefficient(value, index) == 1;
}

static bool has_constant_extent(const planner *p, ir_node *lo, ir_node *hi)
{
    return ir_is_invariant(lo) && ir_is_invariant(hi) && ir_minus(p->graph, hi, lo)->kind == IR_CONST;
}

/* The members' boxes do not cover indices that are far larger than any size. */
static bool is_near_sizes(const ir_node *bound)
{
    return ir_is_modest(bound) &&
           ((bound->kind != IR_AFFINE && bound->kind != IR_CONST) || llabs(bound->value.i) <= INT32_MAX);
}

/* A bit for each split that a dimension could run along, of those that no loop around it does. */
static unsigned candidates_for(const planner *p, const ir_node *loop, int dim, unsigned vacant)
{
    ir_node *lo = ir_lo(loop, dim), *hi = ir_hi(loop, dim);
    unsigned ranged = (note_of(p, lo)->sizes | note_of(p, hi)->sizes) & vacant;
    if (!vacant || loop->loop->kind == LOOP_WHILE || (!ranged && has_constant_extent(p, lo, hi)))
        return 0;
    unsigned mentioned = 0, stepped = 0; /* splits on whose axes it is part of an index, and all that varies in one */
    for (const ir_node *node = ir_first(ir_body(loop)); node; node = ir_next(ir_body(loop), node)) {
        for (int split = 0; node->kind == IR_LOAD && split < MOST_SPLITS; split++) {
            int axis = note_of(p, node->args[0])->axes.of[split];
            if (axis < 0)
                continue;
            mentioned |= (unsigned)mentions(node->args[1 + axis], ir_index(loop, dim), &(int){MOST_STEPS}) << split;
            stepped |= (unsigned)is_only_variable(node->args[1 + axis], ir_index(loop, dim)) << split;
        }
    }
    if (ranged & mentioned)
        return ranged & mentioned;
    return ranged ? (loop->loop->yields && is_near_sizes(lo) && is_near_sizes(hi) ? ranged : 0) : stepped & vacant;
}

/* Whether a loop must run between two steps of a sweep around it. */
static bool is_bound_to_sweep(const planner *p, const ir_node *loop)
{
    for (const ir_node *outer = enclosing_loop(loop); outer; outer = enclosing_loop(outer))
        if (is_sweep(p, outer) && ((note_of(p, loop)->states & state_bit(outer)) || !has_fixed_range(outer)))
            return true;
    return false;
}

static void note_region(planner *p, const ir_region *region, unsigned vacant);

static void add_axes(const planner *p, const ir_node *whole, const ir_node *part)
{
    for (int split = 0; split < MOST_SPLITS; split++)
        if (note_of(p, part)->axes.of[split] >= 0 && note_of(p, whole)->axes.of[split] < 0)
            note_of(p, whole)->axes.of[split] = note_of(p, part)->axes.of[split] + whole->rank - part->rank;
}

static void require_vacant(const planner *p, const ir_node *array, unsigned vacant, const ir_region *region)
{
    for (int split = 0; split < MOST_SPLITS; split++)
        if (note_of(p, array)->axes.of[split] >= 0 && !(vacant >> split & 1))
            refuse_split(p, split, "each iteration of loop '%s' works on the whole of %s, which is split too",
                         anchor_of(p, region, split)->name, describe_value(p, array));
}

static void note_loop(planner *p, const ir_node *node, unsigned vacant)
{
    const ir_loop *loop = node->loop;
    note *own = note_of(p, node);
    for (int i = 0; i < loop->states; i++) {
        add_axes(p, ir_state(node, i), ir_initial(node, i));
        add_axes(p, node->results[i], ir_initial(node, i));
    }
    for (int dim = 0; dim < loop->dims; dim++) {
        unsigned candidates = candidates_for(p, node, dim, vacant);
        if (candidates && loop->kind != LOOP_MAP && is_bound_to_sweep(p, node)) {
            own->takes_rows = !loop->yields;
        } else if (candidates) {
            own->axes.of[__builtin_ctz(candidates)] = dim;
            vacant &= ~(candidates & -candidates);
        }
    }
    for (int i = 0; i < loop->states; i++)
        require_vacant(p, ir_initial(node, i), vacant, ir_body(node));
    note_region(p, ir_body(node), vacant);
    for (int i = 0; i < node->result_count; i++) {
        const ir_node *value = ir_body(node)->results.at[i];
        if (i < loop->states) {
            require_form(p, value, form_of(p, ir_state(node, i), 0), ir_state(node, i));
            continue;
        }
        require_vacant(p, value, vacant, ir_body(node));
        note_of(p, node->results[i])->axes = own->axes;
        add_axes(p, node->results[i], value);
    }
}

static void note_branch(planner *p, const ir_node *node, unsigned vacant)
{
    for (int side = 0; side < 2; side++)
        note_region(p, node->regions[side], vacant);
    for (int i = 0; i < node->result_count; i++) {
        for (int side = 0; side < 2; side++)
            add_axes(p, node->results[i], node->regions[side]->results.at[i]);
        for (int side = 0; side < 2; side++)
            require_form(p, node->regions[side]->results.at[i], form_of(p, node->results[i], 0), node->results[i]);
        require_vacant(p, node->results[i], vacant, node->region);
    }
}

static void note_array(planner *p, const ir_node *node)
{
    if (node->kind == IR_TRANSPOSE) {
        for (int axis = 0; axis < node->rank; axis++) {
            int split = split_at(note_of(p, node->args[0])->axes, (int)node->coefficients[axis]);
            if (split >= 0)
                note_of(p, node)->axes.of[split] = axis;
        }
        return;
    }
    for (int i = 0; i < (node->kind == IR_STACK ? node->count : 1); i++)
        add_axes(p, node, node->args[i]);
    for (int i = 0; i < node->count; i++)
        if (node->args[i]->rank)
            require_form(p, node->args[i], form_of(p, node, node->rank - node->args[i]->rank), node);
}

static void note_region(planner *p, const ir_region *region, unsigned vacant)
{
    vec_each (each, region->nodes) {
        if ((*each)->kind == IR_LOOP) {
            note_loop(p, *each, vacant);
        } else if ((*each)->kind == IR_IF) {
            note_branch(p, *each, vacant);
        } else if ((*each)->rank) {
            note_array(p, *each);
            require_vacant(p, *each, vacant, region);
        }
    }
}

void note_axes(planner *p)
{
    for (int split = 0; split < MOST_SPLITS; split++)
        p->plan->references[split] = -1;
    for (int number = 0; number < p->graph->arguments.count; number++)
        note_argument(p, number);
    for (int split = 0; split < p->plan->grid.count; split++)
        if (p->plan->references[split] < 0)
            refuse_split(p, split, "no argument has an axis of that size");
    note_region(p, p->graph->body, (1U << p->plan->grid.count) - 1);
}
