#include "ir/clone.h"

enum { FEW_OPERANDS = AFFINE_MOST_TERMS };

void ir_clone_begin(ir_cloner *cloner, arena *parent, const ir_graph *from, bool lowered)
{
    cloner->from = from;
    cloner->to = ir_graph_new(parent, lowered);
    cloner->to->math = from->math;
    cloner->to->folds_to_finite = from->folds_to_finite;
    cloner->to->has_only_values = from->has_only_values;
    cloner->scratch = arena_new(cloner->to->memory);
    cloner->image = NEW_ARRAY(cloner->scratch, ir_node *, from->node_count);
    cloner->live = ir_liveness(cloner->scratch, from);
    vec_each (node, from->top->nodes)
        if (cloner->live[(*node)->id])
            ir_clone_plainly(cloner, *node);
    vec_each (argument, from->arguments)
        vec_push(cloner->to->memory, cloner->to->arguments, ir_image(cloner, *argument));
}

ir_graph *ir_clone_finish(ir_cloner *cloner)
{
    ir_clone_nodes(cloner, cloner->from->body);
    vec_each (result, cloner->from->body->results)
        ir_add_result(cloner->to, cloner->to->body, ir_image(cloner, *result));
    arena_free(cloner->scratch);
    return cloner->to;
}

static ir_graph *copy_once(arena *parent, const ir_graph *from)
{
    ir_cloner cloner = {0};
    ir_clone_begin(&cloner, parent, from, from->lowered);
    return ir_clone_finish(&cloner);
}

/* What one copy folds away can leave a result unread. */
ir_graph *ir_simplified(arena *parent, const ir_graph *from)
{
    ir_graph *graph = copy_once(parent, from);
    while (!graph->lowered && ir_has_unread_results(graph)) {
        ir_graph *before = graph;
        graph = copy_once(parent, before);
        ir_graph_free(before);
    }
    return graph;
}

void ir_set_image(ir_cloner *cloner, const ir_node *node, ir_node *copy)
{
    cloner->image[node->id] = copy;
    if (copy && !copy->name)
        copy->name = node->name;
}

void ir_set_live_results(ir_cloner *cloner, const ir_node *node, ir_node *const *copies)
{
    for (int i = 0; i < node->result_count; i++)
        if (cloner->live[node->results[i]->id])
            ir_set_image(cloner, node->results[i], *copies++);
}

ir_node **ir_images(const ir_cloner *cloner, ir_node *const *nodes, int count)
{
    ir_node **images = NEW_ARRAY(cloner->scratch, ir_node *, count);
    for (int i = 0; i < count; i++)
        images[i] = ir_image(cloner, nodes[i]);
    return images;
}

ir_loop ir_loop_image(const ir_cloner *cloner, const ir_node *loop)
{
    ir_loop head = *loop->loop;
    head.run.step = head.run.step ? ir_image(cloner, head.run.step) : NULL;
    head.run.most = head.run.most ? ir_image(cloner, head.run.most) : NULL;
    head.requests.tile = head.requests.tile ? ir_image(cloner, head.requests.tile) : NULL;
    return head;
}

void ir_clone_nodes(ir_cloner *cloner, const ir_region *region)
{
    vec_each (node, region->nodes)
        ir_clone_node(cloner, *node);
}

void ir_clone_node(ir_cloner *cloner, ir_node *node)
{
    const source_origin *outer = cloner->to->origin;
    cloner->to->origin = node->origin;
    if (cloner->live[node->id] && !(cloner->hook && cloner->hook(cloner, node)))
        ir_clone_plainly(cloner, node);
    cloner->to->origin = outer;
}

ir_node *ir_remake(ir_cloner *cloner, const ir_node *node, ir_node **args)
{
    ir_graph *graph = cloner->to;
    switch (node->kind) {
    case IR_OP: return ir_apply(graph, (ir_op)node->op, args);
    case IR_CAST: return ir_cast(graph, args[0], node->dtype);
    case IR_LOAD: return ir_load(graph, args[0], args + 1);
    case IR_TRANSPOSE: return ir_transpose(graph, args[0], node->coefficients);
    case IR_CHECK: ir_check(graph, node->site, args); return NULL;
    case IR_AFFINE: {
        ir_sum sum = {.constant = node->value.i};
        for (int i = 0; i < node->count; i++)
            ir_sum_add(graph, &sum, node->coefficients[i], args[i]);
        return ir_sum_node(graph, &sum);
    }
    default: break;
    }
    if (node->kind == IR_READ && node->lanes == 1 && args[ACCESS_MEMORY]->kind == IR_TABLE)
        return ir_read(graph, args[ACCESS_MEMORY], args[ACCESS_OFFSET]);
    ir_node model = *node;
    model.args = args;
    model.range = node->rank ? ir_images(cloner, node->range, 2 * node->rank) : NULL;
    if (node->kind == IR_BUFFER) {
        model.buffer = COPY_ARRAY(graph->memory, node->buffer, 1);
        model.buffer->offset = node->buffer->offset ? ir_image(cloner, node->buffer->offset) : NULL;
    }
    return ir_add(graph, &model);
}

