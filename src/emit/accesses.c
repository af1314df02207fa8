/* Buffers, and reads and writes of every shape. */
#include "emit/printer.h"
#include "runtime/transfer.h"

#include <inttypes.h>

static bool is_interleaved(const printer *p, const ir_node *memory)
{
    return p->language->is_device && memory->kind == IR_BUFFER && memory->buffer->home == HOME_THREAD;
}

static bool is_in_group_kernel(const printer *p)
{
    return p->in->on_device && p->in->parallel_loop && device_is_spread(p->in->parallel_loop, SPREAD_GROUPS);
}

/* `restrict` promises that nothing else changes the memory, which lets a compiler move an access across a barrier. So
 * what a group's work-items may write for each other never has it. */
const char *pointer_type(const printer *p, const ir_node *memory)
{
    bool is_argument = memory->kind == IR_ARGUMENT;
    if (p->language->is_device && !p->in->on_device)
        return "const scan_memory ";
    bool is_input = is_argument && p->file->request->program->arguments.at[memory->value.i].role == SCAN_INPUT;
    bool is_unaliased = is_input || (is_argument && !is_in_group_kernel(p));
    return arena_format(p->memory, "%s%s%s *%s ", p->language->global, is_input ? "const " : "",
                        stored_type_name(p, memory->dtype, 1), is_unaliased ? p->language->no_aliasing : "const");
}

static void print_array(printer *p, const ir_node *node)
{
    const char *type = stored_type_name(p, node->dtype, 1), *name = declared_name(p, node);
    int64_t count = node->args[0]->value.i > 0 ? node->args[0]->value.i : 1;
    if (node->buffer->home == HOME_LOCAL)
        text_printf(&p->in->prologue, "    %s%s %s[%" PRId64 "];\n", p->language->local, type, name, count);
    else
        put_line(p, "%s%s %s[%" PRId64 "] = {0};", p->language->is_device ? "" : "_Alignas(64) ", type, name, count);
    if (!p->notes[node->id].is_read)
        put_line(p, "(void)%s;", name);
}

/* A device's scratch has the same range of bytes for each work-item. A group's array takes a share from each. */
static void print_buffer(printer *p, const ir_node *node)
{
    buffer_home home = node->buffer->home;
    const char *type = stored_type_name(p, node->dtype, 1);
    if (home == HOME_STACK || home == HOME_LOCAL) {
        print_array(p, node);
        return;
    }
    if (is_interleaved(p, node)) {
        p->in->has_item_scratch = true;
        put_line(p, "const scan_own_%s %s = scan_own_from_%s(scan_locals, local_bytes_, scratch_, %s);", type,
                 declared_name(p, node), type, spell(p, node->buffer->offset));
        return;
    }
    bool by_group = home == HOME_GROUP;
    const char *start = home == HOME_SHARED ? "shared_" : "scratch_";
    p->in->has_group_scratch = p->in->has_group_scratch || by_group;
    if (!ir_is_const(node->buffer->offset, 0))
        start = arena_format(p->memory, "(%s + %s%s)", start, spell_part(p, node->buffer->offset, 0, BINDS_PRODUCT),
                             by_group ? " * scan_items()" : "");
    put_line(p, "%s%s = (%s%s *)%s%s%s;", pointer_type(p, node), declared_name(p, node), p->language->global, type,
             start, by_group ? " + scan_group() * " : "", by_group ? spell_part(p, node->args[0], 0, BINDS_UNARY) : "");
}

/* The offset of a part's first lane, or the offsets of all its lanes. */
static const char *offset_of(printer *p, const ir_node *node, int part, binding least)
{
    const ir_node *offset = node->args[ACCESS_OFFSET];
    int skipped = part * part_lanes(p, node->lanes);
    if (offset->lanes > 1 || !skipped)
        return spell_part(p, offset, offset->lanes > 1 ? part : 0, least);
    if (offset->kind == IR_CONST && ir_is_modest(offset))
        return integer_literal(p->memory, offset->value.i + skipped);
    return arena_format(p->memory, least > BINDS_SUM ? "(%s + %d)" : "%s + %d", spell_part(p, offset, 0, BINDS_SUM),
                        skipped);
}

/* An element's value, or with `stored` an assignment to it. */
static const char *element_at(printer *p, const ir_node *memory, const char *offset, const char *stored)
{
    const char *name = used_name(p, memory), *type = stored_type_name(p, memory->dtype, 1);
    if (!is_interleaved(p, memory))
        return arena_format(p->memory, "%s[%s]%s%s", name, offset, stored ? " = " : "", stored ? stored : "");
    return stored ? arena_format(p->memory, "scan_put_%s(%s, %s, %s)", type, name, offset, stored)
                  : arena_format(p->memory, "scan_get_%s(%s, %s)", type, name, offset);
}

