/* What a model's time loop does must compile nothing, and must still give the interpreter's bits. */
#include "driver/kernel.h"
#include "support/calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 32, LEVELS = 7, TRACERS = 3, ELEMENTS = COLUMNS * LEVELS * TRACERS, ARRAYS = 3, RACERS = 6 };

#define HEAD "program p(a: f64[n, nz], q: f64[n, nz, m], dt: f64) -> (q: f64[n, nz, m], y: f64[n, nz]) {\n"

static const char columns[] = HEAD "  y = map i in n { scan k in nz with (s = 0.0) { s = s * exp(dt) + a[i, k] } }\n"
                                   "  q = map i in n, k in 1..nz, t in m { q[i, k, t] + a[i, 0] * dt }\n"
                                   "}\n";

/* auto collapses its loops, so that its code needs packed arrays. */
static const char pointwise[] = HEAD "  y = map i in n, k in nz { a[i, k] * exp(dt) }\n"
                                     "  q = map i in n, k in nz, t in m { q[i, k, t] + dt }\n"
                                     "}\n";

/* A call in Fortran order on `n` columns of arrays that have these leading dimensions. */
typedef struct block {
    int64_t n, pitches[ARRAYS];
    bool broadcasts; /* `a` has one column */
} block;

static const block full = {COLUMNS, {COLUMNS, COLUMNS, COLUMNS}, false};

static int count_of_kind(const scan_kernel *kernel, bool for_shapes)
{
    int count = 0;
    for (const variant *each = kernel->oldest; each; each = each->newer)
        count += each->is_for_shapes == for_shapes;
    return count;
}

static int count_variants(const scan_kernel *kernel)
{
    return count_of_kind(kernel, false);
}

static scan_kernel *compiled(const char *text, scan_backend backend, scan_order order)
{
    scan_program *program = program_from_text(text);
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    cr_assert(!scan_options_new(&options) && !scan_options_set_backend(options, backend) &&
                  !scan_options_set_order(options, order) && !scan_jit_compile(program, options, &kernel),
              "%s", scan_last_error());
    scan_options_free(options);
    scan_program_free(program);
    return kernel;
}

static bool run_block(scan_kernel *kernel, block call, double dt, double (*fields)[ELEMENTS])
{
    const int64_t shape[] = {call.n, LEVELS, TRACERS}, *pitch = call.pitches;
    const int64_t a[] = {!call.broadcasts, call.broadcasts ? 1 : pitch[0]}, q[] = {1, pitch[1], pitch[1] * LEVELS},
                  y[] = {1, pitch[2]};
    for (int i = 0; i < ARRAYS * ELEMENTS; i++)
        fields[i / ELEMENTS][i % ELEMENTS] = i * 0.25;
    scan_array args[] = {scan_array_f64(fields[0], 2, shape, a), scan_array_f64(fields[1], 3, shape, q),
                         scan_array_f64(&dt, 0, NULL, NULL), scan_array_f64(fields[2], 2, shape, y)};
    return scan_kernel_run(kernel, args, COUNT_OF(args)) == SCAN_OK;
}

/* The elements in the gaps are compared too. */
static bool agrees(scan_kernel *kernel, scan_kernel *interpreter, block call, double dt)
{
    double got[ARRAYS][ELEMENTS], wanted[ARRAYS][ELEMENTS];
    bool same = run_block(kernel, call, dt, got) && run_block(interpreter, call, dt, wanted);
    for (int i = 0; same && i < ARRAYS * ELEMENTS; i++)
        same = got[i / ELEMENTS][i % ELEMENTS] == wanted[i / ELEMENTS][i % ELEMENTS];
    return same;
}

static const block blocks[] = {{COLUMNS, {COLUMNS, COLUMNS, COLUMNS}, false},
                               {26, {COLUMNS, COLUMNS, COLUMNS}, false},
                               {1, {COLUMNS, COLUMNS, COLUMNS}, false},
                               {26, {COLUMNS, 26, COLUMNS}, false},
                               {26, {26, COLUMNS, 27}, false},
                               {26, {26, 26, 26}, false},
                               {0, {COLUMNS, COLUMNS, COLUMNS}, false}};

