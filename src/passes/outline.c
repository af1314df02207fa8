#include "passes/outline.h"

#include "ir/uses.h"

int outline_part_weight = 2500;

enum { CALL_WEIGHT = 8, LOOP_WEIGHT = 40, BRANCH_WEIGHT = 6, STORE_WEIGHT = 12, SIZE_CLASSES = 64 };

typedef struct outlining {
    outline plan;
    arena *memory;
    const target *machine;
    const char *symbol;
    int counts[ROLE_PART + 1];
} outlining;

bool outline_recomputes(const ir_node *value)
{
    enum { MOST_TERMS = 4 };
    return value->kind == IR_SPLAT || value->kind == IR_IOTA ||
           (value->kind == IR_AFFINE && value->count <= MOST_TERMS) ||
           (value->kind == IR_BUFFER && value->buffer->home != HOME_STACK);
}

static int64_t element_bytes(const ir_node *value)
{
    return (int64_t)scan_dtype_size(value->dtype == SCAN_BOOL ? SCAN_I32 : value->dtype);
}

int64_t outline_slot_bytes(const ir_node *value)
{
    int64_t count = value->kind == IR_BUFFER ? value->args[0]->value.i : value->lanes, bytes = 4;
    while (bytes < count * element_bytes(value))
        bytes *= 2;
    return bytes;
}

static bool is_too_long(int64_t weight)
{
    return weight > 2 * (int64_t)outline_part_weight;
}

/* LLVM compares each store of a block with the others, unless their buffer has been lifted into registers. */
static int64_t own_weight(const outlining *o, const ir_node *node)
{
    const ir_node *value = node->kind == IR_WRITE ? node->args[WRITE_VALUE] : node;
    int64_t vectors = 1 + (element_bytes(value) * node->lanes - 1) / o->machine->vector_bytes;
    if (o->plan.recipes[node->id] != RECIPE_CALLED)
        return vectors * ir_node_cost(node);
    if (ir_region_count(node))
        return (node->kind == IR_LOOP ? LOOP_WEIGHT : BRANCH_WEIGHT) + node->result_count;
    if (node->kind != IR_READ && node->kind != IR_WRITE)
        return node->kind == IR_CHECK || node->kind == IR_TRANSFER ? CALL_WEIGHT : vectors;
    const ir_node *memory = node->args[ACCESS_MEMORY];
    bool on_stack = memory->kind == IR_BUFFER && memory->buffer->home == HOME_STACK;
    if (node->args[ACCESS_OFFSET]->lanes > 1)
        return 2 * (int64_t)node->lanes;
    return node->kind == IR_WRITE && !on_stack ? vectors * STORE_WEIGHT : vectors;
}

static void note_use(outlining *o, const ir_node *value, ir_use use)
{
    if (ir_is_invariant(value))
        return;
    const ir_node *statement = ir_use_statement(use, value->region);
    o->plan.homes[value->id].last_use = statement ? statement->position : value->region->nodes.count - 1;
    for (int i = 0; outline_recomputes(value) && i < value->count; i++)
        note_use(o, value->args[i], use);
}

/* Finds weights and last uses. Returns the weight that the region leaves in the function around it. */
static int64_t measure(outlining *o, ir_region *region)
{
    int64_t total = 0;
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        int64_t weight = own_weight(o, node);
        for (int i = 0; i < node->count; i++)
            note_use(o, node->args[i], (ir_use){node, region});
        for (int side = 0; side < ir_region_count(node); side++) {
            int64_t within = measure(o, node->regions[side]);
            weight += ir_is_parallel_loop(node) ? 0 : within;
        }
        total += o->plan.homes[node->id].weight = weight;
        o->plan.streams |= node->kind == IR_WRITE && node->lanes > 1 && !ir_is_const(node->args[WRITE_STREAMS], 0);
    }
    vec_each (result, region->results)
        note_use(o, *result, (ir_use){NULL, region});
    return is_too_long(total) ? total / outline_part_weight * CALL_WEIGHT : total;
}

/* By position, how many bytes of the region's values are live in front of that node. */
static int64_t *count_live(const outlining *o, const ir_region *region)
{
    int64_t *live = NEW_ARRAY(o->memory, int64_t, region->nodes.count + 1);
    vec_each (each, region->nodes) {
        for (int i = 0; i < ir_value_count(*each); i++) {
            const ir_node *value = ir_value(*each, i);
            int last_use = o->plan.homes[value->id].last_use;
            if (last_use > value->position && !outline_recomputes(value)) {
                live[value->position + 1] += outline_slot_bytes(value);
                live[last_use + 1] -= outline_slot_bytes(value);
            }
        }
    }
    for (int at = 1; at < region->nodes.count; at++)
        live[at] += live[at - 1];
    return live;
}

/* Of the ends that give a part from half of its weight to all of it, the one with the least that is live. */
static int end_of_part(const outlining *o, const ir_region *region, const int64_t *live, int first)
{
    int best = 0;
    int64_t weight = 0;
    for (int end = first + 1; end < region->nodes.count; end++) {
        weight += o->plan.homes[region->nodes.at[end - 1]->id].weight;
        if (2 * weight >= outline_part_weight && (!best || (weight <= outline_part_weight && live[end] <= live[best])))
            best = end;
        if (weight >= outline_part_weight)
            return best;
    }
    return region->nodes.count;
}

