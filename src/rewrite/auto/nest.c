/* What `auto` asks about the structure of a nest of maps. */
#include "rewrite/auto/auto.h"

#include <math.h>

enum { LARGEST_UNROLLED_NEST = 1500 };

/* Of a loop with everything in it unrolled, if it is all short; otherwise too large. */
static int64_t unrolled_size(const rewriter *rw, const ir_node *loop)
{
    if (!is_short(loop))
        return INT32_MAX;
    int64_t size = 1;
    for (const ir_node *node = ir_first(ir_body(loop)); node; node = ir_next(ir_body(loop), node))
        size += node->kind == IR_OP && op_is_elementary((ir_op)node->op) ? ir_node_cost(node) : 1;
    vec_each (child, *children_of(rw, loop))
        size += unrolled_size(rw, *child);
    for (int dim = 0; dim < loop->loop->dims && size < INT32_MAX; dim++)
        size *= most_iterations(loop, dim);
    return size < INT32_MAX ? size : INT32_MAX;
}

bool is_unrolled(const rewriter *rw, const ir_node *loop)
{
    return unrolled_size(rw, loop) <= LARGEST_UNROLLED_NEST && schedule_is_open(loop);
}

bool is_nest(const rewriter *rw, const ir_node *loop)
{
    return ir_is_loop(loop, LOOP_MAP) && !is_unrolled(rw, loop);
}

bool has_long_loop(const rewriter *rw, const ir_node *loop)
{
    vec_each (child, *children_of(rw, loop))
        if (!is_short(*child) || has_long_loop(rw, *child))
            return true;
    return false;
}

/* Whether a read is at that level of the lane's own column. */
static bool reads_own_level(const ir_node *load, const ir_node *level, const bool *varies)
{
    bool is_at_level = false, is_own = varies[load->args[0]->id];
    for (int i = 1; i < load->count; i++) {
        const ir_node *index = load->args[i]->kind == IR_CAST ? load->args[i]->args[0] : load->args[i];
        is_at_level = is_at_level || ir_coefficient(index, level);
        is_own = is_own || (!ir_coefficient(index, level) && varies[index->id]);
    }
    return is_at_level && is_own;
}

/* The level on which lanes will be aligned in the loop, or NULL. */
static const ir_node *aligned_level(const ir_node *loop, const bool *varies)
{
    const ir_node *level = ir_level_to_align(loop, varies);
    int reads = 0;
    for (const ir_node *node = level ? ir_first(ir_body(loop)) : NULL; node; node = ir_next(ir_body(loop), node))
        reads += node->kind == IR_LOAD && reads_own_level(node, level, varies);
    return level && ir_is_worth_aligning(loop, reads) ? level : NULL;
}

/* Returns whether a mark is new. A loop's states are marked until they settle, and its results follow them. */
static bool mark_varying(const ir_region *region, bool *varies)
{
    bool changed = false;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        bool control = false, was = varies[node->id];
        for (int i = 0; i < (node->kind == IR_LOOP    ? 2 * node->loop->dims
                             : node->kind == IR_CHECK ? CHECK_INDICES
                                                      : node->count);
             i++)
            control = control || varies[node->args[i]->id];
        const ir_node *level = node->kind == IR_LOOP ? aligned_level(node, varies) : NULL;
        for (int dim = 0; node->kind == IR_LOOP && dim < node->loop->dims; dim++)
            varies[ir_index(node, dim)->id] = ir_index(node, dim) != level && varies[ir_lo(node, dim)->id];
        for (int side = 0; side < ir_region_count(node); side++)
            changed = mark_varying(node->regions[side], varies) || changed;
        control = control || (ir_is_loop(node, LOOP_WHILE) && varies[vec_last(ir_body(node)->results)->id]);
        for (int i = 0; i < node->result_count; i++) {
            bool differs = control;
            for (int side = 0; side < ir_region_count(node); side++)
                differs = differs || varies[node->regions[side]->results.at[i]->id];
            if (node->kind == IR_LOOP && i < node->loop->states) {
                bool *state = &varies[ir_state(node, i)->id], before = *state;
                *state = ir_state(node, i) != level &&
                         (level || varies[ir_initial(node, i)->id] || varies[ir_next_state(node, i)->id]);
                differs = differs || *state || level;
                changed = changed || before != *state;
            }
            changed = changed || differs != varies[node->results[i]->id];
            varies[node->results[i]->id] = differs;
        }
        varies[node->id] = control;
        changed = changed || control != was;
    }
    return changed;
}

