/* What the two halves of the NetCDF writer share. */
#ifndef SCAN_CLI_NETCDF_WRITER_H
#define SCAN_CLI_NETCDF_WRITER_H

#include "cli/job.h"
#include "cli/netcdf_variable.h"

typedef struct written_dimension {
    const char *name;
    int64_t length;
    int group, id;
    const file_dimension *source; /* or NULL */
    bool reversed;                /* it runs against the arguments */
} written_dimension;

typedef struct written_variable {
    int group, id, rank;
    const written_dimension *dimensions[SCAN_MAX_RANK];
    int slab_axes[SCAN_MAX_RANK]; /* of an output; -1 for a dimension of length 1 that the slab lacks */
} written_variable;

struct netcdf_writer {
    job *work;
    arena *memory;
    const char *label;
    int file;
    bool is_open;
    VEC(written_dimension *) dimensions;
    written_variable *outputs;        /* by argument */
    const written_dimension **levels; /* the same: the one that an input lists */
    buffer ordered;
};

/* ---- netcdf_copy.c ---- */

/* The file's dimension for `source`, which may be NULL. A new one is "name_2", and so on, if the name is another's. It
 * is none of those that `variable` has so far. A new one gets the coordinates of its source. */
const written_dimension *writer_dimension(netcdf_writer *out, const char *name, int64_t length,
                                          const file_dimension *source, const written_variable *variable);

/* Whether the output is named like its only dimension. */
bool writer_is_coordinate(const argument *output);

/* Whether the two stand for one dimension. */
bool writer_is_same(const file_dimension *a, const file_dimension *b);

/* Writes a block in C order, which it may reverse. */
void writer_put(netcdf_writer *out, const written_variable *variable, const int64_t *first, const int64_t *count,
                void *values, size_t size);
int writer_define(netcdf_writer *out, written_variable *variable, const char *name, nc_type type);
void writer_text(const netcdf_writer *out, int variable, const char *name, const char *value);

/* Copies a variable as it is stored, and those that its attributes name, unless an output or a copy has that name. */
void writer_copy(netcdf_writer *out, file_variable *source, const char *name);

/* Copies the attribute, and the variables that it names. */
void writer_copy_attribute(netcdf_writer *out, const file_variable *source, const char *name, int variable);

/* Copies all of a file but the variables that outputs replace. */
void writer_copy_file(netcdf_writer *out, input_file *file);

/* Copies the attributes of a group. */
void writer_copy_globals(const netcdf_writer *out, int from, int to);

#endif
