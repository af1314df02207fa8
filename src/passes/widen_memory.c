/* Reads, writes and prefetches in lanes. */
#include "ir/uses.h"
#include "passes/widening.h"

enum { NEARBY_LEVELS = 4 };

access widen_own_element(widening *w, const ir_node *buffer, ir_node *offset)
{
    ir_graph *g = w->to;
    ir_node *memory = ir_image(&w->cloner, buffer);
    const tile_layout *layout = &memory->buffer->layout;
    if (offset->lanes == 1 && layout->form == TILE_TRANSPOSED)
        return (access){memory, ir_scaled(g, offset, w->lanes), w->mask, true};
    ir_node *columns = ir_image(&w->cloner, buffer->args[0]), *lane = widen_ramp(w, ir_int(g, 0), ir_int(g, 1));
    return (access){memory, tile_offset(g, layout, w->lanes, columns, lane, offset), w->mask, false};
}

static access access_of(widening *w, const ir_node *memory, const ir_node *offset)
{
    ir_node *first = ir_image(&w->cloner, offset);
    if (w->varies[memory->id])
        return widen_own_element(w, memory, widen_is_uniform(w, offset) ? first : widen_vector(w, offset));
    bool contiguous = w->strides[offset->id] && ir_is_const(w->strides[offset->id], 1);
    return (access){ir_image(&w->cloner, memory), contiguous ? first : widen_vector(w, offset), w->mask, false};
}

static bool is_padded(access at)
{
    return at.memory->kind == IR_BUFFER && at.memory->buffer->padded && at.offset->lanes == 1;
}

/* No processor masks a load of bytes cheaply. */
ir_node *widen_read(widening *w, access from, bool read_only)
{
    bool is_whole = from.by_lane || (from.memory->dtype == SCAN_BOOL && is_padded(from) && from.mask == w->in_range);
    ir_node *mask = is_whole ? ir_bool(w->to, true) : from.mask;
    return ir_read_lanes(w->to, from.memory, from.offset, mask, w->lanes, read_only);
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
    if (!found->row || found->row->lanes == 1 || lane_stride.count ||
        (by_lane && (lane_stride.constant || memory->buffer->layout.form != TILE_TRANSPOSED)))
        return false;
    found->first = ir_scaled(g, ir_sum_node(g, &first), by_lane ? w->lanes : 1);
    found->stride = ir_scaled(g, found->stride, by_lane ? w->lanes : 1);
    found->span = NEARBY_LEVELS;
    if (by_lane || lane_stride.constant)
        return by_lane || lane_stride.constant == 1;
    /* Neighbours in a mesh are often numbered in runs. */
    found->row = ir_binary(g, OP_SUB, found->row, widen_ramp(w, ir_int(g, 0), ir_int(g, 1)));
    found->span = 1;
    return ir_is_const(found->stride, 1) && !ir_comes_from_float(offset);
}

ir_node *widen_least(widening *w, ir_node *mask, ir_node *vector)
{
    ir_node *active = ir_select(w->to, widen_splat(w, mask), vector, widen_splat(w, ir_int(w->to, INT64_MAX)));
    return ir_add(w->to, &(ir_node){.kind = IR_LEAST, .dtype = SCAN_I64, .count = 1, .args = &active});
}

bool widen_is_gather(const widening *w, ir_node *offset)
{
    ir_sum terms;
    ir_sum_of(offset, &terms);
    for (int i = 0; i < terms.count; i++)
        if (w->varies[terms.atoms[i]->id] && !ir_is_index(terms.atoms[i]))
            return true;
    return false;
}

/* Where each lane loads for itself, idle lanes read what an active one does. Then the read needs no mask, and those at
 * the same rows share their offsets. A search cannot wait for that. */
static ir_node *gather(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    access from = access_of(w, node->args[ACCESS_MEMORY], node->args[ACCESS_OFFSET]);
    if (w->machine->slow_gathers && from.mask->lanes > 1 && from.offset->lanes > 1 && !w->searching &&
        widen_is_gather(w, node->args[ACCESS_OFFSET])) {
        ir_node *common = ir_common_term(from.offset), *own = common ? from.offset->args[0] : from.offset;
        own = ir_select(g, from.mask, own, widen_splat(w, widen_least(w, w->mask, own)));
        from = (access){from.memory, common ? ir_combine(g, OP_ADD, own, common) : own, ir_bool(g, true), false};
    }
    return widen_read(w, from, node->read_only);
}

