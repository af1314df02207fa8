/* Every fusion that pays, many at a time, so that a large program is copied only a few times. */
#include "rewrite/access.h"
#include "rewrite/fusion.h"
#include "rewrite/rules/rules.h"

/* A body that is larger than this spills its registers and slows the code generator, and gains little. */
enum { MOST_ROUNDS = 8, LARGEST_MERGED_BODY = 300 };

typedef struct search {
    rewriter *rw;
    arena *memory;
    groups found;
    int size; /* of the present group's bodies */
} search;

/* With the fastest axis shared, what is left of a member strides through memory. That is the price of joining a sweep
 * down columns, and otherwise not worth it. */
static bool shares_wrong_dims(const search *s, const group *g, const member *each)
{
    int left = each->loop->loop->dims - g->shared;
    bool has_sweep = false;
    vec_each (other, g->members)
        has_sweep = has_sweep || other->loop->loop->dims == g->shared;
    if (left == 0 || (left == 1 && has_sweep))
        return false;
    accesses all = find_accesses(s->rw, s->memory, each->loop);
    for (int i = 0; i < g->shared; i++)
        if (is_contiguous_dim(&all, each->loop, each->dims[i]))
            return true;
    return false;
}

static bool pays(const rewriter *rw, const group *g, bool depends, void *context)
{
    search *s = context;
    const member *first = &g->members.at[0], *added = &vec_last(g->members);
    bool has_loops = rw->now->children[added->loop->loop->marks.identity].count || added->loop->loop->dims > g->shared;
    bool mixes_kinds = (first->loop->loop->kind == LOOP_MAP) != (added->loop->loop->kind == LOOP_MAP);
    int size = s->size + (has_loops && !group_has_state(g) ? 0 : ir_region_size(ir_body(added->loop)));
    if (added->loop->loop->marks.stored || size > LARGEST_MERGED_BODY ||
        added->loop->loop->marks.fast_math != first->loop->loop->marks.fast_math)
        return false;
    /* Outside a map, a scan would take away a map's threads and lanes. */
    if (mixes_kinds && !is_in_map(enclosing_loop(added->loop)))
        return false;
    if (!depends && (mixes_kinds || added->loop->loop->dims != first->loop->loop->dims))
        return false;
    if (shares_wrong_dims(s, g, added) || (g->members.count == 2 && shares_wrong_dims(s, g, first)))
        return false;
    s->size = size;
    return true;
}

static void find_groups(search *s, const ir_region *region)
{
    for (int at = 0, taken_until = -1; at < region->nodes.count; at++) {
        ir_node *node = region->nodes.at[at];
        for (int side = 0; side < ir_region_count(node); side++)
            find_groups(s, node->regions[side]);
        if (node->kind != IR_LOOP || at <= taken_until || node->loop->marks.stored)
            continue;
        s->size = s->rw->now->children[node->loop->marks.identity].count && node->loop->kind == LOOP_MAP
                      ? 0
                      : ir_region_size(ir_body(node));
        group planned = plan_group(s->rw, s->memory, node, ~0U, pays, s);
        if (planned.members.count > 1) {
            vec_push(s->memory, s->found, planned);
            taken_until = vec_last(planned.members).loop->position;
        }
    }
}

static bool merge_within(rewriter *rw, const ir_node *loop)
{
    search s = {rw, arena_new(rw->memory), {0}, 0};
    find_groups(&s, loop ? ir_body(loop) : rw->now->graph->body);
    if (s.found.count)
        merge_groups(rw, &s.found);
    arena_free(s.memory);
    return s.found.count > 0;
}

static bool fuse_all(rewriter *rw, position *where, const strategy *call)
{
    int changes = 0;
    for (int step = 0, idle = 0; step < 4 * MOST_ROUNDS && idle < 4 && position_exists(rw, *where); step++) {
        ir_node *loop = rw->now->by_identity[where->loop];
        bool changed = step % 4 == 0   ? project_within(rw, loop)
                       : step % 4 == 1 ? folds_to_maps(rw, loop, true)
                       : step % 4 == 2 ? inline_maps(rw, loop, call->count ? INLINE_WEIGHED : INLINE_CHEAP)
                                       : merge_within(rw, loop);
        idle = changed ? 0 : idle + 1;
        changes += changed;
    }
    return changes > 0 || decline(rw, "no fusion or projection that pays is left");
}

/* Stored strings name the loops that plain fuseAll leaves, so its choices never change. */
const rule fuse_all_rule = {
    "fuseAll",         "U",
    "fuseAll[(auto)]", "Every fusion and projection that should pay; auto also weighs how much of a map is read",
    REACH_PROGRAM,     .apply = fuse_all};
