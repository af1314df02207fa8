#include "ir/clone.h"
#include "passes/passes.h"

/* One more copy of the body. `states` has the live states, before and after. */
static void copy_body(ir_cloner *c, const ir_node *node, ir_node *index, ir_node **states)
{
    ir_set_image(c, ir_index(node, 0), index);
    for (int i = 0, live = 0; i < node->loop->states; i++)
        if (c->live[node->results[i]->id])
            ir_set_image(c, ir_state(node, i), states[live++]);
    ir_clone_nodes(c, ir_body(node));
    for (int i = 0, live = 0; i < node->loop->states; i++)
        if (c->live[node->results[i]->id])
            states[live++] = ir_image(c, ir_body(node)->results.at[i]);
}

static void copy_bodies(ir_cloner *c, const ir_node *node, ir_node *first, int64_t copies, ir_node **states)
{
    ir_node *step = ir_image(c, node->loop->run.step);
    for (int64_t i = 0; i < copies; i++)
        copy_body(c, node, ir_plus(c->to, first, ir_scaled(c->to, step, node->loop->backward ? copies - 1 - i : i)),
                  states);
}

/* `args` are the bounds and the live states, which are replaced by the results. */
static void add_unrolled_loop(ir_cloner *c, const ir_node *node, int copies, ir_node **args, int live_states)
{
    ir_loop how = ir_loop_image(c, node);
    how.requests.unroll = 0;
    how.states = live_states;
    how.run.step = ir_scaled(c->to, how.run.step, copies);
    ir_node *index = ir_open_loop(c->to, args[0], args[1]), **states = NEW_ARRAY(c->scratch, ir_node *, live_states);
    c->to->current->stops_hoisting = how.run.parallel;
    for (int i = 0; i < live_states; i++)
        states[i] = ir_add_state(c->to, args[2 + i], NULL);
    copy_bodies(c, node, index, copies, states);
    ir_node **results = ir_close_loop(c->to, how, args, states);
    for (int i = 0; i < live_states; i++)
        args[2 + i] = results[i];
}

static bool unroll_node(ir_cloner *c, ir_node *node)
{
    if (node->kind != IR_LOOP || !node->loop->requests.unroll || node->loop->kind == LOOP_WHILE)
        return false;
    ir_graph *g = c->to;
    ir_node *lo = ir_image(c, ir_lo(node, 0)), *hi = ir_image(c, ir_hi(node, 0)),
            *step = ir_image(c, node->loop->run.step);
    ir_node **args = NEW_ARRAY(c->scratch, ir_node *, node->count);
    int live_states = 0, copies = node->loop->requests.unroll;
    for (int i = 0; i < node->loop->states; i++)
        if (c->live[node->results[i]->id])
            args[2 + live_states++] = ir_image(c, ir_initial(node, i));
    ir_node *trips = ir_ceil_div(g, ir_extent(g, lo, hi), step);
    if (trips->kind == IR_CONST && trips->value.i <= copies && !node->loop->run.parallel) {
        copy_bodies(c, node, lo, trips->value.i, args + 2);
    } else {
        ir_node *groups = ir_binary(g, OP_FLOOR_DIV, trips, ir_int(g, copies));
        ir_node *middle = ir_plus(g, lo, ir_times(g, groups, ir_scaled(g, step, copies)));
        for (int turn = 0; turn < 2; turn++) {
            bool is_rest = turn != node->loop->backward;
            args[0] = is_rest ? middle : lo;
            args[1] = is_rest ? hi : middle;
            add_unrolled_loop(c, node, is_rest ? 1 : copies, args, live_states);
        }
    }
    ir_set_live_results(c, node, args + 2);
    return true;
}

ir_graph *pass_unroll(arena *parent, const ir_graph *graph, const target *machine)
{
    (void)machine;
    ir_cloner cloner = {.hook = unroll_node};
    ir_clone_begin(&cloner, parent, graph, true);
    return ir_clone_finish(&cloner);
}
