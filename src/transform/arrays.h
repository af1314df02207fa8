/* The maps that transformations write to fill and copy arrays. */
#ifndef SCAN_TRANSFORM_ARRAYS_H
#define SCAN_TRANSFORM_ARRAYS_H

#include "ir/graph.h"

/* A map over `range`, whose indices are the parameters of the region that it opens. With rank 0 there is no loop. */
ir_node **open_elements(ir_graph *graph, int rank, ir_node *const *range);
ir_node *close_elements(ir_graph *graph, int rank, ir_node *const *range, ir_node *element);
ir_node *zeros_of(ir_graph *graph, scan_dtype dtype, int rank, ir_node *const *range);

/* An array like `row` with one more axis in front, whose elements must be updated before they are read. */
ir_node *unfilled_rows(ir_graph *graph, ir_node *count, const ir_node *row);

/* `array` where its ranges reach and `outside` elsewhere, over the ranges of `whole`. NULL stands for zeros. */
ir_node *overlaid(ir_graph *graph, const ir_node *whole, ir_node *const *range, ir_node *array, ir_node *outside);

/* A copy of an array, or of the row or element at `count` leading indices, that the current region makes. */
ir_node *copy_part(ir_graph *graph, ir_node *array, ir_node *const *indices, int count);

/* A loop can yield only the arrays that its body makes, so any other is copied. */
ir_node *as_yield(ir_graph *graph, ir_node *value);

#endif
