/* A step across processes. A collective that is nested in it runs on copies of the members' data, and the processes
 * meet in rounds to make those copies and to take back what has changed. A process whose function has ended goes on
 * joining rounds until all have, so members may start any number of nested collectives, or fail, and none waits for
 * ever. */
#ifndef SCAN_GROUP_ROUNDS_H
#define SCAN_GROUP_ROUNDS_H

#include "group/group.h"

typedef struct round_request {
    uint32_t wants;
    char *copies;       /* filled with each member's data */
    const char *before; /* if set, where `copies` differs from this it goes back to the members instead */
} round_request;

typedef struct process_step {
    const scan_group *group;
    /* If set, it has round_join called on the application's thread, and waits for that. */
    void (*delegate)(struct process_step *step, const round_request *request);
    struct process_step *outer;
    scan_status broken; /* how a round has failed, in every process; there are no more after that */
    char message[ERROR_MESSAGE_BYTES];
} process_step;

/* Calls the step's function, if the mask admits this process. */
scan_status process_step_call(process_step *step, const collective *c);

/* Serves the others until all have ended, and gives the verdict. `status` is this process's. */
scan_status process_step_finish(process_step *step, scan_status status);

/* Returns whether any process wanted something. */
bool round_join(process_step *step, const round_request *request);

scan_status collective_run_nested(const scan_group *group, const collective *c);

#endif
