/* A group becomes one loop over its shared dimensions. Inside, each member is its old body, or a map over the
 * dimensions that it does not share; so what passes between members shrinks to a scalar or a column. */
#include "ir/clone.h"
#include "rewrite/fusion.h"

typedef struct merging {
    ir_cloner cloner;
    rewriter *rw;
    const group **group_of; /* by id of a member, or of a node that is deferred */
    const member **maker;   /* by id of a yielded array, while its group is being merged */
    ir_node **parts;        /* one iteration's part of such an array */
} merging;

static bool is_shared_dim(const group *g, const member *of, int dim)
{
    for (int i = 0; i < g->shared; i++)
        if (of->dims[i] == dim)
            return true;
    return false;
}

static void add_member(merging *m, const group *g, const member *each)
{
    ir_cloner *c = &m->cloner;
    const ir_node *node = each->loop;
    ir_region *merged = c->to->current, *own = node->loop->dims > g->shared ? ir_open(c->to) : NULL;
    ir_loop rest = {.kind = LOOP_MAP,
                    .yields = node->result_count,
                    .marks.stored = node->loop->marks.stored,
                    .marks.fast_math = node->loop->marks.fast_math};
    ir_node *bounds[2 * SCAN_MAX_RANK], **bound = bounds;
    for (int i = 0; i < g->shared; i++)
        ir_set_image(c, ir_index(node, each->dims[i]), merged->params.at[i]);
    for (int dim = 0; dim < node->loop->dims; dim++) {
        if (is_shared_dim(g, each, dim))
            continue;
        *bound++ = ir_image(c, ir_lo(node, dim));
        *bound++ = ir_image(c, ir_hi(node, dim));
        rest.names[rest.dims++] = node->loop->names[dim];
        ir_set_image(c, ir_index(node, dim), ir_add_index(c->to, bound[-2], bound[-1]));
    }
    ir_clone_nodes(c, ir_body(node));
    for (int i = 0; own && i < node->result_count; i++)
        ir_add_result(c->to, own, ir_image(c, ir_body(node)->results.at[i]));
    ir_enter(c->to, merged);
    ir_node **arrays = own ? ir_add_loop(c->to, &rest, bounds, own)->results : NULL;
    for (int i = node->loop->states; i < node->result_count; i++) {
        ir_node *part = m->parts[node->results[i]->id] = arrays ? arrays[i] : ir_image(c, ir_body(node)->results.at[i]);
        m->maker[node->results[i]->id] = each;
        part->name = part->rank && node->results[i]->name ? node->results[i]->name : part->name;
    }
}

static ir_loop merged_head(const merging *m, const group *g)
{
    ir_loop head = {.kind = LOOP_MAP,
                    .dims = g->shared,
                    .marks.identity = vec_last(g->members).loop->loop->marks.identity,
                    .marks.fast_math = true};
    int peeled[2] = {0};
    vec_each (each, g->members) {
        const ir_loop *loop = each->loop->loop;
        for (int i = 0; i < g->shared; i++)
            head.names[i] = head.names[i] ? joined_names(m->rw->memory, head.names[i], loop->names[each->dims[i]])
                                          : loop->names[each->dims[i]];
        head.states += loop->states;
        head.yields += loop->yields;
        head.shortest = loop->shortest > head.shortest ? loop->shortest : head.shortest;
        head.marks.fast_math = head.marks.fast_math && loop->marks.fast_math;
        head.marks.schedule = schedule_is_open(each->loop) ? head.marks.schedule : loop->marks.schedule;
        if (loop->kind == LOOP_MAP)
            continue;
        head.kind = head.kind == LOOP_MAP || head.kind == loop->kind ? loop->kind : LOOP_FOLD;
        head.backward = loop->backward;
        ir_schedule own = schedule_of(each->loop);
        for (int end = 0; end < 2; end++)
            head.peeled[end] = peeled[end] =
                own.levels[0].peeled[end] > peeled[end] ? own.levels[0].peeled[end] : peeled[end];
    }
    head.kind = head.kind != LOOP_MAP && head.yields ? LOOP_SCAN : head.kind;
    return head;
}

