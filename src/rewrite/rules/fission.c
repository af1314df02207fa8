/* The reverse of fusion: a value is stored. */
#include "ir/clone.h"
#include "rewrite/fusion.h"
#include "rewrite/rules/rules.h"

#include <string.h>

typedef struct splitting {
    ir_cloner cloner;
    const ir_node *loop;
    ir_node *statement;
    ir_node **stored; /* the new map's arrays, once it has been made */
} splitting;

static void make_stored_map(splitting *s)
{
    ir_cloner *c = &s->cloner;
    ir_loop head = *s->loop->loop;
    ir_node *bounds[2 * SCAN_MAX_RANK];
    ir_region *body = ir_open(c->to);
    for (ptrdiff_t dim = 0; dim < head.dims; dim++) {
        bounds[2 * dim] = ir_image(c, ir_lo(s->loop, (int)dim));
        bounds[2 * dim + 1] = ir_image(c, ir_hi(s->loop, (int)dim));
        ir_set_image(c, ir_index(s->loop, (int)dim), ir_add_index(c->to, bounds[2 * dim], bounds[2 * dim + 1]));
    }
    for (int at = 0; at <= s->statement->position; at++)
        ir_clone_node(c, ir_body(s->loop)->nodes.at[at]);
    head.yields = ir_value_count(s->statement);
    head.marks.stored = true;
    head.marks.identity = 0;
    for (int i = 0; i < head.yields; i++)
        ir_add_result(c->to, body, ir_image(c, ir_value(s->statement, i)));
    ir_close(c->to);
    s->stored = ir_add_loop(c->to, &head, bounds, body)->results;
    for (int i = 0; i < head.yields; i++)
        s->stored[i]->name = ir_value(s->statement, i)->name;
}

static ir_node *stored_element(splitting *s, const ir_node *value, const ir_node *load)
{
    ir_node *indices[SCAN_MAX_RANK];
    int dims = s->loop->loop->dims;
    for (int axis = 0; axis < dims + value->rank; axis++)
        indices[axis] = ir_image(&s->cloner, axis < dims ? ir_index(s->loop, axis) : load->args[1 + axis - dims]);
    return ir_load(s->cloner.to, s->stored[value->kind == IR_RESULT ? value->value.i : 0], indices);
}

static bool split_node(ir_cloner *c, ir_node *node)
{
    splitting *s = (splitting *)c;
    if (node == s->loop)
        make_stored_map(s);
    if (s->stored && node->kind == IR_LOAD && ir_statement(node->args[0]) == s->statement) {
        ir_set_image(c, node, stored_element(s, node->args[0], node));
        return true;
    }
    for (int i = 0; s->stored && node == s->statement && i < ir_value_count(node); i++)
        if (ir_value(node, i)->rank == 0)
            ir_set_image(c, ir_value(node, i), stored_element(s, ir_value(node, i), node));
    return s->stored && node == s->statement;
}

/* Ranges are made of the loop's surroundings, so only values that later statements read by element can leave. */
static bool can_split_off(const rewriter *rw, const ir_node *loop, ir_node *statement)
{
    bool read_later = loop->result_count > ir_value_count(statement);
    for (int i = 0; i < ir_value_count(statement); i++) {
        const ir_node *value = ir_value(statement, i);
        vec_each (use, rw->now->uses[value->id]) {
            if (value->rank && (!use->user || use->user->kind != IR_LOAD))
                return false;
            read_later = read_later || use->user;
        }
        if (value->rank + loop->loop->dims > SCAN_MAX_RANK)
            return false;
    }
    return read_later;
}

static bool split_off(rewriter *rw, const ir_node *loop, ir_node *statement)
{
    splitting s = {.loop = loop, .statement = statement};
    ir_clone_begin(&s.cloner, rw->memory, rw->now->graph, false);
    s.cloner.hook = split_node;
    rewriter_replace(rw, ir_clone_finish(&s.cloner));
    return true;
}

/* The first inner loop goes, or else the first named value, or else the first operation on data. */
static bool fission(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (!require_map(rw, &at))
        return false;
    for (int choice = 0; choice < 3; choice++) {
        vec_each (each, ir_body(at.loop)->nodes) {
            bool computes = (*each)->kind == IR_OP && (*each)->dtype != SCAN_BOOL;
            bool wanted = choice == 0 ? (*each)->kind == IR_LOOP : computes && (choice == 2 || (*each)->name);
            if (wanted && can_split_off(rw, at.loop, *each))
                return split_off(rw, at.loop, *each);
        }
    }
    return decline(rw, "its body has no two parts to separate");
}

