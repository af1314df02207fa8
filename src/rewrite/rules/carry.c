/* Scalar replacement at a cursor, which is an integer state that often stays where it is. In `if edge[j] < z { j = j +
 * 1 }` the value of edge[j] is carried beside j, and read afresh only where j moves. Those reads come early, so they
 * are clamped to the array; the checks stay in place. */
#include "rewrite/construct.h"
#include "rewrite/rules/rules.h"

enum { MOST_CARRIED = 4 };

/* A read at the cursor plus `offset` on one axis. Its other indices are fixed outside the loop. */
typedef struct follower {
    const ir_node *load;
    int axis;
    int64_t offset;
} follower;

typedef struct carrying {
    ir_cloner cloner;
    arena *memory;
    const ir_node *loop;
    bool *is_cursor; /* by id: the state, and the states and results through which it passes */
    bool may_stay;
    VEC(follower) followers;
    ir_node ***carried; /* by id of a cursor: the value of each follower */
} carrying;

static void mark_cursor(carrying *c, const ir_node *value)
{
    bool passes = (value->kind == IR_PARAM && !ir_is_index(value)) || value->kind == IR_RESULT;
    if (!passes || c->is_cursor[value->id] ||
        !(ir_encloses(ir_body(c->loop), value->region) || (value->kind == IR_RESULT && value->args[0] == c->loop)))
        return;
    c->is_cursor[value->id] = true;
    const ir_node *owner = value->kind == IR_PARAM ? value->region->owner : value->args[0];
    int which = (int)value->value.i - (value->kind == IR_PARAM ? owner->loop->dims : 0);
    for (int side = 0; side < ir_region_count(owner); side++) {
        const ir_node *result = owner->regions[side]->results.at[which];
        mark_cursor(c, result);
        c->may_stay = c->may_stay || (owner->kind == IR_IF && result->kind == IR_PARAM && c->is_cursor[result->id]);
    }
    if (owner->kind == IR_LOOP) {
        mark_cursor(c, ir_state(owner, which));
        mark_cursor(c, owner->results[which]);
        if (owner != c->loop)
            mark_cursor(c, ir_initial(owner, which));
    }
}

/* The cursor that a read follows, or NULL. */
static const ir_node *followed_by(const carrying *c, const ir_node *load, follower *found)
{
    const ir_node *cursor = NULL;
    if (load->kind != IR_LOAD || !ir_encloses(ir_body(c->loop), load->region) ||
        !ir_encloses(load->args[0]->region, c->loop->region))
        return NULL;
    for (int axis = 0; axis < load->args[0]->rank; axis++) {
        ir_sum sum;
        ir_sum_of(load->args[1 + axis], &sum);
        if (ir_encloses(load->args[1 + axis]->region, c->loop->region))
            continue;
        if (cursor || sum.count != 1 || sum.coefficients[0] != 1 || !c->is_cursor[sum.atoms[0]->id])
            return NULL;
        cursor = sum.atoms[0];
        *found = (follower){load, axis, sum.constant};
    }
    return cursor;
}

static int number_of(const carrying *c, follower wanted)
{
    for (int i = 0; i < c->followers.count; i++) {
        const follower *own = &c->followers.at[i];
        bool same =
            own->load->args[0] == wanted.load->args[0] && own->axis == wanted.axis && own->offset == wanted.offset;
        for (int axis = 0; same && axis < own->load->args[0]->rank; axis++)
            same = axis == own->axis || own->load->args[1 + axis] == wanted.load->args[1 + axis];
        if (same)
            return i;
    }
    return -1;
}

static void note_follower(ir_node *node, void *context)
{
    carrying *c = context;
    follower found;
    if (followed_by(c, node, &found) && number_of(c, found) < 0 && c->followers.count < MOST_CARRIED)
        vec_push(c->memory, c->followers, found);
}

/* Where the cursor is out of range, the value is never used, so any element will do. */
static ir_node *read_ahead(carrying *c, const follower *f, ir_node *cursor)
{
    ir_graph *g = c->cloner.to;
    const ir_node *array = ir_image(&c->cloner, f->load->args[0]);
    ir_node **indices = ir_images(&c->cloner, f->load->args + 1, array->rank);
    ir_node *capped = ir_binary(g, OP_MIN, cursor, ir_offset(g, ir_hi(array, f->axis), -1 - f->offset));
    indices[f->axis] =
        ir_offset(g, ir_binary(g, OP_MAX, capped, ir_offset(g, ir_lo(array, f->axis), -f->offset)), f->offset);
    return load_or_zero(&c->cloner, f->load, indices, f->axis);
}

/* Where both edge[j] and edge[j + 1] are carried, a step to j + 1 reads only the second afresh. */
static ir_node *value_at(carrying *c, ir_node *position, int number)
{
    ir_sum sum;
    ir_sum_of(position, &sum);
    follower moved = c->followers.at[number];
    bool is_near = sum.count == 1 && sum.coefficients[0] == 1 && c->is_cursor[sum.atoms[0]->id] &&
                   !__builtin_add_overflow(moved.offset, sum.constant, &moved.offset);
    int known = is_near ? number_of(c, moved) : -1;
    return known >= 0 ? c->carried[sum.atoms[0]->id][known]
                      : read_ahead(c, &c->followers.at[number], ir_image(&c->cloner, position));
}

