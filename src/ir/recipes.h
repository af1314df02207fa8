/* Operations that are defined in terms of others. A recipe is written once, and gives values or nodes. */
#ifndef SCAN_IR_RECIPES_H
#define SCAN_IR_RECIPES_H

#include "ir/node.h"

bool op_has_recipe(ir_op op);
scalar recipe_evaluate(ir_op op, scan_dtype dtype, const scalar *operands);

/* The nodes that compute it, in as many lanes as the operands have. */
ir_node *recipe_expand(ir_graph *graph, ir_op op, ir_node *const *operands);

#endif
