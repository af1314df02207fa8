/* An array that a `for` loop stores at its own index is no state: its elements are what the loop yields. What the loop
 * reads behind that index is carried, and what it reads ahead comes from the array as it was. The loop is stretched
 * over the array's range, and the added levels yield the old elements:
 *
 *   before   y[0] = e; for k in 1..n { y[k] = f(y[k - 1]) }
 *   after    y = scan k in n with (s = 0) { s = if k < 1 { e } else { f(s) } }
 *
 * On an array of several axes the same holds for its slices along one. */
#include "builder/statements.h"

#include <stdlib.h>

enum { FURTHEST_BEHIND = 4, FURTHEST_OFFSET = 1 << 20, MOST_PEELED = 4, LONGEST_TRACE = 64 };

/* A state whose every update is at the loop's index plus `offset` on `axis`. */
struct store {
    const ir_node *loop;
    int state, axis;
    int64_t offset;
    ir_nodes versions, accesses;
    int behind;           /* how many earlier slices it reads */
    const ir_node *check; /* if the loop's range may not fit the array: the check that every level makes */
    bool converts;

    ir_node *initial, *carried[FURTHEST_BEHIND]; /* in the new graph */
    bool is_framed;                              /* the new loop has the array's range */
};

static void add_version(store_pass *p, store *s, ir_node *version)
{
    if (p->store_of[version->id] != s)
        vec_push(p->cloner.scratch, s->versions, version);
    p->store_of[version->id] = s;
}

/* The state or result `which` of a loop or branch holds a version. */
static bool pass_through(store_pass *p, store *s, const ir_node *owner, int which)
{
    if (owner == s->loop)
        return which == s->state;
    if (owner->kind == IR_LOOP) {
        if (which >= owner->loop->states || ir_is_loop(owner, LOOP_REDUCE) || ir_is_loop(owner, LOOP_SCATTER))
            return false;
        add_version(p, s, ir_state(owner, which));
    }
    add_version(p, s, owner->results[which]);
    return true;
}

static bool follow_use(store_pass *p, store *s, const ir_node *version, ir_use use)
{
    ir_node *user = use.user;
    if (user && (user->kind == IR_LOAD || user->kind == IR_UPDATE)) {
        vec_push(p->cloner.scratch, s->accesses, user);
        if (user->kind == IR_UPDATE)
            add_version(p, s, user);
        return user->args[0] == version;
    }
    if (user && user->kind != IR_LOOP)
        return false;
    bool passes = true;
    for (int i = 0; passes && i < (user ? user->loop->states : use.region->results.count); i++)
        if ((user ? ir_initial(user, i) : use.region->results.at[i]) == version)
            passes = pass_through(p, s, user ? user : use.region->owner, i);
    return passes;
}

/* Lists what one level makes of the state. False if that is used as a whole, or is mixed with another array. */
static bool trace_versions(store_pass *p, store *s)
{
    add_version(p, s, ir_state(s->loop, s->state));
    for (int i = 0; i < s->versions.count; i++)
        vec_each (use, p->uses[s->versions.at[i]->id])
            if (!follow_use(p, s, s->versions.at[i], *use))
                return false;
    vec_each (each, s->versions) {
        if ((*each)->kind != IR_RESULT)
            continue;
        const ir_node *owner = (*each)->args[0];
        int which = (int)(*each)->value.i;
        const ir_node *other = owner->kind == IR_IF ? owner->regions[1]->results.at[which] : ir_initial(owner, which);
        if (p->store_of[owner->regions[0]->results.at[which]->id] != s || p->store_of[other->id] != s)
            return false;
    }
    return p->store_of[ir_body(s->loop)->results.at[s->state]->id] == s;
}

static bool is_near_index(const ir_node *loop, ir_node *index, int64_t *offset)
{
    ir_sum sum;
    ir_sum_of(index, &sum);
    *offset = sum.constant;
    return sum.count == 1 && sum.atoms[0] == ir_index(loop, 0) && sum.coefficients[0] == 1 &&
           sum.constant > -FURTHEST_OFFSET && sum.constant < FURTHEST_OFFSET;
}

