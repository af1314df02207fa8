#include "cli/pairing.h"
#include "base/text.h"
#include "cli/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *dimensions_text(arena *memory, const file_variable *variable)
{
    text list = {.memory = memory};
    for (int axis = 0; axis < variable->rank; axis++)
        text_printf(&list, "%s%s = %" PRId64, axis ? ", " : "", variable->dimensions[axis]->name,
                    variable->shape[axis]);
    return text_string(&list);
}

static unsigned wanted_axis(const matcher *m, const match *each, int axis)
{
    const char *size = extent_size_name(m->memory, each->about->declared.extents[axis]);
    return size ? axis_of_size(size) : 0;
}

/* `n` may stand for the columns, and may just as well be anything else. */
static bool is_plain_n(const match *each, int axis)
{
    return strcmp(each->about->declared.extents[axis], "n") == 0;
}

static void take(match *each, int axis, int own)
{
    each->axes[axis].own[each->axes[axis].count++] = own;
    each->is_taken[own] = true;
}

/* Pairs the axis with the dimensions of these names, if they are all there and free. */
static bool take_named(match *each, int axis, const char *const *names, int count)
{
    match tried = *each;
    for (int i = 0; i < count && !each->axes[axis].count; i++) {
        int own = 0;
        while (own < each->variable->rank &&
               (tried.is_taken[own] || strcmp(each->variable->dimensions[own]->name, names[i]) != 0))
            own++;
        if (own == each->variable->rank)
            return false;
        take(&tried, axis, own);
    }
    bool has_taken = tried.axes[axis].count > each->axes[axis].count;
    *each = tried;
    return has_taken;
}

static void match_as_told(matcher *m, const assignment *told)
{
    string_list names = text_split(m->memory, told->value, ", ");
    suggestion nearest = {.wanted = told->name};
    const match *lacking = NULL;
    bool is_used = false;
    vec_each (each, m->matches) {
        for (int axis = 0; axis < each->about->declared.rank; axis++) {
            const char *extent = text_replace(m->memory, each->about->declared.extents[axis], ' ', "");
            suggestion_offer(&nearest, extent);
            if (strcmp(extent, told->name) != 0)
                continue;
            lacking = each;
            if (take_named(each, axis, names.at, names.count))
                is_used = each->axes[axis].is_named = true;
        }
    }
    if (!lacking)
        fail(SCAN_ERROR_ARGUMENT, "--dim %s=%s: no argument from a NetCDF file has the extent '%s'%s", told->name,
             told->value, told->name, suggestion_phrase(&nearest));
    if (!is_used)
        fail(SCAN_ERROR_ARGUMENT, "--dim %s=%s fits no input; %s has (%s)", told->name, told->value,
             lacking->variable->label, dimensions_text(m->memory, lacking->variable));
}

/* One size is one dimension, so what is settled for one argument is settled for all that have that dimension. */
static void share_pairings(matcher *m, const match *from)
{
    for (int axis = 0; axis < from->about->declared.rank; axis++) {
        const pairing *known = &from->axes[axis];
        const char *names[SCAN_MAX_RANK];
        for (int i = 0; i < known->count; i++)
            names[i] = from->variable->dimensions[known->own[i]]->name;
        vec_each (each, m->matches) {
            int same = parameter_axis_like(&each->about->declared, &from->about->declared, axis);
            if (same >= 0 && take_named(each, same, names, known->count))
                each->axes[same].is_named = known->is_named;
        }
    }
}

static void match_by_direction(matcher *m, match *each, bool goes_by_name)
{
    for (int axis = 0; axis < each->about->declared.rank; axis++) {
        unsigned wanted = wanted_axis(m, each, axis);
        for (int own = 0; own < each->variable->rank && !each->axes[axis].count && wanted && wanted != AXIS_HORIZONTAL;
             own++) {
            const file_dimension *offered = each->variable->dimensions[own];
            if (!each->is_taken[own] && (goes_by_name ? offered->axis : offered->described) == wanted)
                take(each, axis, own);
        }
    }
}

