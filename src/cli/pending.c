#include "cli/pending.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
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

pending_file pending_add(arena *memory, pending_files *files, const char *name)
{
    mode_t permissions = permissions_for(name);
    char resolved[PATH_MAX], folder[PATH_MAX];
    const char *target = realpath(name, resolved) ? resolved : name;
    check(realpath(dirname(arena_string(memory, target)), folder) != NULL, name);
    const char *path = arena_format(memory, "%s/%s", folder, basename(arena_string(memory, target)));
    char *temporary = arena_format(memory, "%s/.scanjit-XXXXXX", folder);
    vec_push(memory, *files, (pending_file){.name = name, .path = path});

    pending_file *file = &vec_last(*files);
    int descriptor = mkstemp(temporary);
    check(descriptor >= 0, name);
    file->temporary = temporary;
    file->stream = fdopen(descriptor, "wb");
    check(file->stream != NULL, name);
    /* Some file systems have no permissions, and that is no reason to lose the results. */
    (void)fchmod(descriptor, permissions);
    return *file;
}

void pending_commit(pending_files *files)
{
    vec_each (file, *files)
        check(fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0, file->name);
    vec_each (file, *files) {
        check(rename(file->temporary, file->path) == 0, file->name);
        file->temporary = NULL;
    }
}

void pending_discard(pending_files *files)
{
    vec_each (file, *files) {
        if (file->stream)
            fclose(file->stream);
        if (file->temporary)
            unlink(file->temporary);
    }
    files->count = 0;
}
