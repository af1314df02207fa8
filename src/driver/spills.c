#include "driver/spills.h"

#include "base/table.h"
#include "ir/print.h"
#include "ir/uses.h"

#include <inttypes.h>
#include <string.h>

typedef struct report {
    text *out;
    const compilation *job;
    const ir_use_list *uses;
    table lines, names;
} report;

/* Code that has a version for tails, or is unrolled, has the same array several times over. */
static void write_once(report *r, const text *line)
{
    if (table_add(&r->lines, text_string(line), line->length))
        text_printf(r->out, "  %s\n", text_string(line));
}

static text begin_line(const report *r, const char *name, const char *place)
{
    text line = {.memory = r->job->memory};
    text_printf(&line, "%s: %s, ", name ? name : "(unnamed)", place);
    return line;
}

static void write_reason(text *line, const report *r, const ir_node *buffer, int64_t bytes)
{
    const target *machine = r->job->settings->machine;
    bool on_stack = buffer->buffer->home == HOME_STACK;
    if (bytes < 0)
        text_printf(line, "its size is known only at the call");
    else if (buffer->buffer->home == HOME_LOCAL)
        text_printf(line, "a group's work-items share it");
    else if (buffer->buffer->home == HOME_GROUP)
        text_printf(line, "a group's work-items share it, and local memory has no room");
    else if (on_stack && ir_has_constant_indices(r->uses[buffer->id]))
        text_printf(line, "every index is a constant");
    else if (on_stack)
        text_printf(line, "it is small, and reached by index");
    else if (bytes > pass_largest_stack_buffer(machine))
        text_printf(line, "it is over the %" PRId64 " bytes that one array may have on the stack",
                    pass_largest_stack_buffer(machine));
    else
        text_printf(line, "the stack's share is used up");
}

static void note_buffer(ir_node *node, void *context)
{
    report *r = context;
    if (node->kind != IR_BUFFER || !enclosing_loop(node))
        return;
    const target *machine = r->job->settings->machine;
    int64_t bytes =
        node->args[0]->kind == IR_CONST ? node->args[0]->value.i * (int64_t)scan_dtype_size(node->dtype) : -1;
    const char *place = node->buffer->home == HOME_LOCAL              ? "local memory"
                        : node->buffer->home != HOME_STACK            ? "scratch"
                        : !ir_has_constant_indices(r->uses[node->id]) ? "stack"
                        : machine->group_size || bytes <= (int64_t)machine->vector_registers * machine->vector_bytes
                            ? "registers"
                            : "registers and spill slots";
    text line = begin_line(r, node->name, place);
    if (bytes < 0) {
        ir_print_value(&line, node->args[0]);
        text_printf(&line, " elements of %s: ", scan_dtype_name(node->dtype));
    } else {
        text_printf(&line, "%" PRId64 " bytes: ", bytes);
    }
    write_reason(&line, r, node, bytes);
    write_once(r, &line);
}

static void write_value(report *r, named_array value, const char *place, const char *reason)
{
    text line = begin_line(r, value.name, place);
    ir_print_type(&line, value.array);
    text_printf(&line, ": %s", reason);
    write_once(r, &line);
}

static bool is_new_name(report *r, const ir_node *value)
{
    return value->rank && value->name && table_add(&r->names, value->name, strlen(value->name));
}

static void note_kept_names(ir_node *node, void *context)
{
    for (int i = -1; i < node->result_count; i++)
        is_new_name(context, i < 0 ? node : node->results[i]);
}

static void note_fused_value(ir_node *node, void *context)
{
    for (int i = 0; enclosing_loop(node) && i < node->result_count; i++)
        if (is_new_name(context, node->results[i]))
            write_value(context, (named_array){node->results[i]->name, node->results[i]}, "no memory",
                        "each element is computed where it is used");
}

void spills_write_places(text *out, const compilation *job)
{
    report r = {out, job, ir_find_uses(job->memory, job->loops), {.memory = job->memory}, {.memory = job->memory}};
    ir_visit(job->rewritten.graph->body, note_kept_names, &r);
    ir_visit(job->program->graph->body, note_fused_value, &r);
    vec_each (array, job->in_outputs)
        write_value(&r, *array, "straight in the output", "nothing there is still needed");
    ir_visit(job->loops->body, note_buffer, &r);
}
