/* Loop distribution for a scan. What its next states do not need leaves it, for a map that can have lanes of its own.
 * So `scan j with (k) { k = search; yield f(k) }` becomes `ks = scan j { search }; map j { f(ks[j]) }`. */
#include "rewrite/construct.h"
#include "rewrite/dependents.h"
#include "rewrite/rules/rules.h"

typedef struct parting {
    replacement base;
    bool *recurs;     /* by id: the next states need this statement of the body */
    bool *from_state; /* it needs a state */
    ir_nodes passed;  /* the values that go from the scan to the map */
} parting;

static void note_needs(bool *recurs, const ir_node *node)
{
    for (int i = 0; i < node->count; i++)
        recurs[ir_statement(node->args[i])->id] = true;
    if (node->guard)
        recurs[node->guard->id] = true;
    for (int side = 0; side < ir_region_count(node); side++) {
        vec_each (each, node->regions[side]->nodes)
            note_needs(recurs, *each);
        vec_each (result, node->regions[side]->results)
            recurs[ir_statement(*result)->id] = true;
    }
}

/* Arithmetic on indices, and checks, are done again. */
static bool is_passed(const parting *p, const ir_node *statement)
{
    return p->recurs[statement->id] && p->from_state[statement->id] && statement->kind != IR_AFFINE &&
           statement->kind != IR_CHECK;
}

/* Returns the cost of what leaves. */
static int find_parts(parting *p, arena *memory)
{
    const ir_node *loop = p->base.loop;
    const ir_region *body = ir_body(loop);
    int cost = 0;
    for (int i = 0; i < loop->loop->states; i++) {
        p->recurs[ir_statement(body->results.at[i])->id] = p->from_state[ir_state(loop, i)->id] = true;
        vec_push(memory, p->passed, ir_state(loop, i));
    }
    mark_dependents(body, NULL, p->from_state);
    for (int at = body->nodes.count - 1; at >= 0; at--) {
        const ir_node *node = body->nodes.at[at];
        if (p->recurs[node->id])
            note_needs(p->recurs, node);
        for (int side = -1; !p->recurs[node->id] && side < ir_region_count(node); side++)
            cost += side < 0 ? ir_node_cost(node) : ir_region_cost(node->regions[side]);
        for (int i = 0; is_passed(p, node) && i < ir_value_count(node); i++)
            vec_push(memory, p->passed, ir_value(node, i));
    }
    return cost;
}

static void write_parts(replacement *r)
{
    parting *p = (parting *)r;
    ir_cloner *c = &r->cloner;
    const ir_node *loop = r->loop;
    const ir_region *body = ir_body(loop);
    int states = loop->loop->states;
    ir_node *lo = ir_image(c, ir_lo(loop, 0)), *hi = ir_image(c, ir_hi(loop, 0));
    new_loop scan = open_loop_like(r, *loop->loop, lo, hi, images_of(r, loop->args + 2, states));
    c->image[ir_index(loop, 0)->id] = scan.index;
    for (int i = 0; i < states; i++)
        c->image[ir_state(loop, i)->id] = scan.states.at[i];
    vec_each (each, body->nodes)
        if (p->recurs[(*each)->id])
            ir_clone_node(c, *each);
    ir_nodes given =
        joined_nodes(r, images_of(r, body->results.at, states), images_of(r, p->passed.at, p->passed.count));
    ir_nodes results = close_loop(r, &scan, given, MODE_UNDECIDED, 0);

    new_loop map =
        open_loop_like(r, (ir_loop){.names = {loop->loop->names[0]}, .marks.stored = true}, lo, hi, (ir_nodes){0});
    c->image[ir_index(loop, 0)->id] = map.index;
    for (int i = 0; i < p->passed.count; i++)
        c->image[p->passed.at[i]->id] = ir_load(c->to, results.at[states + i], &map.index);
    vec_each (each, body->nodes)
        if (!is_passed(p, *each))
            ir_clone_node(c, *each);
    ir_nodes yields =
        close_loop(r, &map, images_of(r, body->results.at + states, loop->loop->yields), MODE_UNDECIDED, 0);
    for (int i = 0; i < loop->result_count; i++)
        ir_set_image(c, loop->results[i], i < states ? results.at[i] : yields.at[i - states]);
}

static bool scan_to_map(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (!ir_is_loop(at.loop, LOOP_SCAN) || !at.loop->loop->yields)
        return pass_over(rw, "it is not a scan");
    if (!require_whole_loop(rw, &at))
        return false;
    arena *memory = arena_new(rw->memory);
    parting p = {{.rw = rw, .loop = at.loop, .write = write_parts},
                 NEW_ARRAY(memory, bool, rw->now->graph->node_count),
                 NEW_ARRAY(memory, bool, rw->now->graph->node_count),
                 {0}};
    bool pays = find_parts(&p, memory) >= (call->count ? call->numbers[0] : 1), passes_arrays = false;
    vec_each (value, p.passed)
        passes_arrays = passes_arrays || (*value)->rank;
    if (pays && !passes_arrays) {
        replace_loop(&p.base);
        if (position_exists(rw, *where))
            project_within(rw, rw->now->by_identity[where->loop]);
    }
    arena_free(memory);
    return passes_arrays ? decline(rw, "an array would have to be kept for each level")
                         : pays || decline(rw, "its next states need nearly all that it does");
}

const rule scan_to_map_rule = {"scanToMap",          "N",
                               "scanToMap[(cost)]",  "Move what a scan's states do not need into a map after it",
                               .apply = scan_to_map, .gives_way = true};
