/* Collectives over members whose data is all in this process. */
#include "base/memory.h"
#include "group/group.h"
#include "ir/ops.h"
#include "runtime/launch.h"

#include <inttypes.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PIECES_A_THREAD = 32 };

scan_status member_call(const collective *step, int64_t rank, void *data)
{
    if (*error_message())
        error_set(SCAN_OK, "%s", "");
    scan_status status = step->function(rank, data, step->context);
    if (status != SCAN_OK && !*error_message())
        error_set(status, "its function has failed with status %d", (int)status);
    return status;
}

typedef struct first_failure {
    pthread_mutex_t lock;
    int64_t rank;
    scan_status status;
    char message[ERROR_MESSAGE_BYTES];
} first_failure;

static void step_member(const scan_group *group, const collective *c, int64_t rank, first_failure *first)
{
    scan_status status = is_admitted(group, c->mask, rank) ? member_call(c, rank, member_data(group, rank)) : SCAN_OK;
    if (status == SCAN_OK)
        return;
    pthread_mutex_lock(&first->lock);
    if (first->status == SCAN_OK || rank < first->rank) {
        first->rank = rank;
        first->status = status;
        snprintf(first->message, sizeof first->message, "%s", error_message());
    }
    pthread_mutex_unlock(&first->lock);
}

/* The copies of a group of processes are stepped on this thread, which is the one that can reach those processes. */
static scan_status step(const scan_group *group, const collective *c)
{
    first_failure first = {.lock = PTHREAD_MUTEX_INITIALIZER};
    if (group->size > 1 && !group->link.transport && launch_threads(2) > 1) {
#pragma omp parallel for schedule(dynamic, group->size / omp_get_max_threads() / PIECES_A_THREAD + 1)
        for (int64_t rank = 0; rank < group->size; rank++)
            step_member(group, c, rank, &first);
    } else {
        for (int64_t rank = 0; rank < group->size; rank++)
            step_member(group, c, rank, &first);
    }
    pthread_mutex_destroy(&first.lock);
    return first.status ? error_set(first.status, "member %" PRId64 ": %s", first.rank, first.message) : SCAN_OK;
}

void reduction_apply(const scan_reduction *how, void *left, const void *right)
{
    if (how->combine) {
        how->combine(left, right, how->context);
        return;
    }
    for (int64_t i = 0; i < (int64_t)how->count; i++) {
        scalar operands[OP_MOST_OPERANDS] = {scalar_load(left, i, how->dtype), scalar_load(right, i, how->dtype)};
        scalar_store(left, i, how->dtype, op_evaluate((ir_op)how->op, how->dtype, operands));
    }
}

/* A result may lie in a member's data, so the running value has memory of its own. */
static scan_status accumulate(const scan_group *group, const collective *c)
{
    char *running = memory_try(2 * c->bytes);
    if (!running)
        return error_set(SCAN_ERROR_MEMORY, "out of memory in %s", c->call);
    char *before = running + c->bytes;
    memcpy(running, c->kind == COLLECTIVE_REDUCE ? c->result : c->initial, c->bytes);
    for (int64_t rank = 0; rank < group->size; rank++) {
        if (!is_admitted(group, c->mask, rank))
            continue;
        char *data = member_data(group, rank);
        if (c->kind == COLLECTIVE_EXCLUSIVE)
            memcpy(before, running, c->bytes);
        reduction_apply(c->how, running, data + c->from);
        if (c->kind != COLLECTIVE_REDUCE)
            memcpy(data + c->to, c->kind == COLLECTIVE_EXCLUSIVE ? before : running, c->bytes);
    }
    if (c->kind == COLLECTIVE_REDUCE)
        memcpy(c->result, running, c->bytes);
    free(running);
    return SCAN_OK;
}

static scan_status gather(const scan_group *group, const collective *c)
{
    for (int64_t rank = 0; c->bytes && rank < group->size; rank++)
        if (is_admitted(group, c->mask, rank))
            memmove((char *)c->result + (size_t)rank * c->bytes, member_data(group, rank) + c->from, c->bytes);
    return SCAN_OK;
}

/* The mask is read before any data changes. */
static scan_status all_to_all(const scan_group *group, const collective *c)
{
    if (!c->bytes)
        return SCAN_OK;
    bool *admitted = memory_try((size_t)group->size + 1);
    if (!admitted)
        return error_set(SCAN_ERROR_MEMORY, "out of memory in %s", c->call);
    for (int64_t rank = 0; rank < group->size; rank++)
        admitted[rank] = is_admitted(group, c->mask, rank);
    for (int64_t to = 0; to < group->size; to++)
        for (int64_t from = 0; admitted[to] && from < group->size; from++)
            if (admitted[from])
                memcpy(member_data(group, to) + c->to + (size_t)from * c->bytes,
                       member_data(group, from) + c->from + (size_t)to * c->bytes, c->bytes);
    free(admitted);
    return SCAN_OK;
}

scan_status collective_run_locally(const scan_group *group, const collective *c)
{
    switch (c->kind) {
    case COLLECTIVE_STEP: return step(group, c);
    case COLLECTIVE_GATHER: return gather(group, c);
    case COLLECTIVE_ALL_TO_ALL: return all_to_all(group, c);
    case COLLECTIVE_REDUCE:
    case COLLECTIVE_INCLUSIVE:
    case COLLECTIVE_EXCLUSIVE: break;
    }
    return accumulate(group, c);
}
