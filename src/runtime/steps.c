#include "runtime/descriptor.h"

scalar step_compute(const step_table *table, const call_step *step, const scalar *frame)
{
    const step_term *terms = &table->terms[step->first_term];
    scalar result = {step->value}, x[OP_MOST_OPERANDS] = {{0}};
    if (step->kind == STEP_SUM) {
        for (int i = 0; i < step->term_count; i++)
            result.i = (int64_t)((uint64_t)result.i + (uint64_t)terms[i].factor * (uint64_t)frame[terms[i].slot].i);
        return result;
    }
    for (int i = 0; i < step->term_count; i++)
        x[i] = frame[terms[i].slot];
    if (step->kind == STEP_OPERATION && step->op == OP_SELECT)
        return x[x[0].i ? 1 : 2];
    if (step->kind == STEP_OPERATION && !dtype_is_float(step->from) &&
        integer_apply(step->op, step->from, x[0].i, x[1].i, &result.i))
        return result;
    return table->apply(step, x);
}

static int64_t stride_numbered(const step_inputs *inputs, int64_t number)
{
    int64_t strides[SCAN_MAX_RANK];
    layout_strides(inputs->code->layouts, inputs->args, inputs->code->signature->parameter_count,
                   (int)(number / SCAN_MAX_RANK), strides);
    return strides[number % SCAN_MAX_RANK];
}

void steps_evaluate(const step_table *table, step_range range, const step_inputs *inputs, scalar *frame)
{
    for (const call_step *step = table->steps + range.first; step < table->steps + range.end; step++) {
        scalar *slot = &frame[step->slot];
        switch (step->kind) {
        case STEP_CONSTANT: slot->i = step->value; break;
        case STEP_SIZE: slot->i = inputs->sizes[step->value]; break;
        case STEP_SCALAR: *slot = scalar_load(inputs->args[step->value].data, 0, step->dtype); break;
        case STEP_STRIDE: slot->i = stride_numbered(inputs, step->value); break;
        case STEP_WHILE_LIMIT: slot->i = inputs->code->limits.while_limit; break;
        case STEP_TILE: slot->i = WIDEST_TILE; break;
        case STEP_STREAMS: slot->i = inputs->streams; break;
        case STEP_THREADS: slot->i = inputs->threads; break;
        case STEP_SUM:
        case STEP_OPERATION:
        case STEP_CAST: *slot = step_compute(table, step, frame); break;
        case STEP_ADDRESS:
        case STEP_INEQUALITY:
        case STEP_KNOWN:
        case STEP_INDEX:
        case STEP_GUARD:
        case STEP_CHECK: break;
        }
    }
}
