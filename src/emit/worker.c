/* The library's side of templates/worker.in. The arrays keep their strides, and only their elements are copied. */
#include "emit/load.h"
#include "emit/worker_job.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct worker_process {
    arena *memory;
    const char *path;
    const scan_program *program;
    const scan_array *args;
    int file, log;
    worker_job *job;
    size_t bytes;
} worker_process;

/* Describes an array that starts at `*end`, and moves that past it. */
static void describe(const scan_array *array, worker_array *out, size_t *end)
{
    int64_t size = (int64_t)scan_dtype_size(array->dtype), below = 0, above = size;
    *out = (worker_array){.dtype = array->dtype, .rank = array->rank};
    array_strides(array, out->strides);
    for (int axis = 0; axis < array->rank; axis++)
        out->shape[axis] = array->shape[axis];
    for (int axis = 0; !array_is_empty(array) && axis < array->rank; axis++)
        *(out->strides[axis] < 0 ? &below : &above) += out->strides[axis] * (out->shape[axis] - 1) * size;
    out->offset = (int64_t)*end - below;
    *end += (size_t)(above - below + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
}

static void run_worker(worker_process *e)
{
    e->log = tool_memory_file((bytes){0});
    int status = tool_run((char *[]){arena_string(e->memory, e->path), NULL}, e->file, e->log);
    if (status == -1)
        fail(SCAN_ERROR_IO, "cannot start the OpenCL process for '%s': %s", e->program->name, strerror(errno));
    if (!e->job->is_done)
        fail(SCAN_ERROR_INTERNAL, "the OpenCL process for '%s' ended with %s: %.1500s", e->program->name,
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no answer",
             (const char *)tool_read_all(e->memory, e->log).data);
    if (e->job->status != SCAN_OK)
        fail(e->job->status, "%.*s", (int)sizeof e->job->message, e->job->message);
}

static void run_on_copies(void *context)
{
    worker_process *e = context;
    int count = e->program->arguments.count;
    worker_array *arrays = NEW_ARRAY(e->memory, worker_array, count);
    e->bytes = sizeof(worker_job) + (size_t)count * sizeof *arrays;
    for (int i = 0; i < count; i++)
        describe(&e->args[i], &arrays[i], &e->bytes);
    e->file = tool_memory_file((bytes){0});
    char *shared = ftruncate(e->file, (off_t)e->bytes)
                       ? MAP_FAILED
                       : mmap(NULL, e->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, e->file, 0);
    if (shared == MAP_FAILED)
        fail(SCAN_ERROR_MEMORY, "out of memory: '%s' needs %zu bytes for copies of its arguments", e->program->name,
             e->bytes);
    e->job = (worker_job *)shared;
    scan_array *copies = COPY_ARRAY(e->memory, e->args, count);
    for (int i = 0; i < count; i++) {
        e->job->arrays[i] = arrays[i];
        copies[i].data = shared + arrays[i].offset;
        array_copy(&copies[i], &e->args[i]);
    }
    run_worker(e);
    for (int i = 0; i < count; i++)
        if (e->program->arguments.at[i].role != SCAN_INPUT)
            array_copy(&e->args[i], &copies[i]);
}

void worker_call(arena *memory, const char *path, const scan_program *program, const scan_array *args)
{
    worker_process e = {memory, path, program, args, .file = -1, .log = -1};
    scan_status status = error_guard(run_on_copies, &e);
    if (e.job)
        munmap(e.job, e.bytes);
    if (e.file >= 0)
        close(e.file);
    if (e.log >= 0)
        close(e.log);
    fail_unless_ok(status);
}
