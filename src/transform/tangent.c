/* Forward mode. Each active value gets a tangent beside it, in the same loop or branch, so the two share their work.
 *
 * Testing each perturbation for zero would treble the cost of a product. But sums and products that are finite have
 * finite slopes, so they leave the test out. Their tangents are `unguarded`: meaningless wherever the value is not
 * finite. One test makes those zero before they are stored, or reach a function that could be finite again. */
#include "transform/derivative.h"

#include <string.h>

typedef struct linearising {
    derivation d;
    ir_node **tangents; /* by id */
    bool *unguarded;
} linearising;

static void set_tangent(linearising *l, const ir_node *node, ir_node *tangent)
{
    l->tangents[node->id] = with_name(tangent, derived_name(&l->d, node));
}

static ir_node *tangent_of(linearising *l, const ir_node *node)
{
    ir_graph *g = l->d.cloner.to;
    ir_node *value = ir_image(&l->d.cloner, node);
    if (l->d.active[node->id])
        return l->tangents[node->id];
    return value->kind == IR_STACK && !value->count ? ir_add(g, value)
                                                    : zeros_of(g, value->dtype, value->rank, value->range);
}

static ir_node *guarded_tangent(linearising *l, const ir_node *node);

static bool is_product(const ir_node *node)
{
    return ir_is_op(node, OP_MUL) || ir_is_op(node, OP_FMA) || ir_is_op(node, OP_DIV) || ir_is_op(node, OP_EXP);
}

/* Whether the result is not finite where that operand is not, unless it leaves the operand out. */
static bool takes_unguarded(const ir_node *node, int operand)
{
    static const ir_op ops[] = {OP_ADD, OP_SUB, OP_NEG, OP_MUL, OP_FMA, OP_ABS, OP_SELECT, OP_MIN, OP_MAX};
    bool takes = node->kind == IR_CAST || (ir_is_op(node, OP_DIV) && operand == 0);
    for (int i = 0; i < COUNT_OF(ops); i++)
        takes = takes || ir_is_op(node, ops[i]);
    return takes;
}

static bool has_unguarded_operand(const linearising *l, const ir_node *node)
{
    bool any = false;
    for (int i = 0; i < node->count; i++)
        any = any || (l->unguarded[node->args[i]->id] && takes_unguarded(node, i));
    return any;
}

static ir_node *tangent_of_operation(linearising *l, const ir_node *node, bool guards)
{
    derivation *d = &l->d;
    ir_graph *g = d->cloner.to;
    ir_node *first = picks_first(d, node), *sum = NULL;
    if (first) {
        ir_node *taken = tangent_of(l, node->args[node->count - 2]);
        return ir_select(g, first, taken, tangent_of(l, node->args[node->count - 1]));
    }
    for (int i = 0; i < node->count; i++) {
        if (!d->active[node->args[i]->id] || !passes_derivative(node, i))
            continue;
        ir_node *moved = (takes_unguarded(node, i) ? tangent_of : guarded_tangent)(l, node->args[i]);
        ir_node *slope = ir_image(&d->cloner, ir_is_op(node, OP_DIV) || node->count == 1 ? node : node->args[!i]);
        if (ir_is_op(node, OP_DIV))
            moved = i ? ir_unary(g, OP_NEG, ir_binary(g, guards ? OP_CHAIN : OP_MUL, slope, moved)) : moved;
        else
            moved = guards || i == 2 ? times_slope(d, node, i, moved) : ir_binary(g, OP_MUL, slope, moved);
        sum = linear_sum(g, sum, moved);
    }
    return ir_is_op(node, OP_DIV) ? times_slope(d, node, 0, sum) : sum;
}

static ir_node *guarded_tangent(linearising *l, const ir_node *node)
{
    ir_graph *g = l->d.cloner.to;
    if (!l->unguarded[node->id])
        return tangent_of(l, node);
    if (is_product(node) && !has_unguarded_operand(l, node))
        return tangent_of_operation(l, node, true);
    ir_node *is_finite = ir_unary(g, OP_ISFINITE, ir_image(&l->d.cloner, node));
    return ir_select(g, is_finite, tangent_of(l, node), ir_float(g, node->dtype, 0));
}

/* Reads, updates, literals and transposes only move elements, so they move the tangents' elements likewise. */
static ir_node *tangent_of_move(linearising *l, const ir_node *node)
{
    ir_node **args = ir_images(&l->d.cloner, node->args, node->count);
    for (int i = 0; i < node->count; i++)
        args[i] = passes_derivative(node, i) ? guarded_tangent(l, node->args[i]) : args[i];
    ir_node unnamed = *node;
    unnamed.name = NULL;
    return ir_remake(&l->d.cloner, &unnamed, args);
}

static bool is_carried(const linearising *l, const ir_node *node, int which)
{
    bool is_state = node->kind == IR_LOOP && which < node->loop->states;
    return l->d.active[(is_state ? ir_state(node, which) : node->results[which])->id];
}

/* Adds some of a region's results to the current one, and after them their tangents. Gives how many it has added. */
static int add_results(linearising *l, const ir_node *node, const ir_region *region, int first, int end)
{
    ir_graph *g = l->d.cloner.to;
    int before = g->current->results.count;
    for (int i = first; i < end; i++)
        ir_add_result(g, g->current, ir_image(&l->d.cloner, region->results.at[i]));
    for (int i = first; i < end; i++) {
        if (!is_carried(l, node, i))
            continue;
        const ir_node *result = region->results.at[i];
        bool is_stored = node->results[i]->rank;
        ir_add_result(g, g->current, (is_stored ? guarded_tangent : tangent_of)(l, result));
        l->unguarded[node->results[i]->id] |= !is_stored && (node->kind == IR_LOOP || l->unguarded[result->id]);
    }
    return g->current->results.count - before;
}

