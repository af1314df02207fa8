/* Branch melding. Lanes that part at a branch run both its sides, so what the two do alike is better done once, on
 * chosen operands: `if c { exp(a * x) } else { exp(b * y) }` becomes `u, v = if c { a, x } else { b, y }; exp(u * v)`.
 */
#include "ir/clone.h"
#include "ir/prove.h"
#include "rewrite/rules/rules.h"

enum { LARGEST_SIDE = 200, LEAST_SAVED = 4, COSTLIEST_SPECULATED = 24 };

/* A value of each side, and the one value that stands for both. */
typedef struct pairing {
    ir_node *values[2];
    struct pairing *operands[OP_MOST_OPERANDS]; /* NULL unless both do the same */
    ir_node *image;
} pairing;

typedef struct melding {
    ir_cloner cloner;
    arena *memory;
    const ir_region *within;
    table known;
    VEC(pairing *) pairings; /* of the present branch, each after its operands */
    int left;                /* the instructions that stay in its sides */
    bool any;
} melding;

/* A power is much cheaper with a constant exponent, and a division by a power of two is a product. */
static bool do_the_same(const ir_node *branch, const ir_node *a, const ir_node *b)
{
    return (a->kind == IR_OP || a->kind == IR_CAST) && a->kind == b->kind && a->op == b->op &&
           a->region == branch->regions[0] && b->region == branch->regions[1] &&
           dtype_is_float(a->args[a->count - 1]->dtype) &&
           a->args[a->count - 1]->dtype == b->args[a->count - 1]->dtype &&
           (!ir_is_op(a, OP_DIV) || a->args[1] == b->args[1] ||
            !(ir_has_exact_reciprocal(a->args[1]) || ir_has_exact_reciprocal(b->args[1]))) &&
           (!ir_is_op(a, OP_POW) || a->args[1] == b->args[1] ||
            (ir_node_cost(a) == ir_node_cost(b) && ir_node_cost(a) > op_table[OP_SQRT].cost));
}

static pairing *pair_up(melding *m, const ir_node *branch, ir_node *a, ir_node *b)
{
    const ir_node *key[] = {branch, a, b};
    pairing **known = (pairing **)table_place(&m->known, key, sizeof key);
    if (*known)
        return *known;
    pairing *own = *known = COPY_ARRAY(m->memory, (&(pairing){.values = {a, b}}), 1);
    for (int i = 0; m->pairings.count < 2 * LARGEST_SIDE && do_the_same(branch, a, b) && i < a->count; i++)
        own->operands[i] = pair_up(m, branch, a->args[i], b->args[i]);
    if (m->pairings.count >= 2 * LARGEST_SIDE)
        own->operands[0] = NULL;
    vec_push(m->memory, m->pairings, own);
    return own;
}

/* The instructions within the side that a value needs, and that `seen` does not have yet. */
static int cost_within(const ir_region *side, ir_node *value, table *seen)
{
    value = ir_statement(value);
    if (value->region != side || !table_add(seen, &value, sizeof value))
        return 0;
    int cost = ir_node_cost(value);
    for (int i = 0; i < value->count; i++)
        cost += cost_within(side, value->args[i], seen);
    return cost;
}

static bool is_chosen(const pairing *own)
{
    return !own->operands[0] && own->values[0] != own->values[1];
}

/* Each chosen operand costs a select, and each result of the branch saves one. */
static bool pays(melding *m, const ir_node *branch)
{
    table seen = {.memory = m->memory};
    int saved = branch->result_count + ir_region_cost(branch->regions[0]) + ir_region_cost(branch->regions[1]);
    m->left = 0;
    vec_each (each, m->pairings) {
        saved -= (*each)->operands[0] ? ir_node_cost((*each)->values[0]) : is_chosen(*each);
        for (int side = 0; is_chosen(*each) && side < 2; side++)
            m->left += cost_within(branch->regions[side], (*each)->values[side], &seen);
    }
    return saved - m->left >= LEAST_SAVED;
}

static bool is_straight(const ir_region *side)
{
    bool straight = side->nodes.count > 0 && side->nodes.count <= LARGEST_SIDE;
    for (int i = 0; straight && i < side->nodes.count; i++)
        straight = ir_is_pure(side->nodes.at[i]) || side->nodes.at[i]->kind == IR_LOAD;
    for (int i = 0; straight && i < side->results.count; i++)
        straight = side->results.at[i]->rank == 0;
    return straight;
}

