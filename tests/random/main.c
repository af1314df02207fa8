/* scanjit-random: tests the interpreter and compiled kernels on random programs, strategies and layouts. */
#include "base/log.h"
#include "worker.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH_TRIALS = 200, TRIAL_SECONDS = 120, USAGE_STATUS = 2 };
enum { TRIALS_TO_REACH_ALL = 90, PROGRAMS_TO_FAULT_ON_THREADS = 500 };

static const char usage[] = "usage: scanjit-random [OPTION]...\n"
                            "  --seed N        the first program's seed; the next has N + 1 (default 1)\n"
                            "  --count N       how many programs (default 100)\n"
                            "  --strategies N  random strategies for each program, after `auto` (default 0)\n"
                            "  --strategy S    use S instead of `auto`\n"
                            "  --target T      use this instruction set, instead of any that runs here\n"
                            "  --backend B     run emitted source instead of the JIT: c or opencl\n"
                            "  --shrink N      seconds to spend on shrinking each failure (default 20)\n"
                            "  --failures N    stop after this many (default 10)\n"
                            "  --interpreter   test the interpreter alone, across layouts\n"
                            "  --derivatives   test each program's tangent and adjoint\n"
                            "  --verbose       say why each trial gave no answer\n"
                            "  --print         print the programs and strategies, and run nothing\n";

static const char *const feature_names[FEATURE_COUNT] = {
    [FEATURE_THREADS] = "an answer from several threads",
    [FEATURE_TILES] = "an answer from several tiles",
    [FEATURE_STREAMING] = "a streamed answer",
    [FEATURE_REQUIRED_FAULT] = "a fault that may not be dropped",
    [FEATURE_FAULT_ON_THREADS] = "a fault on several threads",
    [FEATURE_EXPLAINED] = "the strategy that explain prints",
    [FEATURE_FAST_MATH] = "fastMath",
    [FEATURE_FIELD_VIEW] = "the field view",
    [FEATURE_BARRIERS] = "barriers",
    [FEATURE_ASSERTION] = "an assertion that fails",
    [FEATURE_NOT_FINITE] = "a NaN or an infinity in checking mode",
    [FEATURE_TAYLOR] = "a tangent against differences",
    [FEATURE_SYMMETRY] = "an adjoint against the tangent",
    [FEATURE_SECOND_DERIVATIVE] = "a second derivative",
};

typedef struct settings {
    trial first;
    long count, strategies, shrink_seconds, most_failures;
    bool verbose, prints;
    char **argv;
} settings;

static trial numbered_trial(const settings *run, const progress *state)
{
    trial test = run->first;
    test.seed += (uint64_t)(state->next_trial / (run->strategies + 1));
    test.strategy = (int)(state->next_trial % (run->strategies + 1));
    test.pruned = &state->pruned;
    return test;
}

/* A worker's job. It stops at its first failure or its last trial, and leaves that verdict to the parent. */
static int run_batch(const settings *run, progress *state)
{
    for (;; state->next_trial++) {
        trial test = numbered_trial(run, state);
        alarm(TRIAL_SECONDS);
        state->latest = trial_run(&test, &state->notes);
        if ((int)state->latest >= FIRST_FAILING_VERDICT)
            break;
        if (run->verbose && state->latest != VERDICT_COMPARED && !state->pruned.count)
            printf("seed %" PRIu64 ", strategy %d: %s\n", test.seed, test.strategy,
                   state->latest == VERDICT_SKIPPED ? "too much work for the oracle" : state->notes.problem);
        if (state->next_trial + 1 == state->end)
            break;
        state->verdicts[test.strategy > 0][state->latest]++;
    }
    return EXIT_SUCCESS;
}

static void print_guarded(arena *memory, void *context)
{
    const trial *test = context;
    random_program program = trial_program(memory, test, NULL);
    const char *strategy = trial_strategy(memory, test, &program).text;
    printf("%s# seed %" PRIu64 ", strategy %d: %s\n", program.text, test->seed, test->strategy, strategy);
}

