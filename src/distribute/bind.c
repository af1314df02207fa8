/* Gives the temporaries and the views their memory, and works out every message, for one set of shapes. */
#include "base/limit.h"
#include "distribute/member.h"

enum { BATCHES_A_PART = 8, NARROWEST_BATCH = 64 };

typedef struct binder {
    member *member;
    arena *memory;
    double bytes_left, most_bytes;
} binder;

static char *take(binder *b, double bytes)
{
    if ((b->bytes_left -= bytes) < 0)
        limit_exceeded(LIMIT_SCRATCH);
    char *start = arena_alloc(b->memory, (size_t)bytes + CACHE_LINE_BYTES, 1);
    return start + (-(uintptr_t)start & (CACHE_LINE_BYTES - 1));
}

static block new_block(binder *b, const field *like, const box *elements)
{
    char *data = take(b, box_count(elements) * (double)scan_dtype_size(like->dtype));
    return block_packed(data, like->dtype, elements, member_order(b->member));
}

/* ---- Who holds the parts of a window ---- */

typedef struct routing {
    binder *binder;
    bound_piece *bound;
    const window *window;
    int reader;
    view *view; /* NULL unless this member is the reader */
} routing;

static void add_transfer(binder *b, message *into, transfer added)
{
    block packed = block_packed(NULL, added.field->dtype, &added.source, SCAN_ORDER_C);
    into->bytes += block_bytes(&packed);
    vec_push(b->memory, into->transfers, added);
}

static message *message_for(binder *b, message_list *list, int peer)
{
    for (int i = list->count - 1; i >= 0; i--)
        if (list->at[i].peer == peer)
            return &list->at[i];
    vec_push(b->memory, *list, ((message){.peer = peer, .bytes = MESSAGE_HEADER_BYTES}));
    return &vec_last(*list);
}

static void route_part(const routing *r, int holder, const box *source, const box *destination)
{
    int own = r->binder->member->link->rank;
    transfer part = {.field = r->window->field, .source = *source};
    if (r->view) {
        part.destination = block_part(&r->view->memory, destination);
        r->view->is_remote = r->view->is_remote || holder != own;
        add_transfer(r->binder, holder == own ? &r->bound->local : message_for(r->binder, &r->bound->receives, holder),
                     part);
    } else if (holder == own) {
        add_transfer(r->binder, message_for(r->binder, &r->bound->sends, r->reader), part);
    }
}

static int part_holding(const member *m, int split, int64_t index)
{
    int lo = 0, hi = m->plan->grid.parts[split];
    while (hi - lo > 1) {
        int middle = (lo + hi) / 2;
        *(m->cuts[split][middle] <= index ? &lo : &hi) = middle;
    }
    return lo;
}

/* Sender and receiver both come this way, so they list a message's parts in one order. */
static void route(const routing *r, int split, int holder, box source, box destination)
{
    const member *m = r->binder->member;
    if (split == m->plan->grid.count) {
        route_part(r, holder, &source, &destination);
        return;
    }
    int axis = r->window->field->axes.of[split], stride = grid_stride(&m->plan->grid, split);
    if (axis < 0) {
        route(r, split + 1, holder + stride * grid_part(&m->plan->grid, r->reader, split), source, destination);
        return;
    }
    int64_t extent = whole_box(m, r->window->field).hi[axis], end = destination.hi[axis];
    for (int64_t at = destination.lo[axis]; at < end; at = destination.hi[axis]) {
        source.lo[axis] = r->window->along[split].wraps ? (at % extent + extent) % extent : at;
        source.hi[axis] = source.lo[axis] + (end - at);
        int part = part_holding(m, split, source.lo[axis]);
        box_clip(&source, axis, -FAR_INDEX, MIN(extent, m->cuts[split][part + 1]));
        destination.lo[axis] = at;
        destination.hi[axis] = at + (source.hi[axis] - source.lo[axis]);
        route(r, split + 1, holder + stride * part, source, destination);
    }
}

/* ---- Pieces ---- */

/* Whether an earlier tile, or this one through another window, may have updated what a window shows. */
static bool may_be_stale(const piece *reader, const window *seen, bool is_first_tile)
{
    if (seen->role != SCAN_INPUT)
        return !is_first_tile && window_reaches_out(seen);
    vec_each (other, reader->windows)
        if (other->role != SCAN_INPUT && other->field == seen->field)
            return true;
    return false;
}

static void bind_tile(binder *b, const piece *reader, tile *within, int rank, bool is_first)
{
    member *m = b->member;
    bool is_own = rank == m->link->rank;
    within->views = is_own ? NEW_ARRAY(b->memory, view, reader->windows.count) : NULL;
    for (int number = 0; number < reader->windows.count; number++) {
        const window *seen = &reader->windows.at[number];
        box shown = window_box(m, seen, within), held = held_box(m, seen->field, rank);
        routing r = {b, &m->pieces[reader->number], seen, rank, is_own ? &within->views[number] : NULL};
        if (r.view)
            r.view->memory.box = shown;
        if (box_count(&shown) == 0 || (box_holds(&held, &shown) && !may_be_stale(reader, seen, is_first)))
            continue;
        if (box_count(&shown) > b->most_bytes)
            limit_exceeded(LIMIT_SCRATCH);
        if (r.view)
            r.view->memory = new_block(b, seen->field, &shown);
        route(&r, 0, 0, shown, shown);
    }
}

