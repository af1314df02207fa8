/* stage(name, layout, slots, levels, ...): rows that run across the lanes go through local tiles. */
#include "rewrite/access.h"
#include "rewrite/rules/rules.h"

#include <string.h>

enum { NAME, LAYOUT, SLOTS, LEVELS, FIRST_PARAMETER };
enum { MOST_SLOTS = 16, MOST_LEVELS = 1 << 16, LEVELS_OF_A_PIPELINED_TILE = 16, LARGEST_PARAMETER = 1024 };

/* 0 if it is left out, or is `auto`. */
static int number_at(const strategy *call, int which)
{
    return which < call->count && call->numbers[which] > 0 ? (int)call->numbers[which] : 0;
}

static bool read_layout(rewriter *rw, const strategy *call, tile_layout *layout)
{
    static const int parameter_counts[TILE_FORMS] = {[TILE_PADDED] = 1, [TILE_SWIZZLED] = 3};
    suggestion nearest = {.wanted = call->count > LAYOUT ? call->words[LAYOUT] : tile_form_names[TILE_TRANSPOSED]};
    for (; layout->form < TILE_FORMS && strcmp(nearest.wanted, tile_form_names[layout->form]) != 0; layout->form++)
        suggestion_offer(&nearest, tile_form_names[layout->form]);
    if (layout->form == TILE_FORMS)
        return decline(rw, "a layout is plain, transposed, padded or swizzled, not '%s'%s", nearest.wanted,
                       suggestion_phrase(&nearest));
    if (call->count > FIRST_PARAMETER + parameter_counts[layout->form])
        return decline(rw, "after the levels, padded takes pad, swizzled takes vec, per_phase and max_phase, and the "
                           "other layouts take nothing");
    *(layout->form == TILE_PADDED ? &layout->pad : &layout->vec) = number_at(call, FIRST_PARAMETER);
    layout->per_phase = number_at(call, FIRST_PARAMETER + 1);
    layout->max_phase = number_at(call, FIRST_PARAMETER + 2);
    if (layout->vec > LEVEL_MOST_LANES)
        return decline(rw, "vec can be at most %d", LEVEL_MOST_LANES);
    if (layout->pad > LARGEST_PARAMETER || layout->max_phase > LARGEST_PARAMETER)
        return decline(rw, "pad and max_phase can be at most %d", LARGEST_PARAMETER);
    if (layout->max_phase & (layout->max_phase - 1))
        return decline(rw, "max_phase must be a power of two, or the XOR would leave the row; %d is not",
                       layout->max_phase);
    return true;
}

/* The memory layout is not asked, so that one string serves every layout that a kernel meets. */
static bool find_array(rewriter *rw, const ir_node *loop, ir_staging *how, const char *name)
{
    arena *memory = arena_new(rw->memory);
    accesses all = find_accesses(rw, memory, loop);
    suggestion nearest = {.wanted = name};
    vec_each (each, all) {
        int output = each->writes ? output_of(rw, each->array, NULL) : -1;
        const char *own = output < 0 ? each->array->name : rw->now->graph->arguments.at[output]->name;
        if (own && strcmp(own, name) == 0)
            how->array = own;
        else if (own)
            suggestion_offer(&nearest, own);
    }
    arena_free(memory);
    return how->array || decline(rw, "it reads no array '%s' from outside, and writes no such output%s", name,
                                 suggestion_phrase(&nearest));
}

static bool stage(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    ir_level *level = site_level(&at);
    bool on_gpu = rw->request->machine->group_size > 0, by_items = on_gpu && level_lanes(level) == 1;
    if (by_items && (level->mode != MODE_PARALLEL || level->spread.kind != SPREAD_GRID))
        return pass_over(rw, "its iterations are not work-items, whose rows a group could load; apply mapGlobal first");
    if (!on_gpu && level_lanes(level) == 1)
        return pass_over(rw, "it has no lanes to transpose rows into; vectorize it first");
    if (level->sunk)
        return decline(rw, "it runs inside the loops that would walk the rows");
    if (!ir_region_has(ir_body(at.loop), IR_LOOP))
        return decline(rw, "no loop in its body walks along a row");
    ir_staging how = {.slots = number_at(call, SLOTS), .levels = number_at(call, LEVELS), .older = level->staging};
    if (how.slots > MOST_SLOTS || how.levels > MOST_LEVELS)
        return decline(rw, "there can be at most %d slots of %d levels", MOST_SLOTS, MOST_LEVELS);
    how.slots = how.slots ? how.slots : 1 + by_items;
    how.levels = how.levels || how.slots == 1 || by_items ? how.levels : LEVELS_OF_A_PIPELINED_TILE;
    bool names_one = call->count > NAME && strcmp(call->words[NAME], "all") != 0;
    if (!read_layout(rw, call, &how.layout) || (names_one && !find_array(rw, at.loop, &how, call->words[NAME])))
        return false;
    how.layout.form = by_items && call->count <= LAYOUT ? TILE_SWIZZLED : how.layout.form;
    if (level->staging && (call->count == 0 || staging_is_same(&how, level->staging)))
        return decline(rw, "it is already staged");
    level->staging = COPY_ARRAY(rw->memory, &how, 1);
    return commit(rw, &at);
}

const rule stage_rule = {"stage", "WWAAAAA", "stage[(name|all, layout, slots, levels, ...)]",
                         "Move the lanes' rows through tiles: transposed, plain, padded or swizzled, and pipelined",
                         .apply = stage};
