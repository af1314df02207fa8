#include "rewrite/construct.h"

#include <string.h>

static bool replace_node(ir_cloner *c, ir_node *node)
{
    replacement *r = (replacement *)c;
    if (node == r->loop)
        r->write(r);
    return node == r->loop;
}

void replace_loop(replacement *r)
{
    ir_clone_begin(&r->cloner, r->rw->memory, r->rw->now->graph, false);
    r->cloner.hook = replace_node;
    rewriter_replace(r->rw, ir_clone_finish(&r->cloner));
}

ir_nodes nodes_of(const replacement *r, ir_node *const *nodes, int count)
{
    return (ir_nodes){COPY_ARRAY(r->cloner.scratch, nodes, count), count, count};
}

ir_nodes images_of(const replacement *r, ir_node *const *nodes, int count)
{
    ir_nodes images = nodes_of(r, nodes, count);
    vec_each (each, images)
        *each = ir_image(&r->cloner, *each);
    return images;
}

ir_nodes joined_nodes(const replacement *r, ir_nodes first, ir_nodes second)
{
    ir_nodes both = nodes_of(r, first.at, first.count);
    vec_each (each, second)
        vec_push(r->cloner.scratch, both, *each);
    return both;
}

ir_nodes copy_iteration(replacement *r, const ir_node *loop, ir_node *index, ir_nodes states)
{
    const ir_region *body = ir_body(loop);
    r->cloner.image[ir_index(loop, 0)->id] = index;
    for (int i = 0; i < states.count; i++)
        r->cloner.image[ir_state(loop, i)->id] = states.at[i];
    ir_clone_nodes(&r->cloner, body);
    return images_of(r, body->results.at, body->results.count);
}

const char *name_after_loop(const rewriter *rw, const ir_node *loop, int dim, const char *role)
{
    const char *names = loop->loop->names[dim];
    return arena_format(rw->memory, "%.*s_%s", (int)strcspn(names, "|"), names, role);
}

ir_node *named_count(const replacement *r, ir_node *count, const char *role)
{
    if (count->kind == IR_OP && !count->name && ir_is_invariant(count))
        count->name = arena_format(r->rw->memory, "#%s", name_after_loop(r->rw, r->loop, 0, role));
    return count;
}

new_loop open_loop_like(replacement *r, ir_loop head, ir_node *lo, ir_node *hi, ir_nodes initial)
{
    ir_graph *g = r->cloner.to;
    new_loop open = {head, joined_nodes(r, nodes_of(r, (ir_node *[]){lo, hi}, 2), initial), .body = ir_open(g)};
    open.head.dims = 1;
    open.head.states = initial.count;
    open.head.marks.fast_math = r->loop->loop->marks.fast_math;
    open.index = ir_add_index(g, lo, hi);
    open.index->name = head.names[0];
    vec_each (each, initial)
        vec_push(r->cloner.scratch, open.states, ir_add_state(g, *each, NULL));
    return open;
}

new_loop open_loop(replacement *r, loop_kind kind, const char *role, ir_node *lo, ir_node *hi, ir_nodes initial)
{
    return open_loop_like(r, (ir_loop){.kind = kind, .names = {name_after_loop(r->rw, r->loop, 0, role)}}, lo, hi,
                          initial);
}

ir_nodes close_loop(replacement *r, new_loop *open, ir_nodes results, level_mode mode, int lanes)
{
    ir_graph *g = r->cloner.to;
    vec_each (each, results)
        ir_add_result(g, open->body, *each);
    ir_close(g);
    open->head.yields = results.count - open->head.states;
    ir_node *loop = ir_add_loop(g, &open->head, open->args.at, open->body);
    if (mode == MODE_UNDECIDED)
        return nodes_of(r, loop->results, loop->result_count);
    ir_schedule schedule = schedule_of(loop);
    for (int level = 0; level < schedule.count; level++)
        schedule.levels[level].mode = mode;
    schedule.levels[0].width = lanes > 1 ? lanes : 0;
    schedule.levels[0].stream = open->stream;
    schedule.levels[0].unroll = open->unroll;
    loop->loop->marks.schedule = COPY_ARRAY(r->rw->memory, &schedule, 1);
    return nodes_of(r, loop->results, loop->result_count);
}

void begin_branch(replacement *r)
{
    ir_open(r->cloner.to);
}

ir_region *begin_otherwise(replacement *r, ir_nodes results)
{
    ir_region *taken = ir_close_with(r->cloner.to, results.at, results.count);
    begin_branch(r);
    return taken;
}

ir_nodes end_branch(replacement *r, ir_node *condition, ir_region *taken, ir_nodes results)
{
    return nodes_of(r,
                    ir_add_if(r->cloner.to, condition, taken, ir_close_with(r->cloner.to, results.at, results.count)),
                    results.count);
}

ir_nodes end_guard(replacement *r, ir_node *condition, ir_nodes results, ir_nodes otherwise)
{
    return end_branch(r, condition, begin_otherwise(r, results), otherwise);
}

/* A map over the axes of `like` from `first` on, whose indices go to the same places of `indices`. */
static new_loop open_elements(replacement *r, const ir_node *like, int first, ir_node **indices)
{
    if (first == like->rank)
        return (new_loop){0};
    new_loop open = open_loop(r, LOOP_MAP, "element", ir_lo(like, first), ir_hi(like, first), (ir_nodes){0});
    indices[first] = open.index;
    for (int axis = first + 1; axis < like->rank; axis++) {
        vec_push(r->cloner.scratch, open.args, ir_lo(like, axis));
        vec_push(r->cloner.scratch, open.args, ir_hi(like, axis));
        indices[axis] = ir_add_index(r->cloner.to, ir_lo(like, axis), ir_hi(like, axis));
        open.head.names[open.head.dims++] = open.head.names[0];
    }
    return open;
}

