/* The library's side of templates/worker.in. The arrays keep their strides, and only their elements are copied. */
#include "emit/load.h"
#include "emit/worker_job.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct mapping {
    char *start;
    size_t size;
} mapping;

static void unmap(void *context)
{
    const mapping *shared = context;
    munmap(shared->start, shared->size);
}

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

static void run_worker(arena *memory, const char *path, const char *name, int file, const worker_job *job)
{
    int log = file_close_with(memory, tool_memory_file((bytes){0}));
    int status = tool_run((const char *[]){path, NULL}, file, log);
    if (status == -1)
        fail(SCAN_ERROR_IO, "cannot start the OpenCL process for '%s': %s", name, strerror(errno));
    if (!job->is_done)
        fail(SCAN_ERROR_INTERNAL, "the OpenCL process for '%s' ended with %s: %.1500s", name,
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no answer",
             (const char *)file_read_all(memory, log).data);
    if (job->status != SCAN_OK)
        fail(job->status, "%.*s", (int)sizeof job->message, job->message);
}

void worker_call(arena *memory, const char *path, const scan_program *program, const scan_array *args)
{
    int count = program->arguments.count, file = file_close_with(memory, tool_memory_file((bytes){0}));
    worker_array *arrays = NEW_ARRAY(memory, worker_array, count);
    mapping *shared = NEW(memory, mapping);
    shared->size = sizeof(worker_job) + (size_t)count * sizeof *arrays;
    for (int i = 0; i < count; i++)
        describe(&args[i], &arrays[i], &shared->size);
    if (!file_may_have_size(shared->size) || ftruncate(file, (off_t)shared->size) != 0 ||
        (shared->start = mmap(NULL, shared->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) == MAP_FAILED)
        fail(SCAN_ERROR_MEMORY, "out of memory: '%s' needs %zu bytes for copies of its arguments", program->name,
             shared->size);
    arena_defer(memory, unmap, shared);
    worker_job *job = (worker_job *)shared->start;
    scan_array *copies = COPY_ARRAY(memory, args, count);
    for (int i = 0; i < count; i++) {
        job->arrays[i] = arrays[i];
        copies[i].data = shared->start + arrays[i].offset;
        array_copy(&copies[i], &args[i]);
    }
    run_worker(memory, path, program->name, file, job);
    for (int i = 0; i < count; i++)
        if (program->arguments.at[i].role != SCAN_INPUT)
            array_copy(&args[i], &copies[i]);
}
