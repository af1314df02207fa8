/* The Fortran beside a kernel as a contender: this file gives it its threads, its blocks and its layout. */
#include "contender.h"

#include <dlfcn.h>
#include <float.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* MOST_POINTS bounds a call's automatic arrays, which lie on a thread's stack. */
enum { MOST_ARGUMENTS = 16, MOST_POINTS = 65536, MOST_WIDTHS = 5, CHUNK = 256, GROUP = 8 };

/* The C calling conventions let a routine ignore the pointers past its own. */
#define FOUR_POINTERS void *, void *, void *, void *
typedef void routine(int ld, int n, int nz, FOUR_POINTERS, FOUR_POINTERS, FOUR_POINTERS, FOUR_POINTERS);

static const struct form {
    const char *suffix, *label;
    bench_order order;
} forms[] = {
    {"listed", "blocks with lists", ORDER_COLUMN},
    {"blocked", "blocks", ORDER_COLUMN},
    {"columns", "column by column", ORDER_LEVEL},
    {"columns_listed", "columns with lists", ORDER_LEVEL},
};

typedef struct fortran_state {
    routine *call;
    int width;
    bool copies; /* each block of a field with levels fastest is transposed into `buffers` */
    char *buffers;
    size_t offsets[MOST_ARGUMENTS], buffer_bytes; /* in one thread's buffer */
} fortran_state;

static int64_t levels(const bench_problem *problem)
{
    return problem->fields[0].shape[1];
}

static void call(const fortran_state *state, int64_t ld, int64_t n, int64_t nz, void *const *a)
{
    state->call((int)ld, (int)n, (int)nz, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                a[12], a[13], a[14], a[15]);
}

static inline __attribute__((always_inline)) void copy_level(char *restrict block, char *restrict columns,
                                                             int64_t count, int64_t length, size_t size, bool inward)
{
    for (int64_t i = 0; i < count; i++)
        if (inward)
            memcpy(block + i * size, columns + i * length * size, size);
        else
            memcpy(columns + i * length * size, block + i * size, size);
}

static inline __attribute__((always_inline)) void copy_columns(const bench_field *field, char *block, char *columns,
                                                               int64_t ld, int64_t n, size_t size, bool inward)
{
    int64_t length = field->strides[0], nz = field->shape[1], parts = length / nz;
    for (int64_t i = 0; i < n; i += GROUP)
        for (int64_t part = 0; part < parts; part++)
            for (int64_t k = 0; k < nz; k++) {
                char *to = block + ((part * nz + k) * ld + i) * size;
                char *from = columns + (i * length + k * parts + part) * size;
                if (i + GROUP <= n)
                    copy_level(to, from, GROUP, length, size, inward);
                else
                    copy_level(to, from, n - i, length, size, inward);
            }
}

/* Each caller's constants make a loop of its own. */
static void transpose(const bench_field *field, char *block, char *columns, int64_t ld, int64_t n, bool inward)
{
    if (scan_dtype_size(field->dtype) == 8)
        inward ? copy_columns(field, block, columns, ld, n, 8, true)
               : copy_columns(field, block, columns, ld, n, 8, false);
    else
        inward ? copy_columns(field, block, columns, ld, n, 4, true)
               : copy_columns(field, block, columns, ld, n, 4, false);
}

static void run_on_copies(const bench_problem *problem, const fortran_state *state, int64_t n, void *const *places)
{
    char *buffer = state->buffers + (size_t)omp_get_thread_num() * state->buffer_bytes;
    void *copies[MOST_ARGUMENTS] = {0};
    for (int i = 0; i < problem->count; i++) {
        const bench_field *field = &problem->fields[i];
        copies[i] = field->rank > 1 ? buffer + state->offsets[i] : places[i];
        if (field->rank > 1 && field->role != SCAN_OUTPUT)
            transpose(field, copies[i], places[i], state->width, n, true);
    }
    call(state, state->width, n, levels(problem), copies);
    for (int i = 0; i < problem->count; i++)
        if (problem->fields[i].rank > 1 && problem->fields[i].role != SCAN_INPUT)
            transpose(&problem->fields[i], copies[i], places[i], state->width, n, false);
}

/* A pointwise kernel takes as many consecutive points as those columns have, as one level. */
static void run_on_field(const bench_problem *problem, const fortran_state *state, int64_t first, int64_t columns)
{
    bool pointwise = problem->setup.kernel->traits & KERNEL_POINTWISE;
    int64_t n = columns - first < state->width ? columns - first : state->width, nz = levels(problem);
    void *places[MOST_ARGUMENTS] = {0};
    for (int i = 0; i < problem->count; i++) {
        const bench_field *field = &problem->fields[i];
        int64_t skipped = field->has_columns ? first * (pointwise ? nz : field->strides[0]) : 0;
        places[i] = field->data + (size_t)skipped * scan_dtype_size(field->dtype);
    }
    if (pointwise)
        call(state, n * nz, n * nz, 1, places);
    else if (state->copies)
        run_on_copies(problem, state, n, places);
    else
        call(state, columns, n, nz, places);
}

