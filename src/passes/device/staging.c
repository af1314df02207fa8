/* With levels fastest, neighbouring work-items' columns are far apart, and their accesses do not coalesce. So a loop
 * along the columns runs in chunks. For each, the group copies its items' rows into a local tile, with neighbouring
 * items taking neighbouring elements; each item works on its own row there; and the group copies the results out.
 * The copies in run ahead by all the slots but one. The barriers are found later. */
#include "ir/clone.h"
#include "ir/schedule.h"
#include "ir/uses.h"
#include "passes/device/device.h"
#include "passes/device/rows.h"

#include <inttypes.h>

typedef struct tile {
    ir_node *buffer;
    const ir_node *taken_by; /* the latest loop to use it */
} tile;

typedef struct stager {
    ir_cloner cloner;
    ir_graph *to;
    const target *machine;
    ir_use_list *uses;

    /* Of the kernel that is being staged. */
    const ir_node *kernel;
    int items;
    ir_region *group_body;
    ir_node *first, *count, *end; /* the group's iterations */
    VEC(tile) tiles;
    int64_t local_bytes;

    /* Of the loop that is being cut into chunks. */
    row_plan rows;
    ir_node *chunk_start, *slot;
} stager;

static ir_node *by_number(stager *s, ir_op op, ir_node *a, int64_t number)
{
    return ir_binary(s->to, op, a, ir_int(s->to, number));
}

static ir_node *open_loop(stager *s, ir_node *lo, ir_node *hi, const char *name)
{
    ir_node *index = ir_open_loop(s->to, lo, hi);
    index->name = name;
    return index;
}

/* Bounds, followed by `count` of `states`. */
static ir_node **loop_args(stager *s, ir_node *lo, ir_node *hi, ir_node *const *states, int count)
{
    ir_node **args = NEW_ARRAY(s->cloner.scratch, ir_node *, 2 + count);
    args[0] = lo;
    args[1] = hi;
    for (int i = 0; i < count; i++)
        args[2 + i] = states[i];
    return args;
}

/* Gives the open loop states like these, and returns them. */
static ir_node **add_states(stager *s, ir_node *const *initial, int count)
{
    ir_node **states = NEW_ARRAY(s->cloner.scratch, ir_node *, count);
    for (int i = 0; i < count; i++)
        states[i] = ir_add_state(s->to, initial[i], initial[i]->kind == IR_CONST ? NULL : initial[i]->name);
    return states;
}

static void set_images(stager *s, ir_node *const *nodes, ir_node *const *images, int count)
{
    for (int i = 0; i < count; i++)
        ir_set_image(&s->cloner, nodes[i], images[i]);
}

/* Code that each item runs for its own column, if it has one. The values that it hands on start as `initial`. */
static ir_node **open_own_block(stager *s, ir_node *const *initial, int count)
{
    ir_set_image(&s->cloner, ir_index(s->kernel, 0), open_loop(s, s->first, s->end, NULL));
    return add_states(s, initial, count);
}

static ir_node **close_own_block(stager *s, ir_node *const *initial, ir_node *const *values, int count)
{
    ir_loop how = {.kind = LOOP_FOLD,
                   .states = count,
                   .device.spread.kind = SPREAD_ITEMS,
                   .device.staging = s->kernel->loop->device.staging};
    return ir_close_loop(s->to, how, loop_args(s, s->first, s->end, initial, count), values);
}

/* Images for use outside the own blocks. An item's column exists only within those, so one must hand it on. */
static ir_node **group_images_of(stager *s, ir_node *const *nodes, int count)
{
    ir_node *column = ir_index(s->kernel, 0), *zero = ir_int(s->to, 0), **images = ir_images(&s->cloner, nodes, count);
    for (int i = 0; i < count; i++) {
        if (nodes[i] != column)
            continue;
        open_own_block(s, &zero, 1);
        images[i] = close_own_block(s, &zero, ir_images(&s->cloner, &column, 1), 1)[0];
    }
    return images;
}

bool device_is_used_from(const ir_use_list *uses, const ir_node *value, int position)
{
    vec_each (use, uses[value->id]) {
        const ir_node *user = ir_use_statement(*use, value->region);
        if (!user || user->position >= position)
            return true;
    }
    return false;
}

