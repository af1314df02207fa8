/* Stands in for the NetCDF reader and writer in a build without the library. */
#include "cli/netcdf_files.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

static _Noreturn void refuse(const char *path)
{
    fail(SCAN_ERROR_IO, "cannot use %s: this scanjit was built without NetCDF; rebuild it with -Dnetcdf=enabled", path);
}

bool netcdf_has(netcdf_inputs *inputs, const char *path, const char *variable)
{
    refuse(path);
}

file_variable *netcdf_open(netcdf_inputs *inputs, const char *const *paths, int count, const char *name)
{
    refuse(paths[0]);
}

coordinates netcdf_coordinates(const file_variable *variable, int axis)
{
    refuse(variable->label);
}

void netcdf_read(file_variable *variable, const int64_t *first, const int64_t *count, const parameter *declared,
                 void *values)
{
    refuse(variable->label);
}

netcdf_writer *netcdf_begin(struct job *work, const char *path, const char *name)
{
    refuse(name);
}

void netcdf_put(netcdf_writer *out, int output, const field *slab)
{
}

void netcdf_finish(netcdf_writer *out)
{
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
