/* Reads the sizes to split, and their counts of parts. */
#include "distribute/plan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *past_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

static _Noreturn void misspelt(const char *sizes, const char *at, const char *wanted)
{
    fail(SCAN_ERROR_USAGE, "in the sizes to split, \"%.200s\", character %d should be %s, as in \"nx=2, ny\"", sizes,
         (int)(at - sizes) + 1, wanted);
}

/* Leaves 0 parts where no count is given. */
static const char *read_size(arena *memory, grid *read, const char *sizes, const char *at)
{
    size_t length = strcspn(at, " \t=,");
    if (!length)
        misspelt(sizes, at, "a name");
    if (read->count == MOST_SPLITS)
        fail(SCAN_ERROR_USAGE, "at most %d sizes can be split, but \"%.200s\" has more", MOST_SPLITS, sizes);
    const char *name = arena_substring(memory, at, length);
    for (int split = 0; split < read->count; split++)
        if (strcmp(read->names[split], name) == 0)
            fail(SCAN_ERROR_USAGE, "'%s' is listed twice among the sizes to split", name);
    read->names[read->count++] = name;
    at = past_blanks(at + length);
    if (*at != '=')
        return at;
    char *end;
    long parts = strtol(at + 1, &end, 10);
    if (parts < 1 || parts > INT_MAX)
        misspelt(sizes, past_blanks(at + 1), "a positive count of parts");
    read->parts[read->count - 1] = (int)parts;
    return past_blanks(end);
}

grid grid_parse(arena *memory, const char *sizes, int members)
{
    grid read = {0};
    const char *at = read_size(memory, &read, sizes, past_blanks(sizes));
    while (*at == ',')
        at = read_size(memory, &read, sizes, past_blanks(at + 1));
    if (*at)
        misspelt(sizes, at, "a comma");
    int *open = NULL, left = members;
    for (int split = 0; split < read.count; split++) {
        if (read.parts[split])
            left = left % read.parts[split] ? 0 : left / read.parts[split];
        else if (open)
            fail(SCAN_ERROR_USAGE, "all but one of the sizes in \"%.200s\" need a count of parts, as in \"nx=2, ny\"",
                 sizes);
        else
            open = &read.parts[split];
    }
    if (left == 0 || (!open && left != 1))
        fail(SCAN_ERROR_USAGE, "the parts of \"%.200s\" do not multiply to the group's %d members", sizes, members);
    if (open)
        *open = left;
    return read;
}

int grid_stride(const grid *members, int split)
{
    int stride = 1;
    for (int later = split + 1; later < members->count; later++)
        stride *= members->parts[later];
    return stride;
}
