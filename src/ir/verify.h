#ifndef SCAN_IR_VERIFY_H
#define SCAN_IR_VERIFY_H

#include "ir/node.h"

/* NULL if every node is as kinds.def describes it and of the graph's dialect, its operands and its guard are in scope,
 * and no loop that carries state is parallel or in lanes. Otherwise what is wrong, in `memory`. A map's iterations
 * write only their own elements, so no other loop can race. */
const char *ir_verify(arena *memory, const ir_graph *graph);

/* The same for one loop, without what is inside it. */
const char *ir_verify_loop(const ir_node *node);

#endif
