/* A summary is what a block of a loop's steps does to any state, as a list of values. */
#ifndef SCAN_REWRITE_SUMMARY_H
#define SCAN_REWRITE_SUMMARY_H

#include "rewrite/recurrence.h"

typedef struct summariser {
    replacement base;
    recurrence steps;
} summariser;

/* That of no steps. `states` give the types. */
ir_nodes empty_summary(summariser *s, ir_nodes states);

/* That of the same steps and then the one at `index`. */
ir_nodes extended_summary(summariser *s, ir_nodes summary, ir_node *index);

/* The states after the summarised steps. A message from a reduction's own operator gives `index`.
 * If the steps commute, a summary is itself a list of states. */
ir_nodes applied_summary(summariser *s, ir_nodes summary, ir_nodes states, ir_node *index);

#endif
