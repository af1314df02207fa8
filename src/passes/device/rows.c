#include "passes/device/rows.h"

#include "ir/uses.h"

#include <scanjit/scanjit.h>
#include <string.h>

enum {
    LONGEST_STRIDE = 16,
    WIDEST_SPAN = 32,
    MOST_STEPS_TO_A_ROW = 64,
    BANK_BYTES = 128,  /* all of local memory's banks together; also what a group of items loads at once */
    SECTOR_BYTES = 32, /* a shorter copy wastes part of what the device fetches */
};

bool rows_is_uniform_loop(const ir_node *node)
{
    return ir_is_fixed_loop(node) && ir_has_modest_range(node, 0) && node->loop->device.spread.kind == SPREAD_GRID &&
           ir_is_const(node->loop->run.step, 1);
}

typedef struct derivation {
    const ir_node *kernel, *loop;
    int steps_left;
    bool has_column;
} derivation;

/* Whether it is arithmetic on the item's column and on the indices of the loops between the kernel and this one. */
static bool is_fixed(derivation *d, const ir_node *value)
{
    d->has_column = d->has_column || value == ir_index(d->kernel, 0);
    if (ir_is_invariant(value) || value->kind == IR_PARAM)
        return ir_is_invariant(value) || (ir_is_index(value) && value->region != ir_body(d->loop));
    bool fixed = ir_is_pure(value) && --d->steps_left > 0;
    for (int i = 0; fixed && i < value->count; i++)
        fixed = is_fixed(d, value->args[i]);
    return fixed;
}

/* Splits an access's offset into what moves with the loop, and the rest. False if it is no scalar access. */
static bool split_offset(const ir_node *loop, const ir_node *node, row_stream *out)
{
    if ((node->kind != IR_READ && node->kind != IR_WRITE) || node->lanes > 1 || node->region != ir_body(loop))
        return false;
    ir_sum whole;
    ir_sum_of(node->args[ACCESS_OFFSET], &whole);
    *out = (row_stream){.memory = node->args[ACCESS_MEMORY], .start.constant = whole.constant, .span = 1};
    for (int i = 0; i < whole.count; i++) {
        if (whole.atoms[i] == ir_index(loop, 0)) {
            out->stride =
                whole.coefficients[i] > 0 && whole.coefficients[i] <= LONGEST_STRIDE ? (int)whole.coefficients[i] : 0;
        } else {
            out->start.atoms[out->start.count] = whole.atoms[i];
            out->start.coefficients[out->start.count++] = whole.coefficients[i];
        }
    }
    return out->stride > 0 && whole.constant > -INT32_MAX && whole.constant < INT32_MAX;
}

static bool is_same_row(const row_stream *a, const row_stream *b)
{
    size_t count = (size_t)a->start.count;
    return a->memory == b->memory && a->stride == b->stride && a->start.count == b->start.count &&
           memcmp(a->start.atoms, b->start.atoms, count * sizeof *a->start.atoms) == 0 &&
           memcmp(a->start.coefficients, b->start.coefficients, count * sizeof *a->start.coefficients) == 0;
}

const row_stream *rows_stream_of(const row_plan *plan, const ir_node *node, int64_t *shift)
{
    row_stream own;
    if (node->position >= plan->end || !split_offset(plan->loop, node, &own))
        return NULL;
    vec_each (stream, plan->streams) {
        *shift = own.start.constant - stream->start.constant;
        if (is_same_row(stream, &own) && *shift >= 0 && *shift < stream->span)
            return stream;
    }
    return NULL;
}

static bool widen_span(row_stream *stream, int64_t constant)
{
    int64_t least = constant < stream->start.constant ? constant : stream->start.constant;
    int64_t end =
        constant < stream->start.constant + stream->span ? stream->start.constant + stream->span : constant + 1;
    if (end - least > WIDEST_SPAN)
        return false;
    stream->start.constant = least;
    stream->span = (int)(end - least);
    return true;
}

static void add_access(arena *memory, row_plan *plan, const ir_node *kernel, const ir_node *node)
{
    row_stream own;
    derivation d = {kernel, plan->loop, MOST_STEPS_TO_A_ROW, false};
    if (!split_offset(plan->loop, node, &own) || own.memory->dtype == SCAN_BOOL || own.memory->kind == IR_TABLE ||
        ir_encloses(ir_body(kernel), own.memory->region) ||
        !(own.how = staging_for(kernel->loop->device.staging, own.memory->name)))
        return;
    for (int i = 0; i < own.start.count; i++)
        if (!is_fixed(&d, own.start.atoms[i]))
            return;
    vec_each (stream, plan->streams)
        if (is_same_row(stream, &own) && widen_span(stream, own.start.constant))
            return;
    if (d.has_column)
        vec_push(memory, plan->streams, own);
}

