#include "driver/descriptor.h"

#include "ir/steps.h"

static bool is_address(const ir_node *node)
{
    return node->kind == IR_ARGUMENT && node->is_memory;
}

static void describe_storage(call_code *code, step_writer *w, const storage_plan *storage, bool on_gpu)
{
    code->shared_bytes = steps_need(w, storage->shared_bytes);
    code->thread_bytes = steps_need(w, storage->thread_bytes);
    code->work = steps_need(w, storage->has_parallel_loops && !on_gpu ? storage->work : NULL);
    code->has_checks = storage->has_checks;
    code->tile_count = on_gpu ? 0 : storage->tiles.count;
    call_tile *tiles = NEW_ARRAY(w->memory, call_tile, code->tile_count);
    for (int i = 0; i < code->tile_count; i++) {
        const tile_plan *tile = &storage->tiles.at[i];
        tiles[i] = (call_tile){steps_need(w, tile->width), steps_need(w, tile->bytes), steps_need(w, tile->extent),
                               tile->parallel};
    }
    code->tiles = tiles;
}

static step_range describe_addresses(step_writer *w)
{
    int first = w->steps.count, starts[SCAN_MAX_RANK];
    vec_each (each, w->graph->top->nodes) {
        if (!is_address(*each))
            continue;
        const ir_node *argument = w->graph->arguments.at[(*each)->value.i];
        bool starts_at_zero = true;
        for (int axis = 0; axis < argument->rank; axis++) {
            starts[axis] = steps_need(w, ir_lo(argument, axis));
            starts_at_zero = starts_at_zero && ir_is_const(ir_lo(argument, axis), 0);
        }
        steps_add(w, (call_step){STEP_ADDRESS, (*each)->position, (*each)->dtype, .value = (*each)->value.i},
                  starts_at_zero ? 0 : argument->rank, starts, NULL);
    }
    return (step_range){first, w->steps.count};
}

/* The scalars that the checks read, and those that the plan has needed so far. */
static const bool *find_deciding(step_writer *w, const call_signature *signature)
{
    bool *decides = NEW_ARRAY(w->memory, bool, signature->parameter_count);
    for (int number = 0; number < signature->parameter_count; number++)
        decides[number] = signature->parameters[number].is_bound;
    for (int i = signature->values.first; i < signature->values.end; i++)
        if (signature->table.steps[i].kind == STEP_SCALAR)
            decides[signature->table.steps[i].value] = true;
    steps_need_operands(w);
    vec_each (node, w->graph->top->nodes)
        if ((*node)->kind == IR_ARGUMENT && !is_address(*node) && w->needed[(*node)->position])
            decides[(*node)->value.i] = true;
    return decides;
}

/* Code has its constants in itself, so the frame gets only those that other steps read. */
static void describe_values(call_code *code, step_writer *w)
{
    const ir_nodes *top = &w->graph->top->nodes;
    bool *inputs = NEW_ARRAY(w->memory, bool, top->count), *early = NEW_ARRAY(w->memory, bool, top->count);
    bool *late = NEW_ARRAY(w->memory, bool, top->count);
    code->consecutive = -1;
    vec_each (node, *top) {
        w->needed[(*node)->position] |= (*node)->kind != IR_CONST && is_frame_value(*node);
        code->consecutive =
            (*node)->kind == IR_SETTING && (*node)->op == SETTING_CONSECUTIVE ? (*node)->position : code->consecutive;
    }
    steps_need_operands(w);
    for (int slot = 0; slot < top->count; slot++) {
        const ir_node *node = top->at[slot];
        late[slot] = node->kind == IR_ARGUMENT && !code->decides[node->value.i];
        for (int i = 0; i < node->count; i++)
            late[slot] = late[slot] || late[node->args[i]->position];
        (ir_is_pure(node) ? early : inputs)[slot] = w->needed[slot] && !late[slot];
    }
    code->inputs = steps_add_values(w, inputs);
    code->early = steps_add_values(w, early);
    code->late = steps_add_values(w, late);
}

/* A GPU has tiles as wide as a group, as many threads, and no streaming stores. */
static void fix_for_gpu(call_step *step, const target *machine)
{
    if (step->kind != STEP_TILE && step->kind != STEP_THREADS && step->kind != STEP_STREAMS)
        return;
    step->value = step->kind == STEP_STREAMS ? 0 : machine->group_size;
    step->kind = STEP_CONSTANT;
}

const call_code *describe_code(arena *memory, const compilation *job, const array_layout *layouts)
{
    const target *machine = job->settings->machine;
    step_writer w = step_writer_for(memory, job->loops);
    call_code *code = NEW(memory, call_code);
    *code = (call_code){.signature = &job->program->signature,
                        .layouts = COPY_ARRAY(memory, layouts, job->program->arguments.count),
                        .limits = {job->settings->while_limit, job->settings->most_scratch_bytes, host_tile_bytes(),
                                   host_last_cache_bytes()}};
    describe_storage(code, &w, &job->storage, machine->group_size > 0);
    code->addresses = describe_addresses(&w);
    code->decides = find_deciding(&w, code->signature);
    describe_values(code, &w);
    for (int i = 0; machine->group_size && i < w.steps.count; i++)
        fix_for_gpu(&w.steps.at[i], machine);
    code->table = steps_table(&w);
    return code;
}
