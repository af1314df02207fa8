/* Ranges near the ends of i64, where hi - lo and k + 1 wrap around. The answers are worked out here, since the
 * interpreter shares the builder's count of a range. */
#include "support/calls.h"

#include <stdio.h>

static const int64_t ends[] = {INT64_MIN, INT64_MIN + 1, INT64_MIN + 2, INT64_MIN + 11, -3,       0, 1,
                               6,         INT64_MAX - 9, INT64_MAX - 2, INT64_MAX - 1,  INT64_MAX};
enum { MOST_RANGES = COUNT_OF(ends) * COUNT_OF(ends), LONGEST_RANGE = 20 };

/* A NULL strategy stands for the interpreter. */
static scan_status run_with(const char *text, const char *strategy, const scan_array *args, size_t count)
{
    scan_program *program = program_from_text(text);
    scan_options *options;
    scan_kernel *kernel;
    cr_assert_eq(scan_options_new(&options), SCAN_OK);
    scan_options_set_backend(options, strategy ? SCAN_BACKEND_JIT : SCAN_BACKEND_INTERPRETER);
    scan_options_force_strategy(options, strategy);
    cr_assert_eq(scan_jit_compile(program, options, &kernel), SCAN_OK, "%s", scan_last_error());
    scan_status status = scan_kernel_run(kernel, args, count);
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
    return status;
}

/* Runs `body` in a map over every pair of ends that is short or empty. */
static void expect_over_ranges(const char *body, const char *const *strategies, int count,
                               uint64_t (*answer)(int64_t lo, int64_t hi))
{
    int64_t lo[MOST_RANGES], hi[MOST_RANGES], y[MOST_RANGES], n = 0;
    for (int pair = 0; pair < MOST_RANGES; pair++) {
        lo[n] = ends[pair / COUNT_OF(ends)];
        hi[n] = ends[pair % COUNT_OF(ends)];
        n += (__int128)hi[n] - lo[n] <= LONGEST_RANGE;
    }
    char text[512];
    snprintf(text, sizeof text,
             "program p(los, his: i64[n]) -> (y: i64[n]) { y = map i in n { lo, hi = los[i], his[i]; %s } }", body);
    scan_array args[] = {scan_array_i64(lo, 1, &n, NULL), scan_array_i64(hi, 1, &n, NULL),
                         scan_array_i64(y, 1, &n, NULL)};
    for (int s = 0; s < count; s++) {
        cr_assert_eq(run_with(text, strategies[s], args, 3), SCAN_OK, "%s", scan_last_error());
        for (int i = 0; i < n; i++)
            cr_assert_eq((uint64_t)y[i], answer(lo[i], hi[i]), "%s on %ld..%ld", strategies[s], lo[i], hi[i]);
    }
}

static const char *const loop_strategies[] = {NULL,
                                              "id",
                                              "auto",
                                              "unroll(3) @ loop(k)",
                                              "split(4) @ loop(k)",
                                              "unroll(2) @ loop(k); vectorize(4) @ loop(i)",
                                              "split(3) @ loop(k); vectorize(4) @ loop(i)"};

static uint64_t forward_hash(int64_t lo, int64_t hi)
{
    uint64_t s = 1;
    for (int64_t k = lo; k < hi; k++)
        s = 31 * s + (uint64_t)k;
    return s;
}

static uint64_t backward_hash_with_ends(int64_t lo, int64_t hi)
{
    uint64_t s = 1;
    for (int64_t k = hi; lo < hi && lo < hi - 1 && k > lo; k--)
        s = (k == hi ? 5 : k - 1 == lo ? 7 : 31) * s + (uint64_t)(k - 1);
    return s;
}

Test(ranges, a_loop_takes_exactly_its_own_indices)
{
    expect_over_ranges("fold k in lo..hi with (s = 1) { s = 31 * s + k }", loop_strategies, COUNT_OF(loop_strategies),
                       forward_hash);
}

