/* Software pipelining of staged rows, through a ring buffer for each. A slot holds one step's levels and the halo that
 * the step reads too. With n slots, n - 1 are filled before the loop, and each step fills the one that the step before
 * it has finished with. A copy stops at the end of the loop's range, and a step past that end copies nothing. */
#include "lower/lowering.h"

/* Reads of one row that are further apart than this get rings of their own. */
enum { WIDEST_HALO = 32 };

struct ring {
    const ir_node *load; /* the first of its reads */
    const ir_staging *how;
    ir_node *origin; /* a read is at the loop's index, plus this, plus a constant from `least` to `most` */
    int64_t least, most;
    array_place row;
    ir_node *in_range, *tile;
    bool prefetches;
};

typedef struct search {
    lowering *l;
    const ir_node *loop;
    rings found;
} search;

static int64_t slot_width(const ring *r)
{
    return r->how->levels + r->most - r->least;
}

static int64_t halo_offset(const lowering *l, const ir_node *load)
{
    const ir_node *index = load->args[1 + unit_axis(l->places[load->args[0]->id])];
    return index->kind == IR_AFFINE && index->value.i >= -WIDEST_HALO && index->value.i <= WIDEST_HALO ? index->value.i
                                                                                                       : 0;
}

/* The part of a read's level that neither the loop nor the halo accounts for; NULL unless it is fixed for the call. */
static ir_node *origin_of(const search *s, const ir_node *load, int unit)
{
    ir_sum terms, origin = {0};
    ir_sum_of(load->args[1 + unit], &terms);
    if (!ir_is_modest(load->args[1 + unit]) || !terms.count || terms.atoms[terms.count - 1] != ir_index(s->loop, 0) ||
        terms.coefficients[terms.count - 1] != 1)
        return NULL;
    origin.constant = terms.constant - halo_offset(s->l, load);
    for (int i = 0; i < terms.count - 1; i++) {
        if (!ir_is_invariant(terms.atoms[i]))
            return NULL;
        ir_sum_add(s->l->to, &origin, terms.coefficients[i], lowered(s->l, terms.atoms[i]));
    }
    return ir_sum_node(s->l->to, &origin);
}

static void note_read(ir_node *load, void *context)
{
    search *s = context;
    lowering *l = s->l;
    const ir_node *array = load->kind == IR_LOAD ? load->args[0] : NULL;
    if (!array || ir_encloses(ir_body(l->lanes->loop), array->region))
        return;
    const array_place *place = l->places[array->id];
    ring made = {.load = load, .how = staging_of(l, place), .row = *place};
    if (!made.how || !made.how->levels || !(made.origin = origin_of(s, load, unit_axis(place))) ||
        !(made.in_range = find_row(l, load, s->loop->region, &made.row.offset)))
        return;
    int64_t offset = made.least = made.most = halo_offset(l, load);
    int which = 0;
    while (which < s->found.count &&
           !(s->found.at[which]->load->args[0] == array && s->found.at[which]->origin == made.origin &&
             s->found.at[which]->row.offset == made.row.offset && s->found.at[which]->in_range == made.in_range))
        which++;
    if (which == s->found.count)
        vec_push(l->memory, s->found, COPY_ARRAY(l->memory, &made, 1));
    ring *r = l->ring_of[load->id] = s->found.at[which];
    r->least = offset < r->least ? offset : r->least;
    r->most = offset > r->most ? offset : r->most;
}

static ir_node *by_number(lowering *l, ir_op op, ir_node *a, int64_t number)
{
    return op == OP_MOD && number == 1 ? ir_int(l->to, 0) : ir_binary(l->to, op, a, ir_int(l->to, number));
}

static ir_node *slot_start(lowering *l, const ring *r, ir_node *step)
{
    return ir_scaled(l->to, by_number(l, OP_MOD, step, r->how->slots), slot_width(r));
}

static void fill_slot(lowering *l, const ir_node *loop, const ring *r, ir_node *step)
{
    ir_graph *g = l->to;
    const ir_node *array = r->load->args[0];
    int unit = unit_axis(&r->row);
    ir_node *lo = lowered(l, ir_lo(loop, 0)), *hi = lowered(l, ir_hi(loop, 0)),
            *distance = ir_scaled(g, step, r->how->levels);
    ir_node *start =
        loop->loop->backward ? ir_offset(g, ir_minus(g, hi, distance), -r->how->levels) : ir_plus(g, lo, distance);
    ir_node *first = ir_offset(g, ir_plus(g, ir_binary(g, OP_MAX, start, lo), r->origin), r->least);
    ir_node *end =
        ir_offset(g, ir_plus(g, ir_binary(g, OP_MIN, ir_offset(g, start, r->how->levels), hi), r->origin), r->most);
    array_place tile = {.slot = &(slot){.memory = r->tile},
                        .offset =
                            ir_minus(g, slot_start(l, r, step), ir_offset(g, ir_plus(g, start, r->origin), r->least))};
    ir_node *exists = ir_binary(g, OP_LT, distance, ir_minus(g, hi, lo));
    first = ir_binary(g, OP_MAX, first, lowered(l, ir_lo(array, unit)));
    end = ir_binary(g, OP_MIN, end, lowered(l, ir_hi(array, unit)));
    add_transfer(l, false, &r->row, ir_binary(g, OP_AND, r->in_range, exists), &tile, first, ir_extent(g, first, end),
                 ir_int(g, 0));
}

