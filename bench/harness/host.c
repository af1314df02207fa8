#include "host.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Copies the value of the first "key: value" line, if there is one. */
static bool read_entry(const char *path, const char *key, char *value, size_t size)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char line[256];
    const char *colon = NULL;
    while (!colon && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            colon = strchr(line, ':');
    fclose(file);
    if (!colon)
        return false;
    const char *start = colon + 1 + strspn(colon + 1, " \t");
    snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
    return true;
}

static double read_kibibytes(const char *path, const char *key, double otherwise)
{
    char value[64];
    return read_entry(path, key, value, sizeof value) ? 1024 * strtod(value, NULL) : otherwise;
}

void host_cpu_name(char *name, size_t size)
{
    if (!read_entry("/proc/cpuinfo", "model name", name, size))
        snprintf(name, size, "unknown processor");
}

double host_available_bytes(void)
{
    return read_kibibytes("/proc/meminfo", "MemAvailable", INFINITY);
}

double host_private_bytes(void)
{
    return read_kibibytes("/proc/self/status", "RssAnon", 0);
}
