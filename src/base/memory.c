#include "base/memory.h"

#include "base/error.h"

#include <scanjit/scanjit.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_long until_failure = -1;

static bool failure_is_due(void)
{
    return atomic_load_explicit(&until_failure, memory_order_relaxed) >= 0 && atomic_fetch_sub(&until_failure, 1) == 0;
}

long memory_fail_after(long count)
{
    return atomic_exchange(&until_failure, count);
}

void *memory_try(size_t bytes)
{
    return failure_is_due() ? NULL : malloc(bytes ? bytes : 1);
}

void *memory_try_aligned(size_t bytes, size_t alignment)
{
    void *memory = NULL;
    return failure_is_due() || posix_memalign(&memory, alignment, bytes ? bytes : 1) != 0 ? NULL : memory;
}

void *memory_get(size_t bytes)
{
    void *memory = memory_try(bytes);
    if (!memory)
        fail(SCAN_ERROR_MEMORY, "out of memory: %zu bytes could not be allocated", bytes);
    return memory;
}

char *memory_string(const char *string)
{
    size_t bytes = strlen(string) + 1;
    return memcpy(memory_get(bytes), string, bytes);
}

void scan_text_free(char *text)
{
    free(text);
}
