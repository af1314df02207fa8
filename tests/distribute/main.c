/* Random programs split across threads: scanjit-split-random jit|interp FIRST_SEED COUNT [--refusals] */
#include "random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc < 4 || (strcmp(argv[1], "jit") != 0 && strcmp(argv[1], "interp") != 0)) {
        fprintf(stderr, "usage: %s jit|interp FIRST_SEED COUNT [--refusals]\n", argv[0]);
        return 2;
    }
    scan_backend backend = strcmp(argv[1], "jit") == 0 ? SCAN_BACKEND_JIT : SCAN_BACKEND_INTERPRETER;
    uint64_t first = strtoull(argv[2], NULL, 10), count = strtoull(argv[3], NULL, 10);
    random_tally tally = {.shows_refusals = argc > 4};
    for (uint64_t seed = first; seed < first + count; seed++) {
        scan_group *group;
        if (scan_group_new((int64_t)(1 + seed % 6), NULL, 0, &group) != SCAN_OK)
            return 1;
        try_random_splits(group, seed, backend, &tally);
        scan_group_free(group);
    }
    printf("%d the same, %d faulted alike, %d faults overlooked, %d refused, %d wrong\n", tally.of[SPLIT_SAME],
           tally.of[SPLIT_FAULTED], tally.of[SPLIT_OVERLOOKED], tally.of[SPLIT_REFUSED], tally.of[SPLIT_WRONG]);
    return tally.of[SPLIT_WRONG] || !tally.of[SPLIT_SAME];
}
