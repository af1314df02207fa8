/* What a call needs besides its arrays' addresses: its frame, threads, tiles and scratch. A plan serves every later
 * call with the same shapes and strides, so that such a call checks and works out next to nothing. */
#ifndef SCAN_RUNTIME_PLAN_H
#define SCAN_RUNTIME_PLAN_H

#include "runtime/call.h"

typedef struct call_plan {
    const call_code *code; /* NULL while the plan is not valid */
    int most_threads, threads;
    size_t shared_bytes, thread_bytes;
    scalar *frame;
    byte_span *spans;
    int64_t *origins; /* by address: the bytes from an array's element 0 to its first, if its ranges start elsewhere */
    int64_t *by_address; /* the arguments, as they lay in memory at the last call */
    int64_t *key;        /* the shapes, strides and scalars that it is for */
} call_plan;

/* The room that a plan's arrays need. */
RUNTIME_API size_t plan_words(const call_code *code);

/* Plans a call on at most `threads` threads, or refuses it. `facts` are from checking the shapes of `args`. */
RUNTIME_API scan_status plan_make(call_plan *plan, scalar *words, const call_code *code, const scan_array *args,
                                  const call_facts *facts, int threads);

/* Whether the plan serves this call too, whose types have been checked. If so, the frame now has its scalars. */
RUNTIME_API bool plan_reuse(call_plan *plan, const scan_array *args, int threads);

/* As call_check_memory, but in one pass while the arguments keep their order in memory and their ranges apart. */
RUNTIME_API scan_status plan_check_memory(const call_plan *plan, const scan_array *args);

RUNTIME_API scan_status plan_check_scratch(const call_code *code, double bytes);

#endif
