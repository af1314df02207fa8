/* The transposes of loops. A scan's is a scan the other way, with its prologues and epilogues exchanged. A map's is a
 * map, and so is that of a sum. */
#include "transform/adjoint.h"

/* The private copies of a shared array's cotangent, over which a parallel loop's columns are distributed. */
enum { PRIVATE_COPIES = 128 };

/* ---- States that are only added to. The cotangent of each version is that of the last. ---- */

static int sum_result(reversal *r, const ir_node *value, const ir_region *region, ir_nodes *versions);

static bool is_sum(reversal *r, const ir_node *loop, int state, ir_nodes *versions)
{
    return loop->loop->kind != LOOP_WHILE && sum_result(r, ir_state(loop, state), ir_body(loop), versions) == state;
}

static const ir_node *only_user(const reversal *r, const ir_node *value)
{
    return r->uses[value->id].count == 1 ? r->uses[value->id].at->user : NULL;
}

static bool adds_to(const ir_node *user, const ir_node *value)
{
    return ir_is_op(user, OP_ADD) || (ir_is_op(user, OP_SUB) && user->args[0] == value);
}

/* The next version after `a[i] = a[i] + x` or `map i { a[i] + x }`, given its read; otherwise NULL. */
static ir_node *after_read(reversal *r, const ir_node *load, const ir_region *region, const ir_node *update)
{
    const ir_node *array = load->args[0], *map = load->region->owner;
    if (update) {
        const ir_node *sum = only_user(r, load);
        bool fits = sum && sum->region == load->region && adds_to(sum, load) && only_user(r, sum) == update &&
                    update->region == region && update->kind == IR_UPDATE && update->count == load->count + 1;
        for (int i = 0; fits && i < load->count; i++)
            fits = update->args[i] == load->args[i];
        return fits ? (ir_node *)update : NULL;
    }
    bool fits =
        load->region != region && map->region == region && ir_is_loop(map, LOOP_MAP) && map->loop->dims == array->rank;
    for (int axis = 0; fits && axis < array->rank; axis++)
        fits = load->args[1 + axis] == ir_index(map, axis) && ir_lo(map, axis) == ir_lo(array, axis) &&
               ir_hi(map, axis) == ir_hi(array, axis);
    int result = fits ? sum_result(r, load, load->region, &(ir_nodes){0}) : -1;
    return result < 0 ? NULL : map->results[result];
}

static ir_node *next_version(reversal *r, const ir_node *value, const ir_region *region, ir_use_list uses,
                             ir_nodes *versions)
{
    ir_node *user = uses.at[0].user, *statement = ir_use_statement(uses.at[0], region);
    if (statement && statement->kind == IR_IF) {
        vec_each (use, uses)
            if (ir_use_statement(*use, region) != statement)
                return NULL;
        int result = sum_result(r, value, statement->regions[0], versions);
        return result >= 0 && result == sum_result(r, value, statement->regions[1], versions)
                   ? statement->results[result]
                   : NULL;
    }
    if (!user || (user->kind == IR_LOAD ? uses.count > 2 || (uses.count == 2 && !uses.at[1].user) : uses.count > 1))
        return NULL;
    if (user->kind == IR_LOAD)
        return user->args[0] == value ? after_read(r, user, region, uses.count == 2 ? uses.at[1].user : NULL) : NULL;
    for (int i = 0; user == statement && user->kind == IR_LOOP && i < user->loop->states; i++)
        if (ir_initial(user, i) == value && is_sum(r, user, i, &(ir_nodes){0}))
            return user->results[i];
    return user == statement && adds_to(user, value) ? user : NULL;
}

/* The result of `region` that is the value plus something, if the region does nothing else with it; otherwise -1. */
static int sum_result(reversal *r, const ir_node *value, const ir_region *region, ir_nodes *versions)
{
    while (value) {
        ir_use_list uses = {0};
        vec_each (use, r->uses[value->id])
            if (ir_encloses(region, use->region))
                vec_push(r->memory, uses, *use);
        if (uses.count == 1 && !uses.at->user && uses.at->region == region) {
            for (int i = 0; i < region->results.count; i++)
                if (region->results.at[i] == value)
                    return i;
        }
        if ((value = uses.count ? next_version(r, value, region, uses, versions) : NULL))
            vec_push(r->memory, *versions, (ir_node *)value);
    }
    return -1;
}

static bool is_active_sum(reversal *r, const ir_node *loop, int state)
{
    return r->d.active[ir_state(loop, state)->id] && is_sum(r, loop, state, &(ir_nodes){0});
}

