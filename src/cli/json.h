/* Arrays as nested JSON lists, with NaN and Infinity. */
#ifndef SCAN_CLI_JSON_H
#define SCAN_CLI_JSON_H

#include "cli/field.h"

#include <stdio.h>

/* Whether the text is a number or a bool, or begins a list. */
bool json_is_literal(const char *source);

/* Numbers may also be spelled as in programs. Decimals round once, to the declared type. An empty list may stand for an
 * empty array of any rank. */
field json_read(arena *memory, const char *source, const parameter *declared);

/* A file holds one value, or an object of them. A NULL `member` is the argument's name, or else the only one. */
bool json_file_has(arena *memory, const char *path, const char *member);
field json_read_file(arena *memory, const char *path, const char *member, const parameter *declared);

/* Floats read back exactly, as f64 or as their own type. */
void json_write(arena *memory, FILE *out, const field *array);

#endif
