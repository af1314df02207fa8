#include "scenario.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool world_expect(world *w, bool holds, const char *condition, const char *file, int line)
{
    if (!holds)
        fprintf(stderr, "%s:%d: member %" PRId64 " of %" PRId64 " expected %s; the last error is '%s'\n", file, line,
                w->first, w->size, condition, scan_last_error());
    w->failures += !holds;
    return holds;
}

bool last_error_has(const char *words)
{
    return strstr(scan_last_error(), words) != NULL;
}

bool scenario_run(const scenario *test, world w)
{
    for_members (&w)
        *each = (member_data){.value = rank + 1, .result = -1};
    test->run(&w);
    return w.failures == 0;
}

const char *scenarios_run_on_threads(const scenario *list, int64_t members)
{
    member_data data[MOST_MEMBERS];
    world w = {.size = members, .local = members, .data = data};
    if (scan_group_new(members, data, sizeof *data, &w.group) != SCAN_OK)
        return scan_last_error();
    while (list->name && scenario_run(list, w))
        list++;
    scan_group_free(w.group);
    return list->name;
}
