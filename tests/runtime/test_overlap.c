/* The search for shared memory, against marking every byte. */
#include "runtime/layout.h"
#include "support/calls.h"

#include <stdalign.h>

enum { TRIALS = 20000, MOST_AXES = 3, MEMORY_BYTES = 8192 };

static alignas(8) unsigned char memory[MEMORY_BYTES];

static int64_t roll(uint64_t *seed, int least, int most)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return least + (int64_t)(*seed >> 33) % (most - least + 1);
}

static scan_array random_array(uint64_t *seed, int64_t *shape, int64_t *strides)
{
    scan_array array = {.dtype = (scan_dtype)roll(seed, SCAN_BOOL, SCAN_F64), .shape = shape};
    array.rank = (int)roll(seed, 0, MOST_AXES);
    array.strides = roll(seed, 0, 7) ? strides : NULL;
    array.data = memory + MEMORY_BYTES / 2 + roll(seed, -20, 20) * (int64_t)scan_dtype_size(array.dtype);
    for (int axis = 0; axis < array.rank; axis++) {
        shape[axis] = roll(seed, 1, 5);
        strides[axis] = roll(seed, -24, 24);
    }
    return array;
}

/* Sets `mark` in each of the array's bytes, and gives the marks that it found there. */
static unsigned mark_bytes(const scan_array *array, unsigned char mark)
{
    unsigned found = 0;
    for (int64_t at = 0; at < array_count(array); at++) {
        unsigned char *element = array_element(array, at);
        for (size_t byte = 0; byte < scan_dtype_size(array->dtype); byte++) {
            found |= element[byte];
            element[byte] |= mark;
        }
    }
    return found;
}

Test(overlap, the_search_matches_brute_force)
{
    uint64_t seed = 1;
    int with_itself = 0, with_other = 0, wrong = -1;
    for (int trial = 0; trial < TRIALS && wrong < 0; trial++) {
        int64_t shapes[2][MOST_AXES], strides[2][MOST_AXES];
        scan_array a = random_array(&seed, shapes[0], strides[0]), b = random_array(&seed, shapes[1], strides[1]);
        memset(memory, 0, sizeof memory);
        bool itself = mark_bytes(&a, 1) & 1, other = mark_bytes(&b, 2) & 1;
        if (array_overlaps_itself(&a) != itself || arrays_overlap(&a, &b) != other || arrays_overlap(&b, &a) != other)
            wrong = trial;
        with_itself += itself;
        with_other += other;
    }
    cr_assert_eq(wrong, -1, "trial %d", wrong);
    cr_assert(with_itself > TRIALS / 50 && with_other > TRIALS / 50 && with_other < TRIALS / 2);
}

/* Only addresses are compared, so the fields need no memory. */
Test(overlap, large_fields_that_share_an_allocation_are_told_apart)
{
    const int64_t shape[] = {1000, 900, 137}, interleaved[] = {INT64_C(5) * 900 * 137, INT64_C(5) * 137, 5};
    const int64_t side_by_side[] = {INT64_C(900) * 274, 274, 1};
    const double *base = (const double *)memory;
    scan_array first = scan_array_f64(base, 3, shape, interleaved), second = first;
    second.data = (void *)(base + 3);
    cr_assert(!array_overlaps_itself(&first) && !arrays_overlap(&first, &second));
    second.data = (void *)(base + 5);
    cr_assert(arrays_overlap(&first, &second));
    first.strides = second.strides = side_by_side;
    second.data = (void *)(base + 137);
    cr_assert(!arrays_overlap(&first, &second));
    second.data = (void *)(base + 136);
    cr_assert(arrays_overlap(&first, &second));
}

Test(overlap, a_repeated_call_is_checked_wherever_its_arrays_have_moved)
{
    enum { ARRAYS = 4, LENGTH = 3 };
    scan_program *program = program_from_text("program p(a, b: f64[n]) -> (x, y: f64[n]) { x, y = a + b, a - b }");
    scan_kernel *kernel;
    cr_assert_eq(scan_jit_compile(program, NULL, &kernel), SCAN_OK);
    static const int64_t shape[] = {LENGTH};
    static double values[8 * LENGTH];
    uint64_t seed = 1;
    int refused = 0;
    for (int trial = 0; trial < TRIALS / 10; trial++) {
        int64_t starts[ARRAYS];
        scan_array args[ARRAYS];
        bool overlaps = false;
        for (int i = 0; i < ARRAYS; i++) {
            starts[i] = roll(&seed, 0, COUNT_OF(values) - LENGTH);
            args[i] = scan_array_f64(values + starts[i], 1, shape, NULL);
            for (int j = 0; i >= ARRAYS / 2 && j < i; j++)
                overlaps = overlaps || (starts[i] - starts[j] < LENGTH && starts[j] - starts[i] < LENGTH);
        }
        cr_assert_eq(scan_kernel_run(kernel, args, ARRAYS), overlaps ? SCAN_ERROR_ARGUMENT : SCAN_OK, "trial %d",
                     trial);
        refused += overlaps;
    }
    cr_assert(refused > TRIALS / 100 && refused < TRIALS / 11);
    scan_kernel_free(kernel);
    scan_program_free(program);
}
