/* Runs the members of a group side by side, so that they can wait for each other's messages. */
#ifndef SCAN_GROUP_TEAM_H
#define SCAN_GROUP_TEAM_H

#include "group/group.h"

enum { TEAM_MOST_THREADS = 256 };

/* `local` counts the members in this process. It must end with an agreement, so that all give the same status. */
typedef scan_status team_work(const group_link *link, int local, void *context);

/* In a group of threads each member gets a thread, and a link that can gather, combine over all ranks, and send. */
scan_status team_run(const scan_group *group, team_work *work, void *context);

#endif
