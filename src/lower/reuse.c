/* When an array can be made in memory that another one holds: updates in place, states that keep one buffer, and
 * results that go straight to their destination. Every read of an old value must still see the old value. */
#include "lower/lowering.h"

enum { LONGEST_TRACE = 64 };

static ir_node *trace_source(ir_node *array, int *steps)
{
    if (array->kind == IR_UPDATE)
        return array->args[0];
    if (array->kind != IR_RESULT || ir_is_yielded(array))
        return NULL;
    const ir_node *owner = array->args[0];
    if (owner->kind == IR_LOOP)
        return ir_initial(owner, (int)array->value.i);
    for (int side = 1; side >= 0; side--) {
        ir_node *source = owner->regions[side]->results.at[array->value.i];
        while (source && source->region == owner->regions[side])
            source = --*steps > 0 ? trace_source(source, steps) : NULL;
        if (source)
            return source;
    }
    return NULL;
}

/* The array that a state, an update or a branch's result starts from, or NULL. */
static ir_node *source_array(ir_node *array)
{
    return trace_source(array, &(int){LONGEST_TRACE});
}

/* Whether a use is the statement's own, or inside it. */
static bool is_within(ir_use use, const ir_node *statement)
{
    return ir_use_statement(use, statement->region) == statement;
}

/* Whether nothing needs `source` once `statement` has taken it. A branch sorts out the uses inside it by itself. */
static bool dies_at(const lowering *l, const ir_node *source, const ir_node *statement)
{
    if (source->kind == IR_TRANSPOSE)
        return false;
    for (const ir_region *region = statement->region; region != source->region && region->owner;
         region = region->parent)
        if (region->owner->kind == IR_LOOP)
            return false;
    int own_uses = 0;
    for (int i = l->uses[source->id].count - 1; i >= 0; i--) {
        ir_use use = l->uses[source->id].at[i];
        if (ir_use_follows(use, statement))
            return false;
        own_uses += is_within(use, statement);
    }
    return own_uses == 1 || statement->kind == IR_IF;
}

/* Whether updates make the array from nothing. The rules that write such updates never read it meanwhile. */
static bool is_only_filled(ir_node *array)
{
    for (int steps = 0; steps < LONGEST_TRACE && source_array(array); steps++)
        array = source_array(array);
    return array->kind == IR_STACK && array->count == 0;
}

static bool is_row_of_scalars(const ir_node *array)
{
    return ir_is_yielded(array) && array->rank == 1;
}

/* An earlier loop's row that the loop which yields `array` reads for the last time, each element at its own level, as a
 * solver's second sweep does. It can be made where `array` will be. */
static ir_node *row_replaced_by(const lowering *l, const ir_node *array)
{
    const ir_node *loop = array->args[0];
    vec_each (use, l->uses[ir_index(loop, 0)->id]) {
        ir_node *row = use->user && use->user->kind == IR_LOAD ? use->user->args[0] : NULL;
        bool suits = row && is_row_of_scalars(row) && row->region == array->region && !l->requests[row->id] &&
                     row->dtype == array->dtype && ir_lo(row, 0) == ir_lo(array, 0) && ir_hi(row, 0) == ir_hi(array, 0);
        for (int i = 0; suits && i < l->uses[row->id].count; i++) {
            ir_use other = l->uses[row->id].at[i];
            suits = is_within(other, loop)
                        ? other.user && other.user->kind == IR_LOAD && other.user->args[1] == ir_index(loop, 0)
                        : !ir_use_follows(other, loop);
        }
        if (suits)
            return row;
    }
    return NULL;
}

/* The lanes' part of an argument that is updated in place is in the cache anyway, so it serves better than scratch. */
static bool lends_its_memory(const lowering *l, const array_place *place)
{
    return l->lanes && place->slot->memory->kind == IR_ARGUMENT && place->slot->occupant && !place->write_only &&
           ir_coefficient(place->offset, l->lanes->body->params.at[0]) == 1;
}

void request_place(lowering *l, const ir_region *region, ir_node *array, array_place *destination)
{
    if (array->kind == IR_TRANSPOSE) {
        int64_t inverse[SCAN_MAX_RANK];
        for (int axis = 0; axis < array->rank; axis++)
            inverse[array->coefficients[axis]] = axis;
        destination = transposed_place(l, destination, inverse);
        array = array->args[0];
    }
    while (array->region == region && array->kind != IR_PARAM && !l->requests[array->id]) {
        ir_node *source = source_array(array);
        bool read_again = (source && !is_only_filled(source)) || l->uses[array->id].count > 1;
        /* Lanes work faster in their own interleaved buffers than in the caller's memory. */
        if (l->lanes && !destination->slot->by_lane && read_again)
            return;
        if (read_again && destination->write_only) {
            destination = COPY_ARRAY(l->memory, destination, 1);
            destination->write_only = false;
        }
        l->requests[array->id] = destination;
        request_concatenated(l, array, destination);
        ir_node *row = is_row_of_scalars(array) && lends_its_memory(l, destination) ? row_replaced_by(l, array) : NULL;
        if (row)
            l->requests[row->id] = destination;
        if (!source || !dies_at(l, source, ir_statement(array)))
            return;
        array = source;
    }
}

/* Whether a read of the old array touches only what the same iteration of `loop` will write. */
static bool reads_own_part(const lowering *l, const ir_node *load, const ir_node *old, const ir_node *loop,
                           const array_place *place)
{
    if (!load || load->kind != IR_LOAD || load->args[0] != old)
        return false;
    const array_place *old_place = l->places[old->id];
    for (int dim = 0; dim < loop->loop->dims; dim++) {
        int axis = 0;
        while (axis < old->rank && old_place->axes[axis] != place->axes[dim])
            axis++;
        if (axis == old->rank || load->args[1 + axis] != ir_index(loop, dim))
            return false;
    }
    return true;
}

static bool can_overwrite(const lowering *l, const array_place *place, ir_node *array)
{
    const ir_node *old = place->slot->occupant, *statement = ir_statement(array);
    if (!old)
        return true;
    if (old->kind == IR_RESULT && old->args[0] == statement)
        return false;
    vec_each (use, l->uses[old->id]) {
        if (ir_use_follows(*use, statement))
            return false;
        if (statement->kind != IR_IF && is_within(*use, statement) &&
            !(ir_is_yielded(array) && reads_own_part(l, use->user, old, statement, place)))
            return false;
    }
    return true;
}

array_place *choose_place(lowering *l, ir_node *array)
{
    array_place *wanted = l->requests[array->id], *chosen = NULL;
    const ir_node *source = source_array(array);
    l->requests[array->id] = NULL;
    if (source) {
        array_place *held = l->places[source->id];
        bool may_change = source->kind != IR_ARGUMENT || (wanted && same_place(wanted, held));
        if (may_change && held->slot->occupant == source && dies_at(l, source, ir_statement(array)))
            chosen = held;
    }
    if (!chosen && wanted && can_overwrite(l, wanted, array))
        chosen = wanted;
    chosen = chosen ? chosen : fresh_place(l, array);
    ir_node *memory = chosen->slot->memory;
    memory->name = memory->name ? memory->name : array->name;
    if (memory->kind == IR_ARGUMENT && enclosing_loop(array))
        vec_push(l->lasting, *l->in_outputs, ((named_array){array->name ? array->name : memory->name, array}));
    return l->places[array->id] = chosen;
}
