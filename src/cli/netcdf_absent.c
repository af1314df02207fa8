/* Stands in for the NetCDF reader and writer in a build without the library. */
#include "cli/netcdf_files.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static _Noreturn void refuse(const char *path)
{
    fail(SCAN_ERROR_IO, "cannot use %s: this scanjit was built without NetCDF; rebuild it with -Dnetcdf=enabled", path);
}

bool netcdf_has(arena *memory, netcdf_inputs *inputs, const char *path, const char *variable)
{
    refuse(path);
}

field netcdf_read(arena *memory, netcdf_inputs *inputs, const char *path, const char *variable,
                  const parameter *declared)
{
    refuse(path);
}

void netcdf_close(netcdf_inputs *inputs)
{
}

void netcdf_write(arena *memory, const char *path, const char *name, const scan_program *program,
                  const field *arguments)
{
    refuse(name);
}

/* NOLINTEND(misc-unused-parameters) */
