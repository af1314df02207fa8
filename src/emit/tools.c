/* Other programs, and the files that pass to and from them. */
#include "base/log.h"
#include "emit/load.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int tool_run(char *const *words, int input, int output)
{
    posix_spawn_file_actions_t files;
    pid_t child = 0;
    int error = posix_spawn_file_actions_init(&files), status = 0;
    if (!error) {
        error = input < 0 ? posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
                          : posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
        error = error ? error : posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
        error = error ? error : posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
        error = error ? error : posix_spawnp(&child, words[0], &files, NULL, words, environ);
        posix_spawn_file_actions_destroy(&files);
    }
    if (error) {
        errno = error;
        return -1;
    }
    /* If the application reaps its children itself, the status is lost, and what the tool has left must tell. */
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static bool write_all(int file, bytes contents)
{
    for (size_t done = 0; done < contents.size;) {
        ssize_t written = write(file, (const char *)contents.data + done, contents.size - done);
        if (written <= 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

int tool_memory_file(bytes contents)
{
    int file = memfd_create("scanjit", MFD_CLOEXEC);
    if (file >= 0 && write_all(file, contents))
        return file;
    int error = errno;
    if (file >= 0)
        close(file);
    fail(SCAN_ERROR_IO, "cannot make a temporary file in memory: %s", strerror(error));
}

bytes tool_read_all(arena *memory, int file)
{
    struct stat status;
    size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0, done = 0;
    char *contents = arena_alloc(memory, size + 1, 1);
    for (ssize_t got = 1; got > 0 && done < size; done += got > 0 ? (size_t)got : 0)
        got = pread(file, contents + done, size - done, (off_t)done);
    return (bytes){contents, done};
}

typedef struct build {
    arena *memory;
    const char *before, *after, *source;
    const char *source_path, *result_path;
    int log, file;
    bytes result;
    const char *printed;
} build;

static char **words_of(const build *b)
{
    VEC(char *) words = {0};
    const char *middle[] = {b->source_path, "-o", b->result_path};
    for (int side = 0; side < 2; side++) {
        char *rest = arena_string(b->memory, side ? b->after : b->before);
        for (char *word; (word = strsep(&rest, " \t"));)
            if (*word)
                vec_push(b->memory, words, word);
        for (int i = 0; side == 0 && i < COUNT_OF(middle); i++)
            vec_push(b->memory, words, arena_string(b->memory, middle[i]));
    }
    vec_push(b->memory, words, NULL);
    return words.at;
}

static void run_build(void *context)
{
    build *b = context;
    b->file = open(b->source_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (b->file < 0 || !write_all(b->file, (bytes){b->source, strlen(b->source)}))
        fail(SCAN_ERROR_IO, "cannot write %s: %s", b->source_path, strerror(errno));
    close(b->file);
    b->file = -1;
    b->log = tool_memory_file((bytes){0});
    char **words = words_of(b);
    int status = tool_run(words, -1, b->log);
    if (status == -1) {
        b->printed = arena_format(b->memory, "cannot start '%s': %s", words[0], strerror(errno));
        return;
    }
    b->printed = tool_read_all(b->memory, b->log).data;
    if (status == 0 && (b->file = open(b->result_path, O_RDONLY | O_CLOEXEC)) >= 0)
        b->result = tool_read_all(b->memory, b->file);
}

bytes tool_build(arena *memory, const char *before, const char *after, const char *suffix, const char *source,
                 const char **printed)
{
    const char *base = getenv("TMPDIR");
    char *folder = arena_format(memory, "%s/scanjit-XXXXXX", base && *base ? base : "/tmp");
    char *source_path = arena_format(memory, "%s/program%s", folder, suffix);
    char *result_path = arena_format(memory, "%s/built", folder);
    if (!mkdtemp(folder))
        fail(SCAN_ERROR_IO, "cannot make the folder %s: %s", folder, strerror(errno));
    memcpy(source_path, folder, strlen(folder)); /* NOLINT(bugprone-not-null-terminated-result) */
    memcpy(result_path, folder, strlen(folder)); /* NOLINT(bugprone-not-null-terminated-result) */
    build b = {memory, before, after, source, source_path, result_path, .log = -1, .file = -1, .printed = ""};
    double started = seconds_now();
    scan_status status = error_guard(run_build, &b);
    if (b.log >= 0)
        close(b.log);
    if (b.file >= 0)
        close(b.file);
    unlink(source_path);
    unlink(result_path);
    rmdir(folder);
    fail_unless_ok(status);
    log_line("'%s' took %.0f ms", before, 1e3 * (seconds_now() - started));
    *printed = b.printed;
    return b.result;
}
