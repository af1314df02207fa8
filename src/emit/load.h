/* The back ends that emit source, build it with the machine's own C compiler, and run that. */
#ifndef SCAN_EMIT_LOAD_H
#define SCAN_EMIT_LOAD_H

#include "emit/emit.h"
#include "jit/codegen.h"

/* ---- load.c ---- */

typedef struct built_source built_source;

/* Builds the request's source, or finds that in the disk cache that `job` names. It lasts as long as `kept`. */
built_source *built_source_acquire(arena *kept, const emit_request *request, const jit_request *job);

/* Calls the emitted entry point, which makes its own checks. */
scan_status built_source_call(const built_source *code, const scan_array *args, size_t count, int threads);

/* ---- worker.c ---- */

/* Runs one call in a new process of `program`, on copies of the arguments, which must have passed the checks. */
void worker_call(arena *memory, const char *path, const scan_program *program, const scan_array *args);

/* ---- tools.c ---- */

/* Runs a program from the path, without a shell. Gives its wait status, or -1 with errno set if it did not start.
 * `input` and `output` are descriptors; the first may be -1. */
int tool_run(const char *const *words, int input, int output);

/* Builds `source`, as a file with this suffix, with `before` SOURCE -o RESULT `after`. Words are split at spaces.
 * Gives the result, and what the tool printed; no data if it failed or could not be started, and then why. */
bytes tool_build(arena *memory, const char *before, const char *after, const char *suffix, const char *source,
                 const char **printed);

/* A file that is only in memory and is closed on exec. Fails if there can be none. */
int tool_memory_file(bytes contents);

/* ---- ptxas.c ---- */

/* Compiles a request for CUDA, and prints each kernel's registers, spills and shared memory; or why it cannot. */
void ptxas_report(text *out, const emit_request *request);

#endif
