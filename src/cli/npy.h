/* NumPy's .npy format: versions 1 to 3, either memory order and either byte order. */
#ifndef SCAN_CLI_NPY_H
#define SCAN_CLI_NPY_H

#include "cli/stored.h"

#include <stdio.h>

/* Describes the array in `bytes`, and points into them. `name` stands for the file in messages. */
stored_array npy_parse(const char *name, const unsigned char *bytes, size_t length);

field npy_read(arena *memory, const char *path, const parameter *declared);

/* The elements follow it in that order. */
void npy_write_header(arena *memory, FILE *out, const field *array, scan_order order);
void npy_write(arena *memory, FILE *out, const field *array);

#endif
