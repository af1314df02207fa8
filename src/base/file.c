#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_file(void *file)
{
    close((int)(intptr_t)file);
}

int file_close_with(arena *memory, int file)
{
    if (file >= 0) /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never used as an address */
        arena_defer(memory, close_file, (void *)(intptr_t)file);
    return file;
}

static void remove_file(void *path)
{
    remove(path);
}

char *file_remove_with(arena *memory, char *path)
{
    arena_defer(memory, remove_file, path);
    return path;
}

bytes file_read_all(arena *memory, int file)
{
    struct stat status;
    size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0, done = 0;
    char *contents = arena_alloc(memory, size + 1, 1);
    for (ssize_t got = 1; got > 0 && done < size; done += got > 0 ? (size_t)got : 0)
        got = TEMP_FAILURE_RETRY(pread(file, contents + done, size - done, (off_t)done));
    return (bytes){contents, done};
}

bool file_may_have_size(size_t size)
{
    struct rlimit most;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &most) != 0 || size <= most.rlim_cur;
}

bool file_write_all(int file, bytes contents)
{
    ssize_t written = file_may_have_size(contents.size) ? 1 : -1;
    for (size_t done = 0; written > 0 && done < contents.size; done += (size_t)written)
        written = TEMP_FAILURE_RETRY(write(file, (const char *)contents.data + done, contents.size - done));
    return written > 0;
}
