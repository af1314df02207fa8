/* How the cotangents of outer values leave a loop or branch. Uses of one array are grouped by the part that they reach:
 *
 *   a[k + c, ...] in a loop over k   each iteration yields the cotangent of its own part, which is later gathered
 *   a[j], with j from outside        a scalar is summed, and then added to that element
 *   anything else                    the whole cotangent is carried and updated in place: an ordered scatter
 *
 * A parallel loop cannot carry, so there each iteration yields its own share, and the shares are summed afterwards. */
#include "transform/adjoint.h"

#include <string.h>

enum { LARGEST_SMALL_PART = 32, SHARES_IN_A_BLOCK = 256 };

typedef enum passage { BY_STATE, BY_YIELD, BY_SUM } passage;

typedef struct window {
    const ir_node *value;
    cotangent *outer, *inner;
    passage passage;
    int axis;         /* that follows the index, for BY_YIELD */
    ir_node *initial; /* for BY_STATE; may be NULL in a branch */
} window;

struct crossing {
    boundary at;
    VEC(window) windows;
    cotangent **before; /* by use */
    int states;         /* of the caller's, or its results in a branch */
};

open_loop loop_open(reversal *r, ir_node *lo, ir_node *hi, ir_nodes initial)
{
    open_loop open = {.facts = r->facts.list.count, .index = ir_open_loop(r->to, lo, hi)};
    facts_assume_within(&r->facts, open.index, lo, hi);
    vec_push(r->memory, open.args, lo);
    vec_push(r->memory, open.args, hi);
    open.states = NEW_ARRAY(r->memory, ir_node *, initial.count);
    for (int i = 0; i < initial.count; i++) {
        vec_push(r->memory, open.args, initial.at[i]);
        open.states[i] = ir_add_state(r->to, initial.at[i], initial.at[i]->rank ? initial.at[i]->name : NULL);
    }
    return open;
}

void require_room(reversal *r, const ir_node *value, int axes)
{
    if (value->rank + axes > SCAN_MAX_RANK)
        refuse_at(r->to->origin,
                  arena_format(r->memory,
                               "the adjoint would have to keep %s for each iteration, but an array has at most %d axes",
                               value->name ? arena_format(r->memory, "'%s'", value->name) : "a value", SCAN_MAX_RANK));
}

ir_node **loop_close(reversal *r, const open_loop *open, ir_loop head, ir_nodes results)
{
    head.states = open->args.count - 2;
    head.yields = results.count - head.states - (head.kind == LOOP_WHILE);
    if (head.kind != LOOP_WHILE)
        head.kind = !head.yields ? LOOP_FOLD : head.states || head.shortest ? LOOP_SCAN : LOOP_MAP;
    head.backward = head.backward && head.kind != LOOP_MAP;
    for (ir_node **yield = results.at + head.states; yield < results.at + head.states + head.yields; yield++) {
        require_room(r, *yield, 1);
        *yield = as_yield(r->to, *yield);
    }
    r->facts.list.count = open->facts;
    return ir_close_loop(r->to, head, open->args.at, results.at);
}

static bool is_outside(const ir_node *statement, const ir_node *value)
{
    return value->region->depth <= statement->region->depth;
}

static void add_outer_uses(reversal *r, const ir_node *statement, const ir_node *user, outer_uses *uses)
{
    for (int i = 0; user != statement && i < user->count; i++)
        if (r->d.active[user->args[i]->id] && is_outside(statement, user->args[i]))
            vec_push(r->memory, *uses, ((outer_use){user->args[i], user->kind == IR_LOAD ? user : NULL, false}));
    for (int side = 0; side < ir_region_count(user); side++) {
        vec_each (each, user->regions[side]->nodes)
            if (is_active_statement(&r->d, *each))
                add_outer_uses(r, statement, *each, uses);
        vec_each (result, user->regions[side]->results)
            if (r->d.active[(*result)->id] && is_outside(statement, *result))
                vec_push(r->memory, *uses, ((outer_use){*result, NULL, false}));
    }
}

outer_uses find_outer_uses(reversal *r, const ir_node *statement)
{
    outer_uses uses = {0};
    add_outer_uses(r, statement, statement, &uses);
    return uses;
}

static cotangent **slot_of(reversal *r, const outer_use *use)
{
    return use->load ? &r->targets[use->load->id] : &r->cotangents[use->value->id];
}

static cotangent *target_of(reversal *r, const outer_use *use)
{
    return *slot_of(r, use) ? *slot_of(r, use) : cotangent_of(r, use->value);
}

