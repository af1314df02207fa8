/* The values that an integer node can take, and the count of a range. */
#include "ir/graph.h"

interval ir_interval_of(const ir_node *node, const interval *operands)
{
    if (node->kind == IR_AFFINE)
        return interval_of_sum(node->value.i, node->count, node->coefficients, operands);
    if (node->kind == IR_RESULT)
        return interval_of_op(OP_SELECT, node->dtype, node->dtype, operands);
    scan_dtype from = node->args[node->count - 1]->dtype;
    return node->kind == IR_CAST ? interval_of_cast(operands[0], from, node->dtype)
                                 : interval_of_op((ir_op)node->op, from, node->dtype, operands);
}

void ir_enclose(ir_node *node)
{
    interval any = interval_of_type(node->dtype), operands[AFFINE_MOST_TERMS] = {any};
    const ir_node *branch = ir_branch_of(node);
    node->values = any;
    node->wraps = false;
    if (node->rank || node->lanes > 1 || dtype_is_float(node->dtype))
        return;
    for (int i = 0; ir_is_pure(node) && i < node->count; i++)
        operands[i] = node->args[i]->values;
    for (int side = 0; branch && side < 2; side++)
        operands[1 + side] = branch->regions[side]->results.at[node->value.i]->values;
    if (node->kind == IR_CONST)
        node->values = interval_point(node->value.i);
    else if (ir_is_pure(node) || branch)
        node->values = ir_interval_of(node, operands);
    node->wraps = (node->kind == IR_AFFINE || ir_is_op(node, OP_MUL)) && interval_is_within(any, node->values);
}

void ir_narrow(ir_node *node, interval values)
{
    values = interval_meet(node->values, values);
    if (values.least <= values.most) /* otherwise every call is refused */
        node->values = values;
}

ir_node *ir_extent(ir_graph *graph, ir_node *lo, ir_node *hi)
{
    ir_node *zero = ir_int(graph, 0);
    bool wraps_in_frame = (lo->wraps || hi->wraps) && ir_is_invariant(lo) && ir_is_invariant(hi);
    if ((__int128)hi->values.most - lo->values.least > INT64_MAX) {
        ir_node *furthest = ir_offset(graph, ir_binary(graph, OP_MIN, lo, zero), INT64_MAX);
        hi = ir_binary(graph, OP_MIN, hi, furthest);
    }
    /* A call takes a sum that overflows in a size for too large a size, unless a select stands between them. */
    if (wraps_in_frame)
        return ir_binary(graph, OP_MAX,
                         ir_select(graph, ir_binary(graph, OP_LT, lo, hi), ir_minus(graph, hi, lo), zero), zero);
    if ((__int128)hi->values.least - lo->values.most < INT64_MIN)
        hi = ir_binary(graph, OP_MAX, hi, lo);
    return ir_binary(graph, OP_MAX, ir_minus(graph, hi, lo), zero);
}

ir_node *ir_modest_count(ir_graph *graph, ir_node *count)
{
    return ir_binary(graph, OP_MIN, ir_binary(graph, OP_MAX, count, ir_int(graph, 0)),
                     ir_int(graph, IR_MODEST.most / 2));
}

ir_node *ir_periodic_index(const ir_node *node)
{
    if (!ir_is_op(node, OP_MOD) || node->dtype != SCAN_I64 || !ir_is_modest(node->args[0]))
        return NULL;
    ir_sum sum;
    ir_sum_of(node->args[0], &sum);
    int last = sum.count - 1;
    if (last < 0 || sum.coefficients[last] != 1 || !ir_is_index(sum.atoms[last]) ||
        (last > 0 && !ir_is_invariant(sum.atoms[last - 1])))
        return NULL;
    ir_node *index = sum.atoms[last];
    const ir_node *period = node->args[1], *hi = ir_hi(index->region->owner, (int)index->value.i);
    bool ends_within = hi == period || hi->values.most <= period->values.least ||
                       (hi->kind == IR_AFFINE && hi->count == 1 && hi->args[0] == period && hi->coefficients[0] == 1 &&
                        hi->value.i < 0 && !hi->wraps);
    return ends_within && index->values.least >= 0 && ir_is_invariant(period) && ir_is_modest(period) ? index : NULL;
}

ir_node *ir_ceil_div(ir_graph *graph, ir_node *a, ir_node *b)
{
    return ir_binary(graph, OP_FLOOR_DIV, ir_offset(graph, ir_plus(graph, a, b), -1), b);
}