static const char *element(printer *p, const ir_node *node, int part)
{
    const char *stored = node->kind == IR_WRITE ? spell_part(p, node->args[WRITE_VALUE], part, BINDS_CHOICE) : NULL;
    return element_at(p, node->args[ACCESS_MEMORY], offset_of(p, node, part, BINDS_CHOICE), stored);
}

static bool is_masked(const ir_node *node)
{
    return node->args[ACCESS_MASK]->lanes > 1;
}

/* The start of a call to a template, as far as the mask. */
static const char *vector_access(printer *p, const ir_node *node, int part, const char *contiguous, const char *apart)
{
    int lanes = part_lanes(p, node->lanes);
    bool is_apart = node->args[ACCESS_OFFSET]->lanes > 1;
    const char *mask = is_masked(node) ? spell_part(p, node->args[ACCESS_MASK], part, BINDS_CHOICE)
                       : is_apart      ? arena_format(p->memory, "scan_splat_boolx%d(true)", lanes)
                                       : NULL;
    return arena_format(p->memory, "scan_%s%s_%s(%s, %s%s%s", is_apart ? apart : contiguous,
                        mask && !is_apart ? "_where" : "", stored_type_name(p, node->args[ACCESS_MEMORY]->dtype, lanes),
                        used_name(p, node->args[ACCESS_MEMORY]), offset_of(p, node, part, BINDS_CHOICE),
                        mask ? ", " : "", mask ? mask : "");
}

expression read_expression(printer *p, const ir_node *node, int part)
{
    int lanes = part_lanes(p, node->lanes);
    bool is_bool = node->dtype == SCAN_BOOL;
    if (lanes > 1) {
        const char *start = vector_access(p, node, part, "load", "gather");
        return (expression){is_bool ? arena_format(p->memory, "scan_convert(%s) != 0, boolx%d)", start, lanes)
                                    : arena_format(p->memory, "%s)", start),
                            BINDS_UNARY};
    }
    const char *read = arena_format(p->memory, "%s%s", element(p, node, part), is_bool ? " != 0" : "");
    if (!is_masked(node))
        return (expression){read, is_bool ? BINDS_COMPARISON : BINDS_UNARY};
    return (expression){
        arena_format(p->memory, "%s ? %s : 0", spell_part(p, node->args[ACCESS_MASK], part, BINDS_LOGIC), read),
        BINDS_CHOICE};
}

static void print_vector_write(printer *p, const ir_node *node, int part)
{
    int lanes = part_lanes(p, node->lanes);
    bool is_bool = node->args[ACCESS_MEMORY]->dtype == SCAN_BOOL;
    bool streams = node->args[ACCESS_OFFSET]->lanes == 1 && !ir_is_const(node->args[WRITE_STREAMS], 0);
    const char *stored = spell_part(p, node->args[WRITE_VALUE], part, is_bool ? BINDS_UNARY : BINDS_CHOICE);
    put_line(p, "%s, %s%s%s);", vector_access(p, node, part, streams ? "stream" : "store", "scatter"),
             is_bool ? arena_format(p->memory, "scan_convert(-%s, u8x%d)", stored, lanes) : stored, streams ? ", " : "",
             streams ? spell(p, node->args[WRITE_STREAMS]) : "");
}

static void print_write(printer *p, const ir_node *node)
{
    for (int part = 0; part < part_count(p, node); part++) {
        if (part_lanes(p, node->lanes) > 1)
            print_vector_write(p, node, part);
        else if (p->in->item_loop && p->in->item_loop->loop->device.slots)
            put_line(p, "scan_copy_%s(&%s, &%s);", stored_type_name(p, node->args[ACCESS_MEMORY]->dtype, 1),
                     element_at(p, node->args[ACCESS_MEMORY], offset_of(p, node, 0, BINDS_CHOICE), NULL),
                     element(p, node->args[WRITE_VALUE], 0));
        else if (is_masked(node))
            put_line(p, "if (%s) %s;", spell_part(p, node->args[ACCESS_MASK], part, BINDS_CHOICE),
                     element(p, node, part));
        else
            put_line(p, "%s;", element(p, node, part));
    }
}

