/* C becomes a shared object in this process. OpenCL becomes a program of its own, because a platform such as PoCL
 * brings another version of LLVM with it. */
#include "emit/load.h"

#include "base/log.h"
#include "jit/cache.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

typedef scan_status run_function(const scan_array *args, size_t count, int threads);
typedef const char *error_function(void);

struct built_source {
    const scan_program *program;
    int file; /* what was built; it stays open, since the loader tells objects apart by their paths */
    const char *path;
    void *library; /* NULL for a program */
    run_function *run;
    error_function *last_error;
};

static const char *processor_flag(arena *memory, const target *machine)
{
#ifdef __x86_64__
    return arena_format(memory, "-march=%s", strcmp(machine->name, "host") == 0 ? "native" : machine->cpu);
#else
    (void)memory;
    (void)machine;
    return "";
#endif
}

static bytes built(const jit_request *job, const char *flags, const char *libraries, const char *source)
{
    const char *command = arena_format(job->memory, "%s %s %s", variable_or("SCAN_CC", "cc"), flags,
                                       variable_or("SCAN_CFLAGS", "")),
               *printed;
    text inputs = {.memory = job->memory};
    text_printf(&inputs, "%s\n%s %s\n%s", command, job->host->cpu, job->host->features, source);
    cache_key key = cache_key_from(&inputs);
    bytes result = job->cache_dir ? disk_cache_load(job->memory, job->cache_dir, &key) : (bytes){0};
    if (result.data) {
        cache_count(SCAN_COUNT_DISK_HITS);
        return result;
    }
    if (job->cache_only)
        fail(SCAN_ERROR_NOT_CACHED, "'%s' is not in the cache, and compiling is forbidden", job->name);
    if (!(result = tool_build(job->memory, command, libraries, ".c", source, &printed)).data)
        fail(SCAN_ERROR_USAGE,
             "the source for '%s' did not build with '%s' (SCAN_CC and SCAN_CFLAGS change that): %.1500s", job->name,
             command, printed);
    cache_count(SCAN_COUNT_COMPILES);
    if (job->cache_dir)
        disk_cache_store(job->memory, job->cache_dir, &key, result);
    return result;
}

static void load_library(built_source *code, arena *memory)
{
    const char *prefix = emit_prefix(memory, code->program);
    code->library = dlopen(code->path, RTLD_NOW | RTLD_LOCAL);
    void *run = code->library ? dlsym(code->library, arena_format(memory, "%s_run_with", prefix)) : NULL;
    void *last_error = run ? dlsym(code->library, arena_format(memory, "%s_last_error", prefix)) : NULL;
    if (!last_error)
        fail(SCAN_ERROR_INTERNAL, "cannot load the C for '%s': %s", code->program->name, dlerror());
    memcpy(&code->run, &run, sizeof run);
    memcpy(&code->last_error, &last_error, sizeof last_error);
}

/* An object that the loader has kept must keep its path too, or the next one to get that path would not be loaded. */
static void unload(void *context)
{
    const built_source *code = context;
    if (code->library)
        dlclose(code->library);
    void *still_loaded = code->library ? dlopen(code->path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (still_loaded)
        dlclose(still_loaded);
    else
        close(code->file);
}

built_source *built_source_acquire(arena *kept, const emit_request *request, const jit_request *job)
{
    arena *memory = job->memory;
    bool is_c = request->language == &c_dialect;
    text source = {.memory = memory};
    emit_source(&source, request);
    if (!is_c)
        emit_worker(&source, request->program);
    const char *flags = !is_c ? "-O0"
                              : arena_format(memory, "-O2 %s -fno-math-errno -fopenmp -fPIC -shared",
                                             processor_flag(memory, request->machine));
    bytes contents = built(job, flags, is_c ? "-lsleef -lm" : "-lOpenCL -lm -pthread", text_string(&source));
    built_source *code = NEW(kept, built_source);
    *code = (built_source){.program = request->program, .file = tool_memory_file(contents)};
    arena_defer(kept, unload, code);
    code->path = arena_format(kept, "/proc/self/fd/%d", code->file);
    if (is_c)
        load_library(code, memory);
    return code;
}

typedef struct worker_request {
    const built_source *code;
    const scan_array *args;
} worker_request;

static void call_worker(arena *memory, void *context)
{
    const worker_request *request = context;
    worker_call(memory, request->code->path, request->code->program, request->args);
}

scan_status built_source_call(const built_source *code, const scan_array *args, size_t count, int threads)
{
    if (!code->library)
        return arena_guard(call_worker, &(worker_request){code, args});
    scan_status status = code->run(args, count, threads);
    return status == SCAN_OK ? status : error_set(status, "%s", code->last_error());
}
