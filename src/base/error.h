/* Failure inside the library unwinds to the public call that it happened in. Nothing leaks on the way, because memory
 * belongs to arenas that the call owns. Users' callbacks are never unwound through: each public call has a guard. */
#ifndef SCAN_BASE_ERROR_H
#define SCAN_BASE_ERROR_H

#include <scanjit/types.h>

#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

enum { ERROR_MESSAGE_BYTES = 2048 };

/* Runs `work` in the default floating-point environment, and gives SCAN_OK or the status that it failed with. */
scan_status error_guard(void (*work)(void *context), void *context);

/* Sets this thread's message and unwinds to the nearest guard. The arguments may point into the old message. */
_Noreturn void fail(scan_status status, const char *format, ...) PRINTF_LIKE(2, 3);

/* Unwinds with the message as it is, unless `status` is SCAN_OK. */
void fail_unless_ok(scan_status status);

/* Sets this thread's message and returns `status`, without unwinding or allocating. */
scan_status error_set(scan_status status, const char *format, ...) PRINTF_LIKE(2, 3);

const char *error_message(void);

#endif
