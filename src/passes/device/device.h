/* The passes for a GPU. A kernel is a parallel loop, or a run of statements between such loops. In a loop over
 * work-groups every item runs the body, apart from the loops over items. */
#ifndef SCAN_PASSES_DEVICE_DEVICE_H
#define SCAN_PASSES_DEVICE_DEVICE_H

#include "ir/uses.h"
#include "passes/passes.h"

/* Makes each staged loop over work-items one over groups, which move the items' rows through local tiles together. */
ir_graph *pass_stage_on_device(arena *parent, const ir_graph *graph, const target *machine);

/* As pass_assign_storage, with `thread_bytes` for each work-item. Fails if a loop over items has no group to run it. */
storage_plan pass_assign_device_storage(ir_graph *graph, const target *machine);

/* By id: the statements that a barrier precedes, and the loops whose bodies end with one. */
typedef struct barrier_marks {
    bool *before, *at_end;
} barrier_marks;

barrier_marks pass_find_barriers(arena *memory, const ir_graph *graph);

/* Whether it is, or holds, a parallel loop; and whether a region therefore runs on the host. */
bool device_starts_kernels(const ir_node *node);
bool device_runs_on_host(const ir_region *region);

/* Whether the value is used at that position of its region or later, or is one of the region's results. */
bool device_is_used_from(const ir_use_list *uses, const ir_node *value, int position);

static inline int device_group_size(const ir_node *loop, const target *machine)
{
    return loop->loop->device.spread.group_size ? loop->loop->device.spread.group_size : machine->group_size;
}

static inline bool device_is_spread(const ir_node *node, spread_kind kind)
{
    return node->kind == IR_LOOP && node->loop->device.spread.kind == kind &&
           node->loop->run.parallel == (kind != SPREAD_ITEMS);
}

/* Staging makes these loops over items. Each has at most one iteration for each item, which works on that item's own
 * column and hands its values on as the loop's states. */
static inline bool device_is_own_block(const ir_node *loop)
{
    return device_is_spread(loop, SPREAD_ITEMS) && loop->loop->kind == LOOP_FOLD && loop->loop->device.staging;
}

#endif
