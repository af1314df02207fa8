/* Stream compaction. In a sunk tile, `if c { costly }` becomes a list of the iterations where c holds and a loop over
 * that list, so that its vectors are full. A loop that the iterations leave at different times shortens its list after
 * each step. */
#include "passes/sinking.h"

enum { FLAGS_IN_A_VOTE = 8 };

/* Iterations that start apart would need an index each. */
static bool packs_loop(const sinking *s, const ir_node *node)
{
    return node->loop->requests.packs && !node->loop->requests.tile && !node->loop->requests.lanes &&
           !s->varies[ir_index(node, 0)->id] && ir_is_const(node->loop->run.step, 1);
}

/* The list for a while loop's own branch would be that of the loop's next step. */
bool packs_region(const sinking *s, const ir_node *node, int side)
{
    if (!pass_diverges(node, s->varies))
        return false;
    if (node->kind == IR_LOOP)
        return packs_loop(s, node);
    return s->loop->loop->requests.packs && !ir_is_loop_test(node) &&
           ir_is_worth_packing(node->regions[side], s->loop->loop->requests.packs);
}

bool packs_any(const sinking *s, const ir_node *node)
{
    return ir_region_count(node) && (packs_region(s, node, 0) || (node->kind == IR_IF && packs_region(s, node, 1)));
}

/* The packed side overwrites the results where it is taken. */
static void run_other_side(sinking *s, const ir_node *branch, int side, ir_node *condition)
{
    ir_graph *g = s->cloner.to;
    const ir_region *region = branch->regions[side];
    ir_nodes values = {0}, zeros = {0};
    ir_open(g);
    sink_copy(s, region);
    for (int i = 0; i < branch->result_count; i++) {
        if (!s->cloner.live[branch->results[i]->id])
            continue;
        vec_push(s->cloner.scratch, values, ir_image(&s->cloner, region->results.at[i]));
        vec_push(s->cloner.scratch, zeros, ir_const(g, branch->results[i]->dtype, (scalar){0}));
    }
    ir_node **results = ir_close_if(g, side ? ir_unary(g, OP_NOT, condition) : condition, values.at,
                                    region->nodes.count ? zeros.at : values.at, values.count);
    for (int i = 0; i < branch->result_count; i++)
        if (s->cloner.live[branch->results[i]->id])
            sink_store(s, branch->results[i], *results++);
}

static ir_node *goes_on(sinking *s, const ir_node *loop, bool has_begun)
{
    ir_graph *g = s->cloner.to;
    if (loop->loop->kind == LOOP_WHILE)
        return has_begun ? sink_fetch(s, vec_last(ir_body(loop)->results)) : ir_bool(g, true);
    ir_node *lo = sink_fetch(s, ir_lo(loop, 0)), *hi = sink_fetch(s, ir_hi(loop, 0));
    ir_node *index = ir_image(&s->cloner, ir_index(loop, 0));
    return !has_begun             ? ir_binary(g, OP_LT, lo, hi)
           : loop->loop->backward ? ir_binary(g, OP_LT, lo, index)
                                  : ir_binary(g, OP_LT, ir_offset(g, index, 1), hi);
}

void pack_hand_over(sinking *s, handover to)
{
    ir_node *flag = to.cut->kind == IR_IF ? sink_fetch(s, to.cut->args[0]) : goes_on(s, to.cut, to.ended != NULL);
    ir_write(s->cloner.to, to.flags, s->active->position, flag);
    for (int side = 0; to.cut->kind == IR_IF && side < 2; side++)
        if (!packs_region(s, to.cut, side))
            run_other_side(s, to.cut, side, flag);
}

/* Appends the positions in first..end whose flags are `wanted`, without a branch. If `in_place`, the flags are by place
 * in the list itself. Returns the new length. */
static ir_node *append(ir_graph *g, const subset *to, ir_node *flags, bool wanted, bool in_place, ir_node **args)
{
    ir_node *position = ir_open_loop(g, args[0], args[1]), *length = ir_add_state(g, args[2], NULL);
    ir_node *flag = ir_read(g, flags, position);
    ir_write(g, to->list, length, in_place ? ir_read(g, to->list, position) : position);
    length = ir_plus(g, length, ir_cast(g, wanted ? flag : ir_unary(g, OP_NOT, flag), SCAN_I64));
    return ir_close_loop(g, (ir_loop){.states = 1}, args, &length)[0];
}

