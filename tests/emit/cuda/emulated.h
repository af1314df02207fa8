/* What a test can set and see of the stand-in for a GPU, through its variable `emulated`. */
#ifndef SCAN_TESTS_CUDA_EMULATED_H
#define SCAN_TESTS_CUDA_EMULATED_H

#include <stddef.h>

/* The multiprocessors, and what each holds at once. */
enum { EMULATED_UNITS = 2, EMULATED_ITEMS = 128, EMULATED_LOCAL_BYTES = 8192 };

enum { ARRAYS_ON_HOST, ARRAYS_MANAGED, ARRAYS_ON_DEVICE_0 };

typedef struct emulated_gpu {
    int arrays_are, device; /* where the caller's memory counts as being; the current device */
    size_t most_bytes;      /* 0 for no limit */

    size_t bytes;
    int allocations, copies, waits, last_error;
    int groups, waits_before_launch; /* of the latest launch */
    size_t local_bytes;
} emulated_gpu;

#endif