/* The columns are all the horizontal dimensions, if that leaves enough for the other axes. */
static void match_columns(matcher *m, match *each)
{
    const file_variable *variable = each->variable;
    int columns = -1, others = 0, vague_others = 0, spare = 0, longer = 0, horizontal = -1;
    for (int axis = 0; axis < each->about->declared.rank; axis++) {
        if (each->axes[axis].count)
            continue;
        if (columns < 0 && (is_plain_n(each, axis) || wanted_axis(m, each, axis) == AXIS_HORIZONTAL))
            columns = axis;
        else
            *(wanted_axis(m, each, axis) ? &others : &vague_others) += 1;
    }
    for (int own = 0; own < variable->rank; own++) {
        unsigned way = each->is_taken[own] ? AXIS_TIME : variable->dimensions[own]->axis;
        spare += !way || way == AXIS_Z;
        horizontal = way & AXIS_HORIZONTAL ? own : horizontal;
        longer += (way & AXIS_HORIZONTAL) && variable->shape[own] != 1;
    }
    if (columns < 0 || horizontal < 0 || spare < others + vague_others ||
        (is_plain_n(each, columns) && (vague_others || !longer)))
        return;
    for (int own = 0; own < variable->rank; own++)
        if (!each->is_taken[own] && (variable->dimensions[own]->axis & AXIS_HORIZONTAL) &&
            (longer ? variable->shape[own] != 1 : own == horizontal))
            take(each, columns, own);
}

/* How readily a dimension is left over, to be dropped or mapped. One of length 1 goes first only from either end, where
 * that shifts no other. Among equals the outermost goes. */
static int readiness_to_leave(const matcher *m, const match *each, const int *free_axes, int count, int at)
{
    const file_dimension *offered = each->variable->dimensions[free_axes[at]];
    int64_t length = each->variable->shape[free_axes[at]];
    bool suits_one = false;
    for (int axis = 0; axis < each->about->declared.rank; axis++) {
        const char *extent = each->about->declared.extents[axis];
        bool suits = !axes_conflict(wanted_axis(m, each, axis), offered->axis) &&
                     (!extent_is_constant(extent) || strtoll(extent, NULL, 10) == length);
        suits_one = suits_one || (!each->axes[axis].count && suits);
    }
    return !suits_one                                    ? 3
           : length == 1 && (at == 0 || at == count - 1) ? 2
                                                         : (offered->axis & (AXIS_TIME | AXIS_MEMBER)) != 0;
}

static void match_by_position(matcher *m, match *each)
{
    const file_variable *variable = each->variable;
    const parameter *declared = &each->about->declared;
    int free_axes[SCAN_MAX_RANK], count = 0, wanted = 0, mapped = -1;
    for (int own = 0; own < variable->rank; own++)
        if (!each->is_taken[own])
            free_axes[count++] = own;
    for (int axis = 0; axis < declared->rank; axis++)
        wanted += !each->axes[axis].count;
    if (count < wanted)
        fail(SCAN_ERROR_ARGUMENT, "%s has rank %d (%s), but '%s' is %s", variable->label, variable->rank,
             dimensions_text(m->memory, variable), declared->name, parameter_type(m->memory, declared));
    for (; count > wanted; count--) {
        int leaves = 0;
        for (int at = 1; at < count; at++)
            leaves = readiness_to_leave(m, each, free_axes, count, at) >
                             readiness_to_leave(m, each, free_axes, count, leaves)
                         ? at
                         : leaves;
        mapped = variable->shape[free_axes[leaves]] > 1 ? free_axes[leaves] : mapped;
        memmove(free_axes + leaves, free_axes + leaves + 1, (size_t)(count - leaves - 1) * sizeof *free_axes);
    }
    for (int axis = 0, next = 0; axis < declared->rank && next < count; axis++) {
        if (each->axes[axis].count)
            continue;
        int own = free_axes[next++];
        take(each, axis, own);
        if (mapped >= 0 && variable->shape[own] == 1 && !extent_is_constant(declared->extents[axis]))
            warn_user(
                "%s of '%s' is taken to be '%s', of length 1, and the program is mapped over '%s'; --dim settles it",
                declared->extents[axis], declared->name, variable->dimensions[own]->name,
                variable->dimensions[mapped]->name);
    }
}

