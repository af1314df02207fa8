/* The start of a call: this member's own checks, and the agreements with the others. */
#include "distribute/member.h"

#include <stdlib.h>

enum { NEW_SHAPES = 1, NEW_SCALARS = 2 };

void member_init(member *m, arena *memory, const split_plan *plan, int members)
{
    const scan_program *program = plan->program;
    int count = program->arguments.count, words = 1;
    vec_each (argument, program->graph->arguments)
        words += (*argument)->rank;
    *m = (member){.plan = plan,
                  .shape_words = words,
                  .own_shapes = NEW_ARRAY(memory, int64_t, words),
                  .all_shapes = NEW_ARRAY(memory, int64_t, (size_t)words *(size_t)members),
                  .whole_shapes = NEW_ARRAY(memory, int64_t, words),
                  .scalars = NEW_ARRAY(memory, scalar, count),
                  .whole_args = NEW_ARRAY(memory, scan_array, count),
                  .with_defaults = NEW_ARRAY(memory, scan_array, count),
                  .facts = program_facts(memory, program),
                  .frame = NEW_ARRAY(memory, scalar, plan->graph->top->nodes.count),
                  .blocks = NEW_ARRAY(memory, block, plan->fields.count),
                  .iterations = NEW_ARRAY(memory, int64_t, plan->repeat_count)};
    for (int split = 0; split < plan->grid.count; split++)
        m->cuts[split] = NEW_ARRAY(memory, int64_t, plan->grid.parts[split] + 1);
}

static scan_status check_own_memory(member *m, const scan_array *args)
{
    const scan_program *program = m->plan->program;
    scan_status status = SCAN_OK;
    for (int number = 0; status == SCAN_OK && number < program->arguments.count; number++)
        status = call_check_array(&program->signature.parameters[number], &args[number], &m->facts.spans[number]);
    return status ? status : call_check_memory(&program->signature, args, m->facts.spans);
}

/* That of the first array that shows one. */
static scan_order order_of(const scan_array *args, size_t count)
{
    for (const scan_array *array = args; array < args + count; array++) {
        if (array->rank < 2 || array->shape[0] < 2 || array->shape[array->rank - 1] < 2)
            continue;
        int64_t strides[SCAN_MAX_RANK];
        array_strides(array, strides);
        return llabs(strides[0]) < llabs(strides[array->rank - 1]) ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C;
    }
    return SCAN_ORDER_C;
}

static bool update(int64_t *known, int64_t value)
{
    bool differs = *known != value;
    *known = value;
    return differs;
}

/* Scalars are copied, since a phase may update one in place that a later one reads. Returns what is new. */
static uint32_t note_arguments(member *m, const scan_array *args, size_t count)
{
    int64_t *word = m->own_shapes;
    bool new_shapes = update(word++, order_of(args, count)) || !m->is_ready, new_scalars = false;
    for (size_t number = 0; number < count; number++) {
        const scan_array *array = &args[number];
        for (int axis = 0; axis < array->rank; axis++)
            new_shapes = update(word++, array->shape[axis]) || new_shapes;
        scalar value = {0};
        if (!array->rank && m->plan->program->arguments.at[number].role != SCAN_OUTPUT)
            scalar_store(&value, 0, array->dtype, scalar_load(array->data, 0, array->dtype));
        new_scalars = update(&m->scalars[number].i, value.i) || new_scalars;
    }
    return (new_shapes ? NEW_SHAPES : 0) | (new_scalars ? NEW_SCALARS : 0);
}

/* A block of the wrong shape is reported before anything that follows from it. */
static void check_and_bind(void *context)
{
    member *m = context;
    m->outcome = (ballot){.when = 0};
    if (m->has_new_shapes)
        find_cuts(m);
    m->outcome.when = 1;
    check_whole_call(m);
    bind_member(m);
}

static scan_status prepare(member *m)
{
    const group_link *link = m->link;
    size_t bytes = (size_t)m->shape_words * sizeof(int64_t);
    const char *problem =
        m->has_new_shapes ? link->transport->gather(link->handle, m->own_shapes, m->all_shapes, bytes) : NULL;
    if (problem)
        return link_status(problem);
    m->outcome.status = error_guard(check_and_bind, m);
    return link_agree(link, &m->outcome);
}

static void point_at_arguments(member *m, const scan_array *args)
{
    vec_each (each, m->plan->fields) {
        if ((*each)->argument < 0)
            continue;
        block *held = &m->blocks[(*each)->number];
        held->data = args[(*each)->argument].data;
        array_strides(&args[(*each)->argument], held->strides);
    }
}

scan_status member_run(member *m, const group_link *link, const scan_array *args, size_t count)
{
    m->link = link;
    ballot own = {.status = call_check_types(&m->plan->program->signature, args, count),
                  .unlike = "the members must run the same kernel at the same time, with the same scalar inputs"};
    if (own.status == SCAN_OK && (own.status = check_own_memory(m, args)) == SCAN_OK) {
        own.flags = note_arguments(m, args, count);
        own.signature = signature_add(m->plan->signature, m->scalars, count * sizeof *m->scalars);
    }
    scan_status status = link_agree(link, &own);
    m->has_new_shapes = own.flags & NEW_SHAPES;
    if (status == SCAN_OK && own.flags)
        status = prepare(m);
    m->is_ready = status == SCAN_OK;
    if (status != SCAN_OK)
        return status;
    point_at_arguments(m, args);
    return execute_plan(m);
}
