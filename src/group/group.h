/* Groups, and the three ways in which a collective runs: in one process, across processes, or nested in a step. */
#ifndef SCAN_GROUP_GROUP_H
#define SCAN_GROUP_GROUP_H

#include "base/error.h"

#include <scanjit/transport.h>

/* One member's end of a transport. */
typedef struct group_link {
    const scan_transport *transport;
    void *handle;
    int rank, size;
} group_link;

/* A selection has the family and the data of the group that the application made, its root. */
struct scan_group {
    int64_t size;
    const int64_t *roots; /* each member's rank in the root, in order; NULL if they are the same */
    char *table;          /* the data by those ranks; NULL in a group of processes */
    size_t bytes;
    int64_t own; /* this process's member, or -1 */
    void *own_data;
    group_link link; /* with no transport in a group of threads, and no handle if `own` is -1 */
    uint64_t family;
};

static inline int64_t root_rank(const scan_group *group, int64_t rank)
{
    return group->roots ? group->roots[rank] : rank;
}

static inline char *member_data(const scan_group *group, int64_t rank)
{
    return rank == group->own ? group->own_data
           : group->table     ? group->table + (size_t)root_rank(group, rank) * group->bytes
                              : NULL;
}

static inline bool is_admitted(const scan_group *group, const scan_mask *mask, int64_t rank)
{
    return !mask || mask->admits(rank, member_data(group, rank), mask->context);
}

scan_status check_mask(const char *call, const scan_mask *mask);

typedef enum collective_kind {
    COLLECTIVE_STEP,
    COLLECTIVE_REDUCE,
    COLLECTIVE_INCLUSIVE,
    COLLECTIVE_EXCLUSIVE,
    COLLECTIVE_GATHER,
    COLLECTIVE_ALL_TO_ALL
} collective_kind;

typedef struct collective {
    const char *call;
    collective_kind kind;
    const scan_mask *mask;
    scan_member_function *function;
    void *context;
    const scan_reduction *how;
    size_t bytes, from, to; /* of one value, and the fields' offsets */
    const void *initial;
    void *result;
} collective;

/* Checks what the caller gave, and works out `bytes` for a reduction. */
scan_status collective_check(const scan_group *group, collective *c);

/* Runs it in whichever way suits the group and this thread. `status` is that of collective_check. */
scan_status collective_run(const scan_group *group, const collective *c, scan_status status);

/* On data that is all in this process. */
scan_status collective_run_locally(const scan_group *group, const collective *c);

/* Any but a step, called by every process. */
scan_status collective_run_across(const scan_group *group, const collective *c, scan_status status);

void reduction_apply(const scan_reduction *how, void *left, const void *right);

/* Calls a step's function for one member, and sees to it that a failure has a message. */
scan_status member_call(const collective *step, int64_t rank, void *data);

/* Whether this thread is in a step of that group of processes, or of one with the same root. */
bool is_nested(const scan_group *group);

/* ---- link.c: how the members come to one verdict. Nothing there allocates or unwinds. ---- */

/* What one member brings to an agreement. If `status` is an error, this thread's message goes with it. */
typedef struct ballot {
    scan_status status;
    int64_t when;       /* of several errors the earliest wins, and then the one of the lowest rank */
    uint64_t signature; /* must be the same in every member that has no error */
    const char *unlike; /* the message if it is not; NULL for one about the order of calls */
    uint32_t flags;     /* comes back with those of all members in it */
} ballot;

/* Gives every member the same status and message. */
scan_status link_agree(const group_link *link, ballot *own);

/* Turns what a transport's function gives into a status. */
scan_status link_status(const char *problem);

uint64_t signature_add(uint64_t signature, const void *bytes, size_t length);

/* ---- team.c: runs the members side by side, so that they can wait for each other's messages ---- */

enum { TEAM_MOST_THREADS = 256 };

/* `local` counts the members in this process. It must end with an agreement, so that all give the same status. */
typedef scan_status team_work(const group_link *link, int local, void *context);

/* In a group of threads each member gets a thread, and a link that can gather, combine over all ranks, and send. */
scan_status team_run(const scan_group *group, team_work *work, void *context);

#endif
