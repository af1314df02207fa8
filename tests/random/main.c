/* scanjit-random: compares compiled kernels with the interpreter on random programs, strategies and layouts.
 * Trials run in child processes, so that a crash or a hang is one failure with a seed. */
#include "base/log.h"
#include "trial.h"

#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH_TRIALS = 200, TRIAL_SECONDS = 120, USAGE_STATUS = 2 };

static const char usage[] = "usage: scanjit-random [OPTION]...\n"
                            "  --seed N        the first program's seed; the next has N + 1 (default 1)\n"
                            "  --count N       how many programs (default 100)\n"
                            "  --strategies N  random strategies for each program, after `auto` (default 0)\n"
                            "  --strategy S    use S instead of `auto`\n"
                            "  --target T      the instruction set: host, x86-64, avx2 or avx512\n"
                            "  --backend B     run emitted source instead of the JIT: c or opencl\n"
                            "  --shrink N      seconds to spend on shrinking each failure (default 20)\n"
                            "  --failures N    stop after this many (default 10)\n"
                            "  --interpreter   test the interpreter against itself, across layouts\n"
                            "  --verbose       say why each trial gave no answer\n"
                            "  --print         print the programs and strategies, and run nothing\n";

typedef struct settings {
    trial first;
    long count, strategies, shrink_seconds, most_failures;
    bool verbose, prints;
} settings;

/* Shared with the children. Trials are numbered across programs and their strategies. */
typedef struct progress {
    long next_trial;
    verdict latest;
    trial_notes notes;
    long verdicts[2][VERDICT_COUNT]; /* under `auto`, and under random strategies */
} progress;

static trial numbered_trial(const settings *run, long number)
{
    trial test = run->first;
    test.seed += (uint64_t)(number / (run->strategies + 1));
    test.strategy = (int)(number % (run->strategies + 1));
    return test;
}