bool has_independent_adjoints(reversal *r, const ir_node *loop)
{
    for (int i = 0; i < loop->loop->states; i++)
        if (r->d.active[ir_state(loop, i)->id] && !is_active_sum(r, loop, i))
            return false;
    return loop->loop->kind != LOOP_WHILE;
}

/* ---- One iteration ---- */

typedef struct transposing {
    const ir_node *node;
    cotangent **seeds; /* by result; NULL if it is not active */
    bool computes;
    outer_uses uses;
    ir_node *at[SCAN_MAX_RANK];
} transposing;

static bool is_carried(reversal *r, const transposing *t, int state)
{
    return t->seeds[state] && !is_active_sum(r, t->node, state);
}

/* `carried` has the cotangents of the next states that are not sums, and gets those of the present ones. */
static void reverse_iteration(reversal *r, const transposing *t, ir_node **carried)
{
    const ir_node *node = t->node;
    cotangent **seeds = NEW_ARRAY(r->memory, cotangent *, ir_body(node)->results.count);
    ir_nodes closed = {0};
    for (int i = 0, count = 0; i < node->result_count; i++) {
        if (!t->seeds[i])
            continue;
        if (i >= node->loop->states) {
            seeds[i] = cotangent_row(r, t->seeds[i], t->at, node->loop->dims);
        } else if (carried && is_carried(r, t, i)) {
            (seeds[i] = cotangent_new(r, node->results[i], NULL))->dense = carried[count++];
        } else {
            cotangent *constant = cotangent_row(r, t->seeds[i], NULL, 0);
            constant->is_closed = true;
            int first = closed.count;
            vec_push(r->memory, closed, ir_state(node, i));
            is_sum(r, node, i, &closed);
            for (int version = first; version < closed.count; version++)
                r->cotangents[closed.at[version]->id] = constant;
        }
    }
    reverse_region(r, ir_body(node), seeds);
    vec_each (version, closed)
        r->cotangents[(*version)->id] = NULL;
    for (int i = 0; carried && i < node->loop->states; i++)
        if (is_carried(r, t, i))
            *carried++ = cotangent_value(r, cotangent_take(r, ir_state(node, i)));
}

/* ---- Loops that carry something ---- */

static void append(reversal *r, ir_nodes *list, ir_node *const *nodes, int count)
{
    for (int i = 0; i < count; i++)
        vec_push(r->memory, *list, nodes[i]);
}

/* If the iterations' adjoints are independent, it runs the way of the old loop and carries that loop's states too. */
static void reverse_sweep(reversal *r, transposing *t)
{
    const ir_node *node = t->node;
    ir_cloner *c = &r->d.cloner;
    bool turns = !has_independent_adjoints(r, node), skipped_checks = r->skips_checks;
    playback play = tape_playback(r, node);
    ir_nodes initial = {0};
    int own = turns ? 0 : node->loop->states;
    append(r, &initial, ir_images(c, node->args + 2, own), own);
    append(r, &initial, play.states.at, play.states.count);
    int first_carried = initial.count;
    for (int i = 0; i < node->loop->states; i++)
        if (is_carried(r, t, i))
            vec_push(r->memory, initial, cotangent_value(r, t->seeds[i]));
    bool yields = !play.counts && ir_has_fixed_range(node, 0);
    crossing *x = crossing_begin(r, (boundary){node, t->uses, .index = yields ? ir_index(node, 0) : NULL});
    open_loop open = crossing_open_loop(r, x, play.lo, play.hi, initial);
    for (int i = 0, state = first_carried; i < node->loop->states; i++)
        if (is_carried(r, t, i))
            open.states[state++]->name = derived_name(&r->d, ir_state(node, i));
    for (int i = 0; i < own; i++)
        ir_set_image(c, ir_state(node, i), open.states[i]);

    int known = r->trail.count;
    t->at[0] = open.index;
    tape_restore(r, node, t->at, open.states + own);
    r->skips_checks = skipped_checks || play.counts; /* the count comes from a sweep that has made them */
    ir_node *condition = assume_going_on(r, node);
    reverse_iteration(r, t, open.states + first_carried);
    ir_nodes results = result_images(r, ir_body(node), 0, own);
    append(r, &results, open.states + own, initial.count - own);
    if (t->computes)
        append(r, &results, result_images(r, ir_body(node), own, node->result_count).at, node->loop->yields);
    restore_condition(r, node, condition);
    r->skips_checks = skipped_checks;
    forget_known(r, known);

    const ir_loop *old = node->loop;
    ir_loop head = {.backward = old->backward != turns, .shortest = old->shortest, .names = {old->names[0]}};
    head.peeled[0] = old->peeled[turns];
    head.peeled[1] = old->peeled[!turns];
    ir_node **made = crossing_close_loop(
        r, x, &open, play.counts ? (ir_loop){.backward = true, .names = {old->names[0]}} : head, results);
    for (int i = 0; t->computes && i < node->result_count; i++)
        ir_set_image(c, node->results[i], made[i < own ? i : i - own + initial.count]);
    for (int i = 0, state = first_carried; i < node->loop->states; i++)
        if (is_carried(r, t, i))
            cotangent_add_dense(r, ir_initial(node, i), made[state++]);
}

