/* A failed call as files: the program's texts, each input as .npy, and a shell script with the command that runs them.
 */
#include "base/file.h"
#include "base/npy.h"
#include "driver/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct saving {
    const failed_call *call;
    const char *parent;
    char cause[ERROR_MESSAGE_BYTES];
    arena *memory;
    char *folder;
    text command;
} saving;

static void save_file(const saving *s, const char *name, bytes head, bytes rest)
{
    const char *path = arena_format(s->memory, "%s/%s", s->folder, name);
    arena *open_file = arena_new(s->memory);
    int file = file_close_with(open_file, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file < 0 || !file_may_have_size(head.size + rest.size) || !file_write_all(file, head) ||
        !file_write_all(file, rest))
        fail(SCAN_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    arena_free(open_file);
}

static void save_text(const saving *s, const char *name, const char *contents)
{
    save_file(s, name, (bytes){contents, strlen(contents)}, (bytes){0});
}

static const char *for_shell(arena *memory, const char *word)
{
    return arena_format(memory, "'%s'", text_replace(memory, word, '\'', "'\\''"));
}

static void add_word(saving *s, const char *flag, const char *word)
{
    text_printf(&s->command, " \\\n  %s%s", flag, word ? for_shell(s->memory, word) : "");
}

static void free_program(void *program)
{
    scan_program_free(program);
}

/* Gives the program whose arguments have the names that the command will know. */
static const scan_program *save_program(saving *s)
{
    const scan_program *program = s->call->program;
    text records = {.memory = s->memory};
    emit_records(&records, program);
    const char *name = NULL;
    for (const char *at = records.bytes; at < records.bytes + records.length; at += strlen(at) + 1) {
        if (*at == 'N' && !name)
            add_word(s, "./", at + 1);
        if (*at == 'N')
            name = at + 1;
        else if (*at == 'A')
            add_word(s, "--order f --add-axis ", at + 1);
        else if (*at != 'T')
            add_word(s, *at == 'L' ? "--tangent " : "--adjoint ", at + 1);
        else
            save_text(s, name ? name : "program.scan", at + 1);
    }
    if (name)
        return program;
    add_word(s, "program.scan", NULL);
    scan_program *printed;
    fail_unless_ok(scan_program_parse(records.bytes + 1, &printed));
    arena_defer(s->memory, free_program, printed);
    return printed;
}

static void save_input(saving *s, const char *name, const scan_array *array)
{
    int64_t strides[SCAN_MAX_RANK];
    bool fortran = array->rank > 1 && layout_of(array, s->call->settings->order).order[array->rank - 1] == 0;
    int64_t count = array_dense_strides(
        array, layout_packed(array->rank, fortran ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C).order, strides);
    size_t size = (size_t)(count * dtype_bytes(array->dtype));
    arena *memory = arena_new(s->memory);
    scan_array dense = {arena_alloc(memory, size, 1), array->dtype, array->rank, array->shape, strides};
    array_copy(&dense, array);
    save_file(s, arena_format(memory, "%s.npy", name), npy_header(memory, &dense, fortran), (bytes){dense.data, size});
    add_word(s, "", arena_format(memory, "%s=%s.npy", name, name));
    arena_free(memory);
}

static void save_arguments(saving *s, const scan_program *named)
{
    const scan_program *program = s->call->program;
    bool *is_given = NEW_ARRAY(s->memory, bool, program->sizes.count + 1) + 1;
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        const call_parameter *declared = &program->signature.parameters[i];
        if (!declared->is_read)
            continue;
        save_input(s, scan_argument_name(named, i), &s->call->args[i]);
        is_given[declared->size] = true;
        for (int axis = 0; axis < declared->rank; axis++)
            is_given[declared->axes[axis].size] = true;
    }
    for (int i = 0; i < program->sizes.count; i++)
        if (!is_given[i])
            add_word(s, "", arena_format(s->memory, "%s=%" PRId64, program->sizes.at[i].name, s->call->sizes[i]));
}

static void save(arena *memory, void *context)
{
    saving *s = context;
    const settings *chosen = s->call->settings;
    s->memory = s->command.memory = memory;
    mkdir(s->parent, 0777);
    s->folder = arena_format(memory, "%s/%s-XXXXXX", s->parent, emit_prefix(memory, s->call->program));
    if (!mkdtemp(s->folder))
        fail(SCAN_ERROR_IO, "cannot make a folder in %s: %s", s->parent, strerror(errno));
    text_printf(&s->command, "# Replays a call that failed. More options for 'scanjit run' may follow.\n"
                             "cd \"$(dirname \"$0\")\" && exec scanjit run");
    save_arguments(s, save_program(s));
    if (s->call->checks)
        add_word(s, "--check", NULL);
    else if (*chosen->strategy)
        add_word(s, "--strategy ", chosen->strategy);
    if (chosen->machine->math & MATH_SLEEF)
        add_word(s, "--sleef-math", NULL);
    add_word(s, "\"$@\"\n", NULL);
    save_text(s, "replay.sh", text_string(&s->command));
    error_set(SCAN_OK, "%s\n  the call is saved; to replay it: sh %s", s->cause,
              for_shell(memory, arena_format(memory, "%s/replay.sh", s->folder)));
}

void replay_save(const failed_call *call, const char *folder)
{
    saving s = {.call = call, .parent = folder};
    snprintf(s.cause, sizeof s.cause, "%s", error_message());
    if (arena_guard(save, &s) != SCAN_OK)
        error_set(SCAN_OK, "%s\n  the call could not be saved: %s", s.cause, error_message());
}
