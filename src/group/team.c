/* The transport between threads of one process, on barriers and mailboxes in shared memory. */
#include "base/memory.h"
#include "group/group.h"
#include "runtime/launch.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct message {
    struct message *next;
    int from;
    const void *data;
} message;

typedef struct endpoint {
    struct team *team;
    const void *contribution; /* this member's part of a collective */
    message *inbox;
    int unread; /* of the messages that it has sent */
} endpoint;

typedef struct team {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int size, arrived;
    int64_t generation;  /* of the barrier */
    const char *problem; /* once it is set, nobody waits any more */
    endpoint endpoints[TEAM_MOST_THREADS];
} team;

static const char *notify_and_unlock(team *t)
{
    const char *problem = t->problem;
    pthread_cond_broadcast(&t->changed);
    pthread_mutex_unlock(&t->lock);
    return problem;
}

static const char *barrier(team *t)
{
    pthread_mutex_lock(&t->lock);
    int64_t entered_in = t->generation;
    if (!t->problem && ++t->arrived == t->size) {
        t->arrived = 0;
        t->generation++;
    }
    while (t->generation == entered_in && !t->problem)
        pthread_cond_wait(&t->changed, &t->lock);
    const char *problem = t->generation == entered_in ? t->problem : NULL;
    notify_and_unlock(t);
    return problem;
}

static const char *gather(void *link, const void *own, void *all, size_t bytes)
{
    endpoint *me = link;
    me->contribution = own;
    const char *problem = barrier(me->team);
    for (int rank = 0; !problem && rank < me->team->size; rank++)
        memcpy((char *)all + (size_t)rank * bytes, me->team->endpoints[rank].contribution, bytes);
    return problem ? problem : barrier(me->team);
}

static const char *combine(void *link, scan_ranks ranks, const void *own, void *result, size_t bytes,
                           scan_merger *merge, void *context)
{
    (void)ranks;
    endpoint *me = link;
    me->contribution = own;
    const char *problem = barrier(me->team);
    if (problem)
        return problem;
    memcpy(result, me->team->endpoints[me->team->size - 1].contribution, bytes);
    for (int rank = me->team->size - 2; rank >= 0; rank--)
        merge(me->team->endpoints[rank].contribution, result, context);
    return barrier(me->team);
}

static const char *send_message(void *link, int to, const void *data, size_t bytes)
{
    (void)bytes;
    endpoint *me = link;
    team *t = me->team;
    message *sent = memory_try(sizeof *sent), **end = &t->endpoints[to].inbox;
    pthread_mutex_lock(&t->lock);
    while (*end)
        end = &(*end)->next;
    if ((*end = sent)) {
        *sent = (message){.from = (int)(me - t->endpoints), .data = data};
        me->unread++;
    } else {
        t->problem = "out of memory for a message";
    }
    return notify_and_unlock(t);
}

static const char *receive(void *link, int from, void *data, size_t bytes)
{
    endpoint *me = link;
    team *t = me->team;
    pthread_mutex_lock(&t->lock);
    for (; !t->problem; pthread_cond_wait(&t->changed, &t->lock)) {
        message **at = &me->inbox;
        while (*at && (*at)->from != from)
            at = &(*at)->next;
        message *found = *at;
        if (found) {
            memcpy(data, found->data, bytes);
            *at = found->next;
            t->endpoints[from].unread--;
            free(found);
            break;
        }
    }
    return notify_and_unlock(t);
}

static const char *flush(void *link)
{
    endpoint *me = link;
    pthread_mutex_lock(&me->team->lock);
    while (me->unread && !me->team->problem)
        pthread_cond_wait(&me->team->changed, &me->team->lock);
    return notify_and_unlock(me->team);
}

static const scan_transport between_threads = {
    .gather = gather, .combine = combine, .send = send_message, .receive = receive, .flush = flush};

static void discard_messages(team *t)
{
    for (int rank = 0; rank < t->size; rank++) {
        for (message *each = t->endpoints[rank].inbox, *next; each; each = next) {
            next = each->next;
            free(each);
        }
    }
}

scan_status team_run(const scan_group *group, team_work *work, void *context)
{
    if (group->link.transport)
        return work(&group->link, 0, context);
    team t = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .size = (int)group->size};
    for (int rank = 0; rank < t.size; rank++)
        t.endpoints[rank].team = &t;
    scan_status status = SCAN_OK;
    bool has_run = t.size == 1;
    if (has_run) {
        status = work(&(group_link){&between_threads, t.endpoints, 0, 1}, 0, context);
    } else if (launch_threads(t.size) > 1) {
#pragma omp parallel num_threads(t.size)
        if (omp_get_num_threads() == t.size) {
            int rank = omp_get_thread_num();
            scan_status own = work(&(group_link){&between_threads, &t.endpoints[rank], rank, t.size}, rank, context);
            if (rank == 0) { /* the caller's thread, where the error's message must be */
                status = own;
                has_run = true;
            }
        }
    }
    discard_messages(&t);
    pthread_cond_destroy(&t.changed);
    pthread_mutex_destroy(&t.lock);
    return has_run ? status
                   : error_set(SCAN_ERROR_USAGE,
                               "each of the %d members needs a thread, which OpenMP does not give inside a parallel "
                               "region, in a forked child, or past OMP_THREAD_LIMIT",
                               t.size);
}
