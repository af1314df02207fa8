#include "base/log.h"
#include "scenario.h"

#include <criterion/criterion.h>
#include <omp.h>
#include <scanjit/transport.h>
#include <stdlib.h>

Test(group, the_scenarios_hold_on_threads, .timeout = 120)
{
    for (int64_t members = 1; members <= MOST_MEMBERS; members += 1 + members / 2) {
        const char *failed = scenarios_run_on_threads(group_scenarios, members);
        cr_assert_null(failed, "%s, with %d members", failed, (int)members);
    }
}

static scan_status meet(int64_t rank, void *data, void *arrived)
{
    (void)rank;
    (void)data;
    ++*(_Atomic int *)arrived;
    for (double start = seconds_now(); *(_Atomic int *)arrived < 2;)
        if (seconds_now() - start > 30)
            return SCAN_ERROR_RUN;
    return SCAN_OK;
}

Test(group, members_run_at_the_same_time)
{
    scan_group *group;
    _Atomic int arrived = 0;
    omp_set_num_threads(2);
    cr_assert_eq(scan_group_new(2, NULL, 0, &group), SCAN_OK);
    cr_assert_eq(scan_group_step(group, NULL, meet, (void *)&arrived), SCAN_OK);
    scan_group_free(group);
}

static bool count_and_skip_thirds(int64_t rank, const void *data, void *calls)
{
    (void)data;
    ++*(int64_t *)calls;
    return rank % 3;
}

static void count_and_add(void *left, const void *right, void *calls)
{
    ++*(int64_t *)calls;
    *(int64_t *)left += *(const int64_t *)right;
}

Test(group, a_masked_prefix_over_three_million_members_takes_one_visit_each, .timeout = 120)
{
    enum { MEMBERS = 3000000 };
    int64_t *values = malloc(MEMBERS * sizeof *values), masks = 0, additions = 0, total = 0, wrong = 0;
    cr_assert_not_null(values);
    for (int64_t rank = 0; rank < MEMBERS; rank++)
        values[rank] = rank;
    scan_group *group;
    cr_assert_eq(scan_group_new(MEMBERS, values, sizeof *values, &group), SCAN_OK);
    cr_assert_eq(scan_group_inclusive_scan(group, &(scan_mask){count_and_skip_thirds, &masks},
                                           &(scan_reduction){SCAN_I64, 1, .combine = count_and_add, &additions}, &total,
                                           0, 0),
                 SCAN_OK);
    for (int64_t rank = 0; rank < MEMBERS; rank++)
        wrong += values[rank] != (rank % 3 ? total += rank : rank);
    cr_assert_eq(wrong, 0);
    cr_assert_eq(masks, MEMBERS);
    cr_assert_eq(additions, 2 * MEMBERS / 3);
    scan_group_free(group);
    free(values);
}

Test(group, an_empty_group_reduces_to_the_initial_value)
{
    scan_group *group;
    int32_t total = 5;
    cr_assert_eq(scan_group_new(0, NULL, sizeof total, &group), SCAN_OK);
    cr_assert_eq(scan_group_reduce(group, NULL, &(scan_reduction){SCAN_I32, 1, .op = SCAN_OP_MUL}, 0, &total), SCAN_OK);
    cr_assert_eq(total, 5);
    scan_group_free(group);
}

Test(group, what_is_no_group_is_refused)
{
    scan_group *group;
    char data;
    cr_assert_eq(scan_group_new(-1, NULL, 0, &group), SCAN_ERROR_USAGE);
    cr_assert_eq(scan_group_new(2, NULL, 8, &group), SCAN_ERROR_USAGE);
    cr_assert_eq(scan_group_new(INT64_MAX, &data, 8, &group), SCAN_ERROR_USAGE);
    cr_assert_eq(scan_group_connect(&(scan_transport){.struct_bytes = 8}, NULL, NULL, 0, &group), SCAN_ERROR_USAGE);
    cr_assert_null(group);
    cr_assert_eq(scan_group_step(NULL, NULL, meet, NULL), SCAN_ERROR_USAGE);
    cr_assert_str_eq(scan_last_error(), "scan_group_step needs a group");
    cr_assert_eq(scan_task_wait(NULL), SCAN_ERROR_USAGE);
}

Test(abi, the_structs_of_groups_keep_their_layouts)
{
    cr_assert_eq(sizeof(scan_mask), 16);
    cr_assert_eq(offsetof(scan_reduction, count), 8);
    cr_assert_eq(offsetof(scan_reduction, op), 16);
    cr_assert_eq(offsetof(scan_reduction, combine), 24);
    cr_assert_eq(sizeof(scan_reduction), 40);
    cr_assert_eq(offsetof(scan_transport, gather), 32);
    cr_assert_eq(offsetof(scan_transport, flush), 72);
}
