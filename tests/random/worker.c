#include "worker.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 64 };

/* It holds the descriptor of the shared state. */
static const char variable[] = "SCANJIT_RANDOM_WORKER";

static void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static progress *map_state(int file)
{
    void *memory = mmap(NULL, sizeof(progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

progress *worker_assignment(void)
{
    const char *file = getenv(variable);
    return file ? map_state((int)strtol(file, NULL, 10)) : NULL;
}

static _Noreturn void become_worker(char **argv, int file, bool is_quiet)
{
    char *words[MOST_WORDS] = {"sh", "-c", "exec $MESON_EXE_WRAPPER \"$0\" \"$@\""}, number[16];
    for (int i = 0; argv[i] && 3 + i + 1 < MOST_WORDS; i++)
        words[3 + i] = argv[i];
    snprintf(number, sizeof number, "%d", file);
    setenv(variable, number, true);
    /* Trials ask for more threads than there may be cores, and threads that spin would then starve each other. */
    setenv("OMP_WAIT_POLICY", "passive", false);
    if (is_quiet)
        require(freopen("/dev/null", "w", stderr), "/dev/null");
    execv("/bin/sh", words);
    perror("/bin/sh");
    _exit(EXIT_FAILURE);
}

void worker_run(char **argv, progress *state)
{
    int file = memfd_create("progress", 0), status = 0;
    require(file >= 0 && ftruncate(file, sizeof *state) == 0, "shared memory");
    progress *shared = map_state(file);
    *shared = *state;
    fflush(stdout);
    pid_t child = fork();
    /* While a failure shrinks, a sanitizer's first report on it is enough. */
    if (!child)
        become_worker(argv, file, state->pruned.count > 0);
    require(child > 0 && waitpid(child, &status, 0) == child, "a worker");
    *state = *shared;
    munmap(shared, sizeof *shared);
    close(file);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return;
    bool is_signal = WIFSIGNALED(status);
    state->latest = is_signal && WTERMSIG(status) == SIGALRM ? VERDICT_TIMED_OUT : VERDICT_CRASHED;
    snprintf(state->notes.problem, sizeof state->notes.problem, "the process ended with: %s",
             state->latest == VERDICT_TIMED_OUT ? "no answer in time"
             : is_signal                        ? strsignal(WTERMSIG(status))
                                                : "a failing exit status");
}