enum { UNTOUCHED = -1, ANYWHERE = FURTHEST_BEHIND + 1 };

/* How many levels ago the loop stored where an access is. */
static int levels_behind(const store *s, const ir_node *access)
{
    if (s->axis >= access->count - 1 - (access->kind == IR_UPDATE))
        return ANYWHERE;
    ir_node *index = access->args[1 + s->axis];
    int64_t gap;
    if (is_near_index(s->loop, index, &gap)) {
        gap = s->loop->loop->backward ? gap - s->offset : s->offset - gap;
        return gap < 0 ? UNTOUCHED : gap > FURTHEST_BEHIND ? ANYWHERE : (int)gap;
    }
    bool is_outside = (ir_differ_by_constant(index, ir_lo(s->loop, 0), &gap) && gap < s->offset) ||
                      (ir_differ_by_constant(index, ir_hi(s->loop, 0), &gap) && gap >= s->offset);
    return is_outside ? UNTOUCHED : ANYWHERE;
}

static bool fits_axis(store *s)
{
    bool is_stored = false;
    vec_each (each, s->accesses)
        if (!is_stored && (*each)->kind == IR_UPDATE && s->axis < (*each)->count - 2)
            is_stored = is_near_index(s->loop, (*each)->args[1 + s->axis], &s->offset);
    s->behind = 0;
    vec_each (each, s->accesses) {
        int behind = is_stored ? levels_behind(s, *each) : ANYWHERE;
        if ((*each)->kind == IR_UPDATE ? behind != 0 : behind == ANYWHERE)
            return false;
        s->behind = behind > s->behind ? behind : s->behind;
    }
    return is_stored;
}

/* Whether the count of elements that the loop leaves at the low or the high end of the array is a constant. */
static bool has_margin(const store *s, int end, int64_t *margin)
{
    ir_node *bound = s->loop->args[end], *edge = ir_state(s->loop, s->state)->range[2 * s->axis + end];
    if (!ir_is_modest(bound) || !ir_differ_by_constant(bound, edge, margin))
        return false;
    *margin = end ? -(*margin + s->offset) : *margin + s->offset;
    return true;
}

/* The array must have an element for every level: by the bounds, or because a level without one fails a check. */
static bool covers_loop(store *s)
{
    const ir_node *array = ir_state(s->loop, s->state);
    ir_node *lo = ir_lo(array, s->axis), *hi = ir_hi(array, s->axis), *from = ir_lo(s->loop, 0),
            *to = ir_hi(s->loop, 0);
    if (!ir_has_modest_range(array, s->axis))
        return false;
    int64_t low, high, offset;
    if ((has_margin(s, 0, &low) ? low >= 0 : from->values.least >= lo->values.most - s->offset) &&
        (has_margin(s, 1, &high) ? high >= 0 : to->values.most <= hi->values.least - s->offset))
        return true;
    vec_each (each, ir_body(s->loop)->nodes) {
        ir_node *const *args = (*each)->args;
        if (!s->check && (*each)->kind == IR_CHECK && (*each)->site->kind == FAULT_INDEX && args[CHECK_LO] == lo &&
            args[CHECK_HI] == hi && ir_is_const(args[CHECK_WHEN], true) &&
            is_near_index(s->loop, args[CHECK_VALUE], &offset) && offset == s->offset)
            s->check = *each;
    }
    return s->check;
}

/* Whether an array is an enclosing loop's state, which updates would change in place. */
static bool is_carried(const ir_node *array)
{
    for (int steps = 0; steps < LONGEST_TRACE; steps++) {
        if (array->kind == IR_UPDATE)
            array = array->args[0];
        else if (array->kind != IR_RESULT || ir_is_yielded(array))
            return array->kind == IR_PARAM;
        else if (array->args[0]->kind == IR_LOOP)
            array = ir_initial(array->args[0], (int)array->value.i);
        else
            array = array->args[0]->regions[1]->results.at[array->value.i];
    }
    return true;
}

