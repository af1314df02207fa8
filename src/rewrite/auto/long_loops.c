/* What `auto` does about loops that no map gives threads to. It uses only what keeps every bit. */
#include "rewrite/auto/auto.h"
#include "rewrite/recurrence.h"

/* The rules make several copies of a step, so a large one would take long to compile. */
enum { SHORTEST_SHARED_LOOP = 1 << 14, LONGEST_SMALL_MAP = 64, LONGEST_KEPT_PREFIX = 8, COSTLIEST_SHARED_STEP = 400 };

/* A map that becomes a scan takes its threads and lanes from any other long loop in it, unless another map has some. */
static bool conversion_pays(rewriter *rw, const site *at)
{
    int long_loops = 0;
    vec_each (child, rw->now->children[at->loop->loop->marks.identity])
        long_loops += !ir_is_loop(*child, LOOP_MAP) && !has_at_most(*child, LONGEST_KEPT_PREFIX);
    if (!ir_is_loop(at->loop, LOOP_MAP) || !long_loops || !schedule_is_open(at->loop))
        return false;
    bool has_other_map = at->loop->loop->dims > 1 || is_in_map(enclosing_loop(at->loop));
    return count_prefixes(rw, at->loop, at->level) >= (has_other_map ? 1 : long_loops);
}

static void convert_prefixes(rewriter *rw, arena *memory, position where)
{
    positions all = positions_within(rw, memory, where, true);
    vec_each (each, all) {
        site at = position_exists(rw, *each) ? site_at(rw, *each) : (site){0};
        if (at.loop && conversion_pays(rw, &at))
            evaluate_text(rw, each, "prefixToScan");
    }
}

/* Whether a map within it can use the threads instead. */
static bool has_long_map(const rewriter *rw, const ir_node *loop)
{
    vec_each (child, rw->now->children[loop->loop->marks.identity])
        if ((ir_is_loop(*child, LOOP_MAP) && !has_at_most(*child, LONGEST_SMALL_MAP)) || has_long_map(rw, *child))
            return true;
    return false;
}

/* The rule that is exact for the loop and should pay, or NULL. */
static const char *rule_for(rewriter *rw, const ir_node *loop, bool only_declared)
{
    bool is_brief = has_at_most(loop, SHORTEST_SHARED_LOOP) && !rw->now->children[loop->loop->marks.identity].count;
    if (is_brief || ir_is_loop(loop, LOOP_WHILE) || has_long_map(rw, loop) || !schedule_is_open(loop) ||
        ir_region_cost(ir_body(loop)) > COSTLIEST_SHARED_STEP)
        return NULL;
    if (ir_is_loop(loop, LOOP_SCATTER))
        return only_declared ? NULL : "scatterPar";
    /* With checks, the call could not go back to one pass when it has few threads. */
    if (loop->loop->yields && ir_region_has(ir_body(loop), IR_CHECK))
        return NULL;
    arena *memory = arena_new(rw->memory);
    recurrence steps;
    bool is_exact = !find_recurrence(memory, rw->now->graph, loop, &steps) && steps.is_exact;
    arena_free(memory);
    if (!is_exact || (only_declared && !steps.is_declared))
        return NULL;
    return loop->loop->yields ? "scanPar" : "reducePar";
}

/* Takes the outermost loops that it can, and never looks inside a map. */
static void share_loops(rewriter *rw, arena *memory, position where, bool only_declared)
{
    const ir_node *loop = where.loop ? rw->now->by_identity[where.loop] : NULL;
    if (loop && ir_is_loop(loop, LOOP_MAP))
        return;
    const char *name = loop ? rule_for(rw, loop, only_declared) : NULL;
    if (name && evaluate_text(rw, &where, "%s", name))
        return;
    if (loop && !schedule_is_open(loop))
        return;
    positions children = position_children(rw, memory, where);
    vec_each (child, children)
        if (position_exists(rw, *child))
            share_loops(rw, memory, *child, only_declared);
}

/* Fusion would hide a prefix, and a reduction's own operator. The rest gain from it, by reading memory once.
 * The blocks are sized for a processor's caches, so a GPU gets none. */
void fuse_and_share_long_loops(rewriter *rw, position *where)
{
    arena *memory = arena_new(rw->memory);
    convert_prefixes(rw, memory, *where);
    for (int fused = 0; fused < 2 && position_exists(rw, *where); fused++) {
        if (fused)
            evaluate_text(rw, where, "try(fuseAll(auto)); try(cse)");
        if (position_exists(rw, *where) && !is_in_map(rw->now->by_identity[where->loop]) &&
            !rw->request->machine->group_size)
            share_loops(rw, memory, *where, !fused);
    }
    if (position_exists(rw, *where) && !rw->request->machine->group_size)
        save_work(rw, *where);
    arena_free(memory);
}