static int add_function(outlining *o, function_role role, int caller, const ir_region *region, int first, int end)
{
    bool in_parallel = role == ROLE_PARALLEL_LOOP || (role == ROLE_PART && o->plan.functions.at[caller].in_parallel);
    int number = ++o->counts[role];
    const char *name = role == ROLE_ENTRY
                           ? o->symbol
                           : arena_format(o->memory, "%s.%s%d", o->symbol, role == ROLE_PART ? "part" : "", number);
    vec_push(o->memory, o->plan.functions,
             ((code_function){role, name, number, region, first, end, .in_parallel = in_parallel}));
    return o->plan.functions.count - 1;
}

static void need(outlining *o, ir_node *value, int function)
{
    value_home *home = &o->plan.homes[value->id];
    if (ir_is_invariant(value) || home->function == function || home->has_slot)
        return;
    for (int i = 0; outline_recomputes(value) && i < value->count; i++)
        need(o, value->args[i], function);
    if ((home->has_slot = !outline_recomputes(value)))
        vec_push(o->memory, o->plan.functions.at[home->function].exported, value);
}

static void place_region(outlining *o, const ir_region *region, int function);

static void place_node(outlining *o, const ir_node *node, int function)
{
    value_home *homes = o->plan.homes;
    homes[node->id].function = function;
    o->plan.functions.at[function].weight += own_weight(o, node);
    for (int i = 0; i < node->count; i++)
        need(o, node->args[i], function);
    for (int i = 0; i < node->result_count; i++)
        homes[node->results[i]->id].function = function;
    if (ir_is_parallel_loop(node)) {
        function = homes[node->id].callee = add_function(o, ROLE_PARALLEL_LOOP, function, ir_body(node), 0, 0);
        need(o, ir_lo(node, 0), function);
    }
    for (int side = 0; side < ir_region_count(node); side++)
        place_region(o, node->regions[side], function);
}

static void place_region(outlining *o, const ir_region *region, int function)
{
    int64_t weight = 0;
    vec_each (param, region->params)
        o->plan.homes[(*param)->id].function = function;
    vec_each (node, region->nodes)
        weight += o->plan.homes[(*node)->id].weight;
    const int64_t *live = is_too_long(weight) ? count_live(o, region) : NULL;
    for (int at = 0; at < region->nodes.count;) {
        int end = live ? end_of_part(o, region, live, at) : region->nodes.count;
        int own = live ? add_function(o, ROLE_PART, function, region, at, end) : function;
        for (; at < end; at++)
            place_node(o, region->nodes.at[at], own);
        o->plan.functions.at[own].last = o->plan.functions.count - 1;
    }
    vec_each (result, region->results)
        need(o, *result, function);
    o->plan.functions.at[function].last = o->plan.functions.count - 1;
}

/* A slot is taken for the whole of the function that fills it and of the one that has its last use, so no function
 * sees a slot change that was filled before its call. */
static void assign_slots(outlining *o)
{
    outline *plan = &o->plan;
    VEC(int64_t) unused[2][SIZE_CLASSES] = {0};
    vec_each (function, plan->functions) {
        vec_each (value, function->exported) {
            value_home *home = &plan->homes[(*value)->id];
            int64_t bytes = outline_slot_bytes(*value), *end = &plan->record_bytes[function->in_parallel];
            __auto_type list = &unused[function->in_parallel][__builtin_ctzll((uint64_t)bytes)];
            int64_t alignment = bytes < CACHE_LINE_BYTES ? bytes : CACHE_LINE_BYTES;
            home->slot = list->count ? list->at[--list->count] : (*end + alignment - 1) & -alignment;
            *end = home->slot + bytes > *end ? home->slot + bytes : *end;
            int user = plan->homes[(*value)->region->nodes.at[home->last_use]->id].function;
            vec_push(o->memory, plan->functions.at[plan->functions.at[user].last].expired, *value);
        }
        vec_each (value, function->expired) {
            const value_home *home = &plan->homes[(*value)->id];
            bool record = plan->functions.at[home->function].in_parallel;
            vec_push(o->memory, unused[record][__builtin_ctzll((uint64_t)outline_slot_bytes(*value))], home->slot);
        }
    }
}

outline outline_code(arena *memory, const ir_graph *graph, const target *machine, const char *symbol)
{
    outlining o = {{.homes = NEW_ARRAY(memory, value_home, graph->node_count)}, memory, machine, symbol, {0}};
    o.plan.recipes = pass_inline_recipes(memory, graph, machine);
    measure(&o, graph->body);
    place_region(&o, graph->body, add_function(&o, ROLE_ENTRY, 0, graph->body, 0, 0));
    assign_slots(&o);
    int64_t weight = 0;
    for (int i = 0; i < o.plan.functions.count; i++) {
        weight += o.plan.functions.at[i].weight;
        if (weight >= outline_part_weight || i + 1 == o.plan.functions.count) {
            vec_push(memory, o.plan.module_ends, i + 1);
            weight = 0;
        }
    }
    return o.plan;
}
