#include "cli/commands.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

typedef struct invocation {
    int argc;
    char **argv;
    job work;
} invocation;

static void read_command_line(void *context)
{
    invocation *call = context;
    call->work.memory = arena_new(NULL);
    call->work.asked = request_parse(call->work.memory, call->argc, call->argv);
}

static void perform(void *work)
{
    command_perform(work);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(SCAN_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
}

static void release(job *work)
{
    pending_discard(&work->pending);
    netcdf_close(&work->netcdf);
    scan_kernel_free(work->kernel);
    scan_options_free(work->options);
    scan_program_free(work->program);
    arena_free(work->memory);
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a file past its size limit is an error to report and clean up after */
    invocation call = {.argc = argc, .argv = argv};
    int status = EXIT_DONE;
    if (error_guard(read_command_line, &call) != SCAN_OK) {
        fprintf(stderr, "scanjit: %s\nSee 'scanjit --help'.\n", scan_last_error());
        status = EXIT_USAGE;
    } else if (error_guard(perform, &call.work) != SCAN_OK) {
        fprintf(stderr, "scanjit: %s\n", scan_last_error());
        status = EXIT_FAILED;
    }
    release(&call.work);
    return status;
}
