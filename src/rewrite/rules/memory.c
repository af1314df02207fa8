/* The rules that change how memory is reached, and not what is done. */
#include "rewrite/access.h"
#include "rewrite/rules/rules.h"

enum { FURTHEST_PREFETCH = 1 << 16 };

static bool prefetch(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    ir_level *level = site_level(&at);
    if (level->prefetch)
        return decline(rw, "it already prefetches");
    if (call->numbers[0] > FURTHEST_PREFETCH)
        return decline(rw, "a prefetch can reach at most %d iterations ahead", FURTHEST_PREFETCH);
    const ir_node *index = ir_index(at.loop, schedule_fastest_dim(&at.schedule, level->axis));
    arena *memory = arena_new(rw->memory);
    accesses all = find_accesses(rw, memory, at.loop);
    bool reads = false;
    vec_each (each, all)
        reads = reads || (each->array->region->depth <= 1 && each->array->kind != IR_STACK && !each->writes &&
                          access_slowness(each, index) >= 0);
    arena_free(memory);
    level->prefetch = (int)call->numbers[0];
    return reads ? commit(rw, &at) : decline(rw, "no read of a field moves with its index");
}

static bool stream(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (site_level(&at)->stream)
        return decline(rw, "it already streams");
    const ir_node *outermost = at.loop;
    while (enclosing_loop(outermost))
        outermost = enclosing_loop(outermost);
    bool writes = false;
    for (int i = outermost->loop->states; at.loop->loop->yields && i < outermost->result_count; i++) {
        int output = output_of(rw, outermost->results[i], NULL);
        writes = writes || (output >= 0 && rw->request->program->arguments.at[output].role == SCAN_OUTPUT &&
                            rw->now->uses[outermost->results[i]->id].count == 1);
    }
    site_level(&at)->stream = call->count ? STREAM_BY_SIZE : STREAM_ALWAYS;
    return writes ? commit(rw, &at) : decline(rw, "it writes no output that the call does not also read");
}

const rule prefetch_rule = {"prefetch", "a", "prefetch(d|auto)",
                            "Prefetch what the loop reads d iterations ahead; auto goes further for narrow tiles",
                            .apply = prefetch};
const rule stream_rule = {"stream", "U", "stream[(auto)]",
                          "Write outputs past the caches; with auto, only when the data is large", .apply = stream};
