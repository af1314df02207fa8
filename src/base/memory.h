/* The one door to the heap, so that tests can make each allocation fail in turn. */
#ifndef SCAN_BASE_MEMORY_H
#define SCAN_BASE_MEMORY_H

#include <stddef.h>

/* Memory to release with free(), or NULL. */
void *memory_try(size_t bytes);

/* The same, aligned to `alignment`, a power of two. */
void *memory_try_aligned(size_t bytes, size_t alignment);

/* Fails with SCAN_ERROR_MEMORY instead of giving NULL. */
void *memory_get(size_t bytes);

/* A copy to release with free(). */
char *memory_string(const char *string);

/* For tests: the allocation after the next `count` fails, once. A negative count turns that off.
 * Returns the count that was still to go, which is negative if the failure has happened. */
long memory_fail_after(long count);

#endif
