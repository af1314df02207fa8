/* Loop-invariant code motion, with speculation. In `scan k { if q[k] > 0 { gamma(m) * ... } }` the gamma goes in front
 * of the scan, whether or not any level needs it. A value that needs an inner index goes into a table: `fold b { map k
 * { exp(t[k]) * w[b] } }` becomes `e = map k { exp(t[k]) }; fold b { map k { e[k] * w[b] } }`. Every operation is
 * total, and a read that moves gives 0 outside its array. The checks stay in place. */
#include "rewrite/construct.h"
#include "rewrite/fusion.h"
#include "rewrite/rules/rules.h"
#include "rewrite/trips.h"

#include <string.h>

enum { CHEAPEST_MOVED = 4, CHEAPEST_TABULATED = 11, MOST_COST = 1 << 20, LONGEST_CONSTANT_RANGE = 4096 };

typedef struct indices {
    int count;
    const ir_node *at[SCAN_MAX_RANK]; /* in the order of their ids, so outermost first */
} indices;

/* A value as a function of some indices, and of values that cannot move. */
typedef struct motion {
    const ir_region *anchor; /* the innermost region of the latter; NULL if the value is one of them */
    indices used;
    int cost;
    const ir_node *ahead_of; /* the loop that it should leave, or NULL */
    bool is_needed;          /* by something that does not leave that loop with it */
    ir_node *made;           /* its value or its table, in front of that loop */
} motion;

typedef struct moving {
    ir_cloner cloner;
    rewriter *rw;
    arena *memory;
    motion *motions;   /* by id */
    ir_nodes *leaving; /* by id of a loop */
} moving;

/* A table is made even if the program would never reach its loop, so it must be no longer than the call's arrays. */
static bool is_sized(const ir_node *bound)
{
    bool has_size =
        bound->kind == IR_AFFINE && bound->count == 1 && bound->coefficients[0] == 1 && bound->args[0]->kind == IR_SIZE;
    return bound->kind == IR_SIZE ||
           ((has_size || bound->kind == IR_CONST) && bound->value.i <= LONGEST_CONSTANT_RANGE &&
            bound->value.i >= -LONGEST_CONSTANT_RANGE);
}

static bool can_tabulate(const ir_node *index)
{
    const ir_node *loop = index->region->owner;
    return !ir_is_loop(loop, LOOP_WHILE) && is_sized(ir_lo(loop, (int)index->value.i)) &&
           is_sized(ir_hi(loop, (int)index->value.i));
}

static bool add_index(indices *to, const ir_node *index)
{
    int at = 0;
    while (at < to->count && to->at[at]->id < index->id)
        at++;
    if (at < to->count && to->at[at] == index)
        return true;
    if (to->count == SCAN_MAX_RANK)
        return false;
    memmove(to->at + at + 1, to->at + at, (size_t)(to->count++ - at) * sizeof *to->at);
    to->at[at] = index;
    return true;
}

static indices indices_within(const motion *own, const ir_node *loop)
{
    indices found = {0};
    for (int i = 0; i < own->used.count; i++)
        if (ir_encloses(ir_body(loop), own->used.at[i]->region))
            found.at[found.count++] = own->used.at[i];
    return found;
}

/* Whether the loop has a long dimension along which the value is the same. */
static bool repeats_in(const ir_node *loop, const indices *used)
{
    for (int dim = 0; dim < loop->loop->dims; dim++) {
        bool repeats = most_iterations(loop, dim) < 0 || most_iterations(loop, dim) > LONGEST_SHORT_LOOP;
        for (int i = 0; i < used->count; i++)
            repeats = repeats && used->at[i] != ir_index(loop, dim);
        if (repeats)
            return true;
    }
    return false;
}

/* A table has one axis, or else is smaller than the array that its loop makes. A value under a test
 * of equality probably runs once, so it gets none. */
