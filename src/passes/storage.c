/* Scratch is laid out like a stack that follows the regions, and within a region a dead buffer's memory goes to the
 * next one of its size. */
#include "ir/graph.h"
#include "ir/uses.h"
#include "passes/passes.h"

enum { MOST_STACK_BYTES = 32768, DEEPEST_COUNT = 8 };

typedef struct block {
    ir_node *bytes, *offset;
    int free_after; /* the position of its buffer's last use */
} block;

typedef struct assignment {
    ir_graph *graph;
    arena *memory;
    ir_use_list *uses;
    storage_plan plan;
    ir_node *thread_bytes;
    int64_t stack_bytes, largest_stack_buffer;
} assignment;

static int last_use(const assignment *a, const ir_node *buffer)
{
    const ir_use_list *uses = &a->uses[buffer->id];
    return uses->count ? ir_use_statement(vec_last(*uses), buffer->region)->position : buffer->position;
}

/* Whole cache lines, and one more, so that buffers of a round size do not fall on the same cache sets. */
static ir_node *padded(ir_graph *g, ir_node *bytes)
{
    return ir_scaled(
        g, ir_binary(g, OP_FLOOR_DIV, ir_offset(g, bytes, 2 * CACHE_LINE_BYTES - 1), ir_int(g, CACHE_LINE_BYTES)),
        CACHE_LINE_BYTES);
}

static bool fits_stack(assignment *a, const ir_node *bytes)
{
    bool fits = bytes->kind == IR_CONST && bytes->value.i <= a->largest_stack_buffer &&
                a->stack_bytes + bytes->value.i <= MOST_STACK_BYTES;
    a->stack_bytes += fits ? bytes->value.i : 0;
    return fits;
}

static ir_node *assign_region(assignment *a, const ir_region *region, buffer_home home, ir_node *start);

/* Does nothing unless `step` is a multiple of an automatic tile. `extent` may be NULL. */
static void plan_steps(assignment *a, ir_node *step, ir_node *extent, ir_node *bytes, bool parallel)
{
    ir_graph *g = a->graph;
    ir_sum terms;
    ir_sum_of(step, &terms);
    if (terms.count != 1 || terms.atoms[0]->kind != IR_SETTING || terms.atoms[0]->op != SETTING_TILE)
        return;
    extent = extent ? ir_ceil_div(g, extent, ir_int(g, terms.coefficients[0])) : NULL;
    vec_push(g->memory, a->plan.tiles, ((tile_plan){terms.atoms[0], extent, bytes, parallel}));
}

/* A collapsed loop has no tile in its step, but a count of tiles in its bound. Its other part feeds the threads. */
static void plan_counted_tiles(assignment *a, const ir_node *count, ir_node *bytes, int depth)
{
    ir_graph *g = a->graph;
    if (ir_is_op(count, OP_FLOOR_DIV) && ir_is_invariant(count))
        plan_steps(a, count->args[1], ir_offset(g, ir_minus(g, count->args[0], count->args[1]), 1), bytes, false);
    for (int i = 0; depth > 0 && ir_is_pure(count) && i < count->count; i++)
        plan_counted_tiles(a, count->args[i], bytes, depth - 1);
}

static void plan_tile(assignment *a, const ir_node *loop, ir_node *bytes)
{
    bool fixed = ir_has_fixed_range(loop, 0);
    plan_steps(a, loop->loop->run.step, fixed ? ir_extent(a->graph, ir_lo(loop, 0), ir_hi(loop, 0)) : NULL, bytes,
               loop->loop->run.parallel);
    if (fixed)
        plan_counted_tiles(a, ir_hi(loop, 0), bytes, DEEPEST_COUNT);
}

/* Returns the end of the memory that the regions within `node` use, from `start`. */
static ir_node *assign_within(assignment *a, const ir_node *node, buffer_home home, ir_node *start)
{
    ir_graph *g = a->graph;
    bool parallel = ir_is_parallel_loop(node);
    ir_node *first = parallel ? ir_int(g, 0) : start, *end = first;
    for (int side = 0; side < ir_region_count(node); side++) {
        ir_node *own = assign_region(a, node->regions[side], parallel ? HOME_THREAD : home, first);
        end = end == first ? own : own == first ? end : ir_binary(g, OP_MAX, end, own);
    }
    if (node->kind == IR_LOOP)
        plan_tile(a, node, ir_minus(g, end, first));
    a->plan.has_checks = a->plan.has_checks || node->kind == IR_CHECK;
    if (!parallel)
        return end;
    a->plan.has_parallel_loops = true;
    a->thread_bytes = ir_binary(g, OP_MAX, end, a->thread_bytes);
    return start;
}

static ir_node *assign_region(assignment *a, const ir_region *region, buffer_home home, ir_node *start)
{
    ir_graph *g = a->graph;
    VEC(block) blocks = {0};
    ir_node *next = start, *deepest = NULL;
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        if (node->kind != IR_BUFFER) {
            ir_node *end = assign_within(a, node, home, next);
            deepest = end == next ? deepest : deepest ? ir_binary(g, OP_MAX, deepest, end) : end;
            continue;
        }
        ir_node *bytes = ir_scaled(g, node->args[0], (int64_t)scan_dtype_size(node->dtype));
        node->buffer->home = fits_stack(a, bytes) ? HOME_STACK : home;
        if (node->buffer->home == HOME_STACK)
            continue;
        int chosen = 0;
        while (chosen < blocks.count &&
               (blocks.at[chosen].bytes != bytes || blocks.at[chosen].free_after > node->position))
            chosen++;
        if (chosen == blocks.count) {
            vec_push(a->memory, blocks, ((block){bytes, next, 0}));
            next = ir_plus(g, next, padded(g, bytes));
        }
        blocks.at[chosen].free_after = last_use(a, node);
        node->buffer->offset = blocks.at[chosen].offset;
    }
    return !deepest ? next : next == start ? deepest : ir_binary(g, OP_MAX, deepest, next);
}

int64_t pass_largest_stack_buffer(const target *machine)
{
    return machine->group_size ? machine->private_bytes
                               : 4 * (int64_t)machine->vector_registers * machine->vector_bytes;
}

storage_plan pass_assign_storage(ir_graph *graph, const target *machine)
{
    assignment a = {.graph = graph, .memory = arena_new(graph->memory), .thread_bytes = ir_int(graph, 0)};
    a.largest_stack_buffer = pass_largest_stack_buffer(machine);
    a.uses = ir_find_uses(a.memory, graph);
    a.plan.shared_bytes = assign_region(&a, graph->body, HOME_SHARED, ir_int(graph, 0));
    a.plan.thread_bytes = a.thread_bytes;
    a.plan.work = graph->body->results.at[0];
    arena_free(a.memory);
    return a.plan;
}
