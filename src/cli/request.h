/* The command line. */
#ifndef SCAN_CLI_REQUEST_H
#define SCAN_CLI_REQUEST_H

#include "base/arena.h"

#include <scanjit/scanjit.h>

typedef enum command {
    COMMAND_RUN,
    COMMAND_CHECK,
    COMMAND_EXPLAIN,
    COMMAND_EMIT,
    COMMAND_RULES,
    COMMAND_TUNE,
    COMMAND_CACHE,
    COMMAND_NONE /* the help or the version has been printed, and nothing is left to do */
} command;

typedef struct assignment {
    const char *name, *value;
} assignment;

typedef struct request {
    command command;
    const char *operand; /* the program's file, or what to do with the cache */
    VEC(assignment) assignments;
    VEC(const char *) inputs;
    const char *strategy, *target, *language, *output; /* NULL if not given */
    scan_backend backend;
    scan_order order;
    bool has_order, json;
    int threads;
    double seconds;
} request;

/* Fails with SCAN_ERROR_USAGE. */
request request_parse(arena *memory, int argc, char **argv);

bool ends_with(const char *path, const char *suffix);

#endif
