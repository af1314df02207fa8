/* Which dimensions of a file's variable stand for each axis of an argument, and which the program is mapped over. */
#include "base/text.h"
#include "cli/job.h"
#include "cli/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct pairing {
    int count, own[SCAN_MAX_RANK]; /* the variable's axes */
    bool is_named;                 /* by the user or the program, so it needs no other evidence */
} pairing;

typedef struct match {
    argument *about;
    const file_variable *variable;
    pairing axes[SCAN_MAX_RANK];
    bool is_taken[SCAN_MAX_RANK];
} match;

typedef struct matcher {
    job *work;
    arena *memory;
    VEC(match) matches;
} matcher;

static const char *dimensions_text(arena *memory, const file_variable *variable)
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

static void match_by_way(matcher *m, match *each, bool goes_by_name)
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
static void check_ways(const matcher *m, const match *each)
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

/* Makes a dimension of a variable run like the one that an earlier argument has for `role`. */
static void align(matcher *m, const dimension *shared, const file_variable *variable, int own, const char *role)
{
    file_dimension *first = shared->source, *other = variable->dimensions[own];
    const file_variable *model = shared->variable;
    const char *both = arena_format(m->memory, "%s is '%s' in %s and '%s' in %s", role, first->name, model->label,
                                    other->name, variable->label);
    if (variable->shape[own] != shared->length)
        fail(SCAN_ERROR_ARGUMENT, "%s, but their lengths are %" PRId64 " and %" PRId64, both, shared->length,
             variable->shape[own]);
    if (request_ignores(&m->work->asked, first->name) || request_ignores(&m->work->asked, other->name) ||
        (first == other && variable->parts.count + model->parts.count == 2))
        return;
    const char *waiver = arena_format(
        m->memory, "--dim chooses other dimensions, and --ignore-coordinate %s pairs these by index", other->name);
    if (axes_conflict(first->described, other->described))
        fail(SCAN_ERROR_ARGUMENT, "%s, but one is %s and the other %s; %s", both, axis_text(first->described),
             axis_text(other->described), waiver);
    coordinates wanted = netcdf_coordinates(model, netcdf_axis(model, first)),
                found = netcdf_coordinates(variable, own);
    agreement verdict = coordinates_compare(wanted, found);
    bool is_one_file = first->file == other->file && first != other;
    if (verdict == COORDINATES_ARE_REVERSED && !other->is_aligned)
        other->reversed = true;
    else if (verdict != COORDINATES_AGREE && !(is_one_file && first->axis && first->axis == other->axis))
        fail(SCAN_ERROR_ARGUMENT, "%s, but their coordinates differ: %s against %s; %s", both,
             coordinates_text(m->memory, wanted), coordinates_text(m->memory, found), waiver);
    else if (verdict != COORDINATES_AGREE ||
             ((is_one_file || axes_conflict(first->axis, other->axis)) && !(wanted.values && found.values)))
        warn_user("%s, which are paired by index; --ignore-coordinate %s says that this is meant", both, other->name);
    if (first != other && (verdict == COORDINATES_AGREE || other->reversed) && !other->is_aligned)
        other->stands_for = first->stands_for ? first->stands_for : first;
    other->is_aligned = true;
}

static dimension *new_dimension(matcher *m, const file_variable *variable, int own)
{
    dimension *made =
        dimension_new(m->memory, variable->dimensions[own]->name, variable->shape[own], variable->dimensions[own]);
    made->variable = variable;
    made->source->is_aligned = true;
    return made;
}

static dimension *find_mapped(const job *work, const match *each, const file_dimension *wanted)
{
    for (int turn = 0; turn < 2; turn++) {
        vec_each (known, work->mapped) {
            const file_dimension *source = (*known)->source;
            bool has_too = false;
            for (int own = 0; own < each->variable->rank; own++)
                has_too = has_too || strcmp(each->variable->dimensions[own]->name, source->name) == 0;
            if (turn ? !has_too && source->axis && source->axis == wanted->axis
                     : strcmp(source->name, wanted->name) == 0)
                return *known;
        }
    }
    return NULL;
}