static const ir_node *outermost_to_leave(const ir_node *node, const motion *own, const ir_region *within)
{
    const ir_node *best = NULL;
    bool is_under_equality = false;
    for (const ir_region *region = node->region; region->depth > own->anchor->depth && ir_encloses(within, region);
         region = region->parent) {
        const ir_node *owner = region->owner;
        if (owner && owner->kind == IR_IF)
            is_under_equality = is_under_equality || (region == owner->regions[0] && ir_is_op(owner->args[0], OP_EQ));
        if (!owner || owner->kind != IR_LOOP)
            continue;
        indices axes = indices_within(own, owner);
        bool suits = axes.count == 0 ? own->cost >= CHEAPEST_MOVED
                                     : own->cost >= CHEAPEST_TABULATED && !is_under_equality &&
                                           (axes.count == 1 || axes.at[axes.count - 1]->region == region);
        best = suits && repeats_in(owner, &axes) ? owner : best;
    }
    return best;
}

static void find_motion(moving *m, const ir_node *node, const ir_region *within)
{
    motion own = {.anchor = m->rw->now->graph->top, .cost = ir_node_cost(node)};
    for (int i = 0; i < node->count; i++) {
        const ir_node *operand = node->args[i];
        motion given = m->motions[operand->id];
        if (!given.anchor)
            given = ir_is_index(operand) && can_tabulate(operand) ? (motion){own.anchor, .used = {1, {operand}}}
                                                                  : (motion){.anchor = operand->region};
        own.anchor = given.anchor->depth > own.anchor->depth ? given.anchor : own.anchor;
        own.cost = own.cost + given.cost < MOST_COST ? own.cost + given.cost : MOST_COST;
        for (int j = 0; j < given.used.count; j++)
            if (!add_index(&own.used, given.used.at[j]))
                return;
    }
    own.ahead_of = dtype_is_float(node->dtype) ? outermost_to_leave(node, &own, within) : NULL;
    m->motions[node->id] = own;
}

/* Returns whether anything leaves a loop. */
static bool find_motions(moving *m, const ir_region *within)
{
    const ir_region *body = m->rw->now->graph->body;
    for (const ir_node *node = ir_first(body); node; node = ir_next(body, node))
        if (ir_is_pure(node) || node->kind == IR_LOAD)
            find_motion(m, node, within);
    bool any = false;
    for (ir_node *node = ir_first(body); node; node = ir_next(body, node)) {
        motion *own = &m->motions[node->id];
        if (!own->ahead_of)
            continue;
        for (int i = 0; i < m->rw->now->uses[node->id].count; i++) {
            const ir_node *user = m->rw->now->uses[node->id].at[i].user;
            own->is_needed = own->is_needed || !user || m->motions[user->id].ahead_of != own->ahead_of;
        }
        if (own->is_needed)
            vec_push(m->memory, m->leaving[own->ahead_of->id], node);
        any = any || own->is_needed;
    }
    return any;
}

static ir_node *take_made(moving *m, const motion *own)
{
    indices axes = indices_within(own, own->ahead_of);
    return axes.count ? ir_load(m->cloner.to, own->made, ir_images(&m->cloner, (ir_node **)axes.at, axes.count))
                      : own->made;
}

/* The value in front of `loop`, where the indices of its table have images. */
static ir_node *evaluate_ahead(moving *m, ir_node *node, const ir_node *loop, table *made)
{
    ir_cloner *c = &m->cloner;
    if (node->kind == IR_PARAM || !ir_encloses(ir_body(loop), node->region))
        return ir_image(c, node);
    if (m->motions[node->id].made)
        return take_made(m, &m->motions[node->id]);
    ir_node **copy = (ir_node **)table_place(made, &node, sizeof node);
    if (*copy)
        return *copy;
    ir_node **args = NEW_ARRAY(c->scratch, ir_node *, node->count + OP_MOST_OPERANDS);
    for (int i = 0; i < node->count; i++)
        args[i] = evaluate_ahead(m, node->args[i], loop, made);
    c->to->origin = node->origin;
    *copy = node->kind == IR_LOAD ? load_or_zero(c, node, args + 1, -1) : ir_remake(c, node, args);
    (*copy)->name = (*copy)->name ? (*copy)->name : node->name;
    return *copy;
}

