#include "cli/netcdf_variable.h"

#include <string.h>
#include <sys/stat.h>

/* Adds up the parts of a classic file, by the grammar in the NetCDF User's Guide. Doubles cannot overflow. */
typedef struct tally {
    int file;
    const char *path;
    double count_bytes, offset_bytes, total;
} tally;

enum { TAG_BYTES = 4 };

static double padded(size_t bytes)
{
    return (double)(bytes + -bytes % 4);
}

static size_t type_bytes(const tally *sum, nc_type type)
{
    size_t size;
    netcdf_check(nc_inq_type(sum->file, type, NULL, &size), sum->path);
    return size;
}

static void add_name(tally *sum, const char *name)
{
    sum->total += sum->count_bytes + padded(strlen(name));
}

static void add_attributes(tally *sum, int variable, int count)
{
    sum->total += TAG_BYTES + sum->count_bytes;
    for (int i = 0; i < count; i++) {
        char name[NC_MAX_NAME + 1];
        nc_type type;
        size_t length;
        netcdf_check(nc_inq_attname(sum->file, variable, i, name), sum->path);
        netcdf_check(nc_inq_att(sum->file, variable, name, &type, &length), sum->path);
        add_name(sum, name);
        sum->total += TAG_BYTES + sum->count_bytes + padded(length * type_bytes(sum, type));
    }
}

static void add_variable(tally *sum, int variable)
{
    char name[NC_MAX_NAME + 1];
    nc_type type;
    int rank, dimensions[NC_MAX_VAR_DIMS], attributes;
    netcdf_check(nc_inq_var(sum->file, variable, name, &type, &rank, dimensions, &attributes), sum->path);
    add_name(sum, name);
    add_attributes(sum, variable, attributes);
    double data = (double)type_bytes(sum, type);
    for (int axis = 0; axis < rank; axis++) {
        size_t length;
        netcdf_check(nc_inq_dimlen(sum->file, dimensions[axis], &length), sum->path);
        data *= (double)length;
    }
    sum->total += (rank + 2) * sum->count_bytes + TAG_BYTES + sum->offset_bytes + data;
}

void netcdf_check_length(int file, const char *path)
{
    int format, dimensions, variables, attributes;
    netcdf_check(nc_inq_format(file, &format), path);
    if (format != NC_FORMAT_CLASSIC && format != NC_FORMAT_64BIT_OFFSET && format != NC_FORMAT_CDF5)
        return;
    netcdf_check(nc_inq(file, &dimensions, &variables, &attributes, NULL), path);
    tally sum = {file, path, format == NC_FORMAT_CDF5 ? 8 : 4, format == NC_FORMAT_CLASSIC ? 4 : 8, 0};
    sum.total = 3 * (TAG_BYTES + sum.count_bytes); /* the magic and record count, and the heads of two lists */
    for (int i = 0; i < dimensions; i++) {
        char name[NC_MAX_NAME + 1];
        netcdf_check(nc_inq_dimname(file, i, name), path);
        add_name(&sum, name);
        sum.total += sum.count_bytes;
    }
    add_attributes(&sum, NC_GLOBAL, attributes);
    for (int i = 0; i < variables; i++)
        add_variable(&sum, i);
    struct stat about;
    if (stat(path, &about) == 0 && (double)about.st_size < sum.total)
        fail(SCAN_ERROR_IO, "%s is cut short: it has %lld bytes, and its header describes at least %.0f", path,
             (long long)about.st_size, sum.total);
}
