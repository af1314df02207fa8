/* From the builder to the program: its arguments in call order, each with what a call needs. */
#include "builder/builder.h"
#include "builder/statements.h"

#include <string.h>

static _Noreturn void argument_error(const argument *about, const char *message)
{
    if (about->origin)
        source_fail(about->origin->file, about->origin->at, SCAN_ERROR_TYPE, "%s", message);
    type_error("scan_builder_finish: %s", message);
}

static void require_readable_sizes(scan_builder *b)
{
    bool *readable = NEW_ARRAY(b->memory, bool, b->program->sizes.count + 1) + 1;
    int64_t offset;
    vec_each (each, b->arguments)
        for (int axis = 0; axis < each->node->rank; axis++)
            readable[extent_size(ir_hi(each->node, axis), &offset)] = true;
    for (int size = 0; size < b->program->sizes.count; size++)
        if (!readable[size] && b->program->sizes.at[size].argument < 0)
            argument_error(b->arguments.count ? &b->arguments.at[0] : &(argument){0},
                           arena_format(b->memory,
                                        "no call could give size '%s': it must be some argument's extent, alone or "
                                        "plus or minus a constant",
                                        b->program->sizes.at[size].name));
}

static void list_arguments(scan_builder *b)
{
    scan_program *program = b->program;
    int *number = NEW_ARRAY(b->memory, int, b->arguments.count);
    enum { INPUTS, OUTPUTS, PARAMETERS };
    for (int group = INPUTS; group <= PARAMETERS; group++) {
        vec_each (each, b->arguments) {
            if (group != (each->declared.is_parameter          ? PARAMETERS
                          : each->declared.role == SCAN_OUTPUT ? OUTPUTS
                                                               : INPUTS))
                continue;
            if (each->declared.role != SCAN_INPUT && !each->bound)
                argument_error(each, arena_format(b->memory, "output '%s' is never bound", each->declared.name));
            each->node->value.i = number[each - b->arguments.at] = program->arguments.count;
            vec_push(program->memory, program->arguments, each->declared);
            vec_push(b->graph->memory, b->graph->arguments, each->node);
            if (each->bound)
                ir_add_result(b->graph, b->graph->body, each->bound);
        }
    }
    vec_each (size, program->sizes)
        size->argument = size->argument < 0 ? -1 : number[size->argument];
}

/* A record that is updated in place, or an array that a `for` loop has as its state, may only be copied onto itself. */
static void leave_unchanged_outputs(scan_builder *b)
{
    ir_node **results = b->graph->body->results.at;
    for (int i = 0, output = 0; i < b->program->arguments.count; i++) {
        const program_argument *each = &b->program->arguments.at[i];
        if (each->role == SCAN_IN_PLACE && (b->has_for_loops || strchr(each->name, '.')) &&
            is_copy_of(results[output], b->graph->arguments.at[i]))
            results[output] = b->graph->arguments.at[i];
        output += each->role != SCAN_INPUT;
    }
}

static void finish(void *context)
{
    scan_builder *b = context;
    if (b->scopes.count) {
        b->running = vec_last(b->scopes)->opener;
        usage_error("it has no scan_end");
    }
    require_readable_sizes(b);
    list_arguments(b);
    warnings_keep(b);
    if (b->has_for_loops)
        b->graph = copies_trim(b->memory, statements_resolve(b->memory, b->graph), b->program->arguments.at);
    leave_unchanged_outputs(b);
    program_finish(b->memory, b->program, b->graph);
}

scan_status scan_builder_finish(scan_builder *builder, scan_program **out)
{
    if (out)
        *out = NULL;
    if (builder && !builder->status)
        keep_error(builder, out ? error_guard(finish, builder)
                                : error_set(SCAN_ERROR_USAGE, "scan_builder_finish needs a place for the program"));
    scan_status status = scan_builder_status(builder);
    if (status == SCAN_OK && builder && out) {
        *out = builder->program;
        arena_detach(builder->program->memory);
    }
    scan_builder_free(builder);
    return status;
}