static void list_parts(arena *memory, void *context)
{
    random_program program = trial_program(memory, context, NULL);
    trial_strategy(memory, context, &program);
}

/* Prunes each part in turn, outer ones first, and keeps the pruning if the trial still fails in the same way. */
static void shrink(const settings *run, progress *failure)
{
    static part_list parts;
    static progress attempt;
    double deadline = seconds_now() + (double)run->shrink_seconds;
    trial listing = numbered_trial(run, failure);
    listing.entered = &parts;
    failure->end = failure->next_trial + 1;
    for (int before = -1; failure->pruned.count > before;) {
        before = failure->pruned.count;
        for (int next = 0; seconds_now() < deadline && failure->pruned.count < MOST_PARTS;) {
            parts.count = 0;
            if (arena_guard(list_parts, &listing) != SCAN_OK || next >= parts.count)
                break;
            attempt = *failure;
            attempt.pruned.ids[attempt.pruned.count++] = parts.ids[next];
            worker_run(run->argv, &attempt);
            if (attempt.latest == failure->latest)
                *failure = attempt;
            else
                next++;
        }
    }
}

static void report_failure(const settings *run, const progress *state)
{
    static progress failure;
    failure = *state;
    trial test = numbered_trial(run, &failure);
    printf("FAILED at trial %ld: --seed %" PRIu64 " --count 1 --strategies %d%s\n", state->next_trial + 1, test.seed,
           test.strategy, test.derivatives ? " --derivatives" : "");
    if (failure.latest != VERDICT_TIMED_OUT)
        shrink(run, &failure);
    arena_guard(print_guarded, &test);
    printf("%s\n%s\n\n", failure.notes.call, failure.notes.problem);
}

/* Whether a long run with these settings is sure to reach it. Only the JIT reports on its paths. */
static bool is_expected(const settings *run, feature which)
{
    if (run->first.derivatives || which >= FEATURE_TAYLOR)
        return run->first.derivatives && which >= FEATURE_TAYLOR;
    if (which == FEATURE_REQUIRED_FAULT || which == FEATURE_FIELD_VIEW)
        return true;
    if (which == FEATURE_FAULT_ON_THREADS && run->count < PROGRAMS_TO_FAULT_ON_THREADS)
        return false;
    if (run->first.fixed_strategy || (which == FEATURE_FAST_MATH && !run->strategies))
        return false;
    return run->first.backend == (which == FEATURE_BARRIERS ? SCAN_BACKEND_OPENCL : SCAN_BACKEND_JIT);
}

/* Counts the ways in which a long run has tested too little, whatever the reason. */
static int summarize(const settings *run, const progress *state)
{
    const long *plain = state->verdicts[0], *tuned = state->verdicts[1];
    const trial_notes *notes = &state->notes;
    printf("%ld programs ran to a compared answer, and %ld faulted in every call\n", plain[VERDICT_COMPARED],
           plain[VERDICT_FAULTED]);
    if (run->strategies)
        printf("%ld random strategies ran to a compared answer, and %ld did not apply\n", tuned[VERDICT_COMPARED],
               tuned[VERDICT_DECLINED]);
    printf("%ld of %ld calls, and %ld whole trials, were too much work for the oracle\n", notes->skipped_calls,
           notes->calls, plain[VERDICT_SKIPPED] + tuned[VERDICT_SKIPPED]);
    bool is_long = state->next_trial >= TRIALS_TO_REACH_ALL;
    int gaps = is_long && (2 * (plain[VERDICT_COMPARED] + tuned[VERDICT_COMPARED]) < state->next_trial ||
                           20 * notes->skipped_calls > notes->calls);
    if (gaps)
        printf("FAILED: too few trials gave an answer; --verbose says why\n");
    for (int i = 0; i < FEATURE_COUNT; i++) {
        bool is_missing = is_long && is_expected(run, (feature)i) && !notes->features[i];
        if (is_missing || notes->features[i])
            printf("%s%ld calls tested %s\n", is_missing ? "FAILED: " : "", notes->features[i], feature_names[i]);
        gaps += is_missing;
    }
    return gaps;
}

