#include "runtime/launch.h"

#include "base/error.h"
#include "runtime/probe.h"

#ifdef _OPENMP
#include <omp.h>
#endif

enum { PIECES_A_THREAD = 32, PAGE_BYTES = 4096, LARGEST_PREFETCHED_BLOCK = 1 << 20 };

/* One thread's part of a parallel loop. Its owner takes pieces from it, and so does any thread that has run out. */
typedef struct __attribute__((aligned(CACHE_LINE_BYTES))) loop_share {
    uint64_t next, end;
    uint64_t failed_at; /* the first piece in which this thread has met a fault */
    fault fault;
} loop_share;

typedef struct running_call {
    launch launch;
    const call_plan *plan;
    char *shared, *scratch;
    loop_share *shares;
    float_environment callers;
} running_call;

typedef struct parallel_loop {
    const running_call *call;
    loop_function *function;
    const void *closure;
    int threads;
    uint64_t piece, failed_at;
} parallel_loop;

static size_t whole_pages(size_t bytes)
{
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

/* Stores that bypass the caches are not ordered with the others until this. */
static void finish_streaming(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

/* Every piece before a failed one still runs, so the fault that is reported is the one that one thread would meet. */
static void work_on(parallel_loop *loop, int thread)
{
    const running_call *call = loop->call;
    float_environment own = floats_enter();
    launch mine = {NULL, {0, 0, 0, 0, {0}}};
    char *scratch = call->scratch + (size_t)thread * whole_pages(call->plan->thread_bytes);
    for (int turn = 0; turn < loop->threads; turn++) {
        loop_share *from = &call->shares[(thread + turn) % loop->threads];
        while (__atomic_load_n(&from->next, __ATOMIC_SEQ_CST) < from->end) {
            uint64_t first = __atomic_fetch_add(&from->next, loop->piece, __ATOMIC_SEQ_CST);
            uint64_t known = __atomic_load_n(&loop->failed_at, __ATOMIC_SEQ_CST);
            if (first >= from->end || first >= known)
                break;
            uint64_t end = from->end - first < loop->piece ? from->end : first + loop->piece;
            probe_record(PATH_THREADS, thread > 0);
            if (!loop->function(&mine, call->plan->frame, call->shared, scratch, loop->closure, first, end))
                continue;
            call->shares[thread].failed_at = first;
            call->shares[thread].fault = mine.fault;
            while (first < known && !__atomic_compare_exchange_n(&loop->failed_at, &known, first, true,
                                                                 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
                continue;
        }
    }
    finish_streaming();
    floats_leave(own);
}

static int share_out(launch *base, loop_function *function, const void *closure, uint64_t iterations)
{
    running_call *call = (running_call *)base;
    uint64_t threads = iterations < (uint64_t)call->plan->threads ? iterations : (uint64_t)call->plan->threads;
    if (threads < 2)
        return function(base, call->plan->frame, call->shared, call->scratch, closure, 0, iterations);
    parallel_loop loop = {call,      function, closure, (int)threads, iterations / threads / PIECES_A_THREAD + 1,
                          UINT64_MAX};
    for (uint64_t i = 0, first = 0; i < threads; i++) {
        call->shares[i].next = first;
        call->shares[i].end = first += iterations / threads + (i < iterations % threads);
        call->shares[i].failed_at = UINT64_MAX;
    }
    /* Threads that OpenMP starts here inherit this thread's environment, and later work for the application. */
    floats_leave(call->callers);
#ifdef _OPENMP
#pragma omp parallel num_threads(loop.threads)
    work_on(&loop, omp_get_thread_num());
#endif
    floats_enter();
    for (uint64_t i = 0; loop.failed_at != UINT64_MAX && i < threads; i++)
        if (call->shares[i].failed_at == loop.failed_at)
            base->fault = call->shares[i].fault;
    return loop.failed_at != UINT64_MAX;
}

size_t launch_bytes(const call_plan *plan)
{
    return whole_pages(plan->shared_bytes) +
           (size_t)plan->threads * (whole_pages(plan->thread_bytes) + sizeof(loop_share));
}

/* Calls are on consecutive blocks, so that the next is worth prefetching, if most of the arguments' bytes begin where
 * those of the last call ended. */
static void take_addresses(const call_plan *plan, const scan_array *args)
{
    const call_code *code = plan->code;
    const call_step *addresses = code->table.steps + code->addresses.first;
    int64_t adjacent = 0, others = 0;
    for (int i = 0, count = code->addresses.end - code->addresses.first; i < count; i++) {
        uintptr_t address = (uintptr_t)args[addresses[i].value].data - (uintptr_t)plan->origins[i];
        if (code->consecutive >= 0) {
            int64_t bytes = plan->spans[addresses[i].value].hi;
            uintptr_t previous = (uintptr_t)plan->frame[addresses[i].slot].i;
            *(address - previous == (uintptr_t)bytes ? &adjacent : &others) += bytes;
        }
        plan->frame[addresses[i].slot].i = (int64_t)address;
    }
    if (code->consecutive >= 0) {
        bool is_consecutive = adjacent > others && adjacent <= LARGEST_PREFETCHED_BLOCK;
        plan->frame[code->consecutive].i = probe_plans_as_large() || is_consecutive;
        probe_record(PATH_NEXT_BLOCK, plan->frame[code->consecutive].i);
    }
}

scan_status launch_code(const call_plan *plan, entry_function *entry, const scan_array *args, char *memory,
                        float_environment callers)
{
    const call_code *code = plan->code;
    if (!memory)
        return error_set(SCAN_ERROR_MEMORY, "out of memory: '%s' needs %zu bytes of scratch", code->signature->name,
                         launch_bytes(plan));
    take_addresses(plan, args);
    char *scratch = memory + whole_pages(plan->shared_bytes);
    loop_share *shares = (loop_share *)(scratch + (size_t)plan->threads * whole_pages(plan->thread_bytes));
    running_call call = {{share_out, {0, 0, 0, 0, {0}}}, plan, memory, scratch, shares, callers};
    int failed = entry(&call.launch, plan->frame, memory);
    finish_streaming();
    const fault *met = &call.launch.fault;
    return failed ? call_report(code->signature->wording(code->signature, met->site, true), SCAN_ERROR_RUN, met)
                  : SCAN_OK;
}
