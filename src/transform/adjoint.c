/* The two sweeps over a region, and the transposes of branches and single nodes. */
#include "transform/adjoint.h"

#include <string.h>

/* In vector instructions. Keeping a value costs a store and a load, and room in the caches. */
enum { CHEAPEST_KEPT_OPERATION = 8, CHEAPEST_KEPT_BRANCH = 40 };

void set_known(reversal *r, const ir_node *node, ir_node *value)
{
    vec_push(r->memory, r->trail, ((known_value){node, r->known[node->id]}));
    r->known[node->id] = value;
}

void forget_known(reversal *r, int length)
{
    for (; r->trail.count > length; r->trail.count--)
        r->known[vec_last(r->trail).node->id] = vec_last(r->trail).before;
}

ir_node *kept_value(const reversal *r, const ir_node *node)
{
    return r->known[node->id] ? r->known[node->id] : ir_image(&r->d.cloner, node);
}

ir_nodes result_images(reversal *r, const ir_region *region, int first, int end)
{
    return (ir_nodes){ir_images(&r->d.cloner, region->results.at + first, end - first), end - first, end - first};
}

/* If every read of an array that is updated in place is kept, no copy of the array is needed. */
static bool reads_changing_array(const ir_node *node)
{
    const ir_node *array = node->kind == IR_LOAD ? node->args[0] : NULL;
    return array &&
           (array->kind == IR_PARAM || array->kind == IR_UPDATE || (array->kind == IR_RESULT && !ir_is_yielded(array)));
}

static bool is_costly(const ir_node *node)
{
    if (node->kind != IR_IF)
        return node->kind == IR_LOOP ||
               (node->kind == IR_OP && dtype_is_float(node->dtype) && ir_node_cost(node) >= CHEAPEST_KEPT_OPERATION);
    return ir_region_has(node->regions[0], IR_LOOP) || ir_region_has(node->regions[1], IR_LOOP) ||
           ir_region_cost(node->regions[0]) + ir_region_cost(node->regions[1]) >= CHEAPEST_KEPT_BRANCH;
}

static void find_kept_within(reversal *r, const ir_region *root, const ir_region *region, bool costly_too,
                             ir_nodes *kept)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        bool keeps = (costly_too && is_costly(node)) ||
                     (reads_changing_array(node) && node->args[0]->region->depth >= root->depth);
        for (int i = 0; keeps && i < ir_value_count(node); i++)
            if (!ir_value(node, i)->rank && !r->known[ir_value(node, i)->id])
                vec_push(r->memory, *kept, ir_value(node, i));
        for (int side = 0; node->kind == IR_IF && is_active_statement(&r->d, node) && side < 2; side++)
            find_kept_within(r, root, node->regions[side], costly_too, kept);
    }
}

void find_kept(reversal *r, const ir_region *region, bool costly_too, ir_nodes *kept)
{
    find_kept_within(r, region, region, costly_too, kept);
}

static ir_node *zero_like(reversal *r, const ir_node *node)
{
    return ir_const(r->to, node->dtype, (scalar){0});
}

static void set_results(reversal *r, const ir_node *node, ir_node *const *results)
{
    for (int i = 0; i < node->result_count; i++)
        ir_set_image(&r->d.cloner, node->results[i], results[i]);
}

/* The branch also gives what its sides keep, and zero for the side that is not taken. */
static void record_branch(reversal *r, const ir_node *node)
{
    ir_node *condition = ir_image(&r->d.cloner, node->args[0]);
    ir_nodes kept = {0};
    ir_region *sides[2];
    for (int side = 0; side < 2; side++)
        find_kept_within(r, r->d.cloner.from->body, node->regions[side], true, &kept);
    for (int side = 0; side < 2; side++) {
        const ir_region *region = node->regions[side];
        if (ir_is_const(condition, side))
            continue;
        if (condition->kind != IR_CONST)
            ir_open(r->to);
        record_nodes(r, region, 0, region->nodes.count);
        ir_nodes results = result_images(r, region, 0, node->result_count);
        vec_each (each, kept)
            vec_push(r->memory, results,
                     ir_encloses(region, (*each)->region) ? kept_value(r, *each) : zero_like(r, *each));
        if (condition->kind != IR_CONST) {
            sides[side] = ir_close_with(r->to, results.at, results.count);
            if (!side)
                continue;
            results.at = ir_add_if(r->to, condition, sides[0], sides[1]);
        }
        set_results(r, node, results.at);
        for (int i = 0; i < kept.count; i++)
            set_known(r, kept.at[i], results.at[node->result_count + i]);
    }
}

static bool clone_primal(ir_cloner *c, ir_node *node)
{
    const reversal *r = (reversal *)c;
    return (node->kind == IR_CHECK && (r->skips_checks || (node->asserts && r->has_asserted))) || clone_held(c, node);
}

