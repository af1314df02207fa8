#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

bool variable_switch(const char *name, bool otherwise)
{
    return strcmp(variable_or(name, otherwise ? "1" : "0"), "0") != 0;
}

bool variable_is_on(const char *name)
{
    return variable_switch(name, false);
}

void log_line(const char *format, ...)
{
    if (!variable_is_on("SCAN_LOG"))
        return;
    char line[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "scanjit: %s\n", line);
}

bool dump_wanted(const char *form)
{
    const char *list = getenv("SCAN_DUMP");
    while (list && *list) {
        size_t length = strcspn(list, ", ");
        if ((length == strlen(form) && strncmp(list, form, length) == 0) ||
            (length == 3 && strncmp(list, "all", length) == 0))
            return true;
        list += length + strspn(list + length, ", ");
    }
    return false;
}

void dump_text(const char *program_name, const char *form, const char *contents)
{
    fprintf(stderr, "scanjit: %s at stage '%s'\n%s\n", program_name, form, contents);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
