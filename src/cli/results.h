/* Prints or saves a call's outputs, as the command line asks. */
#ifndef SCAN_CLI_RESULTS_H
#define SCAN_CLI_RESULTS_H

#include "cli/job.h"

void results_deliver(job *work);

#endif