typedef struct access_count {
    const row_plan *plan;
    row_stream *stream;
    uint64_t written; /* the places in the span, a bit each */
    bool has_other_reads, has_other_writes;
} access_count;

static void count_access(ir_node *node, void *context)
{
    access_count *c = context;
    int64_t shift = 0;
    if ((node->kind != IR_READ && node->kind != IR_WRITE && node->kind != IR_TRANSFER) ||
        node->args[ACCESS_MEMORY] != c->stream->memory)
        return;
    if (rows_stream_of(c->plan, node, &shift) != c->stream) {
        *(node->kind == IR_READ ? &c->has_other_reads : &c->has_other_writes) = true;
    } else if (node->kind == IR_READ) {
        c->stream->is_read = true;
    } else {
        c->stream->is_written = true;
        c->written |= UINT64_C(1) << shift;
    }
}

/* A tile is filled early and emptied late and whole. So memory that the loop writes must be reached in no other way,
 * and each level must write all of its own elements and touch no others. */
static bool can_go_through_tile(const row_plan *plan, row_stream *stream)
{
    access_count c = {.plan = plan, .stream = stream};
    ir_visit(ir_body(plan->loop), count_access, &c);
    if (!stream->is_written)
        return stream->is_read && !c.has_other_writes;
    return !c.has_other_reads && !c.has_other_writes && stream->span == stream->stride &&
           c.written == (UINT64_C(1) << stream->span) - 1;
}

static int level_bytes(const row_stream *stream)
{
    return stream->stride * (int)scan_dtype_size(stream->memory->dtype);
}

static void lay_out_tiles(row_plan *plan, int items)
{
    vec_each (stream, plan->streams) {
        int size = (int)scan_dtype_size(stream->memory->dtype);
        stream->columns = stream->stride * (plan->levels - 1) + stream->span;
        stream->layout = tile_layout_derived(stream->how->layout, (memory_banks){BANK_BYTES / size, size}, (size_t)size,
                                             items, &(ir_node){.kind = IR_CONST, .value.i = stream->columns});
    }
}

static void choose_chunks(row_plan *plan, int items)
{
    vec_each (stream, plan->streams) {
        int given = stream->how->levels, filling = 1;
        while (filling * level_bytes(stream) < BANK_BYTES)
            filling *= 2;
        if (given && (!plan->levels_are_given || given < plan->levels))
            plan->levels = given;
        else if (!given && !plan->levels_are_given && filling > plan->levels)
            plan->levels = filling;
        plan->levels_are_given = plan->levels_are_given || given;
        plan->slots = stream->is_read && stream->how->slots > plan->slots ? stream->how->slots : plan->slots;
    }
    lay_out_tiles(plan, items);
}

/* Such an access may be out of range until its guard has passed, so it cannot be fetched ahead. */
static bool is_guarded_within(const ir_node *node)
{
    return node->guard && node->guard->region == node->region;
}

row_plan rows_plan(arena *memory, const ir_node *kernel, const ir_node *loop, int items)
{
    row_plan plan = {.loop = loop, .slots = 1};
    const ir_nodes *nodes = &ir_body(loop)->nodes;
    for (; plan.end < nodes->count && !is_guarded_within(nodes->at[plan.end]); plan.end++)
        add_access(memory, &plan, kernel, nodes->at[plan.end]);
    bool *keeps = NEW_ARRAY(memory, bool, plan.streams.count);
    for (int i = 0; i < plan.streams.count; i++)
        keeps[i] = can_go_through_tile(&plan, &plan.streams.at[i]);
    int kept = 0;
    for (int i = 0; i < plan.streams.count; i++)
        if (keeps[i])
            plan.streams.at[kept++] = plan.streams.at[i];
    plan.streams.count = kept;
    choose_chunks(&plan, items);
    return plan;
}

bool rows_shrink(row_plan *plan, int items)
{
    bool can_halve = plan->levels > 1;
    vec_each (stream, plan->streams)
        can_halve = can_halve && plan->levels / 2 * level_bytes(stream) >= SECTOR_BYTES;
    if (plan->levels_are_given)
        return false;
    if (can_halve)
        plan->levels /= 2;
    else
        plan->streams.count--;
    lay_out_tiles(plan, items);
    return true;
}
