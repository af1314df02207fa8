/* Lowers regions, branches and single nodes. */
#include "lower/lowering.h"

#include <math.h>

enum { UNKNOWN_TRIP_COUNT = 16 };

/* The condition, or a constant if the enclosing loops and guards decide it. */
static ir_node *decided(lowering *l, ir_node *condition)
{
    for (int value = 0; condition->kind != IR_CONST && value < 2; value++)
        if (facts_prove(&l->facts, condition, value))
            return ir_bool(l->to, value);
    return condition;
}

static void lower_side(lowering *l, const ir_node *node, int side, array_place *const *destinations,
                       const ir_node *const *occupants)
{
    for (int i = 0; i < node->result_count; i++)
        if (destinations[i])
            destinations[i]->slot->occupant = occupants[i];
    l->sides[2 * node->id + side] = l->to->current;
    lower_region(l, node->regions[side], destinations);
}

static void lower_branch(lowering *l, const ir_node *node)
{
    array_place **destinations = NEW_ARRAY(l->memory, array_place *, node->result_count);
    const ir_node **occupants = NEW_ARRAY(l->memory, const ir_node *, node->result_count);
    for (int i = 0; i < node->result_count; i++) {
        if (node->results[i]->rank) {
            destinations[i] = choose_place(l, node->results[i]);
            occupants[i] = destinations[i]->slot->occupant;
            destinations[i]->slot->occupant = node->results[i];
        }
    }
    ir_node *condition = decided(l, lowered(l, node->args[0])), **results = NULL;
    ir_nodes carried = reads_to_carry(l, node);
    if (condition->kind == IR_CONST) {
        lower_side(l, node, !condition->value.i, destinations, occupants);
    } else {
        ir_region *sides[2];
        for (int side = 0; side < 2; side++) {
            sides[side] = ir_open(l->to);
            int known = l->facts.list.count;
            facts_assume(&l->facts, condition, side == 0);
            lower_side(l, node, side, destinations, occupants);
            l->facts.list.count = known;
            vec_each (result, node->regions[side]->results)
                if ((*result)->rank == 0)
                    ir_add_result(l->to, sides[side], lowered(l, *result));
            vec_each (read, carried)
                ir_add_result(l->to, sides[side],
                              side ? ir_const(l->to, (*read)->dtype, (scalar){0}) : lowered(l, *read));
            ir_close(l->to);
        }
        results = ir_add_if(l->to, condition, sides[0], sides[1]);
    }
    for (int i = 0; i < node->result_count; i++) {
        if (destinations[i])
            destinations[i]->slot->occupant = node->results[i];
        else
            ir_set_image(&l->cloner, node->results[i],
                         results ? *results++ : lowered(l, node->regions[!condition->value.i]->results.at[i]));
    }
    vec_each (read, carried)
        set_carried(l, *read, results ? *results++ : NULL);
}

static ir_node *lower_load(lowering *l, const ir_node *node)
{
    ir_node *staged = staged_read(l, node);
    if (staged)
        return staged;
    const array_place *place = l->places[node->args[0]->id];
    ir_node **indices = ir_images(&l->cloner, node->args + 1, place->rank);
    if (is_table(l, node->args[0]))
        return ir_read(l->to, place->slot->memory, element_offset(l, place, indices));
    prefetch_ahead(l, place, node->args + 1, place->rank);
    ir_node *memory = place->slot->memory, *offset = element_offset(l, place, indices);
    bool read_only = memory->kind == IR_ARGUMENT && l->program->arguments.at[memory->value.i].role == SCAN_INPUT;
    return ir_read_lanes(l->to, memory, offset, ir_bool(l->to, true), 1, read_only);
}

static void store_part(lowering *l, const array_place *whole, ir_node *const *indices, int count, const ir_node *part)
{
    array_place *target = inner_place(l, whole, indices, count);
    if (part->rank)
        copy_array(l, part, l->places[part->id], target);
    else
        store_element(l, target, lowered(l, part));
}