/* Each block comes first once, and the rest follow twice with a new time step each. */
static void expect_variants(const char *text, scan_order order, bool broadcasts, int expected)
{
    scan_kernel *interpreter = compiled(text, SCAN_BACKEND_INTERPRETER, order);
    for (int first = 0; first < COUNT_OF(blocks); first++) {
        scan_kernel *kernel = compiled(text, SCAN_BACKEND_JIT, order);
        for (int turn = 0; turn < 2 * COUNT_OF(blocks); turn++) {
            block call = blocks[(first + turn) % COUNT_OF(blocks)];
            call.broadcasts = broadcasts;
            for (int step = 0; step < 2; step++)
                cr_assert(agrees(kernel, interpreter, call, 0.1 * (turn + step)), "turn %d from %d: %s", turn, first,
                          scan_last_error());
        }
        cr_assert_eq(count_variants(kernel), expected, "%d variants from block %d", count_variants(kernel), first);
        cr_assert_leq(count_of_kind(kernel, true), 1);
        scan_kernel_free(kernel);
    }
    scan_kernel_free(interpreter);
}

Test(variants, blocks_of_any_length_in_any_order_compile_nothing)
{
    expect_variants(columns, SCAN_ORDER_FORTRAN, false, 1);
    expect_variants(pointwise, SCAN_ORDER_FORTRAN, false, 1);
}

Test(variants, an_order_that_was_not_announced_compiles_once)
{
    expect_variants(columns, SCAN_ORDER_C, false, 2);
    expect_variants(pointwise, SCAN_ORDER_C, false, 2);
}

Test(variants, a_broadcast_input_compiles_once)
{
    expect_variants(columns, SCAN_ORDER_FORTRAN, true, 2);
}

Test(variants, only_code_that_needs_packed_arrays_copies_a_short_block)
{
    const char *const texts[] = {columns, pointwise};
    double fields[ARRAYS][ELEMENTS];
    for (int i = 0; i < COUNT_OF(texts); i++) {
        scan_kernel *kernel = compiled(texts[i], SCAN_BACKEND_JIT, SCAN_ORDER_FORTRAN);
        cr_assert(run_block(kernel, blocks[1], 1, fields));
        cr_assert_eq(workspace_peek(WORKSPACE_COPIES) != NULL, texts[i] == pointwise);
        scan_kernel_free(kernel);
    }
}

Test(variants, large_arrays_with_gaps_get_code_of_their_own)
{
    static const char text[] = "program p(a: f64[n, m]) -> (a: f64[n, m]) { a = map i in n, j in m { a[i, j] + 1.0 } }";
    const int64_t shape[] = {2000, 3}, strides[] = {1, 2001};
    double *a = calloc(3 * (size_t)strides[1], sizeof *a);
    scan_kernel *kernel = compiled(text, SCAN_BACKEND_JIT, SCAN_ORDER_FORTRAN);
    cr_assert_eq(scan_kernel_run(kernel, (scan_array[]){scan_array_f64(a, 2, shape, strides)}, 1), SCAN_OK);
    cr_assert(a[1999] == 1 && a[2000] == 0 && a[2001] == 1);
    cr_assert_eq(count_variants(kernel), 2);
    scan_kernel_free(kernel);
    free(a);
}

static const char running_sum[] = "program p(a: f64[n, nz]) -> (y: f64[n, nz]) {\n"
                                  "  y = map i in n { scan k in nz with (s = 0.0) { s = s + a[i, k] } }\n"
                                  "}\n";

/* Gives the steps of the code that the call has run. */
static const char *sum_ones(scan_kernel *kernel, int64_t n, int64_t nz)
{
    double *a = malloc(2 * (size_t)(n * nz) * sizeof *a), *y = a + n * nz;
    for (int64_t i = 0; i < n * nz; i++)
        a[i] = 1;
    int64_t shape[] = {n, nz};
    scan_array args[] = {scan_array_f64(a, 2, shape, NULL), scan_array_f64(y, 2, shape, NULL)};
    cr_assert_eq(scan_kernel_run(kernel, args, 2), SCAN_OK, "%s", scan_last_error());
    cr_assert_eq(y[n * nz - 1], (double)nz);
    const char *steps =
        variant_for_shapes(kernel->oldest, &(checked_call){kernel, args, 1, .facts.sizes = shape}, args)->steps;
    free(a);
    return steps;
}

Test(variants, only_a_first_or_a_large_call_gets_code_for_its_sizes)
{
    scan_kernel *kernel = compiled(running_sum, SCAN_BACKEND_JIT, SCAN_ORDER_C);
    cr_expect_not_null(strstr(sum_ones(kernel, 256, 64), "vectorize"));
    cr_expect_not_null(strstr(sum_ones(kernel, 1, 1000), "vectorize"));
    cr_expect_eq(count_of_kind(kernel, true), 0);
    cr_expect_null(strstr(sum_ones(kernel, 1, 400000), "vectorize"));
    cr_expect_null(strstr(sum_ones(kernel, 1, 800000), "vectorize"));
    cr_expect_not_null(strstr(sum_ones(kernel, 4000, 64), "vectorize"));
    cr_expect_eq(count_of_kind(kernel, true), 1);
    scan_kernel_free(kernel);

    kernel = compiled(running_sum, SCAN_BACKEND_JIT, SCAN_ORDER_C);
    cr_expect_null(strstr(sum_ones(kernel, 1, 1000), "vectorize"));
    cr_expect_not_null(strstr(sum_ones(kernel, 256, 64), "vectorize"));
    scan_kernel_free(kernel);
}

