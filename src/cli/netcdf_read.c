/* Reading a block of a variable, through its selections and from whichever parts hold it. */
#include "cli/netcdf_variable.h"

/* Reads from one part, and converts unless `declared` is NULL. */
static void read_piece(file_variable *variable, variable_part *part, const int64_t *first, const int64_t *count,
                       const parameter *declared, void *values)
{
    netcdf_inputs *inputs = variable->inputs;
    const netcdf_variable *own = netcdf_open_part(inputs, part);
    stored_array stored = {own->label, values, .rank = own->rank, .order = SCAN_ORDER_C, .encoding = part->encoding};
    size_t starts[SCAN_MAX_RANK] = {0}, counts[SCAN_MAX_RANK] = {0};
    ptrdiff_t steps[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < own->rank; axis++) {
        starts[axis] = (size_t)(stored.first[axis] = first[axis]);
        counts[axis] = (size_t)(stored.shape[axis] = count[axis]);
        steps[axis] = count[axis] > 1 ? variable->step[axis] : 1;
    }
    stored.type = declared ? netcdf_stored_type(inputs->memory, own) : stored.type;
    if (declared && !stored_is_like(stored.type, declared->dtype))
        stored.bytes = buffer_of(inputs->memory, &inputs->staging,
                                 (size_t)shape_count(own->rank, count) * (size_t)stored.type.size);
    netcdf_check(nc_get_vars(own->group, own->id, starts, counts, steps, (void *)stored.bytes), own->label);
    int64_t gaps = declared ? stored_convert_into(inputs->memory, &stored, declared, values) : 0;
    variable->has_gaps = variable->has_gaps || gaps > 0;
    variable->has_values = variable->has_values || gaps < shape_count(own->rank, count);
}

/* The axes up to the joined one are read an index at a time. So is a first axis with a step, for which the library
 * would read a classic file an element at a time. */
static void read_from_axis(file_variable *variable, int axis, int64_t *first, int64_t *count, const parameter *declared,
                           char *values, size_t size)
{
    bool goes_singly = axis <= variable->joined || (axis == 0 && variable->rank > 1 && variable->step[0] > 1);
    if (goes_singly || (axis == 0 && variable->rank > 0 && variable->dimensions[0]->is_record)) {
        int64_t from = first[axis], length = count[axis], run = goes_singly ? 1 : NETCDF_STEPS_A_CALL,
                bytes = shape_count(variable->rank - axis - 1, count + axis + 1) * (int64_t)size;
        for (int64_t i = 0; i < length; i += run) {
            first[axis] = from + i;
            count[axis] = length - i < run ? length - i : run;
            read_from_axis(variable, axis + 1, first, count, declared, values + i * bytes, size);
        }
        first[axis] = from;
        count[axis] = length;
        return;
    }
    int64_t starts[SCAN_MAX_RANK] = {0};
    for (int i = 0; i < variable->rank; i++) {
        int64_t selected = variable->dimensions[i]->reversed ? variable->shape[i] - first[i] - count[i] : first[i];
        starts[i] = variable->first[i] + selected * variable->step[i];
    }
    variable_part **part = variable->parts.at;
    for (; variable->joined >= 0 && starts[variable->joined] >= (*part)->stored.shape[variable->joined]; part++)
        starts[variable->joined] -= (*part)->stored.shape[variable->joined];
    for (int i = 0; i < variable->rank; i++)
        if ((*part)->reversed[i])
            starts[i] = (*part)->stored.shape[i] - 1 - starts[i] - (count[i] - 1) * variable->step[i];
    read_piece(variable, *part, starts, count, declared, values);
    for (int i = 0; i < variable->rank; i++)
        if ((*part)->reversed[i] != variable->dimensions[i]->reversed)
            block_reverse(values, size, variable->rank, count, i);
}

void netcdf_read(file_variable *variable, const int64_t *first, const int64_t *count, const parameter *declared,
                 void *values)
{
    int64_t own_first[SCAN_MAX_RANK] = {0}, own_count[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < variable->rank; axis++) {
        own_first[axis] = first[axis];
        own_count[axis] = count[axis];
    }
    size_t size = declared ? scan_dtype_size(declared->dtype) : netcdf_element_bytes(&variable->parts.at[0]->stored);
    if (shape_count(variable->rank, count) > 0)
        read_from_axis(variable, 0, own_first, own_count, declared, values, size);
}
