/* What generated code and the launcher agree on. The code holds no address: it gets everything through these. */
#ifndef SCAN_RUNTIME_ABI_H
#define SCAN_RUNTIME_ABI_H

#include "ir/node.h"

/* A failed check: its site's number, and its operands but for WHEN. */
typedef struct fault {
    int64_t site, value, lo, hi, indices[CHECK_MOST_INDICES];
} fault;

typedef struct launch launch;

/* Runs iterations first..end of a parallel loop. `closure` has the values that it needs from outside. Like the entry
 * point, it returns nonzero after filling in the launch's fault. */
typedef int stage_function(launch *call, const scalar *frame, char *shared, char *scratch, const void *closure,
                           int64_t first, int64_t end);

/* `frame` has the value of each node of the top region, and the data pointer of each argument's memory. */
typedef int entry_function(launch *call, const scalar *frame, char *shared);

struct launch {
    int (*run_stage)(launch *call, stage_function *stage, const void *closure, int64_t iterations);
    fault fault;
};

/* Moves `count` elements of each active lane's row to, or from, a tile in which the lanes are side by side.
 * `ahead`, unless NULL, is where to prefetch `count` cache lines. */
typedef void transfer_function(void *tile, void *rows, int64_t lane_stride, int64_t count, uint64_t active,
                               int64_t lanes, const char *ahead, int64_t stream);

/* The name that generated code calls one by, and the best one for this processor. */
const char *transfer_name(bool outward, size_t element_bytes);
transfer_function *transfer_for_host(bool outward, size_t element_bytes);

#endif
