#include "ir/verify.h"

#include "ir/schedule.h"

#include <string.h>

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

static bool is_memory(const ir_graph *graph, const ir_node *node)
{
    return graph->lowered &&
           (node->kind == IR_BUFFER || node->kind == IR_TABLE || (node->kind == IR_ARGUMENT && node->is_memory));
}

/* `letter` is one of those in kinds.def. */
static bool fits_letter(const ir_graph *graph, const ir_node *operand, char letter)
{
    if (letter == 'm' || letter == 'x' || is_memory(graph, operand) || ir_has_trait(operand, EFFECT))
        return letter == 'x' || (letter == 'm' && is_memory(graph, operand));
    if (letter == 'v' || letter == 'a')
        return letter == 'v' || operand->rank > 0;
    bool lanes_fit = letter == 'k' ? operand->lanes > 1 || ir_is_const(operand, true) : operand->lanes == 1;
    return operand->dtype == (strchr("io", letter) ? SCAN_I64 : SCAN_BOOL) && operand->rank == 0 &&
           (lanes_fit || strchr("oc", letter));
}

static const char *operand_fault(const ir_graph *graph, const ir_node *node)
{
    const char *letter = kind_table[node->kind].operands, *star = strchr(letter, '*');
    int fixed = (int)strlen(letter) - (star ? 2 : 0), repeats = node->count - fixed;
    int lanes = node->lanes;
    if (repeats < 0 || (repeats && !star))
        return "it has the wrong count of operands";
    for (int i = 0; i < node->count; i++) {
        const ir_node *operand = node->args[i];
        if (letter + 1 == star && repeats-- == 0)
            letter += 2;
        if (!is_in_scope(operand, node->region, node->position))
            return "an operand is outside its scope";
        if (!fits_letter(graph, operand, *letter))
            return "an operand has the wrong type";
        if (operand->lanes > 1 && lanes > 1 && operand->lanes != lanes && node->kind != IR_LOOP)
            return "its vectors differ in length";
        lanes = operand->lanes > 1 ? operand->lanes : lanes;
        letter += letter + 1 != star;
    }
    return NULL;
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
    if (loop->lowered ? !loop->run.step || !ir_is_invariant(loop->run.step) || loop->dims > 1 || loop->yields
                      : loop->run.step || loop->run.parallel || loop->requests.lanes || loop->requests.tile)
        return "a loop is of the other dialect";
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
    bool fits = taken->count == otherwise->count;
    for (int i = 0; fits && i < taken->count; i++)
        fits = same_type(taken->at[i], otherwise->at[i]);
    return fits ? NULL : "the sides of a branch differ in type";
}

static const char *access_fault(const ir_node *node)
{
    const ir_node *value = node->kind == IR_WRITE ? node->args[WRITE_VALUE] : node;
    bool is_vector = node->args[ACCESS_OFFSET]->lanes > 1 || node->args[ACCESS_MASK]->lanes > 1;
    bool fits = value->dtype == node->args[ACCESS_MEMORY]->dtype && value->lanes == node->lanes;
    return fits && (node->lanes > 1 || !is_vector) ? NULL : "an access does not fit its memory or its lanes";
}

/* What the table cannot say. Each kind is listed, so that the compiler asks about a new one. */
static const char *type_fault(const ir_node *node)
{
    const ir_node *first = node->count ? node->args[0] : node, *last = node->count ? node->args[node->count - 1] : node;
    switch (node->kind) {
    case IR_OP: return op_fault(node);
    case IR_LOOP: return ir_verify_loop(node);
    case IR_IF: return branch_fault(node);
    case IR_LOAD: return node->count == 1 + first->rank ? NULL : "a read has the wrong indices";
    case IR_UPDATE:
        return last->dtype == node->dtype && last->rank + node->count - 2 == node->rank
                   ? NULL
                   : "an update does not fit its array";
    case IR_READ:
    case IR_WRITE: return access_fault(node);
    case IR_TRANSFER: return first->dtype == node->args[TRANSFER_TILE]->dtype ? NULL : "a tile does not fit its memory";
    case IR_BUFFER: return ir_is_invariant(first) ? NULL : "a buffer's size is not known at the start of a call";
    case IR_SPLAT: return first->lanes == 1 && first->dtype == node->dtype ? NULL : "a splat is not of a scalar";
    case IR_LEAST:
    case IR_ANY: return first->lanes > 1 ? NULL : "a scalar has no lanes to look through";
    case IR_PARAM:
    case IR_RESULT: return "it belongs to a loop or branch, and not in a region's list";
    case IR_CONST:
    case IR_SIZE:
    case IR_ARGUMENT:
    case IR_SETTING:
    case IR_CAST:
    case IR_AFFINE:
    case IR_CHECK:
    case IR_STACK:
    case IR_TABLE:
    case IR_OPERAND:
    case IR_TRANSPOSE:
    case IR_PREFETCH:
    case IR_ADDRESS:
    case IR_IOTA: break;
    }
    return NULL;
}

static const char *node_fault(const ir_graph *graph, const ir_node *node)
{
    if (!ir_has_trait(node, graph->lowered ? IN_LOWERED : IN_FUNCTIONAL) ||
        (graph->lowered ? node->rank && node->kind != IR_ARGUMENT : node->lanes > 1))
        return "it is of the other dialect";
    if (node->guard && !is_in_scope(node->guard, node->region, node->position))
        return "it comes before the check that guards it";
    const char *fault = operand_fault(graph, node);
    return fault ? fault : type_fault(node);
}

static const char *region_fault(arena *memory, const ir_graph *graph, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        const char *fault = node_fault(graph, node);
        if (fault)
            return arena_format(memory, "%s %s%%%d, from line %d: %s", kind_table[node->kind].name,
                                node->name ? node->name : "", node->id, node->origin ? node->origin->at.line : 0,
                                fault);
        for (int side = 0; side < ir_region_count(node); side++)
            if ((fault = region_fault(memory, graph, node->regions[side])))
                return fault;
    }
    vec_each (result, region->results)
        if (!is_in_scope(*result, region, region->nodes.count))
            return "a result is outside its scope";
    return NULL;
}

const char *ir_verify(arena *memory, const ir_graph *graph)
{
    const char *fault = region_fault(memory, graph, graph->top);
    return fault ? fault : region_fault(memory, graph, graph->body);
}
