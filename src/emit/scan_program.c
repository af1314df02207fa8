/* Programs as text: the whole file, with its parameters, arguments and outputs. */
#include "emit/scan_text.h"

#include "base/limit.h"

#include <string.h>

static const char *const helper_texts[HELPER_COUNT] = {
    "# Fails the call unless the condition holds.\nfn require(holds) { [0][select(holds, 0, 1)] }\n\n",
    "fn quotient(a, b) { select(b == 0, b, a // select(b == 0, b + 1, b)) }\n\n",
    "fn remainder(a, b) { a % select(b == 0, b + 1, b) }\n\n",
};

/* Returns whether anything in the region may take an array's memory. */
static bool number_epochs(scan_printer *p, const ir_region *region)
{
    int epoch = 0;
    vec_each (each, region->nodes) {
        bool ends_epoch = (*each)->kind == IR_UPDATE || (*each)->kind == IR_LOOP;
        for (int side = 0; side < ir_region_count(*each); side++)
            ends_epoch = number_epochs(p, (*each)->regions[side]) || ends_epoch;
        p->epochs[(*each)->id] = epoch;
        epoch += ends_epoch;
    }
    *table_place(&p->last_epochs, &region, sizeof region) = COPY_ARRAY(p->memory, &epoch, 1);
    return epoch > 0;
}

/* "state.t" stays a field of the record `state`. */
static void name_argument(scan_printer *p, table *records, const ir_node *argument, const char *wanted)
{
    char *rest = arena_string(p->memory, wanted);
    const char *name = strsep(&rest, ".");
    void **known = rest ? table_place(records, name, strlen(name)) : &(void *){NULL};
    name = *known = *known ? *known : (void *)scan_text_name(p, name);
    while (rest)
        name = arena_format(p->memory, "%s.%s", name, scan_text_unreserved(p->memory, strsep(&rest, ".")));
    p->spellings[argument->id] = (spelling){name, .binds = BINDS_ATOM};
}

static void name_arguments(scan_printer *p)
{
    const scan_program *program = p->program;
    const ir_graph *graph = program->written;
    table records = {.memory = p->memory};
    scan_text_reserve_words(p);
    for (int i = 0; i < graph->arguments.count; i++)
        name_argument(p, &records, graph->arguments.at[i], program->arguments.at[i].name);
    vec_each (each, graph->top->nodes) {
        if ((*each)->kind != IR_SIZE)
            continue;
        const program_size *size = &program->sizes.at[(*each)->value.i];
        const ir_node *given = size->argument < 0 ? NULL : graph->arguments.at[size->argument];
        if (!given)
            scan_text_bind(p, *each, size->name);
        else
            p->spellings[(*each)->id] =
                SPELL(BINDS_ATOM, given->dtype == SCAN_I64 ? "%s" : "i64(%s)", p->spellings[given->id].text);
    }
}

/* An extent cannot use the body's variables. */
static void spell_in_full(scan_printer *p, const ir_node *node)
{
    if (p->spellings[node->id].text)
        return;
    for (int i = 0; i < node->count; i++)
        spell_in_full(p, node->args[i]);
    p->spellings[node->id] = scan_text_expression(p, node);
    scan_text_count_bytes(p, p->spellings[node->id].text);
}

static const char *type_of(scan_printer *p, const ir_node *argument)
{
    const char *extents = NULL;
    for (int axis = 0; axis < argument->rank; axis++) {
        ir_node *extent = ir_hi(argument, axis);
        spell_in_full(p, extent);
        extents = scan_text_join(p, extents, scan_text_bound(p, extent, BINDS_LOOSELY));
    }
    const char *element = scan_dtype_name(argument->dtype);
    return extents ? arena_format(p->memory, "%s[%s]", element, extents) : element;
}

static const char *attributes_of(scan_printer *p, const program_argument *declared)
{
    text list = {.memory = p->memory};
    for (int i = 0; i < ATTRIBUTE_COUNT; i++)
        if (declared->attributes[i])
            text_printf(&list, "%s%s = %s", list.length ? ", " : " with (", attribute_names[i],
                        scan_text_quoted(p, declared->attributes[i]));
    return list.length ? arena_format(p->memory, "%s)", text_string(&list)) : "";
}

/* An argument or a field, by what is left of its name, with its type or its value. */
typedef struct entry {
    const char *name, *text;
} entry;
typedef VEC(entry) entries;

/* Neighbours of one type share it. */
static const char *entries_text(scan_printer *p, entries list, bool are_types)
{
    text out = {.memory = p->memory};
    vec_each (each, list) {
        bool shares = are_types && each < &vec_last(list) && strcmp(each[1].text, each->text) == 0;
        text_printf(&out, "%s%s%s%s", each > list.at ? ", " : "", each->name,
                    shares      ? ""
                    : are_types ? ": "
                                : " = ",
                    shares ? "" : each->text);
    }
    return text_string(&out);
}

/* Makes one entry of the fields of each record, where its last field is. That keeps the order of a call. */
static entries with_records(scan_printer *p, entries list, bool are_types)
{
    entries merged = {0};
    vec_each (each, list) {
        size_t length = strcspn(each->name, ".");
        const entry *last = each;
        entries fields = {0};
        for (const entry *other = list.at; each->name[length] && other < list.at + list.count; other++)
            if (strncmp(other->name, each->name, length + 1) == 0)
                vec_push(p->memory, fields, (entry){(last = other)->name + length + 1, other->text});
        if (!fields.count)
            vec_push(p->memory, merged, *each);
        else if (last == each)
            vec_push(p->memory, merged,
                     (entry){arena_substring(p->memory, each->name, length),
                             arena_format(p->memory, "(%s)",
                                          entries_text(p, with_records(p, fields, are_types), are_types))});
    }
    return merged;
}

