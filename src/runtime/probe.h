/* For tests: sends small calls down the paths of large ones, and records which paths calls take. */
#ifndef SCAN_RUNTIME_PROBE_H
#define SCAN_RUNTIME_PROBE_H

#include <stdbool.h>

typedef enum call_path {
    PATH_THREADS,    /* a thread other than the caller's runs a piece of a loop */
    PATH_TILES,      /* a loop under split(auto) has several tiles */
    PATH_STREAMING,  /* code under stream(auto) is told to stream */
    PATH_NEXT_BLOCK, /* code is told to prefetch the next block */
    PATH_COUNT
} call_path;

typedef struct call_probe {
    bool plans_as_large; /* any work is worth every thread, tiles are the narrowest, and no data fits the caches */
    _Atomic bool took[PATH_COUNT];
} call_probe;

/* NULL outside tests. A call that reuses a remembered plan records only its threads. */
extern call_probe *active_probe;

static inline bool probe_plans_as_large(void)
{
    return active_probe && active_probe->plans_as_large;
}

static inline void probe_record(call_path path, bool is_taken)
{
    if (active_probe && is_taken)
        active_probe->took[path] = true;
}

#endif
