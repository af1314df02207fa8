/* One member's end of a transport, and how the members come to one verdict. Nothing here allocates or unwinds. */
#ifndef SCAN_GROUP_LINK_H
#define SCAN_GROUP_LINK_H

#include "base/error.h"

#include <scanjit/transport.h>

typedef struct group_link {
    const scan_transport *transport;
    void *handle;
    int rank, size;
} group_link;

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

#endif
