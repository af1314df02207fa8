/* The dimensions that arguments share: aligns their coordinates, and finds those that the program is mapped over. */
#include "cli/pairing.h"
#include "cli/sizes.h"

#include <inttypes.h>
#include <string.h>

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
static int slope_sign(coordinates list)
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
            own->reversed = slope_sign(a) * slope_sign(b) < 0 && strcmp(a.units, b.units) == 0;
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
        pairing_check(&m, each);
        for (int axis = 0; axis < each->about->declared.rank; axis++)
            add_axis(&m, each, axis);
    }
}