static bool sweeps_other_axes(const store *s, const ir_node *update)
{
    for (int axis = 0; axis < update->count - 2; axis++) {
        ir_sum sum;
        ir_sum_of(update->args[1 + axis], &sum);
        const ir_node *last = sum.count ? sum.atoms[sum.count - 1] : NULL;
        if (axis != s->axis && !(last && ir_is_index(last) && last->region->depth > ir_body(s->loop)->depth))
            return false;
    }
    return true;
}

/* Making the whole array again must not cost more than the program does as it is written. */
static bool is_worth_remaking(const store *s)
{
    int64_t margin;
    if (!is_carried(ir_initial(s->loop, s->state)))
        return true;
    bool sweeps = false;
    vec_each (each, s->accesses)
        sweeps = sweeps || ((*each)->kind == IR_UPDATE && sweeps_other_axes(s, *each));
    for (int end = 0; end < 2; end++)
        sweeps = sweeps && has_margin(s, end, &margin) && margin <= MOST_PEELED;
    return sweeps;
}

bool stores_plan(store_pass *p, const ir_node *loop)
{
    for (int state = 0; state < loop->loop->states; state++) {
        int rank = ir_state(loop, state)->rank;
        store *s = NEW(p->cloner.scratch, store);
        *s = (store){loop, .state = state};
        if (!rank || !trace_versions(p, s))
            continue;
        while (s->axis < rank && !fits_axis(s))
            s->axis++;
        s->converts = s->axis < rank && covers_loop(s) && is_worth_remaking(s);
        if (s->converts)
            vec_push(p->cloner.scratch, p->stores_in[loop->id], s);
    }
    return p->stores_in[loop->id].count > 0;
}

/* ---- The new graph ---- */

/* Opens a map over the axes of `like` but `dropped`, if there are any, and lists their indices. */
static int open_map(ir_graph *g, const ir_node *like, int dropped, ir_node **indices, ir_node **bounds)
{
    int dims = 0;
    for (int axis = 0; axis < like->rank; axis++) {
        if (axis == dropped)
            continue;
        if (!dims++)
            ir_open(g);
        indices[axis] = ir_add_index(g, ir_lo(like, axis), ir_hi(like, axis));
        *bounds++ = ir_lo(like, axis);
        *bounds++ = ir_hi(like, axis);
    }
    return dims;
}

static ir_node *close_map(ir_graph *g, int dims, ir_node *const *bounds, ir_node *element)
{
    return dims ? ir_close_loop(g, (ir_loop){LOOP_MAP, .yields = 1}, bounds, &element)[0] : element;
}

/* The slice at `index` of the array as it was before the loop, or zeros if `index` is NULL. */
static ir_node *old_slice(ir_graph *g, const store *s, ir_node *index, element_query known)
{
    ir_node *indices[SCAN_MAX_RANK], *bounds[2 * SCAN_MAX_RANK];
    int dims = open_map(g, s->initial, s->axis, indices, bounds);
    indices[s->axis] = index;
    known.may_select = true;
    ir_node *element =
        index ? forwarded_load(g, s->initial, indices, known) : ir_const(g, s->initial->dtype, (scalar){0});
    return close_map(g, dims, bounds, element);
}

/* `array` with the ranges of `like`, which are equal, and made in the current region, as a yield must be. */
static ir_node *own_array(ir_graph *g, ir_node *array, const ir_node *like)
{
    bool fits = (array->kind == IR_TRANSPOSE ? array->args[0] : array)->region == g->current;
    for (int bound = 0; bound < 2 * array->rank; bound++)
        fits = fits && array->range[bound] == like->range[bound];
    if (fits || !array->rank)
        return array;
    ir_node *indices[SCAN_MAX_RANK], *bounds[2 * SCAN_MAX_RANK];
    int dims = open_map(g, like, -1, indices, bounds);
    return close_map(g, dims, bounds, ir_load(g, array, indices));
}

