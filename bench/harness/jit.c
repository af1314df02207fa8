/* scanjit as a contender, through its public API. */
#include "contender.h"

#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct jit_state {
    char text[8192];      /* a built-in kernel's source */
    char cache_dir[4096]; /* a folder of its own for the disk cache, or "" */
    scan_options *options;
    scan_kernel *kernel;
} jit_state;

static bool succeeded(contender *self, scan_status status)
{
    if (status != SCAN_OK)
        snprintf(self->message, sizeof self->message, "%s", scan_last_error());
    return status == SCAN_OK;
}

/* The programs are written for f64, and respelled for the f32 scenario. */
static bool read_source(contender *self)
{
    jit_state *state = self->state;
    const bench_case *setup = &self->problem->setup;
    char path[4096];
    snprintf(path, sizeof path, "%s/kernels/%s.scan", BENCH_SOURCE_DIR, setup->kernel->program);
    FILE *file = fopen(path, "r");
    if (!file) {
        snprintf(self->message, sizeof self->message, "cannot read %.400s: %s", path, strerror(errno));
        return false;
    }
    state->text[fread(state->text, 1, sizeof state->text - 1, file)] = '\0';
    fclose(file);
    for (char *type = state->text; setup->real == SCAN_F32 && (type = strstr(type, "f64"));) {
        type[1] = '3';
        type[2] = '2';
    }
    return true;
}

static bool compile(contender *self)
{
    jit_state *state = self->state;
    const char *file = self->problem->options->file;
    scan_program *program = NULL;
    bool good =
        succeeded(self, file ? scan_program_parse_file(file, &program) : scan_program_parse(state->text, &program)) &&
        succeeded(self, scan_jit_compile(program, state->options, &state->kernel));
    scan_program_free(program);
    return good;
}

static bool run_block(contender *self, int64_t block)
{
    const jit_state *state = self->state;
    scan_array args[MAX_FIELDS];
    problem_arguments(self->problem, block, args);
    scan_status status = scan_kernel_run(state->kernel, args, (size_t)self->problem->count);
    if (status != SCAN_OK) {
#pragma omp critical
        succeeded(self, status);
    }
    return status == SCAN_OK;
}

static bool run(contender *self)
{
    const bench_problem *problem = self->problem;
    if (!problem->setup.block)
        return run_block(self, 0);
    bool good = true;
#pragma omp parallel for num_threads(problem->setup.threads) schedule(static) reduction(&& : good)
    for (int64_t block = 0; block < problem->blocks; block++)
        good = good && run_block(self, block);
    return good;
}

static double time_running(contender *self, int calls)
{
    double start = omp_get_wtime();
    for (int call = 0; call < calls; call++)
        if (!run(self))
            return -1;
    return omp_get_wtime() - start;
}

/* Frees the kernel and its code in memory. Options with the disk cache off leave the disk alone. */
static bool forget_kernel(contender *self)
{
    jit_state *state = self->state;
    scan_kernel_free(state->kernel);
    state->kernel = NULL;
    scan_options *no_disk = NULL;
    bool good = succeeded(self, scan_options_new(&no_disk)) &&
                succeeded(self, scan_options_set_cache_dir(no_disk, "off")) &&
                succeeded(self, scan_cache_clear(no_disk));
    scan_options_free(no_disk);
    return good;
}

/* Times text to kernel. No kernel is kept, since one that is in use would turn the next call into a memory hit. */
static double time_compiling(contender *self, int calls)
{
    const jit_state *state = self->state;
    scan_counter counter = *state->cache_dir ? SCAN_COUNT_DISK_HITS : SCAN_COUNT_COMPILES;
    double seconds = 0;
    for (int call = 0; call < calls; call++) {
        uint64_t before = scan_cache_count(counter);
        double start = omp_get_wtime();
        if (!compile(self))
            return -1;
        seconds += omp_get_wtime() - start;
        if (!forget_kernel(self))
            return -1;
        if (scan_cache_count(counter) == before) {
            snprintf(self->message, sizeof self->message, "the cache's counters show that this was no %s",
                     *state->cache_dir ? "disk hit" : "cold compile");
            return -1;
        }
    }
    return seconds;
}

