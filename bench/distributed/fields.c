#include "fields.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 4096 };

static int64_t count_of(const scan_array *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

/* Where the element that is `at` in a block's memory is in the whole field's. */
static int64_t whole_position(const fields *set, size_t field, int64_t at)
{
    int rank = set->args[field].rank;
    bool is_fortran = rank > 1 && set->strides[field][0] < set->strides[field][rank - 1];
    int64_t position = 0, stride = 1;
    for (int i = 0; i < rank; i++) {
        int axis = is_fortran ? i : rank - 1 - i;
        position += (set->start[field][axis] + at % set->shape[field][axis]) * stride;
        at /= set->shape[field][axis];
        stride *= set->whole[field][axis];
    }
    return position;
}

static void lay_out(fields *out, size_t field, const scan_program *program, const problem *sizes, int part, int parts)
{
    int rank = scan_argument_rank(program, field);
    int64_t size = 0, stride = 1;
    for (size_t i = 0; i < sizes->size_count; i++)
        size = strcmp(sizes->names[i], sizes->split) == 0 ? sizes->sizes[i] : size;
    for (int i = 0; i < rank; i++) {
        int axis = sizes->order == SCAN_ORDER_FORTRAN ? i : rank - 1 - i;
        const char *extent = scan_argument_extent(program, field, axis);
        bool is_split =
            strcspn(extent, " ") == strlen(sizes->split) && !strncmp(extent, sizes->split, strlen(sizes->split));
        int64_t end = is_split && part + 1 < parts ? size * (part + 1) / parts : out->whole[field][axis];
        out->start[field][axis] = is_split ? size * part / parts : 0;
        out->shape[field][axis] = end - out->start[field][axis];
        out->strides[field][axis] = stride;
        stride *= out->shape[field][axis];
    }
    out->args[field] = scan_array_f64(NULL, rank, out->shape[field], out->strides[field]);
}

bool fields_make(fields *out, const scan_program *program, const problem *sizes, int part, int parts)
{
    *out = (fields){.count = scan_argument_count(program)};
    for (size_t field = 0; field < out->count; field++) {
        if (scan_argument_shape_for(program, sizes->names, sizes->sizes, sizes->size_count, field, out->whole[field]))
            return false;
        lay_out(out, field, program, sizes, part, parts);
        int64_t count = count_of(&out->args[field]);
        double *data = aligned_alloc(ALIGNMENT, ((size_t)count * sizeof *data / ALIGNMENT + 1) * ALIGNMENT);
        if (!(out->args[field].data = data))
            return false;
        /* The solvers' diagonals dominate. */
        double least = strcmp(scan_argument_name(program, field), "b") == 0 || !out->args[field].rank ? 4 : 0.5;
        for (int64_t at = 0; at < count; at++) {
            uint64_t mixed = ((uint64_t)whole_position(out, field, at) * MOST_FIELDS + field + 1) * 0x9E3779B97F4A7C15U;
            data[at] = least + (double)(mixed >> 11) * 0x1p-54;
        }
    }
    return true;
}

void fields_free(fields *set)
{
    for (size_t field = 0; field < set->count; field++)
        free(set->args[field].data);
}

bool fields_match(const fields *blocks, const fields *wholes)
{
    for (size_t field = 0; field < blocks->count; field++) {
        const char *own = blocks->args[field].data, *all = wholes->args[field].data;
        for (int64_t at = 0, count = count_of(&blocks->args[field]); at < count; at++)
            if (memcmp(own + 8 * at, all + 8 * whole_position(blocks, field, at), sizeof(double)) != 0)
                return false;
    }
    return true;
}
