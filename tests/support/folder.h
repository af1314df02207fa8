/* A disk cache of the test's own. Each test is a process, so its counters start at 0. */
#ifndef SCAN_TESTS_EMBEDDING_FOLDER_H
#define SCAN_TESTS_EMBEDDING_FOLDER_H

#include <criterion/criterion.h>
#include <inttypes.h>
#include <scanjit/scanjit.h>

/* Every suite's timeout. Criterion's runner leaks when tests with different ones run side by side. */
enum { SUITE_SECONDS = 300 };

/* A suite's init and fini. The first points SCAN_CACHE_DIR at an empty folder, and keeps no idle code in memory, so
 * that each compilation goes to the disk. */
void folder_create(void);
void folder_remove(void);

/* The folder's path, and one below it, which lasts until the next call. */
const char *folder_path(void);
const char *folder_below(const char *name);

typedef struct folder_contents {
    int files;
    int64_t bytes;
    char last_path[1024];
} folder_contents;

/* The files whose names match a shell pattern. */
folder_contents folder_list(const char *pattern);

typedef struct file_bytes {
    size_t size;
    unsigned char at[1 << 16];
} file_bytes;

void file_read(const char *path, file_bytes *out);

/* A file that this creates is private. */
void file_write(const char *path, const void *bytes, size_t size);

#define ASSERT_COUNT(counter, expected)                                                                    \
    cr_assert_eq(scan_cache_count(SCAN_COUNT_##counter), (uint64_t)(expected), "%s is %" PRIu64, #counter, \
                 scan_cache_count(SCAN_COUNT_##counter))

#define ASSERT_OK(call) cr_assert_eq(call, SCAN_OK, "%s", scan_last_error())

#endif
