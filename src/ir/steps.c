#include "ir/steps.h"

step_writer step_writer_for(arena *memory, const ir_graph *graph)
{
    return (step_writer){memory, graph, .needed = NEW_ARRAY(memory, bool, graph->top->nodes.count)};
}

int steps_need(step_writer *w, const ir_node *node)
{
    if (node)
        w->needed[node->position] = true;
    return node ? node->position : -1;
}

void steps_need_operands(step_writer *w)
{
    const ir_nodes *top = &w->graph->top->nodes;
    for (int slot = top->count - 1; slot >= 0; slot--)
        for (int i = 0; w->needed[slot] && i < top->at[slot]->count; i++)
            steps_need(w, top->at[slot]->args[i]);
}

bool is_frame_value(const ir_node *node)
{
    return ir_is_pure(node) || node->kind == IR_CONST || node->kind == IR_SIZE || node->kind == IR_SETTING ||
           (node->kind == IR_ARGUMENT && !node->is_memory);
}

static step_kind kind_of_setting(ir_setting setting)
{
    switch (setting) {
    case SETTING_WHILE_LIMIT: return STEP_WHILE_LIMIT;
    case SETTING_STRIDE: return STEP_STRIDE;
    case SETTING_TILE: return STEP_TILE;
    case SETTING_STREAM: return STEP_STREAMS;
    case SETTING_CONSECUTIVE: return STEP_CONSTANT; /* until the launch, so no step may read it */
    case SETTING_THREADS: return STEP_THREADS;
    }
    fail(SCAN_ERROR_INTERNAL, "there is no setting %d", (int)setting);
}

call_step step_of_node(const ir_node *node)
{
    call_step step = {.slot = node->position, .dtype = node->dtype, .value = node->value.i};
    if (node->kind == IR_OP || node->kind == IR_CAST) {
        step.kind = node->kind == IR_OP ? STEP_OPERATION : STEP_CAST;
        step.op = node->kind == IR_OP ? (scalar_op)node->op : step.op;
        step.from = node->args[node->count - 1]->dtype;
    } else if (is_frame_value(node)) {
        step.kind = node->kind == IR_AFFINE     ? STEP_SUM
                    : node->kind == IR_SIZE     ? STEP_SIZE
                    : node->kind == IR_ARGUMENT ? STEP_SCALAR
                    : node->kind == IR_SETTING  ? kind_of_setting((ir_setting)node->op)
                                                : STEP_CONSTANT;
    } else {
        fail(SCAN_ERROR_INTERNAL, "a call cannot evaluate a node of kind %d at its start", (int)node->kind);
    }
    return step;
}

void steps_add(step_writer *w, call_step step, int count, const int *slots, const int64_t *factors)
{
    step.first_term = w->terms.count;
    step.term_count = count;
    for (int i = 0; i < count; i++)
        vec_push(w->memory, w->terms, ((step_term){slots[i], factors ? factors[i] : 0}));
    vec_push(w->memory, w->steps, step);
}

step_range steps_add_values(step_writer *w, const bool *chosen)
{
    int first = w->steps.count, slots[AFFINE_MOST_TERMS];
    vec_each (each, w->graph->top->nodes) {
        const ir_node *node = *each;
        if (!chosen[node->position] || !is_frame_value(node))
            continue;
        for (int i = 0; i < node->count; i++)
            slots[i] = node->args[i]->position;
        steps_add(w, step_of_node(node), node->count, slots, node->kind == IR_AFFINE ? node->coefficients : NULL);
    }
    return (step_range){first, w->steps.count};
}

static scalar apply_step(const call_step *step, const scalar *operands)
{
    return step->kind == STEP_CAST ? scalar_cast(operands[0], step->from, step->dtype)
                                   : op_evaluate(step->op, step->from, operands);
}

step_table steps_table(const step_writer *w)
{
    static const call_step no_steps[1];
    static const step_term no_terms[1];
    return (step_table){w->steps.count ? w->steps.at : no_steps,
                        w->terms.count ? w->terms.at : no_terms,
                        w->steps.count,
                        w->terms.count,
                        w->graph->top->nodes.count,
                        apply_step};
}
