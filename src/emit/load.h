/* The back ends that emit source, build it with the machine's own C compiler, and run that. */
#ifndef SCAN_EMIT_LOAD_H
#define SCAN_EMIT_LOAD_H

#include "emit/emit.h"
#include "jit/codegen.h"

/* ---- foreign.c ---- */

/* What the emitters need of a job that has been through the pipeline. */
emit_request foreign_request(compilation *job, const dialect *language);

typedef struct foreign_code foreign_code;

/* Builds the job's source for its back end, or finds that in the disk cache. The result is in `kept`. */
foreign_code *foreign_acquire(arena *kept, compilation *job);
void foreign_release(foreign_code *code);

/* Calls the emitted entry point, which makes its own checks. */
scan_status foreign_call(const foreign_code *code, const scan_array *args, size_t count, int threads);

/* ---- foreign_worker.c ---- */

/* Runs one call in a new process of `program`, on copies of the arguments, which must have passed the checks. */
void worker_call(arena *memory, const char *path, const scan_program *program, const scan_array *args);

/* ---- foreign_tools.c ---- */

/* Runs a program from the path, without a shell. Gives its wait status, or -1 with errno set if it did not start.
 * `input` and `output` are descriptors; the first may be -1. */
int tool_run(char *const *words, int input, int output);

/* Builds `source`, as a file with this suffix, with `before` SOURCE -o RESULT `after`. Words are split at spaces.
 * Gives the result, and what the tool printed; no data if it failed or could not be started, and then why. */
bytes tool_build(arena *memory, const char *before, const char *after, const char *suffix, const char *source,
                 const char **printed);

/* A file that is only in memory and is closed on exec. Fails if there can be none. */
int tool_memory_file(bytes contents);

/* What is in a file. Gives "" if it cannot be read. */
bytes tool_read_all(arena *memory, int file);

/* ---- foreign_ptxas.c ---- */

/* Compiles the job as CUDA, and prints each kernel's registers, spills and shared memory; or why it cannot. */
void ptxas_report(text *out, compilation *job);

#endif
