/* Reads, writes, prefetches and transfers in lanes. */
#include "lir/widening.h"

enum { NEARBY_LEVELS = 4 };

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
    } else if (widen_is_uniform(w, offset)) {
        made.offset = ir_scaled(g, made.offset, w->lanes);
        made.by_lane = true;
    } else {
        ir_node *rows = ir_binary(g, OP_MUL, widen_vector(w, offset), widen_splat(w, ir_int(g, w->lanes)));
        made.offset = ir_binary(g, OP_ADD, rows, widen_ramp(w, ir_int(g, 0), ir_int(g, 1)));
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

/* The lanes' offsets as first + the lane's number + row * stride, where only `row` is a vector. */
typedef struct rows {
    ir_node *first, *row, *stride;
    int span; /* how many neighbouring rows are worth reading instead of gathering */
} rows;

/* A product of a scalar and a vector is taken apart. */
static void set_row(widening *w, rows *found, const ir_node *atom, int64_t coefficient)
{
    found->row = ir_image(&w->cloner, atom);
    found->stride = ir_int(w->to, coefficient);
    if (!ir_is_op(atom, OP_MUL) || !widen_is_uniform(w, atom->args[0]))
        return;
    found->row = ir_image(&w->cloner, atom->args[1]);
    found->stride = ir_scaled(w->to, ir_image(&w->cloner, atom->args[0]), coefficient);
}

static bool find_rows(widening *w, const ir_node *memory, ir_node *offset, rows *found)
{
    ir_graph *g = w->to;
    ir_sum terms, first = {0}, lane_stride = {0};
    ir_sum_of(offset, &terms);
    first.constant = terms.constant;
    for (int i = 0; i < terms.count; i++) {
        ir_node *term = ir_image(&w->cloner, terms.atoms[i]);
        if (term->lanes > 1 && found->row)
            return false;
        if (term->lanes > 1)
            set_row(w, found, terms.atoms[i], terms.coefficients[i]);
        else
            ir_sum_add(g, &first, terms.coefficients[i], term);
        if (w->strides[terms.atoms[i]->id])
            ir_sum_add(g, &lane_stride, terms.coefficients[i], w->strides[terms.atoms[i]->id]);
    }
    bool by_lane = w->varies[memory->id];
    if (!found->row || found->row->lanes == 1 || lane_stride.count || (by_lane && lane_stride.constant))
        return false;
    found->first = ir_scaled(g, ir_sum_node(g, &first), by_lane ? w->lanes : 1);
    found->stride = ir_scaled(g, found->stride, by_lane ? w->lanes : 1);
    found->span = NEARBY_LEVELS;
    if (by_lane || lane_stride.constant)
        return by_lane || lane_stride.constant == 1;
    /* Neighbours in a mesh are often numbered in runs. */
    found->row = ir_binary(g, OP_SUB, found->row, widen_ramp(w, ir_int(g, 0), ir_int(g, 1)));
    found->span = 1;
    return ir_is_const(found->stride, 1);
}

static ir_node *least_row(widening *w, const rows *near)
{
    ir_node *active = ir_select(w->to, widen_splat(w, w->mask), near->row, widen_splat(w, ir_int(w->to, INT64_MAX)));
    return ir_add(w->to, &(ir_node){.kind = IR_LEAST, .dtype = SCAN_I64, .count = 1, .args = &active});
}

/* Neighbouring columns mostly ask for nearly the same level. When they do, a few masked loads replace the gather. */
static ir_node *read_nearby(widening *w, const ir_node *node, rows near)
{
    ir_graph *g = w->to;
    ir_node *least = least_row(w, &near), *above = ir_binary(g, OP_SUB, near.row, widen_splat(w, least));
    ir_node *far = ir_binary(g, OP_AND, w->mask, ir_binary(g, OP_GE, above, widen_splat(w, ir_int(g, near.span)))),
            *any_far = widen_any(w, far);
    ir_region *sides[2] = {ir_open(g)};
    ir_add_result(g, sides[0], read_lanes(w, access_of(w, node->args[0], node->args[1]), node->value.i));
    ir_close(g);
    sides[1] = ir_open(g);
    ir_node *value = NULL;
    for (int i = 0; i < near.span; i++) {
        ir_node *here = near.span == 1
                            ? w->mask
                            : ir_binary(g, OP_AND, w->mask, ir_binary(g, OP_EQ, above, widen_splat(w, ir_int(g, i))));
        ir_node *offset = ir_plus(g, near.first, ir_times(g, ir_offset(g, least, i), near.stride));
        ir_node *own = read_lanes(w, (access){ir_image(&w->cloner, node->args[0]), offset, here, false}, node->value.i);
        value = value ? ir_select(g, here, own, value) : own;
    }
    ir_add_result(g, sides[1], value);
    ir_close(g);
    return ir_add_if(g, any_far, sides[0], sides[1])[0];
}

static ir_node *widen_read(widening *w, const ir_node *node)
{
    rows near = {0};
    if (w->machine->cheap_masks && dtype_is_float(node->dtype) && find_rows(w, node->args[0], node->args[1], &near))
        return read_nearby(w, node, near);
    return read_lanes(w, access_of(w, node->args[0], node->args[1]), node->value.i);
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
    rows near = {0};
    if (args[1]->lanes > 1 && (contiguous = find_rows(w, node->args[0], node->args[1], &near)))
        args[1] = ir_plus(w->to, near.first, ir_times(w->to, least_row(w, &near), near.stride));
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

void widen_access(widening *w, const ir_node *node)
{
    if (node->kind == IR_READ)
        widen_set(w, node, widen_read(w, node));
    else if (node->kind == IR_WRITE)
        write_lanes(w, node->args[0], access_of(w, node->args[0], node->args[1]), widen_vector(w, node->args[3]),
                    ir_image(&w->cloner, node->args[4]));
    else if (node->kind == IR_PREFETCH)
        widen_prefetch(w, node);
    else
        widen_transfer(w, node);
}