typedef struct naming {
    suggestion nearest;
    const ir_node *within;
    ir_node *found;
    bool is_out_of_reach; /* a scalar has the name, but not in the loop's own body */
} naming;

static void note_name(naming *n, ir_node *value)
{
    if (!value->name || value->kind == IR_ARGUMENT)
        return;
    suggestion_offer(&n->nearest, value->name);
    if (!n->found && strcmp(value->name, n->nearest.wanted) == 0 &&
        !(ir_is_yielded(value) && value->args[0]->loop->marks.stored))
        n->found = value;
}

/* The arrays that a loop makes or reads, and the scalars of its own body. */
static void note_names(ir_node *node, void *context)
{
    naming *n = context;
    for (int i = 0; i < node->result_count; i++)
        if (ir_is_yielded(node->results[i]) || (node->region == ir_body(n->within) && !node->results[i]->rank))
            note_name(n, node->results[i]);
    if (node->kind == IR_LOAD && ir_is_yielded(node->args[0]))
        note_name(n, node->args[0]);
    if (node->kind == IR_OP && node->region == ir_body(n->within))
        note_name(n, node);
    else if (node->kind == IR_OP && node->name && strcmp(node->name, n->nearest.wanted) == 0)
        n->is_out_of_reach = true;
}

static bool decline_name(rewriter *rw, const naming *n)
{
    const char *name = n->nearest.wanted;
    if (n->nearest.best && strcmp(n->nearest.best, name) == 0)
        return decline(rw, "'%s' is already stored", name);
    if (n->is_out_of_reach)
        return decline(rw, "'%s' is a scalar of an inner loop or branch, and only a map's own scalars can be stored",
                       name);
    return (n->nearest.best ? decline : pass_over)(rw, "it neither makes nor reads a value '%s'%s", name,
                                                   suggestion_phrase(&n->nearest));
}

static bool is_consumer(const rewriter *rw, const group *candidate, bool depends, void *context)
{
    (void)rw;
    return depends && vec_last(candidate->members).loop == context && !group_has_state(candidate);
}

/* The producer moves into the consumer, as far as the site's level. */
static bool store_at_level(rewriter *rw, position *where, const site *at, ir_node *producer)
{
    arena *memory = rw->now->graph->memory;
    group pair = producer->region == at->loop->region ? plan_group(rw, memory, producer, ~0U, is_consumer, at->loop)
                                                      : (group){0};
    unsigned outer_dims = 0, shared = 0;
    for (int level = 0; level <= at->level; level++)
        outer_dims |= schedule_dims(&at->schedule, at->schedule.levels[level].axis);
    for (int i = 0; pair.members.count == 2 && i < pair.shared; i++)
        shared |= (outer_dims >> pair.members.at[1].dims[i] & 1) << pair.members.at[0].dims[i];
    if (shared)
        pair = plan_group(rw, memory, producer, shared, is_consumer, at->loop);
    if (!shared || pair.members.count != 2)
        return decline(rw, "its iterations do not each read a part of their own of that array, over the same range");
    rewriter_edit(rw, producer)->marks.stored = true;
    merge_groups(rw, &(groups){&pair, 1, 1});
    where->tag = 0;
    return true;
}

static bool to_mem(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    naming n = {.nearest.wanted = call->words[0], .within = at.loop};
    note_names(at.loop, &n);
    ir_visit(ir_body(at.loop), note_names, &n);
    if (!n.found)
        return decline_name(rw, &n);
    ir_node *maker = ir_statement(n.found);
    if (n.found->rank == 0)
        return require_map(rw, &at) &&
               (can_split_off(rw, at.loop, maker) || decline(rw, "'%s' is already its result", call->words[0])) &&
               split_off(rw, at.loop, maker);
    if (maker != at.loop && !ir_encloses(ir_body(at.loop), maker->region))
        return store_at_level(rw, where, &at, maker);
    rewriter_edit(rw, maker)->marks.stored = true;
    return true;
}

const rule fission_rule = {"fission", "", "fission", "Split a map in two, and store what passes between them",
                           .apply = fission};
const rule to_mem_rule = {"toMem", "w", "toMem(name)",
                          "Keep a named value in memory; at a loop that reads it, a part for each iteration",
                          .apply = to_mem};
