#include "base/error.h"
#include "runtime/call.h"

#include <inttypes.h>
#include <stdio.h>

#define REFUSE(...) error_set(SCAN_ERROR_ARGUMENT, __VA_ARGS__)

size_t call_fact_words(const call_signature *signature)
{
    return (size_t)signature->size_count + (size_t)signature->table.slot_count + 2 * (size_t)signature->parameter_count;
}

call_facts call_facts_in(const call_signature *signature, scalar *words)
{
    scalar *frame = words + signature->size_count;
    call_facts facts = {(int64_t *)words, frame, (byte_span *)(frame + signature->table.slot_count)};
    return facts;
}

static scan_status check_type(const call_parameter *declared, const scan_array *array)
{
    const char *name = declared->name;
    if (array->dtype != declared->dtype)
        return REFUSE("argument '%s' must be %s, but is %s", name, dtype_name(declared->dtype),
                      dtype_name(array->dtype) ? dtype_name(array->dtype) : "of no known type");
    if (array->rank != declared->rank)
        return REFUSE("argument '%s' must have rank %d, but has rank %d", name, declared->rank, array->rank);
    if (array->rank && !array->shape)
        return REFUSE("argument '%s' has no shape", name);
    if (!array->data && !array_is_empty(array))
        return REFUSE("argument '%s' has a null data pointer", name);
    if (((uintptr_t)array->data & (uintptr_t)(dtype_bytes(array->dtype) - 1)) && !array_is_empty(array))
        return REFUSE("the data of argument '%s' is not aligned for %s", name, dtype_name(declared->dtype));
    return SCAN_OK;
}

scan_status call_check_types(const call_signature *signature, const scan_array *args, size_t count)
{
    size_t wanted = (size_t)signature->parameter_count;
    if (!args)
        count = 0;
    if (count < wanted)
        return REFUSE("'%s' takes %zu arguments, but was given %zu: '%s' is missing", signature->name, wanted, count,
                      signature->parameters[count].name);
    if (count > wanted)
        return REFUSE("'%s' takes %zu arguments, but was given %zu", signature->name, wanted, count);
    scan_status status = SCAN_OK;
    for (size_t i = 0; i < count && status == SCAN_OK; i++)
        status = check_type(&signature->parameters[i], &args[i]);
    return status;
}

static scan_status check_count(const call_parameter *declared, int axis, int64_t extent)
{
    if (extent < 0 || extent >= CALL_SIZE_LIMIT / 2)
        return REFUSE("axis %d of '%s' cannot have %" PRId64 " elements", axis, declared->name, extent);
    return SCAN_OK;
}

static scan_status read_sizes(const call_parameter *declared, const scan_array *array, int64_t *sizes)
{
    int64_t value = declared->is_bound ? scalar_load(array->data, 0, array->dtype).i : 0;
    if (value <= -CALL_SIZE_LIMIT || value >= CALL_SIZE_LIMIT)
        return REFUSE("'%s' is %" PRId64 ", which is too large for an extent or a bound", declared->name, value);
    if (declared->size >= 0)
        sizes[declared->size] = value;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        const call_axis *own = &declared->axes[axis];
        int64_t extent = array->shape[axis];
        if (check_count(declared, axis, extent))
            return SCAN_ERROR_ARGUMENT;
        if (own->size < 0)
            continue;
        if (extent < own->offset || own->offset <= -CALL_SIZE_LIMIT / 2)
            return REFUSE("axis %d of '%s' has %" PRId64 " elements, too few for '%s'", axis, declared->name, extent,
                          own->extent);
        sizes[own->size] = extent - own->offset;
    }
    return SCAN_OK;
}

static scan_status check_extents(const call_parameter *declared, const scan_array *array, const scalar *frame)
{
    for (int axis = 0; axis < array->rank; axis++) {
        const call_axis *own = &declared->axes[axis];
        int64_t wanted = (int64_t)((uint64_t)frame[own->hi].i - (uint64_t)frame[own->lo].i);
        if (array->shape[axis] != wanted)
            return REFUSE("axis %d of '%s' has %" PRId64 " elements, but must have %" PRId64 "%s%s%s%s%s%s", axis,
                          declared->name, array->shape[axis], wanted, own->extent ? ": it is '" : "",
                          own->extent ? own->extent : "", own->extent ? "'" : "", own->origin ? ", as '" : "",
                          own->origin ? own->origin : "", own->origin ? "' gives it" : "");
    }
    return SCAN_OK;
}

static bool measure_span(const scan_array *array, byte_span *span)
{
    const int64_t beyond_memory = INT64_C(1) << 58;
    int64_t strides[SCAN_MAX_RANK], size = dtype_bytes(array->dtype);
    int128 lo = 0, hi = size;
    double count = 1;
    array_strides(array, strides);
    for (int axis = 0; axis < array->rank; axis++) {
        int128 reach = (int128)strides[axis] * (array->shape[axis] - 1) * size;
        *(reach < 0 ? &lo : &hi) += reach;
        count *= (double)array->shape[axis];
    }
    span->lo = count == 0 ? 0 : (int64_t)lo;
    span->hi = count == 0 ? 0 : (int64_t)hi;
    return count == 0 || (count < (double)beyond_memory && hi - lo < beyond_memory);
}

