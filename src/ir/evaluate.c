/* The values of pure nodes and of the top region, for what works on a graph itself. */
#include "ir/graph.h"

scalar ir_evaluate(const ir_node *node, const scalar *values, bool by_position)
{
    if (node->kind == IR_AFFINE) {
        uint64_t sum = (uint64_t)node->value.i;
        for (int i = 0; i < node->count; i++)
            sum += (uint64_t)node->coefficients[i] *
                   (uint64_t)values[by_position ? node->args[i]->position : node->args[i]->id].i;
        return (scalar){(int64_t)sum};
    }
    scalar operands[OP_MOST_OPERANDS] = {{0}};
    for (int i = 0; i < node->count; i++)
        operands[i] = values[by_position ? node->args[i]->position : node->args[i]->id];
    scan_dtype dtype = node->args[node->count - 1]->dtype;
    return node->kind == IR_CAST ? scalar_cast(operands[0], dtype, node->dtype)
                                 : op_evaluate((ir_op)node->op, dtype, operands);
}

void ir_evaluate_top(const ir_graph *graph, const scan_array *args, const int64_t *sizes, scalar *frame)
{
    vec_each (each, graph->top->nodes) {
        const ir_node *node = *each;
        scalar *slot = &frame[node->position];
        if (node->kind == IR_CONST)
            *slot = node->value;
        else if (node->kind == IR_SIZE)
            slot->i = sizes[node->value.i];
        else if (node->kind == IR_ARGUMENT && !node->is_memory && args)
            *slot = scalar_load(args[node->value.i].data, 0, node->dtype);
        else if (ir_is_pure(node))
            *slot = ir_evaluate(node, frame, true);
    }
}
