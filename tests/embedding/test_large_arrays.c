/* Offsets past 32 bits. The arrays are sparse mappings, of which each call touches a few pages. */
#include "support/folder.h"

#include "base/arena.h"

#include <sys/mman.h>

enum { WINDOW = 37, LEVELS = 65 };

static const int64_t past_32_bits = (INT64_C(1) << 32) + 1000;

/* NULL is the interpreter. */
static const char *const strategies[] = {"id", "auto", "mapPar; vectorize(8)", NULL};

TestSuite(large_arrays, .timeout = SUITE_SECONDS);

static float *map_sparse(int64_t count)
{
    size_t bytes = (size_t)count * sizeof(float);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        cr_skip_test("this system does not overcommit memory");
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

static void unmap_sparse(float *memory, int64_t count)
{
    munmap(memory, (size_t)count * sizeof(float));
}

static void run(const char *text, const char *strategy, const scan_array *args, size_t count)
{
    scan_program *program;
    scan_options *options;
    scan_kernel *kernel;
    ASSERT_OK(scan_program_parse(text, &program));
    ASSERT_OK(scan_options_new(&options));
    ASSERT_OK(scan_options_set_backend(options, strategy ? SCAN_BACKEND_JIT : SCAN_BACKEND_INTERPRETER));
    ASSERT_OK(scan_options_set_strategy(options, strategy));
    ASSERT_OK(scan_options_set_layout(options, args, count));
    ASSERT_OK(scan_jit_compile(program, options, &kernel));
    ASSERT_OK(scan_kernel_run(kernel, args, count));
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
}

/* Sums the last WINDOW columns of arrays with these strides. */
static void expect_sums(int64_t columns, int64_t column_stride, int64_t level_stride)
{
    static const char text[] = "program last(x: f32[n, nz]) -> (y: f32[n, nz]) {\n"
                               "  y = map i in n - 37..n { scan k in nz with (s = 0.0) { s = s + x[i, k] } }\n"
                               "}";
    int64_t shape[] = {columns, LEVELS}, strides[] = {column_stride, level_stride}, offsets[WINDOW][LEVELS];
    int64_t reach = (columns - 1) * column_stride, origin = reach < 0 ? -reach : 0;
    int64_t count = (reach < 0 ? -reach : reach) + (LEVELS - 1) * level_stride + 1;
    cr_assert_gt(count, INT64_C(1) << 32);
    float *x = map_sparse(count), *y = map_sparse(count);
    for (int i = 0; i < WINDOW; i++) {
        for (int k = 0; k < LEVELS; k++) {
            offsets[i][k] = origin + (columns - WINDOW + i) * column_stride + k * level_stride;
            x[offsets[i][k]] = (float)(1 + i + 100 * k);
        }
    }
    scan_array args[] = {scan_array_f32(x + origin, 2, shape, strides), scan_array_f32(y + origin, 2, shape, strides)};
    for (int s = 0; s < COUNT_OF(strategies); s++) {
        run(text, strategies[s], args, 2);
        int wrong = 0;
        for (int i = 0; i < WINDOW; i++) {
            for (int k = 0; k < LEVELS; k++) {
                wrong += y[offsets[i][k]] != (float)((k + 1) * (1 + i + 50 * k));
                y[offsets[i][k]] = 0;
            }
        }
        cr_expect_eq(wrong, 0, "%d wrong with strategy %d", wrong, s);
    }
    unmap_sparse(x, count);
    unmap_sparse(y, count);
}

Test(large_arrays, in_c_order)
{
    expect_sums(past_32_bits / 64, LEVELS, 1);
}

Test(large_arrays, in_fortran_order)
{
    expect_sums(past_32_bits / 64, 1, past_32_bits / 64);
}

Test(large_arrays, with_lanes_far_apart)
{
    expect_sums(WINDOW, past_32_bits / 8, 1);
}

Test(large_arrays, with_lanes_far_apart_and_backwards)
{
    expect_sums(WINDOW, -past_32_bits / 8, 3);
}

Test(large_arrays, indexed_by_data_and_by_a_loop)
{
    static const char text[] = "program pick(x: f32[n], at: i64[m], row: i32[m]) -> (y: f32[m]) {\n"
                               "  rows = split(x, 4)\n"
                               "  y = map j in m { x[at[j]] + rows[row[j], 1] + x[n - 4 * j - 1] }\n"
                               "}";
    int64_t window = WINDOW, at[WINDOW];
    int32_t row[WINDOW];
    float *x = map_sparse(past_32_bits);
    for (int64_t j = 0; j < WINDOW; j++) {
        at[j] = past_32_bits - 4 - j * (INT64_C(1) << 26);
        row[j] = (int32_t)(at[j] / 4);
        x[at[j]] = (float)(j + 1);
        x[at[j] + 1] = (float)(100 * (j + 1));
        x[past_32_bits - 4 * j - 1] = (float)(10000 * (j + 1));
    }
    for (int s = 0; s < COUNT_OF(strategies); s++) {
        float y[WINDOW] = {0};
        scan_array args[] = {scan_array_f32(x, 1, &past_32_bits, NULL), scan_array_i64(at, 1, &window, NULL),
                             scan_array_i32(row, 1, &window, NULL), scan_array_f32(y, 1, &window, NULL)};
        run(text, strategies[s], args, 4);
        for (int j = 0; j < WINDOW; j++)
            cr_assert_eq(y[j], (float)(10101 * (j + 1)), "element %d with strategy %d", j, s);
    }
    unmap_sparse(x, past_32_bits);
}
