#include "problem.h"

#include "host.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Arrays start at different places in a page, so that equal indices fall into different cache sets. */
enum { PAGE = 4096, STAGGER = 5 * 64, MALLOC_HEADER = 16 };

bool problem_fail(bench_problem *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->note, sizeof problem->note, format, arguments);
    va_end(arguments);
    return false;
}

bench_field *problem_add(bench_problem *problem, const char *name, scan_role role, scan_dtype dtype, int rank,
                         const int64_t *shape)
{
    bench_field *field = &problem->fields[problem->count++];
    *field = (bench_field){.role = role, .dtype = dtype, .rank = rank};
    snprintf(field->name, sizeof field->name, "%s", name);
    int64_t elements = 1;
    for (int step = 0; step < rank; step++) {
        int axis = problem->setup.layout == LAYOUT_COLUMN ? step : rank - 1 - step;
        field->shape[axis] = shape[axis];
        field->strides[axis] = elements;
        problem->too_large |= __builtin_mul_overflow(elements, shape[axis], &elements);
    }
    problem->too_large |= __builtin_mul_overflow(elements, scan_dtype_size(dtype), &field->block_bytes);
    problem->too_large |= __builtin_mul_overflow(field->block_bytes, problem->blocks, &field->bytes);
    return field;
}

/* The copies that checking needs are counted, and so are two temporaries as large as each output for the peers. */
static bool fits_in_memory(bench_problem *problem)
{
    double needed = 0, available = host_available_bytes();
    for (int i = 0; i < problem->count; i++) {
        const bench_field *field = &problem->fields[i];
        needed += (double)field->bytes * (field->role == SCAN_INPUT ? 1 : field->role == SCAN_OUTPUT ? 4 : 5);
    }
    if (problem->too_large)
        return problem_fail(problem, "the arrays are larger than the address space");
    problem->too_large = needed > available;
    if (problem->too_large)
        return problem_fail(problem, "needs %.1f GB of memory, and %.1f GB is free", needed / 1e9, available / 1e9);
    return true;
}

bool problem_allocate(bench_problem *problem)
{
    if (!fits_in_memory(problem))
        return false;
    for (int i = 0; i < problem->count; i++) {
        bench_field *field = &problem->fields[i];
        field->offset = problem->bytes + (problem->setup.like_malloc ? MALLOC_HEADER : i * STAGGER % PAGE);
        problem->bytes = (field->offset + field->bytes + PAGE) / PAGE * PAGE;
    }
    problem->descriptor = memfd_create("scanjit-bench", 0);
    if (problem->descriptor < 0 || ftruncate(problem->descriptor, (off_t)problem->bytes) != 0)
        return problem_fail(problem, "cannot make shared memory: %s", strerror(errno));
    char *memory = mmap(NULL, problem->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, problem->descriptor, 0);
    if (memory == MAP_FAILED)
        return problem_fail(problem, "cannot map shared memory: %s", strerror(errno));
    problem->memory = memory;
    for (int i = 0; i < problem->count; i++) {
        bench_field *field = &problem->fields[i];
        field->data = memory + field->offset;
        if ((field->role != SCAN_INPUT && !(field->expected = malloc(field->bytes + 1))) ||
            (field->role == SCAN_IN_PLACE && !(field->initial = malloc(field->bytes + 1))))
            return problem_fail(problem, "out of memory");
    }
    return true;
}

bool problem_open(bench_problem *problem, const bench_case *setup, const bench_options *options)
{
    *problem = (bench_problem){.setup = *setup, .options = options, .blocks = 1, .descriptor = -1};
    if (setup->block)
        problem->blocks = (setup->grid.nx * setup->grid.ny + setup->block - 1) / setup->block;
    if (!setup->kernel->make_inputs(problem))
        return false;
    for (bench_field *field = problem->fields; field < problem->fields + problem->count; field++)
        if (field->initial)
            memcpy(field->initial, field->data, field->bytes);
    return true;
}

void problem_close(bench_problem *problem)
{
    for (int i = 0; i < problem->count; i++) {
        free(problem->fields[i].initial);
        free(problem->fields[i].expected);
    }
    if (problem->memory)
        munmap(problem->memory, problem->bytes);
    if (problem->descriptor >= 0)
        close(problem->descriptor);
}

/* SplitMix64's output function. */
double random_unit(uint64_t key)
{
    key = (key + 1) * 0x9e3779b97f4a7c15U;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9U;
    key = (key ^ key >> 27) * 0x94d049bb133111ebU;
    return (double)((key ^ key >> 31) >> 11) * 0x1p-53;
}

