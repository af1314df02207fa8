/* The rules that trade memory for work that would be repeated. */
#include "ir/halos.h"
#include "ir/redundancy.h"
#include "rewrite/rules/rules.h"

static bool hoist(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (!require_real_loop(rw, &at))
        return false;
    if (at.loop->loop->kind == LOOP_WHILE)
        return decline(rw, "a while loop may end before it has done what would be hoisted");
    if (site_level(&at)->hoists)
        return decline(rw, "it already hoists");
    if (!ir_region_has(ir_body(at.loop), IR_LOAD))
        return decline(rw, "it reads nothing");
    site_level(&at)->hoists = true;
    return commit(rw, &at);
}

static bool share(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (at.loop->loop->marks.shares)
        return decline(rw, "it already shares");
    arena *memory = arena_new(rw->memory);
    int found = ir_find_redundancies(memory, rw->now->uses, at.loop).count;
    arena_free(memory);
    if (found)
        rewriter_edit(rw, at.loop)->marks.shares = true;
    return found || decline(rw, "no loop before it computes any of its costly values");
}

static bool fuse_tiles(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    if (at.loop->loop->marks.fuses_tiles)
        return decline(rw, "its tiles already make what they read");
    if (rw->request->machine->group_size)
        return decline(rw, "a GPU's work-items have no room for a tile each");
    arena *memory = arena_new(rw->memory);
    int found = ir_find_halos(memory, rw->request->program, rw->now->uses, at.loop).count;
    arena_free(memory);
    if (found)
        rewriter_edit(rw, at.loop)->marks.fuses_tiles = true;
    return found ||
           pass_over(rw, "it is not the only reader, near its own indices, of a map over fields that stay unchanged");
}

const rule fuse_tiles_rule = {
    "fuseTiles",         "",
    "fuseTiles",         "Make the maps that a stencil reads a tile at a time, with their halos",
    .apply = fuse_tiles, .gives_way = true};
const rule hoist_rule = {"hoist", "", "hoist", "Do what all iterations have in common once, even inside inner loops",
                         .apply = hoist};
const rule share_rule = {"share", "", "share", "Take costly values from an earlier loop that has computed them",
                         .apply = share};
