/* What `auto` asks about the shape of a loop. */
#include "rewrite/access.h"
#include "rewrite/rules/auto.h"

int64_t unrolled_size(const rewriter *rw, const ir_node *loop)
{
    int64_t size = 1 + ir_region_size(ir_body(loop));
    vec_each (child, *children_of(rw, loop))
        size += unrolled_size(rw, *child);
    for (int dim = 0; dim < loop->loop->dims && size <= 4 * (int64_t)LARGEST_UNROLLED_NEST; dim++) {
        int64_t most = most_iterations(loop, dim);
        size *= most < 0 || most > LONGEST_SHORT_LOOP ? INT32_MAX : most;
    }
    return size < INT32_MAX ? size : INT32_MAX;
}

bool is_short(const ir_node *loop)
{
    for (int dim = 0; dim < loop->loop->dims; dim++)
        if (most_iterations(loop, dim) < 0 || most_iterations(loop, dim) > LONGEST_SHORT_LOOP)
            return false;
    return true;
}

bool has_long_loop(const rewriter *rw, const ir_node *loop)
{
    vec_each (child, *children_of(rw, loop))
        if (!is_short(*child) || has_long_loop(rw, *child))
            return true;
    return false;
}

bool has_serial_work(const rewriter *rw, const ir_node *loop)
{
    vec_each (child, *children_of(rw, loop)) {
        if (ir_is_loop(*child, LOOP_MAP) && !is_short(*child))
            continue;
        if (has_long_loop(rw, *child) ? has_serial_work(rw, *child) : !is_short(*child))
            return true;
    }
    return false;
}

bool inner_maps_take_lanes(const rewriter *rw, arena *memory, const ir_node *loop)
{
    vec_each (child, *children_of(rw, loop)) {
        if (!ir_is_loop(*child, LOOP_MAP) || is_short(*child)) {
            if (!inner_maps_take_lanes(rw, memory, *child))
                return false;
            continue;
        }
        accesses all = find_accesses(rw, memory, *child);
        bool contiguous = all.count == 0;
        for (int dim = 0; dim < (*child)->loop->dims; dim++)
            contiguous = contiguous || is_contiguous_dim(&all, *child, dim);
        if (!contiguous && has_serial_work(rw, *child))
            return false;
    }
    return true;
}

bool has_data_dependent_loop(const rewriter *rw, const ir_node *loop)
{
    vec_each (child, *children_of(rw, loop))
        for (int bound = 0; bound < 2; bound++)
            if ((*child)->loop->kind == LOOP_WHILE ||
                (!ir_is_invariant((*child)->args[bound]) && (*child)->args[bound]->kind != IR_AFFINE &&
                 !ir_is_index((*child)->args[bound])))
                return true;
    return false;
}

int64_t count_streams(const rewriter *rw, const ir_node *loop)
{
    int64_t streams = 0;
    vec_each (child, *children_of(rw, loop)) {
        int64_t copies = is_short(*child) ? count_streams(rw, *child) : 0;
        for (int dim = 0; copies && dim < (*child)->loop->dims; dim++)
            copies *= most_iterations(*child, dim);
        streams += copies < INT16_MAX ? copies : INT16_MAX;
    }
    vec_each (each, ir_body(loop)->nodes)
        streams += (*each)->kind == IR_LOAD && (*each)->args[0]->rank > 1 && (*each)->args[0]->kind == IR_ARGUMENT &&
                   is_short(loop);
    return streams;
}
