/* What is computed from what. */
#ifndef SCAN_REWRITE_DEPENDENTS_H
#define SCAN_REWRITE_DEPENDENTS_H

#include "ir/node.h"

/* Sets marked[id] for each node within `region` that needs a marked one. A loop or branch is marked as a whole, with
 * its results, if anything in it is. Nothing is marked through `cut`, which may be NULL, nor through the
 * indices that a check has only for its message. */
void mark_dependents(const ir_region *region, const ir_node *cut, bool *marked);

#endif
