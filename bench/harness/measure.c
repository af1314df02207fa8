#include "measure.h"

#include "contender.h"
#include "host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Idle OpenMP threads spin for some milliseconds, and would take a core from the next process. */
static const struct timespec settling_time = {.tv_nsec = 20000000};
static const double shortest_sample = 0.01;
enum { TRIALS = 3, MOST_CALLS = 10000 };

typedef struct entrant {
    const char *name;
    contender_opener *open;
    const char *detail;
} entrant;

static const entrant peers[] = {
    {"plain-c", plain_open, "plain-c"}, {"tiled-c", plain_open, "tiled-c"}, {"gridtools", worker_open, "gridtools"},
    {"halide", worker_open, "halide"},  {"blas", worker_open, "blas"},      {"gt4py", worker_open, "gt4py"},
    {FORTRAN, fortran_open, NULL},
};

static const entrant beside_derivatives[] = {{NONLINEAR, nonlinear_open, "auto"}, {"jax", worker_open, "jax"}};

/* A contender that has passed its check. */
typedef struct candidate {
    contender contender;
    int calls; /* in one sample */
    double trial_time, extra_bytes;
} candidate;

typedef struct measurement {
    bench_problem problem;
    candidate candidates[MAX_ROWS]; /* one for each row, open while the row's status is "measured" */
    case_result *result;
    const char *progress;
} measurement;

void contender_filter_check(arena *memory, const bench_options *options)
{
    word_list names = {{"scanjit", NONLINEAR, "jax"}, 3};
    for (int i = 0; i < COUNT_OF(peers); i++)
        names.words[names.count++] = peers[i].name;
    filter_check(memory, &options->contenders, "contender", &names);
}

/* On a terminal, one line that is overwritten; NULL erases it. */
static void show_progress(const measurement *m, const char *doing, const char *what)
{
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (doing)
        fprintf(stderr, "%s %s: %s %s", m->progress, m->result->setup.kernel->name, doing, what);
}

static void close_contender(contender *self)
{
    if (self->close)
        self->close(self);
    self->close = NULL;
}

static open_result open_contender(measurement *m, const entrant *who, int variant, contender *self)
{
    *self = (contender){.problem = &m->problem, .tolerance = m->problem.setup.kernel->tolerance};
    return who->open(self, who->detail, variant);
}

static bool compute_answer(contender *self)
{
    return self->answer ? self->answer(self) : self->time(self, 1) >= 0;
}

/* Plain C gives the answer for the core kernels, and the unoptimised strategy for the rest. */
static bool keep_reference(measurement *m)
{
    static const entrant unoptimised = {"scanjit", reference_open, "id"};
    contender reference;
    show_progress(m, "computing", "the reference");
    problem_reset(&m->problem);
    const entrant *who =
        m->problem.setup.kernel->suite != SUITE_CORE || m->problem.nonlinear ? &unoptimised : &peers[0];
    bool good = open_contender(m, who, 0, &reference) == OPEN_READY && compute_answer(&reference);
    close_contender(&reference);
    if (!good)
        return problem_fail(&m->problem, "%s", reference.message);
    problem_keep_answer(&m->problem);
    return true;
}

/* Whether a call may change the work of the next, so that inputs are restored in between. */
static bool evolves(const bench_problem *problem)
{
    for (int i = 0; i < problem->count; i++)
        if (problem->fields[i].role == SCAN_IN_PLACE)
            return problem->setup.kernel->suite != SUITE_CORE || problem->nonlinear;
    return false;
}

/* Seconds a call, or a negative number. Short calls follow an untimed one, which wakes the threads and fills the
 * caches. */
static double take_sample(measurement *m, candidate *who)
{
    contender *self = &who->contender;
    if (evolves(&m->problem))
        problem_restore(&m->problem);
    if (!m->problem.options->quick && !m->problem.setup.in_process)
        nanosleep(&settling_time, NULL);
    if (who->calls > 1 && self->time(self, 1) < 0)
        return -1;
    return self->time(self, who->calls) / who->calls;
}

/* Warms up, sets the calls in a sample, and finds the best of a few times. The rival, if any, is timed afresh in
 * between, since the machine's speed drifts. Two samples that are far behind its own end the trial. */
