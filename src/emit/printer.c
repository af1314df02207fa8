/* Lines, variables and types; and which values are spelt where they are used instead of getting a variable. */
#include "emit/printer.h"

#include <string.h>

enum { INDENT = 4, DEEPEST_EXPRESSION = 4 };

static bool is_expression(const ir_node *node)
{
    return ir_is_pure(node) || node->kind == IR_READ || node->kind == IR_SPLAT || node->kind == IR_IOTA ||
           node->kind == IR_LEAST || node->kind == IR_ANY || node->kind == IR_ADDRESS;
}

static void note_use(printer *p, const ir_node *used, const ir_node *user, const ir_region *region)
{
    node_notes *notes = &p->notes[used->id];
    notes->uses++;
    notes->user = user;
    notes->used_in = region;
}

static bool prints_operand(const ir_node *node, int i)
{
    if (node->kind == IR_TRANSFER)
        return i != TRANSFER_AHEAD || node->args[TRANSFER_AHEAD_MEMORY]->kind != IR_CONST;
    return node->kind != IR_BUFFER;
}

/* Backwards, so that what only an unused value uses is unused too. */
static void count_uses(printer *p, const ir_region *region)
{
    vec_each (result, region->results)
        note_use(p, *result, NULL, region);
    for (int position = region->nodes.count - 1; position >= 0; position--) {
        const ir_node *node = region->nodes.at[position];
        if (region->depth && is_expression(node) && !p->notes[node->id].uses)
            continue;
        for (int side = 0; side < ir_region_count(node); side++)
            count_uses(p, node->regions[side]);
        for (int i = 0; i < node->count; i++)
            if (prints_operand(node, i))
                note_use(p, node->args[i], node, region);
        if (node->kind == IR_READ)
            p->notes[node->args[ACCESS_MEMORY]->id].is_read = true;
        int size = node->dtype == SCAN_BOOL || node->dtype == SCAN_I64 ? 0 : (int)scan_dtype_size(node->dtype);
        if (size > p->widest_elements[node->lanes])
            p->widest_elements[node->lanes] = size;
    }
}

/* A check and a loop spell their operands more than once, and a vector its scalar operands once for each part. */
static bool is_spelt_once(const printer *p, const ir_node *node)
{
    const node_notes *notes = &p->notes[node->id];
    if (notes->uses != 1 || notes->used_in != node->region)
        return false;
    if (!notes->user)
        return node->region->owner && node->region->owner->kind == IR_IF;
    return notes->user->kind != IR_CHECK && notes->user->kind != IR_LOOP && notes->user->kind != IR_TRANSFER &&
           (notes->user->lanes == node->lanes || notes->user->lanes == 1 || part_count(p, notes->user) == 1);
}

/* In C, arithmetic on floats keeps a statement of its own line, for #line to name. */
static bool would_lose_line(const printer *p, const ir_node *node)
{
    const ir_node *user = p->notes[node->id].user ? p->notes[node->id].user : node->region->owner;
    return !p->language->is_device && node->kind == IR_OP && dtype_is_float(node->dtype) && node->origin && user &&
           user->origin && (node->origin->file != user->origin->file || node->origin->at.line != user->origin->at.line);
}

static void choose_for_value(printer *p, const ir_node *node)
{
    node_notes *notes = &p->notes[node->id];
    int depth = 1;
    for (int i = 0; i < node->count; i++)
        depth = p->notes[node->args[i]->id].depth >= depth ? p->notes[node->args[i]->id].depth + 1 : depth;
    bool is_trivial = depth == 1 && ((node->kind == IR_AFFINE && node->count == 1) || node->kind == IR_SPLAT);
    notes->is_inlined =
        !node->name &&
        (is_trivial || (depth <= DEEPEST_EXPRESSION && is_spelt_once(p, node) && !would_lose_line(p, node)));
    notes->depth = notes->is_inlined ? depth : 0;
}

/* A read stays where it is if the memory can change, unless it is the source of a copy into a tile. The host's values
 * all have variables, since kernels take them as parameters. */
static void choose_inlining(printer *p, const ir_region *region, bool in_copy)
{
    bool on_host = p->language->is_device && region->depth && device_runs_on_host(region);
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        for (int side = 0; side < ir_region_count(node); side++)
            choose_inlining(p, node->regions[side], in_copy || (node->kind == IR_LOOP && node->loop->device.slots));
        if (in_copy && node->kind == IR_READ)
            p->notes[node->id].is_inlined = true;
        else if (!on_host && is_expression(node) && (node->kind != IR_READ || node->read_only))
            choose_for_value(p, node);
    }
}

