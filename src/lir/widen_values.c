/* Arithmetic, memory and checks in lanes. */
#include "lir/widening.h"

ir_node *widen_splat(widening *w, ir_node *scalar)
{
    if (scalar->lanes > 1)
        return scalar;
    return ir_add(w->to,
                  &(ir_node){.kind = IR_SPLAT, .dtype = scalar->dtype, .lanes = w->lanes, .count = 1, .args = &scalar});
}

static ir_node *ramp(widening *w, ir_node *first, ir_node *stride)
{
    ir_node *numbers =
        ir_add(w->to, &(ir_node){.kind = IR_IOTA, .dtype = SCAN_I64, .lanes = w->lanes, .value.i = w->lanes});
    if (!ir_is_const(stride, 1))
        numbers = ir_binary(w->to, OP_MUL, numbers, widen_splat(w, stride));
    return ir_is_const(first, 0) ? numbers : ir_binary(w->to, OP_ADD, widen_splat(w, first), numbers);
}

ir_node *widen_vector(widening *w, const ir_node *value)
{
    ir_node *image = ir_image(&w->cloner, value);
    return w->strides[value->id] ? ramp(w, image, w->strides[value->id]) : widen_splat(w, image);
}

ir_node *widen_any(widening *w, ir_node *mask)
{
    return mask->lanes == 1 ? mask
                            : ir_add(w->to, &(ir_node){.kind = IR_ANY, .dtype = SCAN_BOOL, .count = 1, .args = &mask});
}

void widen_set(widening *w, const ir_node *node, ir_node *image)
{
    ir_set_image(&w->cloner, node, image);
    w->strides[node->id] = NULL;
}

static bool is_uniform(const widening *w, const ir_node *value)
{
    return ir_image(&w->cloner, value)->lanes == 1 && !w->strides[value->id];
}

static void set_linear(widening *w, const ir_node *node, ir_node *first, ir_node *stride)
{
    widen_set(w, node, first);
    w->strides[node->id] = ir_is_const(stride, 0) ? NULL : stride;
}

static void widen_sum(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    ir_sum first = {.constant = node->value.i}, stride = {0};
    ir_node *varying = NULL;
    for (int i = 0; i < node->count; i++) {
        ir_node *term = ir_image(&w->cloner, node->args[i]);
        if (w->strides[node->args[i]->id])
            ir_sum_add(g, &stride, node->coefficients[i], w->strides[node->args[i]->id]);
        if (term->lanes == 1) {
            ir_sum_add(g, &first, node->coefficients[i], term);
            continue;
        }
        if (node->coefficients[i] != 1)
            term = ir_binary(g, OP_MUL, term, widen_splat(w, ir_int(g, node->coefficients[i])));
        varying = varying ? ir_binary(g, OP_ADD, varying, term) : term;
    }
    set_linear(w, node, ir_sum_node(g, &first), ir_sum_node(g, &stride));
    if (varying)
        widen_set(w, node, ir_binary(g, OP_ADD, varying, widen_vector(w, node)));
}

static void widen_pure(widening *w, const ir_node *node)
{
    ir_cloner *c = &w->cloner;
    for (int side = 0; ir_is_op(node, OP_MUL) && side < 2; side++) {
        const ir_node *linear = node->args[side], *factor = node->args[!side];
        if (w->strides[linear->id] && is_uniform(w, factor)) {
            set_linear(w, node, ir_times(w->to, ir_image(c, linear), ir_image(c, factor)),
                       ir_times(w->to, w->strides[linear->id], ir_image(c, factor)));
            return;
        }
    }
    ir_node *args[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < node->count; i++) {
        bool picks_whole = i == 0 && ir_is_op(node, OP_SELECT) && is_uniform(w, node->args[0]);
        args[i] = picks_whole ? ir_image(c, node->args[0]) : widen_vector(w, node->args[i]);
    }
    widen_set(w, node, ir_remake(c, node, args));
}

typedef struct access {
    ir_node *memory, *offset, *mask;
    bool by_lane; /* contiguous in a buffer that every lane, idle or not, has a part of */
} access;

