/* Scalar replacement of small arrays, before a program is differentiated. Short loops over them are unrolled, and their
 * elements pass through updates, branches and loops one by one. A 5 by 5 elimination then needs no copies of its matrix
 * on a tape, and the elements that are always zero get no derivatives. No operation on floats changes. */
#include "transform/derivative.h"

#include <math.h>

enum { LONGEST_AXIS = 7, MOST_ELEMENTS = 64, LARGEST_UNROLLED_NEST = 4000, LARGEST_UNROLLED_GRAPH = 30000 };

typedef struct scalarising {
    ir_cloner cloner;
    bool *is_unrolled; /* by id */
} scalarising;

static bool is_small(const ir_node *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        const ir_node *hi = ir_hi(array, axis);
        if (!ir_is_const(ir_lo(array, axis), 0) || hi->kind != IR_CONST || hi->value.i < 1 ||
            hi->value.i > LONGEST_AXIS)
            return false;
        count *= hi->value.i;
    }
    return array->rank && count <= MOST_ELEMENTS;
}

static void add_elements_from(ir_cloner *c, ir_node *array, ir_node **at, int axis, ir_nodes *list)
{
    if (axis == array->rank)
        vec_push(c->scratch, *list, axis ? ir_load(c->to, array, at) : array);
    for (int64_t i = 0; axis < array->rank && i < ir_hi(array, axis)->value.i; i++) {
        at[axis] = ir_int(c->to, i);
        add_elements_from(c, array, at, axis + 1, list);
    }
}

/* Of a scalar or a small array, in C order. */
static void add_elements(ir_cloner *c, ir_node *value, ir_nodes *list)
{
    add_elements_from(c, value, (ir_node *[SCAN_MAX_RANK]){0}, 0, list);
}

/* A literal with the shape of `like` from that axis on. It takes its elements off the front of `*next`. */
static ir_node *literal_like(ir_cloner *c, const ir_node *like, int axis, ir_node *const **next)
{
    if (axis == like->rank)
        return *(*next)++;
    ir_node *parts[LONGEST_AXIS], *range[2 * SCAN_MAX_RANK];
    int count = (int)ir_hi(like, axis)->value.i;
    for (int i = 0; i < count; i++)
        parts[i] = literal_like(c, like, axis + 1, next);
    for (int bound = 2 * axis; bound < 2 * like->rank; bound++)
        range[bound - 2 * axis] = ir_int(c->to, like->range[bound]->value.i);
    return ir_add(c->to, &(ir_node){.kind = IR_STACK,
                                    .dtype = like->dtype,
                                    .rank = like->rank - axis,
                                    .range = range,
                                    .count = count,
                                    .args = parts});
}

static void set_literal(ir_cloner *c, const ir_node *node, ir_nodes elements)
{
    ir_node *const *next = elements.at;
    ir_set_image(c, node, literal_like(c, node, 0, &next));
}

static bool scalarise_update(ir_cloner *c, const ir_node *node)
{
    ir_node **args = ir_images(c, node->args, node->count);
    int64_t place = 0;
    if (!is_small(node))
        return false;
    for (int axis = 0; axis < node->count - 2; axis++) {
        int64_t extent = ir_hi(node, axis)->value.i;
        if (args[1 + axis]->kind != IR_CONST || (uint64_t)args[1 + axis]->value.i >= (uint64_t)extent)
            return false;
        place = place * extent + args[1 + axis]->value.i;
    }
    ir_nodes all = {NEW_ARRAY(c->scratch, ir_node *, MOST_ELEMENTS), 0, MOST_ELEMENTS}, part = {0};
    if (args[node->count - 1]->rank && !is_small(args[node->count - 1]))
        return false;
    add_elements(c, args[0], &all);
    add_elements(c, args[node->count - 1], &part);
    for (int i = 0; i < part.count; i++)
        all.at[place * part.count + i] = part.at[i];
    set_literal(c, node, all);
    return true;
}

/* ---- Unrolling ---- */

/* At most; infinite if the region has a loop that is not short. */
static double size_unrolled(const ir_node *node)
{
    double size = 1;
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (each, node->regions[side]->nodes)
            size += size_unrolled(*each);
    for (int dim = 0; node->kind == IR_LOOP && dim < node->loop->dims; dim++) {
        double trips = (double)ir_hi(node, dim)->values.most - (double)ir_lo(node, dim)->values.least;
        size *= node->loop->kind == LOOP_WHILE || trips > LONGEST_AXIS ? INFINITY : fmax(trips, 1);
    }
    return size;
}

