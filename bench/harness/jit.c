/* scanjit as a contender, through its public API. */
#include "contender.h"

#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct jit_state {
    char cache_dir[4096]; /* a folder of its own for the disk cache, or "" */
    scan_options *options;
    scan_kernel *kernel;
    const scan_program *program;
    size_t count, fields[MAX_FIELDS]; /* of its arguments */
} jit_state;

static void use_program(contender *self, const scan_program *program)
{
    jit_state *state = self->state;
    state->program = program;
    state->count = scan_argument_count(program);
    for (size_t i = 0; i < state->count; i++)
        scan_argument_find(self->problem->program, scan_argument_name(program, i), &state->fields[i]);
}

/* A derivative has the nonlinear kernel's arguments in the same order, with others between them. */
static size_t own_arguments(const contender *self, int64_t block, scan_array *args)
{
    const jit_state *state = self->state;
    problem_arguments(self->problem, block, args);
    for (size_t i = 0; state->program != self->problem->program && i < state->count; i++)
        args[i] = args[state->fields[i]];
    return state->count;
}

static bool succeeded(contender *self, scan_status status)
{
    if (status != SCAN_OK)
        snprintf(self->message, sizeof self->message, "%s", scan_last_error());
    return status == SCAN_OK;
}

static bool compile(contender *self)
{
    jit_state *state = self->state;
    if (!(self->problem->setup.kernel->traits & KERNEL_COMPILE))
        return succeeded(self, scan_jit_compile(state->program, state->options, &state->kernel));
    const char *source = self->problem->source;
    scan_program *program = NULL;
    bool good = succeeded(self, scan_program_parse_named(self->problem->setup.kernel->path, source, strlen(source),
                                                         &program)) &&
                succeeded(self, scan_jit_compile(program, state->options, &state->kernel));
    scan_program_free(program);
    return good;
}

static bool run_block(contender *self, int64_t block)
{
    const jit_state *state = self->state;
    scan_array args[MAX_FIELDS];
    scan_status status = scan_kernel_run(state->kernel, args, own_arguments(self, block, args));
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

static bool make_options(contender *self, const char *strategy, scan_backend backend)
{
    jit_state *state = self->state;
    const bench_problem *problem = self->problem;
    scan_array args[MAX_FIELDS];
    size_t count = own_arguments(self, 0, args);
    bool is_emitted = strncmp(strategy, "c:", 2) == 0;
    return succeeded(self, scan_options_new(&state->options)) &&
           succeeded(self, scan_options_set_backend(state->options, is_emitted ? SCAN_BACKEND_C : backend)) &&
           succeeded(self, scan_options_set_target(state->options, BENCH_TARGET)) &&
           succeeded(self, scan_options_force_strategy(state->options, is_emitted ? strategy + 2 : strategy)) &&
           succeeded(self, scan_options_set_threads(state->options, problem->setup.threads)) &&
           succeeded(self, scan_options_set_layout(state->options, args, count)) &&
           succeeded(self, scan_options_set_cache_dir(state->options, *state->cache_dir ? state->cache_dir : "off"));
}

static bool may_change_bits(const char *strategy)
{
    return strstr(strategy, "fastMath") || strstr(strategy, "reducePar") || strstr(strategy, "scanPar");
}

static bool start(contender *self, const char *what, const char *strategy)
{
    const bench_kernel *kernel = self->problem->setup.kernel;
    snprintf(self->label, sizeof self->label, "%s%s", what, strategy);
    if (!(self->state = calloc(1, sizeof(jit_state)))) {
        snprintf(self->message, sizeof self->message, "out of memory");
        return false;
    }
    use_program(self, self->problem->program);
    self->close = close_jit;
    self->time = time_running;
    if (may_change_bits(strategy))
        self->tolerance = self->tolerance < 1e-9 ? 1e-9 : self->tolerance;
    else if (kernel->suite != SUITE_CORE || self->problem->nonlinear)
        self->tolerance = 0;
    return true;
}

static open_result open_compiling(contender *self, const char *strategy, bool on_disk)
{
    bool good = start(self, on_disk ? "disk hit, " : "cold, ", strategy) && (!on_disk || make_cache_dir(self)) &&
                make_options(self, strategy, SCAN_BACKEND_JIT) && forget_kernel(self) && compile(self) &&
                forget_kernel(self);
    self->time = time_compiling;
    self->answer = compile_and_run;
    return good ? OPEN_READY : OPEN_FAILED;
}

static open_result open_running(contender *self, const char *strategy, scan_backend backend)
{
    return start(self, "", strategy) && make_options(self, strategy, backend) && compile(self) ? OPEN_READY
                                                                                               : OPEN_FAILED;
}

static bool times_compiling(const contender *self)
{
    return self->problem->setup.kernel->traits & KERNEL_COMPILE;
}

open_result jit_open(contender *self, const char *detail, int variant)
{
    if (variant > 0)
        return OPEN_NONE;
    return times_compiling(self) ? open_compiling(self, detail, false) : open_running(self, detail, SCAN_BACKEND_JIT);
}

open_result nonlinear_open(contender *self, const char *detail, int variant)
{
    if (variant > 0)
        return OPEN_NONE;
    if (!start(self, "", detail))
        return OPEN_FAILED;
    use_program(self, self->problem->nonlinear);
    return make_options(self, detail, SCAN_BACKEND_JIT) && compile(self) ? OPEN_READY : OPEN_FAILED;
}

open_result disk_hit_open(contender *self, const char *detail, int variant)
{
    return variant == 0 && times_compiling(self) ? open_compiling(self, detail, true) : OPEN_NONE;
}

/* On the grids of --quick, interpreting is faster than compiling. */
open_result reference_open(contender *self, const char *detail, int variant)
{
    (void)variant;
    const bench_options *options = self->problem->options;
    bool small = options->quick && options->size_count == 0 && !options->file;
    return open_running(self, detail, small ? SCAN_BACKEND_INTERPRETER : SCAN_BACKEND_JIT);
}

/* On blocks it tunes on the middle one, with the one thread that a call has there. */
open_result tuned_open(contender *self, const char *detail, int variant)
{
    bench_problem *problem = self->problem;
    if (variant > 0 || problem->options->tune_seconds == 0 || times_compiling(self))
        return OPEN_NONE;
    if (!start(self, "", detail) || !make_options(self, "auto", SCAN_BACKEND_JIT))
        return OPEN_FAILED;
    const jit_state *state = self->state;
    scan_array args[MAX_FIELDS];
    problem_restore(problem);
    problem_arguments(problem, (problem->blocks - 1) / 2, args);
    char *found = NULL;
    bool good = (!problem->setup.block || succeeded(self, scan_options_set_threads(state->options, 1))) &&
                succeeded(self, scan_tune(problem->program, state->options, args, (size_t)problem->count,
                                          problem->options->tune_seconds, NULL, NULL, &found, NULL)) &&
                succeeded(self, scan_options_force_strategy(state->options, found)) && compile(self);
    if (good)
        snprintf(self->label, sizeof self->label, "%s: %s", detail, found);
    scan_text_free(found);
    return good ? OPEN_READY : OPEN_FAILED;
}