static void convert_access(store_pass *p, const store *s, const ir_node *node)
{
    ir_graph *g = p->cloner.to;
    ir_node **args = ir_images(&p->cloner, node->args, node->count), *made;
    int behind = levels_behind(s, node), count = node->count - 1;
    if (behind == UNTOUCHED) {
        ir_set_image(&p->cloner, node, forwarded_load(g, s->initial, args + 1, (element_query){0}));
        return;
    }
    for (int i = 1 + s->axis; i < count; i++)
        args[i] = args[i + 1];
    if (behind)
        args[0] = s->carried[behind - 1];
    if (node->kind == IR_LOAD)
        made = args[0]->rank ? forwarded_load(g, args[0], args + 1, (element_query){0}) : args[0];
    else
        made = count > 2 ? ir_add_like_first(g, IR_UPDATE, count, args) : own_array(g, args[1], args[0]);
    p->cloner.image[node->id] = made;
}

/* A level that the loop as it was written does not have. */
typedef struct added_level {
    ir_node *condition, *index;
} added_level;

typedef struct conversion {
    store_pass *p;
    const ir_node *old;
    stores all;
    const store *frame; /* the new loop's index is that of this array */
    ir_node *lo, *hi;   /* of the old loop */
    ir_node *index;     /* of the new loop */
    VEC(int) kept;      /* the states that stay */
    VEC(added_level) added;
    ir_loop head;
} conversion;

static ir_node **level_results(conversion *v, const added_level *added)
{
    ir_cloner *c = &v->p->cloner;
    ir_graph *g = c->to;
    ir_node **results = NEW_ARRAY(c->scratch, ir_node *, v->head.states + v->head.yields);
    ir_node **next = results, **yields = results + v->head.states;
    const ir_nodes *given = &ir_body(v->old)->results;
    if (!added) {
        vec_each (each, v->all) {
            const store *s = *each;
            element_query known = {true, s->axis, ir_offset(g, v->lo, s->offset), ir_offset(g, v->hi, s->offset)};
            c->image[ir_state(v->old, s->state)->id] =
                old_slice(g, s, ir_offset(g, v->index, s->offset - v->frame->offset), known);
        }
        ir_clone_nodes(c, ir_body(v->old));
    }
    vec_each (state, v->kept)
        *next++ = ir_image(c, added ? ir_state(v->old, *state) : given->at[*state]);
    vec_each (each, v->all) {
        const store *s = *each;
        ir_node *slice = added ? old_slice(g, s, s->is_framed ? added->index : NULL, (element_query){0})
                               : ir_image(c, given->at[s->state]);
        *yields++ = slice = own_array(g, slice, slice);
        for (int i = 0; i < s->behind; i++)
            *next++ = added && !s->is_framed ? s->carried[i] : i ? s->carried[i - 1] : slice;
    }
    return results;
}

/* Each added level is the taken side of a branch, whose other side holds the rest. */
static ir_node **branch_on_level(conversion *v, int first)
{
    ir_graph *g = v->p->cloner.to;
    if (first == v->added.count)
        return level_results(v, NULL);
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(g);
        ir_node **results = side ? branch_on_level(v, first + 1) : level_results(v, &v->added.at[first]);
        sides[side] = ir_close_with(g, results, v->head.states + v->head.yields);
    }
    return ir_add_if(g, v->added.at[first].condition, sides[0], sides[1]);
}

/* How many elements the updates before the loop have shown the array to have. */
static int64_t known_length(const store *s)
{
    int64_t length = 0, gap;
    const ir_node *array = s->initial;
    for (int steps = 0; array->kind == IR_UPDATE && steps < LONGEST_TRACE; array = array->args[0], steps++)
        for (int end = 0; end < 2 && s->axis < array->count - 2; end++)
            if (ir_differ_by_constant(array->args[1 + s->axis], array->range[2 * s->axis + end], &gap) &&
                gap > -FURTHEST_OFFSET && gap < FURTHEST_OFFSET && (end ? -gap : gap + 1) > length)
                length = end ? -gap : gap + 1;
    return length;
}

