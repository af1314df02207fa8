/* Uses OpenMP's threads, forks, and only then loads the library that its argument names. The child runs a call that is
 * worth threads, as machine code and as emitted C, and a group's step. It must not wait for the threads that it has
 * lost. */
#include <dlfcn.h>
#include <scanjit/group.h>
#include <scanjit/scanjit.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1 << 20, THREADS = 2, PATIENCE_SECONDS = 60 };

#define LOADED(name) ((__typeof__(name) *)dlsym(library, #name))

static const char text[] = "program twice(x: f64[n]) -> (x: f64[n]) { x = map i in n { 2.0 * x[i] } }";
static double x[COUNT];

static bool doubles(void *library, scan_backend backend)
{
    scan_program *program = NULL;
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    x[COUNT - 1] = 3;
    return !LOADED(scan_program_parse)(text, &program) && !LOADED(scan_options_new)(&options) &&
           !LOADED(scan_options_set_threads)(options, THREADS) && !LOADED(scan_options_set_backend)(options, backend) &&
           !LOADED(scan_jit_compile)(program, options, &kernel) &&
           !LOADED(scan_kernel_run)(kernel, &(scan_array){x, SCAN_F64, 1, (int64_t[]){COUNT}, NULL}, 1) &&
           x[COUNT - 1] == 6;
}

static scan_status note_rank(int64_t rank, void *data, void *context)
{
    (void)context;
    *(int64_t *)data = rank;
    return SCAN_OK;
}

static bool steps(void *library)
{
    int64_t ranks[THREADS] = {0};
    scan_group *group = NULL;
    return !LOADED(scan_group_new)(THREADS, ranks, sizeof *ranks, &group) &&
           !LOADED(scan_group_step)(group, NULL, note_rank, NULL) && ranks[THREADS - 1] == THREADS - 1;
}

int main(int argc, char **argv)
{
    int team = 0, status = 1;
#pragma omp parallel num_threads(THREADS) reduction(+ : team)
    team++;
    pid_t child = argc == 2 && team == THREADS ? fork() : -1;
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        void *library = dlopen(argv[1], RTLD_NOW);
        _exit(!(library && doubles(library, SCAN_BACKEND_JIT) && doubles(library, SCAN_BACKEND_C) && steps(library)));
    }
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        fprintf(stderr, "the child %s\n", WIFSIGNALED(status) ? "hung or crashed" : "failed");
    return status != 0;
}
