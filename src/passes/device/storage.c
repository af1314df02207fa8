/* A kernel's buffers go to registers or local memory while the device's budgets last, and otherwise to scratch.
 * There the work-items' elements alternate, so a range of it is reused only for elements of the same type. */
#include "ir/graph.h"
#include "ir/uses.h"
#include "passes/device/device.h"

/* A compiler keeps only the live elements of an array whose indices are constants, and what it must spill costs no more
 * than scratch would. So such arrays have a larger budget, of their own. */
enum { WORD_BYTES = 8, REGISTER_ARRAY_BYTES = 4096 };

typedef struct range {
    ir_node *count, *offset;
    scan_dtype dtype;
    const ir_region *taken_in; /* NULL while it is free */
} range;

typedef struct placing {
    ir_graph *graph;
    arena *memory;
    const target *machine;
    ir_use_list *uses;
    storage_plan plan;

    /* Of the kernel that is being placed. */
    const ir_node *kernel, *item_loop;
    VEC(range) ranges;
    ir_node *item_bytes;
    int64_t register_bytes, private_bytes, local_bytes;
} placing;

bool device_starts_kernels(const ir_node *node)
{
    bool found = ir_is_parallel_loop(node);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (each, node->regions[side]->nodes)
            found = found || device_starts_kernels(*each);
    return found;
}

bool device_runs_on_host(const ir_region *region)
{
    const ir_node *owner = region->owner;
    return !owner || (!ir_is_parallel_loop(owner) && device_starts_kernels(owner));
}

/* Gives `count` elements from `*end`, which moves on by whole words. */
static ir_node *take(placing *p, ir_node **end, ir_node *count, scan_dtype dtype)
{
    ir_graph *g = p->graph;
    ir_node *start = *end, *bytes = ir_scaled(g, count, (int64_t)scan_dtype_size(dtype));
    if (scan_dtype_size(dtype) < WORD_BYTES)
        bytes = ir_scaled(g, ir_binary(g, OP_FLOOR_DIV, ir_offset(g, bytes, WORD_BYTES - 1), ir_int(g, WORD_BYTES)),
                          WORD_BYTES);
    *end = ir_plus(g, start, bytes);
    return start;
}

static bool fits(const ir_node *buffer, int64_t *used, int budget)
{
    const ir_node *count = buffer->args[0];
    if (count->kind != IR_CONST || count->value.i > budget)
        return false;
    int64_t bytes = count->value.i * (int64_t)scan_dtype_size(buffer->dtype);
    bool has_room = *used + bytes <= budget;
    *used += has_room ? bytes : 0;
    return has_room;
}

static void place_for_item(placing *p, ir_node *node)
{
    int chosen = 0;
    while (chosen < p->ranges.count && (p->ranges.at[chosen].taken_in || p->ranges.at[chosen].dtype != node->dtype ||
                                        p->ranges.at[chosen].count != node->args[0]))
        chosen++;
    if (chosen == p->ranges.count)
        vec_push(p->memory, p->ranges,
                 ((range){node->args[0], take(p, &p->item_bytes, node->args[0], node->dtype), node->dtype, NULL}));
    p->ranges.at[chosen].taken_in = node->region;
    node->buffer->home = HOME_THREAD;
    node->buffer->offset = p->ranges.at[chosen].offset;
}

static void place_for_group(placing *p, ir_node *node)
{
    node->buffer->home = fits(node, &p->local_bytes, p->machine->local_bytes) ? HOME_LOCAL : HOME_GROUP;
    if (node->buffer->home == HOME_LOCAL)
        return;
    ir_node *share = ir_ceil_div(p->graph, node->args[0], ir_int(p->graph, device_group_size(p->kernel, p->machine)));
    node->buffer->offset = take(p, &p->item_bytes, share, node->dtype);
}

static bool fits_item(placing *p, const ir_node *node)
{
    return (ir_has_constant_indices(p->uses[node->id]) && fits(node, &p->register_bytes, REGISTER_ARRAY_BYTES)) ||
           fits(node, &p->private_bytes, p->machine->private_bytes);
}

/* Outside the parallel loops, what a processor would put in shared scratch stays there. */
static void place_buffer(placing *p, ir_node *node, bool on_host)
{
    if (p->kernel && device_is_spread(p->kernel, SPREAD_GROUPS) && !p->item_loop && !node->buffer->by_item) {
        place_for_group(p, node);
    } else if (!on_host && fits_item(p, node)) {
        node->buffer->home = HOME_STACK;
    } else if (p->kernel) {
        place_for_item(p, node);
    } else if (node->buffer->home == HOME_STACK) {
        ir_node *end = (ir_node *)p->plan.shared_bytes;
        node->buffer->home = HOME_SHARED;
        node->buffer->offset = take(p, &end, node->args[0], node->dtype);
        p->plan.shared_bytes = end;
    }
}

static void place_region(placing *p, const ir_region *region);

static void place_within(placing *p, const ir_node *node)
{
    bool is_kernel = ir_is_parallel_loop(node), takes_items = device_is_spread(node, SPREAD_ITEMS);
    if (takes_items && (!p->kernel || !device_is_spread(p->kernel, SPREAD_GROUPS) || p->item_loop))
        fail(SCAN_ERROR_STRATEGY, "mapLocal has given loop '%s' a group's work-items, but %s",
             ir_index(node, 0)->name ? ir_index(node, 0)->name : "",
             p->item_loop ? "a loop around it has them too" : "it is not inside a loop over work-groups");
    if (is_kernel) {
        p->kernel = node;
        p->ranges.count = 0;
        p->item_bytes = ir_int(p->graph, 0);
        p->local_bytes = 0;
    }
    p->item_loop = takes_items ? node : p->item_loop;
    for (int side = 0; side < ir_region_count(node); side++)
        place_region(p, node->regions[side]);
    p->item_loop = takes_items ? NULL : p->item_loop;
    if (is_kernel) {
        p->kernel = NULL;
        p->plan.thread_bytes = ir_binary(p->graph, OP_MAX, p->item_bytes, (ir_node *)p->plan.thread_bytes);
    }
}

static void place_region(placing *p, const ir_region *region)
{
    bool on_host = !p->kernel && device_runs_on_host(region);
    int64_t register_bytes = p->register_bytes, private_bytes = p->private_bytes;
    vec_each (node, region->nodes) {
        if ((*node)->kind == IR_BUFFER)
            place_buffer(p, *node, on_host);
        else
            place_within(p, *node);
    }
    p->register_bytes = register_bytes;
    p->private_bytes = private_bytes;
    vec_each (each, p->ranges)
        each->taken_in = each->taken_in == region ? NULL : each->taken_in;
}

storage_plan pass_assign_device_storage(ir_graph *graph, const target *machine)
{
    placing p = {.graph = graph, .machine = machine, .plan = pass_assign_storage(graph, machine)};
    p.memory = arena_new(graph->memory);
    p.uses = ir_find_uses(p.memory, graph);
    p.plan.thread_bytes = ir_int(graph, 0);
    place_region(&p, graph->body);
    arena_free(p.memory);
    return p.plan;
}
