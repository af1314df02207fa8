/* A map that only copies an array over part of its range, as a concat does. The array is made in the map's own place,
 * and the map leaves that part out. */
#include "lower/lowering.h"

enum { DEEPEST_CONCAT = 8 };

/* Element k + shift of the array is element k of the map. */
static bool is_copied(ir_facts *facts, const ir_node *map, const ir_node *load, int64_t *shift)
{
    const ir_node *array = load->args[0], *index = load->args[1];
    ir_node *k = ir_index(map, 0), *value = ir_body(map)->results.at[0], *sides[2];
    *shift = index->kind == IR_AFFINE ? index->value.i : 0;
    if (array->rank != 1 || (index != k && (index->count != 1 || ir_coefficient(index, k) != 1)) ||
        !ir_is_modest(index) || !ir_has_modest_range(array, 0))
        return false;
    facts_assume_at_most(facts, ir_lo(array, 0), k, *shift);
    facts_assume_at_most(facts, k, ir_hi(array, 0), -1 - *shift);
    for (int depth = 0; depth < DEEPEST_CONCAT && value && value != load; depth++) {
        ir_node *condition = ir_choice(value, sides);
        value = !condition                             ? NULL
                : facts_prove(facts, condition, true)  ? sides[0]
                : facts_prove(facts, condition, false) ? sides[1]
                                                       : NULL;
    }
    bool copies = value == load && facts_prove_within(facts, k, ir_lo(map, 0), ir_hi(map, 0));
    facts->list.count = 0;
    return copies;
}

void request_concatenated(lowering *l, const ir_node *array, const array_place *destination)
{
    const ir_node *map = ir_is_yielded(array) ? array->args[0] : NULL;
    if (!map || !ir_is_loop(map, LOOP_MAP) || array->rank != 1 || map->result_count != 1 || !destination->write_only ||
        !ir_has_modest_range(map, 0) || schedule_of(map).count > 1)
        return;
    ir_facts facts = {.memory = l->memory};
    copied_parts *parts = &l->copied[map->id];
    parts->count = 0;
    for (const ir_node *node = ir_first(ir_body(map)); node; node = ir_next(ir_body(map), node)) {
        copied_part part = {node->kind == IR_LOAD ? node->args[0] : NULL, 0, NULL};
        if (!part.array || !ir_is_yielded(part.array) || part.array->region != map->region ||
            l->uses[part.array->id].count != 1 || !is_copied(&facts, map, node, &part.shift))
            continue;
        part.place = COPY_ARRAY(l->memory, destination, 1);
        part.place->slot = COPY_ARRAY(l->memory, destination->slot, 1);
        part.place->offset =
            ir_minus(l->to, destination->offset, ir_scaled(l->to, destination->strides[0], part.shift));
        l->requests[part.array->id] = part.place;
        vec_push(l->memory, *parts, part);
    }
}

/* The parts do not overlap, since each is the map's value throughout its range, and they come in its order. */
int ranges_left_to_fill(lowering *l, const ir_node *map, const array_place *place, ir_node **bounds)
{
    ir_graph *g = l->to;
    int count = 1;
    vec_each (part, l->copied[map->id]) {
        const array_place *made = l->places[part->array->id];
        if (made != part->place || made->slot->memory != place->slot->memory || count == MOST_RANGES_TO_FILL)
            continue;
        ir_node *lo = ir_offset(g, lowered(l, ir_lo(part->array, 0)), -part->shift),
                *hi = ir_offset(g, lowered(l, ir_hi(part->array, 0)), -part->shift),
                **last = bounds + 2 * (ptrdiff_t)count++ - 2;
        last[3] = last[1];
        last[1] = ir_binary(g, OP_MIN, lo, last[3]);
        last[2] = ir_binary(g, OP_MAX, hi, last[0]);
    }
    return count;
}
