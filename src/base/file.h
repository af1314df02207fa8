/* Whole files, by their descriptors. */
#ifndef SCAN_BASE_FILE_H
#define SCAN_BASE_FILE_H

#include "base/arena.h"

typedef struct bytes {
    const void *data;
    size_t size;
} bytes;

/* The arena closes the file, unless it is -1; or removes the file or empty folder. Both return their argument. */
int file_close_with(arena *memory, int file);
char *file_remove_with(arena *memory, char *path);

/* As much as can be read of a file, with a zero byte after it. */
bytes file_read_all(arena *memory, int file);

/* Both set errno if they give false. A size past the process's limit is refused, since trying would raise SIGXFSZ. */
bool file_may_have_size(size_t size);
bool file_write_all(int file, bytes contents);

#endif
