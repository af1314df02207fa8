/* How many threads a call may use. GCC's OpenMP hangs in a child of `fork` once the parent has used threads, and
 * nothing says whether it has, so a child gets one. */
#include "runtime/launch.h"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
#include <link.h>
#pragma weak _DYNAMIC

/* Whether OpenMP was in the process before this code, and did not come with it. */
static bool openmp_came_first(void)
{
    const struct link_map *file = _r_debug.r_map;
    for (; file && file->l_ld != _DYNAMIC; file = file->l_next)
        if (file->l_name && strstr(file->l_name, "libgomp"))
            return true;
    return !file;
}
#else
static bool openmp_came_first(void)
{
    return true;
}
#endif

/* Linux has a flag for a process that has forked and not called exec. Its flags are the 7th field after its name. */
static bool process_is_forked(void)
{
    enum { FORKED_WITHOUT_EXEC = 0x40, FLAGS_FIELD = 7 };
    char status[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return false;
    const char *field = fread(status, 1, sizeof status - 1, file) ? strrchr(status, ')') : NULL;
    fclose(file);
    for (int i = 0; field && i < FLAGS_FIELD; i++)
        field = strchr(field + 1, ' ');
    return field && (strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC);
}

static bool is_forked_child;

static void note_fork(void)
{
    is_forked_child = true;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    is_forked_child = openmp_came_first() && process_is_forked();
    pthread_atfork(NULL, NULL, note_fork);
}

int launch_threads(int wanted)
{
    return is_forked_child || omp_in_parallel() ? 1 : wanted > 0 ? wanted : omp_get_max_threads();
}
#else
int launch_threads(int wanted)
{
    (void)wanted;
    return 1;
}
#endif
