/* An array state that each level touches only at its own index is no state: its elements are the loop's yields. That is
 * how a wide value is naturally written, and as a map it can have lanes and be fused. */
#include "ir/clone.h"
#include "rewrite/rules/rules.h"

typedef struct filling {
    ir_cloner cloner;
    const ir_use_list *uses;
    bool *stands_for_element; /* by id: an array of which only the level's own element matters */
    bool *converts;           /* by id of a loop */
} filling;

/* Lists the versions that one level makes of a state. False if any is used at another index, or as a whole. */
static bool trace_versions(arena *memory, const ir_use_list *uses, const ir_node *loop, int state, ir_nodes *versions)
{
    const ir_node *index = ir_index(loop, 0);
    vec_push(memory, *versions, ir_state(loop, state));
    for (int i = 0; i < versions->count; i++) {
        ir_node *version = versions->at[i];
        vec_each (use, uses[version->id]) {
            ir_node *user = use->user, *owner = use->region->owner;
            if (user && (user->kind == IR_LOAD || user->kind == IR_UPDATE)) {
                bool is_own =
                    user->args[0] == version && user->args[1] == index && user->count == 2 + (user->kind == IR_UPDATE);
                if (!is_own || (user->kind == IR_UPDATE && user->args[2] == version))
                    return false;
                if (user->kind == IR_UPDATE)
                    vec_push(memory, *versions, user);
                continue;
            }
            if (user || (owner->kind == IR_LOOP && owner != loop))
                return false;
            for (int which = 0; which < use->region->results.count; which++) {
                if (use->region->results.at[which] != version)
                    continue;
                if (owner == loop ? which != state : version->rank > 1)
                    return false;
                if (owner != loop && use->region == owner->regions[0])
                    vec_push(memory, *versions, owner->results[which]);
            }
        }
    }
    return true;
}

static bool is_listed(const ir_nodes *list, const ir_node *node)
{
    vec_each (each, *list)
        if (*each == node)
            return true;
    return false;
}

/* Every path must end in a version, and a branch must give one on both sides or on neither. */
static bool is_closed(const ir_use_list *uses, const ir_nodes *versions, const ir_node *last)
{
    vec_each (each, *versions) {
        const ir_node *version = *each;
        if (version->kind == IR_RESULT &&
            !is_listed(versions, version->args[0]->regions[1]->results.at[version->value.i]))
            return false;
        vec_each (use, uses[version->id])
            for (int i = 0; !use->user && use->region->owner->kind == IR_IF && i < use->region->results.count; i++)
                if (use->region->results.at[i] == version && !is_listed(versions, use->region->owner->results[i]))
                    return false;
        for (int bound = 2; version->kind == IR_UPDATE && bound < 2 * version->rank; bound++)
            if (version->args[2]->range[bound - 2] != version->range[bound])
                return false;
    }
    return last->kind != IR_PARAM && is_listed(versions, last);
}

static bool mark_loop(filling *f, arena *memory, const ir_node *loop)
{
    enum { MOST_VERSIONS = 64 };
    bool counted = (ir_is_loop(loop, LOOP_FOLD) || ir_is_loop(loop, LOOP_SCAN)) && !loop->loop->marks.schedule;
    for (int i = 0; counted && i < loop->loop->states; i++) {
        const ir_node *state = ir_state(loop, i);
        ir_nodes versions = {0};
        if (!state->rank || ir_lo(state, 0) != ir_lo(loop, 0) || ir_hi(state, 0) != ir_hi(loop, 0) ||
            !trace_versions(memory, f->uses, loop, i, &versions) || versions.count > MOST_VERSIONS ||
            !is_closed(f->uses, &versions, ir_body(loop)->results.at[i]))
            continue;
        vec_each (version, versions)
            f->stands_for_element[(*version)->id] = true;
        f->converts[loop->id] = true;
    }
    return f->converts[loop->id];
}

