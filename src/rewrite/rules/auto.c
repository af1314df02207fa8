/* The default strategy. It looks at the program's structure, the layout class and the processor, and acts only by
 * applying other rules, so a string can always say what it did. What is already decided stays as it is. */
#include "rewrite/rules/auto.h"
#include "ir/redundancy.h"
#include "rewrite/access.h"

enum { LARGEST_PEELED_BODY = 150, CHEAPEST_SHARED_WORK = 30 };

static void share_if_it_pays(rewriter *rw, const ir_node *loop)
{
    arena *memory = arena_new(rw->memory);
    redundancies found = ir_find_redundancies(memory, rw->now->uses, loop);
    int saved = 0;
    vec_each (each, found)
        saved += each->cost;
    arena_free(memory);
    if (saved >= CHEAPEST_SHARED_WORK)
        apply_at(rw, loop, 0, "share");
}

static void schedule_loop(rewriter *rw, ir_node *loop, bool in_threads, bool in_lanes)
{
    bool is_map = loop->loop->kind == LOOP_MAP,
         unrolls = unrolled_size(rw, loop) <= LARGEST_UNROLLED_NEST && schedule_is_open(loop);
    if (is_map && !in_lanes && !unrolls && !(is_short(loop) && has_long_loop(rw, loop) && !has_serial_work(rw, loop))) {
        in_lanes =
            rw->request->machine->group_size ? schedule_map_on_gpu(rw, loop) : schedule_map(rw, loop, in_threads);
        in_threads = true;
    } else if (unrolls) {
        for (int dim = 0; dim < loop->loop->dims; dim++)
            if (most_iterations(loop, dim) > 0)
                apply_counted(rw, loop, dim, "unroll", most_iterations(loop, dim));
    } else if (ir_region_size(ir_body(loop)) <= LARGEST_PEELED_BODY) {
        apply_at(rw, loop, schedule_of(loop).count - 1, "peel");
    }
    vec_each (child, *children_of(rw, loop)) {
        share_if_it_pays(rw, *child);
        schedule_loop(rw, *child, in_threads, in_lanes);
    }
}

static bool choose_everything(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    fuse_and_share_long_loops(rw, where);
    if (position_exists(rw, *where))
        evaluate_text(rw, where, "tryAll(carry)");
    if (!position_exists(rw, *where))
        return true;
    ir_node *own = rw->now->by_identity[where->loop];
    ir_nodes loops = own ? (ir_nodes){&own, 1, 1} : rw->now->children[0];
    vec_each (loop, loops)
        schedule_loop(rw, *loop, false, false);
    return true;
}

const rule auto_rule = {"auto",
                        "",
                        "auto",
                        "Make every choice that is still open; the default",
                        REACH_PROGRAM,
                        .apply = choose_everything,
                        .is_composite = true};