static bool reads_literal(const ir_node *node, const void *cloner)
{
    const ir_node *array = node->kind == IR_LOAD ? ir_image(cloner, node->args[0]) : NULL;
    return array && array->kind == IR_STACK;
}

static bool is_worth_unrolling(const ir_cloner *c, const ir_node *node)
{
    bool has_array = false;
    for (int bound = 0; bound < 2 * node->loop->dims; bound++) {
        const ir_node *image = ir_image(c, node->args[bound]);
        if (image->kind != IR_CONST || !ir_is_modest(image))
            return false;
    }
    for (int i = 0; i < node->result_count; i++) {
        if (node->results[i]->rank && !is_small(node->results[i]))
            return false;
        has_array = has_array || node->results[i]->rank;
    }
    return c->to->node_count < LARGEST_UNROLLED_GRAPH && size_unrolled(node) <= LARGEST_UNROLLED_NEST &&
           (has_array || ir_region_any(ir_body(node), reads_literal, c));
}

/* `yields` has the elements of each array in the order in which they are made. */
static void copy_iterations(ir_cloner *c, const ir_node *node, int dim, ir_node **states, ir_nodes *yields)
{
    const ir_region *body = ir_body(node);
    if (dim < node->loop->dims) {
        int64_t lo = ir_image(c, ir_lo(node, dim))->value.i, hi = ir_image(c, ir_hi(node, dim))->value.i;
        for (int64_t at = lo; at < hi; at++) {
            c->image[ir_index(node, dim)->id] = ir_int(c->to, node->loop->backward ? lo + hi - 1 - at : at);
            copy_iterations(c, node, dim + 1, states, yields);
        }
        return;
    }
    for (int i = 0; i < node->loop->states; i++)
        c->image[ir_state(node, i)->id] = states[i];
    ir_clone_nodes(c, body);
    for (int i = 0; i < node->result_count; i++) {
        if (i < node->loop->states)
            states[i] = ir_image(c, body->results.at[i]);
        else
            add_elements(c, ir_image(c, body->results.at[i]), &yields[i]);
    }
}

static void unroll(ir_cloner *c, const ir_node *node)
{
    ir_node **states = ir_images(c, node->args + 2 * (ptrdiff_t)node->loop->dims, node->loop->states);
    ir_nodes *elements = NEW_ARRAY(c->scratch, ir_nodes, node->result_count);
    copy_iterations(c, node, 0, states, elements);
    for (int i = 0; i < node->result_count; i++) {
        ir_nodes made = elements[i], ordered = {0};
        int rows = i < node->loop->states || !node->loop->backward ? 1 : (int)ir_hi(node->results[i], 0)->value.i;
        if (i < node->loop->states)
            add_elements(c, states[i], &made);
        for (int row = rows - 1, width = made.count / rows; row >= 0; row--)
            for (int at = 0; at < width; at++)
                vec_push(c->scratch, ordered, made.at[row * width + at]);
        set_literal(c, node->results[i], ordered);
    }
}

/* ---- Branches and longer loops carry a literal's elements ---- */

static void add_parts(ir_cloner *c, ir_node *value, bool splits, ir_nodes *list)
{
    if (splits)
        add_elements(c, value, list);
    else
        vec_push(c->scratch, *list, value);
}

static void set_from_parts(ir_cloner *c, const ir_node *node, bool splits, ir_node *const **next)
{
    ir_set_image(c, node, splits ? literal_like(c, node, 0, next) : *(*next)++);
}

