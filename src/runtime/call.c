#include "runtime/call.h"

#include "ir/graph.h"

#include <inttypes.h>
#include <scanjit/scanjit.h>

#define REFUSE(...) error_set(SCAN_ERROR_ARGUMENT, __VA_ARGS__)

#define size_limit (IR_SIZES.most + 1)

void array_strides(const scan_array *array, int64_t *strides)
{
    uint64_t packed = 1;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        strides[axis] = array->strides ? array->strides[axis] : (int64_t)packed;
        packed *= (uint64_t)array->shape[axis];
    }
}

static scan_status check_type(const scan_program *program, int number, const scan_array *array)
{
    const ir_node *declared = program->graph->arguments.at[number];
    const char *name = program->arguments.at[number].name, *given = scan_dtype_name(array->dtype);
    if (array->dtype != declared->dtype)
        return REFUSE("argument '%s' must be %s, but is %s", name, scan_dtype_name(declared->dtype),
                      given ? given : "of no known type");
    if (array->rank != declared->rank)
        return REFUSE("argument '%s' must have rank %d, but has rank %d", name, declared->rank, array->rank);
    if (array->rank && !array->shape)
        return REFUSE("argument '%s' has no shape", name);
    bool empty = false;
    for (int axis = 0; axis < array->rank; axis++)
        empty = empty || array->shape[axis] <= 0;
    if (!array->data && !empty)
        return REFUSE("argument '%s' has a null data pointer", name);
    if (!empty && ((uintptr_t)array->data & (scan_dtype_size(array->dtype) - 1)))
        return REFUSE("the data of argument '%s' is not aligned for %s", name, given);
    return SCAN_OK;
}

scan_status call_check_types(const scan_program *program, const scan_array *args, size_t count)
{
    size_t wanted = (size_t)program->arguments.count;
    if (!args)
        count = 0;
    if (count < wanted)
        return REFUSE("'%s' takes %zu arguments, but was given %zu: '%s' is missing", program->name, wanted, count,
                      program->arguments.at[count].name);
    if (count > wanted)
        return REFUSE("'%s' takes %zu arguments, but was given %zu", program->name, wanted, count);
    scan_status status = SCAN_OK;
    for (size_t i = 0; i < count && status == SCAN_OK; i++)
        status = check_type(program, (int)i, &args[i]);
    return status;
}

scalar ir_evaluate(const ir_node *node, const scalar *values, bool by_position)
{
    if (node->kind == IR_AFFINE) {
        uint64_t sum = (uint64_t)node->value.i;
        for (int i = 0; i < node->count; i++)
            sum += (uint64_t)node->coefficients[i] *
                   (uint64_t)values[by_position ? node->args[i]->position : node->args[i]->id].i;
        return (scalar){(int64_t)sum};
    }
    scalar operands[OP_MOST_OPERANDS] = {{0}};
    for (int i = 0; i < node->count; i++)
        operands[i] = values[by_position ? node->args[i]->position : node->args[i]->id];
    scan_dtype dtype = node->args[node->count - 1]->dtype;
    return node->kind == IR_CAST ? scalar_cast(operands[0], dtype, node->dtype)
                                 : op_evaluate((ir_op)node->op, dtype, operands);
}

void call_evaluate_top(const ir_graph *graph, const scan_array *args, const int64_t *sizes, scalar *frame)
{
    vec_each (each, graph->top->nodes) {
        const ir_node *node = *each;
        scalar *slot = &frame[node->position];
        if (node->kind == IR_CONST)
            *slot = node->value;
        else if (node->kind == IR_SIZE)
            slot->i = sizes[node->value.i];
        else if (node->kind == IR_ARGUMENT && !node->is_memory && args)
            *slot = scalar_load(args[node->value.i].data, 0, node->dtype);
        else if (ir_is_pure(node))
            *slot = ir_evaluate(node, frame, true);
    }
}