static void stage_statements(stager *s, const ir_region *region, int first, int end)
{
    arena *memory = s->cloner.scratch;
    ir_nodes handed = {0}, zeros = {0};
    bool has_code = false;
    for (int position = first; position < end; position++) {
        ir_node *node = region->nodes.at[position];
        if (node->kind == IR_BUFFER) {
            ir_clone_plainly(&s->cloner, node);
            ir_image(&s->cloner, node)->buffer->by_item = true;
            continue;
        }
        has_code = true;
        for (int i = 0; i < ir_value_count(node); i++) {
            ir_node *made = ir_value(node, i);
            if (!device_is_used_from(s->uses, made, end))
                continue;
            vec_push(memory, handed, made);
            vec_push(memory, zeros, ir_splat(s->to, ir_const(s->to, made->dtype, (scalar){0}), made->lanes));
        }
    }
    if (!has_code)
        return;
    ir_node **states = open_own_block(s, zeros.at, zeros.count);
    for (int i = 0; i < handed.count; i++)
        states[i]->name = handed.at[i]->name;
    for (int position = first; position < end; position++)
        if (region->nodes.at[position]->kind != IR_BUFFER)
            ir_clone_node(&s->cloner, region->nodes.at[position]);
    ir_node **results = close_own_block(s, zeros.at, ir_images(&s->cloner, handed.at, handed.count), handed.count);
    set_images(s, handed.at, results, handed.count);
}

/* A term of a stream's start, for another item's column. */
static ir_node *for_column(stager *s, ir_node *value, ir_node *column)
{
    if (value == ir_index(s->kernel, 0))
        return column;
    if (ir_is_invariant(value) || value->kind == IR_PARAM)
        return ir_image(&s->cloner, value);
    ir_node **args = NEW_ARRAY(s->cloner.scratch, ir_node *, value->count);
    for (int i = 0; i < value->count; i++)
        args[i] = for_column(s, value->args[i], column);
    return ir_remake(&s->cloner, value, args);
}

static ir_node *place_in_tile(stager *s, const row_stream *stream, ir_node *slot, ir_node *row, ir_node *column)
{
    ir_graph *g = s->to;
    ir_node *columns = ir_int(g, stream->columns);
    ir_node *start =
        stream->is_read ? ir_times(g, slot, tile_elements(g, &stream->layout, s->items, columns)) : ir_int(g, 0);
    return ir_plus(g, start, tile_offset(g, &stream->layout, s->items, columns, row, column));
}

/* The levels of a chunk; none if it is before the first or after the last. */
static void chunk_bounds(stager *s, const ir_node *loop, ir_node *chunk, ir_node **bounds)
{
    ir_graph *g = s->to;
    int levels = s->rows.levels;
    ir_node *lo = ir_image(&s->cloner, ir_lo(loop, 0)), *hi = ir_image(&s->cloner, ir_hi(loop, 0));
    ir_node *start = loop->loop->backward ? ir_minus(g, hi, ir_scaled(g, ir_offset(g, chunk, 1), levels))
                                          : ir_plus(g, lo, ir_scaled(g, chunk, levels));
    bounds[0] = ir_binary(g, OP_MAX, start, lo);
    bounds[1] = ir_binary(g, OP_MIN, ir_offset(g, start, levels), hi);
}

static void copy_element(stager *s, const row_stream *stream, ir_node *const *bounds, ir_node *slot, ir_node *row,
                         ir_node *column, bool outward)
{
    ir_graph *g = s->to;
    ir_node *levels = ir_minus(g, bounds[1], bounds[0]), *own = ir_plus(g, s->first, row);
    ir_node *filled = ir_offset(g, ir_scaled(g, levels, stream->stride), stream->span - stream->stride);
    ir_node *exists = ir_binary(g, OP_AND, ir_binary(g, OP_LT, row, s->count), ir_binary(g, OP_LT, column, filled));
    if (stream->span > stream->stride)
        exists = ir_binary(g, OP_AND, exists, by_number(s, OP_GT, levels, 0));
    ir_open(g);
    ir_sum offset = {.constant = stream->start.constant};
    for (int i = 0; i < stream->start.count; i++)
        ir_sum_add(g, &offset, stream->start.coefficients[i], for_column(s, stream->start.atoms[i], own));
    ir_sum_add(g, &offset, stream->stride, bounds[0]);
    ir_sum_add(g, &offset, 1, column);
    ir_node *memories[] = {ir_image(&s->cloner, stream->memory), stream->tile};
    ir_node *offsets[] = {ir_sum_node(g, &offset), place_in_tile(s, stream, slot, row, column)};
    ir_write(g, memories[!outward], offsets[!outward], ir_read(g, memories[outward], offsets[outward]));
    ir_close_if(g, exists, NULL, NULL, 0);
}

