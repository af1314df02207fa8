/* Stencils whose maps are too costly to compute at each read, and too large for the cache. */
#include "ir/halos.h"
#include "rewrite/auto/auto.h"

enum { POINTS_IN_A_ROW = 512, VECTORS_AHEAD = 12 };

static bool takes_plain_lanes(const nest *n)
{
    return schedule_is_open(n->loop) && n->contiguous && !n->reusing && !has_long_loop(n->rw, n->loop);
}

static void add_best_lanes(const nest *n, shapes call)
{
    candidates all = candidates_for(n->rw, n->memory, n->loop, call, 0);
    const candidate *best = all.at;
    while (best < &vec_last(all) && best->dim != n->lane_dim)
        best++;
    add_lanes(n, last_level(n), best);
}

void tile_stencil(rewriter *rw, arena *memory, const ir_node *loop, shapes call)
{
    enum { FEWEST_POINTS = 1 << 15, COSTLIEST_REPEATED = 200, ROWS_OF_A_SLAB = 32, ROWS_OF_A_BLOCK = 20 };
    halos made = ir_find_halos(memory, rw->request->program, rw->now->uses, loop);
    if (!made.count)
        return;
    nest n = nest_of(rw, memory, loop, -1), *maps = NEW_ARRAY(memory, nest, made.count);
    double points = 1;
    for (int dim = 0; dim < loop->loop->dims; dim++)
        points *= typical_trips(call.sizes, loop, dim);
    bool pays = points >= FEWEST_POINTS && takes_plain_lanes(&n);
    unsigned with_halo = 0;
    for (int i = 0; pays && i < made.count; i++) {
        const halo *own = &made.at[i];
        maps[i] = nest_of(rw, memory, own->map, -1);
        pays = takes_plain_lanes(&maps[i]) && ir_region_cost(ir_body(own->map)) <= COSTLIEST_REPEATED &&
               own->map->loop->dims == loop->loop->dims;
        for (const halo_axis *axis = own->axes; pays && axis < own->axes + own->map->loop->dims; axis++)
            if ((pays = axis->dim >= 0) && axis->most > axis->least && axis->dim != n.lane_dim)
                with_halo |= 1U << axis->dim;
    }
    if (!pays)
        return;
    for (int i = 0; i < made.count; i++) {
        order_levels(&maps[i]);
        add_best_lanes(&maps[i], call);
        apply_counted(rw, maps[i].loop, last_level(&maps[i]), "prefetch", VECTORS_AHEAD);
    }
    order_levels(&n);
    int dims = loop->loop->dims;
    for (int place = 0; place < dims; place++) {
        int level = last_level(&n) - (dims - 1 - place), dim = n.order[place];
        if (dim == n.lane_dim || with_halo >> dim & 1)
            apply_counted(rw, loop, level, "split",
                          dim == n.lane_dim             ? POINTS_IN_A_ROW
                          : with_halo & (with_halo - 1) ? ROWS_OF_A_BLOCK
                                                        : ROWS_OF_A_SLAB);
        for (; level > place; level--)
            apply_at(rw, loop, level - 1, "interchange");
    }
    add_best_lanes(&n, call);
    apply_counted(rw, loop, last_level(&n), "prefetch", VECTORS_AHEAD);
    for (int place = 1; place < dims; place++)
        apply_at(rw, loop, 0, "collapse");
    apply_at(rw, loop, 0, "fuseTiles");
    apply_at(rw, loop, 0, "stream(auto)");
}
