/* Cutting a job into slabs, and laying each out for a call. */
#include "cli/job.h"
#include "cli/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_OVER_BUDGET = 12 };

static bool has_dimension(const argument *each, const dimension *along)
{
    for (int i = 0; i < each->rank; i++)
        if (each->dimensions[i] == along)
            return true;
    return false;
}

/* Of the arguments that have the dimension, for each of its indices. */
static double bytes_along(const job *work, dimension *along)
{
    double total = 0;
    vec_each (each, work->arguments) {
        double bytes = has_dimension(each, along) ? (double)scan_dtype_size(each->declared.dtype) : 0;
        for (int i = 0; i < each->rank; i++) {
            bytes *= each->dimensions[i] == along ? 1 : (double)each->dimensions[i]->count;
            if (each->dimensions[i] == along && each->in_file[i] >= 0 &&
                each->variable->chunk[each->in_file[i]] > along->granule)
                along->granule = each->variable->chunk[each->in_file[i]];
        }
        total += bytes;
    }
    return total;
}

static void cut(job *work, dimension *along)
{
    dimension_cut(along, bytes_along(work, along), work->asked.slab_bytes);
    if (along->step < along->length)
        vec_push(work->memory, work->cut, along);
}

/* An argument whose own length does not fit the others has its own dimension, and the call will say so. */
static bool may_cut(const job *work, const char *size, const dimension *along)
{
    vec_each (each, work->arguments)
        for (int axis = 0; axis < each->declared.rank; axis++)
            if (strcmp(each->declared.extents[axis], size) == 0 && !has_dimension(each, along))
                return false;
    return scan_size_is_independent(work->unmapped, size);
}

/* The outermost dimensions in the file are cut first, so that a slab is a few long runs of it. */
static void choose_slabs(job *work)
{
    const argument *model = work->model;
    vec_each (along, work->mapped)
        if (!has_dimension(model, *along))
            cut(work, *along);
    for (int own = 0; model && own < model->variable->rank; own++)
        for (int i = 0; i < model->rank; i++)
            if (model->in_file[i] == own &&
                (model->axes[i] < 0 || may_cut(work, model->declared.extents[model->axes[i]], model->dimensions[i])))
                cut(work, model->dimensions[i]);
    /* Where one chunk holds very many steps, it is better to unpack it several times than to hold them all. */
    vec_each (along, work->mapped) {
        double steps = fmax(MOST_OVER_BUDGET * work->asked.slab_bytes / bytes_along(work, *along), 1);
        if (steps + 1 > (double)(*along)->step)
            continue;
        if ((*along)->step == (*along)->length)
            vec_push(work->memory, work->cut, *along);
        (*along)->count = (*along)->step = (int64_t)steps;
    }
}

static void free_program(void *program)
{
    scan_program_free(program);
}

void job_adopt(job *work, scan_status made)
{
    fail_unless_ok(made);
    arena_defer(work->memory, free_program, work->program);
}

static bool is_name_taken(const job *work, const char *name)
{
    size_t number;
    return is_size(work->memory, work->program, name) || scan_argument_find(work->program, name, &number) == SCAN_OK;
}

/* A dimension that goes a step at a time needs no axis. */
static bool is_in_call(const argument *each, int i)
{
    return each->axes[i] >= 0 || each->dimensions[i]->step != 1;
}

void slabs_plan(job *work)
{
    choose_slabs(work);
    for (int i = work->mapped.count - 1; i >= 0; i--) {
        const dimension *along = work->mapped.at[i];
        const char **names = NEW_ARRAY(work->memory, const char *, work->arguments.count), *size = along->name;
        int count = 0;
        vec_each (each, work->arguments)
            if (has_dimension(each, along))
                names[count++] = each->declared.name;
        while (is_name_taken(work, size))
            size = arena_format(work->memory, "%s_", size);
        if (along->step != 1)
            job_adopt(work,
                      scan_program_add_axis(work->program, size, SCAN_ORDER_C, names, (size_t)count, &work->program));
    }
    vec_each (each, work->arguments)
        fail_unless_ok(scan_argument_find(work->program, each->declared.name, &each->number));
    work->views = NEW_ARRAY(work->memory, scan_array, work->arguments.count);
}

/* A view with an axis for each dimension, of a field that has the dimensions from `first` on as its axes. */
static field spread(const argument *each, const field *merged, bool is_whole, int first)
{
    field view = {merged->data, merged->dtype, .rank = each->rank};
    int axis = merged->rank;
    for (int i = each->rank - 1; i >= 0; i--) {
        const dimension *along = each->dimensions[i];
        view.shape[i] = along->count;
        if (i + 1 < each->rank && each->axes[i] >= 0 && each->axes[i] == each->axes[i + 1])
            view.strides[i] = view.strides[i + 1] * (is_whole ? each->dimensions[i + 1]->length : view.shape[i + 1]);
        else if (i >= first && (is_whole || is_in_call(each, i)))
            view.strides[i] = merged->strides[--axis];
        if (is_whole)
            view.data = (char *)view.data + along->first * view.strides[i] * (int64_t)scan_dtype_size(view.dtype);
    }
    return view;
}

field slab_by_dimension(const argument *each)
{
    return spread(each, &each->slab, false, 0);
}

field slab_within(const argument *each, const field *whole)
{
    return spread(each, whole, true, whole->rank == each->declared.rank ? argument_mapped_count(each) : 0);
}

