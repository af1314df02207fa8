/* Work in forked processes. Criterion's assertions do not reach the runner from there, so the work returns a verdict.
 */
#ifndef SCAN_TESTS_EMBEDDING_CHILDREN_H
#define SCAN_TESTS_EMBEDDING_CHILDREN_H

#include <stdbool.h>
#include <sys/types.h>

typedef bool child_work(void *context);

/* A child that hangs ends itself after a minute. */
pid_t child_start(child_work *work, void *context);

/* Waits, and says whether the work returned true. */
bool child_succeeded(pid_t child);

/* Kills and waits, and says whether the child was still at work. */
bool child_kill(pid_t child);

#endif
