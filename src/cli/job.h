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

typedef struct argument {
    parameter declared;
    field value;             /* the whole of it, if it has data */
    file_variable *variable; /* or NULL */

    /* First those that the program is mapped over, and then one or more for each axis. */
    int rank;
    dimension *dimensions[SCAN_MAX_RANK];
    int axes[SCAN_MAX_RANK], in_file[SCAN_MAX_RANK]; /* the declared axis and the variable's, or -1 */

    size_t number; /* in the call */
    field slab;    /* as the call takes it */
    buffer buffers[3];
    int64_t block_first[SCAN_MAX_RANK]; /* of what was last read from the file */
} argument;

typedef struct job {
    arena *memory;
    request asked;
    scan_parse_options *parse_options;
    scan_program *parsed;
    scan_program *unmapped; /* with the axes that the command line adds */
    scan_program *program;  /* with those of the files too */
    scan_options *options;
    scan_kernel *kernel;
    VEC(argument) arguments; /* of `unmapped` */
    const argument *model;   /* the first from a NetCDF file with the most dimensions, or NULL */
    dimensions mapped;       /* those that the program lacks */
    dimensions cut;          /* those with several slabs */
    scan_array *views;       /* of the slabs, in call order */
    netcdf_inputs netcdf;
    VEC(replacement) replacements;
} job;

/* ---- arguments.c ---- */

typedef enum absent_inputs { ABSENT_INPUTS_FAIL, ABSENT_INPUTS_ARE_MADE_UP } absent_inputs;

/* Fills in the job's arguments, loads their first slabs, and gives the layout of those to its options. */
void arguments_bind(job *work, absent_inputs absent);

/* The type and shape of the whole, with or without the dimensions that the program is mapped over. */
field argument_outline(const argument *each, bool with_mapped);

static inline bool argument_is_given(const argument *each)
{
    return each->variable || each->value.data;
}

static inline int argument_mapped_count(const argument *each)
{
    int count = 0;
    while (count < each->rank && each->axes[count] < 0)
        count++;
    return count;
}

/* ---- axes.c ---- */

/* Gives the arguments from NetCDF files their dimensions, and the outputs those that the program is mapped over. */
void axes_match(job *work);
void argument_add_dimension(argument *to, dimension *along, int axis, int in_file);

/* How many dimensions stand for that axis's extent in the first argument that has it so far; and those. */
int arguments_find_extent(const job *work, const parameter *declared, int axis, dimension *const **found);

/* ---- slabs.c ---- */

/* After a call that has put a derived program in `program`: fails as that did, or frees it with the job. */
void job_adopt(job *work, scan_status made);

/* Cuts the dimensions, and adds axes to the program. */
void slabs_plan(job *work);
void slabs_load(job *work);

/* With an axis for each dimension: the present slab, or its place in an array like argument_outline's. */
field slab_by_dimension(const argument *each);
field slab_within(const argument *each, const field *whole);

/* The share of the work that ends with the present slab, and a line for messages that says where that is. */
double slabs_done(const job *work);
const char *slabs_place(const job *work);

/* ---- results.c: prints or saves the outputs, as the command line asks. ---- */

typedef struct results results;

void results_check_name(const job *work);
results *results_begin(job *work);
void results_add_slab(results *all);
void results_finish(results *all);

/* ---- verify.c ---- */

/* Runs the Taylor and symmetry tests on the job's one slab, prints them, and fails if either does. */
void derivatives_verify(job *work, const scan_program *tangent, const scan_program *adjoint);

/* ---- replace.c ---- */

/* Starts to replace the file `name`, keeping its permissions and following a symbolic link. What has not been committed
 * is removed when the job's memory is freed, or when a signal ends the process. */
replacement replace_begin(job *work, const char *name);
void replace_commit(const job *work);

#endif
