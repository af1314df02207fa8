/* A prefix scan as a collective inside a collective: each member reduces over those that are not after it. */
#include "group_start.h"

typedef struct member {
    int64_t value, nested, native;
} member;

static const scan_reduction sum = {.dtype = SCAN_I64, .count = 1, .op = SCAN_OP_ADD};

static bool is_not_after(int64_t rank, const void *data, void *last)
{
    (void)data;
    return rank <= *(int64_t *)last;
}

static scan_status prefix(int64_t rank, void *data, void *group)
{
    member *me = data;
    me->nested = 0;
    return scan_group_reduce(group, &(scan_mask){is_not_after, &rank}, &sum, offsetof(member, value), &me->nested);
}

static scan_status fill(int64_t rank, void *data, void *context)
{
    (void)context;
    ((member *)data)->value = 2 * rank + 1;
    return SCAN_OK;
}

/* Odd numbers add up to squares. */
static scan_status check(int64_t rank, void *data, void *context)
{
    (void)context;
    const member *me = data;
    bool is_right = me->nested == (rank + 1) * (rank + 1) && me->native == me->nested;
    return is_right ? SCAN_OK : scan_member_fail(SCAN_ERROR_RUN, "a prefix is wrong");
}

int main(void)
{
    static member members[MOST_MEMBERS];
    scan_group *group = NULL;
    scan_status status = start_group(members, sizeof *members, &group);
    if (status == SCAN_OK)
        status = scan_group_step(group, NULL, fill, NULL);
    if (status == SCAN_OK)
        status = scan_group_step(group, NULL, prefix, group);
    if (status == SCAN_OK) /* the same in linear time */
        status = scan_group_inclusive_scan(group, NULL, &sum, &(int64_t){0}, offsetof(member, value),
                                           offsetof(member, native));
    if (status == SCAN_OK)
        status = scan_group_step(group, NULL, check, NULL);
    return end_group(group, status);
}
