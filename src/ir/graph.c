/* Regions, the table that shares equal nodes, and the constructors of arrays and control. */
#include "ir/graph.h"

#include "base/limit.h"

#include <string.h>

const kind_info kind_table[] = {
#define KIND(id, name, traits, operands) {name, traits, operands},
#include "ir/kinds.def"
};

ir_graph *ir_graph_new(arena *parent, bool lowered)
{
    arena *memory = arena_new(parent);
    ir_graph *graph = NEW(memory, ir_graph);
    graph->memory = memory;
    graph->lowered = lowered;
    graph->node_limit = limit_value(lowered ? LIMIT_CODE : LIMIT_NODES);
    graph->current = graph->top = NEW(memory, ir_region);
    graph->body = ir_open(graph);
    graph->body->stops_hoisting = true;
    return graph;
}

void ir_graph_free(ir_graph *graph)
{
    if (graph)
        arena_free(graph->memory);
}

ir_region *ir_enter(ir_graph *graph, ir_region *region)
{
    ir_region *before = graph->current;
    graph->current = region;
    return before;
}

ir_region *ir_open(ir_graph *graph)
{
    ir_region *region = NEW(graph->memory, ir_region);
    region->parent = graph->current;
    region->depth = graph->current->depth + 1;
    return graph->current = region;
}

ir_region *ir_close(ir_graph *graph)
{
    return ir_enter(graph, graph->current->parent);
}

ir_region *ir_close_with(ir_graph *graph, ir_node *const *results, int count)
{
    for (int i = 0; i < count; i++)
        ir_add_result(graph, graph->current, results[i]);
    return ir_close(graph);
}

void ir_add_result(ir_graph *graph, ir_region *region, ir_node *value)
{
    vec_push(graph->memory, region->results, value);
}

static int coefficient_count(const ir_node *node)
{
    return node->kind == IR_AFFINE ? node->count : node->kind == IR_TRANSPOSE ? node->rank : 0;
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static ir_node *make_node(ir_graph *graph, const ir_node *model, ir_region *region)
{
    if (graph->node_count >= graph->node_limit)
        limit_exceeded(graph->lowered ? LIMIT_CODE : LIMIT_NODES);
    ir_node *node = COPY_ARRAY(graph->memory, model, 1);
    node->id = graph->node_count++;
    node->region = region;
    node->position = -1;
    node->guard = NULL;
    node->origin = graph->origin;
    node->lanes = larger(node->lanes, 1);
    node->args = COPY_ARRAY(graph->memory, model->args, model->count);
    node->range = model->rank ? COPY_ARRAY(graph->memory, model->range, 2 * model->rank) : NULL;
    if (coefficient_count(model))
        node->coefficients = COPY_ARRAY(graph->memory, model->coefficients, coefficient_count(model));
    ir_enclose(node);
    return node;
}

/* The latest check before the end of a region. That of a closed one may not be the latest of its parent. */
static const ir_node *guard_at_end(const ir_region *region)
{
    if (region->last_guard || !region->parent)
        return region->last_guard;
    const ir_node *outer = region->parent->last_guard, *owner = region->owner;
    return outer && owner && outer->position >= owner->position ? owner->guard : guard_at_end(region->parent);
}

static void append_to(const ir_graph *graph, ir_region *region, ir_node *node)
{
    node->guard = ir_is_pure(node) ? NULL : guard_at_end(region);
    bool guards = ir_is_guarding_check(node);
    for (int side = 0; graph->lowered && side < ir_region_count(node); side++)
        guards = guards || node->regions[side]->last_guard;
    region->last_guard = guards ? node : region->last_guard;
    region->asserts = region->asserts || ir_asserts(node);
    node->position = region->nodes.count;
    vec_push(graph->memory, region->nodes, node);
}

void ir_remove_nodes(ir_graph *graph, ir_region *region, const bool *removed)
{
    ir_nodes before = region->nodes;
    region->nodes.count = 0;
    region->last_guard = NULL;
    vec_each (each, before) {
        if (removed[(*each)->id])
            continue;
        for (int side = 0; side < ir_region_count(*each); side++)
            ir_remove_nodes(graph, (*each)->regions[side], removed);
        append_to(graph, region, *each);
        for (int i = 0; i < (*each)->result_count; i++)
            (*each)->results[i]->position = (*each)->position;
    }
}

static ir_node *append(ir_graph *graph, const ir_node *model, ir_region *region)
{
    ir_node *node = make_node(graph, model, region);
    append_to(graph, region, node);
    return node;
}

static uint32_t hash_of(const ir_node *node)
{
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    uint64_t hash =
        ((uint64_t)node->value.i * odd) ^ ((uint64_t)node->kind << 24 | (uint64_t)node->op << 8 | node->dtype);
    for (int i = 0; i < node->count; i++)
        hash = ((hash ^ (hash >> 29)) + (uint64_t)node->args[i]->id) * odd;
    for (int i = 0; i < coefficient_count(node); i++)
        hash = (hash + (uint64_t)node->coefficients[i]) * odd;
    return (uint32_t)(((hash ^ (hash >> 29)) * odd) >> 32);
}

static bool same_contents(const ir_node *a, const ir_node *b)
{
    if (a->hash != b->hash || a->kind != b->kind || a->op != b->op || a->dtype != b->dtype || a->lanes != b->lanes ||
        a->value.i != b->value.i || a->count != b->count || a->rank != b->rank ||
        (a->kind == IR_CHECK && a->asserts && a->site != b->site))
        return false;
    for (int i = 0; i < a->count; i++)
        if (a->args[i] != b->args[i])
            return false;
    for (int i = 0; i < coefficient_count(a); i++)
        if (a->coefficients[i] != b->coefficients[i])
            return false;
    return true;
}

static ir_node **find_slot(const ir_graph *graph, const ir_node *node)
{
    for (size_t at = node->hash;; at++) {
        ir_node **slot = &graph->interned[at & (graph->interned_capacity - 1)];
        if (!*slot || same_contents(*slot, node))
            return slot;
    }
}

static void grow_table(ir_graph *graph)
{
    size_t old_capacity = graph->interned_capacity, capacity = old_capacity ? 4 * old_capacity : 256;
    ir_node **old = graph->interned;
    graph->interned = NEW_ARRAY(graph->memory, ir_node *, capacity);
    graph->interned_capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i])
            *find_slot(graph, old[i]) = old[i];
}