const bool *nest_dependents(const nest *n, int dim)
{
    enum { MOST_ROUNDS = 4 }; /* only an estimate rests on it */
    bool *varies = NEW_ARRAY(n->memory, bool, n->rw->now->graph->node_count);
    varies[ir_index(n->loop, dim)->id] = true;
    for (int round = 0; round < MOST_ROUNDS && mark_varying(ir_body(n->loop), varies); round++)
        continue;
    return varies;
}

bool is_divergent(const nest *n, const ir_node *loop)
{
    return n->varies[loop->id] && (isnan(typical_count(NULL, loop, 0)) || ir_lo(loop, 0)->kind == IR_CONST);
}

bool is_packed_side(const nest *n, const ir_node *branch, int side)
{
    return n->varies[branch->id] && ir_is_worth_packing(branch->regions[side], PACK_BY_ESTIMATE);
}

bool is_search(const nest *n, const ir_node *loop)
{
    enum { COSTLIEST_STEP = 30 };
    return ir_is_loop(loop, LOOP_WHILE) && is_divergent(n, loop) && ir_region_has(ir_body(loop), IR_LOAD) &&
           ir_region_cost(ir_body(loop)) <= COSTLIEST_STEP;
}

static bool moves_with(const ir_node *value, const ir_node *index)
{
    return value && ir_coefficient(value, index);
}

bool has_stencil_along(const nest *n, int dim)
{
    const ir_node *index = ir_index(n->loop, dim);
    for (int i = 0; i < n->all.count; i++) {
        const access *one = &n->all.at[i];
        for (const access *other = n->all.at; other < one; other++)
            for (int axis = 0; one->array == other->array && axis < one->array->rank; axis++)
                if (one->indices[axis] != other->indices[axis] && moves_with(one->indices[axis], index) &&
                    moves_with(other->indices[axis], index))
                    return true;
    }
    return false;
}

static bool is_reuse_dim(const nest *n, int dim)
{
    const bool *differs = dim == n->lane_dim ? NULL : nest_dependents(n, dim);
    vec_each (each, n->all) {
        bool is_same = differs && each->is_swept && access_slowness(each, ir_index(n->loop, n->lane_dim)) >= 0;
        for (int axis = 0; is_same && axis < each->array->rank; axis++)
            is_same = !each->indices[axis] || !differs[each->indices[axis]->id];
        if (is_same)
            return true;
    }
    return false;
}

/* Slowest outermost, then the dimensions that reuse what they read, then the lanes. */
static void order_dims(nest *n)
{
    double keys[SCAN_MAX_RANK];
    for (int dim = 0, at; dim < n->loop->loop->dims; dim++) {
        bool reuses = is_reuse_dim(n, dim);
        n->reusing += reuses;
        keys[dim] = dim == n->lane_dim ? -2 * SCAN_MAX_RANK
                                       : dim_slowness(&n->all, n->loop, dim) - (reuses ? SCAN_MAX_RANK : 0);
        for (at = dim; at > 0 && keys[n->order[at - 1]] < keys[dim]; at--)
            n->order[at] = n->order[at - 1];
        n->order[at] = dim;
    }
}

/* A stencil across planes keeps its planes apart, so that it can go a strip at a time. */
static void find_collapsing(nest *n)
{
    for (int level = n->loop->loop->dims - 1; level > 0 && !n->reusing; level--, n->collapsing++)
        if ((n->collapsing && !n->is_swept && has_stencil_along(n, n->order[level - 1])) ||
            !dims_collapse_well(n->rw, &n->all, n->loop, n->order[level - 1], n->order[level]))
            return;
}

nest nest_of(rewriter *rw, arena *memory, const ir_node *loop, int lane_dim)
{
    nest n = {rw, memory, loop, find_accesses(rw, memory, loop), .lane_dim = lane_dim < 0 ? 0 : lane_dim};
    for (int dim = 1; lane_dim < 0 && dim < loop->loop->dims; dim++)
        if (dim_slowness(&n.all, loop, dim) <= dim_slowness(&n.all, loop, n.lane_dim))
            n.lane_dim = dim;
    n.varies = nest_dependents(&n, n.lane_dim);
    n.contiguous = is_contiguous_dim(&n.all, loop, n.lane_dim);
    vec_each (each, n.all)
        n.is_swept = n.is_swept || (each->is_swept && access_slowness(each, ir_index(loop, n.lane_dim)) >= 0 &&
                                    (dtype_is_float(each->array->dtype) || each->array->rank > loop->loop->dims));
    n.is_swept = n.is_swept && (!n.contiguous || has_long_loop(rw, loop));
    order_dims(&n);
    if (schedule_is_open(loop))
        find_collapsing(&n);
    return n;
}