/* The view with the axes of the call. False if the dimensions of one axis do not follow each other in memory. */
static bool merge(const argument *each, const field *view, field *merged)
{
    *merged = (field){view->data, .dtype = view->dtype};
    bool fits = true;
    for (int i = 0; i < each->rank; i++) {
        bool goes_on = i > 0 && each->axes[i] >= 0 && each->axes[i] == each->axes[i - 1];
        if (!is_in_call(each, i))
            continue;
        int axis = goes_on ? merged->rank - 1 : merged->rank++;
        fits = fits &&
               (!goes_on || merged->shape[axis] == 1 || merged->strides[axis] == view->strides[i] * view->shape[i]);
        fits = fits && view->strides[i] != 0;
        merged->shape[axis] = view->shape[i] * (goes_on ? merged->shape[axis] : 1);
        merged->strides[axis] = view->strides[i];
    }
    return fits;
}

/* An input's block stays in its buffer for as long as the slabs share it. */
static field read_block(job *work, argument *each)
{
    file_variable *variable = each->variable;
    field block = {each->buffers[0].data, each->declared.dtype, .rank = variable->rank};
    int64_t first[SCAN_MAX_RANK] = {0};
    for (int own = 0; own < variable->rank; own++)
        block.shape[own] = 1;
    for (int i = 0; i < each->rank; i++) {
        if (each->in_file[i] >= 0) {
            first[each->in_file[i]] = each->dimensions[i]->first;
            block.shape[each->in_file[i]] = each->dimensions[i]->count;
        }
    }
    field_set_strides(&block, SCAN_ORDER_C);
    if (!block.data || each->declared.role != SCAN_INPUT || memcmp(first, each->block_first, sizeof first) != 0) {
        field_use_buffer(work->memory, &block, &each->buffers[0]);
        netcdf_read(variable, first, block.shape, &each->declared, block.data);
        memcpy(each->block_first, first, sizeof first);
    }
    field view = {block.data, block.dtype, .rank = each->rank};
    for (int i = 0; i < each->rank; i++) {
        view.shape[i] = each->dimensions[i]->count;
        view.strides[i] = each->in_file[i] < 0 ? 0 : block.strides[each->in_file[i]];
    }
    return view;
}

static void slab_load(job *work, argument *each)
{
    field view = each->variable ? read_block(work, each) : slab_within(each, &each->value);
    bool is_shared_by_steps = each->declared.role != SCAN_INPUT && !each->variable && work->mapped.count > 0;
    if (is_shared_by_steps || !merge(each, &view, &each->slab)) {
        view = field_packed(work->memory, &view, SCAN_ORDER_C, &each->buffers[1]);
        merge(each, &view, &each->slab);
    }
    if (work->asked.has_order && !field_is_in_order(&each->slab, work->asked.order))
        each->slab = field_packed(work->memory, &each->slab, work->asked.order, &each->buffers[2]);
    if (work->asked.has_order)
        field_set_strides(&each->slab, work->asked.order);
}

/* Values that are safe as divisors, as arguments of log and as indices, and far from subnormal. */
static void make_up(const field *array, size_t argument)
{
    const double golden_ratio = 1.618033988749895;
    int64_t count = field_count(array);
    for (int64_t at = 0; at < count; at++) {
        double share = fmod((double)(at + 1) * golden_ratio * sqrt(2.0 + (double)argument), 1);
        field_set(array, at, dtype_is_float(array->dtype) ? 0.5 + share : array->dtype != SCAN_BOOL || share < 0.5);
    }
}

/* A new array is laid out like the first of its rank, so that one axis is fastest in all of them. */
static void make_slab(job *work, argument *each)
{
    field view = {.dtype = each->declared.dtype, .rank = each->rank};
    for (int i = 0; i < each->rank; i++)
        view.shape[i] = each->dimensions[i]->count;
    merge(each, &view, &each->slab);
    field_set_strides(&each->slab, work->asked.order);
    vec_each (other, work->arguments) {
        if (!work->asked.has_order && argument_is_given(other) && other->slab.rank == each->slab.rank) {
            field_set_strides_like(&each->slab, &other->slab);
            break;
        }
    }
    bool is_used = each->buffers[0].data != NULL;
    field_use_buffer(work->memory, &each->slab, &each->buffers[0]);
    if (is_used)
        memset(each->slab.data, 0, (size_t)field_count(&each->slab) * scan_dtype_size(view.dtype));
    if (each->declared.role != SCAN_OUTPUT)
        make_up(&each->slab, each->number);
}

void slabs_load(job *work)
{
    vec_each (each, work->arguments)
        if (argument_is_given(each))
            slab_load(work, each);
    vec_each (each, work->arguments) {
        if (!argument_is_given(each))
            make_slab(work, each);
        work->views[each->number] = field_view(&each->slab);
    }
}

double slabs_done(const job *work)
{
    double done = 0, share = 1;
    vec_each (along, work->cut) {
        done += share * (double)(*along)->first / (double)(*along)->length;
        share *= (double)(*along)->count / (double)(*along)->length;
    }
    return done + share;
}

const char *slabs_place(const job *work)
{
    const char *place = "";
    vec_each (along, work->cut)
        place =
            arena_format(work->memory, "%s%s %s = %" PRId64, place,
                         *place ? "," : "\n  in the slab whose indices count from", (*along)->name, (*along)->first);
    return place;
}
