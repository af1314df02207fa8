#include "group/group.h"

#include <stdio.h>
#include <xxhash.h>

typedef struct tally {
    int64_t when;
    uint64_t least, most;
    int32_t status, rank;
    uint64_t flags;
} tally;

static void merge_tallies(const void *from, void *into, void *context)
{
    (void)context;
    const tally *left = from;
    tally *right = into;
    if (left->status && (!right->status || left->when <= right->when)) {
        right->status = left->status;
        right->when = left->when;
        right->rank = left->rank;
    }
    right->least = left->least < right->least ? left->least : right->least;
    right->most = left->most > right->most ? left->most : right->most;
    right->flags |= left->flags;
}

static void merge_messages(const void *left, void *right, void *context)
{
    (void)context;
    for (int i = 0; i < ERROR_MESSAGE_BYTES; i++)
        ((unsigned char *)right)[i] |= ((const unsigned char *)left)[i];
}

static scan_status share_error(const group_link *link, const tally *all)
{
    char own[ERROR_MESSAGE_BYTES] = "", shared[ERROR_MESSAGE_BYTES];
    if (link->rank == all->rank)
        snprintf(own, sizeof own, "%s", error_message());
    scan_status status = link_status(
        link->transport->combine(link->handle, SCAN_RANKS_ALL, own, shared, sizeof own, merge_messages, NULL));
    return status ? status : error_set((scan_status)all->status, "member %d: %s", all->rank, shared);
}

scan_status link_agree(const group_link *link, ballot *own)
{
    tally mine = {own->when, own->signature, own->signature, (int32_t)own->status, link->rank, own->flags}, all;
    scan_status status = link_status(
        link->transport->combine(link->handle, SCAN_RANKS_ALL, &mine, &all, sizeof all, merge_tallies, NULL));
    if (status != SCAN_OK)
        return status;
    own->flags = (uint32_t)all.flags;
    if (all.status)
        return share_error(link, &all);
    if (all.least != all.most)
        return error_set(SCAN_ERROR_USAGE, "%s",
                         own->unlike ? own->unlike
                                     : "the members have made different calls on their group, or with different sizes");
    return SCAN_OK;
}

scan_status link_status(const char *problem)
{
    return problem ? error_set(SCAN_ERROR_IO, "the group cannot communicate: %s", problem) : SCAN_OK;
}

uint64_t signature_add(uint64_t signature, const void *bytes, size_t length)
{
    return XXH3_64bits_withSeed(bytes, length, signature);
}
