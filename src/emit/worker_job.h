/* A call, in a file that the library shares with the process that runs it. The arrays' elements follow it. */
#ifndef SCAN_EMIT_WORKER_JOB_H
#define SCAN_EMIT_WORKER_JOB_H

#include <scanjit/types.h>

typedef struct worker_array {
    int64_t offset; /* of the element whose indices are all 0, in bytes from the start of the file */
    scan_dtype dtype;
    int rank;
    int64_t shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
} worker_array;

typedef struct worker_job {
    bool is_done;
    scan_status status;
    char message[2048];
    worker_array arrays[];
} worker_job;

#endif
