/* What a piece's targets need: which nodes, how far past the box each array is computed, and the windows to read. */
#include "distribute/planner.h"
#include "ir/clone.h"

#include <string.h>

const home *slice_home(const slice *s, const ir_node *value)
{
    return ir_statement((ir_node *)value) == s->own ? NULL : note_of(s->planner, value)->home;
}

static bool runs_as_sweep(const slice *s, const ir_node *node)
{
    return node == s->own && s->phase->kind != PHASE_LOCAL;
}

/* ---- Which nodes ---- */

typedef struct marking {
    slice *slice;
    arena *scratch;
    ir_nodes pending;
} marking;

static void mark(ir_node *node, void *context)
{
    marking *m = context;
    if (node && !ir_is_invariant(node) && !m->slice->live[node->id]) {
        m->slice->live[node->id] = true;
        if (!slice_home(m->slice, node))
            vec_push(m->scratch, m->pending, node);
    }
}

/* A check that depends on `absent` states guards nothing that is computed without them. */
static void mark_checks(marking *m, const ir_region *region, int until, uint64_t absent)
{
    for (int i = 0; i < until; i++)
        if ((region->nodes.at[i]->kind == IR_CHECK || (region->owner && ir_asserts(region->nodes.at[i]))) &&
            !(note_of(m->slice->planner, region->nodes.at[i])->states & absent))
            mark(region->nodes.at[i], m);
}

static void mark_head(marking *m, const ir_node *node)
{
    for (int i = 0; i < (node->kind == IR_LOOP ? 2 * node->loop->dims : node->count); i++)
        mark(node->args[i], m);
}

/* A sweep gets its first states from the member before. */
static void mark_needs(marking *m, const ir_node *node)
{
    if (node->kind != IR_RESULT || !runs_as_sweep(m->slice, node->args[0])) {
        ir_visit_needs(node, mark, m);
        return;
    }
    mark(node->args[0], m);
    mark(ir_body(node->args[0])->results.at[node->value.i], m);
}

static int end_of_frame(const slice *s, int depth)
{
    return depth + 1 < s->frames.count ? s->frames.at[depth + 1]->owner->position : s->until;
}

static void mark_slice(slice *s, arena *scratch)
{
    marking m = {s, scratch, {0}};
    uint64_t absent = 0;
    for (int depth = 0; depth < s->frames.count; depth++) {
        const ir_node *owner = s->frames.at[depth]->owner;
        if (owner)
            mark_head(&m, owner);
        absent |= owner && is_sweep(s->planner, owner) ? state_bit(owner) : 0;
        mark_checks(&m, s->frames.at[depth], end_of_frame(s, depth), absent);
    }
    if (s->loop)
        mark_head(&m, s->loop);
    vec_each (target, s->targets)
        mark(target->value, &m);
    while (m.pending.count)
        mark_needs(&m, m.pending.at[--m.pending.count]);
}

/* ---- Windows ---- */

static window window_for(const slice *s, const home *from, const ir_node *load)
{
    window wanted = {.field = from->field, .role = SCAN_INPUT};
    for (int split = 0; split < MOST_SPLITS; split++)
        wanted.along[split] = load ? note_of(s->planner, load)->reads[split] : (reach){.anchored = true};
    return wanted;
}

/* Reads share a window if they differ only by constants. */
static int find_window(const piece *reader, const window *wanted)
{
    for (int number = 0; number < reader->windows.count; number++) {
        const window *known = &reader->windows.at[number];
        bool same = known->field == wanted->field;
        for (int split = 0; same && split < MOST_SPLITS; split++)
            same = known->along[split].anchored == wanted->along[split].anchored &&
                   memcmp(known->along[split].base, wanted->along[split].base, sizeof known->along[split].base) == 0;
        if (same)
            return number;
    }
    return -1;
}

int slice_window(const slice *s, const home *from, const ir_node *load)
{
    window wanted = window_for(s, from, load);
    return find_window(s->piece, &wanted);
}

static void widen(int64_t *ends, int64_t least, int64_t most)
{
    ends[0] = least < ends[0] ? least : ends[0];
    ends[1] = most > ends[1] ? most : ends[1];
}

/* `around` is how far past the box the reader runs. */
static void add_read(slice *s, const home *from, const ir_node *load, const margins *around)
{
    window wanted = window_for(s, from, load);
    for (int split = 0; split < MOST_SPLITS; split++)
        for (int end = 0; wanted.along[split].anchored && from->field->axes.of[split] >= 0 && end < 2; end++)
            wanted.along[split].offset[end] += around->of[split][end];
    int number = find_window(s->piece, &wanted);
    if (number < 0) {
        vec_push(s->planner->plan->memory, s->piece->windows, wanted);
        return;
    }
    window *known = &s->piece->windows.at[number];
    known->role |= SCAN_INPUT;
    for (int split = 0; split < MOST_SPLITS; split++) {
        widen(known->along[split].offset, wanted.along[split].offset[0], wanted.along[split].offset[1]);
        known->along[split].wraps = known->along[split].wraps || wanted.along[split].wraps;
    }
}

/* ---- Margins. Every use comes after what it uses, so one walk backwards finds them. ---- */

