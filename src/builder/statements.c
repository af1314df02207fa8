/* The rounds that resolve `for` loops, and the simplifications that let one round follow from another. */
#include "builder/statements.h"

enum { LONGEST_FORWARDING = 16, LARGEST_COPY = 2 * SCAN_MAX_RANK, MOST_PATCHES = 2 };

static bool is_statement_loop(const ir_node *node)
{
    return node->kind == IR_LOOP && node->loop->marks.projected;
}

bool is_moved(const ir_node *array)
{
    if (!ir_is_yielded(array) || !ir_is_loop(array->args[0], LOOP_MAP) || array->rank != array->args[0]->loop->dims)
        return false;
    const ir_region *body = ir_body(array->args[0]);
    vec_each (each, body->nodes)
        if (body->nodes.count > LARGEST_COPY || ((*each)->kind != IR_LOAD && (*each)->kind != IR_AFFINE))
            return false;
    return true;
}

/* A value in the body of such a map, at these indices. */
static ir_node *value_at(ir_graph *g, const ir_region *body, ir_node *node, ir_node *const *indices)
{
    if (node->region != body || node->kind == IR_PARAM)
        return node->region != body ? node : indices[node->value.i];
    ir_node *operands[AFFINE_MOST_TERMS + SCAN_MAX_RANK] = {0};
    for (int i = 0; i < node->count; i++)
        operands[i] = value_at(g, body, node->args[i], indices);
    if (node->kind == IR_LOAD)
        return ir_load(g, operands[0], operands + 1);
    ir_sum sum = {.constant = node->value.i};
    for (int i = 0; i < node->count; i++)
        ir_sum_add(g, &sum, node->coefficients[i], operands[i]);
    return ir_sum_node(g, &sum);
}

typedef enum overlap { APART, SAME, UNKNOWN } overlap;

static overlap overlap_with(const ir_node *update, ir_node *const *indices, element_query known)
{
    overlap found = SAME;
    for (int axis = 0; axis < update->count - 2; axis++) {
        ir_node *written = update->args[1 + axis];
        int64_t gap;
        if (known.lo && axis == known.axis &&
            ((ir_differ_by_constant(written, known.lo, &gap) && gap < 0) ||
             (ir_differ_by_constant(written, known.hi, &gap) && gap >= 0)))
            return APART;
        if (!ir_differ_by_constant(written, indices[axis], &gap))
            found = UNKNOWN;
        else if (gap)
            return APART;
    }
    return found;
}

static bool is_version_of(const ir_node *array, const ir_node *older)
{
    for (int steps = 0; array != older && array->kind == IR_UPDATE && steps < LONGEST_FORWARDING; steps++)
        array = array->args[0];
    return array == older;
}

static ir_node *forward(ir_graph *g, ir_node *array, ir_node *const *indices, element_query known, int steps)
{
    if (is_moved(array)) {
        const ir_region *body = ir_body(array->args[0]);
        return value_at(g, body, body->results.at[array->value.i], indices);
    }
    if (array->kind != IR_UPDATE || steps == LONGEST_FORWARDING)
        return ir_load(g, array, indices);
    int count = array->count - 2;
    ir_node *stored = array->args[1 + count];
    overlap found = overlap_with(array, indices, known);
    if (found == APART) {
        ir_node *older = forward(g, array->args[0], indices, known, steps + 1);
        /* A state is updated in place only if nothing reads it after that. */
        bool is_stale = older->kind == IR_LOAD && older->args[0]->kind != IR_ARGUMENT &&
                        !ir_is_yielded(older->args[0]) && is_version_of(array, older->args[0]);
        return is_stale && !known.lo && !known.may_select && steps == 0 ? ir_load(g, array, indices) : older;
    }
    if (found == SAME)
        return stored->rank ? forward(g, stored, indices + count, (element_query){0}, steps + 1) : stored;
    if (!known.may_select || stored->rank)
        return ir_load(g, array, indices);
    ir_node *is_there = ir_bool(g, true);
    for (int axis = 0; axis < count; axis++)
        is_there = ir_binary(g, OP_AND, is_there, ir_binary(g, OP_EQ, indices[axis], array->args[1 + axis]));
    return ir_select(g, is_there, stored, forward(g, array->args[0], indices, known, steps + 1));
}

ir_node *forwarded_load(ir_graph *g, ir_node *array, ir_node *const *indices, element_query known)
{
    return forward(g, array, indices, known, 0);
}

/* A state that keeps its value is its initial value, and a result that both sides of a branch share is that value. */
static void bypass_unchanged(store_pass *p, const ir_node *node)
{
    ir_cloner *c = &p->cloner;
    bool is_branch = node->kind == IR_IF;
    for (int i = 0; i < (is_branch ? node->result_count : node->loop->states); i++) {
        const ir_node *given = node->regions[0]->results.at[i];
        if (given != (is_branch ? node->regions[1]->results.at[i] : ir_state(node, i)))
            continue;
        c->live[node->results[i]->id] = false;
        c->image[node->results[i]->id] = c->image[given->id] = ir_image(c, is_branch ? given : ir_initial(node, i));
        p->has_changed = true;
    }
}

/* Whether an array is a map's with an element or two set afterwards, and is only read. With selects in the reads, the
 * map can be fused into them. */
static bool is_patched_map(const store_pass *p, const ir_node *array)
{
    vec_each (use, p->uses[array->id])
        if (!use->user || use->user->kind != IR_LOAD)
            return false;
    for (int patches = 0; patches < MOST_PATCHES && array->kind == IR_UPDATE; patches++)
        array = array->args[0];
    return ir_is_yielded(array) && !array->args[0]->loop->states;
}