static void record_node(reversal *r, ir_node *node, bool with_tapes)
{
    ir_cloner *c = &r->d.cloner;
    bool is_active = is_active_statement(&r->d, node);
    r->to->origin = node->origin;
    if (node->kind == IR_OPERAND)
        c->image[node->id] = ir_image(c, node->args[0]);
    else if (is_active && node->kind == IR_IF)
        record_branch(r, node);
    else if (is_active && node->kind == IR_LOOP && with_tapes)
        record_loop(r, node);
    else
        ir_clone_node(c, node);
    for (int i = 0; i < ir_value_count(node); i++)
        if (r->known[ir_value(node, i)->id])
            ir_set_image(c, ir_value(node, i), r->known[ir_value(node, i)->id]);
}

void record_nodes(reversal *r, const ir_region *region, int first, int end)
{
    const source_origin *origin = r->to->origin;
    for (int i = first; i < end; i++)
        record_node(r, region->nodes.at[i], false);
    r->to->origin = origin;
}

/* Whether nothing in the region needs the statement's results, so that its transpose can compute them on the way. */
static bool is_deferred(reversal *r, ir_node *node)
{
    if (node->kind == IR_TRANSPOSE)
        return node->args[0]->region == node->region && is_deferred(r, ir_statement(node->args[0]));
    if (!ir_region_count(node) || !is_active_statement(&r->d, node) || (!node->region->owner && ir_asserts(node)))
        return false;
    for (int i = 0; i < node->result_count; i++)
        vec_each (use, r->uses[node->results[i]->id])
            if (use->user || use->region != node->region)
                return false;
    return node->kind == IR_IF || (has_independent_adjoints(r, node) && (r->in_map || !node->loop->states));
}

static void reverse_side(reversal *r, const ir_node *node, int side, cotangent *const *seeds, bool computes)
{
    const ir_region *region = node->regions[side];
    int known = r->trail.count;
    for (int i = 0; i < node->result_count; i++) {
        const ir_node *result = region->results.at[i];
        ir_node *value = computes ? r->known[node->results[i]->id] : ir_image(&r->d.cloner, node->results[i]);
        if (value && !result->rank && result->region == region)
            set_known(r, result, value);
    }
    reverse_region(r, region, seeds);
    forget_known(r, known);
}

static void reverse_branch(reversal *r, const ir_node *node, bool computes)
{
    cotangent **seeds = NEW_ARRAY(r->memory, cotangent *, node->result_count);
    for (int i = 0; i < node->result_count; i++)
        seeds[i] = r->d.active[node->results[i]->id] ? cotangent_take(r, node->results[i]) : NULL;
    ir_node *condition = ir_image(&r->d.cloner, node->args[0]), **results;
    int count = computes ? node->result_count : 0;
    if (condition->kind == IR_CONST) {
        reverse_side(r, node, !condition->value.i, seeds, computes);
        results = result_images(r, node->regions[!condition->value.i], 0, count).at;
    } else {
        crossing *x = crossing_begin(r, (boundary){.statement = node, .uses = find_outer_uses(r, node)});
        ir_region *sides[2];
        for (int side = 0; side < 2; side++) {
            crossing_open_side(r, x);
            reverse_side(r, node, side, seeds, computes);
            sides[side] = crossing_close_side(r, x, result_images(r, node->regions[side], 0, count));
        }
        results = crossing_close_branch(r, x, condition, sides);
    }
    if (computes)
        set_results(r, node, results);
}

static void reverse_load(reversal *r, const ir_node *node, ir_node *value)
{
    cotangent *to = r->targets[node->id] ? r->targets[node->id] : cotangent_of(r, node->args[0]);
    term t = {.value = value, .is_checked = true};
    for (int axis = 0, count = 0; axis < node->count - 1; axis++)
        if (!to->part[axis])
            t.axes[count++] = (term_axis){.source = -1, .at = ir_image(&r->d.cloner, node->args[1 + axis])};
    cotangent_add_term(r, to, t);
}

/* The new element takes its share of the cotangent, and the old array the rest. */
static void reverse_update(reversal *r, const ir_node *node, cotangent *c)
{
    int count = node->count - 2;
    const ir_node *element = node->args[1 + count];
    ir_node **args = ir_images(&r->d.cloner, node->args, node->count);
    if (c->is_closed) {
        cotangent_add(r, element, cotangent_row(r, c, args + 1, count));
        return;
    }
    args[0] = cotangent_value(r, c);
    cotangent_add_dense(r, element, copy_part(r->to, args[0], args + 1, count));
    args[1 + count] = zeros_of(r->to, node->dtype, element->rank, args[1 + count]->range);
    cotangent_add_dense(r, node->args[0], ir_add_like_first(r->to, IR_UPDATE, node->count, args));
}

static void reverse_transpose(reversal *r, const ir_node *node, const cotangent *c)
{
    const cotangent *as_terms = cotangent_row(r, c, NULL, 0);
    vec_each (each, as_terms->terms) {
        term t = *each;
        for (int axis = 0; axis < node->rank; axis++)
            t.axes[node->coefficients[axis]] = each->axes[axis];
        cotangent_add_term(r, cotangent_of(r, node->args[0]), t);
    }
}

