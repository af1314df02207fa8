/* One solver at each of the builder's levels, and the patterns over arrays. */
#include "support/calls.h"

enum { LOWER, DIAGONAL, UPPER, RIGHT, BANDS };

typedef struct solver {
    scan_builder *b;
    scan_value n, nz, bands[BANDS], x;
} solver;

static solver declare_solver(void)
{
    static const char *const names[BANDS] = {"a", "b", "c", "d"};
    solver s = {.b = scan_builder_new("tridiag")};
    s.n = scan_size(s.b, "n");
    s.nz = scan_size(s.b, "nz");
    for (int band = 0; band < BANDS; band++)
        s.bands[band] = scan_input(s.b, names[band], SCAN_F64, SCAN_LIST(s.n, s.nz));
    s.x = scan_output(s.b, "x", SCAN_F64, SCAN_LIST(s.n, s.nz));
    return s;
}

static void begin_elimination(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    (void)b, (void)context;
    state[0] = scan_div(in[UPPER], in[DIAGONAL]);
    state[1] = scan_div(in[RIGHT], in[DIAGONAL]);
}

static void eliminate(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    (void)b, (void)context;
    scan_value pivot = scan_sub(in[DIAGONAL], scan_mul(in[LOWER], state[0]));
    state[0] = scan_div(in[UPPER], pivot);
    state[1] = scan_div(scan_sub(in[RIGHT], scan_mul(in[LOWER], state[1])), pivot);
}

static void begin_substitution(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    (void)b, (void)context;
    state[0] = in[1];
}

static void substitute(scan_builder *b, scan_value *state, const scan_value *in, void *context)
{
    (void)b, (void)context;
    state[0] = scan_sub(in[1], scan_mul(in[0], state[0]));
}

static scan_program *solver_from_fields(void)
{
    solver s = declare_solver();
    scan_operator down = {.axis = 1,
                          .state_count = 2,
                          .prologue_count = 1,
                          .prologues = (scan_pass *[]){begin_elimination},
                          .body = eliminate};
    scan_operator up = {.axis = 1,
                        .direction = SCAN_BACKWARD,
                        .state_count = 1,
                        .prologue_count = 1,
                        .prologues = (scan_pass *[]){begin_substitution},
                        .body = substitute};
    scan_value cp = scan_apply_operator(&down, BANDS, s.bands);
    scan_bind(s.x, scan_apply_operator(&up, SCAN_LIST(cp, scan_result(cp, 1))));
    return program_from_builder(s.b);
}

static scan_program *solver_from_loops(void)
{
    solver s = declare_solver();
    scan_builder *b = s.b;
    scan_value zero = scan_float(b, 0), i = scan_map(b, "i", scan_upto(s.n));
    scan_value k = scan_scan(b, "k", scan_upto(s.nz), SCAN_FORWARD);
    scan_value cp = scan_state(b, "cp", zero), dp = scan_state(b, "dp", zero);
    for (int is_body = 0; is_body < 2; is_body++) {
        (is_body ? scan_body : scan_prologue)(b);
        scan_value next[] = {cp, dp}, level[BANDS];
        for (int band = 0; band < BANDS; band++)
            level[band] = SCAN_AT(s.bands[band], i, k);
        (is_body ? eliminate : begin_elimination)(b, next, level, NULL);
        scan_next(cp, next[0]);
        scan_next(dp, next[1]);
    }
    scan_value cps = scan_end(b), dps = scan_result(cps, 1);
    k = scan_scan(b, "k", scan_upto(s.nz), SCAN_BACKWARD);
    scan_value x = scan_state(b, "x", zero);
    scan_prologue(b);
    scan_next(x, SCAN_AT(dps, k));
    scan_body(b);
    scan_next(x, scan_sub(SCAN_AT(dps, k), scan_mul(SCAN_AT(cps, k), x)));
    scan_yield(b, scan_end(b));
    scan_bind(s.x, scan_end(b));
    return program_from_builder(b);
}

static test_call solved(scan_program *program, test_layout layout, int backend)
{
    test_call call = call_new(program, "n=37 nz=13", layout);
    for (int band = 0; band < BANDS; band++)
        array_fill(&call.args[band], (uint64_t)band, band == DIAGONAL ? 3 : -1, band == DIAGONAL ? 4 : 1);
    cr_assert_eq(call_run(&call, backend), SCAN_OK, "%s", call.message);
    return call;
}

Test(levels, the_solver_gives_the_same_bits_written_three_ways)
{
    test_call reference = solved(program_from_case("core/tridiag.scan"), test_layouts[0], SCAN_BACKEND_INTERPRETER);
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        for (int layout = 0; layout < 2; layout++) {
            scan_program *ways[] = {program_from_case("core/tridiag.scan"), solver_from_loops(), solver_from_fields()};
            for (int way = 0; way < COUNT_OF(ways); way++) {
                test_call call = solved(ways[way], test_layouts[layout], backend);
                cr_assert_eq(array_difference(&call.args[BANDS], &reference.args[BANDS]), -1, "way %d", way);
                call_free(&call);
            }
        }
    }
    call_free(&reference);
}

static scan_value product(scan_builder *b, const scan_value *elements, void *context)
{
    (void)b, (void)context;
    return scan_mul(elements[0], elements[1]);
}

static scan_value dot_with(scan_builder *b, const scan_value *rows, void *vector)
{
    scan_value products = scan_map_arrays("j", SCAN_LIST(rows[0], vector), product, NULL);
    return scan_reduce_array("sum", SCAN_OP_ADD, scan_int(b, 0), products);
}

static scan_program *matrix_times_vector(void)
{
    scan_builder *b = scan_builder_new("gemv");
    scan_value n = scan_size(b, "n"), a = scan_input(b, "a", SCAN_F32, SCAN_LIST(n, scan_size(b, "m")));
    scan_value x = scan_input(b, "x", SCAN_F32, SCAN_LIST(scan_size(b, "length")));
    scan_bind(scan_output(b, "y", SCAN_F32, SCAN_LIST(n)), scan_map_arrays("row", SCAN_LIST(a), dot_with, x));
    return program_from_builder(b);
}

Test(patterns, map_zip_and_reduce_nest)
{
    expect_y(matrix_times_vector(), "n=2 m=3 length=3", NUMBERS(14, 32));
    expect_y(matrix_times_vector(), "n=2 m=0 length=0", NUMBERS(0, 0));
}

Test(patterns, zipped_arrays_must_have_one_length)
{
    test_call call = call_new(matrix_times_vector(), "n=2 m=3 length=4", test_layouts[0]);
    expect_call_refused(&call, "the extents in zip must be equal, but are 3 and 4");
    call_free(&call);
}

Test(patterns, rows_reduce_element_by_element)
{
    scan_builder *b = scan_builder_new("product_of_rows");
    scan_value m = scan_size(b, "m"), a = scan_input(b, "a", SCAN_I32, SCAN_LIST(scan_size(b, "n"), m));
    scan_value ones = scan_broadcast(scan_int(b, 1), 0, scan_upto(m));
    scan_bind(scan_output(b, "y", SCAN_I32, SCAN_LIST(m)), scan_reduce_array(NULL, SCAN_OP_MUL, ones, a));
    expect_y(program_from_builder(b), "n=2 m=3", NUMBERS(4, 10, 18));
}
