/* Which dimensions of a file's variable stand for each axis of an argument. */
#ifndef SCAN_CLI_PAIRING_H
#define SCAN_CLI_PAIRING_H

#include "cli/job.h"

typedef struct pairing {
    int count, own[SCAN_MAX_RANK]; /* the variable's axes */
    bool is_named;                 /* by the user or the program, so it needs no other evidence */
} pairing;

typedef struct match {
    argument *about;
    const file_variable *variable;
    pairing axes[SCAN_MAX_RANK];
    bool is_taken[SCAN_MAX_RANK];
} match;

typedef struct matcher {
    job *work;
    arena *memory;
    VEC(match) matches;
} matcher;

/* Gives every axis of every match its dimensions, by the rules in docs/netcdf.md. */
void pair_axes(matcher *m);
/* Refuses, or warns of, a pairing that goes against the file's description. It needs the job's mapped dimensions. */
void pairing_check(const matcher *m, const match *each);
/* Such as "time = 12, lat = 90". */
const char *dimensions_text(arena *memory, const file_variable *variable);

#endif
