/* How a group's members are arranged along the sizes that are split. */
#ifndef SCAN_DISTRIBUTE_GRID_H
#define SCAN_DISTRIBUTE_GRID_H

#include "base/arena.h"

enum { MOST_SPLITS = 3 };

/* Ranks run through the grid in C order. A split is known by its number here. */
typedef struct grid {
    int count;
    const char *names[MOST_SPLITS];
    int parts[MOST_SPLITS];
} grid;

/* Reads a text such as "nx=2, ny". */
grid grid_parse(arena *memory, const char *sizes, int members);

/* The difference in rank between neighbours along a split. */
int grid_stride(const grid *members, int split);

static inline int grid_part(const grid *members, int rank, int split)
{
    return rank / grid_stride(members, split) % members->parts[split];
}

#endif
