/* The transposing copies between rows of memory and tiles. They are the same for every program, so they are compiled
 * with the library and cost a kernel no compile time. */
#ifndef SCAN_RUNTIME_TRANSFER_H
#define SCAN_RUNTIME_TRANSFER_H

#include "runtime/layout.h"

/* Moves `count` elements of each active lane's row to, or from, a tile in which the lanes are side by side.
 * `ahead`, unless NULL, is where to prefetch `count` cache lines. */
typedef void transfer_function(void *tile, void *rows, int64_t lane_stride, int64_t count, uint64_t active,
                               int64_t lanes, const char *ahead, int64_t stream);

/* For elements of 4 and of 8 bytes. */
RUNTIME_API transfer_function scan_stage_4, scan_stage_8, scan_unstage_4, scan_unstage_8;

static inline const char *transfer_name(bool outward, size_t element_bytes)
{
    static const char *const names[2][2] = {{"scan_stage_4", "scan_stage_8"}, {"scan_unstage_4", "scan_unstage_8"}};
    return names[outward][element_bytes == 8];
}

#endif
