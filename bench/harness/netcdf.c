/* Variables of NetCDF files, with their axes matched as the command matches them. */
#include "cli/job.h"
#include "inputs.h"

bool netcdf_file_has(arena *memory, const char *path, const char *name)
{
    netcdf_inputs files = {.memory = arena_new(memory)};
    bool has = netcdf_has(&files, path, name);
    arena_free(files.memory);
    return has;
}

field netcdf_read_whole(arena *memory, const char *path, const char *name, const parameter *declared)
{
    job work = {arena_new(memory), .views = &(scan_array){0}};
    work.netcdf = (netcdf_inputs){work.memory, .asked = &work.asked};
    vec_push(work.memory, work.arguments, (argument){*declared, .variable = netcdf_open(&work.netcdf, &path, 1, name)});
    axes_match(&work);
    if (work.mapped.count)
        fail(SCAN_ERROR_ARGUMENT, "'%s' is %s, which has no axis for '%s' of %s:%s", declared->name,
             parameter_type(memory, declared), work.mapped.at[0]->name, path, name);
    slabs_load(&work);
    field whole = field_packed(memory, &work.arguments.at[0].slab, SCAN_ORDER_C, &(buffer){0});
    arena_free(work.memory);
    return whole;
}
