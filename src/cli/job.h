/* One use of the command, and all that it must release, however it ends. */
#ifndef SCAN_CLI_JOB_H
#define SCAN_CLI_JOB_H

#include "cli/netcdf_files.h"
#include "cli/request.h"

#include <stdio.h>

typedef struct replacement {
    const char *name;       /* as the user gave it */
    char *path, *temporary; /* absolute */
    FILE *stream;           /* open on `temporary` */
} replacement;

typedef struct job {
    arena *memory;
    request asked;
    scan_parse_options *parse_options;
    scan_program *parsed, *program; /* the second has the added axes */
    scan_options *options;
    scan_kernel *kernel;
    size_t argument_count;
    field *arguments;  /* in call order */
    scan_array *views; /* of `arguments` */
    netcdf_inputs netcdf;
    VEC(replacement) replacements;
} job;

typedef enum absent_inputs { ABSENT_INPUTS_FAIL, ABSENT_INPUTS_ARE_MADE_UP } absent_inputs;

/* Replaces the job's program with one that has another axis; see scan_program_add_axis. */
void job_add_axis(job *work, const char *size, scan_order order, const char *const *names, int count);

/* Fills in the job's arguments, and gives their layout to its options. */
void arguments_bind(job *work, absent_inputs absent);

/* Prints or saves the outputs, as the command line asks. */
void results_deliver(job *work);

/* Starts to replace the file `name`, keeping its permissions and following a symbolic link. What has not been committed
 * is removed when the job's memory is freed. */
replacement replace_begin(job *work, const char *name);
void replace_commit(const job *work);

#endif
