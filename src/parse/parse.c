/* The public calls that make a program from text. */
#include "parse/translate.h"

#include <string.h>

static void allocate_options(arena *outer, void *out)
{
    arena *memory = arena_new(outer);
    scan_parse_options *options = NEW(memory, scan_parse_options);
    options->memory = memory;
    arena_detach(memory);
    *(scan_parse_options **)out = options;
}

scan_status scan_parse_options_new(scan_parse_options **out)
{
    if (!out)
        return error_set(SCAN_ERROR_USAGE, "%s: out is NULL", __func__);
    *out = NULL;
    return arena_guard(allocate_options, (void *)out);
}

void scan_parse_options_free(scan_parse_options *options)
{
    if (options)
        arena_free(options->memory);
}

typedef struct addition {
    scan_parse_options *options;
    enum { ADD_DEFINE, ADD_FOLDER, ADD_MODULE } kind;
    named_text given;
} addition;

static void add_to_options(void *context)
{
    const addition *a = context;
    arena *memory = a->options->memory;
    named_text copy = {a->kind == ADD_MODULE ? path_normal(memory, a->given.name) : arena_string(memory, a->given.name),
                       arena_substring(memory, a->given.text, a->given.length), a->given.length};
    if (a->kind == ADD_DEFINE)
        vec_push(memory, a->options->defines, copy);
    else if (a->kind == ADD_MODULE)
        vec_push(memory, a->options->modules, copy);
    else
        vec_push(memory, a->options->folders, copy.name);
}

static scan_status add(const char *call, const char *needs, addition a)
{
    if (!a.options || !a.given.name || !*a.given.name || !a.given.text)
        return error_set(SCAN_ERROR_USAGE, "%s needs options and %s", call, needs);
    return error_guard(add_to_options, &a);
}

scan_status scan_parse_options_define(scan_parse_options *options, const char *name, const char *value)
{
    return add(__func__, "a name with a value",
               (addition){options, ADD_DEFINE, {name, value, value ? strlen(value) : 0}});
}

scan_status scan_parse_options_add_import_path(scan_parse_options *options, const char *path)
{
    return add(__func__, "a path", (addition){options, ADD_FOLDER, {path, "", 0}});
}

scan_status scan_parse_options_add_module(scan_parse_options *options, const char *name, const char *text,
                                          size_t length)
{
    return add(__func__, "a name with a text", (addition){options, ADD_MODULE, {name, text, length}});
}

scan_status scan_parse_options_set_program_optional(scan_parse_options *options, bool optional)
{
    if (!options)
        return error_set(SCAN_ERROR_USAGE, "%s needs options", __func__);
    options->program_is_optional = optional;
    return SCAN_OK;
}

typedef struct parse_request {
    const scan_parse_options *options;
    named_text own;
    scan_program **out;
} parse_request;

static void parse_guarded(arena *memory, void *context)
{
    const parse_request *request = context;
    translator t = {.memory = memory, .tree = syntax_read(modules_start(memory, request->options, request->own))};
    t.builder = scan_builder_new(t.tree->name.symbol->name);
    if (!t.builder)
        fail(SCAN_ERROR_MEMORY, "out of memory: the program's builder could not be allocated");
    scan_status status = error_guard(translate_program, &t);
    if (status == SCAN_OK) {
        status = scan_builder_finish(t.builder, request->out);
    } else {
        if (scan_builder_status(t.builder) == SCAN_OK)
            source_add_calls(t.file, t.call, status);
        scan_builder_free(t.builder);
    }
    fail_unless_ok(status);
}

/* `input` is the text or the path, and `what` says which. */
static scan_status parse(const char *call, const char *what, const char *input, parse_request request)
{
    if (request.out)
        *request.out = NULL;
    if (!input || !request.out)
        return error_set(SCAN_ERROR_USAGE, "%s: %s is NULL", call, input ? "out" : what);
    request.own.name = request.own.name ? request.own.name : "<text>";
    return arena_guard(parse_guarded, &request);
}

scan_status scan_program_parse(const char *text, scan_program **out)
{
    return parse(__func__, "the text", text, (parse_request){NULL, {NULL, text, text ? strlen(text) : 0}, out});
}

scan_status scan_program_parse_named(const char *source_name, const char *text, size_t length, scan_program **out)
{
    return parse(__func__, "the text", text, (parse_request){NULL, {source_name, text, length}, out});
}

scan_status scan_program_parse_with(const char *source_name, const char *text, size_t length,
                                    const scan_parse_options *options, scan_program **out)
{
    return parse(__func__, "the text", text, (parse_request){options, {source_name, text, length}, out});
}

scan_status scan_program_parse_file(const char *path, scan_program **out)
{
    return parse(__func__, "the path", path, (parse_request){NULL, {.name = path}, out});
}

scan_status scan_program_parse_file_with(const char *path, const scan_parse_options *options, scan_program **out)
{
    return parse(__func__, "the path", path, (parse_request){options, {.name = path}, out});
}
