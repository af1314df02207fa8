/* A barrier goes wherever a work-item could touch memory that another has written since the last one, or write what
 * another has read. Memory is told apart by buffer or argument, and not by element. */
#include "ir/uses.h"
#include "passes/device/device.h"

/* Two accesses by the first item are in order, and so are two in which each item keeps to its own column. */
typedef enum accessor { BY_ANY_ITEM, BY_FIRST_ITEM, BY_OWNER } accessor;

typedef struct memory_access {
    const ir_node *memory;
    accessor by;
    bool writes;
} memory_access;

typedef VEC(memory_access) access_set;

/* What some code touches before its first barrier, and after its last. */
typedef struct summary {
    access_set first, last;
    bool has_barrier; /* on every path */
} summary;

typedef struct analysis {
    arena *memory;
    barrier_marks marks;
    const ir_node *kernel, *item_loop;
    access_set found;
} analysis;

static void add_access(analysis *a, access_set *list, memory_access added)
{
    vec_each (each, *list)
        if (each->memory == added.memory && each->by == added.by && each->writes == added.writes)
            return;
    vec_push(a->memory, *list, added);
}

static void add_accesses(analysis *a, access_set *list, const access_set *added)
{
    vec_each (each, *added)
        add_access(a, list, *each);
}

/* With `within` set, only memory that is made in that region counts. */
static bool conflict(const access_set *earlier, const access_set *later, const ir_region *within)
{
    vec_each (x, *earlier)
        vec_each (y, *later)
            if (x->memory == y->memory && (x->writes || y->writes) && (x->by != y->by || x->by == BY_ANY_ITEM) &&
                (!within || ir_encloses(within, x->memory->region)))
                return true;
    return false;
}

static void note_access(analysis *a, const ir_node *memory, bool writes, accessor in_group)
{
    if (memory->kind == IR_BUFFER && (memory->buffer->home == HOME_STACK || memory->buffer->home == HOME_THREAD))
        return;
    accessor by = !a->item_loop ? in_group : device_is_own_block(a->item_loop) ? BY_OWNER : BY_ANY_ITEM;
    bool is_tile = memory->kind == IR_BUFFER && ir_encloses(ir_body(a->kernel), memory->region);
    add_access(a, &a->found, (memory_access){memory, by == BY_OWNER && is_tile ? BY_ANY_ITEM : by, writes});
}

static void note_accesses(ir_node *node, void *context)
{
    if (node->kind == IR_READ || node->kind == IR_WRITE) {
        note_access(context, node->args[ACCESS_MEMORY], node->kind == IR_WRITE,
                    node->kind == IR_WRITE ? BY_FIRST_ITEM : BY_ANY_ITEM);
    } else if (node->kind == IR_TRANSFER) {
        note_access(context, node->args[TRANSFER_MEMORY], node->outward, BY_FIRST_ITEM);
        note_access(context, node->args[TRANSFER_TILE], !node->outward, BY_FIRST_ITEM);
    }
}

static summary analyse_region(analysis *a, const ir_region *region);

static summary analyse_statement(analysis *a, ir_node *node)
{
    summary whole = {0};
    if (!ir_region_count(node) || device_is_spread(node, SPREAD_ITEMS)) {
        a->found = (access_set){0};
        a->item_loop = node->kind == IR_LOOP ? node : NULL;
        if (a->item_loop)
            ir_visit(ir_body(node), note_accesses, a);
        else
            note_accesses(node, a);
        whole.first = whole.last = a->found;
        return whole;
    }
    for (int side = 0; side < ir_region_count(node); side++) {
        summary own = analyse_region(a, node->regions[side]);
        add_accesses(a, &whole.first, &own.first);
        if (node->kind == IR_LOOP && conflict(&own.last, &own.first, node == a->kernel ? ir_body(node) : NULL))
            a->marks.at_end[node->id] = true;
        else
            add_accesses(a, &whole.last, &own.last);
    }
    return whole;
}

static summary analyse_region(analysis *a, const ir_region *region)
{
    summary whole = {0};
    vec_each (node, region->nodes) {
        summary own = analyse_statement(a, *node);
        if (conflict(&whole.last, &own.first, NULL)) {
            whole.has_barrier = a->marks.before[(*node)->id] = true;
            whole.last.count = 0;
        }
        if (!whole.has_barrier)
            add_accesses(a, &whole.first, &own.first);
        add_accesses(a, &whole.last, &own.last);
    }
    return whole;
}

/* A kernel's iterations write only their own elements, so from one to the next only its own buffers matter. */
static void analyse_kernel(ir_node *node, void *context)
{
    analysis *a = context;
    if (device_is_spread(node, SPREAD_GROUPS))
        analyse_statement(a, (ir_node *)(a->kernel = node));
}

barrier_marks pass_find_barriers(arena *memory, const ir_graph *graph)
{
    analysis a = {.memory = memory,
                  .marks = {NEW_ARRAY(memory, bool, graph->node_count), NEW_ARRAY(memory, bool, graph->node_count)}};
    ir_visit(graph->body, analyse_kernel, &a);
    return a.marks;
}