static ir_node *close_elements(replacement *r, new_loop *open, ir_node *element)
{
    return open->body ? close_loop(r, open, nodes_of(r, &element, 1), MODE_SEQUENTIAL, 0).at[0] : element;
}

ir_node *filled_like(replacement *r, const ir_node *like, scalar value)
{
    ir_node *indices[SCAN_MAX_RANK];
    new_loop open = open_elements(r, like, 0, indices);
    return close_elements(r, &open, ir_const(r->cloner.to, like->dtype, value));
}

ir_node *row_at(replacement *r, ir_node *array, ir_node *index)
{
    ir_node *indices[SCAN_MAX_RANK] = {index};
    new_loop open = open_elements(r, array, 1, indices);
    return close_elements(r, &open, ir_load(r->cloner.to, array, indices));
}

ir_node *elementwise(replacement *r, ir_op op, ir_node *a, ir_node *b)
{
    ir_graph *g = r->cloner.to;
    if (!a->rank)
        return ir_binary(g, op, a, b);
    ir_node *indices[SCAN_MAX_RANK];
    new_loop open = open_elements(r, a, 0, indices);
    ir_node *left = ir_load(g, a, indices), *right = ir_load(g, b, indices);
    return close_elements(r, &open, ir_binary(g, op, left, right));
}

bool is_within_axis(const ir_node *index, const ir_node *array, int axis)
{
    const ir_node *lo = ir_lo(array, axis), *hi = ir_hi(array, axis);
    const ir_node *loop = ir_is_index(index) ? index->region->owner : NULL;
    return (loop && loop->loop->kind != LOOP_WHILE && ir_lo(loop, (int)index->value.i) == lo &&
            ir_hi(loop, (int)index->value.i) == hi) ||
           (index->values.least >= lo->values.most && index->values.most < hi->values.least);
}

ir_node *load_or_zero(ir_cloner *cloner, const ir_node *load, ir_node *const *indices, int clamped)
{
    ir_graph *g = cloner->to;
    ir_node *array = ir_image(cloner, load->args[0]), *exists = ir_bool(g, true);
    for (int axis = 0; axis < array->rank; axis++) {
        ir_node *lo = ir_lo(array, axis), *hi = ir_hi(array, axis), *index = indices[axis];
        if (axis == clamped)
            exists = ir_binary(g, OP_AND, exists, ir_binary(g, OP_LT, lo, hi));
        else if (!is_within_axis(load->args[1 + axis], load->args[0], axis))
            exists = ir_binary(g, OP_AND, exists,
                               ir_binary(g, OP_AND, ir_binary(g, OP_LE, lo, index), ir_binary(g, OP_LT, index, hi)));
    }
    if (ir_is_const(exists, 1))
        return ir_load(g, array, indices);
    ir_open(g);
    ir_node *element = ir_load(g, array, indices), *zero = ir_const(g, array->dtype, (scalar){0});
    return ir_close_if(g, exists, &element, &zero, 1)[0];
}

ir_node *updated_at(replacement *r, ir_node *array, ir_node *index, ir_node *part)
{
    return ir_add_like_first(r->cloner.to, IR_UPDATE, 3, (ir_node *[]){array, index, part});
}

ir_node *iteration_count(replacement *r, const ir_node *loop)
{
    ir_cloner *c = &r->cloner;
    return ir_modest_count(c->to, ir_extent(c->to, ir_image(c, ir_lo(loop, 0)), ir_image(c, ir_hi(loop, 0))));
}

/* a * b, or 2^40 if that is less. */
static ir_node *capped_product(ir_graph *g, ir_node *a, ir_node *b)
{
    ir_node *product = ir_binary(g, OP_MUL, ir_cast(g, a, SCAN_F64), ir_cast(g, b, SCAN_F64));
    return ir_cast(g, ir_binary(g, OP_MIN, product, ir_float(g, SCAN_F64, 0x1p40)), SCAN_I64);
}

ir_node *element_count(replacement *r, const ir_node *array)
{
    ir_graph *g = r->cloner.to;
    ir_node *count = ir_int(g, 1);
    for (int axis = 0; axis < array->rank; axis++)
        count = capped_product(g, count, ir_extent(g, ir_lo(array, axis), ir_hi(array, axis)));
    return count;
}

static ir_node *steps_within(replacement *r, const ir_node *loop)
{
    ir_graph *g = r->cloner.to;
    ir_node *most = ir_int(g, 1);
    vec_each (child, r->rw->now->children[loop->loop->marks.identity]) {
        ir_node *steps = steps_within(r, *child);
        if (!ir_is_loop(*child, LOOP_WHILE) && ir_has_fixed_range(*child, 0))
            steps = capped_product(g, steps, iteration_count(r, *child));
        most = ir_binary(g, OP_MAX, steps, most);
    }
    return most;
}

ir_node *iterations_for(replacement *r, int64_t steps)
{
    ir_graph *g = r->cloner.to;
    return ir_binary(g, OP_MAX, ir_binary(g, OP_FLOOR_DIV, ir_int(g, steps), steps_within(r, r->loop)), ir_int(g, 1));
}
