/* Places in a text, and messages that point at them. */
#ifndef SCAN_BASE_SOURCE_H
#define SCAN_BASE_SOURCE_H

#include "base/error.h"
#include "base/limit.h"

typedef struct source {
    const char *name;
    const char *text; /* may be NULL; lines end in LF, CRLF or CR, and a byte-order mark takes no column */
    size_t length;
    const struct source_origin *import; /* of a module: where it was first imported */
} source;

/* Both count from 1, and columns count characters. The column is 0 in the place of a C call. */
typedef struct place {
    int line, column;
} place;

typedef struct source_call source_call;

/* Where something was written, and the inlined calls that lead there. */
typedef struct source_origin {
    const source *file;
    place at;
    const source_call *call; /* the innermost; NULL in the program's own body */
} source_origin;

struct source_call {
    const char *function;
    source_origin origin;
};

/* Adds a line to this thread's message about `file` for each of the calls, or for the first few and the last. Returns
 * `status`. */
scan_status source_add_calls(const source *file, const source_call *call, scan_status status);

/* Sets this thread's message to "name:line:column: message", followed by the line, a caret and the imports that lead to
 * the file. Returns `status`. `message` may be this thread's current one. */
scan_status source_error(const source *file, place at, scan_status status, const char *message);

/* The same with a format, and then unwinds. */
_Noreturn void source_fail(const source *file, place at, scan_status status, const char *format, ...) PRINTF_LIKE(4, 5);

/* limit_exceeded, at a place. */
_Noreturn void source_exceed(const source *file, place at, limit which);

#endif
