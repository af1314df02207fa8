/* What the NetCDF reader and writer ask about a variable. */
#ifndef SCAN_CLI_NETCDF_VARIABLE_H
#define SCAN_CLI_NETCDF_VARIABLE_H

#include "cli/stored.h"

#include <netcdf.h>

typedef struct netcdf_variable {
    const char *label; /* for messages */
    int group, id;
    nc_type type;
    int rank;
    int dimensions[SCAN_MAX_RANK];
    int64_t shape[SCAN_MAX_RANK];
} netcdf_variable;

/* Fails with the library's message unless `code` is NC_NOERR. */
void netcdf_check(int code, const char *label);

/* Fails if a classic file is shorter than its header says. The library would read what is absent as zeros. */
void netcdf_check_length(int file, const char *path);

netcdf_variable netcdf_describe(int group, int id, const char *label);
const char *netcdf_dimension_name(arena *memory, int group, int dimension);

/* "" if there is no such attribute, or it is not text. */
const char *netcdf_text_attribute(arena *memory, int group, int variable, const char *name);

/* These fail unless the variable holds numbers. */
stored_type netcdf_stored_type(arena *memory, const netcdf_variable *variable);
const encoding *netcdf_encoding(arena *memory, const netcdf_variable *variable);

#endif
