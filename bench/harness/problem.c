#include "problem.h"

#include "host.h"
#include "inputs.h"

#include <errno.h>
#include <float.h>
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

void problem_add(bench_problem *problem, const int64_t *shape)
{
    const scan_program *program = problem->program;
    size_t argument = (size_t)problem->count++;
    bench_field *field = &problem->fields[argument];
    *field = (bench_field){.name = scan_argument_name(program, argument),
                           .role = scan_argument_role(program, argument),
                           .dtype = scan_argument_dtype(program, argument),
                           .rank = scan_argument_rank(program, argument)};
    const char *first = field->rank ? scan_argument_extent(program, argument, 0) : "";
    field->has_columns = strcmp(first, "n") == 0 || (!problem->setup.layout->block && strncmp(first, "nx", 2) == 0);
    int64_t elements = 1;
    for (int step = 0; step < field->rank; step++) {
        int axis = problem->setup.layout->order == ORDER_COLUMN ? step : field->rank - 1 - step;
        field->shape[axis] = field->last_shape[axis] = shape[axis];
        field->strides[axis] = elements;
        problem->too_large |= __builtin_mul_overflow(elements, shape[axis], &elements);
    }
    problem->too_large |= __builtin_mul_overflow(elements, scan_dtype_size(field->dtype), &field->bytes);
    if (!field->has_columns || !problem->setup.block)
        return;
    field->last_shape[0] -= problem->setup.block - problem->last_columns;
    field->block_bytes = field->bytes;
    problem->too_large |= __builtin_mul_overflow(field->block_bytes, problem->blocks, &field->bytes);
}

/* The copies that checking needs are counted, and so are two temporaries as large as each output for the peers. */
static void require_memory(bench_problem *problem)
{
    double needed = 0, available = host_available_bytes();
    for (int i = 0; i < problem->count; i++) {
        const bench_field *field = &problem->fields[i];
        needed += (double)field->bytes * (field->role == SCAN_INPUT ? 1 : field->role == SCAN_OUTPUT ? 4 : 5);
    }
    if (problem->too_large)
        fail(SCAN_ERROR_MEMORY, "the arrays are larger than the address space");
    problem->too_large = needed > available;
    if (problem->too_large)
        fail(SCAN_ERROR_MEMORY, "needs %.1f GB of memory, and %.1f GB is free", needed / 1e9, available / 1e9);
}

void problem_allocate(bench_problem *problem)
{
    require_memory(problem);
    for (int i = 0; i < problem->count; i++) {
        bench_field *field = &problem->fields[i];
        field->offset = problem->bytes + (problem->setup.like_malloc ? MALLOC_HEADER : i * STAGGER % PAGE);
        problem->bytes = (field->offset + field->bytes + PAGE) / PAGE * PAGE;
    }
    problem->descriptor = memfd_create("scanjit-bench", 0);
    if (problem->descriptor < 0 || ftruncate(problem->descriptor, (off_t)problem->bytes) != 0)
        fail(SCAN_ERROR_MEMORY, "cannot make shared memory: %s", strerror(errno));
    char *memory = mmap(NULL, problem->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, problem->descriptor, 0);
    if (memory == MAP_FAILED)
        fail(SCAN_ERROR_MEMORY, "cannot map shared memory: %s", strerror(errno));
    problem->memory = memory;
    for (int i = 0; i < problem->count; i++) {
        bench_field *field = &problem->fields[i];
        field->data = memory + field->offset;
        if (field->role != SCAN_INPUT)
            field->expected = arena_alloc(problem->arena, field->bytes, 1);
        if (field->role == SCAN_IN_PLACE)
            field->initial = arena_alloc(problem->arena, field->bytes, 1);
    }
}

/* The columns past the end of a short last block hold NaN, so that using them shows. */
static void poison_padding(const bench_problem *problem, const bench_field *field)
{
    size_t size = scan_dtype_size(field->dtype), row = (size_t)field->shape[0] * size;
    size_t used = (size_t)problem->last_columns * size;
    for (size_t at = field->bytes - field->block_bytes; at < field->bytes; at += row)
        memset(field->data + at + used, 0xff, row - used);
}

static void make_problem(void *context)
{
    bench_problem *problem = context;
    problem->arena = arena_new(NULL);
    inputs_make(problem);
    for (bench_field *field = problem->fields; field < problem->fields + problem->count; field++) {
        if (problem->setup.layout->block)
            poison_padding(problem, field);
        if (field->initial)
            memcpy(field->initial, field->data, field->bytes);
    }
}

bool problem_open(bench_problem *problem, const bench_case *setup, const bench_options *options)
{
    *problem = (bench_problem){.setup = *setup, .options = options, .blocks = 1, .descriptor = -1};
    return error_guard(make_problem, problem) == SCAN_OK || problem_fail(problem, "%s", scan_last_error());
}

void problem_close(bench_problem *problem)
{
    scan_program_free(problem->program);
    scan_program_free(problem->nonlinear);
    arena_free(problem->arena);
    if (problem->memory)
        munmap(problem->memory, problem->bytes);
    if (problem->descriptor >= 0)
        close(problem->descriptor);
}

/* SplitMix64's output function. */
static double random_unit(uint64_t key)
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
    case SCAN_F64: break;
    }
    return ((const double *)data)[index];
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
                               block == problem->blocks - 1 ? field->last_shape : field->shape, field->strides};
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

static bool field_check(const bench_field *field, double tolerance, double flips, char message[MESSAGE_SIZE])
{
    if (memcmp(field->data, field->expected, field->bytes) == 0)
        return true;
    if (field->dtype == SCAN_F32 && tolerance > 0 && tolerance < FLT_EPSILON)
        tolerance = 2e-5;
    double allowed = field->dtype == SCAN_F32 || field->dtype == SCAN_F64 ? tolerance * largest_finite(field) : 0;
    int64_t excused = tolerance > 0 ? (int64_t)(flips * (double)element_count(field)) : 0;
    for (int64_t i = 0, count = element_count(field); i < count; i++) {
        double got = load(field->data, field->dtype, i), expected = load(field->expected, field->dtype, i);
        if (got == expected || fabs(got - expected) <= allowed || (isnan(got) && isnan(expected)))
            continue;
        if (isfinite(got - expected) && excused-- > 0)
            continue;
        snprintf(message, MESSAGE_SIZE, "wrong answer: element %lld of %s is %.17g, not %.17g", (long long)i,
                 field->name, got, expected);
        return false;
    }
    return true;
}

bool problem_check(const bench_problem *problem, double tolerance, char message[MESSAGE_SIZE])
{
    /* Where a formula nearly divides by zero, its derivative keeps few digits. */
    double flips = fmax(problem->setup.kernel->flips, problem->nonlinear && tolerance > 1e-10 ? 1e-3 : 0);
    for (int i = 0; i < problem->count; i++)
        if (problem->fields[i].expected &&
            (tolerance == 0 || !problem->nonlinear || problem->fields[i].dtype >= SCAN_F32) &&
            !field_check(&problem->fields[i], tolerance, flips, message))
            return false;
    return true;
}