static void take_results(linearising *l, const ir_node *node, ir_node *const *results, int first, int end)
{
    for (int i = first; i < end; i++)
        ir_set_image(&l->d.cloner, node->results[i], *results++);
    for (int i = first; i < end; i++)
        if (is_carried(l, node, i))
            set_tangent(l, node->results[i], *results++);
}

static void linearise_branch(linearising *l, const ir_node *node)
{
    ir_cloner *c = &l->d.cloner;
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(c->to);
        ir_clone_nodes(c, node->regions[side]);
        add_results(l, node, node->regions[side], 0, node->result_count);
        sides[side] = ir_close(c->to);
    }
    take_results(l, node, ir_add_if(c->to, ir_image(c, node->args[0]), sides[0], sides[1]), 0, node->result_count);
}

static void linearise_loop(linearising *l, const ir_node *node)
{
    ir_cloner *c = &l->d.cloner;
    ir_graph *g = c->to;
    ir_loop head = *node->loop;
    int states = head.states;
    ir_nodes args = {ir_images(c, node->args, node->count), node->count, node->count};
    for (int i = 0; i < states; i++)
        if (is_carried(l, node, i))
            vec_push(c->scratch, args, tangent_of(l, ir_initial(node, i)));
    ir_node **indices = open_elements(g, head.dims, args.at), **initial = args.at + 2 * (ptrdiff_t)head.dims;
    for (int dim = 0; dim < head.dims; dim++)
        ir_set_image(c, ir_index(node, dim), indices[dim]);
    for (int i = 0; i < states; i++)
        ir_set_image(c, ir_state(node, i), ir_add_state(g, *initial++, NULL));
    for (int i = 0; i < states; i++) {
        if (is_carried(l, node, i))
            set_tangent(l, ir_state(node, i), ir_add_state(g, *initial++, NULL));
        l->unguarded[ir_state(node, i)->id] = is_carried(l, node, i) && !ir_state(node, i)->rank;
    }
    ir_clone_nodes(c, ir_body(node));
    head.states = add_results(l, node, ir_body(node), 0, states);
    head.yields = add_results(l, node, ir_body(node), states, node->result_count);
    if (head.kind == LOOP_WHILE)
        ir_add_result(g, g->current, ir_image(c, vec_last(ir_body(node)->results)));
    head.kind = head.kind == LOOP_REDUCE || head.kind == LOOP_SCATTER ? LOOP_FOLD : head.kind;
    ir_node **results = ir_add_loop(g, &head, args.at, ir_close(g))->results;
    take_results(l, node, results, 0, states);
    take_results(l, node, results + head.states, states, node->result_count);
}

static bool linearise(ir_cloner *c, ir_node *node)
{
    linearising *l = (linearising *)c;
    bool is_active = is_active_statement(&l->d, node);
    /* A reduction that carries a tangent is a fold, which has no operator to mark. */
    if (node->kind == IR_OPERAND) {
        const ir_node *loop = enclosing_loop(node);
        if (!is_active_statement(&l->d, loop))
            return false;
        c->image[node->id] = ir_image(c, node->args[0]);
        l->tangents[node->id] = l->tangents[node->args[0]->id];
        l->unguarded[node->id] = l->unguarded[node->args[0]->id];
    } else if (!is_active) {
        return clone_held(c, node);
    } else if (node->kind == IR_IF) {
        linearise_branch(l, node);
    } else if (node->kind == IR_LOOP) {
        linearise_loop(l, node);
    } else {
        if (!clone_held(c, node))
            ir_clone_plainly(c, node);
        set_tangent(l, node,
                    ir_is_pure(node) ? tangent_of_operation(l, node, !is_product(node)) : tangent_of_move(l, node));
        l->unguarded[node->id] = is_product(node) || has_unguarded_operand(l, node);
    }
    return true;
}

/* The part of an inactive argument that is updated in place, but that its value does not cover, is not perturbed. */
static ir_node *tangent_output(linearising *l, int number)
{
    derivation *d = &l->d;
    const ir_node *whole = d->companions[number];
    ir_node *tangent = guarded_tangent(l, written_output(d, number));
    bool pads = d->from->arguments.at[number].role == SCAN_IN_PLACE && !d->named[number] && whole->rank &&
                memcmp(whole->range, tangent->range, 2 * (size_t)whole->rank * sizeof *whole->range) != 0;
    return pads ? overlaid(d->cloner.to, whole, tangent->range, tangent, NULL) : tangent;
}

void derive_tangent(derivation *d)
{
    const ir_graph *from = d->cloner.from;
    linearising l = {*d, NEW_ARRAY(d->cloner.scratch, ir_node *, from->node_count),
                     NEW_ARRAY(d->cloner.scratch, bool, from->node_count)};
    l.d.cloner.hook = linearise;
    for (int i = 0; i < from->arguments.count; i++)
        l.tangents[from->arguments.at[i]->id] = d->companions[i];
    vec_each (node, from->top->nodes)
        if (ir_is_pure(*node) && dtype_is_float((*node)->dtype))
            ir_clone_node(&l.d.cloner, *node);
    ir_clone_nodes(&l.d.cloner, from->body);
    for (int i = 0; i < from->arguments.count; i++) {
        const ir_node *value = written_output(d, i);
        d->outputs[i] = value ? ir_image(&d->cloner, value) : NULL;
        d->companion_outputs[i] = value && d->companions[i] ? tangent_output(&l, i) : NULL;
    }
}
