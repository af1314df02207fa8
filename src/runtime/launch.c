/* Running a kernel: the checks, then the code, with each parallel loop shared out among OpenMP's threads. */
#include "base/floats.h"
#include "interp/interpret.h"
#include "runtime/plan.h"
#include "runtime/probe.h"

#include <omp.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>

enum { PIECES_A_THREAD = 32 };

/* One thread's part of a parallel loop. Its owner takes pieces from it, and so does any thread that has run out. */
typedef struct share {
    alignas(CACHE_LINE_BYTES) _Atomic int64_t next;
    int64_t end;
    int64_t failed_at; /* the first piece in which this thread has met a fault */
    fault fault;
} share;

typedef struct running {
    launch launch;
    const plan *plan;
    char *shared, *scratch;
    share *shares;
    float_environment callers;
} running;

/* libgomp hangs in a child once its parent has used threads. */
static bool is_forked_child;

static void note_fork(void)
{
    is_forked_child = true;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

/* Stores that bypass the caches are not ordered with the others until this. */
static void finish_streaming(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

typedef struct parallel_loop {
    const running *call;
    stage_function *stage;
    const void *closure;
    int threads;
    int64_t piece;
    _Atomic int64_t failed_at;
} parallel_loop;

/* Every piece before a failed one still runs, so the fault that is reported is the one that one thread would meet. */
static void work_on(parallel_loop *loop, int thread)
{
    const running *call = loop->call;
    float_environment own = floats_enter();
    launch mine = {0};
    share *record = &call->shares[thread];
    char *scratch = call->scratch + (size_t)thread * call->plan->thread_bytes;
    for (int turn = 0; turn < loop->threads; turn++) {
        share *from = &call->shares[(thread + turn) % loop->threads];
        for (int64_t first; from->next < from->end &&
                            (first = atomic_fetch_add(&from->next, loop->piece)) < from->end &&
                            first < loop->failed_at;) {
            int64_t end = from->end - first < loop->piece ? from->end : first + loop->piece;
            probe_record(PATH_THREADS, thread > 0);
            if (!loop->stage(&mine, call->plan->frame, call->shared, scratch, loop->closure, first, end))
                continue;
            record->failed_at = first;
            record->fault = mine.fault;
            for (int64_t known = loop->failed_at;
                 first < known && !atomic_compare_exchange_weak(&loop->failed_at, &known, first);)
                continue;
        }
    }
    finish_streaming();
    floats_leave(own);
}

static int run_stage(launch *base, stage_function *stage, const void *closure, int64_t iterations)
{
    running *call = (running *)base;
    int threads = iterations < call->plan->threads ? (int)iterations : call->plan->threads;
    if (threads < 2)
        return stage(base, call->plan->frame, call->shared, call->scratch, closure, 0, iterations);
    parallel_loop loop = {call, stage, closure, threads, iterations / threads / PIECES_A_THREAD + 1, INT64_MAX};
    for (int64_t i = 0, first = 0; i < threads; i++) {
        atomic_init(&call->shares[i].next, first);
        call->shares[i].end = first += iterations / threads + (i < iterations % threads);
        call->shares[i].failed_at = -1;
    }
    /* Threads that OpenMP starts here inherit this thread's environment, and later work for the application. */
    floats_leave(call->callers);
#pragma omp parallel num_threads(threads)
    work_on(&loop, omp_get_thread_num());
    floats_enter();
    for (int i = 0; i < threads; i++)
        if (call->shares[i].failed_at == loop.failed_at)
            base->fault = call->shares[i].fault;
    return loop.failed_at != INT64_MAX;
}

static scan_status run_compiled(scan_kernel *kernel, const scan_array *args, float_environment callers)
{
    const scan_program *program = kernel->program;
    int threads = is_forked_child || omp_in_parallel() ? 1
                  : kernel->settings.threads           ? kernel->settings.threads
                                                       : omp_get_max_threads();
    if (kernel->run_emitted) {
        floats_leave(callers);
        return kernel->run_emitted(kernel, args, threads);
    }
    const plan *p;
    scan_status status = plan_for(kernel, args, threads, &p);
    if (status != SCAN_OK || (status = call_check_memory(program, args, p->spans)) != SCAN_OK)
        return status;
    size_t scratch_bytes = p->shared_bytes + (size_t)p->threads * p->thread_bytes;
    char *memory = workspace_get(WORKSPACE_SCRATCH, scratch_bytes + (size_t)p->threads * sizeof(share));
    if (!memory)
        return error_set(SCAN_ERROR_MEMORY, "out of memory: '%s' needs %zu bytes of scratch", program->name,
                         scratch_bytes);
    for (const int *pair = p->address_slots; pair < p->address_slots + 2 * (ptrdiff_t)p->address_count; pair += 2)
        p->frame[pair[0]].i = (int64_t)((uintptr_t)args[pair[1]].data - p->origins[pair[1]]);
    running call = {{.run_stage = run_stage},          p,      memory, memory + p->shared_bytes,
                    (share *)(memory + scratch_bytes), callers};
    int failed = cache_entry_point(p->code->code)(&call.launch, p->frame, call.shared);
    finish_streaming();
    const fault *met = &call.launch.fault;
    return failed ? program_fault(program, SCAN_ERROR_RUN, program->sites.at[met->site], met->value, met->lo, met->hi,
                                  met->indices)
                  : SCAN_OK;
}

typedef struct interpreted_call {
    const scan_kernel *kernel;
    const scan_array *args;
} interpreted_call;

static void run_interpreted(arena *memory, void *context)
{
    const interpreted_call *call = context;
    const scan_program *program = call->kernel->program;
    call_facts facts = {NEW_ARRAY(memory, int64_t, program->sizes.count),
                        NEW_ARRAY(memory, scalar, program->graph->top->nodes.count),
                        NEW_ARRAY(memory, byte_span, program->arguments.count)};
    fail_unless_ok(call_check_shapes(program, call->args, &facts));
    fail_unless_ok(call_check_memory(program, call->args, facts.spans));
    interpret(memory, program, program->graph, call->args, facts.sizes, call->kernel->settings.while_limit);
}

scan_status scan_kernel_run(scan_kernel *kernel, const scan_array *args, size_t count)
{
    if (!kernel)
        return error_set(SCAN_ERROR_USAGE, "scan_kernel_run needs a kernel");
    scan_status status = call_check_types(kernel->program, args, count);
    if (status != SCAN_OK)
        return status;
    math_family outer = math_use(kernel->settings.machine->math);
    float_environment callers = floats_enter();
    status = kernel->settings.backend == SCAN_BACKEND_INTERPRETER
                 ? arena_guard(run_interpreted, &(interpreted_call){kernel, args})
                 : run_compiled(kernel, args, callers);
    floats_leave(callers);
    math_use(outer);
    return status;
}

scan_status scan_kernel_run_named(scan_kernel *kernel, const char *const *names, const scan_array *args, size_t count)
{
    if (!kernel || (count && (!names || !args)))
        return error_set(SCAN_ERROR_USAGE, "scan_kernel_run_named needs a kernel, names and arrays");
    const scan_program *program = kernel->program;
    size_t wanted = scan_argument_count(program), number;
    scan_array *ordered = workspace_get(WORKSPACE_NAMED_ARGUMENTS, wanted * (sizeof *ordered + sizeof(bool)));
    if (!ordered)
        return error_set(SCAN_ERROR_MEMORY, "out of memory for a call of '%s'", program->name);
    bool *given = memset(ordered + wanted, 0, wanted * sizeof(bool));
    for (size_t i = 0; i < count; i++) {
        scan_status status = scan_argument_find(program, names[i], &number);
        if (status != SCAN_OK)
            return status;
        if (given[number])
            return error_set(SCAN_ERROR_ARGUMENT, "argument '%s' is given twice", names[i]);
        given[number] = true;
        ordered[number] = args[i];
    }
    for (number = 0; number < wanted; number++)
        if (!given[number])
            return error_set(SCAN_ERROR_ARGUMENT, "argument '%s' of '%s' is missing",
                             scan_argument_name(program, number), program->name);
    return scan_kernel_run(kernel, ordered, wanted);
}
