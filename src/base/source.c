#include "base/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_BEFORE = 100, SHOWN_COLUMNS = 160, BYTES_PER_CHARACTER = 4, SHOWN_LINKS = 4 };

static const char *line_start(const source *file, int line)
{
    const char *at = file->text, *end = at + file->length;
    if (file->length >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0)
        at += 3;
    for (; line > 1 && at < end; at++)
        if (*at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n')))
            line--;
    return at;
}

/* Copies a window of the line around the place, with control characters as spaces. Returns the caret's offset. */
static int excerpt(const source *file, place at, char *shown, size_t room)
{
    int first = at.column > SHOWN_BEFORE ? at.column - SHOWN_BEFORE : 1, column = 0;
    size_t length = 0;
    const char *end = file->text + file->length;
    for (const char *c = line_start(file, at.line); c < end && *c != '\n' && *c != '\r' && length + 1 < room; c++) {
        unsigned char byte = (unsigned char)*c;
        column += (byte & 0xC0) != 0x80;
        if (column >= first + SHOWN_COLUMNS)
            break;
        if (column >= first)
            shown[length++] = (char)(byte < ' ' || byte == 0x7F ? ' ' : byte);
    }
    shown[length] = '\0';
    return at.column > first ? at.column - first : 0;
}

/* A long chain shows its first links and its last. This adds the mark for the rest to the message. */
static bool is_shown(int link, bool is_last)
{
    if (link == SHOWN_LINKS && !is_last)
        error_set(SCAN_OK, "%s\n  ...", error_message());
    return link < SHOWN_LINKS || is_last;
}

scan_status source_error(const source *file, place at, scan_status status, const char *message)
{
    if (!file->text && !at.column)
        return error_set(status, "%s:%d: %s", file->name, at.line, message);
    if (!file->text)
        return error_set(status, "%s:%d:%d: %s", file->name, at.line, at.column, message);
    char shown[SHOWN_COLUMNS * BYTES_PER_CHARACTER];
    int caret = excerpt(file, at, shown, sizeof shown);
    error_set(status, "%s:%d:%d: %s\n  %s\n  %*s^", file->name, at.line, at.column, message, shown, caret, "");
    int count = 0;
    for (const source_origin *import = file->import; import; import = import->file->import)
        if (is_shown(count++, !import->file->import))
            error_set(status, "%s\n  in a module imported at %s:%d", error_message(), import->file->name,
                      import->at.line);
    return status;
}

scan_status source_add_calls(const source *file, const source_call *call, scan_status status)
{
    for (int count = 0; call; call = call->origin.call) {
        const char *other = strcmp(call->origin.file->name, file->name) != 0 ? call->origin.file->name : NULL;
        if (is_shown(count++, !call->origin.call))
            error_set(status, "%s\n  in the call of '%s' at %s%s%d", error_message(), call->function,
                      other ? other : "line ", other ? ":" : "", call->origin.at.line);
    }
    return status;
}

static void exceed(void *which)
{
    limit_exceeded(*(const limit *)which);
}

void source_exceed(const source *file, place at, limit which)
{
    scan_status status = error_guard(exceed, &which);
    source_fail(file, at, status, "%s", error_message());
}

void source_fail(const source *file, place at, scan_status status, const char *format, ...)
{
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    source_error(file, at, status, message);
    fail(status, "%s", error_message());
}