printer *printer_new(source_file *file, const ir_graph *graph)
{
    arena *memory = file->memory;
    printer *p = NEW(memory, printer);
    *p = (printer){.memory = memory,
                   .file = file,
                   .language = file->request->language,
                   .graph = graph,
                   .notes = NEW_ARRAY(memory, node_notes, graph->node_count),
                   .names = {.memory = memory}};
    count_uses(p, graph->body);
    count_uses(p, graph->top);
    choose_inlining(p, graph->top, false);
    choose_inlining(p, graph->body, false);
    vec_each (node, graph->top->nodes)
        if ((*node)->kind == IR_ARGUMENT || (*node)->kind == IR_SIZE)
            p->notes[(*node)->id].name = fresh_name(p, (*node)->name);
    return p;
}

printed_function *begin_function(printer *p)
{
    p->in = NEW(p->memory, printed_function);
    *p->in = (printed_function){
        .prologue = {.memory = p->memory}, .body = {.memory = p->memory}, .indent = 1, .on_fault = "return 1;"};
    return p->in;
}

void put_line(printer *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *contents = arena_vformat(p->memory, format, arguments);
    va_end(arguments);
    if (p->origin && !p->language->is_device && contents[0] != '}') {
        text_printf(&p->in->body, "#line %d%s%s\n", p->origin->at.line, p->in->named_file == p->origin->file ? "" : " ",
                    p->in->named_file == p->origin->file ? "" : string_literal(p->memory, p->origin->file->name));
        p->in->named_file = p->origin->file;
    }
    p->in->indent -= contents[0] == '}';
    text_printf(&p->in->body, "%*s%s\n", INDENT * p->in->indent, "", contents);
    p->in->indent += *contents && contents[strlen(contents) - 1] == '{';
}

const char *fresh_name(printer *p, const char *wanted)
{
    const char *stem = safe_name(p->memory, wanted ? wanted : "t"), *name = stem;
    int **copies = (int **)table_place(&p->names, stem, strlen(stem));
    while (table_find(&p->names, name, strlen(name)))
        name = safe_name(p->memory, arena_format(p->memory, "%.48s%s%d", stem, wanted ? "_" : "", ++**copies + 1));
    *table_place(&p->names, name, strlen(name)) = NEW(p->memory, int);
    return name;
}

static const char *wanted_name(const printer *p, const ir_node *node)
{
    static const char *const settings[] = {"while_limit", "stride", "tile", "large_data", "threads"};
    if (node->kind == IR_SETTING && node->op == SETTING_STRIDE)
        return arena_format(p->memory, "%s_stride%d",
                            p->file->request->program->arguments.at[node->value.i / SCAN_MAX_RANK].name,
                            (int)(node->value.i % SCAN_MAX_RANK));
    if (node->kind == IR_SETTING && node->op < COUNT_OF(settings))
        return settings[node->op];
    if (node->kind == IR_BUFFER && node->buffer->home == HOME_LOCAL)
        return "tile";
    if (node->name)
        return arena_substring(p->memory, node->name, strcspn(node->name, "|"));
    bool reads_named = node->kind == IR_READ && (node->args[ACCESS_MEMORY]->kind != IR_BUFFER ||
                                                 node->args[ACCESS_MEMORY]->buffer->home != HOME_LOCAL);
    return reads_named ? node->args[ACCESS_MEMORY]->name : node->kind == IR_BUFFER ? "buffer" : NULL;
}

static const char *name_of(printer *p, const ir_node *node)
{
    node_notes *notes = &p->notes[node->id];
    if (!notes->name)
        notes->name = fresh_name(p, wanted_name(p, node));
    return notes->name;
}

const char *declared_name(printer *p, const ir_node *node)
{
    p->notes[node->id].declared_in = p->in;
    return name_of(p, node);
}

const char *used_name(printer *p, const ir_node *node)
{
    node_notes *notes = &p->notes[node->id];
    if (node->kind != IR_TABLE && notes->declared_in != p->in && notes->captured_by != p->in) {
        notes->captured_by = p->in;
        vec_push(p->memory, p->in->captured, node);
    }
    return name_of(p, node);
}

int part_lanes(const printer *p, int lanes)
{
    int fitting = p->file->request->machine->vector_bytes / (p->widest_elements[lanes] ? p->widest_elements[lanes] : 8);
    int even = lanes & -lanes;
    return p->language->is_device ? 1 : even < fitting ? even : fitting;
}

int part_count(const printer *p, const ir_node *node)
{
    return node->lanes / part_lanes(p, node->lanes);
}

const char *type_name(const printer *p, scan_dtype dtype, int lanes)
{
    return lanes > 1 ? arena_format(p->memory, "%sx%d", scan_dtype_name(dtype), lanes) : scan_dtype_name(dtype);
}

const char *stored_type_name(const printer *p, scan_dtype dtype, int lanes)
{
    return dtype != SCAN_BOOL ? type_name(p, dtype, lanes) : lanes > 1 ? arena_format(p->memory, "u8x%d", lanes) : "u8";
}

const char *part_type(const printer *p, const ir_node *node)
{
    return type_name(p, node->dtype, part_lanes(p, node->lanes));
}
