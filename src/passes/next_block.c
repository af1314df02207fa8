/* Prefetching across calls. A narrow block is read in strips, or backward, or where a search leads, and is over before
 * the processor has caught on. So while the host goes through an array of blocks, each strip of columns fetches its
 * share of the next block, in the order of the addresses. */
#include "base/table.h"
#include "ir/clone.h"
#include "passes/passes.h"

enum { USUAL_TRIPS = 50, LEAST_TRIPS = 8 };

typedef struct level_loop {
    const ir_node *loop;
    double cost;
} level_loop;

typedef struct lookahead {
    ir_cloner cloner;
    const ir_node *strips; /* an outermost loop, over vectors or tiles of columns */
    VEC(level_loop) level_loops;
    ir_nodes *given; /* by id of a loop: the arguments' memories that it fetches */
} lookahead;

/* The innermost loops whose iterations are known at the start of a call. Returns their cost. With `by_data` it also
 * takes those that only some columns run, or that end where the data says. */
static double find_level_loops(lookahead *ahead, const ir_region *region, double runs, bool by_data)
{
    double total = 0;
    vec_each (each, region->nodes) {
        const ir_node *loop = *each;
        int64_t trips = USUAL_TRIPS;
        if (loop->kind == IR_IF && (by_data || (!loop->regions[1]->nodes.count && !ir_depends_on_data(loop->args[0]))))
            total += find_level_loops(ahead, loop->regions[0], runs, by_data);
        if (!ahead->cloner.live[loop->id] || loop->kind != IR_LOOP)
            continue;
        bool is_fixed = ir_is_fixed_loop(loop), starts_alike = ir_is_invariant(loop->args[loop->loop->backward]);
        if (is_fixed && ir_hi(loop, 0)->kind == IR_CONST)
            ir_differ_by_constant(ir_hi(loop, 0), ir_lo(loop, 0), &trips);
        double cost = is_fixed ? find_level_loops(ahead, ir_body(loop), runs * (double)trips, by_data) : 0;
        if (!(cost > 0) && trips >= LEAST_TRIPS && !loop->loop->requests.unroll &&
            (is_fixed || (by_data && starts_alike))) {
            cost = runs * (double)trips * ir_region_cost(ir_body(loop));
            vec_push(ahead->cloner.scratch, ahead->level_loops, ((level_loop){loop, cost}));
        }
        total += cost;
    }
    return total;
}

/* Takes the arguments that are prefetched anyway, and gives each loop as many as suits its time. */
static void share_out(lookahead *ahead)
{
    const ir_region *body = ir_body(ahead->strips);
    table seen = {.memory = ahead->cloner.scratch};
    ir_nodes fields = {0};
    for (const ir_node *node = ir_first(body); node; node = ir_next(body, node))
        if (node->kind == IR_PREFETCH && node->args[ACCESS_MEMORY]->kind == IR_ARGUMENT &&
            ahead->cloner.from->arguments.at[node->args[ACCESS_MEMORY]->value.i]->rank > 1 &&
            table_add(&seen, node->args + ACCESS_MEMORY, sizeof *node->args))
            vec_push(ahead->cloner.scratch, fields, node->args[ACCESS_MEMORY]);
    ahead->level_loops.count = 0;
    double total = find_level_loops(ahead, body, 1, false), so_far = 0;
    total = total > 0 ? total : find_level_loops(ahead, body, 1, true);
    int next = 0;
    vec_each (each, ahead->level_loops)
        for (so_far += each->cost; next < fields.count && (next + 0.5) * total <= fields.count * so_far; next++)
            vec_push(ahead->cloner.scratch, ahead->given[each->loop->id], fields.at[next]);
}

static ir_node *elements_of(lookahead *ahead, const ir_node *memory)
{
    ir_cloner *c = &ahead->cloner;
    const ir_node *argument = c->to->arguments.at[memory->value.i];
    ir_node *count = ir_int(c->to, 1);
    for (int axis = 0; axis < argument->rank; axis++)
        count = ir_times(c->to, count, ir_minus(c->to, ir_hi(argument, axis), ir_lo(argument, axis)));
    return count;
}

static ir_node *part_of(ir_graph *g, ir_node *whole, ir_node *parts)
{
    return ir_ceil_div(g, whole, ir_binary(g, OP_MAX, parts, ir_int(g, 1)));
}

/* Fetches one iteration's share of each field that is like the first, and leaves the others in the list. */
static void prefetch_alike(lookahead *ahead, const ir_node *loop, ir_nodes *fields)
{
    ir_cloner *c = &ahead->cloner;
    ir_graph *g = c->to;
    scan_dtype dtype = fields->at[0]->dtype;
    ir_node *block = elements_of(ahead, fields->at[0]), *lo = ir_image(c, ir_lo(ahead->strips, 0));
    ir_node *columns = ir_minus(g, ir_image(c, ir_hi(ahead->strips, 0)), lo), *column = part_of(g, block, columns);
    /* A loop whose length is not known is taken to go through half of the levels. */
    ir_node *trips = part_of(g, column, ir_int(g, 2)),
            *progress = pass_progress(c, loop, ir_body(ahead->strips), &trips);
    int lanes = ahead->strips->loop->requests.lanes;
    ir_node *width =
        ir_binary(g, OP_MIN, columns, lanes ? ir_int(g, lanes) : ir_image(c, ahead->strips->loop->run.step));
    ir_node *bounds[] = {ir_int(g, 0), part_of(g, ir_times(g, column, width), trips)};
    ir_node *strip = ir_times(g, ir_minus(g, ir_image(c, ir_index(ahead->strips, 0)), lo), column);
    ir_node *start = ir_plus(g, ir_plus(g, block, strip), ir_times(g, progress, bounds[1]));
    ir_node *offset = ir_plus(g, start, ir_open_loop(g, bounds[0], bounds[1]));
    int left = 0;
    vec_each (field, *fields) {
        ir_node *args[] = {ir_image(c, *field), offset};
        if ((*field)->dtype == dtype && elements_of(ahead, *field) == block)
            ir_add(g, &(ir_node){.kind = IR_PREFETCH, .first_lane_only = true, .count = COUNT_OF(args), .args = args});
        else
            fields->at[left++] = *field;
    }
    fields->count = left;
    ir_close_loop(g, (ir_loop){.run.step = ir_int(g, CACHE_LINE_BYTES / (int)scan_dtype_size(dtype))}, bounds, NULL);
}

static bool add_lookahead(ir_cloner *c, ir_node *node)
{
    lookahead *ahead = (lookahead *)c;
    const ir_node *around = node->region->owner;
    if (around && ahead->given[around->id].count) {
        ir_open(c->to);
        while (ahead->given[around->id].count)
            prefetch_alike(ahead, around, &ahead->given[around->id]);
        ir_close_if(c->to, ir_setting_node(c->to, SETTING_CONSECUTIVE, 0), NULL, NULL, 0);
    }
    if (!around && ir_is_fixed_loop(node)) {
        ahead->strips = node;
        share_out(ahead);
    }
    return false;
}

ir_graph *pass_prefetch_next_block(arena *parent, const ir_graph *graph, const target *machine)
{
    lookahead ahead = {.cloner.hook = machine->group_size ? NULL : add_lookahead};
    ir_clone_begin(&ahead.cloner, parent, graph, true);
    ahead.given = NEW_ARRAY(ahead.cloner.scratch, ir_nodes, graph->node_count);
    return ir_clone_finish(&ahead.cloner);
}
