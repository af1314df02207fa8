/* Replaces files all or nothing: each is written under a temporary name, and renamed when all are complete. */
#ifndef SCAN_CLI_STAGING_H
#define SCAN_CLI_STAGING_H

#include "base/arena.h"

#include <stdio.h>

typedef struct staged_file {
    const char *name;             /* as the user gave it */
    const char *path, *temporary; /* absolute; `temporary` is NULL once it has been renamed */
    FILE *stream;                 /* open on `temporary` */
} staged_file;

typedef VEC(staged_file) staging;

/* Starts the replacement of the file `name`. It keeps that file's permissions, and follows a symbolic link. */
staged_file staging_add(arena *memory, staging *files, const char *name);
void staging_commit(staging *files);

/* Removes whatever was not committed. It cannot fail. */
void staging_discard(staging *files);

#endif