static void refuse_if_declared(const matcher *m, const match *mapped, int own)
{
    const char *name = mapped->variable->dimensions[own]->name;
    vec_each (each, m->matches)
        for (int axis = 0; axis < each->about->declared.rank; axis++)
            for (int i = 0; i < each->axes[axis].count; i++)
                if (strcmp(each->variable->dimensions[each->axes[axis].own[i]]->name, name) == 0)
                    fail(SCAN_ERROR_ARGUMENT,
                         "'%s' is %s, which has no axis for '%s' of %s (%s), although that is %s in '%s'; declare it "
                         "in both, or give --dim",
                         mapped->about->declared.name, parameter_type(m->memory, &mapped->about->declared), name,
                         mapped->variable->label, dimensions_text(m->memory, mapped->variable),
                         each->about->declared.extents[axis], each->about->declared.name);
}

static int single_time_of(const match *each)
{
    for (int own = 0; own < each->variable->rank; own++)
        if (!each->is_taken[own] && each->variable->shape[own] == 1 &&
            each->variable->dimensions[own]->axis == AXIS_TIME)
            return own;
    return -1;
}

/* A field that does not change often has a date of its own, so that is no error. */
static void check_single_times(const matcher *m)
{
    const file_variable *first = NULL;
    const dimension *series = NULL;
    coordinates wanted = {0};
    vec_each (along, m->work->mapped)
        series = (*along)->source->axis == AXIS_TIME ? *along : series;
    vec_each (each, m->matches) {
        int own = single_time_of(each);
        if (own < 0 || request_ignores(&m->work->asked, each->variable->dimensions[own]->name))
            continue;
        coordinates found = netcdf_coordinates(each->variable, own);
        if (series && found.values)
            warn_user("%s is for the time %s alone, and serves every '%s' of %s; --ignore-coordinate %s says that this "
                      "is meant",
                      each->variable->label, coordinates_text(m->memory, found), series->name, series->variable->label,
                      each->variable->dimensions[own]->name);
        else if (first && coordinates_compare(wanted, found) != COORDINATES_AGREE)
            warn_user("%s is for the time %s, but %s for %s", first->label, coordinates_text(m->memory, wanted),
                      each->variable->label, coordinates_text(m->memory, found));
        wanted = first ? wanted : found;
        first = first ? first : each->variable;
    }
}

/* Gives, for each of the variable's axes, the dimension that the program is mapped over, or NULL. */
static dimension **find_leftovers(matcher *m, const match *each)
{
    dimension **found = NEW_ARRAY(m->memory, dimension *, SCAN_MAX_RANK);
    for (int own = 0; own < each->variable->rank; own++) {
        if (each->is_taken[own] || each->variable->shape[own] == 1)
            continue;
        refuse_if_declared(m, each, own);
        dimension *known = find_mapped(m->work, each, each->variable->dimensions[own]);
        for (int earlier = 0; earlier < own; earlier++)
            known = found[earlier] == known ? NULL : known;
        if (known)
            align(m, known, each->variable, own, "a dimension that the program lacks");
        else
            vec_push(m->memory, m->work->mapped, known = new_dimension(m, each->variable, own));
        found[own] = known;
    }
    return found;
}

void argument_add_dimension(argument *to, dimension *along, int axis, int in_file)
{
    if (to->rank == SCAN_MAX_RANK)
        fail(SCAN_ERROR_ARGUMENT, "with the files' dimensions, '%s' would have more than %d", to->declared.name,
             SCAN_MAX_RANK);
    to->dimensions[to->rank] = along;
    to->axes[to->rank] = axis;
    to->in_file[to->rank++] = in_file;
}

int arguments_find_extent(const job *work, const parameter *declared, int axis, dimension *const **found)
{
    vec_each (each, work->arguments) {
        int same = parameter_axis_like(&each->declared, declared, axis), count = 0;
        for (int i = each->rank - 1; same >= 0 && i >= 0; i--)
            if (each->axes[i] == same && ++count)
                *found = &each->dimensions[i];
        if (count)
            return count;
    }
    return 0;
}

