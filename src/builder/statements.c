/* The rounds that resolve `for` loops, and the simplifications that let one round follow from another. */
#include "builder/statements.h"

enum { LONGEST_FORWARDING = 16, LARGEST_COPY = 2 * SCAN_MAX_RANK, MOST_PATCHES = 2 };

static bool is_statement_loop(const ir_node *node)
{
    return node->kind == IR_LOOP && node->loop->marks.projected;
}

/* Whether an array comes from a map that only moves elements or repeats a value. Such a map has no checks. */
static bool is_moved(const ir_node *array)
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

static bool copies_from(const ir_node *value, const ir_node *argument, ir_node **indices, int count)
{
    if (!value->rank) {
        bool same = value->kind == IR_LOAD && value->args[0] == argument;
        for (int axis = 0; same && axis < count; axis++)
            same = value->args[1 + axis] == indices[axis];
        return same;
    }
    const ir_node *loop = ir_is_yielded(value) ? value->args[0] : NULL;
    if (!loop)
        return false;
    for (int dim = 0; dim < loop->loop->dims; dim++, count++) {
        if (ir_lo(loop, dim) != ir_lo(argument, count) || ir_hi(loop, dim) != ir_hi(argument, count))
            return false;
        indices[count] = ir_index(loop, dim);
    }
    return copies_from(ir_body(loop)->results.at[value->value.i], argument, indices, count);
}

bool is_copy_of(const ir_node *array, const ir_node *argument)
{
    return array->rank && copies_from(array, argument, (ir_node *[SCAN_MAX_RANK]){0}, 0);
}

/* Notes, by id, the yields that go only to `argument`, and that copy its own element on the first side of a branch. */
static void note_copying_side(bool *copies, const ir_use_list *uses, const ir_node *value, const ir_node *argument)
{
    ir_node *indices[SCAN_MAX_RANK];
    for (int count = 0; ir_is_yielded(value) && uses[value->id].count == 1;) {
        const ir_node *loop = value->args[0], *element = ir_body(loop)->results.at[value->value.i];
        for (int dim = 0; dim < loop->loop->dims; dim++)
            indices[count++] = ir_index(loop, dim);
        if (element->kind == IR_RESULT && element->args[0]->kind == IR_IF)
            copies[value->id] =
                copies_from(element->args[0]->regions[0]->results.at[element->value.i], argument, indices, count);
        value = element;
    }
}

/* The branch that is all of a loop's body, if its first side changes nothing; otherwise NULL. */
static ir_node *idle_branch(const bool *copies, const ir_node *loop)
{
    const ir_region *body = ir_body(loop);
    if (!loop->loop->yields || loop->loop->dims > 1 || loop->loop->peeled[0] + loop->loop->peeled[1] ||
        !body->nodes.count)
        return NULL;
    ir_node *branch = vec_last(body->nodes);
    bool is_idle = branch->kind == IR_IF && !branch->regions[0]->asserts;
    for (int i = 0; is_idle && i < branch->position; i++)
        is_idle = ir_is_pure(body->nodes.at[i]);
    for (int i = 0; is_idle && i < loop->result_count; i++) {
        ir_node *result = body->results.at[i];
        is_idle = ir_statement(result) == branch &&
                  (i < loop->loop->states ? branch->regions[0]->results.at[result->value.i] == ir_state(loop, i)
                                          : copies[loop->results[i]->id]);
    }
    return is_idle ? branch : NULL;
}

/* Takes the levels where `condition` holds out of the loop's range, if they are at its ends. */
static bool trim_range(ir_graph *g, const ir_node *loop, const ir_node *condition)
{
    if (ir_is_op(condition, OP_OR))
        return trim_range(g, loop, condition->args[0]) && trim_range(g, loop, condition->args[1]);
    bool end = ir_is_op(condition, OP_GE);
    if (!(end || ir_is_op(condition, OP_LT)) || condition->args[0] != ir_index(loop, 0) ||
        !ir_is_invariant(condition->args[1]))
        return false;
    loop->args[end] = ir_binary(g, end ? OP_MIN : OP_MAX, loop->args[end], condition->args[1]);
    return true;
}

