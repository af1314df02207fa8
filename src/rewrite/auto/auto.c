/* The default strategy. It acts only by applying other rules, so a string can always say what it did. What is already
 * decided stays as it is. */
#include "rewrite/auto/auto.h"

#include <string.h>

enum { LARGEST_PEELED_BODY = 150, DEEPEST_PEELED_NEST = 3, USUAL_THREADS = 4 };
enum { FAMILY, LANES, LOOP };

/* Sizes get code of their own only if it should save more than a call costs anyway; and unless they are those of a
 * narrow block, which a model runs all the time, this share of the time. */
static const double least_gain = 0.15;
enum { CYCLES_OF_A_CALL = 200 };

typedef struct planner {
    rewriter *rw;
    const strategy *call; /* its arguments say which candidates are wanted */
    shapes usual, given;
} planner;

/* A size counts columns if it bounds an outermost loop that has no loop in it or is a map, and no other loop. */
static void note_bounds(ir_node *node, void *context)
{
    double *sizes = context;
    for (int dim = 0; node->kind == IR_LOOP && dim < node->loop->dims; dim++) {
        const ir_node *hi = ir_hi(node, dim);
        hi = hi->kind == IR_AFFINE ? hi->args[0] : hi;
        bool is_outer =
            !enclosing_loop(node) && (node->loop->kind == LOOP_MAP || !ir_region_has(ir_body(node), IR_LOOP));
        if (hi->kind == IR_SIZE)
            sizes[hi->value.i] = is_outer && sizes[hi->value.i] != USUAL_LEVELS ? USUAL_COLUMNS : USUAL_LEVELS;
    }
}

static void assume_shapes(planner *p)
{
    const rewrite_request *request = p->rw->request;
    int count = request->program->sizes.count;
    double *usual = NEW_ARRAY(p->rw->memory, double, 2 * count), *given = usual + count;
    ir_visit(p->rw->now->graph->body, note_bounds, usual);
    for (int i = 0; i < count; i++) {
        usual[i] = usual[i] > 0 ? usual[i] : USUAL_LEVELS;
        given[i] = request->sizes && request->sizes[i] > 0 ? (double)request->sizes[i] : usual[i];
    }
    p->usual = (shapes){usual, USUAL_THREADS};
    p->given = (shapes){given, request->sizes && request->threads > 0 ? request->threads : USUAL_THREADS};
}

static const char *dim_name(const planner *p, const ir_node *loop, int dim)
{
    const char *names = loop->loop->names[dim];
    return loop->loop->dims > 1 ? arena_substring(p->rw->memory, names, strcspn(names, "|")) : NULL;
}

const char *considered_strategy(arena *memory, const considered *c)
{
    if (c->lanes == 1)
        return arena_format(memory, "auto(%s)", c->family);
    return arena_format(memory, "auto(%s, %d%s%s)", c->family, c->lanes, c->dim ? ", " : "", c->dim ? c->dim : "");
}

/* To ask for scalar is to leave the lanes to the nests within, so it is not asked of those. */
static bool is_wanted(const planner *p, const ir_node *loop, const candidate *c)
{
    if (c->family == scalar_family && is_in_map(enclosing_loop(loop)))
        return false;
    const char *const *words = p->call->words;
    return (p->call->count <= FAMILY || strcmp(words[FAMILY], c->family->name) == 0) &&
           (p->call->count <= LOOP ||
            schedule_name_is_listed(loop->loop->names[c->dim], words[LOOP], strlen(words[LOOP])));
}

/* The candidate that is like `model`, added to `all` if these shapes would not have proposed it. */
static const candidate *find_like(planner *p, arena *memory, const ir_node *loop, shapes call, const candidate *model,
                                  candidates *all)
{
    int lanes = model->width * model->vectors;
    for (int round = 0; round < 2; round++) {
        candidates among = round ? candidates_for(p->rw, memory, loop, call, lanes) : *all;
        vec_each (each, among) {
            if (each->family != model->family || each->dim != model->dim || each->width * each->vectors != lanes)
                continue;
            if (round)
                vec_push(memory, *all, *each);
            return round ? &vec_last(*all) : each;
        }
    }
    return all->at;
}

/* The best of those that are wanted. Without any, the best for usual shapes, unless the given ones have a far better.
 */
static const candidate *choose(planner *p, arena *memory, const ir_node *loop, bool in_threads)
{
    shapes usual = {p->usual.sizes, in_threads ? 1 : p->usual.threads};
    shapes given = {p->given.sizes, in_threads ? 1 : p->given.threads};
    int lanes = p->call->count > LANES && p->call->numbers[LANES] > 0 ? (int)p->call->numbers[LANES] : 0;
    candidates all = candidates_for(p->rw, memory, loop, given, lanes);
    const candidate *chosen = NULL;
    const char *reason = "it is the best of those asked for";
    vec_each (each, all)
        chosen = !chosen && p->call->count && is_wanted(p, loop, each) ? each : chosen;
    if (!chosen) {
        all = lanes ? candidates_for(p->rw, memory, loop, given, 0) : all;
        chosen = p->rw->request->sizes
                     ? find_like(p, memory, loop, given, candidates_for(p->rw, memory, loop, usual, 0).at, &all)
                     : all.at;
        double gain = chosen->cost.cycles - all.at[0].cost.cycles;
        if (gain > (chosen->cost.iterations <= WIDEST_NARROW_BLOCK ? 0 : least_gain) * chosen->cost.cycles &&
            gain * chosen->cost.iterations > CYCLES_OF_A_CALL)
            chosen = all.at;
        reason =
            chosen == all.at ? "it has the least estimate" : "it is the best for usual sizes, and near enough here";
    }
    const char *name = position_name(p->rw, p->rw->memory, position_of(loop, 0));
    vec_each (each, all) {
        considered noted = {name,
                            each->family->name,
                            dim_name(p, loop, each->dim),
                            each->width * each->vectors,
                            each->cost,
                            each == chosen ? reason : NULL};
        vec_push(p->rw->memory, p->rw->result.candidates, noted);
    }
    return chosen;
}