/* A ring needs the iterations one after another, and the same ones in every lane. */
static bool runs_in_order(const ir_node *loop)
{
    ir_schedule schedule = schedule_of(loop);
    for (int i = 0; i < schedule.count; i++)
        if (schedule.levels[i].sunk)
            return false;
    return ir_is_fixed_loop(loop) && ir_has_modest_range(loop, 0);
}

rings begin_rings(lowering *l, const ir_node *loop)
{
    ir_graph *g = l->to;
    search s = {l, loop, {0}};
    if (l->lanes && l->lanes->level->staging && !l->sunk_body && runs_in_order(loop))
        ir_visit(ir_body(loop), note_read, &s);
    vec_each (each, s.found) {
        ring *r = *each;
        r->tile = new_tile(l, r->load->args[0], r->how, ir_int(g, r->how->slots * slot_width(r)));
        const void *key[] = {r->row.slot->memory, r->row.offset};
        void **prefetched = table_place(&l->staged_rows, key, sizeof key);
        r->prefetches = l->lanes->level->prefetch && *prefetched != l->lanes->body && *prefetched != g->current;
        *prefetched = g->current;
        ir_node *bounds[] = {ir_int(g, 0), ir_int(g, r->how->slots - 1)};
        if (r->how->slots == 1)
            continue;
        fill_slot(l, loop, r, ir_open_loop(g, bounds[0], bounds[1]));
        ir_close_loop(g, (ir_loop){0}, bounds, NULL);
    }
    return s.found;
}

/* How many iterations have come before the present one. */
static ir_node *progress_of(lowering *l, const ir_node *loop)
{
    ir_node *index = lowered(l, ir_index(loop, 0));
    return loop->loop->backward ? ir_offset(l->to, ir_minus(l->to, lowered(l, ir_hi(loop, 0)), index), -1)
                                : ir_minus(l->to, index, lowered(l, ir_lo(loop, 0)));
}

/* The next lanes' rows usually lie together, and each level fetches its share of them. */
static void prefetch_rows(lowering *l, const ring *r, ir_node *progress)
{
    ir_graph *g = l->to;
    int lanes = level_lanes(l->lanes->level), line = CACHE_LINE_BYTES / (int)scan_dtype_size(r->tile->dtype);
    ir_node *next =
        ir_plus(g, ir_plus(g, r->row.offset, rows_ahead(l, r->load, &r->row)), ir_scaled(g, progress, lanes));
    for (int lane = 0; lane < lanes; lane += line)
        ir_add(g, &(ir_node){.kind = IR_PREFETCH,
                             .first_lane_only = true,
                             .count = PREFETCH_OPERANDS,
                             .args = (ir_node *[]){r->row.slot->memory, ir_offset(g, next, lane)}});
}

void advance_rings(lowering *l, const ir_node *loop, const rings *all)
{
    ir_graph *g = l->to;
    for (int first = 0, end; first < all->count; first = end) {
        int levels = all->at[first]->how->levels;
        ir_node *progress = progress_of(l, loop), *step = by_number(l, OP_FLOOR_DIV, progress, levels);
        ir_node *starts_step = by_number(l, OP_EQ, by_number(l, OP_MOD, progress, levels), 0);
        ir_open(g);
        for (end = first; end < all->count && all->at[end]->how->levels == levels; end++)
            fill_slot(l, loop, all->at[end], ir_offset(g, step, all->at[end]->how->slots - 1));
        ir_close_if(g, starts_step, NULL, NULL, 0);
    }
    vec_each (each, *all)
        if ((*each)->prefetches)
            prefetch_rows(l, *each, progress_of(l, loop));
}

ir_node *ring_read(lowering *l, const ir_node *load)
{
    const ring *r = l->ring_of[load->id];
    ir_sum terms;
    ir_sum_of(load->args[1 + unit_axis(&r->row)], &terms);
    const ir_node *loop = terms.atoms[terms.count - 1]->region->owner;
    ir_node *progress = progress_of(l, loop), *column = by_number(l, OP_MOD, progress, r->how->levels);
    if (loop->loop->backward)
        column = ir_minus(l->to, ir_int(l->to, r->how->levels - 1), column);
    ir_node *start = slot_start(l, r, by_number(l, OP_FLOOR_DIV, progress, r->how->levels));
    return ir_read(l->to, r->tile, ir_offset(l->to, ir_plus(l->to, start, column), halo_offset(l, load) - r->least));
}
