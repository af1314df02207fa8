#ifndef SCAN_BASE_NPY_H
#define SCAN_BASE_NPY_H

#include "base/file.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

/* What comes before the elements in NumPy's file for an array of this type and shape. */
bytes npy_header(arena *memory, const scan_array *array, bool is_in_fortran_order);

#endif
