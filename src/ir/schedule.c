#include "ir/schedule.h"

#include <string.h>

ir_schedule schedule_of(const ir_node *loop)
{
    if (loop->loop->marks.schedule)
        return *loop->loop->marks.schedule;
    ir_schedule open = {.count = loop->loop->dims};
    for (int dim = 0; dim < open.count; dim++)
        open.levels[dim] =
            (ir_level){.tag = dim, .axis = dim, .step = 1, .peeled = {loop->loop->peeled[0], loop->loop->peeled[1]}};
    return open;
}

bool schedule_is_only_split(const ir_node *loop)
{
    const ir_schedule *schedule = loop->loop->marks.schedule;
    bool open = !schedule || schedule->pair_count == 0;
    for (int i = 0; open && schedule && i < schedule->count; i++) {
        const ir_level *level = &schedule->levels[i];
        open = (i == 0 || level->axis >= level[-1].axis) && level->mode == MODE_UNDECIDED && !level->unroll &&
               !level->width && !level->interleave && !level->prefetch && !level->stream && !level->sunk &&
               !level->hoists && !level->packs && !level->scalar;
    }
    return open;
}

bool schedule_is_open(const ir_node *loop)
{
    const ir_schedule *schedule = loop->loop->marks.schedule;
    return !schedule || (schedule->count == loop->loop->dims && schedule_is_only_split(loop));
}

bool staging_is_same(const ir_staging *a, const ir_staging *b)
{
    return (a->array && b->array ? strcmp(a->array, b->array) == 0 : a->array == b->array) && a->levels == b->levels &&
           a->slots == b->slots && memcmp(&a->layout, &b->layout, sizeof a->layout) == 0;
}

const ir_staging *staging_for(const ir_staging *list, const char *array)
{
    while (list && list->array && !(array && strcmp(list->array, array) == 0))
        list = list->older;
    return list;
}

int level_lanes(const ir_level *level)
{
    return (level->width ? level->width : 1) * (level->interleave ? level->interleave : 1);
}

int schedule_lane_level(const ir_schedule *schedule)
{
    for (int i = 0; i < schedule->count; i++)
        if (level_lanes(&schedule->levels[i]) > 1)
            return i;
    return -1;
}

unsigned schedule_dims(const ir_schedule *schedule, int axis)
{
    if (axis < SCAN_MAX_RANK)
        return 1U << axis;
    const ir_level *pair = schedule->pairs[axis - SCAN_MAX_RANK];
    return schedule_dims(schedule, pair[0].axis) | schedule_dims(schedule, pair[1].axis);
}

int schedule_fastest_dim(const ir_schedule *schedule, int axis)
{
    while (axis >= SCAN_MAX_RANK)
        axis = schedule->pairs[axis - SCAN_MAX_RANK][1].axis;
    return axis;
}

int schedule_dim_depth(const ir_schedule *schedule, int level, int dim)
{
    int depth = 0;
    for (int outer = 0; outer < level; outer++)
        depth += (int)(schedule_dims(schedule, schedule->levels[outer].axis) >> dim & 1);
    return depth;
}

int schedule_slowest_dim(const ir_schedule *schedule, int level)
{
    int axis = schedule->levels[level].axis;
    while (axis >= SCAN_MAX_RANK)
        axis = schedule->pairs[axis - SCAN_MAX_RANK][0].axis;
    return axis;
}

int schedule_depth(const ir_schedule *schedule, int level)
{
    return schedule_dim_depth(schedule, level, schedule_slowest_dim(schedule, level));
}

void schedule_write_name(text *out, const ir_node *loop, const ir_schedule *schedule, int level)
{
    const char *names = loop->loop->names[schedule_slowest_dim(schedule, level)];
    text_append(out, names, strcspn(names, "|"));
    for (int depth = schedule_depth(schedule, level); depth > 0; depth--)
        text_printf(out, ".in");
}

bool schedule_name_is_listed(const char *names, const char *name, size_t length)
{
    for (;; names++) {
        size_t each = strcspn(names, "|");
        if (each == length && strncmp(names, name, length) == 0)
            return true;
        names += each;
        if (!*names)
            return false;
    }
}

static void move_to_end(int *order, int count, int axis)
{
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (order[i] != axis)
            order[kept++] = order[i];
    order[kept] = axis;
}

static void order_dims(const ir_schedule *schedule, int axis, int *order, int count)
{
    if (axis < SCAN_MAX_RANK) {
        move_to_end(order, count, axis);
        return;
    }
    for (int side = 0; side < 2; side++)
        order_dims(schedule, schedule->pairs[axis - SCAN_MAX_RANK][side].axis, order, count);
}

/* Memory follows the loops that write it, and lanes or work-items write side by side unless they are staged. */
static void order_yield(const ir_node *array, int *order)
{
    const ir_node *loop = array->args[0];
    ir_schedule schedule = schedule_of(loop);
    int dims = loop->loop->dims, lanes = schedule_lane_level(&schedule);
    for (int i = 0; i < schedule.count; i++) {
        const ir_spread *spread = &schedule.levels[i].spread;
        lanes = lanes < 0 && spread->kind == SPREAD_GRID && spread->group_size ? i : lanes;
        order_dims(&schedule, schedule.levels[i].axis, order, dims);
    }
    schedule_axis_order(ir_body(loop)->results.at[array->value.i], order + dims);
    for (int axis = dims; axis < array->rank; axis++)
        order[axis] += dims;
    if (lanes >= 0 && !schedule.levels[lanes].staging)
        order_dims(&schedule, schedule.levels[lanes].axis, order, array->rank);
}

/* The array whose memory a state or an update takes over; NULL for other arrays. */
static const ir_node *continued_array(const ir_node *array)
{
    if (array->kind == IR_PARAM)
        return ir_initial(array->region->owner, (int)array->value.i - array->region->owner->loop->dims);
    if (ir_branch_of(array))
        return array->args[0]->regions[0]->results.at[array->value.i];
    if (array->kind == IR_RESULT && !ir_is_yielded(array))
        return ir_initial(array->args[0], (int)array->value.i);
    return array->kind == IR_UPDATE ? array->args[0] : NULL;
}

void schedule_axis_order(const ir_node *array, int *order)
{
    for (int axis = 0; axis < array->rank; axis++)
        order[axis] = axis;
    for (int steps = 0; array->rank > 1 && steps < 64 && continued_array(array); steps++)
        array = continued_array(array);
    if (array->rank > 1 && ir_is_yielded(array)) {
        order_yield(array, order);
    } else if (array->kind == IR_TRANSPOSE) {
        int base[SCAN_MAX_RANK] = {0};
        schedule_axis_order(array->args[0], base);
        for (int i = 0; i < array->rank; i++)
            for (int axis = 0; axis < array->rank; axis++)
                if (array->coefficients[axis] == base[i])
                    order[i] = axis;
    }
}