static bool resolve_node(ir_cloner *c, ir_node *node)
{
    store_pass *p = (store_pass *)c;
    if (stores_convert(p, node))
        return true;
    if (node->kind == IR_IF || is_statement_loop(node))
        bypass_unchanged(p, node);
    if (node->kind != IR_LOAD)
        return false;
    element_query known = {.may_select = node->args[0]->kind == IR_UPDATE && is_patched_map(p, node->args[0])};
    ir_node **args = ir_images(c, node->args, node->count);
    ir_set_image(c, node, forwarded_load(c->to, args[0], args + 1, known));
    return true;
}

/* Outermost first, since the stores of an outer loop are those of the loops within it, which wait for a later round. */
static void plan_within(store_pass *p, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        bool converts = is_statement_loop(node) && ir_is_loop(node, LOOP_FOLD) && stores_plan(p, node);
        p->has_changed = p->has_changed || converts;
        for (int side = 0; !converts && side < ir_region_count(node); side++)
            plan_within(p, node->regions[side]);
    }
}

/* Moves what only one level of a loop needs into that level's branch. */
static void sink_into(arena *memory, const ir_use_list *uses, const ir_node *loop, ir_region *level)
{
    ir_nodes sunk = {0}, all = {0};
    for (int position = loop->position - 1; position >= 0; position--) {
        ir_node *node = loop->region->nodes.at[position];
        bool moves = node->kind == IR_LOAD || (ir_is_pure(node) && dtype_is_float(node->dtype));
        vec_each (use, uses[node->id])
            moves = moves && (use->user ? use->user->region : use->region) == level;
        if (moves) {
            node->region = level;
            vec_push(memory, sunk, node);
        }
    }
    while (sunk.count)
        vec_push(memory, all, sunk.at[--sunk.count]);
    vec_each (each, level->nodes)
        vec_push(memory, all, *each);
    level->nodes = all;
}

/* Lets a level read at the loop's index, as the other levels do. That index is `edge` plus `offset`. */
static void read_at_index(const ir_node *loop, const ir_region *level, ir_node *edge, int64_t offset)
{
    int64_t gap;
    vec_each (each, level->nodes) {
        ir_node **args = (*each)->args;
        for (int axis = 0; (*each)->kind == IR_LOAD && axis < args[0]->rank; axis++)
            if (ir_lo(args[0], axis) == ir_lo(loop, 0) && ir_hi(args[0], axis) == ir_hi(loop, 0) &&
                ir_differ_by_constant(args[1 + axis], edge, &gap) && gap == offset)
                args[1 + axis] = ir_index(loop, 0);
    }
}

/* Makes `y[0] = e` before a loop over 1..n the same as a prologue. */
static void complete_end_levels(arena *memory, const ir_use_list *uses, const ir_node *loop)
{
    int64_t levels[2] = {0}, gap;
    for (const ir_region *rest = ir_body(loop); rest->nodes.count && vec_last(rest->nodes)->kind == IR_IF;) {
        const ir_node *branch = vec_last(rest->nodes), *test = branch->args[0];
        bool end = ir_is_op(test, OP_GE);
        if (!(end || ir_is_op(test, OP_LT)) || test->args[0] != ir_index(loop, 0) ||
            !ir_differ_by_constant(test->args[1], loop->args[end], &gap) || gap != (end ? --levels[1] : ++levels[0]))
            return;
        sink_into(memory, uses, loop, branch->regions[0]);
        read_at_index(loop, branch->regions[0], test->args[1], end - 1);
        rest = branch->regions[1];
    }
}

/* Leaves the graph fit only to be copied. */
static void finish_loops(arena *memory, const ir_use_list *uses, ir_region *region)
{
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        for (int side = 0; side < ir_region_count(node); side++)
            finish_loops(memory, uses, node->regions[side]);
        if (!is_statement_loop(node))
            continue;
        ir_loop *loop = node->loop;
        if (loop->peeled[0] + loop->peeled[1])
            complete_end_levels(memory, uses, node);
        loop->marks.projected = false;
        if (!loop->states && ir_is_fixed_loop(node) && !(loop->backward && ir_asserts(node)))
            *loop = (ir_loop){LOOP_MAP, 1, 0, loop->yields, .names = {loop->names[0]}, .shifts = {loop->shifts[0]}};
    }
    int kept = 0;
    vec_each (each, region->nodes)
        if ((*each)->region == region)
            region->nodes.at[kept++] = *each;
    region->nodes.count = kept;
}

ir_graph *statements_resolve(arena *memory, const ir_graph *built)
{
    ir_graph *graph = ir_simplified(memory, built);
    for (bool goes_on = true; goes_on;) {
        store_pass p = {.uses = ir_find_uses(graph->memory, graph),
                        .store_of = NEW_ARRAY(graph->memory, store *, graph->node_count),
                        .stores_in = NEW_ARRAY(graph->memory, stores, graph->node_count)};
        ir_clone_begin(&p.cloner, memory, graph, false);
        p.cloner.hook = resolve_node;
        plan_within(&p, graph->body);
        ir_graph *resolved = ir_clone_finish(&p.cloner);
        ir_graph_free(graph);
        graph = ir_simplified(memory, resolved);
        ir_graph_free(resolved);
        goes_on = p.has_changed;
    }
    finish_loops(graph->memory, ir_find_uses(graph->memory, graph), graph->body);
    return copies_into_branches(memory, ir_simplified(memory, graph));
}
