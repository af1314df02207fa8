#include "support/children.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t child_start(child_work *work, void *context)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(work(context) ? 0 : 1);
    }
    cr_assert_gt(child, 0);
    return child;
}

static int wait_for(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) != child)
        cr_assert_eq(errno, EINTR);
    return status;
}

bool child_succeeded(pid_t child)
{
    return wait_for(child) == 0;
}

bool child_kill(pid_t child)
{
    kill(child, SIGKILL);
    int status = wait_for(child);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}
