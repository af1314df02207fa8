/* Software prefetching for staged rows. The next lanes' rows usually lie together, so that block is cut into runs of
 * one cache line a level, and the transfers and loops of the present lanes each fetch a share in proportion to their
 * time. */
#include "ir/clone.h"
#include "ir/uses.h"
#include "passes/passes.h"

enum { TRANSFER_COST = 4, MOST_LINES_AT_ONCE = 64 };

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

/* The time for one level; 0 for a node that does not run over the levels. */
static int cost_of(const ir_node *node)
{
    if (ir_is_fixed_loop(node) && ir_hi(node, 0)->kind != IR_CONST)
        return ir_region_cost(ir_body(node));
    return node->kind == IR_TRANSFER ? TRANSFER_COST : 0;
}

static int line_elements(const ir_node *transfer)
{
    return CACHE_LINE_BYTES / (int)scan_dtype_size(transfer->args[TRANSFER_MEMORY]->dtype);
}

/* A count's largest term. The atom of a constant is NULL. */
typedef struct term {
    const ir_node *atom;
    int64_t coefficient;
} term;

static int degree_of(const ir_node *atom)
{
    return !atom ? 0 : ir_is_op(atom, OP_MUL) ? degree_of(atom->args[0]) + degree_of(atom->args[1]) : 1;
}

static term leading_term(ir_node *count)
{
    ir_sum sum;
    ir_sum_of(ir_is_op(count, OP_MAX) && ir_is_const(count->args[1], 0) ? count->args[0] : count, &sum);
    term leading = {NULL, sum.constant};
    for (int i = 0; i < sum.count; i++)
        if (sum.coefficients[i] > 0 && degree_of(sum.atoms[i]) > degree_of(leading.atom))
            leading = (term){sum.atoms[i], sum.coefficients[i]};
    return leading;
}

/* About a / b, where the sizes do not matter or are taken to be alike; 0 if they make it tiny or huge. */
static int64_t rough_ratio(ir_node *a, ir_node *b)
{
    term above = leading_term(a), below = leading_term(b);
    if (degree_of(above.atom) != degree_of(below.atom) || below.coefficient <= 0 || above.coefficient > INT32_MAX)
        return 0;
    return (above.coefficient + below.coefficient / 2) / below.coefficient;
}

/* A run needs its transfer's operands, so it can be given only to that transfer or to something after it. A loop
 * passes its runs on to the loops within it. Returns whether the region has anything to take them. */
static bool share_out(spreading *s, const ir_region *region, runs all)
{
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
        const ir_node *node = *each;
        int cost = s->cloner.live[node->id] ? cost_of(node) : 0;
        runs *own = &s->given[node->id];
        so_far += cost;
        for (; cost && next < all.count && next + 0.5 <= all.count * so_far / total; next++) {
            const ir_node *transfer = all.at[next].transfer;
            if ((transfer->region == region && transfer->position > node->position) ||
                (node->kind == IR_TRANSFER &&
                 (own->count || rough_ratio(transfer->args[TRANSFER_COUNT], node->args[TRANSFER_COUNT]) != 1)))
                break;
            vec_push(s->cloner.scratch, *own, all.at[next]);
        }
        for (int side = 0; side < ir_region_count(node); side++)
            if (ir_region_has(node->regions[side], IR_TRANSFER))
                share_out(s, node->regions[side], (runs){0});
            else if (own->count && share_out(s, node->regions[side], *own))
                own->count = 0;
    }
    return total > 0;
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

ir_node *pass_progress(ir_cloner *c, const ir_node *loop, const ir_region *outermost, ir_node **total)
{
    ir_node *lo = ir_image(c, ir_lo(loop, 0)), *hi = ir_image(c, ir_hi(loop, 0)),
            *index = ir_image(c, ir_index(loop, 0));
    ir_node *own = loop->loop->backward ? ir_offset(c->to, ir_minus(c->to, hi, index), -1) : ir_minus(c->to, index, lo);
    ir_node *trips = ir_is_fixed_loop(loop) ? ir_minus(c->to, hi, lo) : *total;
    const ir_region *home = loop->region;
    while (home != outermost && home->owner->kind == IR_IF)
        home = home->parent;
    if (home == outermost) {
        *total = trips;
        return own;
    }
    ir_node *before = pass_progress(c, home->owner, outermost, total);
    *total = ir_times(c->to, *total, trips);
    return ir_plus(c->to, ir_times(c->to, before, trips), own);
}

/* Each iteration fetches one line of a run, or several if the run is much longer than the loop. */
static void prefetch_run(spreading *s, const ir_node *loop, run part)
{
    ir_cloner *c = &s->cloner;
    ir_graph *g = c->to;
    ir_node *trips = NULL, *progress = pass_progress(c, loop, part.transfer->region, &trips);
    int64_t lines = trips ? rough_ratio(ir_image(c, part.transfer->args[TRANSFER_COUNT]), trips) : 0;
    for (int64_t line = 0; line < lines && lines <= MOST_LINES_AT_ONCE; line++) {
        ir_node *number = ir_offset(g, ir_scaled(g, progress, lines), line);
        ir_node *args[] = {ir_image(c, part.transfer->args[TRANSFER_MEMORY]),
                           ir_plus(g, start_of(s, part), ir_scaled(g, number, line_elements(part.transfer)))};
        ir_add(g, &(ir_node){.kind = IR_PREFETCH, .first_lane_only = true, .count = PREFETCH_OPERANDS, .args = args});
    }
}

static bool spread_node(ir_cloner *c, ir_node *node)
{
    spreading *s = (spreading *)c;
    const ir_node *around = node->region->owner;
    if (around && around->kind == IR_LOOP) {
        vec_each (part, s->given[around->id])
            prefetch_run(s, around, *part);
        s->given[around->id].count = 0;
    }
    if (node->kind == IR_LOOP && node->loop->requests.lanes) {
        s->lanes = node->loop->requests.lanes;
        share_out(s, ir_body(node), (runs){0});
    }
    if (node->kind != IR_TRANSFER)
        return false;
    ir_node **args = ir_images(c, node->args, node->count);
    vec_each (part, s->given[node->id]) {
        args[TRANSFER_AHEAD_MEMORY] = ir_image(c, part->transfer->args[TRANSFER_MEMORY]);
        args[TRANSFER_AHEAD] = start_of(s, *part);
    }
    ir_remake(c, node, args);
    return true;
}

ir_graph *pass_spread_prefetches(arena *parent, const ir_graph *graph, const target *machine)
{
    (void)machine;
    spreading s = {.cloner.hook = spread_node};
    ir_clone_begin(&s.cloner, parent, graph, true);
    s.given = NEW_ARRAY(s.cloner.scratch, runs, graph->node_count);
    return ir_clone_finish(&s.cloner);
}
