/* The rows of the next lanes usually lie together. That block is cut into runs of one cache line a level, and each run
 * is given to a transfer or a loop of the present lanes, in proportion to the time that they take. */
#include "ir/clone.h"
#include "ir/uses.h"
#include "lir/lir.h"

enum { TRANSFER_COST = 4 };

typedef struct run {
    const ir_node *transfer;
    int number;
} run;

typedef VEC(run) runs;

typedef struct spreading {
    ir_cloner cloner;
    runs *given; /* by id of the transfer or loop */
    int lanes;
} spreading;

static void add_cost(ir_node *node, void *context)
{
    *(int *)context += ir_node_cost(node);
}

/* The time for one level; 0 for a node that does not walk the levels. */
static int cost_of(const ir_node *node)
{
    int cost = node->kind == IR_TRANSFER ? TRANSFER_COST : 0;
    if (node->kind == IR_LOOP && node->loop->kind != LOOP_WHILE && ir_is_invariant(node->args[0]) &&
        ir_is_invariant(node->args[1]) && node->args[1]->kind != IR_CONST)
        ir_visit(ir_body(node), add_cost, &cost);
    return cost;
}

static int line_elements(const ir_node *transfer)
{
    return CACHE_LINE_BYTES / (int)scan_dtype_size(transfer->args[TRANSFER_MEMORY]->dtype);
}

/* A run needs its transfer's operands, so it can be given only to that transfer or to something after it. */
static void share_out(spreading *s, const ir_region *region)
{
    runs all = {0};
    double total = 0, so_far = 0;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        total += s->cloner.live[node->id] ? cost_of(node) : 0;
        for (int i = 0; node->kind == IR_TRANSFER && !ir_is_const(node->args[TRANSFER_AHEAD], 0) &&
                        i * line_elements(node) < s->lanes;
             i++)
            vec_push(s->cloner.scratch, all, ((run){node, i}));
    }
    int next = 0;
    vec_each (each, region->nodes) {
        int cost = s->cloner.live[(*each)->id] ? cost_of(*each) : 0;
        runs *own = &s->given[(*each)->id];
        so_far += cost;
        while (cost && next < all.count && next + 0.5 <= all.count * so_far / total &&
               all.at[next].transfer->position <= (*each)->position && !((*each)->kind == IR_TRANSFER && own->count))
            vec_push(s->cloner.scratch, *own, all.at[next++]);
        for (int side = 0; side < ir_region_count(*each); side++)
            share_out(s, (*each)->regions[side]);
    }
}

static ir_node *start_of(spreading *s, run part)
{
    ir_cloner *c = &s->cloner;
    ir_node *const *args = part.transfer->args;
    ir_node *block = ir_plus(c->to, ir_image(c, args[TRANSFER_OFFSET]), ir_image(c, args[TRANSFER_AHEAD]));
    return ir_plus(
        c->to, block,
        ir_scaled(c->to, ir_image(c, args[TRANSFER_COUNT]), (int64_t)part.number * line_elements(part.transfer)));
}

static void prefetch_in_loop(spreading *s, const ir_node *loop)
{
    ir_cloner *c = &s->cloner;
    runs *own = &s->given[loop->id];
    vec_each (part, *own) {
        ir_node *index = ir_image(c, ir_index(loop, 0));
        ir_node *level = loop->loop->backward ? ir_minus(c->to, ir_image(c, loop->args[1]), index) : index;
        ir_node *args[] = {ir_image(c, part->transfer->args[TRANSFER_MEMORY]),
                           ir_plus(c->to, start_of(s, *part), ir_scaled(c->to, level, line_elements(part->transfer)))};
        ir_add(c->to, &(ir_node){.kind = IR_PREFETCH, .value.i = true, .count = 2, .args = args});
    }
    own->count = 0;
}

static bool spread_node(ir_cloner *c, ir_node *node)
{
    spreading *s = (spreading *)c;
    if (node->region->owner && node->region->owner->kind == IR_LOOP)
        prefetch_in_loop(s, node->region->owner);
    if (node->kind == IR_LOOP && node->loop->lanes) {
        s->lanes = node->loop->lanes;
        share_out(s, ir_body(node));
    }
    if (node->kind != IR_TRANSFER)
        return false;
    ir_node *args[TRANSFER_OPERANDS];
    for (int i = 0; i < TRANSFER_OPERANDS; i++)
        args[i] = ir_image(c, node->args[i]);
    vec_each (part, s->given[node->id]) {
        args[TRANSFER_AHEAD_MEMORY] = ir_image(c, part->transfer->args[TRANSFER_MEMORY]);
        args[TRANSFER_AHEAD] = start_of(s, *part);
    }
    ir_remake(c, node, args);
    return true;
}

ir_graph *lir_spread_prefetches(arena *parent, const ir_graph *graph, const target *machine)
{
    (void)machine;
    spreading s = {0};
    ir_clone_begin(&s.cloner, parent, graph, true);
    s.cloner.hook = spread_node;
    s.given = NEW_ARRAY(s.cloner.scratch, runs, graph->node_count);
    return ir_clone_finish(&s.cloner);
}
