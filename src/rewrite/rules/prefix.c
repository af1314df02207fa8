/* A map whose iterations each fold one element more than their neighbour becomes a scan that carries the fold. */
#include "ir/prove.h"
#include "rewrite/dependents.h"
#include "rewrite/recurrence.h"
#include "rewrite/rules/rules.h"

enum { DEEPEST_MASK = 10 };

/* A fold over the indices below an edge, or over those from it on. The edge is the map's index plus a fixed offset. */
typedef struct prefix {
    const ir_node *fold;
    const ir_node *mask; /* the comparison that sets the edge; NULL if a bound does */
    bool is_suffix;
    ir_sum edge; /* in the old graph */
    bool starts_empty;
} prefix;

typedef struct conversion {
    replacement base;
    int dim;
    VEC(prefix) prefixes;

    /* While the scan's body is written. */
    ir_node *is_first;
    ir_nodes states;
    const prefix *stepping;
} conversion;

/* ---- Finding the prefixes ---- */

typedef enum truth { IS_FALSE, IS_TRUE, IS_UNKNOWN } truth;

static truth truth_if_masked(const ir_node *mask, const ir_node *node, int depth);

/* A value that `node` is sure to equal where the mask is false. */
static const ir_node *value_if_masked(const ir_node *mask, const ir_node *node, int depth)
{
    ir_node *choices[2], *condition = ir_choice(node, choices);
    if (depth == DEEPEST_MASK || !condition)
        return node;
    truth taken = truth_if_masked(mask, condition, depth + 1);
    const ir_node *sides[] = {choices[0], choices[1]};
    for (int side = 0; side < 2; side++)
        if (taken == IS_UNKNOWN || taken == (side ? IS_FALSE : IS_TRUE))
            sides[side] = value_if_masked(mask, sides[side], depth + 1);
    return taken != IS_UNKNOWN ? sides[taken == IS_FALSE] : sides[0] == sides[1] ? sides[0] : node;
}

static truth truth_if_masked(const ir_node *mask, const ir_node *node, int depth)
{
    node = value_if_masked(mask, node, depth);
    if (node == mask || node->kind == IR_CONST)
        return node != mask && node->value.i ? IS_TRUE : IS_FALSE;
    bool is_ruled_out = depth < DEEPEST_MASK && ir_is_op(node, OP_AND) &&
                        (truth_if_masked(mask, node->args[0], depth + 1) == IS_FALSE ||
                         truth_if_masked(mask, node->args[1], depth + 1) == IS_FALSE);
    return is_ruled_out ? IS_FALSE : IS_UNKNOWN;
}

/* Adds to a sum without making nodes, and leaves out the term in `dropped`. Returns whether it fits. */
static bool add_terms(ir_sum *sum, int64_t sign, ir_node *value, const ir_node *dropped)
{
    ir_sum terms;
    ir_sum_of(value, &terms);
    if (!ir_is_modest(value) || sum->count + terms.count > AFFINE_MOST_TERMS)
        return false;
    sum->constant += sign * terms.constant;
    for (int i = 0; i < terms.count; i++) {
        sum->atoms[sum->count] = terms.atoms[i];
        sum->coefficients[sum->count] = sign * terms.coefficients[i];
        sum->count += terms.atoms[i] != dropped;
    }
    return true;
}

/* Whether `test` compares the fold's index with an edge. */
static bool read_mask(const ir_node *test, prefix *p)
{
    if (test->kind != IR_OP || test->op < OP_LT || test->op > OP_GE || test->args[0]->dtype != SCAN_I64 ||
        !ir_is_modest(test->args[0]) || !ir_is_modest(test->args[1]))
        return false;
    const ir_node *index = ir_index(p->fold, 0);
    int64_t sign = ir_coefficient(test->args[0], index) - ir_coefficient(test->args[1], index);
    bool is_strict = test->op == OP_LT || test->op == OP_GT;
    p->mask = test;
    p->is_suffix = (test->op == OP_GT || test->op == OP_GE) == (sign > 0);
    p->edge = (ir_sum){.constant = is_strict == p->is_suffix};
    return (sign == 1 || sign == -1) && add_terms(&p->edge, -sign, test->args[0], index) &&
           add_terms(&p->edge, sign, test->args[1], index);
}

