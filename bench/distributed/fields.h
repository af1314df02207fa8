/* A program's arguments, whole or as one rank's blocks, with values that depend on the global position alone. */
#ifndef SCAN_BENCH_FIELDS_H
#define SCAN_BENCH_FIELDS_H

#include <scanjit/scanjit.h>

enum { MOST_FIELDS = 8, MOST_SIZES = 3 };

typedef struct problem {
    const char *program, *split;
    size_t size_count;
    const char *names[MOST_SIZES];
    int64_t sizes[MOST_SIZES];
    scan_order order;
} problem;

typedef struct fields {
    size_t count;
    scan_array args[MOST_FIELDS];
    int64_t whole[MOST_FIELDS][SCAN_MAX_RANK], start[MOST_FIELDS][SCAN_MAX_RANK];
    int64_t shape[MOST_FIELDS][SCAN_MAX_RANK], strides[MOST_FIELDS][SCAN_MAX_RANK];
} fields;

/* Every argument must be f64. Returns false if memory has run out. */
bool fields_make(fields *out, const scan_program *program, const problem *sizes, int part, int parts);
void fields_free(fields *set);

/* Whether the blocks have the bits that the whole fields have there. */
bool fields_match(const fields *blocks, const fields *wholes);

#endif
