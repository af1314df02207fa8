/* The last copy, which leaves out what is dead. It also does loop-invariant code motion for long loops, since LLVM
 * cannot move code out of a body that is outlined. `for k { y[k] = exp(x[i]) * ... }` becomes
 * `if the loop runs { t = exp(x[i]); for k { y[k] = t * ... } }`. */
#include "ir/clone.h"
#include "ir/uses.h"
#include "passes/outline.h"
#include "passes/passes.h"

typedef struct long_loop {
    const ir_region *body; /* NULL outside any */
    ir_region *front;      /* the branch around its copy */
} long_loop;

typedef struct sweeping {
    ir_cloner cloner;
    long_loop in;
} sweeping;

static void copy_long_loop(sweeping *s, ir_node *node)
{
    ir_cloner *c = &s->cloner;
    long_loop outer = s->in;
    ir_node *runs = ir_binary(c->to, OP_LT, ir_image(c, ir_lo(node, 0)), ir_image(c, ir_hi(node, 0)));
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        s->in = (long_loop){ir_body(node), sides[side] = ir_open(c->to)};
        if (side == 0)
            ir_clone_plainly(c, node);
        for (int i = 0; i < node->result_count; i++)
            if (c->live[node->results[i]->id])
                ir_add_result(c->to, sides[side], ir_image(c, side ? ir_initial(node, i) : node->results[i]));
        ir_close(c->to);
    }
    ir_set_live_results(c, node, ir_add_if(c->to, runs, sides[0], sides[1]));
    s->in = outer;
}

/* Reads and calls of functions move only if every iteration runs them. */
static bool can_move(const sweeping *s, const ir_node *node)
{
    bool always_runs = node->region == s->in.body, is_guarded = node->guard && node->guard->region == node->region;
    bool moves = node->kind == IR_READ ? node->read_only && always_runs && !is_guarded
                 : node->kind == IR_OP ? always_runs || !op_is_elementary((ir_op)node->op)
                                       : ir_is_pure(node) || node->kind == IR_SPLAT || node->kind == IR_IOTA;
    for (int i = 0; moves && i < node->count; i++)
        moves = ir_image(&s->cloner, node->args[i])->region->depth <= s->in.front->depth;
    return moves;
}

static bool sweep_node(ir_cloner *c, ir_node *node)
{
    sweeping *s = (sweeping *)c;
    if (node->kind == IR_LOOP && !node->loop->run.parallel && 2 * ir_region_size(ir_body(node)) > outline_part_weight) {
        copy_long_loop(s, node);
        return true;
    }
    /* A parallel loop's body becomes a function that takes only scalars and memory, so nothing leaves it. */
    if (node->kind == IR_LOOP && node->loop->run.parallel && s->in.body) {
        long_loop outer = s->in;
        s->in = (long_loop){0};
        ir_clone_plainly(c, node);
        s->in = outer;
        return true;
    }
    if (!s->in.body || !can_move(s, node))
        return false;
    ir_region *here = ir_enter(c->to, s->in.front);
    ir_clone_plainly(c, node);
    ir_enter(c->to, here);
    return true;
}

ir_graph *pass_sweep(arena *parent, const ir_graph *graph, const target *machine)
{
    sweeping s = {.cloner.hook = machine->group_size ? NULL : sweep_node};
    ir_clone_begin(&s.cloner, parent, graph, true);
    return ir_clone_finish(&s.cloner);
}
