/* Boxes of a field's elements, in its global numbering, and the memory that holds one. Nothing here allocates. */
#ifndef SCAN_DISTRIBUTE_BLOCK_H
#define SCAN_DISTRIBUTE_BLOCK_H

#include <scanjit/scanjit.h>

/* No `hi` is below its `lo`. */
typedef struct box {
    int rank;
    int64_t lo[SCAN_MAX_RANK], hi[SCAN_MAX_RANK];
} box;

typedef struct block {
    char *data; /* the element at the box's low corner */
    size_t element_bytes;
    box box;
    int64_t strides[SCAN_MAX_RANK];
} block;

/* In a float, which cannot wrap around. */
double box_count(const box *elements);
void box_clip(box *elements, int axis, int64_t lo, int64_t hi);
bool box_holds(const box *outer, const box *inner);

block block_packed(void *data, size_t element_bytes, const box *elements, scan_order order);
block block_part(const block *whole, const box *elements);

/* Rounded up, so that blocks which follow each other in a message stay aligned. */
size_t block_bytes(const block *packed);

/* The boxes have one shape, wherever they are. */
void block_copy(const block *to, const block *from);

#endif
