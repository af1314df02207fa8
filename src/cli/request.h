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
    COMMAND_VERIFY,
    COMMAND_CACHE,
    COMMAND_NONE /* the help or the version has been printed, and nothing is left to do */
} command;

typedef struct assignment {
    const char *name, *value;
} assignment;

/* Indices of a dimension, as in a subscript. A negative one counts from the end. */
typedef struct selection {
    const char *text, *name;
    int64_t first, end, step; /* `end` is INT64_MAX if it is left out */
    bool is_index, is_used;
} selection;

typedef struct request {
    command command;
    const char *operand; /* the program's file, or what to do with the cache */
    VEC(assignment) assignments, defines, dimensions;
    VEC(assignment) transforms; /* a flag's name and its value, in the order given */
    VEC(selection) selections;
    const char *line; /* the whole of it, for a file's history */
    VEC(const char *) ignored_coordinates, inputs, folders;
    const char *strategy, *target, *language, *output, *depfile; /* NULL if not given */
    scan_backend backend;
    scan_order order;
    bool has_order, joins, json, sleef_math, strict, check;
    int threads;
    double seconds, slab_bytes;
} request;

/* Fails with SCAN_ERROR_USAGE. */
request request_parse(arena *memory, int argc, char **argv);

bool request_ignores(const request *asked, const char *coordinate);
bool ends_with(const char *path, const char *suffix);

/* ---- help.c: what each subcommand and flag is, for the parser and for --help. ---- */

typedef enum flag {
    FLAG_INPUT,
    FLAG_JOIN,
    FLAG_DIM,
    FLAG_SELECT,
    FLAG_IGNORE,
    FLAG_SLAB,
    FLAG_OUTPUT,
    FLAG_DEFINE,
    FLAG_FOLDER,
    FLAG_STRICT,
    FLAG_AXIS,
    FLAG_TANGENT,
    FLAG_ADJOINT,
    FLAG_DEPFILE,
    FLAG_JSON,
    FLAG_CHECK,
    FLAG_LANG,
    FLAG_SECONDS,
    FLAG_STRATEGY,
    FLAG_ORDER,
    FLAG_THREADS,
    FLAG_BACKEND,
    FLAG_TARGET,
    FLAG_SLEEF_MATH,
    FLAG_HELP,
    FLAG_COUNT
} flag;

typedef struct flag_about {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* NULL if it takes none; "a|b" lists the choices */
    const char *summary;
} flag_about;

typedef struct command_about {
    const char *name;
    const char *operand; /* NULL if it takes none; "a|b" lists the choices */
    bool takes_values;
    unsigned flags; /* a bit for each flag that it takes, beside --help */
    const char *summary, *details, *example;
} command_about;

extern const flag_about flags[FLAG_COUNT];
extern const command_about commands[COMMAND_NONE];

bool command_takes(command which, flag option);
void print_overview(void);
void print_help(command which);

#endif
