/* The steps of a search: the arithmetic, loops and guards that lead to one check, in evaluation order. */
#include "ir/steps.h"

typedef struct search_writer {
    step_writer *w;
    int first, depth;
    const ir_node *nodes[SEARCH_MOST_STEPS];
} search_writer;

static int slot_of(search_writer *s, const ir_node *node);

/* Gives the step's slot, or -1. The operands from `read` on are only for the message. */
static int add_step(search_writer *s, const ir_node *node, call_step step, int count, int read,
                    ir_node *const *operands)
{
    int slots[AFFINE_MOST_TERMS];
    if (count > AFFINE_MOST_TERMS || ++s->depth > SEARCH_MOST_STEPS)
        return -1;
    for (int i = 0; i < count; i++) {
        if ((slots[i] = slot_of(s, operands[i])) < 0)
            return -1;
        call_step *operand = &s->w->steps.at[s->first + slots[i]];
        operand->value |= operand->kind == STEP_INDEX && i < read;
    }
    s->depth--;
    if ((step.slot = s->w->steps.count - s->first) == SEARCH_MOST_STEPS)
        return -1;
    s->nodes[step.slot] = node;
    steps_add(s->w, step, count, slots, step.kind == STEP_SUM ? node->coefficients : NULL);
    return step.slot;
}

static int slot_of(search_writer *s, const ir_node *node)
{
    for (int slot = 0; slot < s->w->steps.count - s->first; slot++)
        if (s->nodes[slot] == node)
            return slot;
    if (node->kind == IR_SETTING)
        return -1;
    if (ir_is_invariant(node))
        return add_step(s, node, (call_step){STEP_KNOWN, .dtype = node->dtype, .value = node->position}, 0, 0, NULL);
    if (ir_is_pure(node))
        return add_step(s, node, step_of_node(node), node->count, node->count, node->args);
    if (node->kind != IR_RESULT || node->args[0]->kind != IR_IF)
        return -1;
    /* Every operation is total, so a branch's result is a select. */
    const ir_node *branch = node->args[0];
    ir_node *operands[] = {branch->args[0], branch->regions[0]->results.at[node->value.i],
                           branch->regions[1]->results.at[node->value.i]};
    call_step select = {STEP_OPERATION, .dtype = node->dtype, .op = OP_SELECT, .from = node->dtype};
    return add_step(s, node, select, COUNT_OF(operands), COUNT_OF(operands), operands);
}

/* A while loop adds nothing: its body runs at least once, as far as the branch on its condition. */
static bool add_way_to(search_writer *s, const ir_region *region)
{
    const ir_node *owner = region->owner;
    if (!owner)
        return true;
    if (!add_way_to(s, owner->region))
        return false;
    if (owner->kind == IR_IF)
        return add_step(s, owner, (call_step){STEP_GUARD, .value = region == owner->regions[0]}, 1, 1, owner->args) >=
               0;
    for (int dim = 0; owner->loop->kind != LOOP_WHILE && dim < owner->loop->dims; dim++)
        if (add_step(s, ir_index(owner, dim), (call_step){STEP_INDEX, .dtype = SCAN_I64}, 2, 2,
                     (ir_node *[]){ir_lo(owner, dim), ir_hi(owner, dim)}) < 0)
            return false;
    return true;
}

step_range steps_add_search(step_writer *w, const ir_node *check)
{
    search_writer s = {w, w->steps.count, 0, {NULL}};
    int terms = w->terms.count;
    if (!add_way_to(&s, check->region) ||
        add_step(&s, check, (call_step){.kind = STEP_CHECK}, check->count, CHECK_INDICES, check->args) < 0) {
        w->steps.count = s.first;
        w->terms.count = terms;
    }
    for (int i = s.first; i < w->steps.count; i++)
        if (w->steps.at[i].kind == STEP_KNOWN)
            w->needed[w->steps.at[i].value] = true;
    return (step_range){s.first, w->steps.count};
}