static int run_trials(const settings *run)
{
    static progress state;
    long total = run->count * (run->strategies + 1), failed = 0;
    for (; state.next_trial < total && failed < run->most_failures; state.next_trial++) {
        state.end = state.next_trial + BATCH_TRIALS < total ? state.next_trial + BATCH_TRIALS : total;
        worker_run(run->argv, &state);
        state.verdicts[numbered_trial(run, &state).strategy > 0][state.latest]++;
        if ((int)state.latest >= FIRST_FAILING_VERDICT) {
            failed++;
            report_failure(run, &state);
        }
    }
    long passed = state.next_trial - failed;
    failed += summarize(run, &state);
    printf("%ld passed, %ld failed\n", passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static long whole_number(const char *digits)
{
    char *end;
    long value = strtol(digits, &end, 10);
    if (end == digits || *end || value < 0 || value > INT32_MAX) {
        fprintf(stderr, "scanjit-random: '%s' is not a number from 0 to %d\n", digits, INT32_MAX);
        exit(USAGE_STATUS);
    }
    return value;
}

static scan_backend emitted_backend(const char *name)
{
    if (strcmp(name, "c") != 0 && strcmp(name, "opencl") != 0) {
        fprintf(stderr, "scanjit-random: --backend takes c or opencl, not '%s'\n", name);
        exit(USAGE_STATUS);
    }
    return strcmp(name, "c") == 0 ? SCAN_BACKEND_C : SCAN_BACKEND_OPENCL;
}

static settings read_settings(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},
        {"count", required_argument, NULL, 'c'},
        {"strategies", required_argument, NULL, 'r'},
        {"strategy", required_argument, NULL, 'S'},
        {"target", required_argument, NULL, 't'},
        {"backend", required_argument, NULL, 'b'},
        {"shrink", required_argument, NULL, 'k'},
        {"failures", required_argument, NULL, 'f'},
        {"interpreter", no_argument, NULL, 'i'},
        {"derivatives", no_argument, NULL, 'd'},
        {"verbose", no_argument, NULL, 'v'},
        {"print", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    settings run = {.first = {.seed = 1}, .count = 100, .shrink_seconds = 20, .most_failures = 10, .argv = argv};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 's': run.first.seed = (uint64_t)whole_number(optarg); break;
        case 'c': run.count = whole_number(optarg); break;
        case 'r': run.strategies = whole_number(optarg); break;
        case 'S': run.first.fixed_strategy = optarg; break;
        case 't': run.first.target = optarg; break;
        case 'b': run.first.backend = emitted_backend(optarg); break;
        case 'k': run.shrink_seconds = whole_number(optarg); break;
        case 'f': run.most_failures = whole_number(optarg); break;
        case 'i': run.first.backend = SCAN_BACKEND_INTERPRETER; break;
        case 'd': run.first.derivatives = true; break;
        case 'v': run.verbose = true; break;
        case 'p': run.prints = true; break;
        case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
        default: fputs(usage, stderr); exit(USAGE_STATUS);
        }
    }
    if (optind < argc) {
        fputs(usage, stderr);
        exit(USAGE_STATUS);
    }
    return run;
}

int main(int argc, char **argv)
{
    settings run = read_settings(argc, argv);
    progress *assigned = worker_assignment();
    if (assigned)
        return run_batch(&run, assigned);
    if (!run.prints)
        return run_trials(&run);
    static progress state;
    for (; state.next_trial < run.count * (run.strategies + 1); state.next_trial++) {
        trial test = numbered_trial(&run, &state);
        if (arena_guard(print_guarded, &test) != SCAN_OK)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
