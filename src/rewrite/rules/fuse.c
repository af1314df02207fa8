/* The rules that fuse one loop, as a producer or as a consumer, wherever that is legal. */
#include "rewrite/fusion.h"
#include "rewrite/rules/rules.h"

typedef struct producers {
    const ir_node *consumer;
    arena *memory;
    ir_nodes loops;
} producers;

static void note_producer(ir_node *node, void *context)
{
    producers *found = context;
    if (node->kind != IR_LOAD || !ir_is_yielded(node->args[0]) ||
        ir_encloses(ir_body(found->consumer), node->args[0]->region))
        return;
    if (!found->loops.count || vec_last(found->loops) != node->args[0]->args[0])
        vec_push(found->memory, found->loops, node->args[0]->args[0]);
}

/* The loops outside it whose arrays it reads, and then the loop itself. */
static ir_nodes fusion_candidates(arena *memory, ir_node *loop)
{
    producers found = {loop, memory, {0}};
    ir_visit(ir_body(loop), note_producer, &found);
    vec_push(memory, found.loops, loop);
    return found.loops;
}

static const rule *rule_for_consumer(const ir_node *consumer)
{
    if (!consumer || consumer->loop->kind == LOOP_MAP)
        return &fuse_maps_rule;
    return consumer->loop->kind == LOOP_REDUCE ? &fuse_map_reduce_rule : &fuse_map_scan_rule;
}

/* A read of the producer whose innermost loop is the kind that the rule is for. */
static const ir_node *read_for(const rewriter *rw, const ir_node *producer, const rule *wanted)
{
    for (int i = 0; i < producer->result_count; i++)
        vec_each (use, rw->now->uses[producer->results[i]->id])
            if (use->user && use->user->kind == IR_LOAD && rule_for_consumer(enclosing_loop(use->user)) == wanted)
                return use->user;
    return NULL;
}

static bool inline_producer(rewriter *rw, position *where, const ir_nodes *candidates, const rule *wanted)
{
    vec_each (producer, *candidates) {
        const ir_node *read = (*producer)->loop->kind == LOOP_MAP ? read_for(rw, *producer, wanted) : NULL;
        const char *why_not = read ? why_not_inlined(rw, *producer) : NULL;
        if (!read || (why_not && !decline(rw, "%s", why_not)))
            continue;
        if ((*producer)->loop->marks.identity == where->loop && enclosing_loop(read))
            *where = position_of(enclosing_loop(read), 0);
        return inline_maps(rw, *producer, INLINE_ONE);
    }
    return false;
}

/* Only a pair: a loop and one that reads it, or two scans that read neither. */
static bool suits_rule(const rewriter *rw, const group *candidate, bool depends, void *context)
{
    (void)rw;
    if (candidate->members.count > 2 || candidate->members.at[0].loop->loop->marks.stored)
        return false;
    int maps = 0;
    vec_each (each, candidate->members)
        maps += each->loop->loop->kind == LOOP_MAP;
    return context == &fuse_scans_rule ? maps == 0 : context == &fuse_map_scan_rule ? maps == 1 && depends : maps == 2;
}

static bool merge_pair(rewriter *rw, position *where, arena *memory, const ir_nodes *candidates, const rule *wanted)
{
    const ir_node *own = vec_last(*candidates);
    vec_each (first, *candidates) {
        group pair = (*first)->region == own->region ? plan_group(rw, memory, *first, ~0U, suits_rule, (void *)wanted)
                                                     : (group){0};
        if (pair.members.count < 2 || (*first != own && vec_last(pair.members).loop != own))
            continue;
        int merged = vec_last(pair.members).loop->loop->marks.identity;
        merge_groups(rw, &(groups){&pair, 1, 1});
        if (merged < rw->now->identities && rw->now->by_identity[merged])
            *where = position_of(rw->now->by_identity[merged], 0);
        return true;
    }
    return false;
}

static bool fuse_as(rewriter *rw, position *where, const rule *wanted)
{
    arena *memory = arena_new(rw->memory);
    ir_nodes candidates = fusion_candidates(memory, site_at(rw, *where).loop);
    bool merges = wanted == &fuse_scans_rule || wanted == &fuse_columns_rule;
    bool fused = (!merges && inline_producer(rw, where, &candidates, wanted)) ||
                 ((merges || wanted == &fuse_map_scan_rule) && merge_pair(rw, where, memory, &candidates, wanted));
    arena_free(memory);
    return fused;
}

static bool fuse_one_way(rewriter *rw, position *where, const strategy *call)
{
    if (fuse_as(rw, where, call->rule))
        return true;
    site at = site_at(rw, *where);
    bool is_map = at.loop->loop->kind == LOOP_MAP;
    if (call->rule == &fuse_scans_rule && is_map)
        return pass_over(rw, "it is a map");
    if (call->rule == &fuse_scans_rule)
        return decline(rw, "%s",
                       schedule_is_open(at.loop) ? "no undecided scan beside it has the same range and direction, and "
                                                   "reads it only at the level it is on"
                                                 : "it is already decided");
    if (call->rule == &fuse_columns_rule && !is_map)
        return pass_over(rw, "it is a %s, not a map", ir_loop_kind_name(at.loop->loop->kind));
    if (call->rule == &fuse_columns_rule)
        return decline(rw, "no map beside it has the same range, reads it only in its own column, and can share its "
                           "schedule");
    const char *consumer = call->rule == &fuse_maps_rule         ? "map"
                           : call->rule == &fuse_map_reduce_rule ? "reduction"
                                                                 : "scan or fold";
    return pass_over(rw, "it is neither a map that feeds a %s, nor a %s that a map feeds", consumer, consumer);
}

static bool fuse(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    static const rule *const ways[] = {&fuse_maps_rule, &fuse_map_reduce_rule, &fuse_map_scan_rule, &fuse_scans_rule,
                                       &fuse_columns_rule};
    for (int i = 0; i < COUNT_OF(ways); i++)
        if (fuse_as(rw, where, ways[i]))
            return true;
    return pass_over(rw, "it has no producer, consumer or neighbour that it can legally fuse with");
}

const rule fuse_rule = {"fuse", "", "fuse", "The first legal one of the five fusions that follow", .apply = fuse};
const rule fuse_maps_rule = {"fuseMaps", "", "fuseMaps", "Compute a map's elements where another map reads them",
                             .apply = fuse_one_way};
const rule fuse_map_reduce_rule = {"fuseMapReduce", "", "fuseMapReduce",
                                   "Compute a map's elements where a reduction reads them", .apply = fuse_one_way};
const rule fuse_map_scan_rule = {"fuseMapScan", "", "fuseMapScan",
                                 "Compute a map inside the scan or fold that it feeds or follows",
                                 .apply = fuse_one_way};
const rule fuse_scans_rule = {"fuseScans", "", "fuseScans", "Merge two scans or folds of one range and direction",
                              .apply = fuse_one_way};
const rule fuse_columns_rule = {"fuseColumns", "", "fuseColumns",
                                "Give two sweeps one loop over columns, so that what passes between them is scratch",
                                .apply = fuse_one_way};
