/* NetCDF files, classic and 4, under the CF conventions. In a build without NetCDF, using one is an error. */
#ifndef SCAN_CLI_NETCDF_FILES_H
#define SCAN_CLI_NETCDF_FILES_H

#include "cli/field.h"

typedef struct netcdf_input {
    const char *path;
    int id;
} netcdf_input;

/* The files that have been read. They stay open, so that an output file can take its coordinates from them. */
typedef VEC(netcdf_input) netcdf_inputs;

/* `variable` may be a path through groups, such as "model/T". */
bool netcdf_has(arena *memory, netcdf_inputs *inputs, const char *path, const char *variable);

/* An axis whose extent is named like a dimension takes that dimension, and the other axes take the rest in order.
 * Dimensions of length 1 that are left over are dropped. */
field netcdf_read(arena *memory, netcdf_inputs *inputs, const char *path, const char *variable,
                  const parameter *declared);
void netcdf_close(netcdf_inputs *inputs);

/* Writes the outputs among `arguments` to `path`, with the dimensions and coordinates of the inputs that share their
 * extents. `name` stands for the file in messages. */
void netcdf_write(arena *memory, const char *path, const char *name, const scan_program *program,
                  const field *arguments);

#endif
