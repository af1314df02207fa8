/* scan_program_tangent and scan_program_adjoint: the new program's arguments, names and outputs. */
#include "transform/derivative.h"

#include "base/text.h"

#include <string.h>

typedef struct request {
    derivation d;
    bool is_adjoint;
    const char *const *names;
    size_t count;
} request;

void refuse_at(const source_origin *origin, const char *message)
{
    if (origin)
        source_fail(origin->file, origin->at, SCAN_ERROR_TYPE, "%s", message);
    fail(SCAN_ERROR_TYPE, "%s", message);
}

ir_node *written_output(const derivation *d, int argument)
{
    int before = 0;
    for (int i = 0; i < argument; i++)
        before += d->from->arguments.at[i].role != SCAN_INPUT;
    return d->from->arguments.at[argument].role == SCAN_INPUT ? NULL : d->cloner.from->body->results.at[before];
}

bool clone_held(ir_cloner *cloner, ir_node *node)
{
    bool is_mark = node->kind == IR_OP && node->op >= OP_RULE && node->op <= OP_HELD;
    if (is_mark)
        cloner->image[node->id] = ir_image(cloner, node->args[0]);
    return is_mark;
}

const char *derived_name(const derivation *d, const ir_node *node)
{
    return node->name ? arena_format(d->to->memory, "%s%s", node->name, d->suffix) : NULL;
}

ir_node *with_name(ir_node *node, const char *name)
{
    if (!node->name && node->kind != IR_CONST)
        node->name = name;
    return node;
}

static bool is_float_input(const scan_program *program, int argument)
{
    return program->arguments.at[argument].role != SCAN_OUTPUT &&
           dtype_is_float(scan_argument_dtype(program, (size_t)argument));
}

/* A record stands for its float fields. */
static void activate(derivation *d, const char *name)
{
    const scan_program *from = d->from;
    size_t length = strlen(name), number;
    bool is_record = false, any = false;
    for (int i = 0; i < from->arguments.count; i++) {
        const char *own = from->arguments.at[i].name;
        if (strncmp(own, name, length) != 0 || own[length] != '.')
            continue;
        is_record = true;
        any = (d->named[i] |= is_float_input(from, i)) || any;
    }
    if (is_record && !any)
        fail(SCAN_ERROR_TYPE, "'%s' cannot be active, because none of its fields is a float input", name);
    if (is_record)
        return;
    fail_unless_ok(scan_argument_find(from, name, &number));
    scan_dtype dtype = scan_argument_dtype(from, number);
    if (!dtype_is_float(dtype))
        fail(SCAN_ERROR_TYPE, "'%s' cannot be active, because it is %s; only floats have derivatives", name,
             scan_dtype_name(dtype));
    if (!is_float_input(from, (int)number))
        fail(SCAN_ERROR_TYPE, "'%s' cannot be active, because it is an output; name the inputs to perturb", name);
    d->named[number] = true;
}

static void require_free_name(const derivation *d, const char *name, const char *of)
{
    bool taken = false;
    size_t length = strlen(name);
    vec_each (argument, d->from->arguments)
        taken = taken || (strncmp(argument->name, name, length) == 0 && strchr(".", argument->name[length]));
    vec_each (size, d->from->sizes)
        taken = taken || strcmp(size->name, name) == 0;
    if (taken)
        fail(SCAN_ERROR_TYPE, "the derivative of '%s' would be called '%s', but '%s' has that name already", of, name,
             d->from->name);
}

static void add_companion(request *r, int number)
{
    derivation *d = &r->d;
    ir_graph *graph = d->cloner.to;
    program_argument declared = d->from->arguments.at[number];
    ir_node model = *graph->arguments.at[number];
    bool is_output = declared.role != SCAN_INPUT && dtype_is_float(model.dtype);
    bool is_read = r->is_adjoint ? is_output : d->named[number],
         is_written = r->is_adjoint ? d->named[number] : is_output;
    if (!is_read && !is_written)
        return;
    model.name = arena_format(d->to->memory, "%s%s", declared.name, d->suffix);
    require_free_name(d, model.name, declared.name);
    declared.name = model.name;
    memset(declared.attributes, 0, sizeof declared.attributes); /* it is another quantity */
    declared.role = !is_written ? SCAN_INPUT : is_read ? SCAN_IN_PLACE : SCAN_OUTPUT;
    declared.is_parameter = false;
    model.value.i = d->to->arguments.count;
    model.is_memory = model.rank || !is_read;
    d->companions[number] = ir_add(graph, &model);
    vec_push(d->to->memory, d->to->arguments, declared);
    vec_push(graph->memory, graph->arguments, d->companions[number]);
}