ir_graph *statements_trim(arena *memory, ir_graph *graph, const program_argument *arguments)
{
    const ir_use_list *uses = ir_find_uses(graph->memory, graph);
    bool *copies = NEW_ARRAY(graph->memory, bool, graph->node_count), is_trimmed = false;
    for (int i = 0, output = 0; i < graph->arguments.count; output += arguments[i++].role != SCAN_INPUT)
        if (arguments[i].role == SCAN_IN_PLACE)
            note_copying_side(copies, uses, graph->body->results.at[output], graph->arguments.at[i]);
    for (ir_node *node = ir_first(graph->body); node; node = ir_next(graph->body, node)) {
        ir_node *branch = node->kind == IR_LOOP ? idle_branch(copies, node) : NULL;
        if (branch && trim_range(graph, node, branch->args[0]))
            branch->args[0] = ir_bool(graph, false);
        is_trimmed = is_trimmed || branch;
    }
    return is_trimmed ? ir_simplified(memory, graph) : graph;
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

/* The map that copies an argument's slice for a branch to give unchanged on this side or further in; or NULL. */
static ir_node *copy_given_by(const ir_node *value, const ir_node *branch, int depth)
{
    const ir_node *inner = value->kind == IR_RESULT && value->args[0]->kind == IR_IF ? value->args[0] : NULL;
    ir_node *map = NULL;
    for (int side = 0; inner && inner->region->depth > branch->region->depth && depth > 0 && side < 2 && !map; side++)
        map = copy_given_by(inner->regions[side]->results.at[value->value.i], branch, depth - 1);
    if (inner || !is_moved(value) || value->region->depth > branch->region->depth ||
        enclosing_loop(value->args[0]) != enclosing_loop(branch))
        return map;
    const ir_node *element = ir_body(value->args[0])->results.at[value->value.i];
    return element->kind == IR_LOAD && element->args[0]->kind == IR_ARGUMENT ? value->args[0] : NULL;
}

/* Makes such a copy again within each side. A column that the branch leaves as it is then needs none, in place. */
static bool copy_within_sides(ir_cloner *c, ir_node *node)
{
    enum { DEEPEST_BRANCH = 4 };
    ir_nodes maps = {0};
    for (int i = 0; node->kind == IR_IF && i < 2 * node->result_count; i++) {
        const ir_node *value = node->regions[i % 2]->results.at[i / 2];
        ir_node *map = value->rank ? copy_given_by(value, node, DEEPEST_BRANCH) : NULL;
        if (map && c->live[map->id])
            vec_push(c->scratch, maps, map);
    }
    if (!maps.count)
        return false;
    ir_node ***before = NEW_ARRAY(c->scratch, ir_node **, maps.count);
    for (int i = 0; i < maps.count; i++)
        before[i] = ir_images(c, maps.at[i]->results, maps.at[i]->result_count);
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(c->to);
        vec_each (map, maps)
            ir_clone_plainly(c, *map);
        ir_clone_nodes(c, node->regions[side]);
        for (int i = 0; i < node->result_count; i++)
            if (c->live[node->results[i]->id])
                ir_add_result(c->to, c->to->current, ir_image(c, node->regions[side]->results.at[i]));
        sides[side] = ir_close(c->to);
    }
    for (int i = 0; i < maps.count; i++)
        for (int j = 0; j < maps.at[i]->result_count; j++)
            c->image[maps.at[i]->results[j]->id] = before[i][j];
    ir_set_live_results(c, node, ir_add_if(c->to, ir_image(c, node->args[0]), sides[0], sides[1]));
    return true;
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
    ir_cloner copying = {.hook = copy_within_sides};
    ir_clone_begin(&copying, memory, ir_simplified(memory, graph), false);
    return ir_simplified(memory, ir_clone_finish(&copying));
}