static void lower_array(lowering *l, ir_node *node)
{
    array_place *place = choose_place(l, node);
    place->slot->occupant = node;
    if (node->kind == IR_UPDATE) {
        copy_array(l, node, l->places[node->args[0]->id], place);
        int count = node->count - 2;
        place = COPY_ARRAY(l->memory, place, 1);
        place->is_indexed = true;
        store_part(l, place, ir_images(&l->cloner, node->args + 1, count), count, node->args[1 + count]);
        return;
    }
    for (int i = 0; i < node->count; i++)
        store_part(l, place, (ir_node *[]){ir_int(l->to, i)}, 1, node->args[i]);
}

/* Strength reduction: the shift is divided once for a call, and then the sum passes the period at most once. */
static ir_node *lower_periodic(lowering *l, const ir_node *remainder)
{
    ir_graph *g = l->to;
    ir_sum terms, shift = {0};
    ir_sum_of(remainder->args[0], &terms);
    shift.constant = terms.constant;
    for (int i = 0; i < terms.count - 1; i++)
        ir_sum_add(g, &shift, terms.coefficients[i], lowered(l, terms.atoms[i]));
    ir_node *period = lowered(l, remainder->args[1]);
    ir_node *sum =
        ir_plus(g, lowered(l, ir_periodic_index(remainder)), ir_binary(g, OP_MOD, ir_sum_node(g, &shift), period));
    return ir_select(g, ir_binary(g, OP_LT, sum, period), sum, ir_minus(g, sum, period));
}

/* A test that only some calls need is passed over by the others. */
static void lower_check(lowering *l, const ir_node *node)
{
    ir_node **args = ir_images(&l->cloner, node->args, node->count), *when = args[CHECK_WHEN];
    bool is_by_call = ir_is_invariant(when) && when->kind != IR_CONST && !ir_is_invariant(args[CHECK_VALUE]);
    if (is_by_call) {
        ir_open(l->to);
        args[CHECK_WHEN] = ir_bool(l->to, true);
    }
    ir_check(l->to, node->site, args);
    if (is_by_call)
        ir_close_if(l->to, when, NULL, NULL, 0);
}

static void lower_afresh(lowering *l, ir_node *node)
{
    ir_cloner *cloner = &l->cloner;
    if (l->parts[node->id] || ((node->kind == IR_STACK || node->kind == IR_LOOP) && lower_as_table(l, node)))
        return;
    switch (node->kind) {
    case IR_LOOP: lower_loop(l, node); break;
    case IR_IF: lower_branch(l, node); break;
    case IR_CHECK: lower_check(l, node); break;
    case IR_LOAD: ir_set_image(cloner, node, lower_load(l, node)); break;
    case IR_TRANSPOSE:
        l->places[node->id] = transposed_place(l, l->places[node->args[0]->id], node->coefficients);
        break;
    case IR_UPDATE:
    case IR_STACK: lower_array(l, node); break;
    default:
        if (ir_is_op(node, OP_SELECT))
            ir_set_image(cloner, node,
                         ir_select(l->to, decided(l, lowered(l, node->args[0])), lowered(l, node->args[1]),
                                   lowered(l, node->args[2])));
        else if (ir_periodic_index(node))
            ir_set_image(cloner, node, lower_periodic(l, node));
        else
            ir_clone_plainly(cloner, node);
    }
}

static bool lower_node(ir_cloner *cloner, ir_node *node)
{
    lowering *l = (lowering *)cloner;
    if (!take_repeated(l, node))
        lower_afresh(l, node);
    keep_for_later_loop(l, node);
    return true;
}