scan_status call_check_array(const call_parameter *declared, const scan_array *array, byte_span *span)
{
    for (int axis = 0; axis < array->rank; axis++)
        if (check_count(declared, axis, array->shape[axis]))
            return SCAN_ERROR_ARGUMENT;
    if (!measure_span(array, span))
        return REFUSE("the shape and strides of '%s' span more than any memory", declared->name);
    if (declared->is_written && span->hi && array_overlaps_itself(array))
        return REFUSE("output '%s' overlaps itself: its strides give two elements one address", declared->name);
    return SCAN_OK;
}

scan_status call_report(const char *wording, scan_status status, const fault *met)
{
    enum { NUMBER_BYTES = 24 };
    char message[ERROR_MESSAGE_BYTES];
    size_t length = 0;
    for (const char *at = wording; *at && length + NUMBER_BYTES < sizeof message; at++) {
        bool is_index = *at >= MARK_FIRST_INDEX && *at - MARK_FIRST_INDEX < CHECK_MOST_INDICES;
        const int64_t *number = is_index             ? &met->indices[*at - MARK_FIRST_INDEX]
                                : *at == *MARK_VALUE ? &met->value
                                : *at == *MARK_LO    ? &met->lo
                                : *at == *MARK_HI    ? &met->hi
                                                     : NULL;
        if (number)
            length += (size_t)snprintf(message + length, NUMBER_BYTES, "%" PRId64, *number);
        else if (*at != *MARK_PLURAL)
            message[length++] = *at;
        else if (met->value != 1)
            message[length++] = 's';
    }
    return error_set(status, "%.*s", (int)length, message);
}

/* A bound that moves with a loop is shown where the failing index puts it. */
static bool solve_for_fault(const step_table *table, const size_check *check, const scalar *frame, fault *found)
{
    int128 most = (int128)1 << 100, least = -most;
    for (const call_step *row = table->steps + check->steps.first; row < table->steps + check->steps.end; row++) {
        const step_term *terms = &table->terms[row->first_term];
        int128 rest = row->value, slope = terms[0].factor, size = slope < 0 ? -slope : slope;
        for (int i = 1; i < row->term_count; i++)
            rest += (int128)terms[i].factor * frame[terms[i].slot].i;
        if (slope == 0 && rest < 0)
            return false;
        int128 bound = size <= 1 ? rest : rest / size - (rest % size < 0);
        least = slope > 0 && -bound > least ? -bound : least;
        most = slope < 0 && bound < most ? bound : most;
    }
    int128 index = check->above ? most : least;
    found->value = (int64_t)index;
    found->lo = check->lo >= 0 ? frame[check->lo].i : (int64_t)(index + (check->above ? -1 : 1));
    found->hi = check->hi >= 0 ? frame[check->hi].i : (int64_t)index;
    return least <= most;
}

static scan_status check_ranges(const call_signature *signature, const scalar *frame)
{
    for (int i = 0; i < signature->check_count; i++) {
        const size_check *check = &signature->checks[i];
        fault found = {check->site, 0, 0, 0, {0}};
        if (check->search ? check->search(&signature->table, check->steps, frame, &found)
                          : solve_for_fault(&signature->table, check, frame, &found))
            return call_report(signature->wording(signature, check->site, check->search != NULL), SCAN_ERROR_ARGUMENT,
                               &found);
    }
    return SCAN_OK;
}

scan_status call_check_shapes(const call_signature *signature, const scan_array *args, const call_facts *facts)
{
    const call_parameter *declared = signature->parameters;
    /* The last argument to be read wins, so going backwards gives each size from the first one that has it. */
    for (int number = signature->parameter_count - 1; number >= 0; number--)
        if (read_sizes(&declared[number], &args[number], facts->sizes))
            return SCAN_ERROR_ARGUMENT;
    const step_inputs inputs = {args, facts->sizes, NULL, 0, false};
    steps_evaluate(&signature->table, signature->values, &inputs, facts->frame);
    for (int number = 0; number < signature->parameter_count; number++)
        if (check_extents(&declared[number], &args[number], facts->frame) ||
            call_check_array(&declared[number], &args[number], &facts->spans[number]))
            return SCAN_ERROR_ARGUMENT;
    return check_ranges(signature, facts->frame);
}

scan_status call_check_memory(const call_signature *signature, const scan_array *args, const byte_span *spans)
{
    const int count = signature->parameter_count;
    for (int out = 0; out < count; out++) {
        if (!signature->parameters[out].is_written || !spans[out].hi)
            continue;
        for (int other = 0; other < count; other++) {
            int64_t distance = (int64_t)((uintptr_t)args[other].data - (uintptr_t)args[out].data);
            if (distance >= spans[out].hi - spans[other].lo || distance <= spans[out].lo - spans[other].hi ||
                other == out || !spans[other].hi || !arrays_overlap(&args[out], &args[other]))
                continue;
            return REFUSE(
                "output '%s' overlaps argument '%s'; to update an array in place, list its name among both the "
                "inputs and the outputs",
                signature->parameters[out].name, signature->parameters[other].name);
        }
    }
    return SCAN_OK;
}
