#include "ir/verify.h"

#include "ir/schedule.h"

static bool same_type(const ir_node *a, const ir_node *b)
{
    return a->dtype == b->dtype && a->rank == b->rank && a->lanes == b->lanes;
}

static bool is_scalar(const ir_node *node, scan_dtype dtype)
{
    return node->dtype == dtype && node->rank == 0 && node->lanes == 1;
}

static bool are_indices(ir_node *const *nodes, int count)
{
    for (int i = 0; i < count; i++)
        if (!is_scalar(nodes[i], SCAN_I64))
            return false;
    return true;
}

/* Whether `value` exists before the node at `position` of `region`. */
static bool is_in_scope(const ir_node *value, const ir_region *region, int position)
{
    if (!value)
        return false;
    for (; region->depth > value->region->depth && region->owner; region = region->parent)
        position = region->owner->position;
    return region == value->region ? value->position < position : ir_is_invariant(value);
}

static const char *op_fault(const ir_node *node)
{
    const ir_node *last = node->args[node->count - 1];
    bool selects = node->op == OP_SELECT;
    if (node->count != op_table[node->op].arity || last->rank || !op_accepts_dtype((ir_op)node->op, last->dtype))
        return "an operation has operands that it does not take";
    for (int i = selects; i < node->count; i++)
        if (!same_type(node->args[i], last))
            return "an operation mixes types";
    return selects && node->args[0]->dtype != SCAN_BOOL ? "a condition is not a bool" : NULL;
}

const char *ir_verify_loop(const ir_node *node)
{
    const ir_loop *loop = node->loop;
    const ir_region *body = ir_body(node);
    if (body->params.count != loop->dims + loop->states ||
        body->results.count != loop->states + loop->yields + (loop->kind == LOOP_WHILE) ||
        !are_indices(node->args, 2 * loop->dims))
        return "a loop's body does not fit its head";
    for (int i = 0; i < loop->states; i++)
        if (!same_type(ir_state(node, i), ir_initial(node, i)) || !same_type(ir_state(node, i), body->results.at[i]))
            return "a state changes its type";
    for (int bound = 0; loop->yields && bound < 2 * loop->dims; bound++)
        if (!ir_is_invariant(node->args[bound]))
            return "an array's range is not known at the start of a call";
    bool concurrent = loop->run.parallel || loop->requests.lanes || loop->requests.tile;
    for (int i = 0; loop->marks.schedule && i < loop->marks.schedule->count; i++) {
        const ir_level *level = &loop->marks.schedule->levels[i];
        concurrent = concurrent || level->mode == MODE_PARALLEL || level_lanes(level) > 1 || level->sunk;
    }
    return concurrent && loop->states && !loop->marks.disjoint ? "a loop that carries state would race with itself"
                                                               : NULL;
}

static const char *branch_fault(const ir_node *node)
{
    const ir_nodes *taken = &node->regions[0]->results, *otherwise = &node->regions[1]->results;
    bool fits = is_scalar(node->args[0], SCAN_BOOL) && taken->count == otherwise->count;
    for (int i = 0; fits && i < taken->count; i++)
        fits = same_type(taken->at[i], otherwise->at[i]);
    return fits ? NULL : "the sides of a branch differ in type";
}

static const char *node_fault(const ir_node *node)
{
    for (int i = 0; i < node->count; i++)
        if (!is_in_scope(node->args[i], node->region, node->position))
            return "a value is used outside its scope";
    switch (node->kind) {
    case IR_OP: return op_fault(node);
    case IR_LOOP: return ir_verify_loop(node);
    case IR_IF: return branch_fault(node);
    case IR_AFFINE: return are_indices(node->args, node->count) ? NULL : "a sum of indices has another type in it";
    case IR_LOAD:
        return node->count == 1 + node->args[0]->rank && are_indices(node->args + 1, node->count - 1)
                   ? NULL
                   : "a read has the wrong indices";
    case IR_UPDATE: {
        const ir_node *part = node->args[node->count - 1];
        bool fits = part->dtype == node->dtype && part->rank + node->count - 2 == node->rank;
        return fits && are_indices(node->args + 1, node->count - 2) ? NULL : "an update does not fit its array";
    }
    case IR_WRITE:
        return node->args[WRITE_VALUE]->dtype == node->args[ACCESS_MEMORY]->dtype ? NULL
                                                                                  : "a write does not fit its memory";
    default: return NULL;
    }
}

static const char *region_fault(arena *memory, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const char *fault = node_fault(*each);
        if (fault)
            return arena_format(memory, "%s, at %s%%%d", fault, (*each)->name ? (*each)->name : "", (*each)->id);
        for (int side = 0; side < ir_region_count(*each); side++)
            if ((fault = region_fault(memory, (*each)->regions[side])))
                return fault;
    }
    vec_each (result, region->results)
        if (!is_in_scope(*result, region, region->nodes.count))
            return "a result is outside its scope";
    return NULL;
}

const char *ir_verify(arena *memory, const ir_graph *graph)
{
    const char *fault = region_fault(memory, graph->top);
    return fault ? fault : region_fault(memory, graph->body);
}