static void run_on_block(const bench_problem *problem, const fortran_state *state, int64_t block)
{
    int64_t ld = state->width, n = block == problem->blocks - 1 ? problem->last_columns : ld, nz = levels(problem);
    void *places[MOST_ARGUMENTS] = {0};
    for (int i = 0; i < problem->count; i++)
        places[i] = problem->fields[i].data + (size_t)block * problem->fields[i].block_bytes;
    if (problem->setup.kernel->traits & KERNEL_POINTWISE && n == ld)
        call(state, n * nz, n * nz, 1, places);
    else
        call(state, ld, n, nz, places);
}

/* A program linked with -Ofast flushes subnormal numbers to zero, so the peer does too, but only while it runs. */
static void run_on_this_thread(const bench_problem *problem, const fortran_state *state)
{
#ifdef __x86_64__
    unsigned modes = _mm_getcsr();
    _mm_setcsr(modes | 0x8040);
#endif
    if (problem->setup.block) {
#pragma omp for schedule(static) nowait
        for (int64_t block = 0; block < problem->blocks; block++)
            run_on_block(problem, state, block);
    } else {
        int64_t columns = problem->fields[0].shape[0];
#pragma omp for schedule(dynamic, (CHUNK + state->width - 1) / state->width) nowait
        for (int64_t first = 0; first < columns; first += state->width)
            run_on_field(problem, state, first, columns);
    }
#ifdef __x86_64__
    _mm_setcsr(modes);
#endif
}

static double time_fortran(contender *self, int calls)
{
    double start = omp_get_wtime();
    for (int i = 0; i < calls; i++) {
#pragma omp parallel num_threads(self->problem->setup.threads)
        run_on_this_thread(self->problem, self->state);
    }
    return omp_get_wtime() - start;
}

static void close_fortran(contender *self)
{
    fortran_state *state = self->state;
    free(state->buffers);
    free(state);
}

/* The columns in a call, for the form's schedule of that number; 0 if it has none. */
static int64_t width_of(const bench_case *setup, const struct form *form, int schedule)
{
    static const int in_place[MOST_WIDTHS] = {256, 32, 64, 128, 1024}, copied[MOST_WIDTHS] = {16, 8, 32, 64};
    if (form->order == ORDER_LEVEL)
        return setup->layout->order == ORDER_LEVEL && schedule == 0 ? CHUNK : 0;
    if (setup->block)
        return schedule == 0 ? setup->block : 0;
    return setup->layout->order == ORDER_LEVEL ? copied[schedule] : in_place[schedule];
}

static open_result open_form(contender *self, routine *found, const struct form *form, int width)
{
    const bench_problem *problem = self->problem;
    const bench_case *setup = &problem->setup;
    fortran_state made = {.call = found, .width = width};
    made.copies = form->order != setup->layout->order && !(setup->kernel->traits & KERNEL_POINTWISE);
    for (int i = 0; made.copies && i < problem->count; i++) {
        const bench_field *field = &problem->fields[i];
        made.offsets[i] = made.buffer_bytes;
        made.buffer_bytes += (size_t)(field->strides[0] * width) * scan_dtype_size(field->dtype) / 64 * 64 + 128;
    }
    fortran_state *state = malloc(sizeof made);
    if (!state || !(made.buffers = aligned_alloc(64, made.buffer_bytes * (size_t)setup->threads + 64))) {
        free(state);
        snprintf(self->message, sizeof self->message, "out of memory");
        return OPEN_FAILED;
    }
    *state = made;
    self->state = state;
    self->time = time_fortran;
    self->close = close_fortran;
    snprintf(self->label, sizeof self->label, "%s, %d wide%s", form->label, width, made.copies ? ", copied" : "");
    return OPEN_READY;
}

static open_result load(contender *self, void **library)
{
    if (!*BENCH_FORTRAN) {
        snprintf(self->message, sizeof self->message, "not built; install gfortran and set the build folder up again");
        return OPEN_ABSENT;
    }
    *library = dlopen(BENCH_FORTRAN, RTLD_NOW);
    volatile double least = DBL_MIN;
    if (*library && least / 2 > 0)
        return OPEN_READY;
    snprintf(self->message, sizeof self->message, "%s", *library ? "loading it set flush-to-zero" : dlerror());
    return OPEN_FAILED;
}

open_result fortran_open(contender *self, const char *detail, int variant)
{
    (void)detail;
    const bench_case *setup = &self->problem->setup;
    if (setup->kernel->suite == SUITE_CORE || strcmp(setup->kernel->peer, "file") == 0)
        return OPEN_NONE;
    void *library;
    open_result loaded = load(self, &library);
    if (loaded != OPEN_READY)
        return loaded;
    int offered = 0;
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        char symbol[MESSAGE_SIZE];
        snprintf(symbol, sizeof symbol, "%s_%s", setup->kernel->peer, form->suffix);
        routine *found = self->problem->count <= MOST_ARGUMENTS ? (routine *)dlsym(library, symbol) : NULL;
        for (int schedule = 0; found && schedule < MOST_WIDTHS; schedule++) {
            int64_t width = width_of(setup, form, schedule);
            if (width > 0 && width * levels(self->problem) <= MOST_POINTS && offered++ == variant)
                return open_form(self, found, form, (int)width);
        }
    }
    if (offered > 0 || setup->kernel->suite == SUITE_FILE)
        return OPEN_NONE;
    snprintf(self->message, sizeof self->message,
             "no routine %.200s_blocked is built that takes these arguments and levels", setup->kernel->peer);
    return OPEN_FAILED;
}
