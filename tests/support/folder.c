#include "support/folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[512];

void folder_create(void)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/scanjit-test-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    cr_assert_not_null(mkdtemp(root));
    setenv("SCAN_CACHE_DIR", root, 1);
    setenv("SCAN_MAX_CACHE_MEMORY", "0", 1);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void folder_remove(void)
{
    chmod(root, 0700);
    nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

const char *folder_path(void)
{
    return root;
}

const char *folder_below(const char *name)
{
    static char path[1024];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return path;
}

folder_contents folder_list(const char *pattern)
{
    folder_contents contents = {0};
    glob_t found = {0};
    glob(folder_below(pattern), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        cr_assert_eq(lstat(found.gl_pathv[i], &status), 0);
        contents.files++;
        contents.bytes += status.st_size;
        snprintf(contents.last_path, sizeof contents.last_path, "%s", found.gl_pathv[i]);
    }
    globfree(&found);
    return contents;
}

void file_read(const char *path, file_bytes *out)
{
    int file = open(path, O_RDONLY);
    ssize_t size = file < 0 ? -1 : read(file, out->at, sizeof out->at);
    cr_assert(size >= 0 && (size_t)size < sizeof out->at, "cannot read %s", path);
    out->size = (size_t)size;
    close(file);
}

void file_write(const char *path, const void *bytes, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    cr_assert(file >= 0 && write(file, bytes, size) == (ssize_t)size, "cannot write %s", path);
    close(file);
}
