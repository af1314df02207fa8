/* What each subcommand does. */
#ifndef SCAN_CLI_COMMANDS_H
#define SCAN_CLI_COMMANDS_H

#include "cli/job.h"

void command_perform(job *work);

#endif