static bool is_shared(const ir_node *node)
{
    return ir_has_trait(node, SHARED) || (node->kind == IR_READ && node->read_only);
}

/* A long array literal that is the same throughout a call is filled once. */
static bool is_table(const ir_node *node)
{
    bool fixed = node->kind == IR_STACK && node->count > SHORTEST_TABLE;
    for (int i = 0; fixed && i < node->count; i++)
        fixed = ir_is_invariant(node->args[i]);
    return fixed;
}

static ir_region *home_of(const ir_graph *graph, const ir_node *node)
{
    if (ir_has_trait(node, KNOWN_AT_START))
        return graph->top;
    if (is_table(node))
        return graph->body;
    if (!ir_is_pure(node) || node->lanes > 1)
        return graph->current;
    int depth = 0;
    bool on_floats = dtype_is_float(node->dtype);
    for (int i = 0; i < node->count; i++) {
        depth = larger(depth, node->args[i]->region->depth);
        on_floats = on_floats || dtype_is_float(node->args[i]->dtype);
    }
    if (depth == 0)
        return graph->top;
    ir_region *home = graph->current;
    while (!on_floats && home->depth > depth && !home->stops_hoisting)
        home = home->parent;
    return home;
}

ir_node *ir_add(ir_graph *graph, const ir_node *model)
{
    ir_node keyed = *model;
    keyed.lanes = larger(keyed.lanes, 1);
    ir_region *home = home_of(graph, &keyed);
    if (!is_shared(&keyed))
        return append(graph, &keyed, home);
    if (2 * graph->interned_count >= graph->interned_capacity)
        grow_table(graph);
    keyed.hash = hash_of(&keyed);
    ir_node **slot = find_slot(graph, &keyed);
    if (*slot && ir_encloses((*slot)->region, graph->current))
        return *slot;
    graph->interned_count += !*slot;
    return *slot = append(graph, &keyed, home);
}

ir_node *ir_load(ir_graph *graph, ir_node *array, ir_node *const *indices)
{
    ir_node *args[1 + SCAN_MAX_RANK] = {array};
    if (array->kind == IR_TRANSPOSE) {
        for (int axis = 0; axis < array->rank; axis++)
            args[array->coefficients[axis]] = indices[axis];
        return ir_load(graph, array->args[0], args);
    }
    if (array->kind == IR_STACK && indices[0]->kind == IR_CONST &&
        (uint64_t)indices[0]->value.i < (uint64_t)array->count) {
        ir_node *part = array->args[indices[0]->value.i];
        return part->rank ? ir_load(graph, part, indices + 1) : part;
    }
    for (int axis = 0; axis < array->rank; axis++)
        args[1 + axis] = indices[axis];
    return ir_add(graph, &(ir_node){.kind = IR_LOAD, .dtype = array->dtype, .count = 1 + array->rank, .args = args});
}

