#ifndef SCAN_CLI_NETCDF_LENGTH_H
#define SCAN_CLI_NETCDF_LENGTH_H

/* Fails if a classic file is shorter than its header says. The library would read what is absent as zeros. */
void netcdf_check_length(int file, const char *path);

#endif