static bool run_trials(measurement *m, candidate *who, candidate *rival)
{
    const bench_problem *problem = &m->problem;
    bool quick = problem->options->quick;
    bool may_repeat = !quick && !evolves(problem);
    who->calls = 1;
    who->trial_time = INFINITY;
    if (rival)
        rival->trial_time = INFINITY;
    for (int trial = 0; trial < (quick ? 1 : TRIALS); trial++) {
        double seconds = take_sample(m, who);
        if (seconds < 0)
            return false;
        who->trial_time = fmin(who->trial_time, seconds);
        if (may_repeat)
            who->calls = (int)fmin(ceil(shortest_sample / who->trial_time), MOST_CALLS);
        if (rival)
            rival->trial_time = fmin(rival->trial_time, take_sample(m, rival));
        if (rival && trial > 0 && who->trial_time > 1.5 * rival->trial_time)
            break;
    }
    return true;
}

static bool check(measurement *m, candidate *who)
{
    contender *self = &who->contender;
    problem_reset(&m->problem);
    double before = host_private_bytes();
    if (!compute_answer(self))
        return false;
    who->extra_bytes = self->answer ? NAN : fmax(host_private_bytes() - before, 0);
    return problem_check(&m->problem, self->tolerance, self->message);
}

/* Checks and tries every variant, and leaves the fastest open in `best`. Gives OPEN_READY, or the reason why not. */
static open_result choose_variant(measurement *m, const entrant *who, candidate *best, result_row *row)
{
    for (int variant = 0;; variant++) {
        candidate next = {.extra_bytes = NAN};
        open_result opened = open_contender(m, who, variant, &next.contender);
        if (opened == OPEN_READY && !((who->open == stream_open || who->open == nonlinear_open || check(m, &next)) &&
                                      run_trials(m, &next, variant > 0 ? best : NULL)))
            opened = OPEN_FAILED;
        if (opened == OPEN_READY && m->problem.options->variants) {
            show_progress(m, NULL, NULL);
            fprintf(stderr, "  trial %10.3f ms  %s: %s\n", next.trial_time * 1e3, who->name, next.contender.label);
        }
        if (opened == OPEN_READY && (variant == 0 || next.trial_time < best->trial_time)) {
            close_contender(&best->contender);
            *best = next;
            continue;
        }
        close_contender(&next.contender);
        if (opened == OPEN_READY)
            continue;
        if (opened == OPEN_NONE)
            return variant > 0 ? OPEN_READY : OPEN_NONE;
        close_contender(&best->contender);
        memcpy(row->label, next.contender.label, sizeof row->label);
        memcpy(row->message, next.contender.message, sizeof row->message);
        return opened;
    }
}

static void open_row(measurement *m, const entrant *who)
{
    if (who->open != stream_open && !filter_allows(&m->problem.options->contenders, who->name))
        return;
    show_progress(m, "checking", who->name);
    candidate *best = &m->candidates[m->result->row_count];
    result_row *row = &m->result->rows[m->result->row_count];
    *row = (result_row){.name = who->name, .strategy = strcmp(who->name, "scanjit") == 0 ? who->detail : NULL};
    open_result opened = choose_variant(m, who, best, row);
    if (opened == OPEN_NONE)
        return;
    m->result->row_count++;
    if (opened == OPEN_READY) {
        memcpy(row->label, best->contender.label, sizeof row->label);
        row->extra_bytes = best->extra_bytes;
    } else {
        row->status = opened == OPEN_ABSENT ? RESULT_SKIPPED : RESULT_FAILED;
    }
}

static void open_rows(measurement *m)
{
    const bench_kernel *kernel = m->problem.setup.kernel;
    word_list strategies = m->problem.options->strategies;
    if (strategies.count == 0)
        strategies =
            (word_list){{"auto", "fastMath; auto"}, kernel->traits & KERNEL_FAST_MATH && !m->problem.nonlinear ? 2 : 1};
    open_row(m, &(entrant){"stream", stream_open, NULL});
    for (int i = 0; i < strategies.count; i++) {
        open_row(m, &(entrant){"scanjit", jit_open, strategies.words[i]});
        open_row(m, &(entrant){"scanjit", disk_hit_open, strategies.words[i]});
    }
    open_row(m, &(entrant){"scanjit", tuned_open, TUNED});
    for (int i = 0; m->problem.nonlinear && i < COUNT_OF(beside_derivatives); i++)
        open_row(m, &beside_derivatives[i]);
    for (int i = 0; !m->problem.nonlinear && i < COUNT_OF(peers); i++)
        if (!(kernel->traits & KERNEL_COMPILE && peers[i].open == plain_open))
            open_row(m, &peers[i]);
}

