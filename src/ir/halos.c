#include "ir/halos.h"

#include "ir/graph.h"

enum { WIDEST_HALO = 64, MOST_MAPS = 32, UNSEEN = -2 };

/* Maps of constant size are left to be tables, or to live in registers. */
static bool is_field_map(const ir_node *node)
{
    bool suits = ir_is_loop(node, LOOP_MAP) && node->loop->dims > 1 && !node->loop->shortest, is_constant = true;
    for (int dim = 0; suits && dim < node->loop->dims; dim++) {
        suits = ir_has_fixed_range(node, dim) && ir_has_modest_range(node, dim);
        is_constant = is_constant && ir_hi(node, dim)->kind == IR_CONST;
    }
    return suits && !is_constant;
}

static bool is_only_loaded(const ir_use_list *uses, const ir_node *array)
{
    vec_each (use, uses[array->id])
        if (!use->user || use->user->kind != IR_LOAD)
            return false;
    return true;
}

/* Whether nothing takes over the memory of what the map reads. */
static bool can_wait(const scan_program *program, const ir_use_list *uses, const ir_node *map)
{
    const ir_region *body = ir_body(map);
    bool waits = true;
    for (int i = 0; i < map->result_count; i++)
        waits = waits && !body->results.at[i]->rank && is_only_loaded(uses, map->results[i]);
    for (const ir_node *node = ir_first(body); waits && node; node = ir_next(body, node)) {
        for (int i = 0; i < node->count; i++) {
            const ir_node *array = node->args[i];
            waits = waits && (!array->rank || ir_encloses(body, array->region) ||
                              (array->kind == IR_ARGUMENT ? program->arguments.at[array->value.i].role == SCAN_INPUT
                                                          : ir_is_yielded(array) && is_only_loaded(uses, array)));
        }
        for (int side = 0; side < ir_region_count(node); side++)
            vec_each (result, node->regions[side]->results)
                waits = waits && (!(*result)->rank || ir_encloses(body, (*result)->region));
    }
    return waits;
}

static void extend(halo_axis *axis, const halo *reader, ir_node *index)
{
    ir_sum sum;
    ir_sum_of(index, &sum);
    bool is_near = sum.count == 1 && sum.coefficients[0] == 1 && ir_is_index(sum.atoms[0]) &&
                   sum.atoms[0]->region->owner == reader->map && sum.constant >= -WIDEST_HALO &&
                   sum.constant <= WIDEST_HALO;
    halo_axis own = is_near ? reader->axes[sum.atoms[0]->value.i] : (halo_axis){-1, 0, 0};
    own.least += is_near ? sum.constant : 0;
    own.most += is_near ? sum.constant : 0;
    if (axis->dim == UNSEEN)
        *axis = own;
    axis->dim = axis->dim == own.dim ? own.dim : -1;
    axis->least = own.least < axis->least ? own.least : axis->least;
    axis->most = own.most > axis->most ? own.most : axis->most;
}

/* False unless all its readers are in the list, and they keep near their own indices along some axis. */
static bool measure(halo *found, const ir_use_list *uses, const halos *readers)
{
    const ir_node *map = found->map;
    for (int axis = 0; axis < map->loop->dims; axis++)
        found->axes[axis].dim = UNSEEN;
    for (int i = 0; i < map->result_count; i++) {
        vec_each (use, uses[map->results[i]->id]) {
            int at = 0;
            while (at < readers->count && readers->at[at].map != ir_use_statement(*use, map->region))
                at++;
            if (at == readers->count)
                return false;
            for (int axis = 0; axis < map->loop->dims; axis++)
                extend(&found->axes[axis], &readers->at[at], use->user->args[1 + axis]);
        }
    }
    for (int axis = 0; axis < map->loop->dims; axis++)
        if (found->axes[axis].dim >= 0)
            return true;
    return false;
}

halos ir_find_halos(arena *memory, const scan_program *program, const ir_use_list *uses, const ir_node *stencil)
{
    if (!is_field_map(stencil))
        return (halos){0};
    halos all = {0};
    halo own = {stencil, {{0}}};
    for (int dim = 0; dim < stencil->loop->dims; dim++)
        own.axes[dim].dim = dim;
    vec_push(memory, all, own);
    for (int at = stencil->position - 1, maps = 0; at >= 0 && maps < MOST_MAPS; at--) {
        own.map = stencil->region->nodes.at[at];
        maps += own.map->kind == IR_LOOP;
        if (is_field_map(own.map) && !own.map->loop->marks.stored && !own.map->loop->marks.fuses_tiles &&
            can_wait(program, uses, own.map) && measure(&own, uses, &all))
            vec_push(memory, all, own);
    }
    return (halos){all.at + 1, all.count - 1, all.count - 1};
}