/* Makes the first of the values, and those after it that have the same axes. */
static void make_alike(moving *m, const ir_node *loop, ir_nodes values)
{
    ir_cloner *c = &m->cloner;
    indices axes = indices_within(&m->motions[values.at[0]->id], loop);
    ir_loop head = {.marks = {.stored = true, .fast_math = loop->loop->marks.fast_math}};
    ir_node *bounds[2 * SCAN_MAX_RANK], **next = bounds;
    if (axes.count)
        ir_open(c->to);
    for (int i = 0; i < axes.count; i++, next += 2) {
        const ir_node *source = axes.at[i]->region->owner;
        int dim = (int)axes.at[i]->value.i;
        head.names[i] = name_after_loop(m->rw, source, dim, "table");
        next[0] = ir_image(c, ir_lo(source, dim));
        next[1] = ir_image(c, ir_hi(source, dim));
        /* Several axes may be too many for memory, unless the loop's own array has them too. */
        for (int other = 0; i == 1 && other < loop->loop->dims; other++) {
            ir_node *runs = ir_binary(c->to, OP_LT, ir_image(c, ir_lo(loop, other)), ir_image(c, ir_hi(loop, other)));
            next[1] = ir_has_fixed_range(loop, other) ? ir_select(c->to, runs, next[1], next[0]) : next[1];
        }
        (c->image[axes.at[i]->id] = ir_add_index(c->to, next[0], next[1]))->name = head.names[i];
    }
    table made = {.memory = c->scratch};
    ir_nodes members = {0}, results = {0};
    vec_each (value, values) {
        indices own = indices_within(&m->motions[(*value)->id], loop);
        if (own.count != axes.count || memcmp(own.at, axes.at, (size_t)axes.count * sizeof *axes.at) != 0)
            continue;
        vec_push(c->scratch, members, *value);
        vec_push(c->scratch, results, evaluate_ahead(m, *value, loop, &made));
    }
    head.yields = results.count;
    c->to->origin = loop->origin;
    ir_node **arrays = axes.count ? ir_close_loop(c->to, head, bounds, results.at) : results.at;
    for (int i = 0; i < members.count; i++)
        m->motions[members.at[i]->id].made = arrays[i];
}

static bool move_node(ir_cloner *c, ir_node *node)
{
    moving *m = (moving *)c;
    const ir_nodes *leaving = &m->leaving[node->id];
    for (int i = 0; i < leaving->count; i++)
        if (!m->motions[leaving->at[i]->id].made)
            make_alike(m, node, part_of(*leaving, i, leaving->count - i));
    if (m->motions[node->id].made)
        ir_set_image(c, node, take_made(m, &m->motions[node->id]));
    return m->motions[node->id].made;
}

static bool licm(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    /* A map that is never stored whole must not get a whole table. */
    inline_maps(rw, rw->now->by_identity[where->loop], INLINE_SINGLE_USES);
    if (!position_exists(rw, *where))
        return true;
    const ir_graph *graph = rw->now->graph;
    const ir_node *loop = rw->now->by_identity[where->loop];
    moving m = {.cloner.hook = move_node, rw, arena_new(rw->memory)};
    m.motions = NEW_ARRAY(m.memory, motion, graph->node_count);
    m.leaving = NEW_ARRAY(m.memory, ir_nodes, graph->node_count);
    bool any = find_motions(&m, loop ? ir_body(loop) : graph->body);
    if (any) {
        ir_clone_begin(&m.cloner, rw->memory, graph, false);
        rewriter_replace(rw, ir_clone_finish(&m.cloner));
    }
    arena_free(m.memory);
    return any || decline(rw, "no long loop repeats a costly value");
}

const rule licm_rule = {"licm",           "",
                        "licm",           "Move what a loop does not change in front of it, even out of branches",
                        REACH_PROGRAM,    .apply = licm,
                        .gives_way = true};
