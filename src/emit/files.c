/* The source and the header, from top to bottom. */
#include "emit/printer.h"
#include "ir/print.h"
#include "runtime/plan.h"

#include <inttypes.h>
#include <string.h>

static void print_argument(text *out, const emit_request *request, int number)
{
    static const char *const roles[] = {[SCAN_INPUT] = "input", [SCAN_OUTPUT] = "output", [SCAN_IN_PLACE] = "in place"};
    const ir_node *argument = request->program->graph->arguments.at[number];
    const array_layout *layout = &request->code->layouts[number];
    text about = {.memory = out->memory};
    text_printf(&about, "%-8s  %s: ", roles[request->program->arguments.at[number].role],
                request->program->arguments.at[number].name);
    ir_print_type(&about, argument);
    for (int i = argument->rank - 1; argument->rank > 1 && i >= 0; i--)
        text_printf(&about, "%s%d", i == argument->rank - 1 ? ", axes from the fastest: " : ", ", layout->order[i]);
    for (int axis = 0; axis < argument->rank; axis++)
        if (!(layout->packed >> axis & 1))
            text_printf(&about, "; any stride on axis %d", axis);
    if (layout->pitch && (layout->pitch - 1) / SCAN_MAX_RANK != number)
        text_printf(&about, " that '%s' has too",
                    request->program->arguments.at[(layout->pitch - 1) / SCAN_MAX_RANK].name);
    text_printf(out, " *   %s\n", comment_text(out->memory, text_string(&about)));
}

/* The arguments' names, none of them twice, each between `before` and a comma. */
static const char *argument_list(source_file *file, const char *before)
{
    printer names = {.memory = file->memory, .names = {.memory = file->memory}};
    text list = {.memory = file->memory};
    fresh_name(&names, arena_format(file->memory, "%s_run_with", file->prefix));
    vec_each (argument, file->request->program->arguments)
        text_printf(&list, "%s%s%s", list.length ? ", " : "", before, fresh_name(&names, argument->name));
    return text_string(&list);
}

static void print_declarations(text *out, source_file *file)
{
    const emit_request *request = file->request;
    const dialect *language = request->language;
    text_printf(out, "%s%s#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", template_types, language->header_includes);
    text_printf(out, "/* Checks the arguments, runs the program, and returns SCAN_OK or a code. The arrays are packed, "
                     "unless this says\n * otherwise:\n");
    for (int number = 0; number < request->program->arguments.count; number++)
        print_argument(out, request, number);
    text_printf(out, " */\nscan_status %s_run(%s);\n\n", file->prefix, argument_list(file, "scan_array "));
    text_printf(out, "/* The same with the arguments in a list, %s. */\n", language->placement_help);
    text_printf(out, "scan_status %s_run_with(const scan_array *args, size_t count, %s);\n\n", file->prefix,
                language->placement);
    text_printf(out, "/* The message of this thread's latest failure. */\nconst char *%s_last_error(void);\n\n",
                file->prefix);
    if (language->is_device)
        text_printf(out, "/* Frees what calls have kept on any device for later ones. */\nvoid %s_release(void);\n\n",
                    file->prefix);
    text_printf(out, "#ifdef __cplusplus\n}\n#endif\n");
}

static source_file begin_file(text *out, const emit_request *request)
{
    arena *memory = out->memory;
    text_printf(out, "/* The program '%s' as %s, from scanjit %s", comment_text(memory, request->program->name),
                request->language->title, scan_version());
    return (source_file){.memory = memory,
                         .request = request,
                         .prefix = emit_prefix(memory, request->program),
                         .kernels = {.memory = memory},
                         .messages = {.memory = memory},
                         .message_numbers = {.memory = memory}};
}

void emit_header(text *out, const emit_request *request)
{
    source_file file = begin_file(out, request);
    text_printf(out, ". */\n#ifndef SCAN_PROGRAM_%s_H\n#define SCAN_PROGRAM_%s_H\n\n", file.prefix, file.prefix);
    print_declarations(out, &file);
    text_printf(out, "\n#endif\n");
}

static void print_default(text *out, const char *macro, int64_t number)
{
    text_printf(out, "#ifndef %s\n#define %s %" PRId64 "\n#endif\n", macro, macro, number);
}