/* Active points come in patches, so a vote passes over most of the flags several at a time. */
static ir_node *fill_list(sinking *s, const subset *to, ir_node *count, ir_node *flags, bool wanted, bool in_place)
{
    ir_graph *g = s->cloner.to;
    ir_node *args[] = {ir_int(g, 0), count, ir_int(g, 0)};
    if (!s->loop->loop->requests.lanes || s->loop->loop->requests.lanes % FLAGS_IN_A_VOTE)
        return append(g, to, flags, wanted, in_place, args);
    ir_node *first = ir_open_loop(g, args[0], args[1]), *length = ir_add_state(g, args[2], NULL);
    ir_node *votes = ir_read_lanes(g, flags, first, ir_bool(g, true), FLAGS_IN_A_VOTE, false);
    ir_node *any = ir_any(g, wanted ? votes : ir_unary(g, OP_NOT, votes));
    ir_open(g);
    ir_node *end = ir_binary(g, OP_MIN, ir_offset(g, first, FLAGS_IN_A_VOTE), count);
    ir_node *longer = append(g, to, flags, wanted, in_place, (ir_node *[]){first, end, length});
    ir_loop votings = {.states = 1, .run.step = ir_int(g, FLAGS_IN_A_VOTE)};
    return ir_close_loop(g, votings, args, ir_close_if(g, any, &longer, &length, 1))[0];
}

static void pack_loop(sinking *s, const ir_node *node, ir_node *flags)
{
    ir_cloner *c = &s->cloner;
    ir_graph *g = c->to;
    subset *going = s->active;
    ir_node *args[] = {ir_int(g, 0), ir_int(g, INT64_MAX), going->count}, *step = ir_open_loop(g, args[0], args[1]);
    going->count = ir_add_state(g, args[2], NULL);
    ir_set_image(c, ir_index(node, 0),
                 node->loop->backward ? ir_minus(g, ir_offset(g, ir_image(c, ir_hi(node, 0)), -1), step)
                                      : ir_plus(g, ir_image(c, ir_lo(node, 0)), step));
    sink_region(s, ir_body(node), (handover){node, ir_body(node), flags});
    ir_node *left = fill_list(s, going, going->count, flags, true, true);
    ir_node *next[] = {left, ir_binary(g, OP_LT, args[0], left)};
    ir_close_loop(g, (ir_loop){.kind = LOOP_WHILE, .states = 1}, args, next);
}

/* Vectors then need no masks. An iteration that writes nothing can safely run twice. */
static void fill_last_vector(sinking *s, subset *packed)
{
    ir_graph *g = s->cloner.to;
    int lanes = s->loop->loop->requests.lanes;
    ir_node *last = ir_read(g, packed->list, ir_offset(g, packed->count, -1));
    ir_write(g, packed->list, packed->count, ir_splat(g, last, lanes));
    packed->count = ir_scaled(g, ir_ceil_div(g, packed->count, ir_int(g, lanes)), lanes);
    packed->is_filled = true;
}

/* Work that the iterations share must not run when there are none. */
void pack_cut(sinking *s, const ir_node *cut, ir_node *flags)
{
    ir_graph *g = s->cloner.to;
    for (int side = 0; side < ir_region_count(cut); side++) {
        if (!packs_region(s, cut, side))
            continue;
        subset *packed = NEW(s->cloner.scratch, subset);
        ir_node *room = ir_offset(g, s->width, s->loop->loop->requests.lanes);
        *packed = (subset){.outer = s->active, .list = ir_buffer_node(g, SCAN_I64, room, "packed")};
        packed->count = fill_list(s, packed, s->active->count, flags, side == 0, false);
        ir_node *any = ir_binary(g, OP_LT, ir_int(g, 0), packed->count);
        ir_open(g);
        s->active = packed;
        if (cut->kind == IR_IF && s->loop->loop->requests.lanes && !ir_region_has(cut->regions[side], IR_WRITE))
            fill_last_vector(s, packed);
        if (cut->kind == IR_LOOP)
            pack_loop(s, cut, flags);
        else
            sink_region(s, cut->regions[side], (handover){cut, cut->regions[side], NULL});
        s->active = packed->outer;
        ir_close_if(g, any, NULL, NULL, 0);
    }
}