/* Each round takes one sample of everyone, starting one place later, so that a slow spell or what a neighbour leaves
 * in the cache fall on all alike. */
static void run_rounds(measurement *m)
{
    int rounds = m->problem.options->rounds, count = m->result->row_count;
    for (int round = 0; round < rounds; round++) {
        char text[32];
        snprintf(text, sizeof text, "%d of %d", round + 1, rounds);
        show_progress(m, "round", text);
        for (int step = 0; step < count; step++) {
            candidate *who = &m->candidates[(round + step) % count];
            result_row *row = &m->result->rows[(round + step) % count];
            if (row->status != RESULT_MEASURED)
                continue;
            if ((row->samples[row->sample_count++] = take_sample(m, who)) < 0) {
                row->status = RESULT_FAILED;
                memcpy(row->message, who->contender.message, sizeof row->message);
            }
        }
    }
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const result_row *row, double share)
{
    double sorted[MAX_ROUNDS], place = share * (row->sample_count - 1);
    memcpy(sorted, row->samples, sizeof sorted);
    qsort(sorted, (size_t)row->sample_count, sizeof *sorted, compare_times);
    double below = sorted[(int)floor(place)], above = sorted[(int)ceil(place)];
    return below + (above - below) * (place - floor(place));
}

static double first_median(const case_result *result, const char *name)
{
    for (const result_row *row = result->rows; row < result->rows + result->row_count; row++)
        if (strcmp(row->name, name) == 0)
            return row->status == RESULT_MEASURED ? quantile(row, 0.5) : NAN;
    return NAN;
}

static void summarise(const bench_problem *problem, case_result *result)
{
    grid_size grid = problem->setup.grid;
    unsigned traits = problem->setup.kernel->traits;
    bool on_grid = !(traits & KERNEL_COMPILE) && problem->setup.kernel->suite != SUITE_FILE;
    double points = !on_grid ? NAN : (double)(grid.nx * grid.ny * grid.nz);
    double traffic = traits & KERNEL_COMPILE ? NAN : problem_traffic(problem);
    for (result_row *row = result->rows; row < result->rows + result->row_count; row++) {
        if (row->status == RESULT_FAILED)
            result->status = RESULT_FAILED;
        if (row->status != RESULT_MEASURED)
            continue;
        row->median = quantile(row, 0.5);
        row->spread = (quantile(row, 0.75) - quantile(row, 0.25)) / row->median;
        row->bandwidth = traffic / row->median / 1e9;
        row->point_time = row->median / points * 1e9;
        row->passes = row->median / first_median(result, "stream");
        row->relative = row->median / first_median(result, "scanjit");
    }
}

void measure_case(const bench_case *setup, const bench_options *options, const char *progress, case_result *result)
{
    *result = (case_result){*setup, RESULT_FAILED, "out of memory", calloc(MAX_ROWS, sizeof(result_row)), 0};
    measurement *m = calloc(1, sizeof *m);
    if (!m || !result->rows) {
        free(m);
        return;
    }
    m->result = result;
    m->progress = progress;
    show_progress(m, "making", "the inputs");
    if (problem_open(&m->problem, setup, options) && keep_reference(m)) {
        result->status = RESULT_MEASURED;
        open_rows(m);
        run_rounds(m);
        summarise(&m->problem, result);
    } else if (m->problem.too_large) {
        result->status = RESULT_SKIPPED;
    }
    show_progress(m, NULL, NULL);
    result->setup = m->problem.setup;
    memcpy(result->note, m->problem.note, sizeof result->note);
    for (int i = 0; i < result->row_count; i++)
        close_contender(&m->candidates[i].contender);
    problem_close(&m->problem);
    free(m);
}
