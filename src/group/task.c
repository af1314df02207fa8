/* A step that runs on a thread of its own. That thread never calls the transport: it hands its rounds to the one that
 * waits for it. */
#include "base/memory.h"
#include "group/rounds.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct scan_task {
    process_step step;
    collective work;
    scan_mask mask;
    bool is_across, has_thread;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    const round_request *request;
    bool has_ended;
    scan_status status;
    char message[ERROR_MESSAGE_BYTES];
};

static void hand_over(process_step *step, const round_request *request)
{
    scan_task *task = (scan_task *)step;
    pthread_mutex_lock(&task->lock);
    task->request = request;
    pthread_cond_broadcast(&task->changed);
    while (task->request)
        pthread_cond_wait(&task->changed, &task->lock);
    pthread_mutex_unlock(&task->lock);
}

static void *run(void *context)
{
    scan_task *task = context;
    scan_status status = task->is_across ? process_step_call(&task->step, &task->work)
                                         : collective_run(task->step.group, &task->work, SCAN_OK);
    pthread_mutex_lock(&task->lock);
    task->status = status;
    snprintf(task->message, sizeof task->message, "%s", error_message());
    task->has_ended = true;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
    return NULL;
}

/* A process that cannot start its part takes part in the step at once, so the others get the error when they wait. */
scan_status scan_group_map(scan_group *group, const scan_mask *mask, scan_member_function *function, void *context,
                           scan_task **out)
{
    if (out)
        *out = NULL;
    if (!group)
        return error_set(SCAN_ERROR_USAGE, "scan_group_map needs a group");
    collective work = {__func__, COLLECTIVE_STEP, mask, .function = function, .context = context};
    if (!out)
        return collective_run(group, &work, error_set(SCAN_ERROR_USAGE, "scan_group_map needs a place for the task"));
    scan_status status = collective_check(group, &work);
    scan_task *task = status ? NULL : memory_try(sizeof *task);
    if (!task)
        return collective_run(group, &work, status ? status : error_set(SCAN_ERROR_MEMORY, "out of memory for a task"));
    *task = (scan_task){.step = {.group = group, .delegate = hand_over},
                        .work = work,
                        .is_across = group->link.handle && !is_nested(group),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    if (mask) {
        task->mask = *mask;
        task->work.mask = &task->mask;
    }
    if (is_nested(group)) {
        run(task);
    } else if (!(task->has_thread = pthread_create(&task->thread, NULL, run, task) == 0)) {
        free(task);
        return collective_run(group, &work, error_set(SCAN_ERROR_MEMORY, "scan_group_map cannot start a thread"));
    }
    *out = task;
    return SCAN_OK;
}

scan_status scan_task_wait(scan_task *task)
{
    if (!task)
        return error_set(SCAN_ERROR_USAGE, "scan_task_wait needs a task");
    pthread_mutex_lock(&task->lock);
    while (!task->has_ended) {
        if (task->request) {
            round_join(&task->step, task->request);
            task->request = NULL;
            pthread_cond_broadcast(&task->changed);
        }
        pthread_cond_wait(&task->changed, &task->lock);
    }
    pthread_mutex_unlock(&task->lock);
    if (task->has_thread)
        pthread_join(task->thread, NULL);
    scan_status status = task->status ? error_set(task->status, "%s", task->message) : SCAN_OK;
    if (task->is_across)
        status = process_step_finish(&task->step, status);
    pthread_cond_destroy(&task->changed);
    pthread_mutex_destroy(&task->lock);
    free(task);
    return status;
}