/* Neighbouring columns mostly ask for nearly the same level. When they do, a few masked loads replace the gather. */
static ir_node *read_nearby(widening *w, const ir_node *node, rows near)
{
    ir_graph *g = w->to;
    ir_node *least = widen_least(w, w->mask, near.row), *above = ir_binary(g, OP_SUB, near.row, widen_splat(w, least));
    ir_node *far = ir_binary(g, OP_AND, w->mask, ir_binary(g, OP_GE, above, widen_splat(w, ir_int(g, near.span)))),
            *any_far = ir_any(w->to, far);
    ir_open(g);
    ir_node *gathered = gather(w, node);
    ir_region *gathers = ir_close_with(g, &gathered, 1);
    ir_open(g);
    ir_node *value = NULL;
    for (int i = 0; i < near.span; i++) {
        ir_node *here = near.span == 1
                            ? w->mask
                            : ir_binary(g, OP_AND, w->mask, ir_binary(g, OP_EQ, above, widen_splat(w, ir_int(g, i))));
        ir_node *offset = ir_plus(g, near.first, ir_times(g, ir_offset(g, least, i), near.stride));
        ir_node *own = widen_read(w, (access){ir_image(&w->cloner, node->args[ACCESS_MEMORY]), offset, here, false},
                                  node->read_only);
        value = value ? ir_select(g, here, own, value) : own;
    }
    return ir_add_if(g, any_far, gathers, ir_close_with(g, &value, 1))[0];
}

/* One masked load beats a gather wherever there is such an instruction, and several need cheap masks. A search waits
 * for each read, and finding the nearest level takes longer than a gather. */
static ir_node *read_element(widening *w, const ir_node *node)
{
    rows near = {0};
    if (dtype_is_float(node->dtype) && !w->packed &&
        find_rows(w, node->args[ACCESS_MEMORY], node->args[ACCESS_OFFSET], &near) &&
        (near.span == 1 ? w->machine->masked_loads : w->machine->cheap_masks && !w->searching))
        return read_nearby(w, node, near);
    return gather(w, node);
}

/* Lanes that were idle when their buffer was made never read it, so they need not be masked. For the others a blend
 * does better than a masked store, and lets a small buffer live in registers. */
void widen_write(widening *w, const ir_node *memory, access to, ir_node *value, ir_node *stream)
{
    if (to.by_lane) {
        if (to.mask != w->masks_at_birth[memory->id])
            value = ir_select(w->to, to.mask, value, widen_read(w, to, false));
        to.mask = ir_bool(w->to, true);
    } else if (is_padded(to) && to.mask == w->in_range) {
        to.mask = ir_bool(w->to, true);
    }
    ir_node *args[] = {to.memory, to.offset, to.mask, value, stream};
    ir_add(w->to, &(ir_node){.kind = IR_WRITE, .lanes = w->lanes, .count = WRITE_OPERANDS, .args = args});
}

/* Where masks are costly, the lanes of a map that have not taken a branch write back what their elements hold. */
static void write_element(widening *w, const ir_node *node)
{
    const ir_node *memory = node->args[ACCESS_MEMORY];
    access to = access_of(w, memory, node->args[ACCESS_OFFSET]);
    ir_node *value = widen_vector(w, node->args[WRITE_VALUE]),
            *stream = ir_image(&w->cloner, node->args[WRITE_STREAMS]);
    if (node->is_own && w->owners && to.mask != w->owners && !to.by_lane && to.offset->lanes == 1 &&
        !w->machine->cheap_masks && ir_is_const(stream, 0)) {
        ir_node *taken = widen_splat(w, to.mask);
        to.mask = w->owners;
        value = ir_select(w->to, taken, value, widen_read(w, to, false));
    }
    widen_write(w, memory, to, value, stream);
}