ir_node *ir_transpose(ir_graph *graph, ir_node *array, const int64_t *axes)
{
    int64_t composed[SCAN_MAX_RANK];
    ir_node *range[2 * SCAN_MAX_RANK], **next = range;
    bool moves = false;
    for (int axis = 0; axis < array->rank; axis++) {
        composed[axis] = array->kind == IR_TRANSPOSE ? array->coefficients[axes[axis]] : axes[axis];
        moves = moves || composed[axis] != axis;
        *next++ = ir_lo(array, (int)axes[axis]);
        *next++ = ir_hi(array, (int)axes[axis]);
    }
    ir_node *base = array->kind == IR_TRANSPOSE ? array->args[0] : array;
    if (!moves)
        return base;
    return ir_add(graph, &(ir_node){.kind = IR_TRANSPOSE,
                                    .dtype = base->dtype,
                                    .rank = base->rank,
                                    .range = range,
                                    .count = 1,
                                    .args = &base,
                                    .coefficients = composed,
                                    .name = base->name});
}

ir_node *ir_buffer_node(ir_graph *graph, scan_dtype dtype, ir_node *count, const char *name)
{
    ir_buffer *buffer = NEW(graph->memory, ir_buffer);
    return ir_add(
        graph,
        &(ir_node){.kind = IR_BUFFER, .dtype = dtype, .count = 1, .args = &count, .buffer = buffer, .name = name});
}

ir_node *ir_read(ir_graph *graph, ir_node *memory, ir_node *offset)
{
    bool is_table = memory->kind == IR_TABLE;
    if (is_table && offset->kind == IR_CONST && (uint64_t)offset->value.i < (uint64_t)memory->value.i)
        return ir_const(graph, memory->dtype, memory->entries[offset->value.i]);
    return ir_read_lanes(graph, memory, offset, ir_bool(graph, true), 1, is_table);
}

ir_node *ir_read_lanes(ir_graph *graph, ir_node *memory, ir_node *offset, ir_node *mask, int lanes, bool read_only)
{
    ir_node read = {.kind = IR_READ, .dtype = memory->dtype, .lanes = lanes, .read_only = read_only};
    read.count = READ_OPERANDS;
    read.args = (ir_node *[]){memory, offset, mask};
    return ir_add(graph, &read);
}

void ir_write(ir_graph *graph, ir_node *memory, ir_node *offset, ir_node *value)
{
    ir_node *args[] = {memory, offset, ir_bool(graph, true), value, ir_bool(graph, false)};
    ir_add(graph, &(ir_node){.kind = IR_WRITE, .lanes = value->lanes, .count = WRITE_OPERANDS, .args = args});
}

void ir_check(ir_graph *graph, const ir_site *site, ir_node *const *operands)
{
    ir_node *value = operands[CHECK_VALUE], *lo = operands[CHECK_LO], *hi = operands[CHECK_HI];
    bool inside = value->kind == IR_CONST && lo->kind == IR_CONST && hi->kind == IR_CONST &&
                  lo->value.i <= value->value.i && value->value.i < hi->value.i;
    if (!inside && !ir_is_const(operands[CHECK_WHEN], 0))
        ir_add(graph, &(ir_node){.kind = IR_CHECK,
                                 .asserts = site->kind >= FAULT_ASSERTION,
                                 .count = CHECK_INDICES + site->index_count + site->shown_count,
                                 .args = (ir_node **)operands,
                                 .site = site});
}

void ir_assert(ir_graph *graph, const ir_site *site, ir_node *when, ir_node **operands)
{
    operands[CHECK_VALUE] = operands[CHECK_LO] = operands[CHECK_HI] = ir_int(graph, 0);
    operands[CHECK_WHEN] = when;
    ir_check(graph, site, operands);
}

static ir_node typed_like(ir_kind kind, int number, const ir_node *like)
{
    return (ir_node){.kind = kind,
                     .value.i = number,
                     .dtype = like->dtype,
                     .lanes = like->lanes,
                     .rank = like->rank,
                     .range = like->range};
}

ir_node *ir_add_like_first(ir_graph *graph, ir_kind kind, int count, ir_node **args)
{
    ir_node model = typed_like(kind, 0, args[0]);
    model.count = count;
    model.args = args;
    return ir_add(graph, &model);
}

