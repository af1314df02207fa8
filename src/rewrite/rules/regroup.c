/* The rules that share one reduction or scan among threads and lanes. */
#include "rewrite/rules/rules.h"
#include "rewrite/tree.h"

enum { LONGEST_BLOCK = 1 << 30 };

bool require_whole_loop(rewriter *rw, const site *at)
{
    if (!schedule_is_open(at->loop))
        return pass_over(rw, "it is already decided or split");
    const char *sunk = find_related_level(rw, at, level_is_sunk);
    return !sunk || decline(rw, "loop '%s' has moved into the loops of its body", sunk);
}

static void write_tree(replacement *r)
{
    ir_node *taken;
    ir_nodes values = write_rounds((tree *)r, initial_values(r), &taken);
    write_remainder(r, values, taken);
}

static bool regroup(rewriter *rw, const site *at, const strategy *call)
{
    if (!require_whole_loop(rw, at))
        return false;
    tree t = {.summaries.base = {.rw = rw, .loop = at->loop, .write = write_tree},
              .asked_length = call->count ? call->numbers[0] : 0};
    if (t.asked_length > LONGEST_BLOCK)
        return decline(rw, "a block can have at most %d iterations", LONGEST_BLOCK);
    if (!at->loop->loop->states)
        return decline(rw, "it has no state to carry; write it as a map");
    for (int i = 0; i < at->loop->loop->states; i++)
        if (ir_state(at->loop, i)->rank == SCAN_MAX_RANK)
            return decline(rw, "its state has %d axes, and the blocks would need one more", SCAN_MAX_RANK);
    arena *memory = arena_new(rw->memory);
    const char *obstacle = find_recurrence(memory, rw->now->graph, at->loop, &t.summaries.steps);
    if (obstacle)
        decline(rw, "%s", obstacle);
    else
        replace_loop(&t.summaries.base);
    arena_free(memory);
    return !obstacle;
}

static bool reduce_par(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (!ir_is_loop(at.loop, LOOP_REDUCE) && !ir_is_loop(at.loop, LOOP_FOLD))
        return pass_over(rw, "it is a %s, not a reduce or a fold", ir_loop_kind_name(at.loop->loop->kind));
    return regroup(rw, &at, call);
}

static bool scan_par(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (!ir_is_loop(at.loop, LOOP_SCAN) && !ir_is_loop(at.loop, LOOP_FOLD))
        return pass_over(rw, "it is a %s, not a scan or a fold", ir_loop_kind_name(at.loop->loop->kind));
    return regroup(rw, &at, call);
}

const rule reduce_par_rule = {"reducePar", "N", "reducePar[(n)]",
                              "Share an associative reduction among threads and lanes, in fixed blocks",
                              .apply = reduce_par};
const rule scan_par_rule = {"scanPar", "N", "scanPar[(n)]",
                            "Share a scan with an associative or affine step among threads and lanes, in fixed blocks",
                            .apply = scan_par};