static void convert_loop(filling *f, const ir_node *node)
{
    ir_cloner *c = &f->cloner;
    ir_loop how = *node->loop;
    ir_node **args = NEW_ARRAY(c->scratch, ir_node *, node->count);
    args[0] = ir_image(c, node->args[0]);
    args[1] = ir_image(c, node->args[1]);
    ir_region *body = ir_open(c->to);
    ir_node *index = ir_add_index(c->to, args[0], args[1]);
    ir_set_image(c, ir_index(node, 0), index);
    VEC(int) order = {0};
    for (int i = 0; i < node->loop->states; i++) {
        ir_node *initial = ir_image(c, ir_initial(node, i));
        if (!f->stands_for_element[ir_state(node, i)->id]) {
            ir_set_image(c, ir_state(node, i), ir_add_state(c->to, args[2 + order.count] = initial, NULL));
            vec_push(c->scratch, order, i);
        }
    }
    how.states = order.count;
    for (int i = 0; i < node->result_count; i++) {
        bool filled = i < node->loop->states && f->stands_for_element[ir_state(node, i)->id];
        if (filled && ir_state(node, i)->rank == 1)
            c->image[ir_state(node, i)->id] = ir_load(c->to, ir_image(c, ir_initial(node, i)), &index);
        if (filled || i >= node->loop->states)
            vec_push(c->scratch, order, i);
    }
    ir_clone_nodes(c, ir_body(node));
    vec_each (which, order)
        ir_add_result(c->to, body, ir_image(c, ir_body(node)->results.at[*which]));
    ir_close(c->to);
    how.yields = order.count - how.states;
    how.kind = LOOP_SCAN;
    if (!how.states)
        how = (ir_loop){LOOP_MAP,
                        1,
                        0,
                        how.yields,
                        .names = {how.names[0]},
                        .marks.identity = how.marks.identity,
                        .marks.stored = how.marks.stored,
                        .marks.fast_math = how.marks.fast_math};
    ir_node **results = ir_add_loop(c->to, &how, args, body)->results;
    vec_each (which, order)
        ir_set_image(c, node->results[*which], *results++);
}

static bool convert_node(ir_cloner *c, ir_node *node)
{
    filling *f = (filling *)c;
    if (f->converts[node->id])
        convert_loop(f, node);
    else if ((node->kind == IR_LOAD || node->kind == IR_UPDATE) && f->stands_for_element[node->args[0]->id])
        c->image[node->id] = ir_image(c, node->args[node->kind == IR_UPDATE ? 2 : 0]);
    else
        return false;
    return true;
}

/* A loop within one that converts waits for another round. */
static bool mark_within(filling *f, arena *memory, const ir_region *region)
{
    bool any = false;
    vec_each (each, region->nodes) {
        bool own = mark_loop(f, memory, *each);
        for (int side = 0; !own && side < ir_region_count(*each); side++)
            any = mark_within(f, memory, (*each)->regions[side]) || any;
        any = any || own;
    }
    return any;
}

bool folds_to_maps(rewriter *rw, const ir_node *loop, bool within)
{
    const ir_graph *graph = rw->now->graph;
    arena *memory = arena_new(rw->memory);
    filling f = {.uses = rw->now->uses,
                 .stands_for_element = NEW_ARRAY(memory, bool, graph->node_count),
                 .converts = NEW_ARRAY(memory, bool, graph->node_count)};
    bool any = within ? mark_within(&f, memory, loop ? ir_body(loop) : graph->body) : mark_loop(&f, memory, loop);
    if (any) {
        ir_clone_begin(&f.cloner, rw->memory, graph, false);
        f.cloner.hook = convert_node;
        rewriter_replace(rw, ir_clone_finish(&f.cloner));
    }
    arena_free(memory);
    return any;
}

static bool fold_to_map(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    const ir_node *loop = site_at(rw, *where).loop;
    if (!ir_is_loop(loop, LOOP_FOLD) && !ir_is_loop(loop, LOOP_SCAN))
        return pass_over(rw, "it is neither a fold nor a scan");
    if (loop->loop->marks.schedule)
        return decline(rw, "it is already decided");
    return folds_to_maps(rw, loop, false) ||
           decline(rw, "no array in its state has the loop's range and is read and written only at the loop's index");
}

const rule fold_to_map_rule = {"foldToMap", "", "foldToMap",
                               "Turn an array that is filled element by element into the loop's yield",
                               .apply = fold_to_map};
