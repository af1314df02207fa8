/* What each subcommand and flag is, for the parser and for --help. */
#ifndef SCAN_CLI_HELP_H
#define SCAN_CLI_HELP_H

#include "cli/request.h"

typedef enum flag {
    FLAG_INPUT,
    FLAG_OUTPUT,
    FLAG_JSON,
    FLAG_LANG,
    FLAG_SECONDS,
    FLAG_STRATEGY,
    FLAG_ORDER,
    FLAG_THREADS,
    FLAG_BACKEND,
    FLAG_TARGET,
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
