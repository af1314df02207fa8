/* Replaces files all or nothing: each is written under a temporary name, and renamed when all are complete. */
#include "base/file.h"
#include "cli/job.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check(bool succeeded, const char *name)
{
    if (!succeeded)
        fail(SCAN_ERROR_IO, "cannot write %s: %s", name, strerror(errno));
}

static mode_t permissions_for(const char *name)
{
    struct stat old;
    if (stat(name, &old) == 0) {
        if (!S_ISREG(old.st_mode))
            fail(SCAN_ERROR_IO, "cannot write %s: it is not a regular file", name);
        check(access(name, W_OK) == 0, name);
        return old.st_mode & 0777;
    }
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static void close_stream(void *stream)
{
    fclose(stream);
}

typedef struct unfinished {
    const char *temporary;
    const struct unfinished *older;
} unfinished;

static const unfinished *volatile newest;

static void remove_unfinished(int number)
{
    for (const unfinished *each = newest; each; each = each->older)
        unlink(each->temporary);
    signal(number, SIG_DFL);
    raise(number);
}

static void forget_unfinished(void *unused)
{
    (void)unused;
    newest = NULL;
}

/* A long run is often interrupted, and its hidden file may be large. */
static void remove_on_signals(arena *memory, const char *temporary)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    unfinished *added = NEW(memory, unfinished);
    *added = (unfinished){temporary, newest};
    arena_defer(memory, forget_unfinished, NULL);
    newest = added;
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], remove_unfinished) == SIG_IGN)
            signal(endings[i], SIG_IGN);
}

replacement replace_begin(job *work, const char *name)
{
    arena *memory = work->memory;
    mode_t permissions = permissions_for(name);
    char resolved[PATH_MAX], folder[PATH_MAX];
    const char *target = realpath(name, resolved) ? resolved : name;
    check(realpath(dirname(arena_string(memory, target)), folder) != NULL, name);
    replacement file = {.name = name,
                        .path = arena_format(memory, "%s/%s", folder, basename(arena_string(memory, target))),
                        .temporary = arena_format(memory, "%s/.scanjit-XXXXXX", folder)};
    int descriptor = mkstemp(file.temporary);
    check(descriptor >= 0, name);
    file_remove_with(memory, file.temporary);
    remove_on_signals(memory, file.temporary);
    check((file.stream = fdopen(descriptor, "wb")) != NULL, name);
    arena_defer(memory, close_stream, file.stream);
    /* Some file systems have no permissions, and that is no reason to lose the results. */
    (void)fchmod(descriptor, permissions);
    vec_push(memory, work->replacements, file);
    return file;
}

void replace_commit(const job *work)
{
    vec_each (file, work->replacements)
        check(fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0, file->name);
    vec_each (file, work->replacements) {
        check(rename(file->temporary, file->path) == 0, file->name);
        *file->temporary = '\0'; /* nothing is left to remove */
    }
}