static void print_settings(text *out, const emit_request *request)
{
    const call_code *code = request->code;
    print_default(out, "SCAN_WHILE_LIMIT", code->limits.while_limit);
    print_default(out, "SCAN_MAX_SCRATCH", code->limits.most_scratch_bytes);
    /* Source for a named target is the same whichever machine emits it. */
    bool for_host = strcmp(request->machine->name, "host") == 0;
    print_default(out, "SCAN_TILE_BYTES", for_host ? code->limits.tile_bytes : 256 << 10);
    print_default(out, "SCAN_LAST_CACHE_BYTES", for_host ? code->limits.last_cache_bytes : 32 << 20);
    if (!request->language->is_device) {
        print_default(out, "SCAN_THREADS", request->threads);
        text_printf(out, "#define SCAN_STREAM_ALIGNMENT %d\n", stream_alignment(request->machine, CACHE_LINE_BYTES));
    }
    text_printf(out, "\nenum { SCAN_ARGUMENT_COUNT = %d, SCAN_FACT_WORDS = %zu, SCAN_PLAN_WORDS = %zu };\n\n",
                request->program->arguments.count, call_fact_words(code->signature), plan_words(code));
}

/* A string for each line, since C promises only short ones. */
static void print_kernel_text(text *out, source_file *file)
{
    text whole = {.memory = file->memory};
    print_pieces(&whole, file->request->language->kernel_templates, file, text_string(&file->kernels));
    text_append(&whole, text_string(&file->kernels), file->kernels.length);
    text_printf(out, "static const char *const scan_kernel_text[] = {\n");
    for (const char *at = text_string(&whole); *at;) {
        size_t length = strcspn(at, "\n") + 1;
        text_printf(out, "    %s,\n", string_literal(file->memory, arena_substring(file->memory, at, length)));
        at += length;
    }
    text_printf(out, "    NULL,\n};\n\n");
}

static void print_entry_points(text *out, source_file *file)
{
    const dialect *language = file->request->language;
    const char *prefix = file->prefix;
    text_printf(out, "scan_status %s_run_with(const scan_array *args, size_t count, %s)\n{\n", prefix,
                language->placement);
    text_printf(out, "    return scan_run(&scan_code, %sscan_compute, args, count, %s);\n}\n\n",
                language->kernel_templates[0] ? "scan_kernel_text, " : "", language->placement_names);
    text_printf(out, "scan_status %s_run(%s)\n{\n", prefix, argument_list(file, "scan_array "));
    text_printf(out, "    const scan_array args_[] = {%s};\n", argument_list(file, ""));
    text_printf(out, "    return %s_run_with(args_, SCAN_ARGUMENT_COUNT, %s);\n}\n\n", prefix,
                language->default_placement);
    text_printf(out, "const char *%s_last_error(void)\n{\n    return scan_message;\n}\n", prefix);
    if (language->is_device)
        text_printf(out, "\nvoid %s_release(void)\n{\n    scan_release();\n}\n", prefix);
}

typedef struct recipe_plan {
    const target *machine;
    const recipe_place *places;
} recipe_plan;

static bool is_called_recipe(const ir_node *node, const void *context)
{
    const recipe_plan *plan = context;
    return node->kind == IR_OP && op_has_recipe((ir_op)node->op, plan->machine->math) &&
           plan->places[node->id] != RECIPE_IN_PLACE;
}

static void append_with_own_lines(text *out, const char *code)
{
    int line = 1;
    for (const char *at = text_string(out); *at; at++)
        line += *at == '\n';
    for (size_t length; *code; code += length, line++) {
        length = strcspn(code, "\n") + 1;
        if (strncmp(code, OWN_LINES, length) == 0)
            text_printf(out, "#line %d __BASE_FILE__\n", line + 1);
        else
            text_append(out, code, length);
    }
}

void emit_source(text *out, const emit_request *request)
{
    source_file file = begin_file(out, request);
    text computation = {.memory = file.memory}, code = computation;
    const recipe_place *places = pass_inline_recipes(file.memory, request->loops, request->machine);
    file.shares_recipes =
        ir_region_any(request->loops->body, is_called_recipe, &(recipe_plan){request->machine, places});
    print_computation(&computation, &file);
    text_printf(&code, "/* ---- The program ---- */\n\n");
    print_descriptor(&code, &file);
    if (request->language->kernel_templates[0])
        print_kernel_text(&code, &file);
    else
        text_printf(&code, "%s", text_string(&file.kernels));
    text_append(&code, computation.bytes, computation.length);
    print_entry_points(&code, &file);

    text_printf(out, ", for the target '%s'.\n * Strategy: %s\n * Build it with %s. */\n", request->machine->name,
                comment_text(file.memory, request->strategy), request->language->how_to_build);
    print_declarations(out, &file);
    text_printf(out, "\n/* ---- Support ---- */\n\n");
    print_settings(out, request);
    print_pieces(out, request->language->templates, &file, text_string(&code));
    append_with_own_lines(out, text_string(&code));
}

void emit_worker(text *out, const scan_program *program)
{
    const char *prefix = emit_prefix(out->memory, program);
    text_printf(out, "#define SCAN_RUN_WITH %s_run_with\n%s", prefix, template_worker);
}