int extent_size(ir_node *extent, int64_t *offset)
{
    ir_sum sum;
    ir_sum_of(extent, &sum);
    *offset = sum.constant;
    return sum.count == 1 && sum.coefficients[0] == 1 && sum.atoms[0]->kind == IR_SIZE ? (int)sum.atoms[0]->value.i
                                                                                       : -1;
}

static scan_status check_scalar(const scan_program *program, const scan_array *args, int number, int64_t *value)
{
    *value = scalar_load(args[number].data, 0, args[number].dtype).i;
    if (*value <= -size_limit || *value >= size_limit)
        return REFUSE("'%s' is %" PRId64 ", which is too large for an extent or a bound",
                      program->arguments.at[number].name, *value);
    return SCAN_OK;
}

static scan_status check_count(const program_argument *argument, int axis, int64_t extent)
{
    if (extent < 0 || extent >= size_limit / 2)
        return REFUSE("axis %d of '%s' cannot have %" PRId64 " elements", axis, argument->name, extent);
    return SCAN_OK;
}

/* The last argument to be read wins, so going backwards gives each size from the first one that has it. */
static scan_status read_sizes(const scan_program *program, const scan_array *args, int64_t *sizes)
{
    for (int number = program->arguments.count - 1; number >= 0; number--) {
        const program_argument *argument = &program->arguments.at[number];
        int64_t offset, value;
        if (argument->bounds_loop && check_scalar(program, args, number, &value))
            return SCAN_ERROR_ARGUMENT;
        for (int axis = args[number].rank - 1; axis >= 0; axis--) {
            int64_t extent = args[number].shape[axis];
            int size = extent_size(ir_hi(program->graph->arguments.at[number], axis), &offset);
            if (check_count(argument, axis, extent))
                return SCAN_ERROR_ARGUMENT;
            if (size < 0 || program->sizes.at[size].argument >= 0)
                continue;
            if (extent < offset || offset <= -size_limit / 2)
                return REFUSE("axis %d of '%s' has %" PRId64 " elements, too few for '%s'", axis, argument->name,
                              extent, argument->extents[axis]);
            sizes[size] = extent - offset;
        }
    }
    for (int size = 0; size < program->sizes.count; size++)
        if (program->sizes.at[size].argument >= 0 &&
            check_scalar(program, args, program->sizes.at[size].argument, &sizes[size]))
            return SCAN_ERROR_ARGUMENT;
    return SCAN_OK;
}

const char *size_origin(const scan_program *program, int size)
{
    int64_t offset;
    for (int number = 0; program->sizes.at[size].argument < 0 && number < program->arguments.count; number++)
        for (int axis = 0; axis < program->graph->arguments.at[number]->rank; axis++)
            if (extent_size(ir_hi(program->graph->arguments.at[number], axis), &offset) == size)
                return program->arguments.at[number].name;
    return program->sizes.at[size].name;
}

static scan_status check_extents(const scan_program *program, int number, const scan_array *array, const scalar *frame)
{
    const program_argument *argument = &program->arguments.at[number];
    for (int axis = 0; axis < array->rank; axis++) {
        const ir_node *declared = program->graph->arguments.at[number];
        ir_node *extent = ir_hi(declared, axis);
        int64_t wanted = frame[extent->position].i - frame[ir_lo(declared, axis)->position].i, offset;
        if (array->shape[axis] == wanted)
            continue;
        REFUSE("axis %d of '%s' has %" PRId64 " elements, but must have %" PRId64, axis, argument->name,
               array->shape[axis], wanted);
        int size = extent_size(extent, &offset);
        if (size >= 0)
            REFUSE("%s: it is '%s', as '%s' gives it", error_message(), argument->extents[axis],
                   size_origin(program, size));
        else if (extent->kind != IR_CONST)
            REFUSE("%s: it is '%s'", error_message(), argument->extents[axis]);
        return SCAN_ERROR_ARGUMENT;
    }
    return SCAN_OK;
}