static bool compile_and_run(contender *self)
{
    return compile(self) && run(self) && forget_kernel(self);
}

static void close_jit(contender *self)
{
    jit_state *state = self->state;
    scan_kernel_free(state->kernel);
    if (*state->cache_dir) {
        if (state->options && scan_options_set_cache_dir(state->options, state->cache_dir) == SCAN_OK)
            scan_cache_clear(state->options);
        rmdir(state->cache_dir);
    }
    scan_options_free(state->options);
    free(state);
}

static bool make_cache_dir(contender *self)
{
    jit_state *state = self->state;
    const char *folder = getenv("TMPDIR");
    snprintf(state->cache_dir, sizeof state->cache_dir, "%s/scanjit-bench-XXXXXX", folder && *folder ? folder : "/tmp");
    if (mkdtemp(state->cache_dir))
        return true;
    snprintf(self->message, sizeof self->message, "cannot make %.400s: %s", state->cache_dir, strerror(errno));
    *state->cache_dir = '\0';
    return false;
}

static bool make_options(contender *self, const char *strategy)
{
    jit_state *state = self->state;
    const bench_problem *problem = self->problem;
    scan_array args[MAX_FIELDS];
    problem_arguments(problem, 0, args);
    bool is_emitted = strncmp(strategy, "c:", 2) == 0;
    return succeeded(self, scan_options_new(&state->options)) &&
           succeeded(self, scan_options_set_backend(state->options, is_emitted ? SCAN_BACKEND_C : SCAN_BACKEND_JIT)) &&
           succeeded(self, scan_options_force_strategy(state->options, is_emitted ? strategy + 2 : strategy)) &&
           succeeded(self, scan_options_set_threads(state->options, problem->setup.threads)) &&
           succeeded(self, scan_options_set_layout(state->options, args, (size_t)problem->count)) &&
           succeeded(self, scan_options_set_cache_dir(state->options, *state->cache_dir ? state->cache_dir : "off"));
}

static bool may_change_bits(const char *strategy)
{
    return strstr(strategy, "fastMath") || strstr(strategy, "reducePar") || strstr(strategy, "scanPar");
}

static open_result open_jit(contender *self, const char *strategy, bool on_disk)
{
    unsigned traits = self->problem->setup.kernel->traits;
    bool compiling = traits & KERNEL_COMPILE;
    const char *what = on_disk ? "disk hit, " : compiling ? "cold, " : "";
    snprintf(self->label, sizeof self->label, "%s%s", what, strategy);
    if (!(self->state = calloc(1, sizeof(jit_state)))) {
        snprintf(self->message, sizeof self->message, "out of memory");
        return OPEN_FAILED;
    }
    self->close = close_jit;
    self->time = compiling ? time_compiling : time_running;
    self->answer = compiling ? compile_and_run : NULL;
    if (may_change_bits(strategy))
        self->tolerance = self->tolerance < 1e-9 ? 1e-9 : self->tolerance;
    else if (traits & KERNEL_USER)
        self->tolerance = 0;
    bool good = (traits & KERNEL_USER || read_source(self)) && (!on_disk || make_cache_dir(self)) &&
                make_options(self, strategy) && (!compiling || forget_kernel(self)) && compile(self) &&
                (!compiling || forget_kernel(self));
    return good ? OPEN_READY : OPEN_FAILED;
}

open_result jit_open(contender *self, const char *detail, int variant)
{
    return variant == 0 ? open_jit(self, detail, false) : OPEN_NONE;
}

open_result disk_hit_open(contender *self, const char *detail, int variant)
{
    return variant == 0 && self->problem->setup.kernel->traits & KERNEL_COMPILE ? open_jit(self, detail, true)
                                                                                : OPEN_NONE;
}
