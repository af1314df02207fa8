#include "rewrite/dependents.h"

static bool has_marked_operand(const ir_node *node, const bool *marked)
{
    for (int i = 0; i < (node->kind == IR_CHECK ? CHECK_INDICES : node->count); i++)
        if (marked[node->args[i]->id])
            return true;
    return false;
}

/* Returns whether anything in the region is marked. */
static bool mark_within(const ir_region *region, const ir_node *cut, bool *marked)
{
    bool any = false;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        if (node == cut)
            continue;
        bool needs = marked[node->id] || has_marked_operand(node, marked);
        for (int side = 0; side < ir_region_count(node); side++) {
            vec_each (param, node->regions[side]->params)
                marked[(*param)->id] = marked[(*param)->id] || (needs && !ir_is_index(*param));
            needs = mark_within(node->regions[side], cut, marked) || needs;
        }
        marked[node->id] = needs;
        for (int i = 0; i < node->result_count; i++)
            marked[node->results[i]->id] = needs;
        any = any || needs;
    }
    vec_each (result, region->results)
        any = any || marked[(*result)->id];
    return any;
}

void mark_dependents(const ir_region *region, const ir_node *cut, bool *marked)
{
    mark_within(region, cut, marked);
}