static void copy_chunk(stager *s, const ir_node *loop, ir_node *chunk, bool outward)
{
    ir_graph *g = s->to;
    int columns = 0;
    vec_each (stream, s->rows.streams)
        if ((outward ? stream->is_written : stream->is_read) && stream->columns > columns)
            columns = stream->columns;
    if (!columns)
        return;
    ir_node *bounds[2], *slot = by_number(s, OP_MOD, chunk, s->rows.slots);
    ir_node *args[] = {ir_int(g, 0), ir_int(g, (int64_t)s->items * columns)};
    chunk_bounds(s, loop, chunk, bounds);
    ir_node *element = open_loop(s, args[0], args[1], "element");
    ir_node *row = by_number(s, OP_FLOOR_DIV, element, columns), *column = by_number(s, OP_MOD, element, columns);
    vec_each (stream, s->rows.streams)
        if (outward ? stream->is_written : stream->is_read)
            copy_element(s, stream, bounds, slot, row, column, outward);
    ir_close_loop(s->to, (ir_loop){.device.spread.kind = SPREAD_ITEMS, .device.slots = outward ? 0 : s->rows.slots},
                  args, NULL);
}

static bool access_tile(stager *s, const ir_node *node)
{
    ir_graph *g = s->to;
    int64_t shift;
    const row_stream *stream = rows_stream_of(&s->rows, node, &shift);
    if (!stream)
        return false;
    ir_node *level = ir_minus(g, ir_image(&s->cloner, node->region->params.at[0]), s->chunk_start);
    ir_node *row = ir_minus(g, ir_image(&s->cloner, ir_index(s->kernel, 0)), s->first);
    ir_node *offset = place_in_tile(s, stream, s->slot, row, ir_offset(g, ir_scaled(g, level, stream->stride), shift));
    if (node->kind == IR_READ)
        ir_set_image(&s->cloner, node, ir_read(g, stream->tile, offset));
    else
        ir_write(g, stream->tile, offset, ir_image(&s->cloner, node->args[WRITE_VALUE]));
    return true;
}

/* The loop's own levels in one chunk, from these states. */
static ir_node **run_chunk(stager *s, const ir_node *loop, ir_node *chunk, ir_node *const *states)
{
    int count = loop->loop->states;
    const ir_region *body = ir_body(loop);
    ir_node *bounds[2];
    chunk_bounds(s, loop, chunk, bounds);
    s->chunk_start = bounds[0];
    s->slot = by_number(s, OP_MOD, chunk, s->rows.slots);
    ir_node **own = open_own_block(s, states, count);
    ir_set_image(&s->cloner, ir_index(loop, 0), open_loop(s, bounds[0], bounds[1], NULL));
    set_images(s, body->params.at + 1, add_states(s, own, count), count);
    vec_each (node, body->nodes)
        if (!access_tile(s, *node))
            ir_clone_node(&s->cloner, *node);
    ir_loop how = {.kind = loop->loop->kind, .states = count, .backward = loop->loop->backward};
    ir_node **last = ir_close_loop(s->to, how, loop_args(s, bounds[0], bounds[1], own, count),
                                   ir_images(&s->cloner, body->results.at, count));
    return close_own_block(s, states, last, count);
}

static int64_t tile_count(stager *s, const row_stream *stream)
{
    ir_node *columns = ir_int(s->to, stream->columns);
    return tile_elements(s->to, &stream->layout, s->items, columns)->value.i * (stream->is_read ? s->rows.slots : 1);
}

/* Finds each stream a tile that an earlier loop has finished with, and gives the bytes of those still to be made. */
static int64_t reuse_tiles(stager *s, const ir_node *loop)
{
    int64_t bytes = 0;
    vec_each (each, s->tiles)
        each->taken_by = NULL;
    vec_each (stream, s->rows.streams) {
        stream->tile = NULL;
        vec_each (each, s->tiles) {
            if (stream->tile || each->taken_by || each->buffer->dtype != stream->memory->dtype ||
                each->buffer->args[0]->value.i < tile_count(s, stream))
                continue;
            each->taken_by = loop;
            stream->tile = each->buffer;
        }
        bytes += stream->tile ? 0 : tile_count(s, stream) * (int64_t)scan_dtype_size(stream->memory->dtype);
    }
    return bytes;
}

/* Shortens the chunks, and then leaves streams out, until the tiles fit. False if none is left. */
static bool make_tiles(stager *s, const ir_node *loop)
{
    int64_t bytes;
    while ((bytes = reuse_tiles(s, loop)) > s->machine->local_bytes - s->local_bytes)
        if (!rows_shrink(&s->rows, s->items))
            fail(SCAN_ERROR_STRATEGY,
                 "stage needs %" PRId64
                 " bytes of local memory for loop '%s', but the target '%s' has %d; ask for fewer "
                 "levels or slots, or a smaller group",
                 s->local_bytes + bytes, ir_index(loop, 0)->name, s->machine->name, s->machine->local_bytes);
    s->local_bytes += bytes;
    ir_region *here = ir_enter(s->to, s->group_body);
    vec_each (stream, s->rows.streams) {
        if (stream->tile)
            continue;
        stream->tile =
            ir_buffer_node(s->to, stream->memory->dtype, ir_int(s->to, tile_count(s, stream)), stream->memory->name);
        stream->tile->buffer->layout = stream->layout;
        vec_push(s->cloner.scratch, s->tiles, ((tile){stream->tile, loop}));
    }
    ir_enter(s->to, here);
    return s->rows.streams.count > 0;
}