/* ---- Maps, and sums over a fixed range ---- */

/* The outermost map is copied once for each way in which its iterations can share the cotangents: with some dimension
 * leading, in parallel; privatised; or in order. Each copy keeps only the work for its own cotangents. */
enum { PRIVATISED = SCAN_MAX_RANK, IN_ORDER, WAYS };

static ir_nodes reverse_dims(reversal *r, transposing *t, unsigned open_dims, int dim, bool in_parallel);

static ir_nodes reverse_rest(reversal *r, transposing *t, unsigned open_dims, bool in_parallel)
{
    const ir_node *node = t->node;
    int dim = __builtin_ctz(~open_dims);
    if (dim < node->loop->dims)
        return reverse_dims(r, t, open_dims, dim, in_parallel);
    int known = r->trail.count;
    for (int i = 0; i < node->loop->states; i++) /* nothing that is needed reads a sum */
        r->d.cloner.image[ir_state(node, i)->id] = ir_image(&r->d.cloner, ir_initial(node, i));
    if (!t->computes)
        tape_restore(r, node, t->at, NULL);
    reverse_iteration(r, t, NULL);
    forget_known(r, known);
    return result_images(r, ir_body(node), 0, t->computes ? node->result_count : 0);
}

static void set_index(reversal *r, transposing *t, int dim, ir_node *index)
{
    ir_set_image(&r->d.cloner, ir_index(t->node, dim), t->at[dim] = index);
}

static ir_nodes reverse_dims(reversal *r, transposing *t, unsigned open_dims, int dim, bool in_parallel)
{
    const ir_node *node = t->node;
    bool was_in_map = r->in_map, has_inner_dim = __builtin_popcount(open_dims) + 1 < node->loop->dims;
    /* Sums along a column's levels are states, so that no share is as large as a field. */
    bool counts_columns = !open_dims || has_inner_dim || ir_region_has(ir_body(node), IR_LOOP);
    crossing *x = crossing_begin(r, (boundary){node, t->uses, open_dims, ir_index(node, dim),
                                               in_parallel && counts_columns ? SHARE_SMALL_BY_SUM : SHARE_BY_STATE,
                                               has_inner_dim});
    ir_node **range = ir_images(&r->d.cloner, node->args + 2 * (ptrdiff_t)dim, 2);
    open_loop open = crossing_open_loop(r, x, range[0], range[1], (ir_nodes){0});
    set_index(r, t, dim, open.index);
    r->in_map = true;
    ir_nodes results = reverse_rest(r, t, open_dims | 1U << dim, in_parallel);
    r->in_map = was_in_map;
    results.at = crossing_close_loop(r, x, &open, (ir_loop){.names = {node->loop->names[dim]}}, results);
    return results;
}