static void clone_branch(ir_cloner *cloner, const ir_node *node)
{
    ir_node *condition = ir_image(cloner, node->args[0]);
    if (condition->kind == IR_CONST) {
        const ir_region *taken = node->regions[!condition->value.i];
        ir_clone_nodes(cloner, taken);
        for (int i = 0; i < node->result_count; i++)
            ir_set_image(cloner, node->results[i], ir_image(cloner, taken->results.at[i]));
        return;
    }
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = ir_open(cloner->to);
        ir_clone_nodes(cloner, node->regions[side]);
        for (int i = 0; i < node->result_count; i++)
            if (cloner->live[node->results[i]->id])
                ir_add_result(cloner->to, sides[side], ir_image(cloner, node->regions[side]->results.at[i]));
        ir_close(cloner->to);
    }
    ir_set_live_results(cloner, node, ir_add_if(cloner->to, condition, sides[0], sides[1]));
}

static bool is_plain_map(const ir_node *node)
{
    return ir_is_loop(node, LOOP_MAP) && !node->loop->lowered && !node->loop->marks.schedule &&
           !node->loop->marks.stored;
}

/* The map that is all that a map does, apart from index arithmetic; otherwise NULL. */
static const ir_node *only_inner_map(const ir_cloner *cloner, const ir_node *node)
{
    const ir_node *inner = NULL;
    if (!is_plain_map(node))
        return NULL;
    vec_each (each, ir_body(node)->nodes) {
        if (!cloner->live[(*each)->id] || (ir_is_pure(*each) && !dtype_is_float((*each)->dtype)))
            continue;
        if (inner || !is_plain_map(*each))
            return NULL;
        inner = *each;
    }
    for (int i = 0; inner && i < node->result_count; i++)
        if (cloner->live[node->results[i]->id] && ir_statement(ir_body(node)->results.at[i]) != inner)
            return NULL;
    return inner;
}

/* Maps that are perfectly nested become one loop with all their dimensions. */
static void clone_loop(ir_cloner *cloner, const ir_node *node)
{
    ir_graph *graph = cloner->to;
    ir_loop loop = ir_loop_image(cloner, node);
    loop.dims = loop.states = loop.yields = 0;
    ir_node **args = NEW_ARRAY(cloner->scratch, ir_node *, 2 * SCAN_MAX_RANK + node->count), **next_arg = args;
    ir_region *body = ir_open(graph);
    body->stops_hoisting = ir_body(node)->stops_hoisting;
    const ir_node *nest[SCAN_MAX_RANK];
    int depth = 0;
    for (const ir_node *part = node; part && loop.dims + part->loop->dims <= SCAN_MAX_RANK;
         part = only_inner_map(cloner, part)) {
        nest[depth++] = part;
        for (int dim = 0; dim < part->loop->dims; dim++, next_arg += 2) {
            next_arg[0] = ir_image(cloner, ir_lo(part, dim));
            next_arg[1] = ir_image(cloner, ir_hi(part, dim));
            loop.shifts[loop.dims] = part->loop->shifts[dim];
            loop.names[loop.dims++] = part->loop->names[dim];
            ir_set_image(cloner, ir_index(part, dim), ir_add_index(graph, next_arg[0], next_arg[1]));
        }
    }
    for (int i = 0; i < node->loop->states; i++) {
        if (cloner->live[node->results[i]->id]) {
            *next_arg = ir_image(cloner, ir_initial(node, i));
            ir_set_image(cloner, ir_state(node, i), ir_add_state(graph, *next_arg++, NULL));
            loop.states++;
        }
    }
    for (int level = 0; level < depth; level++)
        vec_each (each, ir_body(nest[level])->nodes)
            if (level + 1 == depth || *each != nest[level + 1])
                ir_clone_node(cloner, *each);
    for (int i = 0; i < ir_body(node)->results.count; i++) {
        if (i < node->result_count && !cloner->live[node->results[i]->id])
            continue;
        const ir_node *result = ir_body(node)->results.at[i];
        for (int level = 1; level < depth; level++)
            result = ir_body(nest[level])->results.at[result->value.i];
        ir_add_result(graph, body, ir_image(cloner, result));
        loop.yields += i >= node->loop->states && i < node->result_count;
    }
    ir_set_live_results(cloner, node, ir_add_loop(graph, &loop, args, ir_close(graph))->results);
}

void ir_clone_plainly(ir_cloner *cloner, ir_node *node)
{
    const source_origin *outer = cloner->to->origin;
    cloner->to->origin = node->origin;
    if (node->kind == IR_IF) {
        clone_branch(cloner, node);
    } else if (node->kind == IR_LOOP) {
        clone_loop(cloner, node);
    } else {
        ir_node *few[FEW_OPERANDS] = {0};
        ir_node **args = node->count <= FEW_OPERANDS ? few : NEW_ARRAY(cloner->scratch, ir_node *, node->count);
        for (int i = 0; i < node->count; i++)
            args[i] = ir_image(cloner, node->args[i]);
        ir_node *copy = ir_remake(cloner, node, args);
        ir_set_image(cloner, node, copy);
        if (copy && ir_is_invariant(node))
            ir_narrow(copy, node->values);
    }
    cloner->to->origin = outer;
}
