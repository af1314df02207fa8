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

static void stream_lines(const stream_set *set, size_t begin, size_t end, int threads)
{
    uint64_t mask = zero, sink = 0;
#pragma omp parallel num_threads(threads) reduction(| : sink)
    {
        const int reads = set->reads, writes = set->writes, updates = set->updates;
        const uint64_t keep = mask;
        cache_line seen = {0};
#pragma omp for schedule(static) nowait
        for (size_t line = begin; line < end; line++) {
            cache_line value = {0};
            for (int i = 0; i < reads; i++)
                value ^= set->read[i][line];
            for (int i = 0; i < writes; i++)
                set->written[i][line] = value;
            for (int i = 0; i < updates; i++)
                set->updated[i][line] ^= value & keep;
            seen |= value;
        }
        for (int i = 0; i < 8; i++)
            sink |= seen[i];
    }
    zero = sink & mask;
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
    stream_set set;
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