/* The merged loop's array has the shared axes first; the member's had them in its own order. */
static ir_node *in_member_order(merging *m, const group *g, const member *each, ir_node *array)
{
    int64_t axes[SCAN_MAX_RANK];
    for (int axis = 0, later = g->shared; axis < array->rank; axis++)
        axes[axis] = is_shared_dim(g, each, axis) ? 0 : later++;
    for (int i = 0; i < g->shared; i++)
        axes[each->dims[i]] = i;
    return ir_transpose(m->cloner.to, array, axes);
}

static void merge_group(merging *m, const group *g)
{
    ir_cloner *c = &m->cloner;
    ir_loop head = merged_head(m, g);
    ir_node **args = NEW_ARRAY(c->scratch, ir_node *, 2 * head.dims + head.states), **next = args;
    ir_region *body = ir_open(c->to);
    for (int i = 0; i < g->shared; i++, next += 2) {
        next[0] = ir_image(c, ir_lo(g->members.at[0].loop, g->members.at[0].dims[i]));
        next[1] = ir_image(c, ir_hi(g->members.at[0].loop, g->members.at[0].dims[i]));
        ir_add_index(c->to, next[0], next[1]);
    }
    vec_each (each, g->members)
        for (int i = 0; i < each->loop->loop->states; i++)
            ir_set_image(c, ir_state(each->loop, i),
                         ir_add_state(c->to, *next++ = ir_image(c, ir_initial(each->loop, i)), NULL));
    vec_each (each, g->members) {
        add_member(m, g, each);
        for (int i = 0; i < each->loop->loop->states; i++)
            ir_add_result(c->to, body, ir_image(c, ir_body(each->loop)->results.at[i]));
    }
    vec_each (each, g->members)
        for (int i = each->loop->loop->states; i < each->loop->result_count; i++)
            ir_add_result(c->to, body, m->parts[each->loop->results[i]->id]);
    ir_close(c->to);
    ir_node **states = ir_add_loop(c->to, &head, args, body)->results, **yields = states + head.states;
    vec_each (each, g->members) {
        for (int i = 0; i < each->loop->result_count; i++) {
            const ir_node *result = each->loop->results[i];
            m->maker[result->id] = NULL;
            ir_set_image(c, result, i < each->loop->loop->states ? *states++ : *yields++);
            if (i >= each->loop->loop->states)
                ir_set_image(c, result, in_member_order(m, g, each, ir_image(c, result)));
        }
    }
    vec_each (node, g->deferred)
        if (c->live[(*node)->id])
            ir_clone_plainly(c, *node);
}

static bool merge_node(ir_cloner *c, ir_node *node)
{
    merging *m = (merging *)c;
    const member *maker = node->kind == IR_LOAD ? m->maker[node->args[0]->id] : NULL;
    const group *g = m->group_of[maker ? maker->loop->id : node->id];
    if (maker) {
        ir_node *rest[SCAN_MAX_RANK] = {0}, *part = m->parts[node->args[0]->id];
        for (int axis = 0, count = 0; axis < node->count - 1; axis++)
            if (!is_shared_dim(g, maker, axis))
                rest[count++] = ir_image(c, node->args[1 + axis]);
        ir_set_image(c, node, part->rank ? ir_load(c->to, part, rest) : part);
    } else if (g && node == vec_last(g->members).loop) {
        merge_group(m, g);
    }
    return g != NULL;
}

void merge_groups(rewriter *rw, const groups *planned)
{
    const ir_graph *graph = rw->now->graph;
    merging m = {.rw = rw};
    ir_clone_begin(&m.cloner, rw->memory, graph, false);
    m.cloner.hook = merge_node;
    m.group_of = NEW_ARRAY(m.cloner.scratch, const group *, graph->node_count);
    m.maker = NEW_ARRAY(m.cloner.scratch, const member *, graph->node_count);
    m.parts = NEW_ARRAY(m.cloner.scratch, ir_node *, graph->node_count);
    vec_each (g, *planned) {
        vec_each (each, g->members)
            m.group_of[each->loop->id] = g;
        vec_each (node, g->deferred)
            m.group_of[(*node)->id] = g;
    }
    rewriter_replace(rw, ir_clone_finish(&m.cloner));
}
