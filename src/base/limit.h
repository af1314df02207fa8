/* The limits that keep a mistake from taking the machine's time or memory. A variable raises each. */
#ifndef SCAN_BASE_LIMIT_H
#define SCAN_BASE_LIMIT_H

#include <stdint.h>

typedef enum limit {
    LIMIT_TEXT,         /* bytes of a program or strategy */
    LIMIT_NESTING,      /* depth of brackets, blocks, loops and calls */
    LIMIT_NODES,        /* operations after inlining */
    LIMIT_CODE,         /* operations after peeling, unrolling and vectorising */
    LIMIT_STEPS,        /* rewrites by one strategy */
    LIMIT_SCRATCH,      /* bytes of temporaries in one call */
    LIMIT_CACHE_MEMORY, /* bytes of loaded code that no kernel uses */
    LIMIT_CACHE_DISK    /* bytes in the cache folder */
} limit;

/* Reads the environment each time, so keep the result. Fails if the variable is set and is not a number. */
int64_t limit_value(limit which);

/* Fails with SCAN_ERROR_LIMIT and a message that names the limit and its variable. */
_Noreturn void limit_exceeded(limit which);

#endif
