/* Cotangents as sums of shifted arrays and single elements. `y = map k { x[k + 1] - x[k] }` gives x two terms, and
 * reading their sum at k is the gather `y_ad[k - 1] - y_ad[k]`, with a test for each end. */
#include "transform/adjoint.h"

/* Up to this many single elements are picked out by comparing indices, and more are added in place. */
enum { MOST_SELECTED_ELEMENTS = 3 };

cotangent *cotangent_new(reversal *r, const ir_node *value, const ir_node *const *part)
{
    cotangent *c = NEW(r->memory, cotangent);
    c->dtype = value->dtype;
    c->name = derived_name(&r->d, value);
    ir_node **bound = c->range;
    for (int axis = 0; axis < value->rank; axis++) {
        if (part && (c->part[axis] = part[axis]))
            continue;
        *bound++ = ir_image(&r->d.cloner, ir_lo(value, axis));
        *bound++ = ir_image(&r->d.cloner, ir_hi(value, axis));
        c->rank++;
    }
    return c;
}

cotangent *cotangent_of(reversal *r, const ir_node *value)
{
    if (!r->cotangents[value->id])
        r->cotangents[value->id] = cotangent_new(r, value, NULL);
    return r->cotangents[value->id];
}

cotangent *cotangent_take(reversal *r, const ir_node *value)
{
    cotangent *c = cotangent_of(r, value);
    r->cotangents[value->id] = NULL;
    return c;
}

term term_of(reversal *r, ir_node *value)
{
    term t = {.value = value};
    for (int axis = 0; axis < value->rank; axis++)
        t.axes[axis] = (term_axis){axis, 1, ir_int(r->to, 0), .covers = true};
    return t;
}

static void require(reversal *r, term *t, ir_node *condition)
{
    if (ir_is_const(condition, true) || (condition->kind != IR_CONST && facts_prove(&r->facts, condition, true)))
        return;
    t->guard = t->guard ? ir_binary(r->to, OP_AND, t->guard, condition) : condition;
}

static void require_within(reversal *r, term *t, ir_node *index, ir_node *const *range)
{
    require(r, t, ir_binary(r->to, OP_GE, index, range[0]));
    require(r, t, ir_binary(r->to, OP_LT, index, range[1]));
}

static bool never_counts(const term *t)
{
    return t->guard && ir_is_const(t->guard, false);
}

/* The element of a term that has no axis left. */
static ir_node *read_term(reversal *r, const term *t)
{
    ir_node *zero = ir_float(r->to, t->value->dtype, 0);
    if (t->guard)
        ir_open(r->to);
    ir_node *element = t->value->rank ? ir_load(r->to, t->value, t->fixed) : t->value;
    return t->guard ? ir_close_if(r->to, t->guard, &element, &zero, 1)[0] : element;
}

void cotangent_add_term(reversal *r, cotangent *to, term added)
{
    if (to->is_closed || never_counts(&added))
        return;
    if (to->rank)
        vec_push(r->memory, to->terms, added);
    else
        to->dense = linear_sum(r->to, to->dense, read_term(r, &added));
}

void cotangent_add_dense(reversal *r, const ir_node *value, ir_node *added)
{
    if (!r->d.active[value->id])
        return;
    cotangent *to = cotangent_of(r, value);
    if (to->dense || to->is_closed)
        cotangent_add_term(r, to, term_of(r, added));
    else
        to->dense = added;
}

void cotangent_add(reversal *r, const ir_node *value, const cotangent *added)
{
    if (!r->d.active[value->id])
        return;
    if (added->dense)
        cotangent_add_dense(r, value, added->dense);
    vec_each (each, added->terms)
        cotangent_add_term(r, cotangent_of(r, value), *each);
}

static term row_of_term(reversal *r, term t, int rank, ir_node *const *indices, int count)
{
    ir_graph *g = r->to;
    for (int axis = 0; axis < count; axis++) {
        const term_axis *a = &t.axes[axis];
        if (a->source < 0) {
            require(r, &t, ir_binary(g, OP_EQ, indices[axis], a->at));
            continue;
        }
        ir_node *index = ir_scaled(g, ir_minus(g, indices[axis], a->at), a->sign);
        if (a->period) {
            require_within(r, &t, indices[axis], (ir_node *[]){ir_int(g, 0), a->period});
            index = ir_binary(g, OP_MOD, index, a->period);
        }
        if (!a->covers)
            require_within(r, &t, index, t.value->range + 2 * (ptrdiff_t)a->source);
        t.fixed[a->source] = index;
    }
    for (int axis = count; axis < rank; axis++)
        t.axes[axis - count] = t.axes[axis];
    return t;
}

cotangent *cotangent_row(reversal *r, const cotangent *whole, ir_node *const *indices, int count)
{
    cotangent *row = NEW(r->memory, cotangent);
    *row = (cotangent){.dtype = whole->dtype, .rank = whole->rank - count, .name = whole->name};
    for (int bound = 0; bound < 2 * row->rank; bound++)
        row->range[bound] = whole->range[2 * count + bound];
    if (whole->dense)
        cotangent_add_term(r, row, row_of_term(r, term_of(r, whole->dense), whole->rank, indices, count));
    vec_each (each, whole->terms)
        cotangent_add_term(r, row, row_of_term(r, *each, whole->rank, indices, count));
    return row;
}