static int64_t element_count(const bench_field *field)
{
    return (int64_t)(field->bytes / scan_dtype_size(field->dtype));
}

static void store(void *data, scan_dtype dtype, int64_t index, double value)
{
    switch (dtype) {
    case SCAN_BOOL: ((uint8_t *)data)[index] = value >= 1; break;
    case SCAN_I32: ((int32_t *)data)[index] = (int32_t)fmin(fmax(floor(value), INT32_MIN), INT32_MAX); break;
    case SCAN_I64: ((int64_t *)data)[index] = (int64_t)fmin(fmax(floor(value), -0x1p62), 0x1p62); break;
    case SCAN_F32: ((float *)data)[index] = (float)value; break;
    case SCAN_F64: ((double *)data)[index] = value; break;
    }
}

static double load(const void *data, scan_dtype dtype, int64_t index)
{
    switch (dtype) {
    case SCAN_BOOL: return ((const uint8_t *)data)[index] != 0;
    case SCAN_I32: return ((const int32_t *)data)[index];
    case SCAN_I64: return (double)((const int64_t *)data)[index];
    case SCAN_F32: return ((const float *)data)[index];
    default: return ((const double *)data)[index];
    }
}

void field_randomize(bench_field *field, double low, double high)
{
    uint64_t seed = 0;
    for (const char *letter = field->name; *letter; letter++)
        seed = (seed + (unsigned char)*letter) * 0x100000001b3U;
    int64_t count = element_count(field);
#pragma omp parallel for if (count > 100000)
    for (int64_t i = 0; i < count; i++)
        store(field->data, field->dtype, i, low + (high - low) * random_unit(seed + (uint64_t)i));
}

void problem_arguments(const bench_problem *problem, int64_t block, scan_array *args)
{
    for (int i = 0; i < problem->count; i++) {
        const bench_field *field = &problem->fields[i];
        args[i] = (scan_array){field->data + (size_t)block * field->block_bytes, field->dtype, field->rank,
                               field->shape, field->strides};
    }
}

double problem_traffic(const bench_problem *problem)
{
    double bytes = 0;
    for (int i = 0; i < problem->count; i++)
        bytes += (double)problem->fields[i].bytes * (problem->fields[i].role == SCAN_IN_PLACE ? 2 : 1);
    return bytes;
}

void problem_restore(bench_problem *problem)
{
    for (bench_field *field = problem->fields; field < problem->fields + problem->count; field++)
        if (field->initial)
            memcpy(field->data, field->initial, field->bytes);
}

void problem_reset(bench_problem *problem)
{
    problem_restore(problem);
    for (bench_field *field = problem->fields; field < problem->fields + problem->count; field++)
        if (field->role == SCAN_OUTPUT)
            memset(field->data, 0xff, field->bytes);
}

void problem_keep_answer(bench_problem *problem)
{
    for (bench_field *field = problem->fields; field < problem->fields + problem->count; field++)
        if (field->expected)
            memcpy(field->expected, field->data, field->bytes);
}

static double largest_finite(const bench_field *field)
{
    double largest = 0;
    for (int64_t i = 0, count = element_count(field); i < count; i++) {
        double size = fabs(load(field->expected, field->dtype, i));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return largest;
}

static bool field_check(const bench_field *field, double tolerance, char message[MESSAGE_SIZE])
{
    if (memcmp(field->data, field->expected, field->bytes) == 0)
        return true;
    if (field->dtype == SCAN_F32 && tolerance > 0)
        tolerance = fmax(tolerance, 2e-5);
    double allowed = field->dtype == SCAN_F32 || field->dtype == SCAN_F64 ? tolerance * largest_finite(field) : 0;
    for (int64_t i = 0, count = element_count(field); i < count; i++) {
        double got = load(field->data, field->dtype, i), expected = load(field->expected, field->dtype, i);
        if (got == expected || fabs(got - expected) <= allowed || (isnan(got) && isnan(expected)))
            continue;
        snprintf(message, MESSAGE_SIZE, "wrong answer: element %lld of %s is %.17g, not %.17g", (long long)i,
                 field->name, got, expected);
        return false;
    }
    return true;
}

bool problem_check(const bench_problem *problem, double tolerance, char message[MESSAGE_SIZE])
{
    for (int i = 0; i < problem->count; i++)
        if (problem->fields[i].expected && !field_check(&problem->fields[i], tolerance, message))
            return false;
    return true;
}