/* The copies act as one: a result that sits where another must go is moved aside first. */
static void copy_results(lowering *l, const ir_region *region, array_place *const *destinations)
{
    int count = region->results.count;
    const array_place **sources = NEW_ARRAY(l->memory, const array_place *, count);
    for (int i = 0; i < count; i++) {
        const ir_node *result = region->results.at[i];
        if (!destinations[i] || same_place(sources[i] = l->places[result->id], destinations[i]))
            continue;
        for (int j = 0; j < count && sources[i] == l->places[result->id]; j++) {
            if (destinations[j] && destinations[j]->slot->memory == sources[i]->slot->memory &&
                !same_place(l->places[region->results.at[j]->id], destinations[j])) {
                array_place *aside = fresh_place(l, result);
                copy_array(l, result, sources[i], aside);
                sources[i] = aside;
            }
        }
    }
    for (int i = 0; i < count; i++)
        if (destinations[i])
            copy_array(l, region->results.at[i], sources[i], destinations[i]);
}

/* Whether the array is what `place` holds already, at least on one side of a branch. */
static bool may_stay_at(lowering *l, const ir_node *array, const array_place *place, const ir_region *region)
{
    const ir_node *branch = ir_branch_of(array);
    for (int side = 0; branch && side < 2; side++)
        if (may_stay_at(l, branch->regions[side]->results.at[array->value.i], place, region))
            return true;
    return is_already_at(l, array, place, region, 0);
}

static bool has_fixed_shape(const ir_node *array)
{
    bool is_fixed = true;
    for (int axis = 0; axis < array->rank; axis++)
        is_fixed = is_fixed && ir_has_fixed_range(array, axis);
    return is_fixed;
}

void lower_region(lowering *l, const ir_region *region, array_place *const *destinations)
{
    bool any = false;
    for (int i = 0; i < region->results.count; i++) {
        ir_node *result = region->results.at[i];
        if (destinations[i] && (!is_staged(l, destinations[i]) || may_stay_at(l, result, destinations[i], region)))
            request_place(l, region, result, destinations[i]);
        else if (destinations[i] && result->kind == IR_TRANSPOSE && has_fixed_shape(result))
            request_place(l, region, result, tile_for(l, result, destinations[i]));
        any = any || destinations[i];
    }
    ir_clone_nodes(&l->cloner, region);
    if (any)
        copy_results(l, region, destinations);
}

static bool is_parallel(const ir_node *node)
{
    const ir_schedule *schedule = node->kind == IR_LOOP ? node->loop->marks.schedule : NULL;
    for (int i = 0; schedule && i < schedule->count; i++)
        if (schedule->levels[i].mode == MODE_PARALLEL)
            return true;
    return false;
}

static void note_concurrency(ir_node *node, void *context)
{
    lowering *l = context;
    const ir_schedule *schedule = node->kind == IR_LOOP ? node->loop->marks.schedule : NULL;
    l->uses_threads = l->uses_threads || is_parallel(node);
    for (int i = 0; schedule && i < schedule->count; i++)
        l->widest_lanes = schedule->levels[i].width > l->widest_lanes ? schedule->levels[i].width : l->widest_lanes;
}

/* About how many operations a region runs; or how many times it starts the threads. */
static ir_node *estimate(lowering *l, const ir_region *region, bool launches)
{
    ir_graph *g = l->to;
    ir_node *in_loops = ir_float(g, SCAN_F64, 0);
    double own = !launches;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        if (node->result_count && is_table(l, node->results[0]))
            continue;
        own += launches ? is_parallel(node) : ir_node_cost(node);
        for (int side = 0; side < ir_region_count(node) && !(launches && is_parallel(node)); side++) {
            ir_node *count = estimate(l, node->regions[side], launches);
            for (int dim = 0; node->kind == IR_LOOP && dim < node->loop->dims && !ir_is_const(count, 0); dim++) {
                const ir_node *lo = ir_lo(node, dim), *hi = ir_hi(node, dim);
                bool known = node->loop->kind != LOOP_WHILE && ir_is_invariant(lo) && ir_is_invariant(hi);
                ir_node *trips = known ? ir_extent(g, lowered(l, lo), lowered(l, hi)) : ir_int(g, UNKNOWN_TRIP_COUNT);
                count = ir_binary(g, OP_MUL, count, ir_cast(g, trips, SCAN_F64));
            }
            if (count->kind == IR_CONST)
                own += count->value.f64;
            else
                in_loops = ir_binary(g, OP_ADD, in_loops, count);
        }
    }
    return ir_binary(g, OP_ADD, in_loops, ir_float(g, SCAN_F64, own));
}