static ir_node *add_param(ir_graph *graph, const ir_node *model)
{
    ir_node *param = make_node(graph, model, graph->current);
    vec_push(graph->memory, graph->current->params, param);
    return param;
}

ir_node *ir_add_index(ir_graph *graph, const ir_node *lo, const ir_node *hi)
{
    ir_node *index =
        add_param(graph, &(ir_node){.kind = IR_PARAM, .value.i = graph->current->params.count, .dtype = SCAN_I64});
    int64_t first = lo->values.least;
    ir_narrow(index, (interval){first, hi->values.most > first ? hi->values.most - 1 : first});
    return index;
}

ir_node *ir_add_state(ir_graph *graph, const ir_node *initial, const char *name)
{
    ir_node model = typed_like(IR_PARAM, graph->current->params.count, initial);
    model.name = name;
    return add_param(graph, &model);
}

static void add_results(ir_graph *graph, ir_node *owner, int count)
{
    const ir_loop *loop = owner->kind == IR_LOOP ? owner->loop : NULL;
    owner->results = NEW_ARRAY(graph->memory, ir_node *, count);
    owner->result_count = count;
    for (int i = 0; i < count; i++) {
        ir_node model = typed_like(IR_RESULT, i, owner->regions[0]->results.at[i]);
        ir_node *range[4 * SCAN_MAX_RANK];
        if (loop && i >= loop->states) {
            for (int bound = 0; bound < 2 * (loop->dims + model.rank); bound++)
                range[bound] = bound < 2 * loop->dims ? owner->args[bound] : model.range[bound - 2 * loop->dims];
            model.range = range;
            model.rank += loop->dims;
        } else if (loop && model.rank) {
            /* Only an iteration checks that the next state has this range, and there may be none. */
            model.range = ir_initial(owner, i)->range;
        }
        model.count = 1;
        model.args = &owner;
        owner->results[i] = make_node(graph, &model, owner->region);
        owner->results[i]->position = owner->position;
    }
}

ir_node *ir_add_loop(ir_graph *graph, const ir_loop *loop, ir_node *const *args, ir_region *body)
{
    ir_node model = {.kind = IR_LOOP,
                     .count = 2 * loop->dims + loop->states,
                     .args = (ir_node **)args,
                     .regions = {body},
                     .loop = COPY_ARRAY(graph->memory, loop, 1)};
    model.loop->lowered = graph->lowered;
    ir_node *node = body->owner = append(graph, &model, graph->current);
    add_results(graph, node, loop->states + loop->yields);
    return node;
}

ir_node *ir_open_loop(ir_graph *graph, const ir_node *lo, const ir_node *hi)
{
    ir_open(graph);
    return ir_add_index(graph, lo, hi);
}

ir_node **ir_close_loop(ir_graph *graph, ir_loop loop, ir_node *const *args, ir_node *const *next)
{
    ir_region *body = ir_close_with(graph, next, loop.states + loop.yields + (loop.kind == LOOP_WHILE));
    loop.dims = body->params.count - loop.states;
    if (graph->lowered && !loop.run.step)
        loop.run.step = ir_int(graph, 1);
    return ir_add_loop(graph, &loop, args, body)->results;
}

ir_node **ir_add_if(ir_graph *graph, ir_node *condition, ir_region *taken, ir_region *otherwise)
{
    int count = taken->results.count;
    bool only_selects = taken->nodes.count + otherwise->nodes.count == 0;
    for (int i = 0; i < count; i++)
        only_selects = only_selects && taken->results.at[i]->rank == 0 && taken->results.at[i]->lanes == 1;
    if (only_selects) {
        ir_node **results = NEW_ARRAY(graph->memory, ir_node *, count);
        for (int i = 0; i < count; i++)
            results[i] = ir_select(graph, condition, taken->results.at[i], otherwise->results.at[i]);
        return results;
    }
    ir_node model = {.kind = IR_IF, .count = 1, .args = &condition, .regions = {taken, otherwise}};
    ir_node *node = taken->owner = otherwise->owner = append(graph, &model, graph->current);
    add_results(graph, node, count);
    return node->results;
}

ir_node **ir_close_if(ir_graph *graph, ir_node *condition, ir_node *const *values, ir_node *const *otherwise, int count)
{
    ir_region *taken = ir_close_with(graph, values, count);
    ir_open(graph);
    return ir_add_if(graph, condition, taken, ir_close_with(graph, otherwise, count));
}