static access access_of(widening *w, const ir_node *memory, const ir_node *offset)
{
    ir_graph *g = w->to;
    access made = {ir_image(&w->cloner, memory), ir_image(&w->cloner, offset), w->mask, false};
    if (!w->varies[memory->id]) {
        if (!w->strides[offset->id] || !ir_is_const(w->strides[offset->id], 1))
            made.offset = widen_vector(w, offset);
    } else if (is_uniform(w, offset)) {
        made.offset = ir_scaled(g, made.offset, w->lanes);
        made.by_lane = true;
    } else {
        ir_node *rows = ir_binary(g, OP_MUL, widen_vector(w, offset), widen_splat(w, ir_int(g, w->lanes)));
        made.offset = ir_binary(g, OP_ADD, rows, ramp(w, ir_int(g, 0), ir_int(g, 1)));
    }
    return made;
}

static ir_node *read_lanes(widening *w, access from, int64_t never_written)
{
    ir_node *args[] = {from.memory, from.offset, from.by_lane ? ir_bool(w->to, true) : from.mask};
    return ir_add(w->to, &(ir_node){.kind = IR_READ,
                                    .dtype = from.memory->dtype,
                                    .lanes = w->lanes,
                                    .value.i = never_written,
                                    .count = 3,
                                    .args = args});
}

/* Lanes that were idle when their buffer was made never read it, so they need not be masked. For the others a blend
 * does better than a masked store, and lets a small buffer live in registers. */
static void write_lanes(widening *w, const ir_node *memory, access to, ir_node *value, ir_node *stream)
{
    if (to.by_lane) {
        if (to.mask != w->masks_at_birth[memory->id])
            value = ir_select(w->to, to.mask, value, read_lanes(w, to, false));
        to.mask = ir_bool(w->to, true);
    }
    ir_node *args[] = {to.memory, to.offset, to.mask, value, stream};
    ir_add(w->to, &(ir_node){.kind = IR_WRITE, .lanes = w->lanes, .count = 5, .args = args});
}

static void widen_prefetch(widening *w, const ir_node *node)
{
    ir_node *args[] = {ir_image(&w->cloner, node->args[0]), ir_image(&w->cloner, node->args[1])};
    const ir_node *stride = w->strides[node->args[1]->id];
    bool contiguous = stride && ir_is_const(stride, 1);
    if (args[1]->lanes > 1 || !(contiguous || node->value.i))
        return;
    int line = CACHE_LINE_BYTES / (int)scan_dtype_size(args[0]->dtype);
    for (int lane = 0; lane < (node->value.i ? 1 : w->lanes); lane += line) {
        ir_remake(&w->cloner, node, args);
        args[1] = ir_offset(w->to, args[1], line);
    }
}

/* Rows that are not evenly spaced are moved a level at a time. */
static void transfer_by_levels(widening *w, const ir_node *node, ir_node *const *args)
{
    ir_graph *g = w->to;
    ir_node *bounds[] = {ir_int(g, 0), args[TRANSFER_COUNT]}, *rows = widen_vector(w, node->args[TRANSFER_OFFSET]);
    ir_region *body = ir_open(g);
    ir_node *level = ir_add_index(g, bounds[0], bounds[1]);
    access row = {args[TRANSFER_MEMORY], ir_binary(g, OP_ADD, rows, widen_splat(w, level)), args[TRANSFER_WHEN], false};
    access tile = {args[TRANSFER_TILE], ir_plus(g, args[TRANSFER_TILE_OFFSET], ir_scaled(g, level, w->lanes)), w->mask,
                   true};
    write_lanes(w, node->args[TRANSFER_TILE], node->value.i ? row : tile,
                read_lanes(w, node->value.i ? tile : row, false), ir_bool(g, false));
    ir_close(g);
    ir_add_loop(g, &(ir_loop){.dims = 1, .step = ir_int(g, 1)}, bounds, body);
}