/* The first `leading` results, then the followers of each cursor among them, then the rest. */
static void add_results(carrying *c, const ir_node *node, int side, int leading, ir_region *copy)
{
    const ir_nodes *results = &node->regions[side]->results;
    ir_clone_nodes(&c->cloner, node->regions[side]);
    for (int i = 0; i < leading; i++)
        ir_add_result(c->cloner.to, copy, ir_image(&c->cloner, results->at[i]));
    for (int i = 0; i < leading; i++)
        for (int number = 0; c->is_cursor[node->results[i]->id] && number < c->followers.count; number++)
            ir_add_result(c->cloner.to, copy, value_at(c, results->at[i], number));
    for (int i = leading; i < results->count; i++)
        ir_add_result(c->cloner.to, copy, ir_image(&c->cloner, results->at[i]));
    ir_close(c->cloner.to);
}

static void set_results(carrying *c, const ir_node *node, int leading, ir_node **results)
{
    for (int i = 0; i < leading; i++)
        ir_set_image(&c->cloner, node->results[i], *results++);
    for (int i = 0; i < leading; i++) {
        c->carried[node->results[i]->id] = results;
        results += c->is_cursor[node->results[i]->id] ? c->followers.count : 0;
    }
    for (int i = leading; i < node->result_count; i++)
        ir_set_image(&c->cloner, node->results[i], *results++);
}

static void extend_loop(carrying *c, const ir_node *node)
{
    ir_graph *g = c->cloner.to;
    ir_loop how = *node->loop;
    ir_nodes args = {0};
    for (int i = 0; i < node->count; i++)
        vec_push(c->memory, args, ir_image(&c->cloner, node->args[i]));
    for (int i = 0; i < node->loop->states; i++)
        for (int number = 0; c->is_cursor[node->results[i]->id] && number < c->followers.count; number++)
            vec_push(c->memory, args, value_at(c, ir_initial(node, i), number));
    ir_region *body = ir_open(g);
    ir_set_image(&c->cloner, ir_index(node, 0),
                 ir_add_index(g, ir_image(&c->cloner, ir_lo(node, 0)), ir_image(&c->cloner, ir_hi(node, 0))));
    how.states = args.count - 2;
    how.marks.carries = true;
    for (int i = 0; i < how.states; i++)
        ir_add_state(g, args.at[2 + i], NULL);
    for (int i = 0, next = 1 + node->loop->states; i < node->loop->states; i++) {
        ir_set_image(&c->cloner, ir_state(node, i), body->params.at[1 + i]);
        c->carried[ir_state(node, i)->id] = body->params.at + next;
        next += c->is_cursor[node->results[i]->id] ? c->followers.count : 0;
    }
    add_results(c, node, 0, node->loop->states, body);
    set_results(c, node, node->loop->states, ir_add_loop(g, &how, args.at, body)->results);
}

static bool carry_node(ir_cloner *cloner, ir_node *node)
{
    carrying *c = (carrying *)cloner;
    follower found;
    const ir_node *cursor = followed_by(c, node, &found);
    if (cursor && number_of(c, found) >= 0) {
        ir_set_image(cloner, node, c->carried[cursor->id][number_of(c, found)]);
        return true;
    }
    bool passes_cursor = false;
    for (int i = 0; i < node->result_count; i++)
        passes_cursor = passes_cursor || c->is_cursor[node->results[i]->id];
    if (passes_cursor && node->kind == IR_LOOP) {
        extend_loop(c, node);
    } else if (passes_cursor) {
        ir_region *sides[2];
        for (int side = 0; side < 2; side++)
            add_results(c, node, side, node->result_count, sides[side] = ir_open(cloner->to));
        set_results(c, node, node->result_count,
                    ir_add_if(cloner->to, ir_image(cloner, node->args[0]), sides[0], sides[1]));
    }
    return passes_cursor;
}

static bool carry(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    const ir_graph *graph = rw->now->graph;
    carrying c = {.loop = site_at(rw, *where).loop};
    if (c.loop->loop->marks.carries)
        return decline(rw, "it already carries what it reads");
    c.memory = arena_new(rw->memory);
    for (int i = 0; i < c.loop->loop->states && !c.followers.count; i++) {
        if (ir_state(c.loop, i)->rank || ir_state(c.loop, i)->dtype != SCAN_I64)
            continue;
        c.is_cursor = NEW_ARRAY(c.memory, bool, graph->node_count);
        c.may_stay = false;
        mark_cursor(&c, ir_state(c.loop, i));
        if (c.may_stay)
            ir_visit(ir_body(c.loop), note_follower, &c);
    }
    bool any = c.followers.count > 0;
    if (any) {
        c.carried = NEW_ARRAY(c.memory, ir_node **, graph->node_count);
        ir_clone_begin(&c.cloner, rw->memory, graph, false);
        c.cloner.hook = carry_node;
        rewriter_replace(rw, ir_clone_finish(&c.cloner));
    }
    arena_free(c.memory);
    return any || decline(rw, "it reads at no i64 state that sometimes stays where it is");
}

const rule carry_rule = {"carry", "", "carry", "Carry what is read at a cursor beside it, and read only where it moves",
                         .apply = carry};