static bool scalarise_branch(ir_cloner *c, const ir_node *node)
{
    bool *splits = NEW_ARRAY(c->scratch, bool, node->result_count), any = false;
    for (int i = 0; i < node->result_count; i++)
        any = any || is_small(node->results[i]);
    if (!any || ir_is_loop_test(node) || ir_image(c, node->args[0])->kind == IR_CONST)
        return false;
    ir_region *sides[2];
    ir_node **values[2];
    for (int side = 0; side < 2; side++) {
        ir_open(c->to);
        ir_clone_nodes(c, node->regions[side]);
        values[side] = ir_images(c, node->regions[side]->results.at, node->result_count);
        sides[side] = ir_close(c->to);
        for (int i = 0; i < node->result_count; i++)
            splits[i] = splits[i] || (is_small(node->results[i]) && values[side][i]->kind == IR_STACK);
    }
    ir_nodes parts[2] = {{0}};
    for (int side = 0; side < 2; side++) {
        ir_region *outer = ir_enter(c->to, sides[side]);
        for (int i = 0; i < node->result_count; i++)
            add_parts(c, values[side][i], splits[i], &parts[side]);
        ir_enter(c->to, outer);
    }
    for (int i = 0; i < parts[0].count; i++)
        for (int side = 0; side < 2 && (parts[0].at[i] != parts[1].at[i] || parts[0].at[i]->rank); side++)
            ir_add_result(c->to, sides[side], parts[side].at[i]);
    ir_node **results = ir_add_if(c->to, ir_image(c, node->args[0]), sides[0], sides[1]), *const *next = parts[0].at;
    for (int i = 0; i < parts[0].count; i++)
        if (parts[0].at[i] != parts[1].at[i] || parts[0].at[i]->rank)
            parts[0].at[i] = *results++;
    for (int i = 0; i < node->result_count; i++)
        set_from_parts(c, node->results[i], splits[i], &next);
    return true;
}

static bool splits_result(const ir_node *loop, int which)
{
    return which < loop->loop->states && (loop->loop->kind == LOOP_SCAN || loop->loop->kind == LOOP_FOLD) &&
           ir_body(loop)->results.at[which]->kind == IR_STACK && is_small(loop->results[which]);
}

static bool scalarise_states(ir_cloner *c, const ir_node *node)
{
    bool any = false;
    for (int i = 0; i < node->loop->states; i++)
        any = any || splits_result(node, i);
    if (!any)
        return false;
    ir_nodes args = {ir_images(c, node->args, 2), 2, 2}, states = {0}, results = {0};
    for (int i = 0; i < node->loop->states; i++)
        add_parts(c, ir_image(c, ir_initial(node, i)), splits_result(node, i), &args);
    ir_set_image(c, ir_index(node, 0), ir_open_loop(c->to, args.at[0], args.at[1]));
    for (int i = 2; i < args.count; i++)
        vec_push(c->scratch, states, ir_add_state(c->to, args.at[i], NULL));
    ir_node *const *next = states.at;
    for (int i = 0; i < node->loop->states; i++)
        set_from_parts(c, ir_state(node, i), splits_result(node, i), &next);
    ir_clone_nodes(c, ir_body(node));
    for (int i = 0; i < node->result_count; i++)
        add_parts(c, ir_image(c, ir_body(node)->results.at[i]), splits_result(node, i), &results);
    ir_loop head = *node->loop;
    head.states = states.count;
    next = ir_close_loop(c->to, head, args.at, results.at);
    for (int i = 0; i < node->result_count; i++)
        set_from_parts(c, node->results[i], splits_result(node, i), &next);
    return true;
}

static bool scalarise(ir_cloner *c, ir_node *node)
{
    bool *is_unrolled = ((scalarising *)c)->is_unrolled;
    switch (node->kind) {
    case IR_UPDATE: return scalarise_update(c, node);
    case IR_IF: return scalarise_branch(c, node);
    case IR_OPERAND: c->image[node->id] = ir_image(c, node->args[0]); return is_unrolled[enclosing_loop(node)->id];
    case IR_LOOP:
        if ((is_unrolled[node->id] = is_worth_unrolling(c, node)))
            unroll(c, node);
        return is_unrolled[node->id] || scalarise_states(c, node);
    default: return false;
    }
}

/* The second copy sees which states the first has made literals. */
const ir_graph *with_small_arrays_as_scalars(arena *memory, const ir_graph *graph)
{
    for (int copy = 0; copy < 2; copy++) {
        scalarising s = {{.hook = scalarise}, NEW_ARRAY(memory, bool, graph->node_count)};
        ir_clone_begin(&s.cloner, memory, graph, false);
        graph = ir_simplified(memory, ir_clone_finish(&s.cloner));
    }
    return graph;
}