Test(variants, the_sizes_that_are_remembered_are_bounded)
{
    scan_kernel *kernel = compiled(running_sum, SCAN_BACKEND_JIT, SCAN_ORDER_C);
    for (int shift = 0; shift < 12; shift++)
        sum_ones(kernel, 1 << shift, 1 << (17 - shift));
    int entries = 0;
    for (const shape_entry *each = kernel->oldest->shapes; each; each = each->newer)
        entries++;
    cr_expect_eq(entries, 8);
    scan_kernel_free(kernel);
}

Test(variants, sizes_in_the_options_settle_the_code)
{
    scan_program *program = program_from_text(running_sum);
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    cr_assert(!scan_options_new(&options) && !scan_options_set_size(options, "n", 4096) &&
              !scan_options_set_size(options, "other", 1) && !scan_jit_compile(program, options, &kernel));
    cr_expect_eq(scan_options_set_size(options, "n", -1), SCAN_ERROR_USAGE);
    sum_ones(kernel, 1, 400000);
    cr_expect_eq(count_of_kind(kernel, true), 0);
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
}

Test(variants, a_call_that_may_not_compile_runs_the_general_code)
{
    scan_kernel *kernel = compiled(running_sum, SCAN_BACKEND_JIT, SCAN_ORDER_C);
    kernel->settings.cache_only = true;
    kernel->settings.cache_dir = NULL;
    cr_expect_not_null(strstr(sum_ones(kernel, 1, 400000), "vectorize"));
    scan_kernel_free(kernel);
}

typedef struct race {
    scan_kernel *kernel, *interpreter;
    pthread_barrier_t start;
    _Atomic int next, right;
} race;

static void *run_racer(void *context)
{
    race *r = context;
    int number = r->next++;
    pthread_barrier_wait(&r->start);
    r->right += agrees(r->kernel, r->interpreter, number % 2 ? full : blocks[1], number);
    return NULL;
}

Test(variants, threads_that_race_for_a_layout_compile_it_once)
{
    race r = {.kernel = compiled(columns, SCAN_BACKEND_JIT, SCAN_ORDER_C),
              .interpreter = compiled(columns, SCAN_BACKEND_INTERPRETER, SCAN_ORDER_C)};
    pthread_t racers[RACERS];
    uint64_t compiles = scan_cache_count(SCAN_COUNT_COMPILES);
    pthread_barrier_init(&r.start, NULL, RACERS);
    for (int i = 0; i < RACERS; i++)
        cr_assert_eq(pthread_create(&racers[i], NULL, run_racer, &r), 0);
    for (int i = 0; i < RACERS; i++)
        pthread_join(racers[i], NULL);
    cr_assert_eq(r.right, RACERS);
    cr_assert_eq(count_variants(r.kernel), 2);
    cr_assert_eq(scan_cache_count(SCAN_COUNT_COMPILES), compiles + 1 + (uint64_t)count_of_kind(r.kernel, true));
    scan_kernel_free(r.kernel);
    scan_kernel_free(r.interpreter);
}

/* Otherwise each call would add a variant. */
Test(variants, every_layout_suits_the_array_that_it_is_made_for)
{
    static const int64_t extents[] = {1, 2, 3}, steps[] = {0, 1, -1, 2, 3, 6, 7};
    for (int pick = 0; pick < 27 * 343 * 2; pick++) {
        int64_t shape[3], strides[3];
        int rest = pick / 2;
        for (int axis = 0; axis < 3; axis++, rest /= COUNT_OF(extents) * COUNT_OF(steps)) {
            shape[axis] = extents[rest % COUNT_OF(extents)];
            strides[axis] = steps[rest / COUNT_OF(extents) % COUNT_OF(steps)];
        }
        scan_array array = scan_array_f64(NULL, 3, shape, strides);
        array_layout own = layout_of(&array, pick % 2 ? SCAN_ORDER_C : SCAN_ORDER_FORTRAN);
        cr_assert(layouts_suit(&own, &array, 1), "pick %d", pick);
    }
}