/* Copy c gets the iterations c, c + PRIVATE_COPIES and so on, so that neighbouring copies can be lanes. */
static void reverse_privatised(reversal *r, transposing *t)
{
    ir_graph *g = r->to;
    ir_node **range = ir_images(&r->d.cloner, t->node->args, 2), *zero = ir_int(g, 0);
    ir_node *count = ir_modest_count(g, ir_extent(g, range[0], range[1])), *most = ir_int(g, PRIVATE_COPIES);
    boundary plain = {.statement = t->node, .uses = t->uses}, summed = plain;
    summed.sharing = SHARE_BY_SUM;
    crossing *of_copies = crossing_begin(r, summed);
    open_loop copies = crossing_open_loop(r, of_copies, zero, ir_binary(g, OP_MIN, count, most), (ir_nodes){0});
    r->in_map = true;
    crossing *of_rounds = crossing_begin(r, plain);
    open_loop rounds = crossing_open_loop(r, of_rounds, zero, ir_ceil_div(g, count, most), (ir_nodes){0});
    ir_node *index = ir_plus(g, range[0], ir_plus(g, copies.index, ir_scaled(g, rounds.index, PRIVATE_COPIES)));
    ir_node *exists = ir_binary(g, OP_LT, index, range[1]);
    crossing *of_branch = crossing_begin(r, plain);
    ir_region *sides[2];
    t->at[0] = r->d.cloner.image[ir_index(t->node, 0)->id] = index;
    for (int side = 0; side < 2; side++) {
        crossing_open_side(r, of_branch);
        if (side == 0)
            reverse_rest(r, t, 1, false);
        sides[side] = crossing_close_side(r, of_branch, (ir_nodes){0});
    }
    crossing_close_branch(r, of_branch, exists, sides);
    crossing_close_loop(r, of_rounds, &rounds, (ir_loop){0}, (ir_nodes){0});
    r->in_map = false;
    crossing_close_loop(r, of_copies, &copies, (ir_loop){.names = {t->node->loop->names[0]}}, (ir_nodes){0});
}

/* Whether every iteration of the map reads the same elements, as those of a profile or a matrix of weights. */
static bool is_broadcast(const ir_node *map, const outer_use *use)
{
    for (int i = 1; use->load && i < use->load->count; i++) {
        ir_sum terms;
        ir_sum_of(use->load->args[i], &terms);
        for (ir_node **atom = terms.atoms; atom < terms.atoms + terms.count; atom++)
            if ((*atom)->region->depth > map->region->depth && (!ir_is_index(*atom) || (*atom)->region->owner == map))
                return false;
    }
    return true;
}

static int way_for(reversal *r, const transposing *t, const outer_use *use)
{
    for (int dim = 0; dim < t->node->loop->dims; dim++) {
        boundary b = {.statement = t->node, .index = ir_index(t->node, dim)};
        if (use_follows_index(r, &b, use) || (dim == 0 && use_is_small(r, &b, use)))
            return dim;
    }
    return is_broadcast(t->node, use) ? PRIVATISED : IN_ORDER;
}

static void reverse_map(reversal *r, transposing *t)
{
    int *ways = NEW_ARRAY(r->memory, int, t->uses.count);
    for (int i = 0; !r->in_map && i < t->uses.count; i++)
        ways[i] = way_for(r, t, &t->uses.at[i]);
    bool computes = t->computes;
    for (int way = 0; way < WAYS; way++) {
        bool is_needed = t->computes = computes && way == 0;
        for (int i = 0; i < t->uses.count; i++)
            is_needed = !(t->uses.at[i].is_dropped = ways[i] != way) || is_needed;
        if (!is_needed)
            continue;
        if (way == PRIVATISED) {
            reverse_privatised(r, t);
            continue;
        }
        ir_nodes results = reverse_dims(r, t, 0, way == IN_ORDER ? 0 : way, !r->in_map && way != IN_ORDER);
        for (int i = 0; i < results.count; i++)
            ir_set_image(&r->d.cloner, t->node->results[i], results.at[i]);
    }
}

void reverse_loop(reversal *r, const ir_node *node, bool computes)
{
    transposing t = {
        node, NEW_ARRAY(r->memory, cotangent *, node->result_count), computes, find_outer_uses(r, node), {0}};
    bool is_map = !node->loop->shortest && (node->loop->dims > 1 || ir_is_fixed_loop(node)), is_needed = computes;
    for (int i = 0; i < node->result_count; i++) {
        bool is_state = i < node->loop->states, is_summed = is_state && is_active_sum(r, node, i);
        is_map = is_map && (!is_state || (is_summed && !computes));
        if (!r->d.active[(is_state ? ir_state(node, i) : node->results[i])->id])
            continue;
        t.seeds[i] = cotangent_take(r, node->results[i]);
        is_needed = is_needed || !cotangent_is_zero(t.seeds[i]);
        if (!is_state || is_summed)
            cotangent_prepare_reads(r, t.seeds[i]);
    }
    if (!is_needed)
        return;
    if (computes)
        r->tapes[node->id] = NULL;
    (is_map ? reverse_map : reverse_sweep)(r, &t);
    for (int i = 0; i < node->loop->states; i++)
        if (t.seeds[i] && !is_carried(r, &t, i))
            cotangent_add(r, ir_initial(node, i), t.seeds[i]);
}
