/* The builder's lifetime, its first error, and the recording and running of steps. */
#include "base/limit.h"
#include "base/memory.h"
#include "builder/builder.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct creation {
    scan_builder *builder;
    const char *name;
} creation;

static void create(void *context)
{
    scan_builder *b = ((creation *)context)->builder;
    const char *name = ((creation *)context)->name;
    if (!name || !*name)
        usage_error("scan_builder_new: a program needs a name");
    b->memory = arena_new(NULL);
    b->names.memory = b->elements.memory = b->memory;
    b->nesting_limit = limit_value(LIMIT_NESTING);
    b->graph = ir_graph_new(b->memory, false);
    b->graph->folds_to_finite = true;
    arena *kept = arena_new(b->memory); /* detached when the program is finished */
    b->program = NEW(kept, scan_program);
    b->program->memory = kept;
    b->program->name = arena_string(kept, name);
    atomic_init(&b->program->owners, 1);
}

scan_builder *scan_builder_new(const char *program_name)
{
    scan_builder *b = memory_try(sizeof *b);
    if (b) {
        *b = (scan_builder){0};
        keep_error(b, error_guard(create, &(creation){b, program_name}));
    }
    return b;
}

void scan_builder_free(scan_builder *builder)
{
    if (builder)
        arena_free(builder->memory);
    free(builder);
}

scan_status scan_builder_status(const scan_builder *builder)
{
    if (!builder)
        return error_set(SCAN_ERROR_MEMORY, "out of memory: there is no builder");
    return builder->status ? error_set(builder->status, "%s", builder->message) : SCAN_OK;
}

void keep_error(scan_builder *b, scan_status status)
{
    if (status == SCAN_OK || b->status)
        return;
    const step *cause = b->running;
    if (cause && cause->origin) {
        if (!b->here.file)
            error_set(status, "%s: %s", cause->call, error_message());
        source_error(cause->origin->file, cause->origin->at, status, error_message());
        source_add_calls(cause->origin->file, cause->origin->call, status);
    } else if (cause) {
        error_set(status, "%s (builder call %d of '%s'): %s", cause->call, cause->call_number, b->program->name,
                  error_message());
    }
    snprintf(b->message, sizeof b->message, "%s", error_message());
    b->status = status;
}

static void append_and_run(void *context)
{
    step *model = context;
    scan_builder *b = model->builder;
    model->origin = present_origin(b);
    b->running = model;
    if (model->count < 0 || (model->count > 0 && !model->operands))
        usage_error("it needs a list of values and their count");
    for (int i = 0; i < model->count; i++)
        if (model->operands[i] && model->operands[i]->builder != b)
            usage_error("operand %d belongs to another builder", i + 1);
    if (b->steps.count >= b->graph->node_limit)
        limit_exceeded(LIMIT_NODES);
    step *recorded = COPY_ARRAY(b->memory, model, 1);
    recorded->operands = model->count ? COPY_ARRAY(b->memory, model->operands, model->count) : NULL;
    recorded->name = arena_string(b->program->memory, model->name);
    recorded->number = b->steps.count;
    vec_push(b->memory, b->steps, recorded);
    while (b->next_step < b->steps.count) {
        b->running = b->steps.at[b->next_step++];
        b->graph->origin = b->running->origin;
        b->function = NULL;
        b->running->run(b, b->running);
    }
}

step *record(scan_builder *b, step model)
{
    for (int i = 0; !b && model.operands && i < model.count; i++)
        b = model.operands[i] ? model.operands[i]->builder : NULL;
    if (!b || b->status)
        return NULL;
    model.builder = b;
    model.call = b->pattern ? b->pattern : model.call;
    model.call_number = b->calls += !b->pattern;
    keep_error(b, error_guard(append_and_run, &model));
    b->running = NULL;
    return b->status ? NULL : vec_last(b->steps);
}

static void run_refusal(scan_builder *b, step *self)
{
    (void)b;
    usage_error("%s", self->name);
}

step *refuse(scan_builder *b, step *operand, const char *call, const char *message)
{
    return record(b, (step){.call = call, .run = run_refusal, .name = message, OPERANDS(operand)});
}

value *operand(scan_builder *b, const step *self, int which)
{
    const step *given = which < self->count ? self->operands[which] : NULL;
    if (!given)
        usage_error("operand %d is NULL", which + 1);
    if (!given->result)
        usage_error("%s", given->refusal ? given->refusal : "an output cannot be read; only scan_bind takes it");
    if (!ir_encloses(given->result->home, b->graph->current))
        usage_error("the value from %s (%s) is used outside the loop or branch that it belongs to", given->call,
                    given->origin ? arena_format(b->memory, "%s:%d", given->origin->file->name, given->origin->at.line)
                                  : arena_format(b->memory, "builder call %d", given->call_number));
    return given->result;
}

value *array_operand(scan_builder *b, const step *self, int which)
{
    value *array = operand(b, self, which);
    if (array->rank == 0)
        type_error("an array is needed here, but %s is a scalar", array->name ? describe_array(b, array) : "this");
    return array;
}

ir_node *index_operand(scan_builder *b, const step *self, int which, const char *what)
{
    value *index = operand(b, self, which);
    if (index->rank || !dtype_is_integer(index->type.dtype))
        type_error("%s must be an integer scalar, not %s", what, index->rank ? "an array" : describe_type(index->type));
    return ir_cast(b->graph, index->node, SCAN_I64);
}

ir_node *condition_operand(scan_builder *b, const step *self, int which)
{
    value *condition = operand(b, self, which);
    if (condition->rank)
        type_error("a condition must be a bool scalar, not an array; select() works element by element");
    if (condition->type.dtype != SCAN_BOOL)
        type_error("a condition must be a bool, not %s", describe_type(condition->type));
    return condition->node;
}

static void run_named(scan_builder *b, step *self)
{
    (void)b;
    value *named = self->operands[0]->result;
    if (named && !named->name)
        named->name = self->name;
    if (named && named->node && !named->node->name)
        named->node->name = self->name;
}

scan_value scan_named(scan_value value, const char *name)
{
    return RECORD(NULL, run_named, .name = name, OPERANDS(value)) ? value : NULL;
}

int scan_rank(scan_value value)
{
    return value && !value->builder->status && value->result ? value->result->rank : -1;
}
