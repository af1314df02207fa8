/* The copies of arguments that `for` loops start from. Where an argument is updated in place, most need not be made. */
#include "builder/statements.h"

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
        if (ir_branch_of(element))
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

/* Takes the levels where `condition` holds out of the loop's range, if they are at its ends. Returns whether it took
 * them all. */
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

ir_graph *copies_trim(arena *memory, ir_graph *graph, const program_argument *arguments)
{
    const ir_use_list *uses = ir_find_uses(graph->memory, graph);
    bool *copies = NEW_ARRAY(graph->memory, bool, graph->node_count), may_have_changed = false;
    for (int i = 0, output = 0; i < graph->arguments.count; output += arguments[i++].role != SCAN_INPUT)
        if (arguments[i].role == SCAN_IN_PLACE)
            note_copying_side(copies, uses, graph->body->results.at[output], graph->arguments.at[i]);
    for (ir_node *node = ir_first(graph->body); node; node = ir_next(graph->body, node)) {
        ir_node *branch = node->kind == IR_LOOP ? idle_branch(copies, node) : NULL;
        if (branch && trim_range(graph, node, branch->args[0]))
            branch->args[0] = ir_bool(graph, false);
        may_have_changed = may_have_changed || branch;
    }
    return may_have_changed ? ir_simplified(memory, graph) : graph;
}

/* The map that copies an argument's slice for a branch to give unchanged on this side or further in; or NULL. */
static ir_node *copy_given_by(const ir_node *value, const ir_node *branch, int depth)
{
    const ir_node *inner = ir_branch_of(value);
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

ir_graph *copies_into_branches(arena *memory, const ir_graph *graph)
{
    ir_cloner copying = {.hook = copy_within_sides};
    ir_clone_begin(&copying, memory, graph, false);
    return ir_simplified(memory, ir_clone_finish(&copying));
}
