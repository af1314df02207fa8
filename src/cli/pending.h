/* Replaces files all or nothing: each is written under a temporary name, and renamed when all are complete. */
#ifndef SCAN_CLI_PENDING_H
#define SCAN_CLI_PENDING_H

#include "base/arena.h"

#include <stdio.h>

typedef struct pending_file {
    const char *name;             /* as the user gave it */
    const char *path, *temporary; /* absolute; `temporary` is NULL once it has been renamed */
    FILE *stream;                 /* open on `temporary` */
} pending_file;

typedef VEC(pending_file) pending_files;

/* Starts the replacement of the file `name`. It keeps that file's permissions, and follows a symbolic link. */
pending_file pending_add(arena *memory, pending_files *files, const char *name);
void pending_commit(pending_files *files);

/* Removes whatever was not committed. It cannot fail. */
void pending_discard(pending_files *files);

#endif