static void assume_way_to(ir_facts *facts, const ir_region *region)
{
    if (!region->owner)
        return;
    assume_way_to(facts, region->parent);
    if (region->owner->kind == IR_LOOP)
        facts_assume_loop(facts, region->owner);
    else
        facts_assume(facts, region->owner->args[0], region == region->owner->regions[0]);
}

/* Whether the reads of both sides are in range whichever is taken. */
static bool can_speculate_reads(melding *m, const ir_node *branch)
{
    ir_facts facts = {.memory = m->memory};
    assume_way_to(&facts, branch->region);
    bool is_safe = true;
    for (int side = 0; side < 2; side++)
        vec_each (each, branch->regions[side]->nodes)
            for (int axis = 0; is_safe && (*each)->kind == IR_LOAD && axis + 1 < (*each)->count; axis++)
                is_safe = facts_prove_within(&facts, (*each)->args[1 + axis], ir_lo((*each)->args[0], axis),
                                             ir_hi((*each)->args[0], axis));
    return is_safe;
}

/* Most of the sides is dead once they give only the chosen values. If little is left, that becomes selects. */
static void write_melded(melding *m, const ir_node *branch)
{
    ir_cloner *c = &m->cloner;
    ir_region *sides[2];
    bool speculates = m->left <= COSTLIEST_SPECULATED && can_speculate_reads(m, branch);
    for (int side = 0; speculates && side < 2; side++)
        ir_clone_nodes(c, branch->regions[side]);
    for (int side = 0; side < 2; side++) {
        ir_open(c->to);
        if (!speculates)
            ir_clone_nodes(c, branch->regions[side]);
        vec_each (each, m->pairings)
            if (is_chosen(*each))
                ir_add_result(c->to, c->to->current, ir_image(c, (*each)->values[side]));
        sides[side] = ir_close(c->to);
    }
    ir_node **chosen = ir_add_if(c->to, ir_image(c, branch->args[0]), sides[0], sides[1]);
    vec_each (each, m->pairings) {
        pairing *own = *each;
        ir_node *args[OP_MOST_OPERANDS] = {0};
        for (int i = 0; own->operands[0] && i < own->values[0]->count; i++)
            args[i] = own->operands[i]->image;
        own->image = own->operands[0] ? ir_remake(c, own->values[0], args)
                     : is_chosen(own) ? *chosen++
                                      : ir_image(c, own->values[0]);
    }
}

static bool meld_node(ir_cloner *c, ir_node *node)
{
    melding *m = (melding *)c;
    if (node->kind != IR_IF || !ir_encloses(m->within, node->region) || !ir_depends_on_data(node->args[0]) ||
        !is_straight(node->regions[0]) || !is_straight(node->regions[1]))
        return false;
    pairing **results = NEW_ARRAY(m->memory, pairing *, node->result_count);
    m->pairings.count = 0;
    for (int i = 0; i < node->result_count; i++)
        results[i] = pair_up(m, node, node->regions[0]->results.at[i], node->regions[1]->results.at[i]);
    if (!pays(m, node))
        return false;
    write_melded(m, node);
    for (int i = 0; i < node->result_count; i++)
        ir_set_image(c, node->results[i], results[i]->image);
    return m->any = true;
}

static bool meld(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    const ir_graph *graph = rw->now->graph;
    const ir_node *loop = rw->now->by_identity[where->loop];
    arena *memory = arena_new(rw->memory);
    melding m = {.cloner.hook = meld_node, memory, loop ? ir_body(loop) : graph->body, {.memory = memory}};
    ir_clone_begin(&m.cloner, rw->memory, graph, false);
    ir_graph *melded = ir_clone_finish(&m.cloner);
    arena_free(memory);
    if (m.any)
        rewriter_replace(rw, melded);
    else
        ir_graph_free(melded);
    return m.any || decline(rw, "the sides of its branches on data have too little in common");
}

const rule meld_rule = {"meld",           "",
                        "meld",           "Do what both sides of a branch do alike once, on chosen operands",
                        REACH_PROGRAM,    .apply = meld,
                        .gives_way = true};
