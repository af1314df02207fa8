#include "ir/uses.h"

#include "ir/graph.h"

typedef struct use_search {
    arena *memory;
    ir_use_list *uses;
} use_search;

static void add_use(const use_search *search, const ir_node *value, ir_use use)
{
    vec_push(search->memory, search->uses[value->id], use);
    if (value->kind == IR_TRANSPOSE)
        add_use(search, value->args[0], use);
}

static void find_in(const use_search *search, ir_region *region)
{
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        for (int i = 0; node->kind != IR_TRANSPOSE && i < node->count; i++)
            add_use(search, node->args[i], (ir_use){node, region});
        for (int side = 0; side < ir_region_count(node); side++)
            find_in(search, node->regions[side]);
    }
    vec_each (result, region->results)
        add_use(search, *result, (ir_use){NULL, region});
}

ir_use_list *ir_find_uses(arena *memory, const ir_graph *graph)
{
    use_search search = {memory, NEW_ARRAY(memory, ir_use_list, graph->node_count)};
    find_in(&search, graph->body);
    return search.uses;
}

static ir_use lifted(ir_use use)
{
    return (ir_use){use.region->owner, use.region->parent};
}

ir_node *ir_use_statement(ir_use use, const ir_region *region)
{
    while (use.region->depth > region->depth)
        use = lifted(use);
    return use.region == region ? use.user : NULL;
}

bool ir_use_follows(ir_use use, const ir_node *statement)
{
    while (use.region != statement->region) {
        if (use.region->depth >= statement->region->depth)
            use = lifted(use);
        else
            statement = statement->region->owner;
    }
    return !use.user || use.user->position > statement->position;
}

ir_node *enclosing_loop(const ir_node *node)
{
    for (const ir_region *region = node->region; region->owner; region = region->parent)
        if (region->owner->kind == IR_LOOP)
            return region->owner;
    return NULL;
}

bool is_in_map(const ir_node *loop)
{
    while (loop && !ir_is_loop(loop, LOOP_MAP))
        loop = enclosing_loop(loop);
    return loop != NULL;
}

void ir_visit(const ir_region *region, ir_visitor *visit, void *context)
{
    vec_each (each, region->nodes) {
        visit(*each, context);
        for (int side = 0; side < ir_region_count(*each); side++)
            ir_visit((*each)->regions[side], visit, context);
    }
}

ir_node *ir_first(const ir_region *region)
{
    return region->nodes.count ? region->nodes.at[0] : NULL;
}

ir_node *ir_next(const ir_region *region, const ir_node *node)
{
    for (int side = 0;; node = node->region->owner) {
        for (; side < ir_region_count(node); side++)
            if (node->regions[side]->nodes.count)
                return node->regions[side]->nodes.at[0];
        if (node->position + 1 < node->region->nodes.count)
            return node->region->nodes.at[node->position + 1];
        if (node->region == region)
            return NULL;
        side = node->region == node->region->owner->regions[0] ? 1 : 2;
    }
}

int ir_region_size(const ir_region *region)
{
    int size = region->nodes.count;
    vec_each (each, region->nodes)
        for (int side = 0; side < ir_region_count(*each); side++)
            size += ir_region_size((*each)->regions[side]);
    return size;
}

bool ir_region_any(const ir_region *region, bool (*test)(const ir_node *node, const void *context), const void *context)
{
    vec_each (each, region->nodes) {
        if (test(*each, context))
            return true;
        for (int side = 0; side < ir_region_count(*each); side++)
            if (ir_region_any((*each)->regions[side], test, context))
                return true;
    }
    return false;
}

static bool is_of_kind(const ir_node *node, const void *kind)
{
    return node->kind == *(const ir_kind *)kind;
}

bool ir_region_has(const ir_region *region, ir_kind kind)
{
    return ir_region_any(region, is_of_kind, &kind);
}

