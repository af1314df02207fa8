/* The sizes that a command line settles, by name or through its arrays' shapes. */
#ifndef SCAN_CLI_SIZES_H
#define SCAN_CLI_SIZES_H

#include "cli/field.h"

/* Start one as (sizes){.memory = ...}. */
typedef struct sizes {
    arena *memory;
    VEC(const char *) names;
    VEC(int64_t) values;
    int given_count; /* the first ones came from NAME=N */
} sizes;

/* Whether `name` stands in one of the program's extents, alone or beside a constant. */
bool is_size(arena *memory, const scan_program *program, const char *name);

/* That name in an extent, or NULL. */
const char *extent_size_name(arena *memory, const char *extent);

/* Records NAME=N. These come before any sizes_learn. */
void sizes_give(sizes *known, const char *name, const char *value);

/* Records what `array` says. Where arrays disagree the first one holds, and the call reports it. */
void sizes_learn(sizes *known, const parameter *declared, const field *array);

/* Makes the sizes on the open axes of an empty array as small as can be, unless they are known. */
void sizes_assume_least(sizes *known, const parameter *declared, const field *array);

/* Fails, naming the size, if one is needed and not known. */
void sizes_shape(const sizes *known, const scan_program *program, size_t argument, int64_t *shape);

#endif
