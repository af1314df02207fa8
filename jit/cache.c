/* The code in this process. An entry that no kernel uses stays, up to a limit, in case it is asked for again. */
#include "jit/cache.h"

#include "base/limit.h"
#include "base/log.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What the linker keeps for an object besides its bytes: a few pages, and its records. */
enum { ENTRY_OVERHEAD_BYTES = 24 << 10 };

struct cached_code {
    cached_code *older;
    int users;
    int64_t bytes;
    loaded_object loaded;
    size_t key_size;
    char key[];
};

/* `lock` guards the list and the loader. LLVM compiles outside it, holding `llvm_in_use` for reading, so that a fork
 * can wait until no thread is inside LLVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t llvm_in_use = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static cached_code *newest;
static int64_t idle_bytes, most_idle_bytes;
static _Atomic uint64_t counters[SCAN_COUNT_EVICTIONS + 1];

void cache_count(scan_counter counter)
{
    counters[counter]++;
}

uint64_t scan_cache_count(scan_counter counter)
{
    return (unsigned)counter <= SCAN_COUNT_EVICTIONS ? counters[counter] : 0;
}

static void before_fork(void)
{
    pthread_rwlock_wrlock(&llvm_in_use);
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lock);
    pthread_rwlock_unlock(&llvm_in_use);
}

static void after_fork_in_child(void)
{
    pthread_mutex_unlock(&lock);
    llvm_in_use = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* Keeps the most recently used idle entries that fit. */
static void evict_down_to(int64_t allowed)
{
    int64_t kept = 0;
    for (cached_code **link = &newest; idle_bytes > allowed && *link;) {
        cached_code *entry = *link;
        if (entry->users || (kept += entry->bytes) <= allowed) {
            link = &entry->older;
            continue;
        }
        *link = entry->older;
        idle_bytes -= entry->bytes;
        loader_remove(entry->loaded);
        free(entry);
        cache_count(SCAN_COUNT_EVICTIONS);
    }
}

typedef struct request {
    jit_request *job;
    cache_key key;
    const char *symbol;
    int64_t most_idle_bytes;
    bytes object;
    cached_code *found, *fresh;
} request;

/* Loads the request's object if it has one and no other thread has been faster. */
static void find_or_load(void *context)
{
    request *r = context;
    bytes key = r->key.contents;
    most_idle_bytes = r->most_idle_bytes;
    cached_code **link = &newest;
    while (*link && ((*link)->key_size != key.size || memcmp((*link)->key, key.data, key.size) != 0))
        link = &(*link)->older;
    cached_code *entry = *link;
    if (entry) {
        *link = entry->older;
        idle_bytes -= entry->users++ ? 0 : entry->bytes;
    } else if (r->object.data) {
        entry = r->fresh = memory_get(sizeof *entry + key.size);
        *entry = (cached_code){
            .users = 1, .bytes = (int64_t)(key.size + r->object.size) + ENTRY_OVERHEAD_BYTES, .key_size = key.size};
        memcpy(entry->key, key.data, key.size);
        entry->loaded = loader_add(r->object, r->symbol, r->job->host);
        r->fresh = NULL;
    } else {
        return;
    }
    entry->older = newest;
    r->found = newest = entry;
}

static scan_status look_in_memory(request *r)
{
    pthread_mutex_lock(&lock);
    scan_status status = error_guard(find_or_load, r);
    pthread_mutex_unlock(&lock);
    free(r->fresh);
    r->fresh = NULL;
    return status;
}

static void run_llvm(void *context)
{
    request *r = context;
    r->object = codegen_object(r->job, r->symbol);
}

bytes cache_run_llvm(jit_request *job, const char *symbol)
{
    request r = {.job = job, .symbol = symbol};
    pthread_rwlock_rdlock(&llvm_in_use);
    scan_status status = error_guard(run_llvm, &r);
    pthread_rwlock_unlock(&llvm_in_use);
    fail_unless_ok(status);
    return r.object;
}

static void compile(request *r)
{
    const jit_request *job = r->job;
    if (job->cache_only)
        fail(SCAN_ERROR_NOT_CACHED,
             "the cache (%s) has no kernel for '%s' with this strategy, layout and processor, and compiling is "
             "forbidden",
             job->cache_dir ? job->cache_dir : "off", job->name);
    r->object = cache_run_llvm(r->job, r->symbol);
    cache_count(SCAN_COUNT_COMPILES);
    if (job->cache_dir)
        disk_cache_store(job->memory, job->cache_dir, &r->key, r->object);
    fail_unless_ok(look_in_memory(r));
}

cached_code *cache_acquire(jit_request *job)
{
    double started = seconds_now();
    request r = {.job = job, .key = cache_key_of(job), .most_idle_bytes = limit_value(LIMIT_CACHE_MEMORY)};
    r.symbol = cache_symbol(job, &r.key);
    bool must_show_code = (job->llvm || job->assembly) && !job->cache_only;
    if (!must_show_code)
        fail_unless_ok(look_in_memory(&r));
    if (!must_show_code && !r.found && job->cache_dir) {
        r.object = disk_cache_load(job->memory, job->cache_dir, &r.key);
        if (r.object.data && look_in_memory(&r) != SCAN_OK)
            cache_count(SCAN_COUNT_DISK_FAULTS);
    }
    const char *outcome = !r.found ? "cache miss, compiled" : r.object.data ? "disk cache hit" : "memory cache hit";
    if (r.found)
        cache_count(r.object.data ? SCAN_COUNT_DISK_HITS : SCAN_COUNT_MEMORY_HITS);
    else
        compile(&r);
    log_line("%s: %s in %.2f ms (%s)", job->name, outcome, 1e3 * (seconds_now() - started), r.key.digest);
    return r.found;
}

entry_function *cache_entry_point(const cached_code *code)
{
    return code->loaded.entry;
}

void cache_release(void *code)
{
    cached_code *entry = code;
    pthread_mutex_lock(&lock);
    idle_bytes += --entry->users ? 0 : entry->bytes;
    evict_down_to(most_idle_bytes);
    pthread_mutex_unlock(&lock);
}

void cache_evict_idle(void)
{
    pthread_mutex_lock(&lock);
    evict_down_to(0);
    pthread_mutex_unlock(&lock);
}
