/* Silent stores. A scheme that updates fields in place leaves most points as they are, and writing those back would
 * double its traffic with memory. */
#include "lower/lowering.h"

enum { MOST_BRANCHES = 4 };

typedef struct storing {
    lowering *l;
    const array_place *place;
    int first_id; /* of the iteration's nodes. The element may have been overwritten since an earlier read */
} storing;

static bool reads_memory(const ir_node *node, const void *memory)
{
    return (node->kind == IR_READ || node->kind == IR_TRANSFER) && node->args[ACCESS_MEMORY] == memory;
}

/* Whether a store at the end of one of the branch's sides could be seen by a read that follows it. */
static bool is_read_after(const ir_node *branch, const ir_node *memory)
{
    const ir_nodes *nodes = &branch->region->nodes;
    bool is_read = false;
    for (int at = branch->position + 1; at < nodes->count && !is_read; at++) {
        is_read = reads_memory(nodes->at[at], memory);
        for (int side = 0; side < ir_region_count(nodes->at[at]); side++)
            is_read = is_read || ir_region_any(nodes->at[at]->regions[side], reads_memory, memory);
    }
    return is_read;
}

/* The branch that a lowered value comes from, if the value can be stored within it; otherwise NULL. */
static const ir_node *storing_branch(const array_place *place, const ir_node *value)
{
    const ir_node *branch = ir_branch_of(value);
    return branch && !is_read_after(branch, place->slot->memory) ? branch : NULL;
}

/* Whether on some path through the branches of `body` the value is the one that the place holds. */
static bool may_be_unchanged(const storing *s, const ir_node *value, const ir_region *body, int depth)
{
    const array_place *place = s->place;
    if (value->kind == IR_READ)
        return value->id >= s->first_id && value->args[ACCESS_MEMORY] == place->slot->memory &&
               value->args[ACCESS_OFFSET] == place->offset;
    const ir_node *branch =
        depth < MOST_BRANCHES && ir_encloses(body, value->region) ? storing_branch(place, value) : NULL;
    for (int side = 0; branch && side < 2; side++)
        if (may_be_unchanged(s, branch->regions[side]->results.at[value->value.i], body, depth + 1))
            return true;
    return false;
}

/* Adds stores, so that the place has the value at the end of the current region. It starts with `held`, or with its old
 * value if that is NULL. A value that one branch passes on to the next is stored by the first. */
static void store_within(const storing *s, ir_node *value, const ir_node *held, int depth)
{
    lowering *l = s->l;
    const array_place *place = s->place;
    ir_region *here = l->to->current;
    if (value == held)
        return;
    const ir_node *branch = value->region == here ? storing_branch(place, value) : NULL;
    for (int side = 0; branch && !held && side < 2; side++) {
        ir_node *passed = branch->regions[side]->results.at[value->value.i];
        if (passed->region == here && passed->kind == IR_RESULT && may_be_unchanged(s, passed, here, depth + 1))
            store_within(s, (ir_node *)(held = passed), NULL, depth + 1);
    }
    bool has_silent_path = branch && may_be_unchanged(s, value, l->to->body, depth);
    for (int side = 0; has_silent_path && side < 2; side++) {
        ir_enter(l->to, branch->regions[side]);
        store_within(s, branch->regions[side]->results.at[value->value.i], held, depth + 1);
        ir_enter(l->to, here);
    }
    if (!has_silent_path && (held || value->kind != IR_READ || !may_be_unchanged(s, value, here, depth)))
        store_element(l, place, value);
}

/* A GPU stages only the stores that every work-item makes. */
void store_if_changed(lowering *l, const array_place *place, ir_node *value, int first_id)
{
    if (place->slot->memory->kind == IR_ARGUMENT && !l->machine->group_size)
        store_within(&(storing){l, place, first_id}, value, NULL, 0);
    else
        store_element(l, place, value);
}

const ir_node *read_copied_by(const ir_node *array)
{
    const ir_node *map = array->kind == IR_RESULT ? array->args[0] : NULL;
    if (!map || !ir_is_loop(map, LOOP_MAP) || ir_region_has(ir_body(map), IR_CHECK))
        return NULL;
    const ir_node *load = ir_body(map)->results.at[array->value.i];
    if (load->kind != IR_LOAD || ir_encloses(ir_body(map), load->args[0]->region))
        return NULL;
    int found = 0;
    for (int i = 1; i < load->count; i++) {
        if (found < map->loop->dims && load->args[i] == ir_index(map, found))
            found++;
        else if (ir_encloses(ir_body(map), load->args[i]->region))
            return NULL;
    }
    return found == map->loop->dims ? load : NULL;
}

static bool comes_before(const ir_node *value, const ir_region *region, int position)
{
    return value->region == region ? value->position < position : ir_encloses(value->region, region);
}

bool is_already_at(lowering *l, const ir_node *array, const array_place *place, const ir_region *region, int position)
{
    const ir_node *load = read_copied_by(array);
    if (!load || !comes_before(load->args[0], region, position) || !l->places[load->args[0]->id])
        return false;
    const array_place *whole = l->places[load->args[0]->id];
    array_place part = {.slot = whole->slot, .offset = whole->offset};
    for (int axis = 0; axis < whole->rank; axis++) {
        const ir_node *index = load->args[1 + axis];
        if (index->region == ir_body(array->args[0]))
            part.strides[part.rank++] = whole->strides[axis];
        else if (comes_before(index, region, position))
            part.offset = ir_plus(l->to, part.offset, ir_times(l->to, lowered(l, index), whole->strides[axis]));
        else
            return false;
    }
    return same_place(&part, place);
}
