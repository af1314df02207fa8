/* What the NetCDF reader and writer ask about a variable. */
#ifndef SCAN_CLI_NETCDF_VARIABLE_H
#define SCAN_CLI_NETCDF_VARIABLE_H

#include "base/text.h"
#include "cli/netcdf_files.h"
#include "cli/stored.h"

#include <netcdf.h>

/* HDF5 takes kilobytes for each chunk in a call, and a record dimension often has a chunk for each step. */
enum { NETCDF_STEPS_A_CALL = 512 };

typedef struct netcdf_variable {
    const char *label; /* for messages */
    int group, id;
    nc_type type;
    int rank;
    int dimensions[SCAN_MAX_RANK];
    int64_t shape[SCAN_MAX_RANK];
} netcdf_variable;

typedef struct variable_part {
    netcdf_variable stored;
    input_file *file;             /* a variable's first stays open; the others' groups may be out of date */
    const char *group_path;       /* NULL for the root */
    const encoding *encoding;     /* NULL if its values are taken as they are stored */
    bool reversed[SCAN_MAX_RANK]; /* against the first part */
} variable_part;

/* Fails with the library's message unless `code` is NC_NOERR. */
void netcdf_check(int code, const char *label);

/* Fails if a classic file is shorter than its header says. The library would read what is absent as zeros. */
void netcdf_check_length(int file, const char *path);

netcdf_variable netcdf_describe(int group, int id, const char *label);
const char *netcdf_dimension_name(arena *memory, int group, int dimension);

/* "" if there is no such attribute, or it is not text. */
const char *netcdf_text_attribute(arena *memory, int group, int variable, const char *name);

/* 0 if there is no such attribute. */
size_t netcdf_attribute_length(const netcdf_variable *variable, const char *name);
size_t netcdf_element_bytes(const netcdf_variable *variable);
bool netcdf_is_number(nc_type type);
bool netcdf_is_packed(const netcdf_variable *variable);

/* Whether the attribute is about the stored numbers, and so is wrong for any others. */
bool netcdf_describes_storage(const char *attribute);

/* These fail unless the variable holds numbers. */
stored_type netcdf_stored_type(arena *memory, const netcdf_variable *variable);
encoding *netcdf_encoding(arena *memory, const netcdf_variable *variable);

/* ---- netcdf_open.c ---- */

/* Opens its file again if that has been closed. */
const netcdf_variable *netcdf_open_part(netcdf_inputs *inputs, variable_part *part);
file_dimension *netcdf_dimension(arena *memory, input_file *file, int group, int id);

/* The names of its auxiliary coordinates. */
string_list netcdf_auxiliaries(const file_variable *variable);

/* With nothing selected. */
file_variable *netcdf_whole(netcdf_inputs *inputs, input_file *file, int group, int id);

/* The variable of that name in the same files, in the same group or one around it; or NULL. */
file_variable *netcdf_beside(const file_variable *variable, const char *name);

#endif
