/* The public calls that make a program from text. */
#include "base/limit.h"
#include "base/text.h"
#include "parse/translate.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 16384 };

typedef struct parse_request {
    source file;
    int descriptor; /* to read the text from, if `file` has none */
    scan_program **out;
} parse_request;

static scan_status refuse_file(const char *path)
{
    return error_set(SCAN_ERROR_IO, "cannot read '%s': %s", path, strerror(errno));
}

/* Reads to the end rather than asking for the size, so that pipes work. Stops soon after `most` bytes. */
static void read_text(arena *memory, parse_request *request, size_t most)
{
    text contents = {.memory = memory};
    char *chunk = arena_alloc(memory, READ_BYTES, 1);
    for (ssize_t got; contents.length <= most && (got = read(request->descriptor, chunk, READ_BYTES));) {
        if (got > 0)
            text_append(&contents, chunk, (size_t)got);
        else if (errno != EINTR)
            fail_unless_ok(refuse_file(request->file.name));
    }
    request->file.text = text_string(&contents);
    request->file.length = contents.length;
}

static void parse_guarded(arena *memory, void *context)
{
    parse_request *request = context;
    size_t most = (size_t)limit_value(LIMIT_TEXT);
    if (!request->file.text)
        read_text(memory, request, most);
    if (request->file.length > most)
        limit_exceeded(LIMIT_TEXT);

    translator t = {.memory = memory, .file = &request->file, .tree = syntax_read(memory, &request->file)};
    t.builder = scan_builder_new(t.tree->name.symbol->name);
    if (!t.builder)
        fail(SCAN_ERROR_MEMORY, "out of memory: the program's builder could not be allocated");
    scan_status status = error_guard(translate_program, &t);
    if (status == SCAN_OK) {
        status = scan_builder_finish(t.builder, request->out);
    } else {
        source_add_calls(t.call, status);
        scan_builder_free(t.builder);
    }
    fail_unless_ok(status);
}

static scan_status check_pointers(const char *call, const char *what, const void *input, scan_program **out)
{
    if (out)
        *out = NULL;
    if (!input || !out)
        return error_set(SCAN_ERROR_USAGE, "%s: %s is NULL", call, input ? "out" : what);
    return SCAN_OK;
}

scan_status scan_program_parse_named(const char *source_name, const char *text, size_t length, scan_program **out)
{
    scan_status status = check_pointers(__func__, "the text", text, out);
    parse_request request = {.file = {source_name ? source_name : "<text>", text, length}, .out = out};
    return status ? status : arena_guard(parse_guarded, &request);
}

scan_status scan_program_parse(const char *text, scan_program **out)
{
    scan_status status = check_pointers(__func__, "the text", text, out);
    return status ? status : scan_program_parse_named(NULL, text, strlen(text), out);
}

scan_status scan_program_parse_file(const char *path, scan_program **out)
{
    scan_status status = check_pointers(__func__, "the path", path, out);
    if (status)
        return status;
    parse_request request = {.file = {.name = path}, .descriptor = open(path, O_RDONLY | O_CLOEXEC), .out = out};
    if (request.descriptor < 0)
        return refuse_file(path);
    status = arena_guard(parse_guarded, &request);
    close(request.descriptor);
    return status;
}