static void reverse_simple(reversal *r, const ir_node *node, cotangent *c)
{
    switch (node->kind) {
    case IR_LOAD: reverse_load(r, node, c->dense); break;
    case IR_UPDATE: reverse_update(r, node, c); break;
    case IR_TRANSPOSE: reverse_transpose(r, node, c); break;
    case IR_OPERAND: cotangent_add(r, node->args[0], c); break;
    case IR_STACK:
        for (int i = 0; i < node->count; i++)
            cotangent_add(r, node->args[i], cotangent_row(r, c, (ir_node *[]){ir_int(r->to, i)}, 1));
        break;
    default:
        with_name(c->dense, c->name);
        for (int i = 0; i < node->count; i++)
            if (r->d.active[node->args[i]->id] && passes_derivative(node, i))
                cotangent_add_dense(r, node->args[i], times_slope(&r->d, node, i, c->dense));
    }
}

static void reverse_node(reversal *r, ir_node *node)
{
    if (!is_active_statement(&r->d, node) || node->kind == IR_ARGUMENT)
        return;
    r->to->origin = node->origin;
    if (node->kind == IR_IF) {
        reverse_branch(r, node, is_deferred(r, node));
    } else if (node->kind == IR_LOOP) {
        reverse_loop(r, node, is_deferred(r, node));
    } else {
        cotangent *c = cotangent_take(r, node);
        if (!cotangent_is_zero(c))
            reverse_simple(r, node, c);
    }
}

void reverse_region(reversal *r, const ir_region *region, cotangent *const *seeds)
{
    const source_origin *origin = r->to->origin;
    int known = r->trail.count;
    vec_each (node, region->nodes)
        if (!is_deferred(r, *node))
            record_node(r, *node, true);
    r->has_asserted = true;
    for (int i = 0; i < region->results.count; i++)
        if (seeds[i])
            cotangent_add(r, region->results.at[i], seeds[i]);
    for (int i = region->nodes.count - 1; i >= 0; i--)
        reverse_node(r, region->nodes.at[i]);
    vec_each (node, region->nodes)
        if ((*node)->kind == IR_TRANSPOSE && is_deferred(r, *node))
            ir_clone_plainly(&r->d.cloner, *node);
    forget_known(r, known);
    r->to->origin = origin;
}

/* What an argument that is updated in place keeps of its old contents passes its cotangent on unchanged. */
static void pass_through(reversal *r, const ir_node *argument, ir_node *seed, const ir_node *value)
{
    ir_node **range = ir_images(&r->d.cloner, value->range, 2 * value->rank);
    if (value->rank && memcmp(range, seed->range, 2 * (size_t)value->rank * sizeof *range) != 0)
        cotangent_add_term(r, cotangent_of(r, argument), term_of(r, overlaid(r->to, seed, range, NULL, seed)));
}

void derive_adjoint(derivation *d)
{
    const ir_graph *from = d->cloner.from;
    reversal *r = &(reversal){.d = *d, .to = d->cloner.to, .memory = d->cloner.scratch};
    r->d.cloner.hook = clone_primal;
    r->facts.memory = r->memory;
    r->uses = ir_find_uses(r->memory, from);
    r->cotangents = NEW_ARRAY(r->memory, cotangent *, from->node_count);
    r->targets = NEW_ARRAY(r->memory, cotangent *, from->node_count);
    r->tapes = NEW_ARRAY(r->memory, tape *, from->node_count);
    r->known = NEW_ARRAY(r->memory, ir_node *, from->node_count);
    vec_each (node, from->top->nodes)
        if (ir_is_pure(*node) && dtype_is_float((*node)->dtype))
            ir_clone_node(&r->d.cloner, *node);

    cotangent **seeds = NEW_ARRAY(r->memory, cotangent *, from->body->results.count), **seed = seeds;
    for (int i = 0; i < from->arguments.count; i++) {
        const ir_node *value = written_output(d, i);
        if (value && d->companions[i])
            cotangent_add_term(r, *seed = cotangent_new(r, value, NULL), term_of(r, d->companions[i]));
        seed += value != NULL;
    }
    reverse_region(r, from->body, seeds);
    for (int i = from->top->nodes.count - 1; i >= 0; i--)
        reverse_node(r, from->top->nodes.at[i]);
    for (int i = 0; i < from->arguments.count; i++) {
        const ir_node *value = written_output(d, i), *argument = from->arguments.at[i];
        d->outputs[i] = value ? ir_image(&d->cloner, value) : NULL;
        if (value && d->named[i])
            pass_through(r, argument, d->companions[i], value);
        d->companion_outputs[i] = d->named[i] ? cotangent_value(r, cotangent_take(r, argument)) : NULL;
    }
}
