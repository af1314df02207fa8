/* The scenarios for steps and collectives. */
#include "scenario.h"

#include <semaphore.h>
#include <stdio.h>

#define AT(field) offsetof(member_data, field)

static const scan_reduction sum = {SCAN_I64, 1, SCAN_OP_ADD, NULL, NULL};

static bool is_odd(int64_t rank, const void *data, void *context)
{
    (void)data;
    (void)context;
    return rank % 2;
}

static bool has_value_above(int64_t rank, const void *data, void *limit)
{
    (void)rank;
    return ((const member_data *)data)->value > *(int64_t *)limit;
}

static bool is_not_after(int64_t rank, const void *data, void *last)
{
    (void)data;
    return rank <= *(int64_t *)last;
}

static const scan_mask odd = {is_odd, NULL};

static scan_status note_rank(int64_t rank, void *data, void *context)
{
    (void)context;
    ((member_data *)data)->result = rank;
    return SCAN_OK;
}

static void a_step_runs_for_the_members_that_its_mask_admits(world *w)
{
    EXPECT(w, scan_group_size(w->group) == w->size);
    EXPECT_OK(w, scan_group_step(w->group, &odd, note_rank, NULL));
    for_members (w)
        EXPECT(w, each->result == (rank % 2 ? rank : -1));
    EXPECT_OK(w, scan_group_step(w->group, NULL, note_rank, NULL));
    for_members (w)
        EXPECT(w, each->result == rank);
}

static void a_step_runs_a_kernel_on_each_members_arguments(world *w)
{
    scan_program *program = NULL;
    scan_kernel *kernel = NULL;
    EXPECT_OK(w, scan_program_parse("program share(x: i64) -> (y: i64) { y = 840 // x }", &program));
    EXPECT_OK(w, scan_jit_compile(program, NULL, &kernel));
    for_members (w) {
        each->args[0] = scan_array_i64(&each->value, 0, NULL, NULL);
        each->args[1] = scan_array_i64(&each->result, 0, NULL, NULL);
    }
    EXPECT_OK(w, scan_group_step(w->group, NULL, scan_member_run_kernel, kernel));
    for_members (w) {
        EXPECT(w, each->result == 840 / (rank + 1));
        each->value = rank != w->size - 1;
    }
    EXPECT_ERROR(w, scan_group_step(w->group, NULL, scan_member_run_kernel, kernel), SCAN_ERROR_ARGUMENT,
                 "division by zero");
    scan_kernel_free(kernel);
    scan_program_free(program);
}

static scan_status wait_for_gate(int64_t rank, void *data, void *gate)
{
    sem_wait(gate);
    sem_post(gate);
    return note_rank(rank, data, NULL);
}

/* If it waited, the gate would never open. */
static void a_map_returns_before_its_function_ends(world *w)
{
    sem_t gate;
    scan_task *task = NULL;
    int64_t total = 0;
    sem_init(&gate, 0, 0);
    EXPECT_OK(w, scan_group_map(w->group, NULL, wait_for_gate, &gate, &task));
    EXPECT_OK(w, scan_group_reduce(w->group, NULL, &sum, AT(value), &total));
    EXPECT(w, total == w->size * (w->size + 1) / 2);
    sem_post(&gate);
    EXPECT_OK(w, scan_task_wait(task));
    for_members (w)
        EXPECT(w, each->result == rank);
    sem_destroy(&gate);
}

/* A pair is a number and ten to the power of its digits. */
static void append_digits(void *left, const void *right, void *context)
{
    (void)context;
    int64_t *a = left;
    const int64_t *b = right;
    a[0] = a[0] * b[1] + b[0];
    a[1] *= b[1];
}

static int64_t digits_until(int64_t end, bool odd_only)
{
    int64_t number = 9;
    for (int64_t rank = 0; rank < end; rank++)
        number = odd_only && rank % 2 == 0 ? number : 10 * number + rank + 1;
    return number;
}