/* The offset in the loop's first iteration; NULL unless each iteration goes one element further. */
static ir_node *starting_offset(widening *w, const ir_node *loop, ir_node *offset)
{
    if (ir_coefficient(offset, ir_index(loop, 0)) != 1)
        return NULL;
    ir_sum terms, start = {0};
    ir_sum_of(offset, &terms);
    start.constant = terms.constant;
    for (int i = 0; i < terms.count; i++) {
        const ir_node *atom = terms.atoms[i] == ir_index(loop, 0) ? ir_lo(loop, 0) : terms.atoms[i];
        if (ir_encloses(ir_body(loop), atom->region))
            return NULL;
        ir_sum_add(w->to, &start, terms.coefficients[i], ir_image(&w->cloner, atom));
    }
    return ir_sum_node(w->to, &start);
}

/* Which fault is met first must not depend on an address. With a loop inside, one more vector costs too much. */
ir_node *widen_stream_skew(widening *w, const ir_node *loop)
{
    ir_graph *g = w->to;
    const ir_region *body = ir_body(loop);
    if (w->machine->streams_parts || w->machine->group_size || loop->loop->backward || ir_region_has(body, IR_CHECK) ||
        ir_region_has(body, IR_LOOP) || ir_region_has(body, IR_TRANSFER))
        return NULL;
    vec_each (each, body->nodes) {
        const ir_node *node = *each;
        if (node->kind != IR_WRITE || ir_is_const(node->args[WRITE_STREAMS], 0))
            continue;
        int size = (int)scan_dtype_size(node->args[ACCESS_MEMORY]->dtype),
            boundary = stream_alignment(w->machine, size * w->lanes);
        ir_node *start = size * w->lanes % boundary ? NULL : starting_offset(w, loop, node->args[ACCESS_OFFSET]);
        if (!start)
            continue;
        ir_node *memory = ir_image(&w->cloner, node->args[ACCESS_MEMORY]);
        ir_node *address = ir_add(g, &(ir_node){.kind = IR_ADDRESS, .dtype = SCAN_I64, .count = 1, .args = &memory});
        ir_node *skew = ir_binary(g, OP_MOD, ir_plus(g, address, start), ir_int(g, boundary / size));
        return ir_select(g, ir_image(&w->cloner, node->args[WRITE_STREAMS]), skew, ir_int(g, 0));
    }
    return NULL;
}

static void prefetch_lanes(widening *w, const ir_node *node)
{
    ir_node **args = ir_images(&w->cloner, node->args, node->count);
    const ir_node *stride = w->strides[node->args[ACCESS_OFFSET]->id];
    bool contiguous = stride && ir_is_const(stride, 1);
    rows near = {0};
    if (args[1]->lanes > 1 && (contiguous = find_rows(w, node->args[ACCESS_MEMORY], node->args[ACCESS_OFFSET], &near)))
        args[1] = ir_plus(w->to, near.first, ir_times(w->to, widen_least(w, w->mask, near.row), near.stride));
    if (args[1]->lanes > 1 || !(contiguous || node->first_lane_only))
        return;
    int line = CACHE_LINE_BYTES / (int)scan_dtype_size(args[0]->dtype);
    for (int lane = 0; lane < (node->first_lane_only ? 1 : w->lanes); lane += line) {
        ir_remake(&w->cloner, node, args);
        args[1] = ir_offset(w->to, args[1], line);
    }
}

/* A search's steps stay near each other, so its first prefetches for all. */
static void widen_prefetch(widening *w, const ir_node *node)
{
    ir_node *is_first = w->searching && !node->first_lane_only && widen_is_gather(w, node->args[ACCESS_OFFSET])
                            ? ir_binary(w->to, OP_EQ, w->searching, ir_int(w->to, 0))
                            : NULL;
    if (is_first)
        ir_open(w->to);
    prefetch_lanes(w, node);
    if (is_first)
        ir_close_if(w->to, is_first, NULL, NULL, 0);
}

void widen_access(widening *w, const ir_node *node)
{
    if ((node->kind == IR_READ || node->kind == IR_WRITE) && widen_by_selects(w, node))
        return;
    if (node->kind == IR_READ)
        widen_set(w, node, read_element(w, node));
    else if (node->kind == IR_WRITE)
        write_element(w, node);
    else if (node->kind == IR_PREFETCH)
        widen_prefetch(w, node);
    else
        widen_transfer(w, node);
}