static void widen_transfer(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    ir_node *args[TRANSFER_OPERANDS];
    for (int i = 0; i < TRANSFER_OPERANDS; i++)
        args[i] = ir_image(&w->cloner, node->args[i]);
    args[TRANSFER_WHEN] =
        ir_binary(g, OP_AND, w->mask,
                  ir_is_const(args[TRANSFER_WHEN], 1) ? args[TRANSFER_WHEN] : widen_splat(w, args[TRANSFER_WHEN]));
    args[TRANSFER_TILE_OFFSET] = ir_scaled(g, args[TRANSFER_TILE_OFFSET], w->lanes);
    if (args[TRANSFER_AHEAD]->lanes > 1)
        args[TRANSFER_AHEAD] = args[TRANSFER_AHEAD_MEMORY] = ir_int(g, 0);
    args[TRANSFER_LANE_STRIDE] = w->strides[node->args[TRANSFER_OFFSET]->id];
    if (args[TRANSFER_LANE_STRIDE])
        ir_add(g, &(ir_node){.kind = IR_TRANSFER,
                             .value = node->value,
                             .lanes = w->lanes,
                             .count = TRANSFER_OPERANDS,
                             .args = args});
    else
        transfer_by_levels(w, node, args);
}

/* The test is as narrow as its operands, and the vectors that only the message needs are made after it has failed. */
static void widen_check(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    bool uniform = true;
    ir_node *args[CHECK_INDICES + CHECK_MOST_INDICES] = {0};
    for (int i = 0; i < CHECK_INDICES; i++)
        uniform = uniform && is_uniform(w, node->args[i]);
    for (int i = 0; i < CHECK_INDICES; i++)
        args[i] = uniform ? ir_image(&w->cloner, node->args[i]) : widen_vector(w, node->args[i]);
    ir_node *outside = ir_binary(g, OP_OR, ir_binary(g, OP_LT, args[CHECK_VALUE], args[CHECK_LO]),
                                 ir_binary(g, OP_GE, args[CHECK_VALUE], args[CHECK_HI]));
    ir_node *fails = ir_binary(g, OP_AND, args[CHECK_WHEN], outside);
    fails = uniform ? fails : ir_binary(g, OP_AND, w->mask, fails);
    ir_node *any = widen_any(w, fails);
    ir_region *failed = ir_open(g);
    for (int i = 0; i < node->count; i++)
        args[i] = widen_vector(w, node->args[i]);
    args[CHECK_WHEN] = widen_splat(w, uniform ? w->mask : fails);
    ir_check(g, node->site, args);
    ir_close(g);
    ir_region *passed = ir_open(g);
    ir_close(g);
    ir_add_if(g, any, failed, passed);
}

static bool has_uniform_operands(const widening *w, const ir_node *node)
{
    for (int i = 0; i < node->count; i++)
        if (!is_uniform(w, node->args[i]) || (node->args[i]->kind == IR_BUFFER && w->varies[node->args[i]->id]))
            return false;
    return true;
}

void widen_simple(widening *w, ir_node *node)
{
    ir_cloner *c = &w->cloner;
    if (node->kind == IR_BUFFER) {
        ir_node *buffer =
            ir_buffer_node(w->to, node->dtype, ir_scaled(w->to, ir_image(c, node->args[0]), w->lanes), node->name);
        buffer->buffer->by_lane = true;
        w->masks_at_birth[node->id] = w->mask;
        widen_set(w, node, buffer);
    } else if (node->kind == IR_CHECK) {
        widen_check(w, node);
    } else if (node->kind == IR_WRITE) {
        write_lanes(w, node->args[0], access_of(w, node->args[0], node->args[1]), widen_vector(w, node->args[3]),
                    ir_image(c, node->args[4]));
    } else if (has_uniform_operands(w, node) && !(node->kind == IR_READ && w->varies[node->id])) {
        ir_clone_plainly(c, node);
        w->strides[node->id] = NULL;
    } else if (node->kind == IR_READ) {
        widen_set(w, node, read_lanes(w, access_of(w, node->args[0], node->args[1]), node->value.i));
    } else if (node->kind == IR_PREFETCH) {
        widen_prefetch(w, node);
    } else if (node->kind == IR_TRANSFER) {
        widen_transfer(w, node);
    } else if (node->kind == IR_AFFINE) {
        widen_sum(w, node);
    } else {
        widen_pure(w, node);
    }
}