/* Along each split, the margins of the loop that `region` is in; failing that, those of `statement` if there is one. */
static margins margins_at(const slice *s, const ir_region *region, const ir_node *statement)
{
    margins found = statement ? s->margins[statement->id] : (margins){0};
    for (int split = 0; split < MOST_SPLITS; split++) {
        const ir_node *anchor = anchor_of(s->planner, region, split);
        if (anchor)
            memcpy(found.of[split], s->margins[anchor->region->owner->id].of[split], sizeof found.of[split]);
    }
    return found;
}

static void need_array(slice *s, ir_node *array, const ir_node *load, const margins *around)
{
    if (!array->rank)
        return;
    if (slice_home(s, array)) {
        add_read(s, slice_home(s, array), load, around);
        return;
    }
    for (int split = 0; split < MOST_SPLITS; split++) {
        const int64_t *offset = load ? note_of(s->planner, load)->reads[split].offset : (int64_t[2]){0};
        if (note_of(s->planner, array)->axes.of[split] >= 0)
            widen(s->margins[ir_statement(array)->id].of[split], around->of[split][0] + offset[0],
                  around->of[split][1] + offset[1]);
    }
}

static void need_if_kept_scalar(slice *s, const ir_node *value)
{
    if (!s->live[value->id] || value->rank || !slice_home(s, value))
        return;
    margins around = margins_at(s, value->region, NULL);
    add_read(s, slice_home(s, value), NULL, &around);
}

static void need_region(slice *s, const ir_region *region, int until);

/* A state that is read further out than it is computed needs an exchange in each iteration. */
static void require_own_states(slice *s, const ir_node *loop)
{
    for (int i = 0; i < loop->loop->states; i++) {
        const margins *read = &s->margins[ir_state(loop, i)->id], *computed = &s->margins[loop->id];
        for (int split = 0; split < MOST_SPLITS; split++)
            if (read->of[split][0] < computed->of[split][0] || read->of[split][1] > computed->of[split][1])
                repeat_loop(s->planner, loop);
    }
}

static void need_statement(slice *s, ir_node *node)
{
    const ir_node *batch = s->phase->batch;
    for (int side = 0; side < ir_region_count(node); side++) {
        margins inside = margins_at(s, node->regions[side], node);
        for (int i = 0; i < node->result_count; i++)
            if (s->live[node->results[i]->id] && !slice_home(s, node->results[i]))
                need_array(s, node->regions[side]->results.at[i], NULL, &inside);
        need_region(s, node->regions[side], node->regions[side]->nodes.count);
    }
    if (node->kind != IR_LOOP)
        return;
    require_own_states(s, node);
    margins around = margins_at(s, node->region, node);
    for (int i = 0; i < node->result_count; i++) {
        if (!s->live[node->results[i]->id] || slice_home(s, node->results[i]))
            continue;
        keep_if_costly(s, node->results[i]);
        if (i < node->loop->states && runs_as_sweep(s, node))
            add_read(s, note_of(s->planner, node->results[i])->home, NULL, &around);
        else if (i < node->loop->states)
            need_array(s, ir_initial(node, i), NULL, &around);
        if (batch && node->region->depth <= batch->region->depth) /* or each batch would compute all of it */
            keep_value(s->planner, node->results[i]);
    }
}

static void need_region(slice *s, const ir_region *region, int until)
{
    for (int position = until - 1; position >= 0; position--) {
        ir_node *node = region->nodes.at[position];
        for (int i = 0; i < node->result_count; i++)
            need_if_kept_scalar(s, node->results[i]);
        if (!s->live[node->id] || slice_home(s, node))
            continue;
        if (ir_region_count(node)) {
            need_statement(s, node);
        } else if (node->kind == IR_LOAD || node->rank) {
            margins around = margins_at(s, region, node);
            for (int i = 0; i < node->count; i++)
                need_array(s, node->args[i], node->kind == IR_LOAD ? node : NULL, &around);
        }
    }
}

static void need_repeated_loop(slice *s, const ir_node *loop)
{
    const field *active = note_of(s->planner, loop)->loop->active;
    for (int i = 0; i < loop->loop->states; i++)
        need_if_kept_scalar(s, ir_state(loop, i));
    if (!active)
        return;
    home place = home_within(s->planner, loop->region, active);
    add_read(s, &place, NULL, &(margins){0});
    vec_each (target, s->targets)
        if (target->kind == TARGET_NEXT_STATE && loop == s->loop)
            add_read(s, slice_home(s, target->old), NULL, &(margins){0});
}

static void add_frames(slice *s, arena *scratch, const ir_region *region)
{
    if (region->owner)
        add_frames(s, scratch, region->parent);
    vec_push(scratch, s->frames, region);
}

void slice_analyse(slice *s, arena *scratch)
{
    s->live = NEW_ARRAY(scratch, bool, s->planner->noted);
    s->margins = NEW_ARRAY(scratch, margins, s->planner->noted);
    add_frames(s, scratch, s->region);
    mark_slice(s, scratch);
    vec_each (target, s->targets) {
        window written = window_for(s, &(home){.field = (field *)target->field}, NULL);
        written.role = SCAN_OUTPUT;
        vec_push(s->planner->plan->memory, s->piece->windows, written);
    }
    vec_each (target, s->targets)
        if (target->value)
            need_array(s, target->value, NULL, &(margins){0});
    for (int depth = s->frames.count - 1; depth >= 0; depth--) {
        const ir_node *owner = s->frames.at[depth]->owner;
        need_region(s, s->frames.at[depth], end_of_frame(s, depth));
        if (owner && note_of(s->planner, owner)->loop)
            need_repeated_loop(s, owner);
    }
}