/* The terms of an index, less the boundary's own. A periodic index stands for its dividend. */
static ir_sum shift_of(const boundary *b, const ir_node *index)
{
    ir_sum terms, rest = {0};
    ir_sum_of(b->index && ir_periodic_index(index) == b->index ? index->args[0] : (ir_node *)index, &terms);
    rest.constant = terms.constant;
    for (int i = 0; i < terms.count; i++) {
        rest.atoms[rest.count] = terms.atoms[i];
        rest.coefficients[rest.count] = terms.coefficients[i];
        rest.count += terms.atoms[i] != b->index;
    }
    return rest;
}

/* The factor of the boundary's index in another, or INT64_MAX if something else within the boundary has a part in it.
 */
static int64_t slope_in(const boundary *b, const ir_node *index)
{
    ir_sum rest = shift_of(b, index);
    for (int i = 0; i < rest.count; i++) {
        const ir_node *atom = rest.atoms[i];
        bool is_open = ir_is_index(atom) && atom->region->owner == b->statement && b->outer_dims >> atom->value.i & 1;
        if (!is_open && !is_outside(b->statement, atom))
            return INT64_MAX;
    }
    return !b->index ? 0 : ir_periodic_index(index) == b->index ? 1 : ir_coefficient(index, b->index);
}

/* Narrows `part` as far as the use allows. Gives the axis that follows the boundary's index, or -1. */
static int narrow(const boundary *b, const outer_use *use, const ir_node **part)
{
    int own = -1;
    for (int axis = 0; use->load && axis < use->value->rank; axis++) {
        int64_t slope = part[axis] ? INT64_MAX : slope_in(b, use->load->args[1 + axis]);
        own = own < 0 && (slope == 1 || slope == -1) ? axis : own;
        part[axis] = slope == 0 || own == axis ? use->load->args[1 + axis] : part[axis];
    }
    return own;
}

/* The count of a part's elements, if it is a constant; otherwise a large number. */
static double elements_of(const ir_node *value, const ir_node *const *part)
{
    double count = 1;
    int64_t extent;
    for (int axis = 0; axis < value->rank; axis++)
        if (!part[axis])
            count *= ir_differ_by_constant(ir_hi(value, axis), ir_lo(value, axis), &extent) ? (double)extent : 1e9;
    return count;
}

static bool is_element(const ir_node *value, const ir_node *const *part)
{
    for (int axis = 0; axis < value->rank; axis++)
        if (!part[axis])
            return false;
    return true;
}

bool use_follows_index(reversal *r, const boundary *b, const outer_use *use)
{
    cotangent narrowed = *target_of(r, use);
    return narrow(b, use, narrowed.part) >= 0;
}

bool use_is_small(reversal *r, const boundary *b, const outer_use *use)
{
    cotangent narrowed = *target_of(r, use);
    narrow(b, use, narrowed.part);
    return elements_of(use->value, narrowed.part) <= LARGEST_SMALL_PART;
}

static cotangent *inner_for(reversal *r, crossing *x, const outer_use *use, cotangent *outer)
{
    const ir_node *part[SCAN_MAX_RANK];
    memcpy(part, outer->part, sizeof part);
    window w = {use->value, outer, .axis = narrow(&x->at, use, part)};
    bool is_small = elements_of(use->value, part) <= LARGEST_SMALL_PART, is_row = !is_element(use->value, part);
    /* A row of zeros in each iteration could cost far more than the updates of an array that is there already. */
    if (w.axis >= 0 && !(is_row && outer->dense && r->in_map && x->at.sharing == SHARE_BY_STATE))
        w.passage = BY_YIELD;
    else if (x->at.sharing == SHARE_BY_SUM || (x->at.sharing == SHARE_SMALL_BY_SUM && is_small))
        w.passage = BY_SUM;
    else if (is_row)
        memcpy(part, outer->part, sizeof part);
    vec_each (each, x->windows)
        if (each->outer == outer && memcmp(each->inner->part, part, sizeof part) == 0)
            return each->inner;
    w.inner = cotangent_new(r, use->value, part);
    vec_push(r->memory, x->windows, w);
    return w.inner;
}

static bool is_whole(const window *w)
{
    return w->inner->rank == w->outer->rank;
}

static bool is_shifted(const crossing *x, const window *w)
{
    const ir_node *loop = x->at.statement;
    int dim = (int)x->at.index->value.i;
    return w->inner->part[w->axis] != x->at.index || ir_lo(loop, dim) != ir_lo(w->value, w->axis) ||
           ir_hi(loop, dim) != ir_hi(w->value, w->axis);
}

