/* Machine code, found by everything that shapes it: in memory, else on disk, else from LLVM. */
#ifndef SCAN_JIT_CACHE_H
#define SCAN_JIT_CACHE_H

#include "jit/codegen.h"
#include "runtime/launch.h"

/* ---- cache.c ---- */

typedef struct cached_code cached_code;

/* The code for a job. It stays mapped until it is released. */
cached_code *cache_acquire(jit_request *job);
entry_function *cache_entry_point(const cached_code *code);
void cache_release(void *code);

/* Unloads the code that no kernel uses. */
void cache_evict_idle(void);

/* codegen_object, with any fork held off until it is done: a child would inherit LLVM's locks as they stood. */
bytes cache_run_llvm(jit_request *job, const char *symbol);

void cache_count(scan_counter counter);

/* ---- cache_key.c ---- */

typedef struct cache_key {
    bytes contents;
    char digest[33]; /* in hexadecimal */
} cache_key;

cache_key cache_key_from(const text *contents);
cache_key cache_key_of(const jit_request *job);

/* The name of the entry point, which gdb and perf show. */
const char *cache_symbol(const jit_request *job, const cache_key *key);

/* ---- disk_cache.c: a fault on the disk is a miss, never an error. ---- */

/* The object for a key; no data on a miss. */
bytes disk_cache_load(arena *memory, const char *path, const cache_key *key);
void disk_cache_store(arena *memory, const char *path, const cache_key *key, bytes object);
void disk_cache_describe(text *out, const char *path);

/* Fails if an entry cannot be removed. */
void disk_cache_clear(arena *memory, const char *path);

/* ---- loader.c links object files into this process. No two calls may run at once. ---- */

typedef struct loaded_object {
    void *tracker;
    entry_function *entry;
} loaded_object;

/* The object must be whole and meant for this processor: the linker checks neither. */
loaded_object loader_add(bytes object, const char *symbol, const target *host);
void loader_remove(loaded_object loaded);

#endif
