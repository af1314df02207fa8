/* Runs the scenarios on MPI ranks, with those that only processes can meet. */
#include "distribute/random.h"
#include "scenario.h"

#include <scanjit/mpi.h>
#include <stdio.h>

static const scan_reduction sum = {SCAN_I64, 1, SCAN_OP_ADD, NULL, NULL};

static scan_status do_nothing(int64_t rank, void *data, void *context)
{
    (void)rank;
    (void)data;
    (void)context;
    return SCAN_OK;
}

static scan_status add_values(int64_t rank, void *data, void *group)
{
    (void)rank;
    return scan_group_reduce(group, NULL, &sum, offsetof(member_data, value), &((member_data *)data)->result);
}

static scan_status select_all(int64_t rank, void *data, void *group)
{
    (void)rank;
    (void)data;
    scan_group *all;
    return scan_group_select(group, NULL, &all);
}

static bool is_first(int64_t rank, const void *data, void *context)
{
    (void)data;
    (void)context;
    return rank == 0;
}

static void different_calls_are_an_error_and_no_hang(world *w)
{
    int64_t total = 0;
    if (w->size == 1)
        return;
    EXPECT_ERROR(w,
                 w->first ? scan_group_step(w->group, NULL, add_values, w->group)
                          : scan_group_reduce(w->group, NULL, &sum, offsetof(member_data, value), &total),
                 SCAN_ERROR_USAGE, "different calls");
    EXPECT_OK(w, scan_group_step(w->group, NULL, do_nothing, NULL));
    scan_group *other = NULL;
    EXPECT_ERROR(w, scan_group_from_mpi(MPI_COMM_WORLD, w->data, w->first ? 8 : 16, &other), SCAN_ERROR_USAGE,
                 "one size");
}

static void a_step_cannot_reach_processes_that_are_not_in_it(world *w)
{
    scan_group *first = NULL;
    EXPECT_OK(w, scan_group_select(w->group, &(scan_mask){is_first, NULL}, &first));
    scan_status status = scan_group_step(first, NULL, add_values, w->group);
    EXPECT(w, w->first == 0 && w->size > 1 ? status == SCAN_ERROR_USAGE && last_error_has("is not in") : !status);
    EXPECT_ERROR(w, scan_group_step(w->group, NULL, select_all, w->group), SCAN_ERROR_USAGE, "outside a step");
    scan_group_free(first);
}

static void a_group_has_the_ranks_of_its_communicator(world *w)
{
    MPI_Comm reversed;
    scan_group *group = NULL;
    MPI_Comm_split(MPI_COMM_WORLD, (int)w->first % 2, -(int)w->first, &reversed);
    EXPECT_OK(w, scan_group_from_mpi(reversed, w->data, sizeof *w->data, &group));
    MPI_Comm_free(&reversed);
    EXPECT(w, scan_group_rank(group) == (w->size - 1 - w->first) / 2);
    int64_t total = 0, count = scan_group_size(group);
    EXPECT_OK(w, scan_group_reduce(group, NULL, &sum, offsetof(member_data, value), &total));
    EXPECT(w, total == count * (count + w->first % 2));
    scan_group_free(group);
    EXPECT_ERROR(w, scan_group_from_mpi(MPI_COMM_NULL, NULL, 0, &group), SCAN_ERROR_USAGE, "MPI_COMM_NULL");
}

static void random_programs_give_the_same_bits(world *w)
{
    random_tally tally = {0};
    for (uint64_t seed = 1; seed <= 40; seed++)
        try_random_splits(w->group, seed, SCAN_BACKEND_INTERPRETER, &tally);
    EXPECT(w, tally.of[SPLIT_WRONG] == 0 && tally.of[SPLIT_SAME] > 80);
}

static const scenario mpi_scenarios[] = {SCENARIO(different_calls_are_an_error_and_no_hang),
                                         SCENARIO(a_step_cannot_reach_processes_that_are_not_in_it),
                                         SCENARIO(a_group_has_the_ranks_of_its_communicator),
                                         SCENARIO(random_programs_give_the_same_bits),
                                         {NULL, NULL}};

static void run_list(const scenario *list, world w, int *counts)
{
    for (; list->name; list++) {
        int failed = !scenario_run(list, w);
        MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        if (w.first == 0)
            printf("%s: %s\n", failed ? "FAILED" : "ok", list->name);
        counts[failed]++;
    }
}

int main(int argc, char **argv)
{
    member_data data = {0};
    world w = {.local = 1, .data = &data};
    int provided, counts[2] = {0};
    EXPECT_ERROR(&w, scan_group_from_mpi(MPI_COMM_WORLD, NULL, 0, &w.group), SCAN_ERROR_USAGE, "MPI_Init");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (EXPECT_OK(&w, scan_group_from_mpi(MPI_COMM_WORLD, &data, sizeof data, &w.group))) {
        w.size = scan_group_size(w.group);
        w.first = scan_group_rank(w.group);
        run_list(group_scenarios, w, counts);
        run_list(mpi_scenarios, w, counts);
        run_list(split_scenarios, w, counts);
    }
    MPI_Finalize();
    EXPECT_ERROR(&w, scan_group_step(w.group, NULL, do_nothing, NULL), SCAN_ERROR_IO, "finalised");
    scan_group_free(w.group);
    if (w.first == 0)
        printf("%d passed, %d failed\n", counts[0], counts[1] + w.failures);
    return counts[1] + w.failures != 0;
}