Test(ranges, prologues_and_epilogues_take_the_ends)
{
    expect_over_ranges(
        "if lo < hi and lo < hi - 1 { fold k in lo..hi backward with (s = 1) { prologue { s = 5 * s + k }"
        " body { s = 31 * s + k } epilogue { s = 7 * s + k } } } else { 1 }",
        loop_strategies, COUNT_OF(loop_strategies), backward_hash_with_ends);
}

static uint64_t window_sum(int64_t lo, int64_t hi)
{
    (void)hi;
    return lo <= INT64_MAX - 7 ? 7 * (uint64_t)lo + 21 : 0;
}

Test(ranges, a_range_whose_end_wraps_is_empty)
{
    static const char *const strategies[] = {NULL, "auto", "reducePar(2) @ loop(k)", "unroll(7) @ loop(k)"};
    expect_over_ranges("reduce(add, 0) k in lo..lo + 7 { k }", strategies, COUNT_OF(strategies), window_sum);
}

static uint64_t slice_length(int64_t lo, int64_t hi)
{
    return lo < hi && lo >= 0 && hi <= 6 ? (uint64_t)(hi - lo + 1) / 2 : 0;
}

Test(ranges, a_slice_is_empty_unless_its_bounds_are_in_order)
{
    expect_over_ranges("if hi <= lo or (lo >= 0 and hi <= 6) { reduce(add, 0) k in [1, 0, 1, 0, 1, 0][lo:hi:2] { 1 } }"
                       " else { 0 }",
                       loop_strategies, COUNT_OF(loop_strategies), slice_length);
}

/* The count of such a range does not fit in i64, and rounding it up to whole tiles would overflow again. */
Test(ranges, an_endless_loop_runs_from_its_start_to_its_first_fault)
{
    static const char *const strategies[] = {NULL, "unroll(3) @ loop(k)", "split(4) @ loop(k)",
                                             "reducePar(1) @ loop(k)"};
    const char *text = "program p(a: i64[n]) -> (y: i64) { y = reduce(add, 0) k in a[0]..a[1] where k >= 0 { a[k] } }";
    int64_t a[] = {-5, INT64_MAX}, n = 2, y;
    scan_array args[] = {scan_array_i64(a, 1, &n, NULL), scan_array_i64(&y, 0, NULL, NULL)};
    for (int s = 0; s < COUNT_OF(strategies); s++) {
        cr_assert_eq(run_with(text, strategies[s], args, 2), SCAN_ERROR_RUN, "%s", strategies[s]);
        EXPECT_PHRASE(scan_last_error(), "index 2 of 'a'");
    }
}

Test(ranges, an_array_may_lie_at_the_end_of_the_integers)
{
    static const char *const strategies[] = {NULL, "id", "auto", "toMem(t); split(8) @ loop(j); mapPar @ loop(j)",
                                             "toMem(t); vectorize(4) @ loop(j); mapPar @ loop(j)"};
    const char *text = "program p(x: f64, back: i64) -> (y, count: i64) { lo = i64(x) - back\n"
                       "t = map j in lo..lo + 11 { j - lo + 1 }; u = fold q in 2 with (u = t) { u = u + t }\n"
                       "y, count = reduce(add, 0) v in u { v }, len(t) }";
    for (int64_t back = 10; back <= 12; back++) {
        int64_t y = -1, count = -1;
        scan_array args[] = {scan_array_f64(&(double){1e30}, 0, NULL, NULL), scan_array_i64(&back, 0, NULL, NULL),
                             scan_array_i64(&y, 0, NULL, NULL), scan_array_i64(&count, 0, NULL, NULL)};
        for (int s = 0; s < COUNT_OF(strategies); s++) {
            cr_assert_eq(run_with(text, strategies[s], args, 4), SCAN_OK, "%s", scan_last_error());
            cr_assert(back < 11 ? y == 0 && count == 0 : y == INT64_C(3) * 66 && count == 11, "%s", strategies[s]);
        }
    }
}

Test(ranges, a_narrow_index_wraps_before_it_is_widened)
{
    expect_y(program_from_text("program p(k: i32) -> (y: i64[2]) { y = [i64(k + 2), i64(min(k, 9) + 2)] }"),
             "k=2147483647", NUMBERS(-2147483647, 11));
}