int64_t ir_coefficient(const ir_node *value, const ir_node *atom)
{
    for (int i = 0; value->kind == IR_AFFINE && i < value->count; i++)
        if (value->args[i] == atom)
            return value->coefficients[i];
    return value == atom;
}

ir_node *ir_choice(const ir_node *node, ir_node **sides)
{
    const ir_node *branch = ir_branch_of(node);
    if (!branch && !ir_is_op(node, OP_SELECT))
        return NULL;
    for (int side = 0; side < 2; side++)
        sides[side] = branch ? branch->regions[side]->results.at[node->value.i] : node->args[1 + side];
    return (branch ? branch : node)->args[0];
}

ir_node *ir_next_state(const ir_node *loop, int state)
{
    const ir_region *body = ir_body(loop);
    ir_node *next = body->results.at[state], *sides[2] = {next, next};
    bool is_own_choice = loop->loop->kind == LOOP_WHILE && ir_choice(next, sides) == vec_last(body->results);
    return is_own_choice && sides[1] == ir_state(loop, state) && ir_encloses(sides[0]->region, body) ? sides[0] : next;
}

int ir_unit_step(const ir_node *loop, int state)
{
    const ir_node *next = ir_next_state(loop, state), *own = ir_state(loop, state);
    int64_t step = 0;
    if (next->kind == IR_AFFINE && next->count == 1 && ir_coefficient(next, own) == 1)
        step = next->value.i;
    else if (own->dtype == SCAN_I32 && (ir_is_op(next, OP_ADD) || ir_is_op(next, OP_SUB)) && next->args[0] == own &&
             next->args[1]->kind == IR_CONST)
        step = next->op == OP_ADD ? next->args[1]->value.i : -next->args[1]->value.i;
    return step == 1 || step == -1 ? (int)step : 0;
}

/* A window of constant length is over before the next lane has begun. */
ir_node *ir_level_to_align(const ir_node *loop, const bool *varies)
{
    for (int i = 0; loop->loop->kind == LOOP_WHILE && i < loop->loop->states; i++)
        if (varies[ir_initial(loop, i)->id] && ir_unit_step(loop, i))
            return ir_state(loop, i);
    bool counts = loop->loop->kind != LOOP_WHILE && loop->loop->dims == 1 &&
                  (!loop->loop->run.step || ir_is_const(loop->loop->run.step, 1));
    return counts && varies[loop->args[loop->loop->backward]->id] &&
                   !ir_differ_by_constant(ir_hi(loop, 0), ir_lo(loop, 0), &(int64_t){0})
               ? ir_index(loop, 0)
               : NULL;
}

bool ir_has_constant_indices(ir_use_list uses)
{
    vec_each (use, uses)
        if (use->user->kind == IR_TRANSFER || use->user->args[ACCESS_OFFSET]->kind != IR_CONST ||
            use->user->args[ACCESS_MASK]->lanes > 1)
            return false;
    return true;
}

static bool depends_on_data(const ir_node *value, int depth)
{
    bool depends =
        value->kind == IR_LOAD || value->kind == IR_RESULT || (value->kind == IR_PARAM && !ir_is_index(value));
    for (int i = 0; !depends && !ir_is_invariant(value) && i < value->count; i++)
        depends = depth == 0 || depends_on_data(value->args[i], depth - 1);
    return depends;
}

bool ir_depends_on_data(const ir_node *value)
{
    return depends_on_data(value, 4);
}

static bool comes_from_float(const ir_node *index, int depth)
{
    bool found = dtype_is_float(index->dtype);
    for (int i = ir_is_op(index, OP_SELECT); !found && depth > 0 && ir_is_pure(index) && i < index->count; i++)
        found = !ir_is_invariant(index->args[i]) && comes_from_float(index->args[i], depth - 1);
    return found;
}

bool ir_comes_from_float(const ir_node *index)
{
    return comes_from_float(index, 6);
}
