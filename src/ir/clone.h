/* Copying a graph through the constructors, which folds it again and leaves out what is dead. Every pass is such a
 * copy, with a hook for the nodes that it changes. */
#ifndef SCAN_IR_CLONE_H
#define SCAN_IR_CLONE_H

#include "ir/graph.h"
#include "ir/uses.h"

typedef struct ir_cloner ir_cloner;

struct ir_cloner {
    const ir_graph *from;
    ir_graph *to;
    arena *scratch;
    ir_node **image; /* by id in `from` */
    bool *live;
    /* Returns true if it has dealt with the node. A pass's state follows the cloner in one struct. */
    bool (*hook)(ir_cloner *cloner, ir_node *node);
};

/* By id, whether a node is needed for the outputs, the writes to memory, the assertions, or the checks of a region that
 * is. */
bool *ir_liveness(arena *memory, const ir_graph *graph);

/* Visits what a node of the functional dialect needs directly. A loop's initial states are needed by its results. */
void ir_visit_needs(const ir_node *node, ir_visitor *visit, void *context);

/* Whether a loop or branch has a result that nothing needs; in the lowered dialect, any other dead node counts too. */
bool ir_has_unread_results(const ir_graph *graph);

/* Makes the new graph under `parent` and copies what is known at the start of a call. */
void ir_clone_begin(ir_cloner *cloner, arena *parent, const ir_graph *from, bool lowered);

/* Copies the body, frees the cloner's tables and gives the new graph. */
ir_graph *ir_clone_finish(ir_cloner *cloner);

/* A copy with no hook. In the functional dialect every result in it is needed, which passes rely on. */
ir_graph *ir_simplified(arena *parent, const ir_graph *from);

static inline ir_node *ir_image(const ir_cloner *cloner, const ir_node *node)
{
    return cloner->image[node->id];
}

/* A list of images, which lasts as long as the cloner. */
ir_node **ir_images(const ir_cloner *cloner, ir_node *const *nodes, int count);

/* A loop's head, with the images of the nodes in it. */
ir_loop ir_loop_image(const ir_cloner *cloner, const ir_node *loop);

/* Each copies into the current region of the new graph. */
void ir_clone_nodes(ir_cloner *cloner, const ir_region *region);
void ir_clone_node(ir_cloner *cloner, ir_node *node); /* through the hook */
void ir_clone_plainly(ir_cloner *cloner, ir_node *node);

/* A node with no regions, on new operands. NULL for a check. */
ir_node *ir_remake(ir_cloner *cloner, const ir_node *node, ir_node **args);

/* Records that `copy` stands for `node`, and passes the name on. */
void ir_set_image(ir_cloner *cloner, const ir_node *node, ir_node *copy);

/* The same for each result of a loop or branch that is live. */
void ir_set_live_results(ir_cloner *cloner, const ir_node *node, ir_node *const *copies);

#endif
