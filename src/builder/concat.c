/* An element of a concat is a branch on its index. Where concats nest, the paths through them can double at each
 * level, as in `t = concat(t[:1], t)`. Then each view is visited once, with selects to give the index at which it is
 * reached, and only the reads at the ends are branches. */
#include "builder/builder.h"

#include <string.h>

/* A view or an array that the element comes through, at these indices, if `when` holds. */
typedef struct visit {
    value *array;
    ir_node *when, *indices[SCAN_MAX_RANK];
} visit;

typedef VEC(visit) visits;

static ir_node *read_concatenated(scan_builder *b, value *view, ir_node *const *indices);

/* Gives whether the element is in the first side. */
static ir_node *locate_sides(ir_graph *g, const value *view, ir_node *const *indices, visit *sides)
{
    ir_node *first_extent = ir_extent(g, view->parts[0]->range[0], view->parts[0]->range[1]);
    ir_node *in_first = ir_binary(g, OP_LT, indices[0], first_extent);
    for (int side = 0; side < 2; side++) {
        sides[side].array = view->parts[side];
        memcpy(sides[side].indices, indices, (size_t)view->rank * sizeof *indices);
        sides[side].indices[0] =
            ir_plus(g, view->parts[side]->range[0], side ? ir_minus(g, indices[0], first_extent) : indices[0]);
    }
    return in_first;
}

/* A side with no array gives `otherwise`. */
static ir_node *read_either(scan_builder *b, ir_node *condition, const visit *sides, ir_node *otherwise)
{
    ir_region *regions[2];
    for (int side = 0; side < 2; side++) {
        ir_open(b->graph);
        ir_node *element = sides[side].array ? element_of(b, sides[side].array, sides[side].indices) : otherwise;
        regions[side] = ir_close_with(b->graph, &element, 1);
    }
    return ir_add_if(b->graph, condition, regions[0], regions[1])[0];
}

/* At most one path is taken, so the conditions of two visits exclude each other. */
static void add_visit(scan_builder *b, visits *pending, visit next)
{
    vec_each (known, *pending) {
        if (known->array != next.array)
            continue;
        for (int axis = 0; axis < next.array->rank; axis++)
            known->indices[axis] = ir_select(b->graph, next.when, next.indices[axis], known->indices[axis]);
        known->when = ir_binary(b->graph, OP_OR, known->when, next.when);
        return;
    }
    vec_push(b->memory, *pending, next);
}

/* Takes the outermost of the views that only move elements, which no other can lead to. False if there is none. */
static bool take_outermost(visits *pending, visit *taken)
{
    visit *best = NULL;
    vec_each (each, *pending)
        if (!each->array->node && (each->array->locate || each->array->read == read_concatenated) &&
            (!best || each->array->depth > best->array->depth))
            best = each;
    if (best) {
        *taken = *best;
        *best = pending->at[--pending->count];
    }
    return best != NULL;
}

static ir_node *read_by_selects(scan_builder *b, value *view, ir_node *const *indices)
{
    ir_graph *g = b->graph;
    visit at = {view, ir_bool(g, true), {0}};
    visits pending = {0};
    memcpy(at.indices, indices, (size_t)view->rank * sizeof *indices);
    do {
        visit next[2] = {at};
        if (at.array->locate) {
            next[0].array = at.array->parts[0];
            at.array->locate(b, at.array, at.indices, next[0].indices);
        } else {
            ir_node *in_first = locate_sides(g, at.array, at.indices, next);
            next[0].when = ir_binary(g, OP_AND, at.when, in_first);
            next[1].when = ir_binary(g, OP_AND, at.when, ir_unary(g, OP_NOT, in_first));
        }
        for (int i = 0; i < 2 && next[i].array; i++)
            add_visit(b, &pending, next[i]);
    } while (take_outermost(&pending, &at));
    if (pending.count == 1)
        return element_of(b, pending.at->array, pending.at->indices);
    ir_node *element = ir_const(g, view->type.dtype, (scalar){0});
    vec_each (end, pending)
        element = read_either(b, end->when, (visit[2]){*end}, element);
    return element;
}

static ir_node *read_concatenated(scan_builder *b, value *view, ir_node *const *indices)
{
    if (view->paths > MOST_BRANCHING_PATHS)
        return read_by_selects(b, view, indices);
    visit sides[2];
    return read_either(b, locate_sides(b->graph, view, indices, sides), sides, NULL);
}

static void run_concat(scan_builder *b, step *self)
{
    value *first = array_operand(b, self, 0), *second = array_operand(b, self, 1);
    element_type type = common_type(first->type, second->type, "concat");
    if (first->rank != second->rank)
        type_error("concat mixes arrays of rank %d and rank %d", first->rank, second->rank);
    for (int axis = 1; axis < first->rank; axis++)
        require_same_range(b, axis_range(first, axis), axis_range(second, axis), axis, "concat");
    value *view = self->result = view_of(b, convert(b, first, type), NULL), *rest = convert(b, second, type);
    store_if_computed(b, rest);
    set_part(b, view, 1, rest);
    view->read = read_concatenated;
    view->type = type;
    view->range[1] = ir_plus(b->graph, ir_extent(b->graph, first->range[0], first->range[1]),
                             ir_extent(b->graph, second->range[0], second->range[1]));
    view->range[0] = ir_int(b->graph, 0);
}

scan_value scan_concat(scan_value first, scan_value second)
{
    return RECORD(NULL, run_concat, OPERANDS(first, second));
}