static void operands_keep_their_rank_order(world *w)
{
    const scan_reduction digits = {SCAN_I64, 2, .combine = append_digits};
    const int64_t nine[] = {9, 10};
    for (int masked = 0; masked < 2; masked++) {
        const scan_mask *mask = masked ? &odd : NULL;
        for_members (w)
            *each = (member_data){.pair = {rank + 1, 10}};
        int64_t all[] = {9, 10};
        EXPECT_OK(w, scan_group_reduce(w->group, mask, &digits, AT(pair), all));
        EXPECT(w, all[0] == digits_until(w->size, masked));
        EXPECT_OK(w, scan_group_inclusive_scan(w->group, mask, &digits, nine, AT(pair), AT(pairs)));
        EXPECT_OK(w, scan_group_exclusive_scan(w->group, mask, &digits, nine, AT(pair), AT(pair)));
        for_members (w) {
            bool takes_part = !masked || rank % 2;
            EXPECT(w, each->pairs[0] == (takes_part ? digits_until(rank + 1, masked) : 0));
            EXPECT(w, each->pair[0] == (takes_part ? digits_until(rank, masked) : rank + 1));
        }
    }
}

/* Each 1 is lost by itself, but two that met first would not be. */
static void floats_are_added_from_left_to_right(world *w)
{
    const scan_reduction add = {SCAN_F64, 1, SCAN_OP_ADD, NULL, NULL};
    const double large = 0x1p53;
    double total = large;
    for_members (w)
        each->real = 1;
    EXPECT_OK(w, scan_group_reduce(w->group, NULL, &add, AT(real), &total));
    EXPECT_OK(w, scan_group_inclusive_scan(w->group, NULL, &add, &large, AT(real), AT(real_result)));
    EXPECT(w, total == large);
    for_members (w)
        EXPECT(w, each->real_result == large);
}

static void built_in_operators_work_element_by_element(world *w)
{
    for_members (w)
        *each = (member_data){.value = rank + 1, .pair = {rank, -rank}};
    int64_t most[] = {-5, -5}, least[] = {5, 5}, product = 1, factorial = 1;
    EXPECT_OK(w, scan_group_reduce(w->group, NULL, &(scan_reduction){SCAN_I64, 2, .op = SCAN_OP_MAX}, AT(pair), most));
    EXPECT_OK(w, scan_group_reduce(w->group, NULL, &(scan_reduction){SCAN_I64, 2, .op = SCAN_OP_MIN}, AT(pair), least));
    EXPECT_OK(w, scan_group_reduce(w->group, &(scan_mask){has_value_above, &(int64_t){2}},
                                   &(scan_reduction){SCAN_I64, 1, .op = SCAN_OP_MUL}, AT(value), &product));
    for (int64_t value = 3; value <= w->size; value++)
        factorial *= value;
    EXPECT(w, most[0] == w->size - 1 && most[1] == 0 && least[0] == 0 && least[1] == 1 - w->size);
    EXPECT(w, product == factorial);
}

static void fill_outboxes(world *w)
{
    for_members (w)
        for (int64_t other = 0; other < w->size; other++)
            each->outbox[other] = 100 * (rank + 1) + other;
}

static void gather_and_all_to_all_leave_out_what_is_masked(world *w)
{
    fill_outboxes(w);
    for (int masked = 1; masked >= 0; masked--) {
        int64_t values[MOST_MEMBERS] = {0};
        EXPECT_OK(w, scan_group_gather(w->group, masked ? &odd : NULL, sizeof *values, AT(value), values));
        EXPECT_OK(w, scan_group_all_to_all(w->group, masked ? &odd : NULL, sizeof *values, AT(outbox), AT(inbox)));
        for (int64_t other = 0; other < w->size; other++) {
            EXPECT(w, values[other] == (!masked || other % 2 ? other + 1 : 0));
            for_members (w)
                EXPECT(w, each->inbox[other] == (!masked || other % 2 + rank % 2 == 2 ? 100 * (other + 1) + rank : 0));
        }
    }
}