static bool edge_follows(const prefix *p, const ir_node *index, const bool *moves)
{
    int64_t speed = 0;
    for (int i = 0; i < p->edge.count; i++) {
        const ir_node *atom = p->edge.atoms[i];
        if (atom != index && (moves[atom->id] || ir_encloses(ir_body(p->fold), atom->region)))
            return false;
        speed += atom == index ? p->edge.coefficients[i] : 0;
    }
    return speed == 1;
}

/* `moves` marks what needs the map's index. */
static bool find_edge(prefix *p, const ir_node *index, const bool *moves)
{
    const ir_node *fold = p->fold;
    bool lo_moves = moves[ir_lo(fold, 0)->id], hi_moves = moves[ir_hi(fold, 0)->id];
    if (lo_moves || hi_moves) {
        p->is_suffix = lo_moves;
        return lo_moves != hi_moves && add_terms(&p->edge, 1, fold->args[hi_moves], NULL) &&
               edge_follows(p, index, moves);
    }
    vec_each (each, ir_body(fold)->nodes) /* arithmetic on the index is hoisted this far */
        if (moves[(*each)->id] && read_mask(*each, p) && edge_follows(p, index, moves))
            return true;
    return false;
}

/* Whether the fold needs the map's index for anything but its edge. */
static bool moves_otherwise(arena *memory, const conversion *c, const prefix *p, const bool *moves)
{
    const ir_region *body = ir_body(p->fold);
    bool *marked = NEW_ARRAY(memory, bool, c->base.rw->now->graph->node_count), any = false;
    vec_each (each, ir_body(c->base.loop)->nodes)
        for (int i = -1; i < (*each)->result_count; i++)
            marked[(i < 0 ? *each : (*each)->results[i])->id] = moves[(*each)->id];
    marked[ir_index(c->base.loop, c->dim)->id] = true;
    mark_dependents(body, p->mask, marked);
    vec_each (each, body->nodes)
        any = any || (marked[(*each)->id] && !ir_is_pure(*each));
    for (int i = 0; i < p->fold->loop->states; i++)
        any = any || marked[body->results.at[i]->id] || marked[ir_initial(p->fold, i)->id];
    return any;
}

static const char *why_not_prefix(arena *memory, const conversion *c, prefix *p, const bool *moves)
{
    const ir_node *fold = p->fold, *index = ir_index(c->base.loop, c->dim);
    if (!find_edge(p, index, moves))
        return "does not cover one index more with each step of the map, by a bound or by a 'where'";
    if (!schedule_is_open(fold))
        return "is already decided";
    if (moves_otherwise(memory, c, p, moves))
        return "has elements or an initial value that depend on the map's index";
    for (int i = 0; p->mask && i < fold->loop->states; i++)
        if (value_if_masked(p->mask, ir_body(fold)->results.at[i], 0) != ir_state(fold, i))
            return "changes its state outside the prefix too";
    recurrence steps;
    if (p->is_suffix != fold->loop->backward &&
        (find_recurrence(memory, c->base.rw->now->graph, fold, &steps) || !steps.commutes))
        return "grows at the end where it starts, and taking its elements in reverse could change the result";
    return NULL;
}

/* Lists the map's prefixes along c->dim that grow the same way as the first. Gives a reason if there are none. */
static const char *find_prefixes(arena *memory, conversion *c)
{
    const char *reason = NULL;
    const ir_node *map = c->base.loop;
    bool *moves = NEW_ARRAY(memory, bool, c->base.rw->now->graph->node_count);
    moves[ir_index(map, c->dim)->id] = true;
    mark_dependents(ir_body(map), NULL, moves);
    vec_each (each, ir_body(map)->nodes) {
        if (!ir_is_loop(*each, LOOP_REDUCE) && !ir_is_loop(*each, LOOP_FOLD))
            continue;
        prefix p = {.fold = *each};
        const char *obstacle = why_not_prefix(memory, c, &p, moves);
        if (!obstacle && (!c->prefixes.count || c->prefixes.at[0].is_suffix == p.is_suffix))
            vec_push(memory, c->prefixes, p);
        else if (obstacle && !reason)
            reason = arena_format(memory, "loop '%s' %s", position_name(c->base.rw, memory, position_of(*each, 0)),
                                  obstacle);
    }
    return reason;
}

int count_prefixes(rewriter *rw, const ir_node *map, int dim)
{
    arena *memory = arena_new(rw->memory);
    conversion c = {.base = {.rw = rw, .loop = map}, .dim = dim};
    find_prefixes(memory, &c);
    arena_free(memory);
    return c.prefixes.count;
}