/* 1 if its coordinates rise, -1 if they fall, or 0. */
static int direction_of(coordinates list)
{
    return list.count < 2 ? 0 : (list.values[1] > list.values[0]) - (list.values[1] < list.values[0]);
}

/* Makes `nz + 1` run like `nz`, where the two come from different files and have the same units. */
static void align_staggered(matcher *m, const match *each, int axis)
{
    const char *size = extent_size_name(m->memory, each->about->declared.extents[axis]);
    file_dimension *own = each->variable->dimensions[each->axes[axis].own[0]];
    if (!size || own->is_aligned || request_ignores(&m->work->asked, own->name))
        return;
    for (const match *other = m->matches.at; other < each; other++) {
        for (int i = 0; i < other->about->declared.rank; i++) {
            const char *other_size = extent_size_name(m->memory, other->about->declared.extents[i]);
            const file_dimension *theirs = other->variable->dimensions[other->axes[i].own[0]];
            if (!other_size || strcmp(size, other_size) != 0 || (theirs->file == own->file && !theirs->reversed))
                continue;
            coordinates a = netcdf_coordinates(other->variable, other->axes[i].own[0]);
            coordinates b = netcdf_coordinates(each->variable, each->axes[axis].own[0]);
            own->reversed = direction_of(a) * direction_of(b) < 0 && strcmp(a.units, b.units) == 0;
            return;
        }
    }
}

static void add_axis(matcher *m, match *each, int axis)
{
    const file_variable *variable = each->variable;
    const char *extent = each->about->declared.extents[axis];
    pairing *paired = &each->axes[axis];
    dimension *const *shared = NULL;
    int count = arguments_find_extent(m->work, &each->about->declared, axis, &shared);
    if (count && count != paired->count)
        fail(SCAN_ERROR_ARGUMENT,
             "%s stands for %d dimension%s of %s (%s), but for %d of %s (%s); give --dim %s=DIMENSION", extent, count,
             count > 1 ? "s" : "", shared[0]->variable->label, dimensions_text(m->memory, shared[0]->variable),
             paired->count, variable->label, dimensions_text(m->memory, variable), extent);
    if (!count && paired->count == 1)
        align_staggered(m, each, axis);
    if (count == 2 && axes_conflict(shared[0]->source->axis, variable->dimensions[paired->own[0]]->axis))
        *paired = (pairing){2, .own = {paired->own[1], paired->own[0]}};
    for (int i = 0; i < paired->count; i++) {
        if (count)
            align(m, shared[i], variable, paired->own[i], extent);
        argument_add_dimension(each->about, count ? shared[i] : new_dimension(m, variable, paired->own[i]), axis,
                               paired->own[i]);
    }
}

static void pair_axes(matcher *m)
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
                    match_by_way(m, each, evidence == NAME);
                share_pairings(m, each);
            }
        }
    }
}

void axes_match(job *work)
{
    matcher m = {work, .memory = work->memory};
    vec_each (each, work->arguments) {
        if (each->variable)
            vec_push(m.memory, m.matches, (match){each, .variable = each->variable});
        if (each->variable && (!work->model || each->variable->rank > work->model->variable->rank))
            work->model = each;
    }
    pair_axes(&m);
    dimension ***leftovers = NEW_ARRAY(m.memory, dimension **, work->arguments.count);
    for (int turn = 0; turn < 2; turn++)
        vec_each (each, m.matches)
            if ((each->about == work->model) != turn)
                leftovers[each->about - work->arguments.at] = find_leftovers(&m, each);
    check_single_times(&m);
    vec_each (each, work->arguments) {
        dimension **own = leftovers[each - work->arguments.at];
        vec_each (along, work->mapped) {
            int in_file = own ? each->variable->rank - 1 : -1;
            while (in_file >= 0 && own[in_file] != *along)
                in_file--;
            if (in_file >= 0 || each->declared.role != SCAN_INPUT)
                argument_add_dimension(each, *along, -1, in_file);
        }
    }
    vec_each (each, m.matches) {
        check_ways(&m, each);
        for (int axis = 0; axis < each->about->declared.rank; axis++)
            add_axis(&m, each, axis);
    }
}
