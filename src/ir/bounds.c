/* Settles a program's checks once, before any rewriting. A rewrite adds a read only where it has proved it in
 * range, or under a test of its own, so what is shown here holds under every strategy. */
#include "ir/cursors.h"
#include "ir/graph.h"
#include "ir/program.h"

static void settle_region(scan_program *program, ir_facts *facts, const ir_region *region, bool *settled);

static void settle_loop(scan_program *program, ir_facts *facts, const ir_node *node, bool *settled)
{
    int known = facts->list.count, may_end_early = node->loop->kind == LOOP_WHILE;
    facts_assume_loop(facts, node);
    facts->unknown_loops += may_end_early;
    settle_region(program, facts, ir_body(node), settled);
    facts->unknown_loops -= may_end_early;
    facts->list.count = known;
    settle_cursors(program->graph, facts, node);
}

static void settle_region(scan_program *program, ir_facts *facts, const ir_region *region, bool *settled)
{
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        settled[node->id] = node->kind == IR_CHECK && !node->asserts &&
                            facts_settle_check(facts, node, program->memory, &program->violations);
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
    bool *settled = NEW_ARRAY(facts.memory, bool, program->graph->node_count); /* nodes are added only at the top */
    settle_region(program, &facts, program->graph->body, settled);
    ir_remove_nodes(program->graph, program->graph->body, settled);
    arena_free(facts.memory);
}
