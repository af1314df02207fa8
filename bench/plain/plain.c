#include "plain.h"

#include <stdio.h>
#include <stdlib.h>

plain_range plain_share(const plain_job *job, int64_t count, int64_t grain)
{
    int64_t grains = (count + grain - 1) / grain;
    int64_t begin = plain_min(grains * job->part / job->parts * grain, count);
    int64_t end = plain_min(grains * (job->part + 1) / job->parts * grain, count);
    int64_t length = end > begin ? end - begin : 1;
    return (plain_range){begin, end, job->width ? plain_min(job->width, length) : length};
}

void *plain_scratch(const plain_job *job, int64_t bytes)
{
    plain_workspace *workspace = job->workspace;
    if (workspace->bytes < (size_t)bytes) {
        free(workspace->memory);
        workspace->bytes = ((size_t)bytes + 63) / 64 * 64;
        workspace->memory = aligned_alloc(64, workspace->bytes);
        if (!workspace->memory) {
            fputs("scanjit-bench: out of memory for plain C's temporaries\n", stderr);
            exit(EXIT_FAILURE);
        }
    }
    return workspace->memory;
}