/* ---- Writing the scan ---- */

/* The index that the fold takes in when the map's is `index`. */
static ir_node *newest_index(conversion *c, const prefix *p, ir_node *index)
{
    ir_cloner *cloner = &c->base.cloner;
    ir_sum sum = {.constant = p->edge.constant - !p->is_suffix};
    for (int i = 0; i < p->edge.count; i++)
        ir_sum_add(cloner->to, &sum, p->edge.coefficients[i],
                   p->edge.atoms[i] == ir_index(c->base.loop, c->dim) ? index : ir_image(cloner, p->edge.atoms[i]));
    return ir_sum_node(cloner->to, &sum);
}

/* Whether `index` is short of the fold's fixed lower bound (for `end` 0) or upper one; true where the edge is it. */
static ir_node *is_inside(conversion *c, const prefix *p, ir_node *index, int end)
{
    ir_cloner *cloner = &c->base.cloner;
    if (!p->mask && end != p->is_suffix)
        return ir_bool(cloner->to, true);
    ir_node *bound = ir_image(cloner, p->fold->args[end]);
    return end ? ir_binary(cloner->to, OP_LT, index, bound) : ir_binary(cloner->to, OP_LE, bound, index);
}

/* Whether the states are known before the map, and the scan's first step has just one element to take. */
static bool starts_empty(conversion *c, const prefix *p, ir_node *first)
{
    const ir_region *body = ir_body(c->base.loop);
    bool known = p->fold->args[p->is_suffix]->region != body;
    for (int i = 0; i < p->fold->loop->states; i++)
        known = known && ir_initial(p->fold, i)->region != body;
    for (int i = 0; i < p->edge.count; i++)
        known = known && (p->edge.atoms[i]->region != body || ir_is_index(p->edge.atoms[i]));
    if (!known)
        return false;
    ir_node *before = ir_offset(c->base.cloner.to, newest_index(c, p, first), p->is_suffix ? 1 : -1);
    return ir_is_const(is_inside(c, p, before, p->is_suffix), 0);
}

static ir_nodes take_newest(conversion *c, const prefix *p, ir_nodes states)
{
    replacement *r = &c->base;
    ir_graph *g = r->cloner.to;
    ir_node *own = ir_image(&r->cloner, ir_index(r->loop, c->dim)), *index = newest_index(c, p, own);
    ir_node *inside = ir_binary(g, OP_AND, is_inside(c, p, index, 0), is_inside(c, p, index, 1));
    ir_facts facts = {.memory = r->cloner.scratch};
    facts_assume_within(&facts, own, ir_image(&r->cloner, ir_lo(r->loop, c->dim)),
                        ir_image(&r->cloner, ir_hi(r->loop, c->dim)));
    inside = facts_prove(&facts, inside, true) ? ir_bool(g, true) : inside;
    begin_branch(r);
    c->stepping = p;
    ir_nodes next = copy_iteration(r, p->fold, index, states);
    c->stepping = NULL;
    return end_guard(r, inside, next, states);
}

static bool convert_node(ir_cloner *cloner, ir_node *node)
{
    conversion *c = (conversion *)cloner;
    if (c->stepping && node == c->stepping->mask) {
        cloner->image[node->id] = ir_bool(cloner->to, true);
        return true;
    }
    int first = 0;
    vec_each (p, c->prefixes) {
        ir_nodes states = part_of(c->states, first, p->fold->loop->states);
        first += states.count;
        if (node != p->fold)
            continue;
        ir_region *prologue = NULL;
        if (!p->starts_empty) {
            begin_branch(&c->base);
            ir_clone_plainly(cloner, node);
            prologue = begin_otherwise(&c->base, images_of(&c->base, node->results, node->result_count));
        }
        ir_nodes next = take_newest(c, p, states);
        next = prologue ? end_branch(&c->base, c->is_first, prologue, next) : next;
        for (int i = 0; i < next.count; i++)
            ir_set_image(cloner, node->results[i], next.at[i]);
        return true;
    }
    return false;
}

