#include "rewrite/access.h"

#include "ir/graph.h"

enum { WEIGHT_OF_A_LOOP = 8 };

int output_of(const rewriter *rw, const ir_node *array, int *axes)
{
    const scan_program *program = rw->request->program;
    ir_node *const *result = rw->now->graph->body->results.at;
    for (int i = 0; i < program->arguments.count; i++) {
        if (program->arguments.at[i].role == SCAN_INPUT)
            continue;
        const ir_node *bound = *result++;
        if ((bound->kind == IR_TRANSPOSE ? bound->args[0] : bound) != array)
            continue;
        for (int axis = 0; axes && axis < array->rank; axis++)
            axes[axis] = bound->kind == IR_TRANSPOSE ? (int)bound->coefficients[axis] : axis;
        return i;
    }
    return -1;
}

static array_layout layout_for(const rewriter *rw, const ir_node *array)
{
    if (array->kind == IR_ARGUMENT)
        return rw->request->layouts[array->value.i];
    int axes[SCAN_MAX_RANK] = {0}, output = array->region == rw->now->graph->body ? output_of(rw, array, axes) : -1;
    array_layout layout = layout_packed(array->rank, SCAN_ORDER_C);
    if (output < 0)
        schedule_axis_order(array, axes);
    const array_layout *given =
        output < 0 ? &(array_layout){{0, 1, 2, 3, 4, 5, 6, 7}, .packed = UINT8_MAX} : &rw->request->layouts[output];
    const ir_node *whole = output < 0 ? NULL : rw->now->graph->arguments.at[output];
    for (int i = 0; i < array->rank; i++) {
        int axis = given->order[i], faster = i + 1 < array->rank ? given->order[i + 1] : -1;
        bool covers_faster =
            !whole || faster < 0 ||
            (ir_lo(whole, faster) == ir_lo(array, axes[faster]) && ir_hi(whole, faster) == ir_hi(array, axes[faster]));
        layout.order[i] = (uint8_t)axes[axis];
        if (!(given->packed >> axis & 1) || !covers_faster)
            layout.packed &= (uint8_t)~(1U << axes[axis]);
    }
    return layout;
}

typedef struct search {
    const rewriter *rw;
    arena *memory;
    const ir_node *loop;
    accesses found;
} search;

static bool moves_with_inner_loop(const search *s, ir_node *index)
{
    ir_sum sum;
    ir_sum_of(index, &sum);
    const ir_node *last = sum.count ? sum.atoms[sum.count - 1] : NULL;
    return last && last->kind == IR_PARAM && last->region->depth > ir_body(s->loop)->depth;
}

access access_of_load(const rewriter *rw, const ir_node *load)
{
    access found = {.array = load->args[0], .layout = layout_for(rw, load->args[0])};
    for (int axis = 0; axis < found.array->rank; axis++)
        found.indices[axis] = load->args[1 + axis];
    return found;
}

static void note_load(ir_node *node, void *context)
{
    search *s = context;
    if (node->kind != IR_LOAD || ir_encloses(ir_body(s->loop), node->args[0]->region))
        return;
    access found = access_of_load(s->rw, node);
    found.weight = found.array->rank;
    for (int axis = 0; axis < found.array->rank; axis++)
        found.is_swept = found.is_swept || moves_with_inner_loop(s, found.indices[axis]);
    for (const ir_node *outer = enclosing_loop(node); outer != s->loop; outer = enclosing_loop(outer))
        found.weight *= WEIGHT_OF_A_LOOP;
    /* Tables of neighbours are small beside the fields that they lead to. */
    found.weight /= dtype_is_float(node->dtype) ? 1 : 4 * WEIGHT_OF_A_LOOP;
    vec_push(s->memory, s->found, found);
}

/* Follows a yield out through the maps around it, to the output that it is part of. */
static void note_write(search *s, const ir_node *array)
{
    const ir_node *nest[SCAN_MAX_RANK] = {s->loop};
    int depth = 1, inner_rank = array->rank - s->loop->loop->dims;
    while (ir_is_yielded(array) && array->region->owner && ir_is_loop(array->region->owner, LOOP_MAP)) {
        int which = 0;
        while (which < array->region->results.count && array->region->results.at[which] != array)
            which++;
        if (which == array->region->results.count)
            return;
        array = (nest[depth++] = array->region->owner)->results[which];
    }
    if (output_of(s->rw, array, NULL) < 0)
        return;
    access found = {.array = array,
                    .layout = layout_for(s->rw, array),
                    .weight = array->rank * (inner_rank ? WEIGHT_OF_A_LOOP : 1),
                    .is_swept = inner_rank > 0,
                    .writes = true};
    for (int axis = 0; depth-- > 0;)
        for (int dim = 0; dim < nest[depth]->loop->dims; dim++)
            found.indices[axis++] = ir_index(nest[depth], dim);
    vec_push(s->memory, s->found, found);
}