crossing *crossing_begin(reversal *r, boundary b)
{
    crossing *x = NEW(r->memory, crossing);
    x->at = b;
    x->before = NEW_ARRAY(r->memory, cotangent *, b.uses.count);
    cotangent **inner = NEW_ARRAY(r->memory, cotangent *, b.uses.count), *dropped = NEW(r->memory, cotangent);
    dropped->is_closed = true;
    for (int i = 0; i < b.uses.count; i++) {
        const outer_use *use = &b.uses.at[i];
        cotangent *outer = target_of(r, use);
        inner[i] = use->is_dropped ? dropped : outer->is_closed ? outer : inner_for(r, x, use, outer);
        x->before[i] = *slot_of(r, use);
    }
    for (int i = 0; i < b.uses.count; i++)
        *slot_of(r, &b.uses.at[i]) = inner[i];
    vec_each (w, x->windows) {
        if (w->passage == BY_STATE && is_whole(w)) {
            w->initial = w->outer->dense;
            w->outer->dense = NULL;
        }
        vec_each (other, x->windows)
            if (w->passage == BY_YIELD && b.has_inner_dim && other->outer == w->outer && other->passage == BY_YIELD)
                w->inner->is_gathered |= w->outer->is_gathered || (b.sharing != SHARE_BY_STATE && is_shifted(x, other));
    }
    return x;
}

static void crossing_end(reversal *r, const crossing *x)
{
    for (int i = 0; i < x->at.uses.count; i++)
        *slot_of(r, &x->at.uses.at[i]) = x->before[i];
}

/* Adds a term of the inner cotangent to the outer. Its value is an array of yields if the window's passage is. */
static void add_to_outer(reversal *r, const crossing *x, const window *w, term t)
{
    term outer = {.value = t.value};
    const term_axis *inner = t.axes;
    term_axis *next = outer.axes;
    for (int axis = 0; axis < w->value->rank; axis++) {
        const ir_node *index = w->inner->part[axis];
        if (w->outer->part[axis])
            continue;
        if (!index) {
            *next = *inner++;
            next->source += w->passage == BY_YIELD && next->source >= 0;
            next++;
            continue;
        }
        ir_sum old = shift_of(&x->at, index), shift = {.constant = old.constant};
        for (int i = 0; i < old.count; i++)
            ir_sum_add(r->to, &shift, old.coefficients[i], ir_image(&r->d.cloner, old.atoms[i]));
        bool follows = w->passage == BY_YIELD && axis == w->axis;
        *next++ = (term_axis){follows ? 0 : -1, (int)slope_in(&x->at, index), ir_sum_node(r->to, &shift),
                              follows && index->kind == IR_OP ? ir_image(&r->d.cloner, index->args[1]) : NULL, false};
    }
    cotangent_add_term(r, w->outer, outer);
}

static void take_state(reversal *r, const crossing *x, const window *w, ir_node *last)
{
    if (is_whole(w) && !w->outer->dense)
        w->outer->dense = last;
    else
        add_to_outer(r, x, w, term_of(r, last));
}

open_loop crossing_open_loop(reversal *r, crossing *x, ir_node *lo, ir_node *hi, ir_nodes initial)
{
    x->states = initial.count;
    initial.capacity = initial.count;
    vec_each (w, x->windows)
        if (w->passage == BY_STATE)
            vec_push(r->memory, initial, w->initial ? w->initial : cotangent_value(r, w->inner));
    open_loop open = loop_open(r, lo, hi, initial);
    ir_node **state = open.states + x->states;
    vec_each (w, x->windows)
        if (w->passage == BY_STATE)
            w->inner->dense = with_name(*state++, w->inner->name);
    return open;
}

/* Sums rows lo..hi of an array, at these indices of its other axes. */
static ir_node *sum_of_rows(reversal *r, ir_node *array, ir_node *lo, ir_node *hi, ir_node *const *others)
{
    ir_graph *g = r->to;
    ir_node *zero = ir_float(g, array->dtype, 0), *at[SCAN_MAX_RANK] = {ir_open_loop(g, lo, hi)};
    for (int axis = 1; axis < array->rank; axis++)
        at[axis] = others[axis - 1];
    ir_node *sum = ir_add_state(g, zero, NULL);
    sum = ir_binary(g, OP_ADD, sum, ir_load(g, array, at));
    return ir_close_loop(g, (ir_loop){.kind = LOOP_REDUCE, .states = 1}, (ir_node *[]){lo, hi, zero}, &sum)[0];
}

