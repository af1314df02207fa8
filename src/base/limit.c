#include "base/limit.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *variable, *unit;
    int64_t usual;
} limits[] = {
    [LIMIT_TEXT] = {"SCAN_MAX_TEXT", "bytes of text", INT64_C(16) << 20},
    [LIMIT_NESTING] = {"SCAN_MAX_NESTING", "levels of nesting", 256},
    [LIMIT_NODES] = {"SCAN_MAX_NODES", "nodes after inlining", 2000000},
    [LIMIT_CODE] = {"SCAN_MAX_CODE", "operations of unrolled code", 1000000},
    [LIMIT_STEPS] = {"SCAN_MAX_STEPS", "steps in its strategy's budget", 10000},
    [LIMIT_SCRATCH] = {"SCAN_MAX_SCRATCH", "bytes of scratch memory", INT64_C(16) << 30},
    [LIMIT_CACHE_MEMORY] = {"SCAN_MAX_CACHE_MEMORY", "bytes of idle code", INT64_C(16) << 20},
    [LIMIT_CACHE_DISK] = {"SCAN_MAX_CACHE_DISK", "bytes of cached code", INT64_C(256) << 20},
};

int64_t limit_value(limit which)
{
    const char *setting = getenv(limits[which].variable);
    if (!setting || !*setting)
        return limits[which].usual;
    static const char suffixes[] = "KMGT";
    char *end;
    errno = 0;
    int64_t value = strtoll(setting, &end, 10);
    const char *suffix = *end && !end[1] ? strchr(suffixes, *end) : NULL;
    int64_t scale = suffix ? INT64_C(1) << (10 * (suffix - suffixes + 1)) : 1;
    if (errno || end == setting || value < 0 || (*end && !suffix) || __builtin_mul_overflow(value, scale, &value))
        fail(SCAN_ERROR_USAGE, "%s is '%s', but must be a whole number, which K, M, G or T may follow",
             limits[which].variable, setting);
    return value;
}

void limit_exceeded(limit which)
{
    fail(SCAN_ERROR_LIMIT, "the program is past the limit of %" PRId64 " %s; set %s to raise it", limit_value(which),
         limits[which].unit, limits[which].variable);
}