static void bind_piece(binder *b, const phase *owner)
{
    member *m = b->member;
    const piece *own = owner->piece;
    bound_piece *bound = &m->pieces[own->number];
    bool has_halos = false;
    vec_each (seen, own->windows)
        has_halos = has_halos || window_reaches_out(seen);
    for (int rank = 0; rank < m->link->size; rank++) {
        bool is_own = rank == m->link->rank;
        if (!is_own && !has_halos)
            continue;
        arena *memory = is_own ? b->memory : arena_new(b->memory);
        tile_list tiles = cut_tiles(m, memory, owner, rank);
        vec_each (each, tiles)
            bind_tile(b, own, each, rank, each == tiles.at);
        if (is_own)
            bound->tiles = tiles;
        else
            arena_free(memory);
    }
    vec_each (each, bound->sends)
        each->buffer = take(b, (double)each->bytes);
    vec_each (each, bound->receives)
        each->buffer = take(b, (double)each->bytes);
    bound->args = NEW_ARRAY(b->memory, scan_array, own->parameters.count);
    bound->values = NEW_ARRAY(b->memory, scalar, own->parameters.count);
    bound->windows = NEW_ARRAY(b->memory, block, own->windows.count);
    bound->shapes = arena_alloc(b->memory, (size_t)own->windows.count, sizeof *bound->shapes);
}

/* With B batches and P parts, members work for B of B + P - 1 turns; but a narrow batch wastes lanes and messages. */
static void choose_batches(const member *m, const phase *sweep, bound_piece *bound)
{
    int parts = m->plan->grid.parts[sweep->split];
    bound->batch_count = 1;
    if (!sweep->batch || parts == 1)
        return;
    const box *held = &m->blocks[sweep->states.at[0]->number].box;
    double columns = 1, longest = 0;
    for (int dim = 0; dim < sweep->batch->loop->dims; dim++)
        columns *= box_extent(held, sweep->first_batch_axis + dim);
    double wanted = MIN(columns / NARROWEST_BATCH, (double)BATCHES_A_PART * parts);
    for (int dim = 0; dim < sweep->batch->loop->dims && longest < wanted; dim++) {
        if (box_extent(held, sweep->first_batch_axis + dim) > longest) {
            longest = box_extent(held, sweep->first_batch_axis + dim);
            bound->batch_dim = dim;
        }
    }
    if (wanted >= 1)
        bound->batch_count = (int)MIN(longest, wanted);
}

static void bind_sweep(binder *b, const phase *sweep)
{
    bound_piece *bound = &b->member->pieces[sweep->piece->number];
    choose_batches(b->member, sweep, bound);
    double bytes = (double)bound->batch_count * (MESSAGE_HEADER_BYTES + (double)sizeof(int64_t) * sweep->states.count);
    vec_each (state, sweep->states)
        bytes += (double)block_bytes(&b->member->blocks[(*state)->number]);
    bound->outgoing = take(b, bytes);
    bound->incoming = take(b, bytes);
}

static void bind_phases(binder *b, const phase_list *phases)
{
    vec_each (each, *phases) {
        bind_phases(b, &(*each)->body);
        if ((*each)->piece)
            bind_piece(b, *each);
        if ((*each)->kind == PHASE_SWEEP || (*each)->kind == PHASE_COMBINE)
            bind_sweep(b, *each);
    }
}

/* ---- Whether scalar inputs have changed any range ---- */

static uint64_t add_value(const member *m, uint64_t key, const ir_node *value)
{
    return value && ir_is_invariant(value) ? signature_add(key, &m->frame[value->position], sizeof(scalar)) : key;
}

static uint64_t add_phases(const member *m, uint64_t key, const phase_list *phases)
{
    vec_each (each, *phases) {
        const phase *own = *each;
        key = add_phases(m, key, &own->body);
        if (own->loop && own->piece)
            key = add_value(m, add_value(m, key, ir_lo(own->loop, 0)), ir_hi(own->loop, 0));
        for (int number = 0; own->piece && number < own->piece->windows.count; number++) {
            const window *seen = &own->piece->windows.at[number];
            for (int bound = 0; bound < 2 * seen->field->rank; bound++)
                key = add_value(m, key, seen->field->range[bound]);
            for (int split = 0; split < MOST_SPLITS; split++)
                key = add_value(m, add_value(m, key, seen->along[split].base[0]), seen->along[split].base[1]);
        }
    }
    return key;
}

void bind_member(member *m)
{
    uint64_t key = add_phases(m, 0, &m->plan->phases);
    if (!m->has_new_shapes && key == m->binding_key)
        return;
    arena_free(m->binding);
    m->binding = NULL;
    m->binding = arena_new(NULL);
    m->binding_key = key;
    double most_bytes = (double)limit_value(LIMIT_SCRATCH);
    binder b = {m, m->binding, most_bytes, most_bytes};
    vec_each (each, m->plan->fields) {
        box held = held_box(m, *each, m->link->rank);
        m->blocks[(*each)->number] = (*each)->argument < 0 ? new_block(&b, *each, &held)
                                                           : block_packed(NULL, (*each)->dtype, &held, SCAN_ORDER_C);
    }
    m->pieces = NEW_ARRAY(b.memory, bound_piece, m->plan->pieces.count);
    bind_phases(&b, &m->plan->phases);
}
