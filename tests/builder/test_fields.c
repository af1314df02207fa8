/* The field view. The input holds 1, 2, 3... in C order, and -1 is an element that is not written. */
#include "support/calls.h"

typedef struct fields {
    scan_builder *b;
    scan_value extents[3], x;
    int rank;
} fields;

static fields declare_field(int rank)
{
    static const char *const names[] = {"n", "m", "l"};
    fields f = {.b = scan_builder_new("fields"), .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        f.extents[axis] = scan_size(f.b, names[axis]);
    f.x = scan_input(f.b, "x", SCAN_F64, rank, f.extents);
    return f;
}

/* The output has the input's leading axes. */
static scan_program *giving(const fields *f, scan_value result)
{
    scan_bind(scan_output(f->b, "y", SCAN_F64, result ? scan_rank(result) : 0, f->extents), result);
    return program_from_builder(f->b);
}

Test(fields, a_shift_does_not_bring_elements_round_the_end_of_the_integers)
{
    fields f = declare_field(1);
    scan_value near_end = scan_sub(scan_int(f.b, INT64_MAX), f.extents[0]);
    scan_value empty =
        scan_broadcast(scan_float(f.b, 1), 0, scan_between(near_end, scan_add(near_end, scan_int(f.b, 7))));
    expect_y(giving(&f, scan_cast(scan_len(scan_shift(empty, 0, 9)), SCAN_F64)), "n=4", NUMBERS(0));
}

static void accumulate(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    (void)b, (void)context;
    state[0] = scan_add(state[0], in[0]);
}

static void restart(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    (void)context;
    state[0] = scan_mul(in[0], scan_int(b, 10));
}

static void negate(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    (void)b, (void)in, (void)context;
    state[0] = scan_apply(SCAN_OP_NEG, 1, state);
}

static void yield_before_adding(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    scan_yield(b, scan_mul(state[0], in[1]));
    accumulate(b, state, in, context);
}

static scan_value running_sum(const fields *f, scan_value field, int axis, scan_direction direction)
{
    scan_value zero = scan_int(f->b, 0);
    scan_operator op = {.axis = axis, .direction = direction, .state_count = 1, .initial = &zero, .body = accumulate};
    return scan_apply_operator(&op, SCAN_LIST(field));
}

Test(fields, shifted_fields_combine_where_they_all_exist)
{
    fields f = declare_field(1);
    expect_y(giving(&f, scan_mul(scan_shift(f.x, 0, 1), scan_shift(f.x, 0, -1))), "n=5", NUMBERS(-1, 3, 8, 15, -1));
    f = declare_field(2);
    scan_value sum = scan_add(scan_add(f.x, scan_shift(f.x, 0, -1)), scan_shift(f.x, 1, 1));
    expect_y(giving(&f, sum), "n=2 m=3", NUMBERS(-1, -1, -1, 10, 13, -1));
}

Test(fields, a_chain_of_shifts_widens_the_halo)
{
    for (int n = 3; n <= 5; n += 2) {
        fields f = declare_field(1);
        scan_value field = f.x;
        for (int link = 0; link < 2; link++)
            field = scan_add(scan_shift(field, 0, -1), scan_shift(field, 0, 1));
        expect_y(giving(&f, field), n == 3 ? "n=3" : "n=5", n, (double[]){-1, -1, n == 3 ? -1 : 12, -1, -1});
    }
}

Test(fields, a_field_is_written_where_it_meets_the_output)
{
    fields f = declare_field(1);
    expect_y(giving(&f, scan_shift(f.x, 0, 1)), "n=4", NUMBERS(2, 3, 4, -1));
    f = declare_field(1);
    expect_y(giving(&f, scan_add(scan_shift(f.x, 0, -1), scan_shift(f.x, 0, -2))), "n=4", NUMBERS(-1, -1, 3, 5));
    f = declare_field(1);
    expect_y(giving(&f, scan_shift(running_sum(&f, f.x, 0, SCAN_FORWARD), 0, -1)), "n=4", NUMBERS(-1, 1, 3, 6));
}

Test(fields, broadcast_adds_any_axis)
{
    for (int axis = 0; axis < 2; axis++) {
        fields f = declare_field(2);
        scan_value line = scan_input(f.b, "line", SCAN_F64, 1, &f.extents[!axis]);
        scan_value scaled = scan_mul(f.x, scan_broadcast(line, axis, scan_axis(f.x, axis)));
        expect_y(giving(&f, scaled), "n=2 m=3", 6,
                 axis ? (double[]){1, 2, 3, 8, 10, 12} : (double[]){1, 4, 9, 4, 10, 18});
    }
}

Test(fields, an_operator_runs_along_any_axis_in_either_direction)
{
    static const double sums[3][2][8] = {{{1, 2, 3, 4, 6, 8, 10, 12}, {6, 8, 10, 12, 5, 6, 7, 8}},
                                         {{1, 2, 4, 6, 5, 6, 12, 14}, {4, 6, 3, 4, 12, 14, 7, 8}},
                                         {{1, 3, 3, 7, 5, 11, 7, 15}, {3, 2, 7, 4, 11, 6, 15, 8}}};
    for (int axis = 0; axis < 3; axis++) {
        for (int direction = SCAN_FORWARD; direction <= SCAN_BACKWARD; direction++) {
            fields f = declare_field(3);
            scan_value sum = running_sum(&f, f.x, axis, (scan_direction)direction);
            expect_y(giving(&f, sum), "n=2 m=2 l=2", 8, sums[axis][direction]);
        }
    }
}

Test(fields, an_operator_covers_what_its_shifted_input_does)
{
    fields f = declare_field(2);
    scan_value pairs = scan_add(f.x, scan_shift(f.x, 1, -1));
    expect_y(giving(&f, running_sum(&f, pairs, 1, SCAN_FORWARD)), "n=2 m=3", NUMBERS(-1, 3, 8, -1, 9, 20));
}

Test(fields, prologues_and_epilogues_take_one_level_each_and_need_no_initial_state)
{
    fields f = declare_field(1);
    scan_operator op = {.direction = SCAN_BACKWARD,
                        .state_count = 1,
                        .prologue_count = 2,
                        .prologues = (scan_pass *[]){restart, negate},
                        .body = accumulate,
                        .epilogue_count = 1,
                        .epilogues = (scan_pass *[]){negate}};
    expect_y(giving(&f, scan_apply_operator(&op, SCAN_LIST(f.x))), "n=5", NUMBERS(45, -45, -47, -50, 50));
}

Test(fields, a_projection_is_stored_and_the_last_state_follows_it)
{
    for (int which = 0; which < 2; which++) {
        fields f = declare_field(2);
        scan_value top = scan_input(f.b, "top", SCAN_F64, 1, f.extents);
        scan_operator op = {.axis = 1, .state_count = 1, .initial = &top, .body = yield_before_adding};
        scan_value result = scan_result(scan_apply_operator(&op, SCAN_LIST(f.x, scan_int(f.b, 2))), which);
        expect_y(giving(&f, result), "n=2 m=3", which ? 2 : 6,
                 which ? (double[]){7, 17} : (double[]){2, 4, 8, 4, 12, 22});
    }
}

Test(fields, a_missing_initial_state_cannot_be_read)
{
    for (int prologues = 0; prologues < 2; prologues++) {
        fields f = declare_field(2);
        scan_operator op = {.state_count = 1, .prologue_count = prologues, .body = accumulate};
        op.prologues = &op.body;
        cr_assert_null(scan_apply_operator(&op, SCAN_LIST(f.x)));
        cr_assert_eq(scan_builder_status(f.b), SCAN_ERROR_USAGE);
        EXPECT_PHRASE(scan_last_error(), "a state has no initial value");
        scan_builder_free(f.b);
    }
}
