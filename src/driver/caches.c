/* The public calls that describe and clear the caches that some options name. */
#include "base/memory.h"
#include "driver/options.h"
#include "jit/cache.h"

typedef struct cache_call {
    const scan_options *options;
    char **out;
} cache_call;

static void describe(arena *memory, void *context)
{
    cache_call *call = context;
    text out = {.memory = memory};
    disk_cache_describe(&out, settings_for(memory, call->options, NULL).cache_dir);
    *call->out = memory_string(text_string(&out));
}

scan_status scan_cache_info(const scan_options *options, char **out)
{
    if (!out)
        return error_set(SCAN_ERROR_USAGE, "scan_cache_info needs a place for the text");
    *out = NULL;
    return arena_guard(describe, &(cache_call){options, out});
}

static void clear(arena *memory, void *context)
{
    const char *folder = settings_for(memory, ((cache_call *)context)->options, NULL).cache_dir;
    if (folder)
        disk_cache_clear(memory, folder);
}

scan_status scan_cache_clear(const scan_options *options)
{
    cache_evict_idle();
    return arena_guard(clear, &(cache_call){options, NULL});
}
