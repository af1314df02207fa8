/* Settles a program's checks once, before any rewriting. A rewrite may evaluate fewer reads than the program as
 * written, never others, so what is shown here holds under every strategy. */
#include "ir/graph.h"
#include "ir/program.h"

static void settle_region(scan_program *program, ir_facts *facts, const ir_region *region, bool *settled);

static void settle_loop(scan_program *program, ir_facts *facts, const ir_node *node, bool *settled)
{
    int known = facts->list.count, may_end_early = node->loop->kind == LOOP_WHILE;
    if (node->loop->shortest)
        facts_assume_at_most(facts, ir_lo(node, 0), ir_hi(node, 0), -node->loop->shortest);
    for (int dim = 0; !may_end_early && dim < node->loop->dims; dim++)
        facts_assume_within(facts, ir_index(node, dim), ir_lo(node, dim), ir_hi(node, dim));
    facts->unknown_loops += may_end_early;
    settle_region(program, facts, ir_body(node), settled);
    facts->unknown_loops -= may_end_early;
    facts->list.count = known;
}

static void settle_region(scan_program *program, ir_facts *facts, const ir_region *region, bool *settled)
{
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        settled[node->id] =
            node->kind == IR_CHECK && facts_settle_check(facts, node, program->memory, &program->violations);
        if (node->kind == IR_LOOP)
            settle_loop(program, facts, node, settled);
        for (int side = 0; node->kind == IR_IF && side < 2; side++) {
            facts_assume(facts, node->args[0], side == 0);
            settle_region(program, facts, node->regions[side], settled);
            facts->list.count--;
        }
    }
}

void program_settle_checks(scan_program *program)
{
    ir_facts facts = {.memory = arena_new(program->memory)};
    bool *settled = NEW_ARRAY(facts.memory, bool, program->graph->node_count);
    settle_region(program, &facts, program->graph->body, settled);
    ir_remove_nodes(program->graph, program->graph->body, settled);
    arena_free(facts.memory);
}
