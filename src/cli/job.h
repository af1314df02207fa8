/* One use of the command, and all that it must release, however it ends. */
#ifndef SCAN_CLI_JOB_H
#define SCAN_CLI_JOB_H

#include "cli/netcdf_files.h"
#include "cli/pending.h"
#include "cli/request.h"

typedef struct job {
    arena *memory;
    request asked;
    scan_program *program;
    scan_options *options;
    scan_kernel *kernel;
    size_t argument_count;
    field *arguments;  /* in call order */
    scan_array *views; /* of `arguments` */
    netcdf_inputs netcdf;
    pending_files pending;
} job;

#endif
