/* What a call needs besides its arrays' addresses. Each thread remembers its recent plans and keeps its scratch, so a
 * repeated call takes no lock and allocates nothing. */
#ifndef SCAN_RUNTIME_PLAN_H
#define SCAN_RUNTIME_PLAN_H

#include "driver/kernel.h"
#include "runtime/call.h"

typedef struct plan {
    const variant *code;
    scalar *frame;
    byte_span *spans;
    uint64_t *origins; /* by argument: the bytes from its element 0 to its first, where its range starts elsewhere */
    int *address_slots, address_count; /* pairs of a frame slot and the argument whose address it holds */
    int threads;
    bool streams;
    size_t shared_bytes, thread_bytes;
} plan;

/* Checks the arguments' shapes and plans a call on at most `threads` threads. The types must have been checked.
 * The plan lasts until this thread's next one. */
scan_status plan_for(scan_kernel *kernel, const scan_array *args, int threads, const plan **out);

/* ---- workspace.c: this thread's memory, which ends with the thread. Each gives NULL if there is not enough. ---- */

typedef enum workspace_part { WORKSPACE_SCRATCH, WORKSPACE_NAMED_ARGUMENTS, WORKSPACE_PLANS } workspace_part;
enum { WORKSPACE_PLAN_COUNT = 128, PAGE_BYTES = 4096 };

/* Part `part`, with at least that many bytes. It keeps its contents unless it has to grow; then it starts with zeros in
 * its first cache line. */
void *workspace_get(int part, size_t size);

/* Gives back scratch that has grown large. */
void workspace_shrink(void);

#endif
