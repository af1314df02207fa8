/* An array whose elements are all known now becomes read-only data: a literal of constants, or a map that needs nothing
 * but its indices, constants and other tables. */
#include "lower/lowering.h"

typedef struct search {
    const lowering *l;
    const ir_region *body; /* of the map; NULL for a literal */
    bool all_known;
} search;

static void note_operand(search *s, const ir_node *value)
{
    s->all_known = s->all_known && (value->rank ? is_table(s->l, value)
                                                : (s->body && ir_encloses(s->body, value->region)) ||
                                                      lowered(s->l, value)->kind == IR_CONST);
}

static void note_node(ir_node *node, void *context)
{
    search *s = context;
    if (!s->l->cloner.live[node->id])
        return;
    s->all_known = s->all_known && (ir_is_pure(node) || node->kind == IR_LOAD || node->kind == IR_IF);
    for (int i = 0; i < node->count; i++)
        note_operand(s, node->args[i]);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (result, node->regions[side]->results)
            note_operand(s, *result);
}

static bool is_only_read(const lowering *l, const ir_node *array)
{
    vec_each (use, l->uses[array->id])
        if (!use->user || (use->user->kind != IR_LOAD && use->user->kind != IR_STACK))
            return false;
    return true;
}

/* A short literal that is going to change is better stored where it will be. */
static bool is_constant(const lowering *l, const ir_node *node)
{
    if (node->kind == IR_STACK) {
        search s = {l, NULL, node->count > SHORTEST_TABLE || (node->count && is_only_read(l, node))};
        for (int i = 0; i < node->count; i++)
            note_operand(&s, node->args[i]);
        return s.all_known;
    }
    search s = {l, ir_body(node),
                ir_is_loop(node, LOOP_MAP) && node->result_count && !node->loop->marks.shares &&
                    !l->kept[node->id].count};
    for (int i = 0; s.all_known && i < node->result_count; i++) {
        s.all_known = node->results[i]->rank == node->loop->dims && is_only_read(l, node->results[i]);
        note_operand(&s, s.body->results.at[i]);
    }
    if (s.all_known)
        ir_visit(s.body, note_node, &s);
    return s.all_known;
}

/* 0 unless the range is constant. */
static double element_count(const lowering *l, const ir_node *array)
{
    double count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        const ir_node *extent = ir_extent(l->to, lowered(l, ir_lo(array, axis)), lowered(l, ir_hi(array, axis)));
        count *=
            extent->kind == IR_CONST && lowered(l, ir_lo(array, axis))->kind == IR_CONST ? (double)extent->value.i : 0;
    }
    return count;
}

/* Folding the elements makes nodes, which must leave room for the code. A literal takes over the bytes of its rows. */
static bool take_room(lowering *l, const ir_node *node, double count)
{
    bool is_map = node->kind == IR_LOOP, replaces_rows = !is_map;
    double bytes = 0, nodes = is_map ? count * (1 + node->result_count + ir_region_size(ir_body(node))) : 0;
    for (int i = 0; i < node->count && replaces_rows; i++)
        replaces_rows = node->args[i]->kind == IR_STACK && l->uses[node->args[i]->id].count == 1;
    for (int i = 0; i < (is_map ? node->result_count : !replaces_rows); i++)
        bytes += count * (double)scan_dtype_size(is_map ? node->results[i]->dtype : node->dtype);
    if (count == 0 || 4 * (nodes + l->to->node_count) > (double)l->to->node_limit * (is_map ? 1 : 4) ||
        bytes > l->table_bytes_left)
        return false;
    l->table_bytes_left -= bytes;
    return true;
}

/* With the images of its indices set, a map's body folds to constants. */
static void fold_elements(lowering *l, ir_node *node, ir_node *const *indices, ir_node **elements)
{
    if (node->kind == IR_STACK) {
        const ir_node *part = node->args[indices[0]->value.i];
        const array_place *row = l->places[part->id];
        elements[0] =
            part->rank ? ir_read(l->to, row->slot->memory, element_offset(l, row, indices + 1)) : lowered(l, part);
        return;
    }
    for (int dim = 0; dim < node->loop->dims; dim++)
        l->cloner.image[ir_index(node, dim)->id] = indices[dim];
    ir_clone_nodes(&l->cloner, ir_body(node));
    for (int i = 0; i < node->result_count; i++)
        elements[i] = lowered(l, ir_body(node)->results.at[i]);
}

/* Equal tables are one. `entries` has room for the type after them. */
static ir_node *table_of(lowering *l, const ir_node *array, scalar *entries, int64_t count)
{
    entries[count].i = array->dtype;
    void **known = table_place(&l->tables, entries, (size_t)(count + 1) * sizeof *entries);
    if (!*known)
        *known = ir_add(l->to, &(ir_node){.kind = IR_TABLE,
                                          .dtype = array->dtype,
                                          .value.i = count,
                                          .entries = COPY_ARRAY(l->lasting, entries, count),
                                          .name = array->name});
    return *known;
}

bool lower_as_table(lowering *l, ir_node *node)
{
    ir_node **arrays = node->kind == IR_LOOP ? node->results : &node;
    int array_count = node->kind == IR_LOOP ? node->result_count : 1;
    if (!is_constant(l, node) || !take_room(l, node, element_count(l, arrays[0])))
        return false;
    int64_t count = (int64_t)element_count(l, arrays[0]);
    scalar *entries = NEW_ARRAY(l->memory, scalar, array_count * (count + 1));
    ir_node **indices = NEW_ARRAY(l->memory, ir_node *, SCAN_MAX_RANK);
    ir_node **elements = NEW_ARRAY(l->memory, ir_node *, array_count);
    for (int i = 0; i < array_count; i++)
        l->places[arrays[i]->id] = fresh_place(l, arrays[i]);
    for (int64_t flat = 0; flat < count; flat++) {
        for (int64_t axis = 0, rest = flat; axis < arrays[0]->rank; axis++) {
            int64_t lo = lowered(l, ir_lo(arrays[0], (int)axis))->value.i;
            int64_t extent = lowered(l, ir_hi(arrays[0], (int)axis))->value.i - lo;
            indices[axis] = ir_int(l->to, lo + rest % extent);
            rest /= extent;
        }
        fold_elements(l, node, indices, elements);
        for (int i = 0; i < array_count; i++)
            entries[i * (count + 1) + element_offset(l, l->places[arrays[i]->id], indices)->value.i] =
                elements[i]->value;
    }
    for (int i = 0; i < array_count; i++)
        *l->places[arrays[i]->id]->slot = (slot){.memory = table_of(l, arrays[i], entries + i * (count + 1), count)};
    return true;
}