/* A scalar that is updated in place is both a value, read at the start of the call, and memory. */
static array_place *output_place(lowering *l, int number, const array_layout *layout)
{
    const ir_node *argument = l->cloner.from->arguments.at[number];
    array_place *place = argument->rank ? l->places[argument->id] : argument_place(l, argument, layout);
    place->write_only = l->program->arguments.at[number].role == SCAN_OUTPUT;
    place->slot->occupant = place->write_only ? NULL : argument;
    return place;
}

ir_graph *lower(arena *parent, const scan_program *program, const ir_graph *graph, const array_layout *layouts,
                const target *machine, named_arrays *in_outputs)
{
    lowering state = {.cloner.hook = lower_node, .program = program, .lasting = parent, .in_outputs = in_outputs};
    lowering *l = &state;
    l->machine = machine;
    l->table_bytes_left = machine->constant_bytes ? machine->constant_bytes : HUGE_VAL;
    ir_clone_begin(&l->cloner, parent, graph, true);
    l->to = l->cloner.to;
    l->memory = l->facts.memory = l->staged_rows.memory = l->tables.memory = l->cloner.scratch;
    l->uses = ir_find_uses(l->memory, graph);
    l->places = NEW_ARRAY(l->memory, array_place *, graph->node_count);
    l->repeats = NEW_ARRAY(l->memory, repeat *, graph->node_count);
    l->kept = NEW_ARRAY(l->memory, ir_nodes, graph->node_count);
    l->copied = NEW_ARRAY(l->memory, copied_parts, graph->node_count);
    l->ring_of = NEW_ARRAY(l->memory, ring *, graph->node_count);
    l->requests = NEW_ARRAY(l->memory, array_place *, graph->node_count);
    l->sides = NEW_ARRAY(l->memory, ir_region *, 2 * graph->node_count);
    l->halos = NEW_ARRAY(l->memory, halos, graph->node_count);
    l->parts = NEW_ARRAY(l->memory, range_part *, graph->node_count);
    note_halos(l, graph->body);
    ir_visit(graph->body, note_concurrency, l);
    ir_visit(graph->body, note_redundancies, l);

    int count = 0;
    array_place **outputs = NEW_ARRAY(l->memory, array_place *, graph->body->results.count);
    array_place **arrays = NEW_ARRAY(l->memory, array_place *, graph->body->results.count);
    for (int i = 0; i < graph->arguments.count; i++) {
        const ir_node *argument = graph->arguments.at[i];
        if (argument->rank)
            l->places[argument->id] = argument_place(l, argument, &layouts[i]);
        if (program->arguments.at[i].role == SCAN_INPUT)
            continue;
        outputs[count] = output_place(l, i, &layouts[i]);
        arrays[count] = argument->rank ? outputs[count] : NULL;
        count++;
    }
    lower_region(l, graph->body, arrays);
    for (int i = 0; i < count; i++)
        if (!arrays[i])
            store_element(l, outputs[i], lowered(l, graph->body->results.at[i]));
    ir_node *launches = ir_binary(l->to, OP_MAX, estimate(l, graph->body, true), ir_float(l->to, SCAN_F64, 1));
    ir_add_result(l->to, l->to->body, ir_binary(l->to, OP_DIV, estimate(l, graph->body, false), launches));
    arena_free(l->memory);
    return l->to;
}