accesses find_accesses(const rewriter *rw, arena *memory, const ir_node *loop)
{
    search s = {rw, memory, loop, {0}};
    ir_visit(ir_body(loop), note_load, &s);
    for (int i = loop->loop->states; i < loop->result_count; i++)
        note_write(&s, loop->results[i]);
    return s.found;
}

static int64_t speed_along(const access *of, int axis, const ir_node *index)
{
    return of->indices[axis] ? ir_coefficient(of->indices[axis], index) : 0;
}

int access_slowness(const access *of, const ir_node *index)
{
    for (int i = 0; i < of->array->rank; i++)
        if (speed_along(of, of->layout.order[i], index))
            return of->array->rank - 1 - i;
    return -1;
}

double dim_slowness(const accesses *all, const ir_node *loop, int dim)
{
    double total = 0, weight = 0;
    vec_each (each, *all) {
        int slowness = access_slowness(each, ir_index(loop, dim));
        total += slowness < 0 ? 0 : slowness * each->weight;
        weight += slowness < 0 ? 0 : each->weight;
    }
    return weight > 0 ? total / weight : loop->loop->dims - 1 - dim;
}

bool is_contiguous_dim(const accesses *all, const ir_node *loop, int dim)
{
    double balance = 0;
    vec_each (each, *all) {
        int slowness = access_slowness(each, ir_index(loop, dim));
        balance += slowness == 0 ? each->weight : slowness > 0 ? -each->weight : 0;
    }
    return balance > 0;
}

/* A while loop's limit names the indices only in its message. */
static bool only_indexes(const rewriter *rw, const ir_node *value)
{
    vec_each (use, rw->now->uses[value->id]) {
        const ir_node *user = use->user;
        if (!user || !(user->kind == IR_LOAD || (user->kind == IR_CHECK && !ir_is_guarding_check(user)) ||
                       (user->kind == IR_AFFINE && only_indexes(rw, user))))
            return false;
    }
    return true;
}

bool dims_collapse_well(const rewriter *rw, const accesses *all, const ir_node *loop, int outer, int inner)
{
    const ir_node *slow = ir_index(loop, outer), *fast = ir_index(loop, inner);
    vec_each (each, *all) {
        int slowness = access_slowness(each, fast), rank = each->array->rank, moving = 0;
        if (slowness < 0 && access_slowness(each, slow) < 0)
            continue;
        if (slowness < 0 || slowness == rank - 1)
            return false;
        int fast_axis = each->layout.order[rank - 1 - slowness], slow_axis = each->layout.order[rank - 2 - slowness];
        for (int axis = 0; axis < rank; axis++)
            moving += (speed_along(each, axis, slow) != 0) + (speed_along(each, axis, fast) != 0);
        if (moving != 2 || speed_along(each, fast_axis, fast) != 1 || speed_along(each, slow_axis, slow) != 1 ||
            !(each->layout.packed >> slow_axis & 1) || ir_lo(each->array, fast_axis) != ir_lo(loop, inner) ||
            ir_hi(each->array, fast_axis) != ir_hi(loop, inner))
            return false;
    }
    return only_indexes(rw, slow) && only_indexes(rw, fast);
}

static void note_width(ir_node *node, void *context)
{
    size_t *widest = context, own = scan_dtype_size(node->dtype);
    if ((node->kind == IR_LOAD || dtype_is_float(node->dtype)) && own > *widest)
        *widest = own;
}

int natural_lanes(const rewriter *rw, const ir_node *loop)
{
    size_t widest = 4;
    ir_visit(ir_body(loop), note_width, &widest);
    for (int i = 0; i < loop->result_count; i++)
        widest = scan_dtype_size(loop->results[i]->dtype) > widest ? scan_dtype_size(loop->results[i]->dtype) : widest;
    return rw->request->machine->vector_bytes / (int)widest;
}