/* The levels of a short margin come first, each with its own branch and a known index, and are peeled. */
static void list_added_levels(conversion *v)
{
    ir_graph *g = v->p->cloner.to;
    arena *memory = v->p->cloner.scratch;
    const store *s = v->frame;
    ir_node *old_index = ir_offset(g, v->index, -s->offset), *is_outside = ir_bool(g, false);
    for (int late = 0; late < 2; late++) {
        int end = late != v->head.backward;
        int64_t margin;
        if (!has_margin(s, end, &margin) || margin > MOST_PEELED) {
            ir_node *is_past = ir_binary(g, end ? OP_GE : OP_LT, old_index, end ? v->hi : v->lo);
            is_outside = ir_binary(g, OP_OR, is_outside, is_past);
            continue;
        }
        for (int i = 0; i < margin; i++, v->head.peeled[late]++) {
            ir_node *level = ir_offset(g, s->initial->range[2 * s->axis + end], end ? -1 - i : i);
            ir_node *is_there = ir_binary(g, end ? OP_GE : OP_LT, v->index, ir_offset(g, level, !end));
            vec_push(memory, v->added, ((added_level){is_there, level}));
        }
    }
    v->head.shortest = known_length(s) >= v->added.count ? v->added.count : 0;
    if (!ir_is_const(is_outside, false))
        vec_push(memory, v->added, ((added_level){is_outside, v->index}));
}

/* Makes the check of every level at the two ends of the loop instead. */
static void check_ends(const conversion *v, const store *s)
{
    const ir_cloner *c = &v->p->cloner;
    ir_graph *g = c->to;
    ir_node **args = ir_images(c, s->check->args, s->check->count);
    const source_origin *outer = g->origin;
    g->origin = s->check->origin;
    for (int late = 0; late < 2; late++) {
        ir_node *level = late != v->head.backward ? ir_offset(g, v->hi, -1) : v->lo;
        args[CHECK_VALUE] = ir_offset(g, level, s->offset);
        args[CHECK_WHEN] = ir_binary(g, OP_LT, v->lo, v->hi);
        for (int i = CHECK_INDICES; i < s->check->count; i++)
            args[i] = s->check->args[i] == ir_index(v->old, 0) ? level : args[i];
        ir_check(g, s->check->site, args);
    }
    g->origin = outer;
}

static ir_node *is_within(ir_graph *g, ir_node *index, ir_node *lo, ir_node *hi)
{
    ir_node *is_above = ir_binary(g, OP_LE, lo, index);
    return ir_binary(g, OP_AND, is_above, ir_binary(g, OP_LT, index, hi));
}

/* What is carried at first. A framed array's added levels fill that in, and a read outside the array is a fault. */
static ir_node *first_carried(const conversion *v, const store *s, int behind)
{
    ir_graph *g = v->p->cloner.to;
    ir_node *zeros = old_slice(g, s, NULL, (element_query){0});
    if (s->is_framed)
        return zeros;
    ir_node *index =
        v->head.backward ? ir_offset(g, v->hi, s->offset + behind - 1) : ir_offset(g, v->lo, s->offset - behind);
    ir_node *exists = is_within(g, index, ir_lo(s->initial, s->axis), ir_hi(s->initial, s->axis));
    ir_open(g);
    ir_node *slice = old_slice(g, s, index, (element_query){0});
    return ir_close_if(g, exists, &slice, &zeros, 1)[0];
}

/* The array after the loop, from the yields. One that is not framed takes its other elements from the old array. */
static ir_node *whole_array(const conversion *v, const store *s, ir_node *yields)
{
    ir_graph *g = v->p->cloner.to;
    int64_t axes[SCAN_MAX_RANK];
    for (int axis = 0; axis < yields->rank; axis++)
        axes[axis] = axis == s->axis ? 0 : axis + (axis < s->axis);
    yields = ir_transpose(g, yields, axes);
    if (s->is_framed)
        return yields;
    ir_node *indices[SCAN_MAX_RANK] = {0}, *bounds[2 * SCAN_MAX_RANK];
    int dims = open_map(g, s->initial, -1, indices, bounds);
    ir_node *level = ir_offset(g, indices[s->axis], -s->offset), *is_stored = is_within(g, level, v->lo, v->hi);
    ir_region *sides[2];
    for (int is_new = 0; is_new < 2; is_new++) {
        ir_open(g);
        if (is_new)
            indices[s->axis] = ir_offset(g, level, v->frame->offset);
        ir_node *element = is_new ? ir_load(g, yields, indices)
                                  : forwarded_load(g, s->initial, indices, (element_query){.may_select = true});
        sides[is_new] = ir_close_with(g, &element, 1);
    }
    return close_map(g, dims, bounds, ir_add_if(g, is_stored, sides[1], sides[0])[0]);
}

