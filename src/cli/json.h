/* Arrays as nested JSON lists, with NaN and Infinity. */
#ifndef SCAN_CLI_JSON_H
#define SCAN_CLI_JSON_H

#include "cli/field.h"

#include <stdio.h>

/* Decimals round once, to the declared type. An empty list may stand for an empty array of any rank. */
field json_read(arena *memory, const char *source, const parameter *declared);

/* Floats read back exactly, as f64 or as their own type. */
void json_write(arena *memory, FILE *out, const field *array);

#endif