/* Where lanes are scalars there is nothing to transpose. */
static void print_row_copy(printer *p, const ir_node *node, int lane)
{
    ir_node *const *x = node->args;
    const ir_node *memories[] = {x[TRANSFER_TILE], x[TRANSFER_MEMORY]};
    const char *offsets[] = {arena_format(p->memory, "%s + %d * level_ + %d",
                                          spell_part(p, x[TRANSFER_TILE_OFFSET], 0, BINDS_SUM), node->lanes, lane),
                             arena_format(p->memory, "%s + %d * %s + level_",
                                          spell_part(p, x[TRANSFER_OFFSET], 0, BINDS_SUM), lane,
                                          spell_part(p, x[TRANSFER_LANE_STRIDE], 0, BINDS_UNARY))};
    const char *value = element_at(p, memories[!node->outward], offsets[!node->outward], NULL);
    put_line(p, "for (i64 level_ = 0; %s && level_ < %s; level_++) {",
             spell_part(p, x[TRANSFER_WHEN], lane, BINDS_COMPARISON), spell_part(p, x[TRANSFER_COUNT], 0, BINDS_SUM));
    put_line(p, "%s;", element_at(p, memories[node->outward], offsets[node->outward], value));
    put_line(p, "}");
}

static void print_transposing_copy(printer *p, const ir_node *node)
{
    ir_node *const *x = node->args;
    int lanes = part_lanes(p, node->lanes);
    text active = {.memory = p->memory};
    if (x[TRANSFER_WHEN]->lanes == 1)
        text_printf(&active, "%s ? UINT64_MAX >> %d : 0", spell_part(p, x[TRANSFER_WHEN], 0, BINDS_LOGIC),
                    64 - node->lanes);
    for (int part = 0; x[TRANSFER_WHEN]->lanes > 1 && part < part_count(p, node); part++)
        text_printf(&active, "%s(u64)scan_bits_boolx%d(%s) << %d", part ? " | " : "", lanes,
                    spell_part(p, x[TRANSFER_WHEN], part, BINDS_CHOICE), part * lanes);
    const char *ahead = x[TRANSFER_AHEAD_MEMORY]->kind == IR_CONST
                            ? "NULL"
                            : arena_format(p->memory, "(const char *)(%s + %s)", used_name(p, x[TRANSFER_AHEAD_MEMORY]),
                                           spell_part(p, x[TRANSFER_AHEAD], 0, BINDS_PRODUCT));
    put_line(p, "%s(%s + %s, (void *)(%s + %s), %s, %s, %s, %d, %s, %s);",
             transfer_name(node->outward, scan_dtype_size(x[TRANSFER_MEMORY]->dtype)), used_name(p, x[TRANSFER_TILE]),
             spell_part(p, x[TRANSFER_TILE_OFFSET], 0, BINDS_PRODUCT), used_name(p, x[TRANSFER_MEMORY]),
             spell_part(p, x[TRANSFER_OFFSET], 0, BINDS_PRODUCT), spell(p, x[TRANSFER_LANE_STRIDE]),
             spell(p, x[TRANSFER_COUNT]), text_string(&active), node->lanes, ahead, spell(p, x[TRANSFER_STREAM]));
}

static void print_prefetch(printer *p, const ir_node *memory, const ir_node *offset)
{
    put_line(p, "scan_prefetch(%s%s + %s);", used_name(p, memory), is_interleaved(p, memory) ? ".in_global" : "",
             spell_part(p, offset, 0, BINDS_PRODUCT));
}

static void print_transfer(printer *p, const ir_node *node)
{
    if (part_lanes(p, node->lanes) > 1) {
        print_transposing_copy(p, node);
        return;
    }
    for (int lane = 0; lane < node->lanes; lane++)
        print_row_copy(p, node, lane);
    if (node->args[TRANSFER_AHEAD_MEMORY]->kind != IR_CONST)
        print_prefetch(p, node->args[TRANSFER_AHEAD_MEMORY], node->args[TRANSFER_AHEAD]);
}

/* Where a whole group runs the code, its first item writes for all. */
static void print_change(printer *p, const ir_node *node)
{
    bool for_group = is_in_group_kernel(p) && !p->in->item_loop;
    if (for_group)
        put_line(p, "if (scan_item_in_group() == 0) {");
    (node->kind == IR_WRITE ? print_write : print_transfer)(p, node);
    if (for_group)
        put_line(p, "}");
}

void print_access(printer *p, const ir_node *node)
{
    if (node->kind == IR_BUFFER)
        print_buffer(p, node);
    else if (node->kind == IR_PREFETCH)
        print_prefetch(p, node->args[ACCESS_MEMORY], node->args[ACCESS_OFFSET]);
    else
        print_change(p, node);
}
