/* NetCDF files, classic and 4, under the CF conventions. In a build without NetCDF, using one is an error. */
#ifndef SCAN_CLI_NETCDF_FILES_H
#define SCAN_CLI_NETCDF_FILES_H

#include "cli/dimensions.h"
#include "cli/request.h"

#define READABLE_FORMATS                                                                                            \
    "scanjit reads NetCDF, classic or 4, .npy files or folders of them, and JSON; for GRIB, Zarr, CSV and others, " \
    "open the data with xarray and use the Python package"

typedef struct input_file {
    const char *path, *resolved;
    int id; /* -1 while it is closed */
    uint64_t device, inode;
    int64_t changed;
    VEC(file_dimension *) dimensions; /* those that have been met */
} input_file;

/* Files stay open until the arena is freed. But each takes a megabyte, so those of a long series take turns. */
typedef struct netcdf_inputs {
    arena *memory;
    request *asked; /* for its selections */
    VEC(input_file *) files;
    input_file *passing; /* the one that is closed when another is opened, or NULL */
    buffer staging;
} netcdf_inputs;

/* A variable as the command sees it: joined from its parts, cut down by the selections, and with each dimension in the
 * direction that the arguments share. */
typedef struct file_variable {
    const char *name, *label;
    netcdf_inputs *inputs;
    int rank;
    file_dimension *dimensions[SCAN_MAX_RANK]; /* of its first part */
    int64_t shape[SCAN_MAX_RANK], first[SCAN_MAX_RANK], step[SCAN_MAX_RANK];
    int64_t chunk[SCAN_MAX_RANK]; /* 1 unless it is compressed */
    int joined;                   /* the axis along which its parts follow each other, or -1 */
    VEC(struct variable_part *) parts;
    bool is_uneven;            /* its parts are stored in different ways, so only their decoded values can be joined */
    bool has_values, has_gaps; /* among those read so far */
} file_variable;

/* Of one of its dimensions. */
static inline int netcdf_axis(const file_variable *variable, const file_dimension *wanted)
{
    int axis = 0;
    while (variable->dimensions[axis] != wanted)
        axis++;
    return axis;
}

/* `variable` may be a path through groups, such as "model/T". */
bool netcdf_has(netcdf_inputs *inputs, const char *path, const char *variable);

/* The variable in several files is joined along its record dimension. If it has none, it is that of the first. */
file_variable *netcdf_open(netcdf_inputs *inputs, const char *const *paths, int count, const char *name);
coordinates netcdf_coordinates(const file_variable *variable, int axis);

/* Reads a block, in C order and unpacked, as the argument's type; or as it is stored, if `declared` is NULL. */
void netcdf_read(file_variable *variable, const int64_t *first, const int64_t *count, const parameter *declared,
                 void *values);

struct job;
typedef struct netcdf_writer netcdf_writer;

/* Creates the file `path` with all but the outputs' values. `name` is the file that it will replace. */
netcdf_writer *netcdf_begin(struct job *work, const char *path, const char *name);

/* Writes an output's present slab, which has an axis for each of its dimensions. */
void netcdf_put(netcdf_writer *out, int output, const field *slab);
void netcdf_finish(netcdf_writer *out);

#endif
