/* For authors of transports: how a group of processes communicates. libscanjit-mpi is one, and applications that use it
 * do not need this file. The conventions of <scanjit/scanjit.h> hold here too. */
#ifndef SCANJIT_TRANSPORT_H
#define SCANJIT_TRANSPORT_H

#include <scanjit/group.h>

SCAN_BEGIN_DECLARATIONS

/* Whose values are combined: those of all ranks, of the ranks up to this one, or of those before it. */
typedef enum scan_ranks { SCAN_RANKS_ALL, SCAN_RANKS_INCLUSIVE, SCAN_RANKS_EXCLUSIVE } scan_ranks;

/* Sets `right` to left combined with right. */
typedef void scan_merger(const void *left, void *right, void *context);

/* Each function gives NULL, or what went wrong, in a string that lasts until this thread's next call of the transport.
 * All are called on the application's thread, and all but the last three by every process of the link. */
typedef struct scan_transport {
    size_t struct_bytes; /* sizeof(scan_transport); later versions add members at the end */

    const char *(*open)(const void *argument, void **link, int *rank, int *size);
    /* A link between the processes that are chosen, in the same order; NULL in the others. */
    const char *(*select)(void *link, bool chosen, void **selection);
    void (*close)(void *link);

    /* `bytes` is what one process gives to one other. */
    const char *(*gather)(void *link, const void *own, void *all, size_t bytes);
    const char *(*all_to_all)(void *link, const void *from, void *to, size_t bytes);
    /* In rank order, grouped in any way. If there are no such ranks, `result` is unspecified. */
    const char *(*combine)(void *link, scan_ranks ranks, const void *own, void *result, size_t bytes,
                           scan_merger *merge, void *context);

    /* Messages between two processes arrive in order. `send` does not wait, and may read `data` until `flush`. */
    const char *(*send)(void *link, int to, const void *data, size_t bytes);
    const char *(*receive)(void *link, int from, void *data, size_t bytes);
    const char *(*flush)(void *link);
} scan_transport;

/* A group with one member in each process of the link that `open` makes of `argument`. The transport must outlive the
 * group and its selections. `data` is this member's, and `bytes` is the same in every process. */
SCAN_API scan_status scan_group_connect(const scan_transport *transport, const void *argument, void *data, size_t bytes,
                                        scan_group **out);

SCAN_END_DECLARATIONS

#endif
