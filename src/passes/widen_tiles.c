/* Copies between the lanes' rows and their tiles. */
#include "passes/widening.h"

/* Rows that are not evenly spaced are moved a level at a time. */
static void transfer_by_levels(widening *w, const ir_node *node, ir_node *const *args)
{
    ir_graph *g = w->to;
    ir_node *bounds[] = {ir_int(g, 0), args[TRANSFER_COUNT]}, *rows = widen_vector(w, node->args[TRANSFER_OFFSET]);
    ir_node *level = ir_open_loop(g, bounds[0], bounds[1]);
    access row = {args[TRANSFER_MEMORY], ir_combine(g, OP_ADD, rows, level), args[TRANSFER_WHEN], false};
    access tile = widen_own_element(w, node->args[TRANSFER_TILE], ir_plus(g, args[TRANSFER_TILE_OFFSET], level));
    widen_write(w, node->args[TRANSFER_TILE], node->outward ? row : tile,
                widen_read(w, node->outward ? tile : row, false), ir_bool(g, false));
    ir_close_loop(g, (ir_loop){0}, bounds, NULL);
}

/* A tile that keeps its rows is copied along them. The vectors are the tile's own groups, which no layout takes apart,
 * so the first and the last are masked. */
static void transfer_by_groups(widening *w, const ir_node *node, ir_node *const *args, const tile_layout *layout)
{
    ir_graph *g = w->to;
    int lanes = w->lanes;
    ir_node *vec = ir_int(g, layout->vec), *first = args[TRANSFER_TILE_OFFSET],
            *end = ir_plus(g, first, args[TRANSFER_COUNT]);
    ir_node *every_lane[] = {ir_int(g, 0), ir_int(g, lanes)}, *lane = ir_open_loop(g, every_lane[0], every_lane[1]);
    ir_node *is_lane = ir_combine(g, OP_EQ, widen_ramp(w, ir_int(g, 0), ir_int(g, 1)), lane);
    ir_node *active = ir_any(w->to, ir_binary(g, OP_AND, args[TRANSFER_WHEN], is_lane));
    ir_node *groups[] = {ir_binary(g, OP_FLOOR_DIV, first, vec),
                         ir_select(g, active, ir_ceil_div(g, end, vec), ir_int(g, INT32_MIN))};
    ir_node *column = ir_times(g, ir_open_loop(g, groups[0], groups[1]), vec), *mask = ir_bool(g, true);
    w->lanes = layout->vec;
    if (w->lanes > 1) {
        ir_node *columns = widen_ramp(w, column, ir_int(g, 1));
        mask = ir_binary(g, OP_AND, ir_combine(g, OP_LE, first, columns), ir_combine(g, OP_LT, columns, end));
    }
    ir_node *start = ir_plus(g, args[TRANSFER_OFFSET], ir_times(g, lane, args[TRANSFER_LANE_STRIDE]));
    ir_node *pitch = ir_image(&w->cloner, node->args[TRANSFER_TILE]->args[0]);
    access row = {args[TRANSFER_MEMORY], ir_plus(g, start, ir_minus(g, column, first)), mask, false};
    access tile = {args[TRANSFER_TILE], tile_offset(g, layout, lanes, pitch, lane, column), mask, false};
    widen_write(w, node->args[TRANSFER_TILE], node->outward ? row : tile,
                widen_read(w, node->outward ? tile : row, false), ir_bool(g, false));
    w->lanes = lanes;
    ir_close_loop(g, (ir_loop){0}, groups, NULL);
    ir_close_loop(g, (ir_loop){0}, every_lane, NULL);
}

void widen_transfer(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    ir_node **args = ir_images(&w->cloner, node->args, node->count);
    args[TRANSFER_WHEN] =
        ir_binary(g, OP_AND, w->mask,
                  ir_is_const(args[TRANSFER_WHEN], 1) ? args[TRANSFER_WHEN] : widen_splat(w, args[TRANSFER_WHEN]));
    if (args[TRANSFER_AHEAD]->lanes > 1)
        args[TRANSFER_AHEAD] = args[TRANSFER_AHEAD_MEMORY] = ir_int(g, 0);
    args[TRANSFER_LANE_STRIDE] = w->strides[node->args[TRANSFER_OFFSET]->id];
    const tile_layout *layout = &args[TRANSFER_TILE]->buffer->layout;
    if (!args[TRANSFER_LANE_STRIDE]) {
        transfer_by_levels(w, node, args);
    } else if (layout->form != TILE_TRANSPOSED) {
        transfer_by_groups(w, node, args, layout);
    } else {
        args[TRANSFER_TILE_OFFSET] = ir_scaled(g, args[TRANSFER_TILE_OFFSET], w->lanes);
        ir_add(g, &(ir_node){.kind = IR_TRANSFER,
                             .outward = node->outward,
                             .lanes = w->lanes,
                             .count = TRANSFER_OPERANDS,
                             .args = args});
    }
}
