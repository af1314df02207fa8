/* Other programs, and the files that pass to and from them. */
#include "base/log.h"
#include "emit/load.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int tool_run(const char *const *words, int input, int output)
{
    posix_spawn_file_actions_t files;
    pid_t child = 0;
    int error = posix_spawn_file_actions_init(&files), status = 0;
    if (!error) {
        error = input < 0 ? posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
                          : posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
        error = error ? error : posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
        error = error ? error : posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
        error = error ? error : posix_spawnp(&child, words[0], &files, NULL, (char *const *)words, environ);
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

int tool_memory_file(bytes contents)
{
    int file = memfd_create("scanjit", MFD_CLOEXEC);
    if (file >= 0 && file_write_all(file, contents))
        return file;
    int error = errno;
    if (file >= 0)
        close(file);
    fail(SCAN_ERROR_IO, "cannot make a temporary file in memory: %s", strerror(error));
}

bytes tool_build(arena *memory, const char *before, const char *after, const char *suffix, const char *source,
                 const char **printed)
{
    double started = seconds_now();
    arena *files = arena_new(memory);
    char *folder = arena_format(files, "%s/scanjit-XXXXXX", variable_or("TMPDIR", "/tmp"));
    if (!mkdtemp(folder))
        fail(SCAN_ERROR_IO, "cannot make the folder %s: %s", folder, strerror(errno));
    file_remove_with(files, folder);
    char *source_path = file_remove_with(files, arena_format(files, "%s/program%s", folder, suffix));
    char *result_path = file_remove_with(files, arena_format(files, "%s/built", folder));
    int file = file_close_with(files, open(source_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file < 0 || !file_write_all(file, (bytes){source, strlen(source)}))
        fail(SCAN_ERROR_IO, "cannot write %s: %s", source_path, strerror(errno));

    string_list words = text_split(files, before, " \t"), last_words = text_split(files, after, " \t");
    vec_push(files, words, source_path);
    vec_push(files, words, "-o");
    vec_push(files, words, result_path);
    vec_each (each, last_words)
        vec_push(files, words, *each);
    vec_push(files, words, NULL);
    int log = file_close_with(files, tool_memory_file((bytes){0})), status = tool_run(words.at, -1, log);
    *printed = status == -1 ? arena_format(memory, "cannot start '%s': %s", words.at[0], strerror(errno))
                            : file_read_all(memory, log).data;
    file = status == 0 ? file_close_with(files, open(result_path, O_RDONLY | O_CLOEXEC)) : -1;
    bytes result = file >= 0 ? file_read_all(memory, file) : (bytes){0};
    arena_free(files);
    log_line("'%s' took %.0f ms", before, 1e3 * (seconds_now() - started));
    return result;
}