/* The array that needs the fewest added levels. */
static const store *choose_frame(stores all)
{
    const store *best = all.at[0];
    int64_t least = INT64_MAX, low, high;
    vec_each (each, all) {
        if (has_margin(*each, 0, &low) && has_margin(*each, 1, &high) && llabs(low) + llabs(high) < least) {
            best = *each;
            least = llabs(low) + llabs(high);
        }
    }
    return best;
}

static void convert_loop(store_pass *p, const ir_node *old)
{
    ir_cloner *c = &p->cloner;
    ir_graph *g = c->to;
    stores all = p->stores_in[old->id];
    conversion v = {
        p, old, all, choose_frame(all), ir_image(c, old->args[0]), ir_image(c, old->args[1]), .head = *old->loop};
    const ir_node *frame = ir_image(c, ir_initial(old, v.frame->state));
    ir_nodes args = {0};
    vec_push(c->scratch, args, ir_lo(frame, v.frame->axis));
    vec_push(c->scratch, args, ir_hi(frame, v.frame->axis));
    for (int state = 0, next = 0; state < old->loop->states; state++) {
        if (next < all.count && all.at[next]->state == state) {
            all.at[next++]->initial = ir_image(c, ir_initial(old, state));
            continue;
        }
        vec_push(c->scratch, v.kept, state);
        vec_push(c->scratch, args, ir_image(c, ir_initial(old, state)));
    }
    vec_each (each, all) {
        store *s = *each;
        s->is_framed = s->offset == v.frame->offset && ir_lo(s->initial, s->axis) == args.at[0] &&
                       ir_hi(s->initial, s->axis) == args.at[1];
        if (s->check)
            check_ends(&v, s);
        for (int i = 0; i < s->behind; i++)
            vec_push(c->scratch, args, first_carried(&v, s, 1 + i));
    }

    v.index = ir_open_loop(g, args.at[0], args.at[1]);
    v.index->name = ir_index(old, 0)->name;
    ir_node **initial = args.at + 2;
    vec_each (state, v.kept)
        ir_set_image(c, ir_state(old, *state), ir_add_state(g, *initial++, NULL));
    vec_each (each, all)
        for (int i = 0; i < (*each)->behind; i++)
            (*each)->carried[i] = ir_add_state(g, *initial++, ir_state(old, (*each)->state)->name);
    c->image[ir_index(old, 0)->id] = ir_offset(g, v.index, -v.frame->offset);
    v.head.kind = LOOP_SCAN;
    v.head.shifts[0] = (int)v.frame->offset;
    v.head.states = args.count - 2;
    v.head.yields = all.count;
    list_added_levels(&v);
    ir_node **results = ir_close_loop(g, v.head, args.at, branch_on_level(&v, 0));

    for (int i = 0; i < v.kept.count; i++)
        ir_set_image(c, old->results[v.kept.at[i]], results[i]);
    for (int i = 0; i < all.count; i++) {
        const ir_node *result = old->results[all.at[i]->state];
        results[v.head.states + i]->name = result->name;
        ir_set_image(c, result, whole_array(&v, all.at[i], results[v.head.states + i]));
    }
}

bool stores_convert(store_pass *p, ir_node *node)
{
    const store *s = node->kind == IR_LOAD || node->kind == IR_UPDATE ? p->store_of[node->args[0]->id] : NULL;
    if (s && s->converts)
        convert_access(p, s, node);
    else if (p->stores_in[node->id].count)
        convert_loop(p, node);
    else
        return false;
    return true;
}
