/* Which values can differ between a loop's iterations. */
#include "ir/uses.h"
#include "passes/passes.h"

typedef struct analysis {
    bool *varies;
    ir_node *const *aligned;
    bool changed;
} analysis;

static void note(analysis *a, const ir_node *node, bool varies)
{
    a->changed = a->changed || (varies && !a->varies[node->id] && node->kind == IR_PARAM);
    a->varies[node->id] = a->varies[node->id] || varies;
}

bool pass_diverges(const ir_node *node, const bool *varies)
{
    if (ir_is_loop(node, LOOP_WHILE))
        return varies[vec_last(ir_body(node)->results)->id];
    return varies[node->args[0]->id] || (node->kind == IR_LOOP && varies[node->args[1]->id]);
}

static void analyse_region(analysis *a, const ir_region *region);

/* Lanes that stop at different times still count together, as long as they start together. */
static void analyse_loop(analysis *a, const ir_node *node)
{
    const ir_loop *loop = node->loop;
    bool starts_apart = a->varies[node->args[loop->backward]->id] ||
                        (loop->backward && !ir_is_const(loop->run.step, 1) && a->varies[ir_lo(node, 0)->id]);
    const ir_node *level = a->aligned ? a->aligned[node->id] : NULL;
    bool changed_before = a->changed;
    note(a, ir_index(node, 0), level ? level != ir_index(node, 0) : starts_apart);
    for (int i = 0; i < loop->states; i++)
        note(a, ir_state(node, i), level ? level != ir_state(node, i) : a->varies[ir_initial(node, i)->id]);
    a->changed = changed_before;
    analyse_region(a, ir_body(node));
    for (int i = 0; i < loop->states; i++) {
        note(a, ir_state(node, i), a->varies[ir_next_state(node, i)->id]);
        note(a, node->results[i], pass_diverges(node, a->varies) || a->varies[ir_state(node, i)->id]);
    }
}

static void analyse_region(analysis *a, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        bool varies = node->kind == IR_BUFFER;
        if (node->kind == IR_LOOP)
            analyse_loop(a, node);
        for (int side = 0; node->kind == IR_IF && side < 2; side++) {
            analyse_region(a, node->regions[side]);
            for (int i = 0; i < node->result_count; i++)
                note(a, node->results[i],
                     pass_diverges(node, a->varies) || a->varies[node->regions[side]->results.at[i]->id]);
        }
        /* The indices that only a check's message needs do not make it vary. */
        for (int i = 0; i < (node->kind == IR_CHECK ? CHECK_INDICES : node->count); i++)
            varies = varies || a->varies[node->args[i]->id];
        note(a, node, varies);
    }
}

void pass_find_varying(const ir_node *loop, bool *varies, ir_node *const *aligned)
{
    analysis a = {varies, aligned, true};
    varies[ir_index(loop, 0)->id] = true;
    while (a.changed) {
        a.changed = false;
        analyse_region(&a, ir_body(loop));
    }
}