/* Adds a term's elements one by one, from `axis` on. `at` has the indices so far. */
static ir_node *add_in_place(reversal *r, ir_node *array, term t, ir_node **at, int axis)
{
    ir_graph *g = r->to;
    if (axis == array->rank) {
        for (int i = 0; i < array->rank && !t.is_checked; i++)
            require_within(r, &t, at[i], array->range + 2 * (ptrdiff_t)i);
        ir_node *guard = t.guard, *args[SCAN_MAX_RANK + 2] = {array};
        if (guard)
            ir_open(g);
        t.guard = NULL;
        for (int i = 0; i < array->rank; i++)
            args[1 + i] = at[i];
        ir_node *old = ir_load(g, array, at);
        args[1 + array->rank] = linear_sum(g, old, read_term(r, &t));
        ir_node *updated = ir_add_like_first(g, IR_UPDATE, array->rank + 2, args);
        return guard ? ir_close_if(g, guard, &updated, &array, 1)[0] : updated;
    }
    const term_axis *a = &t.axes[axis];
    at[axis] = a->at;
    if (a->source < 0)
        return add_in_place(r, array, t, at, axis + 1);
    open_loop open = loop_open(r, ir_lo(t.value, a->source), ir_hi(t.value, a->source), (ir_nodes){&array, 1, 1});
    t.fixed[a->source] = open.index;
    t.is_checked = false;
    at[axis] = ir_plus(g, a->at, ir_scaled(g, open.index, a->sign));
    at[axis] = a->period ? ir_binary(g, OP_MOD, at[axis], a->period) : at[axis];
    ir_node *next = add_in_place(r, open.states[0], t, at, axis + 1);
    return loop_close(r, &open, (ir_loop){0}, (ir_nodes){&next, 1, 1})[0];
}

static bool has_constant_extent(ir_node *const *range)
{
    int64_t extent;
    return ir_differ_by_constant(range[1], range[0], &extent);
}

/* The axes along which a term has about as many elements as the cotangent. */
static int long_axes(const cotangent *c, const term *t)
{
    int count = 0;
    for (int axis = 0; axis < c->rank; axis++) {
        int source = t->axes[axis].source;
        count += source >= 0 && (has_constant_extent(c->range + 2 * (ptrdiff_t)axis) ||
                                 !has_constant_extent(t->value->range + 2 * (ptrdiff_t)source));
    }
    return count;
}

static bool has_many_elements(const cotangent *c)
{
    int count = 0;
    vec_each (each, c->terms)
        count += long_axes(c, each) == 0;
    return count > MOST_SELECTED_ELEMENTS;
}

/* The term's own array, if that has just the cotangent's elements in some order of axes; otherwise NULL. */
static ir_node *as_array(reversal *r, const cotangent *c, const term *t)
{
    int64_t axes[SCAN_MAX_RANK] = {0};
    if (t->guard || t->value->rank != c->rank)
        return NULL;
    ir_node *const *range = c->range;
    for (int axis = 0; axis < c->rank; axis++, range += 2) {
        const term_axis *a = &t->axes[axis];
        if (a->source < 0 || a->sign < 0 || a->period || !ir_is_const(a->at, 0) ||
            ir_lo(t->value, a->source) != range[0] || ir_hi(t->value, a->source) != range[1])
            return NULL;
        axes[axis] = a->source;
    }
    return ir_transpose(r->to, t->value, axes);
}

static ir_node *gathered(reversal *r, const cotangent *c)
{
    ir_node *array = c->terms.count ? (c->dense || c->terms.count > 1 ? NULL : as_array(r, c, c->terms.at)) : c->dense;
    if (array)
        return array;
    int known = r->facts.list.count;
    ir_node **at = open_elements(r->to, c->rank, c->range), *const *range = c->range;
    for (int axis = 0; axis < c->rank; axis++, range += 2)
        facts_assume_within(&r->facts, at[axis], range[0], range[1]);
    ir_node *element = cotangent_row(r, c, at, c->rank)->dense;
    r->facts.list.count = known;
    return close_elements(r->to, c->rank, c->range, element ? element : ir_float(r->to, c->dtype, 0));
}

/* An array that is there already may be a loop's state, so a few elements must not cost a pass over all of it. */
ir_node *cotangent_value(reversal *r, const cotangent *c)
{
    cotangent read = *c, added = {0};
    int least_axes = c->dense ? c->rank : has_many_elements(c);
    read.terms = added.terms;
    vec_each (each, c->terms) {
        cotangent *list = long_axes(c, each) >= least_axes ? &read : &added;
        vec_push(r->memory, list->terms, *each);
    }
    ir_node *value = with_name(gathered(r, &read), c->name), *at[SCAN_MAX_RANK] = {0};
    vec_each (each, added.terms)
        value = add_in_place(r, value, *each, at, 0);
    return value;
}

void cotangent_prepare_reads(reversal *r, cotangent *c)
{
    if (!c->is_closed && has_many_elements(c)) {
        c->dense = cotangent_value(r, c);
        c->terms.count = 0;
    }
}
