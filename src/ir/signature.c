/* A program's half of the call descriptor: its parameters, and the checks that the sizes decide. */
#include "ir/graph.h"
#include "ir/program.h"
#include "ir/steps.h"
#include "ir/uses.h"
#include "runtime/search.h"

typedef struct signature_writer {
    step_writer steps;
    VEC(size_check) checks;
} signature_writer;

int extent_size(ir_node *extent, int64_t *offset)
{
    ir_sum sum;
    ir_sum_of(extent, &sum);
    *offset = sum.constant;
    return sum.count == 1 && sum.coefficients[0] == 1 && sum.atoms[0]->kind == IR_SIZE ? (int)sum.atoms[0]->value.i
                                                                                       : -1;
}

/* `origins` has, for each size that is met, the name of the argument that it is read from. */
static call_parameter describe_parameter(step_writer *w, const scan_program *program, int number, const char **origins)
{
    const program_argument *argument = &program->arguments.at[number];
    const ir_node *type = program->graph->arguments.at[number];
    call_parameter parameter = {argument->name,
                                type->dtype,
                                type->rank,
                                .is_read = argument->role != SCAN_OUTPUT,
                                .is_written = argument->role != SCAN_INPUT,
                                .is_bound = argument->bounds_loop,
                                .size = -1};
    for (int axis = 0; axis < type->rank; axis++) {
        call_axis *own = &parameter.axes[axis];
        own->lo = steps_need(w, ir_lo(type, axis));
        own->hi = steps_need(w, ir_hi(type, axis));
        own->extent = ir_hi(type, axis)->kind == IR_CONST ? NULL : argument->extents[axis];
        if ((own->size = extent_size(ir_hi(type, axis), &own->offset)) < 0)
            continue;
        const program_size *size = &program->sizes.at[own->size];
        if (!origins[own->size])
            origins[own->size] = size->argument < 0 ? argument->name : size->name;
        own->origin = origins[own->size];
        own->size = size->argument < 0 ? own->size : -1;
    }
    return parameter;
}

static size_check describe_violation(step_writer *w, const ir_violation *violation)
{
    const ir_node *lo = violation->check->args[CHECK_LO], *hi = violation->check->args[CHECK_HI];
    int first = w->steps.count, *slots = NEW_ARRAY(w->memory, int, violation->atom_count + 1);
    int64_t *factors = NEW_ARRAY(w->memory, int64_t, violation->atom_count + 1);
    for (const ir_inequality *row = violation->inequalities; row < violation->inequalities + violation->count; row++) {
        int count = 1;
        factors[0] = row->index_coefficient;
        for (int atom = 0; atom < violation->atom_count; atom++) {
            slots[count] = steps_need(w, violation->atoms[atom]);
            count += (factors[count] = row->coefficients[atom]) != 0;
        }
        steps_add(w, (call_step){STEP_INEQUALITY, .dtype = SCAN_I64, .value = row->constant}, count, slots, factors);
    }
    return (size_check){violation->check->site->number,
                        {first, w->steps.count},
                        .above = violation->above,
                        .lo = steps_need(w, ir_is_invariant(lo) ? lo : NULL),
                        .hi = steps_need(w, ir_is_invariant(hi) ? hi : NULL)};
}

static void describe_search(ir_node *node, void *context)
{
    signature_writer *s = context;
    step_range steps = node->kind == IR_CHECK && !node->asserts ? steps_add_search(&s->steps, node) : (step_range){0};
    if (steps.first < steps.end)
        vec_push(s->steps.memory, s->checks, ((size_check){node->site->number, steps, .search = search_for_fault}));
}

static const char *wording_of(const call_signature *signature, int64_t site, bool with_indices)
{
    const scan_program *program = (const void *)((const char *)signature - offsetof(scan_program, signature));
    return program_wording(program, program->sites.at[site], with_indices);
}

void program_describe(arena *memory, scan_program *program, bool with_searches)
{
    signature_writer s = {.steps = step_writer_for(memory, program->graph)};
    call_parameter *parameters = NEW_ARRAY(memory, call_parameter, program->arguments.count);
    const char **origins = NEW_ARRAY(memory, const char *, program->sizes.count);
    for (int number = 0; number < program->arguments.count; number++)
        parameters[number] = describe_parameter(&s.steps, program, number, origins);
    for (int size = 0; size < program->sizes.count; size++) {
        if (program->sizes.at[size].argument >= 0) {
            parameters[program->sizes.at[size].argument].size = size;
            parameters[program->sizes.at[size].argument].is_bound = true;
        }
    }
    vec_each (violation, program->violations)
        vec_push(memory, s.checks, describe_violation(&s.steps, violation));
    if (with_searches)
        ir_visit(program->graph->body, describe_search, &s);
    steps_need_operands(&s.steps);
    step_range values = steps_add_values(&s.steps, s.steps.needed);
    program->signature = (call_signature){.name = program->name,
                                          .parameters = parameters,
                                          .parameter_count = program->arguments.count,
                                          .size_count = program->sizes.count,
                                          .table = steps_table(&s.steps),
                                          .values = values,
                                          .checks = s.checks.at,
                                          .check_count = s.checks.count,
                                          .wording = wording_of};
}

call_facts program_facts(arena *memory, const scan_program *program)
{
    return call_facts_in(&program->signature, NEW_ARRAY(memory, scalar, call_fact_words(&program->signature)));
}