static void a_selection_is_a_group_of_its_own(world *w)
{
    scan_group *later = NULL, *some = NULL;
    EXPECT_OK(w, scan_group_select(w->group, &(scan_mask){has_value_above, &(int64_t){1}}, &later));
    EXPECT_OK(w, scan_group_select(later, &odd, &some));
    EXPECT(w, scan_group_size(later) == w->size - 1);
    EXPECT_OK(w, scan_group_step(later, NULL, note_rank, NULL));
    for_members (w) {
        EXPECT(w, each->result == rank - 1);
        EXPECT(w, scan_group_rank(later) == (scan_group_rank(w->group) < 0 ? -1 : rank - 1));
    }
    scan_group_free(later);
    for (int64_t start = 0; start < 2; start++) {
        EXPECT_OK(w, scan_group_inclusive_scan(some, NULL, &sum, &start, AT(value), AT(result)));
        for_members (w) /* ranks 2, 4 and 6 have the values 3, 5 and 7 */
            EXPECT(w, each->result == (rank && rank % 2 == 0 ? start + (rank / 2 + 1) * (rank / 2 + 1) - 1 : rank - 1));
    }
    scan_group_free(some);
}

static scan_status add_up_to_me(int64_t rank, void *data, void *group)
{
    member_data *own = data;
    own->result = 0;
    return scan_group_reduce(group, &(scan_mask){is_not_after, &rank}, &sum, AT(value), &own->result);
}

static void a_nested_reduction_is_a_prefix_scan(world *w)
{
    EXPECT_OK(w, scan_group_step(w->group, &odd, add_up_to_me, w->group));
    for_members (w)
        EXPECT(w, each->result == (rank % 2 ? (rank + 1) * (rank + 2) / 2 : -1));
    scan_task *task = NULL;
    EXPECT_OK(w, scan_group_map(w->group, NULL, add_up_to_me, w->group, &task));
    EXPECT_OK(w, scan_task_wait(task));
    for_members (w)
        EXPECT(w, each->result == (rank + 1) * (rank + 2) / 2);
}

typedef struct visit {
    scan_group *group;
    int64_t rank;
    member_data *data;
} visit;

/* Three levels deep: the inbox gets the sender's parcel, plus the sum of all values. */
static scan_status deliver(int64_t rank, void *data, void *context)
{
    const visit *from = context;
    int64_t parcel = from->data->outbox[rank];
    scan_status status = scan_group_reduce(from->group, NULL, &sum, AT(value), &parcel);
    ((member_data *)data)->inbox[from->rank] = parcel;
    return status;
}

static scan_status visit_all(int64_t rank, void *data, void *group)
{
    scan_task *task;
    visit from = {group, rank, data};
    if (rank % 2)
        return scan_group_step(group, NULL, deliver, &from);
    scan_status status = scan_group_map(group, NULL, deliver, &from, &task);
    return status ? status : scan_task_wait(task);
}

static void a_nested_step_writes_to_other_members(world *w)
{
    fill_outboxes(w);
    EXPECT_OK(w, scan_group_step(w->group, NULL, visit_all, w->group));
    for_members (w)
        for (int64_t other = 0; other < w->size; other++)
            EXPECT(w, each->inbox[other] == 100 * (other + 1) + rank + w->size * (w->size + 1) / 2);
}

static scan_status add_as_often_as_my_rank(int64_t rank, void *data, void *group)
{
    member_data *own = data;
    scan_status status = SCAN_OK;
    own->result = 0;
    for (int64_t turn = 0; turn < rank && status == SCAN_OK; turn++)
        status = scan_group_reduce(group, NULL, &sum, AT(value), &own->result);
    return status;
}

static void members_start_different_numbers_of_collectives_on_a_selection(world *w)
{
    scan_group *some = NULL;
    EXPECT_OK(w, scan_group_select(w->group, &odd, &some));
    EXPECT_OK(w, scan_group_step(w->group, NULL, add_as_often_as_my_rank, some));
    for_members (w)
        EXPECT(w, each->result == rank * (w->size / 2) * (w->size / 2 + 1));
    scan_group_free(some);
}

static scan_status fail_in_the_later_half(int64_t rank, void *data, void *group)
{
    if (rank < scan_group_size(group) / 2)
        return add_as_often_as_my_rank(3, data, group);
    return rank == scan_group_size(group) / 2 ? scan_member_fail(SCAN_ERROR_IO, "the disk is full") : SCAN_ERROR_RUN;
}

