/* Running code on a processor, with each parallel loop shared out among OpenMP's threads. The code holds no size and no
 * address: it gets everything through the types here. */
#ifndef SCAN_RUNTIME_LAUNCH_H
#define SCAN_RUNTIME_LAUNCH_H

#include "base/floats.h"
#include "runtime/plan.h"

typedef struct launch launch;

/* Runs iterations first..end of a parallel loop. `closure` has the values that it needs from outside. Like the entry
 * point, it returns nonzero after filling in the launch's fault. */
typedef int loop_function(launch *call, const scalar *frame, char *shared, char *scratch, const void *closure,
                          uint64_t first, uint64_t end);

/* `frame` has the value of each node of the top region, and the data pointer of each argument's memory. */
typedef int entry_function(launch *call, const scalar *frame, char *shared);

struct launch {
    int (*run_loop)(launch *call, loop_function *loop, const void *closure, uint64_t iterations);
    fault fault;
};

/* The threads that a call may use here and now. 0 asks OpenMP. */
RUNTIME_API int launch_threads(int wanted);

/* The scratch that a planned call needs. */
RUNTIME_API size_t launch_bytes(const call_plan *plan);

/* `memory` has that many bytes and starts a cache line; NULL is reported. The caller is in the default floating-point
 * environment, and had `callers` before. */
RUNTIME_API scan_status launch_code(const call_plan *plan, entry_function *entry, const scan_array *args, char *memory,
                                    float_environment callers);

#endif
