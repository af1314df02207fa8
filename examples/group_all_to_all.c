/* An all-to-all as a collective inside a collective: each member steps through the others, and leaves each a number. */
#include "group_start.h"

typedef struct member {
    int64_t rank, outbox[MOST_MEMBERS], nested[MOST_MEMBERS], native[MOST_MEMBERS];
} member;

static scan_status deliver(int64_t rank, void *data, void *context)
{
    const member *sender = context;
    ((member *)data)->nested[sender->rank] = sender->outbox[rank];
    return SCAN_OK;
}

static scan_status send_to_all(int64_t rank, void *data, void *group)
{
    (void)rank;
    return scan_group_step(group, NULL, deliver, data);
}

static scan_status fill(int64_t rank, void *data, void *group)
{
    member *me = data;
    me->rank = rank;
    for (int64_t other = 0; other < scan_group_size(group); other++)
        me->outbox[other] = 100 * rank + other + 1;
    return SCAN_OK;
}

static scan_status check(int64_t rank, void *data, void *group)
{
    const member *me = data;
    for (int64_t other = 0; other < scan_group_size(group); other++)
        if (me->nested[other] != 100 * other + rank + 1 || me->native[other] != me->nested[other])
            return scan_member_fail(SCAN_ERROR_RUN, "a number has gone astray");
    return SCAN_OK;
}

int main(void)
{
    static member members[MOST_MEMBERS];
    scan_group *group = NULL;
    scan_status status = start_group(members, sizeof *members, &group);
    if (status == SCAN_OK)
        status = scan_group_step(group, NULL, fill, group);
    if (status == SCAN_OK)
        status = scan_group_step(group, NULL, send_to_all, group);
    if (status == SCAN_OK) /* the same in one exchange */
        status =
            scan_group_all_to_all(group, NULL, sizeof(int64_t), offsetof(member, outbox), offsetof(member, native));
    if (status == SCAN_OK)
        status = scan_group_step(group, NULL, check, group);
    return end_group(group, status);
}