static void stage_rows(stager *s, const ir_node *loop)
{
    ir_graph *g = s->to;
    int count = loop->loop->states;
    ir_node *extent = ir_extent(g, ir_image(&s->cloner, ir_lo(loop, 0)), ir_image(&s->cloner, ir_hi(loop, 0)));
    ir_node **args = loop_args(s, ir_int(g, 1 - s->rows.slots), ir_ceil_div(g, extent, ir_int(g, s->rows.levels)),
                               group_images_of(s, loop->args + 2, count), count);
    ir_node *chunk = open_loop(s, args[0], args[1], "chunk"), **states = add_states(s, args + 2, count);
    copy_chunk(s, loop, ir_offset(g, chunk, s->rows.slots - 1), false);
    states = run_chunk(s, loop, chunk, states);
    copy_chunk(s, loop, chunk, true);
    set_images(s, loop->results, ir_close_loop(s->to, (ir_loop){.kind = LOOP_FOLD, .states = count}, args, states),
               count);
}

static void stage_region(stager *s, const ir_region *region);

/* A loop around the ones that have rows, which the whole group runs. */
static void stage_within(stager *s, const ir_node *loop)
{
    int count = loop->loop->states;
    const ir_region *body = ir_body(loop);
    ir_node **args = group_images_of(s, loop->args, loop->count);
    ir_set_image(&s->cloner, ir_index(loop, 0), open_loop(s, args[0], args[1], NULL));
    set_images(s, body->params.at + 1, add_states(s, args + 2, count), count);
    stage_region(s, body);
    ir_loop how = {.kind = loop->loop->kind, .states = count, .backward = loop->loop->backward};
    set_images(s, loop->results, ir_close_loop(s->to, how, args, group_images_of(s, body->results.at, count)), count);
}

static bool find_rows(stager *s, const ir_node *loop)
{
    s->rows = rows_plan(s->cloner.scratch, s->kernel, loop, s->items);
    return s->rows.streams.count > 0;
}

static bool has_rows(stager *s, const ir_region *region)
{
    vec_each (node, region->nodes)
        if (rows_is_uniform_loop(*node) && (find_rows(s, *node) || has_rows(s, ir_body(*node))))
            return true;
    return false;
}

static void stage_region(stager *s, const ir_region *region)
{
    int first = 0;
    for (int position = 0; position < region->nodes.count; position++) {
        const ir_node *node = region->nodes.at[position];
        if (!rows_is_uniform_loop(node))
            continue;
        bool is_outer = has_rows(s, ir_body(node));
        if (!is_outer && !(find_rows(s, node) && make_tiles(s, node)))
            continue;
        stage_statements(s, region, first, position);
        (is_outer ? stage_within : stage_rows)(s, node);
        first = position + 1;
    }
    stage_statements(s, region, first, region->nodes.count);
}

static bool stage_kernel(ir_cloner *cloner, ir_node *node)
{
    stager *s = (stager *)cloner;
    if (!device_is_spread(node, SPREAD_GRID) || !node->loop->device.staging || !ir_is_const(node->loop->run.step, 1))
        return false;
    s->kernel = node;
    s->items = device_group_size(node, s->machine);
    if (!has_rows(s, ir_body(node)))
        return false;
    ir_node **args = ir_images(&s->cloner, node->args, 2);
    s->first = open_loop(s, args[0], args[1], ir_index(node, 0)->name);
    s->group_body = s->to->current;
    s->group_body->stops_hoisting = true;
    s->count = by_number(s, OP_MIN, ir_minus(s->to, args[1], s->first), s->items);
    s->end = ir_plus(s->to, s->first, s->count);
    s->tiles.count = 0;
    s->local_bytes = 0;
    stage_region(s, ir_body(node));
    ir_close_loop(s->to,
                  (ir_loop){.run.step = ir_int(s->to, s->items),
                            .run.parallel = true,
                            .device.spread = {SPREAD_GROUPS, s->items}},
                  args, NULL);
    return true;
}

/* Loops are taken apart with all their states, so those must all be needed. */
ir_graph *pass_stage_on_device(arena *parent, const ir_graph *graph, const target *machine)
{
    arena *copies = arena_new(parent);
    while (ir_has_unread_results(graph))
        graph = ir_simplified(copies, graph);
    stager s = {.cloner.hook = stage_kernel, .machine = machine};
    ir_clone_begin(&s.cloner, parent, graph, true);
    s.to = s.cloner.to;
    s.uses = ir_find_uses(s.cloner.scratch, graph);
    ir_graph *staged = ir_clone_finish(&s.cloner);
    arena_free(copies);
    return staged;
}
