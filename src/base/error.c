#include "base/error.h"

#include "base/floats.h"

#include <scanjit/scanjit.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[ERROR_MESSAGE_BYTES];
static _Thread_local jmp_buf *nearest_guard;
static _Thread_local scan_status unwinding_status;

static void set_message(const char *format, va_list arguments)
{
    char fresh[ERROR_MESSAGE_BYTES];
    vsnprintf(fresh, sizeof fresh, format, arguments);
    memcpy(message, fresh, strlen(fresh) + 1);
}

static _Noreturn void unwind(scan_status status)
{
    unwinding_status = status;
    longjmp(*nearest_guard, 1);
}

scan_status error_guard(void (*work)(void *context), void *context)
{
    jmp_buf here;
    jmp_buf *outer = nearest_guard;
    nearest_guard = &here;
    whole_float_environment callers = floats_enter_whole();
    if (setjmp(here) == 0) {
        work(context);
        unwinding_status = SCAN_OK;
    }
    floats_leave_whole(&callers);
    nearest_guard = outer;
    return unwinding_status;
}

void fail(scan_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    unwind(status);
}

void fail_unless_ok(scan_status status)
{
    if (status != SCAN_OK)
        unwind(status);
}

scan_status error_set(scan_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    return status;
}

const char *error_message(void)
{
    return message;
}

const char *scan_last_error(void)
{
    return message;
}