/* Says whether the loops within it are then in lanes and in threads. */
static void schedule_map(planner *p, const ir_node *loop, bool *in_threads, bool *in_lanes)
{
    rewriter *rw = p->rw;
    arena *memory = arena_new(rw->memory);
    site first = site_at(rw, position_of(loop, 0));
    *in_threads = *in_threads || find_related_level(rw, &first, level_is_parallel);
    candidate chosen = find_related_level(rw, &first, level_has_lanes) ? (candidate){scalar_family, .dim = -1}
                                                                       : *choose(p, memory, loop, *in_threads);
    nest n = nest_of(rw, memory, loop, chosen.dim);
    n.reusing = schedule_is_open(loop) ? n.reusing : 0;
    chosen.leaves_threads = chosen.leaves_threads || *in_threads;
    schedule_nest(&n, &chosen, p->given);
    *in_threads = *in_threads || !chosen.leaves_threads;
    *in_lanes = chosen.family != scalar_family;
    arena_free(memory);
}

static void tile_stencils(planner *p, const ir_nodes *loops)
{
    arena *memory = arena_new(p->rw->memory);
    for (int i = loops->count - 1; i > 0 && !p->call->count && !p->rw->request->machine->group_size; i--)
        tile_stencil(p->rw, memory, loops->at[i], p->given);
    arena_free(memory);
}

/* How deeply sweeps nest from this loop inward. Peeling each of them would at least double the code within it. */
static int sweep_depth(const rewriter *rw, const ir_node *loop)
{
    int deepest = 0;
    vec_each (child, *children_of(rw, loop)) {
        int depth = sweep_depth(rw, *child);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest + (!ir_is_loop(loop, LOOP_MAP) && !is_unrolled(rw, loop));
}

static void schedule_loop(planner *p, const ir_node *loop, bool in_threads, bool in_lanes)
{
    rewriter *rw = p->rw;
    if (is_unrolled(rw, loop)) {
        for (int dim = 0; dim < loop->loop->dims; dim++)
            if (most_iterations(loop, dim) > 0)
                apply_counted(rw, loop, dim, "unroll", most_iterations(loop, dim));
    } else if (!in_lanes && is_nest(rw, loop)) {
        if (rw->request->machine->group_size)
            in_lanes = schedule_map_on_gpu(rw, loop);
        else
            schedule_map(p, loop, &in_threads, &in_lanes);
    } else if (ir_region_size(ir_body(loop)) <= LARGEST_PEELED_BODY && sweep_depth(rw, loop) <= DEEPEST_PEELED_NEST &&
               (ir_has_fixed_range(loop, 0) || !has_long_loop(rw, loop))) {
        apply_at(rw, loop, schedule_of(loop).count - 1, "peel");
    }
    if (!in_lanes)
        tile_stencils(p, children_of(rw, loop));
    vec_each (child, *children_of(rw, loop)) {
        schedule_loop(p, *child, in_threads, in_lanes);
    }
    hoist_and_share(rw, loop);
}

static bool names_a_family(rewriter *rw, const char *name)
{
    suggestion nearest = {.wanted = name};
    for (int i = 0; i < FAMILY_COUNT; i++) {
        if (strcmp(families[i].name, name) == 0)
            return true;
        suggestion_offer(&nearest, families[i].name);
    }
    return decline(
        rw, "the families are scalar, lanes, sunk, packed, searched, staged, stepped, hoisted and jammed, not '%s'%s",
        name, suggestion_phrase(&nearest));
}

static bool choose_everything(rewriter *rw, position *where, const strategy *call)
{
    if (call->count && !names_a_family(rw, call->words[FAMILY]))
        return false;
    if (call->count > LANES && call->numbers[LANES] > LEVEL_MOST_LANES)
        return decline(rw, "at most %d iterations can run together", LEVEL_MOST_LANES);
    fuse_and_share_long_loops(rw, where);
    if (position_exists(rw, *where))
        carry_where_gathered(rw, *where);
    if (!position_exists(rw, *where))
        return true;
    planner p = {.rw = rw, .call = call};
    assume_shapes(&p);
    ir_node *own = rw->now->by_identity[where->loop];
    ir_nodes loops = own ? (ir_nodes){&own, 1, 1} : rw->now->children[0];
    tile_stencils(&p, &loops);
    vec_each (loop, loops)
        schedule_loop(&p, *loop, false, false);
    return true;
}

const rule auto_rule = {"auto",
                        "WAW",
                        "auto[(family, lanes, loop)]",
                        "Make every choice that is still open; the default",
                        REACH_PROGRAM,
                        .apply = choose_everything,
                        .is_composite = true};