static ir_nodes write_scan(conversion *c)
{
    replacement *r = &c->base;
    ir_cloner *cloner = &r->cloner, before = *cloner;
    ir_node *lo = ir_image(cloner, ir_lo(r->loop, c->dim)), *hi = ir_image(cloner, ir_hi(r->loop, c->dim));
    ir_loop head = {
        .kind = LOOP_SCAN, .backward = c->prefixes.at[0].is_suffix, .names = {r->loop->loop->names[c->dim]}};
    ir_node *first = head.backward ? ir_offset(cloner->to, hi, -1) : lo;
    ir_nodes initial = {0}, next = {0};
    vec_each (p, c->prefixes) {
        p->starts_empty = starts_empty(c, p, first);
        head.peeled[0] = head.peeled[0] || !p->starts_empty;
        for (int i = 0; i < p->fold->loop->states; i++) {
            ir_node *old = ir_initial(p->fold, i);
            ir_node like = {
                .dtype = old->dtype, .rank = old->rank, .range = images_of(r, old->range, 2 * old->rank).at};
            vec_push(cloner->scratch, initial,
                     p->starts_empty ? ir_image(cloner, old) : filled_like(r, &like, (scalar){0}));
        }
    }
    head.marks.identity = r->loop->loop->dims == 1 ? r->loop->loop->marks.identity : 0;
    new_loop scan = open_loop_like(r, head, lo, hi, initial);
    cloner->image[ir_index(r->loop, c->dim)->id] = scan.index;
    c->is_first = ir_binary(cloner->to, head.backward ? OP_GE : OP_LE, scan.index, first);
    c->states = scan.states;
    cloner->hook = convert_node;
    ir_clone_nodes(cloner, ir_body(r->loop));
    *cloner = before;
    vec_each (p, c->prefixes)
        next = joined_nodes(r, next, images_of(r, p->fold->results, p->fold->result_count));
    ir_nodes yields = images_of(r, ir_body(r->loop)->results.at, r->loop->result_count);
    return part_of(close_loop(r, &scan, joined_nodes(r, next, yields), MODE_UNDECIDED, 0), next.count, yields.count);
}

/* The other dimensions stay maps around the scan. */
static ir_nodes write_maps(conversion *c, int dim)
{
    replacement *r = &c->base;
    const ir_loop *old = r->loop->loop;
    dim += dim == c->dim;
    if (dim == old->dims)
        return write_scan(c);
    ir_loop head = {
        .kind = LOOP_MAP, .names = {old->names[dim]}, .marks.identity = dim == !c->dim ? old->marks.identity : 0};
    new_loop map = open_loop_like(r, head, ir_image(&r->cloner, ir_lo(r->loop, dim)),
                                  ir_image(&r->cloner, ir_hi(r->loop, dim)), (ir_nodes){0});
    r->cloner.image[ir_index(r->loop, dim)->id] = map.index;
    return close_loop(r, &map, write_maps(c, dim + 1), MODE_UNDECIDED, 0);
}

static void write_conversion(replacement *r)
{
    conversion *c = (conversion *)r;
    ir_nodes arrays = write_maps(c, 0);
    int64_t axes[SCAN_MAX_RANK];
    for (int axis = 0, dims = r->loop->loop->dims; axis < SCAN_MAX_RANK; axis++)
        axes[axis] = axis == c->dim ? dims - 1 : axis - (axis > c->dim && axis < dims);
    for (int i = 0; i < arrays.count; i++) {
        arrays.at[i]->name = r->loop->results[i]->name;
        ir_set_image(&r->cloner, r->loop->results[i], ir_transpose(r->cloner.to, arrays.at[i], axes));
    }
}

static bool prefix_to_scan(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (!ir_is_loop(at.loop, LOOP_MAP))
        return pass_over(rw, "it is a %s, not a map", ir_loop_kind_name(at.loop->loop->kind));
    if (!require_whole_loop(rw, &at))
        return false;
    arena *memory = arena_new(rw->memory);
    conversion c = {.base = {.rw = rw, .loop = at.loop, .write = write_conversion}, .dim = site_level(&at)->axis};
    const char *obstacle = find_prefixes(memory, &c);
    if (c.prefixes.count) {
        replace_loop(&c.base);
        where->tag = 0;
    } else if (obstacle) {
        decline(rw, "%s", obstacle);
    } else {
        pass_over(rw, "there is no reduce or fold directly in its body");
    }
    arena_free(memory);
    return c.prefixes.count > 0;
}

const rule prefix_to_scan_rule = {"prefixToScan", "", "prefixToScan",
                                  "Turn a map of reductions over a growing prefix into one scan",
                                  .apply = prefix_to_scan};
