/* A recorded call is a call_head; for each argument, a call_array and its bytes before the call; and the bytes after
 * the call of those that are written. */
#ifndef SCAN_TESTS_GPU_CALL_FILE_H
#define SCAN_TESTS_GPU_CALL_FILE_H

typedef struct call_head {
    int64_t count, status;
    int64_t is_exact; /* the program has none of the functions that a device takes from its own library */
    char message[512];
} call_head;

typedef struct call_array {
    int64_t dtype, rank, shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK], bytes, is_written;
    char name[64];
} call_array;

#endif