static const char *declarations(scan_printer *p, scan_role role)
{
    entries list = {0};
    for (int i = 0; i < p->program->arguments.count; i++) {
        const ir_node *argument = p->program->written->arguments.at[i];
        const program_argument *declared = &p->program->arguments.at[i];
        if ((declared->role & role) && !declared->is_parameter)
            vec_push(p->memory, list,
                     (entry){p->spellings[argument->id].text,
                             arena_format(p->memory, "%s%s", type_of(p, argument), attributes_of(p, declared))});
    }
    return entries_text(p, with_records(p, list, true), true);
}

static void print_parameters(scan_printer *p, text *out)
{
    for (int i = 0; i < p->program->arguments.count; i++) {
        const ir_node *argument = p->program->written->arguments.at[i];
        const program_argument *declared = &p->program->arguments.at[i];
        ir_node fallback = {.dtype = argument->dtype, .value = scalar_load(&declared->fallback, 0, argument->dtype)};
        if (declared->is_parameter)
            text_printf(out, "param %s: %s = %s\n%s", p->spellings[argument->id].text, scan_dtype_name(argument->dtype),
                        scan_text_literal(p, &fallback).text, i + 1 == p->program->arguments.count ? "\n" : "");
    }
}

/* The arithmetic was folded for bounds that a call accepts, so an input whose own loop or slice is gone needs another.
 */
static void keep_limits(scan_printer *p)
{
    for (int i = 0; i < p->program->arguments.count; i++) {
        const ir_node *argument = p->program->written->arguments.at[i];
        if (p->program->arguments.at[i].bounds_loop && !p->is_in_range[argument->id])
            scan_text_line(p, "_ = map _ in %s { 0 }  # refuses what is too large for a bound",
                           p->spellings[argument->id].text);
    }
}

/* A statement that makes a plain output binds its name. The rest are bound together, since those that are updated in
 * place may be made from each other. */
static const char *print_body(scan_printer *p)
{
    const ir_graph *graph = p->program->written;
    ir_nodes outputs = {0};
    for (int i = 0; i < graph->arguments.count; i++) {
        if (p->program->arguments.at[i].role == SCAN_INPUT)
            continue;
        const ir_node *value = graph->body->results.at[outputs.count];
        if (p->program->arguments.at[i].role == SCAN_OUTPUT && value->region == graph->body &&
            !strchr(p->program->arguments.at[i].name, '.'))
            p->outputs[value->id] = p->spellings[graph->arguments.at[i]->id].text;
        vec_push(p->memory, outputs, graph->arguments.at[i]);
    }
    scan_block block = scan_text_enter(p);
    scan_text_nodes(p, graph->top, 0, graph->top->nodes.count);
    scan_text_nodes(p, graph->body, 0, graph->body->nodes.count);
    entries bound = {0};
    for (int i = 0; i < outputs.count; i++)
        vec_push(p->memory, bound,
                 (entry){p->spellings[outputs.at[i]->id].text, p->spellings[graph->body->results.at[i]->id].text});
    bound = with_records(p, bound, false);
    const char *names = NULL, *values = NULL;
    vec_each (each, bound) {
        if (strcmp(each->name, each->text) != 0) {
            names = scan_text_join(p, names, each->name);
            values = scan_text_join(p, values, each->text);
        }
    }
    bool is_output = false; /* then the line that binds it must stay */
    vec_each (each, bound)
        is_output = is_output || (values && strcmp(each->name, values) == 0);
    if (names)
        scan_text_line(p, "%s = %s", names, is_output ? values : scan_text_unbound(p, values));
    keep_limits(p);
    return scan_text_leave(p, block, NULL);
}

void emit_scan_text(text *out, const scan_program *program)
{
    arena *memory = out->memory;
    const ir_graph *graph = program->written;
    scan_printer printer = {memory,
                            program,
                            ir_find_uses(memory, graph),
                            .last_epochs.memory = memory,
                            .names.memory = memory,
                            .facts.memory = memory};
    scan_printer *p = &printer;
    p->spellings = NEW_ARRAY(memory, spelling, graph->node_count);
    p->epochs = NEW_ARRAY(memory, int, graph->node_count);
    p->outputs = NEW_ARRAY(memory, const char *, graph->node_count);
    p->is_in_range = NEW_ARRAY(memory, bool, graph->node_count);
    /* Each line is counted again for every block that it is in. */
    if (__builtin_mul_overflow(limit_value(LIMIT_TEXT), 16, &p->bytes_left))
        p->bytes_left = INT64_MAX;
    number_epochs(p, graph->body);
    name_arguments(p);
    const char *inputs = declarations(p, SCAN_INPUT), *outputs = declarations(p, SCAN_OUTPUT), *body = print_body(p);
    for (int i = 0; i < HELPER_COUNT; i++)
        text_printf(out, "%s", p->helpers >> i & 1 ? helper_texts[i] : "");
    print_parameters(p, out);
    text_printf(out, "program %s(%s) -> (%s) %s\n", scan_text_unreserved(memory, program->name), inputs, outputs, body);
}
