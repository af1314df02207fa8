/* A recipe in place spills no vectors and shares its logarithm, but the compiler's time grows with each copy. So the
 * most deeply nested ones are written in place, up to a budget, and the rest call one shared copy. */
#include "ir/recipes.h"
#include "ir/uses.h"
#include "passes/passes.h"

/* In instructions. Besides this many, recipes may add a quarter to the rest of the code. That keeps the
 * growth of compile time to about a half. */
enum { FREE_INSTRUCTIONS = 300, DEEPEST_COUNTED = 8 };

typedef struct census {
    arena *memory;
    const target *machine;
    int64_t instructions;
    ir_nodes by_depth[DEEPEST_COUNTED + 1];
} census;

static int64_t vector_count(const target *machine, const ir_node *node)
{
    return 1 + (dtype_bytes(node->dtype) * node->lanes - 1) / machine->vector_bytes;
}

static void count_node(ir_node *node, void *context)
{
    census *all = context;
    all->instructions += vector_count(all->machine, node);
    if (node->kind != IR_OP || !op_has_recipe((ir_op)node->op, all->machine->math))
        return;
    int depth = 0;
    for (const ir_node *loop = node; depth < DEEPEST_COUNTED && (loop = enclosing_loop(loop));)
        depth++;
    vec_push(all->memory, all->by_depth[depth], node);
}

/* Without fused multiply-add, a recipe is a row of calls of libm, and gains nothing in place. */
bool *pass_inline_recipes(arena *memory, const ir_graph *graph, const target *machine)
{
    bool *in_place = NEW_ARRAY(memory, bool, graph->node_count);
    bool *has_logarithm = NEW_ARRAY(memory, bool, graph->node_count);
    census all = {.memory = memory, .machine = machine};
    ir_visit(graph->body, count_node, &all);
    int64_t left = machine->math & MATH_FUSED ? FREE_INSTRUCTIONS + all.instructions / 4 : 0;
    for (int depth = DEEPEST_COUNTED; depth >= 0; depth--) {
        vec_each (node, all.by_depth[depth]) {
            bool is_power = (*node)->count == 2, *shares = &has_logarithm[(*node)->args[0]->id];
            int64_t cost = (ir_node_cost(*node) - (is_power && *shares ? op_table[OP_LOG].cost : 0)) *
                           vector_count(machine, *node);
            if (cost > left)
                continue;
            left -= cost;
            in_place[(*node)->id] = true;
            *shares = *shares || is_power;
        }
    }
    return in_place;
}
