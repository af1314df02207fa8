/* The shape that an argument must have, from as much as the caller knows. */
#include "base/text.h"
#include "ir/graph.h"
#include "ir/program.h"

#include <inttypes.h>
#include <scanjit/scanjit.h>
#include <string.h>

typedef struct shape_query {
    const scan_program *program;
    const scan_array *args;
    const char *const *names;
    const int64_t *values;
    size_t count, argument;
    int64_t *shape;

    int64_t *sizes;
    scalar *frame;
    bool *size_known, *scalar_known;
} shape_query;

static void know_scalar(shape_query *q, size_t number, scalar value)
{
    q->frame[q->program->graph->arguments.at[number]->position] = value;
    q->scalar_known[number] = true;
    for (int size = 0; size < q->program->sizes.count; size++) {
        if (q->program->sizes.at[size].argument == (int)number) {
            q->sizes[size] = value.i;
            q->size_known[size] = true;
        }
    }
}

static void learn_from_array(shape_query *q, size_t number)
{
    const scan_array *array = &q->args[number];
    const ir_node *declared = q->program->graph->arguments.at[number];
    if (array->rank >= 0 && array->rank != declared->rank)
        fail(SCAN_ERROR_ARGUMENT, "argument '%s' must have rank %d, but has rank %d", declared->name, declared->rank,
             array->rank);
    if (array->rank == 0 && array->data && array->dtype == declared->dtype)
        know_scalar(q, number, scalar_load(array->data, 0, array->dtype));
    for (int axis = 0; array->shape && axis < array->rank; axis++) {
        int64_t offset;
        int size = extent_size(ir_hi(declared, axis), &offset);
        if (size >= 0 && !q->size_known[size]) {
            q->sizes[size] = (int64_t)((uint64_t)array->shape[axis] - (uint64_t)offset);
            q->size_known[size] = true;
        }
    }
}

static void learn_from_name(shape_query *q, const char *name, int64_t value)
{
    suggestion nearest = {.wanted = name};
    for (int number = 0; number < q->program->arguments.count; number++) {
        const ir_node *declared = q->program->graph->arguments.at[number];
        if (declared->rank == 0 && dtype_is_integer(declared->dtype) &&
            strcmp(q->program->arguments.at[number].name, name) == 0) {
            know_scalar(q, (size_t)number, (scalar){value});
            return;
        }
    }
    for (int size = 0; size < q->program->sizes.count; size++) {
        if (strcmp(q->program->sizes.at[size].name, name) == 0) {
            q->sizes[size] = value;
            q->size_known[size] = true;
            return;
        }
        suggestion_offer(&nearest, q->program->sizes.at[size].name);
    }
    fail(SCAN_ERROR_ARGUMENT, "'%s' has no size or integer scalar input '%s'%s", q->program->name, name,
         suggestion_phrase(&nearest));
}

/* For each node of the top region, the name of something unknown that it depends on, or NULL. */
static const char **find_unknowns(arena *memory, const shape_query *q)
{
    const char **unknown = NEW_ARRAY(memory, const char *, q->program->graph->top->nodes.count);
    vec_each (each, q->program->graph->top->nodes) {
        const ir_node *node = *each;
        if (node->kind == IR_SIZE && !q->size_known[node->value.i])
            unknown[node->position] = q->program->sizes.at[node->value.i].name;
        if (node->kind == IR_ARGUMENT && !q->scalar_known[node->value.i])
            unknown[node->position] = q->program->arguments.at[node->value.i].name;
        for (int i = 0; i < node->count && !unknown[node->position]; i++)
            unknown[node->position] = unknown[node->args[i]->position];
    }
    return unknown;
}

static void answer(arena *memory, void *context)
{
    shape_query *q = context;
    const scan_program *program = q->program;
    if (q->argument >= scan_argument_count(program) || (q->count && !q->args && !(q->names && q->values)) ||
        (!q->shape && scan_argument_rank(program, q->argument) > 0))
        fail(SCAN_ERROR_USAGE, "a shape query needs a program, one of its arguments and room for the answer");
    q->sizes = NEW_ARRAY(memory, int64_t, program->sizes.count);
    q->size_known = NEW_ARRAY(memory, bool, program->sizes.count);
    q->scalar_known = NEW_ARRAY(memory, bool, program->arguments.count);
    q->frame = NEW_ARRAY(memory, scalar, program->graph->top->nodes.count);
    for (size_t i = 0; i < q->count; i++) {
        if (!q->args)
            learn_from_name(q, q->names[i] ? q->names[i] : "", q->values[i]);
        else if (i < scan_argument_count(program))
            learn_from_array(q, i);
    }
    for (size_t i = 0; i < scan_argument_count(program); i++)
        if (scan_argument_default(program, i) && !q->scalar_known[i])
            know_scalar(q, i, scalar_load(scan_argument_default(program, i), 0, scan_argument_dtype(program, i)));
    ir_evaluate_top(program->graph, NULL, q->sizes, q->frame);
    const char **unknown = find_unknowns(memory, q);
    const ir_node *declared = program->graph->arguments.at[q->argument];
    for (int axis = 0; q->shape && axis < declared->rank; axis++) {
        int slot = ir_hi(declared, axis)->position;
        if (unknown[slot])
            fail(SCAN_ERROR_ARGUMENT, "the shape of '%s' depends on '%s', which nothing given determines",
                 declared->name, unknown[slot]);
        if (q->frame[slot].i < 0)
            fail(SCAN_ERROR_ARGUMENT, "axis %d of '%s' would have %s = %" PRId64 " elements", axis, declared->name,
                 program->arguments.at[q->argument].extents[axis], q->frame[slot].i);
        q->shape[axis] = q->frame[slot].i;
    }
}

scan_status scan_argument_shape(const scan_program *program, const scan_array *args, size_t count, size_t argument,
                                int64_t *shape)
{
    return arena_guard(answer, &(shape_query){program, args, .count = count, .argument = argument, .shape = shape});
}

scan_status scan_argument_shape_for(const scan_program *program, const char *const *names, const int64_t *values,
                                    size_t count, size_t argument, int64_t *shape)
{
    return arena_guard(answer, &(shape_query){program, .names = names, .values = values, .count = count,
                                              .argument = argument, .shape = shape});
}
