#include "transform/arrays.h"

ir_node **open_elements(ir_graph *graph, int rank, ir_node *const *range)
{
    if (rank)
        ir_open(graph);
    for (int axis = 0; axis < rank; axis++, range += 2)
        ir_add_index(graph, range[0], range[1]);
    return graph->current->params.at;
}

ir_node *close_elements(ir_graph *graph, int rank, ir_node *const *range, ir_node *element)
{
    return rank ? ir_close_loop(graph, (ir_loop){.kind = LOOP_MAP, .yields = 1}, range, &element)[0] : element;
}

ir_node *zeros_of(ir_graph *graph, scan_dtype dtype, int rank, ir_node *const *range)
{
    open_elements(graph, rank, range);
    return close_elements(graph, rank, range, ir_const(graph, dtype, (scalar){0}));
}

ir_node *unfilled_rows(ir_graph *graph, ir_node *count, const ir_node *row)
{
    ir_node *range[2 * SCAN_MAX_RANK] = {ir_int(graph, 0), count};
    for (int bound = 0; bound < 2 * row->rank; bound++)
        range[2 + bound] = row->range[bound];
    return ir_add(graph, &(ir_node){.kind = IR_STACK, .dtype = row->dtype, .rank = row->rank + 1, .range = range});
}

ir_node *overlaid(ir_graph *graph, const ir_node *whole, ir_node *const *range, ir_node *array, ir_node *outside)
{
    ir_node **at = open_elements(graph, whole->rank, whole->range), *inside = ir_bool(graph, true);
    for (int bound = 0; bound < 2 * whole->rank; bound++)
        if (range[bound] != whole->range[bound])
            inside = ir_binary(graph, OP_AND, inside,
                               ir_binary(graph, bound % 2 ? OP_LT : OP_GE, at[bound / 2], range[bound]));
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(graph);
        ir_node *from = side ? outside : array;
        ir_node *element = from ? ir_load(graph, from, at) : ir_float(graph, whole->dtype, 0);
        sides[side] = ir_close_with(graph, &element, 1);
    }
    return close_elements(graph, whole->rank, whole->range, ir_add_if(graph, inside, sides[0], sides[1])[0]);
}

ir_node *copy_part(ir_graph *graph, ir_node *array, ir_node *const *indices, int count)
{
    if (!array->rank)
        return array;
    int rank = array->rank - count;
    ir_node *const *range = array->range + 2 * (ptrdiff_t)count;
    ir_node *at[SCAN_MAX_RANK] = {0}, **own = open_elements(graph, rank, range);
    for (int axis = 0; axis < array->rank; axis++)
        at[axis] = axis < count ? indices[axis] : own[axis - count];
    return close_elements(graph, rank, range, ir_load(graph, array, at));
}

ir_node *as_yield(ir_graph *graph, ir_node *value)
{
    const ir_node *base = value->kind == IR_TRANSPOSE ? value->args[0] : value;
    return base->region == graph->current ? value : copy_part(graph, value, NULL, 0);
}
