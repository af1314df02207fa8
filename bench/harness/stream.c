/* The unit of time: one pass that reads each input and writes each output, with ordinary stores and no arithmetic
 * to speak of. */
#include "contender.h"

#include <omp.h>
#include <stdio.h>

typedef uint64_t cache_line __attribute__((vector_size(64), aligned(8), may_alias));

typedef struct stream_set {
    cache_line *read[MAX_FIELDS], *written[MAX_FIELDS], *updated[MAX_FIELDS];
    int reads, writes, updates;
} stream_set;

/* Always zero, but the compiler cannot know it, so it keeps the loads, and fields in place keep their values. */
static volatile uint64_t zero;

/* This thread's share of the lines. Gives a value that depends on all that it read. */
static inline __attribute__((always_inline)) uint64_t stream_share(const stream_set *shared, size_t begin, size_t end,
                                                                   int reads, int writes, int updates)
{
    /* Stores cannot alias a private copy, so its pointers stay in registers. */
    const stream_set set = *shared;
    const uint64_t keep = zero;
    cache_line seen = {0};
#pragma omp for schedule(static) nowait
    for (size_t line = begin; line < end; line++) {
        cache_line value = {0};
        for (int i = 0; i < reads; i++)
            value ^= set.read[i][line];
        for (int i = 0; i < writes; i++)
            set.written[i][line] = value;
        for (int i = 0; i < updates; i++)
            set.updated[i][line] ^= value & keep;
        seen |= value;
    }
    return (seen[0] | seen[1] | seen[2] | seen[3] | seen[4] | seen[5] | seen[6] | seen[7]) & keep;
}

/* The built-in kernels' counts get loops of their own: stride prefetchers follow one array for each instruction. */
static uint64_t stream_unrolled(const stream_set *set, size_t begin, size_t end)
{
#define UNROLL(r, w, u)                                                 \
    if (set->reads == (r) && set->writes == (w) && set->updates == (u)) \
    return stream_share(set, begin, end, r, w, u)
    UNROLL(4, 1, 0);
    UNROLL(4, 0, 1);
    UNROLL(3, 1, 0);
    UNROLL(3, 0, 4);
    UNROLL(2, 1, 0);
    UNROLL(2, 0, 0);
    UNROLL(1, 2, 0);
#undef UNROLL
    return stream_share(set, begin, end, set->reads, set->writes, set->updates);
}

static void stream_lines(const stream_set *set, size_t begin, size_t end, int threads)
{
    uint64_t sink = 0;
#pragma omp parallel num_threads(threads) reduction(| : sink)
    sink |= stream_unrolled(set, begin, end);
    zero = sink;
}

/* Gathers the fields that reach past line `begin`, and gives the line at which the shortest ends, or 0. */
static size_t gather(const bench_problem *problem, size_t begin, stream_set *set)
{
    size_t end = 0;
    set->reads = set->writes = set->updates = 0;
    for (const bench_field *field = problem->fields; field < problem->fields + problem->count; field++) {
        size_t lines = field->bytes / sizeof(cache_line);
        if (lines <= begin)
            continue;
        end = end == 0 || lines < end ? lines : end;
        if (field->role == SCAN_INPUT)
            set->read[set->reads++] = (cache_line *)field->data;
        else if (field->role == SCAN_OUTPUT)
            set->written[set->writes++] = (cache_line *)field->data;
        else
            set->updated[set->updates++] = (cache_line *)field->data;
    }
    return end;
}

static double time_stream(contender *self, int calls)
{
    stream_set set = {0};
    double start = omp_get_wtime();
    for (int call = 0; call < calls; call++)
        for (size_t begin = 0, end; (end = gather(self->problem, begin, &set)) != 0; begin = end)
            stream_lines(&set, begin, end, self->problem->setup.threads);
    return omp_get_wtime() - start;
}

open_result stream_open(contender *self, const char *detail, int variant)
{
    (void)detail;
    if (variant > 0 || self->problem->setup.kernel->traits & KERNEL_COMPILE)
        return OPEN_NONE;
    self->time = time_stream;
    snprintf(self->label, sizeof self->label, "one pass over the arrays");
    return OPEN_READY;
}
