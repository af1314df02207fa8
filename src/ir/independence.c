/* Whether a program is a map along one of its sizes. */
#include "ir/clone.h"
#include "ir/program.h"

#include <string.h>

typedef struct inquiry {
    const ir_node *size;
    const bool *live;
} inquiry;

static int axes_along(const ir_node *array, const ir_node *size)
{
    int count = 0;
    for (int axis = 0; axis < array->rank; axis++)
        count +=
            ir_hi(array, axis) == size ? 1 + !ir_is_const(ir_lo(array, axis), 0) : 2 * (ir_lo(array, axis) == size);
    return count;
}

static bool is_index_along(const ir_node *node, const ir_node *size)
{
    return ir_is_index(node) && ir_hi(node->region->owner, (int)node->value.i) == size;
}

/* The size may only be the whole range of a map, with no other such map around it, and of one axis of an array. That
 * map's index may only read such an axis, which nothing else may read or update. */
static bool couples_indices(const ir_node *node, const void *context)
{
    const inquiry *q = context;
    if (!q->live[node->id])
        return false;
    int indices = node->kind == IR_LOAD ? node->count - 1 : node->kind == IR_UPDATE ? node->count - 2 : 0, maps = 0;
    for (int i = 0; i < (node->kind == IR_CHECK ? CHECK_INDICES : node->count); i++) {
        bool is_bound = ir_is_loop(node, LOOP_MAP) && i % 2 && ir_is_const(node->args[i - 1], 0);
        bool reads_along = i > 0 && i <= indices && ir_hi(node->args[0], i - 1) == q->size;
        if (node->args[i] == q->size ? !is_bound : is_index_along(node->args[i], q->size) != reads_along)
            return true;
        maps += node->args[i] == q->size;
    }
    for (const ir_node *around = maps ? enclosing_loop(node) : NULL; around; around = enclosing_loop(around))
        for (int dim = 0; dim < around->loop->dims; dim++)
            maps += ir_hi(around, dim) == q->size;
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (result, node->regions[side]->results)
            if (*result == q->size || is_index_along(*result, q->size))
                return true;
    for (int i = 0; i < ir_value_count(node); i++)
        if (axes_along(ir_value(node, i), q->size) > 1)
            return true;
    return maps > 1;
}

typedef struct question {
    const scan_program *program;
    const char *name;
    bool is_independent;
} question;

static void answer(arena *memory, void *context)
{
    question *asked = context;
    const scan_program *program = asked->program;
    const ir_graph *graph = program->graph;
    inquiry q = {.live = ir_liveness(memory, graph)};
    vec_each (node, graph->top->nodes) {
        const program_size *size = (*node)->kind == IR_SIZE ? &program->sizes.at[(*node)->value.i] : NULL;
        q.size = size && size->argument < 0 && strcmp(size->name, asked->name) == 0 ? *node : q.size;
    }
    if (!q.size || ir_region_any(graph->top, couples_indices, &q) || ir_region_any(graph->body, couples_indices, &q))
        return;
    vec_each (violation, program->violations)
        for (int i = CHECK_VALUE; i <= CHECK_HI; i++)
            if (ir_coefficient(violation->check->args[i], q.size))
                return;
    ir_node *const *result = graph->body->results.at;
    for (int i = 0; i < graph->arguments.count; i++) {
        const ir_node *output = graph->arguments.at[i];
        if (program->arguments.at[i].role == SCAN_INPUT)
            continue;
        for (int axis = 0; axis < output->rank; axis++)
            if ((ir_hi(output, axis) == q.size) != (ir_hi(*result, axis) == q.size))
                return;
        if (axes_along(*result++, q.size) != 1)
            return;
    }
    asked->is_independent = true;
}

bool scan_size_is_independent(const scan_program *program, const char *size)
{
    question asked = {program, size, false};
    return program && size && arena_guard(answer, &asked) == SCAN_OK && asked.is_independent;
}
