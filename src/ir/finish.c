/* From the graph that the builder or a transformation has made to a program's: nothing dead, every loop named, checks
 * settled. */
#include "ir/clone.h"
#include "ir/program.h"
#include "ir/uses.h"
#include "ir/verify.h"

typedef struct naming {
    scan_program *program;
    int unnamed;
} naming;

/* A loop with no generator is called after the array that it makes, or else numbered. */
static void name_loop(ir_node *node, void *context)
{
    naming *names = context;
    const char *stem = NULL;
    for (int dim = 0; node->kind == IR_LOOP && dim < node->loop->dims; dim++) {
        if (node->loop->names[dim])
            continue;
        bool is_while = node->loop->kind == LOOP_WHILE;
        if (!stem && !is_while && node->result_count)
            stem = node->results[node->result_count - 1]->name;
        if (!stem)
            stem = arena_format(names->program->memory, "%s%d", is_while ? "while" : "loop", ++names->unnamed);
        int axis = node->loop->kind == LOOP_MAP ? dim : -1;
        node->loop->names[dim] = axis < 0 ? stem : arena_format(names->program->memory, "%s_%d", stem, axis);
        ir_index(node, dim)->name = node->loop->names[dim];
    }
}

static void copy_site(ir_node *node, void *context)
{
    scan_program *program = context;
    if (node->kind != IR_CHECK)
        return;
    ir_site *kept = COPY_ARRAY(program->memory, node->site, 1);
    kept->number = -1;
    kept->subject = arena_string(program->memory, kept->subject);
    node->site = kept;
}

static void number_site(ir_node *node, void *context)
{
    scan_program *program = context;
    if (node->kind != IR_CHECK || node->site->number >= 0)
        return;
    ((ir_site *)node->site)->number = program->sites.count;
    vec_push(program->memory, program->sites, node->site);
}

static bool drop_print(ir_cloner *cloner, ir_node *node)
{
    (void)cloner;
    return node->kind == IR_CHECK && node->site->kind == FAULT_PRINT;
}

/* Takes out what is there only for derivatives or for checking mode. */
static ir_graph *graph_to_run(arena *scratch, const scan_program *program)
{
    ir_cloner cloner = {.hook = program->prints ? NULL : drop_print};
    ir_graph marked = *program->written;
    marked.has_only_values = true;
    marked.folds_to_finite = false;
    ir_clone_begin(&cloner, scratch, &marked, false);
    return ir_simplified(program->memory, ir_clone_finish(&cloner));
}

void program_finish(arena *scratch, scan_program *program, const ir_graph *made)
{
    /* The first copy folds the branches around passes, which lets the second merge and drop more. */
    program->written = ir_simplified(program->memory, ir_simplified(scratch, made));
    ir_visit(program->written->body, name_loop, &(naming){.program = program});
    ir_visit(program->written->body, copy_site, program);
    program->graph = graph_to_run(scratch, program);
    const char *fault = ir_verify(scratch, program->graph);
    if (fault)
        fail(SCAN_ERROR_INTERNAL, "'%s' has become a faulty program: %s", program->name, fault);
    program_settle_checks(program);
    ir_visit(program->graph->body, number_site, program);
    vec_each (violation, program->violations)
        number_site((ir_node *)violation->check, program);
    program_describe(program->memory, program, true);
}

static void release_program(void *program)
{
    scan_program_free(program);
}

scan_program *program_derived_from(arena *parent, const scan_program *source)
{
    arena *memory = arena_new(parent);
    scan_program *program = NEW(memory, scan_program);
    arena_defer(memory, release_program, program_share(source));
    program->memory = memory;
    program->name = source->name;
    program->file = source->file;
    program->warnings = source->warnings;
    atomic_init(&program->owners, 1);
    vec_each (argument, source->arguments)
        vec_push(memory, program->arguments, *argument);
    vec_each (size, source->sizes)
        vec_push(memory, program->sizes, *size);
    return program;
}

void program_restore_call_order(scan_program *program, ir_graph *graph)
{
    ir_nodes *nodes = &graph->arguments;
    ir_node **old_nodes = COPY_ARRAY(graph->memory, nodes->at, nodes->count);
    const program_argument *old = COPY_ARRAY(graph->memory, program->arguments.at, nodes->count);
    for (int group = 0, next = 0; group < 3; group++) {
        for (int i = 0; i < nodes->count; i++) {
            if (group != (old[i].is_parameter ? 2 : old[i].role == SCAN_OUTPUT))
                continue;
            program->arguments.at[next] = old[i];
            (nodes->at[next] = old_nodes[i])->value.i = next;
            next++;
        }
    }
    vec_each (size, program->sizes)
        size->argument = size->argument < 0 ? -1 : (int)old_nodes[size->argument]->value.i;
}
