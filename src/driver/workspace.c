#include "base/memory.h"
#include "driver/kernel.h"
#include "runtime/probe.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20, LARGE_SCRATCH_BYTES = 16 << 20 };

typedef struct workspace {
    struct {
        void *memory;
        size_t size;
    } parts[WORKSPACE_PARTS];
} workspace;

call_probe *active_probe;

static _Thread_local workspace *own;
static pthread_key_t ending;

static void free_workspace(void *context)
{
    workspace *space = context;
    for (int part = 0; part < WORKSPACE_PARTS; part++)
        free(space->parts[part].memory);
    free(space);
    own = NULL;
}

__attribute__((constructor)) static void watch_for_thread_ends(void)
{
    pthread_key_create(&ending, free_workspace);
}

static void *grow(int part, size_t size)
{
    if (!own) {
        if (!(own = memory_try(sizeof *own)))
            return NULL;
        memset(own, 0, sizeof *own);
        pthread_setspecific(ending, own);
    }
    bool is_huge = size >= HUGE_PAGE_BYTES;
    size += CACHE_LINE_BYTES;
    free(own->parts[part].memory);
    void *memory = own->parts[part].memory = memory_try_aligned(size, is_huge ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES);
    own->parts[part].size = memory ? size : 0;
    if (memory && is_huge)
        madvise(memory, size, MADV_HUGEPAGE);
    return memory ? memset(memory, 0, CACHE_LINE_BYTES) : NULL;
}

void *workspace_get(int part, size_t size)
{
    return own && own->parts[part].size > size ? own->parts[part].memory : grow(part, size);
}

void *workspace_peek(int part)
{
    return own ? own->parts[part].memory : NULL;
}

scan_status workspace_is_full(const scan_kernel *kernel)
{
    return error_set(SCAN_ERROR_MEMORY, "out of memory for a call of '%s'", kernel->program->name);
}

void workspace_shrink(void)
{
    if (own && own->parts[WORKSPACE_SCRATCH].size > LARGE_SCRATCH_BYTES) {
        free(own->parts[WORKSPACE_SCRATCH].memory);
        own->parts[WORKSPACE_SCRATCH].memory = NULL;
        own->parts[WORKSPACE_SCRATCH].size = 0;
    }
}
