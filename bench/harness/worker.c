/* Peers that run in a process of their own, since they bring their own LLVM, thread pool or interpreter.
 * peers/serve.hpp describes the conversation. */
#include "contender.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATH_SIZE = 4096, REPLY_SIZE = 400 };

typedef struct worker {
    pid_t process;
    int commands;
    FILE *replies;
} worker;

/* Under OMP_PROC_BIND this thread is tied to one processor, and a child would inherit that. */
static void unbind_this_thread(void)
{
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int processors[CPU_SETSIZE], count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            return;
        omp_get_place_proc_ids(place, processors);
        for (int i = 0; i < count; i++)
            CPU_SET(processors[i], &all);
    }
    if (CPU_COUNT(&all) > 0)
        sched_setaffinity(0, sizeof all, &all);
}

/* Freed memory stays in the peer's heap, so that its temporaries cost no page faults after the first call. */
static void set_peer_environment(int threads)
{
    char count[16];
    snprintf(count, sizeof count, "%d", threads);
    setenv("OMP_NUM_THREADS", count, 1);
    setenv("OPENBLAS_NUM_THREADS", count, 1);
    setenv("HL_NUM_THREADS", count, 1);
    setenv("MALLOC_MMAP_MAX_", "0", 1);
    setenv("MALLOC_TRIM_THRESHOLD_", "68719476736", 1);
    setenv("SCAN_BENCH_TARGET", BENCH_TARGET, 1);
}

/* Gives 0 or an error number. */
static int spawn(worker *peer, char *const *argv, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    cpu_set_t bound;
    bool known = sched_getaffinity(0, sizeof bound, &bound) == 0;
    unbind_this_thread();
    int error = posix_spawnp(&peer->process, argv[0], &actions, NULL, argv, environ);
    if (known)
        sched_setaffinity(0, sizeof bound, &bound);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int start(worker *peer, char *const *argv)
{
    int down[2], up[2];
    if (pipe2(down, O_CLOEXEC) != 0)
        return errno;
    peer->commands = down[1];
    if (pipe2(up, O_CLOEXEC) != 0) {
        close(down[0]);
        return EMFILE;
    }
    peer->replies = fdopen(up[0], "r");
    int error = peer->replies ? spawn(peer, argv, down[0], up[1]) : ENOMEM;
    if (!peer->replies)
        close(up[0]);
    close(down[0]);
    close(up[1]);
    return error;
}

static void close_worker(contender *self)
{
    worker *peer = self->state;
    if (peer->commands >= 0)
        close(peer->commands);
    if (peer->replies)
        fclose(peer->replies);
    if (peer->process > 0)
        waitpid(peer->process, NULL, 0);
    free(peer);
}

/* Gives what follows `word` in the next reply. Any other reply gives NULL, and becomes the message. */
static const char *expect(contender *self, const char *word, char reply[REPLY_SIZE])
{
    const worker *peer = self->state;
    if (!peer->replies || !fgets(reply, REPLY_SIZE, peer->replies))
        snprintf(reply, REPLY_SIZE, "the peer's process ended early");
    reply[strcspn(reply, "\n")] = '\0';
    if (strncmp(reply, word, strlen(word)) == 0)
        return reply + strlen(word);
    snprintf(self->message, sizeof self->message, "%s", reply);
    return NULL;
}

static double time_worker(contender *self, int calls)
{
    const worker *peer = self->state;
    char reply[REPLY_SIZE];
    dprintf(peer->commands, "time %d\n", calls);
    const char *seconds = expect(self, "took ", reply);
    return seconds ? strtod(seconds, NULL) : -1;
}

static bool ask_for_answer(contender *self)
{
    const worker *peer = self->state;
    char reply[REPLY_SIZE];
    dprintf(peer->commands, "answer\n");
    return expect(self, "done", reply) != NULL;
}

static void send_problem(const worker *peer, const bench_problem *problem, int variant)
{
    const bench_case *setup = &problem->setup;
    dprintf(peer->commands, "%s %s %s %d %lld %lld %lld %d %zu %d\n",
            setup->kernel->traits & KERNEL_COMPILE ? "compile" : setup->kernel->peer, setup->layout->name,
            scan_dtype_name(setup->real), variant, (long long)setup->grid.nx, (long long)setup->grid.ny,
            (long long)setup->grid.nz, problem->descriptor, problem->bytes, problem->count);
    for (const bench_field *field = problem->fields; field < problem->fields + problem->count; field++) {
        dprintf(peer->commands, "%zu", field->offset);
        for (int axis = 0; axis < field->rank; axis++)
            dprintf(peer->commands, " %lld", (long long)field->shape[axis]);
        if (problem->nonlinear)
            dprintf(peer->commands, " %s %d %s", scan_dtype_name(field->dtype), (int)field->role, field->name);
        dprintf(peer->commands, "\n");
    }
}

static open_result launch(contender *self, const char *name)
{
    char program[PATH_SIZE], script[PATH_SIZE];
    const char *python = self->problem->options->python;
    bool is_python = strcmp(name, "gt4py") == 0 || strcmp(name, "jax") == 0;
    if (!is_python)
        snprintf(program, sizeof program, "%s/peers/peer-%s", BENCH_BUILD_DIR, name);
    else if (python)
        snprintf(program, sizeof program, "%s", python);
    else
        snprintf(program, sizeof program, "%s/.venv/bin/python", BENCH_SOURCE_DIR);
    snprintf(script, sizeof script, "%s/peers/%s_peer.py", BENCH_SOURCE_DIR, name);
    set_peer_environment(self->problem->setup.threads);
    int error = start(self->state, (char *[]){program, is_python ? script : NULL, NULL});
    if (error == ENOENT && !(is_python && python)) {
        snprintf(self->message, sizeof self->message, "%s",
                 is_python ? "not installed; run bench/install-peers, or name a Python with --python"
                           : "not built; run bench/install-peers, then configure with -Dbench_peers=enabled");
        return OPEN_ABSENT;
    }
    if (error)
        snprintf(self->message, sizeof self->message, "cannot run %.400s: %s", program, strerror(error));
    return error ? OPEN_FAILED : OPEN_READY;
}

open_result worker_open(contender *self, const char *detail, int variant)
{
    const bench_case *setup = &self->problem->setup;
    if (setup->in_process)
        return OPEN_NONE;
    worker *peer = malloc(sizeof *peer);
    if (!peer) {
        snprintf(self->message, sizeof self->message, "out of memory");
        return OPEN_FAILED;
    }
    *peer = (worker){.commands = -1};
    self->state = peer;
    self->time = time_worker;
    self->answer = ask_for_answer;
    self->close = close_worker;
    if (self->problem->nonlinear) /* a formula that magnifies rounding does so twice over in its derivative */
        self->tolerance = self->tolerance > 1e-10 ? sqrt(self->tolerance) : 1e-10;
    open_result result = launch(self, detail);
    if (result != OPEN_READY)
        return result;
    send_problem(peer, self->problem, variant);
    char reply[REPLY_SIZE];
    const char *label = expect(self, "ready ", reply);
    if (label) {
        snprintf(self->label, sizeof self->label, "%s", label);
        return OPEN_READY;
    }
    if (strncmp(reply, "absent ", strlen("absent ")) == 0) {
        snprintf(self->message, sizeof self->message, "%s", reply + strlen("absent "));
        return OPEN_ABSENT;
    }
    return strcmp(reply, "none") == 0 ? OPEN_NONE : OPEN_FAILED;
}