/* The blocks are the same for any count of threads, and they keep the rounding error of a long sum small. */
static ir_node *sum_of_shares(reversal *r, ir_node *shares)
{
    ir_graph *g = r->to;
    int rank = shares->rank;
    ir_node *lo = ir_lo(shares, 0), *hi = ir_hi(shares, 0), **range = COPY_ARRAY(r->memory, shares->range, 2 * rank);
    if (!r->in_map && ir_has_modest_range(shares, 0) && hi->values.most - lo->values.least > SHARES_IN_A_BLOCK) {
        ir_node *count = ir_extent(g, lo, hi);
        range[0] = ir_int(g, 0);
        range[1] = ir_ceil_div(g, count, ir_int(g, SHARES_IN_A_BLOCK));
        ir_node **at = open_elements(g, rank, range), *first = ir_plus(g, lo, ir_scaled(g, at[0], SHARES_IN_A_BLOCK));
        ir_node *end = ir_binary(g, OP_MIN, ir_offset(g, first, SHARES_IN_A_BLOCK), hi);
        shares = close_elements(g, rank, range, sum_of_rows(r, shares, first, end, at + 1));
    }
    ir_node **at = open_elements(g, rank - 1, range + 2);
    return close_elements(g, rank - 1, range + 2, sum_of_rows(r, shares, range[0], range[1], at));
}

/* Whether a term is a whole array of this iteration's, at the same place in every iteration. */
static bool can_wait(const reversal *r, const cotangent *c, const term *t)
{
    bool can = !t->guard && t->value->region == r->to->current;
    for (int axis = 0; axis < t->value->rank; axis++)
        can = can && !t->fixed[axis];
    for (int axis = 0; axis < c->rank; axis++)
        can = can && t->axes[axis].at->region != r->to->current;
    return can;
}

typedef struct yielded_term {
    const window *window;
    term term;
    int result;
} yielded_term;

typedef VEC(yielded_term) yielded_terms;

static void list_yields(reversal *r, const window *w, yielded_terms *out)
{
    const cotangent *c = w->inner;
    bool waits = c->is_gathered && !c->dense;
    vec_each (each, c->terms)
        waits = waits && can_wait(r, c, each);
    if (!waits && !cotangent_is_zero(c))
        vec_push(r->memory, *out, ((yielded_term){w, term_of(r, cotangent_value(r, c)), 0}));
    for (int i = 0; waits && i < c->terms.count; i++)
        vec_push(r->memory, *out, ((yielded_term){w, c->terms.at[i], 0}));
}

ir_node **crossing_close_loop(reversal *r, crossing *x, const open_loop *open, ir_loop head, ir_nodes results)
{
    ir_nodes all = {NEW_ARRAY(r->memory, ir_node *, results.count + 1), 0, results.count + 1};
    yielded_terms yields = {0};
    for (int i = 0; i < x->states; i++)
        vec_push(r->memory, all, results.at[i]);
    vec_each (w, x->windows)
        if (w->passage == BY_STATE)
            vec_push(r->memory, all, cotangent_value(r, w->inner));
    int states = all.count, own_yields = results.count - x->states;
    for (int i = x->states; i < results.count; i++)
        vec_push(r->memory, all, results.at[i]);
    vec_each (w, x->windows)
        if (w->passage != BY_STATE)
            list_yields(r, w, &yields);
    vec_each (each, yields) {
        each->result = states + own_yields;
        while (each->result < all.count && all.at[each->result] != each->term.value)
            each->result++;
        if (each->result == all.count)
            vec_push(r->memory, all, each->term.value);
    }
    ir_node **made = loop_close(r, open, head, all), **state = made + x->states;
    crossing_end(r, x);
    vec_each (w, x->windows)
        if (w->passage == BY_STATE)
            take_state(r, x, w, *state++);
    vec_each (each, yields) {
        ir_node *array = with_name(made[each->result], each->window->inner->name);
        each->term.value = each->window->passage == BY_SUM ? sum_of_shares(r, array) : array;
        add_to_outer(r, x, each->window, each->term);
    }
    ir_node **own = NEW_ARRAY(r->memory, ir_node *, results.count);
    for (int i = 0; i < results.count; i++)
        own[i] = made[i < x->states ? i : i - x->states + states];
    return own;
}

void crossing_open_side(reversal *r, crossing *x)
{
    ir_open(r->to);
    vec_each (w, x->windows) {
        w->inner->dense = w->initial;
        w->inner->terms.count = 0;
    }
}

ir_region *crossing_close_side(reversal *r, crossing *x, ir_nodes results)
{
    x->states = results.count;
    vec_each (w, x->windows)
        vec_push(r->memory, results, cotangent_value(r, w->inner));
    return ir_close_with(r->to, results.at, results.count);
}

ir_node **crossing_close_branch(reversal *r, crossing *x, ir_node *condition, ir_region *const *sides)
{
    ir_node **made = ir_add_if(r->to, condition, sides[0], sides[1]), **last = made + x->states;
    crossing_end(r, x);
    vec_each (w, x->windows)
        take_state(r, x, w, *last++);
    return made;
}
