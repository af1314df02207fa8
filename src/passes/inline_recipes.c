/* A recipe in place spills no vectors and knows its constants, but the compiler's time grows with each copy. So those
 * that run most often are written in place, up to a budget, and the rest call one shared copy. */
#include "ir/recipes.h"
#include "ir/uses.h"
#include "passes/passes.h"

/* In instructions. Besides this many, recipes may add a quarter to the rest of the code. That keeps the
 * growth of compile time to about a half. */
enum { FREE_INSTRUCTIONS = 300, HIGHEST_RANK = 9 };

typedef struct census {
    arena *memory;
    const target *machine;
    int64_t instructions;
    ir_nodes by_rank[HIGHEST_RANK + 1];
    recipe_place *places;
    const ir_node **first_power; /* by the id of its base */
} census;

static int64_t vector_count(const target *machine, const ir_node *node)
{
    return 1 + (dtype_bytes(node->dtype) * node->lanes - 1) / machine->vector_bytes;
}

/* Whether it is the masked copy of a loop's body, for the last vector. */
static bool is_remainder(const ir_region *region)
{
    const ir_node *branch = region->owner, *loop = branch->region->owner;
    return branch->kind == IR_IF && region == branch->regions[1] && branch == vec_last(branch->region->nodes) &&
           (ir_is_op(branch->args[0], OP_GE) || ir_is_op(branch->args[0], OP_AND)) && loop && loop->kind == IR_LOOP &&
           loop->loop->run.step && !ir_is_const(loop->loop->run.step, 1);
}

/* 0 in a remainder, and otherwise one more than the number of loops around it. */
static int rank_by_frequency(const ir_node *node)
{
    int rank = 1;
    for (const ir_region *region = node->region; region->owner; region = region->owner->region) {
        if (is_remainder(region))
            return 0;
        rank += region->owner->kind == IR_LOOP && rank < HIGHEST_RANK;
    }
    return rank;
}

/* The compiler merges equal logarithms, and folds or hoists that of an invariant base, but only if it sees them. */
static void note_power(census *all, const ir_node *power)
{
    const ir_node *base = power->args[0], **first = &all->first_power[base->id];
    if (ir_is_invariant(base->kind == IR_SPLAT ? base->args[0] : base))
        all->places[power->id] = RECIPE_SPLIT;
    else if (*first && ir_encloses((*first)->region, power->region))
        all->places[power->id] = all->places[(*first)->id] = RECIPE_SPLIT;
    else
        *first = power;
}

static void count_node(ir_node *node, void *context)
{
    census *all = context;
    all->instructions += vector_count(all->machine, node);
    if (node->kind != IR_OP || !op_has_recipe((ir_op)node->op, all->machine->math))
        return;
    int rank = rank_by_frequency(node);
    vec_push(all->memory, all->by_rank[rank], node);
    if (rank && node->count == 2)
        note_power(all, node);
}

/* Without fused multiply-add, a recipe is a row of calls of libm, and gains nothing in place. */
recipe_place *pass_inline_recipes(arena *memory, const ir_graph *graph, const target *machine)
{
    census all = {.memory = memory, .machine = machine, .places = NEW_ARRAY(memory, recipe_place, graph->node_count)};
    all.first_power = NEW_ARRAY(memory, const ir_node *, graph->node_count);
    ir_visit(graph->body, count_node, &all);
    int64_t left = machine->math & MATH_FUSED ? FREE_INSTRUCTIONS + all.instructions / 4 : 0;
    for (int rank = HIGHEST_RANK; rank >= 0; rank--) {
        vec_each (node, all.by_rank[rank]) {
            recipe_place *place = &all.places[(*node)->id];
            int64_t size =
                (int64_t)ir_node_cost(*node) * (ir_is_op(*node, OP_POW) ? 2 : 1); /* with its optional steps */
            int64_t cost = (size - (*place == RECIPE_SPLIT ? op_table[OP_LOG].cost : 0)) * vector_count(machine, *node);
            if (cost > left)
                continue;
            left -= cost;
            *place = RECIPE_IN_PLACE;
        }
    }
    return all.places;
}