static void *shared_memory(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        perror("mmap");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static pid_t start_child(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (child < 0) {
        perror("fork");
        exit(EXIT_FAILURE);
    }
    return child;
}

/* Leaves the verdict on the child's last trial in `state`. */
static void await_child(pid_t child, progress *state)
{
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return;
    bool is_signal = WIFSIGNALED(status);
    state->latest = is_signal && WTERMSIG(status) == SIGALRM ? VERDICT_TIMED_OUT : VERDICT_CRASHED;
    snprintf(state->notes.problem, sizeof state->notes.problem, "the process ended with: %s",
             state->latest == VERDICT_TIMED_OUT ? "no answer in time"
             : is_signal                        ? strsignal(WTERMSIG(status))
                                                : "a failing exit status");
}

static void run_one(const trial *test, progress *state)
{
    alarm(TRIAL_SECONDS);
    state->latest = trial_run(test, &state->notes);
}

/* Stops at the first failure, which it leaves to the parent. It exits normally so that leaks are looked for. */
static _Noreturn void run_batch(const settings *run, progress *state, long end)
{
    for (;; state->next_trial++) {
        trial test = numbered_trial(run, state->next_trial);
        run_one(&test, state);
        if ((int)state->latest >= FIRST_FAILING_VERDICT)
            break;
        if (run->verbose && state->latest != VERDICT_COMPARED)
            printf("seed %" PRIu64 ", strategy %d: %s\n", test.seed, test.strategy, state->notes.problem);
        if (state->next_trial + 1 == end)
            break;
        state->verdicts[test.strategy > 0][state->latest]++;
    }
    exit(EXIT_SUCCESS);
}

static void print_guarded(arena *memory, void *context)
{
    const trial *test = context;
    random_program program = trial_program(memory, test);
    const char *strategy = trial_strategy(memory, test, &program);
    printf("# seed %" PRIu64 ", strategy %d: %s\n%s", test->seed, test->strategy, strategy, program.text);
}

static void list_parts(arena *memory, void *context)
{
    random_program program = trial_program(memory, context);
    trial_strategy(memory, context, &program);
}

static bool fails_alike(const trial *test, verdict wanted, progress *attempt)
{
    pid_t child = start_child();
    if (!child) {
        /* A sanitizer's report on the first failure is enough. */
        close(STDERR_FILENO);
        run_one(test, attempt);
        _exit(EXIT_SUCCESS);
    }
    await_child(child, attempt);
    return attempt->latest == wanted;
}

/* Prunes each part in turn, outer ones first, and keeps the pruning if the trial still fails in the same way. */
static void shrink(trial *test, part_list *pruned, progress *state, double deadline)
{
    static part_list parts;
    progress *attempt = shared_memory(sizeof *attempt);
    trial listing = *test;
    listing.entered = &parts;
    listing.pruned = test->pruned = pruned;
    for (int before = -1; pruned->count > before;) {
        before = pruned->count;
        for (int next = 0; seconds_now() < deadline && pruned->count < MOST_PARTS;) {
            parts.count = 0;
            if (arena_guard(list_parts, &listing) != SCAN_OK || next >= parts.count)
                break;
            pruned->ids[pruned->count++] = parts.ids[next];
            if (fails_alike(test, state->latest, attempt)) {
                state->notes = attempt->notes;
            } else {
                pruned->count--;
                next++;
            }
        }
    }
    munmap(attempt, sizeof *attempt);
}

static void report_failure(const settings *run, trial test, progress *state)
{
    static part_list pruned;
    pruned.count = 0;
    printf("FAILED: --seed %" PRIu64 " --count 1 --strategies %d\n", test.seed, test.strategy);
    if (state->latest != VERDICT_TIMED_OUT)
        shrink(&test, &pruned, state, seconds_now() + (double)run->shrink_seconds);
    arena_guard(print_guarded, &test);
    printf("%s\n%s\n\n", state->notes.call, state->notes.problem);
}

static int run_trials(const settings *run)
{
    progress *state = shared_memory(sizeof *state);
    long total = run->count * (run->strategies + 1), failed = 0;
    for (; state->next_trial < total && failed < run->most_failures; state->next_trial++) {
        long end = state->next_trial + BATCH_TRIALS;
        pid_t child = start_child();
        if (!child)
            run_batch(run, state, end < total ? end : total);
        await_child(child, state);
        trial test = numbered_trial(run, state->next_trial);
        state->verdicts[test.strategy > 0][state->latest]++;
        if ((int)state->latest >= FIRST_FAILING_VERDICT) {
            failed++;
            report_failure(run, test, state);
        }
    }
    const long *plain = state->verdicts[0], *tuned = state->verdicts[1];
    printf("%ld programs ran to a compared answer, and %ld faulted in every call\n", plain[VERDICT_COMPARED],
           plain[VERDICT_FAULTED]);
    if (run->strategies)
        printf("%ld random strategies ran to a compared answer, and %ld did not apply\n", tuned[VERDICT_COMPARED],
               tuned[VERDICT_DECLINED]);
    /* A long run that compares little has tested little, whatever the reason. */
    bool is_idle = !failed && run->count >= 20 &&
                   (2 * plain[VERDICT_COMPARED] < run->count || 2 * tuned[VERDICT_COMPARED] < total - run->count);
    if (is_idle)
        printf("FAILED: fewer than half of the trials gave an answer; --verbose says why\n");
    printf("%ld passed, %ld failed\n", state->next_trial - failed, failed + is_idle);
    return failed || is_idle ? EXIT_FAILURE : EXIT_SUCCESS;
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
        {"verbose", no_argument, NULL, 'v'},
        {"print", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    settings run = {.first = {.seed = 1}, .count = 100, .shrink_seconds = 20, .most_failures = 10};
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
    if (!run.prints)
        return run_trials(&run);
    for (long number = 0; number < run.count * (run.strategies + 1); number++) {
        trial test = numbered_trial(&run, number);
        if (arena_guard(print_guarded, &test) != SCAN_OK)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
