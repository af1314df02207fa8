#ifndef SCAN_IR_CURSORS_H
#define SCAN_IR_CURSORS_H

#include "ir/prove.h"

/* Makes the checks on a loop's cursors apply only to the calls in which they can fail. `facts` hold before the loop. */
void settle_cursors(ir_graph *graph, ir_facts *facts, const ir_node *loop);

#endif