static void bind_outputs(derivation *d)
{
    ir_graph *graph = d->cloner.to;
    ir_node **values = NEW_ARRAY(d->cloner.scratch, ir_node *, graph->node_count);
    for (int i = 0; i < d->from->arguments.count; i++) {
        values[graph->arguments.at[i]->id] = d->outputs[i];
        if (d->companions[i])
            values[d->companions[i]->id] = d->companion_outputs[i];
    }
    program_restore_call_order(d->to, graph);
    for (int i = 0; i < graph->arguments.count; i++)
        if (d->to->arguments.at[i].role != SCAN_INPUT)
            ir_add_result(graph, graph->body, values[graph->arguments.at[i]->id]);
}

/* The transformations carry and store whatever might be needed, and leave it to the next copy to drop the rest. */
static void project(ir_node *node, void *unused)
{
    (void)unused;
    if (node->kind == IR_LOOP)
        node->loop->marks.projected = node->loop->kind != LOOP_MAP;
}

static void derive(arena *memory, void *context)
{
    request *r = context;
    derivation *d = &r->d;
    int count = d->from->arguments.count;
    d->to = program_derived_from(memory, d->from);
    d->to->name = arena_format(d->to->memory, "%s%s", d->from->name, d->suffix);
    ir_clone_begin(&d->cloner, memory, with_small_arrays_as_scalars(memory, d->from->written), false);
    d->named = NEW_ARRAY(memory, bool, count);
    d->companions = NEW_ARRAY(memory, ir_node *, count);
    d->outputs = NEW_ARRAY(memory, ir_node *, count);
    d->companion_outputs = NEW_ARRAY(memory, ir_node *, count);
    text record = {.memory = d->to->memory};
    for (size_t i = 0; i < r->count; i++) {
        activate(d, r->names[i] ? r->names[i] : "");
        text_printf(&record, "%c%s", i ? ',' : r->is_adjoint ? 'R' : 'L', r->names[i]);
    }
    d->to->nonlinear = d->from;
    d->to->derivation = text_string(&record);
    bool has_float_output = false;
    for (int i = 0; i < count; i++) {
        add_companion(r, i);
        has_float_output = has_float_output || (written_output(d, i) && dtype_is_float(written_output(d, i)->dtype));
    }
    if (!has_float_output)
        fail(SCAN_ERROR_TYPE, "'%s' has no derivative, because none of its outputs is a float", d->from->name);
    find_active(d);
    (r->is_adjoint ? derive_adjoint : derive_tangent)(d);
    bind_outputs(d);
    ir_visit(d->cloner.to->body, project, NULL);
    program_finish(memory, d->to, d->cloner.to);
    arena_detach(d->to->memory);
}

static scan_status derived(const char *call, request r, scan_program **out)
{
    if (out)
        *out = NULL;
    if (!r.d.from || !r.names || !r.count || !out)
        return error_set(SCAN_ERROR_USAGE, "%s needs a program, at least one active name and a place for the result",
                         call);
    scan_status status = arena_guard(derive, &r);
    *out = status == SCAN_OK ? r.d.to : NULL;
    return status;
}

scan_status scan_program_tangent(const scan_program *program, const char *const *active, size_t count,
                                 scan_program **out)
{
    return derived(__func__, (request){{.from = program, .suffix = "_tl"}, false, active, count}, out);
}

scan_status scan_program_adjoint(const scan_program *program, const char *const *active, size_t count,
                                 scan_program **out)
{
    return derived(__func__, (request){{.from = program, .suffix = "_ad"}, true, active, count}, out);
}
