/* The prefetches that the enclosing loops ask for, made where the accesses are. */
#include "lower/lowering.h"

/* An index that data decides is taken to drift along with the loop, and lanes may be this much further on. */
enum { DRIFT_MARGIN = 2 };

/* An automatic distance keeps about this many elements of each array on their way. */
enum { ELEMENTS_AHEAD = 512, FEWEST_STEPS_AHEAD = 2, MOST_STEPS_AHEAD = 16 };

void begin_prefetching(lowering *l, const ir_node *loop, const ir_level *level, int dim)
{
    ir_graph *g = l->to;
    ir_node *steps = ir_int(g, level->prefetch > 0 ? level->prefetch : MOST_STEPS_AHEAD);
    if (level->prefetch < 0 && l->sunk_body) {
        ir_node *rows = ir_binary(g, OP_FLOOR_DIV, ir_int(g, ELEMENTS_AHEAD), l->sunk_width);
        steps = ir_binary(g, OP_MIN, steps, ir_binary(g, OP_MAX, rows, ir_int(g, FEWEST_STEPS_AHEAD)));
    }
    bool backward = loop->loop->backward;
    vec_push(l->memory, l->prefetches,
             ((prefetching){ir_index(loop, dim),
                            ir_scaled(g, steps, level->step * level_lanes(level) * (backward ? -1 : 1)), backward}));
}

static bool is_computed(ir_node *index, const ir_node *within)
{
    ir_sum sum;
    ir_sum_of(index, &sum);
    for (int i = 0; i < sum.count; i++)
        if (!ir_is_index(sum.atoms[i]) && sum.atoms[i]->region->depth >= within->region->depth)
            return true;
    return false;
}

/* Neighbouring levels of one array share a prefetch, so the constant in the moving index or an inner one is left out.
 */
static bool move_ahead(lowering *l, const prefetching *ahead, ir_node *const *indices, int count, bool follows_data,
                       ir_node **moved)
{
    bool moves = false;
    for (int axis = 0; axis < count; axis++) {
        ir_node *index = indices[axis];
        int64_t speed = follows_data ? is_computed(index, ahead->index) && !(count == 1 && ir_comes_from_float(index))
                                     : ir_coefficient(index, ahead->index);
        ir_sum sum = {.constant = follows_data && !ahead->backward ? DRIFT_MARGIN : 0};
        ir_sum_add(l->to, &sum, 1, lowered(l, index));
        ir_sum_add(l->to, &sum, speed, ahead->distance);
        ir_sum_add(l->to, &sum, -1, ir_int(l->to, index->kind == IR_AFFINE ? index->value.i : 0));
        bool is_inner = index->kind == IR_AFFINE && index->region->depth > ahead->index->region->depth;
        moved[axis] = speed || is_inner ? ir_sum_node(l->to, &sum) : lowered(l, index);
        moves = moves || speed;
    }
    return moves;
}

/* Whether a later iteration takes a branch is not known, so the prefetch goes in front of it. */
static void add_prefetch(ir_graph *g, ir_node *memory, ir_node *offset)
{
    ir_region *home = g->current;
    while (home != offset->region && home->depth > 1 && !home->params.count)
        home = home->parent;
    ir_region *here = ir_enter(g, home);
    ir_add(g, &(ir_node){.kind = IR_PREFETCH, .count = PREFETCH_OPERANDS, .args = (ir_node *[]){memory, offset}});
    ir_enter(g, here);
}

/* Lanes along one column gather from within it, so there is nothing further on to fetch. */
static bool runs_along_row(const lowering *l, const prefetching *ahead)
{
    return l->lanes && ahead->index->region == ir_body(l->lanes->loop) && is_in_map(enclosing_loop(l->lanes->loop));
}

void prefetch_ahead(lowering *l, const array_place *place, ir_node *const *indices, int count)
{
    ir_node *memory = place->slot->memory, *moved[SCAN_MAX_RANK];
    if (place->slot->by_lane || memory->region->depth > l->to->body->depth)
        return;
    vec_each (ahead, l->prefetches)
        if (move_ahead(l, ahead, indices, count, false, moved) ||
            (dtype_is_float(memory->dtype) && !runs_along_row(l, ahead) &&
             move_ahead(l, ahead, indices, count, true, moved)))
            add_prefetch(l->to, memory, inner_place(l, place, moved, count)->offset);
}