/* The name of a dimension that runs that way and that no axis has taken, or NULL. */
static const char *left_over(const match *each, unsigned way, int64_t least)
{
    for (int own = 0; own < each->variable->rank; own++)
        if (!each->is_taken[own] && (each->variable->dimensions[own]->axis & way) &&
            each->variable->shape[own] >= least)
            return each->variable->dimensions[own]->name;
    return NULL;
}

/* A name alone is too little to refuse on. So is a size whose indices do not affect each other: it may be anything. */
void pairing_check(const matcher *m, const match *each)
{
    const parameter *declared = &each->about->declared;
    for (int axis = 0; axis < declared->rank; axis++) {
        const file_dimension *taken = each->variable->dimensions[each->axes[axis].own[0]];
        unsigned wanted = wanted_axis(m, each, axis);
        const char *extent = text_replace(m->memory, declared->extents[axis], ' ', "");
        const char *levels = left_over(each, AXIS_Z, 2);
        if (levels && !wanted && !each->axes[axis].is_named && !extent_is_constant(extent) &&
            !scan_size_is_independent(m->work->unmapped, extent))
            warn_user("the program works along %s of '%s', which is taken to be '%s'%s of %s, and not the levels '%s'; "
                      "--dim %s=DIMENSION settles it",
                      extent, declared->name, taken->name, each->axes[axis].count > 1 ? " and what follows" : "",
                      each->variable->label, levels, extent);
        else if (is_plain_n(each, axis) && left_over(each, AXIS_HORIZONTAL, 0) &&
                 !scan_size_is_independent(m->work->unmapped, "n"))
            wanted = AXIS_HORIZONTAL;
        if (each->axes[axis].is_named)
            continue;
        if ((wanted == AXIS_X || wanted == AXIS_Y) && m->work->mapped.count &&
            each->variable->shape[each->axes[axis].own[0]] == 1 && wanted == taken->axis &&
            !scan_size_is_independent(m->work->unmapped, extent))
            warn_user("the program works along %s of '%s', which is taken to be '%s', of length 1, and is mapped over "
                      "'%s'; --dim settles it",
                      extent, declared->name, taken->name, m->work->mapped.at[0]->name);
        if (!axes_conflict(wanted, taken->axis))
            continue;
        if (axes_conflict(wanted, taken->described) && !is_plain_n(each, axis) &&
            !scan_size_is_independent(m->work->unmapped, extent))
            fail(SCAN_ERROR_ARGUMENT,
                 "'%s' is %s, where %s is usually %s, but the match left for it in %s (%s) is '%s', which the file "
                 "describes as %s; say which dimension it is, as in --dim %s=%s",
                 declared->name, parameter_type(m->memory, declared), extent, axis_text(wanted), each->variable->label,
                 dimensions_text(m->memory, each->variable), taken->name, axis_text(taken->described), extent,
                 taken->name);
        warn_user("%s of '%s' is taken to be '%s' of %s, by its position; --dim %s=%s settles it", extent,
                  declared->name, taken->name, each->variable->label, extent, taken->name);
    }
}

void pair_axes(matcher *m)
{
    vec_each (told, m->work->asked.dimensions)
        match_as_told(m, told);
    vec_each (each, m->matches)
        for (int axis = 0; axis < each->about->declared.rank; axis++)
            if (take_named(each, axis, &each->about->declared.extents[axis], 1))
                each->axes[axis].is_named = true;
    /* The columns are plainest in a variable of many dimensions, and positions in one of few. */
    enum { DESCRIPTION, NAME, COLUMNS, POSITION };
    for (int evidence = DESCRIPTION; evidence <= POSITION; evidence++) {
        for (int turn = 0; turn <= SCAN_MAX_RANK; turn++) {
            vec_each (each, m->matches) {
                if (each->variable->rank != (evidence == POSITION ? turn : SCAN_MAX_RANK - turn))
                    continue;
                if (evidence == POSITION)
                    match_by_position(m, each);
                else if (evidence == COLUMNS)
                    match_columns(m, each);
                else
                    match_by_direction(m, each, evidence == NAME);
                share_pairings(m, each);
            }
        }
    }
}