static bool measure(const scan_array *array, byte_span *span)
{
    int64_t strides[SCAN_MAX_RANK], size = (int64_t)scan_dtype_size(array->dtype);
    __int128 lo = 0, hi = size;
    double count = 1;
    array_strides(array, strides);
    for (int axis = 0; axis < array->rank; axis++) {
        __int128 reach = (__int128)strides[axis] * (array->shape[axis] - 1) * size;
        *(reach < 0 ? &lo : &hi) += reach;
        count *= (double)array->shape[axis];
    }
    *span = count == 0 ? (byte_span){0, 0} : (byte_span){(int64_t)lo, (int64_t)hi};
    return count == 0 || (count < 0x1p58 && hi - lo < (__int128)1 << 58);
}

scan_status call_check_array(const scan_program *program, int number, const scan_array *array, byte_span *span)
{
    const program_argument *argument = &program->arguments.at[number];
    for (int axis = 0; axis < array->rank; axis++)
        if (check_count(argument, axis, array->shape[axis]))
            return SCAN_ERROR_ARGUMENT;
    if (!measure(array, span))
        return REFUSE("the shape and strides of '%s' span more than any memory", argument->name);
    if (argument->role != SCAN_INPUT && span->hi && array_overlaps_itself(array))
        return REFUSE("output '%s' overlaps itself: its strides give two elements one address", argument->name);
    return SCAN_OK;
}

/* The checks that the sizes alone decide. */
static scan_status check_ranges(const scan_program *program, const scalar *frame)
{
    vec_each (violation, program->violations) {
        int64_t index;
        if (!violation_occurs(violation, frame, &index))
            continue;
        const ir_node *lo = violation->check->args[CHECK_LO], *hi = violation->check->args[CHECK_HI];
        /* A bound that moves with a loop is shown where the failing index puts it. */
        return program_fault(program, SCAN_ERROR_ARGUMENT, violation->check->site, index,
                             ir_is_invariant(lo) ? frame[lo->position].i : index + (violation->above ? -1 : 1),
                             ir_is_invariant(hi) ? frame[hi->position].i : index, NULL);
    }
    vec_each (steps, program->rehearsals) {
        int64_t operands[CHECK_INDICES + CHECK_MOST_INDICES];
        const ir_node *check = rehearsal_find_failure(steps, frame, operands);
        if (check)
            return program_fault(program, SCAN_ERROR_ARGUMENT, check->site, operands[CHECK_VALUE], operands[CHECK_LO],
                                 operands[CHECK_HI], operands + CHECK_INDICES);
    }
    return SCAN_OK;
}

scan_status call_check_shapes(const scan_program *program, const scan_array *args, const call_facts *facts)
{
    if (read_sizes(program, args, facts->sizes))
        return SCAN_ERROR_ARGUMENT;
    call_evaluate_top(program->graph, args, facts->sizes, facts->frame);
    for (int number = 0; number < program->arguments.count; number++) {
        if (check_extents(program, number, &args[number], facts->frame) ||
            call_check_array(program, number, &args[number], &facts->spans[number]))
            return SCAN_ERROR_ARGUMENT;
    }
    return check_ranges(program, facts->frame);
}

scan_status call_check_memory(const scan_program *program, const scan_array *args, const byte_span *spans)
{
    for (int out = 0; out < program->arguments.count; out++) {
        if (program->arguments.at[out].role == SCAN_INPUT || !spans[out].hi)
            continue;
        for (int other = 0; other < program->arguments.count; other++) {
            int64_t distance = (int64_t)((uintptr_t)args[other].data - (uintptr_t)args[out].data);
            if (distance >= spans[out].hi - spans[other].lo || distance <= spans[out].lo - spans[other].hi ||
                other == out || !spans[other].hi || !arrays_overlap(&args[out], &args[other]))
                continue;
            return REFUSE(
                "output '%s' overlaps argument '%s'; to update an array in place, list its name among both the "
                "inputs and the outputs",
                program->arguments.at[out].name, program->arguments.at[other].name);
        }
    }
    return SCAN_OK;
}
