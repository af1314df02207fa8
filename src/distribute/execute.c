/* Runs the phases of a plan on one member. */
#include "distribute/member.h"

#include <string.h>

typedef struct running {
    member *member;
    const piece *piece;
    const bound_piece *bound;
    int64_t batch[SCAN_MAX_RANK][2];
} running;

static scalar scalar_argument(const running *r, const tile *within, const parameter *wanted)
{
    switch (wanted->kind) {
    case PARAMETER_VALUE: return r->member->frame[wanted->node->position];
    case PARAMETER_BOX: return (scalar){within->ends[wanted->number][wanted->end]};
    case PARAMETER_BATCH: return (scalar){r->batch[wanted->number][wanted->end]};
    case PARAMETER_ITERATION: return (scalar){r->member->iterations[wanted->number]};
    case PARAMETER_WINDOW_END:
    case PARAMETER_WINDOW: break;
    }
    const box *shown = &r->bound->windows[wanted->number].box;
    return (scalar){(wanted->end ? shown->hi : shown->lo)[wanted->axis]};
}

static void fill_arguments(const running *r, const tile *within)
{
    for (int number = 0; number < r->piece->windows.count; number++) {
        const block *own = &within->views[number].memory;
        r->bound->windows[number] =
            own->data ? *own : block_part(&r->member->blocks[r->piece->windows.at[number].field->number], &own->box);
    }
    for (int i = 0; i < r->piece->parameters.count; i++) {
        const parameter *wanted = &r->piece->parameters.at[i];
        if (wanted->kind == PARAMETER_WINDOW) {
            r->bound->args[i] = block_array(&r->bound->windows[wanted->number], r->bound->shapes[wanted->number]);
            continue;
        }
        scan_dtype dtype = wanted->kind == PARAMETER_VALUE ? wanted->node->dtype : SCAN_I64;
        scalar_store(&r->bound->values[i], 0, dtype, scalar_argument(r, within, wanted));
        r->bound->args[i] = (scan_array){.data = &r->bound->values[i], .dtype = dtype};
    }
}

/* What a tile has updated in a copy goes back to the field. */
static void write_back(const running *r, const tile *within)
{
    for (int number = 0; number < r->piece->windows.count; number++) {
        const window *seen = &r->piece->windows.at[number];
        const block *copy = &within->views[number].memory, *held = &r->member->blocks[seen->field->number];
        if (seen->role == SCAN_INPUT || !copy->data)
            continue;
        box written = held->box;
        for (int split = 0; split < MOST_SPLITS; split++)
            if (seen->field->axes.of[split] >= 0)
                box_clip(&written, seen->field->axes.of[split], within->ends[split][0], within->ends[split][1]);
        block to = block_part(held, &written), from = block_part(copy, &written);
        block_copy(&to, &from);
    }
}

static void run_tile(const running *r, const tile *within)
{
    member *m = r->member;
    if (m->is_void)
        return;
    fill_arguments(r, within);
    scan_status status = scan_kernel_run(r->piece->kernel, r->bound->args, (size_t)r->piece->parameters.count);
    if (status == SCAN_OK) {
        write_back(r, within);
        return;
    }
    m->outcome = (ballot){.status = status, .when = m->phases_begun};
    m->is_void = true;
}

static bool needs_halos(const running *r, const tile *within)
{
    for (int number = 0; number < r->piece->windows.count; number++)
        if (within->views[number].is_remote)
            return true;
    return false;
}

static void run_tiles(const running *r)
{
    const tile_list *tiles = &r->bound->tiles;
    int done = 0;
    send_halos(r->member, r->bound);
    while (done < tiles->count && !needs_halos(r, &tiles->at[done]))
        run_tile(r, &tiles->at[done++]);
    receive_halos(r->member, r->bound);
    while (done < tiles->count)
        run_tile(r, &tiles->at[done++]);
}

/* A member sends one batch on and starts the next without waiting, so the parts work on different batches at once. */
static void run_batches(running *r, const phase *sweep)
{
    member *m = r->member;
    int parts = m->plan->grid.parts[sweep->split], own = member_part(m, sweep->split);
    int onward = sweep->loop->loop->backward ? -1 : 1, count = r->bound->batch_count;
    for (int dim = 0; sweep->batch && dim < sweep->batch->loop->dims; dim++) {
        const box *held = &m->blocks[sweep->states.at[0]->number].box;
        r->batch[dim][0] = held->lo[sweep->first_batch_axis + dim];
        r->batch[dim][1] = held->hi[sweep->first_batch_axis + dim];
    }
    int64_t *ends = r->batch[r->bound->batch_dim];
    __int128 columns = (__int128)ends[1] - ends[0];
    char *buffer = r->bound->outgoing;
    send_halos(m, r->bound);
    receive_halos(m, r->bound);
    for (int batch = 0; batch < count; batch++, ends[0] = ends[1]) {
        ends[1] = (int64_t)(ends[0] + columns / count + (batch < columns % count));
        if (own - onward >= 0 && own - onward < parts)
            receive_states(m, sweep, own - onward, ends);
        vec_each (each, r->bound->tiles)
            run_tile(r, each);
        if (own + onward >= 0 && own + onward < parts)
            buffer = send_states(m, sweep, own + onward, ends, buffer);
    }
}

static void run_piece(member *m, const phase *own)
{
    running r = {m, own->piece, &m->pieces[own->piece->number], {{0}}};
    m->phases_begun++;
    if (own->kind == PHASE_SWEEP && own->states.count)
        run_batches(&r, own);
    else
        run_tiles(&r);
    if (own->kind == PHASE_COMBINE)
        combine_states(m, own);
    finish_sending(m);
    if (own->shares_states)
        share_states(m, own, own->kind == PHASE_SWEEP && !own->loop->loop->backward);
}

static bool goes_on(member *m, const phase *repeat, int64_t done)
{
    if (m->verdict)
        return false;
    if (!repeat->active)
        return (__int128)member_value(m, ir_lo(repeat->loop, 0)) + done < member_value(m, ir_hi(repeat->loop, 0));
    const block *active = &m->blocks[repeat->active->number];
    ballot own = m->outcome;
    own.flags = memchr(active->data, 1, (size_t)box_count(&active->box)) != NULL;
    m->verdict = link_agree(m->link, &own);
    return !m->verdict && own.flags;
}

static void run_phases(member *m, const phase_list *phases);

static void run_repeat(member *m, const phase *repeat)
{
    int64_t *done = &m->iterations[repeat->number];
    for (*done = 0; goes_on(m, repeat, *done); ++*done) {
        run_phases(m, &repeat->body);
        for (int i = 0; i < repeat->states.count; i++) {
            block *state = &m->blocks[repeat->states.at[i]->number], old = *state;
            *state = m->blocks[repeat->next_states.at[i]->number];
            m->blocks[repeat->next_states.at[i]->number] = old;
        }
    }
}

static void run_phases(member *m, const phase_list *phases)
{
    for (int i = 0; i < phases->count && !m->verdict; i++) {
        if (phases->at[i]->kind == PHASE_REPEAT)
            run_repeat(m, phases->at[i]);
        else
            run_piece(m, phases->at[i]);
    }
}

scan_status execute_plan(member *m)
{
    m->phases_begun = 0;
    m->outcome = (ballot){0};
    m->is_void = false;
    m->verdict = SCAN_OK;
    run_phases(m, &m->plan->phases);
    return m->verdict ? m->verdict : link_agree(m->link, &m->outcome);
}