static scan_status fail_without_words(int64_t rank, void *data, void *context)
{
    (void)rank;
    (void)data;
    (void)context;
    return SCAN_ERROR_LIMIT;
}

static void the_first_failing_member_is_reported_to_all(world *w)
{
    char words[64];
    snprintf(words, sizeof words, "member %d: the disk is full", (int)w->size / 2);
    EXPECT_ERROR(w, scan_group_step(w->group, NULL, fail_in_the_later_half, w->group), SCAN_ERROR_IO, words);
    for_members (w)
        EXPECT(w, each->result == (rank < w->size / 2 ? 3 * w->size * (w->size + 1) / 2 : -1));
    scan_task *task = NULL;
    EXPECT_OK(w, scan_group_map(w->group, NULL, fail_in_the_later_half, w->group, &task));
    EXPECT_ERROR(w, scan_task_wait(task), SCAN_ERROR_IO, words);
    EXPECT_ERROR(w, scan_group_step(w->group, NULL, fail_without_words, NULL), SCAN_ERROR_LIMIT,
                 "member 0: its function has failed");
}

/* Only the process with the last member makes each mistake. */
static void a_mistake_in_one_process_is_an_error_in_all(world *w)
{
    bool errs = w->first + w->local == w->size;
    int64_t total = 7;
    scan_group *some = NULL;
    scan_task *task = NULL;
    EXPECT_ERROR(w, scan_group_step(w->group, NULL, errs ? NULL : note_rank, NULL), SCAN_ERROR_USAGE,
                 "needs a function");
    EXPECT_ERROR(w, scan_group_reduce(w->group, NULL, &sum, errs ? sizeof(member_data) : AT(value), &total),
                 SCAN_ERROR_USAGE, "but a member's data has");
    EXPECT_ERROR(w, scan_group_reduce(w->group, NULL, &sum, AT(value) + errs, &total), SCAN_ERROR_USAGE, "not aligned");
    EXPECT_ERROR(w,
                 scan_group_reduce(w->group, NULL,
                                   &(scan_reduction){SCAN_I64, 1, .op = errs ? SCAN_OP_SUB : SCAN_OP_ADD}, AT(value),
                                   &total),
                 SCAN_ERROR_USAGE, "must be add, mul");
    EXPECT_ERROR(w, scan_group_all_to_all(w->group, NULL, sizeof total, AT(outbox), errs ? AT(outbox) : AT(inbox)),
                 SCAN_ERROR_USAGE, "overlap");
    EXPECT_ERROR(w, scan_group_select(w->group, errs ? &(scan_mask){0} : &odd, &some), SCAN_ERROR_USAGE,
                 "has no function");
    scan_status status = scan_group_map(w->group, NULL, errs ? NULL : note_rank, NULL, &task);
    EXPECT_ERROR(w, status ? status : scan_task_wait(task), SCAN_ERROR_USAGE, "needs a function");
    EXPECT(w, total == 7 && !some);
}

const scenario group_scenarios[] = {SCENARIO(a_step_runs_for_the_members_that_its_mask_admits),
                                    SCENARIO(a_step_runs_a_kernel_on_each_members_arguments),
                                    SCENARIO(a_map_returns_before_its_function_ends),
                                    SCENARIO(operands_keep_their_rank_order),
                                    SCENARIO(floats_are_added_from_left_to_right),
                                    SCENARIO(built_in_operators_work_element_by_element),
                                    SCENARIO(gather_and_all_to_all_leave_out_what_is_masked),
                                    SCENARIO(a_selection_is_a_group_of_its_own),
                                    SCENARIO(a_nested_reduction_is_a_prefix_scan),
                                    SCENARIO(a_nested_step_writes_to_other_members),
                                    SCENARIO(members_start_different_numbers_of_collectives_on_a_selection),
                                    SCENARIO(the_first_failing_member_is_reported_to_all),
                                    SCENARIO(a_mistake_in_one_process_is_an_error_in_all),
                                    {NULL, NULL}};
